//! Monotone constraints: columns in which the score must be non-decreasing or non-increasing. For a
//! linear model they are sign constraints on the weights, enforced by projection.

use std::sync::Arc;

use crate::error::Result;
use crate::solver::Point;
use crate::threat::Columns;

/// The sign of a column in which the score must be both non-decreasing and non-increasing.
const CONSTANT: i8 = 2;

/// For each column, +1 if the score must be non-decreasing, −1 if it must be non-increasing,
/// [`CONSTANT`] if both, and 0 if it is unconstrained. `None` means that no column is constrained.
#[derive(Clone, Default)]
pub(crate) struct Monotone(Option<Arc<[i8]>>);

impl Monotone {
    /// Builds the signs from `(columns, sign)` pairs. If a column appears twice, the later
    /// constraint wins.
    pub fn new(constraints: &[(Columns, i8)], n_columns: usize) -> Result<Self> {
        if constraints.is_empty() {
            return Ok(Self(None));
        }
        let mut signs = vec![0; n_columns];
        for (columns, sign) in constraints {
            columns
                .checked_indices(n_columns, "a monotone constraint")?
                .for_each(|column| signs[column] = *sign);
        }
        Ok(Self(signs.iter().any(|&sign| sign != 0).then(|| signs.into())))
    }

    /// Adds constraints for `n_columns` columns. `is_forbidden(column, slope)` says whether the score
    /// must not have a `slope` of that sign in the column.
    pub fn forbidding(&self, n_columns: usize, is_forbidden: impl Fn(usize, f64) -> bool) -> Self {
        let sign = |column| match [1.0, -1.0]
            .map(|slope| self.allows(column, slope) && !is_forbidden(column, slope))
        {
            [false, false] => CONSTANT,
            [may_rise, may_fall] => i8::from(may_rise) - i8::from(may_fall),
        };
        let signs = Vec::from_iter((0..n_columns).map(sign));
        Self(signs.iter().any(|&sign| sign != 0).then(|| signs.into()))
    }

    pub fn is_unconstrained(&self) -> bool {
        self.0.is_none()
    }

    pub fn constrains(&self, column: usize) -> bool {
        self.sign(column) != 0
    }

    /// Whether the constraint on `column` allows the score to have this `slope` along it.
    pub fn allows(&self, column: usize, slope: f64) -> bool {
        match self.sign(column) {
            0 => true,
            CONSTANT => slope == 0.0,
            sign => f64::from(sign) * slope >= 0.0,
        }
    }

    /// Sets each weight of a linear score that has the wrong sign to 0. A trailing intercept is
    /// left unchanged.
    pub fn project(&self, weights: &mut [f64]) {
        for (weight, &sign) in weights.iter_mut().zip(self.0.as_deref().unwrap_or_default()) {
            if sign == CONSTANT || f64::from(sign) * *weight < 0.0 {
                *weight = 0.0;
            }
        }
    }

    /// Whether the constraint on `column` is active: its `weight` is 0, and moving the weight in
    /// the allowed direction would not lower the objective. `derivative` is the objective's
    /// derivative with respect to the weight.
    pub fn is_held_at_zero(&self, column: usize, weight: f64, derivative: f64) -> bool {
        let sign = self.sign(column);
        weight == 0.0 && sign != 0 && (sign == CONSTANT || f64::from(sign) * derivative >= 0.0)
    }

    /// Zeroes the entries of `ascent` for the weights that must stay at 0. The solver steps along
    /// `−ascent`. A weight stays at 0 if that step, or a gradient step, would give it a forbidden
    /// sign.
    pub fn project_direction(&self, point: &Point<Vec<f64>>, ascent: &mut [f64]) {
        let n_columns = self.0.as_deref().map_or(0, <[i8]>::len);
        for (column, ascent) in ascent[..n_columns].iter_mut().enumerate() {
            let is_held =
                |derivative| self.is_held_at_zero(column, point.parameters[column], derivative);
            if is_held(point.derivatives[column]) || is_held(*ascent) {
                *ascent = 0.0;
            }
        }
    }

    /// Returns the constraints for a table that has only these `columns`.
    pub fn select(&self, columns: &[usize]) -> Self {
        Self(self.0.as_ref().map(|signs| columns.iter().map(|&column| signs[column]).collect()))
    }

    #[inline]
    fn sign(&self, column: usize) -> i8 {
        self.0.as_ref().map_or(0, |signs| signs[column])
    }
}
