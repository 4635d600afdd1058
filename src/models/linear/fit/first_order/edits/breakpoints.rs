//! The smoothed edit attack on a row of zeros, for any value of the budget's Lagrange multiplier
//! `λ`.
//!
//! The attacker divides a budget among edits, such as adding words to a message. A sparse row
//! differs from the all-zero row in few columns. So the all-zero row is solved once, and the result
//! is corrected for each real row's non-zero entries.
//!
//! The attack is a continuous quadratic knapsack problem, solved by breakpoint search. Each item is
//! a possible change to the row, and receives the fraction
//! `clamp((efficiency − λ) / smoothing, 0, capacity)` of the budget. This *allocation* is linear in
//! `λ` between two *breakpoints*: where it becomes positive, and where it reaches the capacity.
//! Once all breakpoints are sorted, prefix sums give the totals at any `λ`.

use std::ops::{Add, AddAssign};

use crate::numeric::order::{nth_smallest, sort_by_key};

/// A knapsack item: a change to one column or one-hot group.
#[derive(Clone, Copy)]
pub(super) struct EditItem {
    /// What the item changes: a column's index, or `n_columns + group` for an all-zero one-hot
    /// group.
    pub variable: usize,
    /// The reduction of the margin for each unit of budget spent on this item.
    pub efficiency: f64,
    /// The largest fraction of the budget that this item can use.
    pub capacity: f64,
}

/// Sums over a set of items at one value of the multiplier `λ`.
#[derive(Clone, Copy, Default)]
pub(super) struct KnapsackTotals {
    /// The total allocation, as a fraction of the budget.
    pub spent: f64,
    /// The number of items whose allocation is strictly between 0 and their capacity. The
    /// derivative of `spent` with respect to `λ` is `−n_partial / smoothing`.
    pub n_partial: f64,
    /// The sum of `a·(efficiency − λ) − smoothing·a² / 2` over the allocations `a`. The dual
    /// objective is `λ + surplus`.
    pub surplus: f64,
}

impl EditItem {
    /// Returns the fraction of the budget that this item receives at `multiplier`.
    #[inline]
    pub fn allocation(self, multiplier: f64, smoothing: f64) -> f64 {
        ((self.efficiency - multiplier) * smoothing.recip()).max(0.0).min(self.capacity)
    }

    /// Returns this item's contribution to the totals, multiplied by `sign`.
    #[inline]
    pub fn totals_at(self, multiplier: f64, smoothing: f64, sign: f64) -> KnapsackTotals {
        let allocation = self.allocation(multiplier, smoothing);
        KnapsackTotals {
            spent: sign * allocation,
            n_partial: if allocation > 0.0 && allocation < self.capacity { sign } else { 0.0 },
            surplus: sign
                * allocation
                * (self.efficiency - multiplier - 0.5 * smoothing * allocation),
        }
    }
}

impl Add for KnapsackTotals {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            spent: self.spent + other.spent,
            n_partial: self.n_partial + other.n_partial,
            surplus: self.surplus + other.surplus,
        }
    }
}

#[derive(Clone, Copy)]
struct Breakpoint {
    multiplier: f64,
    variable: u32,
    /// 1 where the item's allocation becomes positive, and −1 where it reaches the capacity.
    sign: f32,
}

/// The sorted breakpoints of all items, with prefix sums. *Segment* `k` is the interval of
/// multipliers that have exactly `k` breakpoints above them.
#[derive(Default)]
pub(super) struct Breakpoints {
    smoothing: f64,
    /// A lower bound on every row's multiplier. Breakpoints below it are not stored.
    pub min_multiplier: f64,
    /// The breakpoints, in decreasing order of multiplier.
    descending: Vec<Breakpoint>,
    /// The totals at each breakpoint. Their `n_partial` applies just below the breakpoint.
    totals: Vec<KnapsackTotals>,
}

/// The sums `Σ g` and `Σ g·λ` over some rows, where `λ` is a row's multiplier and `g` is the
/// derivative of its weighted loss with respect to its margin penalty.
#[derive(Clone, Copy, Default)]
pub(super) struct MultiplierMoments {
    pub derivative: f64,
    pub derivative_times_multiplier: f64,
}

impl AddAssign for MultiplierMoments {
    fn add_assign(&mut self, other: Self) {
        self.derivative += other.derivative;
        self.derivative_times_multiplier += other.derivative_times_multiplier;
    }
}

