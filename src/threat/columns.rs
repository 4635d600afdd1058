//! [`Columns`]: the argument by which users select columns, as an index, a list or a range.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo};

use crate::error::{Error, Result};

/// A selection of a table's columns, by zero-based index: one column (`3`), a list (`[0, 4]`), a
/// range (`2..5`) or all columns (`..`).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Columns(pub(crate) ColumnSelection);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ColumnSelection {
    List(Vec<usize>),
    /// A start and an exclusive end. An end of `None` means the end of the table.
    Span(usize, Option<usize>),
}

impl Columns {
    /// The selected column indices in a table of `n_columns`. Fails as [`Self::check`] does.
    pub(crate) fn checked_indices(
        &self,
        n_columns: usize,
        input: &'static str,
    ) -> Result<impl Iterator<Item = usize>> {
        self.check(n_columns, input).map(|()| self.spans(n_columns).into_iter().flatten())
    }

    /// Returns an error if a selected column does not exist. `input` names the source of the
    /// selection in the message.
    pub(super) fn check(&self, n_columns: usize, input: &'static str) -> Result<()> {
        let last = match self.0 {
            ColumnSelection::List(ref columns) => columns.iter().copied().max(),
            // An open-ended span may start at `n_columns`, where it is empty, but not beyond.
            ColumnSelection::Span(start, end) => end.unwrap_or(start).checked_sub(1),
        };
        match last.filter(|&last| last >= n_columns) {
            Some(column) => Err(Error::NoSuchColumn { input, column, columns: n_columns }),
            None => Ok(()),
        }
    }

    /// The selection as ranges of column indices, without checking that the columns exist.
    pub(super) fn spans(&self, n_columns: usize) -> Vec<Range<usize>> {
        match self.0 {
            ColumnSelection::List(ref columns) => {
                columns.iter().map(|&column| column..column.saturating_add(1)).collect()
            }
            ColumnSelection::Span(start, end) => {
                std::iter::once(start..end.unwrap_or(n_columns)).collect()
            }
        }
    }
}

macro_rules! convert {
    ($($source:ty => |$value:pat_param| $selection:expr;)*) => {$(
        impl From<$source> for Columns {
            fn from($value: $source) -> Self {
                Self($selection)
            }
        }
    )*};
}

convert! {
    usize => |column| ColumnSelection::List(vec![column]);
    Vec<usize> => |columns| ColumnSelection::List(columns);
    &[usize] => |columns| ColumnSelection::List(columns.to_vec());
    Range<usize> => |range| ColumnSelection::Span(range.start, Some(range.end));
    RangeInclusive<usize> => |range| ColumnSelection::Span(*range.start(), Some(range.end().saturating_add(1)));
    RangeFrom<usize> => |range| ColumnSelection::Span(range.start, None);
    RangeTo<usize> => |range| ColumnSelection::Span(0, Some(range.end));
    RangeFull => |_| ColumnSelection::Span(0, None);
}

impl<const N: usize> From<[usize; N]> for Columns {
    fn from(columns: [usize; N]) -> Self {
        columns.to_vec().into()
    }
}
