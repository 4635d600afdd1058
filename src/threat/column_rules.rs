//! What a threat model's rules allow in one column.

use crate::error::{Result, check};
use crate::numeric::directed::{difference, product, quotient};

/// What may happen to one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ColumnRules {
    /// The change that has size 1. In a one-hot group it only tells whether the level is frozen.
    pub scale: f64,
    pub(super) may_fall: bool,
    pub(super) may_rise: bool,
    pub is_whole: bool,
    /// The place of its one-hot group among the others.
    pub(super) group: Option<u32>,
    /// The ends of its range, which are whole if the column is.
    pub low: f64,
    pub high: f64,
}

/// Columns that together hold one category.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// Increasing and not empty.
    pub columns: Vec<usize>,
    /// The size of a switch.
    pub cost: f64,
}

impl ColumnRules {
    pub(super) const FREE: Self = Self {
        scale: 1.0,
        may_fall: true,
        may_rise: true,
        is_whole: false,
        group: None,
        low: f64::NEG_INFINITY,
        high: f64::INFINITY,
    };

    pub(super) fn narrow_range(&mut self) -> Result<()> {
        let stated_low = self.low;
        if self.group.is_some() {
            (self.low, self.high) = (self.low.max(0.0), self.high.min(1.0));
        }
        if self.is_whole {
            (self.low, self.high) = (self.low.ceil(), self.high.floor());
        }
        let requirement = "such that the range holds a value that the column may take";
        check::that(
            self.low <= self.high,
            "the lower end of a whole column's range",
            requirement,
            stated_low,
        )
        .map(drop)
    }

    /// The same rules for a continuous column of this `scale`.
    pub(super) fn continuous(self, scale: f64) -> Self {
        Self { scale, is_whole: false, group: None, ..self }
    }

    #[inline]
    pub fn group(&self) -> Option<usize> {
        self.group.map(|group| group as usize)
    }

    /// How far a change of size 1 takes the column: up if `rising`, or else down.
    #[inline]
    pub fn unit_move(&self, rising: bool) -> f64 {
        let is_allowed = if rising { self.may_rise } else { self.may_fall };
        if is_allowed { self.scale } else { 0.0 }
    }

    /// The distance from `value` to the end of the range, rounded up: the upper end if `rising`, or
    /// else the lower.
    #[inline]
    pub fn room(&self, value: f64, rising: bool) -> f64 {
        if rising { difference(self.high, value) } else { difference(value, self.low) }.up()
    }

    /// The size of a change by 1, rounded down. A scale such as `1.0 / 3.0` stands for the fraction
    /// that no float holds. The column is not frozen.
    #[inline]
    pub fn increment(&self) -> f64 {
        match self.scale.recip() {
            cost if cost.fract() == 0.0 && cost.recip() == self.scale => cost,
            _ => quotient(1.0, self.scale).down(),
        }
    }

    /// The size of a whole move between two values, rounded down.
    pub fn size_of_increments(&self, from: f64, to: f64) -> f64 {
        product(difference(from.max(to), from.min(to)).down(), self.increment()).down()
    }

    pub fn is_frozen(&self) -> bool {
        self.unit_move(true) == 0.0 && self.unit_move(false) == 0.0
    }

    /// Whether a switch may turn this level on.
    pub fn may_enter(&self) -> bool {
        self.unit_move(true) > 0.0 && self.admits(1.0)
    }

    /// Whether a switch may turn this level off.
    pub fn may_leave(&self) -> bool {
        self.unit_move(false) > 0.0 && self.admits(0.0)
    }

    /// Whether it is frozen or moves only one way.
    pub(super) fn is_restricted(&self) -> bool {
        self.unit_move(true) == 0.0 || self.unit_move(false) == 0.0
    }

    pub(super) fn has_range(&self) -> bool {
        self.low != Self::FREE.low || self.high != Self::FREE.high
    }

    #[inline]
    pub fn admits(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}
