//! Imports a model from LightGBM's text format.
//!
//! The file consists of blocks of `key=value` lines: a header, and then one block for each tree.
//! LightGBM's left and right children become the *low* and *high* children of a [`TreeSplit`].

use std::collections::HashMap;
use std::str::FromStr;

use super::ensemble::{F32_OVERFLOW, ImportedEnsemble, ImportedNode, min_f64_rounding_to};
use super::file::{
    ClassifierKind, Library, checked_get, in_tree, model_text, n_scores_for, not_classifier_error,
    parse,
};
use super::importer::{Imported, Importer, OutputTransform};
use super::lightgbm_levels::categorical_columns;
use crate::classifier::saving::malformed;
use crate::data::Label;
use crate::error::{Error, Result, check};
use crate::models::trees::{Link, RobustTrees, TreeSplit};
use crate::numeric::float::{Float, Sealed};

/// LightGBM treats a value as 0 if its magnitude is at most this.
pub(super) const NEARLY_ZERO: f64 = 1e-35_f32 as f64;

// The bits of a split's `decision_type`: two flags, the mask `MISSING_TYPE`, and the two non-zero
// values under that mask.
pub(super) const IS_CATEGORICAL: u8 = 1;
pub(super) const DEFAULTS_LEFT: u8 = 2;
const MISSING_TYPE: u8 = 12;
const ZERO_IS_MISSING: u8 = 4;
pub(super) const NAN_IS_MISSING: u8 = 8;

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Reads the text that LightGBM's `save_model` writes. Needs the `serde` feature.
    ///
    /// The model's [`scores`](Self::scores) equal those of `predict(x, raw_score=True)` for an
    /// array of `F`. If you pass LightGBM `float32` or integer arrays, use `f32` for `F`, or see
    /// [`Importer::f32_rows`].
    ///
    /// The model takes its column names and [categories](Self::categories) from the file. The
    /// threat model is the ℓ∞ ball until [`with_threat`](Self::with_threat) sets another. `classes`
    /// holds the labels for 0 and 1.
    ///
    /// ```
    /// use robust_linear::RobustTrees;
    ///
    /// let file = std::fs::read("tests/fixtures/boosters/lightgbm-categories.txt")?;
    /// let model = RobustTrees::<f64, _>::from_lightgbm(file, ["fine", "fraud"])?;
    /// assert_eq!(model.column_names().unwrap()[2], "channel");
    /// assert_eq!(model.categories(2).unwrap()[0], "app");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Format`] if the file is in another format or damaged, or the model has linear
    /// leaves or is not a binary classifier. [`Importer::lightgbm_multiclass`] reads a multiclass
    /// model. The file may have up to 2³⁰ bytes, and the limits of [`from_trees`](Self::from_trees)
    /// apply. [`Error::Ambiguous`] if it is unclear which column a list of categories in the file
    /// belongs to; set [`Importer::pandas_categories`] then.
    pub fn from_lightgbm(file: impl AsRef<[u8]>, classes: [L; 2]) -> Result<Self> {
        Ok(Importer::default().lightgbm(file, classes)?.model)
    }
}

impl Importer {
    /// Reads the text that LightGBM's `save_model` writes.
    ///
    /// # Errors
    /// The same as for [`RobustTrees::from_lightgbm`], and if `pandas_categories` does not match
    /// the file.
    pub fn lightgbm<F: Float, L: Label>(
        &self,
        file: impl AsRef<[u8]>,
        classes: [L; 2],
    ) -> Result<Imported<F, L>> {
        let (ensemble, link) = read(file.as_ref(), self, ClassifierKind::Binary)?;
        let sigmoid_slope = link.map(Link::slope);
        let output = OutputTransform { cut: Some(0.0), sigmoid_slope };
        Ok(output.with_model(ensemble.into_model::<f64, F, L>(classes)?))
    }
}

/// The number of scores of the model in `file`.
#[inline]
pub(super) fn n_scores(file: &[u8]) -> Result<usize> {
    let text = model_text(file, Library::LightGbm)?;
    checked_n_scores(&KeyValueBlock::new(text.split_once("\nTree=").map_or(text, |parts| parts.0)))
}

