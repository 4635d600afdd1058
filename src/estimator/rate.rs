//! What every fit for a false-positive rate does alike.
//!
//! Its trainer only has to rank the attacked positive rows above the negative ones. The threshold
//! comes last. A model scores its own training rows too well, so models that were trained without
//! some rows show where the threshold of new ones lies.

use super::bandwidth::robust_spread;
use super::conclusion::{Fallback, Trainable};
use super::held_out::Split;
use super::misses::Tail;
use super::task::Task;
use crate::classifier::{Convergence, Scoring, Threshold, clear_of_ties};
use crate::data::{NEGATIVE, POSITIVE, Targets};
use crate::error::Result;
use crate::numeric::parallel;

/// A quantile is steady enough with so many rows above it.
const STEADY_ROWS: f64 = 50.0;
/// About how many passes over the rows a fold's fit costs.
const PASSES_PER_FOLD: usize = 50;

/// Trains a model like the one at hand on a fold's rows.
pub(crate) type Refit<'f> = &'f (dyn Fn(&Task<'_>) -> Result<Box<dyn Scoring>> + Sync);

/// Where a model puts its own training rows, which makes different models' scores comparable.
struct Yardstick {
    origin: f64,
    unit: f64,
}

impl Yardstick {
    /// Its origin is the score that this `share` of the negative rows exceed.
    fn new(scores: &[f64], targets: &Targets, share: f64) -> Self {
        let origin = Tail::of(targets, share, |row| scores[row]).quantile();
        Self { origin, unit: robust_spread(scores, targets) }
    }
}

impl Task<'_> {
    /// Gives a trained `model` its threshold and the attacker as stated, if the task has a rate.
    pub fn keep_to_rate<M: Trainable + Threshold>(&self, model: M, refit: Refit<'_>) -> Result<M> {
        let (Some(rate), Some(report)) = (self.rate, model.fit_report()) else {
            return Ok(model);
        };
        let steady_share = STEADY_ROWS / self.targets.effective_size_of(NEGATIVE);
        // An origin with few rows above it would fall just when those are held out.
        let origin_share = steady_share.min(0.5).max(rate);
        let splits = if self.monitor.is_interrupted() {
            Vec::new()
        } else {
            self.splits_holding(steady_share / rate)
        };
        let held_out = self.held_out_negatives(&splits, origin_share, refit)?;
        // The score of rank k among n is exceeded by a share k / (n + 1) of new rows, on average.
        let unbiased_rate = rate - 0.5 / held_out.len() as f64;
        let reading = Tail::new(held_out, unbiased_rate).quantile();

        let cut = |scores: &[f64]| {
            let Yardstick { origin, unit } = Yardstick::new(scores, &self.targets, origin_share);
            let of_own_rows = Tail::of(&self.targets, rate, |row| scores[row]).quantile();
            Ok(clear_of_ties(of_own_rows.max(origin + reading * unit), scores))
        };
        let model =
            model.with_threshold(&*self.rows, &cut)?.with_attacker(self.attacker.as_stated())?;
        Ok(self.conclude(model, Convergence::of(report), None, Fallback::Nothing)?.model)
    }

    /// Each held-out negative row's score on its own split's yardstick, with its weight.
    fn held_out_negatives(
        &self,
        splits: &[Split],
        origin_share: f64,
        refit: Refit<'_>,
    ) -> Result<Vec<(f64, f64)>> {
        let Self { rows, targets, .. } = self;
        let of_split = |split: &Split| -> Result<Vec<(f64, f64)>> {
            let scores =
                refit(&self.for_split(split))?.class_scores(&**rows)?.column(POSITIVE).to_vec();
            let Yardstick { origin, unit } = Yardstick::new(&scores, &split.training, origin_share);
            let negatives = split.held_out.iter().filter(|&&row| targets.class(row) == NEGATIVE);
            Ok(negatives.map(|&row| ((scores[row] - origin) / unit, targets.weight(row))).collect())
        };
        let work = PASSES_PER_FOLD * splits.len() * rows.work();
        Ok(parallel::map(splits, work, of_split).into_iter().collect::<Result<Vec<_>>>()?.concat())
    }
}
