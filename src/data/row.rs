//! A borrowed view of one row of a dense or sparse table, with values in `f64`.

use crate::error::{Error, Result};
use crate::numeric::simd;

/// The stored values of one row. Columns that a sparse row does not store have the value 0.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The column of each value, in ascending order, or `None` for a dense row.
    pub columns: Option<&'a [u32]>,
    pub values: &'a [f64],
}

impl<'a> Row<'a> {
    /// The stored `(column, value)` pairs, in ascending column order.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        let column = move |position: usize| {
            self.columns.map_or(position, |columns| columns[position] as usize)
        };
        self.values.iter().enumerate().map(move |(position, &value)| (column(position), value))
    }

    /// The first of `columns` whose value is 1, such as the level of a one-hot group.
    #[cfg(feature = "serde")]
    pub fn first_one(self, columns: std::ops::Range<usize>) -> Option<usize> {
        let Some(stored) = self.columns else {
            return columns.into_iter().find(|&column| self.values[column] == 1.0);
        };
        let [start, end] = [columns.start, columns.end]
            .map(|limit| stored.partition_point(|&column| (column as usize) < limit));
        let position = (start..end).find(|&position| self.values[position] == 1.0)?;
        Some(stored[position] as usize)
    }

    /// The value in `column`, which is 0 if a sparse row does not store it.
    #[inline(always)]
    pub fn value(self, column: usize) -> f64 {
        let Some(columns) = self.columns else { return self.values[column] };
        columns.binary_search(&(column as u32)).map_or(0.0, |position| self.values[position])
    }

    /// Whether the row stores a value for `column`, as a dense row always does.
    pub fn stores(self, column: usize) -> bool {
        self.columns.is_none_or(|columns| columns.binary_search(&(column as u32)).is_ok())
    }

    pub fn cursor(self) -> RowCursor<'a> {
        RowCursor { row: self, position: 0 }
    }

    pub fn to_dense(self, n_columns: usize) -> Vec<f64> {
        let mut dense = vec![0.0; n_columns];
        self.entries().for_each(|(column, value)| dense[column] = value);
        dense
    }

    /// Returns an error if a value is NaN or infinite. `row` is the index to report.
    pub fn check_finite(self, row: usize) -> Result<()> {
        self.check_values(row, |value| !value.is_finite())
    }

    /// Returns an error if a value is infinite. NaN is allowed, for models that support missing
    /// values.
    pub fn check_not_infinite(self, row: usize) -> Result<()> {
        self.check_values(row, f64::is_infinite)
    }

    /// Returns an error that locates the first value for which `is_bad` holds, if there is any.
    fn check_values(self, row: usize, is_bad: impl Fn(f64) -> bool) -> Result<()> {
        // This first pass has no early exit, so that it vectorises.
        let has_bad_value = || self.values.iter().fold(false, |any, &value| any | is_bad(value));
        if !simd::vectorised(has_bad_value) {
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

/// Looks up the values of a row in ascending column order, without a binary search for each.
#[derive(Debug)]
pub struct RowCursor<'a> {
    row: Row<'a>,
    position: usize,
}

impl RowCursor<'_> {
    /// The value in `column`, or 0 if it is not stored. `column` must not decrease between calls.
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
