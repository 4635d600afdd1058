//! Converts the result of training, which is either an additive model or boosted rules, to a
//! [`RobustTrees`].

use super::binned_rule::{BinnedCondition, BinnedRule};
use super::booster::Booster;
use crate::classifier::Convergence;
use crate::data::{ClassIndex, Label, class_sign};
use crate::error::Result;
use crate::estimator::binning::{DesignMatrix, RowOrder};
use crate::estimator::{Fallback, Task, Trainable, Trained};
use crate::models::additive::fit::{self as additive, Stump};
use crate::models::pairwise::PAIR_LABELS;
use crate::models::trees::forest::{Forest, ForestMetadata};
use crate::models::trees::model::RobustTrees;
use crate::models::trees::rule::{Condition, Rule};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::solver::StopReason;

/// A bound on the rounding error of a margin update, relative to the sum of the absolute changes of
/// the rules' coefficients. Boosting updates the margins in `f32`, for about 32 rules at a time.
const RELATIVE_ROUNDING_ERROR: f64 = 32.0 * f32::EPSILON as f64;
/// The search budget (the limit on branch-and-bound work per row) for certifying the training rows
/// in the fit report. It is small, so that verification does not slow training down.
const REPORT_SEARCH_BUDGET: usize = 1 << 14;

/// The trained rules in `f64`, before they are rounded to the model's float type.
pub(super) struct TreesSolution {
    /// Each rule with its importance, `|value|·p·(1 − p)` for a rule that matches a fraction `p` of
    /// the rows. That is half the mean absolute deviation of its output.
    pub rules: Vec<(Rule<f64>, f64)>,
    intercept: f64,
    /// The indices of the training rows that training did not prove robust. `None` if it proved
    /// nothing about any row.
    uncertified_rows: Option<Vec<usize>>,
    convergence: Convergence,
}

impl TreesSolution {
    /// Converts each step of an additive model to a rule with one condition.
    pub fn from_additive(fitted: additive::AdditiveSolution) -> Self {
        let additive::AdditiveSolution { stumps, intercept, uncertified_rows, convergence } =
            fitted;
        // `values` holds the scores below and above the threshold. One of them is 0, and the rule
        // covers the other side.
        let rule = |Stump { column, threshold, values, variance, has_missing_values }| {
            let is_high = values[0] == 0.0;
            let value = values[usize::from(is_high)];
            (
                Rule::new(
                    [threshold_condition(column, threshold, is_high, has_missing_values)],
                    value,
                ),
                value.abs() * variance,
            )
        };
        Self {
            rules: stumps.into_iter().map(rule).collect(),
            intercept,
            uncertified_rows,
            convergence,
        }
    }

    /// Takes the current rules of `booster`. `order` maps the booster's rows to the rows of the
    /// table, and `rounds` is the number of iterations to report.
    pub fn from_booster(booster: &Booster, order: &RowOrder, rounds: usize) -> Self {
        let design = &booster.margins.design;
        let rounding_error = RELATIVE_ROUNDING_ERROR * booster.total_change;
        let rows = order.rows.iter().zip(booster.margins.iter());
        Self {
            rules: booster
                .rules
                .iter()
                .map(|rule| (to_rule(rule, design), rule.importance()))
                .collect(),
            intercept: booster.intercept,
            uncertified_rows: Some(
                rows.filter(|&(_, margin)| margin <= rounding_error).map(|(&row, _)| row).collect(),
            ),
            convergence: Convergence {
                bandwidth: None,
                objective: booster.objective(),
                iterations: rounds,
                stop: StopReason::Completed,
            },
        }
    }

    /// The column of every condition of every rule, with repeats.
    pub fn columns(&self) -> Vec<usize> {
        self.rules
            .iter()
            .flat_map(|(rule, _)| &rule.conditions)
            .map(|condition| condition.column)
            .collect()
    }

    /// Builds the model, with the most important rules first and a search budget of
    /// [`REPORT_SEARCH_BUDGET`]. Values are rounded to `F`; the thresholds are representable in `F`
    /// already.
    pub fn to_model<F: Float>(&self, task: &Task<'_>) -> Result<RobustTrees<F, ClassIndex>> {
        let mut rules: Vec<_> = self.rules.iter().collect();
        sort_by_key(&mut rules, |(_, importance)| -importance);
        let trees =
            rules.iter().map(|(rule, _)| rule.to_tree(task.attacker.n_columns)?.cast::<F>());
        let (trees, intercept) =
            (trees.collect::<Result<_>>()?, F::nearest(self.intercept).widen());
        let forest =
            Forest::new(trees, intercept, task.attacker.clone(), ForestMetadata::default())?;
        Ok(RobustTrees::new(forest, PAIR_LABELS)?.with_search_budget(REPORT_SEARCH_BUDGET))
    }

    /// Builds the model, certifies the training rows and attaches the fit report. Returns a
    /// constant model instead if always predicting the majority class is no worse.
    pub fn into_trained<F: Float>(
        self,
        task: &Task<'_>,
    ) -> Result<Trained<RobustTrees<F, ClassIndex>>> {
        let uncertified = self.uncertified_rows.as_deref();
        task.finalise(self.to_model(task)?, self.convergence, uncertified, Fallback::MajorityClass)
    }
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
    Rule::new(
        Vec::from_iter(rule.conditions.iter().map(to_condition)),
        rule.sign * rule.coefficient,
    )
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
