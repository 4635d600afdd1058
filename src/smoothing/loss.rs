//! The losses that training minimises, as functions of a row's margin `t`.

use super::Smoothing;
use crate::numeric::simd::{self, LossBuffers};

/// A margin-based classification loss.
#[derive(Clone, Copy)]
pub(crate) enum Loss<'a> {
    /// The smoothed 0-1 loss: the given function `Q(t)`, which falls from 1 to 0 as the margin
    /// grows. It is not convex.
    SmoothedZeroOne(&'a dyn Smoothing),
    /// The logistic loss, `ln(1 + e⁻ᵗ)`.
    Logistic,
    /// The hinge loss `max(0, 1 − t)`, smoothed over margins within about `kink_smoothing` of 1.
    Hinge { kink_smoothing: f64 },
}

impl Loss<'_> {
    /// Writes the loss and its first two derivatives at each margin to the three `buffers`.
    pub fn evaluate(self, margins: &[f64], buffers: LossBuffers<'_>) {
        match self {
            Self::SmoothedZeroOne(smoothing) => {
                let [values, first, second] = buffers;
                smoothing.evaluate(margins, values, first, second);
            }
            Self::Logistic => simd::logistic_loss(margins, buffers),
            Self::Hinge { kink_smoothing } => {
                simd::smoothed_hinge(margins, kink_smoothing, buffers)
            }
        }
    }

    /// The loss at each margin.
    pub fn values(self, margins: &[f64]) -> Vec<f64> {
        let [mut values, mut first, mut second] = std::array::from_fn(|_| vec![0.0; margins.len()]);
        self.evaluate(margins, [&mut values, &mut first, &mut second]);
        values
    }
}
