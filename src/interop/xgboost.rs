//! Imports a model from XGBoost's JSON format.
//!
//! The structs here mirror the parts of the JSON that affect predictions. XGBoost uses `f32` for
//! inputs, thresholds and sums. Its "left" and "right" are a [`TreeSplit`]'s "low" and "high".

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::ensemble::{F32_OVERFLOW, ImportedEnsemble, ImportedNode, min_f64_rounding_to};
use super::file::{
    ClassifierKind, Library, as_strict_json, checked_get, in_tree, model_text, n_scores_for,
    not_classifier_error, parse,
};
use super::importer::{Imported, Importer, OutputTransform};
use super::xgboost_attributes::XgBoostAttributes;
use crate::classifier::saving::malformed;
use crate::data::Label;
use crate::error::{Result, check};
use crate::models::trees::{RobustTrees, TreeSplit};
use crate::numeric::float::Float;

/// Some versions of XGBoost clamp `base_score` to at least this distance from 0 and 1, and others
/// do not. A more extreme value is therefore rejected.
const MIN_BASE_SCORE: f32 = 1e-6;
/// XGBoost treats category codes of this value or higher as invalid.
const CODE_LIMIT: u32 = 1 << 24;
/// `XGBClassifier` predicts class 1 above this output, even if the output is the raw score of
/// `binary:logitraw`.
const CLASSIFIER_THRESHOLD: f64 = 0.5;
/// The first version of XGBoost that saves non-ASCII level names correctly. Earlier versions count
/// characters instead of bytes, which truncates the list of names.
const FIRST_VERSION_WITH_UTF8_LEVELS: [u32; 3] = [3, 4, 0];

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Reads the JSON that XGBoost's `save_model` writes. Needs the `serde` feature.
    ///
    /// The model's [`scores`](Self::scores) equal those of `predict(x, output_margin=True)` up to
    /// XGBoost's rounding error, which certificates allow for.
    ///
    /// If `XGBClassifier` saved the file, the model predicts as `XGBClassifier` does:
    ///
    /// - Trees after the best iteration are dropped.
    /// - If the file records a `missing` value, that value is treated like NaN.
    /// - With the objective `binary:logitraw`, 0.5 is subtracted from the scores, because
    ///   `XGBClassifier` puts its decision threshold there.
    ///
    /// The model takes its column names and [categories](Self::categories) from the file. The
    /// threat model is the ℓ∞ ball until [`with_threat`](Self::with_threat) sets another. `classes`
    /// holds the labels for 0 and 1.
    ///
    /// ```
    /// use robust_linear::{RobustTrees, ndarray::array};
    ///
    /// let file = std::fs::read("tests/fixtures/boosters/xgboost-plain.json")?;
    /// let model = RobustTrees::from_xgboost(file, ["fine", "fraud"])?;
    /// println!("{}", model.evaluate(&array![[0.5, f64::NAN, 1.0, 0.0]], &["fraud"], 0.1)?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Format`](crate::Error::Format) if the file is in another format or damaged, or the
    /// model is a linear booster or is not a binary classifier.
    /// [`Importer::xgboost_multiclass`] reads a multiclass model. The file may have up to 2³⁰
    /// bytes, and the limits of [`from_trees`](Self::from_trees) apply.
    /// [`Error::Ambiguous`](crate::Error::Ambiguous) if the file has trees after its best iteration
    /// and was not saved by the scikit-learn interface; set [`Importer::best_iteration`] then.
    pub fn from_xgboost(file: impl AsRef<[u8]>, classes: [L; 2]) -> Result<Self> {
        Ok(Importer::default().xgboost(file, classes)?.model)
    }
}

#[derive(Deserialize)]
struct XgBoostFile<'a> {
    #[serde(borrow)]
    learner: XgBoostLearner<'a>,
    version: [u32; 3],
}

#[derive(Deserialize)]
struct XgBoostLearner<'a> {
    attributes: XgBoostAttributes,
    #[serde(default)]
    feature_names: Vec<String>,
    #[serde(default)]
    feature_types: Vec<String>,
    #[serde(borrow)]
    gradient_booster: GradientBooster<'a>,
    learner_model_param: LearnerParameters,
    objective: XgBoostObjective,
}

