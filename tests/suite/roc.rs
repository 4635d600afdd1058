//! Certified ROC curves, checked against brute force: every allowed attack is tried on each
//! positive row, and the AUC is counted over all pairs of a positive and a negative row.
//!
//! Rows hold small integers, as do most model parameters, so tied scores are common.

use ndarray::{Array1, Array2, array};
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{
    AnyModel, Condition, Lp, Norm, RobustAdditive, RobustLinear, RobustMulticlass, RobustPiecewise,
    RobustTrees, Rule, StepFunction, Threat,
};

use crate::support::{Rng, assert_refused, rng};

const COLUMNS: usize = 3;
/// Each column takes the integer values `0..LEVELS`.
const LEVELS: usize = 4;
/// The negative and the positive label. Here the positive label is the smaller one.
const CLASSES: [i8; 2] = [1, 0];

/// Draws a two-class model. `kind` is 0 for linear, 1 for multiclass linear, 2 for additive, 3 for
/// trees with integer leaf values, and 4 for trees with real leaf values. Sums of real leaf values
/// are rounded, but rows that reach the same leaves must still tie.
fn random_model(rng: &mut Rng, kind: usize) -> AnyModel<f64, i8> {
    // Kind 4 never calls `value`, so `value` always draws an integer.
    let unit = if kind == 4 { 0.1 + rng.random::<f64>() } else { 1.0 };
    let value = |rng: &mut Rng| unit * f64::from(rng.random_range(-3..=3));
    let values = |rng: &mut Rng, count| Array1::from_shape_simple_fn(count, || value(rng));
    match kind {
        0 => RobustLinear::from_weights(&values(rng, COLUMNS), value(rng), CLASSES).unwrap().into(),
        1 => {
            let weights = values(rng, 2 * COLUMNS).into_shape_with_order((2, COLUMNS)).unwrap();
            RobustMulticlass::from_weights(&weights, &values(rng, 2), CLASSES).unwrap().into()
        }
        2 => {
            let step =
                |column| StepFunction::new(column, [0.5, 2.0], values(rng, 3).to_vec()).unwrap();
            RobustAdditive::from_steps(COLUMNS, (0..COLUMNS).map(step), 0.5, CLASSES)
                .unwrap()
                .into()
        }
        _ => {
            let rule = |_| {
                let condition = |_| {
                    let condition = [Condition::at_least, Condition::below].choose(rng).unwrap();
                    condition(rng.random_range(0..COLUMNS), f64::from(rng.random_range(1..4)))
                };
                Rule::new(
                    [(); 2].map(condition),
                    if kind == 4 { rng.random_range(-1.0..1.0) } else { value(rng) },
                )
            };
            RobustTrees::from_rules(COLUMNS, (0..8).map(rule), 0.3, CLASSES).unwrap().into()
        }
    }
}

/// Returns the clean scores of the negative rows, and the minimum score of each positive row over
/// all possible rows within distance `size`.
fn brute_force_scores(
    model: &AnyModel<f64, i8>,
    x: &Array2<f64>,
    y: &Array1<i8>,
    norm: Lp,
    size: f64,
) -> [Vec<f64>; 2] {
    let grid_value =
        |(row, column): (usize, usize)| (row / LEVELS.pow(column as u32) % LEVELS) as f64;
    let grid = Array2::from_shape_fn((LEVELS.pow(COLUMNS as u32), COLUMNS), grid_value);
    let scores = model.scores(&grid).unwrap();
    [0, 1].map(|class| {
        let min_score = |row: ndarray::ArrayView1<'_, f64>| {
            // Negative rows (class 0) are not attacked, so their size is multiplied by 0.
            let is_reachable = |&point: &usize| {
                norm.norm(&(&grid.row(point) - &row).to_vec()) <= size * class as f64
            };
            let reachable_scores = (0..grid.nrows())
                .filter(is_reachable)
                .map(|point| scores[(point, 1)] - scores[(point, 0)]);
            reachable_scores.fold(f64::INFINITY, f64::min)
        };
        x.outer_iter()
            .zip(y)
            .filter(|(_, label)| **label == model.classes()[class])
            .map(|(row, _)| min_score(row))
            .collect()
    })
}

fn fraction_at_or_above(scores: &[f64], threshold: f64) -> f64 {
    scores.iter().filter(|&&score| score >= threshold).count() as f64 / scores.len() as f64
}

/// Returns the AUC: the fraction of pairs in which the positive row scores higher than the negative
/// row, with a tie counting as half.
fn brute_force_auc([negatives, positives]: &[Vec<f64>; 2]) -> f64 {
    let pairs = positives.iter().flat_map(|positive| {
        negatives
            .iter()
            .map(move |negative| f64::from(positive > negative) + f64::from(positive >= negative))
    });
    pairs.sum::<f64>() / (2 * negatives.len() * positives.len()) as f64
}

