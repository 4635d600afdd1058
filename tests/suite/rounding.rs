//! Certificates and attacks must be sound despite floating-point rounding. They are checked against
//! exact rational arithmetic, on rows where the terms of the score nearly cancel.
//!
//! The environment variable `ROUNDING_CASES` sets the number of cases for each kind of model and
//! float type.

use ndarray::{Array1, Array2};
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rand::RngExt;
use robust_linear::{
    AnyModel, Csr, Error, Float, Mahalanobis, RobustLinear, RobustMulticlass, Threat,
};

use crate::support::additive_reference::AdditiveCase;
use crate::support::exact::{Exact, exact, sum};
use crate::support::threats::ThreatSpec;
use crate::support::{Rng, csr_parts, dot, lp, n_rounding_cases, normal, normals, rng};

/// `(gain, max_change)` for one column, with changes measured in units of the column's scale.
/// `gain` is how much the margin falls per unit. `max_change` is `None` if there is no limit.
type AttackableColumn = (Exact, Option<Exact>);

/// Whether an ℓp attack of size `r` can lower the margin by at least `margin`. `p` must be 1, 2 or
/// ∞, or 1.5 if no column has a limit.
fn can_remove_margin(p: f64, mut columns: Vec<AttackableColumn>, r: &Exact, margin: Exact) -> bool {
    let capped = |max_change: &Option<Exact>, size: &Exact| {
        max_change
            .clone()
            .filter(|max_change| max_change.compare(size).is_lt())
            .unwrap_or(size.clone())
    };
    if p.is_infinite() {
        return sum(columns.iter().map(|(gain, max_change)| capped(max_change, r) * gain))
            .compare(&margin)
            .is_ge();
    }
    // The dual of ℓ1.5 is ℓ3, so compare the cubes of `r·‖gains‖₃` and the margin.
    if p == 1.5 {
        return (sum(columns.iter().map(|column| column.0.pow(3))) * &r.pow(3))
            .compare(&margin.pow(3))
            .is_ge();
    }
    // `remaining` is the unspent part of `r^p`. For ℓ1, spend it on the largest gains first.
    let (mut remaining, mut margin) = (r.pow(p as u32), margin);
    if p == 1.0 {
        columns.sort_by(|a, b| b.0.compare(&a.0));
        for (gain, max_change) in &columns {
            let spent = capped(max_change, &remaining);
            (remaining, margin) = (remaining - &spent, margin - &(spent * gain));
        }
        return !margin.0.is_positive();
    }
    // For ℓ2, the best change without limits is proportional to the gains. If it exceeds some
    // column's limit, fix that column at its limit and solve again for the other columns.
    loop {
        let squared_gain_norm = sum(columns.iter().map(|column| column.0.pow(2)));
        let exceeds_limit = |(gain, max_change): &AttackableColumn| {
            max_change.as_ref().is_some_and(|max_change| {
                (gain.pow(2) * &remaining)
                    .compare(&(max_change.pow(2) * &squared_gain_norm))
                    .is_gt()
            })
        };
        let Some((gain, Some(max_change))) =
            columns.iter().position(exceeds_limit).map(|index| columns.swap_remove(index))
        else {
            return !margin.0.is_positive()
                || (remaining * &squared_gain_norm).compare(&margin.pow(2)).is_ge();
        };
        (remaining, margin) = (remaining - &max_change.pow(2), margin - &(gain * &max_change));
    }
}

/// Draws `(weights, row, intercept)` such that the terms of the score cancel to a random number of
/// digits. `round` rounds to the float type under test, and `max_exponent` bounds the power of 10
/// by which the weights are occasionally scaled.
fn cancelling_case(
    rng: &mut Rng,
    columns: usize,
    round: impl Fn(f64) -> f64,
    max_exponent: i32,
) -> (Vec<f64>, Vec<f64>, f64) {
    let magnitude = if rng.random_bool(0.05) {
        10_f64.powi(rng.random_range(-max_exponent..max_exponent * 3 / 4))
    } else {
        1.0
    };
    let w: Vec<f64> = (0..columns)
        .map(|_| round(magnitude * normal(rng) * 10_f64.powi(rng.random_range(-2..3))))
        .collect();
    let x: Vec<f64> =
        (0..columns).map(|_| round(normal(rng) * 10_f64.powi(rng.random_range(0..7)))).collect();
    let intercept =
        round(magnitude * normal(rng) * 10_f64.powi(rng.random_range(-12..2)) - dot(&w, &x));
    (w, x, intercept)
}

