//! When a descent ends, and why.

use std::fmt;
use std::ops::ControlFlow;

/// The tolerance is a share of the value, or of this if the value is less. An infimum of 0
/// would otherwise be chased for ever.
const SMALL_VALUE: f64 = 0.01;
/// The iterations over which progress is measured.
const PATIENCE: usize = 3;
/// After a few doublings, a Hessian's sample is most of the rows and grows no more.
const MAX_COSTLY_REFINEMENTS: u32 = 2;
/// On a tall table the tolerance falls to this share of the sampling noise, so that rare columns
/// count.
const NOISE_SHARE: f64 = 0.2;
/// The first update of a first-order descent aims at this share of the value.
const FIRST_GAIN: f64 = 0.3;

/// Sees how many iterations are done, and the value, before each one. It may end the descent.
pub(crate) type Observer<'a> = &'a dyn Fn(usize, f64) -> ControlFlow<()>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stopping {
    /// A point is a minimum if a Newton update would reduce its value by less than this share.
    pub tolerance: f64,
    pub max_iterations: usize,
    /// A value this low is as good as the minimum.
    pub target: f64,
    /// About the share of the value that is left to gain, which sizes the first update.
    pub expected_gain: f64,
    /// Give up once a few iterations in a row have together gained less than this share of the
    /// value. On a rough surface, those that would prove a point a minimum gain next to nothing.
    pub least_progress: f64,
}

impl Stopping {
    pub const fn new(tolerance: f64, max_iterations: usize) -> Self {
        Self { tolerance, max_iterations, target: 0.0, expected_gain: 1.0, least_progress: 0.0 }
    }

    /// For L-BFGS on an empirical risk with so many weights for each row, its `optimism`.
    pub fn first_order(tolerance: f64, optimism: f64, max_iterations: usize) -> Self {
        let tolerance = tolerance.min(NOISE_SHARE * optimism);
        Self { expected_gain: FIRST_GAIN, ..Self::new(tolerance, max_iterations) }
    }

    /// `values` holds the value before each iteration so far and now. Iterations with a refined
    /// Hessian cost more, and so must gain more.
    pub(super) fn progress_is_slow(self, values: &[f64], hessian_refinement: u32) -> bool {
        let Some(&[first, .., before_last, last]) = values.last_chunk::<{ PATIENCE + 1 }>() else {
            return false;
        };
        // Rejected updates show only that the region was too large.
        let cost = f64::from(1 + hessian_refinement.min(MAX_COSTLY_REFINEMENTS));
        last < before_last && first - last < cost * self.least_progress * last
    }

    /// The greatest reduction of `value` that is not worth an update.
    pub(super) fn negligible_reduction(self, value: f64) -> f64 {
        self.tolerance * value.max(SMALL_VALUE)
    }
}

/// Why a descent ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum StopReason {
    /// A Newton update was predicted to lower the objective by less than the tolerance, or the
    /// objective itself was that small. In a fit by L-BFGS, such as a multiclass head's, the last
    /// few updates together gained less than the tolerance.
    Converged,
    /// The iteration cap was reached.
    IterationLimit,
    /// The progress callback asked to stop.
    Interrupted,
    /// Updates stopped helping although the tolerance was not met. Either rounding error exceeds
    /// it, or under the default tolerance, the last few updates gained far less than the sampling
    /// noise.
    Stalled,
    /// The descent ended on a plateau: no row lies near enough to the boundary to give a gradient
    /// although some are errors, or every row lies on one side of it. The model may or may not be a
    /// good one; a wider bandwidth can tell.
    Saturated,
    /// A stochastic descent or a fit of rules reached the end of its schedule, as it usually does.
    Completed,
}

impl fmt::Display for StopReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "reached the iteration cap",
            Self::Interrupted => "interrupted",
            Self::Stalled => "stalled",
            Self::Saturated => "saturated",
            Self::Completed => "completed its steps",
        })
    }
}
