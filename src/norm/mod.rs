//! Norms that measure an attack, and their duals, which measure a model.
//!
//! The attacker adds any `δ` with `‖δ‖ ≤ ε` to a row. The most that this takes from a linear score
//! `w·x + b` is `ε‖w‖*`, where the *dual norm* is
//!
//! ```text
//! ‖w‖* = max { w·δ : ‖δ‖ ≤ 1 }
//! ```
//!
//! So a prediction holds up to the radius `|w·x + b| / ‖w‖*`, and the `δ` that attains the maximum
//! is the direction of the worst attack. Scaling the score changes neither, so the
//! [estimator](crate::estimator) searches only the *dual unit sphere*, `‖w‖* = 1`.
//!
//! | Attack | `‖δ‖` | `‖w‖*` | The dual unit sphere |
//! | --- | --- | --- | --- |
//! | [`Lp::INFINITY`] | The largest change to a column | ℓ1 | A cross-polytope, whose corners are sparse weights |
//! | [`Lp::TWO`] | The Euclidean length | ℓ2 | Round |
//! | [`Lp::ONE`] | The sum of the changes | ℓ∞ | A cube, whose corners are weights of equal size |
//! | [`Lp::new`] | ℓp | ℓq, with `1/p + 1/q = 1` | Between those |
//! | [`Mahalanobis`] | `√(δᵀΣ⁻¹δ)` | `√(wᵀΣw)` | An ellipsoid |
//!
//! ```
//! use robust_linear::RobustLinear;
//! use robust_linear::norm::{Lp, Norm};
//!
//! let w = [3.0, -4.0];
//! assert_eq!(Lp::INFINITY.dual(&w), 7.0);
//! assert_eq!(Lp::INFINITY.worst_direction(&w), [1.0, -1.0]);
//!
//! // This row scores 14, so its radius is 14 / 7.
//! let model = RobustLinear::from_weights(&w, 0.0, [0, 1])?.with_threat(Lp::INFINITY)?;
//! assert!((model.certified_radius(&[2.0, -2.0])?[0] - 2.0).abs() < 1e-12);
//! # Ok::<(), robust_linear::Error>(())
//! ```
//!
//! Implement [`Norm`] for any other norm, such as a group norm. A `Box` or an `Arc` of a norm is a
//! norm too. A [`Threat`](crate::Threat) adds scales, ranges and frozen columns to one.

mod contract;
mod corners;
mod lp;
mod mahalanobis;

pub use lp::Lp;
pub use mahalanobis::Mahalanobis;

pub(crate) use contract::{check_contract, check_contract_at};
pub(crate) use corners::RoundedDual;

use crate::error::{Result, check};
use crate::forward::forward;
use crate::numeric::vector::zip;

/// The norm in which an attacker's change is measured.
///
/// A change of size ε lowers the score `w·x` by at most `ε‖w‖*`, where `‖w‖*` is the dual norm.
/// Implement this trait to train and certify under your own norm. The crate calls it with finite
/// slices that have one value for each column. If `norm`, `dual` and `worst_direction` disagree at a
/// model's weights, making that model is an [`Error::Contract`](crate::Error::Contract).
///
/// ```
/// use robust_linear::{Norm, RobustLinear, ndarray::array};
///
/// /// Twice the Euclidean norm, in the plane.
/// #[derive(Debug)]
/// struct Doubled;
///
/// impl Norm for Doubled {
///     fn norm(&self, delta: &[f64]) -> f64 { 2.0 * delta[0].hypot(delta[1]) }
///     fn dual(&self, w: &[f64]) -> f64 { w[0].hypot(w[1]) / 2.0 }
///     fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
///         w.iter().map(|value| value / self.norm(w).max(f64::MIN_POSITIVE)).collect()
///     }
///     fn dimension(&self) -> Option<usize> { Some(2) }
/// }
///
/// let (x, y) = (array![[-1.0, 0.0], [1.0, 0.0]], [0, 1]);
/// let model = RobustLinear::builder().norm(Doubled).fit(&x, &y, 1.5)?;
/// assert_eq!(model.robust_error(&x, &y, 1.5)?, 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a norm",
    note = "use `Lp::ONE`, `Lp::TWO`, `Lp::INFINITY`, `Lp::new(p)?` or a `Mahalanobis`, and give a whole `Threat` to `threat`"
)]
pub trait Norm: std::fmt::Debug + std::any::Any + Send + Sync {
    /// `‖δ‖`
    fn norm(&self, delta: &[f64]) -> f64;

    /// `‖w‖*`, the greatest `w·δ` with `‖δ‖ ≤ 1`.
    fn dual(&self, w: &[f64]) -> f64;

