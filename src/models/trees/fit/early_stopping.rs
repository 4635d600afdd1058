//! Early stopping: boosting on training/validation splits, to choose the number of rounds.
//!
//! The criterion is the validation loss. The robust error itself is too noisy, because a doubling
//! of the rounds changes the outcome of only a few validation rows.

use super::binned_rule::BinnedEnsemble;
use super::booster::Booster;
use super::loss::RampLoss;
use super::selection::select_rules;
use super::training_set::BinnedTask;
use crate::estimator::{Task, ValidationSplit};
use crate::numeric::parallel;
use crate::numeric::vector::{dot, sum, zip};

/// The validation loss is first measured after this many rounds, or up to twice as many, and then
/// each time the number of rounds has doubled.
pub(super) const FIRST_ROUNDS: usize = 8;
/// A table of `n` rows gets at most `min(ROUNDS_PER_SQRT · √n, MAX_ROUNDS)` rounds. The loss often
/// keeps falling beyond that, but the error hardly does, and the model grows slow to certify.
const ROUNDS_PER_SQRT: f64 = 2.0;
const MAX_ROUNDS: usize = 256;
/// Boosting continues while a doubling of the rounds lowers the validation loss by at least this
/// fraction, and by at least this many standard errors.
const MIN_IMPROVEMENT: f64 = 0.005;
const MIN_STANDARD_ERRORS: f64 = 1.5;

/// The result of early stopping.
pub(super) struct SplitEnsembles<'a> {
    pub binned: BinnedTask<'a>,
    /// Each split's ensemble after the last round.
    pub ensembles: Vec<BinnedEnsemble>,
}

impl SplitEnsembles<'_> {
    /// The number of rounds at which boosting stopped.
    pub fn rounds(&self) -> usize {
        self.ensembles.first().map_or(FIRST_ROUNDS, |ensemble| ensemble.rounds)
    }
}

/// Boosts on each of the `splits` until the validation loss stops falling.
pub(super) fn boost_on_splits<'a>(
    binned: BinnedTask<'a>,
    splits: &[ValidationSplit],
) -> SplitEnsembles<'a> {
    let task = &binned.task;
    let start = |split| binned.booster(&task.for_split(split), BinnedEnsemble::default());
    let mut boosters: Vec<Booster<'_>> = splits.iter().map(start).collect();
    let mut previous_losses: Option<Vec<f64>> = None;
    for rounds in checkpoints(binned.design.n_rows) {
        let losses =
            parallel::map(boosters.iter_mut().zip(splits), binned.work(), |(booster, split)| {
                booster.run_until(rounds, |_| {});
                validation_losses(
                    task,
                    split,
                    booster.loss,
                    &binned.by_table_row(booster.margins.iter()),
                )
            });
        let losses = losses.concat();
        if previous_losses.is_some_and(|previous| !has_improved(&losses, &previous))
            || task.monitor.is_interrupted()
        {
            break;
        }
        previous_losses = Some(losses);
    }
    let ensembles = parallel::map(boosters, binned.work(), |mut booster| {
        select_rules(&mut booster, binned.settings.max_rules);
        booster.into_ensemble()
    });
    SplitEnsembles { binned, ensembles }
}

/// The increasing numbers of rounds after which the validation loss is measured.
fn checkpoints(n_rows: usize) -> impl Iterator<Item = usize> {
    let max_rounds =
        ((ROUNDS_PER_SQRT * (n_rows as f64).sqrt()) as usize).clamp(2 * FIRST_ROUNDS, MAX_ROUNDS);
    (0..=(max_rounds / FIRST_ROUNDS).ilog2()).rev().map(move |halvings| max_rounds >> halvings)
}

/// The weighted loss of each validation row, given the `margins` of all rows.
fn validation_losses(
    task: &Task<'_>,
    split: &ValidationSplit,
    loss: RampLoss,
    margins: &[f32],
) -> Vec<f64> {
    let (rows, targets) = (&split.validation_rows, &task.targets);
    let losses = loss.values(&Vec::from_iter(rows.iter().map(|&row| margins[row])));
    let weighted = |(&row, value): (&usize, f64)| {
        targets.weight(row) * loss.class_weight(targets.class(row)) * value
    };
    rows.iter().zip(losses).map(weighted).collect()
}

/// Whether the rows' `losses` are clearly lower than the `previous` ones, by a paired test.
fn has_improved(losses: &[f64], previous: &[f64]) -> bool {
    let gains = zip(previous, losses, |before, after| before - after);
    sum(&gains)
        > (MIN_IMPROVEMENT * sum(previous)).max(MIN_STANDARD_ERRORS * dot(&gains, &gains).sqrt())
}
