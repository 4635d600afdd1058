//! A model's scores in one form for any number of classes, for probabilities and explanations.

use ndarray::Array2;

use super::interface::Certify;
use crate::data::{POSITIVE, Rows};
use crate::error::Result;

/// Covers the rounding error of a score, both before and after an attack.
const SCORE_SLACK: f64 = 1e-10;

/// More of the private side of [`Classifier`](crate::Classifier). It is no part of the public API.
///
/// A *lead* is the score of one class's contest with a rival. It is a sum over the columns.
#[doc(hidden)]
pub trait Scoring: Certify {
    /// Whether each term of a lead is a multiple of its column's value.
    const IS_LINEAR: bool;

    /// Whether only the differences of a row's class scores have a meaning.
    fn has_relative_scores(&self) -> bool {
        false
    }

    /// Each row's score for each class. The better a class does, the greater it is.
    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>>;

    /// Bounds on those after any attack within `eps`, with the greater of the class budgets.
    fn class_score_ranges(&self, rows: &dyn Rows, eps: f64) -> Result<Array2<Interval>>;

    /// The lead on the row of zeros.
    fn lead_at_zero(&self, class: usize, rival: usize) -> f64;

    /// What `value` in `column` adds to that.
    fn lead_term(&self, class: usize, rival: usize, column: usize, value: f64) -> f64;
}

/// The numbers from `low` to `high`, which may be infinite.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Holds every computed score after attacks that take at most `fall` from a true `score` and
    /// add at most `rise`.
    pub fn around(score: f64, fall: f64, rise: f64) -> Self {
        let with_slack = |change: f64| change + SCORE_SLACK * (change + score.abs());
        Self { low: score - with_slack(fall), high: score + with_slack(rise) }
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    /// Holds the lesser of any two numbers from the two.
    pub fn min(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.min(other.high) }
    }
}

/// A two-class model's class scores: 0 for the negative class, and its own for the positive.
pub(crate) fn two_class_scores<T: Copy + Default>(scores: &[T]) -> Array2<T> {
    let score =
        |(row, class): (usize, usize)| if class == POSITIVE { scores[row] } else { T::default() };
    Array2::from_shape_fn((scores.len(), 2), score)
}
