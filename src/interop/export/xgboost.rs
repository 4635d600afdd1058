//! Writes XGBoost's JSON format.
//!
//! A numeric split sends `x < t` to the left child, and a categorical split sends the codes in its
//! set to the right child. So rows that pass a comparison always go right.

use std::collections::HashSet;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::ensemble::build_trees;
use super::inputs::{ExportInputs, InputColumn};
use super::rule_sum::RuleSum;
use super::tree::{ComparisonKind, ExportNode, ExportTree};
use crate::classifier::saving::malformed;
use crate::error::Result;
use crate::interop::pandas::MISSING_IN_PANDAS;
use crate::numeric::order::sorted_indices;

/// The first version of XGBoost that saves the names of categories. Earlier versions ignore them.
const VERSION: [u32; 3] = [3, 1, 0];
/// XGBoost's code for an array of `i64`.
const I64_ARRAY: u32 = 15;
/// The parent of a root node.
const NO_PARENT: usize = i32::MAX as usize;

#[inline]
pub(super) fn write(model: &RuleSum, inputs: &ExportInputs) -> Result<String> {
    let columns = &inputs.columns;
    let (names, categories) = (column_names(columns)?, categories(columns)?);
    let type_of = |column: &InputColumn| if column.is_categorical() { "c" } else { "float" };
    let trees = build_trees::<f32>(model, inputs)?;
    let n_trees = trees.len();
    let arrays = |(id, tree)| XgBoostTreeArrays::new(id, tree, columns.len());

    // The trees are left out of this `Value`, in which each number would take 32 bytes.
    let booster_fields = json!({
        "cats": categories,
        "gbtree_model_param": { "num_parallel_tree": "1", "num_trees": n_trees.to_string() },
        "iteration_indptr": Vec::from_iter(0..=n_trees),
        "tree_info": vec![0; n_trees],
    });
    let learner_fields = json!({
        "attributes": {},
        "feature_names": names,
        "feature_types": Vec::from_iter(columns.iter().map(type_of)),
        "learner_model_param": {
            // A probability of 1/2 is a margin of exactly 0. The intercept is one of the trees.
            "base_score": "5E-1",
            "boost_from_average": "0",
            "num_class": "0",
            "num_feature": columns.len().to_string(),
            "num_target": "1",
        },
        "objective": { "name": "binary:logistic", "reg_loss_param": { "scale_pos_weight": "1" } },
    });
    let trees = Vec::from_iter(trees.iter().enumerate().map(arrays));
    let model = ExtendedObject::new(booster_fields, "trees", trees);
    let booster = ExtendedObject::new(json!({ "name": "gbtree" }), "model", model);
    let learner = ExtendedObject::new(learner_fields, "gradient_booster", booster);
    let file = ExtendedObject::new(json!({ "version": VERSION }), "learner", learner);
    serde_json::to_string(&file).map_err(malformed)
}

/// A JSON object with one more field, which is serialised without becoming a `Value` first.
#[derive(Serialize)]
struct ExtendedObject<T> {
    #[serde(flatten)]
    object: Value,
    #[serde(flatten)]
    field: Field<T>,
}

/// A key and its value, which are serialised as an object.
struct Field<T>(&'static str, T);

impl<T: Serialize> Serialize for Field<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map([(self.0, &self.1)])
    }
}

impl<T> ExtendedObject<T> {
    fn new(object: Value, key: &'static str, value: T) -> Self {
        Self { object, field: Field(key, value) }
    }
}

/// The columns' names, or an empty list if they have none.
#[inline]
fn column_names(columns: &[InputColumn]) -> Result<Vec<&str>> {
    let (mut names, mut taken) = (Vec::new(), HashSet::new());
    for column in columns {
        let Some(name) = column.name.as_deref() else { continue };
        // XGBoost's JSON parser does not decode the escapes of most control characters.
        if name.contains(|character| character < ' ' && !"\t\n\r".contains(character)) {
            let problem = "has a control character in its name, which XGBoost cannot read; rename it, or export to LightGBM or as ONNX";
            return Err(column.error(problem.into()));
        }
        if !taken.insert(name) {
            let problem = "has the same name as another column, which XGBoost does not allow; rename one, or export as ONNX";
            return Err(column.error(problem.into()));
        }
        names.push(name);
    }
    Ok(names)
}

/// The object `cats`, with which XGBoost finds the code of each category of a data frame.
#[inline]
fn categories(columns: &[InputColumn]) -> Result<Value> {
    if !columns.iter().any(InputColumn::is_categorical) {
        return Ok(json!({ "enc": [], "feature_segments": [], "sorted_idx": [] }));
    }
    let (mut encodings, mut segments, mut sorted_codes) = (Vec::new(), vec![0], Vec::new());
    for column in columns {
        let (encoding, order) = match integer_levels(column) {
            Some(integers) => {
                (json!({ "type": I64_ARRAY, "values": integers }), sorting_order(&integers))
            }
            None => {
                let texts = text_levels(column)?;
                let mut offsets = Vec::from_iter(column.is_categorical().then_some(0));
                texts.iter().for_each(|text| offsets.push(offsets[offsets.len() - 1] + text.len()));
                let bytes = texts.concat().into_bytes();
                (json!({ "offsets": offsets, "values": bytes }), sorting_order(&texts))
            }
        };
        encodings.push(encoding);
        sorted_codes.extend(order);
        segments.push(sorted_codes.len());
    }
    Ok(json!({ "enc": encodings, "feature_segments": segments, "sorted_idx": sorted_codes }))
}

