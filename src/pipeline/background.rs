//! The background data that a pipeline compares a record with, to compute feature contributions.
//!
//! Only a few quantiles of each column are kept. For a model that is a sum over columns, the
//! contributions depend only on these marginal distributions. Keeping no more also means that no
//! real record ends up in the saved file.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::column::CellValue;
use super::schema::Schema;
use crate::data::{Rows, SparseRows};
use crate::numeric::order::sort_by_key;

pub(super) const N_QUANTILES: usize = 50;

/// The quantiles of each of a schema's columns, in shuffled order. Every column has the same number
/// of quantiles.
#[derive(Clone, Debug)]
pub(super) struct BackgroundQuantiles(pub Vec<Vec<CellValue>>);

impl BackgroundQuantiles {
    /// Computes the quantiles of `x`, which must be non-empty and encoded by `schema`.
    pub fn new(schema: &Schema, x: &dyn Rows) -> Self {
        let sort_key = |value: &CellValue| match *value {
            CellValue::Missing => f64::NEG_INFINITY,
            CellValue::Number(number) => number,
            CellValue::Level(level) => level as f64,
            CellValue::Unknown => f64::INFINITY,
        };
        // Each column's quantiles are shuffled. If they stayed sorted, the columns would be
        // perfectly correlated in the background rows, which would mislead a tree ensemble's
        // explanations.
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let column_quantiles = |mut values: Vec<CellValue>| {
            sort_by_key(&mut values, sort_key);
            // The middle value of each of `N_QUANTILES` equal parts of the sorted values.
            let quantile = |quantile_index| {
                values[(2 * quantile_index + 1) * values.len() / (2 * N_QUANTILES)]
            };
            let mut quantiles = Vec::from_iter((0..N_QUANTILES).map(quantile));
            quantiles.shuffle(&mut rng);
            quantiles
        };
        let columns = schema.read_columns(x, |column, row| schema.decode(column, row));
        Self(columns.into_iter().map(column_quantiles).collect())
    }

    /// Synthetic encoded rows: row `i` combines entry `i` of every column's shuffled quantiles.
    pub fn rows(&self, schema: &Schema) -> SparseRows {
        let n_rows = self.0.iter().map(Vec::len).min().unwrap_or(0);
        let row = |row| schema.encode_values(self.0.iter().map(move |quantiles| quantiles[row]));
        SparseRows::new(schema.width(), (0..n_rows).map(row))
    }
}
