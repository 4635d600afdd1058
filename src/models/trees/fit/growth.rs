//! The weak learner of boosting: grows one rule (a conjunction of threshold conditions) greedily,
//! and then prunes it.
//!
//! Conditions are added one at a time, on a sample of the rows and a random subset of the columns.
//! Each is found from gradient histograms and scored by its second-order gain, like a split in
//! LightGBM. Conditions that do not help on a second sample are then removed, as in the
//! grow-and-prune step of RIPPER (Cohen, 1995).
//!
//! A row's *gradient* is the absolute derivative of its weighted loss with respect to its margin. A
//! sampled row's weight is its gradient divided by its probability of being sampled. A column's
//! *steps* are its candidate thresholds, each marked as rising (sign 1) or falling (sign −1).

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, index};

use super::binned_rule::{BinnedCondition, BinnedRule, RuleRegulariser};
use crate::data::{NEGATIVE, POSITIVE, SampledRows};
use crate::estimator::binning::DesignMatrix;
use crate::numeric::simd::Histogram;
use crate::numeric::vector::cumulative_sum;

/// The second derivative of a row's loss is approximated as this multiple of its gradient. That is
/// about right for a row with a good margin. For a badly misclassified row it is an overestimate,
/// which keeps Newton updates small.
pub(super) const HESSIAN_PER_GRADIENT: f64 = 3.0;
/// The fraction of the columns that is tried for each condition.
const COLUMN_FRACTION: f64 = 0.6;
/// The maximum number of columns that is tried for each condition.
const MAX_COLUMNS: usize = 48;

/// Grows and prunes rules on the binned training data.
pub(super) struct RuleGrower<'a> {
    pub design: &'a DesignMatrix<'a>,
    pub regulariser: RuleRegulariser,
    pub max_depth: usize,
    /// The indices in the design of the columns that earlier rules or the additive model use. A
    /// column is listed once for each use, so that sampling favours the columns used most.
    pub preferred_columns: &'a [usize],
}

/// The sampled rows that meet all conditions of the rule so far, with scratch space.
struct CoveredRows {
    rows: Vec<u32>,
    gradients: Vec<f64>,
    /// The rows' bins in the column that was read last. `add_condition` reuses it for 0/1 flags.
    bins: Vec<u8>,
    histogram: Histogram,
}

