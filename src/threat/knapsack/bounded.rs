//! ℓ1 attacks on fractional items, and on increments that all have one size.
//!
//! The best `m` increments gain less and less as `m` grows, and so does what is left for the
//! fractional items. So the best `m` is next to the number that an attacker who could split
//! increments would take.

use super::fractional::Filling;
use crate::norm::Lp;
use crate::numeric::directed::{difference, product, quotient, sum};
use crate::numeric::order::sort_by_key;
use crate::threat::item::{Item, Move, Offer, total_gain};

/// The least size of an attack that gains `margin`.
pub(super) fn least_size(items: &[Item], increment: f64, margin: f64) -> f64 {
    let order = Order::new(items, increment);
    let fractions = Filling::new(Lp::ONE, items);
    let size_with = |n_increments: f64| {
        let gain = total_gain(order.best_increments(n_increments).map(|(_, taken)| taken.gain));
        let left = difference(margin, gain).down();
        let on_fractions = if left > 0.0 { fractions.least_size(left) } else { 0.0 };
        sum(product(n_increments, increment).down(), on_fractions).down()
    };
    order.increment_counts(margin, |rate| rate).map(size_with).fold(f64::INFINITY, f64::min)
}

/// The size of each item's move in the most gainful attack of at most `size`.
pub(super) fn best_moves(items: &[Item], increment: f64, size: f64) -> Vec<f64> {
    let order = Order::new(items, increment);
    let affordable = quotient(size, increment).up().floor();
    let moves_with = |n_increments: f64| -> Vec<(usize, Move)> {
        let n_increments = n_increments.min(affordable);
        let left = difference(size, product(n_increments, increment).up()).down().max(0.0);
        order.best_increments(n_increments).chain(order.best_fractions(left)).collect()
    };
    let gain = |moves: &[(usize, Move)]| moves.iter().map(|(_, taken)| taken.gain).sum::<f64>();
    let best = order
        .increment_counts(size, |_| 1.0)
        .map(moves_with)
        .max_by(|a, b| gain(a).total_cmp(&gain(b)));
    let mut sizes = vec![0.0; items.len()];
    best.into_iter().flatten().for_each(|(place, taken)| sizes[place] = taken.size);
    sizes
}

/// The offers with their places, by falling rate.
struct Order<'a> {
    offers: Vec<(usize, &'a Offer)>,
    increment: f64,
}

fn rate_of(offer: &Offer) -> f64 {
    match *offer {
        Offer::Fractional { rate, .. } | Offer::Bounded { rate, .. } => rate,
        Offer::Jumps(_) => 0.0,
    }
}

impl<'a> Order<'a> {
    fn new(items: &'a [Item], increment: f64) -> Self {
        let mut offers: Vec<_> = items.iter().map(|item| &item.offer).enumerate().collect();
        sort_by_key(&mut offers, |(_, offer)| -rate_of(offer));
        Self { offers, increment }
    }

    /// The numbers of increments to try. They lie around the number that a greedy attack takes to
    /// reach `goal`, if a unit of size at some rate brings it `progress` nearer.
    fn increment_counts(
        &self,
        mut goal: f64,
        progress: impl Fn(f64) -> f64,
    ) -> impl Iterator<Item = f64> {
        let (mut in_increments, mut available) = (0.0, 0.0);
        for &(_, offer) in &self.offers {
            let progress = progress(rate_of(offer));
            let (room, needed) = (offer.within(f64::INFINITY).size, goal / progress);
            let size = room.min(needed);
            // A rounding error left of the goal could take a far weaker offer countless increments.
            goal = if needed <= room { 0.0 } else { (goal - size * progress).max(0.0) };
            if let Offer::Bounded { count, .. } = offer {
                in_increments += size;
                available += count;
            }
        }
        let greedy = (in_increments / self.increment).round().min(f64::MAX);
        [1.0, 0.0, -1.0].into_iter().map(move |offset| (greedy + offset).clamp(0.0, available))
    }

    fn best_increments(&self, mut left: f64) -> impl Iterator<Item = (usize, Move)> {
        self.offers.iter().filter_map(move |&(place, offer)| {
            let Offer::Bounded { count, .. } = *offer else { return None };
            let taken = count.min(left);
            left -= taken;
            (taken > 0.0).then(|| (place, offer.increments(taken)))
        })
    }

    fn best_fractions(&self, mut left: f64) -> impl Iterator<Item = (usize, Move)> {
        self.offers.iter().filter(|(_, offer)| offer.is_fractional()).map(move |&(place, offer)| {
            let taken = offer.within(left);
            left = difference(left, taken.size).down();
            (place, taken)
        })
    }
}
