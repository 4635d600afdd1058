//! Tests of additive training: the objective's derivatives against Taylor expansions, and the edit
//! attacker (which changes a limited number of columns per row) against brute-force enumeration.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::hessian::MAX_DOUBLINGS;
use super::loss::AdditiveLoss;
use super::objective::AdditiveObjective;
use super::regulariser::StepRegulariser;
use super::training_set::{BinnedTrainingSet, bin_training_set};
use crate::data::{ClassOptions, TrainingSet};
use crate::estimator::binning::{RowOrder, ScaledLoss};
use crate::estimator::{Monitor, Task, TaskOptions};
use crate::norm::Lp;
use crate::solver::taylor_slopes;
use crate::threat::Threat;

const ROWS: usize = 80;

/// Columns 0 to 2 are binary, 3 to 5 are a one-hot group that may be all zeros, and 6 is a count.
fn random_table() -> (Array2<f64>, Array1<bool>) {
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

/// An ℓ1 threat model on `random_table`, in which each flip, level switch or change of the count by
/// 1 is one edit.
fn edit_threat() -> Threat {
    Threat::new(Lp::ONE).whole(..).range(..3, 0.0, 1.0).one_hot(3..6, 1.0).only_rise(0)
}

/// Calls `check` with the binned random table and random parameters.
fn with_training_set(threat: Threat, eps: f64, check: impl Fn(&BinnedTrainingSet<'_>, &[f64])) {
    let (x, y) = random_table();
    let training_set = TrainingSet::two_class(&x, y.view(), &ClassOptions::default()).unwrap();
    let options = TaskOptions { threat, ..TaskOptions::default() };
    let task = &Task::new(&training_set, eps, &options).unwrap();
    let order = &RowOrder::new(&task.targets);
    let data = bin_training_set::<f64>(task, order);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let parameters: Vec<f64> = (0..=data.n_steps()).map(|_| rng.random_range(0.05..0.5)).collect();
    check(&data, &parameters);
}

/// With correct derivatives, the error of the linear model shrinks as `t²` with the distance `t`,
/// and that of the quadratic model as `t³`. The assertions check these exponents.
#[test]
fn derivatives_pass_the_taylor_test() {
    for (threat, eps) in [(Lp::INFINITY.into(), 0.2), (edit_threat(), 2.0)] {
        with_training_set(threat, eps, |data, parameters| {
            let error_orders = |surrogate: ScaledLoss, is_protected: &[bool]| {
                let loss = AdditiveLoss { data, surrogate, smoothing: 0.3, is_protected };
                let (rms_derivative, n_other_classes) = (1.0, 1);
                let regulariser =
                    StepRegulariser::new(data, surrogate.l2, rms_derivative, n_other_classes);
                let monitor = &Monitor::new(None);
                let objective = AdditiveObjective { data, loss, regulariser, seed: 0, monitor };
                taylor_slopes(&objective, parameters, MAX_DOUBLINGS, 1.0)
            };
            let [linear_order, quadratic_order] = error_orders(ScaledLoss::HINGE, &[]);
            assert!(
                linear_order > 1.8 && quadratic_order > 2.7,
                "{linear_order} and {quadratic_order}"
            );
            // The Hessian of the smoothed 0-1 loss drops negative second derivatives, so only the
            // gradient can be checked at first. For a *protected* row, a straight line replaces the
            // concave part of the loss, so the Hessian is exact once every row is protected.
            assert!(error_orders(ScaledLoss::SMOOTHED_ZERO_ONE, &[])[0] > 1.8);
            let [linear_order, quadratic_order] =
                error_orders(ScaledLoss::SMOOTHED_ZERO_ONE, &[true; ROWS]);
            assert!(
                linear_order > 1.8 && quadratic_order > 2.7,
                "{linear_order} and {quadratic_order}"
            );
        });
    }
}

#[test]
fn edit_attacker_matches_enumeration_of_single_edits() {
    let (x, y) = random_table();
    // The count column is frozen when several edits are allowed. The LP relaxation could change it
    // fractionally, which this enumeration does not cover.
    for (threat, n_edits) in
        [(edit_threat(), 1), (edit_threat().freeze(6), 2), (edit_threat().freeze(6), 9)]
    {
        // The extra half edit checks that the budget is rounded down to whole edits.
        with_training_set(threat, n_edits as f64 + 0.5, |data, parameters| {
            let score = |row: &[f64]| {
                let steps = data.design.columns.iter().flat_map(|column| {
                    let value = row[column.index];
                    column
                        .steps
                        .iter()
                        .map(move |step| step.sign() * f64::from(value >= step.threshold))
                });
                let terms = steps.zip(&data.centres).zip(parameters);
                terms
                    .map(|((step, centre), coefficient)| (step - centre) * coefficient)
                    .sum::<f64>()
                    + parameters[data.n_steps()]
            };
            for ((row, &is_positive), &computed_margin) in
                x.outer_iter().zip(&y).zip(&*data.margins(parameters))
            {
                let margin_with = |first_column: usize, values: &[f64]| {
                    let mut row = row.to_vec();
                    row[first_column..][..values.len()].copy_from_slice(values);
                    if is_positive { score(&row) } else { -score(&row) }
                };
                let clean = margin_with(0, &[]);
                let levels = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
                let count_change = f64::from(n_edits == 1);
                let mut reductions = [
                    margin_with(0, &[1.0]),
                    margin_with(1, &[1.0 - row[1]]),
                    margin_with(2, &[1.0 - row[2]]),
                    levels.iter().map(|level| margin_with(3, level)).fold(clean, f64::min),
                    margin_with(6, &[row[6] - count_change])
                        .min(margin_with(6, &[row[6] + count_change])),
                ]
                .map(|margin| (clean - margin).max(0.0));
                reductions.sort_by(|a, b| b.total_cmp(a));
                assert_abs_diff_eq!(
                    computed_margin,
                    clean - reductions.iter().take(n_edits).sum::<f64>(),
                    epsilon = 1e-4
                );
            }
        });
    }
}
