//! The columns that a fit uses, with their centres and scales.

use crate::data::{Gather, Precision, Rows, Sample, Targets};
use crate::error::{Result, check};
use crate::estimator::Task;
use crate::norm::{as_lp, dual_axis_lengths};
use crate::numeric::order::median;
use crate::numeric::vector::{select, zip};

/// A descent holds about thirty vectors with this many values.
const MAX_WEIGHTS: u64 = 1 << 24;
/// A column's reach is held below this, so that its square is finite.
const MAX_REACH: f64 = 1e50;
/// Scales stay where their reciprocals are not subnormal.
const GREATEST_SCALE: f64 = 1e300;

/// Standard coordinates, `z = (x − centre) / scale`.
pub(super) struct Coordinates {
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
        zip(&self.unit_moves, &self.scale, |unit_move, scale| {
            (unit_move / scale * self.margin_unit).min(MAX_REACH)
        })
    }

    /// A copy of some `rows` of the `table`, in these coordinates.
    pub fn sample(
        &self,
        table: &dyn Rows,
        rows: &[usize],
        targets: Targets,
        precision: Precision,
    ) -> Sample<'static> {
        let request = Gather {
            rows,
            columns: &self.columns,
            shift: self.centre.clone(),
            factor: self.scale.iter().map(|scale| scale.recip()).collect(),
            adjust: None,
            precision,
        };
        Sample { rows: table.gather(&request), targets, standardiser: None }
    }
}
