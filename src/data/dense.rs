//! The implementation of [`Rows`] for dense, row-major tables of `f32` or `f64`.
//!
//! Passes over the table work on cache-sized blocks of at most [`BLOCK`] rows, with the SIMD
//! kernels of [`simd`]. A row's *score* is its dot product with a weight vector.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis};

use super::row::Row;
use super::rows::{
    BLOCK, BoundedScore, ColumnVisitor, GatherRequest, Precision, Rows, ScoreCallback,
    StoredColumn, Table,
};
use crate::numeric::float::Either;
use crate::numeric::parallel;
use crate::numeric::simd::{self, Lane, PADDING};

/// The target size of a block of rows. A pass reads each block twice, first for the scores and then
/// for the weighted sum, and a block of this size stays in the core's cache in between.
const BLOCK_BYTES: usize = 64 * 1024;
/// When the table is transposed, a block of columns holds at least about this many values.
const COLUMN_BLOCK_VALUES: usize = 1 << 18;
/// When the table is transposed, its columns are divided into at most about this many blocks.
const MAX_COLUMN_BLOCKS: usize = 32;
/// The minimum number of columns in a transposed block. Narrower blocks would fetch each cache line
/// too often. A higher minimum would make the buffer large relative to a narrow table.
const MIN_BLOCK_COLUMNS: usize = 4;
/// The number of rows that a thread transposes at a time.
const TRANSPOSE_CHUNK_ROWS: usize = 8 * BLOCK;

/// A dense table of `T` (`f32` or `f64`), which borrows the caller's values where their layout
/// allows.
pub(super) struct Dense<'a, T: Clone> {
    layout: DenseLayout<'a, T>,
    n_rows: usize,
    n_columns: usize,
}

