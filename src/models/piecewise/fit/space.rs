//! The coordinates in which a piecewise-linear model is trained, as a nearest-prototype classifier.
//! This file standardises the rows and the attack set, zeroes the irrelevant columns, and converts
//! the prototypes back to linear scores in the table's units.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};

use super::points::F32Rows;
use super::prototypes::Prototypes;
use super::screening::irrelevant_columns;
use crate::data::{Precision, table_with_columns};
use crate::error::{Result, check};
use crate::estimator::{Coordinates, Task};
use crate::models::linear_scores::LinearScores;
use crate::norm::{Lp, Mahalanobis, Norm, as_lp, checked_direction, downcast};
use crate::numeric::float::{Float, widen_all};
use crate::numeric::linalg::product;
use crate::numeric::simd::single::dot;
use crate::numeric::vector::zip;
use crate::threat::{Attacker, Threat};

/// The floor on a column's scale, in attack radii. An attack radius is the furthest that an attack
/// of size ε can move that column.
///
/// A column that varies by more than this floor is standardised as usual. The remaining columns are
/// divided by the floor, so an attack moves each by the same amount, 1/8, and an ℓ2 attack set is
/// spherical in those columns. That suits k-means and nearest prototypes, which use Euclidean
/// distance.
const MIN_SCALE_IN_ATTACK_RADII: f64 = 8.0;
/// The table is copied in parts of about this many values.
const VALUES_PER_COPY: usize = 1 << 20;
/// The limit on rows times columns under a Mahalanobis norm, because whitening makes a dense copy
/// of the table.
const MAX_WHITENED_VALUES: u64 = 1 << 29;

/// The rows and the attack set, in the coordinates of the prototypes.
pub(super) struct TrainingSpace {
    pub points: F32Rows,
    /// The number of columns that feature selection kept and that are not nearly constant. It
    /// measures a prototype's capacity, to which a rare word or flag adds little.
    pub n_common_columns: usize,
    pub ball: AttackBall,
    /// For each class, the factor by which `ball` is scaled for its rows. It is at most 1.
    pub budgets: Vec<f32>,
    pub coordinates: Coordinates,
    /// Under a Mahalanobis norm, the matrix that multiplies the rows before they are standardised.
    /// It turns the Mahalanobis ball into an ℓ2 ball.
    whitening: Option<Array2<f64>>,
}

/// The set of perturbations that the attacker may make. Ranges, and limits on the direction in
/// which a column may change, are ignored.
pub(super) enum AttackBall {
    /// An ℓ2 attack, with the squared semi-axis of the ellipsoid along each column.
    Ellipsoid(Vec<f32>),
    /// The unit ball of any other norm, with the factor by which it is stretched along each column.
    General(Arc<dyn Norm>, Vec<f64>),
}

impl TrainingSpace {
    pub fn new(task: &Task<'_>) -> Result<Self> {
        let Task { rows, attacker, eps, monitor, .. } = task;
        let Some(norm) = downcast::<Mahalanobis>(&*attacker.norm) else {
            return Self::standardised(&Task { attacker: attacker.relaxed(*eps), ..task.clone() });
        };
        let shape @ [_, n_columns] = [rows.n_rows(), rows.n_columns()];
        check::limit("values to whiten", &shape, MAX_WHITENED_VALUES)?;
        let mut whitening = Array2::zeros((n_columns, n_columns));
        for (column, mut whitening_row) in whitening.outer_iter_mut().enumerate() {
            let mut perturbation = vec![0.0; n_columns];
            perturbation[column] = attacker.column(column).scale.recip();
            whitening_row.assign(&Array1::from(norm.whiten_perturbation(&perturbation)));
            monitor.report_work(n_columns * n_columns);
        }
        let mut whitened = Array2::zeros(shape);
        rows.try_for_each_batch(n_columns, &mut |batch, row_range| {
            let products = batch.products(0..row_range.len(), whitening.view());
            whitened.slice_axis_mut(Axis(0), row_range.into()).assign(&products);
            Ok(())
        })?;
        let l2_ball = Threat { budgets: attacker.budgets, ..Threat::default() };
        let attacker = Attacker::new::<f64>(&l2_ball, n_columns)?;
        let rows = table_with_columns(&whitened, n_columns)?;
        let space = Self::standardised(&Task { rows, attacker, ..task.clone() })?;
        Ok(Self { whitening: Some(whitening), ..space })
    }

