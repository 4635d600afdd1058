//! Checks that input rows satisfy a threat model's constraints: ranges, integer columns and one-hot
//! groups. Certificates assume that they do.

use super::attacker::{AttackSet, Attacker};
use super::column_constraints::ColumnConstraints;
use crate::data::{Row, Rows};
use crate::error::{Error, Result};
use crate::numeric::order::sort_by_key;

impl Attacker {
    /// Returns an error if a row has a value outside its column's range (including an implicit zero
    /// of a sparse row), a non-integer in an integer column, or two non-zero columns in one one-hot
    /// group. A NaN outside a one-hot group is left for the model to accept or reject.
    pub fn check_rows(&self, rows: &dyn Rows) -> Result<()> {
        // Only a `RowDependent` attack set has ranges, integer columns or one-hot groups.
        match self.set {
            AttackSet::RowDependent(_) => rows.check_rows(|index, row| self.check_row(index, row)),
            AttackSet::Ball | AttackSet::Restricted(_) => Ok(()),
        }
    }

    fn check_row(&self, index: usize, row: Row<'_>) -> Result<()> {
        row.check_not_infinite(index)?;
        row.entries().try_for_each(|(column, value)| self.check_value(index, column, value))?;

        // If a sparse row omits a column whose range excludes 0, find that column and report it.
        let is_never_zero = |&column: &usize| !self.column(column).is_in_range(0.0);
        let stored = row.entries().map(|(column, _)| column);
        if self.n_never_zero > 0 && stored.filter(is_never_zero).count() < self.n_never_zero {
            let mut unstored = (0..self.n_columns).filter(|&column| !row.stores(column));
            unstored.try_for_each(|column| self.check_value(index, column, 0.0))?;
        }

        match self.active_levels(row).windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(&[(_, first), (_, second)]) => {
                Err(Error::TwoLevels { row: index, columns: [first, second] })
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn check_value(&self, row: usize, column: usize, value: f64) -> Result<()> {
        let constraints @ &ColumnConstraints { low, high, is_integer, .. } = self.column(column);
        if value.is_nan() {
            let (input, row, column) = ("a one-hot group of x", Some(row), Some(column));
            constraints.group().map_or(Ok(()), |_| Err(Error::NotFinite { input, row, column }))
        } else if is_integer && value.fract() != 0.0 {
            Err(Error::NotWhole { row, column, value })
        } else if constraints.is_in_range(value) {
            Ok(())
        } else {
            Err(Error::OutOfRange { row, column, value, low, high })
        }
    }

    /// The `(group index, column)` of each non-zero value that `row` has in a one-hot group, sorted
    /// by group. A valid row has at most one for each group.
    pub fn active_levels(&self, row: Row<'_>) -> Vec<(usize, usize)> {
        if self.groups.is_empty() {
            return Vec::new();
        }
        let nonzero = row.entries().filter(|&(_, value)| value != 0.0);
        let mut levels: Vec<_> = nonzero
            .filter_map(|(column, _)| Some((self.column(column).group()?, column)))
            .collect();
        sort_by_key(&mut levels, |&(group, _)| group as f64);
        levels
    }
}
