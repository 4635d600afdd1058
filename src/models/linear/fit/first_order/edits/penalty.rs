//! The margin penalty of a linear model under a smoothed edit attack, and its gradient with respect
//! to the weights. The attacker divides a budget among edits, such as adding `k` words, and the
//! *margin penalty* is the amount by which that reduces a row's margin.
//!
//! Each row's attack is a continuous quadratic knapsack problem, whose items are the possible
//! changes. An item's *efficiency* is its reduction of the margin for each unit of budget, and its
//! *capacity* is the largest fraction of the budget that it can use. Its *allocation* is the
//! fraction that it receives, `clamp((efficiency − λ) / smoothing, 0, capacity)`. The row's
//! Lagrange *multiplier* `λ` is chosen so that the allocations add up to 1.
//!
//! The items of the all-zero row are sorted once. A sparse row is then solved by correcting that
//! list for the row's non-zero entries.
//!
//! Items are indexed by *variable*: first one for each column, then one for each one-hot group. If
//! a column is a *level* (a member of a one-hot group), its item switches the group from that level
//! to the attacker's best level. A group's own item switches from all zeros to that best level.

use std::ops::Range;

use super::breakpoints::{Breakpoints, EditItem, KnapsackTotals, MultiplierMoments};
use super::costs::EditCosts;
use crate::data::{Row, class_sign};
use crate::numeric::vector::add_scaled;

/// The temperature, in units of the score, of the soft maximum over a one-hot group's levels.
const LEVEL_TEMPERATURE: f64 = 0.03;
/// The search for a row's multiplier stops when the allocations are within this distance of the
/// budget. The multiplier minimises the dual objective, so the error in the penalty is quadratic in
/// this tolerance.
const BUDGET_TOLERANCE: f64 = 1e-3;
const MAX_NEWTON_ITERATIONS: usize = 60;
/// [`EditPenalty::typical_floor`] is the multiplier that the all-zero row would have with this many
/// times the budget. A larger budget gives a lower multiplier.
const BUDGET_FACTOR_FOR_FLOOR: f64 = 3.0;

/// The smoothed edit attack on one class, at fixed weights.
pub(crate) struct EditPenalty<'a> {
    costs: &'a EditCosts<'a>,
    weights: &'a [f64],
    /// The coefficient of the quadratic cost that smooths the attack.
    smoothing: f64,
    /// The efficiency of each variable.
    efficiencies: Vec<f64>,
    /// For each column, the larger of its own efficiency and that of its one-hot group, if any. A
    /// row's entry cannot affect the attack unless this value exceeds the row's multiplier.
    max_efficiencies: Vec<f64>,
    /// For each one-hot group, the soft maximum of the margin reductions of its levels.
    best_gains: Vec<f64>,
    breakpoints: Breakpoints,
    /// The multiplier of the all-zero row. Most rows have a similar one, so it is the initial
    /// guess.
    typical_multiplier: f64,
    /// A likely lower bound on a row's multiplier: few rows fall below it.
    typical_floor: f64,
}

/// The differences between the knapsack items of some rows and those of the all-zero row.
#[derive(Default)]
pub(crate) struct RowCorrections {
    /// Items with a sign: 1 for an item that a row adds, and −1 for an item of the all-zero row
    /// that it removes.
    items: Vec<(EditItem, f64)>,
    /// Scratch space for the indices of the entries in a row that can affect the attack.
    relevant: Vec<u32>,
}

impl RowCorrections {
    pub fn clear(&mut self) {
        self.items.clear();
    }
}

/// The attack on one row.
#[derive(Clone, Default)]
pub(crate) struct RowAttack {
    /// The reduction of the row's margin.
    pub penalty: f64,
    /// The Lagrange multiplier of the budget.
    multiplier: f64,
    /// The range of this row's items in [`RowCorrections`].
    items: Range<usize>,
}

impl RowAttack {
    /// Returns an attack with a given penalty and no items, for attackers that treat all rows
    /// alike.
    pub fn with_penalty(penalty: f64) -> Self {
        Self { penalty, ..Self::default() }
    }
}