/// A random norm and constraints for one row, with methods that evaluate attacks in exact
/// arithmetic.
struct ExactThreat {
    /// The exponent of the ℓp norm, or 0 for a Mahalanobis norm on two columns.
    p: f64,
    /// The off-diagonal entry of the Mahalanobis matrix, whose diagonal entries are 1.
    correlation: f64,
    /// Whether the Mahalanobis matrix is a covariance rather than a precision matrix.
    is_covariance: bool,
    spec: ThreatSpec,
}

impl ExactThreat {
    /// Draws `p` and a number of columns that suits it.
    fn random_exponent_and_columns(rng: &mut Rng) -> (f64, usize) {
        let p =
            [0.0, 1.0, 1.0, 1.5, 2.0, 2.0, f64::INFINITY, f64::INFINITY][rng.random_range(0..8)];
        (p, if p == 0.0 { 2 } else { rng.random_range(1..11) })
    }

    fn random(rng: &mut Rng, p: f64, x: &[f64], round: impl Fn(f64) -> f64) -> Self {
        let correlation = 1.0 - 10_f64.powf(rng.random_range(-6.0..0.0));
        let is_covariance = rng.random_bool(0.5);
        let matrix = ndarray::array![[1.0, correlation], [correlation, 1.0]];
        let ball = match (p, is_covariance) {
            (0.0, true) => Threat::new(Mahalanobis::from_covariance(&matrix).unwrap()),
            (0.0, false) => Threat::new(Mahalanobis::from_precision(&matrix).unwrap()),
            _ => Threat::new(lp(p)),
        };
        let mut spec = ThreatSpec::random(rng, ball.clone(), x, round);
        // Remove the ranges and direction constraints at random, and always for Mahalanobis and
        // ℓ1.5, whose exact references cannot handle them.
        if p == 0.0 || p == 1.5 || rng.random_bool(0.3) {
            spec.threat = ball
                .scales(spec.scales.clone())
                .negative_budget(spec.budgets[0])
                .positive_budget(spec.budgets[1]);
            spec.bounds.fill((f64::NEG_INFINITY, f64::INFINITY));
        }
        Self { p, correlation, is_covariance, spec }
    }

    /// Returns `vᵀMv` for the Mahalanobis matrix `M`, or `vᵀM⁻¹v` if `inverse` is true.
    fn quadratic_form(&self, v: &[Exact], inverse: bool) -> Exact {
        let (squares, cross) =
            (v[0].pow(2) + &v[1].pow(2), exact(2.0 * self.correlation) * &v[0] * &v[1]);
        if inverse {
            (squares - &cross) / &(exact(1.0) - &exact(self.correlation).pow(2))
        } else {
            squares + &cross
        }
    }

    /// Whether a perturbation of `x` of size `r` can bring the margin of `winner` over `loser` down
    /// to 0.
    fn can_tie(&self, x: &[f64], winner: &LinearScore, loser: &LinearScore, r: &Exact) -> bool {
        let ThreatSpec { scales, bounds, .. } = &self.spec;
        let margin = winner.score(x) - &loser.score(x);
        let gain =
            |j: usize| (exact(winner.weights[j]) - &exact(loser.weights[j])) * &exact(scales[j]);
        let gains: Vec<Exact> = (0..x.len()).map(gain).collect();
        if self.p == 0.0 {
            return (self.quadratic_form(&gains, !self.is_covariance) * &r.pow(2))
                .compare(&margin.pow(2))
                .is_ge();
        }
        let column = |(j, gain): (usize, Exact)| {
            let limit = if gain.0.is_positive() { bounds[j].0 } else { bounds[j].1 };
            (
                gain.abs(),
                limit.is_finite().then(|| (exact(limit) - &exact(x[j])).abs() / &exact(scales[j])),
            )
        };
        can_remove_margin(self.p, gains.into_iter().enumerate().map(column).collect(), r, margin)
    }

