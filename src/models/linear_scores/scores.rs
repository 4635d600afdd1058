//! A row's linear scores (pieces) with bounds on their rounding error, and exact comparisons
//! between them.
//!
//! Scores are first computed in ordinary floating point. A comparison that the error bounds cannot
//! decide is repeated with an exact dot product.

use std::ops::Range;

use ndarray::Array2;

use super::pieces::LinearScores;
use crate::classifier::{by_batches, narrow_score};
use crate::data::{BLOCK, BoundedScore, Row, Rows};
use crate::error::{Error, Result};
use crate::numeric::exact;
use crate::numeric::float::Float;
use crate::numeric::vector::{largest_magnitude, sum_pairs};

/// A certificate considers this many of a class's highest-scoring pieces. Using more pieces seldom
/// raises the radius.
const N_BEST_PIECES: usize = 4;

/// The scores of all pieces on one row.
pub(crate) struct RowScores<'a, F> {
    linear_scores: &'a LinearScores<F>,
    /// The row's index in its table.
    pub index: usize,
    pub row: Row<'a>,
    /// Each piece's score, as computed in floating point.
    pub values: &'a [f64],
    /// An upper bound on the rounding error of the difference of any two `values`. It is NaN or
    /// infinite if a score overflowed.
    pub max_margin_error: f64,
    /// A piece's `w·x` has a rounding error of at most `error_per_weight · max|wⱼ|`.
    error_per_weight: f64,
}

impl<F: Float> LinearScores<F> {
    /// Returns the class scores, of shape `(n_rows, n_classes)`. A class's score is the largest
    /// score of its pieces.
    pub fn score_table(&self, rows: &dyn Rows) -> Result<Array2<F>> {
        let n_classes = self.n_classes();
        let batch_scores = |rows: &dyn Rows| {
            let scores = self.map_row_scores(rows, |scores| scores.class_scores())?;
            Ok(Array2::from_shape_fn((scores.len(), n_classes), |(row, class)| scores[row][class]))
        };
        by_batches(rows, n_classes, &batch_scores, narrow_score)
    }

    /// Calls `job` with each row's scores, and collects the results in row order.
    pub fn map_row_scores<T: Send>(
        &self,
        rows: &dyn Rows,
        job: impl Fn(&RowScores<'_, F>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let largest_weight = largest_magnitude(&self.max_abs_weights);
        rows.try_map_chunks(rows.n_rows(), |chunk| {
            let mut results = Vec::with_capacity(chunk.len());
            let mut buffer = Vec::new();
            for start in chunk.clone().step_by(BLOCK) {
                let block = start..chunk.end.min(start + BLOCK);
                let mut products = rows.products(block.clone(), self.weights_by_column.view());
                for (index, products) in block.zip(products.outer_iter_mut()) {
                    let row = rows.row(index, &mut buffer);
                    let row_l1_norm = sum_pairs(row.values, row.values, |value, _| value.abs());
                    if !row_l1_norm.is_finite() {
                        row.check_finite(index)?;
                    }
                    // In any order of summation, each of the `n` terms is rounded at most `n`
                    // times. The extra 2 allows for rounding in this bound itself.
                    let error_per_weight =
                        (row_l1_norm * (row.values.len() + 2) as f64 * f64::EPSILON).next_up();
                    let values = products.into_slice().unwrap_or_default();
                    for (value, intercept) in values.iter_mut().zip(&self.intercepts) {
                        *value += intercept.widen();
                    }
                    // One error bound covers every piece, because no score exceeds `sum_abs_scores`
                    // and no weight exceeds `largest_weight`. The factor 4 is 2 for the two scores
                    // in a margin, times 2 for rounding their difference. `plus_intercept(0.0)`
                    // adds only the rounding error of adding the intercept.
                    let sum_abs_scores = sum_pairs(values, values, |value, _| value.abs());
                    let max_margin_error = 4.0
                        * BoundedScore {
                            value: sum_abs_scores,
                            error: error_per_weight * largest_weight,
                        }
                        .plus_intercept(0.0)
                        .error;
                    let linear_scores = self;
                    results.push(job(&RowScores {
                        linear_scores,
                        index,
                        row,
                        values,
                        max_margin_error,
                        error_per_weight,
                    })?);
                }
            }
            Ok(results)
        })
    }
}

impl<F: Float> RowScores<'_, F> {
    /// Returns the piece with the largest exact score. Ties go to the last piece.
    pub fn best_piece(&self) -> Result<usize> {
        self.best_among(0..self.linear_scores.n_pieces())
    }

    /// Returns the piece of `class` with the largest exact score. Ties go to the last piece.
    pub fn best_piece_of(&self, class: usize) -> Result<usize> {
        self.best_among(self.linear_scores.pieces_of(class))
    }