    fn standardised(task: &Task<'_>) -> Result<Self> {
        let Task { rows, targets, attacker, eps, .. } = task;
        // `Coordinates` floors each column's scale at one attack radius, so enlarge ε to raise the
        // floor.
        let coordinates =
            Coordinates::new(&Task { eps: eps * MIN_SCALE_IN_ATTACK_RADII, ..task.clone() })?;
        let mut points = F32Rows::new(coordinates.columns.len(), &**rows);
        let all_rows: Vec<usize> = (0..rows.n_rows()).collect();
        let mut buffer = Vec::new();
        for part in all_rows.chunks(VALUES_PER_COPY.div_ceil(rows.entries_per_row() + 1)) {
            let copy = coordinates.standardised_rows(&**rows, part, Precision::Single);
            (0..part.len()).for_each(|row| points.push(copy.row(row, &mut buffer)));
        }

        let max_budget = attacker.budgets.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        let fraction = |class: usize| (attacker.budget(class) / max_budget) as f32;
        let budgets = (0..targets.n_classes()).map(fraction).collect();
        let mut attack_changes = coordinates.attack_changes(eps * max_budget);
        // If a column is zero in every row and cannot be attacked, it stays zero in every
        // prototype. It is not removed, because a norm other than ℓp needs full-width vectors.
        let irrelevant = irrelevant_columns(task, &points);
        points.zero_columns(&irrelevant);
        irrelevant.iter().for_each(|&column| attack_changes[column] = 0.0);
        let ball = match as_lp(&*attacker.norm) {
            Some(Lp::TWO) => AttackBall::Ellipsoid(
                attack_changes.iter().map(|change| change.powi(2) as f32).collect(),
            ),
            _ => AttackBall::General(attacker.norm.clone(), attack_changes),
        };
        let is_common = |&column: &usize| {
            !coordinates.are_rare[column] && irrelevant.binary_search(&column).is_err()
        };
        let n_common_columns = (0..points.n_columns()).filter(is_common).count();
        Ok(Self { points, n_common_columns, ball, budgets, coordinates, whitening: None })
    }

    pub fn n_columns(&self) -> usize {
        self.points.n_columns()
    }

    /// Converts `prototypes` to linear scores on the original table, which has `n_columns` columns.
    pub fn linear_scores<F: Float>(
        &self,
        prototypes: Prototypes,
        n_columns: usize,
    ) -> Result<LinearScores<F>> {
        let parameters = prototypes.parameters();
        let Some(whitening) = &self.whitening else {
            let (weights, intercepts) =
                self.coordinates.in_original_units::<F>(&parameters, n_columns)?;
            return LinearScores::new(weights, intercepts, prototypes.classes);
        };
        let (weights, intercepts) =
            self.coordinates.in_original_units::<f64>(&parameters, n_columns)?;
        let weights = product(weights.view(), whitening.t());
        check::no_overflow("the model", weights.as_slice().unwrap_or_default())?;
        LinearScores::new(weights, intercepts, prototypes.classes)?.cast()
    }
}

impl AttackBall {
    /// Finds the attack that most lowers a linear score with these `weights`. Returns
    /// `(decrease, factor)` and fills `perturbation`: adding `−factor·perturbation` to a row lowers
    /// its score by `decrease`.
    #[inline(always)]
    pub fn worst_perturbation(&self, weights: &[f32], perturbation: &mut [f32]) -> (f32, f32) {
        match self {
            Self::Ellipsoid(squares) => {
                for ((perturbation, square), weight) in
                    perturbation.iter_mut().zip(squares).zip(weights)
                {
                    *perturbation = square * weight;
                }
                let decrease = dot(perturbation, weights).sqrt();
                (decrease, if decrease > 0.0 { decrease.recip() } else { 0.0 })
            }
            Self::General(norm, attack_changes) => {
                write_worst_perturbation(&**norm, attack_changes, weights, perturbation);
                (dot(perturbation, weights), 1.0)
            }
        }
    }
}

#[inline(never)]
fn write_worst_perturbation(
    norm: &dyn Norm,
    attack_changes: &[f64],
    weights: &[f32],
    perturbation: &mut [f32],
) {
    let scaled_weights =
        zip(&widen_all(weights), attack_changes, |weight, attack_change| weight * attack_change);
    // An error from a faulty user-defined norm is ignored here, and reported when the model is
    // certified.
    let direction = checked_direction(norm, &scaled_weights).unwrap_or_default();
    for ((perturbation, component), attack_change) in
        perturbation.iter_mut().zip(direction).zip(attack_changes)
    {
        *perturbation = (component * attack_change) as f32;
    }
}
