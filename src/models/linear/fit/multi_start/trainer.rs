//! The entry point of the multi-start linear trainer. It standardises the data, draws subsamples,
//! runs the optimisation that suits the task, and applies the final checks.

use std::sync::Arc;

use super::context::MultiStartContext;
use super::few_rows::{self, has_few_rows};
use super::final_descent::FullDataFit;
use super::fixed_fpr;
use super::rare_columns::refit_rare_columns;
use super::safeguard::ensure_no_worse_than_convex;
use super::stages::run_multi_start;
use crate::data::{Precision, Rows};
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::{Samples, Task, subsample_sizes};
use crate::models::linear::fit::settings::{Initialisation, LinearSettings};
use crate::models::linear::fit::solution::LinearSolution;

/// A fit that starts only from the mean of `y·x` ([`Initialisation::Mean`]) uses a subsample only
/// if the table is at least this many times as large.
const MIN_SUBSAMPLING_RATIO: usize = 8;

/// Fits a linear model by multi-start optimisation. In training, the attacker's integer changes are
/// relaxed to continuous ones.
pub(crate) fn fit(
    task: &Task<'_>,
    settings: &LinearSettings,
    rule: BandwidthRule,
) -> Result<LinearSolution> {
    let Task { eps, options, ref monitor, .. } = *task;
    let bandwidth_factor = settings.bandwidth_factor()?;
    let attacker = &task.attacker.relaxed(eps);
    let standardiser = &Arc::new(task.standardiser());
    let all_rows = task.all_rows(standardiser);
    let penalty = MarginPenalty::new(attacker, standardiser, eps);
    let collinearity =
        Collinearity::find(&all_rows, standardiser, &penalty, options.has_intercept, monitor);
    let precision = if collinearity.is_some() { Precision::Double } else { Precision::Single };
    let samples =
        &Samples::draw(all_rows, &sample_sizes(settings, &*task.rows), precision, options.seed());
    let context = &MultiStartContext {
        options,
        settings,
        attacker,
        monotone: &task.monotone,
        eps,
        bandwidth_rule: rule,
        bandwidth_factor,
        standardiser,
        samples,
        penalty: &penalty,
        collinearity: collinearity.as_ref(),
        monitor,
    };

    if let Some(rate) = task.false_positive_rate {
        return Ok(fixed_fpr::fit(context, rate)?.into_solution(context));
    }
    // If the user set the bandwidth or the starting point, return the plain minimiser of the
    // smoothed loss, without comparing its error with that of other fits.
    if rule != BandwidthRule::Auto || !settings.is_multi_start() {
        return Ok(run_multi_start(context)?.into_solution(context));
    }
    let fit = if has_few_rows(task) {
        few_rows::fit(task, context)?
    } else {
        refit_rare_columns(context, ensure_no_worse_than_convex(context, run_multi_start(context)?))
    };
    Ok(ensure_no_worse_than_without_ranges(task, context, fit)?.into_solution(context))
}

/// Refits without the threat model's range constraints (the limits on each column's values), and
/// returns whichever fit has the lower error against the attacker with those constraints.
///
/// Ranges only weaken the attacker, but they can lead the optimisation to a worse local minimum.
/// The extra fit is cheap: it takes about an eighth as long as the fit with ranges.
fn ensure_no_worse_than_without_ranges(
    task: &Task<'_>,
    context: &MultiStartContext<'_>,
    with_ranges: FullDataFit,
) -> Result<FullDataFit> {
    if !context.penalty.has_ranges() || with_ranges.error() == 0.0 || task.monitor.is_interrupted()
    {
        return Ok(with_ranges);
    }
    let (attacker, monitor) = (context.attacker.without_ranges(), task.monitor.for_subfit());
    let solution =
        fit(&Task { attacker, monitor, ..task.clone() }, context.settings, context.bandwidth_rule)?;
    // Evaluate the new parameters against the attacker with ranges.
    let parameters = solution.to_standardised(context.standardiser).parameters;
    let without_ranges = with_ranges.with_parameters(context, parameters);
    Ok(if without_ranges.error() < with_ranges.error() { without_ranges } else { with_ranges })
}

/// Returns the sizes of the subsamples on which to optimise before using all rows.
fn sample_sizes(settings: &LinearSettings, rows: &dyn Rows) -> Vec<usize> {
    let mut sizes = subsample_sizes(rows);
    match settings.initialisation {
        Initialisation::MultiStart { .. } => {}
        Initialisation::Mean => sizes.retain(|size| MIN_SUBSAMPLING_RATIO * size <= rows.n_rows()),
        Initialisation::Warm { .. } => sizes.clear(),
    }
    sizes
}
