//! The ℓp norms, which include the usual ℓ1, ℓ2 and ℓ∞ measures of a perturbation's size.

use std::fmt;
use std::str::FromStr;

use super::{DualSphere, Norm};
use crate::error::{Error, Result, check};
use crate::numeric::vector::{largest_magnitude, lp_norm, power, sign};

/// The ℓp norm, `(Σ|δⱼ|ᵖ)^(1/p)`, for any `p` from 1 to ∞. Its dual is ℓq, with `1/p + 1/q = 1`.
///
/// The default is ℓ2. An `Lp` can be parsed from a number or from `inf`.
///
/// ```
/// use robust_linear::{Lp, Norm};
///
/// assert_eq!(Lp::INFINITY.dual(&[3.0, -4.0]), 7.0);
/// assert_eq!("1.5".parse::<Lp>()?, Lp::new(1.5)?);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq)]
pub struct Lp {
    p: f64,
    q: f64,
}

impl Lp {
    /// ℓ1: the changes to all features share one budget.
    #[doc(alias("L1"))]
    pub const ONE: Self = Self { p: 1.0, q: f64::INFINITY };
    /// ℓ2: the Euclidean length of the change.
    #[doc(alias("L2"))]
    pub const TWO: Self = Self { p: 2.0, q: 2.0 };
    /// ℓ∞: each feature may change by ε.
    #[doc(alias("Linf", "INF"))]
    pub const INFINITY: Self = Self { p: f64::INFINITY, q: 1.0 };

    /// The ℓp norm.
    ///
    /// # Errors
    /// [`Error::Parameter`] if `p` is below 1 or NaN.
    pub fn new(p: f64) -> Result<Self> {
        check::that(p >= 1.0, "p", "at least 1", p)?;
        Ok(Self { p, q: 1.0 + (p - 1.0).recip() })
    }

    /// The exponent.
    pub fn p(self) -> f64 {
        self.p
    }

    /// The dual norm, ℓq.
    #[must_use]
    pub fn conjugate(self) -> Self {
        Self { p: self.q, q: self.p }
    }
}

impl Norm for Lp {
    fn norm(&self, delta: &[f64]) -> f64 {
        lp_norm(delta, self.p)
    }

    fn dual(&self, w: &[f64]) -> f64 {
        lp_norm(w, self.q)
    }

    /// The perturbation of unit norm that maximises `w·δ`. For ℓ1 it changes only the column with
    /// the largest weight in magnitude, or the first such column if there is a tie.
    fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
        let mut direction = vec![0.0; w.len()];
        let largest = largest_magnitude(w);
        let Some(first) = w.iter().position(|w| w.abs() == largest && largest > 0.0) else {
            return direction;
        };
        if self.q.is_infinite() {
            direction[first] = sign(w[first]);
            return direction;
        }
        // Hölder's inequality is tight when `δⱼ` is proportional to `sign(wⱼ)·|wⱼ|^(q − 1)`.
        for (direction, &w) in direction.iter_mut().zip(w) {
            *direction = sign(w) * power(w.abs() / largest, self.q - 1.0);
        }
        let length = self.norm(&direction);
        direction.iter_mut().for_each(|value| *value /= length);
        direction
    }

    fn dual_sphere(&self) -> DualSphere {
        DualSphere::Lq(self.conjugate())
    }

    fn built_in(&self) -> Option<&dyn std::any::Any> {
        Some(self)
    }
}

impl Default for Lp {
    fn default() -> Self {
        Self::TWO
    }
}

impl fmt::Debug for Lp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Lp").field(&self.p).finish()
    }
}

impl fmt::Display for Lp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&if self.p.is_infinite() {
            "ℓ∞".into()
        } else {
            format!("ℓ{}", self.p)
        })
    }
}

impl FromStr for Lp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let p = text.trim().trim_start_matches(['l', 'L', 'ℓ']).replace('∞', "inf").parse();
        Self::new(p.map_err(|_| Error::Unsupported {
            what: "a norm that is neither a number nor `inf`",
        })?)
    }
}
