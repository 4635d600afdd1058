//! Evaluation reports, confidence bounds, robust error curves, and decision thresholds that are set
//! for a false-positive rate.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, Axis, array};
use rand::RngExt;
use robust_linear::{RobustAdditive, RobustLinear, StepFunction};

use crate::support::{Model, assert_refused, overlapping, rng};

/// A one-column model whose score is the column's value, so it predicts the sign.
fn sign_model() -> Model {
    RobustLinear::from_weights(&[1.0], 0.0, [-1, 1]).unwrap()
}

/// The upper confidence bound on the robust error, after observing `n_errors` errors in `n_rows`
/// rows.
fn error_bound(n_rows: usize, n_errors: usize, confidence: f64) -> f64 {
    let x = Array2::from_shape_fn((n_rows, 1), |(row, _)| if row < n_errors { -1.0 } else { 1.0 });
    sign_model()
        .evaluate(&x, &Array1::ones(n_rows), 0.5)
        .unwrap()
        .overall()
        .robust_error_bound(confidence)
        .unwrap()
}

/// If the true error rate equals the bound, the binomial probability of at most the observed number
/// of errors must be `1 − confidence`. With no errors in `n` rows, the bound is therefore
/// `1 − (1 − confidence)^(1/n)`.
#[test]
fn the_error_bound_is_the_clopper_pearson_upper_limit() {
    assert_relative_eq!(
        error_bound(1_000_000, 0, 0.95),
        -(0.05_f64.ln() / 1e6).exp_m1(),
        max_relative = 1e-7
    );
    assert_eq!(error_bound(5, 5, 0.9), 1.0);
    for (n_rows, n_errors, confidence) in
        [(20, 3, 0.95), (200, 150, 0.5), (1_000_000, 200_000, 0.99)]
    {
        let (bound, mut log_n_choose_k, mut binomial_cdf) =
            (error_bound(n_rows, n_errors, confidence), 0.0, 0.0);
        for k in (0..=n_errors).map(|k| k as f64) {
            binomial_cdf +=
                f64::exp(log_n_choose_k + k * bound.ln() + (n_rows as f64 - k) * (-bound).ln_1p());
            log_n_choose_k += ((n_rows as f64 - k) / (k + 1.0)).ln();
        }
        assert_relative_eq!(binomial_cdf, 1.0 - confidence, max_relative = 1e-5);
    }
}

#[test]
fn the_printed_evaluation_lists_each_class_and_the_total() {
    let evaluation =
        sign_model().evaluate(&array![[-2.0], [-0.1], [0.3], [4.0]], &[-1, 1, 1, 1], 0.5).unwrap();
    let expected = "\
ℓ2, ε = 0.5       rows  clean error  robust error  95% bound
-1                   1        0.00%         0.00%     95.00%
1                    3       33.33%        66.67%     98.30%
all                  4       25.00%        50.00%     90.24%";
    assert_eq!(evaluation.to_string(), expected);
}

#[test]
fn the_curve_is_the_robust_error_at_every_radius() {
    let (x, y) = overlapping(200, 1, 0);
    let curve = sign_model().robust_curve(&x, &y).unwrap();
    for eps in (0..50).map(|step| 0.1 * f64::from(step)) {
        assert_eq!(
            curve.at(eps).unwrap(),
            x.iter().zip(&y).filter(|&(x, &y)| x * f64::from(y) <= eps).count() as f64 / 200.0
        );
    }
    assert!(
        curve
            .steps()
            .into_iter()
            .all(|(eps, error)| sign_model().robust_error(&x, &y, eps) == Ok(error))
    );
}

/// There are 100 negative rows, so the achieved rate is the target rounded down to a whole percent.
#[test]
fn the_intercept_moves_to_meet_a_false_positive_rate() {
    let (x, y) = overlapping(200, 1, 0);
    for (rate, expected) in [(0.0, 0.0), (0.055, 0.05), (0.29, 0.29), (0.999, 0.99)] {
        let thresholded = sign_model().with_false_positive_rate(&x, &y, rate).unwrap();
        assert_eq!(thresholded.evaluate(&x, &y, 0.0).unwrap().negative().clean_error(), expected);
    }
}

