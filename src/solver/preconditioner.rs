//! The matrix that preconditions conjugate gradients and shapes the trust region.

use crate::numeric::qr::{GrowingQr, gram_product};
use crate::numeric::vector::{dot, select, sum_pairs, zip};

/// A positive definite estimate of the Hessian: a diagonal, plus a dense block on the few
/// coordinates that a diagonal cannot describe because they are nearly dependent.
pub(crate) struct Preconditioner {
    pub diagonal: Vec<f64>,
    pub block: Option<DenseBlock>,
}

/// A matrix `AᵀA` on some coordinates. Only `A` is held, since squaring it would lose half the
/// digits.
pub(crate) struct DenseBlock {
    /// Their places in the face's vectors.
    pub places: Vec<usize>,
    /// The columns of `A`, less trailing zeros, by increasing length.
    pub root: Vec<Vec<f64>>,
}

/// The inverse of a preconditioner's submatrix on the free coordinates, and zero on the others.
pub(crate) struct FreeInverse {
    inverse_diagonal: Vec<f64>,
    /// The block's free places, which `factor` covers in place of `inverse_diagonal`.
    places: Vec<usize>,
    factor: GrowingQr,
}

impl Preconditioner {
    pub fn product(&self, v: &[f64]) -> Vec<f64> {
        let mut product = zip(v, &self.diagonal, |v, entry| v * entry);
        if let Some(DenseBlock { places, root }) = &self.block {
            for (&place, entry) in places.iter().zip(gram_product(root, &select(v, places))) {
                product[place] += entry;
            }
        }
        product
    }

    pub(super) fn inner_product(&self, a: &[f64], b: &[f64]) -> f64 {
        match self.block {
            Some(_) => dot(a, &self.product(b)),
            None => sum_pairs(&zip(a, b, |a, b| a * b), &self.diagonal, |ab, entry| ab * entry),
        }
    }

    pub fn inverse_on(&self, is_free: impl Fn(usize) -> bool) -> FreeInverse {
        let invert =
            |(place, entry): (usize, &f64)| if is_free(place) { entry.recip() } else { 0.0 };
        let mut inverse = FreeInverse {
            inverse_diagonal: self.diagonal.iter().enumerate().map(invert).collect(),
            places: Vec::new(),
            factor: GrowingQr::default(),
        };
        if let Some(DenseBlock { places, root }) = &self.block {
            for (&place, column) in places.iter().zip(root).filter(|&(&place, _)| is_free(place)) {
                inverse.factor.push(column.clone(), self.diagonal[place]);
                inverse.places.push(place);
            }
        }
        inverse
    }
}

impl FreeInverse {
    pub fn product(&self, v: &[f64]) -> Vec<f64> {
        let mut product = zip(v, &self.inverse_diagonal, |v, inverse| v * inverse);
        for (&place, entry) in self.places.iter().zip(self.factor.solve(&select(v, &self.places))) {
            product[place] = entry;
        }
        product
    }
}
