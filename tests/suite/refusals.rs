//! Invalid input must return an error whose message names the cause and the location.

use ndarray::{Array1, Array2, array, s};
use robust_linear::baselines::{
    KernelPerceptron, Linear, PrunedNeighbours, hard_margin, robust_error_floor, separation,
};
use robust_linear::synthetic::GaussianPair;
use robust_linear::{
    AnyModel, Bandwidth, Lp, Mahalanobis, Norm, Result, RobustAdditive, RobustLinear,
    RobustMulticlass, StepFunction, Threat,
};

use crate::support::{ALL_METHODS, MULTICLASS_METHODS, Method, assert_refused, blobs};

/// Whether `method` is expected to reject a test case with the table `x`. It is, unless `x` has a
/// NaN and the method can return trees, which accept NaN as a missing value.
fn should_reject(method: &Method, x: &Array2<f64>) -> bool {
    !(method.may_use_trees() && x.iter().any(|value| value.is_nan()))
}

/// Asserts that every method fails with a message that contains `expected_text`.
#[track_caller]
fn assert_all_methods_reject(x: &Array2<f64>, y: &Array1<f64>, eps: f64, expected_text: &str) {
    let methods = MULTICLASS_METHODS.iter().filter(|method| should_reject(method, x));
    methods.for_each(|method| assert_refused(method.fit(x, y, eps), expected_text));
    assert_two_class_methods_reject(x, y, eps, expected_text);
}

/// Asserts that every method that supports only two classes fails with a message that contains
/// `expected_text`.
#[track_caller]
fn assert_two_class_methods_reject(
    x: &Array2<f64>,
    y: &Array1<f64>,
    eps: f64,
    expected_text: &str,
) {
    // `ALL_METHODS` lists the multiclass methods first.
    let methods =
        ALL_METHODS[MULTICLASS_METHODS.len()..].iter().filter(|method| should_reject(method, x));
    let mut results: Vec<Result<()>> =
        methods.map(|method| method.fit(x, y, eps).map(drop)).collect();
    results.push(KernelPerceptron::new(Linear).fit(x, y, eps).map(drop));
    results.push(PrunedNeighbours::fit(x, y, Lp::TWO, eps).map(drop));
    results.push(separation(x, y, Lp::TWO, eps).map(drop));
    for result in results {
        assert_refused(result, expected_text);
    }
}

#[test]
fn every_method_rejects_the_same_invalid_tables() {
    let (x, y) = blobs();
    let y = y.mapv(f64::from);
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let (mut bad_x, mut bad_y) = (x.clone(), y.clone());
        (bad_x[(17, 1)], bad_y[9]) = (bad, bad);
        assert_all_methods_reject(
            &bad_x,
            &y,
            0.5,
            "x has a value that is not finite at row 17, column 1",
        );
        assert_all_methods_reject(&x, &bad_y, 0.5, "y has a value that is not finite at row 9");
        assert_all_methods_reject(&x, &y, bad, "eps must be finite");
    }
    assert_all_methods_reject(&x, &y, -0.1, "at least 0, but is -0.1");
    assert_all_methods_reject(
        &x,
        &Array1::ones(40),
        0.5,
        "two classes of positive weight, found 1",
    );
    assert_two_class_methods_reject(
        &x,
        &Array1::from_shape_fn(40, |row| (row % 3) as f64),
        0.5,
        "found 3",
    );
    assert_two_class_methods_reject(&x, &x.column(0).to_owned(), 0.5, "found 40");
    assert_all_methods_reject(
        &Array2::zeros((0, 2)),
        &Array1::zeros(0),
        0.5,
        "0 rows and 2 columns",
    );
    assert_all_methods_reject(&Array2::zeros((40, 0)), &y, 0.5, "40 rows and 0 columns");
    assert_all_methods_reject(
        &x,
        &y.slice(s![1..]).to_owned(),
        0.5,
        "expected 40 labels, found 39",
    );
}

#[test]
fn one_non_finite_value_is_found_even_if_the_fit_subsamples_the_table() {
    let (mut x, y) = crate::support::overlapping(20_000, 3, 0);
    // The value must be found even in a row of zero weight.
    let weights = Array1::from_shape_fn(20_000, |row| f64::from(row != 19_998));
    for bad in [f64::NAN, f64::NEG_INFINITY] {
        x[(19_998, 2)] = bad;
        let builder = RobustLinear::builder;
        for builder in
            [builder(), builder().paper(), builder().norm(Lp::INFINITY).sample_weights(&weights)]
        {
            assert_refused(builder.fit(&x, &y, 100.0), "not finite at row 19998, column 2");
        }
    }
}

