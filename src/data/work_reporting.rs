//! A wrapper around a table that reports the work done on it to a callback. Any long computation
//! over the table can then show progress without its own instrumentation.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::row::Row;
use super::rows::{BLOCK, BoundedScore, ColumnVisitor, GatherRequest, Rows, ScoreCallback, Table};
use crate::forward::forward;

/// The estimated work per value, in multiply-adds, of code that reads rows one at a time, such as
/// certification.
const WORK_PER_VALUE_READ: usize = 16;

/// A callback that receives an amount of work, in multiply-adds, just before the work is done.
pub(crate) type WorkCallback = Arc<dyn Fn(usize) + Send + Sync>;

/// Wraps `rows` so that every pass over the table, or over a table derived from it, is reported to
/// `on_work`.
pub(crate) fn with_work_callback<'a>(rows: Table<'a>, on_work: WorkCallback) -> Table<'a> {
    Arc::new(ReportingRows { rows, on_work })
}

struct ReportingRows<'a> {
    rows: Table<'a>,
    on_work: WorkCallback,
}

impl ReportingRows<'_> {
    /// Reports the work of a pass over `n_rows` rows.
    fn report(&self, n_rows: usize) {
        let per_row = self.rows.work() / self.n_rows().max(1);
        (self.on_work)(n_rows * per_row + self.n_columns());
    }
}

impl Rows for ReportingRows<'_> {
    forward! { |this| this.rows;
        fn n_rows() -> usize;
        fn n_columns() -> usize;
        fn n_entries() -> usize;
        fn longest_row() -> usize;
        fn is_single_precision() -> bool;
        fn for_each_column_block(rows: &[usize], visit: &mut ColumnVisitor<'_>);
    }

    fn row<'s>(&'s self, row: usize, buffer: &'s mut Vec<f64>) -> Row<'s> {
        // To keep the callback's overhead low, only one row in every `BLOCK` reports, and it
        // reports the work of `BLOCK` rows.
        if row.is_multiple_of(BLOCK) {
            (self.on_work)(BLOCK * WORK_PER_VALUE_READ * (self.rows.entries_per_row() + 1));
        }
        self.rows.row(row, buffer)
    }

    fn scan(
        &self,
        selection: Option<&[usize]>,
        rows: Range<usize>,
        weights: &[f64],
        scores_to_factors: &mut ScoreCallback<'_>,
        sum: Option<&mut [f64]>,
    ) {
        self.report(rows.len());
        self.rows.scan(selection, rows, weights, scores_to_factors, sum);
    }

    fn scan_matrix(
        &self,
        rows: Range<usize>,
        weights: ArrayView2<'_, f64>,
        scores_to_factors: &mut ScoreCallback<'_>,
        sum: Option<&mut Array2<f64>>,
    ) {
        let mut report_and_forward = |block: Range<usize>, scores: &mut [f64]| {
            // Each score is one row times one weight vector, so it counts as a pass over one row.
            self.report(scores.len());
            scores_to_factors(block, scores);
        };
        self.rows.scan_matrix(rows, weights, &mut report_and_forward, sum);
    }

    fn column_squares(&self, factors: &[f64]) -> Vec<f64> {
        self.report(factors.len());
        self.rows.column_squares(factors)
    }

    fn bounded_scores(&self, rows: Range<usize>, weights: &[f64]) -> Vec<BoundedScore> {
        self.report(rows.len());
        self.rows.bounded_scores(rows, weights)
    }

    fn select_rows(&self, rows: &[usize]) -> Table<'_> {
        with_work_callback(self.rows.select_rows(rows), self.on_work.clone())
    }

    fn without_empty_columns(&self, max_empty: usize) -> Option<(Vec<usize>, Table<'_>)> {
        let (columns, rows) = self.rows.without_empty_columns(max_empty)?;
        Some((columns, with_work_callback(rows, self.on_work.clone())))
    }

    fn gather(&self, request: &GatherRequest<'_>) -> Table<'static> {
        self.report(request.rows.len());
        with_work_callback(self.rows.gather(request), self.on_work.clone())
    }
}
