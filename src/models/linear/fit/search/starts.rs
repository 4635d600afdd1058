//! The positions from which descents begin.

use super::context::Context;
use super::directions::{self, Direction};
use super::ranking::rank;
use crate::error::{Error, Result};
use crate::estimator::margin_penalty::MarginPenalty;
use crate::models::linear::fit::settings::Initialisation;
use crate::numeric::vector::{dot, zip};

/// The share of the radius at which the second convex start is trained.
const WEAKER_ATTACK: f64 = 0.3;
/// The starts that are raced by default.
const STARTS: usize = 3;
/// Random pairs number this over the root of the number of columns, within the two limits. In few
/// dimensions, minima are many and far apart.
const RANDOM_PAIRS: f64 = 80.0;
const RANDOM_PAIR_LIMITS: [f64; 2] = [12.0, 40.0];

/// At least one position of norm 1, best first.
pub(super) fn find(context: &Context<'_>) -> Result<Vec<Vec<f64>>> {
    let starts = match &context.settings.initialisation {
        Initialisation::Search { n_starts } => best_candidates(context, *n_starts),
        Initialisation::Mean => only(context, signed_mean(context)),
        Initialisation::Warm { weights, intercept } => {
            let score_at_centre = match context.options.has_intercept {
                true => intercept + dot(weights, &context.standardiser.centre),
                false => 0.0,
            };
            only(context, context.position(weights, score_at_centre))
        }
    };
    if starts.is_empty() {
        return Err(Error::Overflow { what: "the dual norm of every start", row: None });
    }
    Ok(starts)
}

/// The best few of many candidates, on the pilot sample.
fn best_candidates(context: &Context<'_>, n_starts: Option<usize>) -> Vec<Vec<f64>> {
    let pilot = context.samples.pilot();
    let [fewest, most] = RANDOM_PAIR_LIMITS;
    let n_pairs = (RANDOM_PAIRS / (pilot.n_columns() as f64).sqrt()).clamp(fewest, most);
    let down_weighted = context.with_outliers_down_weighted(pilot);
    let objective = context.unit_objective(&down_weighted);
    let weaker =
        MarginPenalty::new(context.attacker, context.standardiser, WEAKER_ATTACK * context.eps);

    let mut candidates = directions::from_convex_fits(&objective, &weaker, context.monitor);
    candidates.extend(directions::from_class_means(&objective));
    candidates.extend(directions::from_random_pairs(
        &pilot.targets,
        n_pairs as usize,
        context.options.seed(),
    ));
    candidates.push(last_resort(context));
    rank(&context.unit_objective(pilot), &candidates, n_starts.unwrap_or(STARTS))
}

/// The position whose weights, in the data's units, point along the mean of `y·x`. Where the first
/// iterations are on samples, it is the largest sample's mean.
fn signed_mean(context: &Context<'_>) -> Vec<f64> {
    let sample = context.samples.subsamples.last().unwrap_or(&context.samples.all_rows);
    let targets = &sample.targets;
    let mean = sample.weighted_sum(|row| targets.signs().of(row) * targets.weight(row));
    let unit = context.penalty.margin_unit;
    let weights = zip(&mean, &context.standardiser.scale, |mean, scale| mean * (scale / unit));
    context.position(&weights, 0.0)
}

/// A single start, unless it has no direction.
fn only(context: &Context<'_>, position: Vec<f64>) -> Vec<Vec<f64>> {
    let objective = context.unit_objective(context.samples.pilot());
    let position = objective.retract(position);
    if position.iter().all(|value| value.is_finite()) {
        vec![position]
    } else {
        rank(&objective, &[last_resort(context)], 1)
    }
}

fn last_resort(context: &Context<'_>) -> Direction {
    Direction::Vote(vec![(0, context.last_resort())])
}
