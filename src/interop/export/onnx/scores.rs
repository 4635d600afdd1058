//! The operators that compute a model's raw scores: a matrix with a column for each linear score,
//! or for each sum of trees.

use ndarray::Array2;

use super::graph::{GraphValue, OnnxGraph};
use super::proto::{AttributeProto, DOUBLE, TensorProto};
use crate::error::{Result, check};
use crate::interop::ensemble::MAX_NODES;
use crate::interop::export::ensemble::build_trees;
use crate::interop::export::inputs::ExportInputs;
use crate::interop::export::rule_sum::RuleSum;
use crate::interop::export::tree::{Comparison, ComparisonKind, ExportNode, ExportTree};

/// The parameters of a model's raw scores.
pub(super) enum RawScores {
    /// `weights` has a row for each score.
    Linear {
        weights: Array2<f64>,
        intercepts: Vec<f64>,
    },
    Rules(Vec<RuleSum>),
}

impl RawScores {
    /// Adds the operators that score `rows`, which have `n_columns` columns.
    pub fn add_to(
        self,
        graph: &mut OnnxGraph,
        rows: GraphValue,
        n_columns: usize,
    ) -> Result<GraphValue> {
        match self {
            Self::Linear { weights, intercepts } => {
                let by_column =
                    TensorProto::doubles(weights.t().iter().copied()).into_matrix(n_columns);
                let products = graph.combine("MatMul", rows, by_column);
                Ok(graph.combine("Add", products, TensorProto::doubles(intercepts)))
            }
            Self::Rules(sums) => {
                let inputs = ExportInputs::numeric(n_columns, f64::NAN)?;
                let mut arrays = OnnxTreeArrays::default();
                for (target, sum) in sums.iter().enumerate() {
                    build_trees::<f64>(sum, &inputs)?
                        .iter()
                        .for_each(|tree| arrays.push(tree, target));
                    check::limit("nodes in the exported trees", &[arrays.modes.len()], MAX_NODES)?;
                }
                // The operator adds in `f64`, and rounds only its result to `f32`.
                let attributes = arrays.into_attributes(sums.len());
                let scores = graph.apply_ml("TreeEnsembleRegressor", rows, attributes);
                Ok(graph.cast(scores, DOUBLE))
            }
        }
    }
}

/// The attributes of a `TreeEnsembleRegressor`, which list the nodes of all trees together.
#[derive(Default)]
struct OnnxTreeArrays {
    // One entry for each node.
    tree_ids: Vec<i64>,
    node_ids: Vec<i64>,
    modes: Vec<String>,
    columns: Vec<i64>,
    thresholds: Vec<f64>,
    missing_passes: Vec<i64>,
    false_children: Vec<i64>,
    true_children: Vec<i64>,
    // One entry for each leaf. A target is a column of the result.
    leaf_tree_ids: Vec<i64>,
    leaf_node_ids: Vec<i64>,
    leaf_targets: Vec<i64>,
    leaf_values: Vec<f64>,
}

impl OnnxTreeArrays {
    /// Adds a `tree` on numeric columns to the sum with the index `target`.
    fn push(&mut self, tree: &ExportTree, target: usize) {
        let tree_id = self.tree_ids.last().map_or(0, |previous| previous + 1);
        for (node_id, node) in (0..).zip(&tree.nodes) {
            let (mode, column, threshold, missing_passes, children) = match *node {
                ExportNode::Split {
                    comparison:
                        Comparison {
                            column,
                            kind: ComparisonKind::AtLeast { threshold, missing_passes },
                        },
                    children,
                } => ("BRANCH_GTE", column, threshold, missing_passes, children),
                // Trees on numeric columns have no other kind of split, so this is a leaf.
                _ => {
                    self.leaf_tree_ids.push(tree_id);
                    self.leaf_node_ids.push(node_id);
                    self.leaf_targets.push(target as i64);
                    self.leaf_values.push(node.value());
                    ("LEAF", 0, 0.0, false, [0, 0])
                }
            };
            self.tree_ids.push(tree_id);
            self.node_ids.push(node_id);
            self.modes.push(mode.into());
            self.columns.push(column as i64);
            self.thresholds.push(threshold);
            self.missing_passes.push(missing_passes.into());
            self.false_children.push(children[0] as i64);
            self.true_children.push(children[1] as i64);
        }
    }

    fn into_attributes(self, n_targets: usize) -> Vec<AttributeProto> {
        vec![
            AttributeProto::int("n_targets", n_targets as i64),
            AttributeProto::ints("nodes_treeids", self.tree_ids),
            AttributeProto::ints("nodes_nodeids", self.node_ids),
            AttributeProto::strings("nodes_modes", self.modes),
            AttributeProto::ints("nodes_featureids", self.columns),
            AttributeProto::tensor("nodes_values_as_tensor", TensorProto::doubles(self.thresholds)),
            AttributeProto::ints("nodes_missing_value_tracks_true", self.missing_passes),
            AttributeProto::ints("nodes_falsenodeids", self.false_children),
            AttributeProto::ints("nodes_truenodeids", self.true_children),
            AttributeProto::ints("target_treeids", self.leaf_tree_ids),
            AttributeProto::ints("target_nodeids", self.leaf_node_ids),
            AttributeProto::ints("target_ids", self.leaf_targets),
            AttributeProto::tensor(
                "target_weights_as_tensor",
                TensorProto::doubles(self.leaf_values),
            ),
        ]
    }
}
