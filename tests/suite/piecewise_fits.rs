//! Training piecewise-linear models, which have several linear scores (pieces) for each class. Most
//! tests use checkerboard data, which no hyperplane separates, and measure robust error on a test
//! set.

use ndarray::{Array1, Array2, Axis, array};
use rand::RngExt;
use robust_linear::{
    Csr, Lp, Mahalanobis, RobustLinear, RobustMulticlass, RobustPiecewise, StopReason, Threat,
};

use crate::support::{
    assert_refused, checkerboard, csr_parts, normal, overlapping, parameter_bits, ring, rng,
};

#[test]
fn validation_selects_enough_pieces_for_a_checkerboard_and_none_is_unused() {
    for (side, classes) in [(2, 2), (5, 2), (5, 3)] {
        let ((x, y), (x_test, y_test)) =
            (checkerboard(1500, side, classes, 0), checkerboard(1000, side, classes, 1));
        let model = RobustPiecewise::fit(&x, &y, 0.25).unwrap();
        assert!(model.robust_error(&x_test, &y_test, 0.25).unwrap() < 0.02, "{side}, {classes}");
        assert!((side * side..=16 * classes).contains(&model.n_pieces()));
        let report = model.report().unwrap();
        assert_eq!(report.stop, StopReason::Completed);
        assert_eq!(report.robust_error, model.robust_error(&x, &y, 0.25).unwrap());

        // Every piece must score highest on some training row.
        let scores = x.dot(&model.weights().t()) + model.intercepts();
        let max_scores = scores.fold_axis(Axis(1), f64::MIN, |top, &score| score.max(*top));
        assert!(
            scores
                .columns()
                .into_iter()
                .all(|piece_scores| piece_scores.iter().zip(&max_scores).any(|(a, b)| a == b))
        );
    }
}

#[test]
fn one_piece_per_class_equals_the_linear_fit_and_is_selected_on_linear_data() {
    let (x, y) = overlapping(1500, 8, 0);
    let linear = RobustLinear::builder().seed(3).fit(&x, &y, 0.2).unwrap();
    let builder = RobustPiecewise::builder().seed(3);
    for builder in [builder.clone(), builder.clone().pieces(1), builder.max_pieces(1)] {
        let model = builder.fit(&x, &y, 0.2).unwrap();
        assert_eq!((model.weights().row(1), model.report()), (linear.weights(), linear.report()));
        assert_eq!(model.predict(&x).unwrap(), linear.predict(&x).unwrap());
        assert!(model.has_exact_certificates());
    }
    let (x, y) = ring(600, 4, 0.3, 0);
    let multiclass = RobustMulticlass::fit(&x, &y, 0.1).unwrap();
    assert_eq!(
        parameter_bits(&RobustPiecewise::fit(&x, &y, 0.1).unwrap()),
        parameter_bits(&multiclass)
    );
}

#[test]
fn the_number_of_pieces_can_be_fixed_or_capped_within_the_limit() {
    let (x, y) = checkerboard(4200, 5, 2, 0);
    // The options count pieces per class, and `n_pieces` counts those of both classes.
    let builder = RobustPiecewise::builder();
    for builder in [builder.clone().pieces(7), builder.clone().max_pieces(7)] {
        assert!((10..=14).contains(&builder.fit(&x, &y, 0.2).unwrap().n_pieces()));
    }
    assert_refused(builder.clone().pieces(usize::MAX).fit(&x, &y, 0.2), "4096");
    assert_refused(builder.clone().max_pieces(0).fit(&x, &y, 0.2), "the number of pieces");
    // Nine rows allow at most nine pieces, so a huge number is accepted.
    let (x, y) = checkerboard(9, 3, 2, 0);
    assert_eq!(builder.clone().pieces(usize::MAX).fit(&x, &y, 0.2).unwrap().n_pieces(), 9);
    assert_eq!(builder.max_pieces(usize::MAX).fit(&x, &y, 0.2).unwrap().n_pieces(), 2);
}

