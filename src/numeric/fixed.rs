//! Fixed-point numbers, whose sums are exact in any order and can be taken apart again.

/// Leaves room in an `i128` for a sign, and for differences of differences of sums.
const SUM_BITS: i32 = 123;

/// A unit, some power of two, so small that floats within 20 decades of the largest are whole
/// multiples of it, but for a decade less for every ten times as many terms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FixedPoint {
    exponent: i32,
}

impl FixedPoint {
    /// For sums of up to `n_terms` finite numbers, none of greater magnitude than `largest`.
    pub fn new(largest: f64, n_terms: usize) -> Self {
        let (_, magnitude_bits) = libm::frexp(largest);
        let count_bits = (usize::BITS - n_terms.leading_zeros()) as i32;
        Self { exponent: magnitude_bits + count_bits - SUM_BITS }
    }

    /// The units in `value`, rounded towards zero.
    pub fn units(self, value: f64) -> i128 {
        libm::scalbn(value, -self.exponent) as i128
    }

    /// The nearest float, which may be infinite.
    pub fn float(self, units: i128) -> f64 {
        libm::scalbn(units as f64, self.exponent)
    }

    pub fn holds_exactly(self, value: f64) -> bool {
        self.float(self.units(value)) == value
    }
}
