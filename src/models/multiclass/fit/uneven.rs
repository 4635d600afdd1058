//! Refitting the columns that no single scale suits.
//!
//! An amount may be in tens for two classes and in millions for others, or hold a placeholder such
//! as −9999. Some differences of its weights must then be huge and others almost 0, which neither
//! the ridge nor the whitening allows. Newton's method is blind to scale, and affordable for a few
//! columns. So those and the intercepts get their own descent, with the Hessian as preconditioner.
//!
//! Each round weights a row by `1 / (1 + loss)`. Together they minimise `ln(1 + loss)`, under which
//! a hopeless row pulls no harder for being far out.

use std::ops::Range;

use ndarray::Array2;

use super::loss::{RowLoss, Workspace};
use super::objective::HeadObjective;
use crate::data::{Sample, Standardiser};
use crate::estimator::{Candidate, is_error};
use crate::numeric::linalg::add_to_diagonal;
use crate::numeric::order::keep_least;
use crate::numeric::symmetric::cholesky_rows;
use crate::numeric::triangular::{solve_lower, solve_lower_transposed};
use crate::numeric::vector::{add_scaled, select, sum};
use crate::solver::{Point, SmoothProblem, Stopping, lbfgs};

/// A column is uneven if it spreads this many times as far in the table as in the class that fares
/// worst.
const UNEVEN: f64 = 10.0;
/// The Hessian has no more rows than this.
const MAX_VARIABLES: usize = 400;
/// The rows that are near the centre of all such columns get a fit of their own, if their share
/// lies between these.
const LEAST_NEAR: f64 = 0.02;
const MOST_NEAR: f64 = 0.75;
const MAX_ROUNDS: usize = 20;
const ROUND: Stopping = Stopping::new(1e-3, 4);
/// The curvature of a logarithmic barrier with this factor is added for every margin.
const BARRIER: f64 = 0.01;
/// A shift of all classes' scores changes nothing, so the Hessian is singular without this share
/// added to its diagonal.
const JITTER: f64 = 1e-11;

/// Positions that follow on from the `start`, for as long as they gain. There are none if no column
/// is uneven. `reach` is how far an attack of size 1 moves each column.
pub(super) fn refits(
    objective: HeadObjective<'_>,
    start: &Candidate,
    reach: &[f64],
) -> Vec<Vec<f64>> {
    let (sample, start_position) = (objective.sample, &start.minimiser.position);
    let columns = &uneven_columns(&objective, &start.margins, reach);
    if columns.is_empty() {
        return Vec::new();
    }
    let mut positions = rounds(objective, columns, start_position.clone());

    // Many far rows hold the rounds near a constant classifier, unless the others go first.
    let is_near = |row: usize| {
        let mut buffer = Vec::new();
        let mut cursor = sample.rows.row(row, &mut buffer).cursor();
        f64::from(columns.iter().all(|&column| cursor.advance_to(column).abs() < UNEVEN))
    };
    if (LEAST_NEAR..MOST_NEAR).contains(&sample.targets.mean(is_near)) {
        let near = &Sample { targets: sample.targets.reweighted(is_near), ..sample.clone() };
        let first =
            rounds(HeadObjective { sample: near, ..objective }, columns, start_position.clone())
                .pop();
        positions.extend(first.into_iter().flat_map(|first| rounds(objective, columns, first)));
    }
    positions
}

/// The position after each round.
fn rounds(
    objective: HeadObjective<'_>,
    columns: &[usize],
    mut position: Vec<f64>,
) -> Vec<Vec<f64>> {
    let sample = objective.sample;
    let mut values = vec![f64::INFINITY; 2];
    let round = |_| {
        let (losses, hessian) = losses_and_hessian(&objective, columns, &position);
        let value = sample.targets.mean(|row| losses[row].ln_1p());
        if value > (1.0 - ROUND.tolerance) * values[values.len() - 2]
            || objective.monitor.is_interrupted()
        {
            return None;
        }
        values.push(value);
        let targets = sample.targets.reweighted(|row| (1.0 + losses[row]).recip());
        let sample = &Sample { targets, ..sample.clone() };
        let block = Block {
            objective: HeadObjective { sample, ridge: 0.0, ..objective },
            places: places(&objective, columns),
            root: cholesky_rows(&hessian)?,
        };
        let observe = |_, _| objective.monitor.flow();
        position = lbfgs(&block, position.clone(), ROUND, &observe).point.position;
        Some(position.clone())
    };
    (0..MAX_ROUNDS).map_while(round).collect()
}

/// They are in rising order.
fn uneven_columns(objective: &HeadObjective<'_>, margins: &[f64], reach: &[f64]) -> Vec<usize> {
    let sample = objective.sample;
    let targets = &sample.targets;
    let mut errors = vec![0.0; targets.n_classes()];
    for row in (0..margins.len()).filter(|&row| is_error(margins[row])) {
        errors[targets.class(row)] += targets.weight(row);
    }
    let worst = (0..errors.len()).max_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap_or(0);
    let rows: Vec<usize> = targets.rows_of(worst).collect();
    let in_worst = Standardiser::new(&*sample.rows.pick(&rows), &targets.subset(&rows), true);

    let squares = sample.mean_squares();
    let ratio = |column: usize| {
        squares[column].sqrt() / in_worst.scale[column].max(objective.sizes[worst] * reach[column])
    };
    let mut columns: Vec<usize> = (0..squares.len())
        .filter(|&column| !in_worst.is_constant(column) && ratio(column) > UNEVEN)
        .collect();
    let most = (MAX_VARIABLES / targets.n_classes()).saturating_sub(1);
    keep_least(&mut columns, most, |&column| -ratio(column));
    columns.sort_unstable();
    columns
}

