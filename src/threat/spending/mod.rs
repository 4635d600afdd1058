//! How to spend an ℓp budget on a list of [`Opening`]s.
//!
//! | File | For | Result |
//! | --- | --- | --- |
//! | `filling` | Slopes alone | Exact |
//! | `separately` | ℓ∞, where openings do not compete | Exact |
//! | `counting` | ℓ1, if all whole moves have one size | Exact |
//! | `table` | The same, with jumps | Exact up to [`MAX_EDITS`](table::MAX_EDITS) |
//! | `knapsack` | Anything else | A safe bound, and a greedy attack |

mod counting;
mod filling;
mod knapsack;
mod separately;
mod table;

pub(super) use filling::filling_rank;

use super::offer::{Offer, Opening};
use crate::norm::Lp;
use filling::Filling;

/// Whole moves are ranked by rounded figures, so a margin is lowered by this factor before it is
/// compared with what the best of them gain.
const RANKING_SLACK: f64 = 1.0 - 1e-12;

/// What moves cost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tariff {
    pub lp: Lp,
    /// The size of which every move but those on slopes is a multiple, if there is one.
    pub common_step: Option<f64>,
}

impl Tariff {
    /// The size of an edit, if the size of an attack is a count of them.
    pub fn edit_size(self) -> Option<f64> {
        self.common_step.filter(|_| self.lp == Lp::ONE)
    }

    /// A lower bound on the size of any attack that gains `margin`, which is positive.
    pub(super) fn least_size(self, openings: &[Opening], margin: f64) -> f64 {
        if are_slopes(openings) {
            return Filling::new(self.lp, openings).least_size(margin);
        }
        let margin = (margin * RANKING_SLACK).next_down();
        match self.edit_size() {
            _ if self.lp == Lp::INFINITY => separately::least_size(openings, margin, 0.0)[0],
            Some(step) if has_jumps(openings) => table::least_size(openings, step, margin)
                .unwrap_or_else(|at_least| {
                    at_least.max(knapsack::least_size(self, openings, margin))
                }),
            Some(step) => counting::least_size(openings, step, margin),
            None => knapsack::least_size(self, openings, margin),
        }
    }

    /// The size of each opening's move in the most gainful attack of at most `size`.
    pub(super) fn best_moves(self, openings: &[Opening], size: f64) -> Vec<f64> {
        let greedily = || knapsack::best_moves(self.lp, openings, size);
        match self.edit_size() {
            _ if self.lp == Lp::INFINITY => separately::best_moves(openings, size),
            Some(step) if has_jumps(openings) => {
                table::best_moves(openings, step, size).unwrap_or_else(greedily)
            }
            Some(step) => counting::best_moves(openings, step, size),
            None if !are_slopes(openings) => greedily(),
            None if self.lp == Lp::ONE => counting::best_moves(openings, 1.0, size),
            None => Filling::new(self.lp, openings).best_moves(size),
        }
    }
}

fn are_slopes(openings: &[Opening]) -> bool {
    openings.iter().all(|opening| opening.offer.is_slope())
}

fn has_jumps(openings: &[Opening]) -> bool {
    openings.iter().any(|opening| matches!(opening.offer, Offer::Jumps(_)))
}