impl RuleGrower<'_> {
    pub fn n_columns_tried(&self) -> usize {
        let n_columns = self.design.columns.len();
        ((COLUMN_FRACTION * n_columns as f64) as usize).clamp(1, MAX_COLUMNS).min(n_columns)
    }

    /// Grows a rule with a coefficient of 0. `sign` is 1 for a rule that favours the positive
    /// class, and −1 for the negative class. If no condition has a positive gain, the rule is
    /// empty.
    pub fn grow(
        &self,
        sign: f64,
        sample: &SampledRows,
        rng: &mut Xoshiro256PlusPlus,
    ) -> BinnedRule {
        let mut rule = BinnedRule::new(sign);
        let mut covered = CoveredRows {
            rows: sample.rows.iter().map(|&row| row as u32).collect(),
            gradients: sample.weights.clone(),
            bins: Vec::new(),
            histogram: Histogram::new(),
        };
        let mut gain = 0.0;
        for depth in 1..=self.max_depth {
            let mut best = None;
            for column in self.columns_to_try(rng) {
                if let Some((step, higher_gain)) =
                    self.best_step(column, sign, depth, gain, &mut covered)
                {
                    (best, gain) = (Some(BinnedCondition { column, step }), higher_gain);
                }
            }
            let Some(condition) = best else { break };
            self.add_condition(&mut rule, condition, &mut covered);
        }
        rule
    }

    /// Repeatedly removes the condition whose removal raises the gain on `sample` most, until no
    /// removal raises it or one condition is left.
    pub fn prune_conditions(&self, mut rule: BinnedRule, sample: &SampledRows) -> BinnedRule {
        let rows: Vec<u32> = sample.rows.iter().map(|&row| row as u32).collect();
        let (mut flags, n_conditions) = (Vec::new(), rule.conditions.len());
        // For each row: the number of conditions that it fails, and the sum of their indices. If it
        // fails exactly one condition, the sum identifies that condition.
        let mut failures = vec![[0_i32; 2]; rows.len()];
        // `increment` is 1 to count the failures of a condition, and −1 to remove them again.
        let mut count_failures = |index: usize, increment: i32, failures: &mut [[i32; 2]]| {
            self.evaluate_condition(&rule, rule.conditions[index], &rows, &mut flags);
            for ([n_failed, index_sum], &holds) in failures.iter_mut().zip(&flags) {
                let change = increment * i32::from(1 - holds);
                (*n_failed, *index_sum) = (*n_failed + change, *index_sum + change * index as i32);
            }
        };
        (0..n_conditions).for_each(|index| count_failures(index, 1, &mut failures));

        let mut kept = Vec::from_iter(0..n_conditions);
        while kept.len() > 1 {
            // Gradient sums by class: of the rows that the rule covers, and for each condition, of
            // the rows that fail only that condition.
            let (mut covered, mut excluded_by) = ([0.0; 2], vec![[0.0; 2]; n_conditions]);
            for ((&row, gradient), failure) in
                sample.rows.iter().zip(&sample.weights).zip(&failures)
            {
                let class = usize::from(row >= self.design.n_negative);
                match *failure {
                    [0, _] => covered[class] += gradient,
                    [1, index] => excluded_by[index as usize][class] += gradient,
                    _ => {}
                }
            }
            let gain_without = |index: usize| {
                let gradients =
                    [NEGATIVE, POSITIVE].map(|class| covered[class] + excluded_by[index][class]);
                self.gain(rule.sign, kept.len() - 1, gradients)
            };
            let gains = kept.iter().map(|&index| gain_without(index)).enumerate();
            let best_removal = gains.max_by(|a, b| a.1.total_cmp(&b.1));
            match best_removal.filter(|&(_, gain)| gain > self.gain(rule.sign, kept.len(), covered))
            {
                Some((position, _)) => count_failures(kept.remove(position), -1, &mut failures),
                None => break,
            }
        }
        rule.conditions = kept.into_iter().map(|index| rule.conditions[index]).collect();
        rule
    }

    /// The second-order gain `g·|g| / h` of a new rule, where `g` and `h` are the negative gradient
    /// and the second derivative of the regularised objective in the rule's coefficient. The gain
    /// is negative if the coefficient would be negative.
    ///
    /// `negative` and `positive` are the gradient sums of the covered rows of each class.
    #[inline(always)]
    fn gain(&self, sign: f64, n_conditions: usize, [negative, positive]: [f64; 2]) -> f64 {
        let [l1, l2] = self.regulariser.base_strengths(n_conditions);
        let g = sign * (positive - negative) - l1;
        let h = HESSIAN_PER_GRADIENT * (positive + negative) + l2;
        g * g.abs() / h
    }

    /// Draws the columns to try for one condition. On a wide table a uniform sample would rarely
    /// contain a useful column, so half of the sample is then drawn from `preferred_columns`.
    fn columns_to_try(&self, rng: &mut Xoshiro256PlusPlus) -> Vec<usize> {
        let (count, n_columns) = (self.n_columns_tried(), self.design.columns.len());
        let mut columns = index::sample(rng, n_columns, count).into_vec();
        if count == MAX_COLUMNS {
            for column in &mut columns[..count / 2] {
                *column = *self.preferred_columns.choose(rng).unwrap_or(column);
            }
        }
        columns
    }

    /// The index and the gain of the best step of `column`, as the last of `depth` conditions in a
    /// rule with this `sign`. `None` if no step beats `best_gain`.
    fn best_step(
        &self,
        column: usize,
        sign: f64,
        depth: usize,
        mut best_gain: f64,
        covered: &mut CoveredRows,
    ) -> Option<(usize, f64)> {
        let column = &self.design.columns[column];
        column.gather_bins(&covered.rows, self.design.n_negative, &mut covered.bins);
        covered.histogram.add(&covered.bins, &covered.gradients, |&gradient| gradient);
        let mut best = None;
        covered.histogram.drain(2 * column.bins_per_class, |sums| {
            // `sums` holds the negative class's bins and then the positive class's. After these
            // suffix sums, each bin holds the gradient sum of its class's rows in that bin or a
            // higher one.
            sums.chunks_mut(column.bins_per_class)
                .for_each(|sums| cumulative_sum(sums.iter_mut().rev()));
            let totals = [sums[0], sums[column.bins_per_class]];
            for (index, step) in column.steps.iter().enumerate() {
                let gradients = [NEGATIVE, POSITIVE].map(|class| {
                    let high_side = sums[usize::from(step.first_bins[class])];
                    let covers_high_side = step.sign() == sign;
                    if covers_high_side { high_side } else { totals[class] - high_side }
                });
                let gain = self.gain(sign, depth, gradients);
                if gain > best_gain {
                    (best, best_gain) = (Some((index, gain)), gain);
                }
            }
        });
        best
    }

    /// Adds `condition` to `rule`, and removes the rows that fail it from `covered`. If the rule
    /// already bounds the same column on the same side, the new, tighter condition replaces the old
    /// one.
    fn add_condition(
        &self,
        rule: &mut BinnedRule,
        condition: BinnedCondition,
        covered: &mut CoveredRows,
    ) {
        let CoveredRows { rows, gradients, bins: flags, .. } = covered;
        self.evaluate_condition(rule, condition, rows, flags);
        let mut n_kept = 0;
        for (index, &holds) in flags.iter().enumerate() {
            (rows[n_kept], gradients[n_kept]) = (rows[index], gradients[index]);
            n_kept += usize::from(holds);
        }
        rows.truncate(n_kept);
        gradients.truncate(n_kept);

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

    /// Fills `flags` with 1 for each of `rows` that meets `condition`, and 0 for the others. `rows`
    /// must be in increasing order.
    fn evaluate_condition(
        &self,
        rule: &BinnedRule,
        condition: BinnedCondition,
        rows: &[u32],
        flags: &mut Vec<u8>,
    ) {
        let (column, n_negative) = (&self.design.columns[condition.column], self.design.n_negative);
        let requires_high_side = rule.requires_high_side(self.design, condition);
        column.gather_bins(rows, n_negative, flags);
        let (negative, positive) =
            flags.split_at_mut(rows.partition_point(|&row| (row as usize) < n_negative));
        for (bins, first_bin) in
            [negative, positive].into_iter().zip(column.steps[condition.step].first_bins)
        {
            bins.iter_mut()
                .for_each(|bin| *bin = u8::from((*bin >= first_bin) == requires_high_side));
        }
    }
}
