//! From starts to finalists: racing on growing samples, at a bandwidth that suits the starts.

use super::bandwidth::{RATE, halvings};
use super::candidate::keep_best;
use super::progress::Monitor;
use super::race::{self, EmpiricalRisk};
use super::samples::Samples;
use crate::data::Sample;

/// The standard errors by which a start must beat the winner to halve the bandwidth. Little is
/// needed, because both are judged on the same rows.
const CLEARLY: f64 = 0.5;
/// Continuation divides the bandwidth by this in each round, for at most so many rounds.
const CONTINUATION_FACTOR: f64 = 3.0;
const MAX_CONTINUATION_ROUNDS: usize = 12;

/// What a kind of model supplies to be trained by a search. Bandwidths are in whatever unit the
/// model's margins have.
pub(crate) trait SearchFit {
    fn samples(&self) -> &Samples<'_>;

    fn monitor(&self) -> &Monitor;

    fn risk<'a>(&'a self, sample: &'a Sample<'a>, bandwidth: f64) -> impl EmpiricalRisk;

    /// The weight of the rows that are not robust at `position`.
    fn error(&self, sample: &Sample<'_>, position: &[f64]) -> f64;
}

/// The positions that survived the race, best first, and the bandwidth at which to finish.
pub(crate) struct Finalists {
    pub positions: Vec<Vec<f64>>,
    pub bandwidth: f64,
}

/// Races through the subsamples. One of fewer rows gets a wider smoothing, as it would on its own.
pub(crate) fn race(
    fit: &impl SearchFit,
    mut positions: Vec<Vec<f64>>,
    bandwidth: f64,
) -> Finalists {
    let full_size = fit.samples().all_rows.targets.effective_size;
    for sample in &fit.samples().subsamples {
        if fit.monitor().is_interrupted() {
            break;
        }
        let widening = (full_size / sample.targets.effective_size).max(1.0).powf(RATE);
        positions = run_round(fit, &fit.risk(sample, bandwidth * widening), positions);
    }
    Finalists { positions, bandwidth }
}

/// A smoothing that is wide beside the gap between the classes, or beside a rare class, can lead
/// away from a good start. So the bandwidth is halved while the first start, which is the best,
/// makes clearly fewer errors than the winner.
pub(crate) fn race_and_halve(
    fit: &impl SearchFit,
    starts: Vec<Vec<f64>>,
    bandwidth: f64,
) -> Finalists {
    let Some(judge) = fit.samples().subsamples.last() else {
        return Finalists { positions: starts, bandwidth };
    };
    let start_error = fit.error(judge, &starts[0]);
    let acceptable = start_error + CLEARLY * (start_error / judge.targets.effective_size).sqrt();
    let race_at = |bandwidth| race(fit, starts.clone(), bandwidth);
    let narrower = halvings(bandwidth).skip(1).map(race_at);
    let error = |finalists: &Finalists| fit.error(judge, &finalists.positions[0]);
    keep_best(race_at(bandwidth), narrower, error, acceptable, fit.monitor())
}

/// Races at the `automatic` bandwidth or wider, and then narrows towards the `chosen` one on
/// all rows. A much narrower smoothing would give the starts no gradient.
pub(crate) fn race_with_continuation(
    fit: &impl SearchFit,
    starts: Vec<Vec<f64>>,
    automatic: f64,
    chosen: f64,
) -> Finalists {
    let mut positions = race(fit, starts, automatic.max(chosen)).positions;
    let mut bandwidth = automatic;
    for _ in 0..MAX_CONTINUATION_ROUNDS {
        bandwidth /= CONTINUATION_FACTOR;
        if bandwidth <= chosen || fit.monitor().is_interrupted() {
            break;
        }
        positions = run_round(fit, &fit.risk(&fit.samples().all_rows, bandwidth), positions);
    }
    Finalists { positions, bandwidth: chosen }
}

fn run_round(
    fit: &impl SearchFit,
    risk: &impl EmpiricalRisk,
    positions: Vec<Vec<f64>>,
) -> Vec<Vec<f64>> {
    let survivors = race::run_round(risk, positions, fit.monitor());
    fit.monitor().searched(risk.targets().n_rows(), survivors.least_value);
    survivors.positions
}
