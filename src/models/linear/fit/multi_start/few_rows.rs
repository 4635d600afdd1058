//! The linear fit for tables with few rows, where minimising the training error overfits.
//!
//! A wide bandwidth regularises the smoothed 0-1 loss much as an L2 penalty does, but in the
//! attack's units instead of on standardised columns. As the bandwidth grows, the loss becomes
//! linear in the margins, so its minimiser approaches the difference of the class means (the
//! nearest-centroid classifier). This module chooses, on validation sets, among a few
//! wide-bandwidth fits and the usual multi-start fit, which tends to win when the columns differ
//! greatly in scale.

use std::iter::once_with;

use super::context::MultiStartContext;
use super::final_descent::{FullDataFit, descend_from_best};
use super::rare_columns::refit_rare_columns;
use super::safeguard::ensure_no_worse_than_convex;
use super::stages::run_multi_start;
use crate::data::Sample;
use crate::error::Result;
use crate::estimator::bandwidth::{halvings, rule_of_thumb};
use crate::estimator::multi_start::MultiStartResult;
use crate::estimator::{CandidateErrors, CandidateOrder, Task, ValidationSplit, is_error};
use crate::numeric::vector::dot;

/// A table is *tall* if it has more than this many rows for each column. A hyperplane then rarely
/// separates the rows by chance: by Cover's theorem, the probability is one half at 2 rows for each
/// column.
const TALL_ROWS_PER_COLUMN: f64 = 4.0;
/// A table has few rows if `rows < TALL_ROWS_PER_COLUMN × columns + MIN_EXCESS_ROWS`.
const MIN_EXCESS_ROWS: f64 = 200.0;
/// A table with this many rows never counts as having few. On text data with that many rows and
/// many columns, validation doubled the training time for no gain.
const MANY_ROWS: f64 = 20_000.0;
/// The number of wide-bandwidth fits: at the rule-of-thumb bandwidth, half of it and a quarter.
const WIDE_FITS: usize = 3;
/// A cap on the number of weights that the bandwidth's rule of thumb counts, because a
/// wide-bandwidth fit has few effective degrees of freedom.
const MAX_EFFECTIVE_WEIGHTS: f64 = 32.0;
/// A table with at most this many rows reveals little beyond its class means, so `EXTRA_WIDE_FITS`
/// even wider bandwidths are tried first. Without them, a fit to four rows can trail plain logistic
/// regression by several points. They guard against that case, at a cost of about 0.2 points on
/// average.
const TINY_TABLE_ROWS: f64 = 10.0;
const EXTRA_WIDE_FITS: usize = 2;
/// A table is sparse if less than this fraction of its values differ from their column's centre.
const SPARSE_DENSITY: f64 = 0.125;

pub(super) fn has_few_rows(task: &Task<'_>) -> bool {
    excess_rows(task) < MIN_EXCESS_ROWS && task.targets.effective_size < MANY_ROWS
}

fn is_tall(task: &Task<'_>) -> bool {
    excess_rows(task) > 0.0
}

/// Returns the number of rows in excess of `TALL_ROWS_PER_COLUMN` for each column. It can be
/// negative.
fn excess_rows(task: &Task<'_>) -> f64 {
    task.targets.effective_size - TALL_ROWS_PER_COLUMN * task.rows.n_columns() as f64
}

