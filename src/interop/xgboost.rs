//! XGBoost's JSON. Its values, thresholds and sums are all `f32`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::ensemble::{Ensemble, Node, least_rounding_to};
use super::file::{Library, as_strict_json, entry, in_tree, not_two_classes, parse, text_of};
use super::importer::{Imported, Importer, Output};
use super::xgboost_attributes::Attributes;
use crate::classifier::saving::malformed;
use crate::data::Label;
use crate::error::{Result, check};
use crate::models::trees::{RobustTrees, Split};
use crate::numeric::float::Float;

/// Some versions of XGBoost keep a prior this far from 0 and from 1, and others do not.
const LEAST_PRIOR: f32 = 1e-6;
/// It takes no code from here on.
const CODE_LIMIT: u32 = 1 << 24;
/// `XGBClassifier` compares any output with this, even the raw margin of `binary:logitraw`.
const CLASSIFIER_THRESHOLD: f64 = 0.5;
/// Earlier versions count the letters of a level's name as bytes, and so lose the end of a list
/// that is not all ASCII.
const KEEPS_UTF8_LEVELS: [u32; 3] = [3, 4, 0];

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Reads the JSON that XGBoost's `save_model` writes. Needs the `serde` feature.
    ///
    /// Its [`scores`](Self::scores) are those of `predict(x, output_margin=True)`, but for
    /// XGBoost's rounding, which certificates allow for. A file that `XGBClassifier` saved is read
    /// as that class serves it: it ends at its best iteration, takes any `missing` value that it
    /// records, and under `binary:logitraw` has 0.5 taken off its scores.
    ///
    /// It has the file's column names and [categories](Self::categories), and the ℓ∞ ball for a
    /// threat model until [`with_threat`](Self::with_threat) sets another. `classes` holds the
    /// labels for 0 and 1.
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
    /// [`Error::Format`](crate::Error::Format) names what cannot be read: another kind of file, a
    /// damaged one, a linear booster, or an objective that is not for two classes. The limits are
    /// 2³⁰ bytes and those of [`from_trees`](Self::from_trees).
    /// [`Error::Ambiguous`](crate::Error::Ambiguous) asks for [`Importer::best_iteration`] if any
    /// other file has trees past its best iteration.
    pub fn from_xgboost(file: impl AsRef<[u8]>, classes: [L; 2]) -> Result<Self> {
        Ok(Importer::default().xgboost(file, classes)?.model)
    }
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    learner: Learner<'a>,
    version: [u32; 3],
}

#[derive(Deserialize)]
struct Learner<'a> {
    attributes: Attributes,
    #[serde(default)]
    feature_names: Vec<String>,
    #[serde(default)]
    feature_types: Vec<String>,
    #[serde(borrow)]
    gradient_booster: Booster<'a>,
    learner_model_param: Parameters,
    objective: Objective,
}

#[derive(Deserialize)]
struct Parameters {
    base_score: String,
    num_class: String,
    num_feature: String,
    num_target: Option<String>,
}

#[derive(Deserialize)]
struct Objective {
    name: String,
}

/// DART wraps the plain booster, and gives each tree a weight.
#[derive(Deserialize)]
struct Booster<'a> {
    name: String,
    #[serde(borrow)]
    model: Option<Trees<'a>>,
    gbtree: Option<PlainBooster<'a>>,
    weight_drop: Option<Vec<f32>>,
}

#[derive(Deserialize)]
struct PlainBooster<'a> {
    #[serde(borrow)]
    model: Trees<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Trees<'a> {
    #[serde(borrow)]
    trees: Option<Vec<SavedTree<'a>>>,
    gbtree_model_param: Shape,
    weight_drop: Option<Vec<f32>>,
    cats: Levels,
}

#[derive(Default, Deserialize)]
struct Shape {
    num_parallel_tree: Option<String>,
}

#[derive(Default, Deserialize)]
struct Levels {
    enc: Vec<ColumnLevels>,
}

/// Whole numbers, or bytes with the `offsets` at which each name starts.
#[derive(Deserialize)]
struct ColumnLevels {
    offsets: Option<Vec<usize>>,
    values: Vec<serde_json::Number>,
}

#[derive(Deserialize)]
struct SavedTree<'a> {
    left_children: Vec<i64>,
    right_children: Vec<i64>,
    split_indices: Vec<i64>,
    /// A threshold, or a leaf's value.
    #[serde(borrow)]
    split_conditions: Vec<&'a RawValue>,
    /// 0 and 1, or `false` and `true` in older files.
    default_left: Vec<&'a RawValue>,
    #[serde(default)]
    split_type: Vec<u8>,
    /// The nodes that test categories, and where each one's set lies among the `categories`.
    #[serde(default)]
    categories_nodes: Vec<usize>,
    #[serde(default)]
    categories_segments: Vec<usize>,
    #[serde(default)]
    categories_sizes: Vec<usize>,
    #[serde(default)]
    categories: Vec<u32>,
}

