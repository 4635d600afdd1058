//! Training multiclass linear and one-vs-one models: label handling, options and accuracy.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, Axis, array};
use rand::RngExt;
use robust_linear::{
    AnyBuilder, AnyModel, Bandwidth, Csr, Error, Fit, FitOptions, Lp, Mahalanobis, ModelKind,
    Progress, RobustAdditive, RobustLinear, RobustMulticlass, Stage, StopReason, Threat,
};

use crate::support::{
    MULTICLASS_METHODS, Method, assert_refused, correlated_covariance, csr_parts, lp, normal,
    parameter_bits, ring, rng,
};

#[test]
fn classes_are_sorted_by_label_and_may_have_a_single_row() {
    let (x, classes) = ring(40, 4, 0.1, 0);
    let rows: Vec<usize> = (0..40).filter(|&row| classes[row] != 1 || row == 5).collect();
    let (x, classes) = (x.select(Axis(0), &rows), classes.select(Axis(0), &rows));
    for method in MULTICLASS_METHODS {
        let y = classes.mapv(|class| [10, 2, -3, 100][class]);
        let model = method.fit(&x, &y, 0.2).unwrap();
        assert_eq!(model.classes(), [-3, 2, 10, 100]);
        let evaluation = model.evaluate(&x, &y, 0.2).unwrap();
        let class_sizes: Vec<usize> =
            evaluation.by_class().iter().map(|counts| counts.rows()).collect();
        assert_eq!(
            (class_sizes, evaluation.overall().robust_error()),
            (vec![10, 1, 10, 10], 0.0),
            "{method:?}"
        );
        // `negative` counts the first class, and `positive` counts all the others.
        assert_eq!((evaluation.negative().rows(), evaluation.positive().rows()), (10, 21));
        assert_refused(
            model.evaluate(&x, &y.mapv(|label| label + 8), 0.2),
            "18 at row 0 is none of the 4",
        );

        let y = classes.mapv(|class| class as f64 / 2.0);
        assert_eq!(method.fit(&x, &y, 0.2).unwrap().classes(), [0.0, 0.5, 1.0, 1.5]);
    }

    // Labels need not be `Send` or `Sync`.
    let y = classes.mapv(|class| std::rc::Rc::<str>::from(["d", "a", "c", "b"][class]));
    let pairwise = RobustLinear::builder().fit_pairwise(&x, &y, 0.2).unwrap();
    assert_eq!(pairwise.predict(&x).unwrap(), y);
    assert_eq!(RobustMulticlass::fit(&x, &y, 0.2).unwrap().predict(&x).unwrap(), y);
    assert_eq!(AnyModel::choose(&x, &y, 0.2).unwrap().model.predict(&x).unwrap(), y);
}

#[test]
fn invalid_labels_and_options_are_rejected() {
    let (x, y) = ring(6000, 3, 0.1, 0);
    let (few_x, few_y) = ring(60, 3, 0.1, 0);
    for method in MULTICLASS_METHODS {
        assert_refused(method.fit(&x, &x.column(0).to_owned(), 0.1), "y looks continuous");
        assert_refused(
            method.fit(&x, &x.column(0).mapv(|value| (value * 20.0).round() / 20.0), 0.1),
            "y looks continuous",
        );
        assert_refused(method.fit(&x, &Array1::from_iter(0..6000_usize), 0.1), "too many classes");
        let model = method.fit(&few_x, &few_y, 0.1).unwrap();
        assert_refused(
            model.with_threat(Threat::new(Lp::INFINITY).negative_budget(0.0)),
            "unequal class budgets",
        );
    }
    assert_refused(
        RobustLinear::fit(&x, &y, 0.1),
        "found 3; `RobustMulticlass` and `fit_pairwise`",
    );
    let one_sided = Threat::default().negative_budget(0.0);
    assert_refused(
        RobustMulticlass::builder().threat(one_sided.clone()).fit(&x, &y, 0.1),
        "unequal class budgets",
    );
    assert_refused(
        RobustLinear::builder().threat(one_sided).fit_pairwise(&x, &y, 0.1),
        "unequal class budgets",
    );
    assert_refused(
        RobustMulticlass::builder().class_weight(2, 0.0).fit(&x, &y, 0.1),
        "the class 2 has no weight",
    );
    let start = RobustLinear::from_weights(&[1.0, 1.0], 0.0, [0, 1]).unwrap();
    assert_refused(
        RobustLinear::builder().warm_start(&start).fit_pairwise(&x, &y, 0.1),
        "a warm start",
    );

    let build = |weights: Array2<f64>, intercepts: &[f64], classes: [i8; 3]| {
        RobustMulticlass::from_weights(&weights, intercepts, classes)
    };
    assert_refused(build(Array2::ones((2, 3)), &[0.0; 3], [0, 1, 2]), "expected 3 rows of weights");
    assert_refused(build(Array2::ones((3, 2)), &[0.0; 2], [0, 1, 2]), "expected 3 intercepts");
    assert_refused(build(Array2::ones((3, 2)), &[0.0; 3], [0, 1, 0]), "expected 3 distinct labels");
    assert_refused(
        build(array![[1.0], [f64::NAN], [0.0]], &[0.0; 3], [0, 1, 2]),
        "row 1, column 0",
    );
}

