//! One interface over dense and sparse rows of either float type, and the passes built on it.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::row::Row;
use crate::error::{Error, Result};
use crate::numeric::parallel;
use crate::numeric::vector::add_scaled;

/// The most rows that a pass hands over at once.
pub(crate) const BLOCK: usize = 256;
/// What a row costs a pass besides its entries, counted in entries.
const ROW_OVERHEAD: usize = 16;
/// The least work in a chunk, the share of a pass that one thread takes at a time.
const CHUNK_WORK: usize = 1 << 16;
const MAX_CHUNKS: usize = 64;
/// A batch of rows has about this many cells of results under way.
const BATCH_CELLS: usize = 1 << 21;

/// It is given some rows, and their places in the table.
type BatchJob<'a> = dyn FnMut(&dyn Rows, Range<usize>) -> Result<()> + 'a;

/// Rows that several owners share.
pub type Table<'a> = Arc<dyn Rows + 'a>;

/// Turns the scores of a block of rows into the factors by which those rows are summed.
pub type Respond<'a> = dyn FnMut(Range<usize>, &mut [f64]) + 'a;

/// Takes a block of columns, and says whether to go on.
pub type VisitColumns<'a> = dyn FnMut(&[Column<'_>]) -> ControlFlow<()> + 'a;

/// Storage for a matrix with at least one column.
pub trait Rows: Send + Sync {
    fn n_rows(&self) -> usize;

    fn n_columns(&self) -> usize;

    /// The number of stored values.
    fn entries(&self) -> usize;

    /// The most values that a row stores.
    fn longest_row(&self) -> usize {
        self.n_columns()
    }

    /// Whether values are stored, and scanned, as `f32`.
    fn is_single_precision(&self) -> bool;

    /// One row's stored values, widened into `buffer`.
    fn row<'s>(&'s self, row: usize, buffer: &'s mut Vec<f64>) -> Row<'s>;

    /// Scores `rows` block by block and, while a block is in cache, adds its rows to `sum`, each
    /// times the factor that `respond` leaves in place of its score. Given a `selection`, `rows`
    /// and the blocks are places in that list.
    fn scan(
        &self,
        selection: Option<&[usize]>,
        rows: Range<usize>,
        weights: &[f64],
        respond: &mut Respond<'_>,
        sum: Option<&mut [f64]>,
    );

    /// As [`scan`](Self::scan), for `weights` that have a row for each column of the table. A
    /// block's scores come row by row, and `sum` has the shape of `weights`. Both are in standard
    /// layout.
    fn scan_matrix(
        &self,
        rows: Range<usize>,
        weights: ArrayView2<'_, f64>,
        respond: &mut Respond<'_>,
        sum: Option<&mut Array2<f64>>,
    );

    /// `Σ factors[i]·xᵢⱼ²` for each column `j`.
    fn column_squares(&self, factors: &[f64]) -> Vec<f64>;

    /// Each row's score in `f64`, with a bound on its rounding error that ignores underflow.
    fn bounded_scores(&self, rows: Range<usize>, weights: &[f64]) -> Vec<Score>;

    /// A table of some of the rows. Dense values are not copied.
    fn pick(&self, rows: &[usize]) -> Table<'_>;

    /// The columns in which some row stores a value, and the rows with only those, if that leaves
    /// out more than `least_empty` but not all.
    fn without_empty_columns(&self, _least_empty: usize) -> Option<(Vec<usize>, Table<'_>)> {
        None
    }

    /// A compact, standardised copy of some rows and columns.
    fn gather(&self, request: &Gather<'_>) -> Table<'static>;

    /// Transposes `rows`, of which there are from 1 to 2³², and hands over their columns in order,
    /// a few at a time. Columns that store nothing are left out.
    fn for_each_column_block(&self, rows: &[usize], visit: &mut VisitColumns<'_>);
}

/// The stored values of one column, in a list of rows.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    pub index: usize,
    /// The values' increasing places in that list, or `None` if every row has one.
    pub places: Option<&'a [u32]>,
    pub values: &'a [f64],
}

/// A computed score, which lies within `error` of the true one.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub value: f64,
    pub error: f64,
}

impl Score {
    /// A score whose error bound is more than this share of it is computed again, exactly.
    const DOUBTFUL: f64 = 2e-11;

    /// The result of an exact sum, unless it overflowed.
    pub(crate) fn rounded(value: f64) -> Option<Self> {
        value
            .is_finite()
            .then(|| Self { value, error: 4.0 * f64::EPSILON * value.abs() + f64::from_bits(1) })
    }

