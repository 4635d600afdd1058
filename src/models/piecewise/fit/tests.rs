//! The count and its gradient, against the formula and its finite differences.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, ArrayView1, array};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::contests::{Batch, Field};
use super::prototypes::Prototypes;
use super::space::Space;
use crate::data::{ClassOptions, TrainingSet};
use crate::estimator::{Task, TaskOptions};
use crate::{Csr, Features, Lp, Threat};

const EPS: f64 = 0.1;
const BANDWIDTH: f64 = 0.5;
const OWNERS: [usize; 7] = [0, 0, 0, 0, 1, 1, 1];
const ROWS: usize = 30;

/// One row's smoothed failure. `loss` is what an attack takes from a score with some weights.
fn failure(
    z: ArrayView1<'_, f64>,
    class: usize,
    centres: &Array2<f64>,
    loss: impl Fn(&Array1<f64>) -> f64,
) -> f64 {
    let score = |piece: usize| -(&centres.row(piece) - &z).pow2().sum() / 2.0;
    let pieces = |is_own: bool| (0..OWNERS.len()).filter(move |&k| (OWNERS[k] == class) == is_own);
    let own = pieces(true).max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap();
    let margins = pieces(false).map(|rival| {
        let weights = &centres.row(own) - &centres.row(rival);
        let (gap, length) = (score(own) - score(rival), weights.pow2().sum().sqrt());
        (gap / length, (gap - loss(&weights)) / length)
    });
    let (_, margin) = margins.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    1.0 / (1.0 + (margin / BANDWIDTH).exp())
}

fn check(x: &Array2<f64>, rows: &impl Features<f64>, threat: &Threat, moves: [f64; 3]) {
    let y = Array1::from_shape_fn(ROWS, |row| row % 2);
    let data = TrainingSet::two_class(rows, y.view(), &ClassOptions::default()).unwrap();
    let options = TaskOptions { threat: threat.clone().negative_budget(0.5), ..Default::default() };
    let space = Space::new(&Task::new(&data, EPS, &options).unwrap()).unwrap();
    let scale = Array1::from(space.coordinates.scale.clone());
    let z = (x - Array1::from(space.coordinates.centre.clone())) / &scale;
    let count = |centres: &Array2<f64>| -> f64 {
        let dual = |w: &Array1<f64>| {
            threat.norm().dual(&(w / &scale * &array![moves[0], moves[1], moves[2]]).to_vec())
        };
        let size = |class: usize| EPS * [0.5, 1.0][class];
        (0..ROWS).map(|row| failure(z.row(row), y[row], centres, |w| size(y[row]) * dual(w))).sum()
    };

    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let narrow = Array2::from_shape_simple_fn((OWNERS.len(), 3), || rng.random_range(-1.0..1.0));
    let centres = narrow.mapv(f64::from);
    let mut prototypes = Prototypes::new(narrow, OWNERS.to_vec());
    let field = Field::new(&space, &mut prototypes);
    let mut batch = Batch::new(&field, ROWS);
    (batch.points, batch.classes) = (space.points.clone(), y.to_vec());
    let found = batch.pull(&field, BANDWIDTH as f32);
    assert_relative_eq!(f64::from(found), count(&centres), max_relative = 1e-5);
    for (place, &pull) in batch.pulls.indexed_iter() {
        let [above, below] = [1e-6, -1e-6].map(|nudge| {
            let mut centres = centres.clone();
            centres[place] += nudge;
            count(&centres)
        });
        assert_relative_eq!(f64::from(pull), BANDWIDTH * (below - above) / 2e-6, epsilon = 2e-3);
    }
}

#[test]
fn pulls_are_the_counts_slopes_under_every_kind_of_ball() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let x = Array2::from_shape_simple_fn((ROWS, 3), || rng.random_range(-1.0..2.0_f64).max(0.0));
    let stored: Vec<_> = x.indexed_iter().filter(|(_, value)| **value != 0.0).collect();
    let offsets = Vec::from_iter((0..=ROWS).map(|row| stored.partition_point(|at| at.0.0 < row)));
    let (columns, values): (Vec<usize>, Vec<f64>) =
        stored.iter().map(|(at, v)| (at.1, **v)).unzip();
    for (threat, moves) in [
        (Threat::default(), [1.0; 3]),
        (Threat::default().scales(vec![3.0, 1.0, 0.5]).freeze(1), [3.0, 0.0, 0.5]),
        (Threat::new(Lp::INFINITY), [1.0; 3]),
        (Threat::new(Lp::new(1.5).unwrap()), [1.0; 3]),
    ] {
        check(&x, &x, &threat, moves);
        check(&x, &Csr::new(3, &offsets, &columns, &values), &threat, moves);
    }
}
