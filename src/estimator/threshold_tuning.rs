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
use super::validation::{Refit, ValidationSplit};
use crate::classifier::{Convergence, Threshold, threshold_above_ties};
use crate::data::{NEGATIVE, POSITIVE, Targets};
use crate::error::Result;
use crate::numeric::parallel;

/// The number of rows above a quantile that makes its estimate stable enough.
const STABLE_QUANTILE_ROWS: f64 = 50.0;
/// The bias of a smaller model is measured on the mean of this many of the highest held-out scores,
/// or of those within twice the target rate if they are more.
const BIAS_TAIL_ROWS: f64 = 50.0;
/// The approximate cost of fitting one fold, in passes over the rows.
const PASSES_PER_FOLD: usize = 50;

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

/// The threshold for a target false-positive rate, on the common scale of normalised scores.
pub(crate) struct NormalisedThreshold {
    value: f64,
    rate: f64,
    /// The fraction of the negative rows that score above the origin of the scale.
    origin_fraction: f64,
}

impl NormalisedThreshold {
    /// Maps the threshold to the scale of a model that gives its training rows these `scores`. The
    /// result never exceeds the target rate on those rows.
    pub fn for_scores(&self, scores: &[f64], targets: &Targets) -> f64 {
        let ScoreNormaliser { origin, unit } =
            ScoreNormaliser::new(scores, targets, self.origin_fraction);
        let training_threshold =
            NegativeTail::from_targets(targets, self.rate, |row| scores[row]).quantile();
        threshold_above_ties(training_threshold.max(origin + self.value * unit), scores)
    }
}

impl Task<'_> {
    /// Sets the threshold of a trained `model` for the task's false-positive rate, and certifies
    /// the model again. Training leaves the negative class unattacked, so this also restores the
    /// class budgets that the user stated. If the task has no target rate, returns `model`
    /// unchanged. `refit` must train a model of the same type and size.
    pub fn tune_threshold<M: Trainable + Threshold>(
        &self,
        model: M,
        refit: Refit<'_>,
    ) -> Result<M> {
        let (Some(rate), Some(report)) = (self.false_positive_rate, model.fit_report()) else {
            return Ok(model);
        };
        let threshold = self.normalised_threshold(rate, &[], &|split| {
            Ok(refit(&self.for_split(split))?.class_scores(&*self.rows)?.column(POSITIVE).to_vec())
        })?;
        let model = model
            .with_threshold(&*self.rows, &|scores| Ok(threshold.for_scores(scores, &self.targets)))?
            .with_attacker(self.attacker.with_stated_budgets())?;
        Ok(self.finalise(model, Convergence::from_report(report), None, Fallback::KeepModel)?.model)
    }

    /// Estimates the threshold for this false-positive `rate` from out-of-fold scores.
    ///
    /// `validated` has every row's score under the models that the fit has already trained on the
    /// first of [`Task::validation_splits`]. If those splits hold out too few rows, `train_and_score`
    /// is called on more splits. It must train a model there, and return every row's score.
    ///
    /// If there is a `validated` model, the other models may be smaller, to save time. A smaller
    /// model overfits less, so its held-out scores are too low. That bias is measured on the first
    /// split, where both sizes are trained, and then removed.
    pub fn normalised_threshold(
        &self,
        rate: f64,
        validated: &[Vec<f64>],
        train_and_score: &(dyn Fn(&ValidationSplit) -> Result<Vec<f64>> + Sync),
    ) -> Result<NormalisedThreshold> {
        let Self { rows, targets, .. } = self;
        let stable_tail_fraction = STABLE_QUANTILE_ROWS / targets.class_effective_size(NEGATIVE);
        // The normaliser's origin must have many rows above it. With only a few, holding them out
        // would lower the split's origin, and so inflate their own normalised scores.
        let origin_fraction = stable_tail_fraction.min(0.5).max(rate);
        // Validate on enough rows that `STABLE_QUANTILE_ROWS` of them exceed the threshold.
        let mut splits = self.splits_covering(stable_tail_fraction / rate);
        if self.monitor.is_interrupted() {
            splits.truncate(validated.len());
        }
        // Returns `(normalised score, weight)` for each negative validation row.
        let held_out = |split: &ValidationSplit, scores: &[f64]| -> Vec<(f64, f64)> {
            let ScoreNormaliser { origin, unit } =
                ScoreNormaliser::new(scores, &split.training, origin_fraction);
            let negatives =
                split.validation_rows.iter().filter(|&&row| targets.class(row) == NEGATIVE);
            negatives.map(|&row| ((scores[row] - origin) / unit, targets.weight(row))).collect()
        };
        let mut by_split = Vec::from_iter(
            splits.iter().zip(validated).map(|(split, scores)| held_out(split, scores)),
        );
        if let Some(remaining @ [_, ..]) = splits.get(validated.len()..) {
            let reference_split = splits.first().filter(|_| !validated.is_empty());
            let work = PASSES_PER_FOLD * splits.len() * rows.work();
            let trained = parallel::map(remaining.iter().chain(reference_split), work, |split| {
                Ok(held_out(split, &train_and_score(split)?))
            });
            let mut trained = trained.into_iter().collect::<Result<Vec<_>>>()?;
            if let Some(reference) = trained.split_off(remaining.len()).pop() {
                let fraction = (BIAS_TAIL_ROWS / reference.len() as f64).min(0.5).max(2.0 * rate);
                let tail_mean = |scores| NegativeTail::new(scores, fraction).mean();
                let bias = tail_mean(reference) - tail_mean(by_split[0].clone());
                trained.iter_mut().flatten().for_each(|(score, _)| *score -= bias);
            }
            by_split.extend(trained);
        }
        let out_of_fold = by_split.concat();
        // On average, a fraction `k / (n + 1)` of new rows exceeds the k-th highest of `n` scores.
        // The quantile at `rate` is the score with `k = ⌊rate·n⌋ + 1`, so it overshoots `rate` by
        // about `0.5 / n` on average. Subtracting that amount removes the bias.
        let unbiased_rate = rate - 0.5 / out_of_fold.len() as f64;
        let value = NegativeTail::new(out_of_fold, unbiased_rate).quantile();
        Ok(NormalisedThreshold { value, rate, origin_fraction })
    }
}
