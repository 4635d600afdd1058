//! Ranges under an ℓ∞ attack, which make the margin penalty differ from row to row.
//!
//! The attacker moves each column on its own, as far as ε or its range allows. A class's
//! gauge charges for the move from a value of 0, and this module corrects that for each stored
//! value, so sparse rows cost only their entries.

use std::sync::Arc;

use crate::data::{NEGATIVE, POSITIVE, Row, Standardiser};
use crate::threat::Attacker;

/// One column's move in one direction for one class, in standard coordinates.
#[derive(Clone, Copy)]
struct Move {
    /// The move where no range cuts it short.
    unlimited: f64,
    /// The distance from 0 to the end of the range.
    room_at_centre: f64,
    /// The move from a value that is 0 before it is standardised.
    from_zero: f64,
}

/// A value for each sign that a column's weight may have.
#[derive(Clone, Copy, Default)]
pub(crate) struct BySign {
    pub negative: f64,
    pub positive: f64,
}

#[derive(Clone)]
pub(crate) struct RangeCorrection {
    /// Indexed by class, then by column, then by whether the move is a rise.
    moves: [Arc<[[Move; 2]]>; 2],
}

/// Whether the attacker raises a column, which it does if the weight's `sign` opposes the class.
#[inline(always)]
pub(crate) fn attacker_raises(class: usize, sign: f64) -> bool {
    (class == POSITIVE) == (sign < 0.0)
}

impl RangeCorrection {
    pub fn new(attacker: &Attacker, standardiser: &Standardiser, eps: f64) -> Self {
        let describe = |class: usize, column: usize, rising: bool| {
            let rules = attacker.column(column);
            let scale = standardiser.scale[column];
            let unlimited = eps * attacker.budgets[class] * rules.unit_move(rising) / scale;
            Move {
                unlimited,
                room_at_centre: rules.room(standardiser.centre[column], rising) / scale,
                from_zero: unlimited.min(rules.room(0.0, rising) / scale).max(0.0),
            }
        };
        let moves_of = |class: usize| {
            (0..standardiser.scale.len())
                .map(|column| [false, true].map(|rising| describe(class, column, rising)))
                .collect()
        };
        Self { moves: [NEGATIVE, POSITIVE].map(moves_of) }
    }

    pub fn move_from_zero(&self, class: usize, column: usize, rising: bool) -> f64 {
        self.moves[class][column][usize::from(rising)].from_zero
    }

    /// How much farther a column moves from `z` than from zero, when its weight has this `sign`.
    #[inline]
    pub fn extra_move(&self, class: usize, column: usize, sign: f64, z: f64) -> f64 {
        let rising = attacker_raises(class, sign);
        let Move { unlimited, room_at_centre, from_zero } =
            self.moves[class][column][usize::from(rising)];
        let room = if rising { room_at_centre - z } else { room_at_centre + z };
        unlimited.min(room) - from_zero
    }

    /// The margin that `row` loses beyond its class's penalty.
    pub fn extra_penalty(&self, class: usize, theta: &[f64], row: Row<'_>) -> f64 {
        row.entries()
            .filter(|&(column, _)| theta[column] != 0.0)
            .map(|(column, z)| {
                theta[column].abs() * self.extra_move(class, column, theta[column], z)
            })
            .sum()
    }

    /// Adds what the extra penalty contributes to the gradient, for a row whose loss has the
    /// derivative `slope` in its margin.
    pub fn add_gradient(&self, class: usize, slope: f64, row: Row<'_>, sums: &mut [BySign]) {
        for (column, z) in row.entries() {
            sums[column].negative += slope * self.extra_move(class, column, -1.0, z);
            sums[column].positive -= slope * self.extra_move(class, column, 1.0, z);
        }
    }
}
