//! Tests of the L-BFGS objective: its smoothed attackers are compared with the exact attack, and
//! its gradients with finite differences.

use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::attacker::SmoothedAttacker;
use super::ball::L2BallAttacker;
use super::edits::EditCosts;
use super::objective::{CentredPreconditioner, FirstOrderObjective, FirstOrderRegularisation};
use crate::data::{ClassOptions, NEGATIVE, POSITIVE, Sample, TrainingSet};
use crate::smoothing::{Gaussian, Loss};
use crate::solver::SmoothProblem;
use crate::threat::Attacker;
use crate::{Csr, Lp, RobustLinear, Threat};

const COLUMNS: usize = 40;
const ROWS: usize = 60;

/// Returns sparse binary rows, whose first four columns form a one-hot group, and their labels.
fn table(rng: &mut Xoshiro256PlusPlus) -> (Array2<f64>, Array1<usize>) {
    let x = Array2::from_shape_fn((ROWS, COLUMNS), |(row, column)| {
        f64::from(if column < 4 { column == row % 5 } else { rng.random_bool(0.15) })
    });
    (x, (0..ROWS).map(|row| row % 2).collect())
}

/// Returns threat models, each with a radius. Training relaxes integer (`whole`) columns to
/// continuous ones. The radii are chosen so that the relaxation is tight, and the training attack
/// should therefore match the exact one.
fn threats() -> [(Threat, f64); 6] {
    let in_unit_range = |lp| Threat::new(lp).range(.., 0.0, 1.0);
    [
        (in_unit_range(Lp::ONE), 2.5),
        (in_unit_range(Lp::ONE).whole(..).only_rise(10..).negative_budget(0.5), 5.5),
        (in_unit_range(Lp::ONE).whole(..).one_hot(0..4, 1.0).only_fall(1).only_rise(2), 3.0),
        (in_unit_range(Lp::TWO).whole(..).one_hot(0..4, 1.0), 2.0),
        (Threat::new(Lp::ONE).range(.., 0.0, f64::INFINITY).freeze(7), 3.0),
        (Threat::new(Lp::TWO).only_rise(..20).positive_budget(0.5), 0.7),
    ]
}

/// For each threat model, calls `check` with the objective, random parameters, and the margins
/// under the exact attack at those parameters.
fn for_each_case(check: impl Fn(FirstOrderObjective<'_>, &[f64], &[f64])) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for (threat, eps) in threats() {
        let (x, y) = table(&mut rng);
        let column_indices: Vec<usize> =
            x.indexed_iter().filter(|(_, x)| **x != 0.0).map(|((_, column), _)| column).collect();
        let offsets: Vec<usize> =
            (0..=ROWS).map(|end| x.iter().take(end * COLUMNS).sum::<f64>() as usize).collect();
        let ones = vec![1.0; column_indices.len()];
        let sparse = Csr::new(COLUMNS, &offsets, &column_indices, &ones);
        let data = TrainingSet::two_class(&sparse, y.view(), &ClassOptions::default()).unwrap();
        let attacker = Attacker::for_rows::<f64>(&threat, &*data.rows).unwrap();
        let attackers = &[NEGATIVE, POSITIVE].map(|class| {
            match EditCosts::new(&attacker, class, eps, data.rows.longest_row()) {
                Some(costs) => SmoothedAttacker::Edits(costs),
                None => SmoothedAttacker::Ball(L2BallAttacker {
                    attacker: attacker.clone(),
                    class,
                    radius: eps * attacker.budget(class),
                }),
            }
        });

        let parameters: Vec<f64> = (0..=COLUMNS).map(|_| rng.random_range(-0.5..0.5)).collect();
        let model = RobustLinear::from_weights(&parameters[..COLUMNS], parameters[COLUMNS], [0, 1])
            .unwrap();
        let model = model.with_threat(threat).unwrap();
        let scores = model.scores(&model.attack(&x, &y, eps).unwrap()).unwrap();
        let margins: Vec<f64> =
            scores.iter().zip(&y).map(|(score, &y)| if y == 1 { *score } else { -score }).collect();

        let objective = FirstOrderObjective {
            monotone: &Default::default(),
            sample: &Sample { rows: data.rows, targets: data.targets, standardiser: None },
            attackers,
            loss: Loss::Logistic,
            regularisation: FirstOrderRegularisation::L2(0.1),
            preconditioner: &CentredPreconditioner { means: Vec::new(), diagonal: Vec::new() },
        };
        check(objective, &parameters, &margins);
    }
}

#[test]
fn training_margins_match_the_exact_attack() {
    for_each_case(|objective, parameters, margins| {
        approx::assert_abs_diff_eq!(objective.margins(parameters)[..], margins, epsilon = 1e-3);
    });
}

#[test]
fn gradients_agree_with_finite_differences() {
    const STEP: f64 = 1e-4;
    for_each_case(|convex, parameters, _| {
        let regularisation = FirstOrderRegularisation::Sphere(1.5);
        for objective in [
            convex,
            FirstOrderObjective {
                loss: Loss::SmoothedZeroOne(&Gaussian),
                regularisation,
                ..convex
            },
        ] {
            let value_at = |index: usize, step: f64| {
                let mut moved = parameters.to_vec();
                moved[index] += step;
                objective.evaluate(moved).value
            };
            let finite_differences: Vec<f64> = (0..=COLUMNS)
                .map(|index| (value_at(index, STEP) - value_at(index, -STEP)) / (2.0 * STEP))
                .collect();
            approx::assert_abs_diff_eq!(
                objective.evaluate(parameters.to_vec()).derivatives[..],
                finite_differences,
                epsilon = 1e-3
            );
        }
    });
}
