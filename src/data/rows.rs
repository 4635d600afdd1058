//! The [`Rows`] trait, a common interface to dense and sparse tables of `f32` or `f64`, and the
//! parallel passes over rows that are built on it.
//!
//! A pass divides the rows into *chunks*, each of which is one job for a thread. A chunk is
//! processed in *blocks* that fit in the cache. A row's *score* is its dot product with a weight
//! vector, and *work* is an estimate of cost in multiply-adds.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::row::Row;
use crate::error::{Error, Result};
use crate::numeric::parallel;
use crate::numeric::vector::add_scaled;

/// The maximum number of rows in a block.
pub(crate) const BLOCK: usize = 256;
/// The fixed cost of a row in a pass, in multiply-adds, on top of one per stored value.
const ROW_OVERHEAD: usize = 16;
/// The minimum work in a chunk, in multiply-adds.
const MIN_CHUNK_WORK: usize = 1 << 16;
const MAX_CHUNKS: usize = 64;
/// The approximate number of values that one batch of `try_for_each_batch` may produce. It bounds
/// the memory that the results take.
const BATCH_RESULT_VALUES: usize = 1 << 21;

/// A callback that receives a batch of rows, and the range of the full table that the batch covers.
type BatchJob<'a> = dyn FnMut(&dyn Rows, Range<usize>) -> Result<()> + 'a;

/// A shared, reference-counted table.
pub type Table<'a> = Arc<dyn Rows + 'a>;

/// A callback that receives the index range and the scores of a block of rows. It overwrites each
/// score with the factor that the row gets in a weighted sum of rows. For a gradient, the factor is
/// the derivative of the loss with respect to the score.
pub type ScoreCallback<'a> = dyn FnMut(Range<usize>, &mut [f64]) + 'a;

/// A callback that receives a block of columns, and returns `Break` to stop early.
pub type ColumnVisitor<'a> = dyn FnMut(&[StoredColumn<'_>]) -> ControlFlow<()> + 'a;

/// A dense or sparse table with at least one column.
pub trait Rows: Send + Sync {
    fn n_rows(&self) -> usize;

    fn n_columns(&self) -> usize;

    /// The number of stored values.
    fn n_entries(&self) -> usize;

    /// The largest number of values stored in any row.
    fn longest_row(&self) -> usize {
        self.n_columns()
    }

    /// Whether the values are stored as `f32`, in which case a pass may also compute in `f32`.
    fn is_single_precision(&self) -> bool;

    /// The stored values of one row as `f64`. `buffer` holds them if they have to be copied.
    fn row<'s>(&'s self, row: usize, buffer: &'s mut Vec<f64>) -> Row<'s>;

    /// Computes the scores `xᵢ·weights` of `rows`, and optionally a weighted sum of those rows, in
    /// one pass.
    ///
    /// For each block, `scores_to_factors` replaces the scores with factors `fᵢ`. Then `Σ fᵢ·xᵢ` is
    /// added to `sum` while the block is still in the cache. If `selection` is given, `rows` and
    /// the block ranges index into `selection` instead of the table.
    fn scan(
        &self,
        selection: Option<&[usize]>,
        rows: Range<usize>,
        weights: &[f64],
        scores_to_factors: &mut ScoreCallback<'_>,
        sum: Option<&mut [f64]>,
    );

    /// Like [`scan`](Self::scan), with several scores per row. `weights` and `sum` have shape
    /// `(n_columns, n_scores)`, and the scores of a block have shape `(block length, n_scores)`.
    /// All three matrices are row-major.
    fn scan_matrix(
        &self,
        rows: Range<usize>,
        weights: ArrayView2<'_, f64>,
        scores_to_factors: &mut ScoreCallback<'_>,
        sum: Option<&mut Array2<f64>>,
    );

    /// `Σ factors[i]·xᵢⱼ²` for each column `j`.
    fn column_squares(&self, factors: &[f64]) -> Vec<f64>;

    /// Each row's score in `f64`, with a bound on its rounding error that ignores underflow.
    fn bounded_scores(&self, rows: Range<usize>, weights: &[f64]) -> Vec<BoundedScore>;

    /// A table of the given `rows`, in the given order. Dense values are borrowed, not copied.
    fn select_rows(&self, rows: &[usize]) -> Table<'_>;

    /// Drops the columns in which no row stores a value, and returns the indices of the remaining
    /// columns with the narrower table. Returns `None` if at most `max_empty` columns are empty, or
    /// if every column is empty.
    fn without_empty_columns(&self, _max_empty: usize) -> Option<(Vec<usize>, Table<'_>)> {
        None
    }

