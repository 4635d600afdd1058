//! The usual record, with which reasons compare a new one.
//!
//! It is a few quantiles of each column. That is all that a sum over the columns needs, and puts no
//! one's record into the file.

use ndarray::{Array2, ArrayRef2, Axis};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::column::{Column, Value};
use super::schema::Schema;
use crate::numeric::order::sort_by_key;

pub(super) const N_QUANTILES: usize = 50;

/// The same number of values for each of a schema's columns.
#[derive(Clone, Debug)]
pub(super) struct UsualValues(pub Vec<Vec<Value>>);

impl UsualValues {
    /// `x` has the schema's width, and some rows.
    pub fn of(schema: &Schema, x: &ArrayRef2<f64>) -> Self {
        let rank = |value: &Value| match *value {
            Value::Missing => f64::NEG_INFINITY,
            Value::Number(number) => number,
            Value::Level(level) => level as f64,
            Value::Unknown => f64::INFINITY,
        };
        // Left in order, all columns would rise together, which rules would take for real.
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let quantiles = |(index, column): (usize, &Column)| {
            let parts = x.slice_axis(Axis(1), schema.span(index).into());
            let parts = parts.as_standard_layout();
            let parts = parts.as_slice().unwrap_or_default().chunks(column.width());
            let mut values = Vec::from_iter(parts.map(|part| column.decode(part)));
            sort_by_key(&mut values, rank);
            let quantile = |place| values[(2 * place + 1) * values.len() / (2 * N_QUANTILES)];
            let mut quantiles = Vec::from_iter((0..N_QUANTILES).map(quantile));
            quantiles.shuffle(&mut rng);
            quantiles
        };
        Self(schema.columns.iter().enumerate().map(quantiles).collect())
    }

    /// Rows that have each column's usual values, though in no real combination.
    pub fn rows(&self, schema: &Schema) -> Array2<f64> {
        let (n_rows, mut values) = (self.0.iter().map(Vec::len).min().unwrap_or(0), Vec::new());
        for row in 0..n_rows {
            for (column, usual) in schema.columns.iter().zip(&self.0) {
                column.encode(usual[row], &mut values);
            }
        }
        Array2::from_shape_vec((n_rows, schema.width()), values).unwrap_or_default()
    }
}
