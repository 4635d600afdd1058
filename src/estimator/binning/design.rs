//! The design matrix: ±1 where an attacked row passes a rising or a falling step, and else 0.
//!
//! Threads share out rows for a product and columns for a transposed one. So no sum is ever split,
//! and the bits do not depend on how many there are.

use std::ops::Range;

use super::column::{BinnedColumn, Factors, Tables, VISIT_WORK};
use crate::numeric::parallel;
use crate::numeric::simd::Histogram;
use crate::numeric::vector::sum;

/// The scores of this many rows stay in the core's fastest cache.
const CHUNK_ROWS: usize = 2048;
/// The least work in a thread's share of the columns.
const CHUNK_WORK: usize = 1 << 15;
/// A chunk of rows is long enough that the mean column has several visits' worth of values in it.
const VISITS_PER_CHUNK: usize = 4;

/// Its rows are the negative ones and then the positive ones. Its steps are the columns', in turn.
pub(crate) struct Design<'a> {
    pub columns: Vec<BinnedColumn<'a>>,
    pub n_negative: usize,
    pub n_rows: usize,
}

impl Design<'_> {
    /// Each column with the places of its steps.
    pub fn spans(&self) -> impl Iterator<Item = (&BinnedColumn<'_>, Range<usize>)> {
        self.columns.iter().scan(0, |end, column| {
            *end += column.steps.len();
            Some((column, *end - column.steps.len()..*end))
        })
    }

    /// The cost of a product.
    pub fn work(&self) -> usize {
        self.columns.iter().map(BinnedColumn::work).sum()
    }

    /// A copy of some `rows`, with some `steps`. Both lists increase.
    pub fn select(&self, rows: &[usize], mut steps: &[usize]) -> Design<'_> {
        let mut columns = Vec::new();
        for (column, span) in self.spans() {
            let count = steps.iter().take_while(|&&step| step < span.end).count();
            if count > 0 {
                columns
                    .push(column.with_steps(steps[..count].iter().map(|step| step - span.start)));
                steps = &steps[count..];
            }
        }
        let mut new_rows = Vec::new();
        if columns.iter().any(|column| column.sparsity.is_some()) {
            new_rows = vec![u32::MAX; self.n_rows];
            rows.iter().zip(0..).for_each(|(&row, place)| new_rows[row] = place);
        }
        let n_negative = rows.partition_point(|&row| row < self.n_negative);
        let mut copy = Design { columns, n_negative, n_rows: rows.len() };
        let (work, length) = (copy.work(), copy.columns_per_chunk());
        parallel::map(copy.columns.chunks_mut(length), work, |columns| {
            columns.iter_mut().for_each(|column| column.keep_rows(rows, &new_rows));
        });
        copy
    }

    /// Writes each row's score as attacked, from the steps' `heights` and an `offset`. Only the
    /// columns in use are read.
    pub fn product(&self, heights: &[f64], offset: f64, scores: &mut [f64]) {
        let mut tables = Tables::default();
        let in_use: Vec<_> = self
            .spans()
            .filter_map(|(column, span)| {
                Some((column, column.scoring(&heights[span], &mut tables)?))
            })
            .collect();
        tables.pad();

        let work: usize = in_use.iter().map(|(column, _)| column.work()).sum();
        let most_chunks = work / (VISITS_PER_CHUNK * VISIT_WORK * in_use.len()).max(1);
        let length = CHUNK_ROWS.max(self.n_rows / most_chunks.max(1));
        let (negative, positive) = scores.split_at_mut(self.n_negative);
        let mut chunks = Vec::new();
        for (class, (start, scores)) in
            [(0, negative), (self.n_negative, positive)].into_iter().enumerate()
        {
            let pieces = (start..).step_by(length).zip(scores.chunks_mut(length));
            chunks.extend(pieces.map(|(first_row, scores)| (class, first_row, scores)));
        }
        parallel::map(chunks, work, |(class, first_row, scores)| {
            scores.fill(offset + tables.unstored[class]);
            for (column, scoring) in &in_use {
                column.add_scores(scoring, &tables, class, first_row, scores);
            }
        });
    }

    /// For each step, its sign times the sum of the `factors` of the rows that pass it.
    pub fn transposed_product(&self, factors: &[f64]) -> Vec<f64> {
        let (negative, positive) = factors.split_at(self.n_negative);
        let class_totals = [negative, positive].map(sum);
        let factors = Factors { all: factors, n_negative: self.n_negative, class_totals };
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
        self.columns.len().div_ceil((self.work() / CHUNK_WORK).max(1)).max(1)
    }
}
