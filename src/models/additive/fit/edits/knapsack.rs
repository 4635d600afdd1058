//! Solves the attacker's multiple-choice knapsack problem for one row, as a smoothed LP relaxation.
//!
//! Each item (a column or one-hot group) has several options (changes to it). The attacker selects
//! a fraction `z ≥ 0` of each option:
//!
//! ```text
//! maximise    Σ (gain·z − smoothing·z²/2)
//! subject to  Σ cost·z ≤ 1,  and  Σ z ≤ 1 within each item
//! ```
//!
//! Without the quadratic term, the optimal value is not differentiable where two options tie, and
//! training tends to drive the model's coefficients to exactly such ties. The budget constraint is
//! handled by Lagrangian relaxation: given its multiplier, each item can be solved independently.

/// The search for the multiplier stops when the total cost is within this distance of 1.
const BUDGET_TOLERANCE: f64 = 1e-9;
const MAX_ITERATIONS: usize = 60;

/// A change that moves a value from interval `from` to interval `to` of a step function.
#[derive(Clone, Copy)]
pub(super) struct EditOption {
    pub from: usize,
    pub to: usize,
    /// The reduction of the row's margin.
    pub gain: f64,
    /// The fraction of the budget that the change uses. It is positive.
    pub cost: f64,
}

/// Totals over the options that are selected at one value of the multiplier.
#[derive(Default)]
pub(super) struct SelectionTotals {
    /// The value of the Lagrangian: `Σ (gain·z − smoothing·z²/2) + multiplier·(1 − Σ cost·z)`.
    pub value: f64,
    /// `Σ cost·z`, the fraction of the budget in use.
    cost: f64,
    /// `−smoothing · d(cost)/d(multiplier)`, for Newton's method.
    cost_sensitivity: f64,
}

/// The parameters of the Lagrangian: the multiplier of the budget constraint, and the weight of the
/// quadratic smoothing term.
#[derive(Clone, Copy)]
pub(super) struct SmoothedLagrangian {
    pub multiplier: f64,
    pub smoothing: f64,
}

impl SmoothedLagrangian {
    /// Maximises the Lagrangian over one `item`, and calls `visit(option, fraction)` for each
    /// option with a positive fraction. Returns whether the item is saturated, meaning that its
    /// fractions sum to 1.
    #[inline]
    pub fn select(self, item: &[EditOption], mut visit: impl FnMut(&EditOption, f64)) -> bool {
        let unconstrained =
            |option: &EditOption| (option.gain - self.multiplier * option.cost) / self.smoothing;
        // Michelot's projection onto the simplex: find the smallest shift ≥ 0 that, subtracted from
        // every unconstrained fraction, makes the positive ones sum to at most 1.
        let mut shift = 0.0;
        loop {
            let above_shift =
                item.iter().map(unconstrained).filter(|&unconstrained| unconstrained > shift);
            let (count, total) = above_shift.fold((0.0, 0.0), |(count, total), unconstrained| {
                (count + 1.0, total + unconstrained)
            });
            match (total - 1.0) / count {
                next_shift if next_shift > shift && count > 0.0 => shift = next_shift,
                _ => break,
            }
            if count == 1.0 {
                break;
            }
        }
        item.iter()
            .filter(|option| unconstrained(option) > shift)
            .for_each(|option| visit(option, unconstrained(option) - shift));
        shift > 0.0
    }
}

impl SelectionTotals {
    /// Adds the selected options of one `item` to the totals.
    #[inline]
    pub fn add(&mut self, item: &[EditOption], lagrangian: SmoothedLagrangian) {
        let (mut n_selected, mut cost_sum) = (0.0, 0.0);
        let is_saturated = lagrangian.select(item, |&EditOption { gain, cost, .. }, fraction| {
            self.value += fraction
                * (gain - lagrangian.multiplier * cost - 0.5 * lagrangian.smoothing * fraction);
            self.cost += fraction * cost;
            self.cost_sensitivity += cost * cost;
            (n_selected, cost_sum) = (n_selected + 1.0, cost_sum + cost);
        });
        // A saturated item's fractions can only trade off against each other, so only the costs'
        // deviations from their mean count: `Σ cost² − (Σ cost)²/n`.
        if is_saturated && n_selected > 0.0 {
            self.cost_sensitivity -= cost_sum * cost_sum / n_selected;
        }
    }
}

/// Finds the multiplier at which the selection uses exactly the whole budget, or 0 if the budget is
/// not binding. Returns the Lagrangian with that multiplier, and its optimal value. `add_items`
/// must add every item to the totals.
///
/// The total cost is piecewise linear in the multiplier, so Newton's method needs only an iteration
/// or two from a good `guess`. Bisection is the safeguard.
pub(super) fn solve_multiplier(
    guess: SmoothedLagrangian,
    add_items: impl Fn(&mut SelectionTotals, SmoothedLagrangian),
) -> (SmoothedLagrangian, f64) {
    let (mut lagrangian, mut value) = (guess, 0.0);
    let (mut lower_bracket, mut upper_bracket) = (None, None);
    for _ in 0..MAX_ITERATIONS {
        let SmoothedLagrangian { multiplier, smoothing } = lagrangian;
        let mut totals = SelectionTotals { value: multiplier, ..SelectionTotals::default() };
        add_items(&mut totals, lagrangian);
        value = totals.value;
        let excess = totals.cost - 1.0;
        if excess.abs() <= BUDGET_TOLERANCE || (excess < 0.0 && multiplier == 0.0) {
            break;
        }
        *(if excess > 0.0 { &mut lower_bracket } else { &mut upper_bracket }) = Some(multiplier);
        let newton = multiplier + smoothing * excess / totals.cost_sensitivity.max(0.0);
        lagrangian.multiplier = match (lower_bracket, upper_bracket) {
            (Some(low), Some(high)) if low < newton && newton < high => newton,
            (Some(low), Some(high)) => f64::midpoint(low, high),
            // With no upper bracket yet, limit the growth: Newton's step is infinite where the
            // total cost is flat.
            (Some(_), None) => newton.min(2.0 * multiplier + 1.0),
            (None, _) => newton.max(0.0),
        };
    }
    (lagrangian, value)
}
