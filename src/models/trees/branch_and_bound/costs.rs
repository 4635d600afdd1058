//! An ℓp ball as a knapsack constraint with integer costs, for branch and bound over trees.
//!
//! The constraint `‖δ‖ₚ ≤ r` is equivalent to `Σ |δᵢ|ᵖ ≤ rᵖ`. So the change to one column costs the
//! `p`th power of its size, and the costs must add up to at most a budget. Costs are rounded down,
//! in the attacker's favour, so that no valid attack is excluded.

use crate::norm::{Lp, Norm};
use crate::numeric::directed::{quotient, sum};

/// Costs are scaled so that the budget is about `2^COST_BITS`.
const COST_BITS: i32 = 44;

/// Converts the sizes of changes to integer costs, for one norm and one radius.
#[derive(Clone, Copy)]
pub(super) struct LpCostModel {
    pub lp: Lp,
    /// The radius of the ball, which may be infinite.
    pub max_size: f64,
}

impl LpCostModel {
    /// The cost of a change of `size`, which must be at most `max_size`. All costs are 0 if the
    /// columns share no budget, as under ℓ∞.
    #[inline]
    pub fn cost(self, size: f64) -> i64 {
        match self.lp {
            _ if self.is_box() => 0,
            // Scale by the power of two that brings `max_size` just below `2^COST_BITS`. Such
            // scaling is exact, so integer sizes add up without rounding.
            Lp::ONE => libm::scalbn(size, COST_BITS - libm::frexp(self.max_size).1) as i64,
            lp => {
                let fraction = libm::pow(quotient(size, self.max_size).down().max(0.0), lp.p());
                // `next_down` allows for the rounding error of `pow`.
                libm::scalbn(fraction.next_down(), COST_BITS) as i64
            }
        }
    }

    /// The maximum total cost of an attack.
    pub fn budget(self) -> i64 {
        match self.lp {
            _ if self.is_box() => 0,
            Lp::ONE => self.cost(self.max_size),
            _ => 1 << COST_BITS,
        }
    }

    /// The ℓp norm of an attack whose changes have these `sizes`, rounded down.
    pub fn total_size(self, sizes: &[f64]) -> f64 {
        let largest = Lp::INFINITY.norm(sizes);
        match self.lp {
            Lp::INFINITY => largest,
            Lp::ONE => sizes.iter().fold(0.0, |total, &size| sum(total, size).down()),
            lp => largest.max(lp.norm(sizes) * (1.0 - 2.0 * lp.rounding_bound(sizes.len()))),
        }
        .min(f64::MAX)
    }

    /// Whether the ball constrains each column separately, so that no shared budget is needed.
    #[inline]
    fn is_box(self) -> bool {
        self.lp == Lp::INFINITY || self.max_size == 0.0 || self.max_size == f64::INFINITY
    }
}
