//! The error measure of a fit for a target false-positive rate.
//!
//! The threshold is a high quantile of the negative rows' scores. An error is a false negative: a
//! positive row whose score under attack does not exceed that threshold.

use super::training_error::is_error;
use crate::data::{NEGATIVE, POSITIVE, Targets};
use crate::numeric::order::{nth_smallest, sort_by_key};
use crate::numeric::vector::cumulative_sum;

/// The upper tail of the negative rows' scores, in decreasing order. Each entry is
/// `(score, cumulative fraction of the negative rows' weight)`.
pub(super) struct NegativeTail(Vec<(f64, f64)>);

impl NegativeTail {
    /// Builds the tail from `(score, weight)` pairs. The tail ends with the first score at which
    /// the cumulative fraction of the total weight exceeds `fraction`.
    pub fn new(mut scores: Vec<(f64, f64)>, fraction: f64) -> Self {
        scores.retain(|&(_, weight)| weight > 0.0);
        let total: f64 = scores.iter().map(|(_, weight)| weight).sum();
        // Sorting all rows would dominate the fit's time. So only the top `count` are sorted.
        // `count` starts at about twice the expected length of the tail, and grows until those rows
        // hold enough weight.
        let mut count = (2.0 * fraction * scores.len() as f64) as usize + 2;
        let mut negated_scores: Vec<f64> = scores.iter().map(|(score, _)| -score).collect();
        loop {
            let cutoff = nth_smallest(&mut negated_scores, count)
                .map_or(f64::NEG_INFINITY, |negated| -negated);
            let mut highest: Vec<_> =
                scores.iter().copied().filter(|&(score, _)| score >= cutoff).collect();
            sort_by_key(&mut highest, |(score, _)| -score);
            cumulative_sum(highest.iter_mut().map(|(_, weight)| weight));
            highest.iter_mut().for_each(|(_, cumulative)| *cumulative /= total);
            let n_within = highest.partition_point(|&(_, cumulative)| cumulative <= fraction);
            if n_within < highest.len() || count >= scores.len() {
                highest.truncate(n_within + 1);
                return Self(highest);
            }
            count *= 4;
        }
    }

    /// Builds the tail from the negative rows of `targets`, where `score` gives a row's score.
    pub fn from_targets(targets: &Targets, fraction: f64, score: impl Fn(usize) -> f64) -> Self {
        Self::new(
            targets.rows_of_class(NEGATIVE).map(|row| (score(row), targets.weight(row))).collect(),
            fraction,
        )
    }

    /// Returns the lowest score that is exceeded by at most `fraction` of the weight, where
    /// `fraction` is the value given to [`new`](Self::new). Returns 0 if there are no rows.
    pub fn quantile(&self) -> f64 {
        self.0.last().map_or(0.0, |&(score, _)| score)
    }

    /// Returns the weighted mean of the scores in the tail, or 0 if there are no rows.
    pub fn mean(&self) -> f64 {
        let (mut total, mut weight_above) = (0.0, 0.0);
        for &(score, cumulative) in &self.0 {
            total += score * (cumulative - weight_above);
            weight_above = cumulative;
        }
        total / weight_above.max(f64::MIN_POSITIVE)
    }

    /// Returns the false-positive rate that is needed to predict a row with this `score` as
    /// positive. For a score below the stored tail, returns the fraction of the weight that the
    /// whole tail holds.
    fn false_positive_rate_at(&self, score: f64) -> f64 {
        let count = self.0.partition_point(|&(tail_score, _)| tail_score >= score);
        self.0[..count].last().map_or(0.0, |&(_, fraction)| fraction)
    }
}

/// Returns the lowest threshold whose false-positive rate is at most `rate`, and the false-negative
/// rate at that threshold. `margins` holds `y·score` under attack, for labels `y = ±1`.
pub(crate) fn threshold_and_false_negative_rate(
    margins: &[f64],
    targets: &Targets,
    rate: f64,
) -> (f64, f64) {
    let threshold = NegativeTail::from_targets(targets, rate, |row| -margins[row]).quantile();
    let is_false_negative =
        |row: usize| targets.class(row) == POSITIVE && is_error(margins[row] - threshold);
    (threshold, targets.weighted_fraction(is_false_negative) / targets.class_fractions[POSITIVE])
}

/// For each positive row, returns the fraction of false-positive rates in `[0, 2·rate]` at which
/// the row is a false negative. Negative rows get 0.
///
/// The mean over positive rows is one minus the normalised partial AUC, which is less noisy than
/// the false-negative rate at `rate` alone.
pub(super) fn partial_auc_errors(scores: &[f64], targets: &Targets, rate: f64) -> Vec<f64> {
    let max_rate = (2.0 * rate).min(1.0);
    let negatives = NegativeTail::from_targets(targets, max_rate, |row| scores[row]);
    let row_error = |row: usize| match targets.class(row) {
        POSITIVE => (negatives.false_positive_rate_at(scores[row]) / max_rate).min(1.0),
        _ => 0.0,
    };
    (0..scores.len()).map(row_error).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantile_is_the_lowest_score_exceeded_by_at_most_the_fraction() {
        // Each score occurs three times. High scores have small weights, so the first `count` is
        // too small.
        let weighted = |score: f64| (score, if score > 40.0 { 1.0 } else { 64.0 });
        let scores: Vec<_> = (0..300).map(|row| weighted(f64::from(row * 7 % 100))).collect();
        let above =
            |at: f64| scores.iter().filter(|pair| pair.0 > at).map(|pair| pair.1).sum::<f64>();
        for fraction in [0.0, 0.001, 0.01, 0.03, 0.5, 0.999] {
            let lowest = (0..100).map(f64::from).find(|&at| above(at) <= fraction * above(-1.0));
            assert_eq!(
                Some(NegativeTail::new(scores.clone(), fraction).quantile()),
                lowest,
                "{fraction}"
            );
        }
    }
}
