//! A rule as boosting represents it, on binned columns, and the regularisation of its coefficient.
//!
//! A rule adds a constant to the score of the rows that meet all its threshold conditions. The
//! binned training data is a [`DesignMatrix`], which lists the candidate thresholds (*steps*) of
//! each column. A row's bin in a column tells on which side of each threshold the row lies after
//! the worst-case attack.

use std::ops::Range;

use crate::estimator::binning::{DesignMatrix, base_l1};
use crate::numeric::simd;

/// The L2 strength for each condition of a rule. The loss is a sum over rows, not a mean.
const L2_PER_CONDITION: f64 = 4.0;
/// The L1 strength for each condition of a rule, as a fraction of [`base_l1`], which is the
/// strength for one step of an additive model.
const L1_PER_CONDITION: f64 = 0.8;

/// A threshold condition: the index of a column in the [`DesignMatrix`], and of a step in that
/// column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct BinnedCondition {
    pub column: usize,
    pub step: usize,
}

/// A rule that adds `sign · coefficient` to the score of each row that meets all its conditions
/// under attack.
///
/// A step is *rising* if values above it favour the positive class, and *falling* if they favour
/// the negative class. A positive rule requires values above its rising steps and below its falling
/// steps, and a negative rule requires the opposite. Either way, crossing a step upwards can only
/// raise the score if the step is rising, and only lower it if the step is falling. So the
/// direction of the worst attack depends on the step and not on the rule, and all rules can share
/// the same bins.
#[derive(Clone)]
pub(super) struct BinnedRule {
    /// 1 if the rule favours the positive class, and −1 if it favours the negative class.
    pub sign: f64,
    /// The conditions that must all hold. A rule without conditions is the intercept.
    pub conditions: Vec<BinnedCondition>,
    /// The magnitude of the rule's value. Only the intercept may have a negative coefficient.
    pub coefficient: f64,
    /// The fraction of the rows that meet all the conditions.
    pub coverage: f64,
}

impl BinnedRule {
    pub fn new(sign: f64) -> Self {
        Self { sign, conditions: Vec::new(), coefficient: 0.0, coverage: 0.0 }
    }

    /// Whether `condition` holds for values at or above its threshold, rather than below it.
    pub fn requires_high_side(
        &self,
        design: &DesignMatrix<'_>,
        condition: BinnedCondition,
    ) -> bool {
        design.columns[condition.column].steps[condition.step].sign() == self.sign
    }

    /// Whether the two rules have the same sign and the same conditions, in any order.
    pub fn has_same_conditions(&self, other: &Self) -> bool {
        (self.sign, self.conditions.len()) == (other.sign, other.conditions.len())
            && self.conditions.iter().all(|condition| other.conditions.contains(condition))
    }

    /// Half the mean absolute deviation of the rule's output over the rows, which is
    /// `coefficient · p · (1 − p)` for a coverage of `p`.
    pub fn importance(&self) -> f64 {
        self.coefficient * self.variance()
    }

    /// The variance of the 0/1 indicator that a row meets the conditions.
    fn variance(&self) -> f64 {
        self.coverage * (1.0 - self.coverage)
    }

    /// Writes one byte of `mask` for each of `rows`, which all belong to `class`: −1 (all bits set)
    /// if the row meets the conditions, and 0 otherwise.
    #[inline(always)]
    pub fn write_mask(
        &self,
        design: &DesignMatrix<'_>,
        class: usize,
        rows: &Range<usize>,
        mask: &mut [i8],
    ) {
        mask.fill(-1);
        for &condition in &self.conditions {
            let column = &design.columns[condition.column];
            let bins = column.bins_of_span(class, rows.clone());
            let first_high_bin = column.steps[condition.step].first_bins[class];
            simd::intersect_mask(
                mask,
                &bins,
                first_high_bin,
                self.requires_high_side(design, condition),
            );
        }
    }
}

/// The elastic-net penalty `l1·c + l2·c²/2` on a rule's coefficient `c`. It is added to the sum of
/// the rows' losses, not to their mean.
///
/// Both strengths are proportional to the number of conditions. Each condition is penalised about
/// as much as one step of an additive model, so a rule grows long only if that lowers the loss a
/// lot.
#[derive(Clone, Copy)]
pub(super) struct RuleRegulariser {
    /// The effective sample size of the weighted training rows.
    effective_size: f64,
}

impl RuleRegulariser {
    pub fn new(effective_size: f64) -> Self {
        Self { effective_size }
    }

    /// The strengths `[l1, l2]` for a rule whose coverage is not known yet. They are lower bounds
    /// on [`Self::strengths`].
    pub fn base_strengths(self, n_conditions: usize) -> [f64; 2] {
        [L1_PER_CONDITION, L2_PER_CONDITION].map(|factor| factor * n_conditions as f64)
    }

    /// The strengths `[l1, l2]` for `rule`. The L1 strength grows with the standard deviation of
    /// the number of rows that the rule covers.
    pub fn strengths(self, rule: &BinnedRule) -> [f64; 2] {
        let [l1, l2] = self.base_strengths(rule.conditions.len());
        [l1 * base_l1((self.effective_size * rule.variance()).sqrt()), l2]
    }
}
