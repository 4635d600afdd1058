//! Bounds and greedy attacks for any mix of knapsack items under an ℓp norm with p < ∞, by
//! Lagrangian relaxation.
//!
//! An *item* is a column or one-hot group of a row. It allows continuous changes (`Fractional`),
//! integer multiples of an *increment* (`Bounded`), or one of a list of jumps (`MultipleChoice`).
//! The last two kinds are *discrete*.
//!
//! A change to an item has a *cost* of `sizeᵖ`, and a *gain* by which it reduces the margin.
//! Minimising the total cost of reaching a given gain is a multiple-choice knapsack problem, which
//! is NP-hard. For a Lagrange multiplier `λ ≥ 0`, each item can independently choose the change
//! that maximises its *profit*, `λ·gain − cost`. Those changes form a *selection*. Every `λ` gives
//! a lower bound on the cost. The best `λ` is the one at which the selection just reaches the
//! required gain, and its bound equals that of the linear relaxation, in which a discrete change
//! may be made in part.

use super::{KnapsackSolver, l_infinity};
use crate::norm::Lp;
use crate::numeric::directed::product;
use crate::numeric::order::{sort_by_key, sort_values};
use crate::numeric::vector::power;
use crate::threat::item::{Item, ItemChange, ItemOptions, JumpOption, total_gain};

/// The cap on costs. Costs are scaled so that the largest relevant change costs about 1, so a
/// change this expensive is never chosen.
const MAX_COST: f64 = 1e100;
/// The search for the multiplier stops once the profit improves by less than this, relative to the
/// cost at the upper end of the bracket.
const MULTIPLIER_TOLERANCE: f64 = 1e-13;
const MAX_ITERATIONS: usize = 200;

/// A lower bound on the size of any attack whose gain is at least `margin`.
///
/// The relaxation is loose when it makes part of a large discrete change. So take a cutoff `c`, and
/// let `L(c)` be the relaxation's bound without the discrete changes of size `c` or more. An attack
/// either makes such a change and has size at least `c`, or makes none and has size at least
/// `L(c)`. So `min(c, L(c))` is a lower bound, and a binary search finds the best `c`.
pub(super) fn min_attack_size(knapsack: KnapsackSolver, items: &[Item], margin: f64) -> f64 {
    let mut best = relaxed_min_size(knapsack, items, margin);
    let sizes_of = |item: &Item| match &item.options {
        ItemOptions::Fractional { .. } => Vec::new(),
        ItemOptions::Bounded { increment, .. } => vec![*increment],
        ItemOptions::MultipleChoice(jumps) => jumps.iter().map(|jump| jump.size).collect(),
    };
    let mut cutoffs: Vec<f64> =
        items.iter().flat_map(sizes_of).filter(|&size| size > best).collect();
    sort_values(&mut cutoffs);
    let mut next = cutoffs.first().copied();
    while let Some(cutoff) = next {
        let size = relaxed_min_size(knapsack, &smaller_than(items, cutoff), margin);
        best = best.max(size.min(cutoff));
        // A cutoff of at most `best` cannot improve the bound. Raising the cutoff can only lower
        // `size`, so the search also skips cutoffs that exceed both `size` and this cutoff.
        cutoffs
            .retain(|&other| best < other && other < size.max(cutoff).next_up() && other != cutoff);
        next = cutoffs.get(cutoffs.len() / 2).copied();
    }
    best
}

