//! The background data that a pipeline compares a record with, to compute feature contributions.
//!
//! Only a few quantiles of each column are kept. For a model that is a sum over columns, the
//! contributions depend only on these marginal distributions. Keeping no more also means that no
//! real record ends up in the saved file.

use ndarray::{Array2, ArrayRef2, Axis};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::column::{CellValue, Column};
use super::schema::Schema;
use crate::numeric::order::sort_by_key;

pub(super) const N_QUANTILES: usize = 50;

/// The quantiles of each of a schema's columns, in shuffled order. Every column has the same number
/// of quantiles.
#[derive(Clone, Debug)]
pub(super) struct BackgroundQuantiles(pub Vec<Vec<CellValue>>);

impl BackgroundQuantiles {
    /// Computes the quantiles of `x`, which must be non-empty and encoded by `schema`.
    pub fn new(schema: &Schema, x: &ArrayRef2<f64>) -> Self {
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
        let column_quantiles = |(index, column): (usize, &Column)| {
            let encodings = x.slice_axis(Axis(1), schema.span(index).into());
            let encodings = encodings.as_standard_layout();
            let encodings = encodings.as_slice().unwrap_or_default().chunks(column.width());
            let mut values = Vec::from_iter(encodings.map(|encoding| column.decode(encoding)));
            sort_by_key(&mut values, sort_key);
            // The middle value of each of `N_QUANTILES` equal parts of the sorted values.
            let quantile = |quantile_index| {
                values[(2 * quantile_index + 1) * values.len() / (2 * N_QUANTILES)]
            };
            let mut quantiles = Vec::from_iter((0..N_QUANTILES).map(quantile));
            quantiles.shuffle(&mut rng);
            quantiles
        };
        Self(schema.columns.iter().enumerate().map(column_quantiles).collect())
    }

    /// Synthetic encoded rows: row `i` combines entry `i` of every column's shuffled quantiles.
    pub fn rows(&self, schema: &Schema) -> Array2<f64> {
        let (n_rows, mut values) = (self.0.iter().map(Vec::len).min().unwrap_or(0), Vec::new());
        for row in 0..n_rows {
            for (column, quantiles) in schema.columns.iter().zip(&self.0) {
                column.encode(quantiles[row], &mut values);
            }
        }
        Array2::from_shape_vec((n_rows, schema.width()), values).unwrap_or_default()
    }
}
