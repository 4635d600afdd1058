//! The costs and limits of an attacker's changes, for training a linear model against a *budget of
//! edits*. Edits are bounded changes to single columns whose costs add up, such as adding `k` words
//! to a message. All costs are fractions of the budget, and none depends on the weights.

use crate::numeric::order::median;
use crate::numeric::vector::power;
use crate::threat::{Attacker, BUDGET_SLACK_FACTOR, OneHotColumns};

/// The width, in units of the score, over which the attacker's choice of edit is smoothed. With a
/// budget of one edit, edits whose effects on the score differ by less than this value share the
/// budget. With `k` edits, the corresponding width is `EDIT_SMOOTHING / √k`.
const EDIT_SMOOTHING: f64 = 0.12;

/// The costs of changing the rows of one class.
pub(crate) struct EditCosts<'a> {
    pub attacker: &'a Attacker,
    pub class: usize,
    /// The exponent of the ℓp norm. An integer change of size `s` costs `(s / radius)ᵖ`, where
    /// `radius` is the largest size of an attack on this class.
    p: f64,
    /// For each column, the cost of changing its value by 1, or of switching its one-hot group to
    /// another *level* (another column of the group). Infinite if the column is frozen or one such
    /// integer change exceeds the budget.
    pub unit_costs: Vec<f64>,
    /// For each column, the distance that the whole budget buys, `1 / unit_cost`, as
    /// `[decrease, increase]`. It is 0 if that direction is forbidden or the column is in a one-hot
    /// group.
    pub changes_per_budget: Vec<[f64; 2]>,
    /// The largest fraction of the budget that can be spent on a `[decrease, increase]` in the
    /// all-zero row. There is one entry for each column, followed by one for each one-hot group.
    pub zero_row_capacities: Vec<[f64; 2]>,
    /// About how many columns the budget can move across their whole range, judged by the median
    /// cost of doing so. It is at least 1.
    pub n_edits: f64,
    /// The largest number of stored entries in any row.
    pub max_row_entries: usize,
}

impl<'a> EditCosts<'a> {
    /// Returns the costs for `class`, or `None` if its rows cannot be changed or the attack is not
    /// a budget of edits.
    pub fn new(
        attacker: &'a Attacker,
        class: usize,
        eps: f64,
        max_row_entries: usize,
    ) -> Option<Self> {
        let (radius, p) = (eps * attacker.budget(class), attacker.additive_cost_exponent(eps)?);
        let columns = 0..attacker.n_columns;
        // `increment` is the size of one integer change, and `None` for a continuous column.
        let cost = |column: usize| match attacker.increment(column) {
            _ if attacker.column(column).is_frozen() => f64::INFINITY,
            Some(increment) if increment > radius * BUDGET_SLACK_FACTOR => f64::INFINITY,
            Some(increment) => power(increment / radius, p).min(1.0),
            None => (attacker.column(column).scale * radius).recip(),
        };
        let mut unit_costs: Vec<f64> = columns.clone().map(cost).collect();

        let movable: Vec<usize> =
            columns.filter(|&column| unit_costs[column].is_finite()).collect();
        let has_equal_edits = attacker.edit_increment(movable.iter().copied()).is_some();
        if has_equal_edits {
            // The budget left after the last whole edit is unusable. Round the cost up so that a
            // whole number of edits uses the budget exactly.
            movable.iter().for_each(|&column| {
                unit_costs[column] = (BUDGET_SLACK_FACTOR / unit_costs[column]).floor().recip()
            });
        }

        let full_range_cost = |&column: &usize| {
            let constraints = attacker.column(column);
            (unit_costs[column] * (constraints.high - constraints.low)).min(1.0)
        };
        let mut range_costs: Vec<f64> =
            movable.iter().map(full_range_cost).filter(|&cost| cost > 0.0).collect();
        let n_edits = median(&mut range_costs)?.recip().min(range_costs.len() as f64);
        let mut costs = Self {
            attacker,
            class,
            p,
            unit_costs,
            n_edits,
            changes_per_budget: Vec::new(),
            zero_row_capacities: Vec::new(),
            max_row_entries,
        };
        let per_direction = |value_of: &dyn Fn(usize, bool) -> f64| -> Vec<[f64; 2]> {
            let if_allowed = |column: usize, rising: bool| match attacker.column(column) {
                constraints
                    if constraints.group().is_some() || constraints.unit_change(rising) == 0.0 =>
                {
                    0.0
                }
                _ if costs.unit_costs[column].is_infinite() => 0.0,
                _ => value_of(column, rising),
            };
            (0..attacker.n_columns)
                .map(|column| [false, true].map(|rising| if_allowed(column, rising)))
                .collect()
        };
        let mut capacities = per_direction(&|column, rising| costs.capacity(column, 0.0, rising));
        capacities.extend(attacker.groups.iter().map(|group| [costs.switch_cost(group); 2]));
        costs.changes_per_budget = per_direction(&|column, _| costs.unit_costs[column].recip());
        costs.zero_row_capacities = capacities;
        Some(costs)
    }

    /// Returns the cost of switching a one-hot group to another level.
    pub fn switch_cost(&self, group: &OneHotColumns) -> f64 {
        group.columns.iter().map(|&level| self.unit_costs[level]).fold(f64::INFINITY, f64::min)
    }

    /// Returns the coefficient of the quadratic term that smooths the attack. It is chosen so that,
    /// with `k` edits, the smoothing width in units of the score is `EDIT_SMOOTHING / √k`.
    ///
    /// The fraction of the budget spent on a change grows by `1 / smoothing` per unit of its
    /// *efficiency* (margin reduction per unit of budget). An edit takes `1 / k` of the budget, so
    /// it goes from unused to fully used over `smoothing / k` in efficiency. Its margin reduction
    /// is its efficiency times `1 / k`, so the width in units of the score is `smoothing / k²`.
    pub fn smoothing(&self) -> f64 {
        EDIT_SMOOTHING * self.n_edits.powf(1.5)
    }

    /// Returns the largest fraction of the budget that can be spent on moving `column` from
    /// `value`: upwards if `rising`, and otherwise downwards.
    #[inline]
    pub fn capacity(&self, column: usize, value: f64, rising: bool) -> f64 {
        let (constraints, cost) = (self.attacker.column(column), self.unit_costs[column]);
        let distance = if rising { constraints.high - value } else { value - constraints.low };
        let max_budget_fraction = if constraints.is_integer {
            // The number of unit changes that fit within the attack's radius, times their cost.
            (BUDGET_SLACK_FACTOR / power(cost, self.p.recip())).floor() * cost
        } else {
            1.0
        };
        (distance * cost).min(max_budget_fraction)
    }
}
