//! Edge cases that often break classifiers, such as outliers, extreme scales, constant columns and
//! unusual memory layouts. Most tests run every training method to which they apply.
//! `LOSS_MINIMISERS` is the crate's own methods plus the hinge and logistic baselines.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, Axis, ShapeBuilder, Slice, array, concatenate, s};
use rand::RngExt;
use robust_linear::baselines::{ConvexTraining, KernelPerceptron, PrunedNeighbours, Rbf};
use robust_linear::{
    AnyModel, Bandwidth, Float, Label, Lp, RobustAdditive, RobustLinear, RobustMulticlass,
    RobustPiecewise, RobustTrees, StopReason,
};

use crate::support::{
    ALL_METHODS, LOSS_MINIMISERS, Method, NON_BASELINE_METHODS, assert_refused, blobs, overlapping,
    parameter_bits, parameters, rng, table, with_row,
};

#[test]
fn the_greater_label_is_positive_in_any_order_of_the_rows() {
    let (x, y) = blobs();
    for rows in [Slice::from(..), Slice::from(..).step_by(-1), Slice::from(1..), Slice::from(..39)]
    {
        let (x, y) = (x.slice_axis(Axis(0), rows), y.slice_axis(Axis(0), rows).to_owned());
        for method in ALL_METHODS {
            let model = method.fit(&x, &y, 0.5).unwrap();
            assert_eq!(
                (model.classes(), model.predict(&x).unwrap()),
                (&[-1, 1][..], y.clone()),
                "{method:?}"
            );
            let scores = model.scores(&array![[2.0, 2.0]]).unwrap();
            assert!(scores[(0, 1)] > scores[(0, 0)]);
        }
        let kernel = KernelPerceptron::new(Rbf::new(0.5).unwrap()).fit(&x, &y, 0.5).unwrap();
        assert_eq!(kernel.predict(&x).unwrap(), y);
        assert_eq!(PrunedNeighbours::fit(&x, &y, Lp::TWO, 0.5).unwrap().predict(&x).unwrap(), y);
    }
}

/// Every method reads labels through the same code, so testing one method is enough.
#[test]
fn labels_of_any_type_are_returned_by_predict() {
    fn check<L: Label>(lesser: L, greater: L) {
        let (x, signs) = blobs();
        let y = signs.map(|&sign| if sign > 0 { greater.clone() } else { lesser.clone() });
        let model = RobustLinear::fit(&x, &y, 0.5).unwrap();
        assert_eq!((model.classes(), model.predict(&x).unwrap()), (&[lesser, greater], y));
    }
    check(0, 1);
    check(-1.0, 1.0);
    check(3_u8, 7);
    check(false, true);
    check("ham", "spam");
}

#[test]
fn memory_layout_does_not_change_the_model() {
    let (x, y) = blobs();
    let mut column_major = Array2::zeros(x.dim().f());
    column_major.assign(&x);
    let interleaved =
        Array2::from_shape_fn(
            (80, 2),
            |(row, column)| if row % 2 == 0 { x[(row / 2, column)] } else { f64::NAN },
        );
    let reversed = x.slice(s![..;-1, ..;-1]).as_standard_layout().into_owned();
    for method in ALL_METHODS {
        for view in
            [column_major.view(), interleaved.slice(s![..;2, ..]), reversed.slice(s![..;-1, ..;-1])]
        {
            assert_eq!(
                parameter_bits(&method.fit(&view, &y, 0.5).unwrap()),
                parameter_bits(&method.fit(&x, &y, 0.5).unwrap()),
                "{method:?}"
            );
        }
    }
}

