//! What every fit for a false-positive rate does alike.
//!
//! Its trainer only has to rank the attacked positive rows above the negative ones. The threshold
//! comes last. A model scores its own training rows too well, so models that were trained without
//! some rows show how far above the training rows' threshold that of new ones lies.

use super::conclusion::{Fallback, Trainable};
use super::held_out::Split;
use super::misses::Negatives;
use super::task::Task;
use crate::classifier::{Convergence, Scoring, Threshold, clear_of_ties};
use crate::data::{NEGATIVE, POSITIVE, Targets};
use crate::error::Result;
use crate::numeric::parallel;

/// No more folds are used once they hold so many of the negative rows that may be flagged.
const ENOUGH_FLAGGED: f64 = 50.0;
/// About how many passes over the rows a fold's fit costs.
const PASSES_PER_FOLD: usize = 50;

/// Trains a model like the one at hand on a fold's rows.
pub(crate) type Refit<'f> = &'f (dyn Fn(&Task<'_>) -> Result<Box<dyn Scoring>> + Sync);

/// Where a model puts its own negative training rows, which makes different models comparable.
struct Yardstick {
    threshold: f64,
    unit: f64,
}

impl Yardstick {
    fn new(scores: &[f64], targets: &Targets, rate: f64) -> Self {
        let negatives = Negatives::of(targets, |row| scores[row]);
        let threshold = negatives.quantile(rate);
        let below = negatives.share_from(threshold).midpoint(1.0);
        Self { threshold, unit: threshold - negatives.quantile(below) }
    }
}

impl Task<'_> {
    /// Gives a trained `model` its threshold and the attacker as stated, if the task has a rate.
    pub fn keep_to_rate<M: Trainable + Threshold>(&self, model: M, refit: Refit<'_>) -> Result<M> {
        let (Some(rate), Some(report)) = (self.rate, model.fit_report()) else {
            return Ok(model);
        };
        let optimism = if self.monitor.is_interrupted() {
            0.0
        } else {
            self.optimism_of_threshold(rate, refit)?
        };
        let cut = |scores: &[f64]| {
            let Yardstick { threshold, unit } = Yardstick::new(scores, &self.targets, rate);
            Ok(clear_of_ties(threshold + optimism * unit, scores))
        };
        let model =
            model.with_threshold(&*self.rows, &cut)?.with_attacker(self.attacker.as_stated())?;
        Ok(self.conclude(model, Convergence::of(report), None, Fallback::Nothing)?.model)
    }

    /// How far the held-out rows' threshold lies above the training rows', in a yardstick's units.
    fn optimism_of_threshold(&self, rate: f64, refit: Refit<'_>) -> Result<f64> {
        let Self { rows, targets, .. } = self;
        let flagged = rate * targets.effective_size_of(NEGATIVE);
        let splits = self.splits_holding(ENOUGH_FLAGGED / flagged);
        let held_out = |split: &Split| -> Result<Vec<(f64, f64)>> {
            let scores =
                refit(&self.for_split(split))?.class_scores(&**rows)?.column(POSITIVE).to_vec();
            let Yardstick { threshold, unit } = Yardstick::new(&scores, &split.training, rate);
            let excess =
                |row: usize| if unit.is_normal() { (scores[row] - threshold) / unit } else { 0.0 };
            let negatives = split.held_out.iter().filter(|&&row| targets.class(row) == NEGATIVE);
            Ok(negatives.map(|&row| (excess(row), targets.weight(row))).collect())
        };
        let work = PASSES_PER_FOLD * splits.len() * rows.work();
        let excesses = parallel::map(&splits, work, held_out)
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .concat();
        // The score of rank k among n is exceeded by a share k / (n + 1) of new rows, on average.
        let unbiased = rate - 0.5 / excesses.len() as f64;
        Ok(Negatives::new(excesses.into_iter()).quantile(unbiased).max(0.0))
    }
}
