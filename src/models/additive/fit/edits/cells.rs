//! The cells of all columns, numbered in one sequence.

use crate::estimator::binning::Design;
use crate::numeric::order::sort_values;
use crate::threat::Attacker;

/// The cell that stands for a group with no level on. It scores 0, as each column does at 0.
pub(super) const NO_LEVEL: usize = 0;

pub(super) struct Cells {
    /// Those of the design, by increasing index.
    pub columns: Vec<CellColumn>,
    pub count: usize,
    pub n_steps: usize,
}

pub(super) struct CellColumn {
    pub index: usize,
    pub first_cell: usize,
    /// Rising and distinct. Those of a whole column are the least whole values of their cells.
    pub thresholds: Vec<f64>,
    /// For each step, its sign and the place of its threshold.
    steps: Vec<(f64, usize)>,
}

impl CellColumn {
    /// The number of thresholds that `value` has passed.
    #[inline]
    pub fn rank(&self, value: f64) -> usize {
        self.thresholds.partition_point(|&threshold| threshold <= value)
    }

    pub fn cells(&self) -> std::ops::Range<usize> {
        self.first_cell..self.first_cell + self.thresholds.len() + 1
    }
}

impl Cells {
    pub fn new(design: &Design<'_>, attacker: &Attacker) -> Self {
        let mut cells = Self { columns: Vec::new(), count: NO_LEVEL + 1, n_steps: 0 };
        for column in &design.columns {
            let is_whole = attacker.column(column.index).is_whole;
            let snap = |threshold: f64| if is_whole { threshold.ceil() } else { threshold };
            let mut thresholds: Vec<f64> =
                column.steps.iter().map(|step| snap(step.threshold)).collect();
            sort_values(&mut thresholds);
            thresholds.dedup();
            let place_of = |value: f64| thresholds.partition_point(|&other| other < value);
            let steps =
                column.steps.iter().map(|step| (step.sign(), place_of(snap(step.threshold))));
            let (index, first_cell, steps) = (column.index, cells.count, steps.collect());
            cells.n_steps += column.steps.len();
            cells.count += thresholds.len() + 1;
            cells.columns.push(CellColumn { index, first_cell, thresholds, steps });
        }
        cells
    }

    pub fn place_of(&self, column: usize) -> Option<usize> {
        self.columns.binary_search_by_key(&column, |column| column.index).ok()
    }

    /// Each cell's score, less that of its column at 0.
    pub fn scores(&self, heights: &[f64]) -> Vec<f64> {
        let mut scores = vec![0.0; self.count];
        let mut heights = heights.iter();
        for column in &self.columns {
            let scores = &mut scores[column.cells()];
            for (&(sign, place), height) in column.steps.iter().zip(&mut heights) {
                scores[place + 1] += sign * height;
            }
            (1..scores.len()).for_each(|cell| scores[cell] += scores[cell - 1]);
            let at_zero = scores[column.rank(0.0)];
            scores.iter_mut().for_each(|score| *score -= at_zero);
        }
        scores
    }

    /// The transpose of [`scores`](Self::scores): from a gradient by those to one by the heights.
    pub fn by_height(&self, mut by_cell: Vec<f64>) -> Vec<f64> {
        let mut by_height = Vec::with_capacity(self.n_steps);
        for column in &self.columns {
            let sums = &mut by_cell[column.cells()];
            sums[column.rank(0.0)] -= sums.iter().sum::<f64>();
            (1..sums.len()).rev().for_each(|cell| sums[cell - 1] += sums[cell]);
            by_height.extend(column.steps.iter().map(|&(sign, place)| sign * sums[place + 1]));
        }
        by_height
    }
}
