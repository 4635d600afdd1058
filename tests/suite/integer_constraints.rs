//! Edge cases for threat models with discrete changes: integer columns (`Threat::whole`) and
//! one-hot groups (`Threat::one_hot`).
//!
//! An edit is a change to one column, and its size or cost is the change divided by the column's
//! scale. An evasion is a list of edits that changes the prediction.

use ndarray::{Array1, Array2, array};
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{
    AnyModel, Csr, Edit, Error, Lp, RobustAdditive, RobustLinear, RobustMulticlass, StepFunction,
    Threat,
};

use crate::support::{TOLERANCE, assert_refused, csr_parts, lp, n_enumerated_cases, rng};

#[test]
fn an_attack_with_just_enough_budget_lands_exactly_on_the_end_of_a_range() {
    let model =
        RobustLinear::from_weights(&[3.0, -2.0, 1.0, -0.5, 0.7, 0.1, 0.2], 0.0, [0, 1]).unwrap();
    let model = model.with_threat(Threat::new(Lp::ONE).range(.., 0.0, 1.0)).unwrap();
    let x = array![[1.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0]];
    for n_edits in 1..=7 {
        let attacked = model.attack(&x, &[1], f64::from(n_edits)).unwrap();
        assert!(attacked.iter().all(|&value| value == 0.0 || value == 1.0), "{attacked}");
        assert_eq!((attacked - &x).abs().sum(), f64::from(n_edits));
    }
}

/// Each edit has size 0.1, which no float represents exactly, yet ten edits must fit in ε = 1.
#[test]
fn edits_whose_size_is_not_representable_are_counted_exactly() {
    let threat = Threat::new(Lp::ONE).whole(..).range(.., 0.0, 1.0).scales([10.0; 12]);
    let model = RobustLinear::from_weights(&[1.0_f32; 12], -2.5, [0, 1])
        .unwrap()
        .with_threat(threat)
        .unwrap();
    let x = Array2::ones((1, 12));
    assert_eq!(model.attack_edits(&x, &[1], 1.0).unwrap()[0].len(), 10);
    assert_eq!(model.cheapest_evasion(&x).unwrap()[0].as_ref().unwrap().len(), 10);
    assert_eq!([0.99, 1.0].map(|eps| model.robust_error(&x, &[1], eps).unwrap()), [0.0, 1.0]);
}

#[test]
fn invalid_rows_and_threats_are_rejected_with_their_location() {
    let model_with = |threat: Threat| {
        RobustLinear::from_weights(&[1.0; 4], 0.0, [0, 1]).unwrap().with_threat(threat)
    };
    let threat = Threat::new(Lp::ONE).whole(0).one_hot([3, 1, 2], 1.0);
    let model = model_with(threat.clone()).unwrap();
    for (row, expected_text) in [
        ([0.5, 0.0, 0.0, 0.0], "0.5 at row 1, column 0, which the threat model limits to whole"),
        ([0.0, 0.0, 0.5, 0.0], "0.5 at row 1, column 2"),
        ([0.0, 0.0, 2.0, 0.0], "row 1, column 2, outside its range [0, 1]"),
        ([0.0, 1.0, 0.0, 1.0], "row 1 has a 1 in both column 1 and column 3"),
    ] {
        let x = array![[-7.0, 0.0, 1.0, 0.0], row];
        assert_refused(model.certified_radius(&x), expected_text);
        assert_refused(model.attack(&x, &[0, 1], 1.0), expected_text);
        assert_refused(model.cheapest_evasion(&x), expected_text);
        assert_refused(
            RobustLinear::builder().threat(threat.clone()).fit(&x, &[0, 1], 1.0),
            expected_text,
        );
        assert_refused(
            RobustAdditive::builder().threat(threat.clone()).fit_pairwise(&x, &[0, 1], 1.0),
            expected_text,
        );
        assert!(model.predict(&x).is_ok());
    }
    assert!(matches!(
        model_with(threat.clone().one_hot(2.., 1.0)),
        Err(Error::OverlappingGroups { column: 2, .. })
    ));
    assert_refused(
        model_with(Threat::default().whole(..).range(.., 0.2, 0.8)),
        "a whole column's range",
    );
    assert_refused(model_with(Threat::default().one_hot(0..2, 0.0)), "the cost of a switch");
    assert_refused(model_with(Threat::default().one_hot(2..2, 1.0)), "columns in a one-hot group");
    assert_refused(model_with(Threat::default().one_hot(2..5, 1.0)), "column 4");
    let mahalanobis = robust_linear::Mahalanobis::from_precision(&Array2::<f64>::eye(4)).unwrap();
    assert_refused(model_with(Threat::new(mahalanobis).whole(0)), "a norm other than ℓp");
}

