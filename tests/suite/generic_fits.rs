//! The `Fit` trait and `FitOptions`, on every builder. `Fit` provides fitting, cross-validation and
//! `path`, which fits one model for each of several values of ε.

use std::ops::ControlFlow;

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Axis};
use robust_linear::baselines::{ConvexTraining, Perceptron};
use robust_linear::{
    AnyBuilder, AnyModel, Error, Fit, FitOptions, Lp, ModelKind, RobustLinear, RobustPiecewise,
    Threat,
};

use crate::support::{assert_refused, normal, overlapping, parameter_bits, table};

const KINDS: [ModelKind; 8] = [
    ModelKind::Linear,
    ModelKind::Additive,
    ModelKind::Trees,
    ModelKind::Multiclass,
    ModelKind::Piecewise,
    ModelKind::PairwiseLinear,
    ModelKind::PairwiseAdditive,
    ModelKind::PairwiseTrees,
];

/// A builder for each kind of model, for automatic model selection, and for two baselines.
fn builders() -> Vec<AnyBuilder<'static, f64, i8>> {
    let others = [
        AnyBuilder::new(AnyModel::builder()),
        AnyBuilder::new(ConvexTraining::hinge()),
        AnyBuilder::new(Perceptron::new().averaged(true).epochs(5)),
    ];
    KINDS.map(AnyBuilder::of_kind).into_iter().chain(others).collect()
}

#[test]
fn each_kind_of_builder_makes_that_kind_of_model() {
    let (x, y) = overlapping(100, 2, 0);
    for kind in KINDS {
        assert_eq!(AnyBuilder::of_kind(kind).fit(&x, &y, 0.1).unwrap().kind(), kind);
    }
    let choice = AnyModel::choose(&x, &y, 0.1).unwrap();
    assert_eq!(choice.trials[choice.winner].model_kind, choice.model.kind());
}

/// With class means at ±1.5, unit variance and ε = 0.5, the optimal robust error is Φ(−1) = 0.1587,
/// where Φ is the standard normal CDF.
#[test]
fn cross_validated_error_is_near_the_optimum_for_two_gaussians() {
    let (x, y) = table((1500, 1), 0, |rng, y, _| 1.5 * y + normal(rng));
    for builder in builders() {
        let builder = builder.options(&FitOptions::new(Lp::INFINITY));
        let error = builder.cross_validated_error(&x, &y, 0.5, 3).unwrap();
        assert!((error - 0.1587).abs() < 0.03, "{error} for {builder:?}");
    }
}

/// The labels are independent of the columns and every row appears twice. A model can memorise this
/// table, so an error well below 50% would mean that it had trained on a test row or its duplicate.
#[test]
fn cross_validation_does_not_leak_test_rows_or_their_duplicates() {
    let (x, y) = table((120, 150), 0, |rng, _, _| normal(rng));
    let twice = Vec::from_iter((0..240).map(|row| row % 120));
    let (x, y) = (x.select(Axis(0), &twice), y.select(Axis(0), &twice));
    assert_eq!(ConvexTraining::hinge().fit(&x, &y, 0.0).unwrap().clean_error(&x, &y), Ok(0.0));
    for builder in builders() {
        let error = builder.cross_validated_error(&x, &y, 0.0, 3).unwrap();
        assert!(error > 0.38, "{error} for {builder:?}");
    }
}

#[test]
fn more_folds_than_groups_are_refused() {
    let (x, y) = overlapping(60, 2, 0);
    let builder = RobustLinear::builder().groups((0..60).map(|row| row % 3));
    assert!(builder.cross_validated_error(&x, &y, 0.1, 3).unwrap() < 0.5);
    assert_refused(builder.cross_validated_error(&x, &y, 0.1, 4), "at most the number of groups");
}

#[test]
fn a_path_equals_separate_fits_at_each_eps() {
    let ((x, y), eps_values) = (overlapping(150, 3, 0), [0.3, 0.0]);
    for builder in builders() {
        let path = builder.path(&x, &y, &eps_values).unwrap();
        let fits = eps_values.map(|eps| parameter_bits(&builder.fit(&x, &y, eps).unwrap()));
        assert_eq!(Vec::from_iter(path.iter().map(parameter_bits)), fits);
        assert_ne!(fits[0], fits[1]);
        assert_refused(builder.path(&x, &y, &[0.1, -1.0]), "eps must be");
    }
}

