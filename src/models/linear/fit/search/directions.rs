//! Candidate directions. The objective has many local minima, and these aim at different ones.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::convex::{HINGE, convex_fit};
use crate::data::{NEGATIVE, POSITIVE, Targets};
use crate::estimator::Monitor;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::race::EmpiricalRisk;
use crate::models::linear::risk::NewtonObjective;
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::zip;
use crate::solver::Stopping;

/// How many columns are tried alone.
const SINGLE_COLUMNS: usize = 12;
/// The most columns in an equal vote, which is often the best rule on discrete data.
const LONGEST_VOTE: usize = 6;
/// The convex fits' ridge, in rows, and the share of it that is left in the test for separability.
const START_RIDGE: f64 = 5.0;
const SEPARATING_RIDGE_SHARE: f64 = 1e-4;
/// Rows may be separable if a convex fit errs on less than this share of them.
const NEARLY_SEPARATED: f64 = 0.05;
/// A start need not have converged.
const STOPPING: Stopping = Stopping::new(1e-3, 20);

/// A direction in standard coordinates, held cheaply until it is needed.
#[derive(Clone)]
pub(super) enum Direction {
    Weights(Vec<f64>),
    /// Equal weights on a few columns, each given with its sign.
    Vote(Vec<(usize, f64)>),
    /// From a negative row to a positive one.
    Pair {
        from: usize,
        to: usize,
    },
}

impl Direction {
    /// The position on the objective's sphere, with no intercept, unless the direction is zero.
    pub fn position(&self, objective: &NewtonObjective<'_>) -> Option<Vec<f64>> {
        let sample = objective.sample;
        let mut position = vec![0.0; sample.n_columns() + 1];
        match *self {
            Self::Weights(ref weights) => position[..weights.len()].copy_from_slice(weights),
            Self::Vote(ref columns) => {
                columns.iter().for_each(|&(column, sign)| position[column] = sign)
            }
            Self::Pair { from, to } => {
                for (row, sign) in [(from, -1.0), (to, 1.0)] {
                    for (column, value) in sample.rows.row(row, &mut Vec::new()).entries() {
                        position[column] += sign * value;
                    }
                }
            }
        }
        let position = objective.retract(position);
        position.iter().all(|value| value.is_finite()).then_some(position)
    }
}

/// Convex adversarial training against the true attacker and a `weaker` one. A convex loss
/// overrates the rows that cannot be saved, so the second is often nearer the best direction.
pub(super) fn from_convex_fits(
    objective: &NewtonObjective<'_>,
    weaker: &MarginPenalty,
    monitor: &Monitor,
) -> Vec<Direction> {
    let n_columns = objective.sample.n_columns();
    let size = objective.sample.targets.effective_size;
    let stopping = Stopping {
        least_progress: objective.least_useful_progress(&vec![0.0; n_columns + 1]),
        ..STOPPING
    };
    let solve = |penalty: &MarginPenalty, ridge: f64, start: &[f64]| {
        convex_fit(
            &NewtonObjective { penalty, ..*objective },
            HINGE,
            ridge / size,
            start,
            stopping,
            monitor,
        )
    };
    let against_true = solve(objective.penalty, START_RIDGE, &vec![0.0; n_columns + 1]);
    let against_weaker = solve(weaker, START_RIDGE, &against_true.position);

    // Rows that are few beside the columns, or nearly all robust, may be separable. The ridge can
    // hide that, so a fit with almost none joins in, provided that it makes no error at all.
    let error = against_true.derivatives.error;
    let may_be_separable =
        error > 0.0 && (error < NEARLY_SEPARATED || size < 2.0 * n_columns as f64);
    let separating = may_be_separable
        .then(|| {
            solve(objective.penalty, SEPARATING_RIDGE_SHARE * START_RIDGE, &against_true.position)
        })
        .filter(|point| point.derivatives.error == 0.0);

    let points = [against_true, against_weaker].into_iter().chain(separating);
    points.map(|point| Direction::Weights(objective.weights(&point.position).to_vec())).collect()
}

/// The gap between the class means over each column's spread, the columns whose own gap looks best,
/// and equal votes of the first few of those.
pub(super) fn from_class_means(objective: &NewtonObjective<'_>) -> Vec<Direction> {
    let NewtonObjective { sample, penalty, .. } = objective;
    let targets = &sample.targets;
    let balanced: Vec<f64> = (0..targets.n_rows())
        .map(|row| targets.weight(row) / targets.class_shares[targets.class(row)])
        .collect();
    let gap = sample.weighted_sum(|row| targets.signs().of(row) * balanced[row]);
    let squares = sample.rows.column_squares(&balanced);

    let merit = |column: usize| {
        let gap_under_attack = gap[column].abs() - penalty.of_single_column(column, gap[column]);
        gap_under_attack / squares[column].sqrt()
    };
    let mut merits: Vec<(f64, usize)> = (0..gap.len())
        .filter(|&column| gap[column] != 0.0 && objective.monotone.allows(column, gap[column]))
        .map(|column| (merit(column), column))
        .collect();
    sort_by_key(&mut merits, |(merit, _)| -merit);
    let best: Vec<(usize, f64)> = merits
        .iter()
        .take(SINGLE_COLUMNS)
        .map(|&(_, column)| (column, gap[column].signum()))
        .collect();

    let mut directions = vec![Direction::Weights(zip(&gap, &squares, |gap, square| {
        gap / square.max(f64::MIN_POSITIVE)
    }))];
    directions.extend(best.iter().map(|&column| Direction::Vote(vec![column])));
    directions.extend(
        (2..=best.len().min(LONGEST_VOTE)).map(|count| Direction::Vote(best[..count].to_vec())),
    );
    directions
}

/// Differences of random rows of opposite classes.
pub(super) fn from_random_pairs(targets: &Targets, count: usize, seed: u64) -> Vec<Direction> {
    let [negatives, positives] =
        [NEGATIVE, POSITIVE].map(|class| targets.rows_of(class).collect::<Vec<_>>());
    if negatives.is_empty() || positives.is_empty() {
        return Vec::new();
    }
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut pick = |rows: &[usize]| rows[rng.random_range(0..rows.len())];
    (0..count).map(|_| Direction::Pair { from: pick(&negatives), to: pick(&positives) }).collect()
}