impl Importer {
    /// Reads the JSON that XGBoost's `save_model` writes.
    ///
    /// # Errors
    /// As [`RobustTrees::from_xgboost`].
    pub fn xgboost<F: Float, L: Label>(
        &self,
        file: impl AsRef<[u8]>,
        classes: [L; 2],
    ) -> Result<Imported<F, L>> {
        let (ensemble, output) = read(text_of(file.as_ref(), Library::XgBoost)?, self)?;
        Ok(output.of(ensemble.into_model::<f32, F, L>(classes)?))
    }
}

fn read(text: &str, options: &Importer) -> Result<(Ensemble, Output)> {
    let text = as_strict_json(text);
    let File { learner, version } = serde_json::from_str(&text).map_err(|error| {
        malformed(format!("it is not a whole file from XGBoost's `save_model`: {error}"))
    })?;
    let estimator = learner.attributes.estimator()?;
    let missing = options.missing.or(estimator.missing).filter(|value| !value.is_nan());
    let output = output(&learner.objective, estimator.is_classifier);
    let intercept = f64::from(intercept(&learner, version)?) - output.cut.unwrap_or(0.0);
    let Learner { attributes, feature_names, feature_types, gradient_booster: booster, .. } =
        learner;
    let n_columns = parse("num_feature", &learner.learner_model_param.num_feature)?;
    let mut ensemble = Ensemble::new(n_columns, intercept)?;

    let model = booster.model.or(booster.gbtree.map(|plain| plain.model)).unwrap_or_default();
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
    let per_round = parse("num_parallel_tree", per_round)?;
    trees.truncate(attributes.n_served_trees(trees.len(), per_round, options.best_iteration)?);

    let mut coded: Vec<usize> =
        (0..feature_types.len()).filter(|&column| feature_types[column] == "c").collect();
    for (place, tree) in trees.iter().enumerate() {
        let weight = weights.as_ref().map_or(Ok(1.0), |all| entry("weight_drop", all, place))?;
        let sets = tree.sets().map_err(in_tree(place))?;
        let read = |node| match tree.node(node, n_columns, &sets, weight)? {
            Node::Split(split, children) => {
                coded.extend(sets.contains_key(&node).then_some(split.column()));
                Ok(Node::Split(with_missing_value(split, missing), children))
            }
            leaf => Ok(leaf),
        };
        ensemble.add_tree(tree.left_children.len(), read).map_err(in_tree(place))?;
    }
    for column in coded {
        Split::check_column(column, n_columns).map_err(malformed)?;
        let levels = model.cats.enc.get(column);
        let names = || levels.and_then(|levels| levels.names(version)).unwrap_or_default();
        ensemble.categories.entry(column).or_insert_with(names);
    }
    if !feature_names.is_empty() {
        check::size("feature_names", n_columns, feature_names.len()).map_err(malformed)?;
        ensemble.column_names = Some(feature_names);
    }
    Ok((ensemble, output))
}

fn output(objective: &Objective, is_classifier: bool) -> Output {
    match &*objective.name {
        "binary:logitraw" => {
            Output { cut: is_classifier.then_some(CLASSIFIER_THRESHOLD), sigmoid_slope: None }
        }
        "binary:hinge" => Output { cut: Some(0.0), sigmoid_slope: None },
        _ => Output { cut: Some(0.0), sigmoid_slope: Some(1.0) },
    }
}

/// The same split, where a value that rounds to the `missing` one goes where NaN does.
fn with_missing_value(split: Split, missing: Option<f32>) -> Split {
    let Some(missing) = missing else { return split };
    let ends = [missing, missing.next_up()].map(least_rounding_to);
    // An infinite value stands as the greatest finite one.
    let candidates = split.thresholds().chain(ends).chain([f64::MIN.next_up(), f64::MAX]);
    Split::of_test(split.column(), candidates.collect(), |value| {
        split.is_high(if value as f32 == missing { f64::NAN } else { value })
    })
}

