//! Multi-start optimisation of the smoothed 0-1 loss, which has many local minima.
//!
//! Several starting points are optimised on growing subsamples of the rows, and poor candidates are
//! dropped after each round (see [`successive_elimination`]). The three entry points differ in how
//! they set the bandwidth of the smoothed loss: fixed, halved until the result is good enough, or
//! reduced gradually by continuation.

use super::bandwidth::{SAMPLE_SIZE_EXPONENT, halvings};
use super::progress::Monitor;
use super::samples::Samples;
use super::successive_elimination::{self, EmpiricalRisk};
use super::training_error::keep_best;
use crate::data::Sample;

/// The bandwidth is halved if the best starting point beats the optimised result by this many
/// standard errors. A low threshold is enough, because the two errors are measured on the same
/// rows.
const HALVING_STANDARD_ERRORS: f64 = 0.5;
/// Continuation divides the bandwidth by this factor in each round.
const CONTINUATION_FACTOR: f64 = 3.0;
const MAX_CONTINUATION_ROUNDS: usize = 12;

/// What a model type implements in order to be trained by multi-start optimisation. Bandwidths are
/// in the same unit as the model's margins.
pub(crate) trait MultiStartFit {
    fn samples(&self) -> &Samples<'_>;

    fn monitor(&self) -> &Monitor;

    /// The smoothed 0-1 loss on `sample`, at this `bandwidth`.
    fn risk<'a>(&'a self, sample: &'a Sample<'a>, bandwidth: f64) -> impl EmpiricalRisk;

    /// The weighted fraction of the rows of `sample` that are not robust under `parameters`.
    fn error(&self, sample: &Sample<'_>, parameters: &[f64]) -> f64;
}

/// The parameters of the remaining candidates, best first, and the bandwidth for the final
/// optimisation on all rows.
pub(crate) struct MultiStartResult {
    pub candidates: Vec<Vec<f64>>,
    pub bandwidth: f64,
}

/// Runs one elimination round on each subsample in turn. `bandwidth` is the value for all rows. A
/// subsample gets a larger one, because a suitable bandwidth for `n` rows is proportional to
/// `n^(−1/5)`.
pub(crate) fn run_on_subsamples(
    fit: &impl MultiStartFit,
    mut candidates: Vec<Vec<f64>>,
    bandwidth: f64,
) -> MultiStartResult {
    let full_size = fit.samples().all_rows.targets.effective_size;
    for sample in &fit.samples().subsamples {
        if fit.monitor().is_interrupted() {
            break;
        }
        let widening =
            (full_size / sample.targets.effective_size).max(1.0).powf(SAMPLE_SIZE_EXPONENT);
        candidates = run_round(fit, &fit.risk(sample, bandwidth * widening), candidates);
    }
    MultiStartResult { candidates, bandwidth }
}

/// Calls [`run_on_subsamples`], halving the bandwidth and trying again for as long as the result
/// makes clearly more errors than the best starting point. Returns the best result. `starts` must
/// be sorted best first.
///
/// A bandwidth that is large compared with the gap between the classes, or with a rare class, can
/// lead the optimiser away from a good starting point.
pub(crate) fn run_with_bandwidth_halving(
    fit: &impl MultiStartFit,
    starts: Vec<Vec<f64>>,
    bandwidth: f64,
) -> MultiStartResult {
    let Some(largest_sample) = fit.samples().subsamples.last() else {
        return MultiStartResult { candidates: starts, bandwidth };
    };
    let start_error = fit.error(largest_sample, &starts[0]);
    // A small error rate `p` on `n` rows has a standard error of about `√(p / n)`.
    let acceptable_error = start_error
        + HALVING_STANDARD_ERRORS * (start_error / largest_sample.targets.effective_size).sqrt();
    let run_at = |bandwidth| run_on_subsamples(fit, starts.clone(), bandwidth);
    let narrower_runs = halvings(bandwidth).skip(1).map(run_at);
    let error = |result: &MultiStartResult| fit.error(largest_sample, &result.candidates[0]);
    keep_best(run_at(bandwidth), narrower_runs, error, acceptable_error, fit.monitor())
}

/// Reduces the bandwidth gradually from `automatic`, which suits the data, to `requested`, which
/// the user set. Starting at a very small bandwidth would leave almost no gradient.
///
/// The rounds on the subsamples use the larger of the two bandwidths. The rounds that reduce it use
/// all rows.
pub(crate) fn run_with_continuation(
    fit: &impl MultiStartFit,
    starts: Vec<Vec<f64>>,
    automatic: f64,
    requested: f64,
) -> MultiStartResult {
    let mut candidates = run_on_subsamples(fit, starts, automatic.max(requested)).candidates;
    let mut bandwidth = automatic;
    for _ in 0..MAX_CONTINUATION_ROUNDS {
        bandwidth /= CONTINUATION_FACTOR;
        if bandwidth <= requested || fit.monitor().is_interrupted() {
            break;
        }
        candidates = run_round(fit, &fit.risk(&fit.samples().all_rows, bandwidth), candidates);
    }
    MultiStartResult { candidates, bandwidth: requested }
}

/// Runs one elimination round and reports its progress.
fn run_round(
    fit: &impl MultiStartFit,
    risk: &impl EmpiricalRisk,
    candidates: Vec<Vec<f64>>,
) -> Vec<Vec<f64>> {
    let round = successive_elimination::run_round(risk, candidates, fit.monitor());
    fit.monitor().report_round(risk.targets().n_rows(), round.best_value);
    round.candidates
}
