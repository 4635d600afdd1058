//! Chooses the starting points of a linear fit: the best few of many candidates by default, or the
//! single starting point that the user asked for.

use super::context::MultiStartContext;
use super::directions::{self, StartDirection};
use super::ranking::best_distinct_starts;
use crate::error::{Error, Result};
use crate::estimator::margin_penalty::MarginPenalty;
use crate::models::linear::fit::settings::Initialisation;
use crate::numeric::vector::{dot, zip};

/// Convex fits supply starting points at two attack radii: ε, and this fraction of ε.
const WEAKER_ATTACK_FRACTION: f64 = 0.3;
/// The default number of starting points. One is not enough, because a distant cluster of wrong
/// labels can pull the best-looking candidate into a poor local minimum.
const DEFAULT_STARTS: usize = 3;
/// Some candidates are the difference between a random positive row and a random negative row.
/// Their number is `RANDOM_PAIRS_FACTOR / √columns`, clamped to `RANDOM_PAIR_LIMITS`.
/// Low-dimensional problems get more, because their local minima are numerous and far apart.
const RANDOM_PAIRS_FACTOR: f64 = 80.0;
const RANDOM_PAIR_LIMITS: [f64; 2] = [12.0, 40.0];

/// Returns at least one parameter vector with unit-norm weights, best first.
pub(super) fn find(context: &MultiStartContext<'_>) -> Result<Vec<Vec<f64>>> {
    let starts = match &context.settings.initialisation {
        Initialisation::MultiStart { n_starts } => best_candidates(context, *n_starts),
        Initialisation::Mean => single_start(context, signed_mean(context)),
        Initialisation::Warm { weights, intercept } => {
            let score_at_centre = match context.options.has_intercept {
                true => intercept + dot(weights, &context.standardiser.centre),
                false => 0.0,
            };
            single_start(context, context.standardised_parameters(weights, score_at_centre))
        }
    };
    if starts.is_empty() {
        return Err(Error::Overflow { what: "the dual norm of every start", row: None });
    }
    Ok(starts)
}

/// Generates many candidates and returns the best few, judged on the smallest (*pilot*) sample.
fn best_candidates(context: &MultiStartContext<'_>, n_starts: Option<usize>) -> Vec<Vec<f64>> {
    let pilot = context.samples.pilot();
    let [min_pairs, max_pairs] = RANDOM_PAIR_LIMITS;
    let n_pairs =
        (RANDOM_PAIRS_FACTOR / (pilot.n_columns() as f64).sqrt()).clamp(min_pairs, max_pairs);
    let down_weighted = context.with_outliers_down_weighted(pilot);
    let objective = context.unit_norm_objective(&down_weighted);
    let weaker_attack_penalty = MarginPenalty::new(
        context.attacker,
        context.standardiser,
        WEAKER_ATTACK_FRACTION * context.eps,
    );

    let mut candidates =
        directions::from_convex_fits(&objective, &weaker_attack_penalty, context.monitor);
    candidates.extend(directions::from_class_means(&objective));
    candidates.extend(directions::from_random_pairs(
        &pilot.targets,
        n_pairs as usize,
        context.options.seed(),
    ));
    candidates.push(fallback_direction(context));
    best_distinct_starts(
        &context.unit_norm_objective(pilot),
        &candidates,
        n_starts.unwrap_or(DEFAULT_STARTS),
    )
}

/// Returns parameters whose weights, in the data's original units, are proportional to the mean of
/// `y·x`. The mean is taken over the largest subsample, or over all rows if there are no
/// subsamples.
fn signed_mean(context: &MultiStartContext<'_>) -> Vec<f64> {
    let sample = context.samples.subsamples.last().unwrap_or(&context.samples.all_rows);
    let targets = &sample.targets;
    let mean = sample.weighted_sum(|row| targets.signs().get(row) * targets.weight(row));
    // Multiplying by `scale` converts the mean to the original units. Dividing all weights by
    // `margin_unit` only keeps the numbers moderate, as the start is normalised later.
    let margin_unit = context.penalty.margin_unit;
    let weights =
        zip(&mean, &context.standardiser.scale, |mean, scale| mean * (scale / margin_unit));
    context.standardised_parameters(&weights, 0.0)
}

/// Returns `parameters` as the only starting point, after `retract` has normalised them. Uses the
/// fallback direction if they cannot be normalised, as when all weights are zero.
fn single_start(context: &MultiStartContext<'_>, parameters: Vec<f64>) -> Vec<Vec<f64>> {
    let objective = context.unit_norm_objective(context.samples.pilot());
    let parameters = objective.retract(parameters);
    if parameters.iter().all(|value| value.is_finite()) {
        vec![parameters]
    } else {
        best_distinct_starts(&objective, &[fallback_direction(context)], 1)
    }
}

/// A weight of ±1 on column 0 alone, for when the data suggest no direction.
fn fallback_direction(context: &MultiStartContext<'_>) -> StartDirection {
    StartDirection::EqualWeights(vec![(0, context.fallback_weight())])
}
