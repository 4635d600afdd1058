//! Starting directions. The objective has many local minima, and these aim at different ones.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::intercept::best_shift;
use crate::data::{Sample, class_sign};
use crate::numeric::parallel;
use crate::numeric::vector::{dot, median, zip};
use crate::risk::{Loss, Objective, Reach, Scale};
use crate::solver::{Problem, Stopping, minimise, unobserved};

/// A row counts as wild past this many times its class's median squared length.
const WILD_SQUARE: f64 = 16.0;
/// How many columns are tried alone.
const SINGLE_COLUMNS: usize = 12;
/// The most columns in an equal vote, which is often the best rule on discrete data.
const LONGEST_TALLY: usize = 6;
/// How many random pairs are tried for each start that is kept.
const PAIRS_PER_START: usize = 4;
/// A start must differ from a better one on this share of that one's errors.
const DISTINCT: f64 = 0.2;
/// The convex starts' penalty, in rows.
const RIDGE: f64 = 5.0;
const CONVEX_STOPPING: Stopping = Stopping { tolerance: 1e-3, max_iterations: 20 };

/// A direction, held cheaply until it is needed.
#[derive(Clone)]
pub(super) enum Direction {
    Weights(Vec<f64>),
    /// Equal weights, with these signs, on a few columns.
    Columns(Vec<(usize, f64)>),
    /// From a negative row to a positive one.
    Pair(usize, usize),
}

/// The sample with rows far outside their class weighted down. A convex loss or a mean would follow
/// them anywhere.
pub(super) fn tamed<'a>(sample: &Sample<'a>) -> Sample<'a> {
    let (targets, mut buffer) = (&sample.targets, Vec::new());
    let square = |row: usize| {
        let values = sample.rows.row(row, &mut buffer).values;
        1.0 + dot(values, values)
    };
    let squares: Vec<f64> = (0..targets.len()).map(square).collect();
    let usual = [false, true].map(|class| {
        let mut own: Vec<f64> = squares
            .iter()
            .zip(&*targets.positive)
            .filter(|row| *row.1 == class)
            .map(|row| *row.0)
            .collect();
        WILD_SQUARE * median(&mut own).unwrap_or(1.0)
    });
    let targets = targets
        .reweighted(|row| (usual[usize::from(targets.positive[row])] / squares[row]).min(1.0));
    Sample { targets, ..sample.clone() }
}

/// How many starts to race. In few dimensions, minima are many and far apart, and descents are
/// cheap.
pub(super) fn usual_count(n_columns: usize) -> usize {
    ((20.0 / (n_columns as f64).sqrt()) as usize).clamp(if n_columns > 10_000 { 2 } else { 3 }, 10)
}

/// Convex adversarial training against the true attacker and a `weaker` one. A convex loss
/// overrates the rows that cannot be saved, so the second is often nearer the best direction.
pub(super) fn convex(objective: &Objective<'_>, weaker: &Reach) -> Vec<Direction> {
    let (n_columns, rows) = (objective.sample.n_columns(), objective.sample.targets.size);
    let solve = |reach: &Reach, ridge: f64, start: &[f64]| {
        let objective = Objective {
            reach,
            loss: Loss::Hinge(0.5),
            scale: Scale::Ridge(ridge / rows),
            rounding: 0.1,
            ..*objective
        };
        minimise(&objective, objective.evaluate(start.to_vec()), CONVEX_STOPPING, unobserved).point
    };
    let exact = solve(objective.reach, RIDGE, &vec![0.0; n_columns + 1]);
    let bolder = solve(weaker, RIDGE, &exact.position);
    let mut points = vec![exact, bolder];
    // Rows that are few beside the columns, or nearly all robust, may be separable. The ridge can
    // hide that, so a fit with almost none joins in, provided that it makes no error at all.
    let errors = points[0].derivatives.errors;
    if errors > 0.0 && (errors < 0.05 || rows < 2.0 * n_columns as f64) {
        points.extend(
            Some(solve(objective.reach, 1e-4 * RIDGE, &points[0].position))
                .filter(|point| point.derivatives.errors == 0.0),
        );
    }
    points.iter().map(|point| Direction::Weights(point.position[..n_columns].to_vec())).collect()
}

/// The `count` columns of greatest merit, each with the sign that it has in `values`, which is not
/// zero.
fn top_columns(values: &[f64], count: usize, merit: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
    let mut columns: Vec<(f64, usize)> = (0..values.len())
        .filter(|&column| values[column] != 0.0)
        .map(|column| (merit(column), column))
        .collect();
    columns.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    columns.into_iter().take(count).map(|(_, column)| (column, values[column].signum())).collect()
}

