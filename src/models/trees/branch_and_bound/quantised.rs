//! A tree ensemble with its leaf values quantised to 64-bit integers, for branch and bound.
//!
//! It is built once per model and shared by the searches of all rows. The searches work with the
//! *adversarial score*: the quantised score for a negative row, and minus that score for a positive
//! row. Quantisation makes that score slightly inexact, so this file also gives the adversarial
//! scores at which a tie (a true score of 0) or a misclassification is possible or certain.

use std::collections::BTreeMap;
use std::ops::Range;

use super::objective::AttackObjective;
use crate::classifier::Interval;
use crate::data::{POSITIVE, class_sign};
use crate::models::trees::forest::Forest;
use crate::models::trees::rule_index::TreeState;
use crate::models::trees::tree::TreeSplit;

/// A [`Forest`] in 64-bit fixed point. The column of each split is renumbered to its index in
/// `Forest::columns`, the list of columns that the trees test.
#[derive(Debug)]
pub(in crate::models::trees) struct QuantisedForest {
    pub(super) trees: Vec<QuantisedTree>,
    /// For each tree, the value of its non-zero leaf if it is a rule, and otherwise 0.
    rule_values: Vec<i64>,
    intercept: i64,
    /// For each tested column, its *search variable*: the column or one-hot group to which the
    /// search assigns a value. A search variable is identified by the index of its first tested
    /// column, so a column outside any group maps to itself.
    pub(super) variable_of_column: Vec<usize>,
    /// The cap on a Lagrange multiplier (dual) in the search's bound. It exceeds any difference of
    /// scores, so it acts as infinity, yet one such value for each tree node can be summed without
    /// overflow.
    pub(super) max_dual: i64,
    /// An upper bound on the error of a quantised score. It holds relative to the exact sum of the
    /// leaves and, for an imported model, relative to the score that the original library computes.
    tolerance: i64,
    /// The part of `tolerance` that is due to quantisation.
    rounding_error: i64,
    /// The real score that the integer 1 represents.
    unit: f64,
}

/// A tree with renumbered columns and integer leaf values.
#[derive(Debug)]
pub(super) struct QuantisedTree {
    pub splits: Vec<TreeSplit>,
    pub leaves: Vec<i64>,
}

impl QuantisedForest {
    pub fn new(forest: &Forest) -> Self {
        let Forest { trees, columns, .. } = forest;
        let n_nodes: usize = trees.iter().map(|tree| tree.splits.len() + 1).sum();
        // One `max_dual` for each node sums to at most 2⁵⁸, well within an `i64`. The limit of 2⁵⁰
        // keeps the search's budget penalties, which are `f64` products of at most `max_dual`,
        // accurate to less than 1.
        let max_dual = ((1 << 58) / (n_nodes as i64 + 1)).min(1 << 50);

        let fixed_point = forest.score_scale().fixed;
        let intercept = [forest.intercept()];
        let terms = || trees.iter().map(|tree| &tree.leaves[..]).chain([&intercept[..]]);
        let largest =
            |leaves: &[f64]| leaves.iter().map(|&leaf| fixed_point.to_units(leaf).abs()).max();
        let max_score: i128 = terms().filter_map(largest).sum();
        // Drop enough low bits that `max_score` is at most about an eighth of `max_dual`.
        let shift = (max_score + 1).ilog2().saturating_sub(max_dual.ilog2() - 4);
        let quantise = |value: f64| (fixed_point.to_units(value) >> shift) as i64;
        let is_exact =
            |&value: &f64| fixed_point.to_float(i128::from(quantise(value)) << shift) == value;
        // Each tree and the intercept are rounded twice, by `to_units` and by the shift, and each
        // rounding errs by less than 1.
        let rounding_error =
            if terms().flatten().all(is_exact) { 0 } else { 2 * (trees.len() as i64 + 1) };
        // For an imported model, how far the original library's score may be from the exact sum.
        let import_error =
            (forest.score_error() as u128).div_ceil(1 << shift).min(max_dual as u128) as i64;

        let renumber = |split: &TreeSplit| {
            split.with_column(columns.partition_point(|&column| column < split.column()))
        };
        let mut first_of_group = BTreeMap::new();
        let variable_of = |(index, &column): (usize, &usize)| {
            let group = forest.attacker().column(column).group();
            group.map_or(index, |group| *first_of_group.entry(group).or_insert(index))
        };
        let trees = trees.iter().map(|tree| QuantisedTree {
            splits: tree.splits.iter().map(renumber).collect(),
            leaves: tree.leaves.iter().map(|&leaf| quantise(leaf)).collect(),
        });
        let rule_values = forest.rule_index.rule_values.iter();
        Self {
            trees: trees.collect(),
            rule_values: rule_values.map(|value| value.map_or(0, quantise)).collect(),
            intercept: quantise(forest.intercept()),
            variable_of_column: columns.iter().enumerate().map(variable_of).collect(),
            max_dual,
            tolerance: rounding_error + import_error,
            rounding_error,
            unit: fixed_point.to_float(1 << shift),
        }
    }

