//! Dense or sparse rows as `f32`, and the little arithmetic that prototypes need of them.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2};

use crate::data::{Row, Rows};
use crate::numeric::simd::{self, single::add_scaled};

/// Values are held within this. A prototype that lay farther out could overflow a wild row's score.
const FARTHEST: f64 = 1e4;

#[derive(Clone)]
pub(super) struct Points {
    n_columns: usize,
    values: Vec<f32>,
    /// `None` if they are dense.
    pattern: Option<Pattern>,
}

/// Row `i` has the values `offsets[i]..offsets[i + 1]`. A column may be repeated.
#[derive(Clone)]
struct Pattern {
    offsets: Vec<usize>,
    columns: Vec<u32>,
}

impl Points {
    /// No rows yet, in the layout that suits a `table`.
    pub fn new(n_columns: usize, table: &dyn Rows) -> Self {
        let is_sparse = table.row(0, &mut Vec::new()).columns.is_some();
        let pattern = is_sparse.then(|| Pattern { offsets: vec![0], columns: Vec::new() });
        let values = Vec::with_capacity(table.entries().min(table.n_rows() * n_columns));
        Self { n_columns, values, pattern }
    }

    pub fn empty(&self) -> Self {
        let pattern =
            self.pattern.as_ref().map(|_| Pattern { offsets: vec![0], columns: Vec::new() });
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

    /// The multiply-adds in their products with one prototype.
    pub fn work(&self) -> usize {
        self.values.len()
    }

    pub fn clear(&mut self) {
        self.values.clear();
        if let Some(Pattern { offsets, columns }) = &mut self.pattern {
            offsets.truncate(1);
            columns.clear();
        }
    }

    pub fn push(&mut self, row: Row<'_>) {
        self.values.extend(row.values.iter().map(|&value| value.clamp(-FARTHEST, FARTHEST) as f32));
        if let Some(Pattern { offsets, columns }) = &mut self.pattern {
            columns.extend(row.columns.unwrap_or_default());
            offsets.push(columns.len());
        }
    }

    /// Adds one row: a sum of `terms`, each a row of the `source` and its factor.
    #[inline(always)]
    pub fn push_sum(&mut self, source: &Self, terms: &[(usize, f32)]) {
        let start = self.values.len();
        let Some(Pattern { offsets, columns }) = &mut self.pattern else {
            self.values.resize(start + self.n_columns, 0.0);
            for &(row, factor) in terms {
                add_scaled(&mut self.values[start..], factor, source.row(row).1);
            }
            return;
        };
        for &(row, factor) in terms {
            let (stored, values) = source.row(row);
            columns.extend(stored.unwrap_or_default());
            self.values.extend(values.iter().map(|value| factor * value));
        }
        offsets.push(columns.len());
    }

    /// A copy of some `rows`.
    pub fn pick(&self, rows: &[usize]) -> Self {
        let mut picked = self.empty();
        rows.iter().for_each(|&row| picked.push_sum(self, &[(row, 1.0)]));
        picked
    }

    /// `target += factor * row`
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

    /// Sets `products` to those of each row with each row of `others`.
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

    /// Its columns, unless it is dense, and its values.
    #[inline(always)]
    pub fn row(&self, row: usize) -> (Option<&[u32]>, &[f32]) {
        match &self.pattern {
            None => (None, &self.values[row * self.n_columns..][..self.n_columns]),
            Some(Pattern { offsets, columns }) => {
                let span = offsets[row]..offsets[row + 1];
                (Some(&columns[span.clone()]), &self.values[span])
            }
        }
    }
}
