//! Fuzzing of the public API. With arbitrary shapes and floats, every entry point must return a
//! valid result or a typed error, and never panic.
//!
//! A minimum fraction of the calls to each entry point must also succeed, since otherwise refusing
//! every input would pass. `Outcomes` counts the successes, and `Source` draws the random inputs,
//! which are mostly valid. The environment variable `FUZZ_CASES` sets the number of cases.

mod files;
mod models;
mod outcomes;
mod source;

use models::{
    additive_models, multiclass_models, piecewise_models, random_rule_ensemble, tree_models,
};
use ndarray::{Array1, Array2};
use outcomes::Outcomes;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use robust_linear::baselines::*;
use robust_linear::synthetic::{GaussianPair, Separated};
use robust_linear::{
    AnyModel, Bandwidth, Calibrated, Csr, Error, Explanation, Float, Lp, Mahalanobis, Norm,
    RobustAdditive, RobustLinear, RobustMulticlass, RobustPiecewise, Sigmoid, SmoothedRisk,
};
use source::Source;

use crate::support::{csr_parts, parameters, seeded_config};

/// Calls the prediction, attack, evaluation, explanation, calibration and saving methods of
/// `model`, and checks the results of those that succeed.
fn exercise_model<F: Float>(
    model: &AnyModel<F, i8>,
    source: &mut Source,
    outcomes: &Outcomes,
    x: &Array2<F>,
    y: &Array1<i8>,
) {
    let eps = source.value::<F>();
    assert!(parameters(model).into_iter().all(f64::is_finite));
    if let Some(report) = model.report() {
        assert!(report.objective.is_finite() && report.bandwidth.is_none_or(f64::is_finite));
        assert!((0.0..=1.0).contains(&report.robust_error));
    }
    outcomes.assert_finite("scores", model.scores(x));
    // Checks that the attack kept the NaNs in place, and returns the other values.
    let non_missing = |attacked: Array2<F>| {
        assert_eq!(attacked.mapv(F::is_nan), x.mapv(F::is_nan));
        attacked.into_iter().filter(|value| !value.is_nan())
    };
    outcomes.assert_finite(
        "attack",
        model.attack(x, y, eps).map(|attacked| Vec::from_iter(non_missing(attacked))),
    );
    let labels = outcomes.record("predict", model.predict(x));
    assert!(labels.into_iter().flatten().all(|label| model.classes().contains(&label)));
    let radii = outcomes.record("certified_radius", model.certified_radius(x));
    assert!(radii.into_iter().flatten().all(|radius| radius >= F::zero()));
    outcomes.assert_fraction("clean_error", model.clean_error(x, y));
    outcomes.assert_fraction(
        "robust_curve",
        model.robust_curve(x, y).and_then(|curve| curve.at(source.value())),
    );
    outcomes.assert_fraction(
        "evaluate",
        model
            .evaluate(x, y, eps)
            .and_then(|evaluation| evaluation.positive().robust_error_bound(source.value())),
    );
    let rate = source.value();
    outcomes.assert_fraction("roc_curve", model.roc_curve(x, y, eps).map(|curve| curve.area()));
    outcomes.record("is_increasing", model.is_increasing(..));
    let mut thresholded = None;
    match model {
        AnyModel::Linear(model) => {
            let distribution = GaussianPair::isotropic(&source.vector(x.ncols()));
            outcomes.assert_fraction(
                "robust_risk",
                distribution.and_then(|distribution| distribution.robust_risk(model, eps)),
            );
            thresholded = Some(model.with_false_positive_rate(x, y, rate).map(AnyModel::from));
        }
        AnyModel::Additive(model) => {
            outcomes.assert_finite("importances", model.importances(x));
            thresholded = Some(model.with_false_positive_rate(x, y, rate).map(AnyModel::from));
        }
        AnyModel::Trees(model) => {
            assert_eq!(model.to_string().lines().count(), 1 + model.rules().len());
            thresholded = Some(model.with_false_positive_rate(x, y, rate).map(AnyModel::from));
        }
        AnyModel::Piecewise(model) if model.classes().len() == 2 => {
            thresholded = Some(model.with_false_positive_rate(x, y, rate).map(AnyModel::from));
        }
        _ => {}
    }
    outcomes.record("nearest_rival", model.nearest_rival(x));
    if let Some(thresholded) = thresholded {
        outcomes.assert_finite(
            "with_false_positive_rate",
            thresholded.map(|thresholded| parameters(&thresholded)),
        );
    }
    outcomes.assert_finite("cast", model.cast::<f32>().map(|cast| parameters(&cast)));
    let contributions = |explanations: Vec<Explanation<F, i8>>| {
        explanations
            .into_iter()
            .flat_map(|explanation| explanation.contributions)
            .map(|(_, contribution)| contribution)
    };
    outcomes.assert_finite(
        "explain",
        model.explain(x, x).map(|explanations| Vec::from_iter(contributions(explanations))),
    );
    if let Some(calibrated) = outcomes.record("calibrate", Calibrated::fit(model.clone(), x, y)) {
        let attacked =
            model.attack(x, y, eps).and_then(|attacked| calibrated.probabilities(&attacked));
        let range = outcomes.record("probability_range", calibrated.probability_range(x, eps));
        if let (Some([lows, highs]), Ok(attacked)) = (range, attacked) {
            for ((&low, probability), &high) in lows.iter().zip(attacked).zip(&highs) {
                assert!(
                    [F::zero(), low, probability, high, F::one()].is_sorted(),
                    "{low}, {probability}, {high} at {eps} in {x}: {calibrated:?}"
                );
            }
        }
    }
    assert_eq!(
        parameters(&AnyModel::<F, i8>::from_json(&model.to_json().unwrap()).unwrap()),
        parameters(model)
    );
}

