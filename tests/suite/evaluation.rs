use approx::assert_relative_eq;
use ndarray::{Array1, Array2, array};
use robust_linear::RobustLinear;

use crate::support::{Model, overlapping};

fn threshold() -> Model {
    RobustLinear::from_weights(&[1.0], 0.0, [-1, 1]).unwrap()
}

fn bound(rows: usize, errors: usize, confidence: f64) -> f64 {
    let x = Array2::from_shape_fn((rows, 1), |(row, _)| if row < errors { -1.0 } else { 1.0 });
    threshold()
        .evaluate(&x, &Array1::ones(rows), 0.5)
        .unwrap()
        .overall()
        .robust_error_bound(confidence)
        .unwrap()
}

#[test]
fn the_bound_is_where_the_binomial_tail_meets_the_confidence() {
    assert_relative_eq!(
        bound(1_000_000, 0, 0.95),
        -(0.05_f64.ln() / 1e6).exp_m1(),
        max_relative = 1e-7
    );
    assert_eq!(bound(5, 5, 0.9), 1.0);
    for (rows, errors, confidence) in [(20, 3, 0.95), (200, 150, 0.5), (1_000_000, 200_000, 0.99)] {
        let (rate, mut log_choices, mut tail) = (bound(rows, errors, confidence), 0.0, 0.0);
        for k in (0..=errors).map(|k| k as f64) {
            tail += f64::exp(log_choices + k * rate.ln() + (rows as f64 - k) * (-rate).ln_1p());
            log_choices += ((rows as f64 - k) / (k + 1.0)).ln();
        }
        assert_relative_eq!(tail, 1.0 - confidence, max_relative = 1e-5);
    }
}

#[test]
fn the_table_has_each_class_and_the_total() {
    let evaluation =
        threshold().evaluate(&array![[-2.0], [-0.1], [0.3], [4.0]], &[-1, 1, 1, 1], 0.5).unwrap();
    let expected = "\
ε = 0.5       rows  clean error  robust error  95% bound
-1               1        0.00%         0.00%     95.00%
1                3       33.33%        66.67%     98.30%
all              4       25.00%        50.00%     90.24%";
    assert_eq!(evaluation.to_string(), expected);
}

#[test]
fn the_curve_is_the_robust_error_at_every_radius() {
    let (x, y) = overlapping(200, 1, 0);
    let curve = threshold().robust_curve(&x, &y).unwrap();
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
            .all(|(eps, error)| threshold().robust_error(&x, &y, eps) == Ok(error))
    );
}

#[test]
fn the_intercept_moves_to_meet_a_false_positive_rate() {
    let (x, y) = overlapping(200, 1, 0);
    for (rate, expected) in [(0.0, 0.0), (0.055, 0.05), (0.29, 0.29), (0.999, 0.99)] {
        let moved = threshold().with_false_positive_rate(&x, &y, rate).unwrap();
        assert_eq!(moved.evaluate(&x, &y, 0.0).unwrap().negative().clean_error(), expected);
    }
}