/// The number of scores that `header` states. Also rejects unsupported objectives.
#[inline]
fn checked_n_scores(header: &KeyValueBlock<'_>) -> Result<usize> {
    let n_scores = n_scores_for(header.number("num_class")?)?;
    match (n_scores, header.words("objective").next()) {
        // A custom objective has no name.
        (_, None | Some("custom"))
        | (1, Some("binary" | "cross_entropy" | "xentropy"))
        | (2.., Some("multiclass" | "multiclassova")) => Ok(n_scores),
        (_, Some(objective)) => Err(not_classifier_error(format!("the objective {objective:.40}"))),
    }
}

/// Reads a classifier of this `kind`. Also returns its link function, or `None` for a custom
/// objective, which defines no probability.
#[inline]
pub(super) fn read(
    file: &[u8],
    options: &Importer,
    kind: ClassifierKind,
) -> Result<(ImportedEnsemble, Option<Link>)> {
    let text = model_text(file, Library::LightGbm)?;
    let (body, after_trees) =
        text.split_once("\nend of trees").ok_or_else(|| missing_end_error(text))?;
    let mut blocks = body.split("\nTree=").map(KeyValueBlock::new);
    let header = blocks.next().unwrap_or_else(|| KeyValueBlock::new(""));
    let n_scores = checked_n_scores(&header)?;
    kind.check(n_scores, Library::LightGbm)?;
    if header.fields.contains_key("num_tree_per_iteration") {
        let per_round = header.number("num_tree_per_iteration")?;
        check::size("trees in each iteration", n_scores, per_round).map_err(malformed)?;
    }

    let n_columns = header.number::<usize>("max_feature_idx")?.saturating_add(1);
    let mut ensemble = ImportedEnsemble::new(n_columns, vec![0.0; n_scores])?;
    let (names, feature_infos): (Vec<String>, Vec<&str>) =
        (header.list("feature_names")?, header.words("feature_infos").collect());
    check::size("feature_names", n_columns, names.len()).map_err(malformed)?;
    check::size("feature_infos", n_columns, feature_infos.len()).map_err(malformed)?;
    ensemble.categories = categorical_columns(
        &names,
        &feature_infos,
        after_trees,
        options.pandas_categories.as_deref(),
    )?;
    ensemble.column_names = Some(names);

    let mut n_trees = 0;
    for block in blocks {
        let add = |tree: LightGbmTree| {
            // Each iteration has one tree for each score.
            ensemble.add_tree(n_trees % n_scores, tree.n_nodes(), |node| {
                match tree.node(node, n_columns)? {
                    ImportedNode::Split(split, children) if options.f32_rows => {
                        Ok(ImportedNode::Split(after_rounding_to_f32(&split), children))
                    }
                    node => Ok(node),
                }
            })
        };
        LightGbmTree::new(&block).and_then(add).map_err(in_tree(n_trees))?;
        n_trees += 1;
    }
    if header.fields.contains_key("tree_sizes") {
        check::size("trees, as in `tree_sizes`", header.words("tree_sizes").count(), n_trees)
            .map_err(malformed)?;
    }
    if n_trees % n_scores != 0 {
        return Err(malformed(format!(
            "its {n_trees} trees do not divide among {n_scores} classes"
        )));
    }
    // For a random forest, the raw score is the sum of the trees but the probability uses their
    // mean.
    let is_forest = body.lines().any(|line| line.trim_end() == "average_output");
    let divisor = if is_forest { (n_trees / n_scores).max(1) as f64 } else { 1.0 };
    let is_softmax = header.words("objective").next() == Some("multiclass");
    let link = |slope| if is_softmax { Link::Softmax { slope } } else { Link::Sigmoid { slope } };
    Ok((ensemble, sigmoid_slope(&header)?.map(|slope| link(slope / divisor))))
}

