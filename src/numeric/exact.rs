//! Exact dot products with a Kulisch accumulator. They are used for scores whose floating-point
//! value is unreliable because of cancellation.

/// The exponent of the lowest bit that a product of two `f64` can have, which is (2⁻¹⁰⁷⁴)².
const LOWEST_EXPONENT: i32 = -2148;
/// The number of 32-bit digits in the accumulator: enough for 2³² products of up to 2²⁰⁴⁸ each.
const DIGITS: usize = 136;

/// `Σ a·b` over pairs of finite floats, rounded only at the end. The sign is exact. The error is at
/// most 2⁻⁵⁰ relative to the exact sum, or at most the smallest subnormal number.
pub(crate) fn dot(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let mut sum = Accumulator::new();
    pairs.for_each(|(a, b)| sum.add_product(a, b));
    sum.value()
}

/// A Kulisch accumulator: a fixed-point number wide enough to hold a sum of products exactly.
/// Unlike compensated summation, it has no intermediate underflow or overflow.
///
/// The digits are in base 2³², least significant first. Each is stored in an `i128`, so carries can
/// be postponed until the value is read.
pub(crate) struct Accumulator([i128; DIGITS]);

impl Accumulator {
    pub fn new() -> Self {
        Self([0; DIGITS])
    }

    pub fn add_product(&mut self, a: f64, b: f64) {
        let ((a_mantissa, a_exponent), (b_mantissa, b_exponent)) = (decompose(a), decompose(b));
        let position = (a_exponent + b_exponent - LOWEST_EXPONENT) as usize;
        let (digit, shift, product) = (position / 32, position % 32, a_mantissa * b_mantissa);
        // The product has up to 106 bits, so shifting it whole could overflow an `i128`. Its low 64
        // bits and its high bits are added separately, two digits apart.
        self.0[digit] += (product & i128::from(u64::MAX)) << shift;
        self.0[digit + 2] += (product >> 64) << shift;
    }

    pub fn value(&self) -> f64 {
        round_to_f64(self.0)
    }
}

/// Converts the digits to an `f64`. A non-zero sum never becomes zero, so its sign is preserved.
fn round_to_f64(mut digits: [i128; DIGITS]) -> f64 {
    let negative = propagate_carries(&mut digits) < 0;
    if negative {
        // Put the final carry of −1 back into the top digit, and negate to get the magnitude.
        digits[DIGITS - 1] -= 1 << 32;
        digits.iter_mut().for_each(|digit| *digit = -*digit);
        propagate_carries(&mut digits);
    }
    let Some(top) = digits.iter().rposition(|&digit| digit != 0) else { return 0.0 };
    // The three leading digits hold more bits than an `f64` keeps.
    let bottom = top.saturating_sub(2);
    let leading = digits[bottom..=top].iter().rev().fold(0, |sum, digit| (sum << 32) + digit);
    let magnitude =
        libm::scalbn(leading as f64, 32 * bottom as i32 + LOWEST_EXPONENT).max(f64::from_bits(1));
    if negative { -magnitude } else { magnitude }
}

/// The integer `m` and the exponent `e` of `value = m·2ᵉ`.
fn decompose(value: f64) -> (i128, i32) {
    let (mantissa, exponent, sign) = num_traits::Float::integer_decode(value);
    // For a subnormal, `integer_decode` doubles the mantissa and lowers the exponent by 1. Undo
    // that.
    let subnormal_shift = i32::from(exponent < -1074);
    (
        i128::from(sign) * i128::from(mantissa >> subnormal_shift),
        i32::from(exponent) + subnormal_shift,
    )
}

/// Brings each digit into `0..2³²`, and returns the final carry, which is −1 for a negative sum.
fn propagate_carries(digits: &mut [i128]) -> i128 {
    digits.iter_mut().fold(0, |carry, digit| {
        let sum = *digit + carry;
        *digit = sum & 0xffff_ffff;
        sum >> 32
    })
}

#[cfg(test)]
mod tests {
    use super::dot;

    #[test]
    fn cancellation_and_extremes_leave_the_true_remainder() {
        let tiny = f64::from_bits(1);
        assert_eq!(dot([(1e300, 1e300), (-3.0, 0.5), (-1e300, 1e300)].into_iter()), -1.5);
        assert_eq!(dot([(f64::MAX, f64::MAX), (f64::MAX, -f64::MAX)].into_iter()), 0.0);
        assert_eq!(dot([(tiny, -tiny)].into_iter()), -tiny);
        assert_eq!(dot([(tiny, 6.0), (tiny, 1.0)].into_iter()), 7.0 * tiny);
        assert_eq!(dot([(0.1, 10.0), (-1.0, 1.0)].into_iter()), 0.1_f64.mul_add(10.0, -1.0));
        assert_eq!(dot([(f64::MAX, -2.0)].into_iter()), f64::NEG_INFINITY);
    }
}
