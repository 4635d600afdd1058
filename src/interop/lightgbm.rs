//! LightGBM's text: blocks of `key=value` lines, one for the model and one for each tree.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::ensemble::{Ensemble, Node, least_rounding_to};
use super::file::{Library, entry, in_tree, not_two_classes, parse, text_of};
use super::importer::{Imported, Importer, Output};
use super::lightgbm_levels::categories;
use crate::classifier::saving::malformed;
use crate::data::Label;
use crate::error::{Error, Result, check};
use crate::models::trees::{RobustTrees, Split};
use crate::numeric::float::{Float, Sealed};

/// LightGBM reads a value as 0 unless it is further from that.
const NEARLY_ZERO: f64 = 1e-35_f32 as f64;

/// The bits of a split's `decision_type`.
const IS_CATEGORY: u8 = 1;
const DEFAULTS_LEFT: u8 = 2;
const MISSING_TYPE: u8 = 12;
const ZERO_IS_MISSING: u8 = 4;
const NAN_IS_MISSING: u8 = 8;

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Reads the text that LightGBM's `save_model` writes. Needs the `serde` feature.
    ///
    /// Its [`scores`](Self::scores) are those of `predict(x, raw_score=True)` for an array of `F`.
    /// If LightGBM gets `float32` or integer arrays, take `f32` for `F`, or see
    /// [`Importer::f32_rows`].
    ///
    /// The model has the file's column names and [categories](Self::categories), and the ℓ∞ ball for
    /// a threat model until [`with_threat`](Self::with_threat) sets another. `classes` holds the
    /// labels for 0 and 1.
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
    /// [`Error::Format`] names what cannot be read: another kind of file, a
    /// damaged one, linear leaves, or an objective that is not for two classes. The limits are 2³⁰
    /// bytes and those of [`from_trees`](Self::from_trees). [`Error::Ambiguous`] asks for
    /// [`Importer::pandas_categories`] if the file's levels could belong to several columns.
    pub fn from_lightgbm(file: impl AsRef<[u8]>, classes: [L; 2]) -> Result<Self> {
        Ok(Importer::default().lightgbm(file, classes)?.model)
    }
}

impl Importer {
    /// Reads the text that LightGBM's `save_model` writes.
    ///
    /// # Errors
    /// As [`RobustTrees::from_lightgbm`], and if the `pandas_categories` do not suit the file.
    pub fn lightgbm<F: Float, L: Label>(
        &self,
        file: impl AsRef<[u8]>,
        classes: [L; 2],
    ) -> Result<Imported<F, L>> {
        let (ensemble, output) = read(text_of(file.as_ref(), Library::LightGbm)?, self)?;
        Ok(output.of(ensemble.into_model::<f64, F, L>(classes)?))
    }
}

fn read(text: &str, options: &Importer) -> Result<(Ensemble, Output)> {
    let (body, tail) = text.split_once("\nend of trees").ok_or_else(|| lacks_end_of_trees(text))?;
    let mut blocks = body.split("\nTree=").map(Block::new);
    let header = blocks.next().unwrap_or_else(|| Block::new(""));
    match (header.number::<usize>("num_class")?, header.words("objective").next()) {
        // A custom objective has no name.
        (1, None | Some("binary" | "cross_entropy" | "xentropy" | "custom")) => {}
        (1, Some(objective)) => {
            return Err(not_two_classes(format!("the objective {objective:.40}")));
        }
        (count, _) => return Err(not_two_classes(format!("scores for {count} classes"))),
    }

    let n_columns = header.number::<usize>("max_feature_idx")?.saturating_add(1);
    let mut ensemble = Ensemble::new(n_columns, 0.0)?;
    let (names, infos): (Vec<String>, Vec<&str>) =
        (header.list("feature_names")?, header.words("feature_infos").collect());
    check::size("feature_names", n_columns, names.len()).map_err(malformed)?;
    check::size("feature_infos", n_columns, infos.len()).map_err(malformed)?;
    ensemble.categories = categories(&names, &infos, tail, options.pandas_categories.as_deref())?;
    ensemble.column_names = Some(names);

    let mut n_trees = 0;
    for block in blocks {
        let add = |tree: SavedTree| {
            ensemble.add_tree(tree.n_nodes(), |node| match tree.node(node, n_columns)? {
                Node::Split(split, children) if options.f32_rows => {
                    Ok(Node::Split(after_rounding_to_f32(&split), children))
                }
                node => Ok(node),
            })
        };
        SavedTree::new(&block).and_then(add).map_err(in_tree(n_trees))?;
        n_trees += 1;
    }
    if header.fields.contains_key("tree_sizes") {
        check::size("trees, as in `tree_sizes`", header.words("tree_sizes").count(), n_trees)
            .map_err(malformed)?;
    }
    // A random forest's raw score is the sum of its trees, and its probability takes their mean.
    let is_forest = body.lines().any(|line| line.trim_end() == "average_output");
    let divisor = if is_forest { n_trees.max(1) as f64 } else { 1.0 };
    let sigmoid_slope = sigmoid(&header)?.map(|slope| slope / divisor);
    Ok((ensemble, Output { cut: Some(0.0), sigmoid_slope }))
}

/// Early versions go straight from the last tree to the feature importances.
fn lacks_end_of_trees(text: &str) -> Error {
    let is_whole = ["\nfeature importances:", "\nfeature_importances:"];
    malformed(match is_whole.iter().any(|line| text.contains(line)) {
        true => {
            "it is in the format of LightGBM 2.1 or earlier; load it in a later version, and save it again"
        }
        false => "it has no line `end of trees`, so it was cut off",
    })
}

