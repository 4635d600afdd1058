//! Tests of `RobustAdditive`, whose score is a sum of one step function per column.
//!
//! Models built from stumps (step functions with one threshold) are checked against values that can
//! be worked out on paper. Fitted models are checked on data whose best robust error is known.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, array};
use rand::RngExt;
use rand::seq::SliceRandom;
use robust_linear::{Csr, Lp, RobustAdditive, RobustLinear, StepFunction, Threat};

use crate::support::{csr_parts, lp, normal, overlapping, parameter_bits, rng, table};

/// Builds an additive model from decision stumps. Each stump is a column, a threshold, the value
/// below the threshold, and the value at or above it.
fn stump_model(
    columns: usize,
    stumps: &[(usize, f64, f64, f64)],
    intercept: f64,
) -> RobustAdditive<f64, i8> {
    let steps = stumps.iter().map(|&(column, threshold, left, right)| {
        StepFunction::new(column, [threshold], [left, right]).unwrap()
    });
    RobustAdditive::from_steps(columns, steps, intercept, [-1, 1]).unwrap()
}

#[test]
fn a_model_built_from_stumps_scores_their_sum() {
    let mut rng = rng(0);
    let mut stump = |_| {
        (
            rng.random_range(0..3),
            f64::from(rng.random_range(-3..3)) / 2.0,
            normal(&mut rng),
            normal(&mut rng),
        )
    };
    let stumps: Vec<_> = (0..60).map(&mut stump).collect();
    let model = stump_model(4, &stumps, 0.25);
    let (x, _) = table((200, 4), 0, |rng, _, _| f64::from(rng.random_range(-8..8)) / 4.0);
    let expected = x.outer_iter().map(|row| {
        let stump_value = |&(column, threshold, left, right): &(usize, _, _, _)| {
            if row[column] < threshold { left } else { right }
        };
        0.25 + stumps.iter().map(stump_value).sum::<f64>()
    });
    assert_relative_eq!(model.scores(&x).unwrap(), Array1::from_iter(expected), epsilon = 1e-12);
    assert_eq!(model.steps().len(), 3);
}

/// The certificate relaxes the attack to a fractional knapsack, in which the attacker may pay part
/// of the cost of crossing a threshold for the same part of its effect on the score.
#[test]
fn finite_p_norms_are_certified_by_the_fractional_knapsack_bound() {
    // Four stumps each add 1 to the score, and the row is at distances 1, 2, 9 and 2 from their
    // thresholds. With an intercept of −1 the score is 3, so the attacker must cross the three
    // nearest thresholds and the radius is `‖(1, 2, 2)‖ₚ`. With an intercept of −1.5 the relaxed
    // attacker crosses 2.5 thresholds, so the certified radius is `(1 + 2ᵖ + 2ᵖ/2)^(1/p)`.
    let stumps = [0, 1, 2, 3].map(|column| (column, 0.0, 0.0, 1.0));
    let x = array![[1.0, 2.0, 9.0, 2.0]];
    for (p, exact_radius, relaxed_radius) in
        [(1.0, 5.0, 4.0), (2.0, 3.0, 7_f64.sqrt()), (1e6, 2.0, 2.0), (f64::INFINITY, 2.0, 2.0)]
    {
        for (intercept, expected) in [(-1.0, exact_radius), (-1.5, relaxed_radius)] {
            let model = stump_model(4, &stumps, intercept).with_threat(lp(p)).unwrap();
            assert_relative_eq!(
                model.certified_radius(&x).unwrap()[0],
                expected,
                max_relative = 1e-5
            );
            assert_eq!(model.has_exact_certificates(), p.is_infinite());
        }
    }
}

/// Column 0 contributes 1, 1, 1 and 5, whose mean absolute deviation is 1.5. Column 1 has no stump,
/// and no row crosses the threshold of column 2.
#[test]
fn feature_importance_is_the_mean_absolute_deviation_of_a_columns_term() {
    let model = stump_model(3, &[(0, 0.5, 1.0, 5.0), (2, 9.0, 0.0, 7.0)], 0.0);
    let x = array![[0.0, 3.0, 1.0], [0.0, 1.0, 2.0], [0.0, 4.0, 3.0], [1.0, 1.0, 4.0]];
    assert_eq!(model.importances(&x).unwrap(), array![1.5, 0.0, 0.0]);
}