#[derive(Deserialize)]
struct LearnerParameters {
    base_score: String,
    num_class: String,
    num_feature: String,
    num_target: Option<String>,
}

#[derive(Deserialize)]
struct XgBoostObjective {
    name: String,
}

/// A `gbtree` booster keeps its trees in `model`. A `dart` booster nests them under `gbtree`, and
/// gives each tree a weight in `weight_drop`.
#[derive(Deserialize)]
struct GradientBooster<'a> {
    name: String,
    #[serde(borrow)]
    model: Option<GbtreeModel<'a>>,
    gbtree: Option<Gbtree<'a>>,
    weight_drop: Option<Vec<f32>>,
}

#[derive(Deserialize)]
struct Gbtree<'a> {
    #[serde(borrow)]
    model: GbtreeModel<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GbtreeModel<'a> {
    #[serde(borrow)]
    trees: Option<Vec<XgBoostTree<'a>>>,
    /// For each tree, the class to whose score it adds.
    tree_info: Vec<usize>,
    gbtree_model_param: GbtreeParameters,
    weight_drop: Option<Vec<f32>>,
    cats: CategoryEncodings,
}

#[derive(Default, Deserialize)]
struct GbtreeParameters {
    num_parallel_tree: Option<String>,
}

/// The names of the levels (categories), with an entry in `enc` for each column.
#[derive(Default, Deserialize)]
struct CategoryEncodings {
    enc: Vec<ColumnLevels>,
}

/// The levels of one column. Without `offsets`, `values` are integer levels. With `offsets`,
/// `values` are the bytes of the concatenated names, and `offsets` are the boundaries between
/// names.
#[derive(Deserialize)]
struct ColumnLevels {
    offsets: Option<Vec<usize>>,
    values: Vec<serde_json::Number>,
}

/// One tree as XGBoost saves it, in parallel arrays indexed by node.
#[derive(Deserialize)]
struct XgBoostTree<'a> {
    left_children: Vec<i64>,
    right_children: Vec<i64>,
    split_indices: Vec<i64>,
    /// For each node, the threshold of a split or the value of a leaf.
    #[serde(borrow)]
    split_conditions: Vec<&'a RawValue>,
    /// For each node, whether a missing value goes left: 0 or 1, or `false` or `true` in older
    /// files.
    default_left: Vec<&'a RawValue>,
    #[serde(default)]
    split_type: Vec<u8>,
    /// The nodes with a categorical split. The next two arrays give the start and the length of
    /// each such node's set of codes in `categories`.
    #[serde(default)]
    categories_nodes: Vec<usize>,
    #[serde(default)]
    categories_segments: Vec<usize>,
    #[serde(default)]
    categories_sizes: Vec<usize>,
    #[serde(default)]
    categories: Vec<u32>,
    #[serde(default)]
    tree_param: TreeParameters,
}

#[derive(Default, Deserialize)]
struct TreeParameters {
    /// The number of values in a leaf. Versions before 2.0 write 0 for a single value.
    size_leaf_vector: Option<String>,
}

/// A model that has been read from XGBoost's JSON.
pub(super) struct XgBoostModel {
    pub ensemble: ImportedEnsemble,
    /// How a two-class model turns its score into a class and a probability.
    output: OutputTransform,
    /// Whether XGBoost multiplies each tree by a weight, as `dart` does.
    pub has_tree_weights: bool,
}

impl Importer {
    /// Reads the JSON that XGBoost's `save_model` writes.
    ///
    /// # Errors
    /// The same as for [`RobustTrees::from_xgboost`].
    pub fn xgboost<F: Float, L: Label>(
        &self,
        file: impl AsRef<[u8]>,
        classes: [L; 2],
    ) -> Result<Imported<F, L>> {
        let XgBoostModel { ensemble, output, .. } =
            read(file.as_ref(), self, ClassifierKind::Binary)?;
        Ok(output.with_model(ensemble.into_model::<f32, F, L>(classes)?))
    }
}

