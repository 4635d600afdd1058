//! Models of each kind for the fuzz test, fitted with random options or built from random numbers.
//!
//! Each `*_models` function draws its random inputs from `source`, whose numbers and sizes are
//! occasionally invalid on purpose. It fits on the dense table `x` or on the `sparse` one, records
//! in `outcomes` which attempts succeeded, and returns the models from those attempts.

use ndarray::{Array1, Array2};
use robust_linear::{
    AnyModel, Bandwidth, Condition, Csr, Float, Result, RobustAdditive, RobustLinear,
    RobustMulticlass, RobustPiecewise, RobustTrees, Rule, StepFunction, Threat,
};

use super::outcomes::Outcomes;
use super::source::Source;

pub fn additive_models<F: Float>(
    source: &mut Source,
    outcomes: &Outcomes,
    (x, sparse, y): (&Array2<F>, &Csr<'_, F>, &Array1<i8>),
    eps: F,
) -> Vec<RobustAdditive<F, i8>> {
    let (rows, columns) = x.dim();
    let threat = source.threat(columns);
    let builder = RobustAdditive::builder().threat(threat.clone());
    let builder = match source.index_below(6) {
        0 => builder
            .smoothed_finish(source.index_below(2) == 0)
            .max_iterations(source.mostly_valid_size(50)),
        1 => builder
            .sample_weights(&source.vector::<F>(rows).abs())
            .balanced(source.index_below(2) == 0),
        2 => builder.class_weight(1, source.value()),
        3 => builder.false_positive_rate(0.2).increasing(0),
        _ => builder,
    };
    let stump = |_| {
        let column = source.index_below(columns.max(1));
        StepFunction::new(column, source.vector::<F>(1).to_vec(), source.vector(2).to_vec())
    };
    let prebuilt = (0..3).map(stump).collect::<Result<Vec<_>>>().and_then(|stumps| {
        RobustAdditive::from_steps(columns, stumps, source.signed_value(), [0, 1])?
            .with_threat(threat)
    });
    let fits = [
        ("additive fit", builder.fit(x, y, eps)),
        ("sparse additive fit", builder.fit(sparse, y, eps)),
        ("from_steps", prebuilt),
    ];
    fits.into_iter().filter_map(|(call, fit)| outcomes.record(call, fit)).collect()
}

pub fn multiclass_models<F: Float>(
    source: &mut Source,
    outcomes: &Outcomes,
    (x, sparse, y): (&Array2<F>, &Csr<'_, F>, &Array1<i8>),
    eps: F,
) -> Vec<AnyModel<F, i8>> {
    let (rows, columns) = x.dim();
    let threat = multiclass_threat(source, columns);
    let builder =
        RobustMulticlass::builder().threat(threat.clone()).intercept(source.index_below(4) > 0);
    let builder = match source.index_below(7) {
        0 => builder
            .smoothed_finish(source.index_below(2) == 0)
            .max_iterations(source.mostly_valid_size(50)),
        1 => builder
            .sample_weights(&source.vector::<F>(rows).abs())
            .balanced(source.index_below(2) == 0),
        2 => builder.class_weight(1, source.value()),
        3 => builder.bandwidth(Bandwidth::Fixed(source.value())),
        _ => builder,
    };
    let weights = Array2::from_shape_simple_fn((source.mostly_valid_size(4), columns), || {
        source.signed_value()
    });
    let prebuilt = RobustMulticlass::from_weights(&weights, &source.vector(4), 0..4);
    let linear = RobustLinear::builder().threat(threat.clone());
    let additive = RobustAdditive::builder().threat(threat.clone());
    let fits = [
        ("multiclass fit", builder.fit(x, y, eps).map(AnyModel::from)),
        ("sparse multiclass fit", builder.fit(sparse, y, eps).map(AnyModel::from)),
        (
            "prebuilt multiclass",
            prebuilt.and_then(|model| model.with_threat(threat)).map(AnyModel::from),
        ),
        ("one-vs-one linear fit", linear.fit_pairwise(sparse, y, eps).map(AnyModel::from)),
        ("one-vs-one additive fit", additive.fit_pairwise(x, y, eps).map(AnyModel::from)),
    ];
    fits.into_iter().filter_map(|(call, fit)| outcomes.record(call, fit)).collect()
}

pub fn piecewise_models<F: Float>(
    source: &mut Source,
    outcomes: &Outcomes,
    (x, sparse, y): (&Array2<F>, &Csr<'_, F>, &Array1<i8>),
    eps: F,
) -> Vec<RobustPiecewise<F, i8>> {
    let (rows, columns) = x.dim();
    let threat = multiclass_threat(source, columns);
    let builder = RobustPiecewise::builder().threat(threat.clone());
    let builder = match source.index_below(6) {
        0 => builder.max_pieces([0, 2, usize::MAX][source.index_below(3)]),
        1 => builder.sample_weights(&source.vector::<F>(rows).abs()).pieces(3),
        2 => builder.class_weight(1, source.value()).max_pieces(2),
        3 => builder.false_positive_rate(0.2).pieces(1 + source.index_below(2)),
        _ => builder.pieces([2, 3, usize::MAX][source.index_below(3)]),
    };
    let prebuilt = match source.index_below(2) {
        0 => RobustPiecewise::from_prototypes(x, y),
        _ => RobustPiecewise::from_weights(x, &source.vector(rows), y),
    };
    let fits = [
        (
            "piecewise fit",
            if source.index_below(2) == 0 {
                builder.fit(x, y, eps)
            } else {
                builder.fit(sparse, y, eps)
            },
        ),
        ("prebuilt piecewise", prebuilt.and_then(|prebuilt| prebuilt.with_threat(threat))),
    ];
    fits.into_iter().filter_map(|(call, fit)| outcomes.record(call, fit)).collect()
}

/// Builds a tree ensemble from four random rules, each with up to three conditions.
pub fn random_rule_ensemble<F: Float>(
    source: &mut Source,
    columns: usize,
) -> Result<RobustTrees<F, i8>> {
    let condition = |source: &mut Source| {
        let column = source.index_below(columns.max(1));
        match source.index_below(8) {
            0 => Condition::missing(column),
            1 => Condition::at_least(column, source.signed_value()).or_missing(),
            2..5 => Condition::at_least(column, source.value()),
            _ => Condition::below(column, source.signed_value()),
        }
    };
    let rule = |_| {
        Rule::new(
            Vec::from_iter((0..source.index_below(4)).map(|_| condition(source))),
            source.signed_value(),
        )
    };
    RobustTrees::from_rules(
        columns,
        Vec::from_iter((0..4).map(rule)),
        source.signed_value(),
        [0, 1],
    )
}

pub fn tree_models<F: Float>(
    source: &mut Source,
    outcomes: &Outcomes,
    (x, sparse, y): (&Array2<F>, &Csr<'_, F>, &Array1<i8>),
    eps: F,
) -> Vec<AnyModel<F, i8>> {
    let (rows, columns) = x.dim();
    let threat = multiclass_threat(source, columns);
    let builder = RobustTrees::builder()
        .threat(threat.clone())
        .max_rules([1, 2, usize::MAX][source.index_below(3)]);
    let builder = match source.index_below(6) {
        0 => builder.max_depth([0, 1, usize::MAX][source.index_below(3)]),
        1 => builder
            .sample_weights(&source.vector::<F>(rows).abs())
            .balanced(source.index_below(2) == 0),
        2 => builder.class_weight(1, source.value()),
        3 => builder.false_positive_rate(0.2).increasing(0),
        _ => builder,
    };
    let fit = match source.index_below(3) {
        0 => builder.fit(x, y, eps).map(AnyModel::from),
        1 => builder.fit_pairwise(x, y, eps).map(AnyModel::from),
        _ => builder.fit_pairwise(sparse, y, eps).map(AnyModel::from),
    };
    let prebuilt =
        random_rule_ensemble(source, columns).and_then(|prebuilt| prebuilt.with_threat(threat));
    let fits = [("tree ensemble fit", fit), ("from_rules", prebuilt.map(AnyModel::from))];
    fits.into_iter().filter_map(|(call, fit)| outcomes.record(call, fit)).collect()
}

/// Returns a random threat model. Half of the time it is an ℓp ball with no constraints, because
/// models with more than two classes refuse most other random threat models.
fn multiclass_threat(source: &mut Source, columns: usize) -> Threat {
    if source.index_below(2) == 0 { source.threat(columns) } else { source.lp().into() }
}
