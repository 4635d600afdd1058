//! Generalisation of `RobustLinear` when it is trained on few rows, often fewer than columns.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use robust_linear::baselines::ConvexTraining;
use robust_linear::{Lp, RobustLinear};

use crate::support::{Model, normal, overlapping, parameter_bits, rng, table};

/// The robust test error of `fit`, averaged over six training sets of `rows` rows each.
/// `sample(rows, seed)` generates the training sets and a test set of 2,000 rows.
fn test_error(
    rows: usize,
    eps: f64,
    sample: impl Fn(usize, u64) -> (Array2<f64>, Array1<i8>),
    fit: impl Fn(&Array2<f64>, &Array1<i8>) -> Model,
) -> f64 {
    let (x_test, y_test) = sample(2000, 99);
    let error = |seed| {
        let (x, y) = sample(rows, seed);
        fit(&x, &y).robust_error(&x_test, &y_test, eps).unwrap()
    };
    (0..6).map(error).sum::<f64>() / 6.0
}

#[test]
fn small_samples_match_the_nearest_mean_classifier_despite_low_variance_noise() {
    // 100 columns are weakly informative, and 200 are low-variance noise. After standardisation,
    // the noise columns would look as useful as the others.
    let sample = |rows, seed| {
        table((rows, 300), seed, |rng, y, column| match column {
            ..100 => 0.25 * y + normal(rng),
            _ => 0.1 * normal(rng),
        })
    };
    let nearest_mean = |x: &Array2<f64>, y: &Array1<i8>| {
        let mean_difference = y.mapv(f64::from).dot(x);
        RobustLinear::from_weights(
            &mean_difference,
            -mean_difference.dot(&x.mean_axis(Axis(0)).unwrap()),
            [-1, 1],
        )
        .unwrap()
    };
    for rows in [4, 16, 100] {
        let error = test_error(rows, 0.2, sample, |x, y| RobustLinear::fit(x, y, 0.2).unwrap());
        let nearest_mean_error = test_error(rows, 0.2, sample, nearest_mean);
        assert!(
            error < nearest_mean_error + 0.01,
            "{rows} rows: {error} against {nearest_mean_error}"
        );
    }
}

#[test]
fn a_few_informative_columns_are_found_under_an_linf_attack() {
    let sample = |rows, seed| {
        table((rows, 200), seed, |rng, y, column| f64::from(column < 3) * y + normal(rng))
    };
    let fit =
        |x: &_, y: &Array1<i8>| RobustLinear::builder().norm(Lp::INFINITY).fit(x, y, 0.1).unwrap();
    // Equal weights on the three informative columns give a robust error of Φ(−0.9·√3) = 6%, where
    // Φ is the standard normal CDF.
    let error = test_error(100, 0.1, sample, fit);
    assert!(error < 0.11, "{error}");
}

#[test]
fn validation_selects_the_multi_start_fit_if_the_informative_column_has_a_small_scale() {
    let sample = |rows, seed| {
        table((rows, 30), seed, |rng, y, column| match column {
            0 => 2.5 * y + normal(rng),
            _ => 1000.0 * normal(rng),
        })
    };
    // On few rows, validation chooses between the usual fit, which optimises from several starting
    // points, and heavily smoothed fits, whose weights stay near the difference of the class means.
    // Noise dominates that difference here, so the heavily smoothed fits err on about half of the
    // rows.
    let error = test_error(130, 0.1, sample, |x, y| RobustLinear::fit(x, y, 0.1).unwrap());
    assert!(error < 0.08, "{error}");
}

/// Ten Gaussian classes of unit variance in 384 dimensions, with random centres of norm 14.
#[test]
fn one_vs_one_learns_well_separated_classes_from_a_few_rows_each() {
    let mut rng = rng(0);
    let mut centres = Array2::from_shape_simple_fn((10, 384), || normal(&mut rng));
    centres.outer_iter_mut().for_each(|mut centre| centre *= 14.0 / centre.dot(&centre).sqrt());
    let mut sample = |per_class: usize| {
        let y = Array1::from_shape_fn(10 * per_class, |row| row % 10);
        let x = Array2::from_shape_fn((y.len(), 384), |(row, column)| {
            centres[(y[row], column)] + normal(&mut rng)
        });
        (x, y)
    };
    let (x_test, y_test) = sample(30);
    for per_class in [1, 2, 3, 6] {
        let (x, y) = sample(per_class);
        for (norm, eps) in [(Lp::TWO, 0.5), (Lp::INFINITY, 0.03)] {
            let model = RobustLinear::builder().norm(norm).fit_pairwise(&x, &y, eps).unwrap();
            let error = model.robust_error(&x_test, &y_test, eps).unwrap();
            assert!(error < 0.02, "{per_class} rows, {norm}: {error}");
        }
    }
}

#[test]
fn a_class_of_one_row_is_learnt() {
    for columns in [2, 40] {
        let mut rng = rng(0);
        let y = Array1::from_shape_fn(60, |row| i8::from(row == 7));
        let x = Array2::from_shape_fn((60, columns), |(row, _)| {
            3.0 * f64::from(y[row]) + rng.random_range(-1.0..1.0)
        });
        assert_eq!(RobustLinear::fit(&x, &y, 0.2).unwrap().robust_error(&x, &y, 0.2).unwrap(), 0.0);
    }
}

/// The robust training error may exceed the hinge model's by 0.01 plus one standard error.
#[test]
fn the_training_error_on_a_small_table_is_close_to_that_of_hinge_training() {
    for seed in 0..20 {
        let (x, y) = overlapping(60, 6, seed);
        let error = |model: Model| model.robust_error(&x, &y, 0.1).unwrap();
        let hinge_error = error(ConvexTraining::hinge().fit(&x, &y, 0.1).unwrap());
        let max_error = hinge_error + 0.01 + (hinge_error * (1.0 - hinge_error) / 60.0).sqrt();
        assert!(error(RobustLinear::fit(&x, &y, 0.1).unwrap()) <= max_error, "seed {seed}");
    }
}

#[test]
fn small_sample_model_selection_is_bit_identical_on_any_number_of_threads() {
    let (x, y) = overlapping(300, 100, 0);
    let [one_thread, three_threads] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        parameter_bits(&pool.install(|| RobustLinear::fit(&x, &y, 0.1).unwrap()))
    });
    assert_eq!(one_thread, three_threads);
}