#[test]
fn small_separable_tables_have_zero_robust_training_error() {
    let wide = table((30, 200), 0, |rng, _, _| if rng.random_bool(0.05) { 10.0 } else { 0.0 });
    for (x, y) in [
        (array![[1.0, 2.0], [-1.0, -2.0]], array![1, -1]),
        table((9, 1), 0, |rng, y, _| y * rng.random_range(1.0..3.0)),
        wide,
    ] {
        // The wide table needs about one rule (a tree with one non-zero leaf) per row, so skip the
        // ensemble that is capped at a few rules.
        for method in ALL_METHODS
            .into_iter()
            .filter(|method| !matches!(method, Method::Trees { is_capped: true }))
        {
            assert_eq!(method.training_error(&x, &y, 0.5), 0.0, "{method:?} on {:?}", x.dim());
        }
    }
}

#[test]
fn rescaling_the_data_and_eps_does_not_change_predictions() {
    fn check<F: Float>(x: &Array2<f64>, y: &Array1<i8>, methods: &[Method], scales: [f64; 2]) {
        for &method in methods {
            // Each result is (predictions, number of iterations).
            let [unscaled, large, small] = [1.0, scales[0], scales[1]].map(|scale| {
                let x = x.mapv(|value| F::from(value * scale).unwrap());
                let model = method.fit(&x, y, F::from(0.5 * scale).unwrap()).unwrap();
                (model.predict(&x).unwrap(), model.report().map_or(0, |report| report.iterations))
            });
            // Piecewise-linear models are trained by stochastic descent, where rounding differences
            // change the path and so the predictions of a few rows near the boundary.
            let max_changed = if let Method::Piecewise(_) = method { y.len() / 50 } else { 0 };
            for other in [&large.0, &small.0] {
                let n_changed = other.iter().zip(&unscaled.0).filter(|(a, b)| a != b).count();
                assert!(n_changed <= max_changed, "{method:?} changes {n_changed}");
            }
            assert!(large.1.max(small.1) <= 2 * unscaled.1 + 5, "{method:?}");
        }
    }
    // The last of `ALL_METHODS`, `FixedBandwidth`, is not scale-invariant: it smooths its loss over
    // a fixed width in the units of the data.
    for ((x, y), methods) in [
        (blobs(), &ALL_METHODS[..ALL_METHODS.len() - 1]),
        (overlapping(300, 4, 0), &LOSS_MINIMISERS[..]),
    ] {
        check::<f64>(&x, &y, methods, [1e100, 1e-100]);
        check::<f32>(&x, &y, methods, [1e15, 1e-15]);
    }
}

#[test]
fn classes_with_a_large_common_offset_are_separated() {
    let (x, y) = table((20, 1), 0, |_, y, _| 1e9 + y);
    for method in [&LOSS_MINIMISERS[..], &[Method::HardMargin]].concat() {
        assert_eq!(method.training_error(&x, &y, 0.5), 0.0, "{method:?}");
    }
}

#[test]
fn a_mislabelled_outlier_is_the_only_error() {
    let (x, y) = blobs();
    for outlier in [[1e12, 1e12], [1e12, 0.0], [1e300, 1e300]] {
        let (x, y) = with_row(&x, &y, &outlier, -1);
        for method in NON_BASELINE_METHODS {
            assert!(method.training_error(&x, &y, 0.5) <= 1.0 / 41.0, "{method:?} {outlier:?}");
        }
    }
}

/// The three cases are all-zero rows, every row with both labels, and an ε far larger than the
/// data. In the last, class −1 has 21 of the 41 rows, so the constant must be −1.
#[test]
fn uninformative_data_or_a_huge_eps_gives_a_constant_classifier() {
    let (x, y) = blobs();
    let both_labels = (concatenate![Axis(0), x, x], concatenate![Axis(0), y, -&y]);
    let imbalanced = with_row(&x, &y, &[-2.0, -2.0], -1);
    for ((x, y), eps) in
        [((Array2::zeros((40, 2)), y.clone()), 0.5), (both_labels, 0.5), (imbalanced, 100.0)]
    {
        for method in LOSS_MINIMISERS {
            let model = method.fit(&x, &y, eps).unwrap();
            assert!(model.is_constant() && model.report().unwrap().constant, "{method:?} at {eps}");
            let is_balanced = y.len() % 2 == 0;
            assert!(
                is_balanced || model.predict(&x).unwrap().iter().all(|&label| label == -1),
                "{method:?}"
            );
        }
        assert_refused(Method::HardMargin.fit(&x, &y, eps), "not linearly separable");
        // These two baselines need not return a constant, but cannot beat the best one.
        assert!(
            [Method::Perceptron, Method::FixedBandwidth]
                .iter()
                .all(|method| method.training_error(&x, &y, eps) >= 20.0 / 41.0)
        );
    }
}

