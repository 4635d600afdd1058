//! Packs rules on several columns into shared trees, so that a runtime makes fewer comparisons.
//!
//! A rule alone is a chain of splits. To add it to an existing tree, that chain is appended to every
//! leaf that a matching row can reach, less the comparisons that the path to the leaf has already
//! settled. This is cheap if the tree tests the same columns as the rule, and otherwise it
//! multiplies the tree's size. Each rule goes to the tree in which it costs least, or starts a new
//! tree: the best-fit heuristic of bin packing.
//!
//! Costs are measured in comparisons per row, on the assumption that each split sends half of its
//! rows each way.

use std::collections::HashMap;

use super::tree::{ComparisonKind, ExportNode, ExportTree, Requirement};
use crate::numeric::order::{sort_by_key, sort_values};

/// The cost of starting on a tree and adding its leaf to the score, as measured in LightGBM.
const TREE_COST: f64 = 2.0;
/// The cost charged for each split in the file. A lower value gives a larger file, which is no
/// faster because less of it fits in the cache.
const SPLIT_COST: f64 = 0.3;
/// A tree with this many leaves takes no more rules.
const MAX_LEAVES: usize = 256;
/// About the most pairs of a rule and a tree that are tried. If there are many rules, each is tried
/// only in the most recent trees.
const MAX_TRIALS: usize = 1 << 23;

/// A rule that adds `value` to the score of a row that meets all the `requirements`.
pub(super) struct ChainRule {
    pub requirements: Vec<Requirement>,
    pub value: f64,
}

/// Returns trees whose sum is the sum of `rules`.
#[inline]
pub(super) fn pack(mut rules: Vec<ChainRule>) -> Vec<ExportTree> {
    order_by_selectivity(&mut rules);
    let n_candidates = (MAX_TRIALS / rules.len().max(1)).max(1);
    let (mut open_trees, mut trees) = (Vec::<ExportTree>::new(), Vec::new());
    for rule in &rules {
        let whole_chain = ReachedNode::ROOT;
        let mut best = (open_trees.len(), vec![whole_chain]);
        let mut best_cost = TREE_COST + whole_chain.cost(rule);
        for (index, tree) in open_trees.iter().enumerate().rev().take(n_candidates) {
            if let Some((leaves, cost)) = reached_leaves(tree, rule, best_cost) {
                (best, best_cost) = ((index, leaves), cost);
            }
        }
        let (index, leaves) = best;
        if index == open_trees.len() {
            open_trees.push(ExportTree::constant(0.0));
        }
        leaves.iter().for_each(|leaf| leaf.append(rule, &mut open_trees[index]));
        if open_trees[index].n_leaves() >= MAX_LEAVES {
            trees.push(open_trees.remove(index));
        }
    }
    trees.extend(open_trees);
    trees
}

/// Puts the requirement that the fewest rows meet first in each rule, so that most rows leave its
/// chain early. Also puts the rules that match the most rows first, so that narrower rules can be
/// fitted into their leaves.
///
/// No rows are available here. But thresholds are dense where the rows are, so the rank of a
/// threshold among those of its column estimates the fraction of rows below it.
#[inline]
fn order_by_selectivity(rules: &mut [ChainRule]) {
    let mut thresholds = HashMap::<usize, Vec<f64>>::new();
    for Requirement { comparison, .. } in rules.iter().flat_map(|rule| &rule.requirements) {
        if let ComparisonKind::AtLeast { threshold, .. } = comparison.kind {
            thresholds.entry(comparison.column).or_default().push(threshold);
        }
    }
    thresholds.values_mut().for_each(|thresholds| sort_values(thresholds));
    let fraction_meeting = |Requirement { comparison, outcome }: &Requirement| {
        let ComparisonKind::AtLeast { threshold, .. } = comparison.kind else { return 0.5 };
        let sorted = &thresholds[&comparison.column];
        let first = sorted.partition_point(|&other| other < threshold);
        let end = sorted.partition_point(|&other| other <= threshold);
        let fraction_below = (first + end) as f64 / (2 * sorted.len()) as f64;
        if *outcome { 1.0 - fraction_below } else { fraction_below }
    };
    for rule in rules.iter_mut() {
        sort_by_key(&mut rule.requirements, fraction_meeting);
    }
    sort_by_key(rules, |rule| -rule.requirements.iter().map(fraction_meeting).product::<f64>());
}

/// A node that a row can reach while matching some rule.
#[derive(Clone, Copy)]
struct ReachedNode {
    index: usize,
    /// The fraction of all rows that are assumed to reach the node.
    fraction: f64,
    /// Bit `i` is set if every row at the node meets the rule's requirement `i`. Any requirements
    /// after the first 64 are always tested again.
    met: u64,
}

/// The leaves of `tree` to which `rule` must be appended, and the cost of doing so. Returns `None`
/// unless that cost is below `max_cost`.
#[inline]
fn reached_leaves(
    tree: &ExportTree,
    rule: &ChainRule,
    max_cost: f64,
) -> Option<(Vec<ReachedNode>, f64)> {
    let (mut leaves, mut cost, mut pending) = (Vec::new(), 0.0, vec![ReachedNode::ROOT]);
    while let Some(node) = pending.pop() {
        let ExportNode::Split { comparison, children } = &tree.nodes[node.index] else {
            cost += node.cost(rule);
            if cost >= max_cost {
                return None;
            }
            leaves.push(node);
            continue;
        };
        for (&index, outcome) in children.iter().zip([false, true]) {
            let mut child = ReachedNode { index, fraction: node.fraction / 2.0, ..node };
            let mut can_match = true;
            for (position, required) in rule.requirements.iter().enumerate() {
                let implies = |other_outcome| {
                    comparison.implies(outcome, &required.comparison, other_outcome)
                };
                can_match &= !implies(!required.outcome);
                if position < 64 && implies(required.outcome) {
                    child.met |= 1 << position;
                }
            }
            pending.extend(can_match.then_some(child));
        }
    }
    Some((leaves, cost))
}

impl ReachedNode {
    const ROOT: Self = Self { index: 0, fraction: 1.0, met: 0 };

    /// The cost of appending `rule` to this leaf.
    #[inline]
    fn cost(self, rule: &ChainRule) -> f64 {
        let n_splits = rule.requirements.len() - self.met.count_ones() as usize;
        // Half of the rows leave the chain at each split: 1 + 1/2 + 1/4 + …
        let comparisons = 2.0 - libm::scalbn(2.0, -(n_splits as i32));
        self.fraction * comparisons + SPLIT_COST * n_splits as f64
    }

    /// Appends a split for each requirement of `rule` that is not yet met, and then its value.
    #[inline]
    fn append(self, rule: &ChainRule, tree: &mut ExportTree) {
        let mut leaf = self.index;
        for (position, Requirement { comparison, outcome }) in rule.requirements.iter().enumerate()
        {
            if position >= 64 || self.met >> position & 1 == 0 {
                leaf = tree.split_leaf(leaf, comparison.clone())[usize::from(*outcome)];
            }
        }
        tree.add_to_leaf(leaf, rule.value);
    }
}
