//! Tests of the prototypes' smoothed 0-1 loss against its formula, and of its gradient against
//! finite differences, and of dropout.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, ArrayView1, array};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::dropout::Dropout;
use super::gradient::{MiniBatch, PrototypeState};
use super::points::F32Rows;
use super::prototypes::Prototypes;
use super::space::TrainingSpace;
use crate::data::{ClassOptions, Row, TrainingSet, table_with_columns};
use crate::estimator::{Task, TaskOptions};
use crate::{Csr, Features, Lp, Threat};

const EPS: f64 = 0.1;
const BANDWIDTH: f64 = 0.5;
const PROTOTYPE_CLASSES: [usize; 7] = [0, 0, 0, 0, 1, 1, 1];
const ROWS: usize = 30;

/// Returns the smoothed 0-1 loss of the standardised row `z`. `decrease` gives the worst-case
/// decrease of a linear score with the given weights.
///
/// The loss compares the nearest prototype of `class` with the competing prototype whose decision
/// boundary with it has the smallest signed distance from `z` before the attack.
fn row_loss(
    z: ArrayView1<'_, f64>,
    class: usize,
    positions: &Array2<f64>,
    decrease: impl Fn(&Array1<f64>) -> f64,
) -> f64 {
    let score = |prototype: usize| -(&positions.row(prototype) - &z).pow2().sum() / 2.0;
    let prototypes_of = |is_own: bool| {
        (0..PROTOTYPE_CLASSES.len()).filter(move |&k| (PROTOTYPE_CLASSES[k] == class) == is_own)
    };
    let own = prototypes_of(true).max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap();
    let margins = prototypes_of(false).map(|competitor| {
        let weights = &positions.row(own) - &positions.row(competitor);
        let (difference, weight_norm) =
            (score(own) - score(competitor), weights.pow2().sum().sqrt());
        (difference / weight_norm, (difference - decrease(&weights)) / weight_norm)
    });
    let (_, margin) = margins.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    1.0 / (1.0 + (margin / BANDWIDTH).exp())
}

/// `rows` holds `x` in dense or sparse form. `column_scales` is how far an attack of size 1 can
/// move each column.
fn check_loss_and_gradient(
    x: &Array2<f64>,
    rows: &impl Features<f64>,
    threat: &Threat,
    column_scales: [f64; 3],
) {
    let y = Array1::from_shape_fn(ROWS, |row| row % 2);
    let data = TrainingSet::two_class(rows, y.view(), &ClassOptions::default()).unwrap();
    let options = TaskOptions { threat: threat.clone().negative_budget(0.5), ..Default::default() };
    let space = TrainingSpace::new(&Task::new(&data, EPS, &options).unwrap()).unwrap();
    let scale = Array1::from(space.coordinates.scale.clone());
    let z = (x - Array1::from(space.coordinates.centre.clone())) / &scale;
    let total_loss = |positions: &Array2<f64>| -> f64 {
        let dual = |w: &Array1<f64>| {
            threat.norm().dual(
                &(w / &scale * &array![column_scales[0], column_scales[1], column_scales[2]])
                    .to_vec(),
            )
        };
        let size = |class: usize| EPS * [0.5, 1.0][class];
        (0..ROWS)
            .map(|row| row_loss(z.row(row), y[row], positions, |w| size(y[row]) * dual(w)))
            .sum()
    };

    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let positions_f32 =
        Array2::from_shape_simple_fn((PROTOTYPE_CLASSES.len(), 3), || rng.random_range(-1.0..1.0));
    let positions = positions_f32.mapv(f64::from);
    let mut prototypes = Prototypes::new(positions_f32, PROTOTYPE_CLASSES.to_vec());
    let state = PrototypeState::new(&space, &mut prototypes);
    let mut batch = MiniBatch::new(&state, ROWS);
    (batch.points, batch.classes) = (space.points.clone(), y.to_vec());
    let loss = batch.accumulate_gradient(&state, BANDWIDTH as f32);
    assert_relative_eq!(f64::from(loss), total_loss(&positions), max_relative = 1e-5);
    // The batch's gradients omit the factor `1 / BANDWIDTH`.
    for (index, &negative_gradient) in batch.negative_gradients.indexed_iter() {
        let [above, below] = [1e-6, -1e-6].map(|step| {
            let mut positions = positions.clone();
            positions[index] += step;
            total_loss(&positions)
        });
        assert_relative_eq!(
            f64::from(negative_gradient),
            BANDWIDTH * (below - above) / 2e-6,
            epsilon = 2e-3
        );
    }
}

#[test]
fn gradient_matches_finite_differences_under_every_norm() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let x = Array2::from_shape_simple_fn((ROWS, 3), || rng.random_range(-1.0..2.0_f64).max(0.0));
    let stored: Vec<_> = x.indexed_iter().filter(|(_, value)| **value != 0.0).collect();
    let offsets =
        Vec::from_iter((0..=ROWS).map(|row| stored.partition_point(|indexed| indexed.0.0 < row)));
    let (columns, values): (Vec<usize>, Vec<f64>) =
        stored.iter().map(|(row_column, value)| (row_column.1, **value)).unzip();
    for (threat, column_scales) in [
        (Threat::default(), [1.0; 3]),
        (Threat::default().scales(vec![3.0, 1.0, 0.5]).freeze(1), [3.0, 0.0, 0.5]),
        (Threat::new(Lp::INFINITY), [1.0; 3]),
        (Threat::new(Lp::new(1.5).unwrap()), [1.0; 3]),
    ] {
        check_loss_and_gradient(&x, &x, &threat, column_scales);
        check_loss_and_gradient(
            &x,
            &Csr::new(3, &offsets, &columns, &values),
            &threat,
            column_scales,
        );
    }
}

#[test]
fn dropout_scores_only_the_kept_prototypes_and_keeps_some_of_every_class() {
    let new = |n_weights| Dropout::new(n_weights, 100.0, Xoshiro256PlusPlus::seed_from_u64(0));
    assert!(new(100).is_none());
    // Four weights per row give an initial rate of 1/2.
    let mut dropout = new(400).unwrap();
    let classes = [vec![0; 40], vec![1; 6], vec![2; 1]].concat();
    let prototypes = Prototypes::new(Array2::from_shape_fn((47, 1), |(k, _)| k as f32), classes);
    let x = array![[2.0]];
    let mut points = F32Rows::new(1, &*table_with_columns(&x, 1).unwrap());
    points.push(Row { columns: None, values: &[2.0] });
    let (mut products, mut buffer) = (Array2::zeros((1, 47)), Array2::zeros((0, 0)));
    for (progress, expected) in [(0.0, [20, 4, 1]), (1.0, [30, 5, 1])] {
        dropout.resample(&prototypes, progress);
        dropout.write_products(&points, &mut products, &mut buffer);
        let mut n_kept = [0; 3];
        for (k, &product) in products.iter().enumerate().filter(|(_, p)| **p != f32::NEG_INFINITY) {
            assert_eq!(product, 2.0 * k as f32);
            n_kept[prototypes.classes[k]] += 1;
        }
        assert_eq!(n_kept, expected);
    }
}