/// How the rows are arranged in memory. The values within a row are always contiguous.
enum DenseLayout<'a, T: Clone> {
    /// Each row directly follows the previous row.
    Contiguous(Cow<'a, [T]>),
    /// Rows are a fixed distance apart, as in a slice of a larger matrix.
    Strided(ArrayView2<'a, T>),
    /// Each row is a separate slice, such as a row selected from another table.
    RowSlices(Vec<&'a [T]>),
}

impl<'a, T: Lane> Dense<'a, T> {
    /// Borrows `view` if each of its rows is contiguous, and otherwise copies it.
    pub fn new(view: ArrayView2<'a, T>) -> Self {
        let (n_rows, n_columns) = view.dim();
        let layout = match view.to_slice() {
            Some(values) => DenseLayout::Contiguous(values.into()),
            None if n_columns == 1 || view.stride_of(Axis(1)) == 1 => DenseLayout::Strided(view),
            None => DenseLayout::Contiguous(view.iter().copied().collect()),
        };
        Self { layout, n_rows, n_columns }
    }

    /// Borrows `rows` that each have `n_columns` values.
    pub fn from_rows(rows: Vec<&'a [T]>, n_columns: usize) -> Self {
        Self { n_rows: rows.len(), layout: DenseLayout::RowSlices(rows), n_columns }
    }

    /// Takes over the row-major `values` of a table with `n_columns` columns.
    #[cfg(feature = "serde")]
    pub fn from_values(values: Vec<T>, n_columns: usize) -> Self {
        let n_rows = values.len() / n_columns;
        Self { layout: DenseLayout::Contiguous(values.into()), n_rows, n_columns }
    }

    fn values(&self, row: usize) -> &[T] {
        match &self.layout {
            DenseLayout::Contiguous(values) => &values[row * self.n_columns..][..self.n_columns],
            DenseLayout::Strided(view) => view.row(row).to_slice().unwrap_or_default(),
            DenseLayout::RowSlices(rows) => rows[row],
        }
    }

    /// Calls `visit` with the index range and the row-major values of each cache-sized block of
    /// `rows`. If `selection` is given, the ranges index into `selection`.
    ///
    /// At least `PADDING` values follow the last row of a block, as the SIMD kernels require.
    fn for_each_block(
        &self,
        selection: Option<&[usize]>,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Range<usize>, &[T]),
    ) {
        // The SIMD kernels process eight rows at a time.
        let length =
            (BLOCK_BYTES / (self.n_columns * size_of::<T>())).next_multiple_of(8).clamp(8, BLOCK);
        self.for_each_block_of_length(length, selection, rows, visit);
    }

    /// Like [`for_each_block`](Self::for_each_block), with `length` rows per block.
    fn for_each_block_of_length(
        &self,
        length: usize,
        selection: Option<&[usize]>,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Range<usize>, &[T]),
    ) {
        let mut buffer = Vec::new();
        for start in rows.clone().step_by(length) {
            let block = start..rows.end.min(start + length);
            if let DenseLayout::Contiguous(values) = &self.layout
                && selection.is_none()
                && block.end * self.n_columns + PADDING <= values.len()
            {
                visit(block, &values[start * self.n_columns..]);
            } else {
                buffer.clear();
                for index in block.clone() {
                    buffer.extend_from_slice(
                        self.values(selection.map_or(index, |rows| rows[index])),
                    );
                }
                buffer.extend([T::zero(); PADDING]);
                visit(block, &buffer);
            }
        }
    }

    /// Converts one value per column to `U`, and pads with zeros for the SIMD kernels.
    fn padded<U: Lane>(&self, values: &[f64]) -> Vec<U> {
        let mut padded = vec![U::zero(); self.n_columns.next_multiple_of(PADDING)];
        padded.iter_mut().zip(values).for_each(|(padded, &value)| *padded = U::nearest(value));
        padded
    }

    /// Copies the given `rows` into `transposed` in column-major order. The copy starts at
    /// `first_column`, and covers as many columns as fit in `transposed`.
    fn transpose(&self, rows: &[usize], first_column: usize, transposed: &mut [f64]) {
        // The estimated cost, in multiply-adds, which decides whether to use threads.
        let work = 4 * transposed.len();
        // Pair each chunk of rows with the part of every output column that it will fill.
        let mut chunks: Vec<_> =
            rows.chunks(TRANSPOSE_CHUNK_ROWS).map(|rows| (rows, Vec::new())).collect();
        for column in transposed.chunks_mut(rows.len()) {
            for ((_, parts), part) in chunks.iter_mut().zip(column.chunks_mut(TRANSPOSE_CHUNK_ROWS))
            {
                parts.push(part);
            }
        }
        parallel::map(chunks, work, |(rows, mut parts)| {
            let source_rows: Vec<&[T]> = rows.iter().map(|&row| self.values(row)).collect();
            for (first_row, block) in (0..).step_by(BLOCK).zip(source_rows.chunks(BLOCK)) {
                for (column_index, part) in (first_column..).zip(&mut parts) {
                    for (out, source) in part[first_row..].iter_mut().zip(block) {
                        *out = source[column_index].widen();
                    }
                }
            }
        });
    }

    /// Implements [`Rows::gather`]: a standardised copy, in the float type `U`, of the requested
    /// rows and columns.
    fn gather_as<U: Lane>(&self, request: &GatherRequest<'_>) -> Table<'static> {
        let (n_rows, n_columns) = (request.rows.len(), request.columns.len());
        let mut values = vec![U::zero(); n_rows * n_columns + PADDING];
        let chunks = values.chunks_mut(BLOCK * n_columns).zip(request.rows.chunks(BLOCK));
        parallel::map(chunks, 2 * n_rows * n_columns, |(values, rows)| {
            let mut selected_values = Vec::new();
            for (out, &row) in values.chunks_exact_mut(n_columns).zip(rows) {
                let mut source = self.values(row);
                if n_columns < self.n_columns {
                    selected_values.clear();
                    selected_values.extend(request.columns.iter().map(|&column| source[column]));
                    source = &selected_values;
                }
                simd::vectorised(
                    #[inline(always)]
                    || {
                        let standardiser = request.shift.iter().zip(&request.factor);
                        for ((out, value), (&shift, &factor)) in
                            out.iter_mut().zip(source).zip(standardiser)
                        {
                            *out = U::nearest(GatherRequest::standardise(
                                value.widen(),
                                shift,
                                factor,
                            ));
                        }
                    },
                );
                if let Some(adjust) = request.adjust {
                    for (index, out) in out.iter_mut().enumerate() {
                        *out = U::nearest(adjust(row, index, out.widen()));
                    }
                }
            }
        });
        Arc::new(Dense { layout: DenseLayout::Contiguous(values.into()), n_rows, n_columns })
    }
}

/// Adds the `partial` sums to the `f64` totals in `sum`, and resets them to zero. Flushing often
/// limits the rounding error that accumulates in `f32`.
fn flush_partial_sums<T: Lane>(partial: &mut [T], sum: &mut [f64]) {
    sum.iter_mut().zip(&*partial).for_each(|(sum, partial)| *sum += partial.widen());
    partial.fill(T::zero());
}

impl<T: Lane> Rows for Dense<'_, T> {
    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn n_columns(&self) -> usize {
        self.n_columns
    }

    fn n_entries(&self) -> usize {
        self.n_rows * self.n_columns
    }

    fn is_single_precision(&self) -> bool {
        size_of::<T>() == size_of::<f32>()
    }

    fn row<'s>(&'s self, row: usize, buffer: &'s mut Vec<f64>) -> Row<'s> {
        if let Either::Double(values) = T::either_slice(self.values(row)) {
            return Row { columns: None, values };
        }
        buffer.clear();
        buffer.extend(self.values(row).iter().map(|value| value.widen()));
        Row { columns: None, values: buffer }
    }

    fn scan(
        &self,
        selection: Option<&[usize]>,
        rows: Range<usize>,
        weights: &[f64],
        scores_to_factors: &mut ScoreCallback<'_>,
        mut sum: Option<&mut [f64]>,
    ) {
        let weights = self.padded::<T>(weights);
        let mut partial = self.padded::<T>(&[]);
        let mut scores = [0.0; BLOCK];
        let Range { start: mut flushed_up_to, end } = rows;
        self.for_each_block(selection, rows, &mut |block, values| {
            let scores = &mut scores[..block.len()];
            simd::scores(values, self.n_columns, &weights, scores);
            scores_to_factors(block.clone(), scores);
            if let Some(sum) = &mut sum {
                // `scores` now holds each row's factor in the weighted sum. `false`: do not square.
                simd::add_rows::<T, false>(values, self.n_columns, scores, &mut partial);
                if block.end >= end.min(flushed_up_to + BLOCK) {
                    flush_partial_sums(&mut partial, sum);
                    flushed_up_to = block.end;
                }
            }
        });
    }

    fn scan_matrix(
        &self,
        rows: Range<usize>,
        weights: ArrayView2<'_, f64>,
        scores_to_factors: &mut ScoreCallback<'_>,
        sum: Option<&mut Array2<f64>>,
    ) {
        let weights = weights.mapv(T::nearest);
        let mut partial = sum.as_ref().map(|sum| Array2::<T>::zeros(sum.dim()));
        let mut products = Array2::<T>::zeros((BLOCK.min(rows.len()), weights.ncols()));
        let mut scores = Vec::new();
        self.for_each_block_of_length(BLOCK, None, rows, &mut |block, values| {
            let Ok(values) = ArrayView2::from_shape((block.len(), self.n_columns), values) else {
                return;
            };
            let mut products = products.slice_axis_mut(Axis(0), (..block.len()).into());
            general_mat_mul(T::one(), &values, &weights, T::zero(), &mut products);
            let flat_products = products.as_slice_mut().unwrap_or_default();
            scores.clear();
            scores.extend(flat_products.iter().map(|product| product.widen()));
            scores_to_factors(block, &mut scores);
            if let Some(partial) = &mut partial {
                // `scores` now holds the rows' factors. Copy them into `products`, and then add
                // `valuesᵀ·factors` to `partial`.
                flat_products
                    .iter_mut()
                    .zip(&scores)
                    .for_each(|(slot, &factor)| *slot = T::nearest(factor));
                general_mat_mul(T::one(), &values.t(), &products, T::one(), partial);
            }
        });
        if let Some((sum, partial)) = sum.zip(partial) {
            sum.iter_mut()
                .zip(partial.as_slice().unwrap_or_default())
                .for_each(|(sum, partial)| *sum += partial.widen());
        }
    }

    fn column_squares(&self, factors: &[f64]) -> Vec<f64> {
        let mut sums = self.padded::<T>(&[]);
        self.for_each_block(None, 0..self.n_rows, &mut |block, values| {
            simd::add_rows::<T, true>(values, self.n_columns, &factors[block], &mut sums);
        });
        crate::numeric::float::widen_all(&sums[..self.n_columns])
    }

    fn bounded_scores(&self, rows: Range<usize>, weights: &[f64]) -> Vec<BoundedScore> {
        let weights = self.padded::<f64>(weights);
        let first = rows.start;
        let mut scores = vec![(0.0, 0.0); rows.len()];
        self.for_each_block(None, rows, &mut |block, values| {
            simd::bounded_scores(
                values,
                self.n_columns,
                &weights,
                &mut scores[block.start - first..block.end - first],
            );
        });
        // The kernel sums in 8 lanes. A term is rounded once when it is multiplied, at most
        // `n_columns / 8 + 1` times in its lane, and at most 7 times when the lanes are added up.
        // Each rounding has a relative error below `EPSILON`.
        let max_roundings = self.n_columns / 8 + 9;
        let relative_error = max_roundings as f64 * f64::EPSILON;
        scores
            .into_iter()
            .map(|(value, sum_of_magnitudes)| BoundedScore {
                value,
                error: sum_of_magnitudes * relative_error,
            })
            .collect()
    }

    fn select_rows(&self, rows: &[usize]) -> Table<'_> {
        let layout = DenseLayout::RowSlices(rows.iter().map(|&row| self.values(row)).collect());
        Arc::new(Dense { layout, n_rows: rows.len(), n_columns: self.n_columns })
    }

    fn gather(&self, request: &GatherRequest<'_>) -> Table<'static> {
        match request.precision {
            Precision::Single => self.gather_as::<f32>(request),
            Precision::Double => self.gather_as::<f64>(request),
        }
    }

    fn for_each_column_block(&self, rows: &[usize], visit: &mut ColumnVisitor<'_>) {
        let block_columns = (COLUMN_BLOCK_VALUES / rows.len())
            .max(self.n_columns / MAX_COLUMN_BLOCKS)
            .max(MIN_BLOCK_COLUMNS);
        let mut buffer = vec![0.0; block_columns.min(self.n_columns) * rows.len()];
        for first in (0..self.n_columns).step_by(block_columns) {
            buffer.truncate((self.n_columns - first) * rows.len());
            self.transpose(rows, first, &mut buffer);
            let columns = (first..).zip(buffer.chunks(rows.len()));
            let columns =
                columns.map(|(index, values)| StoredColumn { index, row_indices: None, values });
            if visit(&columns.collect::<Vec<_>>()).is_break() {
                return;
            }
        }
    }
}
