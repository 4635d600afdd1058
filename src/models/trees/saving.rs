//! The saved form of a sum of trees.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::forest::{Forest, Setup};
use super::model::RobustTrees;
use super::tree::{Split, Tree};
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

model_file! {
    struct TreesFile<L> {
        ...classes: [SavedLabel<L>; 2],
        ...threat,
        sum: TreesBody,
    }
}

/// What tells one sum of trees from another with the same labels and threat.
///
/// Every field is always written, because a binary format cannot tell which one was left out.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct TreesBody {
    column_names: Option<Vec<String>>,
    #[serde(default)]
    categories: Vec<SavedCategory>,
    score_error: Option<f64>,
    search_budget: Option<u64>,
    intercept: f64,
    report: Option<SavedReport>,
    trees: Vec<SavedTree>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedCategory {
    column: usize,
    levels: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedTree {
    splits: Vec<SavedSplit>,
    leaves: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedSplit {
    column: usize,
    high_if: HighNumbers,
    #[serde(default)]
    changes_at: Vec<f64>,
    missing_is_high: bool,
    low: u32,
    high: u32,
}

/// JSON has no −∞ for a threshold.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HighNumbers {
    AtLeast(f64),
    AnyNumber,
}

impl SavedTree {
    fn new(tree: &Tree) -> Self {
        let save = |split: &Split| SavedSplit {
            column: split.column(),
            high_if: match split.threshold {
                f64::NEG_INFINITY => HighNumbers::AnyNumber,
                threshold => HighNumbers::AtLeast(threshold),
            },
            changes_at: split.thresholds().skip(1).collect(),
            missing_is_high: split.missing_is_high,
            low: split.children[0],
            high: split.children[1],
        };
        Self { splits: tree.splits.iter().map(save).collect(), leaves: tree.leaves.clone() }
    }

    /// `checked` refuses a number that the model's float type lacks.
    fn load(self, columns: usize, checked: fn(f64) -> Result<f64>) -> Result<Tree> {
        let load = |SavedSplit { column, high_if, changes_at, missing_is_high, low, high }| {
            Split::check_column(column, columns).map_err(malformed)?;
            let threshold = match high_if {
                HighNumbers::AtLeast(threshold) => checked(threshold)?,
                HighNumbers::AnyNumber => f64::NEG_INFINITY,
            };
            let later: Vec<f64> = changes_at.into_iter().map(checked).collect::<Result<_>>()?;
            let mut split = Split::new(column, threshold, missing_is_high).with_later(later);
            if !split.thresholds().is_sorted_by(|a, b| a < b) {
                return Err(malformed("the thresholds of a split must rise"));
            }
            split.children = [low, high];
            Ok(split)
        };
        let splits = self.splits.into_iter().map(load).collect::<Result<_>>()?;
        let leaves = self.leaves.into_iter().map(checked).collect::<Result<_>>()?;
        Tree::new(splits, leaves).map_err(malformed)
    }
}

impl<F: Float, L: Label> SavedPair for RobustTrees<F, L> {
    type Body = TreesBody;

    fn body(&self) -> TreesBody {
        let (Setup { categories, score_error }, budget) =
            (self.forest().setup.clone(), self.verifier.budget);
        let category = |(column, levels)| SavedCategory { column, levels };
        TreesBody {
            categories: categories.into_iter().map(category).collect(),
            score_error: (score_error > 0.0).then_some(score_error),
            search_budget: (budget != Verifier::DEFAULT_BUDGET).then_some(budget as u64),
            column_names: self.column_names().map(<[String]>::to_vec),
            intercept: self.forest().intercept(),
            report: SavedReport::of(self),
            trees: self.forest().trees.iter().map(SavedTree::new).collect(),
        }
    }

    fn from_body(body: TreesBody, classes: [L; 2], attacker: Attacker) -> Result<Self> {
        let checked = |number| load_float(number).map(F::widen);
        let trees = body.trees.into_iter().map(|tree| tree.load(attacker.n_columns, checked));
        let trees = trees.collect::<Result<_>>()?;
        let mut categories = BTreeMap::new();
        for SavedCategory { column, levels } in body.categories {
            Split::check_column(column, attacker.n_columns).map_err(malformed)?;
            categories.insert(column, levels);
        }
        let score_error = check::non_negative("score_error", body.score_error.unwrap_or(0.0));
        let setup = Setup { categories, score_error: score_error.map_err(malformed)? };
        let forest = Forest::new(trees, checked(body.intercept)?, attacker, setup);
        let mut model = forest.and_then(|forest| Self::new(forest, classes)).map_err(malformed)?;
        if let Some(names) = body.column_names {
            model = model.with_column_names(names).map_err(malformed)?;
        }
        if let Some(work) = body.search_budget {
            model.verifier.budget = work.try_into().unwrap_or(usize::MAX);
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
