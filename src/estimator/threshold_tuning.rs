//! Setting a model's decision threshold for a target false-positive rate.
//!
//! The trainer only has to rank attacked positive rows above negative rows; the threshold is set
//! afterwards. A model scores its own training rows optimistically, so a threshold at a quantile of
//! those scores would give too many false positives on new data. The threshold is therefore a
//! quantile of out-of-fold scores, from models refitted on validation splits. This resembles
//! scikit-learn's `TunedThresholdClassifierCV`, except that each model's scores are first
//! normalised to a common scale.

use super::bandwidth::clipped_std;
use super::false_negatives::NegativeTail;
use super::finalise::{Fallback, Trainable};
use super::task::Task;
use super::validation::ValidationSplit;
use crate::classifier::{Convergence, Scoring, Threshold, threshold_above_ties};
use crate::data::{NEGATIVE, POSITIVE, Targets};
use crate::error::Result;
use crate::numeric::parallel;

/// The number of rows above a quantile that makes its estimate stable enough.
const STABLE_QUANTILE_ROWS: f64 = 50.0;
/// The approximate cost of fitting one fold, in passes over the rows.
const PASSES_PER_FOLD: usize = 50;

/// A function that trains a model of the same type and size as the final model, on one fold's task.
pub(crate) type Refit<'f> = &'f (dyn Fn(&Task<'_>) -> Result<Box<dyn Scoring>> + Sync);

/// The normalisation `(score − origin) / unit`, which makes different models' scores comparable. It
/// is computed from a model's scores on its own training rows.
struct ScoreNormaliser {
    origin: f64,
    unit: f64,
}

impl ScoreNormaliser {
    /// `origin` is the score that this `fraction` of the negative rows exceed, and `unit` is a
    /// robust standard deviation of all `scores`.
    fn new(scores: &[f64], targets: &Targets, fraction: f64) -> Self {
        let origin = NegativeTail::from_targets(targets, fraction, |row| scores[row]).quantile();
        Self { origin, unit: clipped_std(scores, targets) }
    }
}

impl Task<'_> {
    /// Sets the threshold of a trained `model` for the task's false-positive rate, and certifies
    /// the model again. Training leaves the negative class unattacked, so this also restores the
    /// class budgets that the user stated. If the task has no target rate, returns `model`
    /// unchanged.
    pub fn tune_threshold<M: Trainable + Threshold>(
        &self,
        model: M,
        refit: Refit<'_>,
    ) -> Result<M> {
        let (Some(rate), Some(report)) = (self.false_positive_rate, model.fit_report()) else {
            return Ok(model);
        };
        let stable_tail_fraction =
            STABLE_QUANTILE_ROWS / self.targets.class_effective_size(NEGATIVE);
        // The normaliser's origin must have many rows above it. With only a few, holding them out
        // would lower the split's origin, and so inflate their own normalised scores.
        let origin_fraction = stable_tail_fraction.min(0.5).max(rate);
        let splits = if self.monitor.is_interrupted() {
            Vec::new()
        } else {
            // Validate on enough rows that `STABLE_QUANTILE_ROWS` of them exceed the threshold.
            self.splits_covering(stable_tail_fraction / rate)
        };
        let out_of_fold = self.out_of_fold_negative_scores(&splits, origin_fraction, refit)?;
        // On average, a fraction `k / (n + 1)` of new rows exceeds the k-th highest of `n` scores.
        // The quantile at `rate` is the score with `k = ⌊rate·n⌋ + 1`, so it overshoots `rate` by
        // about `0.5 / n` on average. Subtracting that amount removes the bias.
        let unbiased_rate = rate - 0.5 / out_of_fold.len() as f64;
        let normalised_threshold = NegativeTail::new(out_of_fold, unbiased_rate).quantile();

        // Map the quantile to the final model's scale, but never exceed the target rate on the
        // training rows.
        let choose_threshold = |scores: &[f64]| {
            let ScoreNormaliser { origin, unit } =
                ScoreNormaliser::new(scores, &self.targets, origin_fraction);
            let training_threshold =
                NegativeTail::from_targets(&self.targets, rate, |row| scores[row]).quantile();
            Ok(threshold_above_ties(
                training_threshold.max(origin + normalised_threshold * unit),
                scores,
            ))
        };
        let model = model
            .with_threshold(&*self.rows, &choose_threshold)?
            .with_attacker(self.attacker.with_stated_budgets())?;
        Ok(self.finalise(model, Convergence::from_report(report), None, Fallback::KeepModel)?.model)
    }

    /// Returns `(normalised score, weight)` for each negative validation row, scored by the model
    /// that `refit` trains on that row's split.
    fn out_of_fold_negative_scores(
        &self,
        splits: &[ValidationSplit],
        origin_fraction: f64,
        refit: Refit<'_>,
    ) -> Result<Vec<(f64, f64)>> {
        let Self { rows, targets, .. } = self;
        let score_split = |split: &ValidationSplit| -> Result<Vec<(f64, f64)>> {
            let scores =
                refit(&self.for_split(split))?.class_scores(&**rows)?.column(POSITIVE).to_vec();
            let ScoreNormaliser { origin, unit } =
                ScoreNormaliser::new(&scores, &split.training, origin_fraction);
            let negatives =
                split.validation_rows.iter().filter(|&&row| targets.class(row) == NEGATIVE);
            Ok(negatives.map(|&row| ((scores[row] - origin) / unit, targets.weight(row))).collect())
        };
        let work = PASSES_PER_FOLD * splits.len() * rows.work();
        Ok(parallel::map(splits, work, score_split)
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}
