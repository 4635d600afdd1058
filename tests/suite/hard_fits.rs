//! Small inputs that break classifiers in the wild, for every method that they apply to.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, Axis, ShapeBuilder, Slice, array, concatenate, s};
use rand::RngExt;
use robust_linear::baselines::{ConvexTraining, KernelPerceptron, PrunedNeighbours, Rbf};
use robust_linear::{
    AnyModel, Bandwidth, Float, Label, Lp, RobustAdditive, RobustLinear, RobustMulticlass,
    RobustPiecewise, RobustTrees, StopReason,
};

use crate::support::{
    ESTIMATORS, METHODS, MINIMISERS, Method, assert_refused, bits, blobs, overlapping, parameters,
    rng, table, with_row,
};

#[test]
fn the_greater_label_is_positive_in_any_order_of_the_rows() {
    let (x, y) = blobs();
    for rows in [Slice::from(..), Slice::from(..).step_by(-1), Slice::from(1..), Slice::from(..39)]
    {
        let (x, y) = (x.slice_axis(Axis(0), rows), y.slice_axis(Axis(0), rows).to_owned());
        for method in METHODS {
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

/// Every method reads its labels through the same code, so one stands for all.
#[test]
fn labels_of_any_type_come_back() {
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
fn layout_does_not_change_the_model() {
    let (x, y) = blobs();
    let mut column_major = Array2::zeros(x.dim().f());
    column_major.assign(&x);
    let doubled =
        Array2::from_shape_fn(
            (80, 2),
            |(row, column)| if row % 2 == 0 { x[(row / 2, column)] } else { f64::NAN },
        );
    let reversed = x.slice(s![..;-1, ..;-1]).as_standard_layout().into_owned();
    for method in METHODS {
        for view in
            [column_major.view(), doubled.slice(s![..;2, ..]), reversed.slice(s![..;-1, ..;-1])]
        {
            assert_eq!(
                bits(&method.fit(&view, &y, 0.5).unwrap()),
                bits(&method.fit(&x, &y, 0.5).unwrap()),
                "{method:?}"
            );
        }
    }
}

#[test]
fn small_tables_are_robust_on_their_own_rows() {
    let wide = table((30, 200), 0, |rng, _, _| if rng.random_bool(0.05) { 10.0 } else { 0.0 });
    for (x, y) in [
        (array![[1.0, 2.0], [-1.0, -2.0]], array![1, -1]),
        table((9, 1), 0, |rng, y, _| y * rng.random_range(1.0..3.0)),
        wide,
    ] {
        // The wide table needs about a rule for each row.
        for method in METHODS
            .into_iter()
            .filter(|method| !matches!(method, Method::Trees { is_capped: true }))
        {
            assert_eq!(method.training_error(&x, &y, 0.5), 0.0, "{method:?} on {:?}", x.dim());
        }
    }
}

#[test]
fn units_do_not_change_predictions() {
    fn check<F: Float>(x: &Array2<f64>, y: &Array1<i8>, methods: &[Method], units: [f64; 2]) {
        for &method in methods {
            let [plain, large, small] = [1.0, units[0], units[1]].map(|unit| {
                let x = x.mapv(|value| F::from(value * unit).unwrap());
                let model = method.fit(&x, y, F::from(0.5 * unit).unwrap()).unwrap();
                (model.predict(&x).unwrap(), model.report().map_or(0, |report| report.iterations))
            });
            // Rounding sends a stochastic descent another way, which moves a few rows of an
            // overlap.
            let allowed = if let Method::Piecewise(_) = method { y.len() / 50 } else { 0 };
            for other in [&large.0, &small.0] {
                let n_changed = other.iter().zip(&plain.0).filter(|(a, b)| a != b).count();
                assert!(n_changed <= allowed, "{method:?} changes {n_changed}");
            }
            assert!(large.1.max(small.1) <= 2 * plain.1 + 5, "{method:?}");
        }
    }
    for ((x, y), methods) in
        [(blobs(), &METHODS[..METHODS.len() - 1]), (overlapping(300, 4, 0), &MINIMISERS[..])]
    {
        check::<f64>(&x, &y, methods, [1e100, 1e-100]);
        check::<f32>(&x, &y, methods, [1e15, 1e-15]);
    }
}

#[test]
fn a_large_offset_does_no_harm() {
    let (x, y) = table((20, 1), 0, |_, y, _| 1e9 + y);
    for method in [&MINIMISERS[..], &[Method::HardMargin]].concat() {
        assert_eq!(method.training_error(&x, &y, 0.5), 0.0, "{method:?}");
    }
}

#[test]
fn a_wild_row_is_the_only_error() {
    let (x, y) = blobs();
    for wild in [[1e12, 1e12], [1e12, 0.0], [1e300, 1e300]] {
        let (x, y) = with_row(&x, &y, &wild, -1);
        for method in ESTIMATORS {
            assert!(method.training_error(&x, &y, 0.5) <= 1.0 / 41.0, "{method:?} {wild:?}");
        }
    }
}

#[test]
fn flat_data_and_a_hopeless_radius_give_a_constant() {
    let (x, y) = blobs();
    let both_labels = (concatenate![Axis(0), x, x], concatenate![Axis(0), y, -&y]);
    let lopsided = with_row(&x, &y, &[-2.0, -2.0], -1);
    for ((x, y), eps) in
        [((Array2::zeros((40, 2)), y.clone()), 0.5), (both_labels, 0.5), (lopsided, 100.0)]
    {
        for method in MINIMISERS {
            let model = method.fit(&x, &y, eps).unwrap();
            assert!(model.is_constant() && model.report().unwrap().constant, "{method:?} at {eps}");
            assert!(
                y.len() % 2 == 0 || model.predict(&x).unwrap().iter().all(|&label| label == -1),
                "{method:?}"
            );
        }
        assert_refused(Method::HardMargin.fit(&x, &y, eps), "not linearly separable");
        assert!(
            [Method::Perceptron, Method::FixedBandwidth]
                .iter()
                .all(|method| method.training_error(&x, &y, eps) >= 20.0 / 41.0)
        );
    }
}

#[test]
fn idle_columns_and_a_zero_radius_do_no_harm() {
    let (x, y) = blobs();
    let idle = concatenate![
        Axis(1),
        x,
        Array2::zeros((40, 1)),
        Array2::from_elem((40, 1), 0.1),
        x.slice(s![.., ..1])
    ];
    for method in METHODS {
        assert_refused(method.fit(&idle, &y, 0.5).unwrap().predict(&x), "expected 5 columns");
        assert_eq!(
            (method.training_error(&idle, &y, 0.5), method.training_error(&x, &y, 0.0)),
            (0.0, 0.0),
            "{method:?}"
        );
    }
}

#[test]
fn a_rare_class_is_found() {
    let y = Array1::from_shape_fn(10_000, |row| if row % 1000 == 7 { 1 } else { -1 });
    let mut rng = rng(0);
    let x = Array2::from_shape_fn((10_000, 2), |(row, _)| {
        2.0 * f64::from(y[row]) + rng.random_range(-0.7..0.7)
    });
    for method in METHODS {
        assert_eq!(method.training_error(&x, &y, 0.5), 0.0, "{method:?}");
    }
}

#[test]
fn a_flat_objective_is_not_called_converged() {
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
fn a_longer_run_is_no_worse() {
    let (x, y) = overlapping(6000, 12, 0);
    // Under ℓ∞ a head's last descent starts near its minimum, whatever the cap. Pieces and rules
    // have no cap.
    let is_capped = |method: &Method| {
        !matches!(
            method,
            Method::Head(Lp::INFINITY)
                | Method::Piecewise(_)
                | Method::Trees { .. }
                | Method::TreePairs
                | Method::Choice
        )
    };
    for method in ESTIMATORS.into_iter().filter(is_capped) {
        let reports = [1, 20, 10_000].map(|cap| {
            let model: AnyModel<_, _> = match method {
                Method::Estimator(norm) => {
                    let builder = RobustLinear::builder().norm(norm).tolerance(1e-11);
                    builder.max_iterations(cap).fit(&x, &y, 0.1).unwrap().into()
                }
                Method::Head(norm) => {
                    let builder = RobustMulticlass::builder().norm(norm).smoothed_finish(false);
                    builder.max_iterations(cap).fit(&x, &y, 0.1).unwrap().into()
                }
                Method::Additive => {
                    RobustAdditive::builder().max_iterations(cap).fit(&x, &y, 0.1).unwrap().into()
                }
                Method::LinearPairs => {
                    let builder = RobustLinear::builder().tolerance(1e-11);
                    builder.max_iterations(cap).fit_pairwise(&x, &y, 0.1).unwrap().into()
                }
                Method::AdditivePairs => {
                    let builder = RobustAdditive::builder().max_iterations(cap);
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

#[test]
fn weights_act_as_repeated_rows() {
    let (x, y) = overlapping(120, 3, 0);
    let weights = Array1::from_shape_fn(120, |row| (row % 3 + 1) as f64);
    let repeats: Vec<usize> = (0..120).flat_map(|row| vec![row; row % 3 + 1]).collect();
    let (wild, wild_weights) =
        (with_row(&x, &y, &[1e12; 3], -1), concatenate![Axis(0), weights, array![0.0]]);
    let repeated = (x.select(Axis(0), &repeats), y.select(Axis(0), &repeats));

    type Fit<'a> = &'a dyn Fn(
        &(Array2<f64>, Array1<i8>),
        &Array1<f64>,
    ) -> robust_linear::Result<AnyModel<f64, i8>>;
    let fixed: Fit<'_> = &|(x, y), weights| {
        RobustLinear::builder()
            .bandwidth(Bandwidth::Fixed(0.5))
            .tolerance(1e-10)
            .sample_weights(weights)
            .fit(x, y, 0.2)
            .map(AnyModel::from)
    };
    let convex: Fit<'_> = &|(x, y), weights| {
        ConvexTraining::logistic()
            .ridge(0.01)
            .sample_weights(weights)
            .fit(x, y, 0.2)
            .map(AnyModel::from)
    };
    let automatic: Fit<'_> = &|(x, y), weights| {
        RobustLinear::builder().sample_weights(weights).fit(x, y, 0.2).map(AnyModel::from)
    };
    let additive: Fit<'_> = &|(x, y), weights| {
        RobustAdditive::builder().sample_weights(weights).fit(x, y, 0.2).map(AnyModel::from)
    };
    let head: Fit<'_> = &|(x, y), weights| {
        RobustMulticlass::builder().sample_weights(weights).fit(x, y, 0.2).map(AnyModel::from)
    };
    let pairs: Fit<'_> = &|(x, y), weights| {
        RobustLinear::builder().sample_weights(weights).fit_pairwise(x, y, 0.2).map(AnyModel::from)
    };
    let pieces: Fit<'_> = &|(x, y), weights| {
        RobustPiecewise::builder().sample_weights(weights).fit(x, y, 0.2).map(AnyModel::from)
    };
    let rules: Fit<'_> = &|(x, y), weights| {
        RobustTrees::builder()
            .sample_weights(weights)
            .max_rules(5)
            .fit(x, y, 0.2)
            .map(AnyModel::from)
    };
    let data = (x, y);
    for (fit, ignores_n) in [
        (fixed, true),
        (convex, true),
        (automatic, false),
        (additive, false),
        (head, false),
        (pairs, false),
        (pieces, false),
        (rules, false),
    ] {
        let expected = fit(&data, &weights).unwrap();
        let others = [
            fit(&data, &(&weights * 1000.0)),
            fit(&wild, &wild_weights),
            fit(&repeated, &Array1::ones(repeats.len())),
        ];
        for other in others.into_iter().take(2 + usize::from(ignores_n)).map(Result::unwrap) {
            assert_relative_eq!(parameters(&other)[..], parameters(&expected)[..], epsilon = 1e-3);
        }
    }
}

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
    let missed = |model: &RobustLinear<f64, i8>| {
        model.evaluate(&x, &y, 0.2).unwrap().positive().robust_error()
    };
    assert!(missed(&expected) < missed(&RobustLinear::fit(&x, &y, 0.2).unwrap()));
}

#[test]
fn threads_do_not_change_the_bits() {
    let (x, y) = overlapping(9000, 24, 0);
    for method in [
        Method::Estimator(Lp::TWO),
        Method::Estimator(Lp::INFINITY),
        Method::Additive,
        Method::Logistic,
    ] {
        let fit = || bits(&method.fit(&x, &y, 0.1).unwrap());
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

/// It runs itself again, in a process whose threads would each need an impossible stack.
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
            Method::Estimator(Lp::TWO),
            Method::Additive,
            Method::Head(Lp::TWO),
            Method::Piecewise(Some(3)),
            Method::LinearPairs,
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
