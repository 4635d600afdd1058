//! Exact rational arithmetic, which gives the reference values that certificates are checked
//! against.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Sub};

use num_bigint::BigInt;
use num_traits::Signed;

/// A fraction `(numerator, denominator)` with a positive denominator. It is reduced only by powers
/// of 2, which makes it far quicker than `BigRational`.
#[derive(Clone, Debug)]
pub struct Exact(pub BigInt, pub BigInt);

/// Converts a finite float to a fraction, without rounding.
pub fn exact(value: f64) -> Exact {
    let (numerator, denominator) = num_rational::BigRational::from_float(value).unwrap().into_raw();
    Exact(numerator, denominator)
}

macro_rules! operator {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $result:expr;)*) => {$(
        impl $trait<&Exact> for Exact {
            type Output = Exact;
            fn $method(self, $b: &Exact) -> Exact {
                let $a = self;
                let Exact(numerator, denominator) = $result;
                let twos = [&numerator, &denominator].into_iter().filter_map(BigInt::trailing_zeros).min().unwrap();
                Exact(numerator >> twos, denominator >> twos)
            }
        }
    )*};
}
operator! {
    Add add |a, b| Exact(a.0 * &b.1 + &b.0 * &a.1, a.1 * &b.1);
    Sub sub |a, b| Exact(a.0 * &b.1 - &b.0 * &a.1, a.1 * &b.1);
    Mul mul |a, b| Exact(a.0 * &b.0, a.1 * &b.1);
    Div div |a, b| Exact(a.0 * &b.1 * b.0.signum(), a.1 * b.0.abs());
}

impl Exact {
    pub fn compare(&self, other: &Self) -> Ordering {
        (&self.0 * &other.1).cmp(&(&other.0 * &self.1))
    }

    pub fn abs(self) -> Self {
        Self(self.0.abs(), self.1)
    }

    pub fn pow(&self, exponent: u32) -> Self {
        Self(self.0.pow(exponent), self.1.pow(exponent))
    }
}

pub fn sum(terms: impl Iterator<Item = Exact>) -> Exact {
    terms.fold(exact(0.0), |sum, term| sum + &term)
}
