//! What counts as an error in a fit for a false-positive rate: a positive row that the threshold
//! for that rate misses.

use super::candidate::is_error;
use crate::data::{NEGATIVE, POSITIVE, Targets};
use crate::numeric::order::sort_by_key;

/// Some negative rows' scores in falling order, each with the share of their weight down to it.
pub(super) struct Negatives(Vec<(f64, f64)>);

impl Negatives {
    /// From pairs of a score and a weight.
    pub fn new(scores: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut scores: Vec<_> = scores.filter(|&(_, weight)| weight > 0.0).collect();
        sort_by_key(&mut scores, |(score, _)| -score);
        let (total, mut above) = (scores.iter().map(|(_, weight)| weight).sum::<f64>(), 0.0);
        for (_, share) in &mut scores {
            above += *share;
            *share = above / total;
        }
        Self(scores)
    }

    pub fn of(targets: &Targets, score: impl Fn(usize) -> f64) -> Self {
        Self::new(targets.rows_of(NEGATIVE).map(|row| (score(row), targets.weight(row))))
    }

    /// The least score that at most a share `rate` of them exceed.
    pub fn quantile(&self, rate: f64) -> f64 {
        let place = self.0.partition_point(|&(_, share)| share <= rate);
        self.0.get(place).or(self.0.last()).map_or(0.0, |&(score, _)| score)
    }

    /// The share that a threshold has to flag, to catch a row with this `score`.
    pub fn share_from(&self, score: f64) -> f64 {
        let count = self.0.partition_point(|&(own, _)| own >= score);
        self.0[..count].last().map_or(0.0, |&(_, share)| share)
    }
}

/// The score that at most a share `rate` of the negative rows exceed, and the share of the positive
/// rows whose margins do not.
pub(crate) fn threshold_and_misses(margins: &[f64], targets: &Targets, rate: f64) -> (f64, f64) {
    let threshold = Negatives::of(targets, |row| -margins[row]).quantile(rate);
    let is_missed =
        |row: usize| targets.class(row) == POSITIVE && is_error(margins[row] - threshold);
    (threshold, targets.share(is_missed) / targets.class_shares[POSITIVE])
}

/// For each positive row, the share of the rates from 0 to twice the `rate` at which it is missed.
/// That is less noisy than whether it is missed at the one. A negative row gets 0.
pub(super) fn partial_misses(scores: &[f64], targets: &Targets, rate: f64) -> Vec<f64> {
    let negatives = Negatives::of(targets, |row| scores[row]);
    let miss = |row: usize| match targets.class(row) {
        POSITIVE => (negatives.share_from(scores[row]) / (2.0 * rate).min(1.0)).min(1.0),
        _ => 0.0,
    };
    (0..scores.len()).map(miss).collect()
}
