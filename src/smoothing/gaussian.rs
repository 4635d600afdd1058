//! The Gaussian smoothing of the 0-1 loss.

use std::f64::consts::FRAC_1_SQRT_2;

use super::Smoothing;
use crate::numeric::simd;

/// The Gaussian survival function, `Q(t) = 1 − Φ(t)`, where `Φ` is the standard normal distribution
/// function. This is the default smoothing function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gaussian;

impl Smoothing for Gaussian {
    fn value(&self, t: f64) -> f64 {
        0.5 * libm::erfc(t * FRAC_1_SQRT_2)
    }

    fn derivative(&self, t: f64) -> f64 {
        -(-0.5 * t * t).exp() / simd::SQRT_2PI
    }

    fn second_derivative(&self, t: f64) -> f64 {
        // The clamp avoids ∞·0, which is NaN, at an infinite `t`.
        -t.clamp(f64::MIN, f64::MAX) * self.derivative(t)
    }

    /// The largest `|Q″|`, which is `1 / √(2πe)` and is reached at `t = ±1`.
    fn curvature_bound(&self) -> f64 {
        self.second_derivative(1.0)
    }

    fn evaluate(&self, t: &[f64], values: &mut [f64], first: &mut [f64], second: &mut [f64]) {
        simd::gaussian(t, [values, first, second]);
    }
}
