//! Every public entry point, with arbitrary shapes and floats, gives a finite result or a typed
//! error. A fair share of each one's calls must succeed, or refusing everything would pass.

mod files;
mod models;
mod outcomes;
mod source;

use models::{additive_models, given_rules, multiclass_models, piecewise_models, tree_models};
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

use crate::support::{cases, compress, parameters};

fn use_model<F: Float>(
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
    outcomes.finite("scores", model.scores(x));
    let stored = |attacked: Array2<F>| {
        assert_eq!(attacked.mapv(F::is_nan), x.mapv(F::is_nan));
        attacked.into_iter().filter(|value| !value.is_nan())
    };
    outcomes
        .finite("attack", model.attack(x, y, eps).map(|attacked| Vec::from_iter(stored(attacked))));
    let labels = outcomes.record("predict", model.predict(x));
    assert!(labels.into_iter().flatten().all(|label| model.classes().contains(&label)));
    let radii = outcomes.record("certified_radius", model.certified_radius(x));
    assert!(radii.into_iter().flatten().all(|radius| radius >= F::zero()));
    outcomes.share("clean_error", model.clean_error(x, y));
    outcomes
        .share("robust_curve", model.robust_curve(x, y).and_then(|curve| curve.at(source.value())));
    outcomes.share(
        "evaluate",
        model
            .evaluate(x, y, eps)
            .and_then(|evaluation| evaluation.positive().robust_error_bound(source.value())),
    );
    let rate = source.value();
    outcomes.share("roc_curve", model.roc_curve(x, y, eps).map(|curve| curve.area()));
    outcomes.record("is_increasing", model.is_increasing(..));
    let mut moved = None;
    match model {
        AnyModel::Linear(model) => {
            let truth = GaussianPair::isotropic(&source.vector(x.ncols()));
            outcomes.share("robust_risk", truth.and_then(|truth| truth.robust_risk(model, eps)));
            moved = Some(model.with_false_positive_rate(x, y, rate).map(AnyModel::from));
        }
        AnyModel::Additive(model) => {
            outcomes.finite("importances", model.importances(x));
            moved = Some(model.with_false_positive_rate(x, y, rate).map(AnyModel::from));
        }
        AnyModel::Trees(model) => {
            assert_eq!(model.to_string().lines().count(), 1 + model.rules().len());
            moved = Some(model.with_false_positive_rate(x, y, rate).map(AnyModel::from));
        }
        AnyModel::Piecewise(model) if model.classes().len() == 2 => {
            moved = Some(model.with_false_positive_rate(x, y, rate).map(AnyModel::from));
        }
        _ => {}
    }
    outcomes.record("nearest_rival", model.nearest_rival(x));
    if let Some(moved) = moved {
        outcomes.finite("with_false_positive_rate", moved.map(|moved| parameters(&moved)));
    }
    outcomes.finite("cast", model.cast::<f32>().map(|cast| parameters(&cast)));
    let shares = |all: Vec<Explanation<F, i8>>| {
        all.into_iter().flat_map(|why| why.contributions).map(|(_, share)| share)
    };
    outcomes.finite("explain", model.explain(x, x).map(|all| Vec::from_iter(shares(all))));
    if let Some(calibrated) = outcomes.record("calibrate", Calibrated::fit(model.clone(), x, y)) {
        let attacked =
            model.attack(x, y, eps).and_then(|attacked| calibrated.probabilities(&attacked));
        let range = outcomes.record("probability_range", calibrated.probability_range(x, eps));
        if let (Some([lows, highs]), Ok(attacked)) = (range, attacked) {
            for ((&low, found), &high) in lows.iter().zip(attacked).zip(&highs) {
                assert!(
                    [F::zero(), low, found, high, F::one()].is_sorted(),
                    "{low}, {found}, {high} at {eps} in {x}: {calibrated:?}"
                );
            }
        }
    }
    assert_eq!(
        parameters(&AnyModel::<F, i8>::from_json(&model.to_json().unwrap()).unwrap()),
        parameters(model)
    );
}

