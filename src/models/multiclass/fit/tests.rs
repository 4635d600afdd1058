//! Tests of the multiclass objective against its formula, and of its gradient against finite
//! differences.

use std::sync::Arc;

use approx::assert_relative_eq;
use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::distances::ClassDistances;
use super::loss::RowLoss;
use super::objective::MulticlassObjective;
use super::preconditioner::ColumnMoments;
use crate::data::{ClassOptions, Sample, TrainingSet, table_with_columns};
use crate::estimator::{Monitor, is_error};
use crate::norm::{Lp, Mahalanobis, Norm};
use crate::smoothing::{Gaussian, Smoothing};
use crate::solver::SmoothProblem;

const ROWS: usize = 700;
const COLUMNS: usize = 3;
const EPS: f64 = 0.3;
const BANDWIDTH: f64 = 0.7;

/// Calls `check` with an objective on random weighted rows, the rows themselves, and random
/// parameters: each column's weight for every class, and then the intercepts. `unit_attack_changes`
/// is how far an attack of size 1 can move each column.
fn with_objective(
    norm: Arc<dyn Norm>,
    unit_attack_changes: [f64; COLUMNS],
    n_classes: usize,
    loss: RowLoss,
    check: impl Fn(MulticlassObjective<'_>, &Array2<f64>, Vec<f64>),
) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let x = Array2::from_shape_simple_fn((ROWS, COLUMNS), || rng.random_range(-2.0..2.0));
    let y = Array1::from_shape_fn(ROWS, |row| row * n_classes / ROWS);
    let weights = (0..ROWS).map(|_| rng.random_range(0.5..2.0)).collect();
    let class_options = ClassOptions { row_weights: Some(weights), ..ClassOptions::default() };
    let max_classes = 9;
    let TrainingSet { rows, targets, .. } = TrainingSet::new(
        table_with_columns(&x, x.ncols()).unwrap(),
        y.view(),
        &class_options,
        max_classes,
    )
    .unwrap();
    let (sample, monitor) = (&Sample { rows, targets, standardiser: None }, &Monitor::new(None));
    let distances = &ClassDistances::new(&norm, unit_attack_changes.into(), n_classes);
    let preconditioner = &ColumnMoments::new(sample, None, true, monitor).preconditioner(
        &distances.quadratic_approximation(),
        0.0,
        0.0,
        monitor,
    );
    let attack_sizes = &vec![EPS; n_classes];
    let objective = MulticlassObjective {
        sample,
        distances,
        attack_sizes,
        loss,
        l2: 0.0,
        kink_smoothing: 0.1,
        preconditioner,
        monitor,
    };
    check(
        objective,
        &x,
        (0..(COLUMNS + 1) * n_classes).map(|_| rng.random_range(-30.0..30.0)).collect(),
    );
}

#[test]
fn gradients_match_central_differences() {
    let matrix = ndarray::array![[2.0, 0.5, 0.0], [0.5, 1.0, -0.3], [0.0, -0.3, 1.5]];
    let mut norms: Vec<Arc<dyn Norm>> =
        vec![Arc::new(Mahalanobis::from_precision(&matrix).unwrap())];
    norms.extend([1.0, 1.5, 2.0, 3.0, f64::INFINITY].map(|p| Arc::new(Lp::new(p).unwrap()) as _));
    for norm in norms {
        for loss in [RowLoss::CrossEntropy, RowLoss::SmoothedZeroOne { bandwidth: BANDWIDTH }] {
            with_objective(norm.clone(), [1.0, 0.0, 1.7], 5, loss, |objective, _, parameters| {
                let objective = MulticlassObjective { l2: 0.01, ..objective };
                let parameters: Vec<f64> = parameters.iter().map(|value| value / 30.0).collect();
                let gradient = objective.evaluate(parameters.clone()).derivatives;
                for (index, derivative) in gradient.into_iter().enumerate() {
                    let [ahead, behind] = [1e-5, -1e-5].map(|step| {
                        let mut moved = parameters.clone();
                        moved[index] += step;
                        objective.evaluate(moved).value
                    });
                    assert_relative_eq!(derivative, (ahead - behind) / 2e-5, epsilon = 1e-7);
                }
            });
        }
    }
}

#[test]
fn two_class_smoothed_loss_matches_dohmatobs_objective() {
    let matrix = ndarray::array![[2.0, 0.5, 0.0], [0.5, 1.0, -0.3], [0.0, -0.3, 1.5]];
    let norms: [Arc<dyn Norm>; 2] =
        [Arc::new(Lp::TWO), Arc::new(Mahalanobis::from_precision(&matrix).unwrap())];
    for norm in norms {
        let loss = RowLoss::SmoothedZeroOne { bandwidth: BANDWIDTH };
        with_objective(norm.clone(), [1.0; COLUMNS], 2, loss, |objective, x, parameters| {
            let differences: Vec<f64> =
                parameters.chunks(2).map(|pair| pair[1] - pair[0]).collect();
            let (w, b) = (&differences[..COLUMNS], differences[COLUMNS]);
            let targets = &objective.sample.targets;
            let expected = targets.mean(|row| {
                let signed_distance = targets.signs().get(row)
                    * (x.row(row).dot(&ndarray::aview1(w)) + b)
                    / norm.dual(w);
                Gaussian.value((signed_distance - EPS) / BANDWIDTH)
            });
            assert_relative_eq!(objective.evaluate(parameters).value, expected, epsilon = 1e-6);
        });
    }
}

#[test]
fn nan_margin_counts_as_an_error() {
    with_objective(
        Arc::new(Lp::TWO),
        [1.0; COLUMNS],
        3,
        RowLoss::CrossEntropy,
        |objective, _, mut parameters| {
            assert!(!objective.margins(&parameters).into_iter().all(is_error));
            parameters[COLUMNS * 3] = f64::NAN;
            assert!(objective.margins(&parameters).into_iter().all(is_error));
        },
    );
}
