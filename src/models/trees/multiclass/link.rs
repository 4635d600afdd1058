//! The link function, which turns the classes' raw scores into probabilities.
//!
//! XGBoost and LightGBM predict the class with the highest probability. The link preserves the
//! order of the scores, but it may round two different scores to the same probability.

/// The relative difference, in units of roundoff, that keeps two probabilities apart although each
/// is the result of a few rounded operations.
const SEPARATING_ROUNDOFFS: f64 = 16.0;
/// Below this argument, a sigmoid in `f64` may underflow.
const SIGMOID_UNDERFLOW: f64 = -700.0;

/// A link function, whose argument is `slope` times the raw score.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "serde"), allow(dead_code, reason = "only importers build one"))]
pub(crate) enum Link {
    Softmax {
        slope: f64,
    },
    /// A separate sigmoid for each score, computed in `f64`, as in LightGBM's `multiclassova`.
    Sigmoid {
        slope: f64,
    },
}

impl Link {
    #[cfg(feature = "serde")]
    pub fn slope(self) -> f64 {
        let (Self::Softmax { slope } | Self::Sigmoid { slope }) = self;
        slope
    }

    /// A difference of raw scores beyond which the higher score is certain to get the higher
    /// probability. It may be infinite, because a sigmoid rounds all large scores to 1.
    ///
    /// The result holds if the higher score is at least `floor` and the lower score is at most
    /// `ceiling`. `unit_roundoff` belongs to the float type of the probabilities.
    pub(super) fn resolution(self, floor: f64, ceiling: f64, unit_roundoff: f64) -> f64 {
        let separation = SEPARATING_ROUNDOFFS * unit_roundoff;
        match self {
            Self::Softmax { slope } => separation / slope,
            Self::Sigmoid { slope } => {
                // The logarithm of a sigmoid has the derivative `1 / (1 + eˣ)`, which changes
                // little over a step of at most 1.
                let step = separation * (1.0 + libm::exp(slope * ceiling));
                let is_resolved = step <= 1.0 && slope * floor > SIGMOID_UNDERFLOW;
                if is_resolved { step / slope } else { f64::INFINITY }
            }
        }
    }
}