/// The number of scores of the model in `file`.
#[inline]
pub(super) fn n_scores(file: &[u8]) -> Result<usize> {
    let text = as_strict_json(model_text(file, Library::XgBoost)?);
    let XgBoostFile { learner, version } = parse_file(&text)?;
    Ok(intercepts(&learner, version)?.len())
}

#[inline]
fn parse_file(strict_json: &str) -> Result<XgBoostFile<'_>> {
    serde_json::from_str(strict_json).map_err(|error| {
        malformed(format!("it is not a whole file from XGBoost's `save_model`: {error}"))
    })
}

/// Reads a classifier of this `kind`.
#[inline]
pub(super) fn read(file: &[u8], importer: &Importer, kind: ClassifierKind) -> Result<XgBoostModel> {
    let text = as_strict_json(model_text(file, Library::XgBoost)?);
    let XgBoostFile { learner, version } = parse_file(&text)?;
    let intercepts = intercepts(&learner, version)?;
    let n_scores = intercepts.len();
    kind.check(n_scores, Library::XgBoost)?;
    let sklearn = learner.attributes.sklearn_settings()?;
    let missing = importer.missing.or(sklearn.missing).filter(|value| !value.is_nan());
    let output = output_transform(&learner.objective, sklearn.is_classifier);
    // Subtracting the decision threshold `cut` moves the model's decision boundary to a score of 0.
    let shift = |intercept: f32| f64::from(intercept) - output.cut.unwrap_or(0.0);
    let XgBoostLearner {
        attributes, feature_names, feature_types, gradient_booster: booster, ..
    } = learner;
    let n_columns = parse("num_feature", &learner.learner_model_param.num_feature)?;
    let mut ensemble =
        ImportedEnsemble::new(n_columns, intercepts.into_iter().map(shift).collect())?;

    let model = booster.model.or(booster.gbtree.map(|gbtree| gbtree.model)).unwrap_or_default();
    let no_trees = || {
        malformed(format!(
            "its booster, {:.40}, has no trees; train with gbtree or dart",
            booster.name
        ))
    };
    let (mut trees, weights) = (
        model.trees.filter(|trees| !trees.is_empty()).ok_or_else(no_trees)?,
        booster.weight_drop.or(model.weight_drop),
    );
    let per_round = model.gbtree_model_param.num_parallel_tree.as_deref().unwrap_or("1");
    let per_round = parse::<usize>("num_parallel_tree", per_round)?.saturating_mul(n_scores);
    trees.truncate(attributes.n_served_trees(trees.len(), per_round, importer.best_iteration)?);

    let mut categorical: Vec<usize> =
        (0..feature_types.len()).filter(|&column| feature_types[column] == "c").collect();
    for (index, tree) in trees.iter().enumerate() {
        let weight = weights
            .as_ref()
            .map_or(Ok(1.0), |weights| checked_get("weight_drop", weights, index))?;
        let score = match kind {
            ClassifierKind::Binary => 0,
            ClassifierKind::Multiclass => checked_get("tree_info", &model.tree_info, index)?,
        };
        tree.check_scalar_leaves()?;
        let sets = tree.category_sets().map_err(in_tree(index))?;
        let read_node = |node| match tree.node(node, n_columns, &sets, weight)? {
            ImportedNode::Split(split, children) => {
                categorical.extend(sets.contains_key(&node).then_some(split.column()));
                Ok(ImportedNode::Split(with_missing_value(split, missing), children))
            }
            leaf => Ok(leaf),
        };
        ensemble.add_tree(score, tree.left_children.len(), read_node).map_err(in_tree(index))?;
    }
    for column in categorical {
        TreeSplit::check_column(column, n_columns).map_err(malformed)?;
        let levels = model.cats.enc.get(column);
        let names = || levels.and_then(|levels| levels.names(version)).unwrap_or_default();
        ensemble.categories.entry(column).or_insert_with(names);
    }
    if !feature_names.is_empty() {
        check::size("feature_names", n_columns, feature_names.len()).map_err(malformed)?;
        ensemble.column_names = Some(feature_names);
    }
    Ok(XgBoostModel { ensemble, output, has_tree_weights: weights.is_some() })
}

