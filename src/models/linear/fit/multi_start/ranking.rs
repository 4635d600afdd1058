//! Ranks the candidate weight vectors (*directions*) of a multi-start linear fit by robust error,
//! and keeps a few good ones that differ from each other.

use super::directions::StartDirection;
use super::intercept::{BestIntercept, best_intercept};
use crate::estimator::{error_from_margins, is_error};
use crate::models::linear::risk::NewtonObjective;
use crate::numeric::order::sort_by_key;
use crate::numeric::parallel;

/// The *disagreement* of two candidates is the weighted fraction of rows on which exactly one of
/// them errs. They are distinct if it exceeds this multiple of the better candidate's error.
const MIN_DISAGREEMENT: f64 = 0.2;
/// Errors are multiplied by this and rounded before sorting, so that floating-point noise cannot
/// break a tie.
const ERROR_ROUNDING_FACTOR: f64 = 1e9;

/// A direction with its best intercept.
struct StartCandidate<'a> {
    direction: &'a StartDirection,
    intercept: BestIntercept,
    /// For each row, whether the candidate fails to be robust on it.
    is_error: Vec<bool>,
}

/// Returns the parameters of up to `count` candidates, in increasing order of robust error.
///
/// A candidate is skipped if it errs on nearly the same rows as a better one. Ties go to the
/// earlier direction.
pub(super) fn best_distinct_starts(
    objective: &NewtonObjective<'_>,
    directions: &[StartDirection],
    count: usize,
) -> Vec<Vec<f64>> {
    let targets = &objective.sample.targets;
    let work = 2 * directions.len() * objective.sample.rows.work();
    let candidates =
        parallel::map(directions, work, |direction| StartCandidate::new(objective, direction));
    let mut candidates: Vec<StartCandidate<'_>> = candidates.into_iter().flatten().collect();
    sort_by_key(&mut candidates, |candidate| {
        // Adding 0 turns −0 into 0, so that the two tie.
        (candidate.intercept.error * ERROR_ROUNDING_FACTOR).round() + 0.0
    });

    let mut chosen: Vec<StartCandidate<'_>> = Vec::new();
    for candidate in candidates {
        let differs_from = |better: &StartCandidate<'_>| {
            let disagreement =
                targets.weighted_fraction(|row| candidate.is_error[row] != better.is_error[row]);
            disagreement > MIN_DISAGREEMENT * better.intercept.error
        };
        if chosen.len() < count && chosen.iter().all(differs_from) {
            chosen.push(candidate);
        }
    }
    chosen.iter().filter_map(|candidate| candidate.to_parameters(objective)).collect()
}

/// Returns the parameters of `direction` with its best intercept, and their robust error. Returns
/// `None` if the direction is zero.
pub(super) fn with_best_intercept(
    objective: &NewtonObjective<'_>,
    direction: &StartDirection,
) -> Option<(Vec<f64>, f64)> {
    let candidate = StartCandidate::new(objective, direction)?;
    Some((candidate.to_parameters(objective)?, candidate.intercept.error))
}

impl<'a> StartCandidate<'a> {
    fn new(objective: &NewtonObjective<'_>, direction: &'a StartDirection) -> Option<Self> {
        let targets = &objective.sample.targets;
        let margins = objective.margins(&direction.to_parameters(objective)?);
        let intercept = match objective.has_intercept {
            true => best_intercept(&margins, targets),
            false => BestIntercept { value: 0.0, error: error_from_margins(&margins, targets) },
        };
        let is_row_error =
            |row: usize| is_error(margins[row] + targets.signs().get(row) * intercept.value);
        Some(Self {
            direction,
            is_error: (0..margins.len()).map(is_row_error).collect(),
            intercept,
        })
    }

    fn to_parameters(&self, objective: &NewtonObjective<'_>) -> Option<Vec<f64>> {
        let mut parameters = self.direction.to_parameters(objective)?;
        parameters[objective.sample.n_columns()] = self.intercept.value;
        Some(parameters)
    }
}
