//! The last descent, on all rows.

use super::context::Context;
use super::solution::Solution;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::race::{EmpiricalRisk, descend_roughly};
use crate::estimator::search::Finalists;
use crate::linear::risk::Objective;
use crate::solver::{Problem, Stopping, minimise};

/// Where the penalty's kinks need smoothing, a rough descent with the first of these spans comes
/// between the search and the last descent, which has the second. Both are in bandwidths.
const INTERMEDIATE_KINK_SMOOTHING: f64 = 0.01;
const FINAL_KINK_SMOOTHING: f64 = 0.001;

/// Descends from the finalist that is best on all rows.
pub(super) fn finish(
    context: &Context<'_>,
    finalists: Finalists,
    rule: BandwidthRule,
    least_tolerance: f64,
) -> Solution {
    let all_rows = &context.samples.all_rows;
    let mut objective = context.objective(all_rows, finalists.bandwidth);
    let points = finalists.positions.into_iter().map(|position| objective.evaluate(position));
    let best = points.reduce(|best, point| if point.value < best.value { point } else { best });
    let mut point = best.unwrap_or_else(|| objective.evaluate(vec![1.0; all_rows.n_columns() + 1]));

    if context.penalty.needs_kink_smoothing() && !context.monitor.is_interrupted() {
        let intermediate = Objective { kink_smoothing: INTERMEDIATE_KINK_SMOOTHING, ..objective };
        objective.kink_smoothing = FINAL_KINK_SMOOTHING;
        point = objective.evaluate(descend_roughly(&intermediate, point.position));
    }

    let (h, noise) = match rule {
        BandwidthRule::Absolute(h) => (h, 0.0),
        BandwidthRule::Auto | BandwidthRule::Relative(_) => (
            finalists.bandwidth * context.penalty.margin_unit,
            objective.noise_tolerance(&point.position),
        ),
    };
    let stopping = Stopping {
        tolerance: context.settings.tolerance.unwrap_or(noise.max(least_tolerance)),
        max_iterations: context.settings.max_iterations,
    };
    let descent = minimise(&objective, point, stopping, |iteration, value| {
        context.monitor.descended(iteration, all_rows.targets.n_rows(), value)
    });
    Solution::new(descent, context.standardiser, Some(h))
}
