//! LightGBM's text: blocks of `key=value` lines, one for the model and one for each tree.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::ensemble::{Ensemble, Node};
use super::file::{Library, entry, in_tree, not_two_classes, parse, text_of};
use super::lightgbm_levels::categories;
use crate::classifier::saving::malformed;
use crate::data::Label;
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::trees::model::RobustTrees;
use crate::trees::tree::Split;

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
    /// Its [`scores`](Self::scores) are those of `predict(x, raw_score=True)`. It has the file's
    /// column names and [categories](Self::categories), and the ℓ∞ ball for a threat model until
    /// [`with_threat`](Self::with_threat) sets another. `classes` holds the labels for 0 and 1.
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
    /// [`Error::Format`](crate::Error::Format) names what cannot be read: another kind of file, a
    /// damaged one, linear leaves, or an objective that is not for two classes. The limits are 2³⁰
    /// bytes and those of [`from_trees`](Self::from_trees).
    pub fn from_lightgbm(file: impl AsRef<[u8]>, classes: [L; 2]) -> Result<Self> {
        read(text_of(file.as_ref(), Library::LightGbm)?)?.into_model::<f64, F, L>(classes)
    }
}

fn read(text: &str) -> Result<Ensemble> {
    let cut_off = || malformed("it has no line `end of trees`, so it was cut off");
    let (body, tail) = text.split_once("\nend of trees").ok_or_else(cut_off)?;
    let mut blocks = body.split("\nTree=").map(Block::new);
    let header = blocks.next().ok_or_else(cut_off)?;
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
    ensemble.column_names = Some(names);
    ensemble.categories = categories(&infos, tail)?;

    let mut n_trees = 0;
    for block in blocks {
        let add =
            |tree: SavedTree| ensemble.add_tree(tree.n_nodes(), |node| tree.node(node, n_columns));
        SavedTree::new(&block).and_then(add).map_err(in_tree(n_trees))?;
        n_trees += 1;
    }
    if header.fields.contains_key("tree_sizes") {
        check::size("trees, as in `tree_sizes`", header.words("tree_sizes").count(), n_trees)
            .map_err(malformed)?;
    }
    Ok(ensemble)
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
