//! Columns with which the score may only rise, or only fall.

use std::sync::Arc;

use crate::error::Result;
use crate::solver::Point;
use crate::threat::Columns;

/// For each column, the sign that the score's slope in it must have, or 0 if it is free.
#[derive(Clone, Default)]
pub(crate) struct Monotone(Option<Arc<[i8]>>);

impl Monotone {
    /// A later one of the `constraints` on a column replaces an earlier one.
    pub fn new(constraints: &[(Columns, i8)], n_columns: usize) -> Result<Self> {
        if constraints.is_empty() {
            return Ok(Self(None));
        }
        let mut signs = vec![0; n_columns];
        for (columns, sign) in constraints {
            columns
                .among(n_columns, "a monotone constraint")?
                .for_each(|column| signs[column] = *sign);
        }
        Ok(Self(signs.iter().any(|&sign| sign != 0).then(|| signs.into())))
    }

    pub fn is_free(&self) -> bool {
        self.0.is_none()
    }

    pub fn constrains(&self, column: usize) -> bool {
        self.sign(column) != 0.0
    }

    /// Whether the score may have this `slope` in a `column`.
    pub fn allows(&self, column: usize, slope: f64) -> bool {
        self.sign(column) * slope >= 0.0 || !self.constrains(column)
    }

    /// Sets each of a hyperplane's weights that has the wrong sign to 0. An intercept may follow.
    pub fn project(&self, weights: &mut [f64]) {
        for (weight, &sign) in weights.iter_mut().zip(self.0.as_deref().unwrap_or_default()) {
            if f64::from(sign) * *weight < 0.0 {
                *weight = 0.0;
            }
        }
    }

    /// Whether a `weight` is held at 0, against the `derivative` of a function that is minimised.
    pub fn pins(&self, column: usize, weight: f64, derivative: f64) -> bool {
        weight == 0.0 && self.constrains(column) && self.sign(column) * derivative >= 0.0
    }

    /// Keeps a move against `ascent` from taking a zero weight of the `point` to a forbidden sign.
    pub fn confine(&self, point: &Point<Vec<f64>>, ascent: &mut [f64]) {
        let n_columns = self.0.as_deref().map_or(0, <[i8]>::len);
        for (column, ascent) in ascent[..n_columns].iter_mut().enumerate() {
            let pins = |slope| self.pins(column, point.position[column], slope);
            if pins(point.derivatives[column]) || pins(*ascent) {
                *ascent = 0.0;
            }
        }
    }

    /// The same for a table that has only these `columns`.
    pub fn select(&self, columns: &[usize]) -> Self {
        Self(self.0.as_ref().map(|signs| columns.iter().map(|&column| signs[column]).collect()))
    }

    #[inline]
    fn sign(&self, column: usize) -> f64 {
        self.0.as_ref().map_or(0.0, |signs| signs[column].into())
    }
}
