//! Certificates and attacks against exact rational arithmetic, on rows whose scores nearly cancel.
//!
//! `ROUNDING_CASES` sets the number of cases for each float type.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Sub};

use ndarray::{Array1, Array2};
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rand::RngExt;
use robust_linear::{Float, Mahalanobis, RobustLinear, Threat};

use crate::support::{Rng, dot, lp, normal, normals, rng};
use crate::threats::Mix;

/// A fraction with a positive denominator. It is reduced only by powers of 2, which makes it far
/// quicker than `BigRational`.
#[derive(Clone, Debug)]
struct Exact(BigInt, BigInt);

fn exact(value: f64) -> Exact {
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
    fn compare(&self, other: &Self) -> Ordering {
        (&self.0 * &other.1).cmp(&(&other.0 * &self.1))
    }

    fn abs(self) -> Self {
        Self(self.0.abs(), self.1)
    }

    fn pow(&self, exponent: u32) -> Self {
        Self(self.0.pow(exponent), self.1.pow(exponent))
    }
}

fn sum(terms: impl Iterator<Item = Exact>) -> Exact {
    terms.fold(exact(0.0), |sum, term| sum + &term)
}

/// A column's gain for each unit of the norm, and its room in those units if that is finite.
type Column = (Exact, Option<Exact>);

/// Whether an ℓp attack of size `r` can gain `margin`, for p = 1, 2 or ∞, or for 1.5 with no
/// limits.
fn can_gain(p: f64, mut columns: Vec<Column>, r: &Exact, margin: Exact) -> bool {
    let capped = |room: &Option<Exact>, size: &Exact| {
        room.clone().filter(|room| room.compare(size).is_lt()).unwrap_or(size.clone())
    };
    if p.is_infinite() {
        return sum(columns.iter().map(|(gain, room)| capped(room, r) * gain))
            .compare(&margin)
            .is_ge();
    }
    if p == 1.5 {
        return (sum(columns.iter().map(|column| column.0.pow(3))) * &r.pow(3))
            .compare(&margin.pow(3))
            .is_ge();
    }
    let (mut left, mut margin) = (r.pow(p as u32), margin);
    if p == 1.0 {
        columns.sort_by(|a, b| b.0.compare(&a.0));
        for (gain, room) in &columns {
            let spent = capped(room, &left);
            (left, margin) = (left - &spent, margin - &(spent * gain));
        }
        return !margin.0.is_positive();
    }
    // Fill any column that the unlimited optimum of the rest would overflow, until none is left.
    loop {
        let square = sum(columns.iter().map(|column| column.0.pow(2)));
        let overflows = |(gain, room): &Column| {
            room.as_ref()
                .is_some_and(|room| (gain.pow(2) * &left).compare(&(room.pow(2) * &square)).is_gt())
        };
        let Some((gain, Some(room))) =
            columns.iter().position(overflows).map(|index| columns.swap_remove(index))
        else {
            return !margin.0.is_positive() || (left * &square).compare(&margin.pow(2)).is_ge();
        };
        (left, margin) = (left - &room.pow(2), margin - &(gain * &room));
    }
}

/// Weights, a row and an intercept whose terms cancel down to a random number of digits.
fn cancelling(
    rng: &mut Rng,
    columns: usize,
    round: impl Fn(f64) -> f64,
    extreme: i32,
) -> (Vec<f64>, Vec<f64>, f64) {
    let unit = if rng.random_bool(0.05) {
        10_f64.powi(rng.random_range(-extreme..extreme * 3 / 4))
    } else {
        1.0
    };
    let w: Vec<f64> = (0..columns)
        .map(|_| round(unit * normal(rng) * 10_f64.powi(rng.random_range(-2..3))))
        .collect();
    let x: Vec<f64> =
        (0..columns).map(|_| round(normal(rng) * 10_f64.powi(rng.random_range(0..7)))).collect();
    let intercept = round(unit * normal(rng) * 10_f64.powi(rng.random_range(-12..2)) - dot(&w, &x));
    (w, x, intercept)
}

