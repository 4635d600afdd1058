//! [`RuleSum`], the form in which additive models and tree ensembles enter an export.

use crate::data::Label;
use crate::models::additive::RobustAdditive;
use crate::models::trees::{Condition, RobustTrees, Rule};
use crate::numeric::fixed::FixedPoint;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::vector::largest_magnitude;

/// The most partial sums that [`RuleSum::can_cancel`] computes.
const MAX_PARTIAL_SUMS: usize = 1 << 17;

/// A two-class score: the intercept, plus the value of each rule that a row matches.
pub(super) struct RuleSum {
    pub rules: Vec<Rule<f64>>,
    pub intercept: f64,
}

impl RuleSum {
    /// Has one rule for each interval of each step function.
    pub fn from_additive<F: Float>(model: &RobustAdditive<F, impl Label>) -> Self {
        let mut rules = Vec::new();
        for function in model.steps() {
            let thresholds = widen_all(function.thresholds());
            let ends = [&[f64::NEG_INFINITY], &thresholds[..], &[f64::INFINITY]].concat();
            for (ends, value) in ends.windows(2).zip(function.values()) {
                let interval =
                    Condition { high: ends[1], ..Condition::at_least(function.column(), ends[0]) };
                rules.push(Rule::new([interval], value.widen()));
            }
        }
        rules.retain(|rule| rule.value != 0.0);
        Self { rules, intercept: model.intercept().widen() }
    }

    pub fn from_trees<F: Float>(model: &RobustTrees<F, impl Label>) -> Self {
        Self { rules: model.rules_as(), intercept: model.intercept().widen() }
    }

    /// Whether the intercept and the values of some rules are found to add up to exactly 0, as
    /// happens with votes and with round numbers in hand-written rules.
    ///
    /// This is the subset-sum problem, so the search is limited. It finishes if there are few rules
    /// or few distinct sums, and those are the models in which values cancel.
    pub fn can_cancel(&self) -> bool {
        let values = Vec::from_iter(self.rules.iter().map(|rule| rule.value));
        let largest = largest_magnitude(&values).max(self.intercept.abs());
        let fixed = FixedPoint::new(largest, values.len() + 1);
        let (mut sums, mut n_computed) = (vec![fixed.to_units(self.intercept)], 0);
        for units in values.into_iter().map(|value| fixed.to_units(value)) {
            n_computed += sums.len();
            if sums.contains(&0) || n_computed > MAX_PARTIAL_SUMS {
                break;
            }
            sums.extend(Vec::from_iter(sums.iter().map(|sum| sum + units)));
            sums.sort_unstable();
            sums.dedup();
        }
        sums.contains(&0)
    }
}
