//! The binned training set of an additive model, and the scores and gradients computed on it.
//!
//! The design matrix has one column for each candidate step (decision stump). The entry is 0 for a
//! row below the step's threshold. For a row that *passes* (reaches) the threshold, it is +1 for an
//! upward step and −1 for a downward step. The parameters are the steps' coefficients, followed by
//! the intercept.
//!
//! The attack enters in one of two ways. Usually the rows are attacked once, before they are
//! binned. If the attacker must divide one budget among the input columns, the rows are binned
//! unchanged, and an *edit attacker* chooses which columns to change at each evaluation.

use std::ops::Range;

use super::edits::{EditAttacker, edit_norm_exponent};
use crate::data::Targets;
use crate::estimator::Task;
use crate::estimator::binning::{Binning, DesignMatrix, RowOrder, bin_rows};
use crate::numeric::float::Float;
use crate::numeric::pool::{BufferPool, PooledBuffer};
use crate::numeric::vector::{add_scaled, dot, sum, zip};

/// A `smoothing` (see `BinnedTrainingSet::scores`) so small that the edit attacker practically
/// makes the exact worst-case choice.
const NEGLIGIBLE_SMOOTHING: f64 = 1e-6;

/// Bins the task's rows in the given `order`. The thresholds are representable in `F`.
pub(super) fn bin_training_set<'a, F: Float>(
    task: &'a Task<'_>,
    order: &'a RowOrder,
) -> BinnedTrainingSet<'a> {
    let (targets, edit_exponent) = (task.targets.subset(&order.rows), edit_norm_exponent(task));
    let binning = edit_exponent.map_or(Binning::Additive, |_| Binning::AdditiveAgainstEdits);
    let design = bin_rows::<F>(task, order, &targets, binning);
    let edit_attacker = edit_exponent.map(|p| EditAttacker::new(task, p, order, &design));
    BinnedTrainingSet::new(design, targets, edit_attacker)
}

/// The design matrix with its labels and row weights. Rows of the negative class come first.
pub(super) struct BinnedTrainingSet<'a> {
    pub design: DesignMatrix<'static>,
    pub targets: Targets,
    /// The weighted mean of each step's column of the design matrix. Subtracting the means
    /// decorrelates the intercept from the coefficients.
    pub centres: Vec<f64>,
    /// The effective number of input columns. Each contributes the largest `4p(1 − p)` among its
    /// steps, where `p` is the fraction of rows that pass the step. A column with an even split
    /// counts as 1, and a column that is rarely non-zero as almost 0.
    pub effective_columns: f64,
    /// The attacker, if the columns share one budget. If `None`, the design matrix holds rows that
    /// are already attacked.
    pub edit_attacker: Option<EditAttacker<'a>>,
    /// Reusable buffers with one entry per row.
    pool: BufferPool,
}

impl<'a> BinnedTrainingSet<'a> {
    pub fn new(
        design: DesignMatrix<'static>,
        targets: Targets,
        edit_attacker: Option<EditAttacker<'a>>,
    ) -> Self {
        let pool = BufferPool::default();
        let mut weights = pool.take(design.n_rows);
        targets.write_weights(0..design.n_rows, &mut weights);
        let centres = design.transposed_product(&weights);
        drop(weights);
        let max_variance =
            |steps: Range<usize>| centres[steps].iter().copied().map(variance).fold(0.0, f64::max);
        let effective_columns =
            design.step_ranges().map(|(_, steps)| 4.0 * max_variance(steps)).sum();
        Self { design, targets, centres, effective_columns, edit_attacker, pool }
    }

    /// The variance over the rows of the indicator that a row passes the threshold of `step`.
    pub fn variance(&self, step: usize) -> f64 {
        variance(self.centres[step])
    }

    pub fn n_steps(&self) -> usize {
        self.centres.len()
    }

    /// A buffer with one entry per row.
    pub fn row_buffer(&self) -> PooledBuffer<'_> {
        self.pool.take(self.design.n_rows)
    }

    /// Each row's score under attack. An edit attacker splits its budget among changes whose
    /// effects on the score differ by less than `smoothing`, which makes the scores differentiable.
    pub fn scores(&self, parameters: &[f64], smoothing: f64) -> PooledBuffer<'_> {
        let mut scores = self.row_buffer();
        centred_product(&self.design, &self.centres, parameters, &mut scores);
        if let Some(edit_attacker) = &self.edit_attacker {
            add_scaled(&mut scores, 1.0, &edit_attacker.score_changes(parameters, smoothing));
        }
        scores
    }

    /// The gradient of `Σᵢ factors[i]·score[i]` with respect to the parameters.
    pub fn gradient(&self, parameters: &[f64], smoothing: f64, factors: &[f64]) -> Vec<f64> {
        let mut gradient = centred_transposed_product(&self.design, &self.centres, factors);
        if let Some(edit_attacker) = &self.edit_attacker {
            add_scaled(&mut gradient, 1.0, &edit_attacker.gradient(parameters, smoothing, factors));
        }
        gradient
    }

    /// The approximate cost of one call to [`scores`](Self::scores) or
    /// [`gradient`](Self::gradient).
    pub fn work(&self) -> usize {
        self.design.work() + self.edit_attacker.as_ref().map_or(0, EditAttacker::work)
    }

    /// Each row's margin under attack: its score, negated for the negative class. Without an edit
    /// attacker, this is a lower bound on the worst-case margin, because each step gets its own
    /// worst-case value, even if several steps test the same column.
    pub fn margins(&self, parameters: &[f64]) -> PooledBuffer<'_> {
        let mut margins = self.scores(parameters, NEGLIGIBLE_SMOOTHING);
        margins[..self.design.n_negative].iter_mut().for_each(|margin| *margin = -*margin);
        margins
    }
}

/// The variance `p(1 − p)` of a step's column of the design matrix, whose mean `centre` is `±p`.
fn variance(centre: f64) -> f64 {
    (centre.abs() * (1.0 - centre.abs())).max(0.0)
}

/// Writes `(design − centres)·coefficients + intercept` into `scores`.
pub(super) fn centred_product(
    design: &DesignMatrix<'_>,
    centres: &[f64],
    parameters: &[f64],
    scores: &mut [f64],
) {
    let (coefficients, intercept) = parameters.split_at(centres.len());
    design.product(coefficients, intercept[0] - dot(centres, coefficients), scores);
}

/// The transpose of [`centred_product`]: the gradient of `Σᵢ factors[i]·score[i]` with respect to
/// the coefficients and the intercept.
pub(super) fn centred_transposed_product(
    design: &DesignMatrix<'_>,
    centres: &[f64],
    factors: &[f64],
) -> Vec<f64> {
    let factor_sum = sum(factors);
    let mut gradient =
        zip(&design.transposed_product(factors), centres, |sum, centre| sum - centre * factor_sum);
    gradient.push(factor_sum);
    gradient
}
