//! User-defined `Norm` and `Smoothing` implementations that violate the traits' contracts must give
//! an error, and a fit that stalls must not be reported as converged. A `Smoothing` is the smooth
//! function that replaces the 0-1 loss in training.

use ndarray::{Array1, Array2, array};
use robust_linear::{Error, Lp, Norm, RobustLinear, Sigmoid, SmoothedRisk, Smoothing};

use crate::support::{assert_refused, lp, overlapping};

/// A `Norm` whose methods `norm`, `dual` and `worst_direction` each delegate to a separate ℓp norm,
/// in that order. It is valid only if the three are the same.
#[derive(Clone, Copy, Debug)]
struct MixedNorm([Lp; 3]);

impl Norm for MixedNorm {
    fn norm(&self, delta: &[f64]) -> f64 {
        self.0[0].norm(delta)
    }
    fn dual(&self, w: &[f64]) -> f64 {
        self.0[1].dual(w)
    }
    fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
        self.0[2].worst_direction(w)
    }
}

#[test]
fn a_norm_whose_methods_disagree_is_refused() {
    let ((x, y), [l3, conjugate]) = (overlapping(60, 3, 0), [lp(3.0), lp(1.5)]);
    let model = RobustLinear::from_weights(&[1.0, -2.0, 0.5], 0.0, [-1, 1]).unwrap();
    // ℓ1.5 is the dual of ℓ3, so `conjugate.dual` equals `l3.norm`. The first case therefore makes
    // the mistake of implementing `dual` as a copy of `norm`. The second also has the direction
    // that matches that wrong dual. In the third, only the direction is wrong.
    for norm in
        [[l3, conjugate, l3], [l3, conjugate, conjugate], [l3, l3, conjugate]].map(MixedNorm)
    {
        assert_refused(RobustLinear::builder().norm(norm).fit(&x, &y, 0.1), "the norm MixedNorm");
        assert!(matches!(model.with_threat(norm), Err(Error::Contract { what: "norm", .. })));
    }
    let radii = |model: robust_linear::Result<RobustLinear<f64, i8>>| {
        model.unwrap().certified_radius(&x).unwrap()
    };
    let [consistent, expected] =
        [model.with_threat(MixedNorm([l3; 3])), model.with_threat(l3)].map(radii);
    approx::assert_relative_eq!(consistent, expected, max_relative = 1e-9);
}

/// The worst direction of each weaker attack is a unit vector of the true norm, and attains the
/// weaker `dual`. Only another direction shows that `dual` is too small.
#[test]
fn a_dual_that_is_too_small_is_refused_although_its_direction_attains_it() {
    let model = RobustLinear::from_weights(&[1.0, -2.0, 0.5], 0.0, [-1, 1]).unwrap();
    for true_norm in [Lp::TWO, Lp::INFINITY] {
        assert_refused(
            model.with_threat(MixedNorm([true_norm, Lp::ONE, Lp::ONE])),
            "must be at least w·δ / `norm(δ)`",
        );
    }
}

/// The survival function of the biweight kernel. Its polynomial rounds to −1.1·10⁻¹⁶ at t = 1.
#[derive(Debug)]
struct Biweight;

impl Smoothing for Biweight {
    fn value(&self, t: f64) -> f64 {
        let t = t.clamp(-1.0, 1.0);
        0.5 - 15.0 / 16.0 * (t - 2.0 * t.powi(3) / 3.0 + t.powi(5) / 5.0)
    }
    fn derivative(&self, t: f64) -> f64 {
        -15.0 / 16.0 * (1.0 - t.clamp(-1.0, 1.0).powi(2)).powi(2)
    }
    fn second_derivative(&self, t: f64) -> f64 {
        let t = t.clamp(-1.0, 1.0);
        3.75 * t * (1.0 - t * t)
    }
    fn curvature_bound(&self) -> f64 {
        1.45
    }
}

#[test]
fn a_smoothing_may_fall_below_zero_by_a_rounding_error() {
    assert!(Biweight.value(1.0) < 0.0);
    let (x, y) = overlapping(200, 3, 0);
    let model = RobustLinear::builder().smoothing(Biweight).fit(&x, &y, 0.1).unwrap();
    assert!(model.clean_error(&x, &y).unwrap() < 0.2);
}

/// The sigmoid smoothing with the textbook formula for its derivative, which overflows to ∞/∞ = NaN
/// for t ≥ 710.
#[derive(Debug)]
struct NaiveSigmoid;

impl Smoothing for NaiveSigmoid {
    fn value(&self, t: f64) -> f64 {
        Sigmoid.value(t)
    }
    fn derivative(&self, t: f64) -> f64 {
        -t.exp() / (1.0 + t.exp()).powi(2)
    }
    fn second_derivative(&self, t: f64) -> f64 {
        Sigmoid.second_derivative(t)
    }
    fn curvature_bound(&self) -> f64 {
        Sigmoid.curvature_bound()
    }
}

#[test]
fn a_smoothing_is_refused_once_it_returns_nan() {
    let (x, y) = overlapping(200, 3, 0);
    // The `paper` preset is the estimator as published, which does not adapt to the data's scale.
    let builder = RobustLinear::builder().paper().intercept(true).smoothing(NaiveSigmoid);
    assert!(builder.fit(&x, &y, 0.1).unwrap().clean_error(&x, &y).unwrap() < 0.2);
    // Scaling the data up therefore makes `t` overflow the formula.
    let x_large = &x * 1e3;
    assert_refused(
        builder.fit(&x_large, &y, 1.0),
        "the smoothing NaiveSigmoid returns NaN as its derivative",
    );
    let risk =
        SmoothedRisk::new(&x_large, &y, 1.0, 0.5).unwrap().with_smoothing(NaiveSigmoid).unwrap();
    assert_refused(risk.value_and_gradient(&array![1.0, 0.0, 0.0]), "the smoothing NaiveSigmoid");
}

/// The `paper` preset fits no intercept, and both classes are far from the origin. So the fit can
/// end with every row on the same side of the boundary, where the gradient vanishes. It must then
/// stop as `Saturated`.
#[test]
fn a_plateau_far_from_the_origin_is_not_reported_as_converged() {
    let y = Array1::from_shape_fn(200, |row| row % 5 < 2);
    for step in 0..60 {
        let offset = 1.5 + 0.05 * f64::from(step);
        let x = Array2::from_shape_fn((200, 2), |(row, column)| {
            let noise = 0.2 * ((row * (3 + 4 * column)) as f64).sin();
            offset * if y[row] { 2.0 } else { 1.0 } + noise
        });
        let model = RobustLinear::builder().paper().fit(&x, &y, 0.1).unwrap();
        let report = model.report().unwrap();
        let predicts_only_minority = model.predict(&x).unwrap().iter().all(|&label| label);
        assert!(
            !predicts_only_minority || report.stop == robust_linear::StopReason::Saturated,
            "{offset}: {report:?}"
        );
        // The larger offsets must end on the plateau, or the check above would prove nothing.
        assert!(predicts_only_minority || offset < 3.0, "{offset}");
    }
}