/// Each table is a linear transformation of the checkerboard, paired with the threat model that is
/// transformed in the same way. A low robust error is therefore possible in every case.
#[test]
fn training_accounts_for_scales_mahalanobis_and_other_norms() {
    let (shear, stretch) = (array![[1.0, 0.0], [0.8, 0.6]], array![[1e3, 0.0], [0.0, 1e-3]]);
    for (transform, threat, eps) in [
        (stretch, Threat::default().scales(vec![1e3, 1e-3]), 0.25),
        (shear.clone(), Mahalanobis::from_covariance(&shear.dot(&shear.t())).unwrap().into(), 0.2),
        (Array2::eye(2), Lp::INFINITY.into(), 0.2),
        (Array2::eye(2), Lp::ONE.into(), 0.25),
    ] {
        let ((x, y), (x_test, y_test)) = (checkerboard(900, 3, 2, 0), checkerboard(900, 3, 2, 1));
        let model = RobustPiecewise::builder()
            .threat(threat.clone())
            .fit(&x.dot(&transform.t()), &y, eps)
            .unwrap();
        let error = model.robust_error(&x_test.dot(&transform.t()), &y_test, eps).unwrap();
        assert!(error < 0.04, "{error} under {threat:?}");
    }
}

#[test]
fn the_fit_relies_on_frozen_columns_if_the_attacker_controls_the_others() {
    let table = |seed| {
        let (mut x, y) = checkerboard(900, 3, 2, seed);
        x *= 0.01;
        // This column equals the label, but the attacker can change it freely.
        x.push_column(y.mapv(|class| class as f64).view()).unwrap();
        (x, y)
    };
    let ((x, y), (x_test, y_test)) = (table(0), table(1));
    let model =
        RobustPiecewise::builder().threat(Threat::default().freeze(0..2)).fit(&x, &y, 2.0).unwrap();
    assert!(model.robust_error(&x_test, &y_test, 2.0).unwrap() < 0.02);
}

/// The data are three adjacent intervals of alternating class. Near each boundary, the rows of only
/// one class can be robust.
#[test]
fn weights_and_budgets_decide_which_class_bears_the_errors() {
    let x = Array2::from_shape_fn((900, 1), |(row, _)| row as f64 / 300.0);
    let y = Array1::from_shape_fn(900, |row| usize::from(row / 300 == 1));
    let builder = RobustPiecewise::builder().pieces(2);
    let errors = |builder: robust_linear::PiecewiseBuilder<f64, usize>| {
        let evaluation = builder.fit(&x, &y, 0.1).unwrap().evaluate(&x, &y, 0.1).unwrap();
        [evaluation.negative().robust_error(), evaluation.positive().robust_error()]
    };
    assert!(errors(builder.clone().class_weight(0, 10.0))[0] < 0.01);
    assert!(errors(builder.clone().sample_weights(&y.mapv(|y| 1.0 + 9.0 * y as f64)))[1] < 0.01);
    let [negative_error, positive_error] =
        errors(builder.threat(Threat::default().negative_budget(0.0)));
    // If the 600 negative rows are not attacked, each of the two boundaries causes errors on only
    // the 30 rows in a strip of width ε.
    assert!(600.0 * negative_error + 300.0 * positive_error < 65.0);
}

#[test]
fn sparse_rows_train_as_dense_ones_do() {
    // Columns 0..10 and 10..20 are the words of two topics. A row is of class 1 if it has exactly
    // one of the two topics (XOR).
    let table = |seed| {
        let mut rng = rng(seed);
        let x = Array2::from_shape_fn((1200, 60), |(row, column)| {
            let is_on_topic = column < 20 && (row >> (column / 10)) & 1 == 1;
            f64::from(rng.random_bool(if is_on_topic { 0.8 } else { 0.02 }))
        });
        (x, Array1::from_shape_fn(1200, |row| (row ^ row >> 1) & 1))
    };
    let ((x, y), (x_test, y_test)) = (table(0), table(1));
    let (offsets, indices, values) = csr_parts(&x);
    let sparse = RobustPiecewise::fit(&Csr::new(60, &offsets, &indices, &values), &y, 0.3);
    for model in [sparse, RobustPiecewise::fit(&x, &y, 0.3)] {
        assert!(model.unwrap().robust_error(&x_test, &y_test, 0.3).unwrap() < 0.02);
    }
}