    /// Adds an intercept to a product. The bound then covers terms that underflowed too.
    #[inline]
    pub(crate) fn plus(self, intercept: f64) -> Self {
        let value = self.value + intercept;
        Self { value, error: self.error + f64::EPSILON * value.abs() + f64::MIN_POSITIVE }
    }

    #[inline]
    pub(crate) fn is_accurate(self) -> bool {
        self.error < Self::DOUBTFUL * self.value.abs() && self.value.is_finite()
    }
}

/// What [`Rows::gather`] copies: `(x − shift)·factor`, held within ±[`Gather::LARGEST`].
#[derive(Clone)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct Gather<'a> {
    pub rows: &'a [usize],
    /// Increasing and not empty.
    pub columns: &'a [usize],
    /// One for each of `columns`.
    pub shift: Vec<f64>,
    /// One for each of `columns`.
    pub factor: Vec<f64>,
    /// Maps a row of the source, a position in `columns` and a standardised value to what is
    /// stored.
    pub adjust: Option<&'a (dyn Fn(usize, usize, f64) -> f64 + Sync)>,
    pub precision: Precision,
}

/// The float type of a copy.
#[derive(Clone, Copy, Debug)]
pub enum Precision {
    Single,
    Double,
}

impl Gather<'_> {
    /// Its square, times many rows, still fits an `f32`.
    pub const LARGEST: f64 = 1e15;

    #[inline(always)]
    pub fn standardise(value: f64, shift: f64, factor: f64) -> f64 {
        ((value - shift) * factor).clamp(-Self::LARGEST, Self::LARGEST)
    }
}

fn join<T>(length: usize, chunks: Vec<Result<Vec<T>>>) -> Result<Vec<T>> {
    let mut all = Vec::with_capacity(length);
    for chunk in chunks {
        all.append(&mut chunk?);
    }
    Ok(all)
}

