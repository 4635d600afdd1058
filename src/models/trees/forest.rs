//! The internal representation of a tree ensemble, and prediction with it.
//!
//! Leaf values are summed in 128-bit fixed point, so the sign of a score does not depend on
//! floating-point rounding. For certification the trees are divided into two parts. Trees that test
//! a single numeric column are merged into an additive model, with one step function per column.
//! The others are kept as trees. They are called *multi-column* trees, although they include trees
//! that test just one categorical column.

use std::collections::BTreeMap;

use super::rule_index::{RuleIndex, TreeState};
use super::tree::{Tree, TreeSplit};
use crate::data::{ClassIndex, POSITIVE, Row, Rows};
use crate::error::{Result, check};
use crate::models::additive::{
    AdditiveCertifier, AdditiveTerm, FixedPointPrediction, FixedPointScorer, ScoreScale,
};
use crate::numeric::order::{group_by_column, sort_by_key};
use crate::threat::Attacker;

/// A tree ensemble, together with the threat model under which it is certified.
#[derive(Debug)]
pub(crate) struct Forest {
    /// All the trees, in their original order.
    pub trees: Vec<Tree>,
    pub metadata: ForestMetadata,
    /// The additive part: the intercept, the constant trees and the trees that test a single
    /// numeric column.
    pub additive: AdditiveCertifier,
    /// For each step function of `additive`, its value for a missing input minus its value at 0, in
    /// fixed point.
    missing_contributions: Vec<i128>,
    /// The trees that test several columns or a categorical column. The first `n_walked` are not
    /// rules, so a prediction has to walk them.
    pub(super) multi_column: Vec<FixedPointTree>,
    n_walked: usize,
    pub(super) rule_index: RuleIndex,
    /// The index in `trees` and the fixed-point value of each multi-column tree that is a rule.
    multi_column_rules: Vec<(usize, i128)>,
    /// The columns that any tree tests, in increasing order.
    pub columns: Vec<usize>,
}

/// Properties of an ensemble that its trees do not record.
#[derive(Clone, Debug, Default)]
pub(crate) struct ForestMetadata {
    /// Maps each categorical column to the names of its levels (its possible values). A column's
    /// list is empty if the names are unknown.
    pub categories: BTreeMap<usize, Vec<String>>,
    /// For an imported model, an upper bound on the difference between the original library's score
    /// and the exact sum of the leaf values. It is 0 for other models.
    pub score_error: f64,
}

/// A tree with a copy of its leaf values in fixed point.
#[derive(Debug)]
pub(super) struct FixedPointTree {
    pub tree: Tree,
    pub leaves: Vec<i128>,
}

impl FixedPointTree {
    pub fn new(tree: Tree, scale: ScoreScale) -> Self {
        Self { leaves: tree.leaves.iter().map(|&leaf| scale.fixed.to_units(leaf)).collect(), tree }
    }

    /// The value of `leaf`, signed so that higher is worse for a row of `class`.
    #[inline(always)]
    pub fn adversarial_score(&self, class: usize, leaf: usize) -> i128 {
        if class == POSITIVE { -self.leaves[leaf] } else { self.leaves[leaf] }
    }

    /// The sum of `trees` for a row whose values are given by `value_of(column)`.
    #[inline(always)]
    fn sum(trees: &[Self], value_of: impl Fn(usize) -> f64 + Copy) -> i128 {
        trees.iter().map(|fixed_tree| fixed_tree.leaves[fixed_tree.tree.leaf_index(value_of)]).sum()
    }
}

