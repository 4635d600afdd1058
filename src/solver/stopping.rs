//! When a descent ends, and why.

use std::fmt;

/// The tolerance is a share of the value, or of this if the value is less. An infimum of 0
/// would otherwise be chased for ever.
const SMALL_VALUE: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stopping {
    /// A point is a minimum if a Newton step would reduce its value by less than this share.
    pub tolerance: f64,
    pub max_iterations: usize,
}

impl Stopping {
    /// The greatest reduction of `value` that is not worth a step.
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
    /// A Newton step was predicted to lower the objective by less than the tolerance, or the
    /// objective itself was that small.
    Converged,
    /// The iteration cap was reached.
    IterationLimit,
    /// The progress callback asked to stop.
    Interrupted,
    /// No step helped although the tolerance was not met, as when rounding error exceeds it.
    Stalled,
    /// No row lies near enough to the boundary to give a gradient, yet some rows are errors. The
    /// model may or may not be a good one; a wider bandwidth can tell.
    Saturated,
}

impl fmt::Display for StopReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "reached the iteration cap",
            Self::Interrupted => "interrupted",
            Self::Stalled => "stalled",
            Self::Saturated => "saturated",
        })
    }
}