/// Where a position holds each class's weights on the `columns` and its intercept, class by class.
fn places(objective: &HeadObjective<'_>, columns: &[usize]) -> Vec<usize> {
    let (n_classes, intercepts) = (objective.sizes.len(), objective.sample.n_columns());
    let of_class = |class| {
        columns
            .iter()
            .chain([&intercepts])
            .map(|column| column * n_classes + class)
            .collect::<Vec<_>>()
    };
    (0..n_classes).flat_map(of_class).collect()
}

/// Each row's cross-entropy, and about the weighted rows' Hessian in the order of [`places`].
///
/// The true curvature vanishes for a row that is far from a boundary, and an update would carry it
/// across. So on the wrong side it is the slope over the loss, and on the right side a barrier's.
fn losses_and_hessian(
    objective: &HeadObjective<'_>,
    columns: &[usize],
    position: &[f64],
) -> (Vec<f64>, Array2<f64>) {
    let Sample { rows, targets, .. } = objective.sample;
    let (n_classes, width) = (targets.n_classes(), columns.len() + 1);
    let (weights, intercepts) = objective.split(position);
    let distances =
        objective.distances.at(weights, objective.kink_smoothing, objective.monitor).values;
    let mut losses = vec![0.0; targets.n_rows()];
    // For each class and rival, `Σ curvature·z·zᵀ`.
    let mut moments = vec![vec![0.0; width * width]; n_classes * n_classes];
    let (mut slopes, mut buffer) = (vec![0.0; n_classes], Vec::new());
    let mut respond = |block: Range<usize>, products: &mut [f64]| {
        for (row, margins) in block.zip(products.chunks_mut(n_classes)) {
            let class = targets.class(row);
            let own = margins[class] + intercepts[class];
            for (rival, margin) in margins.iter_mut().enumerate() {
                let attack = objective.sizes[class] * distances[(class, rival)];
                *margin = own - *margin - intercepts[rival] - attack;
            }
            margins[class] = f64::MAX;
            let loss = &mut losses[row..=row];
            RowLoss::CrossEntropy.evaluate(margins, loss, &mut slopes, &mut Workspace::default());

            let mut cursor = rows.row(row, &mut buffer).cursor();
            let z: Vec<f64> =
                columns.iter().map(|&column| cursor.advance_to(column)).chain([1.0]).collect();
            let outer: Vec<f64> = z.iter().flat_map(|a| z.iter().map(move |b| a * b)).collect();
            let weight = targets.weight(row) / (1.0 + loss[0]);
            let contests = moments[class * n_classes..].iter_mut().zip(slopes.iter().zip(margins));
            for (moment, (slope, margin)) in contests {
                let curvature = -slope / (1.0 + loss[0]) + BARRIER / (1.0 + *margin * *margin);
                add_scaled(moment, weight * curvature, &outer);
            }
        }
    };
    rows.scan_matrix(0..targets.n_rows(), weights, &mut respond, None);

    // A contest depends on the difference of two classes' weights, as an edge of a graph's Laplacian.
    let mut hessian = Array2::zeros((n_classes * width, n_classes * width));
    for (contest, moment) in moments.iter().enumerate() {
        let [a, b] = [contest / n_classes, contest % n_classes].map(|class| class * width);
        for (entry, value) in moment.iter().enumerate() {
            let (i, j) = (entry / width, entry % width);
            for (first, second, sign) in [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)] {
                hessian[(first + i, second + j)] += sign * value;
            }
        }
    }
    let floor = JITTER / targets.effective_size;
    let jitter: Vec<f64> = hessian.diag().iter().map(|entry| JITTER * entry + floor).collect();
    add_to_diagonal(&mut hessian, jitter);
    (losses, hessian)
}

/// The objective, with every variable held fixed but those at some `places`.
struct Block<'a> {
    objective: HeadObjective<'a>,
    places: Vec<usize>,
    /// The Cholesky factor of the Hessian there.
    root: Vec<Vec<f64>>,
}

impl SmoothProblem for Block<'_> {
    fn evaluate(&self, position: Vec<f64>) -> Point<Vec<f64>> {
        self.objective.evaluate(position)
    }

    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let half = solve_lower(&self.root, &select(gradient, &self.places));
        let mut update = vec![0.0; gradient.len()];
        for (&place, change) in self.places.iter().zip(solve_lower_transposed(&self.root, &half)) {
            update[place] = change;
        }
        // Rounding error in the gradient would become a huge shift of all classes.
        for weights in update.chunks_mut(self.objective.sizes.len()) {
            let mean = sum(weights) / weights.len() as f64;
            weights.iter_mut().for_each(|weight| *weight -= mean);
        }
        update
    }
}
