//! Helpers that round a model's internal `f64` scores to the user's float type and arrange them in
//! arrays.

use ndarray::{Array1, Array2};

use crate::data::{Rows, class_sign};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;

/// The maximum number of values (rows times classes) in a result.
const MAX_CELLS: u64 = 1 << 31;

/// Rounds a score to `F`. A negative score never rounds to zero, because a score of zero predicts
/// the positive class. `row` is used only to report an overflow.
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

/// Expands a binary model's `scores` to two columns: `−score` for the negative class and `score`
/// for the positive class.
pub(crate) fn two_class_score_table<F: Float>(scores: Vec<f64>) -> Result<Array2<F>> {
    let scores = narrow_scores::<F>(scores)?;
    let score = |(row, class): (usize, usize)| F::nearest(class_sign(class)) * scores[row];
    Ok(Array2::from_shape_fn((scores.len(), 2), score))
}

/// A zero array of shape `(n_rows, n_classes)`. Returns an error if it would exceed `MAX_CELLS`.
pub(crate) fn table_of_zeros<F: Float>(rows: &dyn Rows, n_classes: usize) -> Result<Array2<F>> {
    let shape = [rows.n_rows(), n_classes];
    check::limit("rows times classes", &shape, MAX_CELLS)?;
    Ok(Array2::zeros(shape))
}

/// Fills an array of shape `(n_rows, n_classes)` one batch of rows at a time, to limit memory.
/// `compute` returns a batch's values in `f64`, and `narrow(row, value)` converts each to `F`.
pub(crate) fn by_batches<F: Float>(
    rows: &dyn Rows,
    n_classes: usize,
    compute: &dyn Fn(&dyn Rows) -> Result<Array2<f64>>,
    narrow: fn(usize, f64) -> Result<F>,
) -> Result<Array2<F>> {
    let mut table = table_of_zeros(rows, n_classes)?;
    rows.try_for_each_batch(n_classes, &mut |batch, batch_range| {
        for ((row, class), &value) in compute(batch)?.indexed_iter() {
            // `row` counts from the start of the batch. If `narrow` fails, `try_for_each_batch`
            // converts the row in the error to its index in the full table.
            table[(batch_range.start + row, class)] = narrow(row, value)?;
        }
        Ok(())
    })?;
    Ok(table)
}
