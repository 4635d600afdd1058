//! Descents from several starts, on growing samples, until one is left.
//!
//! A runner drops out once the leader is significantly better, or once it has reached the same
//! minimum as a better one. So most of the search never sees most of the rows.

use crate::data::Targets;
use crate::numeric::parallel;
use crate::risk::Objective;
use crate::solver::{Problem, Stopping, minimise, unobserved};

/// The standard errors by which a runner must trail to drop out.
const SIGNIFICANT: f64 = 2.5;
/// Two runners share a minimum if their losses differ by less than this share of the root of their
/// value.
const SAME_MINIMUM: f64 = 0.2;

/// A rough descent from `position`: enough to tell minima apart.
pub(super) fn descend(objective: &Objective<'_>, position: Vec<f64>) -> Vec<f64> {
    let stopping = Stopping {
        tolerance: (0.02 * objective.weights_per_row(&position)).max(2e-3),
        max_iterations: 20,
    };
    minimise(objective, objective.evaluate(position), stopping, unobserved).point.position
}

/// Descends from every position, and returns the [`survivors`].
pub(super) fn round(objective: &Objective<'_>, positions: Vec<Vec<f64>>) -> (Vec<Vec<f64>>, f64) {
    let work = 10 * positions.len() * objective.sample.rows.work();
    survivors(objective, parallel::map(positions, work, |position| descend(objective, position)))
}

/// The positions that a larger sample could still show to be the best, best first, and the least
/// value.
pub(super) fn survivors(
    objective: &Objective<'_>,
    positions: Vec<Vec<f64>>,
) -> (Vec<Vec<f64>>, f64) {
    let targets = &objective.sample.targets;
    let work = positions.len() * objective.sample.rows.work();
    let mut runners = parallel::map(positions, work, |position| Runner::new(objective, position));
    runners.sort_by(|a, b| a.value.total_cmp(&b.value));

    let mut kept: Vec<Runner> = Vec::new();
    for runner in runners {
        let is_beaten =
            kept.first().is_some_and(|leader| runner.trails(leader, SIGNIFICANT, targets));
        if !is_beaten
            && kept.iter().all(|other| {
                runner.distance(other, targets) > SAME_MINIMUM * runner.value.max(0.01).sqrt()
            })
        {
            kept.push(runner);
        }
    }
    let least = kept.first().map_or(1.0, |leader| leader.value);
    (kept.into_iter().map(|runner| runner.position).collect(), least)
}

/// Whether the first position is about as good as each of the others.
pub(super) fn holds_its_own(objective: &Objective<'_>, positions: &[Vec<f64>]) -> bool {
    let mut runners = positions.iter().map(|position| Runner::new(objective, position.clone()));
    runners.next().is_some_and(|first| {
        runners.all(|other| !first.trails(&other, 1.0, &objective.sample.targets))
    })
}

struct Runner {
    position: Vec<f64>,
    value: f64,
    losses: Vec<f64>,
}

impl Runner {
    fn new(objective: &Objective<'_>, position: Vec<f64>) -> Self {
        let position = objective.retract(position);
        let losses = objective.loss.values(&objective.margins(&position));
        Self { value: objective.sample.targets.mean(|row| losses[row]), position, losses }
    }

    /// The root mean square difference of the rows' losses.
    fn distance(&self, other: &Self, targets: &Targets) -> f64 {
        targets.mean(|row| (self.losses[row] - other.losses[row]).powi(2)).sqrt()
    }

    /// Whether it is worse than `other` by more than so many standard errors of their paired
    /// difference.
    fn trails(&self, other: &Self, standard_errors: f64, targets: &Targets) -> bool {
        self.value - other.value
            > standard_errors * self.distance(other, targets) / targets.size.sqrt()
    }
}
