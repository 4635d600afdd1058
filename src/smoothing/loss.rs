//! What a row's margin costs.

use super::Smoothing;
use crate::numeric::simd::{self, LossBuffers};

#[derive(Clone, Copy)]
pub(crate) enum Loss<'a> {
    /// A smoothed count of errors.
    Count(&'a dyn Smoothing),
    Logistic,
    /// The hinge, with its kink smoothed over this span of margins.
    Hinge {
        kink_smoothing: f64,
    },
}

impl Loss<'_> {
    /// Writes the loss and its first two derivatives at each margin.
    pub fn evaluate(self, margins: &[f64], buffers: LossBuffers<'_>) {
        match self {
            Self::Count(smoothing) => {
                let [values, first, second] = buffers;
                smoothing.evaluate(margins, values, first, second);
            }
            Self::Logistic => simd::logistic_loss(margins, buffers),
            Self::Hinge { kink_smoothing } => {
                simd::smoothed_hinge(margins, kink_smoothing, buffers)
            }
        }
    }

    pub fn values(self, margins: &[f64]) -> Vec<f64> {
        let [mut values, mut first, mut second] = std::array::from_fn(|_| vec![0.0; margins.len()]);
        self.evaluate(margins, [&mut values, &mut first, &mut second]);
        values
    }
}
