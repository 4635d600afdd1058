//! The file format of a tree ensemble, and the validation of a file as it is loaded.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::forest::{Forest, ForestMetadata};
use super::model::RobustTrees;
use super::tree::{Tree, TreeSplit};
use super::verifier::Verifier;
use crate::classifier::ModelKind;
use crate::classifier::saving::{
    SavedLabel, SavedReport, load_float, malformed, model_file, saving_methods,
};
use crate::data::Label;
use crate::error::{Result, check};
use crate::models::pairwise::SavedPair;
use crate::numeric::float::Float;
use crate::threat::Attacker;

// `...` is the macro's syntax for a field that every saved model has.
model_file! {
    struct TreesFile<L> {
        ...classes: [SavedLabel<L>; 2],
        ...threat,
        // The ensemble itself, whose score is a sum of trees.
        sum: TreesBody,
    }
}

/// The part of a saved tree ensemble other than its labels and threat model. A one-vs-one model
/// saves one for each pair of classes.
///
/// Every field is written even if it is `None` or empty, because a binary format has no field names
/// and so could not tell which field was omitted.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct TreesBody {
    column_names: Option<Vec<String>>,
    #[serde(default)]
    categories: Vec<SavedCategory>,
    /// For an imported model, the bound on the original library's rounding error. `None` means 0.
    score_error: Option<f64>,
    /// The maximum work of verifying one row by branch and bound. `None` means the default.
    search_budget: Option<u64>,
    intercept: f64,
    report: Option<SavedReport>,
    trees: Vec<SavedTree>,
}

/// A categorical column and the names of its levels.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedCategory {
    column: usize,
    levels: Vec<String>,
}

/// A saved [`Tree`]. Its nodes are numbered with the splits first and the leaves after them.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedTree {
    splits: Vec<SavedSplit>,
    leaves: Vec<f64>,
}

/// A saved [`TreeSplit`], which sends a row to its *low* or its *high* child according to its value
/// in `column`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedSplit {
    column: usize,
    high_if: HighSideTest,
    /// Further thresholds, in increasing order. The side that a value takes flips at each of them.
    #[serde(default)]
    changes_at: Vec<f64>,
    missing_is_high: bool,
    /// The node index of the low child.
    low: u32,
    /// The node index of the high child.
    high: u32,
}

/// Which numbers go to the high child of a split. `AnyNumber` stands for a threshold of −∞, which
/// JSON cannot represent.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HighSideTest {
    AtLeast(f64),
    AnyNumber,
}

impl SavedTree {
    fn new(tree: &Tree) -> Self {
        let save = |split: &TreeSplit| SavedSplit {
            column: split.column(),
            high_if: match split.threshold {
                f64::NEG_INFINITY => HighSideTest::AnyNumber,
                threshold => HighSideTest::AtLeast(threshold),
            },
            changes_at: split.thresholds().skip(1).collect(),
            missing_is_high: split.missing_is_high,
            low: split.children[0],
            high: split.children[1],
        };
        Self { splits: tree.splits.iter().map(save).collect(), leaves: tree.leaves.clone() }
    }

    /// Validates and converts the tree. `check_float` rejects a number that the model's float type
    /// cannot represent.
    fn load(self, n_columns: usize, check_float: fn(f64) -> Result<f64>) -> Result<Tree> {
        let load = |SavedSplit { column, high_if, changes_at, missing_is_high, low, high }| {
            TreeSplit::check_column(column, n_columns).map_err(malformed)?;
            let threshold = match high_if {
                HighSideTest::AtLeast(threshold) => check_float(threshold)?,
                HighSideTest::AnyNumber => f64::NEG_INFINITY,
            };
            let extra_thresholds: Vec<f64> =
                changes_at.into_iter().map(check_float).collect::<Result<_>>()?;
            let mut split = TreeSplit::new(column, threshold, missing_is_high)
                .with_extra_thresholds(extra_thresholds);
            if !split.thresholds().is_sorted_by(|a, b| a < b) {
                return Err(malformed("the thresholds of a split must rise"));
            }
            split.children = [low, high];
            Ok(split)
        };
        let splits = self.splits.into_iter().map(load).collect::<Result<_>>()?;
        let leaves = self.leaves.into_iter().map(check_float).collect::<Result<_>>()?;
        Tree::new(splits, leaves).map_err(malformed)
    }
}

impl<F: Float, L: Label> SavedPair for RobustTrees<F, L> {
    type Body = TreesBody;

    fn body(&self) -> TreesBody {
        let (ForestMetadata { categories, score_error }, budget) =
            (self.forest().metadata.clone(), self.verifier.search_budget);
        let category = |(column, levels)| SavedCategory { column, levels };
        TreesBody {
            categories: categories.into_iter().map(category).collect(),
            score_error: (score_error > 0.0).then_some(score_error),
            search_budget: (budget != Verifier::DEFAULT_BUDGET).then_some(budget as u64),
            column_names: self.column_names().map(<[String]>::to_vec),
            intercept: self.forest().intercept(),
            report: SavedReport::from_model(self),
            trees: self.forest().trees.iter().map(SavedTree::new).collect(),
        }
    }

    fn from_body(body: TreesBody, classes: [L; 2], attacker: Attacker) -> Result<Self> {
        let check_float = |number| load_float(number).map(F::widen);
        let trees = body.trees.into_iter().map(|tree| tree.load(attacker.n_columns, check_float));
        let trees = trees.collect::<Result<_>>()?;
        let mut categories = BTreeMap::new();
        for SavedCategory { column, levels } in body.categories {
            TreeSplit::check_column(column, attacker.n_columns).map_err(malformed)?;
            categories.insert(column, levels);
        }
        let score_error = check::non_negative("score_error", body.score_error.unwrap_or(0.0));
        let metadata = ForestMetadata { categories, score_error: score_error.map_err(malformed)? };
        let forest = Forest::new(trees, check_float(body.intercept)?, attacker, metadata);
        let mut model = forest.and_then(|forest| Self::new(forest, classes)).map_err(malformed)?;
        if let Some(names) = body.column_names {
            model = model.with_column_names(names).map_err(malformed)?;
        }
        if let Some(work) = body.search_budget {
            model.verifier.search_budget = work.try_into().unwrap_or(usize::MAX);
        }
        SavedReport::attach(body.report, model)
    }
}

saving_methods!(RobustTrees<F, L>, ModelKind::Trees);

impl<F: Float, L: Label> RobustTrees<F, L> {
    fn to_saved(&self) -> Result<TreesFile<&L>> {
        TreesFile::new(self, self.classes().each_ref().map(SavedLabel), self.body())
    }

    fn from_saved(file: TreesFile<L>) -> Result<Self> {
        let (classes, attacker, sum) = file.open::<F>(ModelKind::Trees)?;
        Self::from_body(sum, classes.map(|saved| saved.0), attacker)
    }
}