#[test]
fn a_scale_of_one_over_an_integer_cost_gives_exactly_that_cost() {
    for cost in (1..=30).map(f64::from) {
        let linear = RobustLinear::from_weights(&[1.0; 2], -0.5, [0, 1]).unwrap();
        let stumps = [0, 1].map(|column| StepFunction::new(column, [0.5], [0.0, 1.0]).unwrap());
        let additive = RobustAdditive::from_steps(2, stumps, -0.5, [0, 1]).unwrap();
        for model in [AnyModel::from(linear), additive.into()] {
            for (lp, radius) in [(Lp::ONE, 2.0 * cost), (Lp::INFINITY, cost)] {
                let threat = Threat::new(lp).whole(..).range(.., 0.0, 1.0).scales([1.0 / cost; 2]);
                let (model, x) = (model.with_threat(threat).unwrap(), Array2::ones((1, 2)));
                assert_eq!(model.certified_radius(&x).unwrap()[0], radius);
                assert_eq!(model.attack(&x, &array![1], radius).unwrap().sum(), 0.0, "{lp} {cost}");
            }
        }
    }
}

#[test]
fn a_wide_sparse_row_gets_the_dense_results() {
    let mut n_exact = 0;
    for seed in 0..n_enumerated_cases() / 4 {
        let mut rng = rng(seed);
        let lp = lp(*[1.0, 1.0, 2.0, 3.0, f64::INFINITY].choose(&mut rng).unwrap());
        let n_distinct_scales = *[1, 3, 30].choose(&mut rng).unwrap();
        let scales: Vec<f64> =
            (0..150).map(|_| 4.0 / f64::from(4 + rng.random_range(0..n_distinct_scales))).collect();
        let first_integer_column = *[0, 70, 150].choose(&mut rng).unwrap();
        let threat =
            Threat::new(lp).scales(scales).range(.., 0.0, 2.0).whole(first_integer_column..);
        let weights = Array1::from_shape_simple_fn(150, || rng.random_range(-1.0..1.0));
        let model =
            RobustLinear::from_weights(&weights, rng.random_range(0.0..40.0), [0, 1]).unwrap();
        let model = model.with_threat(threat).unwrap();
        let dense = Array2::from_shape_simple_fn((1, 150), || f64::from(rng.random_bool(0.1)));
        let (offsets, indices, values) = csr_parts(&dense);
        let sparse = Csr::new(150, &offsets, &indices, &values);

        let radius = model.certified_radius(&sparse).unwrap()[0];
        approx::assert_relative_eq!(
            radius,
            model.certified_radius(&dense).unwrap()[0],
            max_relative = 1e-6
        );
        let score_decrease = |edits: Vec<Vec<Edit<f64>>>| {
            edits[0].iter().map(|edit| weights[edit.column] * (edit.from - edit.to)).sum::<f64>()
        };
        let [from_sparse, from_dense] =
            [model.attack_edits(&sparse, &[1], 12.5), model.attack_edits(&dense, &[1], 12.5)]
                .map(|edits| score_decrease(edits.unwrap()));
        assert!(
            !model.has_exact_certificates() || (from_sparse - from_dense).abs() < TOLERANCE,
            "case {seed}"
        );
        n_exact += u64::from(model.has_exact_certificates());
    }
    assert!(n_exact >= n_enumerated_cases() / 10, "only {n_exact} attacks were compared");
}

#[test]
fn a_weak_integer_column_does_not_affect_the_radius_set_by_a_strong_continuous_one() {
    for value in (1..200).map(|hundredths| f64::from(hundredths) / 100.0) {
        let model = RobustLinear::from_weights(&[2.7e80, 0.3], 0.0, [0, 1]).unwrap();
        let model = model.with_threat(Threat::new(Lp::ONE).whole(1)).unwrap();
        let radius = model.certified_radius(&array![[value, 0.0]]).unwrap()[0];
        approx::assert_relative_eq!(radius, value, max_relative = 1e-10);
    }
}

