//! Products of rows with a matrix of weights, in `f64` whatever the rows' own precision.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use super::rows::Rows;
use crate::numeric::simd;
use crate::numeric::vector::inlined;

/// A matrix product begins by repacking the weights, which so few rows do not repay.
const FEW_ROWS: usize = 4;

/// Adds a row's product with `weights`, which hold as many values for each column as there are
/// `scores`.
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
    /// `weights` has a row for each column of the table. It and the result are in standard layout.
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
