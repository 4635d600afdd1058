//! The last descent, on all rows.

use super::context::Context;
use crate::estimator::Minimiser;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::race::EmpiricalRisk;
use crate::estimator::rounds::Finalists;
use crate::models::linear::fit::solution::Solution;
use crate::models::linear::risk::{Derivatives, NewtonObjective};
use crate::solver::{Descent, Point, Problem, StopReason, Stopping};

/// The default tolerance is never less.
const LEAST_TOLERANCE: f64 = 1e-5;
/// A fit is done once its objective is below this share of the smaller class, and below its
/// optimism too: new rows would show more errors than it has left.
const SOLVED: f64 = 1e-4;
/// With many weights the objective is rough, and a descent can creep on through its noise. It is
/// given up then, once a few iterations gain less than this share of the value.
const SLOW_PROGRESS: f64 = 4e-3;
/// On a plateau, a Newton update gains as little as at a minimum. There the slopes of all rows'
/// losses add up to less than this, where one row on the boundary gives about 0.4.
const PLATEAU_SLOPE: f64 = 0.01;
/// The span of margins, in bandwidths, over which the last descent smooths the penalty's kinks.
const FINAL_KINK_SMOOTHING: f64 = 0.001;

/// A fit on all rows. Its weights have the norm `1 / bandwidth`.
pub(super) struct Finished {
    pub descent: Descent<Derivatives>,
    pub bandwidth: f64,
}

/// Descends from the finalist that is best on all rows.
pub(super) fn finish(context: &Context<'_>, finalists: Finalists) -> Finished {
    let Finalists { positions, bandwidth } = finalists;
    let all_rows = &context.samples.all_rows;
    let objective = final_objective(context, bandwidth);
    let points = positions.into_iter().map(|position| objective.evaluate(position));
    let best = points.reduce(|best, point| if point.value < best.value { point } else { best });
    let point = best.unwrap_or_else(|| objective.evaluate(vec![1.0; all_rows.n_columns() + 1]));

    descend(context, None, point, bandwidth)
}

/// Descends on the final objective at this `bandwidth`, and at any false-positive `rate`.
pub(super) fn descend(
    context: &Context<'_>,
    rate: Option<f64>,
    start: Point<Derivatives>,
    bandwidth: f64,
) -> Finished {
    let objective = final_objective(context, bandwidth);
    let stopping = stopping(context, &objective, &start.position);
    let mut descent = objective.minimise(rate, start, stopping, &|iteration, value| {
        context.monitor.descended(iteration, context.samples.all_rows.targets.n_rows(), value)
    });
    let derivatives = &descent.point.derivatives;
    let slope = derivatives.mean_slope() * context.samples.all_rows.targets.effective_size;
    if descent.stop == StopReason::Converged && derivatives.error > 0.0 && slope < PLATEAU_SLOPE {
        descent.stop = StopReason::Saturated;
    }
    Finished { descent, bandwidth }
}

/// An automatic bandwidth is chosen for the test error, so its descent does not chase noise.
fn stopping(context: &Context<'_>, objective: &NewtonObjective<'_>, position: &[f64]) -> Stopping {
    let max_iterations = context.settings.max_iterations;
    let last_sample = context.samples.subsamples.last();
    match (context.settings.tolerance, context.rule) {
        (Some(tolerance), _) => Stopping::new(tolerance, max_iterations),
        (None, BandwidthRule::Absolute(_)) => Stopping::new(LEAST_TOLERANCE, max_iterations),
        (None, BandwidthRule::Auto | BandwidthRule::Relative(_)) => Stopping {
            // What the search's last sample lacked.
            expected_gain: last_sample
                .map_or(1.0, |sample| context.unit_objective(sample).optimism(position)),
            least_progress: objective.least_useful_progress(position).min(SLOW_PROGRESS),
            target: objective
                .optimism(position)
                .min(SOLVED * objective.sample.targets.smallest_share()),
            ..Stopping::new(
                objective.noise_tolerance(position).max(LEAST_TOLERANCE),
                max_iterations,
            )
        },
    }
}

pub(super) fn final_objective<'a>(context: &'a Context<'_>, bandwidth: f64) -> NewtonObjective<'a> {
    let objective = context.objective(&context.samples.all_rows, bandwidth);
    NewtonObjective { kink_smoothing: FINAL_KINK_SMOOTHING, ..objective }
}

impl Finished {
    /// A position that no descent improved on.
    pub fn without_descent(context: &Context<'_>, position: Vec<f64>, bandwidth: f64) -> Self {
        let point = final_objective(context, bandwidth).evaluate(position);
        Self { descent: Descent { point, iterations: 0, stop: StopReason::Stalled }, bandwidth }
    }

    /// The same fit at a nearby position. The bandwidth follows its norm, so margins keep their
    /// scale.
    pub fn moved_to(&self, context: &Context<'_>, position: Vec<f64>) -> Self {
        let n_columns = context.samples.all_rows.n_columns();
        let bandwidth = context.penalty.norm(&position[..n_columns]).recip();
        let point = final_objective(context, bandwidth).evaluate(position);
        Self {
            descent: Descent {
                point,
                iterations: self.descent.iterations,
                stop: self.descent.stop,
            },
            bandwidth,
        }
    }

    pub fn position(&self) -> &[f64] {
        &self.descent.point.position
    }

    /// The weight of the rows that are not robust.
    pub fn error(&self) -> f64 {
        self.descent.point.derivatives.error
    }

    pub fn into_solution(self, context: &Context<'_>) -> Solution {
        let h = match context.rule {
            BandwidthRule::Absolute(h) => h,
            BandwidthRule::Auto | BandwidthRule::Relative(_) => {
                self.bandwidth * context.penalty.margin_unit
            }
        };
        Solution::new(Minimiser::new(self.descent, Some(h)), context.standardiser)
    }
}