/// An upper bound on the gain of any attack of at most `size`. `None` if `size` or the largest
/// single gain is zero, subnormal or infinite.
///
/// For any multiplier `λ`, every attack has `λ·gain ≤ cost + Σ (maximum profit of each item)`. This
/// is the inequality behind [`min_attack_size`], solved for the gain.
pub(super) fn max_gain(knapsack: KnapsackSolver, items: &[Item], size: f64) -> Option<f64> {
    let (items, p) = (&*smaller_than(items, size.next_up()), knapsack.lp.p());
    let best_alone = items.iter().map(|item| item.options.best_within(size).gain);
    let (gain_unit, sum_of_best) = (best_alone.clone().fold(0.0, f64::max), total_gain(best_alone));
    if !gain_unit.is_normal() || !size.is_normal() {
        return None;
    }
    // `slack` covers the relative rounding error of a sum over the items and of a `p`-th power,
    // with a generous constant for the other operations. Each use below raises the bound.
    let slack = 1.0 + (items.len() as f64 + 64.0 + 4.0 * p) * f64::EPSILON;
    // The cost of an attack of this `size` is 1 in scaled units. If all costs are multiples of
    // `incrementᵖ`, only the largest such multiple can be spent.
    let budget = match integer_cost_increment(knapsack, items) {
        Some(increment) => {
            let budget_in_increments = power(size / increment, p);
            ((budget_in_increments * slack).floor() / budget_in_increments).min(1.0)
        }
        None => 1.0,
    };
    let relaxation =
        LagrangianRelaxation { items, p, size_unit: size, gain_unit, size_limit: size };
    let multiplier = relaxation.bracket(|selection| selection.cost > budget).multiplier;
    let selection = relaxation.best_selection(multiplier * slack);
    let profit = multiplier * selection.gain * slack.powi(3) - selection.cost / slack;
    let bound = (budget * slack.powi(2) + profit) / multiplier * gain_unit * slack.powi(2);
    Some(if multiplier.is_normal() && bound.is_normal() {
        bound.min(sum_of_best)
    } else {
        sum_of_best
    })
}

/// The increment of which every change's size is a multiple, if there is one and `p` is an integer.
/// Every cost is then a multiple of `incrementᵖ`.
fn integer_cost_increment(knapsack: KnapsackSolver, items: &[Item]) -> Option<f64> {
    let are_discrete = !items.iter().any(|item| item.options.is_fractional());
    knapsack.common_increment.filter(|_| are_discrete && knapsack.lp.p().fract() == 0.0)
}

/// A copy of the items without their discrete changes of `size` or more.
fn smaller_than(items: &[Item], size: f64) -> Vec<Item> {
    let restricted = |item: &Item| {
        let options = match item.options {
            ItemOptions::MultipleChoice(ref jumps) => ItemOptions::MultipleChoice(
                jumps.iter().copied().filter(|jump| jump.size < size).collect(),
            ),
            ItemOptions::Bounded { increment, .. } if increment >= size => {
                ItemOptions::MultipleChoice(Vec::new())
            }
            ref options => options.clone(),
        };
        Item { target: item.target, options }
    };
    items.iter().map(restricted).collect()
}

/// The Lagrangian lower bound on the size of any attack whose gain is at least `margin`.
///
/// For any multiplier `λ`, such an attack has `cost ≥ λ·margin − Σ (maximum profit of each item)`.
/// The search only chooses `λ`, so its rounding errors cannot make the bound unsound.
fn relaxed_min_size(knapsack: KnapsackSolver, items: &[Item], margin: f64) -> f64 {
    let (p, n_items) = (knapsack.lp.p(), items.len() as f64);
    // The minimum ℓ∞ size of an attack lies between `size_unit` and `sufficient_size`. The minimum
    // ℓp size is then at most `sufficient_size · count^(1/p)`, so no single change needs to exceed
    // `size_limit`.
    let tolerance = p.recip();
    let [size_unit, sufficient_size] = l_infinity::min_attack_size(items, margin, tolerance);
    if !size_unit.is_normal() {
        return if size_unit.is_infinite() { size_unit } else { 0.0 };
    }
    let relaxation = LagrangianRelaxation {
        items,
        p,
        size_unit,
        gain_unit: margin,
        size_limit: 2.0 * sufficient_size * n_items.powf(p.recip()),
    };
    let multiplier = relaxation.bracket(|selection| selection.gain >= 1.0).multiplier;

    // `slack` covers the relative rounding error of a sum over the items and of a `p`-th power,
    // with a generous constant for the other operations. Each use lowers the bound. Selecting with
    // a slightly larger multiplier makes up for any change that rounding would cause to be missed.
    let slack = 1.0 + (n_items + 64.0 + 4.0 * p) * f64::EPSILON;
    let selection = relaxation.best_selection(multiplier * slack);
    let cost =
        multiplier / slack - (multiplier * selection.gain * slack.powi(3) - selection.cost / slack);
    if !cost.is_normal() || cost < 0.0 {
        return 0.0;
    }
    let size = (power(cost / slack, p.recip()) / slack * size_unit).next_down();
    integer_cost_increment(knapsack, items)
        .map_or(size, |increment| size.max(round_up_to_integer_cost(size, increment, p)))
}

