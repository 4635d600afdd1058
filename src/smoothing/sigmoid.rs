//! The sigmoid smoothing of the 0-1 loss.

use super::Smoothing;
use crate::numeric::simd;

/// The logistic survival function, `Q(t) = 1 / (1 + eᵗ)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sigmoid;

impl Smoothing for Sigmoid {
    fn value(&self, t: f64) -> f64 {
        (1.0 + t.exp()).recip()
    }

    fn derivative(&self, t: f64) -> f64 {
        -self.value(t) * self.value(-t)
    }

    fn second_derivative(&self, t: f64) -> f64 {
        -self.derivative(t) * (0.5 * t).tanh()
    }

    /// The largest `|Q″|`, which is `1 / (6√3)` and is reached at `t = ±ln(2 + √3)`.
    fn curvature_bound(&self) -> f64 {
        (6.0 * 3_f64.sqrt()).recip()
    }

    fn evaluate(&self, t: &[f64], values: &mut [f64], first: &mut [f64], second: &mut [f64]) {
        simd::sigmoid(t, [values, first, second]);
    }
}
