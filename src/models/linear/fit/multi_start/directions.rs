//! Generates candidate weight vectors from which a multi-start linear fit can begin.
//!
//! The smoothed 0-1 loss has many local minima, so the candidates are deliberately diverse: convex
//! fits, the difference of the class means, single columns, equal weights on a few columns, and
//! differences of random rows.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::convex::{HINGE, convex_fit};
use crate::data::{NEGATIVE, POSITIVE, Targets};
use crate::estimator::Monitor;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::successive_elimination::EmpiricalRisk;
use crate::models::linear::risk::NewtonObjective;
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::zip;
use crate::solver::Stopping;

/// The number of columns that are each tried as a one-column classifier. Under a strong attack the
/// best model often uses one column, and the convex fits can miss it by several points of error.
const SINGLE_COLUMNS: usize = 12;
/// The maximum number of columns in an equal-weight candidate. Such a vote is often the best
/// classifier on discrete data. It also gives a good start when heavy tails or placeholder values
/// mislead the convex fits.
const MAX_EQUAL_WEIGHT_COLUMNS: usize = 6;
/// The L2 coefficient of the convex fits is this value divided by the number of rows.
const START_L2: f64 = 5.0;
/// The factor by which `START_L2` is reduced in the fit that tests for separability.
const SEPARABILITY_L2_FACTOR: f64 = 1e-4;
/// The data may be separable if a convex fit's robust error is below this value.
const NEARLY_SEPARABLE_ERROR: f64 = 0.05;
/// Loose stopping criteria, because a starting point need not have converged.
const STOPPING: Stopping = Stopping::new(1e-3, 20);

/// A candidate weight vector in standardised coordinates, stored compactly until it is needed.
#[derive(Clone)]
pub(super) enum StartDirection {
    /// One weight for each column.
    Weights(Vec<f64>),
    /// Weights of ±1 on a few columns, as `(column, sign)` pairs.
    EqualWeights(Vec<(usize, f64)>),
    /// A positive row minus a negative row, given by their indices.
    RowDifference { negative_row: usize, positive_row: usize },
}

impl StartDirection {
    /// Returns parameters with an intercept of 0, projected and rescaled (`retract`) to satisfy the
    /// objective's constraints. Returns `None` if the direction is zero.
    pub fn to_parameters(&self, objective: &NewtonObjective<'_>) -> Option<Vec<f64>> {
        let sample = objective.sample;
        let mut parameters = vec![0.0; sample.n_columns() + 1];
        match *self {
            Self::Weights(ref weights) => parameters[..weights.len()].copy_from_slice(weights),
            Self::EqualWeights(ref columns) => {
                columns.iter().for_each(|&(column, sign)| parameters[column] = sign)
            }
            Self::RowDifference { negative_row, positive_row } => {
                for (row, sign) in [(negative_row, -1.0), (positive_row, 1.0)] {
                    for (column, value) in sample.rows.row(row, &mut Vec::new()).entries() {
                        parameters[column] += sign * value;
                    }
                }
            }
        }
        let parameters = objective.retract(parameters);
        parameters.iter().all(|value| value.is_finite()).then_some(parameters)
    }
}

