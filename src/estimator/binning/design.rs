//! The design matrix on which additive models and trees are trained, and its matrix-vector
//! products.
//!
//! The matrix has a row for each training row and a column for each *step*: a function that jumps
//! from 0 to +1 or to −1 (its *sign*) at a threshold. A row *passes* a step if its value, after the
//! attack, is at or above the threshold. The entry is then the step's sign, and otherwise 0. The
//! matrix is never formed. It is stored as one [`BinnedColumn`] for each column of the data, which
//! holds all the steps on that column. Below, "column" means such a column of the data.
//!
//! Threads divide the rows for a product, and the columns for a transposed product. No sum is split
//! between threads, so results are bit-identical on any number of them.

use std::ops::Range;

use super::column::{BinnedColumn, COLUMN_OVERHEAD, RowFactors, ScoreTables};
use crate::numeric::parallel;
use crate::numeric::simd::Histogram;
use crate::numeric::vector::sum;

/// The scores of this many rows fit in the L1 cache.
const CHUNK_ROWS: usize = 2048;
/// The minimum work in one thread's chunk of columns, in values.
const MIN_CHUNK_WORK: usize = 1 << 15;
/// Each chunk of rows pays [`COLUMN_OVERHEAD`] for each column. Chunks are made long enough that
/// their useful work is at least this many times that overhead.
const MIN_WORK_TO_OVERHEAD: usize = 4;

/// The binned training rows, with negative rows before positive rows. Steps are numbered
/// consecutively across the `columns`.
pub(crate) struct DesignMatrix<'a> {
    pub columns: Vec<BinnedColumn<'a>>,
    pub n_negative: usize,
    pub n_rows: usize,
}

impl DesignMatrix<'_> {
    /// Yields each column with the range of its steps' indices.
    pub fn step_ranges(&self) -> impl Iterator<Item = (&BinnedColumn<'_>, Range<usize>)> {
        self.columns.iter().scan(0, |end, column| {
            *end += column.steps.len();
            Some((column, *end - column.steps.len()..*end))
        })
    }

    /// The cost of one matrix-vector product, in values read.
    pub fn work(&self) -> usize {
        self.columns.iter().map(BinnedColumn::work).sum()
    }

    /// Returns the submatrix with the given `rows` and `steps`. Both lists must be increasing.
    pub fn select(&self, rows: &[usize], mut steps: &[usize]) -> DesignMatrix<'_> {
        let mut columns = Vec::new();
        for (column, span) in self.step_ranges() {
            let count = steps.iter().take_while(|&&step| step < span.end).count();
            if count > 0 {
                columns
                    .push(column.with_steps(steps[..count].iter().map(|step| step - span.start)));
                steps = &steps[count..];
            }
        }
        // Sparse columns need a map from each old row to its new index, or `u32::MAX` if dropped.
        let mut new_rows = Vec::new();
        if columns.iter().any(|column| column.sparsity.is_some()) {
            new_rows = vec![u32::MAX; self.n_rows];
            rows.iter().zip(0..).for_each(|(&row, index)| new_rows[row] = index);
        }
        let n_negative = rows.partition_point(|&row| row < self.n_negative);
        let mut copy = DesignMatrix { columns, n_negative, n_rows: rows.len() };
        let (work, chunk_length) = (copy.work(), copy.columns_per_chunk());
        parallel::map(copy.columns.chunks_mut(chunk_length), work, |columns| {
            columns.iter_mut().for_each(|column| column.keep_rows(rows, &new_rows));
        });
        copy
    }

    /// Writes each row's score under attack to `scores`: the matrix times the step `coefficients`,
    /// plus `offset`. Columns whose coefficients are all 0 are skipped.
    pub fn product(&self, coefficients: &[f64], offset: f64, scores: &mut [f64]) {
        let mut tables = ScoreTables::default();
        let in_use: Vec<_> = self
            .step_ranges()
            .filter_map(|(column, span)| {
                Some((column, column.scoring(&coefficients[span], &mut tables)?))
            })
            .collect();
        tables.pad();

        let work: usize = in_use.iter().map(|(column, _)| column.work()).sum();
        let max_chunks = work / (MIN_WORK_TO_OVERHEAD * COLUMN_OVERHEAD * in_use.len()).max(1);
        let chunk_length = CHUNK_ROWS.max(self.n_rows / max_chunks.max(1));
        let (negative, positive) = scores.split_at_mut(self.n_negative);
        let mut chunks = Vec::new();
        for (class, (start, scores)) in
            [(0, negative), (self.n_negative, positive)].into_iter().enumerate()
        {
            let class_chunks = (start..).step_by(chunk_length).zip(scores.chunks_mut(chunk_length));
            chunks.extend(class_chunks.map(|(first_row, scores)| (class, first_row, scores)));
        }
        parallel::map(chunks, work, |(class, first_row, scores)| {
            // Start at the all-zero row's score, because sparse columns add only differences.
            scores.fill(offset + tables.zero_row_scores[class]);
            for (column, scoring) in &in_use {
                column.add_scores(scoring, &tables, class, first_row, scores);
            }
        });
    }

    /// Multiplies the transposed matrix by `factors`, which has one entry for each row. For each
    /// step, the result is its sign times the sum of the factors of the rows that pass it.
    pub fn transposed_product(&self, factors: &[f64]) -> Vec<f64> {
        let (negative, positive) = factors.split_at(self.n_negative);
        let class_totals = [negative, positive].map(sum);
        let factors = RowFactors { all: factors, n_negative: self.n_negative, class_totals };
        let sums =
            parallel::map(self.columns.chunks(self.columns_per_chunk()), self.work(), |columns| {
                let mut histogram = Histogram::new();
                let mut sums = Vec::new();
                columns
                    .iter()
                    .for_each(|column| column.push_sums(&factors, &mut histogram, &mut sums));
                sums
            });
        sums.concat()
    }

    fn columns_per_chunk(&self) -> usize {
        self.columns.len().div_ceil((self.work() / MIN_CHUNK_WORK).max(1)).max(1)
    }
}
