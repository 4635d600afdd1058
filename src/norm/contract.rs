//! Checks that the methods of a user-defined [`Norm`] are consistent with each other.
//!
//! Certificates use `dual`, and attacks use `worst_direction`. If the two methods disagree, an
//! attack could succeed on a row that was certified as robust.

use super::{DualSphere, Lp, Norm, checked_direction};
use crate::error::{Error, Result};
use crate::numeric::vector::{dot, largest_magnitude};

/// The relative difference allowed for rounding, in addition to the norm's own `rounding_bound`.
const TOLERANCE: f64 = 1e-6;

/// Checks the norm before training, at a fixed weight vector with varied magnitudes and signs.
pub(crate) fn check_contract(norm: &dyn Norm, n_columns: usize) -> Result<()> {
    if norm.built_in().is_some() {
        return Ok(());
    }
    let weights = Vec::from_iter((0..n_columns).map(|column| libm::sin(1.0 + column as f64)));
    check_contract_at(norm, &weights)
}

/// Checks, at `w = weights`, that `δ = worst_direction(w)` has `w·δ = dual(w)` and `norm(δ) = 1`.
/// Also checks that the worst directions of ℓ2, ℓ∞ and ℓ1 attacks gain no more than `dual(w)`,
/// which catches a `dual` and a `worst_direction` that agree with each other but are too weak. If
/// `dual_sphere` says that the dual norm is an ℓq norm, also checks that `dual(w)` equals it. Skips
/// built-in norms, and weights whose largest magnitude is zero, subnormal or infinite.
pub(crate) fn check_contract_at(norm: &dyn Norm, weights: &[f64]) -> Result<()> {
    if norm.built_in().is_some() {
        return Ok(());
    }
    let largest = largest_magnitude(weights);
    if !largest.is_normal() {
        return Ok(());
    }
    // The equations hold at any scale. Normalising keeps a naive sum of squares from overflowing.
    let weights = Vec::from_iter(weights.iter().map(|weight| weight / largest));
    let (direction, dual) = (checked_direction(norm, &weights)?, norm.dual(&weights));
    // Both sides of a comparison carry rounding error, so allow a few times the bound.
    let tolerance = TOLERANCE + 4.0 * norm.rounding_bound(weights.len());
    let inconsistent = |problem: String| Error::Contract {
        what: "norm",
        name: format!("{norm:?}"),
        problem: format!("is inconsistent: {problem}"),
    };
    let compare = |name: &str, found: f64, other_name: &str, expected: f64| {
        if (found - expected).abs() <= tolerance * expected.abs() {
            return Ok(());
        }
        Err(inconsistent(format!("{name} is {found}, but must equal {other_name}, {expected}")))
    };
    compare("`dual(w)`", dual, "w·`worst_direction(w)`", dot(&weights, &direction))?;
    compare("`norm(worst_direction(w))`", norm.norm(&direction), "a unit length", 1.0)?;
    for (name, lp) in [("w", Lp::TWO), ("sign(w)", Lp::INFINITY), ("w's largest entry", Lp::ONE)] {
        let probe = lp.worst_direction(&weights);
        let gain = dot(&weights, &probe) / norm.norm(&probe);
        if gain > (1.0 + tolerance) * dual {
            return Err(inconsistent(format!(
                "`dual(w)` is {dual}, but must be at least w·δ / `norm(δ)` for every δ, which is {gain} for δ = {name}"
            )));
        }
    }
    match norm.dual_sphere() {
        DualSphere::Lq(lq) => {
            compare("`dual(w)`", dual, "the norm that `dual_sphere` names", lq.norm(&weights))
        }
        DualSphere::Smooth => Ok(()),
    }
}
