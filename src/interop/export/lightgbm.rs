//! Writes LightGBM's text format.
//!
//! A numeric split sends `x ≤ t` to the left child, and a categorical split sends the codes in its
//! set there. Splits and leaves are numbered separately.

use std::collections::HashSet;
use std::fmt::Debug;

use super::ensemble::build_trees;
use super::inputs::{ExportInputs, InputColumn};
use super::rule_sum::RuleSum;
use super::tree::{ComparisonKind, ExportNode, ExportTree};
use crate::error::Result;
use crate::interop::lightgbm::{DEFAULTS_LEFT, IS_CATEGORICAL, NAN_IS_MISSING, NEARLY_ZERO};
use crate::interop::pandas::level_aliases;

/// The characters that LightGBM forbids in a column name, besides white space, and the backslash,
/// which would corrupt its JSON dump.
const FORBIDDEN_IN_NAMES: &str = "\",:[]{}\\";

#[inline]
pub(super) fn write(model: &RuleSum, inputs: &ExportInputs) -> Result<String> {
    let names = column_names(&inputs.columns)?;
    let levels = Vec::from_iter(inputs.columns.iter().map(|column| LevelList::new(&column.levels)));
    let trees = build_trees::<f64>(model, inputs)?;
    let blocks = trees.iter().enumerate().map(|(index, tree)| tree_block(index, tree, &levels));
    let blocks = Vec::from_iter(blocks);

    let feature_info = |column: &InputColumn| match column.is_categorical() {
        true => Vec::from_iter((0..column.levels.len()).map(|code| code.to_string())).join(":"),
        false => "[-inf:inf]".into(),
    };
    let lists = levels.iter().filter(|list| !list.entries.is_empty());
    let lines = [
        "tree".into(),
        "version=v4".into(),
        "num_class=1".into(),
        "num_tree_per_iteration=1".into(),
        "label_index=0".into(),
        format!("max_feature_idx={}", names.len() - 1),
        "objective=binary sigmoid:1".into(),
        format!("feature_names={}", names.join(" ")),
        format!(
            "feature_infos={}",
            Vec::from_iter(inputs.columns.iter().map(feature_info)).join(" ")
        ),
        list_line("tree_sizes", blocks.iter().map(String::len)),
        String::new(),
        blocks.concat() + "end of trees",
        "\nparameters:\n[boosting: gbdt]\n[objective: binary]\n\nend of parameters\n".into(),
        format!(
            "pandas_categorical:[{}]\n",
            Vec::from_iter(lists.map(|list| format!("[{}]", list.entries.join(", ")))).join(", ")
        ),
    ];
    Ok(lines.join("\n"))
}

/// The columns' names, with `_` for each character that LightGBM forbids.
#[inline]
fn column_names(columns: &[InputColumn]) -> Result<Vec<String>> {
    let is_forbidden = |character: char| {
        character.is_whitespace()
            || character.is_control()
            || FORBIDDEN_IN_NAMES.contains(character)
    };
    let mut taken = HashSet::new();
    let name = |(index, column): (usize, &InputColumn)| {
        let name = match column.name.as_deref() {
            None | Some("") => format!("Column_{index}"),
            Some(name) => name.replace(is_forbidden, "_"),
        };
        match taken.insert(name.clone()) {
            true => Ok(name),
            false => Err(column.error(format!(
                "would be called {name:?} in LightGBM's format, as another column is; rename one, or export as ONNX"
            ))),
        }
    };
    columns.iter().enumerate().map(name).collect()
}

/// A column's list in `pandas_categorical`. LightGBM's Python package replaces each category of a
/// data frame by its index in this list.
struct LevelList {
    /// The JSON of each level, followed by the JSON of the [aliases](level_aliases).
    entries: Vec<String>,
    /// For each level, the index of its alias in `entries`.
    alias_codes: Vec<Option<u32>>,
}

impl LevelList {
    #[inline]
    fn new(levels: &[String]) -> Self {
        let quoted = levels.iter().map(|level| serde_json::Value::from(&**level).to_string());
        let (mut entries, mut alias_codes) = (Vec::from_iter(quoted), vec![None; levels.len()]);
        for (level, alias) in level_aliases(levels) {
            alias_codes[level] = Some(entries.len() as u32);
            entries.push(alias);
        }
        Self { entries, alias_codes }
    }

