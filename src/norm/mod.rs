//! Norms that measure the size of a perturbation, and their dual norms, which measure how sensitive
//! a linear score is to perturbations.
//!
//! The attacker may add any perturbation `δ` with `‖δ‖ ≤ ε` to a row. The worst-case decrease of a
//! linear score `w·x + b` is then `ε‖w‖*`, where the *dual norm* is
//!
//! ```text
//! ‖w‖* = max { w·δ : ‖δ‖ ≤ 1 }
//! ```
//!
//! So a prediction cannot change within the radius `|w·x + b| / ‖w‖*`, and the `δ` that attains the
//! maximum gives the direction of the worst-case attack. Neither changes if `w` and `b` are
//! multiplied by a positive number, so the [estimator](crate::estimator) optimises only over the
//! *dual unit sphere*, `‖w‖* = 1`.
//!
//! | Attack | `‖δ‖` | `‖w‖*` | The dual unit sphere |
//! | --- | --- | --- | --- |
//! | [`Lp::INFINITY`] | The largest change to a column | ℓ1 | A cross-polytope, whose corners are sparse weights |
//! | [`Lp::TWO`] | The Euclidean length | ℓ2 | A Euclidean sphere |
//! | [`Lp::ONE`] | The sum of the absolute changes | ℓ∞ | A cube, whose corners are weights of equal magnitude |
//! | [`Lp::new`] | ℓp | ℓq, with `1/p + 1/q = 1` | Between a cross-polytope and a cube |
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
//! Implement [`Norm`] for any other norm, such as a group norm. A `Box` or an `Arc` of a norm also
//! implements the trait. A [`Threat`](crate::Threat) combines a norm with per-column scales, ranges
//! and frozen columns.

mod contract;
mod corners;
mod lp;
mod mahalanobis;

pub use lp::Lp;
pub use mahalanobis::Mahalanobis;

pub(crate) use contract::{check_contract, check_contract_at};
pub(crate) use corners::SmoothedDualNorm;

use crate::error::{Result, check};
use crate::forward::forward;
use crate::numeric::vector::zip;

/// The norm that measures the size of an attacker's perturbation `δ`.
///
/// A perturbation of size ε lowers the score `w·x` by at most `ε‖w‖*`, where `‖w‖*` is the dual
/// norm. Implement this trait to train and certify under your own norm. The crate calls its methods
/// with finite slices that have one value per column. If `norm`, `dual` and `worst_direction` are
/// inconsistent at a model's weights, fitting or constructing the model returns an
/// [`Error::Contract`](crate::Error::Contract).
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
    /// The norm `‖δ‖`.
    fn norm(&self, delta: &[f64]) -> f64;

    /// The dual norm `‖w‖*`: the maximum of `w·δ` over all `δ` with `‖δ‖ ≤ 1`.
    fn dual(&self, w: &[f64]) -> f64;

    /// A `δ` with `‖δ‖ = 1` and `w·δ = ‖w‖*`, or zeros if `w` is zero.
    ///
    /// This `δ` is also the gradient of [`dual`](Self::dual) at `w`, and so is normal to the dual
    /// unit sphere. At a corner, where `dual` is not differentiable, any subgradient is valid.
    fn worst_direction(&self, w: &[f64]) -> Vec<f64>;

    /// The shape of the dual unit sphere, which tells the solver where its corners are. The
    /// default is [`DualSphere::Smooth`].
    fn dual_sphere(&self) -> DualSphere {
        DualSphere::Smooth
    }

    /// The Hessian-vector product `H·v`, where `H` is the Hessian of [`dual`](Self::dual) at `w`.
    ///
    /// The default uses central differences of [`worst_direction`](Self::worst_direction). The
    /// solver calls this method only if the dual unit sphere is [`DualSphere::Smooth`] and the fit
    /// has found no corner on it.
    fn dual_curvature(&self, w: &[f64], v: &[f64]) -> Vec<f64> {
        let step = 1e-5 * self.dual(w) / self.dual(v);
        if !step.is_normal() {
            return vec![0.0; w.len()];
        }
        let gradient_at = |offset: f64| self.worst_direction(&zip(w, v, |w, v| w + offset * v));
        zip(&gradient_at(step), &gradient_at(-step), |ahead, behind| {
            (ahead - behind) / (2.0 * step)
        })
    }

    /// The number of columns that the norm requires, or `None` (the default) if any number works.
    fn dimension(&self) -> Option<usize> {
        None
    }

    /// A bound on the relative rounding error of [`norm`](Self::norm) and [`dual`](Self::dual) on
    /// `columns` values. Certificates and attacks include a safety margin of this size.
    ///
    /// The default, `(columns + 16)·2⁻⁵²`, is valid for a norm that is computed as a root of a sum
    /// of positive terms, as the ℓp norms are.
    fn rounding_bound(&self, columns: usize) -> f64 {
        (columns as f64 + 16.0) * f64::EPSILON
    }

    /// The built-in norm that this value is or points to, or `None` for a user-defined norm. It is
    /// not part of the public API.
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

/// The shape of the dual unit sphere `‖w‖* = 1`, over which the estimator optimises the weights.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum DualSphere {
    /// Any shape other than an ℓq sphere. Despite the name, it may have corners. A fit searches for
    /// them, and if it finds any, it trains with a smoothed approximation of the norm. Training is
    /// then several times slower, and weights that should be zero or equal are only approximately
    /// so. The search can miss corners that lie on no coordinate axis, such as those of a group
    /// norm of rotated columns, and the fit may then stall.
    Smooth,
    /// The unit sphere of the given ℓq norm: a cross-polytope for `q = 1` and a cube for `q = ∞`.
    Lq(Lp),
}

/// Calls [`Norm::worst_direction`], and checks that the result is finite and has the right length,
/// because the norm may be user-defined. Returns zeros if `w` is zero.
pub(crate) fn checked_direction(norm: &dyn Norm, w: &[f64]) -> Result<Vec<f64>> {
    check::no_overflow("a weight", w)?;
    let direction =
        if w.iter().all(|&weight| weight == 0.0) { w.to_vec() } else { norm.worst_direction(w) };
    check::size("values in the norm's worst direction", w.len(), direction.len())?;
    check::finite("the norm's worst direction", &direction).map(|()| direction)
}

/// Downcasts `norm` to the built-in type `N`, looking through any `Box` or `Arc`.
pub(crate) fn downcast<N: Norm>(norm: &dyn Norm) -> Option<&N> {
    norm.built_in()?.downcast_ref()
}

/// The dual norm of `w`, or NaN if `w` is not finite. A user-defined norm therefore only receives
/// finite input.
pub(crate) fn finite_dual(norm: &dyn Norm, w: &[f64]) -> f64 {
    if w.iter().all(|weight| weight.is_finite()) { norm.dual(w) } else { f64::NAN }
}

/// The ℓp norm that `norm` equals according to its `dual_sphere`, or `None` if it is not ℓp.
pub(crate) fn as_lp(norm: &dyn Norm) -> Option<Lp> {
    match norm.dual_sphere() {
        DualSphere::Lq(dual) => Some(dual.conjugate()),
        DualSphere::Smooth => None,
    }
}

/// The dual norm of each standard basis vector. It is exactly 1 for an ℓp norm, and is approximated
/// by 1 if there are too many columns to compute it cheaply.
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
