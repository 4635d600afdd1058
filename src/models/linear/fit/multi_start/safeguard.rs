//! Ensures that a multi-start linear fit is not clearly worse than convex adversarial training.
//!
//! Multi-start optimisation selects its candidate on subsamples and then optimises locally, so it
//! can miss structure that the subsamples lack. A convex fit on all rows has no such weakness, so a
//! hinge-loss fit serves as the *reference*. To save time, the reference is first fitted on growing
//! subsamples, and the check ends as soon as a subsample shows that the reference will not win.
//! Otherwise the reference is fitted on all rows, and if it has a lower error, the optimisation
//! restarts from it.

use std::iter::once_with;

use super::context::MultiStartContext;
use super::convex::{HINGE, best_rescaling, convex_fit};
use super::directions::StartDirection;
use super::final_descent::{FullDataFit, descend_from_best};
use super::ranking::with_best_intercept;
use crate::data::{Sample, Targets};
use crate::estimator::bandwidth::halvings;
use crate::estimator::keep_best;
use crate::estimator::multi_start::MultiStartResult;
use crate::solver::Stopping;

/// Two error rates count as equal if they differ by less than this value.
const ERROR_TOLERANCE: f64 = 0.01;
/// The tolerance is at most this fraction of the smaller class's weight, so a rare class still
/// counts.
const MINORITY_CLASS_TOLERANCE: f64 = 0.1;
/// The number of standard errors by which the error on a subsample may be too high by chance.
const SAMPLING_Z_SCORE: f64 = 2.0;
/// Subsamples with fewer rows than this for each weight are skipped, because a convex fit overfits
/// them too much to give a useful bound.
const MIN_ROWS_PER_WEIGHT: f64 = 10.0;
/// The L2 coefficient of the reference, times the number of rows. The
/// [`ConvexTraining`](crate::baselines::ConvexTraining) baseline uses 1, but does not standardise
/// each column, so it barely penalises columns with a large scale. The smaller value lets the
/// reference match the baseline on such columns.
const REFERENCE_L2: f64 = 0.05;
/// The approximate number of table entries that all iterations of one convex fit may read. The
/// error rate settles long before the objective does, so many iterations are run only if they are
/// cheap. Small tables need them, or the reference can end points above its lowest error.
const CONVEX_WORK_BUDGET: usize = 100_000_000;
const MIN_ITERATIONS: usize = 20;
const MAX_ITERATIONS: usize = 200;
const CONVEX_TOLERANCE: f64 = 1e-3;

/// A convex fit with its best intercept, scaled to norm 1.
struct ConvexReference {
    parameters: Vec<f64>,
    error: f64,
}

/// Returns `fit`, or a better fit restarted from the convex reference if the reference has a
/// clearly lower robust error.
pub(super) fn ensure_no_worse_than_convex(
    context: &MultiStartContext<'_>,
    fit: FullDataFit,
) -> FullDataFit {
    let targets = &context.samples.all_rows.targets;
    let error = fit.error().min(context.constant_error());
    let tolerance = tolerance(targets);
    let Some(reference) = reference_on_all_rows(context, &fit, error - tolerance) else {
        return fit;
    };

    // Both errors are measured on the same rows, so most of their sampling noise cancels.
    let acceptable_error = reference.error + 0.5 * standard_error(reference.error, targets);
    if error <= acceptable_error {
        return fit;
    }
    // The restart aims to match the reference, with half the tolerance as extra allowance.
    let restarted = restart_from(context, &reference, acceptable_error + 0.5 * tolerance);
    keep_best(fit, [restarted], FullDataFit::error, 0.0, context.monitor)
}