    /// A compact, standardised copy of some rows and columns.
    fn gather(&self, request: &GatherRequest<'_>) -> Table<'static>;

    /// Transposes the given `rows`, and passes their columns to `visit` in order, a block at a
    /// time. Columns with no stored values are skipped. There must be from 1 to 2³² rows.
    fn for_each_column_block(&self, rows: &[usize], visit: &mut ColumnVisitor<'_>);
}

/// The stored values of one column, for the list of rows given to [`Rows::for_each_column_block`].
#[derive(Clone, Copy, Debug)]
pub struct StoredColumn<'a> {
    /// The index of the column in the table.
    pub index: usize,
    /// For each value, the index of its row in the list of rows, in ascending order. `None` if
    /// every row stores a value.
    pub row_indices: Option<&'a [u32]>,
    pub values: &'a [f64],
}

/// A floating-point score with a bound on its rounding error: the exact score lies within `error`
/// of `value`.
#[derive(Clone, Copy, Debug)]
pub struct BoundedScore {
    pub value: f64,
    pub error: f64,
}

impl BoundedScore {
    /// A score whose relative error bound reaches this limit is recomputed with exact arithmetic.
    const MAX_RELATIVE_ERROR: f64 = 2e-11;

    /// Wraps a sum that was computed exactly and then rounded. That rounding errs by at most
    /// `4·EPSILON` of the sum, or by the smallest subnormal number. Returns `None` if the sum
    /// overflowed.
    pub(crate) fn from_exact_sum(value: f64) -> Option<Self> {
        value
            .is_finite()
            .then(|| Self { value, error: 4.0 * f64::EPSILON * value.abs() + f64::from_bits(1) })
    }

    /// Adds an intercept to a dot product. The error bound grows by the rounding error of the
    /// addition, and by `MIN_POSITIVE` to cover any terms of the dot product that underflowed.
    #[inline]
    pub(crate) fn plus_intercept(self, intercept: f64) -> Self {
        let value = self.value + intercept;
        Self { value, error: self.error + f64::EPSILON * value.abs() + f64::MIN_POSITIVE }
    }

    /// Whether the score is finite and accurate enough to use without exact recomputation.
    #[inline]
    pub(crate) fn is_accurate(self) -> bool {
        self.error < Self::MAX_RELATIVE_ERROR * self.value.abs() && self.value.is_finite()
    }
}

/// Describes the copy that [`Rows::gather`] makes. Each value `x` becomes `(x − shift)·factor`,
/// clamped to ±[`GatherRequest::MAX_MAGNITUDE`].
#[derive(Clone)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct GatherRequest<'a> {
    /// The rows to copy.
    pub rows: &'a [usize],
    /// The columns to copy, in ascending order. There must be at least one.
    pub columns: &'a [usize],
    /// The value to subtract, for each entry of `columns`.
    pub shift: Vec<f64>,
    /// The factor to multiply by after the shift, for each entry of `columns`.
    pub factor: Vec<f64>,
    /// An optional final transformation of each stored value. It is called as
    /// `adjust(source row, index into columns, standardised value)`.
    pub adjust: Option<&'a (dyn Fn(usize, usize, f64) -> f64 + Sync)>,
    pub precision: Precision,
}

/// The float type of a copied table: `f32` or `f64`.
#[derive(Clone, Copy, Debug)]
pub enum Precision {
    Single,
    Double,
}

impl GatherRequest<'_> {
    /// The largest magnitude of a standardised value. A sum of squares of such values over many
    /// rows still fits in an `f32`.
    pub const MAX_MAGNITUDE: f64 = 1e15;

    #[inline(always)]
    pub fn standardise(value: f64, shift: f64, factor: f64) -> f64 {
        ((value - shift) * factor).clamp(-Self::MAX_MAGNITUDE, Self::MAX_MAGNITUDE)
    }
}

/// Concatenates the results of all chunks, or returns the first error. `length` is the expected
/// total length.
fn concatenate_results<T>(length: usize, chunks: Vec<Result<Vec<T>>>) -> Result<Vec<T>> {
    let mut all = Vec::with_capacity(length);
    for chunk in chunks {
        all.append(&mut chunk?);
    }
    Ok(all)
}