#[test]
fn constant_or_duplicate_columns_and_zero_eps_are_handled() {
    let (x, y) = blobs();
    let redundant = concatenate![
        Axis(1),
        x,
        Array2::zeros((40, 1)),
        Array2::from_elem((40, 1), 0.1),
        x.slice(s![.., ..1])
    ];
    for method in ALL_METHODS {
        assert_refused(method.fit(&redundant, &y, 0.5).unwrap().predict(&x), "expected 5 columns");
        assert_eq!(
            (method.training_error(&redundant, &y, 0.5), method.training_error(&x, &y, 0.0)),
            (0.0, 0.0),
            "{method:?}"
        );
    }
}

#[test]
fn a_separable_rare_class_is_learnt() {
    let y = Array1::from_shape_fn(10_000, |row| if row % 1000 == 7 { 1 } else { -1 });
    let mut rng = rng(0);
    let x = Array2::from_shape_fn((10_000, 2), |(row, _)| {
        2.0 * f64::from(y[row]) + rng.random_range(-0.7..0.7)
    });
    for method in ALL_METHODS {
        assert_eq!(method.training_error(&x, &y, 0.5), 0.0, "{method:?}");
    }
}

/// The warm start misclassifies every row. The bandwidth, over which the 0-1 loss is smoothed, is
/// so small that the gradient there is zero.
#[test]
fn a_flat_objective_is_not_reported_as_converged() {
    let (x, y) = blobs();
    let (x, builder) = (x * 1e4, RobustLinear::builder().bandwidth(Bandwidth::Fixed(1e-6)));
    let backwards = RobustLinear::from_weights(&[-1.0, -1.0], 0.0, [-1, 1]).unwrap();
    assert_eq!(
        builder.clone().warm_start(&backwards).fit(&x, &y, 0.5).unwrap().report().unwrap().stop,
        StopReason::Saturated
    );
    assert_eq!(builder.fit(&x, &y, 0.5).unwrap().report().unwrap().robust_error, 0.0);
}

#[test]
fn more_iterations_never_give_a_worse_objective() {
    let (x, y) = overlapping(6000, 12, 0);
    // Skip the multiclass linear model under ℓ∞, whose final optimisation starts near its minimum
    // and so is barely affected by the limit. Piecewise-linear models, trees and model selection
    // have no iteration limit.
    let has_iteration_limit = |method: &Method| {
        !matches!(
            method,
            Method::Multiclass(Lp::INFINITY)
                | Method::Piecewise(_)
                | Method::Trees { .. }
                | Method::PairwiseTrees
                | Method::ModelSelection
        )
    };
    for method in NON_BASELINE_METHODS.into_iter().filter(has_iteration_limit) {
        let reports = [1, 20, 10_000].map(|limit| {
            let model: AnyModel<_, _> = match method {
                Method::Linear(norm) => {
                    let builder = RobustLinear::builder().norm(norm).tolerance(1e-11);
                    builder.max_iterations(limit).fit(&x, &y, 0.1).unwrap().into()
                }
                Method::Multiclass(norm) => {
                    // `smoothed_finish(false)` turns off fine-tuning on the smoothed 0-1 loss.
                    let builder = RobustMulticlass::builder().norm(norm).smoothed_finish(false);
                    builder.max_iterations(limit).fit(&x, &y, 0.1).unwrap().into()
                }
                Method::Additive => {
                    RobustAdditive::builder().max_iterations(limit).fit(&x, &y, 0.1).unwrap().into()
                }
                Method::PairwiseLinear => {
                    let builder = RobustLinear::builder().tolerance(1e-11);
                    builder.max_iterations(limit).fit_pairwise(&x, &y, 0.1).unwrap().into()
                }
                Method::PairwiseAdditive => {
                    let builder = RobustAdditive::builder().max_iterations(limit);
                    builder.fit_pairwise(&x, &y, 0.1).unwrap().into()
                }
                other => panic!("{other:?} has no cap"),
            };
            model.report().unwrap().clone()
        });
        assert_eq!(
            (reports[0].stop, reports[0].iterations, reports[2].stop),
            (StopReason::IterationLimit, 1, StopReason::Converged)
        );
        assert!(reports.is_sorted_by(|shorter, longer| shorter.objective >= longer.objective));
    }
}

