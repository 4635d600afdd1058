//! How to spend an ℓp budget on a list of [`Item`]s.
//!
//! | File | For | Result |
//! | --- | --- | --- |
//! | `fractional` | Fractional items alone | Exact |
//! | `separately` | ℓ∞, where items do not compete | Exact |
//! | `bounded` | ℓ1, if all whole moves have one size | Exact |
//! | `dynamic` | The same, with jumps | Exact, unless the attack is long and the jumps are many |
//! | `lagrangian` | Anything else | A safe bound, and a greedy attack |

mod bounded;
mod dynamic;
mod fractional;
mod lagrangian;
mod separately;

pub(crate) use dynamic::always_finishes;
pub(super) use fractional::filling_rank;

use super::item::{Item, Offer};
use crate::norm::Lp;
use fractional::Filling;

/// Whole moves are ranked by rounded figures, so a margin is lowered by this factor before it is
/// compared with what the best of them gain.
const RANKING_SLACK: f64 = 1.0 - 1e-12;

/// How the sizes of moves add up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Knapsack {
    pub lp: Lp,
    /// The size of which every whole move is a multiple, if there is one.
    pub common_increment: Option<f64>,
}

impl Knapsack {
    /// The size of an edit, if the size of an attack is a count of them.
    pub fn edit_size(self) -> Option<f64> {
        self.common_increment.filter(|_| self.lp == Lp::ONE)
    }

    /// A lower bound on the size of any attack that gains `margin`, which is positive.
    pub(super) fn least_size(self, items: &[Item], margin: f64) -> f64 {
        if are_fractional(items) {
            return Filling::new(self.lp, items).least_size(margin);
        }
        let margin = (margin * RANKING_SLACK).next_down();
        match self.edit_size() {
            _ if self.lp == Lp::INFINITY => separately::least_size(items, margin, 0.0)[0],
            Some(increment) if has_jumps(items) => dynamic::least_size(items, increment, margin)
                .unwrap_or_else(|at_least| {
                    at_least.max(lagrangian::least_size(self, items, margin))
                }),
            Some(increment) => bounded::least_size(items, increment, margin),
            None => lagrangian::least_size(self, items, margin),
        }
    }

    /// An upper bound on the gain of any attack of at most `size`, where [`least_size`] is itself
    /// only a bound. Elsewhere the best attack is exact, and gives a tighter one quickly.
    ///
    /// [`least_size`]: Self::least_size
    pub(super) fn greatest_gain(self, items: &[Item], size: f64) -> Option<f64> {
        let is_bound =
            self.lp != Lp::INFINITY && self.edit_size().is_none() && !are_fractional(items);
        Some(is_bound.then(|| lagrangian::greatest_gain(self, items, size))?? / RANKING_SLACK)
    }

    /// The size of each item's move in the most gainful attack of at most `size`.
    pub(super) fn best_moves(self, items: &[Item], size: f64) -> Vec<f64> {
        let greedily = || lagrangian::best_moves(self.lp, items, size);
        match self.edit_size() {
            _ if self.lp == Lp::INFINITY => separately::best_moves(items, size),
            Some(increment) if has_jumps(items) => {
                dynamic::best_moves(items, increment, size).unwrap_or_else(greedily)
            }
            Some(increment) => bounded::best_moves(items, increment, size),
            None if !are_fractional(items) => greedily(),
            None if self.lp == Lp::ONE => bounded::best_moves(items, 1.0, size),
            None => Filling::new(self.lp, items).best_moves(size),
        }
    }
}

fn are_fractional(items: &[Item]) -> bool {
    items.iter().all(|item| item.offer.is_fractional())
}

fn has_jumps(items: &[Item]) -> bool {
    items.iter().any(|item| matches!(item.offer, Offer::Jumps(_)))
}
