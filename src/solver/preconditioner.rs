//! The preconditioner of the trust-region solver. It speeds up conjugate gradients, and defines the
//! norm in which the trust region is a ball.

use crate::numeric::qr::{IncrementalQr, gram_product};
use crate::numeric::vector::{dot, select, sum_pairs, zip};

/// A positive definite estimate of the Hessian: a diagonal matrix, plus an optional dense block for
/// the few coordinates that are nearly linearly dependent.
pub(crate) struct BlockPreconditioner {
    pub diagonal: Vec<f64>,
    pub block: Option<DenseBlock>,
}

/// A matrix `AᵀA` on a subset of the coordinates. Only `A` is stored, because forming `AᵀA` would
/// lose half the significant digits.
pub(crate) struct DenseBlock {
    /// The indices of the block's coordinates in the preconditioner's `diagonal`.
    pub indices: Vec<usize>,
    /// The columns of `A` (a square root of the block), one for each of `indices`. Trailing zeros
    /// are omitted, and no column is shorter than the previous one.
    pub root: Vec<Vec<f64>>,
}

/// The inverse of a preconditioner's submatrix on the free coordinates (those not held at a bound).
/// It is zero on the other coordinates.
pub(crate) struct FreeInverse {
    inverse_diagonal: Vec<f64>,
    /// The free coordinates of the dense block. For these, the inverse is applied by solving with
    /// the QR factorisation `factor`, and `inverse_diagonal` is ignored.
    indices: Vec<usize>,
    factor: IncrementalQr,
}

impl BlockPreconditioner {
    pub fn product(&self, v: &[f64]) -> Vec<f64> {
        let mut product = zip(v, &self.diagonal, |v, diagonal| v * diagonal);
        if let Some(DenseBlock { indices, root }) = &self.block {
            for (&index, term) in indices.iter().zip(gram_product(root, &select(v, indices))) {
                product[index] += term;
            }
        }
        product
    }

    /// Returns `aᵀMb`, where `M` is the preconditioner.
    pub(super) fn inner_product(&self, a: &[f64], b: &[f64]) -> f64 {
        match self.block {
            Some(_) => dot(a, &self.product(b)),
            None => {
                sum_pairs(&zip(a, b, |a, b| a * b), &self.diagonal, |ab, diagonal| ab * diagonal)
            }
        }
    }

    /// Inverts the submatrix on the coordinates for which `is_free` is true.
    pub fn inverse_on(&self, is_free: impl Fn(usize) -> bool) -> FreeInverse {
        let invert =
            |(index, diagonal): (usize, &f64)| if is_free(index) { diagonal.recip() } else { 0.0 };
        let mut inverse = FreeInverse {
            inverse_diagonal: self.diagonal.iter().enumerate().map(invert).collect(),
            indices: Vec::new(),
            factor: IncrementalQr::default(),
        };
        if let Some(DenseBlock { indices, root }) = &self.block {
            for (&index, column) in indices.iter().zip(root).filter(|&(&index, _)| is_free(index)) {
                inverse.factor.push(column.clone(), self.diagonal[index]);
                inverse.indices.push(index);
            }
        }
        inverse
    }
}

impl FreeInverse {
    pub fn product(&self, v: &[f64]) -> Vec<f64> {
        let mut product = zip(v, &self.inverse_diagonal, |v, inverse| v * inverse);
        for (&index, value) in self.indices.iter().zip(self.factor.solve(&select(v, &self.indices)))
        {
            product[index] = value;
        }
        product
    }
}
