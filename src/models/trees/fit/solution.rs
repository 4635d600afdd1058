//! From an additive fit's steps or a booster's rules to a model.

use super::binned_rule::{BinnedRule, Test};
use super::booster::Booster;
use crate::classifier::Convergence;
use crate::data::{ClassIndex, Label, class_sign};
use crate::error::Result;
use crate::estimator::binning::{Design, Order};
use crate::estimator::{Fallback, Task, Trainable, Trained};
use crate::models::additive::fit::{self as additive, Stump};
use crate::models::pairwise::PAIR_LABELS;
use crate::models::trees::forest::{Forest, Setup};
use crate::models::trees::model::RobustTrees;
use crate::models::trees::rule::{Condition, Rule};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::solver::StopReason;

/// The rounding error of a sum of a batch's changes in `f32`, as a share of their sizes.
const BATCH_ROUNDING: f64 = 32.0 * f32::EPSILON as f64;
/// The search budget for the training rows, which must not make a fit slow.
const REPORT_BUDGET: usize = 1 << 14;

pub(super) struct Solution {
    /// Each with its importance.
    pub rules: Vec<(Rule<f64>, f64)>,
    intercept: f64,
    /// The table's rows that training could not show to be robust.
    doubtful_rows: Option<Vec<usize>>,
    convergence: Convergence,
}

impl Solution {
    pub fn of_steps(steps: additive::Solution) -> Self {
        let additive::Solution { stumps, intercept, doubtful_rows, convergence } = steps;
        let rule = |Stump { column, threshold, values, variance, has_missing_values }| {
            let is_high = values[0] == 0.0;
            let value = values[usize::from(is_high)];
            (
                Rule::new([condition(column, threshold, is_high, has_missing_values)], value),
                value.abs() * variance,
            )
        };
        Self {
            rules: stumps.into_iter().map(rule).collect(),
            intercept,
            doubtful_rows,
            convergence,
        }
    }

    /// The booster's rows are in that `order`. Its last run had so many `rounds`.
    pub fn of_rules(booster: &Booster, order: &Order, rounds: usize) -> Self {
        let design = &booster.margins.design;
        let rounding_error = BATCH_ROUNDING * booster.distance_moved;
        let rows = order.rows.iter().zip(booster.margins.all());
        Self {
            rules: booster
                .rules
                .iter()
                .map(|rule| (unbinned(rule, design), rule.importance()))
                .collect(),
            intercept: booster.intercept,
            doubtful_rows: Some(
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

    /// Each column, once for each test of it.
    pub fn columns(&self) -> Vec<usize> {
        self.rules.iter().flat_map(|(rule, _)| &rule.conditions).map(|test| test.column).collect()
    }

    /// Rounds to `F`, whose values the thresholds are already. It has the fit's search budget.
    pub fn model<F: Float>(&self, task: &Task<'_>) -> Result<RobustTrees<F, ClassIndex>> {
        let mut rules: Vec<_> = self.rules.iter().collect();
        sort_by_key(&mut rules, |(_, importance)| -importance);
        let trees =
            rules.iter().map(|(rule, _)| rule.to_tree(task.attacker.n_columns)?.cast::<F>());
        let (trees, intercept) =
            (trees.collect::<Result<_>>()?, F::nearest(self.intercept).widen());
        let forest = Forest::new(trees, intercept, task.attacker.clone(), Setup::default())?;
        Ok(RobustTrees::new(forest, PAIR_LABELS)?.with_search_budget(REPORT_BUDGET))
    }

    pub fn conclude<F: Float>(
        self,
        task: &Task<'_>,
    ) -> Result<Trained<RobustTrees<F, ClassIndex>>> {
        let doubtful = self.doubtful_rows.as_deref();
        task.conclude(self.model(task)?, self.convergence, doubtful, Fallback::MajorityClass)
    }
}

fn unbinned(rule: &BinnedRule, design: &Design<'_>) -> Rule<f64> {
    let of_test = |&test: &Test| {
        let column = &design.columns[test.column];
        let is_high = rule.wants_passing(design, test);
        condition(
            column.index,
            column.steps[test.step].threshold,
            is_high,
            column.has_missing_values(),
        )
    };
    Rule::new(Vec::from_iter(rule.tests.iter().map(of_test)), rule.sign * rule.height)
}

/// In training, a missing value lies below every threshold. In a column that had none, it passes
/// no test.
fn condition(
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
            Setup::default(),
        )?))
    }
}
