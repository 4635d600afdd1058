//! Refitting the weights of badly scaled columns, to give alternative starts for fine-tuning a
//! multiclass linear model.
//!
//! A column is badly scaled if no single scale suits all classes. For example, an amount may be in
//! the tens for two classes and in the millions for others, or hold a placeholder such as −9999.
//! Some differences between the classes' weights on that column must then be huge and others almost
//! 0, which neither L2 regularisation nor the covariance preconditioner allows. Newton's method is
//! scale-invariant, and affordable for a few columns. So the weights of those columns and the
//! intercepts are optimised separately, by L-BFGS with an approximate Hessian as its
//! preconditioner.
//!
//! The outer loop is iterative reweighting, a majorisation-minimisation method. Each round weights
//! a row by `1 / (1 + loss)`, which is the derivative of `ln(1 + loss)`, so the rounds minimise the
//! mean of `ln(1 + loss)`. Under that objective, the gradient of a misclassified outlier does not
//! grow with its distance from the boundary.

use std::ops::Range;

use ndarray::Array2;

use super::loss::{RowLoss, RowLossWorkspace};
use super::objective::MulticlassObjective;
use crate::data::{Sample, Standardiser};
use crate::estimator::{EvaluatedFit, is_error};
use crate::numeric::linalg::add_to_diagonal;
use crate::numeric::order::keep_smallest;
use crate::numeric::symmetric::cholesky_rows;
use crate::numeric::triangular::{solve_lower, solve_lower_transposed};
use crate::numeric::vector::{add_scaled, select, sum};
use crate::solver::{Point, SmoothProblem, Stopping, lbfgs};

/// A column is badly scaled if its root mean square over the whole table exceeds this multiple of
/// its scale (median absolute deviation) within the class with the most errors.
const BAD_SCALE_RATIO: f64 = 10.0;
/// The maximum number of parameters that are refitted, which limits the size of the Hessian.
const MAX_REFITTED_PARAMETERS: usize = 400;
/// An inlier is a row whose standardised value is within ±[`BAD_SCALE_RATIO`] in every badly scaled
/// column. The inliers get a separate fit if their fraction of the rows is between these two
/// limits. That fit is the only good start when every column holds placeholders.
const MIN_INLIER_FRACTION: f64 = 0.02;
const MAX_INLIER_FRACTION: f64 = 0.75;
const MAX_ROUNDS: usize = 20;
const ROUND_STOPPING: Stopping = Stopping::new(1e-3, 4);
/// For each margin `m`, the Hessian includes the term `BARRIER_WEIGHT / (1 + m²)`. For large `m`
/// this is the second derivative of a logarithmic barrier, which keeps a step from carrying the row
/// across the decision boundary.
const BARRIER_WEIGHT: f64 = 0.01;
/// This fraction of each diagonal entry is added to the Hessian. The Hessian would otherwise be
/// singular, because shifting all classes' scores equally does not change the loss.
const JITTER: f64 = 1e-11;

/// Returns the parameters after each round of refitting from `start`. The list is empty if no
/// column is badly scaled.
///
/// An attack on class `c` can move the standardised column `j` by up to
/// `objective.attack_sizes[c] * unit_attack_changes[j]`.
pub(super) fn refits(
    objective: MulticlassObjective<'_>,
    start: &EvaluatedFit,
    unit_attack_changes: &[f64],
) -> Vec<Vec<f64>> {
    let (sample, start_parameters) = (objective.sample, &start.fitted.parameters);
    let columns = &badly_scaled_columns(&objective, &start.margins, unit_attack_changes);
    if columns.is_empty() {
        return Vec::new();
    }
    let mut iterates = reweighted_rounds(objective, columns, start_parameters.clone());

    // Many outliers keep the fit close to a constant classifier. In that case, also fit the inliers
    // alone first, and continue from there on all rows.
    let inlier_indicator = |row: usize| {
        let mut buffer = Vec::new();
        let mut cursor = sample.rows.row(row, &mut buffer).cursor();
        f64::from(columns.iter().all(|&column| cursor.advance_to(column).abs() < BAD_SCALE_RATIO))
    };
    if (MIN_INLIER_FRACTION..MAX_INLIER_FRACTION).contains(&sample.targets.mean(inlier_indicator)) {
        let inliers =
            &Sample { targets: sample.targets.reweighted(inlier_indicator), ..sample.clone() };
        let inlier_fit = reweighted_rounds(
            MulticlassObjective { sample: inliers, ..objective },
            columns,
            start_parameters.clone(),
        )
        .pop();
        iterates.extend(
            inlier_fit.into_iter().flat_map(|fit| reweighted_rounds(objective, columns, fit)),
        );
    }
    iterates
}