/// The scores of negative rows are uniform on [0, 1], so the true false-positive rate of a
/// threshold `t` is `1 − t`. A trial fails if that exceeds the target. `with_false_positive_rate`
/// meets the target only on the given rows, while `with_false_positive_bound` must meet it on new
/// rows with 95% confidence.
#[test]
fn a_false_positive_bound_fails_no_more_often_than_its_confidence_allows() {
    let (rate, n_trials) = (0.02, 4000);
    let mut rng = rng(0);
    let mut failures = [0; 2];
    for _ in 0..n_trials {
        let x = Array2::from_shape_simple_fn((400, 1), || rng.random::<f64>());
        let (model, y) = (RobustLinear::from_weights(&[1.0], 0.0, [0, 1]).unwrap(), [0; 400]);
        let thresholded = [
            model.with_false_positive_bound(&x, &y, rate, 0.95),
            model.with_false_positive_rate(&x, &y, rate),
        ];
        for (count, thresholded) in failures.iter_mut().zip(thresholded) {
            let threshold = -thresholded.unwrap().intercept();
            *count += usize::from(1.0 - threshold > rate);
        }
    }
    // `with_false_positive_bound` allows k = 3 false positives in 400 rows, and
    // `with_false_positive_rate` allows k = 8. A trial fails if at most k rows score above 0.98,
    // which has probability P(Binomial(400, 0.02) ≤ k) = 0.041 and 0.593.
    let failure_rates = failures.map(|count| count as f64 / f64::from(n_trials));
    assert!(
        (0.03..0.05).contains(&failure_rates[0]) && (0.56..0.62).contains(&failure_rates[1]),
        "{failure_rates:?}"
    );
}

/// The threshold must stay near the highest score that has to be predicted negative, however far
/// away the outliers are. That score is 1.5 in the loop, and 1 in the last case.
#[test]
fn outlying_scores_do_not_raise_the_decision_threshold() {
    let model = RobustLinear::from_weights(&[1.0], 0.0, [false, true]).unwrap();
    let threshold = |x: Array1<f64>, rate| {
        // The positive class holds the values above 1.5, apart from the outliers.
        let y = x.mapv(|value| value.abs() < 1e4 && value > 1.5);
        -model.with_false_positive_rate(&x.insert_axis(Axis(1)), &y, rate).unwrap().intercept()
    };
    for outlier in [-1e4, -1e9] {
        let value = |row: usize| {
            if row.is_multiple_of(3) { outlier + row as f64 * 1e-9 } else { row as f64 * 1e-4 }
        };
        let chosen = threshold(Array1::from_shape_fn(20_000, value) - 1e-3, 0.0);
        assert!((1.499..1.501).contains(&chosen), "{chosen}");
    }
    let chosen = threshold(array![0.0, 0.0, 1.0, 1.0, 1e9], 0.2);
    assert!((1.25..1.75).contains(&chosen), "{chosen}");
}

/// Even with no false positives in `n` rows, a rate of 1% is ruled out with 95% confidence only if
/// 0.99ⁿ ≤ 0.05. The smallest such `n` is 299.
#[test]
fn a_false_positive_bound_says_how_many_rows_it_needs() {
    let stump = StepFunction::new(0, [0.5], [0.0, 1.0]).unwrap();
    let model = RobustAdditive::from_steps(1, [stump], 0.0, [0, 1]).unwrap();
    let with_bound = |rows, rate, confidence| {
        model.with_false_positive_bound(&Array2::zeros((rows, 1)), &vec![0; rows], rate, confidence)
    };
    assert_refused(with_bound(298, 0.01, 0.95), "at least 299 negative rows, but there are 298");
    assert_eq!(
        with_bound(299, 0.01, 0.95).unwrap().predict(&array![[0.0], [1.0]]).unwrap(),
        array![0, 1]
    );
    assert_refused(with_bound(299, 0.0, 0.95), "rate must be between 0 and 1");
    assert_refused(with_bound(299, 0.01, 1.0), "confidence must be between 0 and 1");
}
