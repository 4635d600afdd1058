//! Certificates and attacks against exact rational arithmetic, on rows whose scores nearly cancel.
//!
//! `ROUNDING_CASES` sets the number of cases for each kind of model and float type.

use ndarray::{Array1, Array2};
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rand::RngExt;
use robust_linear::{
    AnyModel, Csr, Error, Float, Mahalanobis, RobustLinear, RobustMulticlass, Threat,
};

use crate::support::cells::Cells;
use crate::support::exact::{Exact, exact, sum};
use crate::support::threats::Mix;
use crate::support::{Rng, compress, dot, lp, n_rounding_cases, normal, normals, rng};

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

/// A random norm and rules for one row, in exact arithmetic.
struct Ball {
    /// 0 stands for Mahalanobis, in the plane.
    p: f64,
    skew: f64,
    is_covariance: bool,
    mix: Mix,
}

impl Ball {
    fn exponent_and_columns(rng: &mut Rng) -> (f64, usize) {
        let p =
            [0.0, 1.0, 1.0, 1.5, 2.0, 2.0, f64::INFINITY, f64::INFINITY][rng.random_range(0..8)];
        (p, if p == 0.0 { 2 } else { rng.random_range(1..11) })
    }

    fn random(rng: &mut Rng, p: f64, x: &[f64], round: impl Fn(f64) -> f64) -> Self {
        let skew = 1.0 - 10_f64.powf(rng.random_range(-6.0..0.0));
        let is_covariance = rng.random_bool(0.5);
        let matrix = ndarray::array![[1.0, skew], [skew, 1.0]];
        let ball = match (p, is_covariance) {
            (0.0, true) => Threat::new(Mahalanobis::from_covariance(&matrix).unwrap()),
            (0.0, false) => Threat::new(Mahalanobis::from_precision(&matrix).unwrap()),
            _ => Threat::new(lp(p)),
        };
        let mut mix = Mix::random(rng, ball.clone(), x, round);
        if p == 0.0 || p == 1.5 || rng.random_bool(0.3) {
            mix.threat = ball
                .scales(mix.scales.clone())
                .negative_budget(mix.budgets[0])
                .positive_budget(mix.budgets[1]);
            mix.bounds.fill((f64::NEG_INFINITY, f64::INFINITY));
        }
        Self { p, skew, is_covariance, mix }
    }

    /// The form of the matrix [[1, skew], [skew, 1]], or of its inverse.
    fn form(&self, v: &[Exact], inverse: bool) -> Exact {
        let (squares, cross) = (v[0].pow(2) + &v[1].pow(2), exact(2.0 * self.skew) * &v[0] * &v[1]);
        if inverse {
            (squares - &cross) / &(exact(1.0) - &exact(self.skew).pow(2))
        } else {
            squares + &cross
        }
    }

    /// Whether a change of size `r` to `x` can bring the lead of `winner` over `loser` to 0.
    fn can_close_gap(&self, x: &[f64], winner: &Plane, loser: &Plane, r: &Exact) -> bool {
        let Mix { scales, bounds, .. } = &self.mix;
        let gap = winner.score(x) - &loser.score(x);
        let gain =
            |j: usize| (exact(winner.weights[j]) - &exact(loser.weights[j])) * &exact(scales[j]);
        let gains: Vec<Exact> = (0..x.len()).map(gain).collect();
        if self.p == 0.0 {
            return (self.form(&gains, !self.is_covariance) * &r.pow(2))
                .compare(&gap.pow(2))
                .is_ge();
        }
        let column = |(j, gain): (usize, Exact)| {
            let limit = if gain.0.is_positive() { bounds[j].0 } else { bounds[j].1 };
            (
                gain.abs(),
                limit.is_finite().then(|| (exact(limit) - &exact(x[j])).abs() / &exact(scales[j])),
            )
        };
        can_gain(self.p, gains.into_iter().enumerate().map(column).collect(), r, gap)
    }

    fn fits(&self, moves: &[Exact], r: &Exact) -> bool {
        match self.p {
            0.0 => self.form(moves, self.is_covariance).compare(&r.pow(2)).is_le(),
            p => fits_ball(p, moves, r),
        }
    }

    /// Checks a `model` that predicts the class of the highest of `planes`.
    fn check<F: Float>(&self, seed: u64, model: AnyModel<F, usize>, x: &[f64], planes: &[Plane]) {
        let classes = 0..planes.len();
        let class = classes
            .clone()
            .max_by(|&a, &b| planes[a].score(x).compare(&planes[b].score(x)))
            .unwrap();
        let can_break = |r: &Exact| {
            let mut rivals = classes.clone().filter(|&rival| rival != class);
            rivals.any(|rival| self.can_close_gap(x, &planes[class], &planes[rival], r))
        };
        let truth =
            Truth { class, can_break: &can_break, fits: Some(&|moves, r| self.fits(moves, r)) };
        check_claims(
            seed,
            &model.with_threat(self.mix.threat.clone()).unwrap(),
            x,
            &self.mix,
            &truth,
        );
    }
}

struct Plane {
    weights: Vec<f64>,
    intercept: f64,
}

impl Plane {
    fn score(&self, x: &[f64]) -> Exact {
        sum(self.weights.iter().zip(x).map(|(&w, &x)| exact(w) * &exact(x)))
            + &exact(self.intercept)
    }
}

fn narrow<F: Float>(value: f64) -> F {
    F::from(value).unwrap()
}

fn round<F: Float>(value: f64) -> f64 {
    narrow::<F>(value).to_f64().unwrap()
}

