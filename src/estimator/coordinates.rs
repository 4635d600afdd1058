//! Column selection and standardisation for multiclass and piecewise-linear fits, and the
//! conversion of the fitted weights back to the original units.

use ndarray::{Array1, Array2};

use super::task::Task;
use crate::data::{GatherRequest, Precision, Rows, Sample, Table, Targets};
use crate::error::{Error, Result, check};
use crate::norm::{as_lp, dual_axis_lengths};
use crate::numeric::float::Float;
use crate::numeric::order::median;
use crate::numeric::vector::{select, zip};

/// The limit on `n_columns × n_classes`. A solver holds about thirty vectors of that length.
const MAX_WEIGHTS: u64 = 1 << 24;
/// The cap on an attack's change to a standardised column, so that its square is finite.
const MAX_ATTACK_CHANGE: f64 = 1e50;
/// The cap on a column's scale, so that its reciprocal is not subnormal.
const MAX_SCALE: f64 = 1e300;

/// The standardisation `z = (x − centre) / scale` of the columns that a fit uses. Every vector has
/// one entry for each of `columns`.
pub(crate) struct Coordinates {
    /// The indices of the columns in use. Constant columns are usually dropped.
    pub columns: Vec<usize>,
    pub centre: Vec<f64>,
    pub scale: Vec<f64>,
    /// For each column, whether nearly all rows (but not all) have the same value in it.
    pub are_rare: Vec<bool>,
    /// For each column, its scale in the threat model: the change, in original units, that counts
    /// as an attack of size 1. It is 0 for a frozen column, which the attacker cannot change.
    threat_scales: Vec<f64>,
    /// The *margin unit*: the fit divides margins and attack sizes by this number. It is the
    /// median, over the columns, of the attack size that changes a standardised column by 1.
    pub margin_unit: f64,
}

impl Coordinates {
    /// Scales each column by the larger of its median absolute deviation and the largest change
    /// that an attack can make to it. Scaling by the deviation alone would magnify a column that
    /// varies little but is easy to attack, and L2 regularisation would then favour that column.
    pub fn new(task: &Task<'_>) -> Result<Self> {
        let Task { ref rows, ref targets, ref attacker, eps, .. } = *task;
        let standardiser = task.standardiser();
        // Column 0 is always kept, so that one column remains even if all are constant. A norm
        // other than ℓp needs full-width vectors, so it keeps every column.
        let is_needed = |&column: &usize| {
            column == 0 || !standardiser.is_constant(column) || as_lp(&*attacker.norm).is_none()
        };
        let columns: Vec<usize> = (0..rows.n_columns()).filter(is_needed).collect();
        check::limit("weights to train", &[columns.len(), targets.n_classes()], MAX_WEIGHTS)?;

        let threat_scale = |&column: &usize| {
            let constraints = attacker.column(column);
            if constraints.is_frozen() { 0.0 } else { constraints.scale }
        };
        let threat_scales: Vec<f64> = columns.iter().map(threat_scale).collect();
        // The largest change to each column that an attack of size 1 can make, given its norm.
        let max_changes =
            zip(&threat_scales, &dual_axis_lengths(&*attacker.norm, columns.len()), |a, b| a * b);
        let largest_radius = eps * attacker.budgets.into_iter().fold(0.0, f64::max);
        let deviations = select(&standardiser.scale, &columns);
        let scale = zip(&deviations, &max_changes, |deviation, max_change| {
            deviation.max(largest_radius * max_change).min(MAX_SCALE)
        });
        // The size of the attack that changes each standardised column by 1. It is infinite for a
        // frozen column, which is left out of the median.
        let mut attack_sizes = zip(&scale, &max_changes, |scale, max_change| scale / max_change);
        attack_sizes.retain(|size| size.is_normal());
        let margin_unit = median(&mut attack_sizes).unwrap_or(largest_radius.clamp(1.0, MAX_SCALE));
        Ok(Self {
            centre: select(&standardiser.centre, &columns),
            are_rare: columns.iter().map(|&column| standardiser.is_rare(column)).collect(),
            columns,
            scale,
            threat_scales,
            margin_unit,
        })
    }

    /// Returns the change that an attack of one margin unit makes to each standardised column.
    pub fn unit_attack_changes(&self) -> Vec<f64> {
        self.attack_changes(self.margin_unit)
    }

    /// Returns the change that an attack of this `size`, in the units of ε, makes to each
    /// standardised column.
    pub fn attack_changes(&self, size: f64) -> Vec<f64> {
        zip(&self.threat_scales, &self.scale, |threat_scale, scale| {
            (threat_scale / scale * size).min(MAX_ATTACK_CHANGE)
        })
    }

    /// Returns a standardised copy of the given `rows` of `table`.
    pub fn standardised_rows(
        &self,
        table: &dyn Rows,
        rows: &[usize],
        precision: Precision,
    ) -> Table<'static> {
        table.gather(&GatherRequest {
            rows,
            columns: &self.columns,
            shift: self.centre.clone(),
            factor: self.scale.iter().map(|scale| scale.recip()).collect(),
            adjust: None,
            precision,
        })
    }

    /// Returns a standardised copy of the given `rows` of `table`, paired with their `targets`.
    pub fn sample(
        &self,
        table: &dyn Rows,
        rows: &[usize],
        targets: Targets,
        precision: Precision,
    ) -> Sample<'static> {
        Sample { rows: self.standardised_rows(table, rows, precision), targets, standardiser: None }
    }

    /// Converts standardised `parameters` to weights of shape `(n_scores, n_columns)` and
    /// intercepts, in the original units of the data.
    ///
    /// `parameters` holds a row-major `(columns.len(), n_scores)` weight matrix, and then the
    /// `n_scores` intercepts. `n_columns` is the width of the original table; dropped columns get
    /// zero weights. The intercepts are computed after the weights are rounded to `F`, so that they
    /// still cancel a large offset in a column.
    pub fn in_original_units<F: Float>(
        &self,
        parameters: &[f64],
        n_columns: usize,
    ) -> Result<(Array2<F>, Array1<F>)> {
        let Self { columns, centre, scale, .. } = self;
        let n_scores = parameters.len() / (columns.len() + 1);
        let (by_column, standardised_intercepts) = parameters.split_at(columns.len() * n_scores);
        let mut weights = Array2::zeros((n_scores, n_columns));
        let mut intercepts = Array1::from(standardised_intercepts.to_vec());
        for (index, standardised) in by_column.chunks(n_scores).enumerate() {
            for (score, weight) in standardised.iter().enumerate() {
                let weight = F::nearest(weight / scale[index]);
                weights[(score, columns[index])] = weight;
                intercepts[score] -= weight.widen() * centre[index];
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