/// Raises the lower bound `size` until its cost is a multiple of `incrementᵖ`. This is valid if all
/// sizes are multiples of `increment` and `p` is an integer.
fn round_up_to_integer_cost(size: f64, increment: f64, p: f64) -> f64 {
    // `slack` covers the relative rounding error of the power and of the root.
    let slack = 1.0 + (64.0 + 4.0 * p) * f64::EPSILON;
    let cost = (power(size / increment, p) / slack).ceil().min(MAX_COST);
    let root = cost.powf(p.recip());
    product(if cost <= 1.0 { cost } else { root / slack }, increment).down()
}

/// The size of the change to each item in a good, but not necessarily optimal, attack within
/// `size`. It starts from the selection of the largest multiplier that fits the budget, and spends
/// the rest of the budget greedily.
pub(super) fn best_sizes(lp: Lp, items: &[Item], size: f64) -> Vec<f64> {
    let items = &*smaller_than(items, size.next_up());
    let best_alone: Vec<ItemChange> =
        items.iter().map(|item| item.options.best_within(size)).collect();
    let Some(strongest) =
        (0..best_alone.len()).max_by(|&a, &b| best_alone[a].gain.total_cmp(&best_alone[b].gain))
    else {
        return Vec::new();
    };
    let relaxation = LagrangianRelaxation {
        items,
        p: lp.p(),
        size_unit: size,
        gain_unit: best_alone[strongest].gain,
        size_limit: size,
    };
    let MultiplierBracket { below, above, .. } =
        relaxation.bracket(|selection| selection.cost > 1.0);

    // One large change can beat many small changes that each gain more per unit of cost.
    let mut single = vec![ItemChange::default(); best_alone.len()];
    single[strongest] = best_alone[strongest];
    let [greedy, single] = [below.changes, single]
        .map(|changes| relaxation.spend_remaining_budget(changes, &above.changes));
    let best = if single.gain > greedy.gain { single } else { greedy };
    best.changes.iter().map(|change| change.size).collect()
}

/// The knapsack problem with its constraint moved into the objective, so that items are
/// independent.
struct LagrangianRelaxation<'a> {
    items: &'a [Item],
    p: f64,
    /// Sizes are divided by `size_unit` and gains by `gain_unit`, which keeps the relevant values
    /// from overflowing or underflowing.
    size_unit: f64,
    gain_unit: f64,
    /// The largest change that is considered for a fractional or bounded item.
    size_limit: f64,
}

/// One change for each item, with their total cost and gain in scaled units.
struct ItemSelection {
    changes: Vec<ItemChange>,
    cost: f64,
    gain: f64,
}

/// A multiplier, with the most profitable selections just below and just above it.
struct MultiplierBracket {
    multiplier: f64,
    below: ItemSelection,
    above: ItemSelection,
}