/// The sums over rows from which the gradient through the margin penalty is computed.
#[derive(Default)]
pub(crate) struct PenaltyGradientSums {
    /// The sum of the derivatives of the rows' weighted losses with respect to their penalties.
    pub penalty_derivative: f64,
    /// The gradient with respect to each variable's efficiency, from the rows' corrections only.
    efficiency_gradient: Vec<f64>,
    /// The sums over the rows whose multiplier lies in each segment of [`Breakpoints`].
    segment_moments: Vec<MultiplierMoments>,
}

impl PenaltyGradientSums {
    pub fn merge(&mut self, other: Self) {
        self.penalty_derivative += other.penalty_derivative;
        self.efficiency_gradient
            .resize(self.efficiency_gradient.len().max(other.efficiency_gradient.len()), 0.0);
        add_scaled(&mut self.efficiency_gradient, 1.0, &other.efficiency_gradient);
        self.segment_moments.resize(
            self.segment_moments.len().max(other.segment_moments.len()),
            MultiplierMoments::default(),
        );
        self.segment_moments
            .iter_mut()
            .zip(other.segment_moments)
            .for_each(|(total, other)| *total += other);
    }
}

impl<'a> EditPenalty<'a> {
    /// Prepares the attack at `weights`. Both `smoothing` and the soft maximum's temperature are
    /// divided by `sharpness`, so a larger value is closer to the exact attack.
    pub fn new(costs: &'a EditCosts<'a>, weights: &'a [f64], sharpness: f64) -> Self {
        let attacker = costs.attacker;
        let efficiency = |(column, changes_per_budget): (usize, &[f64; 2])| {
            let gain = gain(costs, weights, column);
            gain.abs() * changes_per_budget[usize::from(gain > 0.0)]
        };
        let mut efficiencies: Vec<f64> =
            costs.changes_per_budget.iter().enumerate().map(efficiency).collect();
        let mut max_efficiencies = efficiencies.clone();
        let mut best_gains = Vec::new();
        for group in attacker.groups.iter() {
            let best_gain = log_sum_exp(
                enterable_levels(costs, &group.columns).map(|level| gain(costs, weights, level)),
                sharpness,
            );
            let cost = costs.switch_cost(group);
            for &level in &group.columns {
                let may_leave = attacker.column(level).may_turn_off();
                efficiencies[level] =
                    if may_leave { (best_gain - gain(costs, weights, level)) / cost } else { 0.0 };
                max_efficiencies[level] = efficiencies[level].max(best_gain / cost);
            }
            efficiencies.push(best_gain / cost);
            best_gains.push(best_gain);
        }

        let smoothing = costs.smoothing() / sharpness;
        let breakpoints = Breakpoints::default();
        let mut penalty = Self {
            costs,
            weights,
            smoothing,
            efficiencies,
            max_efficiencies,
            best_gains,
            breakpoints,
            typical_multiplier: 0.0,
            typical_floor: 0.0,
        };
        let items: Vec<EditItem> = (0..penalty.efficiencies.len())
            .filter_map(|variable| penalty.zero_row_item(variable))
            .collect();
        penalty.breakpoints =
            Breakpoints::new(&items, smoothing, costs.max_row_entries, costs.n_edits);
        let floor = penalty.breakpoints.min_multiplier;
        [penalty.typical_multiplier, penalty.typical_floor] =
            [1.0, BUDGET_FACTOR_FOR_FLOOR].map(|budget| {
                penalty
                    .find_multiplier(&[], budget, floor)
                    .map_or(floor, |(multiplier, _)| multiplier)
            });
        penalty
    }

    /// Returns the all-zero row's item for `variable`, or `None` if it cannot reduce the margin.
    #[inline]
    fn zero_row_item(&self, variable: usize) -> Option<EditItem> {
        let efficiency = self.efficiencies[variable];
        // A group's variable has no weight. Its two capacities are equal, so either will do.
        let is_group = variable >= self.weights.len();
        let rising = is_group || gain(self.costs, self.weights, variable) > 0.0;
        let capacity = self.costs.zero_row_capacities[variable][usize::from(rising)];
        ((efficiency > 0.0) & (capacity > 0.0)).then_some(EditItem {
            variable,
            efficiency,
            capacity,
        })
    }

    #[inline]
    fn capacity(&self, column: usize, value: f64) -> f64 {
        self.costs.capacity(column, value, gain(self.costs, self.weights, column) > 0.0)
    }

