//! The objective's derivatives against Taylor slopes, and the editor against enumeration.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::hessian::MAX_REFINEMENT;
use super::loss::MeanLoss;
use super::objective::AdditiveObjective;
use super::penalty::Penalty;
use super::sample::{BinnedSample, binned_sample};
use crate::data::{ClassOptions, TrainingSet};
use crate::estimator::binning::{Order, Surrogate};
use crate::estimator::{Monitor, Task, TaskOptions};
use crate::norm::Lp;
use crate::solver::taylor_slopes;
use crate::threat::Threat;

const ROWS: usize = 80;

/// Three flags, a category of three levels and all zeros, and a count.
fn table() -> (Array2<f64>, Array1<bool>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let y = Array1::from_shape_fn(ROWS, |row| 2 * row >= ROWS);
    let mut x = Array2::from_shape_simple_fn((ROWS, 7), || f64::from(rng.random::<bool>()));
    for mut row in x.outer_iter_mut() {
        let level = rng.random_range(3..7);
        (3..6).for_each(|column| row[column] = f64::from(column == level));
        row[6] = rng.random_range(0..5).into();
    }
    (x, y)
}

fn editor() -> Threat {
    Threat::new(Lp::ONE).whole(..).range(..3, 0.0, 1.0).one_hot(3..6, 1.0).only_rise(0)
}

/// Calls `check` with the table's sample and a random position.
fn with_sample(threat: Threat, eps: f64, check: impl Fn(&BinnedSample<'_>, &[f64])) {
    let (x, y) = table();
    let data = TrainingSet::two_class(&x, y.view(), &ClassOptions::default()).unwrap();
    let options = TaskOptions { threat, ..TaskOptions::default() };
    let task = &Task::new(&data, eps, &options).unwrap();
    let order = &Order::new(&task.targets);
    let sample = binned_sample::<f64>(task, order);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let position: Vec<f64> = (0..=sample.n_steps()).map(|_| rng.random_range(0.05..0.5)).collect();
    check(&sample, &position);
}

#[test]
fn derivatives_have_the_right_taylor_slopes() {
    for (threat, eps) in [(Lp::INFINITY.into(), 0.2), (editor(), 2.0)] {
        with_sample(threat, eps, |sample, position| {
            let slopes = |surrogate: Surrogate, held: &[bool]| {
                let loss = MeanLoss { sample, surrogate, softness: 0.3, held };
                let penalty = Penalty::new(sample, surrogate.ridge, 1.0, 1);
                let monitor = &Monitor::new(None);
                let objective = AdditiveObjective { sample, loss, penalty, seed: 0, monitor };
                taylor_slopes(&objective, position, MAX_REFINEMENT, 1.0)
            };
            let [first, second] = slopes(Surrogate::HINGE, &[]);
            assert!(first > 1.8 && second > 2.7, "{first} and {second}");
            // The count's Hessian leaves out negative curvature, unless every row is held.
            assert!(slopes(Surrogate::COUNT, &[])[0] > 1.8);
            let [first, second] = slopes(Surrogate::COUNT, &[true; ROWS]);
            assert!(first > 1.8 && second > 2.7, "{first} and {second}");
        });
    }
}

#[test]
fn an_editor_takes_the_largest_losses_of_single_edits() {
    let (x, y) = table();
    // A second edit of the count would be priced by a linear programme, which may split it.
    for (threat, edits) in [(editor(), 1), (editor().freeze(6), 2), (editor().freeze(6), 9)] {
        with_sample(threat, edits as f64 + 0.5, |sample, position| {
            let score = |row: &[f64]| {
                let steps = sample.design.columns.iter().flat_map(|column| {
                    let value = row[column.index];
                    column
                        .steps
                        .iter()
                        .map(move |step| step.sign() * f64::from(value >= step.threshold))
                });
                let terms = steps.zip(&sample.centres).zip(position);
                terms.map(|((step, centre), height)| (step - centre) * height).sum::<f64>()
                    + position[sample.n_steps()]
            };
            for ((row, &is_positive), &found) in
                x.outer_iter().zip(&y).zip(&*sample.margins(position))
            {
                let margin_with = |first: usize, values: &[f64]| {
                    let mut row = row.to_vec();
                    row[first..][..values.len()].copy_from_slice(values);
                    if is_positive { score(&row) } else { -score(&row) }
                };
                let clean = margin_with(0, &[]);
                let levels = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
                let reach = f64::from(edits == 1);
                let mut losses = [
                    margin_with(0, &[1.0]),
                    margin_with(1, &[1.0 - row[1]]),
                    margin_with(2, &[1.0 - row[2]]),
                    levels.iter().map(|level| margin_with(3, level)).fold(clean, f64::min),
                    margin_with(6, &[row[6] - reach]).min(margin_with(6, &[row[6] + reach])),
                ]
                .map(|margin| (clean - margin).max(0.0));
                losses.sort_by(|a, b| b.total_cmp(a));
                assert_abs_diff_eq!(
                    found,
                    clean - losses.iter().take(edits).sum::<f64>(),
                    epsilon = 1e-4
                );
            }
        });
    }
}