/// Under the reversed threat, a row's radius is the minimum ε at which an attacker could have
/// produced it from a row with the other prediction. The reference lists all 48 possible rows, and
/// computes the cost of changing each row into each other row.
#[test]
fn the_reversed_threat_finds_the_nearest_row_that_could_have_become_this_one() {
    // Column 0 is a count that can only rise, and column 1 is a count that can only fall. Columns 2
    // and 3 are a one-hot group with three levels. Column 3 can only rise, so a row at the last
    // level must stay there.
    let threat = Threat::new(Lp::ONE)
        .whole(0..2)
        .range(0..2, 0.0, 3.0)
        .only_rise([0, 3])
        .only_fall(1)
        .one_hot(2..4, 1.0);
    let levels = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
    let row =
        |index: usize| [[(index % 4) as f64, (index / 4 % 4) as f64], levels[index / 16]].concat();
    let x = Array2::from_shape_fn((48, 4), |(index, column)| row(index)[column]);
    let cost =
        |from: &[f64], to: &[f64]| match to[0] >= from[0] && to[1] <= from[1] && to[3] >= from[3] {
            true => (to[0] - from[0]) + (from[1] - to[1]) + f64::from(from[2..] != to[2..]),
            false => f64::INFINITY,
        };
    for seed in 0..100 {
        let mut rng = rng(seed);
        let weights = Array2::from_shape_simple_fn((2, 4), || rng.random_range(-1.0..1.0));
        let step_function = |column| {
            StepFunction::new(column, [0.5, 1.5], [0.0, weights[(0, column)], weights[(1, column)]])
                .unwrap()
        };
        let models: [AnyModel<f64, usize>; 3] = [
            RobustLinear::from_weights(weights.row(0), 0.1, [0, 1]).unwrap().into(),
            RobustAdditive::from_steps(4, (0..4).map(step_function), 0.1, [0, 1]).unwrap().into(),
            RobustMulticlass::from_weights(&weights, &[0.1, 0.0], [0, 1]).unwrap().into(),
        ];
        let budgets = [[0.0, 1.0], [2.0, 0.5]][seed as usize % 2];
        let threat = threat.clone().negative_budget(budgets[0]).positive_budget(budgets[1]);
        for model in models {
            let labels = model.predict(&x).unwrap();
            let radii = model.with_threat(threat.reversed()).unwrap().certified_radius(&x).unwrap();
            for observed in 0..48 {
                let origins = (0..48).filter(|&origin| labels[origin] != labels[observed]);
                let required_eps = origins
                    .map(|origin| cost(&row(origin), &row(observed)) / budgets[labels[origin]]);
                assert_eq!(
                    radii[observed],
                    required_eps.fold(f64::INFINITY, f64::min),
                    "case {seed}, row {observed}"
                );
            }
        }
    }
}

#[test]
fn thousands_of_edits_are_counted_exactly_or_reported_as_inexact() {
    let integer_threat = Threat::new(Lp::ONE).whole(..);
    // Each stump `(threshold, jump)` adds `jump` to the score if its column reaches `threshold`.
    let model = |stumps: &[(f64, f64)], intercept: f64| {
        let steps = stumps.iter().enumerate().map(|(column, &(threshold, jump))| {
            StepFunction::new(column, [threshold], [0.0, jump]).unwrap()
        });
        let model = RobustAdditive::from_steps(stumps.len(), steps, intercept, [0, 1]).unwrap();
        model.with_threat(integer_threat.clone()).unwrap()
    };
    let three_stumps = model(&[(2000.0, 10.0), (1500.0, 6.0), (1500.0, 6.0)], -11.0);
    let zeros = Array2::zeros((1, 3));
    assert!(three_stumps.has_exact_certificates());
    assert_eq!(three_stumps.certified_radius(&zeros).unwrap()[0], 3000.0);
    assert_eq!(three_stumps.attack(&zeros, &[0], 3000.0).unwrap(), array![[0.0, 1500.0, 1500.0]]);

    // With powers of 2, every subset of the stumps has a different total cost and total jump, which
    // gives too many combinations to solve exactly.
    let powers: Vec<_> = (0..30).map(|power| (2_f64.powi(power), 2_f64.powi(power))).collect();
    assert!(!model(&powers, -1e8).has_exact_certificates());
}

#[test]
fn a_row_on_the_boundary_has_an_evasion() {
    for lp in [Lp::ONE, Lp::TWO, Lp::new(3.0).unwrap(), Lp::INFINITY] {
        for scale in [1e-30, 1.0, 1e30] {
            let threat = Threat::new(lp).whole(..).scales([scale]);
            let model = RobustLinear::from_weights(&[1.0], -1.0, [0, 1])
                .unwrap()
                .with_threat(threat)
                .unwrap();
            let edits = model.cheapest_evasion(&array![[1.0]]).unwrap().remove(0).unwrap();
            assert_eq!((edits.len(), edits[0].to), (1, 0.0), "{lp} {scale}");
        }
    }
}

/// The model has 2²⁶ columns, so the test would be very slow if a constraint were stored for each
/// column.
#[test]
fn constraints_work_on_a_model_with_millions_of_columns() {
    const LAST: usize = (1 << 26) - 1;
    let step = |column| StepFunction::new(column, [2.5], [0.0, 1.0]).unwrap();
    let model =
        RobustAdditive::from_steps(LAST + 1, [5, LAST - 9, LAST].map(step), -0.5, [0, 1]).unwrap();
    let threat =
        Threat::new(Lp::INFINITY).freeze(..LAST - 9).whole(LAST).one_hot([7, LAST - 1], 1.0);
    let zeros = Csr::<f64>::new(LAST + 1, &[0, 0], &[], &[]);
    let radius =
        |threat: Threat| model.with_threat(threat).unwrap().certified_radius(&zeros).unwrap()[0];
    assert!((radius(threat.clone()) - 2.5).abs() < 1e-9);
    assert_eq!(radius(threat.clone().range(LAST - 20..LAST - 1, 0.0, 2.0)), 3.0);
    assert_eq!(radius(threat.only_fall(LAST - 9..)), f64::INFINITY);
}
