//! The implementation of [`Rows`] for compressed sparse row (CSR) tables, and two functions that
//! build a modified copy of any table in CSR form.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::products::add_product;
use super::row::Row;
use super::rows::{
    BLOCK, BoundedScore, ColumnVisitor, GatherRequest, Precision, Rows, ScoreCallback,
    StoredColumn, Table,
};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::numeric::order::{nth_smallest, sort_by_key};
use crate::numeric::vector::add_scaled;

/// The number of columns that `for_each_column_block` passes to its visitor at a time.
const BLOCK_COLUMNS: usize = 1 << 12;

/// A CSR table. Row `i` is the range `offsets[i]..offsets[i + 1]` of `columns` and `values`, in
/// ascending column order.
pub(super) struct Sparse<'a, T: Clone> {
    n_columns: usize,
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Cow<'a, [T]>,
}

impl<'a, T: Float> Sparse<'a, T> {
    /// Checks the parts of a CSR matrix. The values are copied only if some row needs sorting.
    pub fn new(
        n_columns: usize,
        offsets: Vec<usize>,
        columns: Vec<u32>,
        values: &'a [T],
    ) -> Result<Self> {
        check::size("sparse indices", values.len(), columns.len())?;
        let invalid = |row: usize, problem: String| Err(Error::Sparse { row, problem });
        let (Some(0), Some(&end)) = (offsets.first(), offsets.last()) else {
            return invalid(0, "does not start at offset 0".into());
        };
        if let Some(row) =
            offsets.windows(2).position(|ends| ends[0] > ends[1] || ends[1] > values.len())
        {
            return invalid(row, "ends before it starts, or past the last value".into());
        }
        check::size("sparse values", end, values.len())?;
        let mut rows = Self { n_columns, offsets, columns, values: values.into() };

        for row in 0..rows.n_rows() {
            let span = rows.span(row);
            let columns = &mut rows.columns[span.clone()];
            if !columns.is_sorted() {
                let mut entries: Vec<(u32, T)> =
                    columns.iter().copied().zip(values[span.clone()].iter().copied()).collect();
                sort_by_key(&mut entries, |&(column, _)| column.into());
                for ((column, value), entry) in
                    columns.iter_mut().zip(&mut rows.values.to_mut()[span]).zip(entries)
                {
                    (*column, *value) = entry;
                }
            }
            if columns.last().is_some_and(|&last| last as usize >= n_columns) {
                return invalid(row, format!("has a column index outside 0..{n_columns}"));
            }
            if let Some(pair) = columns.windows(2).find(|pair| pair[0] == pair[1]) {
                return invalid(
                    row,
                    format!("repeats column {}; add up or drop the repeats", pair[0]),
                );
            }
        }
        Ok(rows)
    }

    /// The range of `columns` and `values` that belongs to `row`.
    fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// The stored `(column, value)` pairs of `row`.
    fn stored(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.columns[self.span(row)].iter().zip(&self.values[self.span(row)]);
        entries.map(|(&column, value)| (column as usize, value.widen()))
    }

