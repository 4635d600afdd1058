//! An exact check of whether a tree ensemble's score is monotone in one column.
//!
//! When the column's value crosses a threshold, each tree's output changes by a *jump* that depends
//! on the other columns. The score is increasing if the jumps add up to at least 0 at every
//! threshold, for all values of the other columns. To check for a decreasing score, the jumps are
//! negated.
//!
//! Each threshold is checked by branch and bound over regions of the other columns. A region passes
//! if the trees' minimum jumps add up to at least 0, and is a counterexample if their maximum jumps
//! add up to less than 0. Otherwise the region is split in two. A model trained with a monotonicity
//! constraint has no negative jump, so it needs no splitting.

use std::collections::BTreeMap;

use super::forest::{FixedPointTree, Forest};
use super::tree::TreeSplit;
use crate::error::{Result, check};
use crate::numeric::order::sort_by_key;

/// The maximum work for checking one column, in elementary steps. A limit is needed because the
/// problem is NP-hard in general.
const MAX_WORK: u64 = 1 << 28;
/// The fixed part of the work of visiting one tree node.
const NODE_WORK: usize = 8;

/// An axis-aligned region of the input space, as a map from each restricted column to the set of
/// values that it may take. A `TreeSplit` stands for the set of values for which its `is_high`
/// holds.
#[derive(Clone, Default)]
struct Region(BTreeMap<usize, TreeSplit>);

impl Region {
    /// The intersection of this region with one side of `split`, or `None` if it is empty.
    fn restrict(&self, split: &TreeSplit, is_high: bool) -> Option<Self> {
        let (column, current) = (split.column(), self.0.get(&split.column()));
        let thresholds =
            current.into_iter().chain([split]).flat_map(TreeSplit::thresholds).collect();
        let holds = |value| {
            split.is_high(value) == is_high && current.is_none_or(|current| current.is_high(value))
        };
        let allowed = TreeSplit::from_predicate(column, thresholds, holds);
        // The set contains no number if `threshold`, the lowest of the split's thresholds, is ∞.
        (allowed.threshold < f64::INFINITY || allowed.missing_is_high).then(|| {
            let mut restricted = self.clone();
            restricted.0.insert(column, allowed);
            restricted
        })
    }
}

/// A tree that contains the threshold being checked.
struct TreeAtThreshold<'a> {
    /// The tree, with its leaf values in fixed point.
    fixed_tree: &'a FixedPointTree,
    /// For each node, whether its subtree has a split at that threshold on the column being
    /// checked.
    subtree_has_threshold: Vec<bool>,
}

/// The smallest and the largest jump of one tree over a region, in fixed point.
struct JumpRange<'a> {
    min: i128,
    max: i128,
    /// The first split of the tree that cuts through the region, on which the search can branch.
    branching_split: Option<&'a TreeSplit>,
}

/// The state of the check of one column.
struct MonotonicityCheck {
    column: usize,
    /// 1 to check that the score is increasing, or −1 to check that it is decreasing.
    sign: i128,
    work: usize,
}