/// Runs one case: draws a random table of the given shape, fits or builds every kind of model with
/// random options, and exercises each model that results. Each number drawn is extreme (huge, tiny
/// or not finite) with probability `extreme_probability`.
fn fuzz_case<F: Float>(
    seed: u64,
    (rows, columns): (usize, usize),
    extreme_probability: f64,
    outcomes: &Outcomes,
) {
    let source = &mut Source::new::<F>(seed, extreme_probability);
    let x = Array2::from_shape_simple_fn((rows, columns), || source.signed_value::<F>());
    let y: Array1<i8> =
        (0..source.mostly_valid_size(rows)).map(|_| source.index_below(2) as i8).collect();
    let (eps, threat, norm) =
        (source.signed_value::<F>().abs(), source.threat(columns), source.lp());

    let mut builder = RobustLinear::builder()
        .threat(threat.clone())
        .intercept(source.index_below(3) > 0)
        .seed(seed);
    let prebuilt =
        RobustLinear::from_weights(&source.vector(columns), source.signed_value(), [0, 1]);
    builder = match (source.index_below(11), &prebuilt) {
        (0, _) => builder.paper(),
        (1, _) => builder.bandwidth(Bandwidth::Fixed(source.value())).smoothing(Sigmoid),
        (2, _) => builder.bandwidth(Bandwidth::Scaled(source.value())).tolerance(source.value()),
        (3, _) => builder
            .sample_weights(&source.vector::<F>(rows).abs())
            .balanced(source.index_below(2) == 0),
        (4, Ok(prebuilt)) => builder.warm_start(prebuilt),
        (5, _) => builder
            .starts([0, 1, usize::MAX][source.index_below(3)])
            .class_weight(1, source.value()),
        (6, _) => builder.false_positive_rate(source.value()).positive_class(0),
        (7, _) => builder.false_positive_rate(0.2).decreasing(0),
        (8, _) => builder.increasing(..).class_budget(0, source.value()),
        _ => builder,
    };
    // A sparse matrix with one entry per row. Its offsets are occasionally invalid.
    let offsets: Vec<usize> = (0..=rows).map(|row| source.mostly_valid_size(row)).collect();
    let (indices, values): (Vec<usize>, _) = (
        (0..rows).map(|_| source.index_below(columns.max(1))).collect(),
        source.vector::<F>(rows).to_vec(),
    );
    let sparse = Csr::new(columns, &offsets, &indices, &values);
    let convex = if source.index_below(2) == 0 {
        ConvexTraining::hinge()
    } else {
        ConvexTraining::logistic().ridge(source.value())
    };
    let perceptron = Perceptron::new()
        .norm(norm)
        .epochs(source.mostly_valid_size(3))
        .averaged(true)
        .intercept(true);
    let cross_validated =
        builder.cross_validate(&x, &y, eps, &[Bandwidth::Auto], source.mostly_valid_size(2));
    let fits = [
        ("fit", builder.fit(&x, &y, eps)),
        ("sparse fit", builder.fit(&sparse, &y, eps)),
        ("cross_validate", cross_validated.map(|cross_validated| cross_validated.model)),
        ("with_threat", prebuilt.and_then(|prebuilt| prebuilt.with_threat(threat.clone()))),
        ("convex training", convex.threat(threat).fit(&x, &y, eps)),
        ("perceptron", perceptron.fit(&x, &y, eps).map(|fit| fit.model)),
        ("hard_margin", hard_margin(&x, &y, norm, eps)),
    ];
    let path = outcomes.record("path", builder.path(&x, &y, &[eps, F::zero(), source.value()]));
    let models = fits.into_iter().filter_map(|(call, fit)| outcomes.record(call, fit));
    for model in models.chain(path.into_iter().flatten()) {
        exercise_model(&model.into(), source, outcomes, &x, &y);
    }
    for model in additive_models(source, outcomes, (&x, &sparse, &y), eps) {
        exercise_model(&model.into(), source, outcomes, &x, &y);
    }
    let multiclass_y: Array1<i8> =
        (0..source.mostly_valid_size(rows)).map(|_| source.index_below(4) as i8).collect();
    for model in multiclass_models(source, outcomes, (&x, &sparse, &multiclass_y), eps) {
        exercise_model(&model, source, outcomes, &x, &multiclass_y);
    }
    let labels = if source.index_below(2) == 0 { &y } else { &multiclass_y };
    for model in piecewise_models(source, outcomes, (&x, &sparse, labels), eps) {
        exercise_model(&model.into(), source, outcomes, &x, labels);
    }
    let x_with_nans = x.mapv(|value| if source.index_below(8) == 0 { F::nan() } else { value });
    for model in tree_models(source, outcomes, (&x_with_nans, &sparse, labels), eps) {
        exercise_model(&model, source, outcomes, &x_with_nans, labels);
    }
    fuzz_discrete_attacks::<F>(source, outcomes, &y, columns + 2);
    fuzz_remaining_api(source, outcomes, &x, &y, norm, eps);
}