/// A false-positive rate of 0.5 allows two false positives among the four negative rows, but only
/// the row at 2 becomes one. The three rows at 0 have the same score and cannot be split, so they
/// all stay negative. Their radius is 1, the distance to the first threshold.
#[test]
fn tied_negatives_stay_negative_and_certified_at_a_false_positive_rate() {
    let model = stump_model(1, &[(0, 1.0, 0.0, 1.0), (0, 3.0, 0.0, 1.0)], 5.0);
    let (x, y) = (array![[0.0], [0.0], [0.0], [2.0], [4.0]], [-1, -1, -1, -1, 1]);
    let at_rate = |rate| model.with_false_positive_rate(&x, &y, rate).unwrap();
    assert_eq!(at_rate(0.2).predict(&x).unwrap(), array![-1, -1, -1, -1, 1]);
    assert_eq!(at_rate(0.5).predict(&x).unwrap(), array![-1, -1, -1, 1, 1]);
    assert_relative_eq!(at_rate(0.5).certified_radius(&x).unwrap()[0], 1.0, max_relative = 1e-12);
}

/// The negative class lies at 0 and the positive class at 10. At ε = 3, the first threat model
/// moves them to 3 and 7. The second does not attack negative rows, which gives 0 and 7. The third
/// allows only increases, of up to 3ε, which gives 9 and 10. Headroom multiplies each of those
/// moves by 1.1.
#[test]
fn a_step_lies_midway_between_the_attacked_classes() {
    let (x, y) = table((100, 1), 0, |_, y, _| 5.0 + 5.0 * y);
    for (threat, thresholds) in [
        (Threat::new(Lp::INFINITY), [5.0, 5.0]),
        (Threat::new(Lp::INFINITY).negative_budget(0.0), [3.5, 3.35]),
        (Threat::new(Lp::INFINITY).only_rise(0).scales([3.0]), [9.5, 9.95]),
    ] {
        for (headroom, expected) in [false, true].into_iter().zip(thresholds) {
            let builder = RobustAdditive::builder().threat(threat.clone()).headroom(headroom);
            let model = builder.fit(&x, &y, 3.0).unwrap();
            assert_relative_eq!(model.steps()[0].thresholds(), &[expected][..], epsilon = 1e-9);
            assert_eq!(model.robust_error(&x, &y, 3.0).unwrap(), 0.0);
        }
    }
}

/// Column 1 is uniform on [0, 1], the positive class is the interval from 0.3 to 0.6, and 5% of the
/// labels are flipped. The optimal classifier errs within ε of either end of the interval, which is
/// a fraction 4ε of the rows, and on the flipped labels elsewhere.
#[test]
fn a_fit_reaches_the_optimal_robust_error_on_an_interval() {
    let sample = |rows: usize, seed: u64| {
        let mut rng = rng(seed);
        let x = Array2::from_shape_simple_fn((rows, 3), || rng.random::<f64>());
        let y = x.column(1).map(|value| (0.3..0.6).contains(value) != rng.random_bool(0.05));
        (x, y)
    };
    let ((x, y), (x_test, y_test)) = (sample(30_000, 0), sample(50_000, 1));
    for eps in [0.0, 0.02] {
        let optimal = 4.0 * eps + 0.05 * (1.0 - 4.0 * eps);
        let error = RobustAdditive::fit(&x, &y, eps).unwrap().robust_error(&x_test, &y_test, eps);
        assert_relative_eq!(error.unwrap(), optimal, epsilon = 0.005);
    }
}

/// Each of 12 columns is non-zero with probability 0.5 in the positive class and 0.1 in the
/// negative class. The size of a non-zero value carries no information.
#[test]
fn an_additive_model_beats_a_linear_one_on_zero_inflated_columns() {
    let sample = |seed| {
        table((2000, 12), seed, |rng, y, _| {
            if rng.random_bool(0.3 + 0.2 * y) { 0.25 + normal(rng).exp() } else { 0.0 }
        })
    };
    let ((x, y), (x_test, y_test)) = (sample(0), sample(1));
    let additive =
        RobustAdditive::fit(&x, &y, 0.1).unwrap().robust_error(&x_test, &y_test, 0.1).unwrap();
    let linear = RobustLinear::builder().norm(Lp::INFINITY).fit(&x, &y, 0.1).unwrap();
    // The optimal classifier predicts positive for four or more non-zero values. From the two
    // binomial tails, its error is (0.0730 + 0.0256) / 2.
    assert_relative_eq!(additive, 0.0493, epsilon = 0.015);
    assert!(linear.robust_error(&x_test, &y_test, 0.1).unwrap() > 2.0 * additive);
}