    /// The dot product of `row` with `weights`. Four independent accumulators let the processor
    /// overlap the additions.
    #[inline]
    fn product(&self, row: usize, weights: &[f64]) -> f64 {
        let (columns, tail_columns) = self.columns[self.span(row)].as_chunks::<4>();
        let (values, tail_values) = self.values[self.span(row)].as_chunks::<4>();
        let term = |column: u32, value: T| weights[column as usize] * value.widen();
        let mut sums = [0.0; 4];
        for (columns, values) in columns.iter().zip(values) {
            for lane in 0..4 {
                sums[lane] += term(columns[lane], values[lane]);
            }
        }
        let rest: f64 =
            tail_columns.iter().zip(tail_values).map(|(&column, &value)| term(column, value)).sum();
        (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
    }

    /// Implements [`Rows::gather`]: a standardised copy, in the float type `U`, of the requested
    /// rows and columns.
    fn gather_as<U: Float>(&self, request: &GatherRequest<'_>) -> Table<'static> {
        // Each column's index in the copy, or `u32::MAX` if the column is not copied.
        let mut new_columns = vec![u32::MAX; self.n_columns];
        request
            .columns
            .iter()
            .zip(0..)
            .for_each(|(&column, new_column)| new_columns[column] = new_column);
        // Subtracting a non-zero shift makes a column's implicit zeros non-zero, so the copy must
        // store them. This is cheap: the shift is the column's median, and a non-zero median means
        // that at least half of the column is stored already.
        let shifted: Vec<u32> = (0..)
            .zip(&request.shift)
            .filter(|(_, shift)| **shift != 0.0)
            .map(|(new_column, _)| new_column)
            .collect();

        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for &row in request.rows {
            let mut push = |new_column: u32, value: f64, was_stored: bool| {
                let index = new_column as usize;
                let value =
                    GatherRequest::standardise(value, request.shift[index], request.factor[index]);
                // `adjust`, an optional final transformation of each value, skips implicit zeros.
                let adjust = request.adjust.filter(|_| was_stored);
                columns.push(new_column);
                values.push(U::nearest(adjust.map_or(value, |adjust| adjust(row, index, value))));
            };
            // Merge the row's stored entries with the shifted columns, in column order.
            let mut implicit_zeros = shifted.iter().copied().peekable();
            for (new_column, value) in
                self.stored(row).map(|(column, value)| (new_columns[column], value))
            {
                if new_column != u32::MAX {
                    while let Some(zero_column) =
                        implicit_zeros.next_if(|&zero_column| zero_column < new_column)
                    {
                        push(zero_column, 0.0, false);
                    }
                    implicit_zeros.next_if_eq(&new_column);
                    push(new_column, value, true);
                }
            }
            implicit_zeros.for_each(|zero_column| push(zero_column, 0.0, false));
            offsets.push(columns.len());
        }
        Arc::new(Sparse {
            n_columns: request.columns.len(),
            offsets,
            columns,
            values: values.into(),
        })
    }
}

/// A one-row table holding the first row of `rows`, with the `(column, new value)` pairs in
/// `changes` applied.
pub(crate) fn edited_row(rows: &dyn Rows, mut changes: Vec<(usize, f64)>) -> Table<'static> {
    changes.extend(rows.row(0, &mut Vec::new()).entries());
    // The sort is stable, so a change precedes the original value, and deduplication keeps the
    // change.
    sort_by_key(&mut changes, |&(column, _)| column as f64);
    changes.dedup_by_key(|&mut (column, _)| column);
    let (columns, values): (Vec<u32>, Vec<f64>) =
        changes.iter().map(|&(column, value)| (column as u32, value)).unzip();
    Arc::new(Sparse {
        n_columns: rows.n_columns(),
        offsets: vec![0, columns.len()],
        columns,
        values: values.into(),
    })
}

/// A copy of `rows` with median imputation: each NaN is replaced by the median of the non-missing
/// values in its column, or by 0 if the whole column is missing.
pub(crate) fn impute_medians(rows: &dyn Rows) -> Table<'static> {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    let mut buffer = Vec::new();
    for row in 0..rows.n_rows() {
        for (column, value) in rows.row(row, &mut buffer).entries() {
            columns.push(column as u32);
            values.push(value);
        }
        offsets.push(values.len());
    }
    let mut has_nan = vec![false; rows.n_columns()];
    for (&column, value) in columns.iter().zip(&values) {
        has_nan[column as usize] |= value.is_nan();
    }
    let nan_columns = Vec::from_iter((0..rows.n_columns()).filter(|&column| has_nan[column]));
    let position = |column: u32| nan_columns.binary_search(&(column as usize));
    // The stored values of each of those columns.
    let mut stored = vec![Vec::new(); nan_columns.len()];
    for (&column, &value) in columns.iter().zip(&values) {
        if let Ok(position) = position(column) {
            stored[position].push(value);
        }
    }
    let median_of = |mut column_values: Vec<f64>| {
        // The implicit zeros count towards the median.
        column_values.resize(rows.n_rows(), 0.0);
        column_values.retain(|value| !value.is_nan());
        let middle = column_values.len() / 2;
        nth_smallest(&mut column_values, middle).unwrap_or(0.0)
    };
    let medians = Vec::from_iter(stored.into_iter().map(median_of));
    for (&column, value) in columns.iter().zip(&mut values).filter(|(_, value)| value.is_nan()) {
        *value = position(column).map_or(0.0, |position| medians[position]);
    }
    Arc::new(Sparse { n_columns: rows.n_columns(), offsets, columns, values: values.into() })
}

