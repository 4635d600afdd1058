//! ℓ1 attacks on slopes, and on steps that all have one size.
//!
//! The best `m` steps gain less and less as `m` grows, and so does what is left for the slopes. So
//! the best `m` is next to the number that an attacker who could split steps would take.

use super::filling::Filling;
use crate::norm::Lp;
use crate::numeric::directed::{difference, product, quotient, sum};
use crate::numeric::order::sort_by_key;
use crate::threat::offer::{Move, Offer, Opening, total_gain};

/// The least size of an attack that gains `margin`.
pub(super) fn least_size(openings: &[Opening], step: f64, margin: f64) -> f64 {
    let order = Order::new(openings, step);
    let slopes = Filling::new(Lp::ONE, openings);
    let size_with = |n_steps: f64| {
        let gain = total_gain(order.best_steps(n_steps).map(|(_, taken)| taken.gain));
        let left = difference(margin, gain).down();
        let on_slopes = if left > 0.0 { slopes.least_size(left) } else { 0.0 };
        sum(product(n_steps, step).down(), on_slopes).down()
    };
    order.step_counts(margin, |rate| rate).map(size_with).fold(f64::INFINITY, f64::min)
}

/// The size of each opening's move in the most gainful attack of at most `size`.
pub(super) fn best_moves(openings: &[Opening], step: f64, size: f64) -> Vec<f64> {
    let order = Order::new(openings, step);
    let affordable = quotient(size, step).up().floor();
    let moves_with = |n_steps: f64| -> Vec<(usize, Move)> {
        let n_steps = n_steps.min(affordable);
        let left = difference(size, product(n_steps, step).up()).down().max(0.0);
        order.best_steps(n_steps).chain(order.best_slopes(left)).collect()
    };
    let gain = |moves: &[(usize, Move)]| moves.iter().map(|(_, taken)| taken.gain).sum::<f64>();
    let best =
        order.step_counts(size, |_| 1.0).map(moves_with).max_by(|a, b| gain(a).total_cmp(&gain(b)));
    let mut sizes = vec![0.0; openings.len()];
    best.into_iter().flatten().for_each(|(place, taken)| sizes[place] = taken.size);
    sizes
}

/// The offers with their places, by falling rate.
struct Order<'a> {
    offers: Vec<(usize, &'a Offer)>,
    step: f64,
}

fn rate_of(offer: &Offer) -> f64 {
    match *offer {
        Offer::Slope { rate, .. } | Offer::Steps { rate, .. } => rate,
        Offer::Jumps(_) => 0.0,
    }
}

impl<'a> Order<'a> {
    fn new(openings: &'a [Opening], step: f64) -> Self {
        let mut offers: Vec<_> =
            openings.iter().map(|opening| &opening.offer).enumerate().collect();
        sort_by_key(&mut offers, |(_, offer)| -rate_of(offer));
        Self { offers, step }
    }

    /// The numbers of steps to try. They lie around the number that a greedy attack takes to reach
    /// `goal`, if a unit of size at some rate brings it `progress` nearer.
    fn step_counts(
        &self,
        mut goal: f64,
        progress: impl Fn(f64) -> f64,
    ) -> impl Iterator<Item = f64> {
        let (mut in_steps, mut available) = (0.0, 0.0);
        for &(_, offer) in &self.offers {
            let progress = progress(rate_of(offer));
            let (room, needed) = (offer.within(f64::INFINITY).size, goal / progress);
            let size = room.min(needed);
            // A rounding error left of the goal could take a far weaker offer countless steps.
            goal = if needed <= room { 0.0 } else { (goal - size * progress).max(0.0) };
            if let Offer::Steps { count, .. } = offer {
                in_steps += size;
                available += count;
            }
        }
        let greedy = (in_steps / self.step).round().min(f64::MAX);
        [1.0, 0.0, -1.0].into_iter().map(move |offset| (greedy + offset).clamp(0.0, available))
    }

    fn best_steps(&self, mut left: f64) -> impl Iterator<Item = (usize, Move)> {
        self.offers.iter().filter_map(move |&(place, offer)| {
            let Offer::Steps { count, .. } = *offer else { return None };
            let taken = count.min(left);
            left -= taken;
            (taken > 0.0).then(|| (place, offer.steps(taken)))
        })
    }

    fn best_slopes(&self, mut left: f64) -> impl Iterator<Item = (usize, Move)> {
        self.offers.iter().filter(|(_, offer)| offer.is_slope()).map(move |&(place, offer)| {
            let taken = offer.within(left);
            left = difference(left, taken.size).down();
            (place, taken)
        })
    }
}
