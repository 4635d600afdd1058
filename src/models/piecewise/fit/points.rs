//! A table of dense or sparse rows stored as `f32`, with the few operations that training a
//! nearest-prototype classifier needs.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2};

use crate::data::{Row, Rows};
use crate::numeric::simd::{self, single::add_scaled};

/// Values are clamped to plus or minus this limit. Prototypes start as means of these rows, so the
/// limit also keeps them near the origin, and the dot product of a row with a prototype cannot
/// overflow `f32`.
const MAX_ABS_VALUE: f64 = 1e4;

#[derive(Clone)]
pub(super) struct F32Rows {
    n_columns: usize,
    values: Vec<f32>,
    /// `None` if the rows are dense.
    pattern: Option<SparsityPattern>,
}

/// A compressed sparse row (CSR) structure. Row `i` has the entries `offsets[i]..offsets[i + 1]`. A
/// column may occur more than once in a row, and its values then add up.
#[derive(Clone)]
struct SparsityPattern {
    offsets: Vec<usize>,
    columns: Vec<u32>,
}

impl F32Rows {
    /// Returns an empty table with the storage (dense or sparse) of `source`, and room for its
    /// rows.
    pub fn new(n_columns: usize, source: &dyn Rows) -> Self {
        let is_sparse = source.row(0, &mut Vec::new()).columns.is_some();
        let pattern = is_sparse.then(|| SparsityPattern { offsets: vec![0], columns: Vec::new() });
        let values = Vec::with_capacity(source.n_entries().min(source.n_rows() * n_columns));
        Self { n_columns, values, pattern }
    }

    /// Returns a table with no rows, and the same width and storage (dense or sparse).
    pub fn empty(&self) -> Self {
        let pattern = self
            .pattern
            .as_ref()
            .map(|_| SparsityPattern { offsets: vec![0], columns: Vec::new() });
        Self { n_columns: self.n_columns, values: Vec::new(), pattern }
    }

    pub fn len(&self) -> usize {
        match &self.pattern {
            Some(pattern) => pattern.offsets.len() - 1,
            None => self.values.len() / self.n_columns,
        }
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// The number of multiply-adds needed to multiply all rows by one prototype.
    pub fn work(&self) -> usize {
        self.values.len()
    }

    pub fn clear(&mut self) {
        self.values.clear();
        if let Some(SparsityPattern { offsets, columns }) = &mut self.pattern {
            offsets.truncate(1);
            columns.clear();
        }
    }

    pub fn push(&mut self, row: Row<'_>) {
        self.values.extend(
            row.values.iter().map(|&value| value.clamp(-MAX_ABS_VALUE, MAX_ABS_VALUE) as f32),
        );
        if let Some(SparsityPattern { offsets, columns }) = &mut self.pattern {
            columns.extend(row.columns.unwrap_or_default());
            offsets.push(columns.len());
        }
    }

    /// Appends one row, the sum of `factor·source[row]` over the `(row, factor)` pairs in `terms`.
    #[inline(always)]
    pub fn push_sum(&mut self, source: &Self, terms: &[(usize, f32)]) {
        let start = self.values.len();
        let Some(SparsityPattern { offsets, columns }) = &mut self.pattern else {
            self.values.resize(start + self.n_columns, 0.0);
            for &(row, factor) in terms {
                add_scaled(&mut self.values[start..], factor, source.row(row).1);
            }
            return;
        };
        for &(row, factor) in terms {
            let (source_columns, values) = source.row(row);
            columns.extend(source_columns.unwrap_or_default());
            self.values.extend(values.iter().map(|value| factor * value));
        }
        offsets.push(columns.len());
    }

    /// Sets every value in the given `columns` to zero.
    pub fn zero_columns(&mut self, columns: &[usize]) {
        let mut factors = vec![1.0; self.n_columns];
        columns.iter().for_each(|&column| factors[column] = 0.0);
        match &self.pattern {
            None => {
                for row in self.values.chunks_mut(self.n_columns) {
                    row.iter_mut().zip(&factors).for_each(|(value, factor)| *value *= factor);
                }
            }
            Some(SparsityPattern { columns, .. }) => {
                for (value, &column) in self.values.iter_mut().zip(columns) {
                    *value *= factors[column as usize];
                }
            }
        }
    }

    /// Returns a copy of the given `rows`.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        let mut selected = self.empty();
        rows.iter().for_each(|&row| selected.push_sum(self, &[(row, 1.0)]));
        selected
    }

    /// Adds `factor` times the row with index `row` to `target`.
    #[inline(always)]
    pub fn add_to(&self, target: &mut [f32], factor: f32, row: usize) {
        match self.row(row) {
            (None, values) => add_scaled(target, factor, values),
            (Some(columns), values) => {
                for (&column, value) in columns.iter().zip(values) {
                    target[column as usize] += factor * value;
                }
            }
        }
    }

    /// Sets `products[i, j]` to the dot product of row `i` with row `j` of `others`.
    pub fn write_products(&self, others: &Array2<f32>, products: &mut Array2<f32>) {
        let shape = (self.len(), self.n_columns);
        if let (None, Ok(rows)) = (&self.pattern, ArrayView2::from_shape(shape, &self.values)) {
            return general_mat_mul(1.0, &rows, &others.t(), 0.0, products);
        }
        for (row, mut products) in products.outer_iter_mut().enumerate() {
            let (columns, values) = self.row(row);
            for (product, other) in products.iter_mut().zip(simd::single::rows(others)) {
                let entries = columns.unwrap_or_default().iter().zip(values);
                *product = entries.map(|(&column, value)| other[column as usize] * value).sum();
            }
        }
    }

    /// Returns a row's column indices (`None` if the table is dense) and its values.
    #[inline(always)]
    pub fn row(&self, row: usize) -> (Option<&[u32]>, &[f32]) {
        match &self.pattern {
            None => (None, &self.values[row * self.n_columns..][..self.n_columns]),
            Some(SparsityPattern { offsets, columns }) => {
                let span = offsets[row]..offsets[row + 1];
                (Some(&columns[span.clone()]), &self.values[span])
            }
        }
    }
}
