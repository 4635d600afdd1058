//! Starting directions. The objective has many local minima, and these aim at different ones.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::intercept::best_shift;
use crate::data::{Sample, class_sign};
use crate::knob;
use crate::parallel;
use crate::risk::{Loss, Objective, Reach, Scale};
use crate::solver::{Stopping, minimise, unobserved};
use crate::vector::{dot, median, zip};

/// A position whose weights have size 1, with its robust error on the rows that ranked it.
#[derive(Clone)]
pub(super) struct Start {
    pub position: Vec<f64>,
    pub error: f64,
}

/// A direction, held cheaply until it is needed.
#[derive(Clone)]
pub(super) enum Direction {
    Weights(Vec<f64>),
    Column(usize, f64),
    /// From a negative row to a positive one.
    Pair(usize, usize),
}

/// The sample with rows far outside their class weighted down. A convex loss or a mean would follow them anywhere.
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
        knob("TAME", 16.0) * median(&mut own).unwrap_or(1.0)
    });
    let targets = targets
        .reweighted(|row| (usual[usize::from(targets.positive[row])] / squares[row]).min(1.0));
    Sample { targets, ..sample.clone() }
}

/// Convex adversarial training against each of `reaches` in turn, each fit starting from the last.
pub(super) fn convex(objective: &Objective<'_>, reaches: &[Reach]) -> Vec<Direction> {
    let width = objective.sample.width();
    let mut position = vec![0.0; width + 1];
    let mut solve = |reach| {
        let objective = Objective {
            reach,
            loss: if knob("HINGE", 0.5) > 0.0 {
                Loss::Hinge(knob("HINGE", 0.5))
            } else {
                Loss::Logistic
            },
            scale: Scale::Ridge(knob("RIDGE", 1.0) / objective.sample.targets.size),
            rounding: 0.1,
            ..*objective
        };
        let stopping =
            Stopping { tolerance: knob("CTOL", 3e-3), iterations: knob("CIT", 20.0) as usize };
        let descent = minimise(&objective, std::mem::take(&mut position), stopping, unobserved);
        if knob("TRACE", 0.0) > 0.0 {
            eprintln!("convex {} {:?} {}", descent.iterations, descent.stop, descent.point.value);
        }
        position = descent.point.position;
        Direction::Weights(position[..width].to_vec())
    };
    reaches.iter().map(&mut solve).collect()
}

/// The gap between the class means, the columns that look best alone, and random pairs of opposite rows.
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
    let mut columns: Vec<(f64, usize)> = (0..gap.len())
        .filter(|&column| gap[column] != 0.0)
        .map(|column| (merit(column), column))
        .collect();
    columns.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let columns = columns
        .into_iter()
        .take(knob("AXES", 16.0) as usize)
        .map(|(_, column)| Direction::Column(column, gap[column].signum()));

    let mut directions = vec![
        Direction::Weights(reach.steepest(&gap)),
        Direction::Weights(zip(&gap, &squares, |gap, square| gap / square.max(f64::MIN_POSITIVE))),
    ];
    directions.extend(columns);
    let [negatives, positives] = [false, true].map(|class| {
        (0..targets.len()).filter(|&row| targets.positive[row] == class).collect::<Vec<_>>()
    });
    if !negatives.is_empty() && !positives.is_empty() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut pick = |rows: &[usize]| rows[rng.random_range(0..rows.len())];
        directions.extend(
            (0..knob("PAIRS", 32.0) as usize)
                .map(|_| Direction::Pair(pick(&negatives), pick(&positives))),
        );
    }
    directions
}

impl Direction {
    /// The position of size 1 with no intercept, unless the direction is zero. Pairs are rows of `sample`.
    fn position(&self, objective: &Objective<'_>, sample: &Sample<'_>) -> Option<Vec<f64>> {
        let mut position = vec![0.0; sample.width() + 1];
        match *self {
            Self::Weights(ref weights) => position[..weights.len()].copy_from_slice(weights),
            Self::Column(column, sign) => position[column] = sign,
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

/// The `count` directions with the least robust error on the objective's sample, each with its best intercept.
pub(super) fn rank(
    objective: &Objective<'_>,
    source: &Sample<'_>,
    directions: &[Direction],
    count: usize,
) -> Vec<Start> {
    let objective = Objective { scale: Scale::Sphere(1.0), rounding: 0.0, ..*objective };
    let targets = &objective.sample.targets;
    let judge = |direction| {
        let margins = objective.margins(&Direction::position(direction, &objective, source)?);
        let unshifted = || (0.0, targets.mean(|row| f64::from(margins[row] <= 0.0)));
        Some((
            direction,
            if objective.intercept { best_shift(&margins, targets) } else { unshifted() },
        ))
    };
    let work = directions.len() * (objective.sample.rows.work() + source.width());
    let mut judged: Vec<_> = parallel::map(directions, work, judge).into_iter().flatten().collect();
    // Rounding must not split ties: among equals, earlier directions are the better founded.
    judged.sort_by_key(|(_, (_, error))| (error * 1e9).round() as i64);
    let start = |(direction, (shift, error)): (&Direction, (f64, f64))| {
        let mut position = direction.position(&objective, source)?;
        position[source.width()] = shift;
        Some(Start { position, error })
    };
    judged.into_iter().take(count).filter_map(start).collect()
}
