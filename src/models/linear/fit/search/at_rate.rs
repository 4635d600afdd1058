//! A fit for a false-positive rate: a descent on the constrained count, from a convex fit.

use std::iter::{once, once_with};

use super::context::Context;
use super::convex::convex_fit;
use super::directions::{self, Direction};
use super::finish::{self, Finished, final_objective};
use super::starts;
use crate::data::{POSITIVE, Sample};
use crate::error::Result;
use crate::estimator::bandwidth::{BandwidthRule, halvings, rule_of_thumb};
use crate::estimator::{keep_best, threshold_and_misses};
use crate::smoothing::Loss;
use crate::solver::Stopping;

/// The logistic start's ridge, in rows. The hinge would give a rare class no weights at all.
const LOGISTIC_RIDGE: f64 = 2.0;
const LOGISTIC_STOPPING: Stopping = Stopping::new(1e-3, 40);
/// Starts are found on a sample if it has so many rows.
const ENOUGH_FOR_STARTS: usize = 1 << 14;

pub(super) fn fit(context: &Context<'_>, rate: f64) -> Result<Finished> {
    let all_rows = &context.samples.all_rows;
    let judge = |sample: &Sample<'_>, position: &[f64]| {
        threshold_and_misses(
            &context.unit_objective(sample).margins(position),
            &sample.targets,
            rate,
        )
    };
    let largest = context.samples.subsamples.last();
    let sample =
        largest.filter(|own| own.targets.n_rows() >= ENOUGH_FOR_STARTS).unwrap_or(all_rows);
    let mut starts = find_starts(context, sample)?.into_iter();
    let first = starts
        .next()
        .unwrap_or_else(|| context.on_unit_sphere(vec![0.0; all_rows.n_columns() + 1]));
    let mut start = keep_best(first, starts, |start| judge(sample, start).1, 0.0, context.monitor);
    let (threshold, misses_at_start) = judge(all_rows, &start);
    start[all_rows.n_columns()] -= threshold;

    let widest =
        context.rule.apply(automatic_bandwidth(context, &start), context.penalty.margin_unit);
    let descend = |bandwidth| {
        let start = final_objective(context, bandwidth).evaluate_at(Some(rate), start.clone());
        finish::descend(context, Some(rate), start, bandwidth)
    };
    if context.rule != BandwidthRule::Auto {
        return Ok(descend(widest));
    }
    // The smoothing may blur a narrow gap that the start has found.
    let unmoved = once_with(|| Finished::without_descent(context, start.clone(), widest));
    let narrower = halvings(widest).skip(1).map(descend).chain(unmoved);
    let misses = |fit: &Finished| judge(all_rows, fit.position()).1;
    Ok(keep_best(descend(widest), narrower, misses, misses_at_start, context.monitor))
}

/// Positions of norm 1. If the attacker leaves the convex fit no weights, the others stand in.
fn find_starts(context: &Context<'_>, sample: &Sample<'_>) -> Result<Vec<Vec<f64>>> {
    if !context.settings.finds_starts() {
        return starts::find(context);
    }
    let sample = &context.without_exceptions(sample.clone());
    let objective = &context.unit_objective(sample);
    let (ridge, zeros) =
        (LOGISTIC_RIDGE / sample.targets.effective_size, vec![0.0; sample.n_columns() + 1]);
    let logistic =
        convex_fit(objective, Loss::Logistic, ridge, &zeros, LOGISTIC_STOPPING, context.monitor);
    let directions = once(Direction::Weights(objective.weights(&logistic.position).to_vec()))
        .chain(directions::from_class_means(objective));
    Ok(directions.filter_map(|direction| direction.position(objective)).collect())
}

/// The rule of thumb, for the spread of the scores and the number of positive rows.
fn automatic_bandwidth(context: &Context<'_>, start: &[f64]) -> f64 {
    let objective = context.unit_objective(&context.samples.all_rows);
    let (targets, mut scores) = (&objective.sample.targets, objective.margins(start));
    scores.iter_mut().enumerate().for_each(|(row, score)| *score *= targets.signs().of(row));
    let optimism = objective.degrees_of_freedom(start) / targets.effective_size_of(POSITIVE);
    context.bandwidth_factor * rule_of_thumb(&scores, targets, optimism)
}
