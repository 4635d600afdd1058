//! What models do alike with their scores.

use ndarray::Array1;

use crate::error::{Error, Result};
use crate::numeric::float::Float;

/// Rounds a row's score to `F`, and keeps its sign.
pub(crate) fn narrow_score<F: Float>(row: usize, score: f64) -> Result<F> {
    match F::nearest(score) {
        near if !near.is_finite() => Err(Error::Overflow { what: "the score", row: Some(row) }),
        near if near.is_zero() && score < 0.0 => Ok(F::at_most(score)),
        near => Ok(near),
    }
}

pub(crate) fn narrow_scores<F: Float>(scores: Vec<f64>) -> Result<Array1<F>> {
    scores.into_iter().enumerate().map(|(row, score)| narrow_score(row, score)).collect()
}
