//! Imports a tree ensemble from plain arrays, in the layout of scikit-learn's `tree_` attribute.

use super::ensemble::{ImportedEnsemble, ImportedNode, min_f64_rounding_to};
use crate::data::Label;
use crate::error::{Result, check};
use crate::models::trees::{RobustTrees, TreeSplit};
use crate::numeric::float::{Float, Sealed};

/// One tree for [`RobustTrees::from_trees`]. Each array has an entry for each node, and node 0 is
/// the root.
///
/// The layout is that of scikit-learn's trees. With the `serde` feature, this type can be
/// deserialised from a file that has the same fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(deny_unknown_fields))]
pub struct TreeArrays {
    /// The index of the left child, which takes values up to and including the threshold. A
    /// negative index marks the node as a leaf.
    pub left: Vec<i64>,
    /// The index of the right child, which takes values above the threshold.
    pub right: Vec<i64>,
    /// The column that a split tests, counted from 0.
    pub column: Vec<i64>,
    /// The threshold of a split: the largest value that goes left.
    pub threshold: Vec<f64>,
    /// Whether a NaN goes left.
    pub missing_left: Vec<bool>,
    /// What a leaf adds to the score.
    pub value: Vec<f64>,
    /// Whether a row's values are rounded to `f32` before they are compared with thresholds.
    pub rounds_to_f32: bool,
}

impl TreeArrays {
    fn node(&self, node: usize, n_columns: usize) -> Result<ImportedNode> {
        if self.left[node] < 0 {
            return Ok(ImportedNode::Leaf(self.value[node]));
        }
        let (column, threshold) = (self.column[node], self.threshold[node]);
        let column = TreeSplit::checked_column(column, n_columns)?;
        check::that(!threshold.is_nan(), "a threshold", "a number", threshold)?;
        // A `TreeSplit` stores the smallest value that goes right, whereas `threshold` is the
        // largest value that goes left.
        let min_right_value = match self.rounds_to_f32 {
            true => {
                let max_left_f32 = f32::at_most(threshold);
                min_f64_rounding_to(max_left_f32.next_up())
            }
            false => threshold.next_up(),
        };
        let missing_goes_right = !self.missing_left[node];
        let split = TreeSplit::new(column, min_right_value, missing_goes_right);
        Ok(ImportedNode::Split(split, [self.left[node], self.right[node]]))
    }
}

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Builds a model from trees that were trained elsewhere. The score is `intercept` plus one
    /// leaf value from each tree. The threat model is the ℓ∞ ball until
    /// [`with_threat`](Self::with_threat) sets another.
    ///
    /// `classes` holds the label for scores below 0, then the label for scores of at least 0.
    /// Certificates allow for the rounding error of summing the trees in `f64`.
    ///
    /// ```
    /// use robust_linear::{RobustTrees, TreeArrays, ndarray::array};
    ///
    /// let stump = TreeArrays {
    ///     left: vec![1, -1, -1],
    ///     right: vec![2, -1, -1],
    ///     column: vec![0; 3],
    ///     threshold: vec![2.5; 3],
    ///     missing_left: vec![true; 3],
    ///     value: vec![0.0, -1.0, 1.0],
    ///     rounds_to_f32: false,
    /// };
    /// let model = RobustTrees::from_trees(1, &[stump], 0.0, ["small", "large"])?;
    /// assert_eq!(model.predict(&array![[2.5], [2.6]])?.to_vec(), ["small", "large"]);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a tree's arrays differ in length or do not form a tree, a split's column is not below
    /// `n_columns`, a threshold is NaN, a leaf value or the intercept is not finite, or the labels
    /// are equal. The limits are 2²⁶ columns, 2²⁴ nodes in total, and a depth of 4,096.
    pub fn from_trees(
        n_columns: usize,
        trees: &[TreeArrays],
        intercept: f64,
        classes: [L; 2],
    ) -> Result<Self> {
        check::that(intercept.is_finite(), "the intercept", "finite", intercept)?;
        let mut ensemble = ImportedEnsemble::new(n_columns, vec![intercept])?;
        for tree @ TreeArrays { left, right, column, threshold, missing_left, value, .. } in trees {
            for length in
                [right.len(), column.len(), threshold.len(), missing_left.len(), value.len()]
            {
                check::size("entries in each of a tree's arrays", left.len(), length)?;
            }
            ensemble.add_tree(0, left.len(), |node| tree.node(node, n_columns))?;
        }
        ensemble.into_model::<f64, F, L>(classes)
    }
}