/// The error for a file without the line `end of trees`. Such a file is truncated, or is from an
/// early version of LightGBM, in which the feature importances follow the last tree directly.
#[inline]
fn missing_end_error(text: &str) -> Error {
    let old_format_markers = ["\nfeature importances:", "\nfeature_importances:"];
    malformed(match old_format_markers.iter().any(|line| text.contains(line)) {
        true => {
            "it is in the format of LightGBM 2.1 or earlier; load it in a later version, and save it again"
        }
        false => "it has no line `end of trees`, so it was cut off",
    })
}

/// LightGBM's `sigmoid` parameter, which is 1 if absent, or `None` for a custom objective.
#[inline]
fn sigmoid_slope(header: &KeyValueBlock<'_>) -> Result<Option<f64>> {
    if matches!(header.words("objective").next(), None | Some("custom")) {
        return Ok(None);
    }
    let stated = header.words("objective").find_map(|word| word.strip_prefix("sigmoid:"));
    let slope = parse("sigmoid", stated.unwrap_or("1"))?;
    check::positive("`sigmoid`", slope).map(Some).map_err(malformed)
}

/// The split that is equivalent to rounding a value to `f32` and then applying `split`.
#[inline]
fn after_rounding_to_f32(split: &TreeSplit) -> TreeSplit {
    // The outcome can change near each threshold, and at `F32_OVERFLOW`, where values become ∞.
    let thresholds =
        split.thresholds().map(|threshold| min_f64_rounding_to(f32::at_least(threshold)));
    TreeSplit::from_predicate(split.column(), thresholds.chain([F32_OVERFLOW]).collect(), |value| {
        split.is_high(f64::from(value as f32).clamp(f64::MIN, f64::MAX))
    })
}

/// The `key=value` lines of the header or of one tree.
struct KeyValueBlock<'a> {
    fields: HashMap<&'a str, &'a str>,
}

impl<'a> KeyValueBlock<'a> {
    #[inline]
    fn new(text: &'a str) -> Self {
        Self { fields: text.lines().filter_map(|line| line.split_once('=')).collect() }
    }

    /// The space-separated words in the value of `field`. An absent field has no words.
    fn words(&self, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let line = self.fields.get(field).copied().unwrap_or_default();
        line.trim_end_matches('\r').split(' ').filter(|word| !word.is_empty())
    }

    fn list<T: FromStr>(&self, field: &str) -> Result<Vec<T>> {
        self.words(field).map(|word| parse(field, word)).collect()
    }

    fn number<T: FromStr>(&self, field: &str) -> Result<T> {
        parse(field, self.words(field).next().unwrap_or("absent"))
    }
}

/// One tree as LightGBM saves it, with splits and leaves numbered separately. [`Self::node`]
/// numbers them together, with the leaves after the splits.
struct LightGbmTree {
    columns: Vec<i64>,
    /// For each split, its threshold or, if it is categorical, the index of its set of categories.
    thresholds: Vec<f64>,
    decision_types: Vec<u8>,
    /// The left and the right child of each split. A negative entry `i` refers to the leaf
    /// `−i − 1`, which is `!i`.
    children: [Vec<i32>; 2],
    leaves: Vec<f64>,
    /// The offset in `set_bits` at which each set of categories starts.
    set_starts: Vec<usize>,
    /// The sets of categories, as concatenated bit sets.
    set_bits: Vec<u32>,
}

impl LightGbmTree {
    #[inline]
    fn new(block: &KeyValueBlock<'_>) -> Result<Self> {
        if block.words("is_linear").any(|word| word != "0") {
            return Err(malformed("the leaves are linear; train with linear_tree=false"));
        }
        let tree = Self {
            columns: block.list("split_feature")?,
            thresholds: block.list("threshold")?,
            decision_types: block.list("decision_type")?,
            children: [block.list("left_child")?, block.list("right_child")?],
            leaves: block.list("leaf_value")?,
            set_starts: block.list("cat_boundaries")?,
            set_bits: block.list("cat_threshold")?,
        };
        check::size("values in `leaf_value`", block.number("num_leaves")?, tree.leaves.len())?;
        // Splits must not share a set of categories, or a small file could expand into a huge
        // model. Requiring strictly increasing set indices rules that out.
        let categorical_splits = tree
            .decision_types
            .iter()
            .zip(&tree.thresholds)
            .filter(|(decision_type, _)| *decision_type & IS_CATEGORICAL != 0);
        match categorical_splits.map(|(_, &set)| set as usize).is_sorted_by(|a, b| a < b)
            && tree.set_starts.is_sorted()
        {
            true => Ok(tree),
            false => Err(malformed("the sets of categories are out of order")),
        }
    }

