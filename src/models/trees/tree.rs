//! A single decision tree, stored as flat arrays of splits and leaves.
//!
//! The two children of a split are called *low* and *high*. No traversal is recursive, because a
//! tree loaded from a file could be deep enough to overflow the stack.

use std::sync::Arc;

use crate::classifier::cast_number;
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::numeric::order::sort_values;

/// The maximum number of splits between the root and a leaf. The SHAP values of a leaf take time
/// quadratic in its depth.
const MAX_DEPTH: u64 = 1 << 12;

/// An internal node, which sends a row to its low child if the value in its column is below
/// `threshold`, and to its high child otherwise.
///
/// A split may have extra thresholds, at each of which the side flips again. These let it test
/// membership in a set of category codes.
#[derive(Clone, Debug)]
pub(crate) struct TreeSplit {
    /// The first threshold. It is finite, or −∞ for a split that sends every number high and so
    /// only tests whether the value is missing. A split that sends every number low has +∞, until
    /// [`Tree::new`] rewrites it.
    pub threshold: f64,
    /// The thresholds after the first, finite and increasing. Few splits have any, so they are kept
    /// behind a thin pointer to keep the struct small.
    extra_thresholds: Option<Arc<Vec<f64>>>,
    column: u32,
    /// The node indices of the low child and the high child.
    pub children: [u32; 2],
    /// Whether a missing value (NaN) goes to the high child.
    pub missing_is_high: bool,
}

impl TreeSplit {
    /// A split with one threshold, whose children the caller must still set. `column` must be a
    /// valid column index, so that it fits in a `u32`.
    pub fn new(column: usize, threshold: f64, missing_is_high: bool) -> Self {
        Self {
            threshold,
            extra_thresholds: None,
            column: column as u32,
            children: [0; 2],
            missing_is_high,
        }
    }

    /// The split that is equivalent to the predicate `is_high`. Its thresholds are chosen from
    /// `candidates`, which must include every value at which the predicate changes.
    pub fn from_predicate(
        column: usize,
        candidates: Vec<f64>,
        is_high: impl Fn(f64) -> bool,
    ) -> Self {
        let mut thresholds = change_points(candidates, &is_high).into_iter();
        let first = thresholds.next().unwrap_or(f64::INFINITY);
        Self::new(column, first, is_high(f64::NAN)).with_extra_thresholds(thresholds.collect())
    }

    pub fn with_extra_thresholds(self, thresholds: Vec<f64>) -> Self {
        Self { extra_thresholds: (!thresholds.is_empty()).then(|| Arc::new(thresholds)), ..self }
    }

    pub fn check_column(column: usize, n_columns: usize) -> Result<()> {
        let requirement = "less than the number of columns";
        check::that(column < n_columns, "a column", requirement, column as f64).map(drop)
    }

    /// Converts a signed column index from a model file, checking that it is in `0..n_columns`.
    pub fn checked_column(column: i64, n_columns: usize) -> Result<usize> {
        check::non_negative("a column", column as f64)?;
        let column = column.try_into().unwrap_or(usize::MAX);
        Self::check_column(column, n_columns).map(|()| column)
    }

    #[inline(always)]
    pub fn column(&self) -> usize {
        self.column as usize
    }

    pub fn with_column(&self, column: usize) -> Self {
        Self { column: column as u32, ..self.clone() }
    }

    #[inline(always)]
    pub fn has_one_threshold(&self) -> bool {
        self.extra_thresholds.is_none()
    }

    pub fn thresholds(&self) -> impl Iterator<Item = f64> {
        [self.threshold].into_iter().chain(self.extra_thresholds().iter().copied())
    }

    /// The smallest threshold above `value`, or ∞ if there is none.
    #[inline]
    pub fn next_threshold(&self, value: f64) -> f64 {
        let extra = self
            .extra_thresholds()
            .get(self.extra_thresholds().partition_point(|&threshold| threshold <= value));
        if self.threshold > value {
            self.threshold
        } else {
            extra.copied().unwrap_or(f64::INFINITY)
        }
    }

    #[inline]
    fn extra_thresholds(&self) -> &[f64] {
        self.extra_thresholds.as_deref().map_or(&[], Vec::as_slice)
    }

    #[inline(always)]
    pub fn is_high(&self, value: f64) -> bool {
        let is_past_first = (value >= self.threshold) | (value.is_nan() & self.missing_is_high);
        match &self.extra_thresholds {
            None => is_past_first,
            Some(extra) => {
                is_past_first ^ (extra.partition_point(|&threshold| threshold <= value) % 2 == 1)
            }
        }
    }

    #[inline(always)]
    pub fn child(&self, is_high: bool) -> usize {
        self.children[usize::from(is_high)] as usize
    }
}

/// The `candidates` at which `test` changes its result as its argument increases, in increasing
/// order. The result is taken to start as false, so the first entry is −∞ if `test(−∞)` is true.
pub(crate) fn change_points(mut candidates: Vec<f64>, test: impl Fn(f64) -> bool) -> Vec<f64> {
    candidates.push(f64::NEG_INFINITY);
    sort_values(&mut candidates);
    let mut previous = false;
    candidates.retain(|&point| {
        // Keep a point if its result differs from the result at the point before it.
        point < f64::INFINITY && std::mem::replace(&mut previous, test(point)) != previous
    });
    candidates
}

