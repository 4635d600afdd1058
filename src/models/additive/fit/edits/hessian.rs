//! The attack's part of the Hessian of the additive training objective, when the attacker must
//! divide one budget among the columns.
//!
//! The attack on a row selects a fraction of each of several options (changes to a column), by
//! solving a knapsack problem that is smoothed by the penalty `smoothing·fraction²/2`. While the
//! set of selected options stays the same, the fractions are affine in the coefficients of the
//! model's steps (decision stumps). Recording the selection therefore gives exact Hessian-vector
//! products without solving the knapsack again.

use super::intervals::IntervalTable;
use super::switches::SwitchTargets;
use crate::data::class_sign;
use crate::numeric::vector::{add_scaled, dot, select};

/// A change that moves a value from interval `from` to interval `to` of a step function. The attack
/// selects a positive `fraction` of it. `cost` is the part of the budget that the full change would
/// use.
pub(super) struct SelectedOption {
    pub from: usize,
    pub to: usize,
    pub fraction: f64,
    pub cost: f64,
}

/// The solution of one row's knapsack.
#[derive(Default)]
pub(super) struct RowSelection {
    pub options: Vec<SelectedOption>,
    /// The ranges in `options` of the items (columns or one-hot groups) whose fractions sum to 1.
    pub saturated_items: Vec<std::ops::Range<usize>>,
    /// Whether the attack uses its whole budget.
    pub is_budget_tight: bool,
    /// +1 for a row of the positive class, and −1 otherwise.
    pub sign: f64,
    /// The absolute derivative of the row's weighted loss, divided by the knapsack's smoothing.
    pub curvature_weight: f64,
}

impl RowSelection {
    /// Given `changes` in the options' gains (margin reductions), returns the resulting changes in
    /// their fractions, multiplied by the smoothing. It projects `changes` onto the directions that
    /// preserve each saturated item's sum of fractions and, if the budget is tight, the total cost.
    fn project(&self, mut changes: Vec<f64>) -> Vec<f64> {
        let mut costs: Vec<f64> = self.options.iter().map(|option| option.cost).collect();
        // The loop below centres `costs` within each saturated item. If their squared norm falls
        // below this floor, only rounding error is left, and the budget adds no constraint.
        let min_squared_norm = f64::EPSILON * dot(&costs, &costs);
        for item in &self.saturated_items {
            for values in [&mut changes[item.clone()], &mut costs[item.clone()]] {
                let mean = values.iter().sum::<f64>() / values.len() as f64;
                values.iter_mut().for_each(|value| *value -= mean);
            }
        }
        let squared_norm = dot(&costs, &costs);
        if self.is_budget_tight && squared_norm > min_squared_norm {
            let component = dot(&costs, &changes) / squared_norm;
            add_scaled(&mut changes, -component, &costs);
        }
        changes
    }
}

/// The attack's part of the Hessian, on a sample of rows and a working set of steps.
pub(in crate::models::additive::fit) struct EditAttackHessian<'a> {
    pub(super) intervals: &'a IntervalTable,
    pub(super) targets: SwitchTargets,
    /// The working set: the model's steps whose coefficients the solver may change in this
    /// iteration. The vectors that the methods below return have one entry for each.
    pub(super) steps: Vec<usize>,
    /// One selection for each sampled row.
    pub(super) selections: Vec<RowSelection>,
}

impl EditAttackHessian<'_> {
    /// The attack's part of the product of the Hessian with `direction`.
    ///
    /// On entry, `scores` has the change in each row's clean score along `direction`. On return, it
    /// has the change in the attacked score times the row's second derivative. The caller
    /// multiplies that vector by the transposed design matrix to get the rest of the product.
    pub fn product(
        &self,
        direction: &[f64],
        second_derivatives: &[f64],
        scores: &mut [f64],
    ) -> Vec<f64> {
        let mut coefficients = vec![0.0; self.intervals.n_steps];
        self.steps
            .iter()
            .zip(direction)
            .for_each(|(&step, &direction)| coefficients[step] = direction);
        let mut interval_scores = self.intervals.scores(&coefficients);
        self.targets.append_changes(&mut interval_scores);
        let mut interval_gradient = vec![0.0; interval_scores.len()];
        for ((selection, score), second_derivative) in
            self.selections.iter().zip(scores).zip(second_derivatives)
        {
            let score_change =
                |option: &SelectedOption| interval_scores[option.to] - interval_scores[option.from];
            let score_changes: Vec<f64> = selection.options.iter().map(score_change).collect();
            let attack_change: f64 = selection
                .options
                .iter()
                .zip(&score_changes)
                .map(|(option, score_change)| option.fraction * score_change)
                .sum();
            *score = second_derivative * (*score + attack_change);
            for (option, projected) in
                selection.options.iter().zip(selection.project(score_changes))
            {
                let factor = *score * option.fraction + selection.curvature_weight * projected;
                interval_gradient[option.to] += factor;
                interval_gradient[option.from] -= factor;
            }
        }
        // A mixture's fractions shift towards the levels whose scores change most in its favour.
        let weights = self.target_weights();
        for (levels, _, interval) in self.targets.ties() {
            let mean = levels.iter().map(|&(level, _)| interval_scores[level]).sum::<f64>()
                / levels.len() as f64;
            for &(level, _) in levels {
                interval_gradient[level] += weights[interval] * (interval_scores[level] - mean);
            }
        }
        self.working_set_gradient(interval_gradient)
    }

    /// For each interval, the total `curvature_weight` of the changes that end in it.
    fn target_weights(&self) -> Vec<f64> {
        let mut weights = vec![0.0; self.targets.n_intervals()];
        for RowSelection { options, curvature_weight, .. } in &self.selections {
            options
                .iter()
                .for_each(|option| weights[option.to] += curvature_weight * option.fraction);
        }
        weights
    }

    /// An approximation to the attack's part of the Hessian's diagonal, for preconditioning. Each
    /// partly selected option adds its row's `curvature_weight` to the steps whose thresholds it
    /// crosses. One class's attacks cross a threshold upwards and the other's downwards, so `sign`
    /// keeps their contributions from cancelling.
    pub fn diagonal(&self) -> Vec<f64> {
        let mut interval_gradient = vec![0.0; self.targets.n_intervals()];
        for selection in &self.selections {
            for option in selection.options.iter().filter(|option| option.fraction < 1.0) {
                interval_gradient[option.to] += selection.curvature_weight * selection.sign;
                interval_gradient[option.from] -= selection.curvature_weight * selection.sign;
            }
        }
        let weights = self.target_weights();
        for (levels, class, interval) in self.targets.ties() {
            levels.iter().for_each(|&(level, _)| {
                interval_gradient[level] += weights[interval] * class_sign(class)
            });
        }
        self.working_set_gradient(interval_gradient).into_iter().map(f64::abs).collect()
    }

    /// Converts a gradient with respect to the interval scores into a gradient on the working set.
    fn working_set_gradient(&self, interval_gradient: Vec<f64>) -> Vec<f64> {
        select(
            &self.intervals.coefficient_gradient(self.targets.distribute(interval_gradient)),
            &self.steps,
        )
    }
}