/// The levels as integers, if a data frame holds them as integers. XGBoost accepts only one type
/// for a column, so this follows `pandas.read_csv`. With missing values pandas would give floats,
/// which XGBoost refuses, so such a column can only have been read as text.
#[inline]
fn integer_levels(column: &InputColumn) -> Option<Vec<i64>> {
    let integer =
        |level: &String| level.parse().ok().filter(|integer: &i64| integer.to_string() == *level);
    let may_be_integers = column.is_categorical() && !column.expects_missing;
    may_be_integers.then(|| column.levels.iter().map(integer).collect())?
}

/// The levels, followed by any spellings of a missing value that a data frame may hold as
/// categories, such as `?`. XGBoost would reject those, or mistake them for another level. No split
/// lists their codes, so they take the same branches as NaN.
#[inline]
fn text_levels(column: &InputColumn) -> Result<Vec<&str>> {
    if let Some(level) = column.levels.iter().find(|level| !level.is_ascii()) {
        return Err(column.error(format!(
            "has the category {level:?}, and XGBoost before 3.4 mistakes a category that is not ASCII for another; export to LightGBM or as ONNX"
        )));
    }
    let mut texts = Vec::from_iter(column.levels.iter().map(String::as_str));
    for text in column.missing_texts.iter().map(String::as_str) {
        let stays_text = text.is_ascii() && !MISSING_IN_PANDAS.contains(&text);
        if column.expects_missing && stays_text && !texts.contains(&text) {
            texts.push(text);
        }
    }
    Ok(texts)
}

/// The indices of `items`, in increasing order of the items.
fn sorting_order(items: &[impl Ord]) -> Vec<usize> {
    sorted_indices(items.len(), &|a, b| items[a].cmp(&items[b]))
}

/// One tree as XGBoost saves it. Most of the arrays have one entry for each node.
#[derive(Default, Serialize)]
struct XgBoostTreeArrays {
    id: usize,
    tree_param: Value,
    left_children: Vec<i32>,
    right_children: Vec<i32>,
    parents: Vec<usize>,
    split_indices: Vec<usize>,
    /// The threshold of a numeric split, or the value of a leaf.
    split_conditions: Vec<f32>,
    /// 1 for a categorical split, and otherwise 0.
    split_type: Vec<u8>,
    default_left: Vec<u8>,
    /// The nodes with a categorical split. The next two arrays give the start and the length of
    /// each such node's set of codes in `categories`.
    categories_nodes: Vec<usize>,
    categories_segments: Vec<usize>,
    categories_sizes: Vec<usize>,
    categories: Vec<u32>,
    // Statistics from training, which do not affect predictions.
    base_weights: Vec<f32>,
    loss_changes: Vec<f32>,
    sum_hessian: Vec<f32>,
}

impl XgBoostTreeArrays {
    #[inline]
    fn new(id: usize, tree: &ExportTree, n_columns: usize) -> Self {
        let n_nodes = tree.nodes.len();
        let values = Vec::from_iter(tree.nodes.iter().map(|node| node.value() as f32));
        // Start as if every node were a leaf.
        let mut arrays = Self {
            id,
            tree_param: json!({
                "num_deleted": "0",
                "num_feature": n_columns.to_string(),
                "num_nodes": n_nodes.to_string(),
                "size_leaf_vector": "1",
            }),
            left_children: vec![-1; n_nodes],
            right_children: vec![-1; n_nodes],
            parents: vec![NO_PARENT; n_nodes],
            split_indices: vec![0; n_nodes],
            split_conditions: values.clone(),
            split_type: vec![0; n_nodes],
            default_left: vec![0; n_nodes],
            base_weights: values,
            loss_changes: vec![0.0; n_nodes],
            sum_hessian: tree.leaf_counts().into_iter().map(|count| count as f32).collect(),
            ..Self::default()
        };
        for (index, node) in tree.nodes.iter().enumerate() {
            let ExportNode::Split { comparison, children } = node else { continue };
            [arrays.left_children[index], arrays.right_children[index]] =
                children.map(|child| child as i32);
            children.iter().for_each(|&child| arrays.parents[child] = index);
            arrays.split_indices[index] = comparison.column;
            arrays.loss_changes[index] = 1.0;
            match &comparison.kind {
                &ComparisonKind::AtLeast { threshold, missing_passes } => {
                    // JSON has no −∞, and no finite value is below `f32::MIN` either.
                    arrays.split_conditions[index] = (threshold as f32).max(f32::MIN);
                    arrays.default_left[index] = u8::from(!missing_passes);
                }
                ComparisonKind::OneOf(codes) => {
                    (arrays.split_type[index], arrays.default_left[index]) = (1, 1);
                    arrays.categories_nodes.push(index);
                    arrays.categories_segments.push(arrays.categories.len());
                    arrays.categories_sizes.push(codes.len());
                    arrays.categories.extend(codes.iter());
                }
            }
        }
        arrays
    }
}