    /// Solves the attack on `row`, and appends the row's items to `corrections`.
    #[inline]
    pub fn attack(&self, row: Row<'_>, corrections: &mut RowCorrections) -> RowAttack {
        let start = corrections.items.len();
        // First assume that the multiplier is above `typical_floor`, so that most entries can be
        // ignored. That fails if the row lacks too many of the all-zero row's items. Then retry
        // with the true lower bound.
        let found =
            [self.typical_floor, self.breakpoints.min_multiplier].into_iter().find_map(|floor| {
                corrections.items.truncate(start);
                self.add_corrections(row, floor, corrections);
                self.find_multiplier(&corrections.items[start..], 1.0, floor)
            });
        // By strong duality, the penalty equals the dual objective: the multiplier, plus the
        // `surplus` that the items gain after paying the multiplier for each unit of budget.
        let (multiplier, penalty) = found.map_or((0.0, f64::NAN), |(multiplier, totals)| {
            (multiplier, multiplier + totals.surplus)
        });
        RowAttack { penalty, multiplier, items: start..corrections.items.len() }
    }

    /// Appends the corrections for the entries of `row` that matter at multipliers above `floor`.
    #[inline]
    fn add_corrections(&self, row: Row<'_>, floor: f64, corrections: &mut RowCorrections) {
        let RowCorrections { items, relevant } = corrections;
        // The filter is branchless, because a branch on each entry would often be mispredicted.
        relevant.resize(relevant.len().max(row.values.len()), 0);
        let mut count = 0;
        for (index, (column, value)) in (0..).zip(row.entries()) {
            relevant[count] = index;
            count += usize::from((self.max_efficiencies[column] > floor) & (value != 0.0));
        }
        for index in relevant[..count].iter().map(|&index| index as usize) {
            let column = row.columns.map_or(index, |columns| columns[index] as usize);
            // The entry adds its own item, and removes the all-zero row's item for its column or
            // its one-hot group. A group can be switched only once, so its capacity is the fraction
            // of the budget that one switch costs.
            let (zero_row_variable, capacity) = match self.costs.attacker.column(column).group() {
                Some(group) => (self.weights.len() + group, self.costs.unit_costs[column].min(1.0)),
                None => (column, self.capacity(column, row.values[index])),
            };
            if capacity > 0.0 {
                items.push((
                    EditItem { variable: column, efficiency: self.efficiencies[column], capacity },
                    1.0,
                ));
            }
            if let Some(item) = self.zero_row_item(zero_row_variable) {
                items.push((item, -1.0));
            }
        }
    }

    /// Returns the multiplier at which the allocations sum to `budget` (1 is the whole budget), and
    /// the totals there. It is found by Newton's method, safeguarded by bisection.
    ///
    /// The multiplier is 0 if the items cannot use up the budget. Returns `None` if the multiplier
    /// is below a positive `floor`.
    #[inline]
    fn find_multiplier(
        &self,
        corrections: &[(EditItem, f64)],
        budget: f64,
        floor: f64,
    ) -> Option<(f64, KnapsackTotals)> {
        let totals_at = |multiplier: f64| {
            let corrected = corrections
                .iter()
                .map(|&(item, sign)| item.totals_at(multiplier, self.smoothing, sign));
            corrected.fold(self.breakpoints.totals_at(multiplier), |sum, totals| sum + totals)
        };
        let max_multiplier = corrections
            .iter()
            .map(|(item, _)| item.efficiency)
            .fold(self.breakpoints.max_multiplier(), f64::max);
        let (mut low, mut high) = (None, max_multiplier);
        let mut multiplier = self.typical_multiplier.max(floor);
        // The Newton step divides by `n_partial`, the number of partly filled items, which can
        // be 0. So the divisor is at least `min_partial`. That bound shrinks in each iteration,
        // which makes the steps across a flat region longer and longer.
        let mut min_partial = 2.0;
        for _ in 0..MAX_NEWTON_ITERATIONS {
            let totals = totals_at(multiplier);
            let excess = totals.spent - budget;
            if excess.abs() <= BUDGET_TOLERANCE || (excess < 0.0 && multiplier == 0.0) {
                return Some((multiplier, totals));
            } else if excess > 0.0 {
                low = Some(multiplier);
            } else if multiplier <= floor {
                return None;
            } else {
                high = multiplier;
            }
            min_partial *= 0.25;
            let newton = multiplier + excess * self.smoothing / totals.n_partial.max(min_partial);
            multiplier = match low {
                Some(low) if newton <= low || newton >= high => low.midpoint(high),
                _ => newton.max(floor),
            };
        }
        Some((multiplier, totals_at(multiplier)))
    }

