//! Racing: descents from several starts, on growing samples, until few are left.
//!
//! A runner drops out once the leader is significantly better, or once it has reached the same
//! minimum as a better one. So most of the search never sees most of the rows.

use super::progress::Monitor;
use crate::data::Targets;
use crate::numeric::order::sort_by_key;
use crate::numeric::parallel;
use crate::solver::{Problem, Stopping};

/// The standard errors by which a runner must trail the leader to drop out.
const SIGNIFICANT: f64 = 2.5;
/// Two runners share a minimum if their rows' losses differ by less than this share of the root of
/// their mean loss, which is about the losses' own deviation.
const SAME_MINIMUM: f64 = 0.2;
/// Below this mean loss, runners are compared as if they had this much.
const SMALL_LOSS: f64 = 0.01;
/// A rough descent's tolerance, as a share of the [`optimism`](EmpiricalRisk::optimism).
const ROUGH_SHARE_OF_OPTIMISM: f64 = 0.02;
/// Slower progress than this share of the optimism only fits a sample's noise.
const ROUGH_PROGRESS_SHARE_OF_OPTIMISM: f64 = 0.2;
const ROUGH_ITERATIONS: usize = 20;
/// Changes in the value below this share of the optimism are noise, up to a limit.
const NOISE_SHARE_OF_OPTIMISM: f64 = 0.01;
const GREATEST_NOISE_TOLERANCE: f64 = 1e-3;
/// About how many passes over the rows a rough descent takes.
const PASSES_PER_DESCENT: usize = 10;

/// A problem whose value is a weighted mean of losses, one for each row, plus a regulariser. Any
/// such can be raced.
pub(crate) trait EmpiricalRisk: Problem + Sync {
    fn targets(&self) -> &Targets;

    /// The cost of one evaluation, in multiply-adds.
    fn work(&self) -> usize;

    /// Retracts `position` onto the feasible set, and returns each row's loss there.
    fn row_losses(&self, position: &mut Vec<f64>) -> Vec<f64>;

    /// The part of the value that belongs to no row.
    fn regulariser(&self, position: &[f64]) -> f64;

    /// Minimises the risk from `position`, by whichever solver suits it.
    fn descend(&self, position: Vec<f64>, stopping: Stopping, monitor: &Monitor) -> Vec<f64>;

    /// How many parameters a fit near `position` is free to set.
    fn degrees_of_freedom(&self, position: &[f64]) -> f64;

    /// Roughly the share of the value that a fit gains by fitting noise.
    fn optimism(&self, position: &[f64]) -> f64 {
        (self.degrees_of_freedom(position) / self.targets().effective_size).min(1.0)
    }

    /// The share of the value that a few rough iterations must gain to be worth going on with.
    fn least_useful_progress(&self, position: &[f64]) -> f64 {
        ROUGH_PROGRESS_SHARE_OF_OPTIMISM * self.optimism(position)
    }

    /// The tolerance below which a descent only chases noise, and slowly.
    fn noise_tolerance(&self, position: &[f64]) -> f64 {
        (NOISE_SHARE_OF_OPTIMISM * self.optimism(position)).min(GREATEST_NOISE_TOLERANCE)
    }
}

/// The positions that a larger sample could still show to be the best.
pub(crate) struct Survivors {
    /// Best first.
    pub positions: Vec<Vec<f64>>,
    pub least_value: f64,
}

/// A descent that goes just far enough to tell minima apart.
pub(crate) fn descend_roughly(
    risk: &impl EmpiricalRisk,
    position: Vec<f64>,
    monitor: &Monitor,
) -> Vec<f64> {
    let tolerance = ROUGH_SHARE_OF_OPTIMISM * risk.optimism(&position);
    let least_progress = risk.least_useful_progress(&position);
    let stopping = Stopping { least_progress, ..Stopping::new(tolerance, ROUGH_ITERATIONS) };
    risk.descend(position, stopping, monitor)
}

/// Descends roughly from every position, and then [`eliminate`]s.
pub(crate) fn run_round(
    risk: &impl EmpiricalRisk,
    positions: Vec<Vec<f64>>,
    monitor: &Monitor,
) -> Survivors {
    let work = PASSES_PER_DESCENT * positions.len() * risk.work();
    eliminate(
        risk,
        parallel::map(positions, work, |position| descend_roughly(risk, position, monitor)),
    )
}

/// Drops the positions that trail the best one, or that repeat a better one.
fn eliminate(risk: &impl EmpiricalRisk, positions: Vec<Vec<f64>>) -> Survivors {
    let targets = risk.targets();
    let work = positions.len() * risk.work();
    let mut runners = parallel::map(positions, work, |position| Runner::new(risk, position));
    sort_by_key(&mut runners, |runner| runner.value);

    let mut kept: Vec<Runner> = Vec::new();
    for runner in runners {
        let is_beaten =
            kept.first().is_some_and(|leader| runner.trails(leader, SIGNIFICANT, targets));
        if !is_beaten && kept.iter().all(|better| runner.is_distinct_from(better, targets)) {
            kept.push(runner);
        }
    }
    Survivors {
        least_value: kept.first().map_or(1.0, |leader| leader.value),
        positions: kept.into_iter().map(|runner| runner.position).collect(),
    }
}

struct Runner {
    position: Vec<f64>,
    value: f64,
    losses: Vec<f64>,
}

impl Runner {
    fn new(risk: &impl EmpiricalRisk, mut position: Vec<f64>) -> Self {
        let losses = risk.row_losses(&mut position);
        let value = risk.targets().mean(|row| losses[row]) + risk.regulariser(&position);
        Self { value, position, losses }
    }

    /// The root mean square difference of the rows' losses.
    fn distance(&self, other: &Self, targets: &Targets) -> f64 {
        targets.mean(|row| (self.losses[row] - other.losses[row]).powi(2)).sqrt()
    }

    fn is_distinct_from(&self, other: &Self, targets: &Targets) -> bool {
        self.distance(other, targets) > SAME_MINIMUM * self.value.max(SMALL_LOSS).sqrt()
    }

    /// Whether it is worse than `other` by more than so many standard errors of their paired
    /// difference.
    fn trails(&self, other: &Self, standard_errors: f64, targets: &Targets) -> bool {
        self.value - other.value
            > standard_errors * self.distance(other, targets) / targets.effective_size.sqrt()
    }
}