    /// The bit set of `codes` and of their aliases.
    #[inline]
    fn bit_set(&self, codes: &[u32]) -> Vec<u32> {
        let aliases = codes.iter().filter_map(|&code| self.alias_codes[code as usize]);
        let mut words = Vec::new();
        for code in codes.iter().copied().chain(aliases) {
            let word = code as usize / 32;
            words.resize(words.len().max(word + 1), 0);
            words[word] |= 1 << (code % 32);
        }
        words
    }
}

/// The lines of one tree, followed by the blank lines that end its block.
#[inline]
fn tree_block(index: usize, tree: &ExportTree, levels: &[LevelList]) -> String {
    // LightGBM's number for each node: `i` for split `i`, and `!i` for leaf `i`.
    let (mut numbers, mut split_counts, mut leaf_values) = (Vec::new(), Vec::new(), Vec::new());
    for (node, count) in tree.nodes.iter().zip(tree.leaf_counts()) {
        if let ExportNode::Leaf(value) = *node {
            numbers.push(!(leaf_values.len() as i32));
            leaf_values.push(value);
        } else {
            numbers.push(split_counts.len() as i32);
            split_counts.push(count);
        }
    }

    let (mut columns, mut thresholds, mut decision_types) = (Vec::new(), Vec::new(), Vec::new());
    let (mut left_and_right, mut set_starts, mut set_bits) = (Vec::new(), vec![0], Vec::new());
    for node in &tree.nodes {
        let ExportNode::Split { comparison, children } = node else { continue };
        let [failed, passed] = children.map(|child| numbers[child]);
        let (threshold, flags, children) = match comparison.kind {
            // `x ≤ ∞` sends every number left, where `x ≥ −∞` would send it right.
            ComparisonKind::AtLeast { threshold: f64::NEG_INFINITY, missing_passes } => {
                (f64::INFINITY, if missing_passes { DEFAULTS_LEFT } else { 0 }, [passed, failed])
            }
            ComparisonKind::AtLeast { threshold, missing_passes } => {
                let flags = if missing_passes { 0 } else { DEFAULTS_LEFT };
                (largest_value_below(threshold), flags, [failed, passed])
            }
            ComparisonKind::OneOf(ref codes) => {
                let set_index = set_starts.len() - 1;
                set_bits.extend(levels[comparison.column].bit_set(codes));
                set_starts.push(set_bits.len());
                (set_index as f64, IS_CATEGORICAL, [passed, failed])
            }
        };
        columns.push(comparison.column);
        thresholds.push(threshold);
        decision_types.push(flags | NAN_IS_MISSING);
        left_and_right.push(children);
    }

    let mut lines = vec![
        format!("Tree={index}"),
        format!("num_leaves={}", leaf_values.len()),
        format!("num_cat={}", set_starts.len() - 1),
        list_line("split_feature", &columns),
        list_line("split_gain", columns.iter().map(|_| 1)),
        list_line("threshold", thresholds),
        list_line("decision_type", decision_types),
        list_line("left_child", left_and_right.iter().map(|children| children[0])),
        list_line("right_child", left_and_right.iter().map(|children| children[1])),
        list_line("leaf_value", &leaf_values),
        list_line("leaf_count", leaf_values.iter().map(|_| 1)),
        list_line("internal_count", split_counts),
    ];
    if !set_bits.is_empty() {
        lines.extend([
            list_line("cat_boundaries", set_starts),
            list_line("cat_threshold", set_bits),
        ]);
    }
    lines.join("\n") + "\nshrinkage=1\n\n\n"
}

/// The `t` for which `x ≤ t` means `x < threshold`. LightGBM reads every value near 0 as 0, so a
/// threshold among those values moves to the edge of their range.
#[inline]
fn largest_value_below(threshold: f64) -> f64 {
    match threshold.abs() <= NEARLY_ZERO {
        true if threshold > 0.0 => NEARLY_ZERO,
        true => (-NEARLY_ZERO).next_down(),
        false => threshold.next_down(),
    }
}

/// The line `key=a b c`. `Debug` prints a float with the fewest digits that read back exactly.
fn list_line(key: &str, numbers: impl IntoIterator<Item: Debug>) -> String {
    let words = Vec::from_iter(numbers.into_iter().map(|number| format!("{number:?}")));
    format!("{key}={}", words.join(" "))
}