    /// Whether the scaled `changes` have a norm of at most `r`.
    fn is_within(&self, changes: &[Exact], r: &Exact) -> bool {
        match self.p {
            0.0 => self.quadratic_form(changes, self.is_covariance).compare(&r.pow(2)).is_le(),
            p => is_within_lp_ball(p, changes, r),
        }
    }

    /// Checks the guarantees of a `model` whose classes have the linear scores `class_scores`.
    fn check<F: Float>(
        &self,
        seed: u64,
        model: AnyModel<F, usize>,
        x: &[f64],
        class_scores: &[LinearScore],
    ) {
        let classes = 0..class_scores.len();
        let class = classes
            .clone()
            .max_by(|&a, &b| class_scores[a].score(x).compare(&class_scores[b].score(x)))
            .unwrap();
        let can_reach_boundary = |r: &Exact| {
            let mut other_classes = classes.clone().filter(|&other| other != class);
            other_classes
                .any(|other| self.can_tie(x, &class_scores[class], &class_scores[other], r))
        };
        let reference = Reference {
            class,
            can_reach_boundary: &can_reach_boundary,
            is_within: Some(&|changes, r| self.is_within(changes, r)),
        };
        check_claims(
            seed,
            &model.with_threat(self.spec.threat.clone()).unwrap(),
            x,
            &self.spec,
            &reference,
        );
    }
}

/// The linear score of one class.
struct LinearScore {
    weights: Vec<f64>,
    intercept: f64,
}

impl LinearScore {
    fn score(&self, x: &[f64]) -> Exact {
        sum(self.weights.iter().zip(x).map(|(&w, &x)| exact(w) * &exact(x)))
            + &exact(self.intercept)
    }
}

fn narrow<F: Float>(value: f64) -> F {
    F::from(value).unwrap()
}

/// Rounds `value` to the nearest float of type `F`.
fn round<F: Float>(value: f64) -> f64 {
    narrow::<F>(value).to_f64().unwrap()
}

fn check_linear_case<F: Float>(seed: u64, max_exponent: i32) {
    let mut rng = rng(seed);
    let (p, columns) = ExactThreat::random_exponent_and_columns(&mut rng);
    let (weights, x, intercept) = cancelling_case(&mut rng, columns, round::<F>, max_exponent);
    let narrowed: Array1<F> = weights.iter().copied().map(narrow).collect();
    let model = RobustLinear::from_weights(&narrowed, narrow(intercept), [0, 1]).unwrap();
    let class_scores = [
        LinearScore { weights: vec![0.0; columns], intercept: 0.0 },
        LinearScore { weights, intercept },
    ];
    ExactThreat::random(&mut rng, p, &x, round::<F>).check(seed, model.into(), &x, &class_scores);
}