/// Multiplying all weights by 1000, or adding an outlier of weight 0, must not change any fit.
/// Repeating rows instead of weighting them is compared only for the fits whose settings do not
/// depend on the number of rows.
#[test]
fn sample_weights_act_as_repeated_rows() {
    let (x, y) = overlapping(120, 3, 0);
    let weights = Array1::from_shape_fn(120, |row| (row % 3 + 1) as f64);
    let repeats: Vec<usize> = (0..120).flat_map(|row| vec![row; row % 3 + 1]).collect();
    let (with_outlier, outlier_weights) =
        (with_row(&x, &y, &[1e12; 3], -1), concatenate![Axis(0), weights, array![0.0]]);
    let repeated = (x.select(Axis(0), &repeats), y.select(Axis(0), &repeats));

    type WeightedFit<'a> = &'a dyn Fn(
        &(Array2<f64>, Array1<i8>),
        &Array1<f64>,
    ) -> robust_linear::Result<AnyModel<f64, i8>>;
    let fixed_bandwidth: WeightedFit<'_> = &|(x, y), weights| {
        RobustLinear::builder()
            .bandwidth(Bandwidth::Fixed(0.5))
            .tolerance(1e-10)
            .sample_weights(weights)
            .fit(x, y, 0.2)
            .map(AnyModel::from)
    };
    let convex: WeightedFit<'_> = &|(x, y), weights| {
        ConvexTraining::logistic()
            .ridge(0.01)
            .sample_weights(weights)
            .fit(x, y, 0.2)
            .map(AnyModel::from)
    };
    let default_linear: WeightedFit<'_> = &|(x, y), weights| {
        RobustLinear::builder().sample_weights(weights).fit(x, y, 0.2).map(AnyModel::from)
    };
    let additive: WeightedFit<'_> = &|(x, y), weights| {
        RobustAdditive::builder().sample_weights(weights).fit(x, y, 0.2).map(AnyModel::from)
    };
    let multiclass: WeightedFit<'_> = &|(x, y), weights| {
        RobustMulticlass::builder().sample_weights(weights).fit(x, y, 0.2).map(AnyModel::from)
    };
    let one_vs_one: WeightedFit<'_> = &|(x, y), weights| {
        RobustLinear::builder().sample_weights(weights).fit_pairwise(x, y, 0.2).map(AnyModel::from)
    };
    let piecewise: WeightedFit<'_> = &|(x, y), weights| {
        RobustPiecewise::builder().sample_weights(weights).fit(x, y, 0.2).map(AnyModel::from)
    };
    let trees: WeightedFit<'_> = &|(x, y), weights| {
        RobustTrees::builder()
            .sample_weights(weights)
            .max_rules(5)
            .fit(x, y, 0.2)
            .map(AnyModel::from)
    };
    let data = (x, y);
    for (fit, ignores_row_count) in [
        (fixed_bandwidth, true),
        (convex, true),
        (default_linear, false),
        (additive, false),
        (multiclass, false),
        (one_vs_one, false),
        (piecewise, false),
        (trees, false),
    ] {
        let expected = fit(&data, &weights).unwrap();
        let equivalent_fits = [
            fit(&data, &(&weights * 1000.0)),
            fit(&with_outlier, &outlier_weights),
            fit(&repeated, &Array1::ones(repeats.len())),
        ];
        let n_compared = if ignores_row_count { 3 } else { 2 };
        for other in equivalent_fits.into_iter().take(n_compared).map(Result::unwrap) {
            assert_relative_eq!(parameters(&other)[..], parameters(&expected)[..], epsilon = 1e-3);
        }
    }
}

