//! A binary decision tree with only those kinds of split that LightGBM and XGBoost both have.

use std::rc::Rc;

/// The test that a split applies to one input column.
#[derive(Clone)]
pub(super) struct Comparison {
    pub column: usize,
    pub kind: ComparisonKind,
}

#[derive(Clone)]
pub(super) enum ComparisonKind {
    /// `x ≥ threshold`. The threshold is finite, or −∞ to test only whether `x` is missing.
    AtLeast { threshold: f64, missing_passes: bool },
    /// `x` is one of these increasing codes. A missing value fails.
    OneOf(Rc<[u32]>),
}

/// A comparison, and whether a row must pass it or fail it.
#[derive(Clone)]
pub(super) struct Requirement {
    pub comparison: Comparison,
    pub outcome: bool,
}

impl Comparison {
    pub fn at_least(column: usize, threshold: f64, missing_passes: bool) -> Self {
        Self { column, kind: ComparisonKind::AtLeast { threshold, missing_passes } }
    }

    pub fn one_of(column: usize, mut codes: Vec<u32>) -> Self {
        codes.sort_unstable();
        Self { column, kind: ComparisonKind::OneOf(codes.into()) }
    }

    pub fn requiring(self, outcome: bool) -> Requirement {
        Requirement { comparison: self, outcome }
    }

    /// Whether every row for which this comparison has `outcome` is certain to get `other_outcome`
    /// from the `other` comparison.
    pub fn implies(&self, outcome: bool, other: &Self, other_outcome: bool) -> bool {
        use ComparisonKind::{AtLeast, OneOf};
        match (&self.kind, &other.kind) {
            _ if self.column != other.column => false,
            (
                &AtLeast { threshold, missing_passes },
                &AtLeast { threshold: other_threshold, missing_passes: other_missing_passes },
            ) => {
                let holds_for_numbers = match (outcome, other_outcome) {
                    (true, true) => threshold >= other_threshold,
                    (false, false) => threshold <= other_threshold,
                    (true, false) => false,
                    (false, true) => threshold.min(other_threshold) == f64::NEG_INFINITY,
                };
                holds_for_numbers
                    && (missing_passes != outcome || other_missing_passes == other_outcome)
            }
            (OneOf(codes), OneOf(other_codes)) => {
                let is_in = |set: &[u32], code: &u32| set.binary_search(code).is_ok();
                match outcome {
                    true => codes.iter().all(|code| is_in(other_codes, code) == other_outcome),
                    false => !other_outcome && other_codes.iter().all(|code| is_in(codes, code)),
                }
            }
            _ => false,
        }
    }
}

pub(super) enum ExportNode {
    Leaf(f64),
    /// `children` holds the node for rows that fail the comparison, and then the node for rows that
    /// pass it.
    Split {
        comparison: Comparison,
        children: [usize; 2],
    },
}

/// A tree whose root is node 0. The two children of a split are adjacent, as XGBoost requires, and
/// come after their parent.
pub(super) struct ExportTree {
    pub nodes: Vec<ExportNode>,
}

impl ExportTree {
    pub fn constant(value: f64) -> Self {
        Self { nodes: vec![ExportNode::Leaf(value)] }
    }

    /// Replaces `leaf` by a split with two copies of that leaf, and returns the split's children.
    pub fn split_leaf(&mut self, leaf: usize, comparison: Comparison) -> [usize; 2] {
        let children = [self.nodes.len(), self.nodes.len() + 1];
        let value = self.nodes[leaf].value();
        self.nodes[leaf] = ExportNode::Split { comparison, children };
        self.nodes.extend([value; 2].map(ExportNode::Leaf));
        children
    }

    pub fn add_to_leaf(&mut self, leaf: usize, amount: f64) {
        self.nodes[leaf] = ExportNode::Leaf(self.nodes[leaf].value() + amount);
    }

    pub fn n_leaves(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    /// The largest absolute value of a leaf.
    pub fn magnitude(&self) -> f64 {
        self.nodes.iter().fold(0.0, |largest, node| node.value().abs().max(largest))
    }

    /// The number of leaves below each node.
    ///
    /// LightGBM and XGBoost record how many training rows reached each node, and divide by those
    /// counts to compute feature contributions. Our models keep no such counts, so these stand in.
    pub fn leaf_counts(&self) -> Vec<usize> {
        let mut counts = vec![1; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let ExportNode::Split { children, .. } = node {
                counts[index] = counts[children[0]] + counts[children[1]];
            }
        }
        counts
    }
}

impl ExportNode {
    /// The value of a leaf, or 0 for a split.
    pub fn value(&self) -> f64 {
        match *self {
            Self::Leaf(value) => value,
            Self::Split { .. } => 0.0,
        }
    }
}
