//! The surrogate losses and the regularisation strengths that additive models and trees share. The
//! score of either model is a weighted sum of threshold tests, which are called *steps* here.
//!
//! Regularisation strengths are measured in rows: a strength of 1 weighs as much as one row's loss.
//! Regularisation therefore fades as the training set grows.

use crate::data::Targets;
use crate::smoothing::{Gaussian, Loss};

/// The [`regularisation_unit`] is capped at the smallest class's weight divided by this number, so
/// that regularisation never outweighs a rare class.
const MIN_UNITS_PER_CLASS: f64 = 20.0;
/// The constant factor in [`base_l1`].
const L1_FACTOR: f64 = 0.75;

/// The loss `amplitude·shape(sharpness·(margin − centre))`, with the L2 regularisation that suits
/// it.
#[derive(Clone, Copy)]
pub(crate) struct ScaledLoss {
    pub shape: Loss<'static>,
    pub amplitude: f64,
    pub sharpness: f64,
    pub centre: f64,
    /// The L2 strength, in rows. L2 regularisation favours several small steps at neighbouring
    /// thresholds over one large step.
    pub l2: f64,
}

impl ScaledLoss {
    /// The hinge loss, smoothed by a softplus.
    pub const HINGE: Self =
        Self { shape: Loss::Logistic, amplitude: 0.25, sharpness: 4.0, centre: 1.0, l2: 2.0 };
    /// Dohmatob's smoothed 0-1 loss, with a bandwidth equal to the hinge loss's margin of 1. It is
    /// scaled to be about as steep as the hinge loss, so that the same L1 strength suits both.
    pub const SMOOTHED_ZERO_ONE: Self = Self {
        shape: Loss::SmoothedZeroOne(&Gaussian),
        amplitude: 2.0,
        sharpness: 1.0,
        centre: 0.0,
        l2: 0.5,
    };
}

/// Returns the factor that converts a regularisation strength from rows to the scale of the mean
/// loss. It is the weight of one row, `1 / n`, or less if a class is rare.
pub(crate) fn regularisation_unit(targets: &Targets) -> f64 {
    targets.effective_size.recip().min(targets.smallest_class_fraction() / MIN_UNITS_PER_CLASS)
}

/// Returns a step's minimum L1 strength, in rows: at least 1. A fit on many columns may use more.
///
/// `count_deviation` is `√(n·p·(1 − p))`, the binomial standard deviation of the number of rows
/// that pass the step's test, if a fraction `p` of the `n` rows do. The sampling noise in the
/// step's gradient is proportional to that deviation, and the strength grows with its square root.
pub(crate) fn base_l1(count_deviation: f64) -> f64 {
    (L1_FACTOR * count_deviation.sqrt()).max(1.0)
}
