//! Additive models: cases worked out by hand, and fits against known answers.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, array};
use rand::RngExt;
use rand::seq::SliceRandom;
use robust_linear::{Csr, Lp, RobustAdditive, RobustLinear, StepFunction, Threat};

use crate::support::{bits, compress, lp, normal, overlapping, rng, table};

/// A model of stumps: a column, a threshold, and the values to its left and right.
fn stumps(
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
fn wrapped_stumps_score_as_their_sum() {
    let mut rng = rng(0);
    let mut stump = |_| {
        (
            rng.random_range(0..3),
            f64::from(rng.random_range(-3..3)) / 2.0,
            normal(&mut rng),
            normal(&mut rng),
        )
    };
    let list: Vec<_> = (0..60).map(&mut stump).collect();
    let model = stumps(4, &list, 0.25);
    let (x, _) = table((200, 4), 0, |rng, _, _| f64::from(rng.random_range(-8..8)) / 4.0);
    let expected = x.outer_iter().map(|row| {
        let vote = |&(column, threshold, left, right): &(usize, _, _, _)| {
            if row[column] < threshold { left } else { right }
        };
        0.25 + list.iter().map(vote).sum::<f64>()
    });
    assert_relative_eq!(model.scores(&x).unwrap(), Array1::from_iter(expected), epsilon = 1e-12);
    assert_eq!(model.steps().len(), 3);
}

#[test]
fn other_norms_get_the_knapsacks_bound() {
    // Three of these four votes must fall, at distances of 1, 2, 2 and 9.
    let votes = [0, 1, 2, 3].map(|column| (column, 0.0, 0.0, 1.0));
    let x = array![[1.0, 2.0, 9.0, 2.0]];
    for (p, whole, fractional) in
        [(1.0, 5.0, 4.0), (2.0, 3.0, 7_f64.sqrt()), (1e6, 2.0, 2.0), (f64::INFINITY, 2.0, 2.0)]
    {
        for (intercept, expected) in [(-1.0, whole), (-1.5, fractional)] {
            let model = stumps(4, &votes, intercept).with_threat(lp(p)).unwrap();
            assert_relative_eq!(
                model.certified_radius(&x).unwrap()[0],
                expected,
                max_relative = 1e-5
            );
            assert_eq!(model.has_exact_certificates(), p.is_infinite());
        }
    }
}

#[test]
fn importance_is_the_mean_distance_from_the_mean() {
    let model = stumps(3, &[(0, 0.5, 1.0, 5.0), (2, 9.0, 0.0, 7.0)], 0.0);
    let x = array![[0.0, 3.0, 1.0], [0.0, 1.0, 2.0], [0.0, 4.0, 3.0], [1.0, 1.0, 4.0]];
    assert_eq!(model.importances(&x).unwrap(), array![1.5, 0.0, 0.0]);
}

#[test]
fn a_threshold_for_false_positives_keeps_ties_out_and_their_radii() {
    let model = stumps(1, &[(0, 1.0, 0.0, 1.0), (0, 3.0, 0.0, 1.0)], 5.0);
    let (x, y) = (array![[0.0], [0.0], [0.0], [2.0], [4.0]], [-1, -1, -1, -1, 1]);
    let moved = |rate| model.with_false_positive_rate(&x, &y, rate).unwrap();
    assert_eq!(moved(0.2).predict(&x).unwrap(), array![-1, -1, -1, -1, 1]);
    assert_eq!(moved(0.5).predict(&x).unwrap(), array![-1, -1, -1, 1, 1]);
    assert_relative_eq!(moved(0.5).certified_radius(&x).unwrap()[0], 1.0, max_relative = 1e-12);
}

#[test]
fn a_threshold_sits_midway_between_the_classes_as_attacked() {
    let (x, y) = table((100, 1), 0, |_, y, _| 5.0 + 5.0 * y);
    for (threat, expected) in [
        (Threat::new(Lp::INFINITY), 5.0),
        (Threat::new(Lp::INFINITY).negative_budget(0.0), 3.5),
        (Threat::new(Lp::INFINITY).only_rise(0).scales([3.0]), 9.5),
    ] {
        let model = RobustAdditive::builder().threat(threat).fit(&x, &y, 3.0).unwrap();
        assert_relative_eq!(model.steps()[0].thresholds(), &[expected][..], epsilon = 1e-9);
        assert_eq!(model.robust_error(&x, &y, 3.0).unwrap(), 0.0);
    }
}

/// With `x` uniform on [0, 1] and a positive class from 0.3 to 0.6, the best classifier loses ε on
/// either side of both edges, and the labels that are flipped elsewhere.
#[test]
fn a_fit_reaches_the_least_possible_error_on_an_interval() {
    let sample = |rows: usize, seed: u64| {
        let mut rng = rng(seed);
        let x = Array2::from_shape_simple_fn((rows, 3), || rng.random::<f64>());
        let y = x.column(1).map(|value| (0.3..0.6).contains(value) != rng.random_bool(0.05));
        (x, y)
    };
    let ((x, y), (x_test, y_test)) = (sample(30_000, 0), sample(50_000, 1));
    for eps in [0.0, 0.02] {
        let least = 4.0 * eps + 0.05 * (1.0 - 4.0 * eps);
        let error = RobustAdditive::fit(&x, &y, eps).unwrap().robust_error(&x_test, &y_test, eps);
        assert_relative_eq!(error.unwrap(), least, epsilon = 0.005);
    }
}

#[test]
fn steps_beat_slopes_on_counts_that_are_mostly_zero() {
    let counts = |seed| {
        table((2000, 12), seed, |rng, y, _| {
            if rng.random_bool(0.3 + 0.2 * y) { 0.25 + normal(rng).exp() } else { 0.0 }
        })
    };
    let ((x, y), (x_test, y_test)) = (counts(0), counts(1));
    let additive =
        RobustAdditive::fit(&x, &y, 0.1).unwrap().robust_error(&x_test, &y_test, 0.1).unwrap();
    let linear = RobustLinear::builder().norm(Lp::INFINITY).fit(&x, &y, 0.1).unwrap();
    // Calling four or more non-zeros positive errs on (0.0730 + 0.0256) / 2 of the rows.
    assert_relative_eq!(additive, 0.0493, epsilon = 0.015);
    assert!(linear.robust_error(&x_test, &y_test, 0.1).unwrap() > 2.0 * additive);
}

/// Long and Servedio's distribution, on which a majority vote errs only where the label is flipped,
/// and convex losses do far worse.
#[test]
fn the_finish_recovers_from_label_noise_that_defeats_the_hinge() {
    let sample = |seed: u64| {
        let mut rng = rng(seed);
        let mut x = Array2::zeros((4000, 21));
        let mut y = Vec::new();
        for (index, mut row) in x.outer_iter_mut().enumerate() {
            let [first, last] = [[11, 10], [11, 0], [5, 6], [5, 6]][index % 4];
            let mut agrees: Vec<bool> =
                (0..11).map(|j| j < first).chain((0..10).map(|j| j < last)).collect();
            agrees[..11].shuffle(&mut rng);
            agrees[11..].shuffle(&mut rng);
            let label: bool = rng.random();
            row.assign(
                &agrees.iter().map(|&agrees| f64::from(agrees == label)).collect::<Array1<f64>>(),
            );
            y.push(label != rng.random_bool(0.1));
        }
        (x, y)
    };
    let ((x, y), (x_test, y_test)) = (sample(0), sample(1));
    let builder = RobustAdditive::builder;
    let [convex, default, full] =
        [builder().smoothed_finish(false), builder(), builder().smoothed_finish(true)].map(
            |builder| {
                builder.fit(&x, &y, 0.2).unwrap().robust_error(&x_test, &y_test, 0.2).unwrap()
            },
        );
    assert!(convex > 0.2 && default.max(full) < 0.12, "{convex} {default} {full}");
}

#[test]
fn the_report_has_the_errors_that_evaluation_finds() {
    let (x, y) = overlapping(3000, 6, 0);
    let x = x.mapv(|value| ((10.0 * value).round() / 10.0).max(0.0) as f32);
    let (offsets, indices, values) = compress(&x);
    let restricted =
        Threat::new(Lp::INFINITY).only_fall(1).range(.., 0.0, 9.0).positive_budget(2.0);
    for threat in [Lp::INFINITY.into(), Lp::TWO.into(), restricted] {
        // Attacks of 0.05 from neighbouring values meet, but for rounding.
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
fn class_weights_move_the_errors_to_the_other_class() {
    let (x, y) = overlapping(2000, 3, 0);
    let missed = |weight: f64| {
        let model = RobustAdditive::builder().class_weight(1, weight).fit(&x, &y, 0.1).unwrap();
        model.evaluate(&x, &y, 0.1).unwrap().positive().robust_error()
    };
    assert!(missed(4.0) < 0.6 * missed(1.0) && missed(1.0) < 0.6 * missed(0.25));
}

#[test]
fn a_seed_changes_the_samples_and_hardly_the_error() {
    let (x, y) = overlapping(12_000, 4, 0);
    let [first, second] =
        [0, 1].map(|seed| RobustAdditive::builder().seed(seed).fit(&x, &y, 0.1).unwrap());
    assert_ne!(bits(&first), bits(&second));
    assert_relative_eq!(
        first.report().unwrap().robust_error,
        second.report().unwrap().robust_error,
        epsilon = 0.005
    );
}

/// The errors of the best stump that rises between two classes' values as attacked, by trying each.
fn least_stump_errors(x: &Array2<f64>, y: &Array1<bool>, eps: f64) -> usize {
    let attack =
        |(&value, &label): (&f64, &bool)| (if label { value - eps } else { value + eps }, label);
    let mut attacked: Vec<(f64, bool)> = x.iter().zip(y).map(attack).collect();
    attacked.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let mut errors = y.iter().filter(|&&label| !label).count();
    let after_each = attacked.into_iter().map(|(_, label)| {
        errors = if label { errors + 1 } else { errors - 1 };
        errors
    });
    after_each.min().unwrap()
}

#[test]
fn a_rare_class_in_the_tail_of_a_tall_table_gets_its_threshold() {
    for (rows, rare, mean) in [(400_000, 400, 5.0), (200_000, 100, 5.5), (50_000, 50, 5.0)] {
        let mut rng = rng(0);
        let y = Array1::from_shape_fn(rows, |row| row < rare);
        let mut x = Array2::from_shape_fn((rows, 1), |(row, _)| {
            if y[row] { mean + 0.5 * normal(&mut rng) } else { normal(&mut rng) }
        });
        x[(rare, 0)] = 20.0;
        let error = RobustAdditive::fit(&x, &y, 0.05).unwrap().report().unwrap().robust_error;
        let (errors, least) =
            ((error * rows as f64).round() as usize, least_stump_errors(&x, &y, 0.05));
        assert!(errors <= least + rare / 25, "{errors} against {least}");
    }
}

#[test]
fn a_few_heavy_rows_among_many_light_ones_get_their_threshold() {
    let (mut x, y) = table((20_000, 1), 0, |rng, _, _| 3.0 * normal(rng));
    let weights = Array1::from_shape_fn(20_000, |row| if row % 333 == 0 { 1.0 } else { 1e-9 });
    let mut rng = rng(1);
    for row in (0..20_000).step_by(333) {
        x[(row, 0)] = 0.75 * f64::from(y[row]) + rng.random::<f64>();
    }
    let model = RobustAdditive::builder().sample_weights(&weights).fit(&x, &y, 0.1).unwrap();
    assert!(model.report().unwrap().robust_error < 1e-6);
}

#[test]
fn neighbouring_floats_are_told_apart_in_a_frozen_column() {
    let (x, y) = table((20, 1), 0, |_, y, _| 16_000_000.5 + 0.5 * y);
    let builder = RobustAdditive::builder().threat(Threat::new(Lp::INFINITY).freeze(0));
    let model = builder.fit(&x.mapv(|value| value as f32), &y, 0.1).unwrap();
    assert_eq!(model.report().unwrap().robust_error, 0.0);
}

#[test]
fn a_huge_value_swamps_no_other() {
    let merged = stumps(1, &[(0, 0.5, -1.0, 1.0), (0, 100.0, 0.0, 1e38)], 0.0);
    assert_eq!(merged.steps()[0].values(), [-1.0, 1.0, 1e38]);
    let (x, y) = (array![[0.0, 0.0], [1.0, 0.0]], array![-1, 1]);
    let apart = stumps(2, &[(0, 0.5, -1.0, 1.0), (1, 100.0, 0.0, 1e20)], 0.0);
    assert_eq!(apart.with_false_positive_rate(&x, &y, 0.0).unwrap().predict(&x).unwrap(), y);
}