impl Forest {
    /// Builds the ensemble. Every column that the trees test must be below `attacker.n_columns`.
    pub fn new(
        trees: Vec<Tree>,
        intercept: f64,
        attacker: Attacker,
        metadata: ForestMetadata,
    ) -> Result<Self> {
        check::that(intercept.is_finite(), "the intercept", "finite", intercept)?;
        let leaves = trees.iter().flat_map(|tree| &tree.leaves);
        let scale =
            ScoreScale::new(&Vec::from_iter(leaves.chain([&intercept]).copied()), trees.len() + 1);

        let splits = trees.iter().flat_map(|tree| &tree.splits);
        let mut columns: Vec<usize> = splits.map(|split| split.column()).collect();
        columns.sort_unstable();
        columns.dedup();
        let is_categorical = |column| metadata.categories.contains_key(&column);
        let rule_index = RuleIndex::new(&trees, &columns, is_categorical);

        let mut zero_row_total = scale.fixed.to_units(intercept);
        let (mut multi_column, mut rule_trees, mut multi_column_rules) = (vec![], vec![], vec![]);
        let mut single_column = Vec::new();
        for (index, tree) in trees.iter().enumerate() {
            let fixed_tree = FixedPointTree::new(tree.clone(), scale);
            match (tree.splits.first(), rule_index.rule_values[index]) {
                (None, _) => zero_row_total += fixed_tree.leaves[0],
                (Some(root), _) if !tree.is_multi_column() && !is_categorical(root.column()) => {
                    single_column.push((root.column(), fixed_tree))
                }
                (Some(_), None) => multi_column.push(fixed_tree),
                (Some(_), Some(value)) => {
                    multi_column_rules.push((index, scale.fixed.to_units(value)));
                    rule_trees.push(fixed_tree);
                }
            }
        }
        let n_walked = multi_column.len();
        multi_column.extend(rule_trees);
        let (mut terms, mut missing_contributions) = (Vec::new(), Vec::new());
        let by_column = group_by_column(single_column);
        for &(column, ref trees) in &by_column {
            let at_zero = FixedPointTree::sum(trees, |_| 0.0);
            zero_row_total += at_zero;
            terms.push(step_function(column, trees, at_zero, scale));
            missing_contributions.push(FixedPointTree::sum(trees, |_| f64::NAN) - at_zero);
        }

        let additive = AdditiveCertifier::new(
            FixedPointScorer::from_terms(terms, intercept, scale, zero_row_total),
            attacker,
        )?;
        Ok(Self {
            trees,
            metadata,
            additive,
            missing_contributions,
            multi_column,
            n_walked,
            rule_index,
            multi_column_rules,
            columns,
        })
    }

    /// A copy of the ensemble with a different intercept and metadata.
    pub fn with_intercept_and_metadata(
        &self,
        intercept: f64,
        metadata: ForestMetadata,
    ) -> Result<Self> {
        Self::new(self.trees.clone(), intercept, self.attacker().clone(), metadata)
    }

    /// A copy of the metadata in which `column` is categorical, with these names for its levels.
    pub fn metadata_with_categories(
        &self,
        column: usize,
        levels: impl IntoIterator<Item: Into<String>>,
    ) -> Result<ForestMetadata> {
        TreeSplit::check_column(column, self.attacker().n_columns)?;
        let mut metadata = self.metadata.clone();
        metadata.categories.insert(column, levels.into_iter().map(Into::into).collect());
        Ok(metadata)
    }

    #[inline]
    pub fn is_categorical(&self, column: usize) -> bool {
        self.metadata.categories.contains_key(&column)
    }

    pub fn attacker(&self) -> &Attacker {
        &self.additive.attacker
    }

    pub fn intercept(&self) -> f64 {
        self.additive.scorer.intercept
    }

    /// The conversion between real scores and this ensemble's fixed point.
    pub fn score_scale(&self) -> ScoreScale {
        self.additive.scorer.scale
    }

    pub fn scores(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        self.map_predictions(rows, |_, _, prediction| prediction.score)
    }

