//! Splitting a lead among the columns, beside some background rows.

use std::collections::BTreeMap;

use crate::data::Rows;
use crate::error::{Error, Result};
use crate::numeric::order::{sort_by_key, sort_values};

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
    /// The mean of that over the background.
    pub mean_term: &'a dyn Fn(usize, &Summary) -> f64,
}

/// A summary of the rows with which a decision is compared.
#[derive(Clone, Debug)]
pub struct Background {
    /// Those that are not all zeros.
    columns: BTreeMap<usize, Summary>,
}

/// One column of a background.
#[derive(Clone, Debug, Default)]
pub(crate) struct Summary {
    pub mean: f64,
    /// The values that are not zero, in rising order. A linear model needs none.
    values: Vec<f64>,
    n_rows: usize,
}

impl Summary {
    /// For each stretch between some rising `thresholds` that holds any of the values, one of
    /// those and their share of the rows.
    pub fn shares_between(&self, thresholds: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let mut rest = &self.values[..];
        thresholds.iter().chain([&f64::INFINITY]).filter_map(move |&end| {
            let within = rest.split_off(..rest.partition_point(|&value| value < end))?;
            Some((*within.first()?, within.len() as f64 / self.n_rows as f64))
        })
    }
}

impl Background {
    pub(super) fn new(rows: &dyn Rows, is_for_linear_model: bool) -> Result<Self> {
        rows.check_not_empty()?;
        rows.check_finite().map_err(|error| match error {
            Error::NotFinite { row, column, .. } => {
                Error::NotFinite { input: "the background", row, column }
            }
            error => error,
        })?;
        let mut columns = BTreeMap::<usize, Summary>::new();
        let mut buffer = Vec::new();
        for index in 0..rows.n_rows() {
            let entries = rows.row(index, &mut buffer).entries();
            for (column, value) in entries.filter(|&(_, value)| value != 0.0) {
                let summary = columns.entry(column).or_default();
                summary.mean += value;
                summary.values.extend((!is_for_linear_model).then_some(value));
            }
        }
        for summary in columns.values_mut() {
            summary.n_rows = rows.n_rows();
            summary.mean /= rows.n_rows() as f64;
            sort_values(&mut summary.values);
        }
        Ok(Self { columns })
    }

    pub(super) fn n_columns_in_use(&self) -> usize {
        self.columns.len()
    }

    /// The exact Shapley values of a sum: each column's term, less its mean on the background.
    pub(crate) fn split(&self, lead: ColumnSum<'_>, rows: &dyn Rows) -> Vec<Attribution> {
        let ColumnSum { at_zero, term, mean_term } = lead;
        let means: Vec<(usize, f64)> = self
            .columns
            .iter()
            .map(|(&column, summary)| (column, mean_term(column, summary)))
            .collect();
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
