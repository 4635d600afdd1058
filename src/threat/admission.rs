//! Refusing rows that break a threat model's rules.

use super::attacker::{AttackSet, Attacker};
use super::column_rules::ColumnRules;
use crate::data::{Row, Rows};
use crate::error::{Error, Result};
use crate::numeric::order::sort_by_key;

impl Attacker {
    /// Refuses a value, stored or not, that is out of its range, a fraction in a whole column, and
    /// two levels of one group. A NaN outside a group is left for the model to take or refuse.
    pub fn check_rows(&self, rows: &dyn Rows) -> Result<()> {
        match self.set {
            AttackSet::Ranged(_) => rows.check_rows(|index, row| self.check_row(index, row)),
            AttackSet::Ball | AttackSet::Restricted(_) => Ok(()),
        }
    }

    fn check_row(&self, index: usize, row: Row<'_>) -> Result<()> {
        row.check_not_infinite(index)?;
        row.entries().try_for_each(|(column, value)| self.check_value(index, column, value))?;

        let is_never_zero = |&column: &usize| !self.column(column).admits(0.0);
        let stored = row.entries().map(|(column, _)| column);
        if self.n_never_zero > 0 && stored.filter(is_never_zero).count() < self.n_never_zero {
            let mut unstored = (0..self.n_columns).filter(|&column| !row.stores(column));
            unstored.try_for_each(|column| self.check_value(index, column, 0.0))?;
        }

        match self.levels(row).windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(&[(_, first), (_, second)]) => {
                Err(Error::TwoLevels { row: index, columns: [first, second] })
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn check_value(&self, row: usize, column: usize, value: f64) -> Result<()> {
        let rules @ &ColumnRules { low, high, is_whole, .. } = self.column(column);
        if value.is_nan() {
            let (input, row, column) = ("a one-hot group of x", Some(row), Some(column));
            rules.group().map_or(Ok(()), |_| Err(Error::NotFinite { input, row, column }))
        } else if is_whole && value.fract() != 0.0 {
            Err(Error::NotWhole { row, column, value })
        } else if rules.admits(value) {
            Ok(())
        } else {
            Err(Error::OutOfRange { row, column, value, low, high })
        }
    }

    /// Each group that is not all zeros in `row`, with the column that is on, by increasing group.
    pub fn levels(&self, row: Row<'_>) -> Vec<(usize, usize)> {
        if self.groups.is_empty() {
            return Vec::new();
        }
        let on = row.entries().filter(|&(_, value)| value != 0.0);
        let mut levels: Vec<_> =
            on.filter_map(|(column, _)| Some((self.column(column).group()?, column))).collect();
        sort_by_key(&mut levels, |&(group, _)| group as f64);
        levels
    }
}
