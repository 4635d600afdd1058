//! What counts as an error in a fit for a false-positive rate: a positive row that the threshold
//! for that rate misses.

use super::candidate::is_error;
use crate::data::{NEGATIVE, POSITIVE, Targets};
use crate::numeric::order::{nth_least, sort_by_key};
use crate::numeric::vector::accumulate;

/// The highest of some negative rows' scores in falling order, each with the share of all their
/// weight down to it.
pub(super) struct Tail(Vec<(f64, f64)>);

impl Tail {
    /// From pairs of a score and a weight. It ends with the first score past this `share`.
    pub fn new(mut scores: Vec<(f64, f64)>, share: f64) -> Self {
        scores.retain(|&(_, weight)| weight > 0.0);
        let total: f64 = scores.iter().map(|(_, weight)| weight).sum();
        // A sort of all rows would take most of a fit's time.
        let mut count = (2.0 * share * scores.len() as f64) as usize + 2;
        let mut falling: Vec<f64> = scores.iter().map(|(score, _)| -score).collect();
        loop {
            let least =
                nth_least(&mut falling, count).map_or(f64::NEG_INFINITY, |negated| -negated);
            let mut highest: Vec<_> =
                scores.iter().copied().filter(|&(score, _)| score >= least).collect();
            sort_by_key(&mut highest, |(score, _)| -score);
            accumulate(highest.iter_mut().map(|(_, weight)| weight));
            highest.iter_mut().for_each(|(_, weight)| *weight /= total);
            let within = highest.partition_point(|&(_, own)| own <= share);
            if within < highest.len() || count >= scores.len() {
                highest.truncate(within + 1);
                return Self(highest);
            }
            count *= 4;
        }
    }

    pub fn of(targets: &Targets, share: f64, score: impl Fn(usize) -> f64) -> Self {
        Self::new(
            targets.rows_of(NEGATIVE).map(|row| (score(row), targets.weight(row))).collect(),
            share,
        )
    }

    /// The least score that at most its share of the rows exceed, or 0 if there are none.
    pub fn quantile(&self) -> f64 {
        self.0.last().map_or(0.0, |&(score, _)| score)
    }

    /// The share that a threshold has to flag, to catch a row with this `score`, as far as it goes.
    fn share_from(&self, score: f64) -> f64 {
        let count = self.0.partition_point(|&(own, _)| own >= score);
        self.0[..count].last().map_or(0.0, |&(_, share)| share)
    }
}

/// The score that at most a share `rate` of the negative rows exceed, and the share of the positive
/// rows whose margins do not.
pub(crate) fn threshold_and_misses(margins: &[f64], targets: &Targets, rate: f64) -> (f64, f64) {
    let threshold = Tail::of(targets, rate, |row| -margins[row]).quantile();
    let is_missed =
        |row: usize| targets.class(row) == POSITIVE && is_error(margins[row] - threshold);
    (threshold, targets.share(is_missed) / targets.class_shares[POSITIVE])
}

/// For each positive row, the share of the rates from 0 to twice the `rate` at which it is missed.
/// That is less noisy than whether it is missed at the one. A negative row gets 0.
pub(super) fn partial_misses(scores: &[f64], targets: &Targets, rate: f64) -> Vec<f64> {
    let widest = (2.0 * rate).min(1.0);
    let negatives = Tail::of(targets, widest, |row| scores[row]);
    let miss = |row: usize| match targets.class(row) {
        POSITIVE => (negatives.share_from(scores[row]) / widest).min(1.0),
        _ => 0.0,
    };
    (0..scores.len()).map(miss).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_is_the_least_score_that_few_enough_exceed() {
        // Scores are tied in threes, and the high ones weigh little, so that the tail has to grow.
        let weighted = |score: f64| (score, if score > 40.0 { 1.0 } else { 64.0 });
        let scores: Vec<_> = (0..300).map(|row| weighted(f64::from(row * 7 % 100))).collect();
        let above = |at: f64| scores.iter().filter(|own| own.0 > at).map(|own| own.1).sum::<f64>();
        for share in [0.0, 0.001, 0.01, 0.03, 0.5, 0.999] {
            let least = (0..100).map(f64::from).find(|&at| above(at) <= share * above(-1.0));
            assert_eq!(Some(Tail::new(scores.clone(), share).quantile()), least, "{share}");
        }
    }
}