/// Fuzzes attacks on discrete columns. Columns 0 and 1 are a one-hot group, column 2 is continuous,
/// and the others are integers.
fn fuzz_discrete_attacks<F: Float>(
    source: &mut Source,
    outcomes: &Outcomes,
    y: &Array1<i8>,
    columns: usize,
) {
    let x = Array2::from_shape_fn((y.len(), columns), |(row, column)| match column {
        0 | 1 => F::from(u8::from(row % 3 == column)).unwrap(),
        _ if source.index_below(2) == 0 => F::zero(),
        2 => source.signed_value(),
        _ => source.signed_value::<F>().round(),
    });
    let (offsets, indices, values) = csr_parts(&x);
    let sparse = Csr::new(columns, &offsets, &indices, &values);
    let cost = if source.index_below(2) == 0 { 1.0 } else { source.value() };
    let threat = source.threat(columns).one_hot(0..2, cost).whole(columns.min(3)..);
    let eps = source.value();
    let prebuilt =
        RobustLinear::from_weights(&source.vector(columns), source.signed_value(), [0, 1]);
    let models = [
        prebuilt.and_then(|prebuilt| prebuilt.with_threat(threat.clone())).map(AnyModel::from),
        RobustLinear::builder().threat(threat.clone()).fit(&sparse, y, eps).map(AnyModel::from),
        RobustAdditive::builder().threat(threat.clone()).fit(&x, y, eps).map(AnyModel::from),
        RobustPiecewise::builder()
            .threat(threat.clone())
            .pieces(2)
            .fit(&x, y, eps)
            .map(AnyModel::from),
        random_rule_ensemble(source, columns)
            .and_then(|prebuilt| prebuilt.with_threat(threat.clone()))
            .map(AnyModel::from),
        RobustMulticlass::builder().threat(threat).fit(&x, y, eps).map(AnyModel::from),
    ];
    for model in models.into_iter().filter_map(|model| outcomes.record("discrete attacks", model)) {
        exercise_model(&model, source, outcomes, &x, y);
        outcomes.record("cheapest_evasion", model.cheapest_evasion(&sparse));
        let Ok(labels) = model.predict(&x) else { continue };
        let Some(edits) =
            outcomes.record("attack_edits", model.attack_edits(&sparse, &labels, eps))
        else {
            continue;
        };
        let mut attacked = x.clone();
        for (row, edits) in edits.iter().enumerate() {
            edits.iter().for_each(|edit| attacked[(row, edit.column)] = edit.to);
        }
        // The attacked rows must be valid input, and a row whose label the attack changed must not
        // have a certified radius above ε.
        assert!(matches!(model.certified_radius(&attacked), Ok(_) | Err(Error::Overflow { .. })));
        let Ok(attacked_labels) = model.predict(&attacked) else { continue };
        for radii in
            [model.certified_radius(&x), model.certified_radius(&sparse)].into_iter().flatten()
        {
            for row in (0..y.len()).filter(|&row| attacked_labels[row] != labels[row]) {
                let (original_row, radius) = (x.row(row), radii[row]);
                assert!(
                    radius <= eps,
                    "{radius:?} > {eps:?} for {:?} after {:?}: {model:?}",
                    original_row.to_vec(),
                    edits[row]
                );
            }
        }
    }
}

