//! One row, dense or sparse.

use crate::error::{Error, Result};
use crate::numeric::simd;

/// The stored values of one row.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// `None` if every column is stored.
    pub columns: Option<&'a [u32]>,
    pub values: &'a [f64],
}

impl<'a> Row<'a> {
    /// Pairs of a column and its value, by increasing column.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        let column = move |position: usize| {
            self.columns.map_or(position, |columns| columns[position] as usize)
        };
        self.values.iter().enumerate().map(move |(position, &value)| (column(position), value))
    }

    /// The value in `column`, stored or not.
    #[inline(always)]
    pub fn value(self, column: usize) -> f64 {
        let Some(columns) = self.columns else { return self.values[column] };
        columns.binary_search(&(column as u32)).map_or(0.0, |position| self.values[position])
    }

    pub fn stores(self, column: usize) -> bool {
        self.columns.is_none_or(|columns| columns.binary_search(&(column as u32)).is_ok())
    }

    pub fn cursor(self) -> Cursor<'a> {
        Cursor { row: self, position: 0 }
    }

    pub fn to_dense(self, n_columns: usize) -> Vec<f64> {
        let mut dense = vec![0.0; n_columns];
        self.entries().for_each(|(column, value)| dense[column] = value);
        dense
    }

    pub fn check_finite(self, row: usize) -> Result<()> {
        self.refuse(row, |value| !value.is_finite())
    }

    /// For a model that takes NaN as a missing value.
    pub fn check_not_infinite(self, row: usize) -> Result<()> {
        self.refuse(row, f64::is_infinite)
    }

    fn refuse(self, row: usize, is_bad: impl Fn(f64) -> bool) -> Result<()> {
        // A screen with no early exit is vectorised.
        let screen = || self.values.iter().fold(false, |any, &value| any | is_bad(value));
        if !simd::vectorised(screen) {
            return Ok(());
        }
        match self.entries().find(|&(_, value)| is_bad(value)) {
            Some((column, _)) => {
                Err(Error::NotFinite { input: "x", row: Some(row), column: Some(column) })
            }
            None => Ok(()),
        }
    }
}

/// Reads a row's values, stored or not, by increasing column.
#[derive(Debug)]
pub struct Cursor<'a> {
    row: Row<'a>,
    position: usize,
}

impl Cursor<'_> {
    /// The value in `column`, which is no less than the last one asked for.
    #[inline]
    pub fn advance_to(&mut self, column: usize) -> f64 {
        let Some(columns) = self.row.columns else { return self.row.values[column] };
        while columns.get(self.position).is_some_and(|&stored| (stored as usize) < column) {
            self.position += 1;
        }
        let is_stored = columns.get(self.position) == Some(&(column as u32));
        if is_stored { self.row.values[self.position] } else { 0.0 }
    }
}
