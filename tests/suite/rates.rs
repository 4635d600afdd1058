//! Training for a target false-positive rate, evaluated on new rows from known distributions.

use std::ops::ControlFlow;

use ndarray::{Array1, Array2, array};
use rand::RngExt;
use robust_linear::{
    AnyModel, Bandwidth, Gaussian, Lp, RobustAdditive, RobustLinear, RobustPiecewise, RobustTrees,
    Smoothing, StopReason, Threat,
};

use crate::support::{Rng, assert_refused, blobs, normal, parameter_bits, ring, rng};

const EPS: f64 = 0.2;

/// Generates a table in which one row in 16 is positive. Each value is
/// `draw_value(rng, is_positive, column)`.
fn imbalanced_table(
    shape: (usize, usize),
    seed: u64,
    draw_value: impl Fn(&mut Rng, bool, usize) -> f64,
) -> (Array2<f64>, Array1<i8>) {
    let (rng, y) = (&mut rng(seed), Array1::from_shape_fn(shape.0, |row| i8::from(row % 16 == 0)));
    (Array2::from_shape_fn(shape, |(row, column)| draw_value(rng, y[row] == 1, column)), y)
}

/// Draws one Gaussian value. The first three columns carry signal, and the others are noise that a
/// fit can overfit.
fn gaussian_value(rng: &mut Rng, is_positive: bool, column: usize) -> f64 {
    normal(rng) + if is_positive && column < 3 { 1.2 } else { 0.0 }
}

/// Fits for a false-positive `rate`. `kind` is 0 for linear, 1 for additive, 2 for trees, 3 for
/// piecewise-linear with four pieces, and 4 for piecewise-linear with the defaults.
fn fit(kind: usize, rate: f64, x: &Array2<f64>, y: &Array1<i8>) -> AnyModel<f64, i8> {
    match kind {
        0 => RobustLinear::builder().false_positive_rate(rate).fit(x, y, EPS).unwrap().into(),
        1 => RobustAdditive::builder().false_positive_rate(rate).fit(x, y, EPS).unwrap().into(),
        2 => RobustTrees::builder()
            .false_positive_rate(rate)
            .max_rules(60)
            .fit(x, y, EPS)
            .unwrap()
            .into(),
        3 => RobustPiecewise::builder()
            .false_positive_rate(rate)
            .pieces(4)
            .fit(x, y, EPS)
            .unwrap()
            .into(),
        _ => RobustPiecewise::builder().false_positive_rate(rate).fit(x, y, EPS).unwrap().into(),
    }
}

fn measured_false_positive_rate(model: &AnyModel<f64, i8>, x: &Array2<f64>, y: &Array1<i8>) -> f64 {
    model.evaluate(x, y, 0.0).unwrap().negative().clean_error()
}

/// `RATE_DRAWS=100 cargo test rate_on_new_rows -- --nocapture` prints the false-positive rates that
/// `docs/method/benchmarks.md` lists. `RATE_DRAWS` is the number of training sets to draw.
#[test]
fn the_false_positive_rate_on_new_rows_is_near_the_target() {
    let n_draws: u64 = std::env::var("RATE_DRAWS").map_or(5, |text| text.parse().unwrap());
    // 30,000 of these rows are negative.
    let (x_new, y_new) = imbalanced_table((32_000, 20), u64::MAX, gaussian_value);
    for (kind, name) in ["linear", "additive", "trees", "piecewise"].into_iter().enumerate() {
        for rate in [0.01, 0.05] {
            let training_and_new_rates = |seed| {
                let (x, y) = imbalanced_table((2400, 20), seed, gaussian_value);
                let model = fit(kind, rate, &x, &y);
                let n_false_positives = model
                    .predict(&x_new)
                    .unwrap()
                    .iter()
                    .zip(&y_new)
                    .filter(|&pair| pair == (&1, &0))
                    .count();
                (measured_false_positive_rate(&model, &x, &y), n_false_positives as f64 / 30_000.0)
            };
            let (training, new): (Vec<f64>, Vec<f64>) =
                (0..n_draws).map(training_and_new_rates).unzip();
            let [training, new] = [training, new].map(|rates| 100.0 * Array1::from(rates));
            let (mean, deviation) = (new.mean().unwrap(), new.std(1.0));
            println!(
                "{name} at {rate}: {:.2}% of training rows, {mean:.2} ± {deviation:.2}% of new ones",
                training.mean().unwrap()
            );
            // Allow a tenth of the rate for bias, and three standard errors of the mean over the
            // draws, each of which has 2,250 negative training rows.
            let allowed = 0.1 * rate + 3.0 * (rate / 2250.0 / n_draws as f64).sqrt();
            assert!((mean / 100.0 - rate).abs() < allowed, "{name} flags {mean}% for {rate}");
        }
    }
}