/// The `sigmoid` parameter. A custom objective gives no probability, and so has none.
fn sigmoid(header: &Block<'_>) -> Result<Option<f64>> {
    if matches!(header.words("objective").next(), None | Some("custom")) {
        return Ok(None);
    }
    let stated = header.words("objective").find_map(|word| word.strip_prefix("sigmoid:"));
    let slope = parse("sigmoid", stated.unwrap_or("1"))?;
    check::positive("`sigmoid`", slope).map(Some).map_err(malformed)
}

/// The split that a value meets if it is first rounded to `f32`.
fn after_rounding_to_f32(split: &Split) -> Split {
    // From here on, a value rounds to infinity.
    let overflow = f64::from(f32::MAX).midpoint(2_f64.powi(f32::MAX_EXP));
    let thresholds = split.thresholds().map(|own| least_rounding_to(f32::at_least(own)));
    Split::of_test(split.column(), thresholds.chain([overflow]).collect(), |value| {
        split.is_high(f64::from(value as f32).clamp(f64::MIN, f64::MAX))
    })
}

struct Block<'a> {
    fields: BTreeMap<&'a str, &'a str>,
}

impl<'a> Block<'a> {
    fn new(text: &'a str) -> Self {
        Self { fields: text.lines().filter_map(|line| line.split_once('=')).collect() }
    }

    /// There are none if the field is absent.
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

/// Its splits and its leaves are numbered apart. As one list of nodes, the leaves come last.
struct SavedTree {
    columns: Vec<i64>,
    thresholds: Vec<f64>,
    kinds: Vec<u8>,
    children: [Vec<i32>; 2],
    leaves: Vec<f64>,
    /// Where each set of categories starts among the words of `set_bits`.
    set_starts: Vec<usize>,
    set_bits: Vec<u32>,
}

impl SavedTree {
    fn new(block: &Block<'_>) -> Result<Self> {
        if block.words("is_linear").any(|word| word != "0") {
            return Err(malformed("the leaves are linear; train with linear_tree=false"));
        }
        let tree = Self {
            columns: block.list("split_feature")?,
            thresholds: block.list("threshold")?,
            kinds: block.list("decision_type")?,
            children: [block.list("left_child")?, block.list("right_child")?],
            leaves: block.list("leaf_value")?,
            set_starts: block.list("cat_boundaries")?,
            set_bits: block.list("cat_threshold")?,
        };
        check::size("values in `leaf_value`", block.number("num_leaves")?, tree.leaves.len())?;
        // Each split has a set of its own, so that a small file cannot stand for a huge model.
        let of_sets =
            tree.kinds.iter().zip(&tree.thresholds).filter(|(kind, _)| *kind & IS_CATEGORY != 0);
        match of_sets.map(|(_, &set)| set as usize).is_sorted_by(|a, b| a < b)
            && tree.set_starts.is_sorted()
        {
            true => Ok(tree),
            false => Err(malformed("the sets of categories are out of order")),
        }
    }

    fn n_nodes(&self) -> usize {
        (2 * self.leaves.len()).saturating_sub(1)
    }

    fn node(&self, node: usize, n_columns: usize) -> Result<Node> {
        let n_splits = self.leaves.len() - 1;
        if let Some(leaf) = node.checked_sub(n_splits) {
            return Ok(Node::Leaf(self.leaves[leaf]));
        }
        let column = Split::column_of(entry("split_feature", &self.columns, node)?, n_columns)?;
        let (threshold, kind) = (
            entry("threshold", &self.thresholds, node)?,
            entry("decision_type", &self.kinds, node)?,
        );
        check::that(!threshold.is_nan(), "a threshold", "a number", threshold)?;
        let split = match kind & IS_CATEGORY {
            0 => split_of_number(column, threshold, kind),
            _ => self.split_of_category(column, threshold as usize)?,
        };
        let child = |side: usize| match entry("a list of children", &self.children[side], node)? {
            leaf @ ..0 => Ok(n_splits as i64 + i64::from(!leaf)),
            split if (split as usize) < n_splits => Ok(split.into()),
            split => Err(malformed(format!("there is no split {split}"))),
        };
        Ok(Node::Split(split, [child(0)?, child(1)?]))
    }

    /// A value is cut to a whole number, and goes left if that is in the set.
    fn split_of_category(&self, column: usize, set: usize) -> Result<Split> {
        let start = |set: usize| entry("cat_boundaries", &self.set_starts, set);
        let words = self.set_bits.get(start(set)?..start(set + 1)?);
        let words = words.ok_or_else(|| malformed("`cat_threshold` is too short"))?;
        let has =
            |code: usize| words.get(code / 32).is_some_and(|word| word >> (code % 32) & 1 == 1);
        let edges = (1..=32 * words.len()).filter(|&code| has(code) != has(code - 1));
        let candidates = edges.map(|code| code as f64).chain([(-1.0_f64).next_up()]);
        Ok(Split::of_test(column, candidates.collect(), |value| {
            !(value > -1.0 && has(value as usize))
        }))
    }
}

fn split_of_number(column: usize, threshold: f64, kind: u8) -> Split {
    let goes_right = |value: f64| {
        let is_zero = value.abs() <= NEARLY_ZERO || value.is_nan();
        match kind & MISSING_TYPE {
            NAN_IS_MISSING if value.is_nan() => kind & DEFAULTS_LEFT == 0,
            ZERO_IS_MISSING if is_zero => kind & DEFAULTS_LEFT == 0,
            _ => (if is_zero { 0.0 } else { value }) > threshold,
        }
    };
    Split::of_test(
        column,
        vec![threshold.next_up(), -NEARLY_ZERO, NEARLY_ZERO.next_up()],
        goes_right,
    )
}