/// Checks a multiclass linear model with three classes whose scores nearly tie. The differences
/// between the classes' weights range from 0 to far more than the weights that they share.
///
/// Returns `false`, and skips the case, if a parameter overflows the float type.
fn check_multiclass_case<F: Float>(seed: u64, max_exponent: i32) -> bool {
    let mut rng = rng(seed);
    let (p, columns) = ExactThreat::random_exponent_and_columns(&mut rng);
    let (common, x, _) = cancelling_case(&mut rng, columns, round::<F>, max_exponent);
    let class_scores = [(); 3].map(|()| {
        let relative_noise = 10_f64.powi(rng.random_range(-18..3));
        let weights: Vec<f64> =
            common.iter().map(|w| round::<F>(w + w * relative_noise * normal(&mut rng))).collect();
        let offset = common[0] * normal(&mut rng) * 10_f64.powi(rng.random_range(-18..1));
        LinearScore {
            intercept: round::<F>(offset + (dot(&common, &x) - dot(&weights, &x))),
            weights,
        }
    });
    let weights = Array2::from_shape_fn((3, columns), |(class, j)| {
        narrow::<F>(class_scores[class].weights[j])
    });
    let intercepts = class_scores.each_ref().map(|score| narrow(score.intercept));
    let model = RobustMulticlass::from_weights(&weights, &intercepts, 0..3);
    let is_representable = weights.iter().chain(&intercepts).all(|number| number.is_finite());
    assert_eq!(model.is_ok(), is_representable, "case {seed}: {model:?}");
    let Ok(model) = model else { return false };
    let mut exact_threat = ExactThreat::random(&mut rng, p, &x, round::<F>);
    // A model of more than two classes must attack all classes with the same multiple of ε.
    exact_threat.spec.budgets[0] = exact_threat.spec.budgets[1];
    exact_threat.spec.threat =
        exact_threat.spec.threat.negative_budget(exact_threat.spec.budgets[1]);
    exact_threat.check(seed, model.into(), &x, &class_scores);
    true
}

/// Checks an additive model on a row whose values lie on thresholds, one float to either side of
/// them, or at ±0.
fn check_additive_case<F: Float>(seed: u64, max_exponent: i32) {
    let mut rng = rng(seed);
    let p = [1.0, 2.0, 3.0, f64::INFINITY, f64::INFINITY, f64::INFINITY][rng.random_range(0..6)];
    let case = AdditiveCase::<F>::random(&mut rng, p, max_exponent);
    let is_within = |changes: &[Exact], r: &Exact| is_within_lp_ball(p, changes, r);
    let reference = Reference {
        class: usize::from(!case.score(&case.x).0.is_negative()),
        can_reach_boundary: &|r| case.can_reach_boundary(r),
        is_within: if p.is_infinite() { Some(&is_within) } else { None },
    };
    check_claims(seed, &case.model.clone().into(), &case.x, &case.spec, &reference);
}

/// Whether `changes` lie in the ℓp ball of radius `r`, for p = 1, 1.5, 2 or ∞.
fn is_within_lp_ball(p: f64, changes: &[Exact], r: &Exact) -> bool {
    let sizes = changes.iter().map(|change| change.clone().abs());
    match p {
        1.0 | 2.0 => sum(sizes.map(|size| size.pow(p as u32))).compare(&r.pow(p as u32)).is_le(),
        // The test Σ(|δ| / r)^1.5 ≤ 1 involves irrational numbers, so each √(|δ| / r) is rounded up
        // to a multiple of 2⁻¹⁰⁰.
        1.5 if !r.0.is_zero() => {
            let root_above = |ratio: &Exact| {
                Exact(((&ratio.0 << 200_u32) / &ratio.1).sqrt() + 1, BigInt::from(1) << 100)
            };
            let ratios = sizes.map(|size| size / r);
            sum(ratios.map(|ratio| root_above(&ratio) * &ratio)).compare(&exact(1.0)).is_le()
        }
        _ => sizes.into_iter().all(|size| size.compare(r).is_le()),
    }
}

type NormCheck<'a> = &'a dyn Fn(&[Exact], &Exact) -> bool;

/// The reference results for one model on one row, from exact arithmetic.
struct Reference<'a> {
    /// The class that the model should predict.
    class: usize,
    /// Whether an allowed perturbation of the given size can make another class tie with or beat
    /// `class`.
    can_reach_boundary: &'a dyn Fn(&Exact) -> bool,
    /// Whether the given scaled changes have a norm of at most the given size. `None` skips the
    /// check of `attack`.
    is_within: Option<NormCheck<'a>>,
}

