use std::fmt;

use ndarray::{Array2, ArrayRef2};

use super::{Lp, Norm};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::numeric::linalg::Cholesky;
use crate::numeric::vector::{dot, largest_magnitude, zip};

/// The norm `√(δᵀMδ)` of a precision matrix `M = Σ⁻¹`. Its dual is `√(wᵀΣw)`.
///
/// The attacker moves farthest along the directions in which the covariance `Σ` is largest. Given a
/// slice of another length than the matrix's order, the methods of [`Norm`] return NaN.
///
/// ```
/// use robust_linear::{Mahalanobis, Norm, ndarray::array};
///
/// let norm = Mahalanobis::from_precision(&array![[4.0, 0.0], [0.0, 1.0]])?;
/// assert_eq!((norm.norm(&[1.0, 0.0]), norm.dual(&[1.0, 0.0])), (2.0, 0.5));
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Mahalanobis {
    /// Kept as given, so that a saved model holds the user's own numbers.
    pub(crate) matrix: Array2<f64>,
    pub(crate) is_covariance: bool,
    factor: Cholesky,
}

impl Mahalanobis {
    /// The norm `√(δᵀΣ⁻¹δ)`.
    ///
    /// # Errors
    /// If the matrix is not square, finite, symmetric and positive definite to working precision,
    /// or has more than 4,096 rows.
    pub fn from_covariance<F: Float>(covariance: &ArrayRef2<F>) -> Result<Self> {
        Self::new(covariance, true)
    }

    /// The norm `√(δᵀMδ)`.
    ///
    /// # Errors
    /// As [`from_covariance`](Self::from_covariance).
    pub fn from_precision<F: Float>(precision: &ArrayRef2<F>) -> Result<Self> {
        Self::new(precision, false)
    }

    /// The matrix of a norm that was accepted once, in a float type that is no longer known.
    #[cfg(feature = "serde")]
    pub(crate) fn from_saved(matrix: Array2<f64>, is_covariance: bool) -> Result<Self> {
        Ok(Self { factor: Cholesky::of_either_precision(&matrix)?, matrix, is_covariance })
    }

    fn new<F: Float>(matrix: &ArrayRef2<F>, is_covariance: bool) -> Result<Self> {
        let factor = Cholesky::new(matrix)?;
        Ok(Self { matrix: matrix.mapv(F::widen), is_covariance, factor })
    }

    /// `Σ`
    pub(crate) fn covariance(&self) -> Array2<f64> {
        if self.is_covariance { self.matrix.clone() } else { self.factor.inverse() }
    }

    /// `Aᵀw`, where `Σ = A·Aᵀ`: the weights in the coordinates that make the ball round.
    fn whiten_weights(&self, w: &[f64]) -> Vec<f64> {
        if self.is_covariance { self.factor.transpose_times(w) } else { self.factor.solve(w) }
    }

    /// `A⁻¹δ`
    pub(crate) fn whiten_change(&self, delta: &[f64]) -> Vec<f64> {
        if self.is_covariance {
            self.factor.solve(delta)
        } else {
            self.factor.transpose_times(delta)
        }
    }

    /// `A·z`
    fn colour_change(&self, z: &[f64]) -> Vec<f64> {
        if self.is_covariance { self.factor.times(z) } else { self.factor.transpose_solve(z) }
    }

    /// `values` over their largest magnitude, which keeps products with the factor in range, and
    /// that magnitude.
    fn normalise(&self, values: &[f64]) -> (Vec<f64>, f64) {
        if values.len() != self.factor.order() {
            return (vec![f64::NAN; self.factor.order()], f64::NAN);
        }
        let size = largest_magnitude(values).max(f64::MIN_POSITIVE);
        (values.iter().map(|value| value / size).collect(), size)
    }
}

impl Norm for Mahalanobis {
    fn norm(&self, delta: &[f64]) -> f64 {
        let (delta, size) = self.normalise(delta);
        size * Lp::TWO.norm(&self.whiten_change(&delta))
    }

    fn dual(&self, w: &[f64]) -> f64 {
        let (w, size) = self.normalise(w);
        size * Lp::TWO.norm(&self.whiten_weights(&w))
    }

    fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
        let (w, size) = self.normalise(w);
        if size.is_nan() {
            w
        } else {
            self.colour_change(&Lp::TWO.worst_direction(&self.whiten_weights(&w)))
        }
    }

    fn dual_curvature(&self, w: &[f64], v: &[f64]) -> Vec<f64> {
        let ((w, w_size), (v, v_size)) = (self.normalise(w), self.normalise(v));
        let (w, v) = (self.whiten_weights(&w), self.whiten_weights(&v));
        let (length, normal) = (w_size * Lp::TWO.norm(&w), Lp::TWO.worst_direction(&w));
        let (along, gain) = (dot(&normal, &v), if length == 0.0 { 0.0 } else { v_size / length });
        self.colour_change(&zip(&v, &normal, |v, normal| gain * (v - along * normal)))
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.factor.order())
    }

    /// `4(d + 2)²·2⁻⁵² / λ`, where `λ` is the least eigenvalue of the matrix scaled to a unit
    /// diagonal.
    fn rounding_bound(&self, _: usize) -> f64 {
        self.factor.rounding_error
    }

    fn built_in(&self) -> Option<&dyn std::any::Any> {
        Some(self)
    }
}

impl fmt::Debug for Mahalanobis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_covariance { "covariance" } else { "precision" };
        formatter.debug_struct("Mahalanobis").field(kind, &self.matrix).finish()
    }
}
