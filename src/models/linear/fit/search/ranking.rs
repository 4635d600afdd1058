//! Choosing a few good and distinct starts among many directions.

use super::directions::Direction;
use super::intercept::{Intercept, best_intercept};
use crate::estimator::{error_of, is_error};
use crate::models::linear::risk::NewtonObjective;
use crate::numeric::order::sort_by_key;
use crate::numeric::parallel;

/// A start must differ from a better one on this share of that one's errors.
const DISTINCT: f64 = 0.2;
/// Errors are compared in units of one over this, so that rounding error cannot split a tie.
const ERROR_RESOLUTION: f64 = 1e9;

/// A direction with its best intercept.
struct Start<'a> {
    direction: &'a Direction,
    intercept: Intercept,
    is_error: Vec<bool>,
}

/// Up to `count` positions on the objective's sphere with few robust errors, best first. One that
/// errs on much the same rows as a better one is passed over. Among equals, the earlier direction
/// wins.
pub(super) fn rank(
    objective: &NewtonObjective<'_>,
    directions: &[Direction],
    count: usize,
) -> Vec<Vec<f64>> {
    let targets = &objective.sample.targets;
    let work = 2 * directions.len() * objective.sample.rows.work();
    let candidates = parallel::map(directions, work, |direction| Start::new(objective, direction));
    let mut candidates: Vec<Start<'_>> = candidates.into_iter().flatten().collect();
    sort_by_key(&mut candidates, |candidate| {
        (candidate.intercept.error * ERROR_RESOLUTION).round() + 0.0
    });

    let mut chosen: Vec<Start<'_>> = Vec::new();
    for candidate in candidates {
        let differs_from = |better: &Start<'_>| {
            let disagreement = targets.share(|row| candidate.is_error[row] != better.is_error[row]);
            disagreement > DISTINCT * better.intercept.error
        };
        if chosen.len() < count && chosen.iter().all(differs_from) {
            chosen.push(candidate);
        }
    }
    chosen.iter().filter_map(|candidate| candidate.position(objective)).collect()
}

/// One direction's position and its error, unless it is zero.
pub(super) fn with_best_intercept(
    objective: &NewtonObjective<'_>,
    direction: &Direction,
) -> Option<(Vec<f64>, f64)> {
    let candidate = Start::new(objective, direction)?;
    Some((candidate.position(objective)?, candidate.intercept.error))
}

impl<'a> Start<'a> {
    fn new(objective: &NewtonObjective<'_>, direction: &'a Direction) -> Option<Self> {
        let targets = &objective.sample.targets;
        let margins = objective.margins(&direction.position(objective)?);
        let intercept = match objective.has_intercept {
            true => best_intercept(&margins, targets),
            false => Intercept { value: 0.0, error: error_of(&margins, targets) },
        };
        let errs = |row: usize| is_error(margins[row] + targets.signs().of(row) * intercept.value);
        Some(Self { direction, is_error: (0..margins.len()).map(errs).collect(), intercept })
    }

    fn position(&self, objective: &NewtonObjective<'_>) -> Option<Vec<f64>> {
        let mut position = self.direction.position(objective)?;
        position[objective.sample.n_columns()] = self.intercept.value;
        Some(position)
    }
}
