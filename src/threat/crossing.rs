//! What it takes to move a value across a threshold. Every rounding favours the attacker.

use super::column_rules::ColumnRules;
use crate::numeric::directed::quotient;

/// The least move across a threshold.
#[derive(Clone, Copy)]
pub(crate) struct Crossing {
    /// In the units of the norm, rounded down.
    pub size: f64,
    pub to: f64,
}

impl ColumnRules {
    /// The nearest value on the far side of a `threshold`. A rising value has to reach it, and a
    /// falling one has to pass it.
    #[inline(always)]
    pub fn beyond(&self, threshold: f64, rising: bool) -> f64 {
        match (rising, self.is_whole) {
            (true, false) => threshold,
            (true, true) => threshold.ceil(),
            (false, false) => threshold.next_down(),
            (false, true) => threshold.next_down().floor(),
        }
    }

    /// `None` if the rules forbid it. A missing value stays missing, and no value passes an
    /// infinite threshold.
    #[inline(always)]
    pub fn crossing(&self, value: f64, threshold: f64, rising: bool) -> Option<Crossing> {
        let (to, unit_move) = (self.beyond(threshold, rising), self.unit_move(rising));
        if !self.admits(to) || unit_move == 0.0 || value.is_nan() || threshold.is_infinite() {
            return None;
        }
        let size = match self.is_whole {
            true => self.size_of_increments(value, to),
            false => quotient((threshold - value).abs().next_down(), unit_move).down(),
        };
        Some(Crossing { size, to })
    }
}
