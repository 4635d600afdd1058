//! ℓ1 attacks on jumps that are all multiples of one step.
//!
//! A long jump may gain more for each step than a short one, so no greedy order is best. Dynamic
//! programming finds the most that each number of steps can gain.

use crate::numeric::directed::{product, quotient};
use crate::threat::offer::{Jump, Move, Offer, Opening};

/// The table's cost grows with the steps in an attack, so it holds no more than this many.
pub(super) const MAX_EDITS: usize = 1024;
const FIRST_TRY: usize = 8;

/// The least size of an attack that gains `margin`. If that takes too many steps, the error is a
/// size that it is not below.
pub(super) fn least_size(openings: &[Opening], step: f64, margin: f64) -> Result<f64, f64> {
    let size_of = |n_steps: usize| product(n_steps as f64, step).down();
    let slack = 1.0 + (openings.len() + 32) as f64 * f64::EPSILON;
    let greatest: f64 =
        openings.iter().map(|opening| opening.offer.within(f64::INFINITY).gain).sum();
    if greatest * slack < margin {
        return Ok(f64::INFINITY);
    }
    let mut most = FIRST_TRY;
    while most <= MAX_EDITS {
        let gains = Table::new(openings, step, most).gains;
        if let Some(n_steps) = gains.iter().position(|gain| gain * slack >= margin) {
            return Ok(size_of(n_steps));
        }
        most *= 2;
    }
    Err(size_of(MAX_EDITS + 1))
}

/// The size of each opening's move in the most gainful attack of at most `size`, unless that allows
/// too many steps.
pub(super) fn best_moves(openings: &[Opening], step: f64, size: f64) -> Option<Vec<f64>> {
    let mut left = quotient(size, step).up() as usize;
    if left > MAX_EDITS {
        return None;
    }
    let table = Table::new(openings, step, left);
    let mut sizes = vec![0.0; openings.len()];
    for ((size, opening), choices) in sizes.iter_mut().zip(openings).zip(&table.choices).rev() {
        let n_steps = usize::from(choices[left]);
        let is_chosen = |option: &Move| steps_in(option, step) == n_steps;
        *size =
            options(&opening.offer).into_iter().rfind(is_chosen).map_or(0.0, |option| option.size);
        left -= n_steps;
    }
    Some(sizes)
}

struct Table {
    /// The most that each number of steps can gain.
    gains: Vec<f64>,
    /// For each opening and each number of steps, how many it takes if only earlier openings get
    /// the rest.
    choices: Vec<Vec<u16>>,
}

impl Table {
    fn new(openings: &[Opening], step: f64, most: usize) -> Self {
        let mut gains = vec![0.0; most + 1];
        let add = |opening: &Opening| {
            let without = gains.clone();
            let mut choices = vec![0; most + 1];
            for option in options(&opening.offer) {
                let n_steps = steps_in(&option, step);
                for total in n_steps..=most {
                    let gain = without[total - n_steps] + option.gain;
                    if gain > gains[total] {
                        gains[total] = gain;
                        choices[total] = n_steps as u16;
                    }
                }
            }
            choices
        };
        let choices = openings.iter().map(add).collect();
        Self { gains, choices }
    }
}

/// Beside jumps, the only other offers are switches, which have one step.
fn options(offer: &Offer) -> Vec<Move> {
    match offer {
        Offer::Jumps(jumps) => jumps.iter().map(Jump::as_move).collect(),
        switch => vec![switch.steps(1.0)],
    }
}

fn steps_in(option: &Move, step: f64) -> usize {
    (option.size / step).round() as usize
}
