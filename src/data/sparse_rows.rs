//! [`SparseRows`]: a compressed sparse row table that owns its values.

use std::sync::Arc;

use super::dense::Dense;
use super::features::{AsTable, check_n_columns};
use super::rows::{Rows, Table};
use super::sparse::Sparse;
use crate::error::Result;

/// Models get a dense copy of a table that stores at least one in this many of its values. Dense
/// rows are faster, and the copy's size is then still proportional to the number of stored values.
const MAX_DENSE_GROWTH: usize = 4;

/// Rows that store only some of their values. Any other value is 0.
///
/// [`Schema::encode_sparse`](crate::pipeline::Schema::encode_sparse) returns this type, and every
/// model takes it as `x`. Unlike [`Csr`](crate::Csr), it owns its values.
///
/// ```
/// use robust_linear::{RobustLinear, pipeline::SparseRows};
///
/// let x = SparseRows::new(1000, [[(0, 2.0), (7, 1.0)], [(0, -2.0), (999, 1.0)]]);
/// let model = RobustLinear::fit(&x, &["spam", "ham"], 0.1)?;
/// let second_row = SparseRows::new(x.n_columns(), [x.row(1)]);
/// assert_eq!(model.predict(&second_row)?[0], "ham");
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SparseRows {
    n_columns: usize,
    /// Row `i` is the range `offsets[i]..offsets[i + 1]` of `columns` and `values`.
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl SparseRows {
    /// Collects `rows` of `(column, value)` pairs. A column that is repeated in a row, or is not
    /// below `n_columns`, is an [`Error::Sparse`](crate::Error::Sparse) when the table is used.
    pub fn new(
        n_columns: usize,
        rows: impl IntoIterator<Item: IntoIterator<Item = (usize, f64)>>,
    ) -> Self {
        let mut table = Self::empty(n_columns);
        rows.into_iter().for_each(|row| table.push_row(row));
        table
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns, including those in which no row stores a value.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// The stored `(column, value)` pairs of a `row`. There are none if the table has no such row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let span =
            if row < self.n_rows() { self.offsets[row]..self.offsets[row + 1] } else { 0..0 };
        span.map(|position| (self.columns[position] as usize, self.values[position]))
    }

    pub(crate) fn empty(n_columns: usize) -> Self {
        Self { n_columns, offsets: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    pub(crate) fn push_row(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        for (column, value) in entries {
            self.columns.push(column.try_into().unwrap_or(u32::MAX));
            self.values.push(value);
        }
        self.offsets.push(self.values.len());
    }
}

impl AsTable<f64> for SparseRows {
    fn as_table(&self) -> Result<Table<'_>> {
        let Self { n_columns, ref offsets, ref columns, ref values } = *self;
        check_n_columns(self.n_rows(), n_columns)?;
        let sparse = Sparse::new(n_columns, offsets.clone(), columns.clone(), values)?;
        let n_values = self.n_rows().saturating_mul(n_columns);
        if n_values > MAX_DENSE_GROWTH * sparse.n_entries() {
            return Ok(Arc::new(sparse));
        }
        let mut dense = vec![0.0; n_values];
        for (row, dense_row) in dense.chunks_mut(n_columns).enumerate() {
            self.row(row).for_each(|(column, value)| dense_row[column] = value);
        }
        Ok(Arc::new(Dense::from_values(dense, n_columns)))
    }
}
