//! An ℓp ball as a budget: a move costs the `p`th power of its size, and costs add up. Every
//! rounding favours the attacker.

use crate::norm::{Lp, Norm};
use crate::numeric::directed::{quotient, sum};

/// The budget is about 2 to this power.
const PRICE_BITS: i32 = 44;

#[derive(Clone, Copy)]
pub(super) struct Pricing {
    pub lp: Lp,
    /// The size of the largest attack, which may be infinite.
    pub limit: f64,
}

impl Pricing {
    /// `size` is within the limit. Where moves do not compete, each is free.
    #[inline]
    pub fn price(self, size: f64) -> i64 {
        match self.lp {
            _ if self.is_box() => 0,
            // A power of two keeps whole numbers exact.
            Lp::ONE => libm::scalbn(size, PRICE_BITS - libm::frexp(self.limit).1) as i64,
            lp => {
                let share = libm::pow(quotient(size, self.limit).down().max(0.0), lp.p());
                libm::scalbn(share.next_down(), PRICE_BITS) as i64
            }
        }
    }

    pub fn budget(self) -> i64 {
        match self.lp {
            _ if self.is_box() => 0,
            Lp::ONE => self.price(self.limit),
            _ => 1 << PRICE_BITS,
        }
    }

    /// The size of an attack whose moves have these `sizes`, rounded down.
    pub fn total(self, sizes: &[f64]) -> f64 {
        let largest = Lp::INFINITY.norm(sizes);
        match self.lp {
            Lp::INFINITY => largest,
            Lp::ONE => sizes.iter().fold(0.0, |total, &size| sum(total, size).down()),
            lp => largest.max(lp.norm(sizes) * (1.0 - 2.0 * lp.rounding_bound(sizes.len()))),
        }
        .min(f64::MAX)
    }

    #[inline]
    fn is_box(self) -> bool {
        self.lp == Lp::INFINITY || self.limit == 0.0 || self.limit == f64::INFINITY
    }
}