impl dyn Rows + '_ {
    /// The mean number of values that a row stores, rounded down.
    pub fn entries_per_row(&self) -> usize {
        self.entries() / self.n_rows().max(1)
    }

    pub fn dense_row(&self, row: usize) -> Vec<f64> {
        self.row(row, &mut Vec::new()).to_dense(self.n_columns())
    }

    /// The cost of one pass, in multiply-adds.
    pub fn work(&self) -> usize {
        self.entries() + ROW_OVERHEAD * self.n_rows()
    }

    /// Runs `job` on consecutive chunks of rows. The cuts depend on the shape alone, so results
    /// combined in order have the same bits on any number of threads.
    pub fn map_chunks<T: Send>(&self, job: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
        self.map_chunks_of(self.n_rows(), job)
    }

    /// Joins the results for each of `n_rows` places, or returns the first complaint.
    pub fn try_map_chunks<T: Send>(
        &self,
        n_rows: usize,
        job: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        join(n_rows, self.map_chunks_of(n_rows, job))
    }

    /// As [`map_chunks`](Self::map_chunks), for the places in a list of `n_rows` of the rows.
    pub fn map_chunks_of<T: Send>(
        &self,
        n_rows: usize,
        job: impl Fn(Range<usize>) -> T + Sync,
    ) -> Vec<T> {
        // As a trait object, the job needs no copy of the scheduler of its own.
        parallel::map(self.chunks(n_rows), self.work_of(n_rows), &job as &(dyn Fn(_) -> T + Sync))
    }

    /// Runs `job` on batches of rows in turn, with their places in the table. Each row has about so
    /// many cells of results.
    pub fn try_batches(&self, cells_per_row: usize, job: &mut BatchJob<'_>) -> Result<()> {
        let (n_rows, length) = (self.n_rows(), BATCH_CELLS.div_ceil(cells_per_row));
        if n_rows <= length {
            return job(self, 0..n_rows);
        }
        (0..n_rows).step_by(length).try_for_each(|start| {
            let places = start..n_rows.min(start + length);
            let rows: Vec<usize> = places.clone().collect();
            job(&*self.pick(&rows), places).map_err(|error| error.renumbered(&rows))
        })
    }

    /// The cuts of [`map_chunks_of`](Self::map_chunks_of).
    pub fn chunks(&self, n_rows: usize) -> impl Iterator<Item = Range<usize>> {
        self.chunks_for(n_rows, self.work_of(n_rows))
    }

    fn chunks_for(&self, n_rows: usize, work: usize) -> impl Iterator<Item = Range<usize>> {
        // Each chunk fills a vector as wide as the table, which must stay small beside its rows.
        let count = (work / CHUNK_WORK.max(4 * self.n_columns())).clamp(1, MAX_CHUNKS);
        let length = n_rows.div_ceil(count).next_multiple_of(8).max(8);
        (0..n_rows).step_by(length).map(move |start| start..n_rows.min(start + length))
    }

    fn work_of(&self, n_rows: usize) -> usize {
        n_rows * (self.entries_per_row() + ROW_OVERHEAD)
    }

    /// The fused pass: scores every row, lets `respond` turn scores into factors, and returns
    /// `Σ factor·row` with the state that `respond` built up in each chunk.
    pub fn sweep<S: Default + Send>(
        &self,
        weights: &[f64],
        respond: impl Fn(&mut S, Range<usize>, &mut [f64]) + Sync,
    ) -> (Vec<f64>, Vec<S>) {
        self.sweep_selected(None, weights, respond)
    }

    /// The same for a `selection` of the rows, if there is one. `respond` sees places in it.
    pub fn sweep_selected<S: Default + Send>(
        &self,
        selection: Option<&[usize]>,
        weights: &[f64],
        respond: impl Fn(&mut S, Range<usize>, &mut [f64]) + Sync,
    ) -> (Vec<f64>, Vec<S>) {
        let chunks = self.map_chunks_of(selection.map_or(self.n_rows(), <[_]>::len), |rows| {
            let (mut sum, mut state) = (vec![0.0; self.n_columns()], S::default());
            let mut respond = |block, scores: &mut [f64]| respond(&mut state, block, scores);
            self.scan(selection, rows, weights, &mut respond, Some(&mut sum));
            (sum, state)
        });
        let (mut total, mut states) = (vec![0.0; self.n_columns()], Vec::new());
        for (sum, state) in chunks {
            add_scaled(&mut total, 1.0, &sum);
            states.push(state);
        }
        (total, states)
    }

    /// Every row's score, in the rows' own precision.
    pub fn scores(&self, weights: &[f64]) -> Vec<f64> {
        self.map_chunks(|rows| {
            let mut all = Vec::with_capacity(rows.len());
            self.scan(None, rows, weights, &mut |_, scores| all.extend_from_slice(scores), None);
            all
        })
        .concat()
    }

    /// What `request` would copy from all rows, column by column, as pairs of a row and a value
    /// that is not zero. Only a chunk of rows is copied at a time.
    pub fn non_zero_entries(&self, request: &Gather<'_>) -> Vec<Vec<(usize, f64)>> {
        let chunks = self.map_chunks(|chunk| {
            let rows: Vec<usize> = chunk.collect();
            let copy = self.gather(&Gather { rows: &rows, ..request.clone() });
            let mut found = Vec::new();
            let mut buffer = Vec::new();
            for (index, &row) in rows.iter().enumerate() {
                let entries =
                    copy.row(index, &mut buffer).entries().filter(|&(_, value)| value != 0.0);
                found.extend(entries.map(|(place, value)| (place, row, value)));
            }
            found
        });
        let mut columns = vec![Vec::new(); request.columns.len()];
        for (place, row, value) in chunks.into_iter().flatten() {
            columns[place].push((row, value));
        }
        columns
    }

    /// Maps every row with its index, or returns the first complaint.
    pub fn try_map_rows<T: Send>(
        &self,
        job: impl Fn(usize, Row<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.try_map_costly_rows(0, job)
    }

    /// The same for a job that spends so many multiply-adds on each row, besides reading it.
    pub fn try_map_costly_rows<T: Send>(
        &self,
        work_per_row: usize,
        job: impl Fn(usize, Row<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let work =
            self.work_of(self.n_rows()).saturating_add(work_per_row.saturating_mul(self.n_rows()));
        let of_chunk = |rows: Range<usize>| {
            let mut buffer = Vec::new();
            rows.map(|row| job(row, self.row(row, &mut buffer))).collect()
        };
        join(
            self.n_rows(),
            parallel::map(
                self.chunks_for(self.n_rows(), work),
                work,
                &of_chunk as &(dyn Fn(_) -> _ + Sync),
            ),
        )
    }

    /// Runs `check` on every row, and returns the first complaint.
    pub fn check_rows(&self, check: impl Fn(usize, Row<'_>) -> Result<()> + Sync) -> Result<()> {
        self.try_map_rows(check).map(drop)
    }

    pub fn check_finite(&self) -> Result<()> {
        // Zero weights score a row 0 unless it holds a NaN or an infinity, so the quick kernel
        // screens.
        let zeros = vec![0.0; self.n_columns()];
        let clean = self.map_chunks(|rows| {
            let mut clean = true;
            self.scan(
                None,
                rows,
                &zeros,
                &mut |_, scores| scores.iter().for_each(|&score| clean &= score == 0.0),
                None,
            );
            clean
        });
        if clean.contains(&false) {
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