/// Fuzzes `SmoothedRisk`, the remaining baselines, the synthetic distributions and `Mahalanobis`.
fn fuzz_remaining_api<F: Float>(
    source: &mut Source,
    outcomes: &Outcomes,
    x: &Array2<F>,
    y: &Array1<i8>,
    norm: Lp,
    eps: F,
) {
    let (rows, columns) = x.dim();
    if let Some(risk) =
        outcomes.record("SmoothedRisk", SmoothedRisk::new(x, y, eps, source.value()))
    {
        outcomes.assert_finite(
            "value_and_gradient",
            risk.value_and_gradient(&source.vector(columns))
                .map(|(value, gradient)| gradient.into_iter().chain([value])),
        );
        outcomes.assert_finite(
            "hessian_product",
            risk.hessian_product(&source.vector(columns), &source.vector(columns)),
        );
        outcomes
            .assert_finite("lipschitz_constant", risk.lipschitz_constant().map(|bound| [bound]));
    }
    outcomes.assert_finite(
        "separation",
        separation(x, y, norm, eps).map(|separation| {
            [
                separation.margin,
                separation.aspect_ratio,
                separation.robust_margin,
                separation.robust_aspect_ratio,
            ]
        }),
    );
    outcomes.assert_fraction("robust_error_floor", robust_error_floor(x, y, norm, eps));
    outcomes.assert_fraction(
        "PrunedNeighbours",
        PrunedNeighbours::fit(x, y, norm, eps).and_then(|model| {
            model.with_neighbours(source.mostly_valid_size(1))?.robust_error_upper_bound(x, y, eps)
        }),
    );
    let kernels = [
        Rbf::new(source.value()).map(KernelPerceptron::new),
        Polynomial::new(source.index_below(256) as u8, source.value()).map(KernelPerceptron::new),
    ];
    let fits = kernels.map(|perceptron| perceptron?.norm(norm).fit(x, y, eps));
    for model in fits.into_iter().filter_map(|fit| outcomes.record("KernelPerceptron", fit)) {
        outcomes.assert_finite("kernel scores", model.scores(x));
        outcomes.assert_fraction("kernel lower bound", model.robust_error_lower_bound(x, y, eps));
        outcomes.assert_fraction("kernel upper bound", model.robust_error_upper_bound(x, y, eps));
    }
    let distribution = GaussianPair::new(&source.vector(columns), &source.matrix(columns));
    if let Some(distribution) = outcomes.record("GaussianPair", distribution) {
        outcomes.assert_finite(
            "sample_relu",
            distribution.sample_relu::<F>(rows, 0).map(|sample| sample.0),
        );
        outcomes.assert_fraction(
            "bayes_optimum",
            distribution.bayes_optimum(norm, source.value()).map(|optimum| optimum.risk),
        );
    }
    outcomes.assert_finite(
        "Separated",
        Separated::new(columns, norm, source.value(), source.value())
            .and_then(|distribution| distribution.sample::<F>(rows, 0))
            .map(|sample| sample.0),
    );
    if let Some(norm) =
        outcomes.record("Mahalanobis", Mahalanobis::from_covariance(&source.matrix(columns)))
    {
        let (w, v) =
            (source.vector::<f64>(columns).to_vec(), source.vector::<f64>(columns).to_vec());
        assert_eq!(norm.dual_curvature(&w, &v).len(), norm.worst_direction(&w).len());
    }
}

#[test]
fn every_call_gives_a_finite_result_or_an_error_and_enough_succeed() {
    let count = std::env::var("FUZZ_CASES").map_or(200, |count| count.parse().unwrap());
    let shapes = (0_usize..20, 0_usize..5);
    let extreme_probability = prop::sample::select(vec![0.01, 0.1, 0.4, 1.0]);
    let outcomes = Outcomes::default();
    let result = TestRunner::new(seeded_config(count)).run(
        &(any::<u64>(), shapes, extreme_probability),
        |(seed, shape, extreme_probability)| {
            fuzz_case::<f64>(seed, shape, extreme_probability, &outcomes);
            fuzz_case::<f32>(seed, shape, extreme_probability, &outcomes);
            Ok(())
        },
    );
    result.unwrap();
    outcomes.assert_success_rates();
}
