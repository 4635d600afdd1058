//! Finds rules of one condition on the sparse columns, such as `merchant = "m17"`, from all rows.
//!
//! Other rules are grown on a sample of the rows and of the columns. Among thousands of category
//! levels or words, such a sample has too few rows of any one of them to show its effect. But the
//! exact gradient sums of all sparse columns cost only one pass over their stored values.

use super::binned_rule::{BinnedCondition, BinnedRule};
use super::margins::BoosterMargins;
use crate::numeric::order::{sort_by_key, sorted_distinct};

/// A rule is proposed if the derivative of the loss in its coefficient is at least this many
/// standard deviations of the sampling noise. That is twice its L1 penalty, which alone would admit
/// many of the columns by chance.
const MIN_STANDARD_DEVIATIONS: f64 = 1.5;
/// The limit on the ensemble's number of such rules. Refitting a rule takes a pass over all rows, so
/// without a limit the time would grow with rows times levels.
const MAX_RULES: usize = 4096;

/// The rules of one condition on a sparse column that would clearly lower the loss, and are not
/// among the `existing` rules. Their coefficients are 0.
pub(super) fn rare_value_rules(
    margins: &BoosterMargins<'_>,
    existing: &[BinnedRule],
) -> Vec<BinnedRule> {
    let design = margins.design;
    if design.columns.iter().all(|column| column.sparsity.is_none()) {
        return Vec::new();
    }
    // Each step gives one candidate, which has the step's sign and covers the rows that pass it.
    let mut gradients = Vec::from_iter(margins.gradients().map(f64::from));
    let signed_gradient_sums = design.transposed_product(&gradients);
    gradients[..design.n_negative].iter_mut().for_each(|gradient| *gradient = -*gradient);
    let negative_derivatives = design.transposed_product(&gradients);
    let total_gradient = margins.total_gradient();

    let known = existing.iter().filter(|rule| rule.has_one_sparse_condition(design));
    let known = sorted_distinct(known.map(|rule| (rule.conditions[0], rule.sign > 0.0)));
    let mut candidates = Vec::new();
    for (column, (binned, indices)) in design.step_ranges().enumerate() {
        for (step, index) in indices.enumerate().filter(|_| binned.sparsity.is_some()) {
            let (condition, sign) = (BinnedCondition { column, step }, binned.steps[step].sign());
            let covered_gradient = signed_gradient_sums[index].abs();
            let is_rare = 2.0 * covered_gradient < total_gradient;
            let z_score = negative_derivatives[index] / covered_gradient.sqrt().max(1.0);
            let is_new = known.binary_search(&(condition, sign > 0.0)).is_err();
            if is_rare && z_score > MIN_STANDARD_DEVIATIONS && is_new {
                let rule = BinnedRule { conditions: vec![condition], ..BinnedRule::new(sign) };
                candidates.push((z_score, rule));
            }
        }
    }
    sort_by_key(&mut candidates, |(z_score, _)| -z_score);
    candidates.truncate(MAX_RULES.saturating_sub(known.len()));
    candidates.into_iter().map(|(_, rule)| rule).collect()
}
