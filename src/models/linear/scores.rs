//! Computes the linear score `w·x + b` with an exact sign and a bound on its rounding error.
//!
//! Each score is first computed in ordinary floating point. If its error bound is too large
//! relative to its value, the score is recomputed with an exact dot product.

use crate::data::{BoundedScore, ClassIndex, Rows};
use crate::error::{Error, Result};
use crate::numeric::exact;

/// A borrowed view of a linear model's parameters in `f64`.
pub(super) struct Hyperplane<'a> {
    pub weights: &'a [f64],
    pub intercept: f64,
}

/// Returns the class that a score predicts. A score of exactly 0 predicts the positive class.
#[inline]
pub(super) fn predicted_class(score: BoundedScore) -> ClassIndex {
    ClassIndex::from(score.value >= 0.0)
}

impl Hyperplane<'_> {
    /// Returns `map_row(index, score, buffer)` for every row. The sign of `score` is exact, and
    /// `buffer` is scratch space in case `map_row` needs to read the row's values.
    pub fn map_scores<T: Send>(
        &self,
        rows: &dyn Rows,
        map_row: impl Fn(usize, BoundedScore, &mut Vec<f64>) -> T + Sync,
    ) -> Result<Vec<T>> {
        rows.try_map_chunks(rows.n_rows(), |chunk| {
            let mut results = Vec::with_capacity(chunk.len());
            let mut buffer = Vec::new();
            for (row, dot_product) in chunk.clone().zip(rows.bounded_scores(chunk, self.weights)) {
                let mut score = dot_product.plus_intercept(self.intercept);
                if !score.is_accurate() {
                    score = self.exact_score(rows, row, &mut buffer)?;
                }
                results.push(map_row(row, score, &mut buffer));
            }
            Ok(results)
        })
    }

    #[cold]
    fn exact_score(
        &self,
        rows: &dyn Rows,
        row: usize,
        buffer: &mut Vec<f64>,
    ) -> Result<BoundedScore> {
        let values = rows.row(row, buffer);
        values.check_finite(row)?;
        let terms = values.entries().map(|(column, value)| (self.weights[column], value));
        let value = exact::dot(
            terms
                .filter(|&(weight, value)| weight != 0.0 && value != 0.0)
                .chain([(self.intercept, 1.0)]),
        );
        BoundedScore::from_exact_sum(value)
            .ok_or(Error::Overflow { what: "the score", row: Some(row) })
    }
}
