//! The function that an attack maximises: a weighted sum of some of an ensemble's trees.
//!
//! An objective refers to the trees by index. All comparisons between the classes of a multiclass
//! model can therefore share one copy of the trees.

use std::ops::Range;

use crate::models::trees::rule_index::TreeState;

/// A constant plus a weighted sum of trees, in the fixed point of a `QuantisedForest`.
#[derive(Clone)]
pub(in crate::models::trees) struct AttackObjective {
    pub constant: i64,
    /// Ranges of trees, each with the weight of its trees. The weight is 1 or −1.
    pub terms: Vec<(Range<usize>, i64)>,
}

impl AttackObjective {
    /// The index and the weight of each tree whose output the rule index could not tell.
    pub(super) fn trees_to_walk(&self, states: &[TreeState]) -> impl Iterator<Item = (usize, i64)> {
        self.terms.iter().flat_map(move |(trees, weight)| {
            let to_walk = trees.clone().filter(|&tree| states[tree] == TreeState::MUST_WALK);
            to_walk.map(|tree| (tree, *weight))
        })
    }

    pub(super) fn n_trees(&self) -> usize {
        self.terms.iter().map(|(trees, _)| trees.len()).sum()
    }
}
