//! The smoothed attackers against the exact one, and their gradients against finite differences.

use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::ball::Ball;
use super::edits::Costs;
use super::objective::{FirstOrderObjective, Preconditioner, Regularisation};
use super::opponent::Opponent;
use crate::data::{ClassOptions, NEGATIVE, POSITIVE, Sample, TrainingSet};
use crate::smoothing::{Gaussian, Loss};
use crate::solver::SmoothProblem;
use crate::threat::Attacker;
use crate::{Csr, Lp, RobustLinear, Threat};

const COLUMNS: usize = 40;
const ROWS: usize = 60;

/// Sparse flags, and in the first four columns a one-hot group.
fn table(rng: &mut Xoshiro256PlusPlus) -> (Array2<f64>, Array1<usize>) {
    let x = Array2::from_shape_fn((ROWS, COLUMNS), |(row, column)| {
        f64::from(if column < 4 { column == row % 5 } else { rng.random_bool(0.15) })
    });
    (x, (0..ROWS).map(|row| row % 2).collect())
}

/// Each threat with a radius at which no fraction of a move helps the attacker.
fn threats() -> [(Threat, f64); 6] {
    let flags = |lp| Threat::new(lp).range(.., 0.0, 1.0);
    [
        (flags(Lp::ONE), 2.5),
        (flags(Lp::ONE).whole(..).only_rise(10..).negative_budget(0.5), 5.5),
        (flags(Lp::ONE).whole(..).one_hot(0..4, 1.0).only_fall(1).only_rise(2), 3.0),
        (flags(Lp::TWO).whole(..).one_hot(0..4, 1.0), 2.0),
        (Threat::new(Lp::ONE).range(.., 0.0, f64::INFINITY).freeze(7), 3.0),
        (Threat::new(Lp::TWO).only_rise(..20).positive_budget(0.5), 0.7),
    ]
}

/// Calls `check` with the objective of each threat, a position, and the exact attacker's margins
/// there.
fn for_each_case(check: impl Fn(FirstOrderObjective<'_>, &[f64], &[f64])) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for (threat, eps) in threats() {
        let (x, y) = table(&mut rng);
        let columns: Vec<usize> =
            x.indexed_iter().filter(|(_, x)| **x != 0.0).map(|((_, column), _)| column).collect();
        let offsets: Vec<usize> =
            (0..=ROWS).map(|end| x.iter().take(end * COLUMNS).sum::<f64>() as usize).collect();
        let ones = vec![1.0; columns.len()];
        let sparse = Csr::new(COLUMNS, &offsets, &columns, &ones);
        let data = TrainingSet::two_class(&sparse, y.view(), &ClassOptions::default()).unwrap();
        let attacker = Attacker::for_rows::<f64>(&threat, &*data.rows).unwrap();
        let opponents = &[NEGATIVE, POSITIVE].map(|class| {
            match Costs::new(&attacker, class, eps, data.rows.longest_row()) {
                Some(costs) => Opponent::Edits(costs),
                None => Opponent::Ball(Ball {
                    attacker: attacker.clone(),
                    class,
                    size: eps * attacker.budget(class),
                }),
            }
        });

        let position: Vec<f64> = (0..=COLUMNS).map(|_| rng.random_range(-0.5..0.5)).collect();
        let model =
            RobustLinear::from_weights(&position[..COLUMNS], position[COLUMNS], [0, 1]).unwrap();
        let model = model.with_threat(threat).unwrap();
        let scores = model.scores(&model.attack(&x, &y, eps).unwrap()).unwrap();
        let margins: Vec<f64> =
            scores.iter().zip(&y).map(|(score, &y)| if y == 1 { *score } else { -score }).collect();

        let objective = FirstOrderObjective {
            monotone: &Default::default(),
            sample: &Sample { rows: data.rows, targets: data.targets, standardiser: None },
            opponents,
            loss: Loss::Logistic,
            regularisation: Regularisation::Ridge(0.1),
            preconditioner: &Preconditioner { means: Vec::new(), diagonal: Vec::new() },
        };
        check(objective, &position, &margins);
    }
}

#[test]
fn training_faces_the_attacker_that_certificates_do() {
    for_each_case(|objective, position, margins| {
        approx::assert_abs_diff_eq!(objective.margins(position)[..], margins, epsilon = 1e-3);
    });
}

#[test]
fn gradients_agree_with_finite_differences() {
    const NUDGE: f64 = 1e-4;
    for_each_case(|convex, position, _| {
        let regularisation = Regularisation::Sphere(1.5);
        for objective in
            [convex, FirstOrderObjective { loss: Loss::Count(&Gaussian), regularisation, ..convex }]
        {
            let value = |place: usize, nudge: f64| {
                let mut moved = position.to_vec();
                moved[place] += nudge;
                objective.evaluate(moved).value
            };
            let slopes: Vec<f64> = (0..=COLUMNS)
                .map(|place| (value(place, NUDGE) - value(place, -NUDGE)) / (2.0 * NUDGE))
                .collect();
            approx::assert_abs_diff_eq!(
                objective.evaluate(position.to_vec()).derivatives[..],
                slopes,
                epsilon = 1e-3
            );
        }
    });
}
