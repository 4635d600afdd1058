//! A sum of trees in fixed point, where ties are decided rightly.

use std::collections::BTreeMap;

use super::tree::{Split, Tree};
use crate::data::{ClassIndex, POSITIVE, Row, Rows};
use crate::error::{Result, check};
use crate::models::additive::{Certifier, Prediction, Scorer, Term, Units};
use crate::numeric::order::sort_by_key;
use crate::threat::Attacker;

/// The trees of a model, under an attacker.
#[derive(Debug)]
pub(crate) struct Forest {
    pub trees: Vec<Tree>,
    pub setup: Setup,
    /// The sum of the intercept and the trees that are not joint.
    pub steps: Certifier,
    /// What each term of the steps adds for a missing value.
    missing_units: Vec<i128>,
    pub(super) joint: Vec<FixedTree>,
    /// Those that the trees test, in rising order.
    pub columns: Vec<usize>,
}

/// What a model has besides its trees and its attacker.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setup {
    /// The columns that hold codes of categories, each with the names of its levels, if known.
    pub categories: BTreeMap<usize, Vec<String>>,
    /// The most by which the score of the library that made the trees differs from their exact sum.
    pub score_error: f64,
}

/// A tree with its leaves in fixed point.
#[derive(Debug)]
pub(super) struct FixedTree {
    pub tree: Tree,
    pub leaves: Vec<i128>,
}

impl FixedTree {
    pub fn new(tree: Tree, units: Units) -> Self {
        Self { leaves: tree.leaves.iter().map(|&leaf| units.fixed.units(leaf)).collect(), tree }
    }

    /// What a leaf takes from the margin of `class`.
    #[inline(always)]
    pub fn harm(&self, class: usize, leaf: usize) -> i128 {
        if class == POSITIVE { -self.leaves[leaf] } else { self.leaves[leaf] }
    }

    /// The sum of `trees` for a row that has `value_of` each column.
    #[inline(always)]
    fn sum(trees: &[Self], value_of: impl Fn(usize) -> f64 + Copy) -> i128 {
        trees.iter().map(|own| own.leaves[own.tree.leaf(value_of)]).sum()
    }
}

impl Forest {
    /// The trees test only columns that the `attacker` has.
    pub fn new(trees: Vec<Tree>, intercept: f64, attacker: Attacker, setup: Setup) -> Result<Self> {
        check::that(intercept.is_finite(), "the intercept", "finite", intercept)?;
        let leaves = trees.iter().flat_map(|tree| &tree.leaves);
        let units =
            Units::new(&Vec::from_iter(leaves.chain([&intercept]).copied()), trees.len() + 1);

        let (mut joint, mut base) = (Vec::new(), units.fixed.units(intercept));
        let mut by_column = BTreeMap::<usize, Vec<FixedTree>>::new();
        for tree in &trees {
            let own = FixedTree::new(tree.clone(), units);
            match tree.splits.first() {
                None => base += own.leaves[0],
                Some(root) if tree.is_joint() || setup.categories.contains_key(&root.column()) => {
                    joint.push(own)
                }
                Some(root) => by_column.entry(root.column()).or_default().push(own),
            }
        }
        let (mut terms, mut missing_units) = (Vec::new(), Vec::new());
        for (&column, trees) in &by_column {
            let at_zero = FixedTree::sum(trees, |_| 0.0);
            base += at_zero;
            terms.push(term(column, trees, at_zero, units));
            missing_units.push(FixedTree::sum(trees, |_| f64::NAN) - at_zero);
        }

        let splits = trees.iter().flat_map(|tree| &tree.splits);
        let mut columns: Vec<usize> = splits.map(|split| split.column()).collect();
        columns.sort_unstable();
        columns.dedup();
        let steps = Certifier::new(Scorer::of_terms(terms, intercept, units, base), attacker)?;
        Ok(Self { trees, setup, steps, missing_units, joint, columns })
    }

