//! Maps an additive model's coefficients to a score for each interval of each column, and maps
//! gradients back. Training uses these scores when the attacker divides one total budget among the
//! columns, as under ℓ1.
//!
//! A column's function is a weighted sum of *steps* (decision stumps). Their thresholds split the
//! column's values into intervals, and an attack moves a value from one interval to another. The
//! intervals of all columns are numbered in one sequence, by a *global index*.

use crate::estimator::binning::DesignMatrix;
use crate::numeric::order::sort_values;
use crate::threat::Attacker;

/// The reserved interval index for a one-hot group whose columns are all 0. Its score is always 0.
pub(super) const ALL_ZEROS_INTERVAL: usize = 0;

/// The intervals of every column that has candidate steps.
pub(super) struct IntervalTable {
    /// The input columns that have candidate steps, by increasing column index.
    pub columns: Vec<ColumnIntervals>,
    pub n_intervals: usize,
    pub n_steps: usize,
}

pub(super) struct ColumnIntervals {
    /// The column's index in the training table.
    pub index: usize,
    /// The global index of the column's lowest interval.
    pub first_interval: usize,
    /// Strictly increasing. In an integer column, each threshold is rounded up to an integer.
    pub thresholds: Vec<f64>,
    /// For each step, its sign (1 if it rises, −1 if it falls) and its index in `thresholds`.
    steps: Vec<(f64, usize)>,
}

impl ColumnIntervals {
    /// The number of thresholds at or below `value`, which is its interval's index within the
    /// column.
    #[inline]
    pub fn local_interval(&self, value: f64) -> usize {
        self.thresholds.partition_point(|&threshold| threshold <= value)
    }

    /// The global indices of the column's intervals.
    pub fn intervals(&self) -> std::ops::Range<usize> {
        self.first_interval..self.first_interval + self.thresholds.len() + 1
    }
}

impl IntervalTable {
    pub fn new(design: &DesignMatrix<'_>, attacker: &Attacker) -> Self {
        let mut table =
            Self { columns: Vec::new(), n_intervals: ALL_ZEROS_INTERVAL + 1, n_steps: 0 };
        for column in &design.columns {
            let is_integer = attacker.column(column.index).is_integer;
            let snap = |threshold: f64| if is_integer { threshold.ceil() } else { threshold };
            let mut thresholds: Vec<f64> =
                column.steps.iter().map(|step| snap(step.threshold)).collect();
            sort_values(&mut thresholds);
            thresholds.dedup();
            let index_of = |value: f64| thresholds.partition_point(|&other| other < value);
            let steps =
                column.steps.iter().map(|step| (step.sign(), index_of(snap(step.threshold))));
            let (index, first_interval, steps) = (column.index, table.n_intervals, steps.collect());
            table.n_steps += column.steps.len();
            table.n_intervals += thresholds.len() + 1;
            table.columns.push(ColumnIntervals { index, first_interval, thresholds, steps });
        }
        table
    }

    /// The index in `columns` of the training table's `column`, or `None` if it has no steps.
    pub fn find_column(&self, column: usize) -> Option<usize> {
        self.columns.binary_search_by_key(&column, |column| column.index).ok()
    }

    /// The interval that contains the value 1 of the one-hot `column`. If the model has no
    /// thresholds on the column, the level scores the same as all zeros, and gets
    /// `ALL_ZEROS_INTERVAL`.
    pub fn level_interval(&self, column: usize) -> usize {
        let interval =
            |column: &ColumnIntervals| column.first_interval + column.local_interval(1.0);
        self.find_column(column)
            .map_or(ALL_ZEROS_INTERVAL, |column_index| interval(&self.columns[column_index]))
    }

    /// The score of each interval, relative to the score of its column at 0.
    pub fn scores(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut scores = vec![0.0; self.n_intervals];
        let mut coefficients = coefficients.iter();
        for column in &self.columns {
            let scores = &mut scores[column.intervals()];
            for (&(sign, threshold_index), coefficient) in
                column.steps.iter().zip(&mut coefficients)
            {
                scores[threshold_index + 1] += sign * coefficient;
            }
            (1..scores.len()).for_each(|interval| scores[interval] += scores[interval - 1]);
            let at_zero = scores[column.local_interval(0.0)];
            scores.iter_mut().for_each(|score| *score -= at_zero);
        }
        scores
    }

    /// Converts a gradient with respect to the interval scores into a gradient with respect to the
    /// coefficients. This is the transpose of the linear map [`scores`](Self::scores).
    pub fn coefficient_gradient(&self, mut interval_gradient: Vec<f64>) -> Vec<f64> {
        let mut gradient = Vec::with_capacity(self.n_steps);
        for column in &self.columns {
            let sums = &mut interval_gradient[column.intervals()];
            // Transpose the two operations of `scores`, in reverse order: subtracting the score at
            // 0, and the cumulative sum.
            sums[column.local_interval(0.0)] -= sums.iter().sum::<f64>();
            (1..sums.len()).rev().for_each(|interval| sums[interval - 1] += sums[interval]);
            gradient.extend(
                column
                    .steps
                    .iter()
                    .map(|&(sign, threshold_index)| sign * sums[threshold_index + 1]),
            );
        }
        gradient
    }
}
