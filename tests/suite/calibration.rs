//! Tests of `Calibrated`, which maps a model's scores to class probabilities and bounds those
//! probabilities under attack.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2, Axis, array};
use rand::RngExt;
use robust_linear::{
    AnyModel, Calibrated, Lp, Mahalanobis, RobustAdditive, RobustLinear, RobustMulticlass,
    StepFunction, Threat,
};

use crate::support::{
    MULTICLASS_METHODS, Method, NON_BASELINE_METHODS, assert_refused, blobs, correlated_covariance,
    normal, overlapping, ring, rng,
};

fn sigmoid(logit: f64) -> f64 {
    (1.0 + (-logit).exp()).recip()
}

/// Each case draws labels from a known curve of P(positive | x). The last curve is not a sigmoid.
/// The model's score is `x` times 10⁻²⁰⁰, 1 or 10²⁰⁰, depending on the case.
#[test]
fn increasing_probability_curves_are_recovered_at_any_score_scale() {
    let curves: [fn(f64) -> f64; 3] = [
        |value| sigmoid(2.0 * value + 1.0),
        |value| sigmoid(value - 5.0),
        |value| 0.1 + 0.3 * sigmoid(4.0 * value + 3.0) + 0.5 * sigmoid(4.0 * value - 3.0),
    ];
    for (curve, scale) in curves.into_iter().zip([1e-200, 1.0, 1e200]) {
        let mut rng = rng(0);
        let x = Array2::from_shape_simple_fn((30_000, 1), || normal(&mut rng));
        let y = x.column(0).mapv(|value| rng.random_bool(curve(value)));
        let model = RobustLinear::from_weights(&[scale], 0.0, [false, true]).unwrap();
        let grid = Array1::linspace(-2.0, 2.0, 17).insert_axis(Axis(1));
        let probabilities = Calibrated::fit(model, &x, &y).unwrap().probabilities(&grid).unwrap();
        for (found, &value) in probabilities.outer_iter().zip(&grid) {
            let expected = curve(value);
            assert!(
                (found[1] - expected).abs() < (0.5 * expected).min(0.04),
                "{found} for {expected}"
            );
            assert_abs_diff_eq!(found.sum(), 1.0, epsilon = 1e-12);
        }
    }
}

/// The class means have equal norms and the noise has σ = 1.5, so the true posterior is the softmax
/// of `x·mean / σ²`.
#[test]
fn every_kind_of_model_approximates_the_posterior_of_isotropic_gaussian_classes() {
    let multiclass = MULTICLASS_METHODS.map(|method| (method, 4));
    for (method, n_classes) in
        multiclass.into_iter().chain(NON_BASELINE_METHODS.map(|method| (method, 2)))
    {
        let [(x, y), (x_calibration, y_calibration), (x_new, _)] =
            [0, 1, 2].map(|seed| ring(3000, n_classes, 1.5, seed));
        let calibrated =
            Calibrated::fit(method.fit(&x, &y, 0.1).unwrap(), &x_calibration, &y_calibration)
                .unwrap();
        // Without noise, the one row of each class is its mean.
        let (means, _) = ring(n_classes, n_classes, 0.0, 0);
        let unnormalised = (x_new.dot(&means.t()) / 1.5_f64.powi(2)).exp();
        let posterior = &unnormalised / &unnormalised.sum_axis(Axis(1)).insert_axis(Axis(1));
        let error = (calibrated.probabilities(&x_new).unwrap() - posterior).abs().mean().unwrap();
        let is_linear = !matches!(method, Method::Additive | Method::PairwiseAdditive)
            && !method.may_use_trees();
        // The true log-odds are linear in x, which step functions and trees can only approximate.
        assert!(error < if is_linear { 0.03 } else { 0.06 }, "{method:?}, {n_classes}: {error}");
    }
}

#[test]
fn a_small_separable_sample_gives_a_high_probability_below_one() {
    let (x, y) = blobs();
    let calibrated = Calibrated::fit(RobustLinear::fit(&x, &y, 0.5).unwrap(), &x, &y).unwrap();
    let probability = calibrated.probabilities(&array![[2.0, 2.0]]).unwrap()[(0, 1)];
    assert!((0.95..0.9999).contains(&probability), "{probability}");
}

#[test]
fn a_constant_model_gives_the_class_frequencies() {
    let y = Array1::from_shape_fn(1000, |row| row % 10 == 0);
    let constant = RobustLinear::from_weights(&[0.0], -1.0, [false, true]).unwrap();
    let calibrated = Calibrated::fit(constant, &Array2::zeros((1000, 1)), &y).unwrap();
    for found in calibrated.probability_range(&array![[7.0]], 100.0).unwrap() {
        assert_abs_diff_eq!(found, array![[0.9, 0.1]], epsilon = 0.003);
    }
}

