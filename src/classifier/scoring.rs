//! The [`Scoring`] trait: a model's class scores, their bounds under attack, and their feature
//! contributions. Calibration, explanations and ROC curves use it for any number of classes.

use ndarray::Array2;

use super::attribution::{Attribution, Background};
use super::certify::Certify;
use crate::data::{POSITIVE, Rows};
use crate::error::{Error, Result};

/// A bound on the relative rounding error of a score, both before and after an attack.
const SCORE_SLACK: f64 = 1e-10;

/// The scoring methods behind [`Classifier`](crate::Classifier), used for probabilities and
/// explanations. Not part of the public API.
#[doc(hidden)]
pub trait Scoring: Certify {
    /// Whether only the differences between a row's class scores are meaningful, as with softmax
    /// logits.
    fn has_relative_scores(&self) -> bool {
        false
    }

    /// Summarises the background `rows` for [`attribute`](Self::attribute). There is at least one
    /// row.
    fn background(&self, rows: &dyn Rows) -> Result<Background>;

    /// The scores, with shape `(n_rows, n_classes)`. A higher score favours the class.
    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>>;

    /// Bounds on each class score after any attack whose size (its norm under the threat model) is
    /// at most `size`.
    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>>;

    /// For a binary model, a lower bound on each row's positive-class score after any attack of at
    /// most this `size`. The exact bound lies between `low` and `high`, which differ only by
    /// rounding error. `low` is sound, and `high` lets a ROC curve detect ties with negative rows.
    fn attacked_score_lower_bounds(&self, rows: &dyn Rows, size: f64) -> Result<Vec<Interval>> {
        let (scores, ranges) = (self.class_scores(rows)?, self.class_score_ranges(rows, size)?);
        // `Interval::around` lowered `low` by the slack. Adding twice the slack undoes that, and
        // covers the same error in the other direction.
        let with_slack = |(score, &Interval { low, .. }): (&f64, &Interval)| Interval {
            low,
            high: low + 2.0 * SCORE_SLACK * (score - low + score.abs()),
        };
        Ok(scores.column(POSITIVE).iter().zip(ranges.column(POSITIVE)).map(with_slack).collect())
    }

    /// Whether `sign` (+1 or −1) times the positive-class score is non-decreasing in `column`.
    fn is_monotone(&self, _column: usize, _sign: f64) -> Result<bool> {
        let what =
            "a monotonicity check of a multiclass linear, piecewise-linear or one-vs-one model";
        Err(Error::Unsupported { what })
    }

    /// For each row, the feature contributions to the margin of `class` over `other_class`,
    /// relative to the `background`. If the margin is a sum over columns, use
    /// [`Background::shapley_values`].
    fn attribute(
        &self,
        class: usize,
        other_class: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>>;
}

/// The closed interval from `low` to `high`. Either end may be infinite.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// The interval from `score − fall` to `score + rise`, widened to cover the rounding error of
    /// computing an attacked score.
    pub fn around(score: f64, fall: f64, rise: f64) -> Self {
        let with_slack = |change: f64| change + SCORE_SLACK * (change + score.abs());
        Self { low: score - with_slack(fall), high: score + with_slack(rise) }
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    /// The interval that contains `min(a, b)` for every `a` in `self` and `b` in `other`.
    pub fn min(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.min(other.high) }
    }
}

/// Expands a binary model's `scores` to class scores: 0 for the negative class, and the score for
/// the positive class.
pub(crate) fn two_class_scores<T: Copy + Default>(scores: &[T]) -> Array2<T> {
    let score =
        |(row, class): (usize, usize)| if class == POSITIVE { scores[row] } else { T::default() };
    Array2::from_shape_fn((scores.len(), 2), score)
}
