//! Tests of `ConvexTraining`: adversarial training with the hinge or logistic loss.
//!
//! The expected objective values in `tests/fixtures/convex.json` were computed by CVXPY with the
//! Clarabel solver.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2};
use robust_linear::baselines::ConvexTraining;
use robust_linear::{Lp, Mahalanobis, Threat};
use serde_json::{Value, from_value};

use crate::support::correlated_covariance;

#[test]
fn objectives_agree_with_cvxpy() {
    let stored: Value = serde_json::from_str(include_str!("../fixtures/convex.json")).unwrap();
    let x = Array2::from(from_value::<Vec<[f64; 5]>>(stored["x"].clone()).unwrap());
    let y = Array1::from(from_value::<Vec<f64>>(stored["y"].clone()).unwrap());
    for case in stored["cases"].as_array().unwrap() {
        let [eps, l2, expected] =
            ["eps", "ridge", "objective"].map(|key| case[key].as_f64().unwrap());
        // Any name that does not parse as an ℓp norm stands for the Mahalanobis norm.
        let mut threat = case["norm"].as_str().unwrap().parse::<Lp>().map_or_else(
            |_| Mahalanobis::from_covariance(&correlated_covariance(5)).unwrap().into(),
            Threat::new,
        );
        if case["only_rise"] == true {
            threat = threat.only_rise(..);
        }
        let is_hinge = case["loss"] == "hinge";
        let method = if is_hinge { ConvexTraining::hinge() } else { ConvexTraining::logistic() };
        let model = method.ridge(l2).threat(threat).fit(&x, &y, eps).unwrap();

        // Recompute the objective from the model's worst-case attack, independently of the solver.
        let margins = model.scores(&model.attack(&x, &y, eps).unwrap()).unwrap() * &y;
        let losses =
            margins.mapv(
                |margin| if is_hinge { (1.0 - margin).max(0.0) } else { (-margin).exp().ln_1p() },
            );
        let objective = losses.mean().unwrap() + 0.5 * l2 * model.weights().dot(&model.weights());
        println!("{:.1e} {} {case}", objective - expected, model.report().unwrap().stop);
        assert!((objective - expected).abs() < 1e-5, "{case}: {objective}");
        assert_relative_eq!(model.report().unwrap().objective, objective, max_relative = 1e-10);
    }
}

/// An ε of 100 is far larger than the data, so the best model is constant.
#[test]
fn a_constant_fit_keeps_a_zero_intercept_when_the_intercept_is_disabled() {
    let (x, y) = crate::support::blobs();
    let model = ConvexTraining::hinge().intercept(false).fit(&x, &y, 100.0).unwrap();
    assert!(model.is_constant() && model.intercept() == 0.0);
}