fn check_case<F: Float>(seed: u64, extreme: i32) {
    let (mut rng, round) = (rng(seed), |value: f64| F::from(value).unwrap().to_f64().unwrap());
    let narrow =
        |values: &[f64]| values.iter().map(|&value| F::from(value).unwrap()).collect::<Array1<F>>();
    // 0 stands for Mahalanobis, in the plane.
    let p = [0.0, 1.0, 1.0, 1.5, 2.0, 2.0, f64::INFINITY, f64::INFINITY][rng.random_range(0..8)];
    let columns = if p == 0.0 { 2 } else { rng.random_range(1..11) };
    let (w, x, intercept) = cancelling(&mut rng, columns, round, extreme);
    let (skew, is_covariance) =
        (1.0 - 10_f64.powf(rng.random_range(-6.0..0.0)), rng.random_bool(0.5));

    let mahalanobis = if is_covariance {
        Mahalanobis::from_covariance::<f64>
    } else {
        Mahalanobis::from_precision
    };
    let ball = if p == 0.0 {
        Threat::new(mahalanobis(&ndarray::array![[1.0, skew], [skew, 1.0]]).unwrap())
    } else {
        Threat::new(lp(p))
    };
    let mut mix = Mix::random(&mut rng, ball.clone(), &x, round);
    if p == 0.0 || p == 1.5 || rng.random_bool(0.3) {
        mix.threat = ball
            .scales(mix.scales.clone())
            .negative_budget(mix.budgets[0])
            .positive_budget(mix.budgets[1]);
        mix.bounds.fill((f64::NEG_INFINITY, f64::INFINITY));
    }
    let model = RobustLinear::from_weights(&narrow(&w), F::from(intercept).unwrap(), [false, true])
        .unwrap()
        .with_threat(mix.threat.clone())
        .unwrap();
    let row = narrow(&x).into_shape_with_order((1, columns)).unwrap();

    let score = sum(w.iter().zip(&x).map(|(&w, &x)| exact(w) * &exact(x))) + &exact(intercept);
    let (label, radius) = (model.predict(&row).unwrap(), model.certified_radius(&row).unwrap()[0]);
    assert_eq!(label[0], !score.0.is_negative(), "case {seed}: wrong prediction");
    if radius.is_zero() {
        return;
    }
    // The form of the matrix [[1, skew], [skew, 1]], or of its inverse.
    let form = |v: &[Exact], inverse: bool| {
        let (squares, cross) = (v[0].pow(2) + &v[1].pow(2), exact(2.0 * skew) * &v[0] * &v[1]);
        if inverse {
            (squares - &cross) / &(exact(1.0) - &exact(skew).pow(2))
        } else {
            squares + &cross
        }
    };
    // Even a closed ball of the certified radius must fall short of the boundary.
    let eps = radius.min(F::from(1e30).unwrap());
    let r = exact(eps.to_f64().unwrap()) * &exact(mix.budgets[usize::from(label[0])]);
    let gains: Vec<Exact> = (0..columns).map(|j| exact(w[j]) * &exact(mix.scales[j])).collect();
    let broken = if p == 0.0 {
        (form(&gains, !is_covariance) * &r.pow(2)).compare(&score.pow(2)).is_ge()
    } else {
        let limit =
            |j: usize| if (w[j] > 0.0) == label[0] { mix.bounds[j].0 } else { mix.bounds[j].1 };
        let room = |j: usize| {
            limit(j)
                .is_finite()
                .then(|| (exact(limit(j)) - &exact(x[j])).abs() / &exact(mix.scales[j]))
        };
        can_gain(
            p,
            (0..columns).map(|j| (gains[j].clone().abs(), room(j))).collect(),
            &r,
            score.abs(),
        )
    };
    assert!(!broken, "case {seed}: false certificate");

    let attacked: Array2<F> = model.attack(&row, &label, eps).unwrap();
    let point: Vec<f64> = attacked.iter().map(|value| value.to_f64().unwrap()).collect();
    let moves: Vec<Exact> =
        (0..columns).map(|j| (exact(point[j]) - &exact(x[j])) / &exact(mix.scales[j])).collect();
    let fits = match p {
        0.0 => form(&moves, is_covariance).compare(&r.pow(2)).is_le(),
        1.0 | 2.0 => sum(moves.iter().map(|step| step.clone().abs().pow(p as u32)))
            .compare(&r.pow(p as u32))
            .is_le(),
        // Σ|m|^1.5 ≤ r^1.5 has roots in it, so each √(|m| / r) is replaced by a fraction just above
        // it.
        1.5 if !r.0.is_zero() => {
            let root_above = |share: &Exact| {
                Exact(((&share.0 << 200_u32) / &share.1).sqrt() + 1, BigInt::from(1) << 100)
            };
            sum(moves
                .iter()
                .map(|step| step.clone().abs() / &r)
                .map(|share| root_above(&share) * &share))
            .compare(&exact(1.0))
            .is_le()
        }
        _ => moves.iter().all(|step| step.clone().abs().compare(&r).is_le()),
    };
    assert!(
        fits && point
            .iter()
            .zip(&mix.bounds)
            .all(|(value, (low, high))| (low..=high).contains(&value)),
        "case {seed}: attack not allowed"
    );
    assert!(
        model.predict(&attacked).is_ok_and(|after| after == label) || eps < radius,
        "case {seed}: prediction changed"
    );
}

fn count() -> u64 {
    std::env::var("ROUNDING_CASES").map_or(5_000, |count| count.parse().unwrap())
}

#[test]
fn no_false_certificate_in_f32() {
    (0..count()).for_each(|seed| check_case::<f32>(seed, 36));
}

#[test]
fn no_false_certificate_in_f64() {
    (0..count()).for_each(|seed| check_case::<f64>(seed, 315));
}

#[test]
fn the_safety_margin_costs_under_1e_10_of_the_radius() {
    let mut rng = rng(0);
    for (columns, p) in
        [3, 30, 300].into_iter().flat_map(|columns| [1.0, 2.0, f64::INFINITY].map(|p| (columns, p)))
    {
        for trial in 0..20 {
            let (w, x) = (normals(&mut rng, columns), normals(&mut rng, columns));
            let limit = [f64::INFINITY, 6.0][trial % 2];
            let intercept = 10_f64.powi(-(trial as i32) / 2) - dot(&w, &x);
            let model = RobustLinear::from_weights(&w, intercept, [0, 1])
                .unwrap()
                .with_threat(Threat::new(lp(p)).range(.., -limit, limit))
                .unwrap();
            let radius = model
                .certified_radius(&Array2::from_shape_vec((1, columns), x.clone()).unwrap())
                .unwrap()[0];
            let score =
                sum(w.iter().zip(&x).map(|(&w, &x)| exact(w) * &exact(x))) + &exact(intercept);
            // These radii are too small to reach the limits.
            assert!(
                radius < 2.0
                    && can_gain(
                        p,
                        w.iter().map(|w| (exact(w.abs()), None)).collect(),
                        &exact(radius * (1.0 + 1e-10)),
                        score
                    )
            );
        }
    }
}