    /// The objective of an attack on a row of `class`, if the ensemble is a two-class model.
    pub fn two_class_objective(&self, class: usize) -> AttackObjective {
        let sign = -class_sign(class) as i64;
        AttackObjective {
            constant: sign * self.intercept,
            terms: vec![(0..self.trees.len(), sign)],
        }
    }

    /// The value of `objective` for a row whose values are given by `value_of(column)`.
    pub(super) fn evaluate(
        &self,
        forest: &Forest,
        objective: &AttackObjective,
        value_of: impl Fn(usize) -> f64,
    ) -> i64 {
        let states = forest.rule_index.states(&value_of);
        let leaf = |(tree, weight): (usize, i64)| {
            weight * self.trees[tree].leaves[forest.trees[tree].leaf_index(&value_of)]
        };
        self.sum_without_walking(objective, &states)
            + objective.trees_to_walk(&states).map(leaf).sum::<i64>()
    }

    /// The constant of `objective`, plus its rules that hold according to the trees' `states`.
    pub(super) fn sum_without_walking(
        &self,
        objective: &AttackObjective,
        states: &[TreeState],
    ) -> i64 {
        let term = |(trees, weight): &(Range<usize>, i64)| {
            let rules = self.rule_values[trees.clone()].iter().zip(&states[trees.clone()]);
            // The mask has all bits set or none, which lets the compiler vectorise the sum.
            let outputs =
                rules.map(|(value, &state)| value & -i64::from(state == TreeState::HOLDS));
            weight * outputs.sum::<i64>()
        };
        objective.constant + objective.terms.iter().map(term).sum::<i64>()
    }

    /// An interval that contains the exact score of a positive row with this adversarial score.
    pub fn positive_score_interval(&self, adversarial_score: i64) -> Interval {
        let [low, high] =
            [-1, 1].map(|side| (side * self.rounding_error - adversarial_score) as f64 * self.unit);
        Interval { low, high }
    }

    /// An upper bound on the exact value of a sum of trees whose quantised value is at most
    /// `bound`.
    pub fn real_bound(&self, bound: i64) -> f64 {
        (bound + self.rounding_error) as f64 * self.unit
    }

    /// The tolerance for a quantised sum of trees whose exact value has the tolerance `error`,
    /// which may be infinite. The result is capped at a value that exceeds every such sum.
    pub fn tolerance_for(&self, error: f64) -> i64 {
        self.rounding_error + ((error / self.unit).ceil() as i64).min(self.max_dual)
    }

    /// The lowest adversarial score at which the true score may be 0. Below it, the row is certain
    /// to have a positive margin.
    pub fn possible_tie_score(&self) -> i64 {
        -self.tolerance
    }

    /// The lowest adversarial score at which the row's margin is certain to be 0 or negative.
    pub fn certain_tie_score(&self) -> i64 {
        self.tolerance
    }

    /// The lowest adversarial score at which a row of `class` is certain to be misclassified. A
    /// score of exactly 0 predicts the positive class, so a positive row needs one unit more than a
    /// tie.
    pub fn certain_flip_score(&self, class: usize) -> i64 {
        self.tolerance + i64::from(class == POSITIVE)
    }
}
