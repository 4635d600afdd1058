//! Scores with known error bounds, and exact comparisons between them.

use std::ops::Range;

use ndarray::Array2;

use super::pieces::Head;
use crate::classifier::{by_batches, narrow_score};
use crate::data::{BLOCK, Row, Rows, Score};
use crate::error::{Error, Result};
use crate::numeric::exact;
use crate::numeric::float::Float;
use crate::numeric::vector::{largest_magnitude, sum_pairs};

/// A class is defended by so many of its best pieces. More seldom raise a certificate.
const DEFENDERS: usize = 4;

/// One row's scores.
pub(crate) struct Scores<'a, F> {
    head: &'a Head<F>,
    pub index: usize,
    pub row: Row<'a>,
    /// Each piece's score, as computed.
    pub values: &'a [f64],
    /// At least the error of any difference of two of those. It is NaN or infinite if one
    /// overflowed.
    pub slack: f64,
    /// Times a piece's largest weight, this bounds the rounding error of its product.
    error_per_weight: f64,
}

impl<F: Float> Head<F> {
    /// Each row's score for each class, which is that of its best piece.
    pub fn scores(&self, rows: &dyn Rows) -> Result<Array2<F>> {
        let n_classes = self.n_classes();
        let of_batch = |rows: &dyn Rows| {
            let scores = self.map_scores(rows, |scores| scores.of_classes())?;
            Ok(Array2::from_shape_fn((scores.len(), n_classes), |(row, class)| scores[row][class]))
        };
        by_batches(rows, n_classes, &of_batch, narrow_score)
    }

    /// Calls `judge` with each row's scores.
    pub fn map_scores<T: Send>(
        &self,
        rows: &dyn Rows,
        judge: impl Fn(&Scores<'_, F>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let largest = largest_magnitude(&self.largest);
        rows.try_map_chunks(rows.n_rows(), |chunk| {
            let mut results = Vec::with_capacity(chunk.len());
            let mut buffer = Vec::new();
            for start in chunk.clone().step_by(BLOCK) {
                let block = start..chunk.end.min(start + BLOCK);
                let mut products = rows.products(block.clone(), self.by_column.view());
                for (index, products) in block.zip(products.outer_iter_mut()) {
                    let row = rows.row(index, &mut buffer);
                    let size = sum_pairs(row.values, row.values, |value, _| value.abs());
                    if !size.is_finite() {
                        row.check_finite(index)?;
                    }
                    // In any order of summation, a term is rounded at most once for each term.
                    let error_per_weight =
                        (size * (row.values.len() + 2) as f64 * f64::EPSILON).next_up();
                    let values = products.into_slice().unwrap_or_default();
                    for (value, intercept) in values.iter_mut().zip(&self.intercepts) {
                        *value += intercept.widen();
                    }
                    let total = sum_pairs(values, values, |value, _| value.abs());
                    let slack = 4.0
                        * Score { value: total, error: error_per_weight * largest }.plus(0.0).error;
                    let head = self;
                    results.push(judge(&Scores {
                        head,
                        index,
                        row,
                        values,
                        slack,
                        error_per_weight,
                    })?);
                }
            }
            Ok(results)
        })
    }
}

impl<F: Float> Scores<'_, F> {
    /// The piece with the largest exact score, or the last of several.
    pub fn winner(&self) -> Result<usize> {
        self.best_among(0..self.head.n_pieces())
    }

    /// The same among the pieces of one class.
    pub fn best_of(&self, class: usize) -> Result<usize> {
        self.best_among(self.head.pieces_of(class))
    }

    fn best_among(&self, pieces: Range<usize>) -> Result<usize> {
        let mut winner = self.likeliest(pieces.clone());
        let out_of_reach = self.values[winner] - self.slack;
        for rival in pieces {
            let trails = self.values[rival] < out_of_reach;
            if !trails && rival != winner && self.least_gap(winner, rival) == 0.0 {
                let gap = self.gap(winner, rival)?.value;
                if gap < 0.0 || (gap == 0.0 && rival > winner) {
                    winner = rival;
                }
            }
        }
        Ok(winner)
    }

    /// The piece with the largest computed score, among some that there are.
    pub fn likeliest(&self, pieces: impl Iterator<Item = usize>) -> usize {
        let scored = pieces.map(|piece| (piece, self.values[piece]));
        scored
            .reduce(|best, next| if next.1 >= best.1 { next } else { best })
            .map_or(0, |best| best.0)
    }

    /// A class's `best` piece, and its next few.
    pub fn defenders(&self, best: usize) -> Vec<usize> {
        let mut defenders = vec![best];
        for piece in self.head.pieces_of(self.head.owners[best]).filter(|&piece| piece != best) {
            let value = self.values[piece];
            if defenders.get(DEFENDERS - 1).is_none_or(|&last| self.values[last] < value) {
                defenders.truncate(DEFENDERS - 1);
                let ahead = defenders[1..].partition_point(|&other| self.values[other] >= value);
                defenders.insert(1 + ahead, piece);
            }
        }
        defenders
    }

    /// Each class's score, with an error that is small beside the largest.
    fn of_classes(&self) -> Result<Vec<f64>> {
        let best = (0..self.head.n_classes()).map(|class| self.best_of(class));
        let best: Vec<usize> = best.collect::<Result<_>>()?;
        let largest = best.iter().map(|&piece| self.quick(piece).value.abs()).fold(0.0, f64::max);
        let score = |piece: usize| match self.quick(piece) {
            Score { value, error } if (Score { value: largest, error }).is_accurate() => Ok(value),
            _ => self.rounded(exact::dot(self.terms(piece, 1.0))).map(|score| score.value),
        };
        best.into_iter().map(score).collect()
    }

    /// The score of `piece` less that of `rival`, with an exact sign.
    pub fn gap(&self, piece: usize, rival: usize) -> Result<Score> {
        let quick = self.quick_gap(piece, rival);
        if quick.is_accurate() {
            return Ok(quick);
        }
        self.rounded(exact::dot(self.terms(piece, 1.0).chain(self.terms(rival, -1.0))))
    }

    /// A positive lower bound on that gap, or 0. It takes no arithmetic on the row.
    #[inline]
    pub fn least_gap(&self, piece: usize, rival: usize) -> f64 {
        let Score { value, error } = self.quick_gap(piece, rival);
        (value - error).next_down().max(0.0)
    }

    #[inline]
    pub fn quick_gap(&self, piece: usize, rival: usize) -> Score {
        let (own, other) = (self.quick(piece), self.quick(rival));
        let value = own.value - other.value;
        Score { value, error: own.error + other.error + f64::EPSILON * value.abs() }
    }

    #[inline]
    fn quick(&self, piece: usize) -> Score {
        let error = self.error_per_weight * self.head.largest[piece];
        Score { value: self.values[piece], error }.plus(0.0)
    }

    fn terms(&self, piece: usize, sign: f64) -> impl Iterator<Item = (f64, f64)> {
        let weights = self.head.weights.row(piece);
        let products =
            self.row.entries().map(move |(column, value)| (weights[column].widen(), sign * value));
        products
            .filter(|&(weight, value)| weight != 0.0 && value != 0.0)
            .chain([(self.head.intercepts[piece].widen(), sign)])
    }

    fn rounded(&self, exact: f64) -> Result<Score> {
        Score::rounded(exact).ok_or(Error::Overflow { what: "the score", row: Some(self.index) })
    }
}