#[test]
fn one_mislabelled_outlier_barely_changes_the_probabilities() {
    let (mut x, y) = ring(2000, 3, 1.0, 0);
    let model = RobustMulticlass::fit(&x, &y, 0.1).unwrap();
    let x_new = array![[1.0, 0.5]];
    let probabilities = |x: &Array2<f64>| {
        Calibrated::fit(model.clone(), x, &y).unwrap().probabilities(&x_new).unwrap()
    };
    let before = probabilities(&x);
    x[(0, 0)] = -1e12;
    assert_abs_diff_eq!(probabilities(&x), before, epsilon = 0.005);
}

/// A class budget is the multiple of ε that the attacker may spend on rows of that class.
/// `probability_range` takes no labels, so it uses the larger budget, 2, for every row. The range
/// at ε = 0.5 must therefore match attacks of size 1 on the model whose budgets are both 1.
#[test]
fn probability_ranges_match_the_worst_attacks_at_the_larger_class_budget() {
    let (x, y) = overlapping(300, 3, 0);
    let mahalanobis = Mahalanobis::from_covariance(&correlated_covariance(3)).unwrap();
    for threat in [mahalanobis.into(), Threat::new(Lp::TWO).only_rise(0).range(.., -5.0, 5.0)] {
        let model = RobustLinear::builder().threat(threat.clone()).fit(&x, &y, 0.1).unwrap();
        let one_sided =
            model.with_threat(threat.negative_budget(0.0).positive_budget(2.0)).unwrap();
        let calibrated = Calibrated::fit(one_sided, &x, &y).unwrap();
        // Attacking a row as if it were positive gives the lower bound on P(positive), and as if it
        // were negative the upper bound.
        for (bound, label) in
            calibrated.probability_range(&x, 0.5).unwrap().into_iter().zip([1, -1])
        {
            let attacked = model.attack(&x, &vec![label; 300], 1.0).unwrap();
            let reached = calibrated.probabilities(&attacked).unwrap();
            assert_abs_diff_eq!(bound.column(1), reached.column(1), epsilon = 1e-6);
        }
    }
}

#[test]
fn bad_input_is_refused() {
    let (x, y) = blobs();
    let model = RobustLinear::fit(&x, &y, 0.5).unwrap();
    assert_refused(Calibrated::fit(model.clone(), &x, &[1; 40]), "at least two classes");
    assert_refused(Calibrated::fit(model.clone(), &x, &[7; 40]), "the label 7");
    let calibrated = Calibrated::fit(model, &x, &y).unwrap();
    assert_refused(calibrated.probabilities(&array![[0.0, f64::NAN]]), "row 0, column 1");
    assert_refused(calibrated.probability_range(&x, -1.0), "eps must be");
}

/// The mean negative log-probability of the true class.
fn log_loss(
    calibrated: &Calibrated<AnyModel<f64, usize>>,
    (x, y): &(Array2<f64>, Array1<usize>),
) -> f64 {
    let found = calibrated.probabilities(x).unwrap();
    -y.indexed_iter().map(|(row, &class)| found[(row, class)].ln()).sum::<f64>() / y.len() as f64
}

/// One calibration row in every `period` holds a sentinel for a missing value, such as −9999, which
/// gives it a huge score whatever its class. The reference is calibration on the clean rows.
#[test]
fn sentinel_values_in_the_calibration_set_do_not_harm_the_log_loss() {
    for (n_classes, period, sentinel) in [(4, 101, -9999.0), (2, 11, -9999.0), (3, 5, 1e9)] {
        let [training, clean, test] = [0, 1, 2].map(|seed| {
            let (mut rng, y) = (rng(seed), Array1::from_shape_fn(2000, |row| row % n_classes));
            let draw_value = |(row, column)| normal(&mut rng) + 3.0 * f64::from(column == y[row]);
            (Array2::from_shape_fn((2000, n_classes), draw_value), y)
        });
        let mut corrupted = clean.0.clone();
        corrupted.column_mut(0).iter_mut().step_by(period).for_each(|value| *value = sentinel);
        for method in [Method::Multiclass(Lp::TWO), Method::PairwiseLinear] {
            let model = method.fit(&training.0, &training.1, 0.1).unwrap();
            let [corrupted_loss, clean_loss] = [&corrupted, &clean.0]
                .map(|x| log_loss(&Calibrated::fit(model.clone(), x, &clean.1).unwrap(), &test));
            assert!(
                corrupted_loss < clean_loss + 0.005,
                "{method:?}, {n_classes}: {corrupted_loss} against {clean_loss}"
            );
        }
    }
}