    #[inline]
    fn n_nodes(&self) -> usize {
        (2 * self.leaves.len()).saturating_sub(1)
    }

    #[inline]
    fn node(&self, node: usize, n_columns: usize) -> Result<ImportedNode> {
        let n_splits = self.leaves.len() - 1;
        if let Some(leaf) = node.checked_sub(n_splits) {
            return Ok(ImportedNode::Leaf(self.leaves[leaf]));
        }
        let column = TreeSplit::checked_column(
            checked_get("split_feature", &self.columns, node)?,
            n_columns,
        )?;
        let (threshold, decision_type) = (
            checked_get("threshold", &self.thresholds, node)?,
            checked_get("decision_type", &self.decision_types, node)?,
        );
        check::that(!threshold.is_nan(), "a threshold", "a number", threshold)?;
        let split = match decision_type & IS_CATEGORICAL {
            0 => numeric_split(column, threshold, decision_type),
            _ => self.categorical_split(column, threshold as usize)?,
        };
        let child =
            |side: usize| match checked_get("a list of children", &self.children[side], node)? {
                leaf @ ..0 => Ok(n_splits as i64 + i64::from(!leaf)),
                split if (split as usize) < n_splits => Ok(split.into()),
                split => Err(malformed(format!("there is no split {split}"))),
            };
        Ok(ImportedNode::Split(split, [child(0)?, child(1)?]))
    }

    /// A categorical split. LightGBM truncates the value to an integer, and goes left if that
    /// integer is in the set with the index `set`.
    #[inline]
    fn categorical_split(&self, column: usize, set: usize) -> Result<TreeSplit> {
        let start = |set: usize| checked_get("cat_boundaries", &self.set_starts, set);
        let bit_set = self.set_bits.get(start(set)?..start(set + 1)?);
        let bit_set = bit_set.ok_or_else(|| malformed("`cat_threshold` is too short"))?;
        let contains =
            |code: usize| bit_set.get(code / 32).is_some_and(|bits| bits >> (code % 32) & 1 == 1);
        // The outcome can change at a code whose membership differs from the previous code's. It
        // can also change just above −1, because truncation maps every value in (−1, 1) to code 0.
        let edges = (1..=32 * bit_set.len()).filter(|&code| contains(code) != contains(code - 1));
        let candidates = edges.map(|code| code as f64).chain([(-1.0_f64).next_up()]);
        Ok(TreeSplit::from_predicate(column, candidates.collect(), |value| {
            !(value > -1.0 && contains(value as usize))
        }))
    }
}

/// A numeric split, with LightGBM's handling of missing values and of values near 0.
#[inline]
fn numeric_split(column: usize, threshold: f64, decision_type: u8) -> TreeSplit {
    let goes_right = |value: f64| {
        let is_zero = value.abs() <= NEARLY_ZERO || value.is_nan();
        match decision_type & MISSING_TYPE {
            NAN_IS_MISSING if value.is_nan() => decision_type & DEFAULTS_LEFT == 0,
            ZERO_IS_MISSING if is_zero => decision_type & DEFAULTS_LEFT == 0,
            _ => (if is_zero { 0.0 } else { value }) > threshold,
        }
    };
    // The outcome can change just above the threshold, and at both ends of the range that counts as
    // 0.
    TreeSplit::from_predicate(
        column,
        vec![threshold.next_up(), -NEARLY_ZERO, NEARLY_ZERO.next_up()],
        goes_right,
    )
}
