//! Splitting a lead among the columns, beside some background rows.

use std::collections::BTreeMap;

use crate::data::Rows;
use crate::error::Result;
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
#[derive(Clone, Debug, Default)]
pub struct Background {
    /// Those that are not all zeros. This part suits any sum over the columns.
    columns: BTreeMap<usize, Summary>,
    /// For each split of one model's trees, the share of its rows that go high.
    pub(crate) high_shares: Option<Vec<f64>>,
    /// Each pair's own summary, if a pairwise model's cannot share one.
    pairs: Vec<Self>,
    /// The most columns that may have a share in a row that stores nothing.
    pub(super) n_columns_in_use: usize,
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
    /// Enough for a linear score.
    pub(crate) fn of_means(rows: &dyn Rows) -> Result<Self> {
        Self::of_columns(rows, false)
    }

    /// Enough for any sum over the columns.
    pub(crate) fn of_values(rows: &dyn Rows) -> Result<Self> {
        Self::of_columns(rows, true)
    }

    pub(crate) fn of_splits(high_shares: Vec<f64>, n_columns_in_use: usize) -> Self {
        Self { high_shares: Some(high_shares), n_columns_in_use, ..Self::default() }
    }

    /// Draws the summaries of a pairwise model's pairs, unless the first suits them all.
    pub(crate) fn of_pairs(mut summaries: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        let first = summaries.next().transpose()?.unwrap_or_default();
        if first.high_shares.is_none() {
            return Ok(first);
        }
        let pairs: Vec<Self> = [Ok(first)].into_iter().chain(summaries).collect::<Result<_>>()?;
        let n_columns_in_use = pairs.iter().map(|pair| pair.n_columns_in_use).max().unwrap_or(0);
        Ok(Self { pairs, n_columns_in_use, ..Self::default() })
    }

    pub(crate) fn for_pair(&self, place: usize) -> &Self {
        self.pairs.get(place).unwrap_or(self)
    }

    fn of_columns(rows: &dyn Rows, keeps_values: bool) -> Result<Self> {
        rows.check_finite()?;
        let mut columns = BTreeMap::<usize, Summary>::new();
        let mut buffer = Vec::new();
        for index in 0..rows.n_rows() {
            let entries = rows.row(index, &mut buffer).entries();
            for (column, value) in entries.filter(|&(_, value)| value != 0.0) {
                let summary = columns.entry(column).or_default();
                summary.mean += value;
                summary.values.extend(keeps_values.then_some(value));
            }
        }
        for summary in columns.values_mut() {
            summary.n_rows = rows.n_rows();
            summary.mean /= rows.n_rows() as f64;
            sort_values(&mut summary.values);
        }
        Ok(Self { n_columns_in_use: columns.len(), columns, ..Self::default() })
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
