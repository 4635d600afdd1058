//! Arithmetic that rounds in a chosen direction, and not at all if the result is a float.
//!
//! That keeps whole numbers whole: three edits of size 1 have size 3, and a budget of 3 buys them.

/// The rounding error of a product above this is itself a float.
const LEAST_EXACT_PRODUCT: f64 = 1e-280;

/// The result of one operation.
#[derive(Clone, Copy)]
pub(crate) struct Rounded {
    nearest: f64,
    /// Has the sign of the true result less `nearest`. It is NaN if that is not known.
    excess: f64,
}

impl Rounded {
    #[inline]
    pub fn up(self) -> f64 {
        if self.excess <= 0.0 { self.nearest } else { self.nearest.next_up() }
    }

    #[inline]
    pub fn down(self) -> f64 {
        if self.excess >= 0.0 { self.nearest } else { self.nearest.next_down() }
    }

    #[inline]
    pub fn away_from_zero(self) -> f64 {
        if self.nearest.is_sign_negative() { self.down() } else { self.up() }
    }

    #[inline]
    fn exact(nearest: f64) -> Self {
        Self { nearest, excess: 0.0 }
    }
}

/// Knuth's two-sum gives the rounding error exactly.
#[inline]
pub(crate) fn sum(a: f64, b: f64) -> Rounded {
    let nearest = a + b;
    if a.is_infinite() || b.is_infinite() {
        return Rounded::exact(nearest);
    }
    let b_part = nearest - a;
    Rounded { nearest, excess: (a - (nearest - b_part)) + (b - b_part) }
}

#[inline]
pub(crate) fn difference(a: f64, b: f64) -> Rounded {
    sum(a, -b)
}

/// Zero times anything is zero.
#[inline]
pub(crate) fn product(a: f64, b: f64) -> Rounded {
    match a * b {
        _ if a == 0.0 || b == 0.0 => Rounded::exact(0.0),
        nearest if b == 1.0 || a.is_infinite() || b.is_infinite() => Rounded::exact(nearest),
        nearest if nearest.abs() < LEAST_EXACT_PRODUCT => Rounded { nearest, excess: f64::NAN },
        nearest => Rounded { nearest, excess: a.mul_add(b, -nearest) },
    }
}

/// `divisor` is positive and finite.
#[inline]
pub(crate) fn quotient(dividend: f64, divisor: f64) -> Rounded {
    if divisor == 1.0 || dividend == 0.0 || dividend.is_infinite() {
        return Rounded::exact(dividend);
    }
    let nearest = dividend / divisor;
    let is_tiny = dividend.abs() < LEAST_EXACT_PRODUCT;
    Rounded {
        nearest,
        excess: if is_tiny { f64::NAN } else { (-nearest).mul_add(divisor, dividend) },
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
