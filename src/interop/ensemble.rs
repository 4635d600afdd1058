//! The code that all importers share. It collects another library's tree nodes into a
//! [`RobustTrees`], with a bound on that library's rounding error.

use std::collections::BTreeMap;

use crate::classifier::Cast;
use crate::data::{Label, check_n_columns};
use crate::error::{Error, Result, check};
use crate::models::trees::{Forest, ForestMetadata, RobustTrees, Tree, TreeSplit};
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::vector::largest_magnitude;
use crate::threat::Attacker;

/// The maximum total number of nodes in an imported or exported model.
pub(super) const MAX_NODES: u64 = 1 << 24;

/// One node of a tree, as an importer has read it.
pub(super) enum ImportedNode {
    Leaf(f64),
    /// A split with the indices of its low (left) and high (right) child, in the library's own node
    /// numbering.
    Split(TreeSplit, [i64; 2]),
}

/// A model that is being imported, one tree at a time.
pub(super) struct ImportedEnsemble {
    pub n_columns: usize,
    pub column_names: Option<Vec<String>>,
    /// The categorical columns, each with the names of its levels (categories) if they are known.
    pub categories: BTreeMap<usize, Vec<String>>,
    /// One score for a two-class model, and one for each class of a multiclass model.
    pub scores: Vec<ImportedScore>,
    n_nodes: usize,
}

/// A raw score of an imported model: an intercept plus one leaf value from each tree.
pub(super) struct ImportedScore {
    pub intercept: f64,
    pub trees: Vec<Tree>,
}

impl ImportedEnsemble {
    /// A model without trees, which has a score for each of the `intercepts`.
    pub fn new(n_columns: usize, intercepts: Vec<f64>) -> Result<Self> {
        check::count("the number of columns", n_columns)?;
        check_n_columns(0, n_columns)?;
        let (column_names, categories) = Default::default();
        let empty_score = |intercept| ImportedScore { intercept, trees: Vec::new() };
        let scores = intercepts.into_iter().map(empty_score).collect();
        Ok(Self { n_columns, column_names, categories, scores, n_nodes: 0 })
    }

    /// Adds a tree to the score with the index `score`. The tree has `n_nodes` nodes, and its root
    /// is node 0. `read(index)` returns one node. It is called only for nodes that are reachable
    /// from the root, because a library may leave unused nodes behind when it prunes a tree.
    pub fn add_tree(
        &mut self,
        score: usize,
        n_nodes: usize,
        mut read: impl FnMut(usize) -> Result<ImportedNode>,
    ) -> Result<()> {
        let requirement = "less than the number of classes";
        check::that(score < self.scores.len(), "its class", requirement, score as f64)?;
        self.n_nodes =
            self.n_nodes.saturating_add(check::count("a tree's number of nodes", n_nodes)?);
        check::limit("nodes in the trees so far", &[self.n_nodes], MAX_NODES)?;
        let (mut splits, mut leaves) = (Vec::<TreeSplit>::new(), Vec::new());
        let (mut is_read, mut parents_of_leaves) = (vec![false; n_nodes], Vec::new());
        // Each entry is a node's index in the library's numbering and, except for the root, its
        // parent's index in `splits` and its side of that parent (0 for low, 1 for high).
        let mut pending = vec![(0_i64, None::<(usize, usize)>)];
        while let Some((node, parent)) = pending.pop() {
            let read_flag = usize::try_from(node).ok().and_then(|node| is_read.get_mut(node));
            let is_new = read_flag.is_some_and(|read_flag| !std::mem::replace(read_flag, true));
            check::that(
                is_new,
                "a child",
                "a node of its tree that has no other parent",
                node as f64,
            )?;
            match read(node as usize)? {
                ImportedNode::Leaf(value) => {
                    leaves.push(value);
                    parents_of_leaves.extend(parent);
                }
                ImportedNode::Split(split, children) => {
                    let index = splits.len();
                    splits.push(split);
                    if let Some((parent, side)) = parent {
                        splits[parent].children[side] = index as u32;
                    }
                    pending.extend([1, 0].map(|side| (children[side], Some((index, side)))));
                }
            }
        }
        // A `Tree` numbers its leaves after its splits, so a leaf's index is only known now.
        for (leaf_index, (parent, side)) in (splits.len() as u32..).zip(parents_of_leaves) {
            splits[parent].children[side] = leaf_index;
        }
        self.scores[score].trees.push(Tree::new(splits, leaves)?);
        Ok(())
    }

    /// Builds a two-class model from the only score. `Sum` is the float type in which the original
    /// library adds up the trees.
    pub fn into_model<Sum: Float, F: Float, L: Label>(
        self,
        classes: [L; 2],
    ) -> Result<RobustTrees<F, L>> {
        let Self { n_columns, column_names, categories, mut scores, .. } = self;
        let score_error = scores[0].error::<Sum>()?;
        let ImportedScore { intercept, trees } = scores.swap_remove(0);
        let attacker = Attacker::new::<f64>(&Lp::INFINITY.into(), n_columns)?;
        let forest =
            Forest::new(trees, intercept, attacker, ForestMetadata { categories, score_error })?;
        let model = RobustTrees::<f64, L>::new(forest, classes)?.cast_to::<F>()?;
        column_names.map_or(Ok(model.clone()), |names| model.with_column_names(names))
    }
}

impl ImportedScore {
    /// An upper bound, for any row, on the difference between the library's score and the exact sum
    /// of the leaf values. It assumes that the library adds the trees in order, in the float type
    /// `Sum`.
    ///
    /// Each addition errs by at most half a unit in the last place of its partial sum, whether the
    /// intercept is added first or last. A few further roundings cover multiplying by a tree's
    /// weight, taking the logit of the base score, and comparing a probability with 1/2.
    pub fn error<Sum: Float>(&self) -> Result<f64> {
        const FURTHER_ROUNDINGS: f64 = 4.0;
        let (intercept, unit_roundoff) = (self.intercept.abs(), Sum::epsilon().widen() / 2.0);
        // The sum of bounds on the magnitudes of all rounded results. Its initial value covers the
        // logit and the comparison with 1/2.
        let mut rounded_magnitudes = 2.0 * FURTHER_ROUNDINGS * (1.0 + intercept);
        let mut max_partial_sum = intercept;
        for tree in &self.trees {
            let largest_leaf = largest_magnitude(&tree.leaves);
            max_partial_sum += largest_leaf;
            rounded_magnitudes += max_partial_sum + FURTHER_ROUNDINGS * (intercept + largest_leaf);
        }
        // Earlier errors can enlarge the later partial sums by at most this factor.
        let growth = libm::exp(2.0 * unit_roundoff * self.trees.len() as f64);
        let error = unit_roundoff * rounded_magnitudes * growth;
        match Sum::nearest(max_partial_sum + error).is_finite() {
            true => Ok(error),
            false => {
                Err(Error::Overflow { what: "the sum of the trees' largest leaves", row: None })
            }
        }
    }
}

/// The smallest `f64` that rounds to an infinite `f32`: halfway from `f32::MAX` to 2¹²⁸.
#[cfg(feature = "serde")]
pub(super) const F32_OVERFLOW: f64 = (f32::MAX as f64).midpoint(u128::MAX as f64);

/// The smallest `f64` that rounds to an `f32` of at least `value`.
pub(super) fn min_f64_rounding_to(value: f32) -> f64 {
    // Rounding switches to `value` halfway from the previous `f32`. The tie may go either way.
    let halfway = f64::from(value.next_down()).midpoint(value.into());
    if halfway as f32 >= value { halfway } else { halfway.next_up() }
}