#[test]
fn a_one_vs_one_error_gives_the_row_index_in_the_full_table() {
    let (mut x, y) = ring(30, 3, 0.1, 0);
    let threat = Threat::new(Lp::INFINITY).range(.., -9.0, 9.0);
    let model = RobustLinear::builder().threat(threat).fit_pairwise(&x, &y, 0.1).unwrap();
    x[(17, 1)] = 10.0;
    assert_refused(model.certified_radius(&x), "row 17, column 1, outside");
    assert_refused(model.evaluate(&x, &y, 0.1), "row 17, column 1, outside");
    assert_refused(model.attack(&x, &y, 0.1), "row 17, column 1, outside");
}

#[test]
fn fits_come_close_to_the_best_linear_classifier_under_every_norm() {
    // For isotropic classes at equal distances from the origin, the best weights are proportional
    // to the class means.
    let [(x, y), (x_test, y_test)] = [0, 1].map(|seed| ring(4000, 4, 0.6, seed));
    let means = array![[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]];
    let best = RobustMulticlass::from_weights(&means, &[0.0; 4], 0..4).unwrap();
    let mut threats = [1.0, 1.5, 2.0, 4.0, f64::INFINITY].map(|p| Threat::new(lp(p))).to_vec();
    threats.push(Mahalanobis::from_covariance(&correlated_covariance(2)).unwrap().into());
    threats.push(Threat::default().freeze(0).only_rise(1).range(.., -9.0, 9.0));
    for threat in threats {
        let best_error =
            best.with_threat(threat.clone()).unwrap().robust_error(&x_test, &y_test, 0.3).unwrap();
        let multiclass =
            RobustMulticlass::builder().threat(threat.clone()).fit(&x, &y, 0.3).unwrap();
        assert_eq!(
            multiclass.report().unwrap().robust_error,
            multiclass.robust_error(&x, &y, 0.3).unwrap()
        );
        let pairwise =
            RobustLinear::builder().threat(threat.clone()).fit_pairwise(&x, &y, 0.3).unwrap();
        for model in [AnyModel::from(multiclass), pairwise.into()] {
            assert!(
                model.robust_error(&x_test, &y_test, 0.3).unwrap() < best_error + 0.01,
                "{threat:?}"
            );
        }
    }
}

#[test]
fn fine_tuning_ignores_outliers_that_mislead_the_convex_fit() {
    // A tenth of the first class is moved far to the opposite side. These outliers mislead the
    // convex loss that the fit minimises first, but not the smoothed 0-1 loss on which it is then
    // fine-tuned. `smoothed_finish(false)` skips the fine-tuning.
    let (mut x, y) = ring(3000, 3, 0.4, 0);
    x.outer_iter_mut().step_by(30).for_each(|mut row| row *= -3.0);
    let fit_report = |builder: robust_linear::MulticlassBuilder<f64, usize>| {
        builder.fit(&x, &y, 0.6).unwrap().report().unwrap().clone()
    };
    let (convex, default) = (
        fit_report(RobustMulticlass::builder().smoothed_finish(false)),
        fit_report(RobustMulticlass::builder()),
    );
    assert!(convex.bandwidth.is_none() && default.bandwidth.is_some());
    assert!(default.robust_error < convex.robust_error - 0.005, "{default:?} {convex:?}");
}

#[test]
fn without_an_intercept_the_scores_vanish_at_the_origin() {
    let (x, y) = ring(300, 3, 0.2, 0);
    let multiclass =
        RobustMulticlass::builder().intercept(false).fit(&(&x + 0.3), &y, 0.1).unwrap();
    assert_eq!(multiclass.intercepts(), array![0.0, 0.0, 0.0]);
    assert_eq!(multiclass.report().unwrap().clean_error, 0.0);
}

/// Three kinds of multiclass model, each with its default norm.
const KINDS: [(ModelKind, Lp); 3] = [
    (ModelKind::Multiclass, Lp::TWO),
    (ModelKind::PairwiseLinear, Lp::TWO),
    (ModelKind::PairwiseAdditive, Lp::INFINITY),
];

