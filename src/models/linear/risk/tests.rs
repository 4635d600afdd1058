//! Taylor tests of the gradient and the Hessian that linear training uses.
//!
//! For a step of length `t`, the error of the first-order model must shrink like `t²`, and the
//! error of the second-order model like `t³`. The tests measure these exponents as log-log slopes.

use std::sync::Arc;

use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::fpr_constraint::FprConstrainedProblem;
use super::{NewtonAccuracy, NewtonObjective, Regularisation};
use crate::data::{ClassOptions, Sample, Standardiser, TrainingSet};
use crate::estimator::margin_penalty::{MarginPenalty, SPHERE_GAUGE};
use crate::norm::{Lp, Mahalanobis};
use crate::smoothing::{Gaussian, Loss, Sigmoid};
use crate::solver::{Problem, taylor_slopes};
use crate::threat::{Attacker, Threat};

const ROWS: usize = 60;
const COLUMNS: usize = 5;
const EPS: f64 = 0.4;

fn threats() -> Vec<Threat> {
    let scales = [1.0, 2.0, 0.5, 1.5, 0.7];
    let covariance =
        Array2::from_shape_fn((COLUMNS, COLUMNS), |(i, j)| 0.5_f64.powi(i.abs_diff(j) as i32));
    let mahalanobis = Threat::new(Mahalanobis::from_covariance(&covariance).unwrap());
    let mut threats = vec![mahalanobis.clone(), mahalanobis.scales(scales).negative_budget(0.5)];
    for p in [1.0, 1.5, 2.0, 3.0, f64::INFINITY] {
        let ball = Threat::new(Lp::new(p).unwrap());
        threats.extend([
            ball.clone().scales(scales).negative_budget(0.5),
            ball.clone().freeze(1).only_rise(2).only_fall(3),
            ball.clone().only_rise(..).negative_budget(0.0),
            ball.clone().range(.., -1.0, 3.0),
            ball.clone().range(1.., -1.0, 3.0).scales(scales).only_rise(0).positive_budget(2.0),
            ball,
        ]);
    }
    threats
}

/// Returns the sample with zero weight on the rows where the loss has a negligible second
/// derivative. The Hessian subsamples such rows even at high accuracy, so they would make it
/// inexact.
fn without_flat_rows<'a>(objective: &NewtonObjective<'a>, parameters: &[f64]) -> Sample<'a> {
    let derivatives = objective.evaluate(parameters.to_vec()).derivatives;
    let min_curvature = 0.02 * derivatives.total_curvature / ROWS as f64;
    let curvatures: Vec<f64> = derivatives.curvatures().collect();
    let targets =
        objective.sample.targets.reweighted(|row| f64::from(curvatures[row].abs() > min_curvature));
    Sample { targets, ..objective.sample.clone() }
}

/// Returns the log-log slopes of the first-order and second-order errors, after multiplying the
/// Hessian by `distortion`.
fn taylor_slopes_at(
    objective: &NewtonObjective<'_>,
    parameters: &[f64],
    distortion: f64,
) -> [f64; 2] {
    let sample = without_flat_rows(objective, parameters);
    taylor_slopes(&NewtonObjective { sample: &sample, ..*objective }, parameters, 0, distortion)
}