impl Forest {
    /// Whether `sign · score` never decreases as `column` increases. `sign` is 1 or −1.
    pub fn is_monotone(&self, column: usize, sign: f64) -> Result<bool> {
        // The trees that test `column`, and a `(threshold, index in trees)` for each of their
        // thresholds on it.
        let (mut trees, mut thresholds) = (Vec::new(), Vec::new());
        for tree in &self.trees {
            let splits = tree.splits.iter().filter(|split| split.column() == column);
            let n_earlier_thresholds = thresholds.len();
            // Adding 0 turns −0 into 0.
            thresholds.extend(
                splits
                    .flat_map(TreeSplit::thresholds)
                    .filter(|threshold| threshold.is_finite())
                    .map(|threshold| (threshold + 0.0, trees.len())),
            );
            trees.extend(
                (thresholds.len() > n_earlier_thresholds)
                    .then(|| FixedPointTree::new(tree.clone(), self.score_scale())),
            );
        }
        sort_by_key(&mut thresholds, |&(threshold, _)| threshold);
        thresholds.dedup();

        let mut check = MonotonicityCheck { column, sign: sign as i128, work: 0 };
        for same_threshold in thresholds.chunk_by(|a, b| a.0 == b.0) {
            let affected = same_threshold
                .iter()
                .map(|&(threshold, tree)| check.mark_subtrees(&trees[tree], threshold));
            let affected: Vec<TreeAtThreshold<'_>> = affected.collect();
            if check.finds_violation(&affected, same_threshold[0].0)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl MonotonicityCheck {
    /// Marks the subtrees of a tree that contain a split at `threshold`.
    fn mark_subtrees<'a>(
        &mut self,
        fixed_tree: &'a FixedPointTree,
        threshold: f64,
    ) -> TreeAtThreshold<'a> {
        let splits = &fixed_tree.tree.splits;
        let mut subtree_has_threshold = vec![false; splits.len() + fixed_tree.leaves.len()];
        for (node, split) in splits.iter().enumerate().rev() {
            subtree_has_threshold[node] = subtree_has_threshold[split.child(false)]
                || subtree_has_threshold[split.child(true)]
                || (split.column() == self.column
                    && split.next_threshold(threshold.next_down()) == threshold);
        }
        self.work += splits.len();
        TreeAtThreshold { fixed_tree, subtree_has_threshold }
    }

    /// Whether the jumps of `trees` at `threshold` add up to less than 0 for some row.
    fn finds_violation(&mut self, trees: &[TreeAtThreshold<'_>], threshold: f64) -> Result<bool> {
        let mut pending = vec![Region::default()];
        while let Some(region) = pending.pop() {
            let jumps = trees.iter().map(|tree| self.jump_range(tree, threshold, &region));
            let jumps: Vec<JumpRange<'_>> = jumps.collect::<Result<_>>()?;
            if jumps.iter().map(|range| range.max).sum::<i128>() < 0 {
                return Ok(true);
            }
            let widest = jumps.iter().max_by_key(|range| range.max - range.min);
            if jumps.iter().map(|range| range.min).sum::<i128>() < 0
                && let Some(split) = widest.and_then(|range| range.branching_split)
            {
                pending.extend(
                    [false, true].into_iter().filter_map(|side| region.restrict(split, side)),
                );
            }
        }
        Ok(false)
    }

    /// The range of the jump of `tree` over `region`. It traverses the tree with a pair of rows
    /// that differ only in the checked column: one just below `threshold`, and one at it.
    fn jump_range<'a>(
        &mut self,
        tree: &TreeAtThreshold<'a>,
        threshold: f64,
        region: &Region,
    ) -> Result<JumpRange<'a>> {
        let (splits, row_values) =
            (&tree.fixed_tree.tree.splits, [threshold.next_down(), threshold]);
        let mut jumps = JumpRange { min: i128::MAX, max: i128::MIN, branching_split: None };
        let mut pending = vec![([0, 0], region.clone())];
        while let Some((nodes, region)) = pending.pop() {
            check::limit("steps in the monotonicity check of a column", &[self.work], MAX_WORK)?;
            // `nodes` holds the current node of each of the two rows. Advancing the lower-numbered
            // node first makes the rows take any split that they share together. Leaves are
            // numbered after all splits, so `lower_node` is a leaf only once both rows are at
            // leaves.
            let lower_node = nodes[0].min(nodes[1]);
            let can_diverge = nodes[0] != nodes[1] || tree.subtree_has_threshold[lower_node];
            let Some(split) = splits.get(lower_node).filter(|_| can_diverge) else {
                // Either both rows are at leaves, or they will reach the same leaf.
                let leaf = |row: usize| tree.fixed_tree.leaves[nodes[row] - splits.len()];
                let jump = if can_diverge { self.sign * (leaf(1) - leaf(0)) } else { 0 };
                (jumps.min, jumps.max) = (jumps.min.min(jump), jumps.max.max(jump));
                continue;
            };
            let next_nodes = |sides: [bool; 2]| {
                [0, 1].map(|row| {
                    if nodes[row] == lower_node { split.child(sides[row]) } else { nodes[row] }
                })
            };
            self.work += NODE_WORK + region.0.len() + split.thresholds().count();
            if split.column() == self.column {
                pending.push((next_nodes(row_values.map(|value| split.is_high(value))), region));
                continue;
            }
            let parts = [false, true]
                .map(|side| Some((next_nodes([side; 2]), region.restrict(split, side)?)));
            if parts.iter().all(Option::is_some) {
                jumps.branching_split.get_or_insert(split);
            }
            pending.extend(parts.into_iter().flatten());
        }
        Ok(jumps)
    }
}
