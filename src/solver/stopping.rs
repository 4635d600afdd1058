//! The stopping criteria of the solvers, and the [`StopReason`] that they report.

use std::fmt;
use std::ops::ControlFlow;

/// The tolerance is relative to the objective's value, or to this floor if the value is smaller.
/// Without a floor, an objective that tends to 0 would never converge.
const VALUE_FLOOR: f64 = 0.01;
/// The number of iterations over which progress is measured.
const PATIENCE: usize = 3;
/// The trust-region solver may estimate the Hessian on a subsample of the rows, and each
/// *refinement* doubles that subsample. Only this many refinements count towards an iteration's
/// cost, because the subsample soon holds most of the rows and stops growing.
const MAX_COSTLY_REFINEMENTS: u32 = 2;
/// The L-BFGS tolerance is at most this multiple of `n_parameters / n_rows`, which is roughly the
/// fraction of the objective that is due to sampling noise. With many rows the tolerance is thus
/// small, and the solver goes on long enough to fit columns that are non-zero in only a few rows.
const NOISE_TOLERANCE_FACTOR: f64 = 0.2;
/// The first L-BFGS step aims to reduce the objective by this fraction.
const FIRST_STEP_GAIN: f64 = 0.3;

/// A callback that receives the number of finished iterations and the objective's value, before
/// each iteration. It returns `Break` to stop the solver.
pub(crate) type Observer<'a> = &'a dyn Fn(usize, f64) -> ControlFlow<()>;

/// The criteria for stopping a solver.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stopping {
    /// The solver has converged if a Newton step (or, in L-BFGS, the last few steps together)
    /// reduces the objective by less than this fraction.
    pub tolerance: f64,
    pub max_iterations: usize,
    /// The trust-region solver stops as soon as the objective is this low.
    pub target: f64,
    /// Roughly the fraction by which the objective can still decrease. It sets the size of the
    /// first step.
    pub expected_gain: f64,
    /// The trust-region solver gives up once a few consecutive iterations together reduce the
    /// objective by less than this fraction. On an objective with many small bumps, meeting
    /// `tolerance` can take many more iterations that gain almost nothing.
    pub min_progress: f64,
}

impl Stopping {
    pub const fn new(tolerance: f64, max_iterations: usize) -> Self {
        Self { tolerance, max_iterations, target: 0.0, expected_gain: 1.0, min_progress: 0.0 }
    }

    /// Returns the criteria for L-BFGS on an empirical risk. `parameters_per_row` is the number of
    /// parameters divided by the number of rows.
    pub fn first_order(tolerance: f64, parameters_per_row: f64, max_iterations: usize) -> Self {
        let tolerance = tolerance.min(NOISE_TOLERANCE_FACTOR * parameters_per_row);
        Self { expected_gain: FIRST_STEP_GAIN, ..Self::new(tolerance, max_iterations) }
    }

    /// Whether the last few iterations gained less than `min_progress`. `history` lists the
    /// objective's values, ending with the current one. Iterations with a refined Hessian cost
    /// more, and so must gain more.
    pub(super) fn progress_is_slow(self, history: &[f64], hessian_refinement: u32) -> bool {
        let Some(&[first, .., before_last, last]) = history.last_chunk::<{ PATIENCE + 1 }>() else {
            return false;
        };
        let relative_cost = f64::from(1 + hessian_refinement.min(MAX_COSTLY_REFINEMENTS));
        // A rejected step leaves the value unchanged. It shows only that the trust region was too
        // large, so it never counts as slow progress.
        let was_last_step_accepted = last < before_last;
        was_last_step_accepted && first - last < relative_cost * self.min_progress * last
    }

    /// The largest reduction of the objective's `value` that is not worth another step.
    pub(super) fn negligible_reduction(self, value: f64) -> f64 {
        self.tolerance * value.max(VALUE_FLOOR)
    }
}

/// Why the optimiser stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum StopReason {
    /// A Newton step was predicted to lower the objective by less than the tolerance, or the
    /// objective itself was that small. In a fit that uses L-BFGS, such as a multiclass linear fit,
    /// the last few steps together gained less than the tolerance.
    Converged,
    /// The maximum number of iterations was reached.
    IterationLimit,
    /// The progress callback asked to stop.
    Interrupted,
    /// Steps stopped improving the objective before the tolerance was met. Either rounding error
    /// exceeds the tolerance, or no tolerance was set and the last few steps gained far less than
    /// the sampling noise.
    Stalled,
    /// The optimiser ended on a plateau of the smoothed 0-1 loss. Either some rows are errors but
    /// none is near enough to the boundary to give a gradient, or all rows are on one side of the
    /// boundary. The model may or may not be good; refit with a larger bandwidth to find out.
    Saturated,
    /// Stochastic gradient descent or boosting ran for its planned number of steps, which is how
    /// those methods normally end.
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