/// Optimises from `reference` on all rows, halving the bandwidth until the error is at most
/// `target_error`. The last candidate is the reference itself.
fn restart_from(
    context: &MultiStartContext<'_>,
    reference: &ConvexReference,
    target_error: f64,
) -> FullDataFit {
    let start = || reference.parameters.clone();
    let widest = context.automatic_bandwidth(&reference.parameters);
    let narrowest = halvings(widest).fold(widest, f64::min);
    let restart = |bandwidth| {
        descend_from_best(context, MultiStartResult { candidates: vec![start()], bandwidth })
    };
    let reference_as_fit = once_with(|| FullDataFit::without_descent(context, start(), narrowest));
    let proposals = halvings(widest).skip(1).map(restart).chain(reference_as_fit);
    keep_best(restart(widest), proposals, FullDataFit::error, target_error, context.monitor)
}

/// Returns the convex reference fitted on all rows. Returns `None` if the fit is interrupted, or if
/// it is clear beforehand that the reference's error is at least `skip_threshold`.
///
/// A fit to fewer rows overfits more. So up to sampling noise, the training error on a subsample is
/// a lower bound on the training error on all rows, and a high enough error on a subsample ends the
/// check.
fn reference_on_all_rows(
    context: &MultiStartContext<'_>,
    fit: &FullDataFit,
    skip_threshold: f64,
) -> Option<ConvexReference> {
    if skip_threshold <= 0.0 || context.monitor.is_interrupted() {
        return None;
    }
    let samples = context.samples;
    let smallest_sample_objective = context.unit_norm_objective(samples.pilot());
    let n_rows = samples.all_rows.targets.n_rows();
    let mut parameters = best_rescaling(&smallest_sample_objective, fit.parameters());
    let is_informative = |sample: &&Sample<'_>| {
        sample.targets.n_rows() < n_rows
            && sample.targets.effective_size
                >= MIN_ROWS_PER_WEIGHT
                    * smallest_sample_objective.degrees_of_freedom(fit.parameters())
    };
    for sample in samples.subsamples.iter().filter(is_informative) {
        let error = fit_reference(context, sample, &mut parameters)?.error;
        if error - SAMPLING_Z_SCORE * standard_error(error, &sample.targets) >= skip_threshold {
            return None;
        }
    }
    // On a small table, the last subsample is a standardised copy of every row.
    let copy = samples.subsamples.last().filter(|sample| sample.targets.n_rows() == n_rows);
    fit_reference(context, copy.unwrap_or(&samples.all_rows), &mut parameters)
}

/// Fits the reference on `sample`, starting from `parameters` and overwriting them with the
/// solution. Returns `None` if the fit was interrupted. Starting from the multi-start result, and
/// not from zero, saves about an eighth of the training time on images.
fn fit_reference(
    context: &MultiStartContext<'_>,
    sample: &Sample<'_>,
    parameters: &mut Vec<f64>,
) -> Option<ConvexReference> {
    let down_weighted = context.with_outliers_down_weighted(sample);
    let l2 = REFERENCE_L2 / context.samples.all_rows.targets.effective_size;
    let iterations =
        (CONVEX_WORK_BUDGET / sample.rows.work().max(1)).clamp(MIN_ITERATIONS, MAX_ITERATIONS);
    let stopping = Stopping::new(CONVEX_TOLERANCE, iterations);
    let convex = context.unit_norm_objective(&down_weighted);
    *parameters = convex_fit(&convex, HINGE, l2, parameters, stopping, context.monitor).parameters;
    let direction = StartDirection::Weights(convex.weights(parameters).to_vec());
    let best = with_best_intercept(&context.unit_norm_objective(sample), &direction);
    (!context.monitor.is_interrupted()).then(|| match best {
        Some((parameters, error)) => ConvexReference { parameters, error },
        // All weights are zero, so the reference is given the worst possible error.
        None => ConvexReference { parameters: parameters.clone(), error: 1.0 },
    })
}

/// The difference up to which two errors are about equal.
fn tolerance(targets: &Targets) -> f64 {
    ERROR_TOLERANCE.min(MINORITY_CLASS_TOLERANCE * targets.smallest_class_fraction())
}

fn standard_error(error: f64, targets: &Targets) -> f64 {
    (error * (1.0 - error) / targets.effective_size).sqrt()
}
