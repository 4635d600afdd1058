//! Trains a linear model for a target false-positive rate.
//!
//! The fit starts from a robust logistic regression or a direction derived from the class means,
//! whichever is best. It then minimises the smoothed false-negative rate (FNR) with the smoothed
//! false-positive rate held at the target.
//!
//! The weights stay on the dual unit sphere. Fixing their ℓ2 norm or the spread of the scores
//! instead gave a lower certified recall, and so did stopping after the logistic regression.

use std::iter::{once, once_with};

use super::context::MultiStartContext;
use super::convex::convex_fit;
use super::directions::{self, StartDirection};
use super::final_descent::{self, FullDataFit, final_objective};
use super::starts;
use crate::data::{POSITIVE, Sample};
use crate::error::Result;
use crate::estimator::bandwidth::{BandwidthRule, halvings, rule_of_thumb};
use crate::estimator::{keep_best, threshold_and_false_negative_rate};
use crate::smoothing::Loss;
use crate::solver::Stopping;

/// The logistic start's L2 coefficient is this number divided by the number of rows. The logistic
/// loss is used because the hinge loss would give all-zero weights when one class is rare.
const LOGISTIC_L2: f64 = 2.0;
const LOGISTIC_STOPPING: Stopping = Stopping::new(1e-3, 40);
/// Starting points are found on the largest subsample if it has at least this many rows, and on all
/// rows otherwise.
const MIN_SUBSAMPLE_ROWS: usize = 1 << 14;

pub(super) fn fit(context: &MultiStartContext<'_>, target_fpr: f64) -> Result<FullDataFit> {
    let all_rows = &context.samples.all_rows;
    let threshold_and_fnr = |sample: &Sample<'_>, parameters: &[f64]| {
        threshold_and_false_negative_rate(
            &context.unit_norm_objective(sample).margins(parameters),
            &sample.targets,
            target_fpr,
        )
    };
    let largest = context.samples.subsamples.last();
    let sample = largest
        .filter(|subsample| subsample.targets.n_rows() >= MIN_SUBSAMPLE_ROWS)
        .unwrap_or(all_rows);
    let mut starts = find_starts(context, sample)?.into_iter();
    let first = starts
        .next()
        .unwrap_or_else(|| context.on_unit_sphere(vec![0.0; all_rows.n_columns() + 1]));
    let sample_fnr = |start: &Vec<f64>| threshold_and_fnr(sample, start).1;
    // The search ends early if a start has an FNR of 0.
    let mut start = keep_best(first, starts, sample_fnr, 0.0, context.monitor);
    let (threshold, start_fnr) = threshold_and_fnr(all_rows, &start);
    // Shift the intercept, which is the last parameter, so that the start meets the target rate.
    start[all_rows.n_columns()] -= threshold;

    let widest = context
        .bandwidth_rule
        .apply(automatic_bandwidth(context, &start), context.penalty.margin_unit);
    let descend = |bandwidth| {
        let start =
            final_objective(context, bandwidth).evaluate_at(Some(target_fpr), start.clone());
        final_descent::descend(context, Some(target_fpr), start, bandwidth)
    };
    if context.bandwidth_rule != BandwidthRule::Auto {
        return Ok(descend(widest));
    }
    // The start may separate the classes by a narrow gap, which a wide bandwidth blurs. So try
    // narrower bandwidths, and finally the start itself, until the FNR is no worse than the
    // start's.
    let start_as_fit = once_with(|| FullDataFit::without_descent(context, start.clone(), widest));
    let narrower = halvings(widest).skip(1).map(descend).chain(start_as_fit);
    let fnr = |fit: &FullDataFit| threshold_and_fnr(all_rows, fit.parameters()).1;
    Ok(keep_best(descend(widest), narrower, fnr, start_fnr, context.monitor))
}

/// Returns candidate starting points with unit-norm weights. The directions from the class means
/// are the fallback if the attack is so strong that the logistic fit has all-zero weights.
fn find_starts(context: &MultiStartContext<'_>, sample: &Sample<'_>) -> Result<Vec<Vec<f64>>> {
    if !context.settings.is_multi_start() {
        return starts::find(context);
    }
    let sample = &context.down_weight_collinearity_outliers(sample.clone());
    let objective = &context.unit_norm_objective(sample);
    let (l2, zeros) =
        (LOGISTIC_L2 / sample.targets.effective_size, vec![0.0; sample.n_columns() + 1]);
    let logistic =
        convex_fit(objective, Loss::Logistic, l2, &zeros, LOGISTIC_STOPPING, context.monitor);
    let directions =
        once(StartDirection::Weights(objective.weights(&logistic.parameters).to_vec()))
            .chain(directions::from_class_means(objective));
    Ok(directions.filter_map(|direction| direction.to_parameters(objective)).collect())
}

/// Returns the rule-of-thumb bandwidth, from the standard deviation of the scores at `start`. The
/// sample size in the rule is the number of positive rows, because the FNR depends only on them.
fn automatic_bandwidth(context: &MultiStartContext<'_>, start: &[f64]) -> f64 {
    let objective = context.unit_norm_objective(&context.samples.all_rows);
    let (targets, margins) = (&objective.sample.targets, objective.margins(start));
    // Multiplying a margin by its label gives the score under attack.
    let scores = Vec::from_iter(
        margins.into_iter().enumerate().map(|(row, margin)| margin * targets.signs().get(row)),
    );
    let parameters_per_row =
        objective.degrees_of_freedom(start) / targets.class_effective_size(POSITIVE);
    context.bandwidth_factor * rule_of_thumb(&scores, targets, parameters_per_row)
}