/// Returns the candidate fit that validation chooses. A candidate with zero robust training error
/// may be returned at once, without trying the rest: see [`accepts_zero_training_error`].
pub(super) fn fit(task: &Task<'_>, context: &MultiStartContext<'_>) -> Result<FullDataFit> {
    if context.penalty.induces_sparsity()
        && !is_tall(task)
        && let Some(fit) = error_free_nearest_centroid(task, context)
    {
        return Ok(fit);
    }
    let accepts_zero_error = accepts_zero_training_error(task, context);
    let mut wide_fits = Vec::new();
    for fit in wide_bandwidth_fits(task, context) {
        if fit.error() == 0.0 && (wide_fits.is_empty() || accepts_zero_error) {
            return Ok(fit);
        }
        wide_fits.push(fit);
    }
    // The multi-start fit is run before validation only if it could be accepted at once.
    let multi_start = match accepts_zero_error.then(|| multi_start_fit(context)).transpose()? {
        Some(fit) if fit.error() == 0.0 => return Ok(fit),
        multi_start => multi_start,
    };

    // A wide bandwidth can smooth away a small class, which leaves a constant classifier.
    let is_eligible = |fit: &FullDataFit| context.beats_constant(fit.error());
    let selected = select_by_validation(
        task,
        context,
        &wide_fits.iter().map(is_eligible).collect::<Vec<_>>(),
    )?;
    let fit = match wide_fits.into_iter().filter(is_eligible).nth(selected) {
        // Skip the comparison with convex training, which could win here only by overfitting.
        Some(fit) if !is_tall(task) => return Ok(fit),
        Some(fit) => fit,
        // An index past the eligible wide-bandwidth fits means the multi-start fit.
        None => multi_start.map_or_else(|| multi_start_fit(context), Ok)?,
    };
    Ok(ensure_no_worse_than_convex(context, fit))
}

/// Returns the nearest-centroid classifier if it has no robust error on the training rows or on any
/// validation split.
///
/// It is tried first when the weights have a fixed ℓ1 norm (under an ℓ∞ attack). A wide-bandwidth
/// fit then keeps few columns, and so wastes a signal that is spread over many.
///
/// No solver runs, so the fit report shows no iterations.
fn error_free_nearest_centroid(
    task: &Task<'_>,
    context: &MultiStartContext<'_>,
) -> Option<FullDataFit> {
    let centroid_fit = |context: &MultiStartContext<'_>| {
        let bandwidth = 1.0;
        FullDataFit::without_descent(context, nearest_centroid_hyperplane(context), bandwidth)
    };
    let has_no_validation_error = |split: &ValidationSplit| {
        let samples = &context.samples.reweighted(split.training.clone());
        let split_context = &MultiStartContext { samples, ..*context };
        !row_errors(
            split_context,
            &centroid_fit(split_context),
            &context.samples.all_rows,
            &split.validation_rows,
        )
        .contains(&1.0)
    };
    Some(centroid_fit(context)).filter(|fit| {
        fit.error() == 0.0 && task.validation_splits().iter().all(has_no_validation_error)
    })
}

/// Returns whether zero robust training error is enough to accept any candidate without validation.
/// If not, it is enough only for the first candidate, which has the widest bandwidth. On a tall
/// table, zero error is unlikely to arise by chance. A tiny table has too few rows to validate on.
fn accepts_zero_training_error(task: &Task<'_>, context: &MultiStartContext<'_>) -> bool {
    // With a fixed ℓ1 norm, a wide-bandwidth fit keeps few columns. It can then drop every column
    // in which a sparse row is non-zero, so a fit with no errors is preferred.
    let is_l1_on_sparse_data = context.penalty.induces_sparsity()
        && context.standardiser.off_centre_fraction() < SPARSE_DENSITY;
    task.targets.effective_size <= TINY_TABLE_ROWS || is_tall(task) || is_l1_on_sparse_data
}

/// Returns the index of the candidate that validation selects. The candidates are the
/// wide-bandwidth fits for which `is_eligible` is true, in order, followed by the multi-start fit.
///
/// Validation is needed because the widest bandwidth, although usually best, loses several points
/// when the columns are in different units.
fn select_by_validation(
    task: &Task<'_>,
    context: &MultiStartContext<'_>,
    is_eligible: &[bool],
) -> Result<usize> {
    let splits = if is_eligible.contains(&true) { task.validation_splits() } else { Vec::new() };
    let training_samples_of =
        |split: &ValidationSplit| context.samples.reweighted(split.training.clone());
    let samples: Vec<_> = splits.iter().map(training_samples_of).collect();
    let monitor = &task.monitor.for_subfit();
    let contexts: Vec<_> =
        samples.iter().map(|samples| MultiStartContext { samples, monitor, ..*context }).collect();

    let all_rows = &context.samples.all_rows;
    let validation_errors =
        splits.iter().zip(&contexts).map(|(split, context)| -> CandidateErrors<'_> {
            let wide_fits = wide_bandwidth_fits(task, context)
                .zip(is_eligible)
                .filter(|(_, is_eligible)| **is_eligible);
            let fits =
                wide_fits.map(|(fit, _)| Ok(fit)).chain(once_with(|| multi_start_fit(context)));
            Box::new(
                fits.map(|fit| Ok(row_errors(context, &fit?, all_rows, &split.validation_rows))),
            )
        });
    Ok(task.select_candidate(&splits, validation_errors.collect(), CandidateOrder::SameType)?.index)
}

