//! Rows that report the work done on them, so that any long job over them can show progress.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::row::Row;
use super::rows::{BLOCK, Gather, Respond, Rows, Score, Table, VisitColumns};
use crate::forward::forward;

/// About what one who reads rows one by one, to certify them say, spends on each value.
const ROW_READER_WORK: usize = 16;

/// Is told of work, in multiply-adds, just before it is done.
pub(crate) type Watcher = Arc<dyn Fn(usize) + Send + Sync>;

/// The same rows, with every pass over them, or over a copy of them, reported to `watcher`.
pub(crate) fn watched<'a>(rows: Table<'a>, watcher: Watcher) -> Table<'a> {
    Arc::new(Watched { rows, watcher })
}

struct Watched<'a> {
    rows: Table<'a>,
    watcher: Watcher,
}

impl Watched<'_> {
    fn report(&self, n_rows: usize) {
        let per_row = self.rows.work() / self.n_rows().max(1);
        (self.watcher)(n_rows * per_row + self.n_columns());
    }
}

impl Rows for Watched<'_> {
    forward! { |watched| watched.rows;
        fn n_rows() -> usize;
        fn n_columns() -> usize;
        fn entries() -> usize;
        fn longest_row() -> usize;
        fn is_single_precision() -> bool;
        fn for_each_column_block(rows: &[usize], visit: &mut VisitColumns<'_>);
    }

    fn row<'s>(&'s self, row: usize, buffer: &'s mut Vec<f64>) -> Row<'s> {
        if row.is_multiple_of(BLOCK) {
            (self.watcher)(BLOCK * ROW_READER_WORK * (self.rows.entries_per_row() + 1));
        }
        self.rows.row(row, buffer)
    }

    fn scan(
        &self,
        selection: Option<&[usize]>,
        rows: Range<usize>,
        weights: &[f64],
        respond: &mut Respond<'_>,
        sum: Option<&mut [f64]>,
    ) {
        self.report(rows.len());
        self.rows.scan(selection, rows, weights, respond, sum);
    }

    fn scan_matrix(
        &self,
        rows: Range<usize>,
        weights: ArrayView2<'_, f64>,
        respond: &mut Respond<'_>,
        sum: Option<&mut Array2<f64>>,
    ) {
        let mut report_and_respond = |block: Range<usize>, scores: &mut [f64]| {
            self.report(scores.len());
            respond(block, scores);
        };
        self.rows.scan_matrix(rows, weights, &mut report_and_respond, sum);
    }

    fn column_squares(&self, factors: &[f64]) -> Vec<f64> {
        self.report(factors.len());
        self.rows.column_squares(factors)
    }

    fn bounded_scores(&self, rows: Range<usize>, weights: &[f64]) -> Vec<Score> {
        self.report(rows.len());
        self.rows.bounded_scores(rows, weights)
    }

    fn pick(&self, rows: &[usize]) -> Table<'_> {
        watched(self.rows.pick(rows), self.watcher.clone())
    }

    fn without_empty_columns(&self, least_empty: usize) -> Option<(Vec<usize>, Table<'_>)> {
        let (columns, rows) = self.rows.without_empty_columns(least_empty)?;
        Some((columns, watched(rows, self.watcher.clone())))
    }

    fn gather(&self, request: &Gather<'_>) -> Table<'static> {
        self.report(request.rows.len());
        watched(self.rows.gather(request), self.watcher.clone())
    }
}
