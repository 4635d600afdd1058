//! The level to which the attacker switches each one-hot group, when training an additive model.
//!
//! Every switch in a group costs the same, so all rows of a class prefer the same level. Training
//! drives many levels to tie for that place, so the choice is smoothed: the attacker switches to a
//! *mixture* of the levels within `smoothing` of the best. The mixture is computed once for each
//! class, and acts as one more interval. A row then has a single option for each group, however many
//! levels the group has.

use super::intervals::{ALL_ZEROS_INTERVAL, IntervalTable};
use super::knapsack::{EditOption, SmoothedLagrangian};
use crate::data::{NEGATIVE, POSITIVE, class_sign};
use crate::threat::Attacker;

/// The mixtures of all groups, for both classes. Their intervals follow those of the columns.
pub(super) struct SwitchTargets {
    first_interval: usize,
    /// For each mixture, the intervals of its levels, with fractions that sum to 1.
    mixtures: Vec<Vec<(usize, f64)>>,
}

impl SwitchTargets {
    /// Computes the mixtures from the intervals' `scores`, and appends their own scores.
    pub fn new(
        attacker: &Attacker,
        intervals: &IntervalTable,
        scores: &mut Vec<f64>,
        smoothing: f64,
    ) -> Self {
        let (first_interval, mut mixtures) = (scores.len(), Vec::new());
        for group in attacker.groups.iter() {
            let enterable =
                group.columns.iter().filter(|&&column| attacker.column(column).may_turn_on());
            let mut levels =
                Vec::from_iter(enterable.map(|&column| intervals.level_interval(column)));
            levels.retain(|&interval| interval != ALL_ZEROS_INTERVAL);
            levels.push(ALL_ZEROS_INTERVAL);
            for sign in [NEGATIVE, POSITIVE].map(class_sign) {
                let mixture =
                    smoothed_best(&levels, |interval| -sign * scores[interval], smoothing);
                // With this term, a full switch has the value that the smoothed knapsack would give
                // to the levels as separate options, and the fractions are its gradient.
                let spread =
                    1.0 - mixture.iter().map(|(_, fraction)| fraction * fraction).sum::<f64>();
                scores.push(mean(&mixture, scores) - sign * 0.5 * smoothing * spread);
                mixtures.push(mixture);
            }
        }
        Self { first_interval, mixtures }
    }

    /// The interval of the mixture to which rows of `class` switch `group`.
    pub fn interval(&self, group: usize, class: usize) -> usize {
        self.first_interval + 2 * group + class
    }

    /// The number of intervals, including the mixtures.
    pub fn n_intervals(&self) -> usize {
        self.first_interval + self.mixtures.len()
    }

    /// Appends to `changes`, which are changes in the columns' interval scores, the first-order
    /// changes in the mixtures' scores.
    pub fn append_changes(&self, changes: &mut Vec<f64>) {
        self.mixtures.iter().for_each(|mixture| changes.push(mean(mixture, changes)));
    }

    /// Passes the mixtures' entries of `gradient` on to their levels, and removes those entries. This
    /// is the transpose of [`append_changes`](Self::append_changes).
    pub fn distribute(&self, mut gradient: Vec<f64>) -> Vec<f64> {
        for (mixture, entry) in self.mixtures.iter().zip(gradient.split_off(self.first_interval)) {
            mixture.iter().for_each(|&(level, fraction)| gradient[level] += entry * fraction);
        }
        gradient
    }

    /// Yields the levels, the class and the interval of each mixture that has several levels. Only
    /// such a mixture has curvature.
    pub fn ties(&self) -> impl Iterator<Item = (&[(usize, f64)], usize, usize)> {
        let all = self.mixtures.iter().enumerate();
        all.filter(|(_, levels)| levels.len() > 1)
            .map(|(index, levels)| (&levels[..], index % 2, self.first_interval + index))
    }
}

/// The fractions of the `levels` that maximise `Σ gain·z − smoothing·z²/2` subject to `Σ z = 1`.
/// Levels with a fraction of 0 are left out.
fn smoothed_best(
    levels: &[usize],
    gain: impl Fn(usize) -> f64,
    smoothing: f64,
) -> Vec<(usize, f64)> {
    let best = levels.iter().map(|&level| gain(level)).fold(f64::NEG_INFINITY, f64::max);
    // A common offset does not change the fractions. This one makes `select` use them all up.
    let option = |&to: &usize| EditOption {
        from: to,
        to,
        gain: gain(to) - best + 2.0 * smoothing,
        cost: 1.0,
    };
    let mut mixture = Vec::new();
    SmoothedLagrangian { multiplier: 0.0, smoothing }
        .select(&Vec::from_iter(levels.iter().map(option)), |option, fraction| {
            mixture.push((option.to, fraction))
        });
    mixture
}

fn mean(mixture: &[(usize, f64)], values: &[f64]) -> f64 {
    mixture.iter().map(|&(level, fraction)| fraction * values[level]).sum()
}
