//! From starts to finalists: choosing the bandwidth, and racing on growing samples.

use super::context::Context;
use super::settings::Initialisation;
use crate::estimator::bandwidth::{BandwidthRule, RATE, robust_spread};
use crate::estimator::race;

/// The rule of thumb's constant. A sparse fit also chooses its columns, which is freedom that their
/// count does not show, so it gets a wider step.
const DENSE_CONSTANT: f64 = 0.6;
const SPARSE_CONSTANT: f64 = 0.8;
/// The number of columns at which the rule of thumb is halved. Margins that sum many columns are
/// nearly Gaussian, where smoothing costs little. With few, it moves the minimum more.
const FEW_COLUMNS: f64 = 4.0;
/// How often the automatic bandwidth may be halved because it smooths a good start away.
const MAX_HALVINGS: usize = 8;
/// The standard errors by which the start must beat the winner for that. Little is needed, because
/// both are judged on the same rows.
const CLEARLY: f64 = 0.5;
/// Continuation divides the bandwidth by this in each round, for at most so many rounds.
const CONTINUATION_FACTOR: f64 = 3.0;
const MAX_CONTINUATION_ROUNDS: usize = 12;

/// The positions that survived the race, best first, and the bandwidth at which to finish.
pub(super) struct Finalists {
    pub positions: Vec<Vec<f64>>,
    pub bandwidth: f64,
}

/// `starts` has the best first.
pub(super) fn run(
    context: &Context<'_>,
    starts: Vec<Vec<f64>>,
    rule: BandwidthRule,
    steepness: f64,
) -> Finalists {
    let automatic = |best: &[f64]| steepness * rule_of_thumb(context, best);
    let is_search = matches!(context.settings.initialisation, Initialisation::Search { .. });
    match rule {
        BandwidthRule::Auto => race_and_halve(context, &starts, automatic(&starts[0])),
        BandwidthRule::Relative(factor) => {
            let automatic = automatic(&starts[0]);
            race_with_continuation(context, starts, automatic, factor * automatic)
        }
        BandwidthRule::Absolute(h) if is_search => {
            let automatic = automatic(&starts[0]);
            race_with_continuation(context, starts, automatic, h / context.penalty.margin_unit)
        }
        BandwidthRule::Absolute(h) => {
            let bandwidth = h / context.penalty.margin_unit;
            Finalists { positions: race(context, starts, bandwidth), bandwidth }
        }
    }
}

/// Races through the subsamples. One of fewer rows gets a wider step, as it would on its own.
pub(super) fn race(
    context: &Context<'_>,
    mut positions: Vec<Vec<f64>>,
    bandwidth: f64,
) -> Vec<Vec<f64>> {
    let full_size = context.samples.all_rows.targets.effective_size;
    for (round, sample) in context.samples.subsamples.iter().enumerate() {
        if context.monitor.is_interrupted() {
            break;
        }
        let widening = (full_size / sample.targets.effective_size).max(1.0).powf(RATE);
        let objective = context.objective(sample, bandwidth * widening);
        // New rows may eliminate a runner before any work is spent on it.
        if round > 0 && positions.len() > 1 {
            positions = race::eliminate(&objective, positions).positions;
        }
        let survivors = race::run_round(&objective, positions);
        context.monitor.searched(sample.targets.n_rows(), survivors.least_value);
        positions = survivors.positions;
    }
    positions
}

/// The formula of [`Bandwidth::Auto`](crate::Bandwidth::Auto), from a start of norm 1.
fn rule_of_thumb(context: &Context<'_>, start: &[f64]) -> f64 {
    let pilot = context.unit_objective(context.samples.pilot());
    let spread = robust_spread(&pilot.margins(start), &pilot.sample.targets);
    let constant =
        if context.penalty.induces_sparsity() { SPARSE_CONSTANT } else { DENSE_CONSTANT };
    let d = pilot.sample.n_columns() as f64;
    let n = context.samples.all_rows.targets.effective_size;
    constant * d / (d + FEW_COLUMNS)
        * spread
        * (pilot.degrees_of_freedom(start) / n).min(1.0).powf(RATE)
}

/// A step that is wide beside the gap between the classes, or beside a rare class, can lead away
/// from a good start. So the bandwidth is halved while the best start makes clearly fewer errors
/// than the winner.
fn race_and_halve(context: &Context<'_>, starts: &[Vec<f64>], mut bandwidth: f64) -> Finalists {
    let Some(largest) = context.samples.subsamples.last() else {
        return Finalists { positions: starts.to_vec(), bandwidth };
    };
    let judge = context.unit_objective(largest);
    let start_error = judge.error(&starts[0]);
    let acceptable = start_error + CLEARLY * (start_error / largest.targets.effective_size).sqrt();
    let mut positions = race(context, starts.to_vec(), bandwidth);
    for _ in 0..MAX_HALVINGS {
        if context.monitor.is_interrupted() || judge.error(&positions[0]) <= acceptable {
            break;
        }
        bandwidth /= 2.0;
        positions = race(context, starts.to_vec(), bandwidth);
    }
    Finalists { positions, bandwidth }
}

/// Races at the `automatic` bandwidth or wider, and then steps down towards the `chosen` one on
/// all rows. A much narrower step would give the starts no gradient.
fn race_with_continuation(
    context: &Context<'_>,
    starts: Vec<Vec<f64>>,
    automatic: f64,
    chosen: f64,
) -> Finalists {
    let all_rows = &context.samples.all_rows;
    let mut positions = race(context, starts, automatic.max(chosen));
    let mut bandwidth = automatic;
    for _ in 0..MAX_CONTINUATION_ROUNDS {
        bandwidth /= CONTINUATION_FACTOR;
        if bandwidth <= chosen || context.monitor.is_interrupted() {
            break;
        }
        let survivors = race::run_round(&context.objective(all_rows, bandwidth), positions);
        context.monitor.searched(all_rows.targets.n_rows(), survivors.least_value);
        positions = survivors.positions;
    }
    Finalists { positions, bandwidth: chosen }
}