impl dyn Rows + '_ {
    /// The mean number of values that a row stores, rounded down.
    pub fn entries_per_row(&self) -> usize {
        self.n_entries() / self.n_rows().max(1)
    }

    pub fn dense_row(&self, row: usize) -> Vec<f64> {
        self.row(row, &mut Vec::new()).to_dense(self.n_columns())
    }

    /// The cost of one pass, in multiply-adds.
    pub fn work(&self) -> usize {
        self.n_entries() + ROW_OVERHEAD * self.n_rows()
    }

    /// Runs `job` in parallel on consecutive chunks of rows, and returns one result per chunk. The
    /// chunk boundaries depend only on the size of the table, so results that are combined in order
    /// are bit-identical for any number of threads.
    pub fn map_chunks<T: Send>(&self, job: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
        self.map_chunks_of(self.n_rows(), job)
    }

    /// Runs `job` on chunks of `0..n_rows` and concatenates the results, or returns the first
    /// error.
    pub fn try_map_chunks<T: Send>(
        &self,
        n_rows: usize,
        job: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        concatenate_results(n_rows, self.map_chunks_of(n_rows, job))
    }

    /// Like `map_chunks`, but divides `0..n_rows`. Use it to iterate over a
    /// list of `n_rows` selected rows.
    pub fn map_chunks_of<T: Send>(
        &self,
        n_rows: usize,
        job: impl Fn(Range<usize>) -> T + Sync,
    ) -> Vec<T> {
        // Passing a trait object avoids compiling `parallel::map` again for each closure type.
        parallel::map(
            self.chunks(n_rows),
            self.work_for_rows(n_rows),
            &job as &(dyn Fn(_) -> T + Sync),
        )
    }

    /// Runs `job` on one batch of rows after another, to bound memory. `results_per_row` is roughly
    /// how many values `job` produces per row. The row index in an error is converted from the
    /// batch's numbering to the full table's.
    pub fn try_for_each_batch(&self, results_per_row: usize, job: &mut BatchJob<'_>) -> Result<()> {
        let (n_rows, batch_rows) = (self.n_rows(), BATCH_RESULT_VALUES.div_ceil(results_per_row));
        if n_rows <= batch_rows {
            return job(self, 0..n_rows);
        }
        (0..n_rows).step_by(batch_rows).try_for_each(|start| {
            let batch = start..n_rows.min(start + batch_rows);
            let rows: Vec<usize> = batch.clone().collect();
            job(&*self.select_rows(&rows), batch).map_err(|error| error.with_original_rows(&rows))
        })
    }

    /// The chunks that `map_chunks_of` uses for `n_rows` rows.
    pub fn chunks(&self, n_rows: usize) -> impl Iterator<Item = Range<usize>> {
        self.chunks_for_work(n_rows, self.work_for_rows(n_rows))
    }

    fn chunks_for_work(&self, n_rows: usize, work: usize) -> impl Iterator<Item = Range<usize>> {
        // A chunk may allocate one value per column, so its work must be several times the number
        // of columns to make that cost small.
        let n_chunks = (work / MIN_CHUNK_WORK.max(4 * self.n_columns())).clamp(1, MAX_CHUNKS);
        // The SIMD kernels process eight rows at a time.
        let length = n_rows.div_ceil(n_chunks).next_multiple_of(8).max(8);
        (0..n_rows).step_by(length).map(move |start| start..n_rows.min(start + length))
    }

    fn work_for_rows(&self, n_rows: usize) -> usize {
        n_rows * (self.entries_per_row() + ROW_OVERHEAD)
    }

    /// Computes scores and a weighted sum of rows in one parallel pass, as a loss and its gradient
    /// require.
    ///
    /// For each block, `scores_to_factors` replaces the scores `xᵢ·weights` with factors `fᵢ`. It
    /// may also update a per-chunk state `S`, such as a running loss. Returns `Σ fᵢ·xᵢ` and the
    /// state of each chunk.
    pub fn fused_pass<S: Default + Send>(
        &self,
        weights: &[f64],
        scores_to_factors: impl Fn(&mut S, Range<usize>, &mut [f64]) + Sync,
    ) -> (Vec<f64>, Vec<S>) {
        self.fused_pass_selected(None, weights, scores_to_factors)
    }

    /// Like `fused_pass`, but only over the rows in `selection` if it is given.
    /// The ranges passed to `scores_to_factors` then index into `selection`.
    pub fn fused_pass_selected<S: Default + Send>(
        &self,
        selection: Option<&[usize]>,
        weights: &[f64],
        scores_to_factors: impl Fn(&mut S, Range<usize>, &mut [f64]) + Sync,
    ) -> (Vec<f64>, Vec<S>) {
        let chunks = self.map_chunks_of(selection.map_or(self.n_rows(), <[_]>::len), |rows| {
            let (mut sum, mut state) = (vec![0.0; self.n_columns()], S::default());
            let mut scores_to_factors =
                |block, scores: &mut [f64]| scores_to_factors(&mut state, block, scores);
            self.scan(selection, rows, weights, &mut scores_to_factors, Some(&mut sum));
            (sum, state)
        });
        let (mut total, mut states) = (vec![0.0; self.n_columns()], Vec::new());
        for (sum, state) in chunks {
            add_scaled(&mut total, 1.0, &sum);
            states.push(state);
        }
        (total, states)
    }

    /// The score `xᵢ·weights` of every row. It may be computed in `f32` if the table is `f32`.
    pub fn scores(&self, weights: &[f64]) -> Vec<f64> {
        self.map_chunks(|rows| {
            let mut all = Vec::with_capacity(rows.len());
            self.scan(None, rows, weights, &mut |_, scores| all.extend_from_slice(scores), None);
            all
        })
        .concat()
    }

    /// For each of `request.columns`, the `(row, standardised value)` pairs whose value is not
    /// zero. All rows are read, so `request.rows` is ignored. To save memory, each thread copies
    /// only one chunk at a time.
    pub fn non_zero_entries(&self, request: &GatherRequest<'_>) -> Vec<Vec<(usize, f64)>> {
        let chunks = self.map_chunks(|chunk| {
            let rows: Vec<usize> = chunk.collect();
            let copy = self.gather(&GatherRequest { rows: &rows, ..request.clone() });
            let mut found = Vec::new();
            let mut buffer = Vec::new();
            for (index, &row) in rows.iter().enumerate() {
                let entries =
                    copy.row(index, &mut buffer).entries().filter(|&(_, value)| value != 0.0);
                found.extend(entries.map(|(column_index, value)| (column_index, row, value)));
            }
            found
        });
        let mut columns = vec![Vec::new(); request.columns.len()];
        for (column_index, row, value) in chunks.into_iter().flatten() {
            columns[column_index].push((row, value));
        }
        columns
    }

    /// Calls `job(index, row)` on every row in parallel, and returns the results or the first
    /// error.
    pub fn try_map_rows<T: Send>(
        &self,
        job: impl Fn(usize, Row<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.try_map_costly_rows(0, job)
    }

    /// Like `try_map_rows`, for a `job` that costs `work_per_row`
    /// multiply-adds per row in addition to reading the row.
    pub fn try_map_costly_rows<T: Send>(
        &self,
        work_per_row: usize,
        job: impl Fn(usize, Row<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let work = self
            .work_for_rows(self.n_rows())
            .saturating_add(work_per_row.saturating_mul(self.n_rows()));
        let map_chunk = |rows: Range<usize>| {
            let mut buffer = Vec::new();
            rows.map(|row| job(row, self.row(row, &mut buffer))).collect()
        };
        concatenate_results(
            self.n_rows(),
            parallel::map(
                self.chunks_for_work(self.n_rows(), work),
                work,
                &map_chunk as &(dyn Fn(_) -> _ + Sync),
            ),
        )
    }

    /// Runs `check` on every row, and returns the first error.
    pub fn check_rows(&self, check: impl Fn(usize, Row<'_>) -> Result<()> + Sync) -> Result<()> {
        self.try_map_rows(check).map(drop)
    }

    pub fn check_finite(&self) -> Result<()> {
        // With zero weights, a row scores 0 unless it contains NaN or an infinity. So the fast
        // scoring kernel serves as a first check, and the rows are searched only if that check
        // fails.
        let zeros = vec![0.0; self.n_columns()];
        let is_finite = self.map_chunks(|rows| {
            let mut is_finite = true;
            self.scan(
                None,
                rows,
                &zeros,
                &mut |_, scores| scores.iter().for_each(|&score| is_finite &= score == 0.0),
                None,
            );
            is_finite
        });
        if is_finite.contains(&false) {
            self.check_rows(|row, values| values.check_finite(row))
        } else {
            Ok(())
        }
    }

    pub fn check_not_infinite(&self) -> Result<()> {
        self.check_rows(|row, values| values.check_not_infinite(row))
    }

    /// Whether every value is 0 or 1.
    pub fn is_binary(&self) -> bool {
        let chunks = self.map_chunks(|mut rows| {
            let mut buffer = Vec::new();
            rows.all(|row| {
                self.row(row, &mut buffer).values.iter().all(|&value| value == 0.0 || value == 1.0)
            })
        });
        !chunks.contains(&false)
    }

    pub fn check_not_empty(&self) -> Result<()> {
        if self.n_rows() == 0 {
            Err(Error::Empty { rows: 0, columns: self.n_columns() })
        } else {
            Ok(())
        }
    }
}
