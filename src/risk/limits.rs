//! Ranges under an ℓ∞ attack, which make the attacker's reach differ from row to row.
//!
//! The attacker moves each column on its own, as far as its budget or its limit allows. A class's
//! gauge charges for the move from a value of 0, and this module corrects that for each stored
//! value, so sparse rows cost only their entries.

use std::sync::Arc;

use crate::data::{Row, Standardiser};
use crate::threat::Attacker;

/// One column's move in one direction for one class, in standard coordinates.
#[derive(Clone, Copy)]
struct Move {
    /// How far the budget goes.
    budget: f64,
    /// The limit, negated for a fall, so that the room left is `limit ∓ z`.
    limit: f64,
    from_zero: f64,
}

/// Indexed by class, then by column, then by whether the move is a rise.
#[derive(Clone)]
pub(super) struct Limits([Arc<[[Move; 2]]>; 2]);

impl Limits {
    pub fn new(attacker: &Attacker, standardiser: &Standardiser, eps: f64) -> Self {
        let describe = |class: usize, column: usize, rising: bool| {
            let (freedom, scale) = (attacker.column(column), standardiser.scale[column]);
            let budget = eps * attacker.budgets[class] * freedom.unit_move(rising) / scale;
            let from_zero = budget.min(freedom.room(0.0, rising) / scale).max(0.0);
            Move {
                budget,
                limit: freedom.room(standardiser.centre[column], rising) / scale,
                from_zero,
            }
        };
        let columns = 0..standardiser.scale.len();
        Self([0, 1].map(|class| {
            columns
                .clone()
                .map(|column| [false, true].map(|rising| describe(class, column, rising)))
                .collect()
        }))
    }

    pub fn move_from_zero(&self, class: usize, column: usize, rising: bool) -> f64 {
        self.0[class][column][usize::from(rising)].from_zero
    }

    /// How much farther a column moves from `z` than from 0, when its weight has the sign `side`.
    #[inline]
    pub fn excess(&self, positive: bool, column: usize, side: f64, z: f64) -> f64 {
        let rising = positive == (side < 0.0);
        let step = self.0[usize::from(positive)][column][usize::from(rising)];
        step.budget.min(if rising { step.limit - z } else { step.limit + z }) - step.from_zero
    }

    /// The margin that `row` loses beyond its class's reach.
    pub fn extra_loss(&self, positive: bool, theta: &[f64], row: Row<'_>) -> f64 {
        let used = row.entries().filter(|&(column, _)| theta[column] != 0.0);
        used.map(|(column, z)| {
            theta[column].abs() * self.excess(positive, column, theta[column], z)
        })
        .sum()
    }

    /// Adds `slope` times the derivative of the margin's correction, for negative and for positive
    /// weights.
    pub fn add_slopes(&self, positive: bool, slope: f64, row: Row<'_>, sums: &mut [[f64; 2]]) {
        for (column, z) in row.entries() {
            sums[column][0] += slope * self.excess(positive, column, -1.0, z);
            sums[column][1] -= slope * self.excess(positive, column, 1.0, z);
        }
    }
}
