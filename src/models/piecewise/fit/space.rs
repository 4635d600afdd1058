//! The rows and the attacker, in the standard coordinates where prototypes live.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};

use super::points::Points;
use super::prototypes::Prototypes;
use crate::data::{Precision, table_with_columns};
use crate::error::{Result, check};
use crate::estimator::{Coordinates, Task};
use crate::models::head::Head;
use crate::norm::{Lp, Mahalanobis, Norm, as_lp, checked_direction, downcast};
use crate::numeric::float::{Float, widen_all};
use crate::numeric::linalg::product;
use crate::numeric::simd::single::dot;
use crate::numeric::vector::zip;
use crate::threat::{Attacker, Threat};

/// Columns that spread over fewer attacks than this share the attack's own units, so that it is as
/// round as the clusters. Wider ones are standardised.
const COMMON_SCALE: f64 = 8.0;
/// The table is copied in parts of about so many values.
const COPIED_AT_ONCE: usize = 1 << 20;
/// Whitening makes a dense copy of the table.
const MAX_WHITENED_VALUES: u64 = 1 << 29;

pub(super) struct Space {
    pub points: Points,
    pub ball: Ball,
    /// The size of an attack on each class, as a share of the `ball`'s.
    pub budgets: Vec<f32>,
    pub coordinates: Coordinates,
    /// What multiplies the rows before all else, to make a Mahalanobis ball round.
    whitening: Option<Array2<f64>>,
}

/// The changes that the attacker may make. Ranges and one-way columns are ignored.
pub(super) enum Ball {
    /// That of ℓ2, with the square of its half-axis along each column.
    Ellipsoid(Vec<f32>),
    /// That of any other norm, stretched by so much along each column.
    General(Arc<dyn Norm>, Vec<f64>),
}

impl Space {
    pub fn new(task: &Task<'_>) -> Result<Self> {
        let Task { rows, attacker, eps, monitor, .. } = task;
        let Some(norm) = downcast::<Mahalanobis>(&*attacker.norm) else {
            return Self::standardised(&Task { attacker: attacker.relaxed(*eps), ..task.clone() });
        };
        let shape @ [_, n_columns] = [rows.n_rows(), rows.n_columns()];
        check::limit("values to whiten", &shape, MAX_WHITENED_VALUES)?;
        let mut whitening = Array2::zeros((n_columns, n_columns));
        for (column, mut image) in whitening.outer_iter_mut().enumerate() {
            let mut change = vec![0.0; n_columns];
            change[column] = attacker.column(column).scale.recip();
            image.assign(&Array1::from(norm.whiten_change(&change)));
            monitor.worked(n_columns * n_columns);
        }
        let mut whitened = Array2::zeros(shape);
        rows.try_batches(n_columns, &mut |batch, places| {
            let found = batch.products(0..places.len(), whitening.view());
            whitened.slice_axis_mut(Axis(0), places.into()).assign(&found);
            Ok(())
        })?;
        let round = Threat { budgets: attacker.budgets, ..Threat::default() };
        let attacker = Attacker::new::<f64>(&round, n_columns)?;
        let rows = table_with_columns(&whitened, n_columns)?;
        let space = Self::standardised(&Task { rows, attacker, ..task.clone() })?;
        Ok(Self { whitening: Some(whitening), ..space })
    }

    fn standardised(task: &Task<'_>) -> Result<Self> {
        let Task { rows, targets, attacker, eps, .. } = task;
        let coordinates = Coordinates::new(&Task { eps: eps * COMMON_SCALE, ..task.clone() })?;
        let mut points = Points::new(coordinates.columns.len(), &**rows);
        let all_rows: Vec<usize> = (0..rows.n_rows()).collect();
        let mut buffer = Vec::new();
        for part in all_rows.chunks(COPIED_AT_ONCE.div_ceil(rows.entries_per_row() + 1)) {
            let copy = coordinates.copy(&**rows, part, Precision::Single);
            (0..part.len()).for_each(|row| points.push(copy.row(row, &mut buffer)));
        }

        let greatest = attacker.budgets.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        let share = |class: usize| (attacker.budget(class) / greatest) as f32;
        let budgets = (0..targets.n_classes()).map(share).collect();
        let reach = coordinates.reach_of(eps * greatest);
        let ball = match as_lp(&*attacker.norm) {
            Some(Lp::TWO) => {
                Ball::Ellipsoid(reach.iter().map(|reach| reach.powi(2) as f32).collect())
            }
            _ => Ball::General(attacker.norm.clone(), reach),
        };
        Ok(Self { points, ball, budgets, coordinates, whitening: None })
    }

    pub fn n_columns(&self) -> usize {
        self.points.n_columns()
    }

    /// The pieces of some `prototypes`, for a table of `n_columns`.
    pub fn head<F: Float>(&self, prototypes: Prototypes, n_columns: usize) -> Result<Head<F>> {
        let position = prototypes.position();
        let Some(whitening) = &self.whitening else {
            let (weights, intercepts) =
                self.coordinates.in_table_units::<F>(&position, n_columns)?;
            return Head::new(weights, intercepts, prototypes.owners);
        };
        let (weights, intercepts) = self.coordinates.in_table_units::<f64>(&position, n_columns)?;
        let weights = product(weights.view(), whitening.t());
        check::no_overflow("the model", weights.as_slice().unwrap_or_default())?;
        Head::new(weights, intercepts, prototypes.owners)?.cast()
    }
}

impl Ball {
    /// The most that an attack takes from a score with these `weights`. A multiple of the change
    /// that does it is left in `change`, and its factor comes second.
    #[inline(always)]
    pub fn worst_change(&self, weights: &[f32], change: &mut [f32]) -> (f32, f32) {
        match self {
            Self::Ellipsoid(squares) => {
                for ((change, square), weight) in change.iter_mut().zip(squares).zip(weights) {
                    *change = square * weight;
                }
                let loss = dot(change, weights).sqrt();
                (loss, if loss > 0.0 { loss.recip() } else { 0.0 })
            }
            Self::General(norm, reach) => {
                write_worst_change(&**norm, reach, weights, change);
                (dot(change, weights), 1.0)
            }
        }
    }
}

#[inline(never)]
fn write_worst_change(norm: &dyn Norm, reach: &[f64], weights: &[f32], change: &mut [f32]) {
    let gains = zip(&widen_all(weights), reach, |weight, reach| weight * reach);
    // A faulty norm is reported when the model is certified.
    let shares = checked_direction(norm, &gains).unwrap_or_default();
    for ((change, share), reach) in change.iter_mut().zip(shares).zip(reach) {
        *change = (share * reach) as f32;
    }
}