#[inline]
fn output_transform(objective: &XgBoostObjective, is_classifier: bool) -> OutputTransform {
    match &*objective.name {
        "binary:logitraw" => OutputTransform {
            cut: is_classifier.then_some(CLASSIFIER_THRESHOLD),
            sigmoid_slope: None,
        },
        "binary:hinge" => OutputTransform { cut: Some(0.0), sigmoid_slope: None },
        _ => OutputTransform { cut: Some(0.0), sigmoid_slope: Some(1.0) },
    }
}

/// Changes `split` so that a value that rounds to `missing` in `f32` goes the same way as NaN.
#[inline]
fn with_missing_value(split: TreeSplit, missing: Option<f32>) -> TreeSplit {
    let Some(missing) = missing else { return split };
    // The `f64` values that round to `missing` form an interval, whose ends become thresholds.
    let ends = [missing, missing.next_up()].map(min_f64_rounding_to);
    // If `missing` is infinite or ±`f32::MAX`, that interval ends where `f32` overflows.
    let overflows = [(-F32_OVERFLOW).next_up(), F32_OVERFLOW];
    let thresholds = split.thresholds().chain(ends).chain(overflows);
    TreeSplit::from_predicate(split.column(), thresholds.collect(), |value| {
        split.is_high(if value as f32 == missing { f64::NAN } else { value })
    })
}

/// The intercept of each score, which is `base_score` on the scale of raw scores. Also rejects
/// unsupported versions and objectives.
#[inline]
fn intercepts(learner: &XgBoostLearner<'_>, version: [u32; 3]) -> Result<Vec<f32>> {
    let LearnerParameters { base_score, num_class, num_target, .. } = &learner.learner_model_param;
    if version < [1, 6, 0] {
        return Err(malformed(
            "it is from XGBoost 1.5 or earlier; load it in a later one, and save it again",
        ));
    }
    let n_targets: usize = parse("num_target", num_target.as_deref().unwrap_or("1"))?;
    if n_targets != 1 {
        return Err(not_classifier_error(format!("{n_targets} targets")));
    }
    let n_scores = n_scores_for(parse("num_class", num_class)?)?;
    let intercept = |text: &str| match (
        parse::<f32>("base_score", text.trim())?,
        &*learner.objective.name,
        n_scores,
    ) {
        (base, ..) if !base.is_finite() => Err(malformed("`base_score` is not finite")),
        (base, "binary:logistic" | "reg:logistic", 1) => logit(base),
        (base, "binary:logitraw" | "binary:hinge", 1)
        | (base, "multi:softprob" | "multi:softmax", 2..) => Ok(base),
        (_, objective, _) => Err(not_classifier_error(format!("the objective {objective:.40}"))),
    };
    // From version 3.1 on, each class has its own base score. Earlier versions have one for all.
    let stated = base_score.trim_matches(['[', ']']).split(',');
    match stated.map(intercept).collect::<Result<Vec<f32>>>()? {
        shared if shared.len() == 1 => Ok(shared.repeat(n_scores)),
        each => {
            check::size("values in `base_score`", n_scores, each.len()).map_err(malformed)?;
            Ok(each)
        }
    }
}

/// The raw score at which the probability is `base_score`.
#[inline]
fn logit(base_score: f32) -> Result<f32> {
    match (MIN_BASE_SCORE..=1.0 - MIN_BASE_SCORE).contains(&base_score) {
        true => Ok(-libm::logf(1.0 / base_score - 1.0)),
        false => {
            Err(malformed("`base_score` is so near 0 or 1 that XGBoost's versions disagree on it"))
        }
    }
}

