//! The best use of an ℓp budget when each column has only so much room: water filling.
//!
//! Moving column `j` by `zⱼ ≤ roomⱼ` gains `rateⱼ·zⱼ`. As the budget grows, the columns reach the
//! ends of their ranges in a fixed order. So at the optimum some prefix of that order is full, and
//! the rest share what is left as if they had no ranges.

use crate::norm::{Lp, Norm};
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::{dot, power, zip};
use crate::threat::item::{Item, Offer};

/// The items with fractional offers, in the order in which they fill.
pub(super) struct Filling {
    lp: Lp,
    n_items: usize,
    places: Vec<usize>,
    rates: Vec<f64>,
    rooms: Vec<f64>,
}

/// The key by which items fill, least first. An unlimited move is proportional to `rate^(q − 1)`,
/// so an item is full at `room / rate^(q − 1)`.
pub(crate) fn filling_rank(lp: Lp, rate: f64, room: f64) -> f64 {
    match lp.conjugate().p() {
        1.0 => room,
        f64::INFINITY => -rate,
        q => room.ln() / q - (q - 1.0) / q * rate.ln(),
    }
}

impl Filling {
    pub fn new(lp: Lp, items: &[Item]) -> Self {
        let ranked = |(place, item): (usize, &Item)| match item.offer {
            Offer::Fractional { rate, room, .. } => {
                Some((filling_rank(lp, rate, room), (place, rate, room)))
            }
            _ => None,
        };
        let mut ranked: Vec<_> = items.iter().enumerate().filter_map(ranked).collect();
        sort_by_key(&mut ranked, |&(rank, _)| rank);
        let (places, rates, rooms) = ranked.into_iter().map(|(_, fraction)| fraction).collect();
        Self { lp, n_items: items.len(), places, rates, rooms }
    }

    /// How many columns are full, given the size of the others' move for each such count.
    fn count_full(&self, size_of_rest: impl Fn(usize, f64) -> f64) -> usize {
        let overflows = |&full: &usize| {
            let dual = self.lp.dual(&self.rates[full..]);
            size_of_rest(full, dual) * power(self.rates[full] / dual, self.lp.conjugate().p() - 1.0)
                > self.rooms[full]
        };
        (0..self.rates.len()).collect::<Vec<_>>().partition_point(overflows)
    }

    /// Each item's move in the most gainful attack of `allowed_size`, for p < ∞.
    pub fn best_moves(&self, allowed_size: f64) -> Vec<f64> {
        let p = self.lp.p();
        let left = |full: usize| match self.lp.norm(&self.rooms[..full]) / allowed_size {
            used if used < 1.0 => allowed_size * (1.0 - used.powf(p)).powf(p.recip()),
            _ => 0.0,
        };
        let full = self.count_full(|full, _| left(full));
        let size = left(full);
        let direction = self.lp.worst_direction(&self.rates[full..]);
        let rest = zip(&direction, &self.rooms[full..], |share, room| room.min(size * share));
        let mut moves = vec![0.0; self.n_items];
        for (&place, &size) in self.places.iter().zip(self.rooms[..full].iter().chain(&rest)) {
            moves[place] = size;
        }
        moves
    }

    /// A lower bound, tight but for rounding, on the size of any attack that gains `clean_margin`.
    ///
    /// For any `0 ≤ α ≤ rate`, an attack of size `r` gains at most `r‖α‖* + (rate − α)·room`. The
    /// search only picks `α`, so its rounding errors cannot make the bound false.
    pub fn least_size(&self, clean_margin: f64) -> f64 {
        let count = self.rates.len();
        let slack = 1.0 + self.lp.rounding_bound(count);
        let underflow = f64::from_bits(count as u64);
        if dot(&self.rates, &self.rooms) * slack + underflow < clean_margin {
            return f64::INFINITY;
        }
        let size_of_rest =
            |full: usize, dual: f64| (clean_margin - dot(&self.rates[..full], &self.rooms)) / dual;
        let full = self.count_full(size_of_rest).min(count.saturating_sub(1));
        let dual = self.lp.dual(&self.rates[full..]);
        let size = size_of_rest(full, dual);

        let mut alpha = self.rates.clone();
        for (alpha, room) in alpha.iter_mut().zip(&self.rooms[..full]) {
            let share = if self.lp.p().is_infinite() {
                0.0
            } else {
                power((room / size).abs(), self.lp.p() - 1.0)
            };
            *alpha = alpha.min(dual * share);
        }
        let conceded =
            dot(&zip(&self.rates[..full], &alpha, |rate, alpha| rate - alpha), &self.rooms);
        let remainder = (clean_margin - (conceded * slack + underflow)).next_down();
        (remainder / (self.lp.dual(&alpha) * slack).next_up()).next_down().max(0.0)
    }
}
