//! What models do alike with their scores.

use ndarray::{Array1, Array2};

use crate::data::{Rows, class_sign};
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;

/// The most values in a table of results.
const MAX_CELLS: u64 = 1 << 31;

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

/// A two-class model's `scores` in the positive class's column, and their negatives in the other.
pub(crate) fn opposite_scores<F: Float>(scores: Vec<f64>) -> Result<Array2<F>> {
    let scores = narrow_scores::<F>(scores)?;
    let score = |(row, class): (usize, usize)| F::nearest(class_sign(class)) * scores[row];
    Ok(Array2::from_shape_fn((scores.len(), 2), score))
}

/// Room for a value for each row and class, unless those are too many.
pub(crate) fn table_of_zeros<F: Float>(rows: &dyn Rows, n_classes: usize) -> Result<Array2<F>> {
    let shape = [rows.n_rows(), n_classes];
    check::limit("rows times classes", &shape, MAX_CELLS)?;
    Ok(Array2::zeros(shape))
}

/// A value for each row and class, in little more memory than the result. `job` gives those of a
/// batch of rows.
pub(crate) fn by_batches<F: Float>(
    rows: &dyn Rows,
    n_classes: usize,
    job: &dyn Fn(&dyn Rows) -> Result<Array2<f64>>,
    narrow: fn(usize, f64) -> Result<F>,
) -> Result<Array2<F>> {
    let mut table = table_of_zeros(rows, n_classes)?;
    rows.try_batches(n_classes, &mut |batch, places| {
        for ((row, class), &value) in job(batch)?.indexed_iter() {
            table[(places.start + row, class)] = narrow(row, value)?;
        }
        Ok(())
    })?;
    Ok(table)
}
