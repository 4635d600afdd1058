//! One round of multi-start optimisation: optimise every candidate roughly on a sample of the rows,
//! and then eliminate candidates.
//!
//! Rounds run on growing samples, as in successive halving, so most candidates never see most of
//! the rows. Unlike successive halving, a round does not drop a fixed fraction. As in the racing
//! algorithms of Maron and Moore (1994), it drops a candidate that is significantly worse than the
//! best. It also drops one that has reached the same local minimum as a better candidate.

use super::progress::Monitor;
use crate::data::Targets;
use crate::numeric::order::sort_by_key;
use crate::numeric::parallel;
use crate::solver::{Problem, Stopping};

/// A candidate is dropped if it is worse than the best by this many standard errors.
const ELIMINATION_STANDARD_ERRORS: f64 = 2.5;
/// Two candidates are at the same minimum if the root mean square difference of their per-row
/// losses is below this multiple of `√objective`. The objective is roughly the mean loss, and most
/// losses are near 0 or 1, so `√objective` is roughly the root mean square of the losses.
const SAME_MINIMUM_DISTANCE: f64 = 0.2;
/// The test for the same minimum uses `max(objective, OBJECTIVE_FLOOR)` as the objective.
const OBJECTIVE_FLOOR: f64 = 0.01;
/// The tolerance of a rough optimisation, as a multiple of
/// [`parameters_per_row`](EmpiricalRisk::parameters_per_row).
const ROUGH_TOLERANCE_FACTOR: f64 = 0.02;
/// A rough optimisation stops when a few iterations lower the objective by a fraction smaller than
/// this multiple of the parameters per row. Such progress only fits sampling noise.
const MIN_PROGRESS_FACTOR: f64 = 0.2;
const ROUGH_ITERATIONS: usize = 20;
/// The [`noise_tolerance`](EmpiricalRisk::noise_tolerance) is this multiple of the parameters per
/// row, capped at [`MAX_NOISE_TOLERANCE`].
const NOISE_TOLERANCE_FACTOR: f64 = 0.01;
const MAX_NOISE_TOLERANCE: f64 = 1e-3;
/// The approximate cost of a rough optimisation, in passes over the rows.
const PASSES_PER_OPTIMISATION: usize = 10;

/// An objective that is a weighted mean of per-row losses, plus a regulariser.
pub(crate) trait EmpiricalRisk: Problem + Sync {
    fn targets(&self) -> &Targets;

    /// The cost of one evaluation, in multiply-adds.
    fn work(&self) -> usize;

    /// Maps `parameters` onto the feasible set in place, and returns each row's loss there.
    fn row_losses(&self, parameters: &mut Vec<f64>) -> Vec<f64>;

    /// The regularisation term of the objective.
    fn regulariser(&self, parameters: &[f64]) -> f64;

    /// Minimises the risk from `parameters` with a suitable solver, and returns the new parameters.
    fn optimise(&self, parameters: Vec<f64>, stopping: Stopping, monitor: &Monitor) -> Vec<f64>;

    /// The number of free parameters of a fit near `parameters`.
    fn degrees_of_freedom(&self, parameters: &[f64]) -> f64;

    /// The number of free parameters divided by the effective number of rows, capped at 1. This is
    /// roughly the fraction by which overfitting alone lowers the objective.
    fn parameters_per_row(&self, parameters: &[f64]) -> f64 {
        (self.degrees_of_freedom(parameters) / self.targets().effective_size).min(1.0)
    }

    /// The relative decrease of the objective that a few iterations must achieve for a rough
    /// optimisation to continue.
    fn min_useful_progress(&self, parameters: &[f64]) -> f64 {
        MIN_PROGRESS_FACTOR * self.parameters_per_row(parameters)
    }