/// Of the 100 rows with the higher score, only 20 are positive. Calibration must report that 20%,
/// and not mistake those rows for outliers whose scores carry no information.
#[test]
fn high_scores_with_low_precision_are_not_discarded_as_outliers() {
    let x = Array2::from_shape_fn((1000, 1), |(row, _)| f64::from(row < 100));
    // The first 20 rows and the last 9 are positive.
    let y = Array1::from_shape_fn(1000, |row| !(20..991).contains(&row));
    for intercept in [-0.5, -0.19, -1e-3] {
        let model = RobustLinear::from_weights(&[1.0], intercept, [false, true]).unwrap();
        let found = Calibrated::fit(model, &x, &y).unwrap().probabilities(&x).unwrap();
        assert_abs_diff_eq!(found[(0, 1)], 0.2, epsilon = 0.02);
    }
}

#[test]
fn a_distant_class_does_not_harm_the_calibration_of_nearby_classes() {
    for (distant_mean, n_calibration_rows) in [(1e3, 3000), (1e6, 300)] {
        let [training, calibration, test] =
            [(0, 3000), (1, n_calibration_rows), (2, 3000)].map(|(seed, rows)| {
                let (mut rng, y) = (rng(seed), Array1::from_shape_fn(rows, |row| row % 3));
                (
                    Array2::from_shape_fn((rows, 1), |(row, _)| {
                        [0.0, 3.0, distant_mean][y[row]] + normal(&mut rng)
                    }),
                    y,
                )
            });
        let model = Method::Multiclass(Lp::TWO).fit(&training.0, &training.1, 0.1).unwrap();
        // The true posterior has a log loss of 0.11.
        let loss =
            log_loss(&Calibrated::fit(model, &calibration.0, &calibration.1).unwrap(), &test);
        assert!(loss < 0.13, "{distant_mean}: {loss}");
    }
}

/// With 1,024 classes, these 2,100 rows are processed in several batches.
#[test]
fn batching_preserves_each_rows_result_and_its_index_in_errors() {
    let model = RobustMulticlass::from_weights(
        &Array1::linspace(-1.0, 1.0, 1024).insert_axis(Axis(1)),
        &[0.0; 1024],
        Vec::from_iter(0..1024),
    )
    .unwrap();
    let calibrated = Calibrated::fit(model.clone(), &array![[-1.0], [1.0]], &[0, 1023]).unwrap();
    let mut x = Array1::linspace(1.0, 2.0, 2100).insert_axis(Axis(1));
    let last = array![[2.0]];
    assert_eq!(model.scores(&x).unwrap().row(2099), model.scores(&last).unwrap().row(0));
    let [all, alone] = [&x, &last].map(|x| calibrated.probability_range(x, 0.1).unwrap());
    assert_eq!((all[0].row(2099), all[1].row(2099)), (alone[0].row(0), alone[1].row(0)));
    x[(2090, 0)] = f64::NAN;
    assert_refused(calibrated.probabilities(&x), "row 2090");
}

/// Columns 0 and 1 are a one-hot group, and switching its level costs almost nothing, so little
/// that `ε / cost` overflows `f64`. The attacker can turn the first row into the second, so the
/// range of the first must include the probability of the second.
#[test]
fn a_probability_range_covers_a_one_hot_switch_of_tiny_cost() {
    let step = |column| StepFunction::new(column, vec![0.5], vec![0.0, 1.0]).unwrap();
    let model = RobustAdditive::from_steps(4, [1, 2, 3].map(step), -0.5, [0, 1]).unwrap();
    let x = array![[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 1.0, 1.0]];
    for (norm, cost) in [(Lp::ONE, 1e-307), (Lp::TWO, 1e-307), (Lp::INFINITY, 5e-324)] {
        let model = model.with_threat(Threat::new(norm).one_hot(0..2, cost).whole(3..)).unwrap();
        assert!(model.certified_radius(&x).unwrap()[0] <= cost);
        let calibrated = Calibrated::fit(model, &x, &[0, 1]).unwrap();
        let [_, highs] = calibrated.probability_range(&x, 1e13).unwrap();
        assert!(highs[(0, 1)] >= calibrated.probabilities(&x).unwrap()[(1, 1)]);
    }
}