fn check_linear_case<F: Float>(seed: u64, extreme: i32) {
    let mut rng = rng(seed);
    let (p, columns) = Ball::exponent_and_columns(&mut rng);
    let (weights, x, intercept) = cancelling(&mut rng, columns, round::<F>, extreme);
    let narrowed: Array1<F> = weights.iter().copied().map(narrow).collect();
    let model = RobustLinear::from_weights(&narrowed, narrow(intercept), [0, 1]).unwrap();
    let planes =
        [Plane { weights: vec![0.0; columns], intercept: 0.0 }, Plane { weights, intercept }];
    Ball::random(&mut rng, p, &x, round::<F>).check(seed, model.into(), &x, &planes);
}

/// Three classes whose scores nearly tie, and whose weights differ by anything from nothing to far
/// more than their size. Returns whether their numbers fit the float type.
fn check_head_case<F: Float>(seed: u64, extreme: i32) -> bool {
    let mut rng = rng(seed);
    let (p, columns) = Ball::exponent_and_columns(&mut rng);
    let (common, x, _) = cancelling(&mut rng, columns, round::<F>, extreme);
    let planes = [(); 3].map(|()| {
        let spread = 10_f64.powi(rng.random_range(-18..3));
        let weights: Vec<f64> =
            common.iter().map(|w| round::<F>(w + w * spread * normal(&mut rng))).collect();
        let lead = common[0] * normal(&mut rng) * 10_f64.powi(rng.random_range(-18..1));
        Plane { intercept: round::<F>(lead + (dot(&common, &x) - dot(&weights, &x))), weights }
    });
    let weights =
        Array2::from_shape_fn((3, columns), |(class, j)| narrow::<F>(planes[class].weights[j]));
    let intercepts = planes.each_ref().map(|plane| narrow(plane.intercept));
    let model = RobustMulticlass::from_weights(&weights, &intercepts, 0..3);
    let fits = weights.iter().chain(&intercepts).all(|number| number.is_finite());
    assert_eq!(model.is_ok(), fits, "case {seed}: {model:?}");
    let Ok(model) = model else { return false };
    let mut ball = Ball::random(&mut rng, p, &x, round::<F>);
    ball.mix.budgets[0] = ball.mix.budgets[1];
    ball.mix.threat = ball.mix.threat.negative_budget(ball.mix.budgets[1]);
    ball.check(seed, model.into(), &x, &planes);
    true
}

/// Values sit on thresholds, one float either side of them, and at ±0.
fn check_additive_case<F: Float>(seed: u64, extreme: i32) {
    let mut rng = rng(seed);
    let p = [1.0, 2.0, 3.0, f64::INFINITY, f64::INFINITY, f64::INFINITY][rng.random_range(0..6)];
    let cells = Cells::<F>::random(&mut rng, p, extreme);
    let fits = |moves: &[Exact], r: &Exact| fits_ball(p, moves, r);
    let truth = Truth {
        class: usize::from(!cells.score(&cells.x).0.is_negative()),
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
    class: usize,
    /// Whether an allowed change of this size can bring another class level with it.
    can_break: &'a dyn Fn(&Exact) -> bool,
    /// Whether changes, in their columns' scales, have at most this size. `None` if there is no
    /// attack.
    fits: Option<Fits<'a>>,
}

/// The four claims of `docs/guarantees.md`.
fn check_claims<F: Float>(
    seed: u64,
    model: &AnyModel<F, usize>,
    x: &[f64],
    mix: &Mix,
    truth: &Truth<'_>,
) {
    let row = Array2::from_shape_fn((1, x.len()), |(_, column)| F::from(x[column]).unwrap());
    let (offsets, indices, values) = compress(&row);
    let sparse = Csr::new(x.len(), &offsets, &indices, &values);
    let label = model.predict(&row).unwrap();
    assert_eq!(label[0], truth.class, "case {seed}: wrong prediction");
    assert_eq!(model.predict(&sparse).unwrap(), label, "case {seed}: wrong sparse prediction");

    let radius = model.certified_radius(&row).unwrap()[0];
    let size = |eps: F| exact(eps.to_f64().unwrap()) * &exact(mix.budgets[label[0].min(1)]);
    // Even a closed ball of the certified radius must fall short of the boundary. An infinite one
    // must withstand more than any ratio of two products of floats.
    let largest = radius.max(model.certified_radius(&sparse).unwrap()[0]);
    let certified = match largest.is_finite() {
        true => size(largest),
        false => size(F::one()) * &exact(f64::MAX).pow(8),
    };
    assert!(largest.is_zero() || !(truth.can_break)(&certified), "case {seed}: false certificate");

    let eps = radius.min(F::max_value());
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
    match model.predict(&attacked) {
        Ok(after) => assert_eq!(after, label, "case {seed}: prediction changed"),
        // The largest attack may take the score out of the range of floats.
        Err(error) => assert!(matches!(error, Error::Overflow { .. }), "case {seed}: {error}"),
    }
}

fn check_cases<F: Float>(extreme: i32) {
    let mut n_heads = 0;
    for seed in 0..n_rounding_cases() {
        check_linear_case::<F>(seed, extreme);
        check_additive_case::<F>(seed, extreme);
        n_heads += u64::from(check_head_case::<F>(seed, extreme));
    }
    assert!(
        n_heads >= n_rounding_cases() - n_rounding_cases() / 100,
        "only {n_heads} heads were checked"
    );
}
#[test]
fn no_false_certificate_in_f32() {
    check_cases::<f32>(36);
}

#[test]
fn no_false_certificate_in_f64() {
    check_cases::<f64>(315);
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