impl XgBoostTree<'_> {
    #[inline]
    fn check_scalar_leaves(&self) -> Result<()> {
        match self.tree_param.size_leaf_vector.as_deref() {
            None | Some("0" | "1") => Ok(()),
            Some(_) => Err(malformed(
                "its leaves hold a vector of scores; train with multi_strategy=\"one_output_per_tree\"",
            )),
        }
    }

    /// For each node with a categorical split, the sorted codes that go right.
    #[inline]
    fn category_sets(&self) -> Result<BTreeMap<usize, Vec<u32>>> {
        let (mut sets, mut previous_end) = (BTreeMap::new(), 0);
        for (index, &node) in self.categories_nodes.iter().enumerate() {
            // `start` is `None` if this set overlaps the previous one. That is an error, because a
            // small file could otherwise expand into a huge model.
            let start = Some(checked_get("categories_segments", &self.categories_segments, index)?)
                .filter(|&start| start >= previous_end);
            let size = checked_get("categories_sizes", &self.categories_sizes, index)?;
            let set = start.and_then(|start| self.categories.get(start..)?.get(..size));
            let mut set =
                set.ok_or_else(|| malformed("a set of categories is out of place"))?.to_vec();
            previous_end = start.unwrap_or(previous_end) + size;
            set.retain(|&code| code < CODE_LIMIT);
            set.sort_unstable();
            sets.insert(node, set);
        }
        Ok(sets)
    }

    /// Reads one node. `sets` comes from `category_sets`, and `weight` multiplies a leaf's value.
    #[inline]
    fn node(
        &self,
        node: usize,
        n_columns: usize,
        sets: &BTreeMap<usize, Vec<u32>>,
        weight: f32,
    ) -> Result<ImportedNode> {
        let condition = checked_get("split_conditions", &self.split_conditions, node)?;
        let threshold_or_leaf = || parse::<f32>("split_conditions", condition.get());
        if self.left_children[node] == -1 {
            return Ok(ImportedNode::Leaf((threshold_or_leaf()? * weight).into()));
        }
        let column = TreeSplit::checked_column(
            checked_get("split_indices", &self.split_indices, node)?,
            n_columns,
        )?;
        let missing_goes_right = match checked_get("default_left", &self.default_left, node)?.get()
        {
            "0" | "false" => true,
            "1" | "true" => false,
            other => return Err(malformed(format!("`default_left` cannot be {other:.40}"))),
        };
        // The split type is 0 (or absent) for a numeric split, and 1 for a categorical split.
        let split = match (self.split_type.get(node), sets.get(&node)) {
            (None | Some(0), _) => TreeSplit::new(
                column,
                min_f64_rounding_to(threshold_or_leaf()?),
                missing_goes_right,
            ),
            (Some(1), Some(set)) => {
                // XGBoost truncates a value to a code, so each code covers `[code, code + 1)`.
                let ends = set.iter().flat_map(|&code| [code, code + 1]);
                let goes_right = |value: f64| match value as f32 {
                    code if code.is_nan() => missing_goes_right,
                    code => code >= 0.0 && set.binary_search(&(code as u32)).is_ok(),
                };
                TreeSplit::from_predicate(
                    column,
                    ends.map(|end| min_f64_rounding_to(end as f32)).collect(),
                    goes_right,
                )
            }
            _ => return Err(malformed(format!("node {node} has an unknown kind of split"))),
        };
        let right = checked_get("right_children", &self.right_children, node)?;
        Ok(ImportedNode::Split(split, [self.left_children[node], right]))
    }
}

impl ColumnLevels {
    /// The names of the levels. `None` if they are invalid, or if this `version` of XGBoost
    /// truncated them.
    #[inline]
    fn names(&self, version: [u32; 3]) -> Option<Vec<String>> {
        let Some(offsets) = &self.offsets else {
            return Some(self.values.iter().map(ToString::to_string).collect());
        };
        // The bytes are saved as signed numbers.
        let byte = |number: &serde_json::Number| Some(number.as_i64()? as u8);
        let text = String::from_utf8(self.values.iter().map(byte).collect::<Option<_>>()?).ok()?;
        if version < FIRST_VERSION_WITH_UTF8_LEVELS && !text.is_ascii() {
            return None;
        }
        offsets.windows(2).map(|ends| text.get(ends[0]..ends[1]).map(str::to_owned)).collect()
    }
}
