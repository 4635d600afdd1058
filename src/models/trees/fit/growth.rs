//! The weak learner of boosting: grows one rule (a conjunction of threshold conditions) greedily,
//! and then prunes it.
//!
//! Most rules start from a random subset of the conditions of an earlier rule. Greedy growth from
//! nothing keeps finding the same first conditions, and rarely reaches a long rule whose first
//! conditions are weak on their own. Starting from earlier rules turns the rounds into a local
//! search that refines them.
//!
//! Conditions are added one at a time, on a sample of the rows and a random subset of the columns.
//! Each is found from gradient histograms and scored by its second-order gain, like a split in
//! LightGBM. Conditions that do not help on a second sample are then removed, as in the
//! grow-and-prune step of RIPPER (Cohen, 1995).
//!
//! A row's *gradient* is the absolute derivative of its weighted loss with respect to its margin. A
//! column's *steps* are its candidate thresholds, each marked as rising (sign 1) or falling (−1).

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, index};

use super::binned_rule::{BinnedCondition, BinnedRule};
use super::histograms::{GradientHistograms, LANES};
use super::regulariser::RuleRegulariser;
use crate::data::{NEGATIVE, POSITIVE, SampledRows};
use crate::estimator::binning::DesignMatrix;

/// The probability that a rule starts from an earlier rule, and that it keeps each of that rule's
/// conditions.
const INHERIT_PROBABILITY: f64 = 0.7;
const KEEP_PROBABILITY: f64 = 0.65;
/// The number of earlier rules that are drawn, at most, to find one of the right sign.
const PARENT_DRAWS: usize = 16;
/// The fraction of the columns that is tried for each condition.
const COLUMN_FRACTION: f64 = 0.5;
/// The number of columns that is tried for each condition is at most this multiple of the square
/// root of their number.
const COLUMNS_PER_SQRT: f64 = 2.0;
/// The maximum number of a column's steps that is tried for each condition.
const STEPS_TRIED: usize = 16;

/// Sampled rows in increasing order, each with its gradient divided by its probability of being
/// sampled.
#[derive(Clone)]
pub(super) struct GradientSample {
    rows: Vec<u32>,
    gradients: Vec<f32>,
    /// The number of negative rows, which come first.
    n_negative: usize,
}

impl GradientSample {
    pub fn new(SampledRows { rows, weights }: SampledRows, design: &DesignMatrix<'_>) -> Self {
        Self {
            n_negative: rows.partition_point(|&row| row < design.n_negative),
            rows: rows.into_iter().map(|row| row as u32).collect(),
            gradients: weights.into_iter().map(|weight| weight as f32).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The gradient sums of the negative and of the positive rows.
    fn class_sums(&self) -> [f32; 2] {
        <[&[f32]; 2]>::from(self.gradients.split_at(self.n_negative))
            .map(|class| class.iter().sum())
    }

    /// Keeps the rows whose entry in `flags` is 1, and drops those whose entry is 0.
    fn retain(&mut self, flags: &[u8]) {
        let (rows, gradients) = (&mut self.rows[..flags.len()], &mut self.gradients[..flags.len()]);
        let mut n_kept = 0;
        for (index, &flag) in flags.iter().enumerate() {
            (rows[n_kept], gradients[n_kept]) = (rows[index], gradients[index]);
            n_kept += usize::from(flag);
        }
        self.n_negative = flags[..self.n_negative].iter().map(|&flag| usize::from(flag)).sum();
        self.rows.truncate(n_kept);
        self.gradients.truncate(n_kept);
    }
}

/// Grows and prunes rules on the binned training data.
pub(super) struct RuleGrower<'a> {
    pub design: &'a DesignMatrix<'a>,
    pub regulariser: RuleRegulariser,
    pub max_depth: usize,
    pub earlier_rules: &'a [BinnedRule],
    /// The indices of the columns that are not sparse.
    pub dense_columns: &'a [usize],
}

/// The number of columns, out of `n_columns`, that is tried for each condition.
pub(super) fn n_columns_tried(n_columns: usize) -> usize {
    let count = (COLUMN_FRACTION * n_columns as f64)
        .min(COLUMNS_PER_SQRT * (n_columns as f64).sqrt()) as usize;
    // Histograms cost the same for any number of columns up to a multiple of `LANES`.
    if count > LANES { count.next_multiple_of(LANES) } else { count.max(1).min(n_columns) }
}

impl RuleGrower<'_> {
    /// Grows a rule with a coefficient of 0. `sign` is 1 for a rule that favours the positive
    /// class, and −1 for the negative class. The rule is not certain to have a positive gain.
    pub fn grow(
        &self,
        sign: f64,
        sample: &GradientSample,
        rng: &mut Xoshiro256PlusPlus,
    ) -> BinnedRule {
        let (mut rule, mut covered, mut flags) =
            (BinnedRule::new(sign), sample.clone(), Vec::new());
        let mut gain = 0.0;
        for condition in self.inherited_conditions(sign, rng) {
            self.add_condition(&mut rule, condition, &mut covered, &mut flags);
        }
        if !rule.conditions.is_empty() {
            gain =
                self.regulariser.gain(sign, rule.conditions.len())(covered.class_sums()).max(0.0);
        }
        let mut histograms = GradientHistograms::new();
        for _ in rule.conditions.len()..self.max_depth {
            let mut best = self.best_condition(&rule, gain, &covered, &mut histograms, rng);
            // Under attack, every single condition may raise the loss although pairs lower it,
            // as on a checkerboard. So a rule that cannot start greedily starts at random.
            if best.is_none() && rule.conditions.is_empty() {
                best = self.random_condition(rng).map(|condition| (condition, 0.0));
            }
            let Some((condition, higher_gain)) = best else { break };
            gain = higher_gain;
            self.add_condition(&mut rule, condition, &mut covered, &mut flags);
        }
        rule.conditions.sort_unstable();
        rule
    }

