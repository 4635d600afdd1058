//! Directed rounding: arithmetic whose result can be rounded up or down, so that certified bounds
//! stay valid in floating point.
//!
//! Each operation finds its own rounding error with an error-free transformation, and leaves an
//! exact result unchanged. Integers therefore stay integers: three changes of size 1 add up to
//! exactly 3, so an attacker who is limited to a total of 3 can make all of them.

/// For a product of at least this magnitude, the rounding error does not underflow, so a fused
/// multiply-add gives that error exactly.
const UNDERFLOW_THRESHOLD: f64 = 1e-280;

/// The result of one operation, rounded to nearest, with the direction of its rounding error.
#[derive(Clone, Copy)]
pub(crate) struct RoundedResult {
    nearest: f64,
    /// A number with the sign of `exact result − nearest`, or NaN if the sign is unknown.
    error: f64,
}

impl RoundedResult {
    /// An upper bound on the exact result.
    #[inline]
    pub fn up(self) -> f64 {
        if self.error <= 0.0 { self.nearest } else { self.nearest.next_up() }
    }

    /// A lower bound on the exact result.
    #[inline]
    pub fn down(self) -> f64 {
        if self.error >= 0.0 { self.nearest } else { self.nearest.next_down() }
    }

    #[inline]
    pub fn away_from_zero(self) -> f64 {
        if self.nearest.is_sign_negative() { self.down() } else { self.up() }
    }

    #[inline]
    fn exact(nearest: f64) -> Self {
        Self { nearest, error: 0.0 }
    }
}

/// `a + b`. Knuth's two-sum algorithm gives the rounding error exactly.
#[inline]
pub(crate) fn sum(a: f64, b: f64) -> RoundedResult {
    let nearest = a + b;
    if a.is_infinite() || b.is_infinite() {
        return RoundedResult::exact(nearest);
    }
    let rounded_b = nearest - a;
    RoundedResult { nearest, error: (a - (nearest - rounded_b)) + (b - rounded_b) }
}

#[inline]
pub(crate) fn difference(a: f64, b: f64) -> RoundedResult {
    sum(a, -b)
}

/// `a·b`. Unlike in IEEE arithmetic, zero times infinity or NaN is zero.
#[inline]
pub(crate) fn product(a: f64, b: f64) -> RoundedResult {
    match a * b {
        _ if a == 0.0 || b == 0.0 => RoundedResult::exact(0.0),
        nearest if b == 1.0 || a.is_infinite() || b.is_infinite() => RoundedResult::exact(nearest),
        nearest if nearest.abs() < UNDERFLOW_THRESHOLD => {
            RoundedResult { nearest, error: f64::NAN }
        }
        nearest => RoundedResult { nearest, error: a.mul_add(b, -nearest) },
    }
}

/// `dividend / divisor`. `divisor` must be positive and finite.
#[inline]
pub(crate) fn quotient(dividend: f64, divisor: f64) -> RoundedResult {
    if divisor == 1.0 || dividend == 0.0 || dividend.is_infinite() {
        return RoundedResult::exact(dividend);
    }
    let nearest = dividend / divisor;
    let is_tiny = dividend.abs() < UNDERFLOW_THRESHOLD;
    // The remainder `dividend − nearest·divisor` has the sign of the error, unless it underflows.
    RoundedResult {
        nearest,
        error: if is_tiny { f64::NAN } else { (-nearest).mul_add(divisor, dividend) },
    }
}

#[cfg(test)]
mod tests {
    use num_rational::BigRational;

    use super::*;

    #[test]
    fn results_bracket_the_exact_ones_and_equal_those_that_are_floats() {
        let exact = |value: f64| BigRational::from_float(value).unwrap();
        let values = [0.1, 1.0 / 3.0, 1.0, 3.0, 10.0, 1e17, 3e-170, 5e-324, 7e140];
        for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
            for (found, truth) in [
                (sum(a, b), exact(a) + exact(b)),
                (difference(a, b), exact(a) - exact(b)),
                (product(-a, b), exact(-a) * exact(b)),
                (quotient(a, b), exact(a) / exact(b)),
            ] {
                assert!(exact(found.down()) <= truth, "{a}, {b}");
                assert!(found.up().is_infinite() || truth <= exact(found.up()), "{a}, {b}");
                if a.min(b) >= 0.1 && exact(found.nearest) == truth {
                    assert_eq!(found.down(), found.up());
                }
            }
        }
    }
}
