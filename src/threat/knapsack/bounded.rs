//! Exact greedy solver for ℓ1 attacks that mix continuous and integer changes.
//!
//! An *item* is a column or one-hot group of a row. A *fractional* item changes continuously. A
//! *bounded* item changes by a limited number of *increments*, which must have the same size for
//! all items.
//!
//! The *gain* of a change is its reduction of the margin, and its *efficiency* is its gain per unit
//! of size. Items are taken in order of decreasing efficiency, as in Dantzig's rule for the
//! fractional knapsack. The best total gain with exactly `m` increments is concave in `m`. The
//! optimal `m` is therefore next to the number of increments in the continuous relaxation, and only
//! the three nearest values are tried.

use super::fractional::WaterFilling;
use crate::norm::Lp;
use crate::numeric::directed::{difference, product, quotient, sum};
use crate::numeric::order::sort_by_key;
use crate::threat::item::{Item, ItemChange, ItemOptions, total_gain};

/// The minimum size of an attack whose gain is at least `margin`.
pub(super) fn min_attack_size(items: &[Item], increment: f64, margin: f64) -> f64 {
    let order = GreedyOrder::new(items, increment);
    let fractional = WaterFilling::new(Lp::ONE, items);
    let size_with = |n_increments: f64| {
        let gain = total_gain(order.best_increments(n_increments).map(|(_, change)| change.gain));
        let missing_gain = difference(margin, gain).down();
        let fractional_size =
            if missing_gain > 0.0 { fractional.min_attack_size(missing_gain) } else { 0.0 };
        sum(product(n_increments, increment).down(), fractional_size).down()
    };
    order
        // The goal is a gain, and one unit of size gains the item's efficiency.
        .increment_counts(margin, |efficiency| efficiency)
        .map(size_with)
        .fold(f64::INFINITY, f64::min)
}

/// The size of the change to each item in the attack with the largest gain within `size`.
pub(super) fn best_sizes(items: &[Item], increment: f64, size: f64) -> Vec<f64> {
    let order = GreedyOrder::new(items, increment);
    let affordable = quotient(size, increment).up().floor();
    let changes_with = |n_increments: f64| -> Vec<(usize, ItemChange)> {
        let n_increments = n_increments.min(affordable);
        let size_left = difference(size, product(n_increments, increment).up()).down().max(0.0);
        order
            .best_increments(n_increments)
            .chain(order.best_fractional_changes(size_left))
            .collect()
    };
    let gain = |changes: &[(usize, ItemChange)]| {
        changes.iter().map(|(_, change)| change.gain).sum::<f64>()
    };
    let best = order
        .increment_counts(size, |_| 1.0)
        .map(changes_with)
        .max_by(|a, b| gain(a).total_cmp(&gain(b)));
    let mut sizes = vec![0.0; items.len()];
    best.into_iter().flatten().for_each(|(index, change)| sizes[index] = change.size);
    sizes
}

/// The items sorted by decreasing efficiency, each as `(original index, options)`.
struct GreedyOrder<'a> {
    items: Vec<(usize, &'a ItemOptions)>,
    increment: f64,
}

fn efficiency_of(options: &ItemOptions) -> f64 {
    match *options {
        ItemOptions::Fractional { efficiency, .. } | ItemOptions::Bounded { efficiency, .. } => {
            efficiency
        }
        ItemOptions::MultipleChoice(_) => 0.0,
    }
}

impl<'a> GreedyOrder<'a> {
    fn new(items: &'a [Item], increment: f64) -> Self {
        let mut sorted: Vec<_> = items.iter().map(|item| &item.options).enumerate().collect();
        sort_by_key(&mut sorted, |(_, options)| -efficiency_of(options));
        Self { items: sorted, increment }
    }

    /// The candidate numbers of increments: the number that the continuous greedy solution uses to
    /// reach `goal`, rounded, and its two neighbours.
    ///
    /// `goal` is either a gain or a size. `progress(efficiency)` is how much of the goal is met by
    /// one unit of size spent on an item with that efficiency.
    fn increment_counts(
        &self,
        mut goal: f64,
        progress: impl Fn(f64) -> f64,
    ) -> impl Iterator<Item = f64> {
        let (mut size_on_bounded_items, mut n_available) = (0.0, 0.0);
        for &(_, options) in &self.items {
            let per_unit = progress(efficiency_of(options));
            let (max_size, needed) = (options.best_within(f64::INFINITY).size, goal / per_unit);
            let size = max_size.min(needed);
            // Once the goal is met, set it to exactly 0. A leftover rounding error could otherwise
            // take a huge number of increments of a far less efficient item.
            goal = if needed <= max_size { 0.0 } else { (goal - size * per_unit).max(0.0) };
            if let ItemOptions::Bounded { count, .. } = options {
                size_on_bounded_items += size;
                n_available += count;
            }
        }
        let n_greedy = (size_on_bounded_items / self.increment).round().min(f64::MAX);
        [1.0, 0.0, -1.0].into_iter().map(move |offset| (n_greedy + offset).clamp(0.0, n_available))
    }

    /// Spends `n_left` increments on the most efficient bounded items. Yields `(index, change)`.
    fn best_increments(&self, mut n_left: f64) -> impl Iterator<Item = (usize, ItemChange)> {
        self.items.iter().filter_map(move |&(index, options)| {
            let ItemOptions::Bounded { count, .. } = *options else { return None };
            let taken = count.min(n_left);
            n_left -= taken;
            (taken > 0.0).then(|| (index, options.increments(taken)))
        })
    }

    /// Spends a size of `size_left` on the most efficient fractional items. Yields
    /// `(item index, change)`.
    fn best_fractional_changes(
        &self,
        mut size_left: f64,
    ) -> impl Iterator<Item = (usize, ItemChange)> {
        self.items.iter().filter(|(_, options)| options.is_fractional()).map(
            move |&(index, options)| {
                let change = options.best_within(size_left);
                size_left = difference(size_left, change.size).down();
                (index, change)
            },
        )
    }
}