    /// Repeatedly removes the condition whose removal raises the gain on `sample` most, until no
    /// removal raises it or one condition is left.
    pub fn prune_conditions(&self, mut rule: BinnedRule, sample: &GradientSample) -> BinnedRule {
        let n_conditions = rule.conditions.len();
        if n_conditions < 2 {
            return rule;
        }
        let mut flags = Vec::new();
        // For each row: the number of conditions that it fails, and the sum of their indices. If it
        // fails exactly one condition, the sum identifies that condition.
        let (mut n_failed, mut index_sums) = (vec![0_i32; sample.len()], vec![0_i32; sample.len()]);
        // `increment` is 1 to count the failures of a condition, and −1 to remove them again.
        let mut count_failures = |index: usize,
                                  increment: i32,
                                  n_failed: &mut [i32],
                                  index_sums: &mut [i32]| {
            self.evaluate_condition(&rule, rule.conditions[index], sample, &mut flags);
            for ((n_failed, index_sum), &holds) in n_failed.iter_mut().zip(index_sums).zip(&flags) {
                let fails = i32::from(holds) - 1;
                *n_failed += fails & increment;
                *index_sum += fails & (increment * index as i32);
            }
        };
        (0..n_conditions)
            .for_each(|index| count_failures(index, 1, &mut n_failed, &mut index_sums));

        let (mut kept, mut near_rows) = (Vec::from_iter(0..n_conditions), vec![0; sample.len()]);
        while kept.len() > 1 {
            // List the rows that fail at most one condition, without branching.
            let mut n_near = 0;
            for (row, &n_failed) in n_failed.iter().enumerate() {
                near_rows[n_near] = row;
                n_near += usize::from(n_failed <= 1);
            }
            // Gradient sums by class. Entry 0 is for the rows that the rule covers, and entry
            // `i + 1` for the rows that fail only condition `i`.
            let mut sums = vec![[0.0; 2]; n_conditions + 1];
            for &row in &near_rows[..n_near] {
                let class = usize::from(row >= sample.n_negative);
                sums[(n_failed[row] + index_sums[row]) as usize][class] += sample.gradients[row];
            }
            let shorter_gain = self.regulariser.gain(rule.sign, kept.len() - 1);
            let gain_without = |&index: &usize| {
                shorter_gain(
                    [NEGATIVE, POSITIVE].map(|class| sums[0][class] + sums[index + 1][class]),
                )
            };
            let best_removal =
                kept.iter().map(gain_without).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
            let current_gain = self.regulariser.gain(rule.sign, kept.len())(sums[0]);
            match best_removal.filter(|&(_, gain)| gain > current_gain) {
                Some((position, _)) => {
                    count_failures(kept.remove(position), -1, &mut n_failed, &mut index_sums)
                }
                None => break,
            }
        }
        rule.conditions = kept.into_iter().map(|index| rule.conditions[index]).collect();
        rule
    }