    /// A `δ` with `‖δ‖ = 1` and `w·δ = ‖w‖*`, or zeros if `w` is zero.
    ///
    /// It is also the normal of the dual unit sphere at `w`: the gradient of [`dual`](Self::dual).
    /// At a corner there are several, and any will do.
    fn worst_direction(&self, w: &[f64]) -> Vec<f64>;

    /// The shape of the dual unit sphere, which tells the solver where its corners are. The
    /// default is [`DualSphere::Smooth`].
    fn dual_sphere(&self) -> DualSphere {
        DualSphere::Smooth
    }

    /// The Hessian of [`dual`](Self::dual) at `w`, times `v`.
    ///
    /// The default takes central differences of [`worst_direction`](Self::worst_direction). The
    /// solver calls it only on a [`DualSphere::Smooth`] in which it has found no corner.
    fn dual_curvature(&self, w: &[f64], v: &[f64]) -> Vec<f64> {
        let nudge = 1e-5 * self.dual(w) / self.dual(v);
        if !nudge.is_normal() {
            return vec![0.0; w.len()];
        }
        let normal = |nudge: f64| self.worst_direction(&zip(w, v, |w, v| w + nudge * v));
        zip(&normal(nudge), &normal(-nudge), |ahead, behind| (ahead - behind) / (2.0 * nudge))
    }

    /// The number of columns, if the norm works on only one. The default is `None`.
    fn dimension(&self) -> Option<usize> {
        None
    }

    /// A bound on the relative rounding error of [`norm`](Self::norm) and [`dual`](Self::dual) on
    /// `columns` values. Certificates and attacks leave this much room.
    ///
    /// The default, `(columns + 16)·2⁻⁵²`, covers a sum of positive terms and a root.
    fn rounding_bound(&self, columns: usize) -> f64 {
        (columns as f64 + 16.0) * f64::EPSILON
    }

    /// The crate's own norm that this is or points to. It is no part of the public API.
    #[doc(hidden)]
    fn built_in(&self) -> Option<&dyn std::any::Any> {
        None
    }
}

forward! { pointers to Norm:
    fn norm(delta: &[f64]) -> f64;
    fn dual(w: &[f64]) -> f64;
    fn worst_direction(w: &[f64]) -> Vec<f64>;
    fn dual_sphere() -> DualSphere;
    fn dual_curvature(w: &[f64], v: &[f64]) -> Vec<f64>;
    fn dimension() -> Option<usize>;
    fn rounding_bound(columns: usize) -> f64;
    fn built_in() -> Option<&dyn std::any::Any>;
}

/// The shape of the set `‖w‖* = 1`, on which the estimator searches.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum DualSphere {
    /// Any other shape. A fit looks for corners, and if it finds one, trains on a rounded copy of
    /// the norm. That is several times slower, and leaves weights only nearly zero or tied.
    Smooth,
    /// It is the unit sphere of this ℓq norm: a cross-polytope for `q = 1` and a cube for `q = ∞`.
    Lq(Lp),
}

/// A norm's worst direction, which is zero for zero weights and is checked because the norm may be
/// a user's.
pub(crate) fn checked_direction(norm: &dyn Norm, w: &[f64]) -> Result<Vec<f64>> {
    check::no_overflow("a weight", w)?;
    let direction =
        if w.iter().all(|&weight| weight == 0.0) { w.to_vec() } else { norm.worst_direction(w) };
    check::size("values in the norm's worst direction", w.len(), direction.len())?;
    check::finite("the norm's worst direction", &direction).map(|()| direction)
}

/// The `norm` as one of the crate's own types, even behind a pointer.
pub(crate) fn downcast<N: Norm>(norm: &dyn Norm) -> Option<&N> {
    norm.built_in()?.downcast_ref()
}

/// The dual norm, or NaN for weights that are not finite, which a user's norm is never given.
pub(crate) fn finite_dual(norm: &dyn Norm, w: &[f64]) -> f64 {
    if w.iter().all(|weight| weight.is_finite()) { norm.dual(w) } else { f64::NAN }
}

/// The attack's exponent, if its ball is an ℓp ball.
pub(crate) fn as_lp(norm: &dyn Norm) -> Option<Lp> {
    match norm.dual_sphere() {
        DualSphere::Lq(dual) => Some(dual.conjugate()),
        DualSphere::Smooth => None,
    }
}

/// The dual norm of each unit vector where that is cheap to know, and 1 elsewhere.
pub(crate) fn dual_axis_lengths(norm: &dyn Norm, columns: usize) -> Vec<f64> {
    let length = |column: usize| {
        let mut axis = vec![0.0; columns];
        axis[column] = 1.0;
        norm.dual(&axis)
    };
    if as_lp(norm).is_some() || columns as u64 > crate::numeric::linalg::MAX_ORDER {
        return vec![1.0; columns];
    }
    (0..columns).map(length).collect()
}