fn intercept(learner: &Learner<'_>, version: [u32; 3]) -> Result<f32> {
    let Parameters { base_score, num_class, num_target, .. } = &learner.learner_model_param;
    if version < [1, 6, 0] {
        return Err(malformed(
            "it is from XGBoost 1.5 or earlier; load it in a later one, and save it again",
        ));
    }
    match (
        parse("num_class", num_class)?,
        parse("num_target", num_target.as_deref().unwrap_or("1"))?,
    ) {
        (0_usize | 1, 1_usize) => {}
        (0 | 1, count) => return Err(not_two_classes(format!("{count} targets"))),
        (count, _) => return Err(not_two_classes(format!("scores for {count} classes"))),
    }
    let prior: f32 = parse("base_score", base_score.trim_matches(['[', ']']))?;
    match &*learner.objective.name {
        _ if !prior.is_finite() => Err(malformed("`base_score` is not finite")),
        "binary:logistic" | "reg:logistic"
            if (LEAST_PRIOR..=1.0 - LEAST_PRIOR).contains(&prior) =>
        {
            Ok(-libm::logf(1.0 / prior - 1.0))
        }
        "binary:logistic" | "reg:logistic" => {
            Err(malformed("`base_score` is so near 0 or 1 that XGBoost's versions disagree on it"))
        }
        "binary:logitraw" | "binary:hinge" => Ok(prior),
        objective => Err(not_two_classes(format!("the objective {objective:.40}"))),
    }
}

impl SavedTree<'_> {
    /// The codes that go right, in rising order, for each node that tests categories.
    fn sets(&self) -> Result<BTreeMap<usize, Vec<u32>>> {
        let (mut sets, mut end) = (BTreeMap::new(), 0);
        for (place, &node) in self.categories_nodes.iter().enumerate() {
            // They may not overlap, so that a small file cannot stand for a huge model.
            let start = Some(entry("categories_segments", &self.categories_segments, place)?)
                .filter(|&start| start >= end);
            let size = entry("categories_sizes", &self.categories_sizes, place)?;
            let set = start.and_then(|start| self.categories.get(start..)?.get(..size));
            let mut set =
                set.ok_or_else(|| malformed("a set of categories is out of place"))?.to_vec();
            end = start.unwrap_or(end) + size;
            set.retain(|&code| code < CODE_LIMIT);
            set.sort_unstable();
            sets.insert(node, set);
        }
        Ok(sets)
    }

    fn node(
        &self,
        node: usize,
        n_columns: usize,
        sets: &BTreeMap<usize, Vec<u32>>,
        weight: f32,
    ) -> Result<Node> {
        let condition = entry("split_conditions", &self.split_conditions, node)?;
        let number = || parse::<f32>("split_conditions", condition.get());
        if self.left_children[node] == -1 {
            return Ok(Node::Leaf((number()? * weight).into()));
        }
        let column =
            Split::column_of(entry("split_indices", &self.split_indices, node)?, n_columns)?;
        let missing_goes_right = match entry("default_left", &self.default_left, node)?.get() {
            "0" | "false" => true,
            "1" | "true" => false,
            other => return Err(malformed(format!("`default_left` cannot be {other:.40}"))),
        };
        let split = match (self.split_type.get(node), sets.get(&node)) {
            (None | Some(0), _) => {
                Split::new(column, least_rounding_to(number()?), missing_goes_right)
            }
            (Some(1), Some(set)) => {
                let ends = set.iter().flat_map(|&code| [code, code + 1]);
                let goes_right = |value: f64| match value as f32 {
                    code if code.is_nan() => missing_goes_right,
                    code => code >= 0.0 && set.binary_search(&(code as u32)).is_ok(),
                };
                Split::of_test(
                    column,
                    ends.map(|end| least_rounding_to(end as f32)).collect(),
                    goes_right,
                )
            }
            _ => return Err(malformed(format!("node {node} has an unknown kind of split"))),
        };
        let right = entry("right_children", &self.right_children, node)?;
        Ok(Node::Split(split, [self.left_children[node], right]))
    }
}

impl ColumnLevels {
    /// `None` if the `version` that wrote them has lost some.
    fn names(&self, version: [u32; 3]) -> Option<Vec<String>> {
        let Some(offsets) = &self.offsets else {
            return Some(self.values.iter().map(ToString::to_string).collect());
        };
        // The bytes are saved as signed numbers.
        let byte = |number: &serde_json::Number| Some(number.as_i64()? as u8);
        let text = String::from_utf8(self.values.iter().map(byte).collect::<Option<_>>()?).ok()?;
        if version < KEEPS_UTF8_LEVELS && !text.is_ascii() {
            return None;
        }
        offsets.windows(2).map(|ends| text.get(ends[0]..ends[1]).map(str::to_owned)).collect()
    }
}
