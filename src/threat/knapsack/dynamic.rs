//! ℓ1 attacks on jumps that are all multiples of one increment.
//!
//! A long jump may gain more for each increment than a short one, so no greedy order is best.
//! Dynamic programming finds the most that each number of increments can gain.

use crate::numeric::directed::{product, quotient};
use crate::threat::item::{Item, Jump, Move, Offer};

/// The table's cost grows with the increments in an attack, so it holds no more than this many.
pub(super) const MAX_EDITS: usize = 1024;
const FIRST_TRY: usize = 8;

/// The least size of an attack that gains `margin`. If that takes too many increments, the error is
/// a size that it is not below.
pub(super) fn least_size(items: &[Item], increment: f64, margin: f64) -> Result<f64, f64> {
    let size_of = |n_increments: usize| product(n_increments as f64, increment).down();
    let slack = 1.0 + (items.len() + 32) as f64 * f64::EPSILON;
    let greatest: f64 = items.iter().map(|item| item.offer.within(f64::INFINITY).gain).sum();
    if greatest * slack < margin {
        return Ok(f64::INFINITY);
    }
    let mut most = FIRST_TRY;
    while most <= MAX_EDITS {
        let gains = Table::new(items, increment, most).gains;
        if let Some(n_increments) = gains.iter().position(|gain| gain * slack >= margin) {
            return Ok(size_of(n_increments));
        }
        most *= 2;
    }
    Err(size_of(MAX_EDITS + 1))
}

/// The size of each item's move in the most gainful attack of at most `size`, unless that allows
/// too many increments.
pub(super) fn best_moves(items: &[Item], increment: f64, size: f64) -> Option<Vec<f64>> {
    let mut left = quotient(size, increment).up() as usize;
    if left > MAX_EDITS {
        return None;
    }
    let table = Table::new(items, increment, left);
    let mut sizes = vec![0.0; items.len()];
    for ((size, item), choices) in sizes.iter_mut().zip(items).zip(&table.choices).rev() {
        let n_increments = usize::from(choices[left]);
        let is_chosen = |option: &Move| increments_in(option, increment) == n_increments;
        *size = options(&item.offer).into_iter().rfind(is_chosen).map_or(0.0, |option| option.size);
        left -= n_increments;
    }
    Some(sizes)
}

struct Table {
    /// The most that each number of increments can gain.
    gains: Vec<f64>,
    /// For each item and each number of increments, how many it takes if only earlier items get
    /// the rest.
    choices: Vec<Vec<u16>>,
}

impl Table {
    fn new(items: &[Item], increment: f64, most: usize) -> Self {
        let mut gains = vec![0.0; most + 1];
        let add = |item: &Item| {
            let without = gains.clone();
            let mut choices = vec![0; most + 1];
            for option in options(&item.offer) {
                let n_increments = increments_in(&option, increment);
                for total in n_increments..=most {
                    let gain = without[total - n_increments] + option.gain;
                    if gain > gains[total] {
                        gains[total] = gain;
                        choices[total] = n_increments as u16;
                    }
                }
            }
            choices
        };
        let choices = items.iter().map(add).collect();
        Self { gains, choices }
    }
}

/// Beside jumps, the only other offers are switches, which have one increment.
fn options(offer: &Offer) -> Vec<Move> {
    match offer {
        Offer::Jumps(jumps) => jumps.iter().map(Jump::as_move).collect(),
        switch => vec![switch.increments(1.0)],
    }
}

fn increments_in(option: &Move, increment: f64) -> usize {
    (option.size / increment).round() as usize
}