    pub fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.map_predictions(rows, |_, _, prediction| prediction.class())
    }

    /// Returns `map(index, row, prediction)` for each row, or an error if a row has an infinite
    /// value.
    pub fn map_predictions<T: Send>(
        &self,
        rows: &dyn Rows,
        map: impl Fn(usize, Row<'_>, FixedPointPrediction) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.map_costly_predictions(rows, self.work_per_row(), map)
    }

    /// [`Self::map_predictions`] for a `map` that takes about `work` multiply-adds for each row.
    pub fn map_costly_predictions<T: Send>(
        &self,
        rows: &dyn Rows,
        work: usize,
        map: impl Fn(usize, Row<'_>, FixedPointPrediction) -> T + Sync,
    ) -> Result<Vec<T>> {
        // On a sparse row, every split searches for its column. A dense copy is faster, unless the
        // row is so wide that filling the copy takes longer than the trees do.
        let is_copy_faster = rows.n_columns() <= self.work_per_row();
        rows.try_map_costly_rows(work, |index, row| {
            row.check_not_infinite(index)?;
            let copy =
                (row.columns.is_some() && is_copy_faster).then(|| row.to_dense(rows.n_columns()));
            let row = copy.as_deref().map_or(row, |values| Row { columns: None, values });
            Ok(map(index, row, self.predict(row)))
        })
    }

    /// The approximate time to predict one row, in multiply-adds. Most of it is due to branch
    /// mispredictions.
    pub fn work_per_row(&self) -> usize {
        const TREE_WORK: usize = 32;
        TREE_WORK * self.multi_column.len()
    }

    /// The score of `row`, and its margin, which is a lower bound on `|score|` in fixed point. For
    /// an imported model, [`Self::score_error`] is subtracted from the margin.
    pub fn predict(&self, row: Row<'_>) -> FixedPointPrediction {
        let value_of = |column| row.value(column);
        let mut total = self.additive.scorer.zero_row_total + self.multi_column_sum(value_of);
        self.additive.scorer.for_each_stored(row, |term_index, term, value| {
            total += if value.is_nan() {
                self.missing_contributions[term_index]
            } else {
                term.fixed_values[term.interval(value)]
            };
        });
        // The closure supplies the terms for an exact sum, which is needed only for a score near 0.
        let FixedPointPrediction { score, margin } = self.score_scale().prediction(total, || {
            let leaves = self.trees.iter().map(|tree| tree.leaves[tree.leaf_index(value_of)]);
            leaves.chain([self.intercept()]).collect()
        });
        FixedPointPrediction { score, margin: margin - self.score_error() }
    }

    /// The sum of the multi-column trees for a row whose values are given by `value_of(column)`.
    fn multi_column_sum(&self, value_of: impl Fn(usize) -> f64 + Copy) -> i128 {
        let mut total = FixedPointTree::sum(&self.multi_column[..self.n_walked], value_of);
        if !self.multi_column_rules.is_empty() {
            let states = self.rule_index.states(value_of);
            for &(index, value) in &self.multi_column_rules {
                // The mask has all bits set or none. It avoids an unpredictable branch.
                total += value & -i128::from(states[index] == TreeState::HOLDS);
            }
        }
        total
    }

    /// [`ForestMetadata::score_error`] in fixed point, rounded up.
    pub fn score_error(&self) -> i128 {
        match self.metadata.score_error {
            0.0 => 0,
            // The cap prevents overflow, and still exceeds every possible score.
            error => self.score_scale().fixed.to_units(error).min(1 << 124) + 1,
        }
    }
}

/// Merges `trees`, which all test only `column`, into one step function. Their sum at 0, `at_zero`,
/// is subtracted from its values.
fn step_function(
    column: usize,
    trees: &[FixedPointTree],
    at_zero: i128,
    scale: ScoreScale,
) -> AdditiveTerm {
    // Each threshold of each tree, with the change in that tree's value at the threshold.
    let mut jumps = Vec::new();
    for fixed_tree in trees {
        let start = jumps.len();
        let thresholds = fixed_tree.tree.splits.iter().flat_map(TreeSplit::thresholds);
        jumps.extend(
            thresholds.filter(|threshold| threshold.is_finite()).map(|threshold| (threshold, 0)),
        );
        sort_by_key(&mut jumps[start..], |&(threshold, _)| threshold);
        let leaf_at = |value: f64| fixed_tree.leaves[fixed_tree.tree.leaf_index(|_| value)];
        let mut previous_leaf = leaf_at(f64::NEG_INFINITY);
        for (threshold, jump) in &mut jumps[start..] {
            *jump = leaf_at(*threshold) - previous_leaf;
            previous_leaf += *jump;
        }
    }
    sort_by_key(&mut jumps, |&(threshold, _)| threshold);

    let mut total = FixedPointTree::sum(trees, |_| f64::NEG_INFINITY) - at_zero;
    let (mut thresholds, mut fixed_values) = (Vec::new(), vec![total]);
    for same_threshold in jumps.chunk_by(|(a, _), (b, _)| a == b) {
        total += same_threshold.iter().map(|(_, jump)| jump).sum::<i128>();
        thresholds.push(same_threshold[0].0);
        fixed_values.push(total);
    }
    let values =
        fixed_values.iter().map(|&fixed_value| scale.fixed.to_float(fixed_value)).collect();
    AdditiveTerm { column, thresholds, values, fixed_values }
}