fn drive<F: Float>(seed: u64, (rows, columns): (usize, usize), wildness: f64, outcomes: &Outcomes) {
    let source = &mut Source::new::<F>(seed, wildness);
    let x = Array2::from_shape_simple_fn((rows, columns), || source.signed::<F>());
    let y: Array1<i8> = (0..source.about(rows)).map(|_| source.below(2) as i8).collect();
    let (eps, threat, norm) = (source.signed::<F>().abs(), source.threat(columns), source.lp());

    let mut builder =
        RobustLinear::builder().threat(threat.clone()).intercept(source.below(3) > 0).seed(seed);
    let given = RobustLinear::from_weights(&source.vector(columns), source.signed(), [0, 1]);
    builder = match (source.below(11), &given) {
        (0, _) => builder.paper(),
        (1, _) => builder.bandwidth(Bandwidth::Fixed(source.value())).smoothing(Sigmoid),
        (2, _) => builder.bandwidth(Bandwidth::Scaled(source.value())).tolerance(source.value()),
        (3, _) => {
            builder.sample_weights(&source.vector::<F>(rows).abs()).balanced(source.below(2) == 0)
        }
        (4, Ok(given)) => builder.warm_start(given),
        (5, _) => {
            builder.starts([0, 1, usize::MAX][source.below(3)]).class_weight(1, source.value())
        }
        (6, _) => builder.false_positive_rate(source.value()).positive_class(0),
        (7, _) => builder.false_positive_rate(0.2).decreasing(0),
        (8, _) => builder.increasing(..).class_budget(0, source.value()),
        _ => builder,
    };
    let offsets: Vec<usize> = (0..=rows).map(|row| source.about(row)).collect();
    let (indices, values): (Vec<usize>, _) = (
        (0..rows).map(|_| source.below(columns.max(1))).collect(),
        source.vector::<F>(rows).to_vec(),
    );
    let sparse = Csr::new(columns, &offsets, &indices, &values);
    let convex = if source.below(2) == 0 {
        ConvexTraining::hinge()
    } else {
        ConvexTraining::logistic().ridge(source.value())
    };
    let perceptron =
        Perceptron::new().norm(norm).epochs(source.about(3)).averaged(true).intercept(true);
    let choice = builder.cross_validate(&x, &y, eps, &[Bandwidth::Auto], source.about(2));
    let fits = [
        ("fit", builder.fit(&x, &y, eps)),
        ("sparse fit", builder.fit(&sparse, &y, eps)),
        ("cross_validate", choice.map(|choice| choice.model)),
        ("with_threat", given.and_then(|given| given.with_threat(threat.clone()))),
        ("convex training", convex.threat(threat).fit(&x, &y, eps)),
        ("perceptron", perceptron.fit(&x, &y, eps).map(|fit| fit.model)),
        ("hard_margin", hard_margin(&x, &y, norm, eps)),
    ];
    let path = outcomes.record("path", builder.path(&x, &y, &[eps, F::zero(), source.value()]));
    let models = fits.into_iter().filter_map(|(call, fit)| outcomes.record(call, fit));
    for model in models.chain(path.into_iter().flatten()) {
        use_model(&model.into(), source, outcomes, &x, &y);
    }
    for model in additive_models(source, outcomes, (&x, &sparse, &y), eps) {
        use_model(&model.into(), source, outcomes, &x, &y);
    }
    let grades: Array1<i8> = (0..source.about(rows)).map(|_| source.below(4) as i8).collect();
    for model in multiclass_models(source, outcomes, (&x, &sparse, &grades), eps) {
        use_model(&model, source, outcomes, &x, &grades);
    }
    let labels = if source.below(2) == 0 { &y } else { &grades };
    for model in piecewise_models(source, outcomes, (&x, &sparse, labels), eps) {
        use_model(&model.into(), source, outcomes, &x, labels);
    }
    let with_gaps = x.mapv(|value| if source.below(8) == 0 { F::nan() } else { value });
    for model in tree_models(source, outcomes, (&with_gaps, &sparse, labels), eps) {
        use_model(&model, source, outcomes, &with_gaps, labels);
    }
    drive_whole_moves::<F>(source, outcomes, &y, columns + 2);
    drive_the_rest(source, outcomes, &x, &y, norm, eps);
}

