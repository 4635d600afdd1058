//! Checks that the methods of a user-defined norm describe one and the same norm.
//!
//! Certificates use `dual`, and attacks use `worst_direction`. If the two disagree, an attack can
//! break a row that was certified.

use std::any::Any;

use super::{DualSphere, Lp, Mahalanobis, Norm, checked_direction};
use crate::error::{Error, Result};
use crate::numeric::vector::{dot, largest_magnitude};

/// The relative difference that is put down to rounding, on top of the norm's own bound.
const TOLERANCE: f64 = 1e-6;

/// Checks the norm at fixed weights of unequal sizes and both signs, before any training starts.
pub(crate) fn check_contract(norm: &dyn Norm, n_columns: usize) -> Result<()> {
    if is_built_in(norm) {
        return Ok(());
    }
    let weights = Vec::from_iter((0..n_columns).map(|column| libm::sin(1.0 + column as f64)));
    check_contract_at(norm, &weights)
}

/// Checks that `δ = worst_direction(w)` has `w·δ = dual(w)` and `norm(δ) = 1`.
pub(crate) fn check_contract_at(norm: &dyn Norm, weights: &[f64]) -> Result<()> {
    if is_built_in(norm) {
        return Ok(());
    }
    let largest = largest_magnitude(weights);
    if !largest.is_normal() {
        return Ok(());
    }
    // Both equations hold at any scale, and at this one a plain sum of squares cannot overflow.
    let weights = Vec::from_iter(weights.iter().map(|weight| weight / largest));
    let (direction, dual) = (checked_direction(norm, &weights)?, norm.dual(&weights));
    let tolerance = TOLERANCE + 4.0 * norm.rounding_bound(weights.len());
    let compare = |name: &str, found: f64, other_name: &str, expected: f64| {
        if (found - expected).abs() <= tolerance * expected.abs() {
            return Ok(());
        }
        Err(Error::Contract {
            what: "norm",
            name: format!("{norm:?}"),
            problem: format!(
                "is inconsistent: {name} is {found}, but must equal {other_name}, {expected}"
            ),
        })
    };
    compare("`dual(w)`", dual, "w·`worst_direction(w)`", dot(&weights, &direction))?;
    compare("`norm(worst_direction(w))`", norm.norm(&direction), "a unit length", 1.0)?;
    match norm.dual_sphere() {
        DualSphere::Lq(lq) => {
            compare("`dual(w)`", dual, "the norm that `dual_sphere` names", lq.norm(&weights))
        }
        DualSphere::Smooth => Ok(()),
    }
}

pub(super) fn is_built_in(norm: &dyn Any) -> bool {
    norm.is::<Lp>() || norm.is::<Mahalanobis>()
}