#[test]
fn fit_options_match_the_setters_and_keep_other_settings() {
    let (x, y) = overlapping(301, 3, 0);
    let weights = Array1::from_shape_fn(301, |row| 1.0 + (row % 4) as f64);
    let options = FitOptions::new(Lp::ONE).sample_weights(&weights).class_weight(1, 2.0);
    let builder = RobustPiecewise::builder().pieces(3).seed(5).balanced(true).class_weight(1, 9.0);
    let by_setters = builder.clone().norm(Lp::ONE).sample_weights(&weights).class_weight(1, 2.0);
    let expected = parameter_bits(&by_setters.fit(&x, &y, 0.1).unwrap());
    assert_eq!(
        parameter_bits(&builder.clone().options(&options).fit(&x, &y, 0.1).unwrap()),
        expected
    );
    let any_builder = AnyBuilder::new(builder);
    assert_eq!(
        parameter_bits(&any_builder.clone().options(&options).fit(&x, &y, 0.1).unwrap()),
        expected
    );
    assert_ne!(
        parameter_bits(&any_builder.options(&options.clone().seed(0)).fit(&x, &y, 0.1).unwrap()),
        expected
    );

    // Settings that `options` does not mention must survive: here the monotone constraint, and the
    // `paper` preset, which fits no intercept.
    let paper = RobustLinear::builder().paper().decreasing(0).options(&options);
    let model = paper.fit(&x, &y, 0.1).unwrap();
    assert!(model.intercept() == 0.0 && model.weights()[0] <= 0.0);
}

#[test]
fn every_builder_honours_or_refuses_each_option() {
    let (x, y) = overlapping(400, 3, 0);
    let base_options = || FitOptions::new(Lp::INFINITY);
    // How many builders support monotonicity, a false-positive rate and frozen columns.
    let mut n_honoured = [0; 3];
    for builder in builders() {
        let fit = |options| match builder.clone().options(&options).fit(&x, &y, 0.1) {
            Err(Error::Unsupported { .. }) => None,
            model => Some(model.unwrap()),
        };
        if let Some(model) = fit(base_options().decreasing(0)) {
            assert!(model.is_decreasing(0).unwrap() && !model.is_constant());
            n_honoured[0] += 1;
        }
        if let Some(model) = fit(base_options().false_positive_rate(0.02)) {
            assert!(model.evaluate(&x, &y, 0.0).unwrap().negative().clean_error() < 0.04);
            n_honoured[1] += 1;
        }
        if let Some(model) = fit(FitOptions::new(Threat::new(Lp::INFINITY).freeze(..))) {
            assert_eq!(model.robust_error(&x, &y, 9.0), model.clean_error(&x, &y));
            n_honoured[2] += 1;
        }
        let stopped = builder.options(&base_options().progress(|_| ControlFlow::Break(())));
        assert_eq!(stopped.cross_validated_error(&x, &y, 0.1, 2), Err(Error::Interrupted));
    }
    assert_eq!(n_honoured, [5, 5, 10]);
}

/// The first row sets the perceptron's `w` to (3, 0). The negative class's budget lets the attacker
/// move the second row by 2ε, to (1, −2). That row has half the sample weight of the first, so half
/// of (1, −2) is subtracted from `w`. The third row has a sample weight of 0.
#[test]
fn the_perceptron_uses_sample_weights_and_class_budgets() {
    let (x, y) = ([[3.0, 0.0], [0.0, -2.0], [9.0, 9.0]], [1, -1, -1]);
    let options = FitOptions::new(Lp::TWO).sample_weights(&[2.0, 1.0, 0.0]).class_budget(-1, 2.0);
    let model = Perceptron::new().options(&options).fit(&x, &y, 0.5).unwrap();
    assert_abs_diff_eq!(model.weights(), ndarray::array![2.5, 1.0], epsilon = 1e-12);
}
