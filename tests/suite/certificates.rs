//! Certified radii and attacks of linear models, on cases that can be worked out on paper.
//!
//! Without constraints, the radius is `|w·x + b| / ‖w‖*`, where `‖·‖*` is the dual of the attack's
//! norm, and the worst attack of size ε lowers the margin by `ε‖w‖*`.

use approx::assert_relative_eq;
use ndarray::{Array2, array};
use robust_linear::{Lp, Mahalanobis, RobustLinear, Threat};

use crate::support::{Model, correlated_covariance, lp, overlapping};

fn linear_model(weights: &[f64], intercept: f64, threat: impl Into<Threat>) -> Model {
    RobustLinear::from_weights(weights, intercept, [-1, 1]).unwrap().with_threat(threat).unwrap()
}

/// The certified radius of the first row of `x`.
fn first_radius(model: &Model, x: &Array2<f64>) -> f64 {
    model.certified_radius(x).unwrap()[0]
}

/// The score is 10, and the dual norms of the weights under ℓ1, ℓ2 and ℓ∞ attacks are 4, 5 and 7.
#[test]
fn radii_and_attacks_use_the_dual_norm() {
    let x = array![[2.0, -1.0, 5.0]];
    for (norm, attacked_score, expected_radius) in
        [(Lp::ONE, 6.0, 2.5), (Lp::TWO, 5.0, 2.0), (Lp::INFINITY, 3.0, 10.0 / 7.0)]
    {
        let model = linear_model(&[3.0, -4.0, 0.0], 0.0, norm);
        assert_relative_eq!(
            model.scores(&model.attack(&x, &[1], 1.0).unwrap()).unwrap()[0],
            attacked_score,
            max_relative = 1e-12
        );
        assert_relative_eq!(first_radius(&model, &x), expected_radius, max_relative = 1e-12);
    }
    // When two weights tie under ℓ1, the total change must still be ε.
    assert_relative_eq!(
        linear_model(&[1.0, 1.0], 0.0, Lp::ONE)
            .attack(&array![[5.0, 5.0]], &[1], 1.0)
            .unwrap()
            .sum(),
        9.0,
        max_relative = 1e-12
    );
}

/// The weights are a multiple of (3, 4) and the row is (1, 1), so the radius under ℓ2 is 7/5
/// whatever the multiple. For p = 1.001 the dual exponent is 1001, so the dual norm is almost
/// exactly the largest weight, and the radius is 7/4.
#[test]
fn extreme_weights_and_exponents_do_not_overflow_the_dual_norm() {
    for scale in [1e-30_f32, 1e20] {
        let model = RobustLinear::from_weights(&[3.0 * scale, 4.0 * scale], 0.0, [0, 1]).unwrap();
        assert_relative_eq!(
            model.certified_radius(&array![[1.0, 1.0]]).unwrap()[0],
            1.4,
            max_relative = 1e-6
        );
    }
    assert_relative_eq!(
        first_radius(&linear_model(&[3.0, 4.0], 0.0, lp(1.001)), &array![[1.0, 1.0]]),
        1.75,
        max_relative = 1e-9
    );
}

#[test]
fn columns_with_zero_weight_are_not_attacked() {
    let x = array![[1.0, 1.0]];
    for p in [1.0, 1.5, 3.0] {
        let model = linear_model(&[0.0, 2.0], 0.0, lp(p));
        assert_relative_eq!(first_radius(&model, &x), 1.0, max_relative = 1e-12);
        assert_relative_eq!(
            model.attack(&x, &[1], 0.25).unwrap(),
            array![[1.0, 0.75]],
            max_relative = 1e-12
        );
    }
    let constant = linear_model(&[0.0, 0.0], 1.0, Lp::TWO);
    assert_eq!(
        (first_radius(&constant, &x), constant.attack(&x, &[1], 9.0).unwrap()),
        (f64::INFINITY, x.clone())
    );
    assert_eq!(
        [1, -1].map(|label| constant.robust_error(&x, &[label], 1e300).unwrap()),
        [0.0, 1.0]
    );
}

#[test]
fn a_zero_score_predicts_positive_and_a_zero_margin_is_not_robust() {
    let model = linear_model(&[1.0], 0.0, Lp::TWO);
    assert_eq!(model.predict(&array![[0.0], [-0.0]]).unwrap(), array![1, 1]);
    assert_eq!(model.robust_error(&array![[0.5], [-0.5]], &[1, -1], 0.5).unwrap(), 1.0);
}

