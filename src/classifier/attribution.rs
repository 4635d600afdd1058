//! Feature attribution: splits the margin of one class over another into a contribution from each
//! column, relative to background data. The *margin* is the difference between the two classes'
//! scores.
//!
//! For a margin that is a sum of one term per column, the Shapley value of a column is its term
//! minus the mean of that term over the background, as in linear SHAP (Lundberg and Lee, 2017).
//! Tree ensembles compute their own contributions, but keep their background statistics here too.

use std::collections::BTreeMap;

use crate::data::Rows;
use crate::error::Result;
use crate::numeric::order::{sort_by_key, sort_values};

/// One row's margin of a class over another class, as a baseline plus a contribution per column.
#[derive(Clone, Debug, Default)]
pub struct Attribution {
    /// The mean margin over the background rows.
    pub baseline: f64,
    /// `(column, contribution)` pairs, sorted by column.
    pub contributions: Vec<(usize, f64)>,
}

/// A margin that is a sum of one term per column.
pub(crate) struct ColumnSum<'a> {
    /// The margin on the all-zeros row.
    pub at_zero: f64,
    /// `term(column, value)` is what that value adds to `at_zero`.
    pub term: &'a dyn Fn(usize, f64) -> f64,
    /// `mean_term(column, statistics)` is the mean of the column's term over the background rows.
    pub mean_term: &'a dyn Fn(usize, &BackgroundColumn) -> f64,
}

/// Summary statistics of the background data, the rows that a prediction is compared with.
#[derive(Clone, Debug, Default)]
pub struct Background {
    /// For linear and additive models: the statistics of each column that is not all zeros.
    columns: BTreeMap<usize, BackgroundColumn>,
    /// For each split of a tree ensemble, the fraction of the background rows reaching it that go
    /// to its high child (`value ≥ threshold`). `None` for other models.
    pub(crate) high_fractions: Option<Vec<f64>>,
    /// For a one-vs-one model of tree ensembles: the background of each binary model. Empty if all
    /// the binary models can share this background.
    pairs: Vec<Self>,
    /// The most columns that can contribute to a row's explanation even where the row is 0. It is
    /// used to refuse explanations that would take too much memory.
    pub(super) n_columns_in_use: usize,
}

/// The statistics of one column of the background data.
#[derive(Clone, Debug, Default)]
pub(crate) struct BackgroundColumn {
    pub mean: f64,
    /// The non-zero values, sorted. Left empty for a linear model, which needs only the mean.
    values: Vec<f64>,
    n_rows: usize,
}

impl BackgroundColumn {
    /// A histogram of the non-zero values over the intervals between the sorted `thresholds`. For
    /// each non-empty interval, yields `(a value in the interval, fraction of all rows in it)`.
    pub fn interval_fractions(&self, thresholds: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let mut rest = &self.values[..];
        thresholds.iter().chain([&f64::INFINITY]).filter_map(move |&end| {
            let within = rest.split_off(..rest.partition_point(|&value| value < end))?;
            Some((*within.first()?, within.len() as f64 / self.n_rows as f64))
        })
    }
}

impl Background {
    /// Keeps only the column means, which is enough for a linear score.
    pub(crate) fn from_means(rows: &dyn Rows) -> Result<Self> {
        Self::from_columns(rows, false)
    }

    /// Keeps the columns' values as well as their means, which is enough for any sum over columns.
    pub(crate) fn from_values(rows: &dyn Rows) -> Result<Self> {
        Self::from_columns(rows, true)
    }

    pub(crate) fn from_splits(high_fractions: Vec<f64>, n_columns_in_use: usize) -> Self {
        Self { high_fractions: Some(high_fractions), n_columns_in_use, ..Self::default() }
    }

    /// The background of a one-vs-one model, from a lazy iterator over its binary models'
    /// backgrounds. Unless the models are tree ensembles, the first background suits them all and
    /// the others are never computed.
    pub(crate) fn from_pairs(mut backgrounds: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        let first = backgrounds.next().transpose()?.unwrap_or_default();
        let is_tree_ensemble = first.high_fractions.is_some();
        if !is_tree_ensemble {
            return Ok(first);
        }
        let pairs: Vec<Self> = [Ok(first)].into_iter().chain(backgrounds).collect::<Result<_>>()?;
        let n_columns_in_use = pairs.iter().map(|pair| pair.n_columns_in_use).max().unwrap_or(0);
        Ok(Self { pairs, n_columns_in_use, ..Self::default() })
    }

    /// The background for the binary model at this `index` in a one-vs-one model.
    pub(crate) fn for_pair(&self, index: usize) -> &Self {
        self.pairs.get(index).unwrap_or(self)
    }

    fn from_columns(rows: &dyn Rows, keeps_values: bool) -> Result<Self> {
        rows.check_finite()?;
        let mut columns = BTreeMap::<usize, BackgroundColumn>::new();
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

    /// The exact Shapley values of `margin` for each row: each column's term, minus the mean of
    /// that term over the background.
    pub(crate) fn shapley_values(
        &self,
        margin: ColumnSum<'_>,
        rows: &dyn Rows,
    ) -> Vec<Attribution> {
        let ColumnSum { at_zero, term, mean_term } = margin;
        let means: Vec<(usize, f64)> = self
            .columns
            .iter()
            .map(|(&column, summary)| (column, mean_term(column, summary)))
            .collect();
        let baseline = at_zero + means.iter().map(|&(_, mean)| mean).sum::<f64>();

        let mut buffer = Vec::new();
        let attribute_row = |index: usize| {
            let mut contributions: Vec<_> =
                means.iter().map(|&(column, mean)| (column, -mean)).collect();
            for (column, value) in rows.row(index, &mut buffer).entries() {
                match means.binary_search_by_key(&column, |&(column, _)| column) {
                    Ok(slot) => contributions[slot].1 += term(column, value),
                    Err(_) => contributions.push((column, term(column, value))),
                }
            }
            sort_by_key(&mut contributions, |&(column, _)| column as f64);
            Attribution { baseline, contributions }
        };
        (0..rows.n_rows()).map(attribute_row).collect()
    }
}