/// Checks the first four claims of `docs/reference/guarantees.md`: the prediction is exact, the
/// certified radius is sound, the robust error agrees with the radius, and the attack satisfies
/// every constraint.
fn check_claims<F: Float>(
    seed: u64,
    model: &AnyModel<F, usize>,
    x: &[f64],
    spec: &ThreatSpec,
    reference: &Reference<'_>,
) {
    let row = Array2::from_shape_fn((1, x.len()), |(_, column)| F::from(x[column]).unwrap());
    let (offsets, indices, values) = csr_parts(&row);
    let sparse = Csr::new(x.len(), &offsets, &indices, &values);
    let label = model.predict(&row).unwrap();
    assert_eq!(label[0], reference.class, "case {seed}: wrong prediction");
    assert_eq!(model.predict(&sparse).unwrap(), label, "case {seed}: wrong sparse prediction");

    let radius = model.certified_radius(&row).unwrap()[0];
    // The size of an attack on this row: ε times its class's budget, which classes 1 and 2 share.
    let attack_size = |eps: F| exact(eps.to_f64().unwrap()) * &exact(spec.budgets[label[0].min(1)]);
    // Even the closed ball of the certified radius must not reach the decision boundary. In place
    // of an infinite radius, use `f64::MAX⁸`, which exceeds any finite distance to the boundary
    // that these floats can produce.
    let max_radius = radius.max(model.certified_radius(&sparse).unwrap()[0]);
    let certified_size = match max_radius.is_finite() {
        true => attack_size(max_radius),
        false => attack_size(F::one()) * &exact(f64::MAX).pow(8),
    };
    assert!(
        max_radius.is_zero() || !(reference.can_reach_boundary)(&certified_size),
        "case {seed}: false certificate"
    );

    let eps = radius.min(F::max_value());
    for eps in [eps, eps * (F::one() - F::epsilon())] {
        let is_robust = model.robust_error(&row, &label, eps).unwrap() == 0.0;
        assert_eq!(is_robust, radius > eps, "case {seed}: the error disagrees with the radius");
    }

    let Some(is_within) = reference.is_within.filter(|_| !radius.is_zero()) else { return };
    let attacked: Array2<F> = model.attack(&row, &label, eps).unwrap();
    let point: Vec<f64> = attacked.iter().map(|value| value.to_f64().unwrap()).collect();
    let changes: Vec<Exact> =
        (0..x.len()).map(|j| (exact(point[j]) - &exact(x[j])) / &exact(spec.scales[j])).collect();
    let is_in_range = |(value, (low, high)): (&f64, &(f64, f64))| (low..=high).contains(&value);
    assert!(
        is_within(&changes, &attack_size(eps)) && point.iter().zip(&spec.bounds).all(is_in_range),
        "case {seed}: attack not allowed"
    );
    match model.predict(&attacked) {
        Ok(after) => assert_eq!(after, label, "case {seed}: prediction changed"),
        // An attack of the largest finite size may overflow the score.
        Err(error) => assert!(matches!(error, Error::Overflow { .. }), "case {seed}: {error}"),
    }
}

fn check_cases<F: Float>(max_exponent: i32) {
    let mut n_multiclass = 0;
    for seed in 0..n_rounding_cases() {
        check_linear_case::<F>(seed, max_exponent);
        check_additive_case::<F>(seed, max_exponent);
        n_multiclass += u64::from(check_multiclass_case::<F>(seed, max_exponent));
    }
    assert!(
        n_multiclass >= n_rounding_cases() - n_rounding_cases() / 100,
        "only {n_multiclass} multiclass models were checked"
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

/// A certified radius is reduced slightly to allow for rounding errors. An attack that is larger by
/// a factor of 1 + 1e-10 must reach the decision boundary.
#[test]
fn the_rounding_allowance_costs_under_1e_10_of_the_radius() {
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
            // These radii are too small to reach the ends of the ranges, so the reference treats
            // every column as unlimited.
            assert!(
                radius < 2.0
                    && can_remove_margin(
                        p,
                        w.iter().map(|w| (exact(w.abs()), None)).collect(),
                        &exact(radius * (1.0 + 1e-10)),
                        score
                    )
            );
        }
    }
}
