//! Automatic model selection with `AnyModel::choose`, on data whose best kind of model is known.
//!
//! A `Choice` has one trial for each kind of model, simplest first, so `trials[0]` is the linear
//! model. A trial holds `[clean error, robust error]` on a validation set, or the reason why the
//! kind was skipped.

use std::ops::ControlFlow;

use ndarray::{Array1, Array2};
use rand::RngExt;
use robust_linear::{
    AnyModel, Choice, Label, Lp, Mahalanobis, RobustLinear, RobustPiecewise, RobustTrees,
    StopReason, Threat,
};

use crate::support::{
    assert_refused, correlated_covariance, normal, overlapping, parameters, ring, rng, table,
};

fn selected_kind(choice: &Choice<f64, impl Label>) -> &'static str {
    choice.trials[choice.winner].kind
}

/// The kinds that got a validation error, in order. Skipped kinds are left out.
fn evaluated_kinds(choice: &Choice<f64, impl Label>) -> Vec<&'static str> {
    choice.trials.iter().filter(|trial| trial.errors.is_ok()).map(|trial| trial.kind).collect()
}

/// The XOR problem: points near the corners of the unit square, where opposite corners share a
/// class. Row `i` is near corner `i % 4`.
fn xor_data() -> (Array2<f64>, Array1<bool>) {
    let mut rng = rng(0);
    let corner = |(row, column): (usize, usize)| ((row >> column) & 1) as f64;
    let x = Array2::from_shape_fn((240, 2), |cell| corner(cell) + rng.random_range(-0.1..0.1));
    // Corners 0 and 3, which are (0, 0) and (1, 1), are the positive class.
    (x, Array1::from_shape_fn(240, |row| row % 4 % 3 == 0))
}

#[test]
fn the_simplest_adequate_kind_is_selected_and_equals_a_direct_fit() {
    let (x, y) = overlapping(2500, 4, 0);
    let choice = AnyModel::choose(&x, &y, 0.2).unwrap();
    assert_eq!(evaluated_kinds(&choice), ["linear", "additive", "piecewise"]);
    assert_eq!(
        parameters(&choice.model),
        parameters(&RobustLinear::fit(&x, &y, 0.2).unwrap().into())
    );
    // The class means are 1.193 standard deviations from the optimal boundary. With Φ the standard
    // normal CDF, the clean error is Φ(−1.193) = 0.116 and the robust error is Φ(−1.193 + ε) =
    // 0.160.
    let [clean, robust] = choice.trials[0].errors.clone().unwrap();
    assert!((clean - 0.116).abs() < 0.03 && (robust - 0.160).abs() < 0.03, "{choice}");

    // For XOR, a piecewise-linear model is selected under ℓ2, and trees under ℓ∞.
    let (x, y) = xor_data();
    let l2_choice = AnyModel::choose(&x, &y, 0.3).unwrap();
    let direct = RobustPiecewise::fit(&x, &y, 0.3).unwrap();
    assert_eq!(parameters(&l2_choice.model), parameters(&direct.into()));
    let linf_choice = AnyModel::builder().norm(Lp::INFINITY).choose(&x, &y, 0.3).unwrap();
    let direct = RobustTrees::fit(&x, &y, 0.3).unwrap();
    assert_eq!(parameters(&linf_choice.model), parameters(&direct.into()));
    assert_eq!(evaluated_kinds(&linf_choice), ["linear", "additive", "trees"]);
    let text = linf_choice.to_string();
    assert!(text.starts_with("240 validation rows") && text.contains("0.00%"), "{text}");
    assert!(text.lines().nth(3).unwrap().ends_with("← chosen"), "{text}");

    // With labels `y = ±1`, the positive class lies at ±2 and the negative class at 0.
    let (x, y) = table((200, 1), 0, |rng, y, _| (1.0 + y) * normal(rng).signum());
    let additive_choice = AnyModel::builder().norm(Lp::INFINITY).choose(&x, &y, 0.5).unwrap();
    assert_eq!(
        (selected_kind(&additive_choice), evaluated_kinds(&additive_choice)),
        ("additive", vec!["linear", "additive"])
    );
}

#[test]
fn sample_weights_apply_to_the_validation_error() {
    // The fourth corner has weight 0, and a hyperplane separates the other three.
    let (x, y) = xor_data();
    let weights = Array1::from_shape_fn(y.len(), |row| f64::from(row % 4 < 3));
    let choice = AnyModel::builder().sample_weights(&weights).choose(&x, &y, 0.1).unwrap();
    assert_eq!(
        (evaluated_kinds(&choice), choice.trials[0].errors.clone()),
        (vec!["linear"], Ok([0.0; 2]))
    );
}