/// Runs rounds of iterative reweighting until `ln(1 + loss)` stops decreasing, and returns the
/// parameters after each round.
fn reweighted_rounds(
    objective: MulticlassObjective<'_>,
    columns: &[usize],
    mut parameters: Vec<f64>,
) -> Vec<Vec<f64>> {
    let sample = objective.sample;
    // Progress is measured over two rounds, so that one slow round does not end the fit. The two
    // infinite entries let the first two rounds run.
    let mut history = vec![f64::INFINITY; 2];
    let round = |_| {
        let (losses, hessian) = losses_and_hessian(&objective, columns, &parameters);
        let value = sample.targets.mean(|row| losses[row].ln_1p());
        if value > (1.0 - ROUND_STOPPING.tolerance) * history[history.len() - 2]
            || objective.monitor.is_interrupted()
        {
            return None;
        }
        history.push(value);
        let targets = sample.targets.reweighted(|row| (1.0 + losses[row]).recip());
        let sample = &Sample { targets, ..sample.clone() };
        let block = BlockObjective {
            objective: MulticlassObjective { sample, l2: 0.0, ..objective },
            indices: parameter_indices(&objective, columns),
            cholesky: cholesky_rows(&hessian)?,
        };
        let observe = |_, _| objective.monitor.control_flow();
        parameters = lbfgs(&block, parameters.clone(), ROUND_STOPPING, &observe).point.parameters;
        Some(parameters.clone())
    };
    (0..MAX_ROUNDS).map_while(round).collect()
}

/// Returns the badly scaled columns in increasing order. If refitting them all would take more than
/// [`MAX_REFITTED_PARAMETERS`] parameters, only the most badly scaled are returned.
fn badly_scaled_columns(
    objective: &MulticlassObjective<'_>,
    margins: &[f64],
    unit_attack_changes: &[f64],
) -> Vec<usize> {
    let sample = objective.sample;
    let targets = &sample.targets;
    let mut errors = vec![0.0; targets.n_classes()];
    for row in (0..margins.len()).filter(|&row| is_error(margins[row])) {
        errors[targets.class(row)] += targets.weight(row);
    }
    let worst_class =
        (0..errors.len()).max_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap_or(0);
    let rows: Vec<usize> = targets.rows_of_class(worst_class).collect();
    let worst_class_stats =
        Standardiser::new(&*sample.rows.select_rows(&rows), &targets.subset(&rows), true);

    let squares = sample.mean_squares();
    // Variation that an attack can erase is of no use, so the scale within the class counts as at
    // least the attack's change to the column.
    let ratio = |column: usize| {
        squares[column].sqrt()
            / worst_class_stats.scale[column]
                .max(objective.attack_sizes[worst_class] * unit_attack_changes[column])
    };
    let mut columns: Vec<usize> = (0..squares.len())
        .filter(|&column| !worst_class_stats.is_constant(column) && ratio(column) > BAD_SCALE_RATIO)
        .collect();
    // Each class has one parameter for each column, and one for its intercept.
    let max_columns = (MAX_REFITTED_PARAMETERS / targets.n_classes()).saturating_sub(1);
    keep_smallest(&mut columns, max_columns, |&column| -ratio(column));
    columns.sort_unstable();
    columns
}

/// Returns the indices in the parameter vector of each class's weights on `columns` and its
/// intercept, class by class.
fn parameter_indices(objective: &MulticlassObjective<'_>, columns: &[usize]) -> Vec<usize> {
    // The parameters are a row-major matrix with a row for each column, and then a row of
    // intercepts.
    let (n_classes, intercept_row) = (objective.attack_sizes.len(), objective.sample.n_columns());
    let of_class = |class| {
        columns
            .iter()
            .chain([&intercept_row])
            .map(|column| column * n_classes + class)
            .collect::<Vec<_>>()
    };
    (0..n_classes).flat_map(of_class).collect()
}