#[test]
fn sentinel_values_outliers_and_offsets_do_not_harm_the_fit() {
    let (x_test, y_test) = checkerboard(900, 3, 2, 1);
    for (outlier, period, offset) in
        [(-9999.0, 10, 0.0), (1e12, 101, 0.0), (1e300, 101, 0.0), (1e9, 101, 1e9)]
    {
        let (mut x, y) = checkerboard(900, 3, 2, 0);
        x += offset;
        x.column_mut(0).iter_mut().step_by(period).for_each(|value| *value = outlier);
        let model = RobustPiecewise::fit(&x, &y, 0.2).unwrap();
        let error = model.robust_error(&(&x_test + offset), &y_test, 0.2).unwrap();
        assert!(error < 0.03, "{error} beside {outlier}");
    }
}

/// Appends `count` columns of uniform noise, which spread as widely as a 4 × 4 checkerboard does.
fn with_noise_columns(mut x: Array2<f64>, count: usize, seed: u64) -> Array2<f64> {
    let mut rng = rng(seed);
    let noise = Array2::from_shape_simple_fn((x.nrows(), count), || rng.random_range(0.0..3.0));
    x.append(Axis(1), noise.view()).unwrap();
    x
}

/// No single column of a 4 × 4 checkerboard says anything about the class.
#[test]
fn irrelevant_columns_get_no_weight_and_do_not_hide_a_checkerboard() {
    let ((x, y), (x_test, y_test)) = (checkerboard(800, 4, 2, 0), checkerboard(800, 4, 2, 1));
    let (x, x_test) = (with_noise_columns(x, 20, 2), with_noise_columns(x_test, 20, 3));
    let (offsets, indices, values) = csr_parts(&x);
    let builder = RobustPiecewise::builder();
    for model in [
        builder.fit(&x, &y, 0.1),
        builder.fit(&Csr::new(22, &offsets, &indices, &values), &y, 0.1),
        builder.clone().threat(Threat::new(Lp::INFINITY)).pieces(16).fit(&x, &y, 0.1),
    ] {
        let model = model.unwrap();
        assert!(model.robust_error(&x_test, &y_test, 0.1).unwrap() < 0.02);
        assert!(model.weights().columns().into_iter().skip(2).flatten().all(|&w| w == 0.0));
    }
}

/// The class is the parity of four columns, which the independence tests cannot detect. They do
/// detect the fifth column, which is a weak hint.
#[test]
fn columns_that_matter_only_in_a_large_interaction_are_kept() {
    let table = |seed| {
        let mut rng = rng(seed);
        let y = Array1::from_shape_fn(1600, |row| (row % 16).count_ones() as usize % 2);
        let x = Array2::from_shape_fn((1600, 5), |(row, column)| match column {
            4 => 0.5 * y[row] as f64 + rng.random_range(0.0..1.0),
            _ => (row >> column & 1) as f64 + rng.random_range(-0.1..0.1),
        });
        (x, y)
    };
    let ((x, y), (x_test, y_test)) = (table(0), table(1));
    let model = RobustPiecewise::fit(&x, &y, 0.05).unwrap();
    assert!(model.robust_error(&x_test, &y_test, 0.05).unwrap() < 0.02);
}

#[test]
fn the_model_depends_on_the_seed_but_not_on_the_number_of_threads() {
    let (mut x, y) = checkerboard(2500, 3, 2, 0);
    let mut rng = rng(0);
    x.append(Axis(1), Array2::from_shape_simple_fn((2500, 6), || 0.1 * normal(&mut rng)).view())
        .unwrap();
    let fit =
        |seed| parameter_bits(&RobustPiecewise::builder().seed(seed).fit(&x, &y, 0.2).unwrap());
    let expected = fit(0);
    // The model must have more than nine pieces, each of which has nine parameters.
    assert!(expected.len() > 9 * 9 && expected != fit(1));
    // This model has more weights than the table has rows, so it is trained with dropout.
    let (x, y) = checkerboard(300, 3, 2, 0);
    let fit_large =
        || parameter_bits(&RobustPiecewise::builder().pieces(128).fit(&x, &y, 0.2).unwrap());
    let expected_large = fit_large();
    for threads in [1, 8] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_eq!(pool.install(|| fit(0)), expected);
        assert_eq!(pool.install(fit_large), expected_large);
    }
}