/// Both classes are Gaussians centred at the origin. Class −1, which is declared positive, has four
/// times the standard deviation of the other, so the optimal boundary is a circle.
#[test]
fn a_false_positive_rate_and_monotonicity_hold_for_the_selected_kind() {
    let sample = |rows, seed| {
        table((rows, 2), seed, |rng, y, _| normal(rng) * if y < 0.0 { 4.0 } else { 1.0 })
    };
    let ((x, y), (x_test, y_test)) = (sample(1200, 0), sample(8000, 1));
    for norm in [Lp::TWO, Lp::INFINITY] {
        let builder = AnyModel::builder().norm(norm).positive_class(-1).false_positive_rate(0.05);
        let choice = builder.choose(&x, &y, 0.1).unwrap();
        let errors = choice.model.evaluate(&x_test, &y_test, 0.1).unwrap();
        assert!((errors.negative().clean_error() - 0.05).abs() < 0.025, "{errors}");
        // Under attack, the false-negative rate is 18% for the best circular boundary, and 67% for
        // the best linear one.
        assert!(errors.positive().robust_error() < 0.25, "{errors}");
        // With a target false-positive rate, the errors of a trial are false-negative rates.
        let [_, linear_false_negative_rate] = choice.trials[0].errors.clone().unwrap();
        assert!((linear_false_negative_rate - 0.69).abs() < 0.06, "{choice}");
        assert!(
            choice
                .to_string()
                .ends_with("false-negative rates for -1, at false-positive rates around 0.05.")
        );

        let choice = builder.increasing(0).choose(&x, &y, 0.1).unwrap();
        assert!(
            choice.model.is_increasing(0).unwrap() && selected_kind(&choice) != "linear",
            "{choice}"
        );
    }
}

#[test]
fn unsupported_and_hopeless_kinds_are_skipped() {
    let (mut x, y) = xor_data();
    let norm = Mahalanobis::from_covariance(&correlated_covariance(2)).unwrap();
    let choice = AnyModel::builder().norm(norm).choose(&x, &y, 0.1).unwrap();
    assert_eq!(
        (selected_kind(&choice), evaluated_kinds(&choice)),
        ("piecewise", vec!["linear", "piecewise"])
    );

    let bit_flips = Threat::new(Lp::ONE).whole(..).range(.., 0.0, 1.0);
    let choice = AnyModel::builder().threat(bit_flips).choose(&x.mapv(f64::round).abs(), &y, 1.0);
    let choice = choice.unwrap();
    for (kind, reason) in [("additive", "it is linear"), ("trees", "every column at once")] {
        let trial = choice.trials.iter().find(|trial| trial.kind == kind).unwrap();
        assert!(trial.errors.as_ref().unwrap_err().contains(reason), "{choice}");
    }

    // Only trees accept missing values.
    x[(0, 0)] = f64::NAN;
    assert_eq!(evaluated_kinds(&AnyModel::choose(&x, &y, 0.1).unwrap()), ["trees"]);

    // In each column the classes differ by at most 1, which is less than ε, so an additive model
    // does badly. Fitting a few pairs of classes shows this, and the other pairs are skipped.
    let y = Array1::from_shape_fn(200, |row| row % 4);
    let mut rng = rng(0);
    let x = Array2::from_shape_fn((200, 40), |(row, column)| {
        f64::from(column % 4 == y[row]) + 0.3 * normal(&mut rng)
    });
    let choice = AnyModel::choose(&x, &y, 1.8).unwrap();
    assert!(choice.trials[1].errors.as_ref().unwrap_err().contains("a few pairs"), "{choice}");
    assert_refused(AnyModel::builder().increasing(0).choose(&x, &y, 0.1), "more than two classes");
}

#[test]
fn interrupted_selection_returns_the_simplest_kind() {
    let (x, y) = ring(300, 3, 1.0, 0);
    let choice = AnyModel::builder().progress(|_| ControlFlow::Break(())).choose(&x, &y, 0.1);
    let choice = choice.unwrap();
    // "head" is the name of the multiclass linear model.
    assert_eq!(selected_kind(&choice), "head");
    assert_eq!(choice.model.report().unwrap().stop, StopReason::Interrupted);
}

#[test]
fn any_model_accepts_a_threshold_only_if_the_wrapped_model_does() {
    let (x, y) = overlapping(400, 2, 0);
    let linear = RobustLinear::fit(&x, &y, 0.1).unwrap();
    let any = AnyModel::from(linear.clone()).with_positive_class(-1).unwrap();
    let expected = linear.with_positive_class(-1).unwrap().with_false_positive_rate(&x, &y, 0.1);
    assert_eq!(
        parameters(&any.with_false_positive_rate(&x, &y, 0.1).unwrap()),
        parameters(&expected.unwrap().into())
    );
    let one_vs_one = AnyModel::from(RobustLinear::builder().fit_pairwise(&x, &y, 0.1).unwrap());
    assert_refused(one_vs_one.with_false_positive_rate(&x, &y, 0.1), "a threshold");
}

/// Each column is only weakly informative, so under ℓ2 trees learn nothing, while a linear model
/// has an error of about 10%. Only trees accept NaN, so one NaN would silently force a bad model.
#[test]
fn a_nan_that_rules_out_the_best_kind_is_reported_as_an_error() {
    let (mut x, y) = table((600, 30), 0, |rng, y, _| 0.4 * y + normal(rng));
    x[(17, 3)] = f64::NAN;
    assert_refused(AnyModel::choose(&x, &y, 1.0), "a NaN at row 17, column 3");
}

#[test]
fn the_printed_choice_says_if_the_model_is_constant() {
    let (x, y) = overlapping(200, 3, 0);
    let printed = |eps| AnyModel::choose(&x, &y, eps).unwrap().to_string();
    assert!(printed(100.0).contains("always predicts the same class"));
    assert!(!printed(0.1).contains("always predicts the same class"));
}