    /// The conditions with which a new rule starts: none, or some of those of an earlier rule with
    /// the same `sign`.
    fn inherited_conditions(
        &self,
        sign: f64,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Vec<BinnedCondition> {
        if !rng.random_bool(INHERIT_PROBABILITY) {
            return Vec::new();
        }
        let parent = (0..PARENT_DRAWS)
            .filter_map(|_| self.earlier_rules.choose(rng))
            .find(|rule| rule.sign == sign);
        let conditions = parent.into_iter().flat_map(|rule| &rule.conditions).copied();
        conditions.filter(|_| rng.random_bool(KEEP_PROBABILITY)).collect()
    }

    /// `None` if the design has no columns.
    fn random_condition(&self, rng: &mut Xoshiro256PlusPlus) -> Option<BinnedCondition> {
        let columns = &self.design.columns;
        let column = (!columns.is_empty()).then(|| rng.random_range(0..columns.len()))?;
        Some(BinnedCondition { column, step: rng.random_range(0..columns[column].steps.len()) })
    }

    /// Draws the columns to try for one condition. On a wide table a uniform sample would rarely
    /// contain a useful column, so half of the sample is then drawn from the conditions of earlier
    /// rules.
    fn columns_to_try(&self, rng: &mut Xoshiro256PlusPlus) -> Vec<usize> {
        let n_columns = self.design.columns.len();
        let count = n_columns_tried(n_columns);
        let mut columns = index::sample(rng, n_columns, count).into_vec();
        if (count as f64) < COLUMN_FRACTION * n_columns as f64 && count > LANES {
            for column in &mut columns[..count / 2] {
                let condition =
                    self.earlier_rules.choose(rng).and_then(|rule| rule.conditions.choose(rng));
                *column = condition.map_or(*column, |condition| condition.column);
            }
        }
        columns
    }

    /// The best condition to add to `rule` among a random subset, and the gain that the rule would
    /// then have. `None` if no condition beats `best_gain`. `covered` has the rows that meet the
    /// rule's conditions so far.
    fn best_condition(
        &self,
        rule: &BinnedRule,
        mut best_gain: f32,
        covered: &GradientSample,
        histograms: &mut GradientHistograms,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Option<(BinnedCondition, f32)> {
        let gain_of = self.regulariser.gain(rule.sign, rule.conditions.len() + 1);
        let mut best = None;
        let is_dense = |&column: &usize| self.design.columns[column].sparsity.is_none();
        let (mut dense, sparse): (Vec<_>, Vec<_>) =
            self.columns_to_try(rng).into_iter().partition(is_dense);
        // Only sparse columns need the sums.
        let mut class_sums = [0.0; 2];
        if !sparse.is_empty() {
            class_sums = covered.class_sums();
            // Thousands of category levels must not crowd out the few dense columns, so those get
            // a draw of their own. Their histograms take most of the time, so none is repeated.
            dense.extend(self.dense_columns.sample(rng, n_columns_tried(self.dense_columns.len())));
            dense.sort_unstable();
            dense.dedup();
        }
        for columns in dense.chunks(LANES).chain(sparse.chunks(LANES)) {
            histograms.fill(self.design, columns, (&covered.rows, &covered.gradients), class_sums);
            for (lane, &column) in columns.iter().enumerate() {
                let binned = &self.design.columns[column];
                // Try evenly spaced steps from a random start. As in extremely randomised trees,
                // the varied thresholds make the ensemble smoother.
                let stride = binned.steps.len().div_ceil(STEPS_TRIED);
                for step in (rng.random_range(0..stride)..binned.steps.len()).step_by(stride) {
                    let is_high = binned.steps[step].sign() == rule.sign;
                    let gain = gain_of(histograms.class_sums(lane, binned, step, is_high));
                    if gain > best_gain {
                        (best, best_gain) = (Some(BinnedCondition { column, step }), gain);
                    }
                }
            }
        }
        Some((best?, best_gain))
    }

    /// Adds `condition` to `rule`, and removes the rows that fail it from `covered`. If the rule
    /// already bounds the same column on the same side, the new condition replaces the old one.
    /// It must be the tighter of the two, because otherwise it could not have raised the gain.
    /// `flags` is scratch space.
    fn add_condition(
        &self,
        rule: &mut BinnedRule,
        condition: BinnedCondition,
        covered: &mut GradientSample,
        flags: &mut Vec<u8>,
    ) {
        self.evaluate_condition(rule, condition, covered, flags);
        covered.retain(flags);

        let steps = &self.design.columns[condition.column].steps;
        let is_weaker = |old: &&mut BinnedCondition| {
            old.column == condition.column
                && steps[old.step].is_rising == steps[condition.step].is_rising
        };
        match rule.conditions.iter_mut().find(is_weaker) {
            Some(weaker) => *weaker = condition,
            None => rule.conditions.push(condition),
        }
    }

    /// Fills `flags` with 1 for each row of `sample` that meets `condition`, and 0 for the others.
    fn evaluate_condition(
        &self,
        rule: &BinnedRule,
        condition: BinnedCondition,
        sample: &GradientSample,
        flags: &mut Vec<u8>,
    ) {
        let column = &self.design.columns[condition.column];
        let requires_high_side = rule.requires_high_side(self.design, condition);
        column.gather_bins(&sample.rows, self.design.n_negative, flags);
        let (negative, positive) = flags.split_at_mut(sample.n_negative);
        for (bins, first_bin) in
            [negative, positive].into_iter().zip(column.steps[condition.step].first_bins)
        {
            bins.iter_mut()
                .for_each(|bin| *bin = u8::from((*bin >= first_bin) == requires_high_side));
        }
    }
}
