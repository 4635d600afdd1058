//! Norms and smoothings of a user's own that break their traits' contracts.

use ndarray::{Array1, Array2, array};
use robust_linear::{Error, Lp, Norm, RobustLinear, Sigmoid, SmoothedRisk, Smoothing};

use crate::support::{assert_refused, lp, overlapping};

/// The three methods of three ℓp norms.
#[derive(Clone, Copy, Debug)]
struct Patchwork([Lp; 3]);

impl Norm for Patchwork {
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
    let ((x, y), [own, conjugate]) = (overlapping(60, 3, 0), [lp(3.0), lp(1.5)]);
    let model = RobustLinear::from_weights(&[1.0, -2.0, 0.5], 0.0, [-1, 1]).unwrap();
    // In the first, `dual` is a copy of `norm`. In the second, the direction is its gradient too.
    for norm in
        [[own, conjugate, own], [own, conjugate, conjugate], [own, own, conjugate]].map(Patchwork)
    {
        assert_refused(RobustLinear::builder().norm(norm).fit(&x, &y, 0.1), "the norm Patchwork");
        assert!(matches!(model.with_threat(norm), Err(Error::Contract { what: "norm", .. })));
    }
    let radii = |model: robust_linear::Result<RobustLinear<f64, i8>>| {
        model.unwrap().certified_radius(&x).unwrap()
    };
    let [copy, truth] = [model.with_threat(Patchwork([own; 3])), model.with_threat(own)].map(radii);
    approx::assert_relative_eq!(copy, truth, max_relative = 1e-9);
}

/// Its derivative is ∞/∞ from t = 710 on.
#[derive(Debug)]
struct Textbook;

impl Smoothing for Textbook {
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
    let builder = RobustLinear::builder().paper().intercept(true).smoothing(Textbook);
    assert!(builder.fit(&x, &y, 0.1).unwrap().clean_error(&x, &y).unwrap() < 0.2);
    let far = &x * 1e3;
    assert_refused(
        builder.fit(&far, &y, 1.0),
        "the smoothing Textbook returns NaN as its derivative",
    );
    let risk = SmoothedRisk::new(&far, &y, 1.0, 0.5).unwrap().with_smoothing(Textbook).unwrap();
    assert_refused(risk.value_and_gradient(&array![1.0, 0.0, 0.0]), "the smoothing Textbook");
}

/// With no intercept, every row of these tables is on one side of the boundary.
#[test]
fn a_plateau_far_from_the_origin_is_not_called_converged() {
    let y = Array1::from_shape_fn(200, |row| row % 5 < 2);
    for step in 0..60 {
        let offset = 1.5 + 0.05 * f64::from(step);
        let x = Array2::from_shape_fn((200, 2), |(row, column)| {
            let spread = 0.2 * ((row * (3 + 4 * column)) as f64).sin();
            offset * if y[row] { 2.0 } else { 1.0 } + spread
        });
        let model = RobustLinear::builder().paper().fit(&x, &y, 0.1).unwrap();
        let report = model.report().unwrap();
        let is_all_rarer_label = model.predict(&x).unwrap().iter().all(|&label| label);
        assert!(
            !is_all_rarer_label || report.stop == robust_linear::StopReason::Saturated,
            "{offset}: {report:?}"
        );
        assert!(is_all_rarer_label || offset < 3.0, "{offset}");
    }
}