#[test]
fn invalid_options_are_rejected() {
    let (x, y) = blobs();
    let (builder, mut weights) = (RobustLinear::builder, Array1::ones(40));
    weights[5] = f64::NAN;
    let builder_with = |threat: Threat| builder().threat(threat);
    let mahalanobis = || Threat::new(Mahalanobis::from_precision(&Array2::<f64>::eye(2)).unwrap());
    for (builder, expected_text) in [
        (builder().bandwidth(Bandwidth::Fixed(0.0)), "the bandwidth must be finite and positive"),
        (builder().bandwidth(Bandwidth::custom(|_, _| f64::NAN)), "the bandwidth must be"),
        (builder().tolerance(-1.0), "the tolerance"),
        (builder().starts(0), "the number of starts"),
        (builder().sample_weights(&weights), "but is NaN at row 5"),
        (builder().sample_weights(&[1.0]), "expected 40 sample weights, found 1"),
        (builder().sample_weights(&y.mapv(|y| f64::from(y > 0))), "found 1"),
        (builder().class_weight(1, 0.0), "found 1"),
        (builder().class_weight(2, 1.0), "the label 2 is neither"),
        (
            builder().warm_start(&RobustLinear::from_weights(&[1.0], 0.0, [-1, 1]).unwrap()),
            "expected 2 weights",
        ),
        (
            builder().norm(Mahalanobis::from_precision(&Array2::<f64>::eye(3)).unwrap()),
            "expected 3 columns",
        ),
        (builder_with(Threat::default().freeze(2)), "column 2, but there are only 2"),
        (builder_with(Threat::default().scales([1.0, -1.0])), "a column's scale"),
        (builder_with(Threat::default().positive_budget(f64::NAN)), "a class budget"),
        (builder_with(Threat::default().range(0, 1.0, 0.0)), "a range's upper end"),
        (
            builder_with(Threat::default().range(1, 0.0, 9.0)),
            "at row 1, column 1, outside its range [0, 9]",
        ),
        (builder_with(mahalanobis().range(.., -9.0, 9.0)), "not supported"),
        (builder_with(mahalanobis().freeze(0)), "not supported"),
    ] {
        assert_refused(builder.fit(&x, &y, 0.5), expected_text);
    }
    assert_refused(Lp::new(0.99), "p must be at least 1");
}

#[test]
fn a_norm_that_returns_nan_is_reported_as_the_cause() {
    #[derive(Debug)]
    struct Faulty;
    impl Norm for Faulty {
        fn norm(&self, delta: &[f64]) -> f64 {
            Lp::TWO.norm(delta)
        }
        fn dual(&self, w: &[f64]) -> f64 {
            Lp::TWO.dual(w)
        }
        fn worst_direction(&self, w: &[f64]) -> Vec<f64> {
            vec![f64::NAN; w.len()]
        }
    }
    let ((x, y), distribution) = (blobs(), GaussianPair::isotropic(&[1.0, 1.0]).unwrap());
    assert_refused(hard_margin(&x, &y, Faulty, 0.5), "the norm's worst direction");
    assert_refused(distribution.bayes_optimum(Faulty, 0.5), "the norm's worst direction");
}

#[test]
fn invalid_mahalanobis_matrices_are_rejected() {
    for (matrix, expected_text) in [
        (array![[1.0, 2.0], [2.0, 4.0]], "singular or indefinite"),
        (array![[1.0, 2.0], [2.0, 1.0]], "singular or indefinite"),
        (array![[1.0, 0.0], [0.0, -1.0]], "diagonal at row 1"),
        (array![[1.0, 0.5], [0.1, 1.0]], "not symmetric at row 0, column 1"),
        (array![[1.0, 0.0], [f64::NAN, 1.0]], "not finite at row 1, column 0"),
        (array![[1.0, 0.0]], "expected 1 columns in a square matrix, found 2"),
    ] {
        assert_refused(Mahalanobis::from_covariance(&matrix), expected_text);
        assert_refused(Mahalanobis::from_precision(&matrix), expected_text);
    }
}

