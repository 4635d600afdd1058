//! Solvers for the attacker's knapsack problem: how to divide an ℓp budget among [`Item`]s.
//!
//! An item is a column or one-hot group of a row. A change to an item has a *size*, and a *gain* by
//! which it reduces the margin. The size of an attack is the ℓp norm of its changes' sizes, and its
//! gain is the sum of their gains. Certificates need the minimum size that reaches a given gain,
//! and attacks need the maximum gain within a given size.
//!
//! An item is either *fractional* (a continuous column) or *discrete*. A discrete item is *bounded*
//! (as in the bounded knapsack problem) if it changes in equal steps, whose size is its
//! *increment*, and *multiple-choice* if it has a list of possible changes.
//!
//! | File | Case | Result |
//! | --- | --- | --- |
//! | `fractional` | Only continuous (fractional) items | Exact |
//! | `l_infinity` | ℓ∞, where items do not compete for the budget | Exact |
//! | `bounded` | ℓ1, where all integer changes have the same size | Exact |
//! | `dynamic` | ℓ1, with multiple-choice items whose sizes are multiples of one increment | Exact, unless the attack is large and there are many options |
//! | `lagrangian` | Any other case | A sound bound, and a greedy attack |

mod bounded;
mod dynamic;
mod fractional;
mod l_infinity;
mod lagrangian;

pub(crate) use dynamic::is_knapsack_tractable;
pub(super) use fractional::saturation_rank;

use super::item::{Item, ItemOptions};
use crate::norm::Lp;
use fractional::WaterFilling;

/// Discrete changes are ranked by rounded values, so a solver may slightly underestimate the best
/// gain. To stay sound, the gain that an attack must reach is multiplied by this factor.
const RANKING_SLACK: f64 = 1.0 - 1e-12;

/// Solves knapsack problems with a given cost structure, which determines the algorithm.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KnapsackSolver {
    /// The norm that combines the sizes of the items' changes.
    pub lp: Lp,
    /// A size of which every discrete change is a multiple, if there is one.
    pub common_increment: Option<f64>,
}

impl KnapsackSolver {
    /// The common increment, if there is one and the norm is ℓ1. The discrete part of an attack's
    /// size is then this value times a number of equal steps (edits).
    pub fn edit_size(self) -> Option<f64> {
        self.common_increment.filter(|_| self.lp == Lp::ONE)
    }

    /// A lower bound on the size of any attack whose gain is at least `margin`, which must be
    /// positive.
    pub(super) fn min_attack_size(self, items: &[Item], margin: f64) -> f64 {
        if are_fractional(items) {
            return WaterFilling::new(self.lp, items).min_attack_size(margin);
        }
        let margin = (margin * RANKING_SLACK).next_down();
        match self.edit_size() {
            _ if self.lp == Lp::INFINITY => {
                let [lower_bound, _] = l_infinity::min_attack_size(items, margin, 0.0);
                lower_bound
            }
            Some(increment) if has_multiple_choice(items) => {
                dynamic::min_attack_size(items, increment, margin).unwrap_or_else(|at_least| {
                    at_least.max(lagrangian::min_attack_size(self, items, margin))
                })
            }
            Some(increment) => bounded::min_attack_size(items, increment, margin),
            None => lagrangian::min_attack_size(self, items, margin),
        }
    }

    /// An upper bound on the gain of any attack of at most `size`, from the Lagrangian relaxation.
    ///
    /// `None` if the relaxation fails numerically, or if an exact solver applies. In the exact
    /// cases the caller can quickly get a tighter bound from the best attack.
    pub(super) fn max_gain(self, items: &[Item], size: f64) -> Option<f64> {
        let has_no_exact_solver =
            self.lp != Lp::INFINITY && self.edit_size().is_none() && !are_fractional(items);
        Some(has_no_exact_solver.then(|| lagrangian::max_gain(self, items, size))?? / RANKING_SLACK)
    }

    /// The size of the change to each item in the best attack found within `size`.
    pub(super) fn best_sizes(self, items: &[Item], size: f64) -> Vec<f64> {
        let greedily = || lagrangian::best_sizes(self.lp, items, size);
        match self.edit_size() {
            _ if self.lp == Lp::INFINITY => l_infinity::best_sizes(items, size),
            Some(increment) if has_multiple_choice(items) => {
                dynamic::best_sizes(items, increment, size).unwrap_or_else(greedily)
            }
            Some(increment) => bounded::best_sizes(items, increment, size),
            None if !are_fractional(items) => greedily(),
            // All the items are fractional, so the increment of 1 has no effect.
            None if self.lp == Lp::ONE => bounded::best_sizes(items, 1.0, size),
            None => WaterFilling::new(self.lp, items).best_sizes(size),
        }
    }
}

fn are_fractional(items: &[Item]) -> bool {
    items.iter().all(|item| item.options.is_fractional())
}

fn has_multiple_choice(items: &[Item]) -> bool {
    items.iter().any(|item| matches!(item.options, ItemOptions::MultipleChoice(_)))
}