/// Calls `check` with an objective and its description, for every loss, with and without an
/// intercept. Smoothed 0-1 losses get a norm constraint, and convex losses get L2 regularisation.
fn for_each_objective(threat: &Threat, check: impl Fn(&NewtonObjective<'_>, &str)) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let y = Array1::from_shape_fn(ROWS, |row| row % 3 == 0);
    let x = Array2::from_shape_fn((ROWS, COLUMNS), |(row, column)| {
        (rng.random_range(-1.0..2.0) + f64::from(y[row])) / (1.0 + 0.1 * column as f64)
    });
    let weights = (0..ROWS).map(|_| rng.random_range(0.5..2.0)).collect();
    let class_options = ClassOptions { row_weights: Some(weights), ..ClassOptions::default() };
    let data = TrainingSet::two_class(&x, y.view(), &class_options).unwrap();
    let attacker = Attacker::for_rows::<f64>(threat, &*data.rows).unwrap();

    for intercept in [true, false] {
        let standardiser = Arc::new(Standardiser::new(&*data.rows, &data.targets, intercept));
        let penalty = MarginPenalty::new(&attacker, &standardiser, EPS);
        let sample = Sample {
            rows: data.rows.clone(),
            targets: data.targets.clone(),
            standardiser: Some(standardiser),
        };
        for (name, loss, regularisation) in [
            (
                "Gaussian",
                Loss::SmoothedZeroOne(&Gaussian),
                Regularisation::Sphere { weight_norm: 1.0 },
            ),
            (
                "sigmoid",
                Loss::SmoothedZeroOne(&Sigmoid),
                Regularisation::Sphere { weight_norm: 2.0 },
            ),
            ("hinge", Loss::Hinge { kink_smoothing: 0.5 }, Regularisation::L2(0.05)),
            ("logistic", Loss::Logistic, Regularisation::L2(0.05)),
        ] {
            let objective = NewtonObjective {
                monotone: &Default::default(),
                sample: &sample,
                penalty: &penalty,
                collinearity: None,
                loss,
                regularisation,
                has_intercept: intercept,
                kink_smoothing: 0.1,
                accuracy: NewtonAccuracy::High,
            };
            check(&objective, &format!("{name}, intercept {intercept}, {threat:?}"));
        }
    }
}

/// Parameters away from every kink: no weight is zero, and no two are tied.
const INTERIOR_POINT: [f64; COLUMNS + 1] = [0.9, -0.3, 0.25, 0.4, -0.35, 0.2];

#[track_caller]
fn assert_second_order(objective: &NewtonObjective<'_>, parameters: &[f64], case: &str) {
    let [first, second] = taylor_slopes_at(objective, parameters, 1.0);
    assert!(first > 1.9 && second > 2.8, "slopes {first:.2} and {second:.2} for {case}");
}

#[test]
fn quadratic_model_is_second_order_under_every_threat() {
    for threat in threats() {
        for_each_objective(&threat, |objective, case| {
            assert_second_order(objective, &INTERIOR_POINT, case);
        });
    }
}

#[test]
fn quadratic_model_is_second_order_where_weights_leave_zero() {
    let ball = Threat::new(Lp::INFINITY);
    for threat in [ball.clone().only_rise(1), ball.clone().range(.., -1.0, 3.0), ball] {
        for_each_objective(&threat, |objective, case| {
            assert_second_order(objective, &[0.9, 0.0, 0.0, -0.4, 0.0, 0.2], case);
        });
    }
}

#[test]
fn quadratic_model_is_second_order_where_weights_are_tied() {
    for_each_objective(&Threat::new(Lp::ONE), |objective, case| {
        // The training sphere is that of the dual norm, a weighted ℓ∞ norm. Scale the weights so
        // that four of them tie for its maximum.
        let gauge = &objective.penalty.gauges[SPHERE_GAUGE];
        let mut parameters = vec![1.0, 1.0, 0.3, -1.0, 1.0, 0.2];
        (0..COLUMNS).for_each(|column| parameters[column] /= gauge.factor(column, 1.0));
        assert_second_order(objective, &parameters, case);
    });
}

#[test]
fn quadratic_model_is_second_order_at_a_fixed_false_positive_rate() {
    for threat in threats() {
        for_each_objective(&threat.negative_budget(0.0), |objective, case| {
            if objective.is_on_sphere() && objective.has_intercept {
                let feasible = FprConstrainedProblem { objective: *objective, target_fpr: 0.3 }
                    .evaluate(INTERIOR_POINT.to_vec())
                    .parameters;
                let sample = &without_flat_rows(objective, &feasible);
                let problem = FprConstrainedProblem {
                    objective: NewtonObjective { sample, ..*objective },
                    target_fpr: 0.3,
                };
                let [first, second] = taylor_slopes(&problem, &feasible, 0, 1.0);
                assert!(
                    first > 1.9 && second > 2.8,
                    "slopes {first:.2} and {second:.2} for {case}"
                );
            }
        });
    }
}

#[test]
fn taylor_test_detects_a_five_percent_error_in_the_hessian() {
    for_each_objective(&Threat::default(), |objective, case| {
        assert!(taylor_slopes_at(objective, &INTERIOR_POINT, 1.05)[1] < 2.4, "{case}");
    });
}