impl Breakpoints {
    /// Sorts the breakpoints of the all-zero row's `items`.
    ///
    /// A real row lacks at most `max_removed` of these items, one for each of its non-zero entries.
    /// The budget is enough to fill about `n_edits` items to capacity. So only about the best
    /// `max_removed + n_edits` items can receive any budget, and the other items' breakpoints need
    /// not be sorted.
    pub fn new(items: &[EditItem], smoothing: f64, max_removed: usize, n_edits: f64) -> Self {
        // The multiplier at or below which an item is filled to capacity.
        let full_at = |item: &EditItem| item.efficiency - smoothing * item.capacity;
        let n_to_fill = n_edits.ceil() as usize + 1;
        let mut min_multiplier = 0.0;
        if max_removed + n_to_fill < items.len() {
            // At `threshold`, more than `max_removed + n_to_fill` items are full, and any row keeps
            // more than `n_to_fill` of them. If each has a capacity above `1 / n_to_fill`, they
            // overspend the budget, so every row's multiplier is at least `threshold`.
            let mut full_multipliers: Vec<f64> = items.iter().map(full_at).collect();
            let threshold =
                nth_smallest(&mut full_multipliers, items.len() - 1 - max_removed - n_to_fill)
                    .unwrap_or(0.0);
            if items
                .iter()
                .all(|item| full_at(item) < threshold || n_to_fill as f64 * item.capacity > 1.0)
            {
                min_multiplier = threshold.max(0.0);
            }
        }
        let breakpoints_of =
            |item: &EditItem| {
                [(item.efficiency, 1.0), (full_at(item), -1.0)].map(|(multiplier, sign)| {
                    Breakpoint { multiplier, variable: item.variable as u32, sign }
                })
            };
        let active = items.iter().filter(|item| item.efficiency > min_multiplier);
        let mut descending: Vec<Breakpoint> = active
            .flat_map(breakpoints_of)
            .filter(|breakpoint| breakpoint.multiplier > min_multiplier)
            .collect();
        sort_by_key(&mut descending, |breakpoint| -breakpoint.multiplier);

        let mut breakpoints = Self {
            smoothing,
            min_multiplier,
            totals: Vec::with_capacity(descending.len()),
            descending,
        };
        for segment in 0..breakpoints.descending.len() {
            let Breakpoint { multiplier, sign, .. } = breakpoints.descending[segment];
            let at_previous = breakpoints.totals_in_segment(segment, multiplier);
            breakpoints.totals.push(KnapsackTotals {
                n_partial: at_previous.n_partial + f64::from(sign),
                ..at_previous
            });
        }
        breakpoints
    }

    /// Returns the multiplier above which every allocation is 0.
    pub fn max_multiplier(&self) -> f64 {
        self.descending.first().map_or(0.0, |breakpoint| breakpoint.multiplier)
    }

    /// The number of breakpoints above `multiplier`.
    #[inline]
    pub fn segment(&self, multiplier: f64) -> usize {
        self.descending.partition_point(|breakpoint| breakpoint.multiplier > multiplier)
    }

    #[inline]
    pub fn totals_at(&self, multiplier: f64) -> KnapsackTotals {
        self.totals_in_segment(self.segment(multiplier), multiplier)
    }

    /// Returns the totals at `multiplier`, which must lie in `segment`.
    #[inline]
    fn totals_in_segment(&self, segment: usize, multiplier: f64) -> KnapsackTotals {
        let Some(previous) = segment.checked_sub(1) else { return KnapsackTotals::default() };
        let (at_previous, decrease) =
            (self.totals[previous], self.descending[previous].multiplier - multiplier);
        // Within a segment, `spent` is linear in `λ`. The derivative of `surplus` is `−spent`, so
        // the trapezoidal rule integrates it exactly.
        let spent = at_previous.spent + at_previous.n_partial * decrease / self.smoothing;
        KnapsackTotals {
            spent,
            n_partial: at_previous.n_partial,
            surplus: at_previous.surplus + 0.5 * (at_previous.spent + spent) * decrease,
        }
    }

    /// Adds the derivative of the loss with respect to each item's efficiency to
    /// `efficiency_gradient`. That derivative is the sum over rows of the item's allocation times
    /// the row's loss derivative.
    ///
    /// `segment_moments[k]` holds the sums over the rows whose multiplier lies in segment `k`.
    pub fn add_gradient(
        &self,
        segment_moments: &[MultiplierMoments],
        efficiency_gradient: &mut [f64],
    ) {
        // An item's allocation is the sum of `sign·max(breakpoint − λ, 0) / smoothing` over its two
        // breakpoints. So each breakpoint needs only the sums over the rows whose `λ` is below it.
        let mut below = MultiplierMoments::default();
        for (breakpoint, &moments) in
            self.descending.iter().zip(segment_moments.iter().skip(1)).rev()
        {
            below += moments;
            let weighted_allocation = (breakpoint.multiplier * below.derivative
                - below.derivative_times_multiplier)
                / self.smoothing;
            efficiency_gradient[breakpoint.variable as usize] +=
                f64::from(breakpoint.sign) * weighted_allocation;
        }
    }
}
