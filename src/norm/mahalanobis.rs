//! The Mahalanobis norm, for perturbations that lie in an ellipsoid.
//!
//! The covariance is factorised as `Σ = A·Aᵀ`. In the whitened coordinates `z = A⁻¹δ`, the norm of
//! a perturbation `δ` is the Euclidean norm of `z`.

use std::fmt;

use ndarray::{Array2, ArrayRef2};

use super::{Lp, Norm};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::numeric::linalg::Cholesky;
use crate::numeric::vector::{dot, largest_magnitude, zip};

/// The norm `√(δᵀMδ)` of a precision matrix `M = Σ⁻¹`. Its dual is `√(wᵀΣw)`.
///
/// An attacker can move a row farthest in the directions where the covariance `Σ` is largest. The
/// methods of [`Norm`] return NaN for a slice whose length differs from the number of rows of `Σ`.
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
    /// The matrix exactly as given, so that a saved model holds the user's own numbers.
    pub(crate) matrix: Array2<f64>,
    /// Whether `matrix` is the covariance `Σ`. Otherwise it is the precision `Σ⁻¹`.
    pub(crate) is_covariance: bool,
    /// The Cholesky factor `L` of `matrix`. `A` is `L` for a covariance and `L⁻ᵀ` for a precision.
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
    /// The same errors as [`from_covariance`](Self::from_covariance).
    pub fn from_precision<F: Float>(precision: &ArrayRef2<F>) -> Result<Self> {
        Self::new(precision, false)
    }

    /// Restores a saved norm. The matrix was valid when it was saved, but its original float type
    /// is unknown, so the checks accept any matrix that is valid as either `f32` or `f64`.
    #[cfg(feature = "serde")]
    pub(crate) fn from_saved(matrix: Array2<f64>, is_covariance: bool) -> Result<Self> {
        Ok(Self { factor: Cholesky::from_unknown_float_type(&matrix)?, matrix, is_covariance })
    }

    fn new<F: Float>(matrix: &ArrayRef2<F>, is_covariance: bool) -> Result<Self> {
        let factor = Cholesky::new(matrix)?;
        Ok(Self { matrix: matrix.mapv(F::widen), is_covariance, factor })
    }

    /// The covariance matrix `Σ`.
    pub(crate) fn covariance(&self) -> Array2<f64> {
        if self.is_covariance { self.matrix.clone() } else { self.factor.inverse() }
    }

    /// `Aᵀw`: the weights in whitened coordinates.
    fn whiten_weights(&self, w: &[f64]) -> Vec<f64> {
        if self.is_covariance { self.factor.transpose_times(w) } else { self.factor.solve(w) }
    }

    /// `A⁻¹δ`: a perturbation in whitened coordinates.
    pub(crate) fn whiten_perturbation(&self, delta: &[f64]) -> Vec<f64> {
        if self.is_covariance {
            self.factor.solve(delta)
        } else {
            self.factor.transpose_times(delta)
        }
    }

    /// `A·z`: converts a perturbation from whitened coordinates back to the original coordinates.
    fn unwhiten_perturbation(&self, z: &[f64]) -> Vec<f64> {
        if self.is_covariance { self.factor.times(z) } else { self.factor.transpose_solve(z) }
    }

    /// Returns `values` divided by their largest magnitude, and that magnitude. The scaling
    /// prevents overflow and underflow in products with the Cholesky factor. Both results are NaN
    /// if `values` has the wrong length.
    fn normalise(&self, values: &[f64]) -> (Vec<f64>, f64) {
        if values.len() != self.factor.order() {
            return (vec![f64::NAN; self.factor.order()], f64::NAN);
        }
        let magnitude = largest_magnitude(values).max(f64::MIN_POSITIVE);
        (values.iter().map(|value| value / magnitude).collect(), magnitude)
    }
}

impl Norm for Mahalanobis {
    fn norm(&self, delta: &[f64]) -> f64 {
        let (delta, magnitude) = self.normalise(delta);
        magnitude * Lp::TWO.norm(&self.whiten_perturbation(&delta))
    }

    fn dual(&self, w: &[f64]) -> f64 {
        let (w, magnitude) = self.normalise(w);
        magnitude * Lp::TWO.norm(&self.whiten_weights(&w))
    }

    fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
        let (w, magnitude) = self.normalise(w);
        if magnitude.is_nan() {
            w
        } else {
            self.unwhiten_perturbation(&Lp::TWO.worst_direction(&self.whiten_weights(&w)))
        }
    }

    fn dual_curvature(&self, w: &[f64], v: &[f64]) -> Vec<f64> {
        // The Hessian of `‖Aᵀw‖` times `v` is `A·(I − n·nᵀ)·Aᵀv / ‖Aᵀw‖`, where `n` is the unit
        // vector along `Aᵀw`.
        let ((w, w_magnitude), (v, v_magnitude)) = (self.normalise(w), self.normalise(v));
        let (w, v) = (self.whiten_weights(&w), self.whiten_weights(&v));
        let (dual_norm, n) = (w_magnitude * Lp::TWO.norm(&w), Lp::TWO.worst_direction(&w));
        let v_along_n = dot(&n, &v);
        let scale = if dual_norm == 0.0 { 0.0 } else { v_magnitude / dual_norm };
        self.unwhiten_perturbation(&zip(&v, &n, |v, n| scale * (v - v_along_n * n)))
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.factor.order())
    }

    /// `4(d + 2)²·2⁻⁵² / λ`, where `d` is the number of columns and `λ` is the smallest eigenvalue
    /// of the matrix scaled to a unit diagonal.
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