/// The first two columns are a one-hot group, the next is continuous, and the others are whole.
fn drive_whole_moves<F: Float>(
    source: &mut Source,
    outcomes: &Outcomes,
    y: &Array1<i8>,
    columns: usize,
) {
    let x = Array2::from_shape_fn((y.len(), columns), |(row, column)| match column {
        0 | 1 => F::from(u8::from(row % 3 == column)).unwrap(),
        _ if source.below(2) == 0 => F::zero(),
        2 => source.signed(),
        _ => source.signed::<F>().round(),
    });
    let (offsets, indices, values) = compress(&x);
    let sparse = Csr::new(columns, &offsets, &indices, &values);
    let cost = if source.below(2) == 0 { 1.0 } else { source.value() };
    let threat = source.threat(columns).one_hot(0..2, cost).whole(columns.min(3)..);
    let eps = source.value();
    let given = RobustLinear::from_weights(&source.vector(columns), source.signed(), [0, 1]);
    let models = [
        given.and_then(|given| given.with_threat(threat.clone())).map(AnyModel::from),
        RobustLinear::builder().threat(threat.clone()).fit(&sparse, y, eps).map(AnyModel::from),
        RobustAdditive::builder().threat(threat.clone()).fit(&x, y, eps).map(AnyModel::from),
        RobustPiecewise::builder()
            .threat(threat.clone())
            .pieces(2)
            .fit(&x, y, eps)
            .map(AnyModel::from),
        given_rules(source, columns)
            .and_then(|given| given.with_threat(threat.clone()))
            .map(AnyModel::from),
        RobustMulticlass::builder().threat(threat).fit(&x, y, eps).map(AnyModel::from),
    ];
    for model in models.into_iter().filter_map(|model| outcomes.record("whole moves", model)) {
        use_model(&model, source, outcomes, &x, y);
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
        // The rows are valid, and no certificate covers one that the attack has flipped.
        assert!(matches!(model.certified_radius(&attacked), Ok(_) | Err(Error::Overflow { .. })));
        let Ok(after) = model.predict(&attacked) else { continue };
        for radii in
            [model.certified_radius(&x), model.certified_radius(&sparse)].into_iter().flatten()
        {
            for row in (0..y.len()).filter(|&row| after[row] != labels[row]) {
                let (before, radius) = (x.row(row), radii[row]);
                assert!(
                    radius <= eps,
                    "{radius:?} > {eps:?} for {:?} after {:?}: {model:?}",
                    before.to_vec(),
                    edits[row]
                );
            }
        }
    }
}

fn drive_the_rest<F: Float>(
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
        outcomes.finite(
            "value_and_gradient",
            risk.value_and_gradient(&source.vector(columns))
                .map(|(value, gradient)| gradient.into_iter().chain([value])),
        );
        outcomes.finite(
            "hessian_product",
            risk.hessian_product(&source.vector(columns), &source.vector(columns)),
        );
        outcomes.finite("lipschitz_constant", risk.lipschitz_constant().map(|bound| [bound]));
    }
    outcomes.finite(
        "separation",
        separation(x, y, norm, eps).map(|found| {
            [found.margin, found.aspect_ratio, found.robust_margin, found.robust_aspect_ratio]
        }),
    );
    outcomes.share("robust_error_floor", robust_error_floor(x, y, norm, eps));
    outcomes.share(
        "PrunedNeighbours",
        PrunedNeighbours::fit(x, y, norm, eps).and_then(|model| {
            model.with_neighbours(source.about(1))?.robust_error_upper_bound(x, y, eps)
        }),
    );
    let kernels = [
        Rbf::new(source.value()).map(KernelPerceptron::new),
        Polynomial::new(source.below(256) as u8, source.value()).map(KernelPerceptron::new),
    ];
    let fits = kernels.map(|perceptron| perceptron?.norm(norm).fit(x, y, eps));
    for model in fits.into_iter().filter_map(|fit| outcomes.record("KernelPerceptron", fit)) {
        outcomes.finite("kernel scores", model.scores(x));
        outcomes.share("kernel lower bound", model.robust_error_lower_bound(x, y, eps));
        outcomes.share("kernel upper bound", model.robust_error_upper_bound(x, y, eps));
    }
    let truth = GaussianPair::new(&source.vector(columns), &source.matrix(columns));
    if let Some(truth) = outcomes.record("GaussianPair", truth) {
        outcomes.finite("sample_relu", truth.sample_relu::<F>(rows, 0).map(|sample| sample.0));
        outcomes.share(
            "bayes_optimum",
            truth.bayes_optimum(norm, source.value()).map(|optimum| optimum.risk),
        );
    }
    outcomes.finite(
        "Separated",
        Separated::new(columns, norm, source.value(), source.value())
            .and_then(|truth| truth.sample::<F>(rows, 0))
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
fn results_are_finite_or_errors_and_a_fair_share_succeed() {
    let count = std::env::var("FUZZ_CASES").map_or(200, |count| count.parse().unwrap());
    let shapes = (0_usize..20, 0_usize..5);
    let wildness = prop::sample::select(vec![0.01, 0.1, 0.4, 1.0]);
    let outcomes = Outcomes::default();
    let verdict = TestRunner::new(cases(count)).run(
        &(any::<u64>(), shapes, wildness),
        |(seed, shape, wildness)| {
            drive::<f64>(seed, shape, wildness, &outcomes);
            drive::<f32>(seed, shape, wildness, &outcomes);
            Ok(())
        },
    );
    verdict.unwrap();
    outcomes.assert_fair_shares();
}
