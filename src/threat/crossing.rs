//! The cost to the attacker of moving one value across a threshold of a step function or a tree
//! split. Every rounding favours the attacker, so that certificates stay sound.

use super::column_constraints::ColumnConstraints;
use crate::numeric::directed::quotient;

/// The smallest change that moves a value across a threshold.
#[derive(Clone, Copy)]
pub(crate) struct Crossing {
    /// The size of the change, which is its distance divided by the column's scale, rounded down.
    pub size: f64,
    /// The value after the change.
    pub to: f64,
}

impl ColumnConstraints {
    /// The nearest value that the column's type allows on the other side of `threshold`: at least
    /// `threshold` if `rising`, and otherwise strictly below it.
    #[inline(always)]
    pub fn nearest_value_across(&self, threshold: f64, rising: bool) -> f64 {
        match (rising, self.is_integer) {
            (true, false) => threshold,
            (true, true) => threshold.ceil(),
            (false, false) => threshold.next_down(),
            (false, true) => threshold.next_down().floor(),
        }
    }

    /// The smallest change that moves `value` across `threshold`, upwards if `rising`. `None` if
    /// the constraints forbid the change, the value is missing (NaN), or the threshold is infinite.
    #[inline(always)]
    pub fn crossing(&self, value: f64, threshold: f64, rising: bool) -> Option<Crossing> {
        // `unit_change` is the column's scale, or 0 if it may not move in this direction.
        let (to, unit_change) =
            (self.nearest_value_across(threshold, rising), self.unit_change(rising));
        if !self.is_in_range(to) || unit_change == 0.0 || value.is_nan() || threshold.is_infinite()
        {
            return None;
        }
        let size = match self.is_integer {
            true => self.integer_change_size(value, to),
            // `to` is at or past the threshold, so this distance can only understate the size.
            false => quotient((threshold - value).abs().next_down(), unit_change).down(),
        };
        Some(Crossing { size, to })
    }
}