/// Returns 1 for each of `rows` on which `fit` is not robust, and 0 for the others. A fit that does
/// not beat the majority-class classifier is scored as that classifier.
fn row_errors(
    context: &MultiStartContext<'_>,
    fit: &FullDataFit,
    table: &Sample<'_>,
    rows: &[usize],
) -> Vec<f64> {
    let margins = context.unit_norm_objective(table).margins(fit.parameters());
    let majority = table.targets.majority_class();
    let is_row_error = |&row: &usize| match context.beats_constant(fit.error()) {
        true => is_error(margins[row]),
        false => table.targets.class(row) != majority,
    };
    rows.iter().map(is_row_error).map(f64::from).collect()
}

fn multi_start_fit(context: &MultiStartContext<'_>) -> Result<FullDataFit> {
    Ok(refit_rare_columns(context, run_multi_start(context)?))
}

/// Lazily fits at a sequence of halving bandwidths. Each fit starts from the latest result that
/// beat the constant classifier, or else from the nearest-centroid hyperplane.
fn wide_bandwidth_fits<'c>(
    task: &Task<'_>,
    context: &'c MultiStartContext<'c>,
) -> impl Iterator<Item = FullDataFit> + Send + use<'c> {
    let n_wider = if task.targets.effective_size <= TINY_TABLE_ROWS { EXTRA_WIDE_FITS } else { 0 };
    let centroid_hyperplane = nearest_centroid_hyperplane(context);
    let Sample { rows, targets, .. } = context.samples.pilot();
    let n_weights = (rows.n_columns() as f64).min(MAX_EFFECTIVE_WEIGHTS);
    let parameters_per_row = n_weights / context.samples.all_rows.targets.effective_size;
    // Use the scores' dispersion. The margins' dispersion would shrink with overfitting.
    let scores = rows.scores(&centroid_hyperplane[..rows.n_columns()]);
    let base_bandwidth =
        context.bandwidth_factor * rule_of_thumb(&scores, targets, parameters_per_row);
    halvings(base_bandwidth * f64::from(1 << n_wider)).take(n_wider + WIDE_FITS).scan(
        centroid_hyperplane,
        |start, bandwidth| {
            let fit = descend_from_best(
                context,
                MultiStartResult { candidates: vec![start.clone()], bandwidth },
            );
            if context.beats_constant(fit.error()) {
                *start = fit.parameters().to_vec();
            }
            Some(fit)
        },
    )
}

/// Returns the unit-norm hyperplane that bisects the class means, with distances measured in the
/// units of the attack.
fn nearest_centroid_hyperplane(context: &MultiStartContext<'_>) -> Vec<f64> {
    let sample = &context.with_outliers_down_weighted(context.samples.pilot());
    let targets = &sample.targets;
    let weight_in_class =
        |row: usize| targets.weight(row) / targets.class_fractions[targets.class(row)];
    let mut parameters = sample.weighted_sum(|row| targets.signs().get(row) * weight_in_class(row));
    // The difference of the means is in standardised units. Convert it to the attack's units.
    for (column, weight) in parameters.iter_mut().enumerate() {
        *weight /= context.penalty.axis_length(column).powi(2);
    }
    let midpoint_score = dot(&parameters, &sample.weighted_sum(|row| 0.5 * weight_in_class(row)));
    parameters.push(if context.options.has_intercept { -midpoint_score } else { 0.0 });
    context.on_unit_sphere(parameters)
}
