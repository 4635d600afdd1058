//! Trees as plain arrays.

use super::ensemble::{Ensemble, Node, least_rounding_to};
use crate::data::Label;
use crate::error::{Result, check};
use crate::models::trees::{RobustTrees, Split};
use crate::numeric::float::{Float, Sealed};

/// One tree for [`RobustTrees::from_trees`], with an entry for each node. The first is the root.
///
/// These are the arrays of scikit-learn's trees. With the `serde` feature, it can be read from a
/// file that has the same fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(deny_unknown_fields))]
pub struct TreeArrays {
    /// The node for a value that is at most the threshold. A negative one marks a leaf.
    pub left: Vec<i64>,
    /// The node for a greater value.
    pub right: Vec<i64>,
    /// The column that a split tests, counted from 0.
    pub column: Vec<i64>,
    /// The greatest value that goes left.
    pub threshold: Vec<f64>,
    /// Whether a NaN goes left.
    pub missing_left: Vec<bool>,
    /// What a leaf adds to the score.
    pub value: Vec<f64>,
    /// Whether a value is rounded to `f32` before it meets a threshold.
    pub rounds_to_f32: bool,
}

impl TreeArrays {
    fn node(&self, node: usize, n_columns: usize) -> Result<Node> {
        if self.left[node] < 0 {
            return Ok(Node::Leaf(self.value[node]));
        }
        let (column, threshold) = (self.column[node], self.threshold[node]);
        let column = Split::column_of(column, n_columns)?;
        check::that(!threshold.is_nan(), "a threshold", "a number", threshold)?;
        let least_on_right = match self.rounds_to_f32 {
            true => least_rounding_to(f32::at_most(threshold).next_up()),
            false => threshold.next_up(),
        };
        let split = Split::new(column, least_on_right, !self.missing_left[node]);
        Ok(Node::Split(split, [self.left[node], self.right[node]]))
    }
}

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Wraps trees that were trained elsewhere, whose score is `intercept` plus one leaf of each.
    /// Its threat model is the ℓ∞ ball until [`with_threat`](Self::with_threat) sets another.
    ///
    /// `classes` holds the label for negative scores, then the label for the others. Certificates
    /// allow for the rounding of a sum in `f64`.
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
    /// If a tree's arrays differ in length or form no tree, a split's column is not below
    /// `n_columns`, a threshold is NaN, a leaf or the intercept is not finite, or the labels are
    /// equal. The limits are 2²⁶ columns, 2²⁴ nodes in all, and a depth of 4,096.
    pub fn from_trees(
        n_columns: usize,
        trees: &[TreeArrays],
        intercept: f64,
        classes: [L; 2],
    ) -> Result<Self> {
        check::that(intercept.is_finite(), "the intercept", "finite", intercept)?;
        let mut ensemble = Ensemble::new(n_columns, intercept)?;
        for tree @ TreeArrays { left, right, column, threshold, missing_left, value, .. } in trees {
            for length in
                [right.len(), column.len(), threshold.len(), missing_left.len(), value.len()]
            {
                check::size("entries in each of a tree's arrays", left.len(), length)?;
            }
            ensemble.add_tree(left.len(), |node| tree.node(node, n_columns))?;
        }
        ensemble.into_model::<f64, F, L>(classes)
    }
}
