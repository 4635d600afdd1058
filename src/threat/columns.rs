use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo};

use crate::error::{Error, Result};

/// Some columns of a table, counted from 0: one (`3`), a list (`[0, 4]`), a range (`2..5`) or all
/// (`..`).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Columns(pub(crate) Selection);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Selection {
    List(Vec<usize>),
    /// From a column up to another, or to the table's end.
    Span(usize, Option<usize>),
}

impl Columns {
    /// Each of them in a table of `n_columns`, unless that lacks one.
    pub(crate) fn among(
        &self,
        n_columns: usize,
        input: &'static str,
    ) -> Result<impl Iterator<Item = usize>> {
        self.check(n_columns, input).map(|()| self.spans(n_columns).into_iter().flatten())
    }

    /// Refuses a column that the table lacks, in the name of the `input` that has it.
    pub(super) fn check(&self, n_columns: usize, input: &'static str) -> Result<()> {
        let last = match self.0 {
            Selection::List(ref columns) => columns.iter().copied().max(),
            Selection::Span(start, end) => end.unwrap_or(start).checked_sub(1),
        };
        match last.filter(|&last| last >= n_columns) {
            Some(column) => Err(Error::NoSuchColumn { input, column, columns: n_columns }),
            None => Ok(()),
        }
    }

    pub(super) fn spans(&self, n_columns: usize) -> Vec<Range<usize>> {
        match self.0 {
            Selection::List(ref columns) => {
                columns.iter().map(|&column| column..column.saturating_add(1)).collect()
            }
            Selection::Span(start, end) => {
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
    usize => |column| Selection::List(vec![column]);
    Vec<usize> => |columns| Selection::List(columns);
    &[usize] => |columns| Selection::List(columns.to_vec());
    Range<usize> => |range| Selection::Span(range.start, Some(range.end));
    RangeInclusive<usize> => |range| Selection::Span(*range.start(), Some(range.end().saturating_add(1)));
    RangeFrom<usize> => |range| Selection::Span(range.start, None);
    RangeTo<usize> => |range| Selection::Span(0, Some(range.end));
    RangeFull => |_| Selection::Span(0, None);
}

impl<const N: usize> From<[usize; N]> for Columns {
    fn from(columns: [usize; N]) -> Self {
        columns.to_vec().into()
    }
}