/// One step of a path through a tree: the index of a split, and the side that is taken.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub split: usize,
    pub is_high: bool,
}

/// A decision tree. Node `i` is `splits[i]` if `i < splits.len()`, and otherwise the leaf
/// `i − splits.len()`.
///
/// Node 0 is the root. Every other split has exactly one parent, which has a lower index. Several
/// splits may share a leaf.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub splits: Vec<TreeSplit>,
    pub leaves: Vec<f64>,
}

impl Tree {
    /// Validates the structure and the leaf values. A split at +∞ is rewritten as the equivalent
    /// split at −∞. The caller must ensure that no threshold is NaN.
    pub fn new(mut splits: Vec<TreeSplit>, leaves: Vec<f64>) -> Result<Self> {
        check::count("a tree's number of leaves", leaves.len())?;
        for &leaf in &leaves {
            check::that(leaf.is_finite(), "the value of a rule or a leaf", "finite", leaf)?;
        }
        let n_nodes = splits.len() + leaves.len();
        // For each split, the depth of its parent, or 0 if no parent has been seen yet. The root
        // has depth 1.
        let mut parent_depths = vec![0; splits.len()];
        for (index, split) in splits.iter_mut().enumerate() {
            let depth = parent_depths[index] + 1;
            check::that(index == 0 || depth > 1, "a split", "the child of another", index as f64)?;
            check::limit("splits on the way to a leaf", &[depth], MAX_DEPTH)?;
            for child in split.children.map(|child| child as usize) {
                let has_no_other_parent = parent_depths
                    .get_mut(child)
                    .is_none_or(|parent_depth| std::mem::replace(parent_depth, depth) == 0);
                let is_valid = has_no_other_parent && (index + 1..n_nodes).contains(&child);
                check::that(
                    is_valid,
                    "a child",
                    "a leaf, or a later split with no other parent",
                    child as f64,
                )?;
            }
            if split.threshold == f64::INFINITY {
                split.threshold = f64::NEG_INFINITY;
                split.children.reverse();
                split.missing_is_high ^= true;
            }
        }
        Ok(Self { splits, leaves })
    }

    /// The tree of a rule. It outputs `value` for a row that takes the given side of every split
    /// (`true` for high), and 0 for any other row.
    pub fn chain(tests: Vec<(TreeSplit, bool)>, value: f64) -> Result<Self> {
        // The node after the last split is the leaf with `value`, and the node after that is the
        // leaf with 0.
        let zero_leaf = tests.len() as u32 + 1;
        let link = |((split, is_high), next): ((TreeSplit, bool), u32)| TreeSplit {
            children: if is_high { [zero_leaf, next] } else { [next, zero_leaf] },
            ..split
        };
        Self::new(tests.into_iter().zip(1..).map(link).collect(), vec![value, 0.0])
    }

    pub fn negated(&self) -> Self {
        // `0.0 - leaf` keeps a leaf of 0 from becoming −0.
        Self { leaves: self.leaves.iter().map(|leaf| 0.0 - leaf).collect(), ..self.clone() }
    }

    /// Rounds the tree to the float type `G`. Thresholds are rounded up, so that every row of `G`
    /// values still reaches the same leaf.
    pub fn cast<G: Float>(&self) -> Result<Self> {
        let round = |threshold| G::at_least(threshold).widen();
        let split = |split: &TreeSplit| {
            let thresholds = split.thresholds().map(round).collect();
            let rounded =
                TreeSplit::from_predicate(split.column(), thresholds, |value| split.is_high(value));
            TreeSplit { children: split.children, ..rounded }
        };
        let leaves = self.leaves.iter().map(|&leaf| cast_number(leaf).map(G::widen));
        Self::new(self.splits.iter().map(split).collect(), leaves.collect::<Result<_>>()?)
    }

    /// The index in `leaves` of the leaf reached by a row whose values are given by
    /// `value_of(column)`.
    #[inline(always)]
    pub fn leaf_index(&self, value_of: impl Fn(usize) -> f64) -> usize {
        let mut node = 0;
        while let Some(split) = self.splits.get(node) {
            node = split.child(split.is_high(value_of(split.column())));
        }
        node - self.splits.len()
    }

    /// Whether the tree tests more than one column.
    pub fn is_multi_column(&self) -> bool {
        self.splits.windows(2).any(|pair| pair[0].column != pair[1].column)
    }

    /// Calls `visit(path, leaf_value)` for each path from the root to a non-zero leaf.
    pub(super) fn for_each_path(&self, mut visit: impl FnMut(&[Branch], f64)) {
        let (mut path, mut node) = (Vec::new(), 0);
        loop {
            while let Some(split) = self.splits.get(node) {
                path.push(Branch { split: node, is_high: false });
                node = split.child(false);
            }
            match self.leaves[node - self.splits.len()] {
                0.0 => {}
                value => visit(&path, value),
            }
            let Some(last_low) = path.iter().rposition(|branch| !branch.is_high) else { return };
            path.truncate(last_low + 1);
            path[last_low].is_high = true;
            node = self.splits[path[last_low].split].child(true);
        }
    }
}
