//! Fixed-point numbers stored in an `i128`. Their sums are exact and independent of order, and a
//! term can be subtracted again without error.

/// The number of bits that a sum may use. The rest of the `i128` leaves room for the sign, and for
/// expressions such as `(a − b) − (c − d)` of several sums.
const SUM_BITS: i32 = 123;

/// A fixed-point format, in which an integer `n` represents `n·2^exponent`. One *unit* is
/// `2^exponent`.
///
/// A float is represented exactly if its last bit is worth at least one unit. This holds for
/// magnitudes above about `10⁻²⁰·n_terms·largest`, in terms of the arguments of [`new`](Self::new).
#[derive(Clone, Copy, Debug)]
pub(crate) struct FixedPoint {
    exponent: i32,
}

impl FixedPoint {
    /// A format for sums of up to `n_terms` finite numbers, each of magnitude at most `largest`.
    pub fn new(largest: f64, n_terms: usize) -> Self {
        let (_, magnitude_bits) = libm::frexp(largest);
        let count_bits = (usize::BITS - n_terms.leading_zeros()) as i32;
        Self { exponent: magnitude_bits + count_bits - SUM_BITS }
    }

    /// Converts `value` to a number of units, rounding towards zero.
    pub fn to_units(self, value: f64) -> i128 {
        libm::scalbn(value, -self.exponent) as i128
    }

    /// Converts a number of units to the nearest float, which may be infinite.
    pub fn to_float(self, units: i128) -> f64 {
        libm::scalbn(units as f64, self.exponent)
    }

    pub fn holds_exactly(self, value: f64) -> bool {
        self.to_float(self.to_units(value)) == value
    }
}
