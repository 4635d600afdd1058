//! Converts the result of training, which is either an additive model or boosted rules, to a
//! [`RobustTrees`].

use super::binned_rule::{BinnedCondition, BinnedEnsemble, BinnedRule};
use crate::data::{ClassIndex, Label, class_sign};
use crate::error::Result;
use crate::estimator::binning::DesignMatrix;
use crate::estimator::{Task, Trainable};
use crate::models::additive::fit::{AdditiveSolution, Stump};
use crate::models::pairwise::PAIR_LABELS;
use crate::models::trees::forest::{Forest, ForestMetadata};
use crate::models::trees::model::RobustTrees;
use crate::models::trees::rule::{Condition, Rule};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;

/// A two-class ensemble whose labels are class indices, so that training is compiled once per float
/// type rather than once per label type.
pub(super) type IndexedTrees<F> = RobustTrees<F, ClassIndex>;

/// Converts each step of an additive model to a rule with one condition.
pub(super) fn model_from_additive<F: Float>(
    task: &Task<'_>,
    solution: &AdditiveSolution,
) -> Result<IndexedTrees<F>> {
    // `values` holds the scores below and above the threshold. One of them is 0, and the rule
    // covers the other side.
    let rule = |&Stump { column, threshold, values, variance, has_missing_values }: &Stump| {
        let is_high = values[0] == 0.0;
        let value = values[usize::from(is_high)];
        let condition = threshold_condition(column, threshold, is_high, has_missing_values);
        (Rule::new([condition], value), value.abs() * variance)
    };
    to_model(task, solution.stumps.iter().map(rule).collect(), solution.intercept)
}

/// Converts an `ensemble` that was boosted on `design`.
pub(super) fn model_from_ensemble<F: Float>(
    task: &Task<'_>,
    ensemble: &BinnedEnsemble,
    design: &DesignMatrix<'_>,
) -> Result<IndexedTrees<F>> {
    let rules = ensemble.rules.iter().map(|rule| (to_rule(rule, design), rule.importance()));
    to_model(task, rules.collect(), ensemble.intercept)
}

/// Builds the model from `rules` and their importances, with the most important rule first. Values
/// are rounded to `F`; the thresholds are representable in `F` already.
fn to_model<F: Float>(
    task: &Task<'_>,
    mut rules: Vec<(Rule<f64>, f64)>,
    intercept: f64,
) -> Result<IndexedTrees<F>> {
    sort_by_key(&mut rules, |(_, importance)| -importance);
    let trees = rules.iter().map(|(rule, _)| rule.to_tree(task.attacker.n_columns)?.cast::<F>());
    let (trees, intercept) = (trees.collect::<Result<_>>()?, F::nearest(intercept).widen());
    let forest = Forest::new(trees, intercept, task.attacker.clone(), ForestMetadata::default())?;
    RobustTrees::new(forest, PAIR_LABELS)
}

/// Converts a rule on bins to a rule on the table's columns and thresholds.
fn to_rule(rule: &BinnedRule, design: &DesignMatrix<'_>) -> Rule<f64> {
    let to_condition = |&condition: &BinnedCondition| {
        let column = &design.columns[condition.column];
        let is_high = rule.requires_high_side(design, condition);
        threshold_condition(
            column.index,
            column.steps[condition.step].threshold,
            is_high,
            column.has_missing_values(),
        )
    };
    Rule::new(Vec::from_iter(rule.conditions.iter().map(to_condition)), rule.value())
}

/// The condition `x ≥ threshold` if `is_high`, and otherwise `x < threshold`.
///
/// Training treats a missing value as lower than every threshold, so it satisfies `x < threshold`.
/// If the column had no missing values in training, a missing value satisfies neither condition.
fn threshold_condition(
    column: usize,
    threshold: f64,
    is_high: bool,
    has_missing_values: bool,
) -> Condition<f64> {
    match is_high {
        true => Condition::at_least(column, threshold),
        false => Condition { missing: has_missing_values, ..Condition::below(column, threshold) },
    }
}

impl<F: Float, L: Label> Trainable for RobustTrees<F, L> {
    fn constant(&self, class: usize) -> Result<Self> {
        Ok(self.with_forest(Forest::new(
            Vec::new(),
            class_sign(class),
            self.forest().attacker().clone(),
            ForestMetadata::default(),
        )?))
    }
}
