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
    /// A column from which on all are chosen, or none is.
    pub(crate) fn alike_from(&self) -> usize {
        match self.0 {
            Selection::List(ref columns) => {
                columns.iter().max().map_or(0, |last| last.saturating_add(1))
            }
            Selection::Span(start, end) => end.unwrap_or(start),
        }
    }

    /// The chosen columns of a table, among its first `n_listed`.
    pub(crate) fn resolve(&self, n_columns: usize, n_listed: usize) -> Result<Vec<usize>> {
        let last = match self.0 {
            Selection::List(ref columns) => columns.iter().copied().max(),
            Selection::Span(..) => self.alike_from().checked_sub(1),
        };
        if let Some(column) = last.filter(|&last| last >= n_columns) {
            return Err(Error::NoSuchColumn { column, columns: n_columns });
        }
        Ok(match self.0 {
            Selection::List(ref columns) => columns.clone(),
            Selection::Span(start, end) => (start..end.unwrap_or(n_listed)).collect(),
        })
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
