//! A model's scores in one form for any number of classes, for probabilities and explanations.

use ndarray::Array2;

use super::attribution::{Attribution, Background};
use super::certify::Certify;
use crate::data::{POSITIVE, Rows};
use crate::error::{Error, Result};

/// Covers the rounding error of a score, both before and after an attack.
const SCORE_SLACK: f64 = 1e-10;

/// The part of [`Classifier`](crate::Classifier) behind probabilities and explanations. It is no
/// part of the public API.
#[doc(hidden)]
pub trait Scoring: Certify {
    /// Whether only the differences of a row's class scores have a meaning.
    fn has_relative_scores(&self) -> bool {
        false
    }

    /// What [`attribute`](Self::attribute) needs to know of some `rows`, of which there is at least
    /// one.
    fn background(&self, rows: &dyn Rows) -> Result<Background>;

    /// Each row's score for each class. The better a class does, the greater it is.
    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>>;

    /// Bounds on those after any attack of at most this `size`.
    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>>;

    /// For two classes, a lower bound on each row's positive score after such an attack. Each is
    /// given as an interval that covers its rounding error.
    fn least_scores(&self, rows: &dyn Rows, size: f64) -> Result<Vec<Interval>> {
        let (scores, ranges) = (self.class_scores(rows)?, self.class_score_ranges(rows, size)?);
        let with_slack = |(score, &Interval { low, .. }): (&f64, &Interval)| Interval {
            low,
            high: low + 2.0 * SCORE_SLACK * (score - low + score.abs()),
        };
        Ok(scores.column(POSITIVE).iter().zip(ranges.column(POSITIVE)).map(with_slack).collect())
    }

    /// Whether the positive score never moves against `sign` as a `column` rises.
    fn is_monotone(&self, _column: usize, _sign: f64) -> Result<bool> {
        Err(Error::Unsupported { what: "the direction of a column in a head, pieces or pairs" })
    }

    /// For each of `rows`, the columns' shares in the lead of `class` over `rival`, beside the
    /// `background`. A lead that is a sum over the columns can leave this to [`Background::split`].
    fn attribute(
        &self,
        class: usize,
        rival: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>>;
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
