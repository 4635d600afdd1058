//! Certificates and attacks on cases worked out by hand.

use approx::assert_relative_eq;
use ndarray::{Array2, array};
use robust_linear::{Lp, Mahalanobis, RobustLinear, Threat};

use crate::support::{Model, correlated, lp, overlapping};

fn model(weights: &[f64], intercept: f64, threat: impl Into<Threat>) -> Model {
    RobustLinear::from_weights(weights, intercept, [-1, 1]).unwrap().with_threat(threat).unwrap()
}

fn radius(model: &Model, x: &Array2<f64>) -> f64 {
    model.certified_radius(x).unwrap()[0]
}

#[test]
fn dual_norms() {
    let x = array![[2.0, -1.0, 5.0]];
    for (norm, worst, expected) in
        [(Lp::ONE, 6.0, 2.5), (Lp::TWO, 5.0, 2.0), (Lp::INFINITY, 3.0, 10.0 / 7.0)]
    {
        let model = model(&[3.0, -4.0, 0.0], 0.0, norm);
        assert_relative_eq!(
            model.scores(&model.attack(&x, &[1], 1.0).unwrap()).unwrap()[0],
            worst,
            max_relative = 1e-12
        );
        assert_relative_eq!(radius(&model, &x), expected, max_relative = 1e-12);
    }
    assert_relative_eq!(
        model(&[1.0, 1.0], 0.0, Lp::ONE).attack(&array![[5.0, 5.0]], &[1], 1.0).unwrap().sum(),
        9.0,
        max_relative = 1e-12
    );
}

#[test]
fn extreme_weights_and_exponents() {
    for unit in [1e-30_f32, 1e20] {
        let model = RobustLinear::from_weights(&[3.0 * unit, 4.0 * unit], 0.0, [0, 1]).unwrap();
        assert_relative_eq!(
            model.certified_radius(&array![[1.0, 1.0]]).unwrap()[0],
            1.4,
            max_relative = 1e-6
        );
    }
    assert_relative_eq!(
        radius(&model(&[3.0, 4.0], 0.0, lp(1.001)), &array![[1.0, 1.0]]),
        1.75,
        max_relative = 1e-9
    );
}

#[test]
fn zero_weights() {
    let x = array![[1.0, 1.0]];
    for p in [1.0, 1.5, 3.0] {
        let model = model(&[0.0, 2.0], 0.0, lp(p));
        assert_relative_eq!(radius(&model, &x), 1.0, max_relative = 1e-12);
        assert_relative_eq!(
            model.attack(&x, &[1], 0.25).unwrap(),
            array![[1.0, 0.75]],
            max_relative = 1e-12
        );
    }
    let constant = model(&[0.0, 0.0], 1.0, Lp::TWO);
    assert_eq!(
        (radius(&constant, &x), constant.attack(&x, &[1], 9.0).unwrap()),
        (f64::INFINITY, x.clone())
    );
    assert_eq!(
        [1, -1].map(|label| constant.robust_error(&x, &[label], 1e300).unwrap()),
        [0.0, 1.0]
    );
}

#[test]
fn ties() {
    let model = model(&[1.0], 0.0, Lp::TWO);
    assert_eq!(model.predict(&array![[0.0], [-0.0]]).unwrap(), array![1, 1]);
    assert_eq!(model.robust_error(&array![[0.5], [-0.5]], &[1, -1], 0.5).unwrap(), 1.0);
}

#[test]
fn mahalanobis_keeps_the_matrix_and_its_inverse_apart() {
    let matrix = array![[4.0, 0.0], [0.0, 1.0]];
    for (norm, expected) in
        [(Mahalanobis::from_precision(&matrix), 2.0), (Mahalanobis::from_covariance(&matrix), 0.5)]
    {
        assert_relative_eq!(
            radius(&model(&[1.0, 0.0], 0.0, norm.unwrap()), &array![[1.0, 0.0]]),
            expected,
            max_relative = 1e-12
        );
    }
}

#[test]
fn limits() {
    let (x, plain) = (array![[0.0, 1.0]], model(&[1.0, 1.0], -0.5, Lp::TWO));
    let limited = plain.with_threat(Threat::default().range(.., 0.0, 1.0)).unwrap();
    assert_relative_eq!(
        limited.attack(&x, &[1], 0.4).unwrap(),
        array![[0.0, 0.6]],
        max_relative = 1e-12
    );
    assert_relative_eq!(radius(&limited, &x), 0.5, max_relative = 1e-12);
    assert_relative_eq!(radius(&plain, &x), 0.125_f64.sqrt(), max_relative = 1e-12);
    // The attacker can just reach the boundary in the first, and cannot in the second.
    let radii = [0.0, 0.01].map(|intercept| {
        radius(
            &model(&[1.0, 1.0], intercept, Threat::default().range(.., 0.0, 1.0)),
            &array![[1.0, 1.0]],
        )
    });
    assert_relative_eq!(radii[..], [2_f64.sqrt(), f64::INFINITY][..], max_relative = 1e-12);
}

#[test]
fn an_attack_works_just_over_the_radius_and_not_just_under() {
    let (x, _) = overlapping(30, 4, 0);
    let threats = [1.0, 1.5, 2.0, 3.0, f64::INFINITY].map(|p| Threat::new(lp(p)));
    let stretched = Threat::new(Mahalanobis::from_covariance(&correlated(4)).unwrap());
    for threat in threats
        .into_iter()
        .chain([stretched.clone(), stretched.scales([1.0, 5.0, 0.2, 3.0]).positive_budget(2.0)])
    {
        let model = model(&[0.7, -1.2, 0.1, 0.4], 0.3, threat);
        for row in x.axis_chunks_iter(ndarray::Axis(0), 1) {
            let (label, radius) = (model.predict(&row).unwrap(), radius(&model, &row.to_owned()));
            let after = |share: f64| {
                model.predict(&model.attack(&row, &label, share * radius).unwrap()).unwrap()
            };
            assert_eq!((after(1.0 - 1e-9), after(1.0 + 1e-9)), (label.clone(), -&label));
        }
    }
}

#[test]
fn a_constant_models_radii_are_infinite_whatever_its_intercept() {
    let (x, y) = (array![[0.0], [0.1], [0.2], [0.3]], [-1, -1, -1, 1]);
    let moved =
        RobustLinear::fit(&x, &y, 5.0).unwrap().with_false_positive_rate(&x, &y, 0.1).unwrap();
    let flat = robust_linear::baselines::ConvexTraining::hinge()
        .fit(&(&x * 0.0), &[-1, 1, -1, 1], 0.1)
        .unwrap();
    for constant in [moved, flat, model(&[0.0], -5e-324, Lp::ONE)] {
        assert_eq!(constant.certified_radius(&x).unwrap().to_vec(), [f64::INFINITY; 4]);
    }
    let frozen = model(&[1.0], 5e-324, Threat::new(Lp::TWO).freeze(0));
    assert_eq!(radius(&frozen, &x), f64::INFINITY);
}