/// Returns the weights of two hinge-loss fits: against the true attacker, and against a `weaker`
/// one. A convex loss gives too much influence to rows that cannot be made robust. The weaker
/// attacker leaves fewer such rows, so its fit is often closer to the best direction. A third,
/// nearly unregularised fit is added if it makes every row robust.
pub(super) fn from_convex_fits(
    objective: &NewtonObjective<'_>,
    weaker: &MarginPenalty,
    monitor: &Monitor,
) -> Vec<StartDirection> {
    let n_columns = objective.sample.n_columns();
    let effective_rows = objective.sample.targets.effective_size;
    let stopping = Stopping {
        min_progress: objective.min_useful_progress(&vec![0.0; n_columns + 1]),
        ..STOPPING
    };
    let solve = |penalty: &MarginPenalty, l2: f64, start: &[f64]| {
        convex_fit(
            &NewtonObjective { penalty, ..*objective },
            HINGE,
            l2 / effective_rows,
            start,
            stopping,
            monitor,
        )
    };
    let against_true = solve(objective.penalty, START_L2, &vec![0.0; n_columns + 1]);
    let against_weaker = solve(weaker, START_L2, &against_true.parameters);

    // The data may be separable if nearly all rows are robust, or if there are few rows for each
    // column. L2 regularisation can hide a separating hyperplane, so also try a nearly
    // unregularised fit, and keep it only if its robust error rate (`derivatives.error`) is 0.
    let robust_error = against_true.derivatives.error;
    let may_be_separable = robust_error > 0.0
        && (robust_error < NEARLY_SEPARABLE_ERROR || effective_rows < 2.0 * n_columns as f64);
    let separating = may_be_separable
        .then(|| {
            solve(objective.penalty, SEPARABILITY_L2_FACTOR * START_L2, &against_true.parameters)
        })
        .filter(|point| point.derivatives.error == 0.0);

    let points = [against_true, against_weaker].into_iter().chain(separating);
    points
        .map(|point| StartDirection::Weights(objective.weights(&point.parameters).to_vec()))
        .collect()
}

/// Returns directions based on the difference between the class means:
///
/// - the difference itself, divided by each column's mean square (as in diagonal LDA);
/// - each of the single columns that best separate the class means under attack;
/// - equal weights on the best 2, 3, … of those columns.
pub(super) fn from_class_means(objective: &NewtonObjective<'_>) -> Vec<StartDirection> {
    let NewtonObjective { sample, penalty, .. } = objective;
    let targets = &sample.targets;
    let weights_in_class: Vec<f64> = (0..targets.n_rows())
        .map(|row| targets.weight(row) / targets.class_fractions[targets.class(row)])
        .collect();
    let mean_difference =
        sample.weighted_sum(|row| targets.signs().get(row) * weights_in_class[row]);
    let mean_squares = sample.rows.column_squares(&weights_in_class);

    let separation = |column: usize| {
        let difference_under_attack = mean_difference[column].abs()
            - penalty.single_column_penalty(column, mean_difference[column]);
        difference_under_attack / mean_squares[column].sqrt()
    };
    let mut separations: Vec<(f64, usize)> = (0..mean_difference.len())
        .filter(|&column| {
            mean_difference[column] != 0.0
                && objective.monotone.allows(column, mean_difference[column])
        })
        .map(|column| (separation(column), column))
        .collect();
    sort_by_key(&mut separations, |(separation, _)| -separation);
    let best_signed_columns: Vec<(usize, f64)> = separations
        .iter()
        .take(SINGLE_COLUMNS)
        .map(|&(_, column)| (column, mean_difference[column].signum()))
        .collect();

    let mut directions = vec![StartDirection::Weights(zip(
        &mean_difference,
        &mean_squares,
        |mean_difference, square| mean_difference / square.max(f64::MIN_POSITIVE),
    ))];
    directions
        .extend(best_signed_columns.iter().map(|&pair| StartDirection::EqualWeights(vec![pair])));
    directions.extend(
        (2..=best_signed_columns.len().min(MAX_EQUAL_WEIGHT_COLUMNS))
            .map(|count| StartDirection::EqualWeights(best_signed_columns[..count].to_vec())),
    );
    directions
}

/// Returns `count` differences between a random positive row and a random negative row.
pub(super) fn from_random_pairs(targets: &Targets, count: usize, seed: u64) -> Vec<StartDirection> {
    let [negatives, positives] =
        [NEGATIVE, POSITIVE].map(|class| targets.rows_of_class(class).collect::<Vec<_>>());
    if negatives.is_empty() || positives.is_empty() {
        return Vec::new();
    }
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut pick = |rows: &[usize]| rows[rng.random_range(0..rows.len())];
    (0..count)
        .map(|_| StartDirection::RowDifference {
            negative_row: pick(&negatives),
            positive_row: pick(&positives),
        })
        .collect()
}
