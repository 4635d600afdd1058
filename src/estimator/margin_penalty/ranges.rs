//! The correction to a linear model's margin penalty for columns with a limited range, under an ℓ∞
//! attack.
//!
//! The margin penalty is the worst-case reduction of a row's margin. The attacker changes each
//! column independently, as far as ε or the column's range allows, so the penalty differs from row
//! to row. [`MarginPenalty`](super::MarginPenalty) computes each class's penalty for a row of
//! zeros. This module adds a correction for each stored value, so a sparse row costs time only for
//! its stored entries.

use std::sync::Arc;

use crate::data::{NEGATIVE, POSITIVE, Row, Standardiser};
use crate::threat::Attacker;

/// How far the attacker can change one column in one direction for one class, in standardised
/// units.
#[derive(Clone, Copy)]
struct ChangeLimits {
    /// The size of the change if the range does not limit it.
    unlimited: f64,
    /// The distance from the column's centre (its median) to the end of its range.
    room_at_centre: f64,
    /// The size of the change for a value that is 0 before standardisation.
    from_zero: f64,
}

/// A value for each sign that a column's weight may have.
#[derive(Clone, Copy, Default)]
pub(crate) struct BySign {
    pub negative: f64,
    pub positive: f64,
}

/// The limits on the attacker's change to every column, from which each row's correction is
/// computed.
#[derive(Clone)]
pub(crate) struct RangeCorrection {
    /// Indexed by class, then by column, then by direction (0 for a decrease, 1 for an increase).
    limits: [Arc<[[ChangeLimits; 2]]>; 2],
}

/// Whether the attacker increases a column whose weight has this `sign`, given that it wants to
/// lower a positive row's score and raise a negative row's.
#[inline(always)]
pub(crate) fn attacker_raises(class: usize, sign: f64) -> bool {
    (class == POSITIVE) == (sign < 0.0)
}

impl RangeCorrection {
    pub fn new(attacker: &Attacker, standardiser: &Standardiser, eps: f64) -> Self {
        let change_limits = |class: usize, column: usize, rising: bool| {
            let constraints = attacker.column(column);
            let scale = standardiser.scale[column];
            let unlimited = eps * attacker.budgets[class] * constraints.unit_change(rising) / scale;
            ChangeLimits {
                unlimited,
                room_at_centre: constraints.distance_to_bound(standardiser.centre[column], rising)
                    / scale,
                from_zero: unlimited
                    .min(constraints.distance_to_bound(0.0, rising) / scale)
                    .max(0.0),
            }
        };
        let class_limits = |class: usize| {
            (0..standardiser.scale.len())
                .map(|column| [false, true].map(|rising| change_limits(class, column, rising)))
                .collect()
        };
        Self { limits: [NEGATIVE, POSITIVE].map(class_limits) }
    }

    pub fn change_from_zero(&self, class: usize, column: usize, rising: bool) -> f64 {
        self.limits[class][column][usize::from(rising)].from_zero
    }

    /// How much farther the attacker can change a column from the standardised value `z` than from
    /// an original value of 0, when the column's weight has this `sign`. The result may be
    /// negative.
    #[inline]
    pub fn extra_change(&self, class: usize, column: usize, sign: f64, z: f64) -> f64 {
        let rising = attacker_raises(class, sign);
        let ChangeLimits { unlimited, room_at_centre, from_zero } =
            self.limits[class][column][usize::from(rising)];
        let room = if rising { room_at_centre - z } else { room_at_centre + z };
        unlimited.min(room) - from_zero
    }

    /// Returns the margin penalty of the standardised `row` minus its class's penalty for a row of
    /// zeros. `theta` holds the weights.
    pub fn extra_penalty(&self, class: usize, theta: &[f64], row: Row<'_>) -> f64 {
        row.entries()
            .filter(|&(column, _)| theta[column] != 0.0)
            .map(|(column, z)| {
                theta[column].abs() * self.extra_change(class, column, theta[column], z)
            })
            .sum()
    }

    /// Adds to `sums` the part of the gradient of one row's loss that comes from
    /// [`extra_penalty`](Self::extra_penalty). That part depends on the sign of each weight, so
    /// each column has a separate sum for either sign. `derivative` is the derivative of the row's
    /// loss with respect to its margin.
    pub fn add_gradient(&self, class: usize, derivative: f64, row: Row<'_>, sums: &mut [BySign]) {
        for (column, z) in row.entries() {
            sums[column].negative += derivative * self.extra_change(class, column, -1.0, z);
            sums[column].positive -= derivative * self.extra_change(class, column, 1.0, z);
        }
    }
}