/// The first column separates the class means best, but the negative class has a smaller variance
/// in the second, which matters more at a low false-positive rate. The classes are Gaussian, so the
/// certified recall of any weights at a 1% rate has a closed form. The best recall is found by a
/// grid search over the direction of the weights.
#[test]
fn the_linear_fit_comes_close_to_the_best_recall_at_the_target_rate() {
    const MEAN_DIFFERENCES: [f64; 2] = [2.0, 0.6];
    // Standard deviations, indexed by class and then by column.
    const DEVIATIONS: [[f64; 2]; 2] = [[1.5, 0.4], [0.5, 2.0]];
    // A standard normal variable exceeds this value with probability 1%.
    const Z_OF_ONE_PERCENT: f64 = 2.326_347_874;
    let draw_value = |rng: &mut Rng, is_positive: bool, column: usize| {
        f64::from(is_positive) * MEAN_DIFFERENCES[column]
            + DEVIATIONS[usize::from(is_positive)][column] * normal(rng)
    };
    // The certified recall of the weights `[a, b]`, with the threshold that 1% of negative rows
    // exceed. `Gaussian.value(t)` is the upper tail probability `1 − Φ(t)`.
    let recall = |[a, b]: [f64; 2]| {
        let [negative_deviation, positive_deviation] =
            DEVIATIONS.map(|sigma| (a * sigma[0]).hypot(b * sigma[1]));
        let attacked_mean = a * MEAN_DIFFERENCES[0] + b * MEAN_DIFFERENCES[1] - EPS * a.hypot(b);
        Gaussian.value((Z_OF_ONE_PERCENT * negative_deviation - attacked_mean) / positive_deviation)
    };
    let best = (0..3600)
        .map(|step| recall((f64::from(step) / 10.0).to_radians().sin_cos().into()))
        .fold(0.0, f64::max);

    let (x, y) = imbalanced_table((16_000, 2), 0, draw_value);
    let recall_of_fit = |builder: robust_linear::Builder<f64, i8>| {
        let model = builder.class_budget(0, 0.0).fit(&x, &y, EPS).unwrap();
        recall([model.weights()[0], model.weights()[1]])
    };
    let (at_rate, balanced) = (
        recall_of_fit(RobustLinear::builder().false_positive_rate(0.01)),
        recall_of_fit(RobustLinear::builder().balanced(true)),
    );
    assert!(at_rate > best - 0.01 && balanced < best - 0.1, "{at_rate} and {balanced}, of {best}");
}

#[test]
fn the_rate_counts_rows_by_their_weights_and_ignores_class_weights() {
    // The rows of zero weight get very high scores, and would raise the threshold if counted.
    let (mut x, y) = imbalanced_table((3200, 3), 0, gaussian_value);
    let weights = Array1::from_shape_fn(y.len(), |row| f64::from(row % 4 != 1));
    x.outer_iter_mut().skip(1).step_by(4).for_each(|mut row| row += 9.0);
    let builder = RobustLinear::builder().false_positive_rate(0.05).sample_weights(&weights);
    let model = builder.clone().fit(&x, &y, EPS).unwrap();
    assert_eq!(
        parameter_bits(&model),
        parameter_bits(&builder.balanced(true).class_weight(0, 9.0).fit(&x, &y, EPS).unwrap())
    );
    let (x_new, y_new) = imbalanced_table((16_000, 3), 1, gaussian_value);
    assert!((0.04..0.06).contains(&measured_false_positive_rate(&model.into(), &x_new, &y_new)));
}

#[test]
fn tied_rows_are_predicted_positive_only_if_the_rate_allows_all_of_them() {
    // The only column is 1 in a tenth of the negative rows and in half of the positive rows.
    let draw_value = |rng: &mut Rng, is_positive, _| {
        f64::from(rng.random_bool(if is_positive { 0.5 } else { 0.1 }))
    };
    let (x, y) = imbalanced_table((3200, 1), 0, draw_value);
    for kind in [0, 1, 2, 4] {
        assert_eq!(
            fit(kind, 0.05, &x, &y).predict(&array![[0.0], [1.0]]),
            Ok(array![0, 0]),
            "{kind}"
        );
        assert_eq!(
            fit(kind, 0.2, &x, &y).predict(&array![[0.0], [1.0]]),
            Ok(array![0, 1]),
            "{kind}"
        );
        assert_eq!(
            measured_false_positive_rate(
                &fit(kind, 0.2, &Array2::ones(x.dim()), &y),
                &Array2::ones(x.dim()),
                &y
            ),
            0.0
        );
    }
}

