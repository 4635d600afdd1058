//! Giving rare columns the weights that their rows call for.
//!
//! A flag on one row in a thousand may need a weight far above all others. The smoothed objective
//! will not pay for that: on the sphere it shrinks the other weights, which blurs the boundary for
//! every other row, although it changes none of their predictions. So each rare column that holds
//! many errors gets an exact line search on the error count itself.

use super::context::Context;
use super::finish::Finished;
use crate::data::Targets;
use crate::linear::risk::Objective;
use crate::numeric::order::sort_by_key;

/// The standard errors by which the rows mended must outweigh the rows broken. With none broken,
/// that takes seven rows.
const SIGNIFICANT: f64 = 2.5;
/// A decisive weight is several times the margins' spread, and every row pays it times the
/// attacker's move in that column. Past this move, in standard coordinates, that cannot be repaid.
const MAX_MOVE: f64 = 0.1;
/// A step that mends every row goes this far past the last one, as a multiple.
const OVERSHOOT: f64 = 1.25;

/// A change to one weight, and the weight of the rows that it should mend, net.
struct Proposal {
    column: usize,
    step: f64,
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
    match improve(&objective, fit.position(), &rare) {
        Some(position) => fit.moved_to(context, position),
        None => fit,
    }
}

/// `position` with the proposed steps, or with the better half of them, and so on, if that lowers
/// the error. Proposals ignore each other and the attacker, so only a pass can tell.
fn improve(objective: &Objective<'_>, position: &[f64], rare: &[usize]) -> Option<Vec<f64>> {
    let margins = objective.margins(position);
    let error = objective.sample.targets.share(|row| margins[row] <= 0.0);
    let mut proposals = propose(objective, &margins, rare);
    sort_by_key(&mut proposals, |proposal| -proposal.gain);
    while !proposals.is_empty() {
        let mut moved = position.to_vec();
        proposals.iter().for_each(|proposal| moved[proposal.column] += proposal.step);
        if objective.error(&moved) < error {
            return Some(moved);
        }
        proposals.truncate(proposals.len() / 2);
    }
    None
}

fn propose(objective: &Objective<'_>, margins: &[f64], rare: &[usize]) -> Vec<Proposal> {
    let sample = objective.sample;
    let targets = &sample.targets;
    // A column's entries are about 1 in standard coordinates, so this counts the errors that a step
    // upwards would help, less those that it would harm.
    let net_errors = sample.weighted_sum(|row| {
        f64::from(margins[row] <= 0.0) * targets.signs().of(row) * targets.weight(row)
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
        Some(Proposal { column, step: sign * length, gain })
    };
    columns.filter_map(search).collect()
}

/// The positive step with the greatest significant gain, and that gain. `slopes` gives the rows
/// whose margins the step changes, and by how much for each unit of it.
fn line_search(
    slopes: impl Iterator<Item = (usize, f64)>,
    margins: &[f64],
    targets: &Targets,
) -> Option<(f64, f64)> {
    // Each is the step at which a row's margin changes sign, and the error that this saves.
    let mut crossings: Vec<(f64, f64)> = slopes
        .filter(|&(row, slope)| (margins[row] <= 0.0) == (slope > 0.0))
        .map(|(row, slope)| (-margins[row] / slope, targets.weight(row).copysign(slope)))
        .collect();
    sort_by_key(&mut crossings, |&(step, _)| step);

    let mut best = None;
    let mut gain = 0.0;
    let mut variance = 0.0;
    for (place, &(step, saved)) in crossings.iter().enumerate() {
        gain += saved;
        variance += saved * saved;
        let next = crossings.get(place + 1).map_or(f64::INFINITY, |&(next, _)| next);
        let to_beat = best.map_or(0.0, |(_, best_gain)| best_gain);
        if next > step && gain > to_beat && gain >= SIGNIFICANT * variance.sqrt() {
            // Margins are in bandwidths, so one more clears the smoothed step too.
            best = Some(((OVERSHOOT * step + 1.0).min(0.5 * (step + next)), gain));
        }
    }
    best
}