    /// The relative tolerance for a full optimisation. With a tighter one, the extra iterations
    /// would be slow and only fit noise.
    fn noise_tolerance(&self, parameters: &[f64]) -> f64 {
        (NOISE_TOLERANCE_FACTOR * self.parameters_per_row(parameters)).min(MAX_NOISE_TOLERANCE)
    }
}

/// The candidates that remain after a round, any of which could prove best on a larger sample.
pub(crate) struct RoundResult {
    /// The parameters of each candidate, best first.
    pub candidates: Vec<Vec<f64>>,
    /// The objective of the best candidate.
    pub best_value: f64,
}

/// Optimises from `parameters` just far enough to tell local minima apart.
pub(crate) fn optimise_roughly(
    risk: &impl EmpiricalRisk,
    parameters: Vec<f64>,
    monitor: &Monitor,
) -> Vec<f64> {
    let tolerance = ROUGH_TOLERANCE_FACTOR * risk.parameters_per_row(&parameters);
    let min_progress = risk.min_useful_progress(&parameters);
    let stopping = Stopping { min_progress, ..Stopping::new(tolerance, ROUGH_ITERATIONS) };
    risk.optimise(parameters, stopping, monitor)
}

/// Optimises every candidate roughly, in parallel, and then applies [`eliminate`].
pub(crate) fn run_round(
    risk: &impl EmpiricalRisk,
    candidates: Vec<Vec<f64>>,
    monitor: &Monitor,
) -> RoundResult {
    let work = PASSES_PER_OPTIMISATION * candidates.len() * risk.work();
    eliminate(
        risk,
        parallel::map(candidates, work, |parameters| optimise_roughly(risk, parameters, monitor)),
    )
}

/// Drops the candidates that are significantly worse than the best, or that duplicate a better
/// candidate.
fn eliminate(risk: &impl EmpiricalRisk, candidates: Vec<Vec<f64>>) -> RoundResult {
    let targets = risk.targets();
    let work = candidates.len() * risk.work();
    let mut evaluated =
        parallel::map(candidates, work, |parameters| RoundCandidate::new(risk, parameters));
    sort_by_key(&mut evaluated, |candidate| candidate.value);

    let mut kept: Vec<RoundCandidate> = Vec::new();
    for candidate in evaluated {
        let is_beaten = kept.first().is_some_and(|best| {
            candidate.is_worse_than(best, ELIMINATION_STANDARD_ERRORS, targets)
        });
        if !is_beaten && kept.iter().all(|better| candidate.is_distinct_from(better, targets)) {
            kept.push(candidate);
        }
    }
    RoundResult {
        best_value: kept.first().map_or(1.0, |best| best.value),
        candidates: kept.into_iter().map(|candidate| candidate.parameters).collect(),
    }
}

/// A candidate's parameters, with its objective value and its loss on each row.
struct RoundCandidate {
    parameters: Vec<f64>,
    value: f64,
    losses: Vec<f64>,
}

impl RoundCandidate {
    fn new(risk: &impl EmpiricalRisk, mut parameters: Vec<f64>) -> Self {
        let losses = risk.row_losses(&mut parameters);
        let value = risk.targets().mean(|row| losses[row]) + risk.regulariser(&parameters);
        Self { value, parameters, losses }
    }

    /// The root mean square difference between the two candidates' per-row losses.
    fn distance(&self, other: &Self, targets: &Targets) -> f64 {
        targets.mean(|row| (self.losses[row] - other.losses[row]).powi(2)).sqrt()
    }

    fn is_distinct_from(&self, other: &Self, targets: &Targets) -> bool {
        self.distance(other, targets)
            > SAME_MINIMUM_DISTANCE * self.value.max(OBJECTIVE_FLOOR).sqrt()
    }

    /// Whether this candidate is worse than `other` by more than this many standard errors of the
    /// paired difference in their losses.
    fn is_worse_than(&self, other: &Self, standard_errors: f64, targets: &Targets) -> bool {
        self.value - other.value
            > standard_errors * self.distance(other, targets) / targets.effective_size.sqrt()
    }
}