#[test]
fn an_offset_in_the_columns_does_not_move_the_threshold() {
    let (x, y) = imbalanced_table((3200, 3), 0, gaussian_value);
    let [plain, shifted] = [0.0, 1e8].map(|offset| {
        measured_false_positive_rate(&fit(0, 0.05, &(&x + offset), &y), &(&x + offset), &y)
    });
    assert!(plain > 0.04 && (shifted - plain).abs() < 0.002, "{shifted} for {plain}");
}

#[test]
fn the_fit_succeeds_when_a_training_fold_has_only_identical_rows() {
    for seed in 0..30 {
        let (x, y) = imbalanced_table((200, 1), seed, |rng, is_positive, _| {
            f64::from(rng.random_bool(if is_positive { 0.1 } else { 0.01 }))
        });
        let model = RobustLinear::builder().false_positive_rate(0.05).fit(&x, &y, 0.0).unwrap();
        assert!(measured_false_positive_rate(&model.into(), &x, &y) <= 0.05);
    }
}

#[test]
fn the_model_keeps_the_given_threat_and_its_report_uses_the_final_threshold() {
    let (x, y) = imbalanced_table((800, 3), 0, gaussian_value);
    for kind in 0..4 {
        let model = fit(kind, 0.05, &x, &y);
        let (report, evaluation) = (model.report().unwrap(), model.evaluate(&x, &y, EPS).unwrap());
        assert!(evaluation.negative().robust_error() > evaluation.negative().clean_error());
        assert_eq!(report.clean_error, evaluation.overall().clean_error());
        // The report certifies trees with a smaller search budget, so it may be more conservative.
        assert!(report.robust_error >= evaluation.overall().robust_error());
    }
}

#[test]
fn a_target_rate_works_with_integer_changes_paths_warm_starts_and_fixed_bandwidths() {
    let binary_value = |rng: &mut Rng, is_positive, column| {
        f64::from(rng.random_bool(if is_positive && column < 12 { 0.5 } else { 0.08 }))
    };
    let [(x, y), (x_new, y_new)] = [(3200, 0), (16_000, 1)]
        .map(|(rows, seed)| imbalanced_table((rows, 60), seed, binary_value));
    let builder = RobustLinear::builder()
        .false_positive_rate(0.02)
        .threat(Threat::new(Lp::ONE).whole(..).range(.., 0.0, 1.0));
    let first = builder.clone().fit(&x, &y, 1.0).unwrap();
    // `path` fits one model for each attack radius in a list.
    assert_eq!(
        parameter_bits(&builder.clone().path(&x, &y, &[1.0]).unwrap()[0]),
        parameter_bits(&first)
    );
    for builder in [
        builder.clone(),
        builder.clone().warm_start(&first),
        builder.bandwidth(Bandwidth::Fixed(1.0)),
    ] {
        let model = builder.fit(&x, &y, 1.0).unwrap();
        assert!(model.roc_curve(&x_new, &y_new, 1.0).unwrap().recall_at(0.02).unwrap() > 0.55);
        assert!((0.01..0.03).contains(&measured_false_positive_rate(
            &model.into(),
            &x_new,
            &y_new
        )));
    }
}

#[test]
fn an_interrupted_fit_still_meets_the_rate_on_the_training_rows() {
    let (x, y) = imbalanced_table((1600, 3), 0, gaussian_value);
    let builder =
        RobustLinear::builder().false_positive_rate(0.05).progress(|_| ControlFlow::Break(()));
    let model = builder.fit(&x, &y, EPS).unwrap();
    assert_eq!(model.report().unwrap().stop, StopReason::Interrupted);
    assert!(measured_false_positive_rate(&model.into(), &x, &y) <= 0.05);
}

#[test]
fn invalid_rates_and_unsupported_options_are_rejected() {
    let (x, y) = blobs();
    for rate in [0.0, 1.0, -0.1, f64::NAN] {
        assert_refused(
            RobustTrees::builder().false_positive_rate(rate).fit(&x, &y, EPS),
            "between 0 and 1",
        );
    }
    let builder = || RobustLinear::builder().false_positive_rate(0.1);
    assert_refused(builder().intercept(false).fit(&x, &y, EPS), "no intercept");
    assert_refused(builder().class_budget(1, 0.0).fit(&x, &y, EPS), "positive_class");
    assert_refused(builder().fit_pairwise(&x, &y, EPS), "pairwise");
    assert_refused(
        builder().cross_validate(&x, &y, EPS, &[Bandwidth::Auto], 2),
        "cross-validation",
    );
    let (x, y) = ring(30, 3, 0.1, 0);
    assert_refused(
        RobustPiecewise::builder().false_positive_rate(0.1).fit(&x, &y, EPS),
        "more than two",
    );
}