/// The table has 200 negative rows and 50 positive ones, so balancing gives the positives weight 4.
#[test]
fn class_weights_act_as_sample_weights() {
    let (x, y) = overlapping(400, 3, 0);
    let rows: Vec<usize> = (0..400).filter(|row| row % 2 == 1 || row % 8 == 0).collect();
    let (x, y) = (x.select(Axis(0), &rows), y.select(Axis(0), &rows));
    let expected = RobustLinear::builder()
        .sample_weights(&y.mapv(|y| if y > 0 { 4.0 } else { 1.0 }))
        .fit(&x, &y, 0.2)
        .unwrap();
    for builder in
        [RobustLinear::builder().balanced(true), RobustLinear::builder().class_weight(1, 4.0)]
    {
        assert_relative_eq!(
            builder.fit(&x, &y, 0.2).unwrap().weights(),
            expected.weights(),
            epsilon = 1e-6
        );
    }
    let positive_error = |model: &RobustLinear<f64, i8>| {
        model.evaluate(&x, &y, 0.2).unwrap().positive().robust_error()
    };
    assert!(positive_error(&expected) < positive_error(&RobustLinear::fit(&x, &y, 0.2).unwrap()));
}

#[test]
fn fits_are_bit_identical_on_any_number_of_threads() {
    let (x, y) = overlapping(9000, 24, 0);
    for method in
        [Method::Linear(Lp::TWO), Method::Linear(Lp::INFINITY), Method::Additive, Method::Logistic]
    {
        let fit = || parameter_bits(&method.fit(&x, &y, 0.1).unwrap());
        let expected = fit();
        for threads in [1, 2, 8] {
            assert_eq!(
                rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(fit),
                expected
            );
        }
        std::thread::scope(|scope| {
            (0..3).for_each(|_| _ = scope.spawn(|| assert_eq!(fit(), expected)))
        });
    }
}

/// The test reruns itself in a child process where spawning a thread always fails, because the
/// minimum stack size is impossibly large. `THREADS_ARE_REFUSED` marks the child, and says whether
/// the fit or the application is the first to request rayon's global thread pool.
#[test]
#[cfg(target_pointer_width = "64")]
fn a_fit_runs_on_the_callers_thread_if_the_system_refuses_more() {
    if let Some(first_to_ask) = std::env::var_os("THREADS_ARE_REFUSED") {
        if first_to_ask == "the application" {
            assert!(rayon::ThreadPoolBuilder::new().build_global().is_err());
        }
        assert!(std::thread::Builder::new().spawn(|| {}).is_err());
        let (x, y) = overlapping(9000, 24, 0);
        for method in [
            Method::Linear(Lp::TWO),
            Method::Additive,
            Method::Multiclass(Lp::TWO),
            Method::Piecewise(Some(3)),
            Method::PairwiseLinear,
            Method::Trees { is_capped: false },
        ] {
            assert!(method.training_error(&x, &y, 0.1) < 0.2);
        }
        return;
    }
    for first_to_ask in ["the fit", "the application"] {
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["if_the_system_refuses_more", "--test-threads=1"])
            .env("THREADS_ARE_REFUSED", first_to_ask)
            .env("RUST_MIN_STACK", (1_u64 << 60).to_string())
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    }
}
