//! The final stage of a multi-start linear fit: minimising the smoothed 0-1 loss on all rows, from
//! the best candidate that survived on the subsamples.

use super::context::MultiStartContext;
use crate::estimator::FittedParameters;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::multi_start::MultiStartResult;
use crate::estimator::successive_elimination::EmpiricalRisk;
use crate::models::linear::fit::solution::LinearSolution;
use crate::models::linear::risk::{MeanLossDerivatives, NewtonObjective};
use crate::solver::{Point, Problem, SolverResult, StopReason, Stopping};

/// The lower limit of the default relative tolerance.
const MIN_DEFAULT_TOLERANCE: f64 = 1e-5;
/// Optimisation stops once the objective is below both this fraction of the smaller class's weight
/// and the ratio of parameters to rows, which is roughly the generalisation gap. Without this test,
/// a tall separable table takes several times as long for the same error.
const NEGLIGIBLE_OBJECTIVE: f64 = 1e-4;
/// The cap on `Stopping::min_progress`: the relative decrease of the objective that a few
/// consecutive iterations must achieve for optimisation to continue. With many weights the
/// objective is rough, and slower progress can go on for a long time.
const MIN_PROGRESS_CAP: f64 = 4e-3;
/// A point is on a plateau (`StopReason::Saturated`), rather than at a minimum, if the absolute
/// derivatives of all rows' losses sum to less than this. One row on the decision boundary adds
/// about 0.4, the peak of the Gaussian density. The convergence test alone cannot tell a plateau
/// from a minimum, because a Newton step gains little at either.
const PLATEAU_DERIVATIVE: f64 = 0.01;
/// The width, in bandwidths, over which this stage smooths kinks in the margin penalty (the most
/// that an attack can reduce a margin).
const FINAL_KINK_SMOOTHING: f64 = 0.001;

/// The result of an optimisation on all rows. Its weights have the norm `1 / bandwidth`.
pub(super) struct FullDataFit {
    pub descent: SolverResult<MeanLossDerivatives>,
    pub bandwidth: f64,
}

/// Optimises on all rows, starting from the finalist with the lowest objective on all rows.
pub(super) fn descend_from_best(
    context: &MultiStartContext<'_>,
    finalists: MultiStartResult,
) -> FullDataFit {
    let MultiStartResult { candidates, bandwidth } = finalists;
    let all_rows = &context.samples.all_rows;
    let objective = final_objective(context, bandwidth);
    let points = candidates.into_iter().map(|parameters| objective.evaluate(parameters));
    let best = points.reduce(|best, point| if point.value < best.value { point } else { best });
    let point = best.unwrap_or_else(|| objective.evaluate(vec![1.0; all_rows.n_columns() + 1]));

    descend(context, None, point, bandwidth)
}

/// Minimises the final objective at `bandwidth` from `start`, holding the false-positive rate at
/// `target_fpr` if given.
pub(super) fn descend(
    context: &MultiStartContext<'_>,
    target_fpr: Option<f64>,
    start: Point<MeanLossDerivatives>,
    bandwidth: f64,
) -> FullDataFit {
    let objective = final_objective(context, bandwidth);
    let stopping = stopping(context, &objective, &start.parameters);
    let mut descent = objective.minimise(target_fpr, start, stopping, &|iteration, value| {
        context.monitor.report_iteration(
            iteration,
            context.samples.all_rows.targets.n_rows(),
            value,
        )
    });
    let derivatives = &descent.point.derivatives;
    let total_derivative =
        derivatives.mean_abs_derivative() * context.samples.all_rows.targets.effective_size;
    let has_training_errors = derivatives.error > 0.0;
    if descent.stop == StopReason::Converged
        && has_training_errors
        && total_derivative < PLATEAU_DERIVATIVE
    {
        descent.stop = StopReason::Saturated;
    }
    FullDataFit { descent, bandwidth }
}

/// Returns the stopping criteria. Unless the user fixed the tolerance or an absolute bandwidth, the
/// aim is a low test error, so optimisation stops once its gains are within the sampling noise.
fn stopping(
    context: &MultiStartContext<'_>,
    objective: &NewtonObjective<'_>,
    parameters: &[f64],
) -> Stopping {
    let max_iterations = context.settings.max_iterations;
    let last_sample = context.samples.subsamples.last();
    match (context.settings.tolerance, context.bandwidth_rule) {
        (Some(tolerance), _) => Stopping::new(tolerance, max_iterations),
        (None, BandwidthRule::Absolute(_)) => Stopping::new(MIN_DEFAULT_TOLERANCE, max_iterations),
        (None, BandwidthRule::Auto | BandwidthRule::Relative(_)) => Stopping {
            // The start overfits the last subsample by a fraction of about `parameters / rows`, so
            // optimising on all rows should gain about that fraction.
            expected_gain: last_sample.map_or(1.0, |sample| {
                context.unit_norm_objective(sample).parameters_per_row(parameters)
            }),
            min_progress: objective.min_useful_progress(parameters).min(MIN_PROGRESS_CAP),
            target: objective
                .parameters_per_row(parameters)
                .min(NEGLIGIBLE_OBJECTIVE * objective.sample.targets.smallest_class_fraction()),
            ..Stopping::new(
                objective.noise_tolerance(parameters).max(MIN_DEFAULT_TOLERANCE),
                max_iterations,
            )
        },
    }
}

pub(super) fn final_objective<'a>(
    context: &'a MultiStartContext<'_>,
    bandwidth: f64,
) -> NewtonObjective<'a> {
    let objective = context.objective(&context.samples.all_rows, bandwidth);
    NewtonObjective { kink_smoothing: FINAL_KINK_SMOOTHING, ..objective }
}

impl FullDataFit {
    /// Wraps `parameters` as a fit without optimising them, for when optimisation does not help.
    pub fn without_descent(
        context: &MultiStartContext<'_>,
        parameters: Vec<f64>,
        bandwidth: f64,
    ) -> Self {
        let point = final_objective(context, bandwidth).evaluate(parameters);
        Self {
            descent: SolverResult { point, iterations: 0, stop: StopReason::Stalled },
            bandwidth,
        }
    }

    /// Returns this fit with its parameters replaced. The bandwidth becomes the reciprocal of the
    /// new weights' norm, so that the parameters and the margins are not rescaled.
    pub fn with_parameters(&self, context: &MultiStartContext<'_>, parameters: Vec<f64>) -> Self {
        let n_columns = context.samples.all_rows.n_columns();
        let bandwidth = context.penalty.norm(&parameters[..n_columns]).recip();
        let point = final_objective(context, bandwidth).evaluate(parameters);
        Self {
            descent: SolverResult {
                point,
                iterations: self.descent.iterations,
                stop: self.descent.stop,
            },
            bandwidth,
        }
    }

    pub fn parameters(&self) -> &[f64] {
        &self.descent.point.parameters
    }

    /// Returns the robust training error: the weighted fraction of rows that are not robust.
    pub fn error(&self) -> f64 {
        self.descent.point.derivatives.error
    }

    pub fn into_solution(self, context: &MultiStartContext<'_>) -> LinearSolution {
        // `h` is the bandwidth in the units of ε, and `self.bandwidth` is `h / margin_unit`.
        let h = match context.bandwidth_rule {
            BandwidthRule::Absolute(h) => h,
            BandwidthRule::Auto | BandwidthRule::Relative(_) => {
                self.bandwidth * context.penalty.margin_unit
            }
        };
        LinearSolution::new(FittedParameters::new(self.descent, Some(h)), context.standardiser)
    }
}