/// Long and Servedio's distribution with 10% label noise. A majority vote of the 21 columns errs
/// only on the flipped labels, but minimising a convex loss does far worse. Fine-tuning on the
/// smoothed 0-1 loss, which the option `smoothed_finish` controls, repairs the convex fit.
#[test]
fn fine_tuning_recovers_from_label_noise_that_defeats_the_hinge_loss() {
    let sample = |seed: u64| {
        let mut rng = rng(seed);
        let mut x = Array2::zeros((4000, 21));
        let mut y = Vec::new();
        for (index, mut row) in x.outer_iter_mut().enumerate() {
            // How many of the first 11 columns, and of the last 10, agree with the label.
            let [n_agree_first, n_agree_last] = [[11, 10], [11, 0], [5, 6], [5, 6]][index % 4];
            let mut agrees: Vec<bool> = (0..11)
                .map(|j| j < n_agree_first)
                .chain((0..10).map(|j| j < n_agree_last))
                .collect();
            agrees[..11].shuffle(&mut rng);
            agrees[11..].shuffle(&mut rng);
            let label: bool = rng.random();
            row.assign(
                &agrees
                    .iter()
                    .map(|&does_agree| f64::from(does_agree == label))
                    .collect::<Array1<f64>>(),
            );
            y.push(label != rng.random_bool(0.1));
        }
        (x, y)
    };
    let ((x, y), (x_test, y_test)) = (sample(0), sample(1));
    let builder = RobustAdditive::builder;
    let [convex, default, fine_tuned] =
        [builder().smoothed_finish(false), builder(), builder().smoothed_finish(true)].map(
            |builder| {
                builder.fit(&x, &y, 0.2).unwrap().robust_error(&x_test, &y_test, 0.2).unwrap()
            },
        );
    assert!(convex > 0.2 && default.max(fine_tuned) < 0.12, "{convex} {default} {fine_tuned}");
}

#[test]
fn the_fit_report_matches_evaluation_on_the_training_rows() {
    let (x, y) = overlapping(3000, 6, 0);
    let x = x.mapv(|value| ((10.0 * value).round() / 10.0).max(0.0) as f32);
    let (offsets, indices, values) = csr_parts(&x);
    let restricted =
        Threat::new(Lp::INFINITY).only_fall(1).range(.., 0.0, 9.0).positive_budget(2.0);
    for threat in [Lp::INFINITY.into(), Lp::TWO.into(), restricted] {
        // The values are multiples of 0.1, so at ε = 0.05 the intervals that the attacker can reach
        // from two adjacent values just touch, and rounding decides whether they overlap.
        for eps in [0.0, 0.05, 0.22] {
            let builder = RobustAdditive::builder().threat(threat.clone());
            for model in [
                builder.fit(&x, &y, eps),
                builder.fit(&Csr::new(6, &offsets, &indices, &values), &y, eps),
            ] {
                let model = model.unwrap();
                let (report, counts) =
                    (model.report().unwrap(), model.evaluate(&x, &y, eps).unwrap().overall());
                assert_eq!(
                    (report.clean_error, report.robust_error),
                    (counts.clean_error(), counts.robust_error())
                );
                assert_eq!(
                    model.robust_curve(&x, &y).unwrap().at(eps.into()),
                    Ok(report.robust_error)
                );
            }
        }
    }
}

#[test]
fn a_higher_class_weight_lowers_the_error_on_that_class() {
    let (x, y) = overlapping(2000, 3, 0);
    let positive_error = |weight: f64| {
        let model = RobustAdditive::builder().class_weight(1, weight).fit(&x, &y, 0.1).unwrap();
        model.evaluate(&x, &y, 0.1).unwrap().positive().robust_error()
    };
    assert!(
        positive_error(4.0) < 0.6 * positive_error(1.0)
            && positive_error(1.0) < 0.6 * positive_error(0.25)
    );
}

#[test]
fn the_seed_changes_the_model_but_barely_changes_its_error() {
    let (x, y) = overlapping(12_000, 4, 0);
    let [first, second] =
        [0, 1].map(|seed| RobustAdditive::builder().seed(seed).fit(&x, &y, 0.1).unwrap());
    assert_ne!(parameter_bits(&first), parameter_bits(&second));
    assert_relative_eq!(
        first.report().unwrap().robust_error,
        second.report().unwrap().robust_error,
        epsilon = 0.005
    );
}