impl LagrangianRelaxation<'_> {
    fn cost(&self, change: ItemChange) -> f64 {
        power(change.size / self.size_unit, self.p).min(MAX_COST)
    }

    fn selection(&self, changes: Vec<ItemChange>) -> ItemSelection {
        let cost = changes.iter().map(|&change| self.cost(change)).sum();
        let gain = changes.iter().map(|change| change.gain / self.gain_unit).sum();
        ItemSelection { changes, cost, gain }
    }

    /// Finds the multiplier at which the most profitable selection starts to satisfy `is_enough`.
    ///
    /// This is the cutting-plane method in one dimension. Each iteration tries the multiplier at
    /// which the two ends of the bracket are equally profitable. Either that yields a more
    /// profitable selection, which replaces one end, or the multiplier is optimal.
    fn bracket(&self, is_enough: impl Fn(&ItemSelection) -> bool) -> MultiplierBracket {
        let mut below = self.selection(vec![ItemChange::default(); self.items.len()]);
        let mut above = self
            .selection(self.items.iter().map(|item| self.largest_change(&item.options)).collect());
        let mut multiplier = 0.0;
        for _ in 0..MAX_ITERATIONS {
            multiplier = ((above.cost - below.cost) / (above.gain - below.gain)).max(0.0);
            let middle = self.best_selection(multiplier);
            let improvement = multiplier * (middle.gain - below.gain) - (middle.cost - below.cost);
            if !improvement.is_finite() || improvement <= MULTIPLIER_TOLERANCE * above.cost {
                break;
            }
            if is_enough(&middle) { above = middle } else { below = middle }
        }
        MultiplierBracket { multiplier, below, above }
    }

    fn largest_change(&self, options: &ItemOptions) -> ItemChange {
        match options {
            ItemOptions::Fractional { .. } => options.best_within(self.size_limit),
            ItemOptions::Bounded { increment, .. } => {
                options.best_within(self.size_limit.max(*increment))
            }
            ItemOptions::MultipleChoice(_) => options.best_within(f64::INFINITY),
        }
    }

    /// The selection in which each item maximises `multiplier · gain − cost`.
    fn best_selection(&self, multiplier: f64) -> ItemSelection {
        let profit =
            |change: ItemChange| multiplier * (change.gain / self.gain_unit) - self.cost(change);
        let better = |a: ItemChange, b: ItemChange| if profit(b) > profit(a) { b } else { a };
        // The size at which the derivative of `multiplier · gain − cost` is 0 for a continuous
        // change.
        let best_size = |options: &ItemOptions, efficiency: f64| {
            let scaled_efficiency =
                multiplier * (efficiency * self.size_unit / self.gain_unit) / self.p;
            (self.size_unit * power(scaled_efficiency, (self.p - 1.0).recip()))
                .min(self.largest_change(options).size)
        };
        let best_change = |Item { options, .. }: &Item| match *options {
            ItemOptions::Fractional { efficiency, .. } => {
                options.best_within(best_size(options, efficiency))
            }
            ItemOptions::Bounded { efficiency, increment, .. } => {
                let increments = best_size(options, efficiency) / increment;
                better(
                    options.increments(increments.floor()),
                    options.increments(increments.ceil()),
                )
            }
            ItemOptions::MultipleChoice(ref jumps) => {
                jumps.iter().map(JumpOption::as_change).fold(ItemChange::default(), better)
            }
        };
        self.selection(self.items.iter().map(best_change).collect())
    }

    /// Greedily enlarges `changes` until their total cost reaches the budget, which is 1 in scaled
    /// units.
    ///
    /// `over_budget` is the selection that just exceeds the budget. Items are enlarged first if
    /// their change is larger in `over_budget`. Otherwise, the item with the most to gain comes
    /// first.
    fn spend_remaining_budget(
        &self,
        mut changes: Vec<ItemChange>,
        over_budget: &[ItemChange],
    ) -> ItemSelection {
        let extended = |index: usize, from: ItemChange, remaining: f64| {
            let size = self.size_unit * power(self.cost(from) + remaining.max(0.0), self.p.recip());
            let larger = self.items[index].options.best_within(size * (1.0 + MULTIPLIER_TOLERANCE));
            if larger.gain > from.gain { larger } else { from }
        };
        let mut remaining = 1.0 - changes.iter().map(|&change| self.cost(change)).sum::<f64>();
        let priority = |index: usize| {
            let gain = extended(index, changes[index], remaining).gain - changes[index].gain;
            (over_budget[index].size > changes[index].size, gain, index)
        };
        let mut order: Vec<_> = (0..changes.len()).map(priority).collect();
        sort_by_key(&mut order, |(_, gain, _)| -gain);
        sort_by_key(&mut order, |(has_priority, ..)| f64::from(!has_priority));
        for (_, _, index) in order {
            let larger = extended(index, changes[index], remaining);
            remaining -= self.cost(larger) - self.cost(changes[index]);
            changes[index] = larger;
        }
        self.selection(changes)
    }
}
