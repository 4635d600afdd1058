//! Choosing the bandwidth of a linear fit by cross-validation, and fitting a path: one model for
//! each of several attack radii. The bandwidth is the width over which the 0-1 loss is smoothed.

use robust_linear::synthetic::GaussianPair;
use robust_linear::{Bandwidth, Lp, RobustLinear};

use crate::support::{assert_refused, overlapping, parameter_bits};

#[test]
fn cross_validation_estimates_the_true_risk_and_rejects_a_wide_bandwidth() {
    let distribution =
        GaussianPair::new(&[0.7, 0.7], &ndarray::array![[1.0, 0.0], [0.0, 0.01]]).unwrap();
    let (x, y) = distribution.sample::<f64>(3000, 0).unwrap();
    let (builder, candidates) =
        (RobustLinear::builder(), [Bandwidth::Fixed(3.0), Bandwidth::Fixed(0.03)]);
    let choice = builder.cross_validate(&x, &y, 0.6, &candidates, 4).unwrap();
    assert!(
        choice.best == 1
            && (choice.robust_errors[1] - distribution.robust_risk(&choice.model, 0.6).unwrap())
                .abs()
                < 0.015
    );
    assert_eq!(
        parameter_bits(&choice.model),
        parameter_bits(&builder.clone().bandwidth(candidates[1].clone()).fit(&x, &y, 0.6).unwrap())
    );
    assert_refused(builder.cross_validate(&x, &y, 0.6, &candidates, 2000), "the number of folds");
}

/// The data are pure noise with more columns than rows. The fit can memorise its training rows, so
/// the validation error would be low only if validation rows leaked into training.
#[test]
fn cross_validation_does_not_train_on_the_validation_rows() {
    let (x, y) = crate::support::table((60, 100), 0, |rng, _, _| crate::support::normal(rng));
    let choice =
        RobustLinear::builder().cross_validate(&x, &y, 0.0, &[Bandwidth::Auto], 3).unwrap();
    assert!(choice.model.report().unwrap().robust_error < 0.1 && choice.robust_errors[0] > 0.3);
}

#[test]
fn a_path_equals_separate_fits_at_each_radius() {
    let (x, y) = overlapping(3000, 8, 0);
    let radii = [0.5, 0.0, 0.1, 200.0, 0.3, 0.1, 3.2];
    for norm in [Lp::ONE, Lp::TWO, Lp::INFINITY] {
        let builder = RobustLinear::builder().norm(norm).balanced(true);
        let models = builder.path(&x, &y, &radii).unwrap();
        assert_eq!(models.len(), radii.len());
        for (model, eps) in models.into_iter().zip(radii) {
            let alone = builder.fit(&x, &y, eps).unwrap();
            assert_eq!(
                (parameter_bits(&model), model.report()),
                (parameter_bits(&alone), alone.report())
            );
        }
    }
}
