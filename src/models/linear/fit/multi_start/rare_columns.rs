//! A post-processing step of the linear fit that refits the weights of rare columns, which have the
//! same value in nearly all rows.
//!
//! A binary feature that is set in one row in a thousand may need a much larger weight than any
//! other. Minimising the smoothed 0-1 loss does not find such a weight. The norm of the weights is
//! fixed, so one large weight shrinks the others. That raises the smoothed loss of all other rows,
//! although their predictions do not change. So each rare column that is set in many misclassified
//! rows gets an exact line search on the unsmoothed 0-1 loss.
//!
//! The multiclass linear fit solves the same problem in another way (`restore_rare_weights`). One
//! shared mechanism, which scaled up the weights of all rare columns together, served both models
//! worse.

use super::context::MultiStartContext;
use super::final_descent::FullDataFit;
use crate::data::Targets;
use crate::estimator::{is_error, keep_best};
use crate::models::linear::risk::NewtonObjective;
use crate::numeric::order::sort_by_key;

/// The number of standard errors by which the rows that a change fixes must outweigh the rows that
/// it breaks, as in McNemar's test. For example, fixing `k` rows and breaking none gives a z-score
/// of `√k`, so `k` must be at least 7.
const MIN_Z_SCORE: f64 = 2.5;
/// A column is skipped if the attacker can change it by this much, in standardised units. The
/// attacker lowers every row's margin by that change times the column's weight. With a weight large
/// enough to decide a few rows, the harm to all other rows would outweigh the gain.
const MAX_ATTACKER_CHANGE: f64 = 0.1;
/// The line search multiplies the shortest step that fixes its chosen rows by this factor, so that
/// those rows do not end up on the decision boundary.
const OVERSHOOT: f64 = 1.25;

/// A proposed change to the weight of one column.
struct WeightChange {
    column: usize,
    amount: f64,
    /// The predicted reduction of the robust error, as a weighted fraction of the rows.
    gain: f64,
}

/// Returns `fit` with the weights of rare columns adjusted, if that lowers its robust error.
pub(super) fn refit_rare_columns(context: &MultiStartContext<'_>, fit: FullDataFit) -> FullDataFit {
    let objective = context.unit_norm_objective(&context.samples.all_rows);
    let is_eligible = |&column: &usize| {
        context.standardiser.is_rare(column)
            && context.penalty.min_attack_change(column) < MAX_ATTACKER_CHANGE
    };
    let rare: Vec<usize> = (0..objective.sample.n_columns()).filter(is_eligible).collect();
    if rare.is_empty() || fit.error() == 0.0 || context.monitor.is_interrupted() {
        return fit;
    }
    let mut changes = propose_changes(&objective, &objective.margins(fit.parameters()), &rare);
    sort_by_key(&mut changes, |change| -change.gain);
    // Each change was computed ignoring the other changes and the attacker. So evaluate all changes
    // together, then the best half, the best quarter and so on, and keep the lowest true error.
    let counts = std::iter::successors(Some(changes.len()), |count| Some(count / 2));
    let with_top_changes = |count: usize| {
        let mut parameters = fit.parameters().to_vec();
        changes[..count].iter().for_each(|change| parameters[change.column] += change.amount);
        Some(fit.with_parameters(context, parameters))
    };
    // For `keep_best`, `None` stands for the unchanged `fit`.
    let proposals = counts.take_while(|&count| count > 0).map(with_top_changes);
    let error = |changed: &Option<FullDataFit>| changed.as_ref().unwrap_or(&fit).error();
    keep_best(None, proposals, error, 0.0, context.monitor).unwrap_or(fit)
}

/// Returns a change for each of the `rare` columns whose line search finds a significant gain.
fn propose_changes(
    objective: &NewtonObjective<'_>,
    margins: &[f64],
    rare: &[usize],
) -> Vec<WeightChange> {
    let sample = objective.sample;
    let targets = &sample.targets;
    // A rare column's non-zero entries are about 1 after standardisation. So this sum is the
    // fraction of rows that are errors and gain margin as the column's weight rises, minus the
    // fraction that are errors and lose margin.
    let net_errors = sample.weighted_sum(|row| {
        f64::from(is_error(margins[row])) * targets.signs().get(row) * targets.weight(row)
    });
    // To save time, skip a column unless its net errors amount to a few rows of average weight.
    let min_net_errors = MIN_Z_SCORE / targets.n_rows() as f64;
    let candidates: Vec<usize> =
        rare.iter().copied().filter(|&column| net_errors[column].abs() >= min_net_errors).collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    let columns = candidates.iter().zip(sample.non_zero_entries(&candidates));
    let search = |(&column, entries): (&usize, Vec<(usize, f64)>)| {
        let sign = net_errors[column].signum();
        let slopes = entries.into_iter().map(|(row, z)| (row, sign * z * targets.signs().get(row)));
        let (length, gain) = line_search(slopes, margins, targets)?;
        Some(WeightChange { column, amount: sign * length, gain })
    };
    columns.filter_map(search).collect()
}

/// Returns the step length with the largest significant reduction in error, and that reduction.
/// Returns `None` if no reduction is significant.
///
/// `slopes` yields `(row, slope)` for the affected rows, where `slope` is the change in the row's
/// margin for a step of length 1.
fn line_search(
    slopes: impl Iterator<Item = (usize, f64)>,
    margins: &[f64],
    targets: &Targets,
) -> Option<(f64, f64)> {
    // A margin changes sign if it rises on an error, or falls on a robust row. Each crossing is the
    // step length at which that happens, and the resulting reduction in error (negative for a new
    // error).
    let mut crossings: Vec<(f64, f64)> = slopes
        .filter(|&(row, slope)| is_error(margins[row]) == (slope > 0.0))
        .map(|(row, slope)| (-margins[row] / slope, targets.weight(row).copysign(slope)))
        .collect();
    sort_by_key(&mut crossings, |&(length, _)| length);

    let mut best = None;
    let mut gain = 0.0;
    let mut variance = 0.0;
    for (index, &(length, error_reduction)) in crossings.iter().enumerate() {
        gain += error_reduction;
        variance += error_reduction * error_reduction;
        let next = crossings.get(index + 1).map_or(f64::INFINITY, |&(next, _)| next);
        let to_beat = best.map_or(0.0, |(_, best_gain)| best_gain);
        if next > length && gain > to_beat && gain >= MIN_Z_SCORE * variance.sqrt() {
            // The fit's margins are measured in bandwidths, so adding 1 moves the row clear of the
            // smoothed region. Go at most halfway to the next crossing.
            best = Some(((OVERSHOOT * length + 1.0).min(0.5 * (length + next)), gain));
        }
    }
    best
}
