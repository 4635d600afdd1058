//! Splitting a lead among the columns, beside some background rows.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use crate::data::Rows;
use crate::error::{Error, Result};
use crate::numeric::order::sort_by_key;

/// One row's lead of a class over a rival, as a baseline plus a share for each column.
#[derive(Clone, Debug, Default)]
pub struct Attribution {
    pub baseline: f64,
    /// Each with its column, in rising order of those.
    pub shares: Vec<(usize, f64)>,
}

/// A lead that is a sum over the columns.
pub(crate) struct ColumnSum<'a> {
    /// The lead on the row of zeros.
    pub at_zero: f64,
    /// What a column's value adds to that.
    pub term: &'a dyn Fn(usize, f64) -> f64,
    /// Whether each term is a multiple of its value, so that its mean needs only the column's sum.
    pub is_linear: bool,
}

/// The rows with which a decision is compared. They are finite, and there are some.
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct Background<'a> {
    pub(crate) rows: &'a dyn Rows,
    sums: ByColumn,
    values: OnceCell<ByColumn>,
}

/// For each column that is not all zeros, its other values or their sum.
type ByColumn = BTreeMap<usize, Vec<f64>>;

impl<'a> Background<'a> {
    pub(super) fn new(rows: &'a dyn Rows) -> Result<Self> {
        rows.check_not_empty()?;
        rows.check_finite().map_err(|error| match error {
            Error::NotFinite { row, column, .. } => {
                Error::NotFinite { input: "the background", row, column }
            }
            error => error,
        })?;
        Ok(Self { rows, sums: by_column(rows, true), values: OnceCell::new() })
    }

    pub(super) fn n_columns_in_use(&self) -> usize {
        self.sums.len()
    }

    /// The exact Shapley values of a sum: each column's term, less its mean on the background.
    pub(crate) fn split(&self, lead: ColumnSum<'_>, rows: &dyn Rows) -> Vec<Attribution> {
        let ColumnSum { at_zero, term, is_linear } = lead;
        let columns = match is_linear {
            true => &self.sums,
            false => self.values.get_or_init(|| by_column(self.rows, false)),
        };
        let mean_term = |(&column, values): (&usize, &Vec<f64>)| {
            let sum: f64 = values.iter().map(|&value| term(column, value)).sum();
            (column, sum / self.rows.n_rows() as f64)
        };
        let means: Vec<(usize, f64)> = columns.iter().map(mean_term).collect();
        let baseline = at_zero + means.iter().map(|&(_, mean)| mean).sum::<f64>();

        let mut buffer = Vec::new();
        let split_row = |index: usize| {
            let mut shares: Vec<_> = means.iter().map(|&(column, mean)| (column, -mean)).collect();
            for (column, value) in rows.row(index, &mut buffer).entries() {
                match means.binary_search_by_key(&column, |&(column, _)| column) {
                    Ok(place) => shares[place].1 += term(column, value),
                    Err(_) => shares.push((column, term(column, value))),
                }
            }
            sort_by_key(&mut shares, |&(column, _)| column as f64);
            Attribution { baseline, shares }
        };
        (0..rows.n_rows()).map(split_row).collect()
    }
}

fn by_column(rows: &dyn Rows, adds_up: bool) -> ByColumn {
    let mut columns = ByColumn::new();
    let mut buffer = Vec::new();
    for index in 0..rows.n_rows() {
        let entries = rows.row(index, &mut buffer).entries();
        for (column, value) in entries.filter(|&(_, value)| value != 0.0) {
            let values = columns.entry(column).or_default();
            match values.last_mut() {
                Some(sum) if adds_up => *sum += value,
                _ => values.push(value),
            }
        }
    }
    columns
}
