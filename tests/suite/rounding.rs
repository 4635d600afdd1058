//! Certificates and attacks against exact rational arithmetic, on rows whose scores nearly cancel.
//!
//! `ROUNDING_CASES` sets the number of cases for each kind of model and float type.

use ndarray::{Array1, Array2};
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rand::RngExt;
use robust_linear::{Csr, Float, Mahalanobis, RobustLinear, Threat};

use crate::any_model::AnyModel;
use crate::cells::Cells;
use crate::exact::{Exact, exact, sum};
use crate::support::{Rng, compress, dot, lp, normal, normals, rng};
use crate::threats::Mix;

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

fn check_linear_case<F: Float>(seed: u64, extreme: i32) {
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
    let score = sum(w.iter().zip(&x).map(|(&w, &x)| exact(w) * &exact(x))) + &exact(intercept);
    // The form of the matrix [[1, skew], [skew, 1]], or of its inverse.
    let form = |v: &[Exact], inverse: bool| {
        let (squares, cross) = (v[0].pow(2) + &v[1].pow(2), exact(2.0 * skew) * &v[0] * &v[1]);
        if inverse {
            (squares - &cross) / &(exact(1.0) - &exact(skew).pow(2))
        } else {
            squares + &cross
        }
    };
    let gains: Vec<Exact> = (0..columns).map(|j| exact(w[j]) * &exact(mix.scales[j])).collect();
    let can_break = |r: &Exact| {
        if p == 0.0 {
            return (form(&gains, !is_covariance) * &r.pow(2)).compare(&score.pow(2)).is_ge();
        }
        let is_positive = !score.0.is_negative();
        let limit =
            |j: usize| if (w[j] > 0.0) == is_positive { mix.bounds[j].0 } else { mix.bounds[j].1 };
        let room = |j: usize| {
            limit(j)
                .is_finite()
                .then(|| (exact(limit(j)) - &exact(x[j])).abs() / &exact(mix.scales[j]))
        };
        let columns = (0..columns).map(|j| (gains[j].clone().abs(), room(j))).collect();
        can_gain(p, columns, r, score.clone().abs())
    };
    let fits = |moves: &[Exact], r: &Exact| match p {
        0.0 => form(moves, is_covariance).compare(&r.pow(2)).is_le(),
        _ => fits_ball(p, moves, r),
    };
    let truth = Truth { score: &score, can_break: &can_break, fits: Some(&fits) };
    check_claims::<F>(seed, &model.into(), &x, &mix, &truth);
}

/// Values sit on thresholds, one float either side of them, and at ±0.
fn check_additive_case<F: Float>(seed: u64, extreme: i32) {
    let mut rng = rng(seed);
    let p = [1.0, 2.0, 3.0, f64::INFINITY, f64::INFINITY, f64::INFINITY][rng.random_range(0..6)];
    let cells = Cells::<F>::random(&mut rng, p, extreme);
    let fits = |moves: &[Exact], r: &Exact| fits_ball(p, moves, r);
    let truth = Truth {
        score: &cells.score(&cells.x),
        can_break: &|r| cells.can_break(r),
        fits: if p.is_infinite() { Some(&fits) } else { None },
    };
    check_claims(seed, &cells.model.clone().into(), &cells.x, &cells.mix, &truth);
}

/// Whether `moves` lie in the ℓp ball of radius `r`, for p = 1, 1.5, 2 or ∞.
fn fits_ball(p: f64, moves: &[Exact], r: &Exact) -> bool {
    let sizes = moves.iter().map(|step| step.clone().abs());
    match p {
        1.0 | 2.0 => sum(sizes.map(|size| size.pow(p as u32))).compare(&r.pow(p as u32)).is_le(),
        // Σ|m|^1.5 ≤ r^1.5 has roots in it, so each √(|m| / r) is replaced by a fraction just above
        // it.
        1.5 if !r.0.is_zero() => {
            let root_above = |share: &Exact| {
                Exact(((&share.0 << 200_u32) / &share.1).sqrt() + 1, BigInt::from(1) << 100)
            };
            let shares = sizes.map(|size| size / r);
            sum(shares.map(|share| root_above(&share) * &share)).compare(&exact(1.0)).is_le()
        }
        _ => sizes.into_iter().all(|size| size.compare(r).is_le()),
    }
}

type Fits<'a> = &'a dyn Fn(&[Exact], &Exact) -> bool;

/// What exact arithmetic says of one model on one row.
struct Truth<'a> {
    score: &'a Exact,
    /// Whether an allowed change of this size can bring the score to 0.
    can_break: &'a dyn Fn(&Exact) -> bool,
    /// Whether changes, in their columns' scales, have at most this size. `None` if there is no attack.
    fits: Option<Fits<'a>>,
}

/// The four claims of `docs/guarantees.md`.
fn check_claims<F: Float>(
    seed: u64,
    model: &AnyModel<F, bool>,
    x: &[f64],
    mix: &Mix,
    truth: &Truth<'_>,
) {
    let row = Array2::from_shape_fn((1, x.len()), |(_, column)| F::from(x[column]).unwrap());
    let (offsets, indices, values) = compress(&row);
    let sparse = Csr::new(x.len(), &offsets, &indices, &values);
    let label = model.predict(&row).unwrap();
    assert_eq!(label[0], !truth.score.0.is_negative(), "case {seed}: wrong prediction");
    assert_eq!(model.predict(&sparse).unwrap(), label, "case {seed}: wrong sparse prediction");

    let radius = model.certified_radius(&row).unwrap()[0];
    let capped = |radius: F| radius.min(F::from(1e30).unwrap());
    let size = |eps: F| exact(eps.to_f64().unwrap()) * &exact(mix.budgets[usize::from(label[0])]);
    // Even a closed ball of the certified radius must fall short of the boundary.
    let largest = radius.max(model.certified_radius(&sparse).unwrap()[0]);
    assert!(
        largest.is_zero() || !(truth.can_break)(&size(capped(largest))),
        "case {seed}: false certificate"
    );

    let eps = capped(radius);
    for eps in [eps, eps * (F::one() - F::epsilon())] {
        let is_robust = model.robust_error(&row, &label, eps).unwrap() == 0.0;
        assert_eq!(is_robust, radius > eps, "case {seed}: the error disagrees with the radius");
    }

    let Some(fits) = truth.fits.filter(|_| !radius.is_zero()) else { return };
    let attacked: Array2<F> = model.attack(&row, &label, eps).unwrap();
    let point: Vec<f64> = attacked.iter().map(|value| value.to_f64().unwrap()).collect();
    let moves: Vec<Exact> =
        (0..x.len()).map(|j| (exact(point[j]) - &exact(x[j])) / &exact(mix.scales[j])).collect();
    let is_in_range = |(value, (low, high)): (&f64, &(f64, f64))| (low..=high).contains(&value);
    assert!(
        fits(&moves, &size(eps)) && point.iter().zip(&mix.bounds).all(is_in_range),
        "case {seed}: attack not allowed"
    );
    assert!(
        model.predict(&attacked).is_ok_and(|after| after == label) || eps < radius,
        "case {seed}: prediction changed"
    );
}

fn check_case<F: Float>(seed: u64, extreme: i32) {
    check_linear_case::<F>(seed, extreme);
    check_additive_case::<F>(seed, extreme);
}

pub fn count() -> u64 {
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
