//! The columns that a fit uses, with their centres and scales.

use ndarray::{Array1, Array2};

use super::task::Task;
use crate::data::{Gather, Precision, Rows, Sample, Table, Targets};
use crate::error::{Error, Result, check};
use crate::norm::{as_lp, dual_axis_lengths};
use crate::numeric::float::Float;
use crate::numeric::order::median;
use crate::numeric::vector::{select, zip};

/// A descent holds about thirty vectors with this many values.
const MAX_WEIGHTS: u64 = 1 << 24;
/// A column's reach is held below this, so that its square is finite.
const MAX_REACH: f64 = 1e50;
/// Scales stay where their reciprocals are not subnormal.
const GREATEST_SCALE: f64 = 1e300;

/// Standard coordinates, `z = (x − centre) / scale`.
pub(crate) struct Coordinates {
    pub columns: Vec<usize>,
    pub centre: Vec<f64>,
    pub scale: Vec<f64>,
    /// Whether nearly all rows have the same value.
    pub are_rare: Vec<bool>,
    /// The change in each column that has size 1, which is 0 for a frozen one.
    unit_moves: Vec<f64>,
    /// The unit in which the fit measures the size of an attack: about the spread of the median
    /// column.
    pub margin_unit: f64,
}

impl Coordinates {
    /// A column that varies by less than an attack moves it is scaled by that move, so that the
    /// ridge does not favour it.
    pub fn new(task: &Task<'_>) -> Result<Self> {
        let Task { ref rows, ref targets, ref attacker, eps, .. } = *task;
        let standardiser = task.standardiser();
        // The first column stays so that there is one even if all are constant. Any norm but ℓp
        // needs vectors of the table's whole width.
        let is_needed = |&column: &usize| {
            column == 0 || !standardiser.is_constant(column) || as_lp(&*attacker.norm).is_none()
        };
        let columns: Vec<usize> = (0..rows.n_columns()).filter(is_needed).collect();
        check::limit("weights to train", &[columns.len(), targets.n_classes()], MAX_WEIGHTS)?;

        let unit_move = |&column: &usize| {
            let rules = attacker.column(column);
            if rules.is_frozen() { 0.0 } else { rules.scale }
        };
        let unit_moves: Vec<f64> = columns.iter().map(unit_move).collect();
        let longest_moves =
            zip(&unit_moves, &dual_axis_lengths(&*attacker.norm, columns.len()), |a, b| a * b);
        let size = eps * attacker.budgets.into_iter().fold(0.0, f64::max);
        let spreads = select(&standardiser.scale, &columns);
        let scale = zip(&spreads, &longest_moves, |spread, longest| {
            spread.max(size * longest).min(GREATEST_SCALE)
        });
        let mut sizes = zip(&scale, &longest_moves, |scale, longest| scale / longest);
        sizes.retain(|size| size.is_normal());
        let margin_unit = median(&mut sizes).unwrap_or(size.clamp(1.0, GREATEST_SCALE));
        Ok(Self {
            centre: select(&standardiser.centre, &columns),
            are_rare: columns.iter().map(|&column| standardiser.is_rare(column)).collect(),
            columns,
            scale,
            unit_moves,
            margin_unit,
        })
    }

    /// How far an attack of one margin unit moves each column, in standard coordinates.
    pub fn reach(&self) -> Vec<f64> {
        self.reach_of(self.margin_unit)
    }

    /// The same for an attack of this `size`.
    pub fn reach_of(&self, size: f64) -> Vec<f64> {
        zip(&self.unit_moves, &self.scale, |unit_move, scale| {
            (unit_move / scale * size).min(MAX_REACH)
        })
    }

    /// A copy of some `rows` of the `table`, in these coordinates.
    pub fn copy(&self, table: &dyn Rows, rows: &[usize], precision: Precision) -> Table<'static> {
        table.gather(&Gather {
            rows,
            columns: &self.columns,
            shift: self.centre.clone(),
            factor: self.scale.iter().map(|scale| scale.recip()).collect(),
            adjust: None,
            precision,
        })
    }

    /// The same, with their `targets`.
    pub fn sample(
        &self,
        table: &dyn Rows,
        rows: &[usize],
        targets: Targets,
        precision: Precision,
    ) -> Sample<'static> {
        Sample { rows: self.copy(table, rows, precision), targets, standardiser: None }
    }

    /// The weights and intercepts of a `position`, for a table of `n_columns`. The intercepts are
    /// worked out after the weights are rounded, so that an offset in x still cancels.
    pub fn in_table_units<F: Float>(
        &self,
        position: &[f64],
        n_columns: usize,
    ) -> Result<(Array2<F>, Array1<F>)> {
        let Self { columns, centre, scale, .. } = self;
        let n_scores = position.len() / (columns.len() + 1);
        let (by_column, at_centre) = position.split_at(columns.len() * n_scores);
        let mut weights = Array2::zeros((n_scores, n_columns));
        let mut intercepts = Array1::from(at_centre.to_vec());
        for (place, standard) in by_column.chunks(n_scores).enumerate() {
            for (score, weight) in standard.iter().enumerate() {
                let weight = F::nearest(weight / scale[place]);
                weights[(score, columns[place])] = weight;
                intercepts[score] -= weight.widen() * centre[place];
            }
        }
        let intercepts = intercepts.mapv(F::nearest);
        if weights.iter().chain(&intercepts).all(|value| value.is_finite()) {
            Ok((weights, intercepts))
        } else {
            Err(Error::Overflow { what: "the model", row: None })
        }
    }
}
