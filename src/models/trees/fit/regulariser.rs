//! The regularisation of a rule: the penalty on its coefficient, and the gain that decides which
//! conditions it gets.
//!
//! Both are measured against the sum of the rows' losses, in which a typical row has a weight of 1.
//! They depend on the rows' *gradients*, the absolute derivatives of their losses. On a noisy table
//! the gradients stay large, and so does the penalty. On a table with little noise they shrink as
//! training goes on, and rules that correct only a few rows become worthwhile.

use super::binned_rule::BinnedRule;
use crate::estimator::binning::DesignMatrix;

/// The L1 strength of a rule with one condition, in standard deviations of the sampling noise in
/// its gradient.
const L1_STANDARD_DEVIATIONS: f64 = 0.75;
/// For each condition, the L2 strength has a constant term, and a term that is a fraction of the
/// gradient sum of the covered rows. The second acts like dropout on the conditions, and spreads a
/// large coefficient over several similar rules.
const L2_PER_CONDITION: f64 = 2.5;
const L2_PER_COVERED_GRADIENT: f64 = 0.07;
/// The L2 strength also has a term that is this fraction of the gradient sum of all rows. It shrinks
/// the rules that cover only a small part of the remaining loss. A rule of one condition on a sparse
/// column is exempt, or a rare category level could never get its full effect.
const L2_PER_TOTAL_GRADIENT: f64 = 0.004;
/// Each condition after the first must raise the gain by this much. Together with pruning on a
/// second sample, this keeps out conditions that fit noise, which would cost about a point of error
/// on images.
const MIN_GAIN_PER_CONDITION: f32 = 0.15;

#[derive(Clone, Copy)]
pub(super) struct RuleRegulariser {
    /// The sum of the gradients of all rows.
    total_gradient: f64,
}

impl RuleRegulariser {
    pub fn new(total_gradient: f64) -> Self {
        Self { total_gradient }
    }

    /// The strengths `[l1, l2]` of the elastic-net penalty `l1·c + l2·c²/2` on the coefficient `c`
    /// of a rule. `covered_gradient` is the gradient sum of the rows that meet its conditions. The
    /// intercept, which has no conditions, is not penalised.
    ///
    /// If the rule were unrelated to the labels, the derivative of the loss with respect to `c`
    /// would be noise, with a variance of about `covered_gradient·(1 − covered fraction)`. The best
    /// of many rules looks better by chance. The number of possible rules is exponential in
    /// their number of conditions `k`, so that effect grows with `√k`, and the L1 strength does too.
    ///
    /// A rule that has been grown several times counts as that many copies, which share its
    /// coefficient equally. That divides its L2 strength. Otherwise a table with few columns, and so
    /// few distinct rules, would be regularised far more than one with many similar rules.
    pub fn strengths(
        self,
        rule: &BinnedRule,
        design: &DesignMatrix<'_>,
        covered_gradient: f64,
    ) -> [f64; 2] {
        if rule.conditions.is_empty() {
            return [0.0; 2];
        }
        let k = rule.conditions.len() as f64;
        let total = if rule.has_one_sparse_condition(design) { 0.0 } else { self.total_gradient };
        let l1 = L1_STANDARD_DEVIATIONS * (k * self.variance(covered_gradient)).sqrt();
        let l2 = k * (L2_PER_CONDITION + L2_PER_COVERED_GRADIENT * covered_gradient)
            + L2_PER_TOTAL_GRADIENT * total;
        [l1, l2 / f64::from(rule.times_grown)]
    }

    /// The gradient-weighted sum of the squared deviations of a rule's 0/1 output from its mean.
    /// `covered_gradient` is the gradient sum of the rows that meet its conditions.
    pub fn variance(self, covered_gradient: f64) -> f64 {
        covered_gradient * (1.0 - covered_gradient / self.total_gradient).max(0.0)
    }

    /// Returns the function that scores a new rule with this `sign` and number of conditions, from
    /// the gradient sums of the negative and of the positive rows that it covers.
    ///
    /// The score is the second-order gain `g·|g| / h` of gradient boosting, where `g` and `h` are
    /// the negative gradient and the second derivative in the rule's coefficient. It is negative if
    /// the coefficient would be negative.
    ///
    /// Centring the gain, or shrinking it with the rule's length, does not lower the test error.
    pub fn gain(self, sign: f64, n_conditions: usize) -> impl Fn([f32; 2]) -> f32 {
        let l2 = (1.0 + L2_PER_TOTAL_GRADIENT * self.total_gradient) as f32;
        let (sign, cost) =
            (sign as f32, MIN_GAIN_PER_CONDITION * n_conditions.saturating_sub(1) as f32);
        move |[negative, positive]| {
            let g = sign * (positive - negative);
            g * g.abs() / (positive + negative + l2) - cost
        }
    }
}
