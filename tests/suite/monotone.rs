//! Monotone constraints on tables that speak against them, and their check against a full grid.

use ndarray::{Array1, Array2, array};
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{
    AnyBuilder, AnyModel, Condition, Csr, Fit, FitOptions, Lp, Mahalanobis, ModelKind,
    RobustAdditive, RobustLinear, RobustMulticlass, RobustTrees, Rule, StepFunction, Threat,
};

use crate::support::{
    Rng, assert_refused, cases, compress, correlated, lp, normal, overlapping, rng,
};

const COLUMNS: usize = 5;

/// The label follows a bumpy function, in which two columns interact.
fn bumpy(rng: &mut Rng, n_rows: usize, is_binary: bool) -> (Array2<f64>, Array1<i8>) {
    let draw =
        || if is_binary { f64::from(rng.random::<bool>()) } else { (2.0 * normal(rng)).round() };
    let x = Array2::from_shape_simple_fn((n_rows, COLUMNS), draw);
    let weights = Array1::from_shape_simple_fn(COLUMNS, || normal(rng));
    let centred = &x - &x.mean_axis(ndarray::Axis(0)).unwrap();
    let label = |row: usize| {
        let z = centred.row(row);
        let score = weights.dot(&z) + 2.0 * (2.0 * z[0]).sin() + 2.0 * z[1] * z[2] + normal(rng);
        i8::from(if row < 2 { row == 0 } else { score > 0.0 })
    };
    (x, Array1::from_shape_fn(n_rows, label))
}

fn threats(is_linear: bool) -> Vec<Threat> {
    let balls = [1.0, 1.5, 2.0, 3.0, f64::INFINITY].map(|p| Threat::new(lp(p)));
    let mut threats = balls.to_vec();
    threats.extend(
        balls.iter().map(|ball| ball.clone().only_rise(0).freeze(1).range(.., -20.0, 20.0)),
    );
    threats.extend([Lp::ONE, Lp::ONE, Lp::TWO].map(|norm| Threat::new(norm).whole(..)));
    threats.extend(
        is_linear.then(|| Mahalanobis::from_covariance(&correlated(COLUMNS)).unwrap().into()),
    );
    threats
}

#[test]
fn no_rise_of_a_constrained_column_moves_a_score_the_wrong_way() {
    // A constant model obeys any constraint, so the others are counted.
    let n_moved = std::cell::RefCell::new([0; 3]);
    let inputs = (any::<u64>(), 0..3_usize, any::<bool>());
    let verdict = proptest::test_runner::TestRunner::new(cases(300)).run(
        &inputs,
        |(seed, kind, is_binary)| {
            let rng = &mut rng(seed);
            let n_rows = *[6, 60, 400].choose(rng).unwrap();
            let (mut x, y) = bumpy(rng, n_rows, is_binary);
            if kind == 2 {
                x.iter_mut().step_by(13).for_each(|value| *value = f64::NAN);
            }
            let signs = [(); COLUMNS].map(|()| *[-1.0, 0.0, 1.0, 1.0].choose(rng).unwrap());
            let [rising, falling] = [1.0, -1.0]
                .map(|sign| Vec::from_iter((0..COLUMNS).filter(|&column| signs[column] == sign)));
            let (threat, eps) = (
                threats(kind == 0).choose(rng).unwrap().clone(),
                *[0.0, 0.3, 1.0].choose(rng).unwrap(),
            );
            let options =
                FitOptions::new(threat).increasing(rising.clone()).decreasing(falling.clone());
            let options = if rng.random() { options.false_positive_rate(0.1) } else { options };
            let builder = AnyBuilder::of_kind(
                [ModelKind::Linear, ModelKind::Additive, ModelKind::Trees][kind],
            );
            let model = builder.options(&options).fit(&x, &y, eps)?;
            prop_assert!(
                model.is_increasing(rising.clone())? && model.is_decreasing(falling.clone())?
            );

            let (narrow, rows) = (model.cast::<f32>()?, x.mapv(|value| value + normal(rng)));
            let mut moved = rows.clone();
            for ((_, column), value) in moved.indexed_iter_mut() {
                *value += signs[column]
                    * f64::from(rng.random::<bool>())
                    * 10_f64.powf(rng.random_range(-3.0..1.0));
            }
            let [before, after] = [&rows, &moved].map(|x| {
                (model.scores(x).unwrap(), narrow.scores(&x.mapv(|value| value as f32)).unwrap())
            });
            for row in 0..n_rows {
                prop_assert!(
                    after.0[(row, 1)] >= before.0[(row, 1)]
                        && after.1[(row, 1)] >= before.1[(row, 1)],
                    "{model:?}"
                );
            }
            n_moved.borrow_mut()[kind] += usize::from(after.0 != before.0);
            Ok(())
        },
    );
    verdict.unwrap();
    assert!(n_moved.borrow().iter().all(|&count| count >= 25), "{n_moved:?}");
}

