//! The last descent, on all rows.

use super::context::Context;
use super::solution::Solution;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::race::{EmpiricalRisk, descend_roughly};
use crate::estimator::search::Finalists;
use crate::linear::risk::{Derivatives, Objective};
use crate::solver::{Descent, Problem, StopReason, Stopping, minimise};

/// The least default tolerance.
const TOLERANCE: f64 = 1e-5;
/// A fit is done once its objective is below this share of the smaller class, and below its
/// optimism too: new rows would show more errors than it has left.
const SOLVED: f64 = 1e-4;
/// With many weights the objective is rough, and a descent can creep on through its noise. It is
/// given up then, once a few iterations gain less than this share of the value.
const SLOW_PROGRESS: f64 = 4e-3;
/// Where the penalty's kinks need smoothing, a rough descent with the first of these spans comes
/// between the search and the last descent, which has the second. Both are in bandwidths.
const INTERMEDIATE_KINK_SMOOTHING: f64 = 0.01;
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
    let mut objective = context.objective(all_rows, bandwidth);
    let points = positions.into_iter().map(|position| objective.evaluate(position));
    let best = points.reduce(|best, point| if point.value < best.value { point } else { best });
    let mut point = best.unwrap_or_else(|| objective.evaluate(vec![1.0; all_rows.n_columns() + 1]));

    if context.penalty.needs_kink_smoothing() && !context.monitor.is_interrupted() {
        let intermediate = Objective { kink_smoothing: INTERMEDIATE_KINK_SMOOTHING, ..objective };
        objective = final_objective(context, bandwidth);
        point = objective.evaluate(descend_roughly(&intermediate, point.position, context.monitor));
    }

    let stopping = stopping(context, &objective, &point.position);
    let descent = minimise(&objective, point, stopping, |iteration, value| {
        context.monitor.descended(iteration, all_rows.targets.n_rows(), value)
    });
    Finished { descent, bandwidth }
}

/// An automatic bandwidth is chosen for the test error, so its descent does not chase noise.
fn stopping(context: &Context<'_>, objective: &Objective<'_>, position: &[f64]) -> Stopping {
    let max_iterations = context.settings.max_iterations;
    match (context.settings.tolerance, context.rule) {
        (Some(tolerance), _) => Stopping::new(tolerance, max_iterations),
        (None, BandwidthRule::Absolute(_)) => Stopping::new(TOLERANCE, max_iterations),
        (None, BandwidthRule::Auto | BandwidthRule::Relative(_)) => Stopping {
            // What the search's last sample lacked.
            expected_gain: context
                .samples
                .subsamples
                .last()
                .map_or(1.0, |sample| context.objective(sample, 1.0).optimism(position)),
            least_progress: objective.least_useful_progress(position).min(SLOW_PROGRESS),
            target: objective
                .optimism(position)
                .min(SOLVED * objective.sample.targets.smallest_share()),
            ..Stopping::new(objective.noise_tolerance(position).max(TOLERANCE), max_iterations)
        },
    }
}

fn final_objective<'a>(context: &'a Context<'_>, bandwidth: f64) -> Objective<'a> {
    let objective = context.objective(&context.samples.all_rows, bandwidth);
    Objective { kink_smoothing: FINAL_KINK_SMOOTHING, ..objective }
}

impl Finished {
    /// A position that no descent improved on.
    pub fn without_descent(context: &Context<'_>, position: Vec<f64>, bandwidth: f64) -> Self {
        let point = final_objective(context, bandwidth).evaluate(position);
        Self { descent: Descent { point, iterations: 0, stop: StopReason::Stalled }, bandwidth }
    }

    /// The same fit at a nearby position. The bandwidth follows its norm, so margins keep their
    /// scale.
    pub fn moved_to(self, context: &Context<'_>, position: Vec<f64>) -> Self {
        let n_columns = context.samples.all_rows.n_columns();
        let bandwidth = context.penalty.norm(&position[..n_columns]).recip();
        let point = final_objective(context, bandwidth).evaluate(position);
        Self { descent: Descent { point, ..self.descent }, bandwidth }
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
        Solution::new(self.descent, context.standardiser, Some(h))
    }
}