fn random_rows(rng: &mut Rng) -> (Array2<f64>, Array1<i8>) {
    let n_rows = rng.random_range(2..40);
    let x = Array2::from_shape_simple_fn((n_rows, COLUMNS), || rng.random_range(0..LEVELS) as f64);
    (x, Array1::from_shape_fn(n_rows, |row| i8::from(row % 3 == 0)))
}

fn threat(norm: Lp) -> Threat {
    Threat::new(norm).whole(..).range(.., 0.0, LEVELS as f64 - 1.0)
}

#[test]
fn the_curve_and_its_auc_match_brute_force() {
    let (rng, mut n_tied) = (&mut rng(0), 0);
    for case in 0..1500 {
        // Use only norms under which the certificates are exact: ℓ∞ for additive models, and ℓ1 or
        // ℓ∞ for the others.
        let norm = if case % 5 == 2 || rng.random() { Lp::INFINITY } else { Lp::ONE };
        // The attack on a positive row has size `eps * budget`.
        let (eps, budget) =
            *[(0.0, 1.0), (1.25, 1.0), (1.25, 2.0), (2.5, 0.5), (1.0, 1.0)].choose(rng).unwrap();
        let model =
            random_model(rng, case % 5).with_threat(threat(norm).positive_budget(budget)).unwrap();
        let (x, y) = random_rows(rng);
        let (curve, scores) = (
            model.roc_curve(&x, &y, eps).unwrap(),
            brute_force_scores(&model, &x, &y, norm, eps * budget),
        );
        let description = format!("{model:?} at {eps} on {x}");
        assert!((curve.area() - brute_force_auc(&scores)).abs() < 1e-14, "{description}");
        n_tied += usize::from(scores[1].iter().any(|score| scores[0].contains(score)));

        // The `(false-positive rate, recall)` at every threshold.
        let thresholds = scores.iter().flatten().chain(&[f64::INFINITY]);
        let points: Vec<(f64, f64)> = thresholds
            .map(|&threshold| {
                scores
                    .each_ref()
                    .map(|class_scores| fraction_at_or_above(class_scores, threshold))
                    .into()
            })
            .collect();
        assert!(curve.points().iter().all(|point| points.contains(point)), "{description}");
        for rate in points.iter().flat_map(|&(rate, _)| [rate, 0.99 * rate]) {
            let best = points
                .iter()
                .filter(|point| point.0 <= rate)
                .map(|point| point.1)
                .fold(0.0, f64::max);
            assert_eq!(curve.recall_at(rate), Ok(best), "{rate} for {description}");
        }
    }
    assert!(n_tied > 1000, "{n_tied}");
}

#[test]
fn inexact_certificates_never_overestimate_the_auc() {
    // Count the cases with an AUC above 0, for piecewise-linear models and for trees, because an
    // AUC of 0 would pass trivially.
    let (rng, mut n_nonzero_aucs) = (&mut rng(1), [0; 2]);
    for case in 0..400 {
        // Piecewise-linear models give only lower bounds on the radii, and so do trees with a
        // search budget of 0.
        let model = match random_model(rng, 3 + case % 2) {
            AnyModel::Trees(trees) if case % 4 > 0 => AnyModel::from(trees.with_search_budget(0)),
            _ => {
                let weights = Array2::from_shape_simple_fn((4, COLUMNS), || {
                    f64::from(rng.random_range(-3..=3))
                });
                RobustPiecewise::from_weights(&weights, &[0.0, 1.0, 2.0, -1.0], &[0, 0, 1, 1])
                    .unwrap()
                    .into()
            }
        };
        let (model, (x, y)) = (model.with_threat(threat(Lp::TWO)).unwrap(), random_rows(rng));
        let exact_auc = brute_force_auc(&brute_force_scores(&model, &x, &y, Lp::TWO, 1.5));
        let area = model.roc_curve(&x, &y, 1.5).unwrap().area();
        assert!(area <= exact_auc + 1e-14, "{model:?} on {x}");
        n_nonzero_aucs[usize::from(case % 4 > 0)] += usize::from(area > 0.0);
    }
    assert!(n_nonzero_aucs[0] > 50 && n_nonzero_aucs[1] > 150, "{n_nonzero_aucs:?}");
}

#[test]
fn a_curve_needs_two_classes() {
    let model = RobustLinear::from_weights(&[1.0], 0.0, [0, 1]).unwrap();
    let x = array![[0.0], [1.0]];
    assert_refused(model.roc_curve(&x, &[1, 1], 0.1), "two classes");
    assert_refused(model.roc_curve(&x, &[0, 1], -0.1), "eps");
    assert_refused(model.roc_curve(&x, &[0, 1], 0.1).unwrap().recall_at(f64::NAN), "from 0 to 1");
    let multiclass =
        RobustMulticlass::from_weights(&array![[0.0], [1.0], [2.0]], &[0.0; 3], [0, 1, 2]);
    assert_refused(multiclass.unwrap().roc_curve(&x, &[0, 1], 0.1), "more than two");
}
