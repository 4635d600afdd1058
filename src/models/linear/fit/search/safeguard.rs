//! Keeping a fit from ending clearly worse than convex training on all rows would.
//!
//! The search decides on samples, and the last descent is local, so neither can recover what the
//! samples lacked. A convex fit has no such blind spot. It is run on growing samples until one
//! vouches for the finished fit, and on all rows if none does. If it then makes fewer
//! errors, the fit starts again from it.

use std::iter::once_with;

use super::context::Context;
use super::convex::{HINGE, convex_fit, warm_start};
use super::directions::Direction;
use super::finish::{Finished, finish};
use super::ranking::with_best_intercept;
use crate::data::{Sample, Targets};
use crate::estimator::bandwidth::halvings;
use crate::estimator::keep_best;
use crate::estimator::rounds::Finalists;
use crate::solver::Stopping;

/// Errors that differ by less than this are about equal, or by less than a tenth of the smaller
/// class if that is less.
const ERROR_TOLERANCE: f64 = 0.01;
const TOLERANCE_IN_SMALLER_CLASS: f64 = 0.1;
/// The standard errors by which a sample's error may be too high by chance.
const SAMPLING_ALLOWANCE: f64 = 2.0;
/// With fewer rows than this for each weight, a convex fit flatters its sample too much to vouch.
const ROWS_PER_WEIGHT: f64 = 10.0;
/// In rows. [`ConvexTraining`](crate::baselines::ConvexTraining) has 1, but in the data's own
/// units, where wide columns hardly feel it.
const REFERENCE_RIDGE: f64 = 0.05;
/// A convex fit's error settles long before its objective does. So it gets many iterations only
/// while they are cheap: together they may read about this many entries.
const CONVEX_WORK: usize = 100_000_000;
const FEWEST_ITERATIONS: usize = 20;
const MOST_ITERATIONS: usize = 200;
const CONVEX_TOLERANCE: f64 = 1e-3;

/// A convex fit with its best intercept, scaled to norm 1.
struct Reference {
    position: Vec<f64>,
    error: f64,
}

pub(super) fn ensure_no_worse_than_convex(context: &Context<'_>, fit: Finished) -> Finished {
    let targets = &context.samples.all_rows.targets;
    let error = fit.error().min(context.constant_error());
    let tolerance = tolerance(targets);
    let Some(reference) = reference_on_all_rows(context, &fit, error - tolerance) else {
        return fit;
    };

    // Both errors are of the same rows, so they need little allowance for chance.
    let acceptable = reference.error + 0.5 * standard_error(reference.error, targets);
    if error <= acceptable {
        return fit;
    }
    let restarted = restart_from(context, &reference, acceptable + 0.5 * tolerance);
    keep_best(fit, [restarted], Finished::error, 0.0, context.monitor)
}

/// Descends from the reference on all rows, at narrower and narrower bandwidths until the error is
/// low `enough`. The last resort is the reference itself.
fn restart_from(context: &Context<'_>, reference: &Reference, enough: f64) -> Finished {
    let start = || reference.position.clone();
    let widest = context.automatic_bandwidth(&reference.position);
    let narrowest = halvings(widest).fold(widest, f64::min);
    let restart = |bandwidth| finish(context, Finalists { positions: vec![start()], bandwidth });
    let unmoved = once_with(|| Finished::without_descent(context, start(), narrowest));
    let proposals = halvings(widest).skip(1).map(restart).chain(unmoved);
    keep_best(restart(widest), proposals, Finished::error, enough, context.monitor)
}

/// The convex fit on all rows, unless it is plain sooner that its error is at least `harmless`.
///
/// A fit does better on its own sample than any fit does on all rows, but for chance. So if it errs
/// on enough of a sample, so would the fit on all rows.
fn reference_on_all_rows(
    context: &Context<'_>,
    fit: &Finished,
    harmless: f64,
) -> Option<Reference> {
    if harmless <= 0.0 || context.monitor.is_interrupted() {
        return None;
    }
    let samples = context.samples;
    let pilot = context.unit_objective(samples.pilot());
    let n_rows = samples.all_rows.targets.n_rows();
    let mut position = warm_start(&pilot, fit.position());
    let can_vouch = |sample: &&Sample<'_>| {
        sample.targets.n_rows() < n_rows
            && sample.targets.effective_size
                >= ROWS_PER_WEIGHT * pilot.degrees_of_freedom(fit.position())
    };
    for sample in samples.subsamples.iter().filter(can_vouch) {
        let error = refit(context, sample, &mut position)?.error;
        if error - SAMPLING_ALLOWANCE * standard_error(error, &sample.targets) >= harmless {
            return None;
        }
    }
    let copy = samples.subsamples.last().filter(|sample| sample.targets.n_rows() == n_rows);
    refit(context, copy.unwrap_or(&samples.all_rows), &mut position)
}

/// Moves `position` to the convex fit on `sample`. `None` if the fit was interrupted.
fn refit(context: &Context<'_>, sample: &Sample<'_>, position: &mut Vec<f64>) -> Option<Reference> {
    let training = context.with_outliers_down_weighted(sample);
    let ridge = REFERENCE_RIDGE / context.samples.all_rows.targets.effective_size;
    let iterations =
        (CONVEX_WORK / sample.rows.work().max(1)).clamp(FEWEST_ITERATIONS, MOST_ITERATIONS);
    let stopping = Stopping::new(CONVEX_TOLERANCE, iterations);
    let convex = context.unit_objective(&training);
    *position = convex_fit(&convex, HINGE, ridge, position, stopping, context.monitor).position;
    let direction = Direction::Weights(convex.weights(position).to_vec());
    let best = with_best_intercept(&context.unit_objective(sample), &direction);
    (!context.monitor.is_interrupted()).then(|| match best {
        Some((position, error)) => Reference { position, error },
        None => Reference { position: position.clone(), error: 1.0 },
    })
}

/// The difference up to which two errors are about equal.
fn tolerance(targets: &Targets) -> f64 {
    ERROR_TOLERANCE.min(TOLERANCE_IN_SMALLER_CLASS * targets.smallest_share())
}

fn standard_error(error: f64, targets: &Targets) -> f64 {
    (error * (1.0 - error) / targets.effective_size).sqrt()
}