/// Returns each row's cross-entropy, and an approximate Hessian of the reweighted loss with respect
/// to the parameters at [`parameter_indices`].
///
/// The true second derivative vanishes for a row that is far from a decision boundary, so a Newton
/// step would overshoot and carry the row across. It is replaced by the sum of two terms:
/// `|derivative| / (1 + loss)`, which dominates on the wrong side of the boundary, and the second
/// derivative of a barrier, which dominates on the correct side.
fn losses_and_hessian(
    objective: &MulticlassObjective<'_>,
    columns: &[usize],
    parameters: &[f64],
) -> (Vec<f64>, Array2<f64>) {
    let Sample { rows, targets, .. } = objective.sample;
    let (n_classes, width) = (targets.n_classes(), columns.len() + 1);
    let (weights, intercepts) = objective.split(parameters);
    let distances =
        objective.distances.evaluate(weights, objective.kink_smoothing, objective.monitor).values;
    let mut losses = vec![0.0; targets.n_rows()];
    // For each ordered pair of classes, `Σ weight·second_derivative·z·zᵀ` over the rows of the
    // first class. `z` holds a row's values in `columns`, followed by 1.
    let mut moments = vec![vec![0.0; width * width]; n_classes * n_classes];
    let (mut derivatives, mut buffer) = (vec![0.0; n_classes], Vec::new());
    let mut process_block = |block: Range<usize>, products: &mut [f64]| {
        for (row, products) in block.zip(products.chunks_mut(n_classes)) {
            let class = targets.class(row);
            let own_score = products[class] + intercepts[class];
            // Overwrite each class's product `w·z` with the row's margin over it under attack.
            for (other_class, slot) in products.iter_mut().enumerate() {
                let reduction = objective.attack_sizes[class] * distances[(class, other_class)];
                *slot = own_score - *slot - intercepts[other_class] - reduction;
            }
            let margins = products;
            // A huge margin over the row's own class adds nothing to the loss.
            margins[class] = f64::MAX;
            let loss = &mut losses[row..=row];
            RowLoss::CrossEntropy.evaluate(
                margins,
                loss,
                &mut derivatives,
                &mut RowLossWorkspace::default(),
            );

            let mut cursor = rows.row(row, &mut buffer).cursor();
            let z: Vec<f64> =
                columns.iter().map(|&column| cursor.advance_to(column)).chain([1.0]).collect();
            let outer: Vec<f64> = z.iter().flat_map(|a| z.iter().map(move |b| a * b)).collect();
            let weight = targets.weight(row) / (1.0 + loss[0]);
            let pairs =
                moments[class * n_classes..].iter_mut().zip(derivatives.iter().zip(margins));
            for (moment, (derivative, margin)) in pairs {
                let second_derivative =
                    -derivative / (1.0 + loss[0]) + BARRIER_WEIGHT / (1.0 + *margin * *margin);
                add_scaled(moment, weight * second_derivative, &outer);
            }
        }
    };
    rows.scan_matrix(0..targets.n_rows(), weights, &mut process_block, None);

    // A margin depends only on the difference of two classes' weights, so the pairs combine like
    // the edges in a graph Laplacian.
    let mut hessian = Array2::zeros((n_classes * width, n_classes * width));
    for (pair, moment) in moments.iter().enumerate() {
        let [a, b] = [pair / n_classes, pair % n_classes].map(|class| class * width);
        for (index, value) in moment.iter().enumerate() {
            let (i, j) = (index / width, index % width);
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

/// The problem of optimising only the parameters at `indices`. It evaluates the full parameter
/// vector, but its preconditioner gives a step of 0 for all other parameters.
struct BlockObjective<'a> {
    objective: MulticlassObjective<'a>,
    indices: Vec<usize>,
    /// The lower Cholesky factor of the approximate Hessian with respect to those parameters.
    cholesky: Vec<Vec<f64>>,
}

impl SmoothProblem for BlockObjective<'_> {
    fn evaluate(&self, parameters: Vec<f64>) -> Point<Vec<f64>> {
        self.objective.evaluate(parameters)
    }

    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let intermediate = solve_lower(&self.cholesky, &select(gradient, &self.indices));
        let mut step = vec![0.0; gradient.len()];
        for (&index, change) in
            self.indices.iter().zip(solve_lower_transposed(&self.cholesky, &intermediate))
        {
            step[index] = change;
        }
        // Centre the step across classes. The Hessian is nearly singular along a common shift of
        // all classes, so rounding error in the gradient would cause a huge step in that direction.
        for weights in step.chunks_mut(self.objective.attack_sizes.len()) {
            let mean = sum(weights) / weights.len() as f64;
            weights.iter_mut().for_each(|weight| *weight -= mean);
        }
        step
    }
}