/// The fewest robust errors on a one-column table of any stump that predicts positive above its
/// threshold. Moves each value by `eps` towards the other class, and tries a threshold after each
/// of the sorted values.
fn min_stump_errors(x: &Array2<f64>, y: &Array1<bool>, eps: f64) -> usize {
    let attack =
        |(&value, &label): (&f64, &bool)| (if label { value - eps } else { value + eps }, label);
    let mut attacked: Vec<(f64, bool)> = x.iter().zip(y).map(attack).collect();
    attacked.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    // With the threshold below all the values, every negative row is an error.
    let mut errors = y.iter().filter(|&&label| !label).count();
    let errors_by_threshold = attacked.into_iter().map(|(_, label)| {
        errors = if label { errors + 1 } else { errors - 1 };
        errors
    });
    errors_by_threshold.min().unwrap()
}

/// The negative class is standard normal, with one outlier at 20. The rare positive class lies
/// about five standard deviations out. The reference is an exhaustive search over stumps. The fit
/// may exceed its errors by 4% of the number of positive rows.
#[test]
fn a_rare_class_in_the_tail_of_a_large_table_is_fitted_near_optimally() {
    for (rows, n_rare, mean) in [(400_000, 400, 5.0), (200_000, 100, 5.5), (50_000, 50, 5.0)] {
        let mut rng = rng(0);
        let y = Array1::from_shape_fn(rows, |row| row < n_rare);
        let mut x = Array2::from_shape_fn((rows, 1), |(row, _)| {
            if y[row] { mean + 0.5 * normal(&mut rng) } else { normal(&mut rng) }
        });
        x[(n_rare, 0)] = 20.0;
        let error_rate = RobustAdditive::fit(&x, &y, 0.05).unwrap().report().unwrap().robust_error;
        let (n_errors, min_errors) =
            ((error_rate * rows as f64).round() as usize, min_stump_errors(&x, &y, 0.05));
        assert!(n_errors <= min_errors + n_rare / 25, "{n_errors} against {min_errors}");
    }
}

/// Every 333rd row has weight 1, and those rows are separable. All others are noise of weight 10⁻⁹.
#[test]
fn a_few_heavily_weighted_rows_determine_the_step() {
    let (mut x, y) = table((20_000, 1), 0, |rng, _, _| 3.0 * normal(rng));
    let weights = Array1::from_shape_fn(20_000, |row| if row % 333 == 0 { 1.0 } else { 1e-9 });
    let mut rng = rng(1);
    for row in (0..20_000).step_by(333) {
        x[(row, 0)] = 0.75 * f64::from(y[row]) + rng.random::<f64>();
    }
    let model = RobustAdditive::builder().sample_weights(&weights).fit(&x, &y, 0.1).unwrap();
    assert!(model.report().unwrap().robust_error < 1e-6);
}

/// The classes lie at 16,000,000 and 16,000,001, which are adjacent `f32` values.
#[test]
fn adjacent_floats_are_separated_in_a_frozen_column() {
    let (x, y) = table((20, 1), 0, |_, y, _| 16_000_000.5 + 0.5 * y);
    let builder = RobustAdditive::builder().threat(Threat::new(Lp::INFINITY).freeze(0));
    let model = builder.fit(&x.mapv(|value| value as f32), &y, 0.1).unwrap();
    assert_eq!(model.report().unwrap().robust_error, 0.0);
}

#[test]
fn a_huge_step_value_does_not_absorb_small_ones() {
    // Stumps on the same column are merged into one step function.
    let merged = stump_model(1, &[(0, 0.5, -1.0, 1.0), (0, 100.0, 0.0, 1e38)], 0.0);
    assert_eq!(merged.steps()[0].values(), [-1.0, 1.0, 1e38]);
    let (x, y) = (array![[0.0, 0.0], [1.0, 0.0]], array![-1, 1]);
    let two_columns = stump_model(2, &[(0, 0.5, -1.0, 1.0), (1, 100.0, 0.0, 1e20)], 0.0);
    assert_eq!(two_columns.with_false_positive_rate(&x, &y, 0.0).unwrap().predict(&x).unwrap(), y);
}