#[test]
fn class_weights_act_as_sample_weights() {
    let (x, y) = ring(900, 3, 1.2, 0);
    let weights = y.mapv(|class| if class == 2 { 4.0 } else { 1.0 });
    let base_options = FitOptions::new(Lp::TWO);
    let options = [
        base_options.clone(),
        base_options.clone().class_weight(2, 4.0),
        base_options.sample_weights(&weights),
    ];
    for (kind, norm) in KINDS {
        let [unweighted, by_class, by_row] = options.clone().map(|options| {
            let model = AnyBuilder::of_kind(kind).options(&options.norm(norm)).fit(&x, &y, 0.2);
            model.unwrap().evaluate(&x, &y, 0.2).unwrap().by_class()[2].robust_error()
        });
        assert_relative_eq!(by_class, by_row, epsilon = 0.01);
        assert!(by_class < unweighted - 0.05);
    }
}

#[test]
fn sparse_rows_give_the_dense_models() {
    let (x, y) = ring(600, 4, 0.8, 0);
    let mut rng = rng(0);
    let dense = Array2::from_shape_fn((600, 8), |(row, column)| {
        (x[(row, column % 2)] * [1.0, -1.0][column / 4] + normal(&mut rng)).max(0.0)
    });
    let (offsets, indices, values) = csr_parts(&dense);
    let sparse = Csr::new(8, &offsets, &indices, &values);
    for (kind, _) in KINDS {
        let from_dense = AnyBuilder::of_kind(kind).fit(&dense, &y, 0.2).unwrap();
        let from_sparse = AnyBuilder::of_kind(kind).fit(&sparse, &y, 0.2).unwrap();
        let expected = from_dense.robust_error(&dense, &y, 0.2).unwrap();
        assert_eq!(from_dense.robust_error(&sparse, &y, 0.2).unwrap(), expected);
        assert_relative_eq!(
            from_sparse.robust_error(&sparse, &y, 0.2).unwrap(),
            expected,
            epsilon = 0.01
        );
    }
}

#[test]
fn the_model_is_identical_on_any_number_of_threads() {
    let (planar_x, y) = ring(6000, 5, 1.0, 0);
    let mut rng = rng(0);
    let x = Array2::from_shape_fn((6000, 24), |(row, column)| {
        planar_x[(row, column % 2)] + 3.0 * normal(&mut rng)
    });
    for method in MULTICLASS_METHODS {
        let fit = || parameter_bits(&method.fit(&x, &y, 0.1).unwrap());
        let expected = fit();
        for threads in [1, 3, 8] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert_eq!(pool.install(fit), expected, "{method:?}");
        }
    }
}

/// The bandwidth is the width over which the 0-1 loss is smoothed. The fixed candidates are far too
/// wide, so cross-validation must choose `Auto`, at index 1.
#[test]
fn cross_validation_rejects_a_useless_bandwidth() {
    let (x, y) = ring(600, 3, 0.5, 0);
    let x = x.mapv(f64::exp);
    let builder = RobustMulticlass::builder().smoothed_finish(true);
    let choice =
        builder.cross_validate(&x, &y, 0.1, &[Bandwidth::Fixed(20.0), Bandwidth::Auto], 3).unwrap();
    assert_eq!(
        (choice.best, parameter_bits(&choice.model)),
        (1, parameter_bits(&builder.fit(&x, &y, 0.1).unwrap()))
    );
    let candidates = [Bandwidth::Fixed(1e3), Bandwidth::Auto];
    let builder = RobustLinear::builder();
    let choice = builder.cross_validate_pairwise(&x, &y, 0.1, &candidates, 3).unwrap();
    assert_eq!(
        (choice.best, parameter_bits(&choice.model)),
        (1, parameter_bits(&builder.fit_pairwise(&x, &y, 0.1).unwrap()))
    );

    let stopped = builder.progress(|_| ControlFlow::Break(()));
    assert_eq!(
        stopped.cross_validate_pairwise(&x, &y, 0.1, &candidates, 3).unwrap_err(),
        Error::Interrupted
    );
}