    /// Takes the floating-point argmax, and compares it exactly with each piece that it is not
    /// proven to beat, that is, where `margin_lower_bound` is 0.
    fn best_among(&self, pieces: Range<usize>) -> Result<usize> {
        let mut best = self.approximate_argmax(pieces.clone());
        let cutoff = self.values[best] - self.max_margin_error;
        for other in pieces {
            let is_below_cutoff = self.values[other] < cutoff;
            if !is_below_cutoff && other != best && self.margin_lower_bound(best, other) == 0.0 {
                let margin = self.margin(best, other)?.value;
                if margin < 0.0 || (margin == 0.0 && other > best) {
                    best = other;
                }
            }
        }
        Ok(best)
    }

    /// Returns the piece with the largest floating-point score. `pieces` must not be empty.
    pub fn approximate_argmax(&self, pieces: impl Iterator<Item = usize>) -> usize {
        let scored = pieces.map(|piece| (piece, self.values[piece]));
        scored
            .reduce(|best, next| if next.1 >= best.1 { next } else { best })
            .map_or(0, |best| best.0)
    }

    /// Returns `best` followed by the next highest-scoring pieces of its class, up to
    /// [`N_BEST_PIECES`] in all.
    pub fn top_pieces_of_same_class(&self, best: usize) -> Vec<usize> {
        let mut best_pieces = vec![best];
        for piece in self
            .linear_scores
            .pieces_of(self.linear_scores.piece_classes[best])
            .filter(|&piece| piece != best)
        {
            let value = self.values[piece];
            if best_pieces.get(N_BEST_PIECES - 1).is_none_or(|&last| self.values[last] < value) {
                best_pieces.truncate(N_BEST_PIECES - 1);
                let n_higher =
                    best_pieces[1..].partition_point(|&other| self.values[other] >= value);
                best_pieces.insert(1 + n_higher, piece);
            }
        }
        best_pieces
    }

    /// Returns each class's score, with an error that is small relative to the largest absolute
    /// class score.
    fn class_scores(&self) -> Result<Vec<f64>> {
        let best = (0..self.linear_scores.n_classes()).map(|class| self.best_piece_of(class));
        let best: Vec<usize> = best.collect::<Result<_>>()?;
        let largest =
            best.iter().map(|&piece| self.approximate_score(piece).value.abs()).fold(0.0, f64::max);
        let score = |piece: usize| match self.approximate_score(piece) {
            BoundedScore { value, error }
                if (BoundedScore { value: largest, error }).is_accurate() =>
            {
                Ok(value)
            }
            _ => self.with_error_bound(exact::dot(self.terms(piece, 1.0))).map(|score| score.value),
        };
        best.into_iter().map(score).collect()
    }

    /// Returns the score of `piece` minus the score of `competitor`. The sign is exact.
    pub fn margin(&self, piece: usize, competitor: usize) -> Result<BoundedScore> {
        let approximate = self.approximate_margin(piece, competitor);
        if approximate.is_accurate() {
            return Ok(approximate);
        }
        self.with_error_bound(exact::dot(
            self.terms(piece, 1.0).chain(self.terms(competitor, -1.0)),
        ))
    }

    /// Returns a positive lower bound on the [`margin`](Self::margin), or 0 if the floating-point
    /// scores do not prove that it is positive. It does not read the row again.
    #[inline]
    pub fn margin_lower_bound(&self, piece: usize, competitor: usize) -> f64 {
        let BoundedScore { value, error } = self.approximate_margin(piece, competitor);
        (value - error).next_down().max(0.0)
    }

    #[inline]
    pub fn approximate_margin(&self, piece: usize, competitor: usize) -> BoundedScore {
        let (own, other) = (self.approximate_score(piece), self.approximate_score(competitor));
        let value = own.value - other.value;
        BoundedScore { value, error: own.error + other.error + f64::EPSILON * value.abs() }
    }

    #[inline]
    fn approximate_score(&self, piece: usize) -> BoundedScore {
        let error = self.error_per_weight * self.linear_scores.max_abs_weights[piece];
        // `values` already includes the intercept, so only its rounding error is added here.
        BoundedScore { value: self.values[piece], error }.plus_intercept(0.0)
    }

    /// Yields the `(weight, value)` factors whose products sum to `sign` times the piece's score.
    fn terms(&self, piece: usize, sign: f64) -> impl Iterator<Item = (f64, f64)> {
        let weights = self.linear_scores.weights.row(piece);
        let products =
            self.row.entries().map(move |(column, value)| (weights[column].widen(), sign * value));
        products
            .filter(|&(weight, value)| weight != 0.0 && value != 0.0)
            .chain([(self.linear_scores.intercepts[piece].widen(), sign)])
    }

    /// Attaches an error bound to the rounded result of an exact sum, or fails if it overflowed.
    fn with_error_bound(&self, exact: f64) -> Result<BoundedScore> {
        BoundedScore::from_exact_sum(exact)
            .ok_or(Error::Overflow { what: "the score", row: Some(self.index) })
    }
}