/// A change δ to column 0 has size 2δ if the matrix is the precision, and δ/2 if it is the
/// covariance. The decision boundary is at δ = 1.
#[test]
fn mahalanobis_distinguishes_precision_from_covariance() {
    let matrix = array![[4.0, 0.0], [0.0, 1.0]];
    for (norm, expected) in
        [(Mahalanobis::from_precision(&matrix), 2.0), (Mahalanobis::from_covariance(&matrix), 0.5)]
    {
        assert_relative_eq!(
            first_radius(&linear_model(&[1.0, 0.0], 0.0, norm.unwrap()), &array![[1.0, 0.0]]),
            expected,
            max_relative = 1e-12
        );
    }
}

/// The score is 0.5 and column 0 is already at its lower limit. With ranges only column 1 can fall,
/// so the radius is 0.5. Without them it is 0.5/√2.
#[test]
fn column_ranges_limit_attacks_and_enlarge_radii() {
    let (x, unlimited) = (array![[0.0, 1.0]], linear_model(&[1.0, 1.0], -0.5, Lp::TWO));
    let limited = unlimited.with_threat(Threat::default().range(.., 0.0, 1.0)).unwrap();
    assert_relative_eq!(
        limited.attack(&x, &[1], 0.4).unwrap(),
        array![[0.0, 0.6]],
        max_relative = 1e-12
    );
    assert_relative_eq!(first_radius(&limited, &x), 0.5, max_relative = 1e-12);
    assert_relative_eq!(first_radius(&unlimited, &x), 0.125_f64.sqrt(), max_relative = 1e-12);
    // The lowest reachable score is the intercept, at (0, 0). An intercept of 0 lets the attacker
    // just reach the decision boundary, and one of 0.01 does not.
    let radii = [0.0, 0.01].map(|intercept| {
        first_radius(
            &linear_model(&[1.0, 1.0], intercept, Threat::default().range(.., 0.0, 1.0)),
            &array![[1.0, 1.0]],
        )
    });
    assert_relative_eq!(radii[..], [2_f64.sqrt(), f64::INFINITY][..], max_relative = 1e-12);
}

#[test]
fn an_attack_succeeds_just_above_the_radius_and_fails_just_below() {
    let (x, _) = overlapping(30, 4, 0);
    let threats = [1.0, 1.5, 2.0, 3.0, f64::INFINITY].map(|p| Threat::new(lp(p)));
    let mahalanobis = Threat::new(Mahalanobis::from_covariance(&correlated_covariance(4)).unwrap());
    for threat in threats
        .into_iter()
        .chain([mahalanobis.clone(), mahalanobis.scales([1.0, 5.0, 0.2, 3.0]).positive_budget(2.0)])
    {
        let model = linear_model(&[0.7, -1.2, 0.1, 0.4], 0.3, threat);
        for row in x.axis_chunks_iter(ndarray::Axis(0), 1) {
            let (label, radius) =
                (model.predict(&row).unwrap(), first_radius(&model, &row.to_owned()));
            let label_after_attack = |factor: f64| {
                model.predict(&model.attack(&row, &label, factor * radius).unwrap()).unwrap()
            };
            assert_eq!(
                (label_after_attack(1.0 - 1e-9), label_after_attack(1.0 + 1e-9)),
                (label.clone(), -&label)
            );
        }
    }
}

#[test]
fn a_constant_models_radii_are_infinite_whatever_its_intercept() {
    let (x, y) = (array![[0.0], [0.1], [0.2], [0.3]], [-1, -1, -1, 1]);
    // An ε of 5 exceeds the distance between any two rows, so this fit is constant.
    let rethresholded =
        RobustLinear::fit(&x, &y, 5.0).unwrap().with_false_positive_rate(&x, &y, 0.1).unwrap();
    let fitted_on_zeros = robust_linear::baselines::ConvexTraining::hinge()
        .fit(&(&x * 0.0), &[-1, 1, -1, 1], 0.1)
        .unwrap();
    // 5e-324 is the smallest positive `f64`.
    for constant in [rethresholded, fitted_on_zeros, linear_model(&[0.0], -5e-324, Lp::ONE)] {
        assert_eq!(constant.certified_radius(&x).unwrap().to_vec(), [f64::INFINITY; 4]);
    }
    let frozen = linear_model(&[1.0], 5e-324, Threat::new(Lp::TWO).freeze(0));
    assert_eq!(first_radius(&frozen, &x), f64::INFINITY);
}
