//! Converts a sum of rules to the trees that a runtime adds up, and allows for the rounding of
//! that sum.

use super::folding::{InputCondition, input_conditions};
use super::inputs::ExportInputs;
use super::packing::{ChainRule, pack};
use super::rule_sum::RuleSum;
use super::single_column::{SingleColumnRule, column_tree};
use super::tree::ExportTree;
use crate::error::{Error, Result, check};
use crate::interop::ensemble::MAX_NODES;
use crate::numeric::float::Float;
use crate::numeric::order::{group_by_column, sort_by_key};

/// The most comparisons that the rules on several columns may need, before they are packed.
const MAX_COMPARISONS: u64 = 1 << 21;
/// A sigmoid exceeds 1/2, after rounding, for every score of at least this many machine epsilons.
const SIGMOID_RESOLUTION: f64 = 4.0;
/// A model is refused if its scores span fewer than this many multiples of the sigmoid's resolution.
const MIN_SCORE_RANGE: f64 = 1e3;

/// Returns trees on the input columns whose sum is the score of `model`. They include the
/// intercept. `T` is the float type in which the runtime compares values and adds leaves.
pub(super) fn build_trees<T: Float>(
    model: &RuleSum,
    inputs: &ExportInputs,
) -> Result<Vec<ExportTree>> {
    let mut single_column = Vec::<(usize, SingleColumnRule)>::new();
    let (mut chains, mut n_comparisons) = (Vec::new(), 0);
    for rule in &model.rules {
        let (conditions, value) = (input_conditions::<T>(rule, inputs), rule.value);
        match <[_; 1]>::try_from(conditions) {
            Ok([only]) => single_column.push((only.column, (only, value))),
            Err(conditions) => chains.extend(expand(&conditions, value, &mut n_comparisons)?),
        }
    }
    let mut trees = pack(chains);
    let by_column = group_by_column(single_column);
    trees.extend(by_column.iter().map(|(column, rules)| column_tree(*column, rules)));
    trees.push(ExportTree::constant(model.intercept));
    let n_nodes = trees.iter().map(|tree| tree.nodes.len()).sum();
    check::limit("nodes in the exported trees", &[n_nodes], MAX_NODES)?;

    // Adding the small trees first keeps the partial sums, and so their rounding errors, small.
    sort_by_key(&mut trees, ExportTree::magnitude);
    check_score_range::<T>(&trees)?;
    // The intercept's tree is among those that have no split.
    if model.can_cancel()
        && let Some(constant) = trees.iter().position(|tree| tree.n_leaves() == 1)
    {
        let offset = tie_offset::<T>(&trees);
        trees[constant].add_to_leaf(0, offset);
    }
    Ok(trees)
}

/// Rewrites a rule as mutually exclusive chains of comparisons: one for each way to choose an
/// alternative from each of its `conditions`. Adds their lengths to `n_comparisons`.
#[inline]
fn expand(
    conditions: &[InputCondition],
    value: f64,
    n_comparisons: &mut usize,
) -> Result<Vec<ChainRule>> {
    let mut chains = vec![Vec::new()];
    let mut length = 0_usize;
    for alternatives in conditions.iter().map(InputCondition::alternatives) {
        let added: usize = alternatives.iter().map(Vec::len).sum();
        length = (length.saturating_mul(alternatives.len()))
            .saturating_add(added.saturating_mul(chains.len()));
        let total = n_comparisons.saturating_add(length);
        check::limit("comparisons in the exported rules", &[total], MAX_COMPARISONS)?;
        let extended = chains.iter().flat_map(|chain| {
            alternatives.iter().map(move |alternative| [&chain[..], alternative].concat())
        });
        chains = extended.collect();
    }
    *n_comparisons += length;
    Ok(chains.into_iter().map(|requirements| ChainRule { requirements, value }).collect())
}

/// Fails if the scores of `trees` overflow `T`, or are too small for a sigmoid in `T` to tell apart.
fn check_score_range<T: Float>(trees: &[ExportTree]) -> Result<()> {
    let range: f64 = trees.iter().map(ExportTree::magnitude).sum();
    if !T::nearest(2.0 * range).is_finite() {
        return Err(Error::Overflow { what: "the sum of the trees' largest leaves", row: None });
    }
    check::supported(
        range == 0.0 || range >= MIN_SCORE_RANGE * SIGMOID_RESOLUTION * T::epsilon().widen(),
        "exporting scores so small that the runtime rounds their probabilities to 1/2; multiply the model's values and intercept by a large number",
    )
}

/// The amount to add to a score of exactly 0 so that the runtime predicts the positive class, as
/// this crate does. It covers the rounding of the sum of `trees`, and of its sigmoid.
///
/// The first part is several standard deviations of the rounding error, if the roundings and the
/// leaves are independent. The worst-case bound is far larger, and would change the labels of other
/// rows.
fn tie_offset<T: Float>(trees: &[ExportTree]) -> f64 {
    // Both are root sums of squares: of the leaves so far, and of those partial sums.
    let (mut partial_sum, mut rounded_sums) = (0.0, 0.0);
    for tree in trees {
        partial_sum = libm::hypot(partial_sum, tree.magnitude());
        rounded_sums = libm::hypot(rounded_sums, partial_sum);
    }
    (2.0 * rounded_sums + SIGMOID_RESOLUTION) * T::epsilon().widen()
}
