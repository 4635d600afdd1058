//! An additive model that approximates the robust linear model, with many small, evenly spaced steps
//! in each column.
//!
//! Under ℓ1 or ℓ2, a value next to a threshold can cross it at almost no cost. A model with a few
//! large steps in each of many columns therefore loses much of its margin to a small attack,
//! whatever radius it was trained at. With small steps, the attacker's gain is nearly proportional
//! to the size of the change, as it is for a linear score.

use std::ops::ControlFlow;

use super::solution::{AdditiveSolution, Stump};
use crate::classifier::Convergence;
use crate::data::StoredColumn;
use crate::error::{Error, Result};
use crate::estimator::binning::RowOrder;
use crate::estimator::{Task, is_error};
use crate::models::linear;
use crate::numeric::float::Float;
use crate::numeric::order::nth_smallest;

/// Steps are small enough that rounding to them changes the score by at most this fraction of what
/// the attacker can, unless that needs more than `MAX_STEPS` steps in all. Certifying a row
/// takes time in proportion to the steps.
const TOLERANCE: f64 = 0.1;
const MAX_STEPS: f64 = 16_384.0;
/// The steps of a column leave out this fraction of its values at each end, so that outliers do not
/// stretch them.
const TAIL_FRACTION: f64 = 0.002;

/// One column's term of the linear score, on the range of values that gets steps.
struct LinearTerm {
    column: usize,
    weight: f64,
    low: f64,
    high: f64,
}

impl LinearTerm {
    /// The change in the score from `low` to `high`.
    fn rise(&self) -> f64 {
        self.weight * (self.high - self.low)
    }
}

/// Trains the linear model, and approximates it by steps whose thresholds are representable in `F`.
pub(super) fn discretised_linear_fit<F: Float>(task: &Task<'_>) -> Result<AdditiveSolution> {
    let model = linear::fit::train_with_defaults::<F>(task)?;
    let convergence = Convergence::from_report(model.report().ok_or(Error::Interrupted)?);
    let weights = Vec::from_iter(model.weights().iter().map(|weight| weight.widen()));
    let terms = linear_terms(task, &weights);

    // With `n` steps, a term is off by at most `|rise| / 2n`. For a given total of those errors,
    // the fewest steps are needed if each `n` is proportional to `√|rise|`.
    let scaled_weights = Vec::from_iter(
        terms.iter().map(|term| term.weight * task.attacker.column(term.column).scale),
    );
    let margin_penalty = task.eps * task.attacker.norm.dual(&scaled_weights);
    let allowed_error = TOLERANCE * margin_penalty;
    let total_root: f64 = terms.iter().map(|term| term.rise().abs().sqrt()).sum();
    let steps_per_root = (total_root / (2.0 * allowed_error)).min(MAX_STEPS / total_root);

    let (mut stumps, mut intercept) = (Vec::new(), model.intercept().widen());
    let mut max_error = 0.0;
    for term @ &LinearTerm { column, weight, low, high } in &terms {
        let n_steps = (steps_per_root * term.rise().abs().sqrt()).round() as usize;
        intercept += weight * if n_steps == 0 { low.midpoint(high) } else { low };
        max_error += term.rise().abs() / (2 * n_steps.max(1)) as f64;
        for step in 0..n_steps {
            let position = (step as f64 + 0.5) / n_steps as f64;
            let threshold = F::at_least(low + position * (high - low)).widen();
            // The variance is that of a column whose values are spread evenly.
            let (stump, score_at_zero) = Stump::new(
                column,
                threshold,
                term.rise() / n_steps as f64,
                position * (1.0 - position),
            );
            intercept += score_at_zero;
            stumps.push(stump);
        }
    }
    let convergence = Convergence { bandwidth: None, ..convergence };
    // A switch in a one-hot group has its own cost, which `margin_penalty` does not cover.
    let uncertified_rows = task.attacker.groups.is_empty().then(|| {
        uncertified_rows(task, &terms, model.intercept().widen(), margin_penalty, max_error)
    });
    Ok(AdditiveSolution { stumps, intercept, uncertified_rows, convergence })
}

/// The rows that the linear score does not prove robust. The steps are within `max_error` of the
/// linear score of the row clipped to the `terms`' ranges. Clipping never enlarges an attack, so it
/// still changes that score by at most `margin_penalty` times the class's budget.
fn uncertified_rows(
    task: &Task<'_>,
    terms: &[LinearTerm],
    intercept: f64,
    margin_penalty: f64,
    max_error: f64,
) -> Vec<usize> {
    let magnitude: f64 =
        terms.iter().map(|term| term.weight.abs() * term.low.abs().max(term.high.abs())).sum();
    // The thresholds, the steps' values and the intercept may each be rounded to `f32`.
    let rounding_error =
        16.0 * f64::from(f32::EPSILON) * (magnitude + intercept.abs() + margin_penalty);
    let mut term_of_column = vec![None; task.rows.n_columns()];
    terms.iter().for_each(|term| term_of_column[term.column] = Some(term));
    let mut buffer = Vec::new();
    let is_uncertified = |&row: &usize| {
        // A value that a sparse row does not store is 0, which lies within its column's range.
        let clipped = |(column, value): (usize, f64)| {
            term_of_column[column]
                .map_or(0.0, |term| term.weight * value.max(term.low).min(term.high))
        };
        let score = intercept + task.rows.row(row, &mut buffer).entries().map(clipped).sum::<f64>();
        let attack = margin_penalty * task.attacker.budget(task.targets.class(row));
        is_error(task.targets.signs().get(row) * score - attack - max_error - rounding_error)
    };
    (0..task.rows.n_rows())
        .filter(|&row| task.targets.weight(row) > 0.0)
        .filter(is_uncertified)
        .collect()
}

/// The terms of the columns that have a non-zero weight and some stored value.
fn linear_terms(task: &Task<'_>, weights: &[f64]) -> Vec<LinearTerm> {
    let (rows, mut terms) = (RowOrder::new(&task.targets).rows, Vec::new());
    task.rows.for_each_column_block(&rows, &mut |block| {
        for &StoredColumn { index: column, values, .. } in
            block.iter().filter(|column| weights[column.index] != 0.0)
        {
            // The tails are counted among the non-zero values, so that a rare flag keeps its range.
            let mut non_zeros =
                Vec::from_iter(values.iter().copied().filter(|&value| value != 0.0));
            let (count, n_tail) =
                (non_zeros.len(), (TAIL_FRACTION * non_zeros.len() as f64) as usize);
            let [mut low, mut high] = [n_tail, count.saturating_sub(n_tail + 1)]
                .map(|rank| nth_smallest(&mut non_zeros, rank).unwrap_or(0.0));
            if count < rows.len() {
                (low, high) = (low.min(0.0), high.max(0.0));
            }
            terms.push(LinearTerm { column, weight: weights[column], low, high });
        }
        ControlFlow::Continue(())
    });
    terms
}