/// The first column's weight should be positive, so a ban on that is as good as leaving it out.
#[test]
fn a_constraint_costs_no_more_than_it_must() {
    let (x, y) = overlapping(4000, COLUMNS, 0);
    let mut blind = x.clone();
    blind.column_mut(0).fill(0.0);
    let words = |x: &Array2<f64>| x.mapv(|value| f64::from(value > 0.0));
    let edits = (Threat::new(Lp::ONE).whole(..).freeze(..2), words(&x), words(&blind));
    for (threat, x, blind) in threats(true)
        .into_iter()
        .take(10)
        .map(|threat| (threat, x.clone(), blind.clone()))
        .chain([edits])
    {
        let eps = if x[(0, 0)].fract() == 0.0 { 1.0 } else { 0.05 };
        let builder = RobustLinear::builder().threat(threat.clone());
        let error = |builder: robust_linear::Builder<f64, i8>, x: &Array2<f64>| {
            builder.fit(x, &y, eps).unwrap().report().unwrap().robust_error
        };
        let (free, without) = (error(builder.clone(), &x), error(builder.clone(), &blind));
        let (agreeing, opposed) = (
            error(builder.clone().increasing(..), &x),
            error(builder.increasing(..).decreasing(0), &x),
        );
        assert!(
            (agreeing - free).abs() < 0.006 && (opposed - without).abs() < 0.006,
            "{agreeing} for {free} and {opposed} for {without} under {threat:?}"
        );
    }
}

#[test]
fn constraints_follow_their_columns_past_empty_ones_and_the_named_class() {
    let (small, y) = overlapping(300, 2, 0);
    let mut x = Array2::zeros((300, 200));
    x.slice_mut(ndarray::s![.., 150..152]).assign(&small);
    let (offsets, indices, values) = compress(&x);
    let builder = RobustLinear::builder().positive_class(-1).increasing(150).decreasing(151);
    let model = builder.fit(&Csr::new(200, &offsets, &indices, &values), &y, 0.05).unwrap();
    assert!(model.weights()[150] == 0.0 && model.weights()[151] < 0.0, "{model:?}");
}

#[test]
fn the_check_of_trees_agrees_with_every_row_of_a_grid() {
    const VALUES: [f64; 4] = [0.0, 1.0, 2.0, f64::NAN];
    let grid = Array2::from_shape_fn((64, 3), |(row, column)| VALUES[row >> (2 * column) & 3]);
    let (rng, mut n_made_up_for) = (&mut rng(0), 0);
    for _ in 0..4000 {
        let rule = |rng: &mut Rng| {
            let test = |column| {
                let test = [Condition::at_least, Condition::below].choose(rng).unwrap()(
                    column,
                    f64::from(rng.random_range(1..3)),
                );
                rng.random_bool(0.6)
                    .then_some(test.clone())
                    .map(|test| if rng.random() { test.or_missing() } else { test })
            };
            Rule::new(
                Vec::from_iter([0, 1, 2, 1].into_iter().filter_map(test)),
                f64::from(rng.random_range(-2..=2)),
            )
        };
        let mut rules = Vec::from_iter((0..rng.random_range(0..5)).map(|_| rule(rng)));
        rules.extend(
            [1.0, 2.0].map(|at| {
                Rule::new([Condition::at_least(0, at)], f64::from(rng.random_range(0..3)))
            }),
        );
        let model = RobustTrees::from_rules(3, rules.clone(), 0.0, [0, 1]).unwrap();
        let scores = model.scores(&grid).unwrap();
        for column in 0..3 {
            let steps = (0..64)
                .filter(|&row| grid[(row, column)] < 2.0)
                .map(|row| scores[row + (1 << (2 * column))] - scores[row]);
            let truth =
                (steps.clone().all(|step| step >= 0.0), steps.clone().all(|step| step <= 0.0));
            assert_eq!(
                (model.is_increasing(column).unwrap(), model.is_decreasing(column).unwrap()),
                truth,
                "{column} of {model}"
            );
        }
        let falls = |rule: &Rule<f64>| {
            RobustTrees::from_rules(3, [rule.clone()], 0.0, [0, 1]).unwrap().is_increasing(0)
                == Ok(false)
        };
        n_made_up_for += usize::from(model.is_increasing(0).unwrap() && rules.iter().any(falls));
    }
    assert!(n_made_up_for > 300, "{n_made_up_for}");
}

#[test]
fn the_check_of_weights_and_steps_reads_them() {
    let linear = RobustLinear::from_weights(&[1.0, 0.0, -1e-300], 0.0, [0, 1]).unwrap();
    let steps = [(0, [0.0, 1.0, 1.0]), (2, [1.0, 0.0, 0.5])]
        .map(|(column, values)| StepFunction::new(column, [0.0, 1.0], values).unwrap());
    let additive = RobustAdditive::from_steps(3, steps, 0.0, [0, 1]).unwrap();
    for (model, last_falls) in [(AnyModel::from(linear), true), (additive.into(), false)] {
        assert_eq!(
            [0, 1, 2].map(|column| model.is_increasing(column).unwrap()),
            [true, true, false]
        );
        assert_eq!(
            [0, 1, 2].map(|column| model.is_decreasing(column).unwrap()),
            [false, true, last_falls]
        );
        assert_eq!((model.is_increasing(..2), model.is_increasing(..)), (Ok(true), Ok(false)));
        assert_refused(model.is_increasing(3), "names column 3");
    }
}

#[test]
fn other_models_refuse() {
    let (x, y) = overlapping(20, 2, 0);
    assert_refused(RobustAdditive::builder().increasing(0).fit_pairwise(&x, &y, 0.1), "monotone");
    assert_refused(
        RobustTrees::builder().decreasing(2).fit(&x, &y, 0.1),
        "constraint names column 2",
    );
    let head = RobustMulticlass::from_weights(&array![[0.0], [1.0]], &[0.0; 2], [0, 1]).unwrap();
    assert_refused(head.is_increasing(0), "not supported");
}
