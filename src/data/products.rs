//! The product `X·W` of a table `X` with a weight matrix `W`, for models that have several linear
//! scores. It is computed in `f64` even if the table is `f32`.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use super::rows::Rows;
use crate::numeric::simd;
use crate::numeric::vector::inlined;

/// Up to this many rows are multiplied one at a time. A general matrix product first repacks the
/// weights, which costs more than it saves for so few rows.
const FEW_ROWS: usize = 4;

/// Adds the product `x·W` of one row to `scores`. `entries` yields the row's `(column, value)`
/// pairs, and `weights` holds `W` in row-major order, with shape `(n_columns, scores.len())`.
#[inline]
pub(super) fn add_product(
    scores: &mut [f64],
    entries: impl Iterator<Item = (usize, f64)>,
    weights: &[f64],
) {
    simd::vectorised(
        #[inline(always)]
        || {
            for (column, value) in entries.filter(|&(_, value)| value != 0.0) {
                inlined::add_scaled(scores, value, &weights[column * scores.len()..]);
            }
        },
    );
}

impl dyn Rows + '_ {
    /// Returns `X[rows]·weights`. `weights` must have shape `(n_columns, n_scores)` and row-major
    /// layout. The result has shape `(rows.len(), n_scores)` and is row-major too.
    pub fn products(&self, rows: Range<usize>, weights: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut products = Array2::zeros((rows.len(), weights.ncols()));
        let mut buffer = Vec::new();
        let is_dense = self.entries_per_row() == self.n_columns();
        if is_dense && rows.len() > FEW_ROWS {
            let mut block = Array2::zeros((rows.len(), self.n_columns()));
            for (mut values, row) in block.outer_iter_mut().zip(rows) {
                values
                    .as_slice_mut()
                    .unwrap_or_default()
                    .copy_from_slice(self.row(row, &mut buffer).values);
            }
            ndarray::linalg::general_mat_mul(1.0, &block, &weights, 0.0, &mut products);
        } else {
            for (scores, row) in products.outer_iter_mut().zip(rows) {
                let entries = self.row(row, &mut buffer).entries();
                add_product(
                    scores.into_slice().unwrap_or_default(),
                    entries,
                    weights.to_slice().unwrap_or_default(),
                );
            }
        }
        products
    }
}