    /// The same trees with another `intercept` and `setup`.
    pub fn with(&self, intercept: f64, setup: Setup) -> Result<Self> {
        Self::new(self.trees.clone(), intercept, self.attacker().clone(), setup)
    }

    #[inline]
    pub fn is_category(&self, column: usize) -> bool {
        self.setup.categories.contains_key(&column)
    }

    pub fn attacker(&self) -> &Attacker {
        &self.steps.attacker
    }

    pub fn intercept(&self) -> f64 {
        self.steps.scorer.intercept
    }

    pub fn units(&self) -> Units {
        self.steps.scorer.units
    }

    pub fn scores(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        self.map_predictions(rows, |_, _, prediction| prediction.score)
    }

    pub fn classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.map_predictions(rows, |_, _, prediction| prediction.class())
    }

    /// Checks the values of each row, and maps its index, its values and its prediction by `judge`.
    pub fn map_predictions<T: Send>(
        &self,
        rows: &dyn Rows,
        judge: impl Fn(usize, Row<'_>, Prediction) -> T + Sync,
    ) -> Result<Vec<T>> {
        rows.try_map_costly_rows(self.work_per_row(), |index, row| {
            row.check_not_infinite(index).map(|()| judge(index, row, self.predict(row)))
        })
    }

    /// In multiply-adds. Most of it is waiting on branches that were guessed wrong.
    pub fn work_per_row(&self) -> usize {
        const TREE_WORK: usize = 32;
        TREE_WORK * self.joint.len()
    }

    pub fn predict(&self, row: Row<'_>) -> Prediction {
        let value_of = |column| row.value(column);
        let mut total = self.steps.scorer.base + FixedTree::sum(&self.joint, value_of);
        self.steps.scorer.for_each_stored(row, |place, term, value| {
            total += if value.is_nan() {
                self.missing_units[place]
            } else {
                term.units[term.cell(value)]
            };
        });
        let Prediction { score, margin } = self.units().prediction(total, || {
            let leaves = self.trees.iter().map(|tree| tree.leaves[tree.leaf(value_of)]);
            leaves.chain([self.intercept()]).collect()
        });
        Prediction { score, margin: margin - self.score_error() }
    }

    /// That of the setup, in fixed point and rounded up.
    pub fn score_error(&self) -> i128 {
        match self.setup.score_error {
            0.0 => 0,
            // No score is as large as the cap.
            error => self.units().fixed.units(error).min(1 << 124) + 1,
        }
    }
}

/// The sum of some `trees` of one `column`, less its value `at_zero`.
fn term(column: usize, trees: &[FixedTree], at_zero: i128, units: Units) -> Term {
    // Each threshold, with the rise of one tree there.
    let mut rises = Vec::new();
    for own in trees {
        let start = rises.len();
        let thresholds = own.tree.splits.iter().flat_map(Split::thresholds);
        rises.extend(thresholds.filter(|own| own.is_finite()).map(|threshold| (threshold, 0)));
        sort_by_key(&mut rises[start..], |&(threshold, _)| threshold);
        let at = |value: f64| own.leaves[own.tree.leaf(|_| value)];
        let mut before = at(f64::NEG_INFINITY);
        for (threshold, rise) in &mut rises[start..] {
            *rise = at(*threshold) - before;
            before += *rise;
        }
    }
    sort_by_key(&mut rises, |&(threshold, _)| threshold);

    let mut total = FixedTree::sum(trees, |_| f64::NEG_INFINITY) - at_zero;
    let (mut thresholds, mut cells) = (Vec::new(), vec![total]);
    for together in rises.chunk_by(|(a, _), (b, _)| a == b) {
        total += together.iter().map(|(_, rise)| rise).sum::<i128>();
        thresholds.push(together[0].0);
        cells.push(total);
    }
    let values = cells.iter().map(|&cell| units.fixed.float(cell)).collect();
    Term { column, thresholds, values, units: cells }
}