#[test]
fn progress_counts_class_pairs_and_an_interrupted_fit_returns_a_model() {
    let (x, y) = ring(3000, 5, 0.8, 0);
    let events = Arc::new(Mutex::new(Vec::new()));
    let callback_events = events.clone();
    let callback = move |progress: &Progress| {
        callback_events.lock().unwrap().push((progress.stage, progress.iteration));
        ControlFlow::Continue(())
    };
    RobustAdditive::builder().progress(callback).fit_pairwise(&x, &y, 0.1).unwrap();
    let events = events.lock().unwrap();
    assert!(
        events.iter().all(|&(stage, _)| stage == Stage::Pairs)
            && events.is_sorted_by_key(|&(_, n_pairs_done)| n_pairs_done)
    );
    // Five classes form ten pairs.
    assert_eq!(events.last(), Some(&(Stage::Pairs, 10)));

    let stop_at = |last_iteration: usize| {
        move |progress: &Progress| {
            if progress.iteration >= last_iteration {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        }
    };
    let pairwise = RobustLinear::builder().progress(stop_at(0)).fit_pairwise(&x, &y, 0.1).unwrap();
    assert!(
        pairwise.pairs().iter().any(|pair| pair.report().unwrap().stop == StopReason::Interrupted)
    );
    let multiclass = RobustMulticlass::builder().progress(stop_at(3)).fit(&x, &y, 0.1).unwrap();
    let report = multiclass.report().unwrap();
    assert_eq!((report.stop, report.iterations), (StopReason::Interrupted, 3));
    assert!(report.robust_error < 0.3);
}

/// The 50 classes lie along one column, so separating them takes large weights.
#[test]
fn l2_regularisation_does_not_sacrifice_separable_classes() {
    let y = Array1::from_shape_fn(100, |row| row / 2);
    let on_a_line = Array2::from_shape_fn((100, 1), |(row, _)| (10 * y[row] + row % 2) as f64);
    let builder = RobustMulticlass::builder();
    for builder in [builder.clone(), builder.class_weight(0, 1e4)] {
        let model = builder.fit(&on_a_line, &y, 0.5).unwrap();
        assert_eq!(model.robust_error(&on_a_line, &y, 0.5).unwrap(), 0.0);
    }
}

#[test]
fn the_multiclass_fit_separates_every_class_along_a_skewed_column() {
    for (n_classes, base, sign) in
        [(4, 10.0_f64, 1.0), (6, 10.0, 1.0), (6, 10.0, -1.0), (10, 3.0, 1.0)]
    {
        let mut rng = rng(0);
        let y = Array1::from_shape_fn(200 * n_classes, |row| row / 200);
        let x = Array2::from_shape_fn((y.len(), 3), |(row, column)| match column {
            0 => sign * 10.0 * base.powi(y[row] as i32) * rng.random_range(1.0..2.0),
            _ => normal(&mut rng),
        });
        for norm in [Lp::TWO, Lp::INFINITY] {
            let multiclass = RobustMulticlass::builder().norm(norm).fit(&x, &y, 0.5).unwrap();
            assert_eq!(
                multiclass.robust_error(&x, &y, 0.5).unwrap(),
                0.0,
                "{n_classes} {base} {norm}"
            );
        }
    }
}

/// A placeholder is an extreme value, here −9999, that stands for a missing one.
#[test]
fn the_multiclass_fit_matches_one_vs_one_despite_placeholders_and_mislabelled_outliers() {
    // Corrupts a row. The arguments are its values, its class and its index among corrupted rows.
    type Corruption = fn(&mut [f64], &mut usize, usize);
    let corruptions: [Corruption; 3] = [
        |row, _, _| row[0] = -9999.0,
        |row, _, index| row[index % 5] = -9999.0,
        |row, class, _| (row[1], *class) = (row[1] + 300.0, 0),
    ];
    for (case, corrupt) in corruptions.into_iter().enumerate() {
        let [(x, y), (x_test, y_test)] = [0, 1].map(|seed| {
            let mut rng = rng(seed);
            let mut y = Array1::from_shape_fn(3000, |row| row % 4);
            let mut x = Array2::from_shape_fn((3000, 5), |(row, column)| {
                3.0 * f64::from(column == y[row]) + normal(&mut rng)
            });
            for (index, (row, class)) in x.outer_iter_mut().zip(&mut y).enumerate().step_by(9) {
                corrupt(row.into_slice().unwrap(), class, index / 9);
            }
            (x, y)
        });
        let [multiclass, pairwise] =
            [Method::Multiclass(Lp::TWO), Method::PairwiseLinear].map(|method| {
                method.fit(&x, &y, 0.2).unwrap().robust_error(&x_test, &y_test, 0.2).unwrap()
            });
        assert!(multiclass < pairwise + 0.02, "case {case}: {multiclass} against {pairwise}");
    }
}

#[test]
fn the_multiclass_fit_errs_only_where_a_placeholder_replaces_the_informative_value() {
    for (n_classes, fraction) in [(4, 0.25), (6, 0.15)] {
        let mut rng = rng(0);
        let y = Array1::from_shape_fn(500 * n_classes, |row| row % n_classes);
        let x = Array2::from_shape_fn((y.len(), n_classes), |(row, column)| {
            let value = 4.0 * f64::from(column == y[row]) + normal(&mut rng);
            if rng.random_bool(fraction) { -9999.0 } else { value }
        });
        let error = RobustMulticlass::fit(&x, &y, 0.5).unwrap().robust_error(&x, &y, 0.5).unwrap();
        assert!(error < fraction + 0.05, "{n_classes}: {error}");
    }
}
