//! What models do alike with their scores.

use ndarray::Array1;

use crate::data::{ClassIndex, NEGATIVE};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;

/// Rounds a row's score to `F`, and keeps its sign.
pub(crate) fn narrow_score<F: Float>(row: usize, score: f64) -> Result<F> {
    match F::nearest(score) {
        near if near.is_infinite() => Err(Error::Overflow { what: "the score", row: Some(row) }),
        near if near.is_zero() && score < 0.0 => Ok(F::at_most(score)),
        near => Ok(near),
    }
}

pub(crate) fn narrow_scores<F: Float>(scores: Vec<f64>) -> Result<Array1<F>> {
    scores.into_iter().enumerate().map(|(row, score)| narrow_score(row, score)).collect()
}

/// The share of negative rows that may be flagged.
#[derive(Clone, Copy)]
pub(crate) struct FalsePositiveRate(f64);

impl FalsePositiveRate {
    pub fn new(rate: f64) -> Result<Self> {
        let is_rate = (0.0..1.0).contains(&rate);
        check::that(is_rate, "the false-positive rate", "at least 0 and below 1", rate).map(Self)
    }

    /// The greatest intercept that keeps to it, given strict `upper_bounds` on the rows' scores
    /// without one.
    pub fn intercept<F: Float>(self, upper_bounds: &[f64], classes: &[ClassIndex]) -> Result<F> {
        let is_negative = |&row: &usize| usize::from(classes[row]) == NEGATIVE;
        let mut negatives: Vec<f64> =
            (0..classes.len()).filter(is_negative).map(|row| upper_bounds[row]).collect();
        let count = check::count("the number of negative rows", negatives.len())?;
        let allowed =
            (1..count).take_while(|&flagged| flagged as f64 / count as f64 <= self.0).count();
        let (_, threshold, _) = negatives.select_nth_unstable_by(allowed, |a, b| b.total_cmp(a));
        let intercept = F::at_most(-*threshold);
        check::no_overflow("the intercept", &[intercept.widen()]).map(|()| intercept)
    }
}