/// The gap between the class means, the columns that look best alone, and random pairs of opposite
/// rows.
pub(super) fn simple(objective: &Objective<'_>, seed: u64) -> Vec<Direction> {
    let (sample, reach) = (objective.sample, objective.reach);
    let targets = &sample.targets;
    let balanced =
        |row: usize| targets.weight(row) / targets.shares[usize::from(targets.positive[row])];
    let gap = sample.weighted_sum(|row| class_sign(targets.positive[row]) * balanced(row));
    let squares = sample.rows.column_squares(&(0..targets.len()).map(balanced).collect::<Vec<_>>());

    let merit = |column: usize| {
        (gap[column].abs() - reach.cost_of_column(column, gap[column])) / squares[column].sqrt()
    };
    let best = top_columns(&gap, SINGLE_COLUMNS, merit);

    let mut directions = vec![
        Direction::Weights(reach.steepest(&gap)),
        Direction::Weights(zip(&gap, &squares, |gap, square| gap / square.max(f64::MIN_POSITIVE))),
    ];
    directions.extend(best.iter().map(|&column| Direction::Columns(vec![column])));
    directions.extend(
        (2..=best.len().min(LONGEST_TALLY)).map(|count| Direction::Columns(best[..count].to_vec())),
    );
    let [negatives, positives] = [false, true].map(|class| {
        (0..targets.len()).filter(|&row| targets.positive[row] == class).collect::<Vec<_>>()
    });
    if !negatives.is_empty() && !positives.is_empty() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut pick = |rows: &[usize]| rows[rng.random_range(0..rows.len())];
        directions.extend(
            (0..PAIRS_PER_START * usual_count(sample.n_columns()))
                .map(|_| Direction::Pair(pick(&negatives), pick(&positives))),
        );
    }
    directions
}

impl Direction {
    /// The position of size 1 with no intercept, unless the direction is zero.
    fn position(&self, objective: &Objective<'_>) -> Option<Vec<f64>> {
        let sample = objective.sample;
        let mut position = vec![0.0; sample.n_columns() + 1];
        match *self {
            Self::Weights(ref weights) => position[..weights.len()].copy_from_slice(weights),
            Self::Columns(ref columns) => {
                columns.iter().for_each(|&(column, sign)| position[column] = sign)
            }
            Self::Pair(from, to) => {
                for (row, sign) in [(from, -1.0), (to, 1.0)] {
                    sample
                        .rows
                        .row(row, &mut Vec::new())
                        .entries()
                        .for_each(|(column, value)| position[column] += sign * value);
                }
            }
        }
        Some(objective.retract(position))
            .filter(|position| position.iter().all(|value| value.is_finite()))
    }
}

/// Up to `count` positions of size 1 with few robust errors, best first, each with its best
/// intercept. One that errs on much the same rows as a better one is passed over.
pub(super) fn rank(
    objective: &Objective<'_>,
    directions: &[Direction],
    count: usize,
) -> Vec<Vec<f64>> {
    let (sample, targets) = (objective.sample, &objective.sample.targets);
    let judge = |direction: &Direction| {
        let margins = objective.margins(&direction.position(objective)?);
        let unshifted = || (0.0, targets.share(|row| margins[row] <= 0.0));
        let (shift, error) =
            if objective.intercept { best_shift(&margins, targets) } else { unshifted() };
        let wrong = margins
            .iter()
            .zip(&*targets.positive)
            .map(|(margin, &positive)| margin + class_sign(positive) * shift <= 0.0);
        Some(Judged { shift, error, wrong: wrong.collect() })
    };
    let verdicts = parallel::map(directions, directions.len() * 2 * sample.rows.work(), judge);
    let mut judged: Vec<_> = directions
        .iter()
        .zip(verdicts)
        .filter_map(|(direction, verdict)| Some((direction, verdict?)))
        .collect();
    // Rounding must not split ties: among equals, earlier directions are the better founded.
    judged.sort_by_key(|(_, verdict)| (verdict.error * 1e9).round() as i64);

    let mut chosen: Vec<(&Direction, Judged)> = Vec::new();
    for (direction, verdict) in judged {
        let disagreement =
            |other: &Judged| targets.share(|row| verdict.wrong[row] != other.wrong[row]);
        if chosen.len() < count
            && chosen.iter().all(|(_, other)| disagreement(other) > DISTINCT * other.error)
        {
            chosen.push((direction, verdict));
        }
    }
    let start = |(direction, verdict): (&Direction, Judged)| {
        let mut position = direction.position(objective)?;
        position[sample.n_columns()] = verdict.shift;
        Some(position)
    };
    chosen.into_iter().filter_map(start).collect()
}

struct Judged {
    shift: f64,
    error: f64,
    wrong: Vec<bool>,
}
