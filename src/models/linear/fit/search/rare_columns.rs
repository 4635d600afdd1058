//! Giving rare columns the weights that their rows call for.
//!
//! A flag on one row in a thousand may need a weight far above all others. The smoothed objective
//! will not pay for that: on the sphere it shrinks the other weights, which blurs the boundary for
//! every other row, although it changes none of their predictions. So each rare column that holds
//! many errors gets an exact line search on the error count itself.

use super::context::Context;
use super::finish::Finished;
use crate::data::Targets;
use crate::estimator::{is_error, keep_best};
use crate::models::linear::risk::NewtonObjective;
use crate::numeric::order::sort_by_key;

/// The standard errors by which the rows mended must outweigh the rows broken. With none broken,
/// that takes seven rows.
const SIGNIFICANT: f64 = 2.5;
/// A decisive weight is several times the margins' spread, and every row pays it times the
/// attacker's move in that column. Past this move, in standard coordinates, that cannot be repaid.
const MAX_MOVE: f64 = 0.1;
/// A change that mends every row goes this far past the last one, as a multiple.
const OVERSHOOT: f64 = 1.25;

/// A change to one weight, and the weight of the rows that it should mend, net.
struct Change {
    column: usize,
    amount: f64,
    gain: f64,
}

pub(super) fn refit_rare_columns(context: &Context<'_>, fit: Finished) -> Finished {
    let objective = context.unit_objective(&context.samples.all_rows);
    let is_eligible = |&column: &usize| {
        context.standardiser.is_rare(column) && context.penalty.least_move(column) < MAX_MOVE
    };
    let rare: Vec<usize> = (0..objective.sample.n_columns()).filter(is_eligible).collect();
    if rare.is_empty() || fit.error() == 0.0 || context.monitor.is_interrupted() {
        return fit;
    }
    let mut changes = propose(&objective, &objective.margins(fit.position()), &rare);
    sort_by_key(&mut changes, |change| -change.gain);

    // The changes ignore each other and the attacker, so only a pass can tell whether to make all
    // of them, or the better half, and so on.
    let counts = std::iter::successors(Some(changes.len()), |count| Some(count / 2));
    let moved_by = |count: usize| {
        let mut position = fit.position().to_vec();
        changes[..count].iter().for_each(|change| position[change.column] += change.amount);
        Some(fit.moved_to(context, position))
    };
    let proposals = counts.take_while(|&count| count > 0).map(moved_by);
    let error = |moved: &Option<Finished>| moved.as_ref().unwrap_or(&fit).error();
    keep_best(None, proposals, error, 0.0, context.monitor).unwrap_or(fit)
}

fn propose(objective: &NewtonObjective<'_>, margins: &[f64], rare: &[usize]) -> Vec<Change> {
    let sample = objective.sample;
    let targets = &sample.targets;
    // A column's entries are about 1 in standard coordinates, so this counts the errors that a
    // change upwards would help, less those that it would harm.
    let net_errors = sample.weighted_sum(|row| {
        f64::from(is_error(margins[row])) * targets.signs().of(row) * targets.weight(row)
    });
    let least_net_errors = SIGNIFICANT / targets.n_rows() as f64;
    let suspects: Vec<usize> = rare
        .iter()
        .copied()
        .filter(|&column| net_errors[column].abs() >= least_net_errors)
        .collect();
    if suspects.is_empty() {
        return Vec::new();
    }
    let columns = suspects.iter().zip(sample.non_zero_entries(&suspects));
    let search = |(&column, entries): (&usize, Vec<(usize, f64)>)| {
        let sign = net_errors[column].signum();
        let slopes = entries.into_iter().map(|(row, z)| (row, sign * z * targets.signs().of(row)));
        let (length, gain) = line_search(slopes, margins, targets)?;
        Some(Change { column, amount: sign * length, gain })
    };
    columns.filter_map(search).collect()
}

/// The length of the change with the greatest significant gain, and that gain. `slopes` gives the
/// rows whose margins it moves, and by how much for each unit of length.
fn line_search(
    slopes: impl Iterator<Item = (usize, f64)>,
    margins: &[f64],
    targets: &Targets,
) -> Option<(f64, f64)> {
    // Each is the length at which a row's margin changes sign, and the error that this saves.
    let mut crossings: Vec<(f64, f64)> = slopes
        .filter(|&(row, slope)| is_error(margins[row]) == (slope > 0.0))
        .map(|(row, slope)| (-margins[row] / slope, targets.weight(row).copysign(slope)))
        .collect();
    sort_by_key(&mut crossings, |&(length, _)| length);

    let mut best = None;
    let mut gain = 0.0;
    let mut variance = 0.0;
    for (place, &(length, saved)) in crossings.iter().enumerate() {
        gain += saved;
        variance += saved * saved;
        let next = crossings.get(place + 1).map_or(f64::INFINITY, |&(next, _)| next);
        let to_beat = best.map_or(0.0, |(_, best_gain)| best_gain);
        if next > length && gain > to_beat && gain >= SIGNIFICANT * variance.sqrt() {
            // Margins are in bandwidths, so one more clears the smoothing too.
            best = Some(((OVERSHOOT * length + 1.0).min(0.5 * (length + next)), gain));
        }
    }
    best
}