#[test]
fn a_model_rejects_invalid_rows() {
    let step = StepFunction::new(1, [0.0], [-1.0, 1.0]).unwrap();
    let (x, y) = (array![[0.0, -1.0], [0.0, 1.0], [1.0, 0.0]], array![0, 1, 2]);
    let models: [AnyModel<f64, i8>; 5] = [
        RobustMulticlass::from_weights(&x, &[0.0; 3], [0, 1, 2]).unwrap().into(),
        RobustLinear::builder().fit_pairwise(&x, &y, 0.1).unwrap().into(),
        RobustAdditive::builder().fit_pairwise(&x, &y, 0.1).unwrap().into(),
        RobustLinear::from_weights(&[0.0, 1.0], 0.0, [0, 1]).unwrap().into(),
        RobustAdditive::from_steps(2, [step], 0.0, [0, 1]).unwrap().into(),
    ];
    for model in models {
        for (x, expected_text) in [
            (array![[1.0, 1.0], [f64::INFINITY, 1.0]], "not finite at row 1, column 0"),
            (array![[1.0], [1.0]], "expected 2 columns, found 1"),
        ] {
            assert_refused(model.predict(&x), expected_text);
            assert_refused(model.certified_radius(&x), expected_text);
            assert_refused(model.attack(&x, &array![0, 1], 0.1), expected_text);
            assert_refused(model.evaluate(&x, &array![0, 1], 0.1), expected_text);
        }
        let x = array![[0.5, 2.0]];
        let limited = model.with_threat(Threat::new(Lp::INFINITY).range(.., 0.0, 1.0)).unwrap();
        assert_refused(model.robust_error(&x, &array![5], 0.1), "the label 5 at row 0");
        assert_refused(limited.certified_radius(&x), "row 0, column 1, outside");
        assert_refused(limited.evaluate(&x, &array![1], 0.1), "row 0, column 1, outside");
        assert_refused(limited.attack(&x, &array![1], 0.1), "row 0, column 1, outside");
    }
    assert_refused(RobustLinear::from_weights(&[1.0, f64::NAN], 0.0, [0, 1]), "at column 1");
    assert_refused(RobustLinear::from_weights(&[1.0], 0.0, [1, 1]), "found 1");
}

#[test]
fn invalid_step_functions_and_unsupported_norms_are_rejected() {
    assert_refused(StepFunction::new(0, [1.0], [1.0]), "expected 2 values");
    assert_refused(StepFunction::new(4, [f64::NAN], [1.0, 2.0]), "not finite at column 4");
    assert_refused(StepFunction::new(0, [-0.0, 0.0], [1.0, 2.0, 3.0]), "above the one before");
    let step = || StepFunction::new(1, [0.0], [0.0, f64::MAX]).unwrap();
    let build =
        |columns, steps: &[_]| RobustAdditive::from_steps(columns, steps.to_vec(), 0.0, [-1, 1]);
    assert_refused(build(1, &[step()]), "below the number of columns, but is 1");
    assert_refused(build(0, &[]), "the number of columns must be at least 1");
    assert_refused(build(usize::MAX, &[]), "too many columns");
    assert_refused(build(2, &[step(), step()]), "overflows");

    let (x, y) = blobs();
    let model = build(2, &[step()]).unwrap();
    let mahalanobis = Mahalanobis::from_precision(&Array2::<f64>::eye(2)).unwrap();
    assert_refused(model.with_threat(mahalanobis.clone()), "a norm other than ℓp");
    assert_refused(
        RobustAdditive::builder().norm(mahalanobis).fit(&x, &y, 0.5),
        "a norm other than ℓp",
    );

    assert_refused(model.importances(&Array2::zeros((0, 2))), "0 rows");
}

#[test]
fn baselines_with_quadratic_cost_reject_large_tables() {
    let (x, y) =
        (Array2::<f32>::zeros((200_000, 1)), Array1::from_shape_fn(200_000, |row| row % 2));
    assert_refused(robust_error_floor(&x, &y, Lp::TWO, 0.1), "the limit is 10000");
    assert_refused(KernelPerceptron::new(Linear).fit(&x, &y, 0.1), "too many");
    assert_refused(separation(&x, &y, Lp::TWO, 0.1), "too many");
    assert_refused(
        hard_margin(&Array2::<f32>::zeros((2001, 2001)), y.slice(s![..2001]), Lp::TWO, 0.1),
        "the limit is 2000",
    );
}
