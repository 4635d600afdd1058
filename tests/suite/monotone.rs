//! Monotone constraints. Fits must satisfy them even where the data contradict them, and
//! `is_increasing` and `is_decreasing` must agree with brute force on a grid.

use ndarray::{Array1, Array2, array};
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{
    AnyBuilder, AnyModel, Condition, Csr, Fit, FitOptions, Lp, Mahalanobis, ModelKind,
    RobustAdditive, RobustLinear, RobustMulticlass, RobustTrees, Rule, StepFunction, Threat,
};

use crate::support::{
    Rng, assert_refused, correlated_covariance, csr_parts, lp, normal, overlapping, rng,
    seeded_config,
};

const COLUMNS: usize = 5;

/// Generates integer or binary columns, with labels from a noisy, non-monotone function in which
/// two columns interact. The first two rows have fixed labels, so that both classes occur.
fn non_monotone_table(rng: &mut Rng, n_rows: usize, is_binary: bool) -> (Array2<f64>, Array1<i8>) {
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

/// Returns the threat models to test: five ℓp balls, the same balls with constraints, integer
/// changes and, for a linear model only, a Mahalanobis norm.
fn threats(is_linear: bool) -> Vec<Threat> {
    let balls = [1.0, 1.5, 2.0, 3.0, f64::INFINITY].map(|p| Threat::new(lp(p)));
    let mut threats = balls.to_vec();
    threats.extend(
        balls.iter().map(|ball| ball.clone().only_rise(0).freeze(1).range(.., -20.0, 20.0)),
    );
    // ℓ1 is listed twice, so that a random choice picks it more often.
    threats.extend([Lp::ONE, Lp::ONE, Lp::TWO].map(|norm| Threat::new(norm).whole(..)));
    threats
        .extend(is_linear.then(|| {
            Mahalanobis::from_covariance(&correlated_covariance(COLUMNS)).unwrap().into()
        }));
    threats
}

#[test]
fn fitted_scores_are_monotone_in_the_constrained_columns() {
    // A constant model satisfies any constraint, so count, for each kind of model, the cases in
    // which some score changed.
    let n_changed = std::cell::RefCell::new([0; 3]);
    let inputs = (any::<u64>(), 0..3_usize, any::<bool>());
    let result = proptest::test_runner::TestRunner::new(seeded_config(300)).run(
        &inputs,
        |(seed, kind, is_binary)| {
            let rng = &mut rng(seed);
            let n_rows = *[6, 60, 400].choose(rng).unwrap();
            let (mut x, y) = non_monotone_table(rng, n_rows, is_binary);
            // Kind 2 is the tree ensemble, the only kind that accepts missing values.
            if kind == 2 {
                x.iter_mut().step_by(13).for_each(|value| *value = f64::NAN);
            }
            // Each column's constraint: −1 for decreasing, 0 for none and 1 for increasing.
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

            // Move values only in the directions that raise the score. The positive class's score
            // must then not fall, in `f64` or in `f32`.
            let (model_f32, rows) = (model.cast::<f32>()?, x.mapv(|value| value + normal(rng)));
            let mut moved = rows.clone();
            for ((_, column), value) in moved.indexed_iter_mut() {
                *value += signs[column]
                    * f64::from(rng.random::<bool>())
                    * 10_f64.powf(rng.random_range(-3.0..1.0));
            }
            let [(before, before_f32), (after, after_f32)] = [&rows, &moved].map(|x| {
                (model.scores(x).unwrap(), model_f32.scores(&x.mapv(|value| value as f32)).unwrap())
            });
            for row in 0..n_rows {
                prop_assert!(
                    after[(row, 1)] >= before[(row, 1)]
                        && after_f32[(row, 1)] >= before_f32[(row, 1)],
                    "{model:?}"
                );
            }
            n_changed.borrow_mut()[kind] += usize::from(after != before);
            Ok(())
        },
    );
    result.unwrap();
    assert!(n_changed.borrow().iter().all(|&count| count >= 25), "{n_changed:?}");
}

/// The best weight for every column of this table is positive. Requiring the score to increase in
/// every column should therefore not raise the error. Requiring it to both increase and decrease in
/// column 0 forces that weight to 0, which should give the same error as removing the column.
#[test]
fn a_constrained_fit_matches_the_equivalent_unconstrained_fit() {
    let (x, y) = overlapping(4000, COLUMNS, 0);
    let mut x_ablated = x.clone();
    x_ablated.column_mut(0).fill(0.0);
    let binarise = |x: &Array2<f64>| x.mapv(|value| f64::from(value > 0.0));
    let binary_case =
        (Threat::new(Lp::ONE).whole(..).freeze(..2), binarise(&x), binarise(&x_ablated));
    // The first ten threats are the ℓp balls, with and without constraints.
    for (threat, x, x_ablated) in threats(true)
        .into_iter()
        .take(10)
        .map(|threat| (threat, x.clone(), x_ablated.clone()))
        .chain([binary_case])
    {
        // Only the binary table holds integers, and an integer change needs ε ≥ 1.
        let eps = if x[(0, 0)].fract() == 0.0 { 1.0 } else { 0.05 };
        let builder = RobustLinear::builder().threat(threat.clone());
        let error = |builder: robust_linear::Builder<f64, i8>, x: &Array2<f64>| {
            builder.fit(x, &y, eps).unwrap().report().unwrap().robust_error
        };
        let (unconstrained, ablated) =
            (error(builder.clone(), &x), error(builder.clone(), &x_ablated));
        let (all_increasing, zero_weight) = (
            error(builder.clone().increasing(..), &x),
            error(builder.increasing(..).decreasing(0), &x),
        );
        assert!(
            (all_increasing - unconstrained).abs() < 0.006 && (zero_weight - ablated).abs() < 0.006,
            "{all_increasing} for {unconstrained} and {zero_weight} for {ablated} under {threat:?}"
        );
    }
}

#[test]
fn constraints_hold_with_empty_sparse_columns_and_a_named_positive_class() {
    let (small, y) = overlapping(300, 2, 0);
    let mut x = Array2::zeros((300, 200));
    x.slice_mut(ndarray::s![.., 150..152]).assign(&small);
    let (offsets, indices, values) = csr_parts(&x);
    // Both columns are higher in class 1. With −1 as the positive class, their best weights are
    // negative, which only the constraint on column 151 allows.
    let builder = RobustLinear::builder().positive_class(-1).increasing(150).decreasing(151);
    let model = builder.fit(&Csr::new(200, &offsets, &indices, &values), &y, 0.05).unwrap();
    assert!(model.weights()[150] == 0.0 && model.weights()[151] < 0.0, "{model:?}");
}

#[test]
fn the_monotonicity_check_of_trees_matches_brute_force_on_a_grid() {
    const VALUES: [f64; 4] = [0.0, 1.0, 2.0, f64::NAN];
    // Every combination of three `VALUES`: base-4 digit `j` of the row index selects column `j`'s
    // value.
    let grid = Array2::from_shape_fn((64, 3), |(row, column)| VALUES[row >> (2 * column) & 3]);
    let (rng, mut n_compensated) = (&mut rng(0), 0);
    for _ in 0..4000 {
        let rule = |rng: &mut Rng| {
            let condition = |column| {
                let condition = [Condition::at_least, Condition::below].choose(rng).unwrap()(
                    column,
                    f64::from(rng.random_range(1..3)),
                );
                rng.random_bool(0.6)
                    .then_some(condition.clone())
                    .map(|condition| if rng.random() { condition.or_missing() } else { condition })
            };
            Rule::new(
                Vec::from_iter([0, 1, 2, 1].into_iter().filter_map(condition)),
                f64::from(rng.random_range(-2..=2)),
            )
        };
        let mut rules = Vec::from_iter((0..rng.random_range(0..5)).map(|_| rule(rng)));
        rules.extend([1.0, 2.0].map(|threshold| {
            Rule::new([Condition::at_least(0, threshold)], f64::from(rng.random_range(0..3)))
        }));
        let model = RobustTrees::from_rules(3, rules.clone(), 0.0, [0, 1]).unwrap();
        let scores = model.scores(&grid).unwrap();
        for column in 0..3 {
            // Adding 4^column to a row's index raises that column by 1.
            let score_changes = (0..64)
                .filter(|&row| grid[(row, column)] < 2.0)
                .map(|row| scores[row + (1 << (2 * column))] - scores[row]);
            let expected = (
                score_changes.clone().all(|change| change >= 0.0),
                score_changes.clone().all(|change| change <= 0.0),
            );
            assert_eq!(
                (model.is_increasing(column).unwrap(), model.is_decreasing(column).unwrap()),
                expected,
                "{column} of {model}"
            );
        }
        let is_not_increasing_alone = |rule: &Rule<f64>| {
            RobustTrees::from_rules(3, [rule.clone()], 0.0, [0, 1]).unwrap().is_increasing(0)
                == Ok(false)
        };
        // Count the models that increase in column 0 although one of their rules alone does not.
        n_compensated += usize::from(
            model.is_increasing(0).unwrap() && rules.iter().any(is_not_increasing_alone),
        );
    }
    assert!(n_compensated > 300, "{n_compensated}");
}

#[test]
fn the_monotonicity_check_reads_linear_weights_and_step_functions() {
    let linear = RobustLinear::from_weights(&[1.0, 0.0, -1e-300], 0.0, [0, 1]).unwrap();
    let steps = [(0, [0.0, 1.0, 1.0]), (2, [1.0, 0.0, 0.5])]
        .map(|(column, values)| StepFunction::new(column, [0.0, 1.0], values).unwrap());
    let additive = RobustAdditive::from_steps(3, steps, 0.0, [0, 1]).unwrap();
    for (model, last_is_decreasing) in [(AnyModel::from(linear), true), (additive.into(), false)] {
        assert_eq!(
            [0, 1, 2].map(|column| model.is_increasing(column).unwrap()),
            [true, true, false]
        );
        assert_eq!(
            [0, 1, 2].map(|column| model.is_decreasing(column).unwrap()),
            [false, true, last_is_decreasing]
        );
        assert_eq!((model.is_increasing(..2), model.is_increasing(..)), (Ok(true), Ok(false)));
        assert_refused(model.is_increasing(3), "names column 3");
    }
}

#[test]
fn unsupported_models_and_invalid_columns_are_rejected() {
    let (x, y) = overlapping(20, 2, 0);
    assert_refused(RobustAdditive::builder().increasing(0).fit_pairwise(&x, &y, 0.1), "monotone");
    assert_refused(
        RobustTrees::builder().decreasing(2).fit(&x, &y, 0.1),
        "constraint names column 2",
    );
    let multiclass =
        RobustMulticlass::from_weights(&array![[0.0], [1.0]], &[0.0; 2], [0, 1]).unwrap();
    assert_refused(multiclass.is_increasing(0), "not supported");
}
