//! Models of each kind, fitted with arbitrary options or built from arbitrary numbers.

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
    let builder = match source.below(6) {
        0 => builder.smoothed_finish(source.below(2) == 0).max_iterations(source.about(50)),
        1 => builder.sample_weights(&source.vector::<F>(rows).abs()).balanced(source.below(2) == 0),
        2 => builder.class_weight(1, source.value()),
        3 => builder.false_positive_rate(0.2).increasing(0),
        _ => builder,
    };
    let stump = |_| {
        let column = source.below(columns.max(1));
        StepFunction::new(column, source.vector::<F>(1).to_vec(), source.vector(2).to_vec())
    };
    let given = (0..3).map(stump).collect::<Result<Vec<_>>>().and_then(|stumps| {
        RobustAdditive::from_steps(columns, stumps, source.signed(), [0, 1])?.with_threat(threat)
    });
    let fits = [
        ("additive fit", builder.fit(x, y, eps)),
        ("sparse additive fit", builder.fit(sparse, y, eps)),
        ("from_steps", given),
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
    let threat = threat_for_classes(source, columns);
    let builder = RobustMulticlass::builder().threat(threat.clone()).intercept(source.below(4) > 0);
    let builder = match source.below(7) {
        0 => builder.smoothed_finish(source.below(2) == 0).max_iterations(source.about(50)),
        1 => builder.sample_weights(&source.vector::<F>(rows).abs()).balanced(source.below(2) == 0),
        2 => builder.class_weight(1, source.value()),
        3 => builder.bandwidth(Bandwidth::Fixed(source.value())),
        _ => builder,
    };
    let weights = Array2::from_shape_simple_fn((source.about(4), columns), || source.signed());
    let given = RobustMulticlass::from_weights(&weights, &source.vector(4), 0..4);
    let linear = RobustLinear::builder().threat(threat.clone());
    let additive = RobustAdditive::builder().threat(threat.clone());
    let fits = [
        ("head fit", builder.fit(x, y, eps).map(AnyModel::from)),
        ("sparse head fit", builder.fit(sparse, y, eps).map(AnyModel::from)),
        ("wrapped head", given.and_then(|head| head.with_threat(threat)).map(AnyModel::from)),
        ("linear pairs", linear.fit_pairwise(sparse, y, eps).map(AnyModel::from)),
        ("additive pairs", additive.fit_pairwise(x, y, eps).map(AnyModel::from)),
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
    let threat = threat_for_classes(source, columns);
    let builder = RobustPiecewise::builder().threat(threat.clone());
    let builder = match source.below(6) {
        0 => builder.max_pieces([0, 2, usize::MAX][source.below(3)]),
        1 => builder.sample_weights(&source.vector::<F>(rows).abs()).pieces(3),
        2 => builder.class_weight(1, source.value()).max_pieces(2),
        3 => builder.false_positive_rate(0.2).pieces(1 + source.below(2)),
        _ => builder.pieces([2, 3, usize::MAX][source.below(3)]),
    };
    let given = match source.below(2) {
        0 => RobustPiecewise::from_prototypes(x, y),
        _ => RobustPiecewise::from_weights(x, &source.vector(rows), y),
    };
    let fits = [
        (
            "piecewise fit",
            if source.below(2) == 0 { builder.fit(x, y, eps) } else { builder.fit(sparse, y, eps) },
        ),
        ("wrapped pieces", given.and_then(|given| given.with_threat(threat))),
    ];
    fits.into_iter().filter_map(|(call, fit)| outcomes.record(call, fit)).collect()
}

pub fn given_rules<F: Float>(source: &mut Source, columns: usize) -> Result<RobustTrees<F, i8>> {
    let condition = |source: &mut Source| {
        let column = source.below(columns.max(1));
        match source.below(8) {
            0 => Condition::missing(column),
            1 => Condition::at_least(column, source.signed()).or_missing(),
            2..5 => Condition::at_least(column, source.value()),
            _ => Condition::below(column, source.signed()),
        }
    };
    let rule = |_| {
        Rule::new(Vec::from_iter((0..source.below(4)).map(|_| condition(source))), source.signed())
    };
    RobustTrees::from_rules(columns, Vec::from_iter((0..4).map(rule)), source.signed(), [0, 1])
}

pub fn tree_models<F: Float>(
    source: &mut Source,
    outcomes: &Outcomes,
    (x, sparse, y): (&Array2<F>, &Csr<'_, F>, &Array1<i8>),
    eps: F,
) -> Vec<AnyModel<F, i8>> {
    let (rows, columns) = x.dim();
    let threat = threat_for_classes(source, columns);
    let builder = RobustTrees::builder()
        .threat(threat.clone())
        .max_rules([1, 2, usize::MAX][source.below(3)]);
    let builder = match source.below(6) {
        0 => builder.max_depth([0, 1, usize::MAX][source.below(3)]),
        1 => builder.sample_weights(&source.vector::<F>(rows).abs()).balanced(source.below(2) == 0),
        2 => builder.class_weight(1, source.value()),
        3 => builder.false_positive_rate(0.2).increasing(0),
        _ => builder,
    };
    let fit = match source.below(3) {
        0 => builder.fit(x, y, eps).map(AnyModel::from),
        1 => builder.fit_pairwise(x, y, eps).map(AnyModel::from),
        _ => builder.fit_pairwise(sparse, y, eps).map(AnyModel::from),
    };
    let given = given_rules(source, columns).and_then(|given| given.with_threat(threat));
    let fits = [("fit of rules", fit), ("from_rules", given.map(AnyModel::from))];
    fits.into_iter().filter_map(|(call, fit)| outcomes.record(call, fit)).collect()
}

/// More than two classes refuse most random threats, so half of these are plain balls.
fn threat_for_classes(source: &mut Source, columns: usize) -> Threat {
    if source.below(2) == 0 { source.threat(columns) } else { source.lp().into() }
}
