//! A model that is exported and read back must keep its scores, labels and certificates.

use ndarray::{Array1, Array2, array};
use rand::RngExt;
use robust_linear::{AnyModel, Condition, Lp, RobustAdditive, RobustTrees, Rule, StepFunction};

use super::{TOLERANCES, combinations, random_rules, read_back, to_array};
use crate::support::{boosters, checkerboard, rng};

/// The sum of `rules` on each row, computed from their definition.
fn sum_of_rules(rules: &[Rule<f64>], x: &Array2<f64>) -> Array1<f64> {
    x.map_axis(ndarray::Axis(1), |row| {
        let holds = |condition: &Condition<f64>| condition.holds(row[condition.column]);
        rules.iter().filter(|rule| rule.conditions.iter().all(holds)).map(|rule| rule.value).sum()
    })
}

/// XGBoost must score an `f64` row as the rules score that row rounded to `f32`.
#[test]
fn random_rules_keep_their_scores_on_and_beside_every_threshold() {
    const THRESHOLDS: [f64; 5] = [-1e39, -0.7, 0.1, 1.0, 1e39];
    let beside = |value: f64| {
        [
            value.next_down(),
            value,
            (value as f32).next_down().into(),
            (value as f32).next_up().into(),
        ]
    };
    let mut values = Vec::from_iter(THRESHOLDS[1..4].iter().copied().flat_map(beside));
    values.extend([f64::NAN, -3e38, -1.2, -0.5, 3e38]);
    let x = to_array(&combinations(&[&values[..]; 3]));
    for seed in 0..20 {
        let rules = random_rules(&mut rng(seed), 5 * seed as usize, &[&THRESHOLDS[..]; 3]);
        let model = RobustTrees::from_rules(3, rules.clone(), 0.25, [0, 1]).unwrap();
        let served = read_back([model.to_lightgbm(), model.to_xgboost()]);
        let rows_in_runtime = [x.clone(), x.mapv(|value| f64::from(value as f32))];
        for ((served, rows), tolerance) in served.iter().zip(rows_in_runtime).zip(TOLERANCES) {
            let expected = sum_of_rules(&rules, &rows) + 0.25;
            assert!(
                served.scores(&x).unwrap().abs_diff_eq(&expected, 3.0 * tolerance),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_rule_may_have_more_conditions_than_the_packing_tracks() {
    let all_of = |columns: std::ops::Range<usize>| {
        Vec::from_iter(columns.map(|column| Condition::at_least(column, 0.5)))
    };
    let rules = [Rule::new(all_of(0..70), 1.0), Rule::new(all_of(0..71), 2.0)];
    let model = RobustTrees::from_rules(71, rules.clone(), 0.0, [0, 1]).unwrap();
    let x = Array2::from_shape_fn((72, 71), |(row, column)| f64::from(row != column));
    for served in read_back([model.to_lightgbm(), model.to_xgboost()]) {
        assert!(served.scores(&x).unwrap().abs_diff_eq(&sum_of_rules(&rules, &x), 1e-5));
    }
}

/// These rules are the 64 leaves of one tree, and 300 stumps on each of two columns.
#[test]
fn rules_share_trees() {
    let rng = &mut rng(0);
    let side = |column, is_high| {
        if is_high { Condition::at_least(column, 0.5) } else { Condition::below(column, 0.5) }
    };
    let leaves = (0..64)
        .map(|leaf| Vec::from_iter((0..6).map(|column| side(column, leaf >> column & 1 == 1))));
    let stumps = (0..600).map(|index| vec![Condition::at_least(index % 2, index as f64)]);
    let rules = leaves.chain(stumps).map(|conditions| Rule::new(conditions, rng.random()));
    let file = RobustTrees::from_rules(6, rules, 0.0, [0, 1]).unwrap().to_lightgbm().unwrap();
    // One more tree holds the intercept.
    assert_eq!(file.matches("\nTree=").count(), 4);
}

#[test]
fn an_additive_model_scores_nan_as_zero_in_either_float_type() {
    let steps = [StepFunction::new(1, [-1.0, 0.1, 2.0], [0.5, -0.25, 1.0, 0.0]).unwrap()];
    let model = RobustAdditive::from_steps(2, steps, 0.125, [0, 1]).unwrap();
    let x = array![[9.0, -2.0], [9.0, -1.0], [9.0, f64::NAN], [f64::NAN, 0.5], [9.0, 2.0]];
    let single = model.cast::<f32>().unwrap();
    let files =
        [[model.to_lightgbm(), model.to_xgboost()], [single.to_lightgbm(), single.to_xgboost()]];
    for served in files.into_iter().flat_map(read_back) {
        let expected = array![0.625, -0.125, -0.125, 1.125, 0.125];
        assert!(served.scores(&x).unwrap().abs_diff_eq(&expected, 1e-6));
    }
}

#[test]
fn trained_models_keep_their_certificates() {
    let (x, y) = checkerboard(400, 3, 2, 0);
    let y = y.mapv(|class| class as i8);
    let models: [AnyModel<f64, i8>; 3] = [
        RobustTrees::fit(&x, &y, 0.2).unwrap().into(),
        RobustAdditive::fit(&x, &y, 0.2).unwrap().into(),
        RobustTrees::builder().fit_pairwise(&x, &y, 0.2).unwrap().into(),
    ];
    for model in models {
        let radii = model.certified_radius(&x).unwrap();
        for served in read_back([model.to_lightgbm(), model.to_xgboost()]) {
            let served = served.with_threat(Lp::INFINITY).unwrap();
            assert_eq!(served.predict(&x).unwrap(), model.predict(&x).unwrap());
            let served_radii = served.certified_radius(&x).unwrap();
            assert!(served_radii.mapv(f64::atan).abs_diff_eq(&radii.mapv(f64::atan), 1e-6));
        }
    }
}

#[test]
fn a_constant_model_keeps_its_label() {
    for intercept in [-1.0, 0.0, 1.0] {
        let model = RobustTrees::from_rules(1, [], intercept, [0, 1]).unwrap();
        for served in read_back([model.to_lightgbm(), model.to_xgboost()]) {
            let score = served.scores(&[0.0]).unwrap()[0];
            assert!((score > 0.0) == (intercept >= 0.0) && (score - intercept).abs() < 1e-6);
        }
    }
}

/// The LightGBM file must give the original library's own scores. The XGBoost file must give the
/// imported model's scores on the rounded rows.
#[test]
fn an_imported_model_converts_to_the_other_library() {
    let names = [
        "lightgbm-categories.txt",
        "lightgbm-codes.txt",
        "lightgbm-zero-is-missing.txt",
        "xgboost-categories.json",
        "xgboost-dart.json",
    ];
    for name in names {
        let (model, x) = (boosters::load(name), boosters::rows());
        let expected = boosters::numbers(&format!("{name}.scores"));
        let n_levels = model.categories(2).map_or(0, <[String]>::len);
        let has_name = |code: f64| {
            n_levels == 0 || code.is_nan() || (0..n_levels).any(|level| level as f64 == code)
        };
        // LightGBM cannot tell these values from 0, as XGBoost can.
        let is_lost =
            |value: &f64| name.starts_with("xgboost") && *value != 0.0 && value.abs() < 2e-35;
        let is_comparable = |&row: &usize| {
            has_name(x[(row, 2)]) && !expected[row].is_nan() && !x.row(row).iter().any(is_lost)
        };
        let rows = Vec::from_iter((0..x.nrows()).filter(is_comparable));
        assert!(rows.len() >= 30, "{name}: {}", rows.len());

        let [lightgbm, xgboost] = read_back([model.to_lightgbm(), model.to_xgboost()]);
        let rounded_x = x.mapv(|value| f64::from((value as f32).clamp(f32::MIN, f32::MAX)));
        let in_xgboost = model.scores(&rounded_x).unwrap().to_vec();
        for (served, expected) in [(lightgbm, expected), (xgboost, in_xgboost)] {
            let found = served.scores(&x).unwrap();
            let wrong = rows.iter().find(|&&row| (found[row] - expected[row]).abs() > 1e-5);
            assert_eq!(wrong.map(|&row| x.row(row)), None, "{name}");
            assert_eq!(served.categories(2), model.categories(2).filter(|_| n_levels > 0));
        }
    }
}