    /// Adds one row to `sums`. `derivative` is the derivative of the row's weighted loss with
    /// respect to its margin penalty.
    #[inline]
    pub fn accumulate(
        &self,
        derivative: f64,
        attack: &RowAttack,
        corrections: &RowCorrections,
        sums: &mut PenaltyGradientSums,
    ) {
        let multiplier = attack.multiplier;
        let segment = self.breakpoints.segment(multiplier);
        if sums.segment_moments.len() <= segment {
            sums.segment_moments.resize(segment + 1, MultiplierMoments::default());
            sums.efficiency_gradient.resize(self.efficiencies.len(), 0.0);
        }
        sums.segment_moments[segment] +=
            MultiplierMoments { derivative, derivative_times_multiplier: derivative * multiplier };
        for &(item, sign) in &corrections.items[attack.items.clone()] {
            sums.efficiency_gradient[item.variable] +=
                sign * derivative * item.allocation(multiplier, self.smoothing);
        }
    }

    /// Adds to `gradient` the part of the loss's gradient that comes through the margin penalties
    /// of the rows in `sums`.
    pub fn add_gradient(&self, sums: PenaltyGradientSums, gradient: &mut [f64]) {
        let PenaltyGradientSums { mut efficiency_gradient, segment_moments, .. } = sums;
        efficiency_gradient.resize(self.efficiencies.len(), 0.0);
        self.breakpoints.add_gradient(&segment_moments, &mut efficiency_gradient);

        // The chain rule from the efficiencies to the weights: first for ordinary columns, and then
        // through each one-hot group's soft maximum.
        let (costs, attacker) = (self.costs, self.costs.attacker);
        for (column, weight) in self.weights.iter().enumerate() {
            let rising = gain(costs, self.weights, column) > 0.0;
            gradient[column] += efficiency_gradient[column]
                * weight.signum()
                * costs.changes_per_budget[column][usize::from(rising)];
        }
        // This equals `LEVEL_TEMPERATURE / sharpness`, as in `log_sum_exp`.
        let temperature = LEVEL_TEMPERATURE * self.smoothing / costs.smoothing();
        for (index, (group, best_gain)) in attacker.groups.iter().zip(&self.best_gains).enumerate()
        {
            let efficiency_per_weight = -class_sign(costs.class) / costs.switch_cost(group);
            let best_gain_derivative = efficiency_gradient[self.weights.len() + index]
                + group.columns.iter().map(|&level| efficiency_gradient[level]).sum::<f64>();
            group.columns.iter().for_each(|&level| {
                gradient[level] -= efficiency_per_weight * efficiency_gradient[level]
            });
            for level in enterable_levels(costs, &group.columns) {
                let softmax_weight =
                    ((gain(costs, self.weights, level) - best_gain) / temperature).exp();
                gradient[level] += efficiency_per_weight * best_gain_derivative * softmax_weight;
            }
        }
    }
}

/// Returns the reduction of the margin when `column` increases by 1.
#[inline]
fn gain(costs: &EditCosts<'_>, weights: &[f64], column: usize) -> f64 {
    -class_sign(costs.class) * weights[column]
}

fn enterable_levels(
    costs: &EditCosts<'_>,
    levels: &[usize],
) -> impl Iterator<Item = usize> + Clone {
    levels.iter().copied().filter(|&level| costs.attacker.column(level).may_turn_on())
}

/// Returns the soft maximum of `gains` and 0. The 0 is the gain of setting the group to all zeros.
fn log_sum_exp(gains: impl Iterator<Item = f64> + Clone, sharpness: f64) -> f64 {
    let temperature = LEVEL_TEMPERATURE / sharpness;
    let largest = gains.clone().fold(0.0, f64::max);
    let sum_exp: f64 = gains.chain([0.0]).map(|gain| ((gain - largest) / temperature).exp()).sum();
    largest + temperature * sum_exp.ln()
}
