//! The positions from which descents begin.

use super::context::Context;
use super::directions::{self, Direction};
use super::ranking::rank;
use super::settings::Initialisation;
use crate::error::{Error, Result};
use crate::linear::risk::MarginPenalty;
use crate::numeric::vector::{dot, zip};

/// The share of the radius at which the second convex start is trained.
const WEAKER_ATTACK: f64 = 0.3;
/// How many random pairs are tried for each start that is usually kept.
const PAIRS_PER_START: usize = 4;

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
    let usual_count = usual_count(pilot.n_columns());
    let down_weighted = context.with_outliers_down_weighted(pilot);
    let objective = context.unit_objective(&down_weighted);
    let weaker =
        MarginPenalty::new(context.attacker, context.standardiser, WEAKER_ATTACK * context.eps);

    let mut candidates = directions::from_convex_fits(&objective, &weaker, context.monitor);
    candidates.extend(directions::from_class_means(&objective));
    candidates.extend(directions::from_random_pairs(
        &pilot.targets,
        PAIRS_PER_START * usual_count,
        context.options.seed,
    ));
    candidates.push(Direction::last_resort());
    rank(&context.unit_objective(pilot), &candidates, n_starts.unwrap_or(usual_count))
}

/// Ten up to four columns, and then falling as one over the root of their number. In few
/// dimensions, minima are many and far apart, and descents are cheap.
fn usual_count(n_columns: usize) -> usize {
    let fewest = if n_columns > 10_000 { 2 } else { 3 };
    ((20.0 / (n_columns as f64).sqrt()) as usize).clamp(fewest, 10)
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
        rank(&objective, &[Direction::last_resort()], 1)
    }
}