impl<T: Float> Rows for Sparse<'_, T> {
    fn n_rows(&self) -> usize {
        self.offsets.len() - 1
    }

    fn n_columns(&self) -> usize {
        self.n_columns
    }

    fn n_entries(&self) -> usize {
        self.columns.len()
    }

    fn longest_row(&self) -> usize {
        (0..self.n_rows()).map(|row| self.span(row).len()).max().unwrap_or(0)
    }

    fn is_single_precision(&self) -> bool {
        size_of::<T>() == size_of::<f32>()
    }

    fn row<'s>(&'s self, row: usize, buffer: &'s mut Vec<f64>) -> Row<'s> {
        buffer.clear();
        buffer.extend(self.stored(row).map(|(_, value)| value));
        Row { columns: Some(&self.columns[self.span(row)]), values: buffer }
    }

    fn scan(
        &self,
        selection: Option<&[usize]>,
        rows: Range<usize>,
        weights: &[f64],
        scores_to_factors: &mut ScoreCallback<'_>,
        mut sum: Option<&mut [f64]>,
    ) {
        let mut scores = [0.0; BLOCK];
        let row_at = |index: usize| selection.map_or(index, |rows| rows[index]);
        for start in rows.clone().step_by(BLOCK) {
            let block = start..rows.end.min(start + BLOCK);
            let scores = &mut scores[..block.len()];
            for (score, row) in scores.iter_mut().zip(block.clone().map(row_at)) {
                *score = self.product(row, weights);
            }
            scores_to_factors(block.clone(), scores);
            // `scores` now holds the factor of each row in the weighted sum.
            if let Some(sum) = &mut sum {
                for (&factor, row) in
                    scores.iter().zip(block.map(row_at)).filter(|(factor, _)| **factor != 0.0)
                {
                    self.stored(row).for_each(|(column, value)| sum[column] += factor * value);
                }
            }
        }
    }

    fn scan_matrix(
        &self,
        rows: Range<usize>,
        weights: ArrayView2<'_, f64>,
        scores_to_factors: &mut ScoreCallback<'_>,
        sum: Option<&mut Array2<f64>>,
    ) {
        let n_scores = weights.ncols();
        let weights = weights.to_slice().unwrap_or_default();
        let mut sum = sum.and_then(|sum| sum.as_slice_mut());
        for start in rows.clone().step_by(BLOCK) {
            let block = start..rows.end.min(start + BLOCK);
            let mut scores = vec![0.0; block.len() * n_scores];
            for (scores, row) in scores.chunks_mut(n_scores).zip(block.clone()) {
                add_product(scores, self.stored(row), weights);
            }
            scores_to_factors(block.clone(), &mut scores);
            let Some(sum) = &mut sum else { continue };
            for (factors, row) in scores.chunks(n_scores).zip(block) {
                for (column, value) in self.stored(row) {
                    add_scaled(&mut sum[column * n_scores..], value, factors);
                }
            }
        }
    }

    fn column_squares(&self, factors: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.n_columns];
        for (row, factor) in factors.iter().enumerate() {
            self.stored(row).for_each(|(column, value)| sums[column] += factor * value * value);
        }
        sums
    }

    fn bounded_scores(&self, rows: Range<usize>, weights: &[f64]) -> Vec<BoundedScore> {
        let score = |row: usize| {
            let terms = self.stored(row).map(|(column, value)| weights[column] * value);
            let (sum, sum_of_magnitudes) = terms
                .fold((0.0, 0.0), |(sum, sum_of_magnitudes), term| {
                    (sum + term, sum_of_magnitudes + term.abs())
                });
            // A term is rounded once when it is multiplied, and at most once per addition. Each
            // rounding has a relative error below `EPSILON`.
            BoundedScore {
                value: sum,
                error: sum_of_magnitudes * (self.span(row).len() + 1) as f64 * f64::EPSILON,
            }
        };
        rows.map(score).collect()
    }

    fn select_rows(&self, rows: &[usize]) -> Table<'_> {
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for &row in rows {
            columns.extend_from_slice(&self.columns[self.span(row)]);
            values.extend_from_slice(&self.values[self.span(row)]);
            offsets.push(columns.len());
        }
        Arc::new(Sparse { n_columns: self.n_columns, offsets, columns, values: values.into() })
    }

    /// Marks the used columns in a bit set, so an empty column costs only about one bit of memory.
    fn without_empty_columns(&self, max_empty: usize) -> Option<(Vec<usize>, Table<'_>)> {
        let mut words = vec![0_u64; self.n_columns.div_ceil(64)];
        self.columns.iter().for_each(|&column| words[column as usize / 64] |= 1 << (column % 64));
        let mut kept = Vec::new();
        // For each 64-bit word of the set, the number of used columns in the earlier words.
        let mut kept_before = Vec::with_capacity(words.len());
        for (index, &word) in words.iter().enumerate() {
            kept_before.push(kept.len() as u32);
            // Visit the set bits by clearing the lowest one at each step.
            let bits = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            kept.extend(
                bits.take_while(|&rest| rest != 0)
                    .map(|rest| 64 * index + rest.trailing_zeros() as usize),
            );
        }
        if kept.is_empty() || self.n_columns - kept.len() <= max_empty {
            return None;
        }
        // A column's new index is the number of used columns before it.
        let rank = |&column: &u32| {
            let index = column as usize / 64;
            kept_before[index] + (words[index] & ((1 << (column % 64)) - 1)).count_ones()
        };
        let rows = Sparse {
            n_columns: kept.len(),
            offsets: self.offsets.clone(),
            columns: self.columns.iter().map(rank).collect(),
            values: Cow::Borrowed(&self.values),
        };
        Some((kept, Arc::new(rows)))
    }

    fn gather(&self, request: &GatherRequest<'_>) -> Table<'static> {
        match request.precision {
            Precision::Single => self.gather_as::<f32>(request),
            Precision::Double => self.gather_as::<f64>(request),
        }
    }

    /// Transposes with a counting sort of the entries by column.
    fn for_each_column_block(&self, rows: &[usize], visit: &mut ColumnVisitor<'_>) {
        // `cursors` first counts each column's entries, and then holds its next position to write.
        let mut cursors = vec![0; self.n_columns];
        for &row in rows {
            self.columns[self.span(row)].iter().for_each(|&column| cursors[column as usize] += 1);
        }
        let mut spans = Vec::new();
        let mut n_entries = 0;
        for (column, cursor) in cursors.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            let span = n_entries..n_entries + *cursor;
            *cursor = span.start;
            n_entries = span.end;
            spans.push((column, span));
        }

        let mut row_indices = vec![0; n_entries];
        let mut values = vec![0.0; n_entries];
        for (&row, row_index) in rows.iter().zip(0..=u32::MAX) {
            for (column, value) in self.stored(row) {
                row_indices[cursors[column]] = row_index;
                values[cursors[column]] = value;
                cursors[column] += 1;
            }
        }
        let column = |(index, span): &(usize, Range<usize>)| StoredColumn {
            index: *index,
            row_indices: Some(&row_indices[span.clone()]),
            values: &values[span.clone()],
        };
        for block in spans.chunks(BLOCK_COLUMNS) {
            if visit(&block.iter().map(column).collect::<Vec<_>>()).is_break() {
                return;
            }
        }
    }
}
