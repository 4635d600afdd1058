//! A threat model's constraints on a single column: its scale, the directions in which it may
//! change, its range, and whether it is an integer or one-hot column.
//!
//! The *size* of a change is `|new − old| / scale`. The threat model's norm is applied to the
//! columns' sizes. A *switch* changes which column of a one-hot group is 1.

use crate::error::{Result, check};
use crate::numeric::directed::{difference, product, quotient};

/// The changes that the attacker may make to one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ColumnConstraints {
    /// The distance that has size 1. A scale of 0 freezes the column. In a one-hot group a non-zero
    /// scale is ignored, because a switch has the size [`OneHotColumns::cost`].
    pub scale: f64,
    pub(super) may_fall: bool,
    pub(super) may_rise: bool,
    pub is_integer: bool,
    /// The index of the column's one-hot group, if it is in one.
    pub(super) group: Option<u32>,
    /// The lower and upper ends of the range, inclusive. They are integers for an integer column.
    pub low: f64,
    pub high: f64,
}

/// A one-hot group: columns that together encode one categorical feature, one column per level.
#[derive(Clone, Debug)]
pub(crate) struct OneHotColumns {
    /// The column indices, sorted. Not empty.
    pub columns: Vec<usize>,
    /// The size of a switch from one level to another.
    pub cost: f64,
}

impl ColumnConstraints {
    pub(super) const UNCONSTRAINED: Self = Self {
        scale: 1.0,
        may_fall: true,
        may_rise: true,
        is_integer: false,
        group: None,
        low: f64::NEG_INFINITY,
        high: f64::INFINITY,
    };

    /// Shrinks the range to the values that the column can take: within `[0, 1]` for a one-hot
    /// column, and with integer ends for an integer column. Returns an error if no value is left.
    pub(super) fn tighten_range(&mut self) -> Result<()> {
        let stated_low = self.low;
        if self.group.is_some() {
            (self.low, self.high) = (self.low.max(0.0), self.high.min(1.0));
        }
        if self.is_integer {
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

    /// These constraints relaxed to a continuous column with the given `scale`.
    pub(super) fn continuous(self, scale: f64) -> Self {
        Self { scale, is_integer: false, group: None, ..self }
    }

    #[inline]
    pub fn group(&self) -> Option<usize> {
        self.group.map(|group| group as usize)
    }

    /// The distance that a change of size 1 moves the value, upwards if `rising` and otherwise
    /// downwards. It is 0 if that direction is forbidden.
    #[inline]
    pub fn unit_change(&self, rising: bool) -> f64 {
        let is_allowed = if rising { self.may_rise } else { self.may_fall };
        if is_allowed { self.scale } else { 0.0 }
    }

    /// The distance from `value` to the upper end of the range if `rising`, and otherwise to the
    /// lower end. Rounded up.
    #[inline]
    pub fn distance_to_bound(&self, value: f64, rising: bool) -> f64 {
        if rising { difference(self.high, value) } else { difference(value, self.low) }.up()
    }

    /// The size of adding 1 to the value: `1 / scale`, rounded down. As an exception, a scale that
    /// is the rounded reciprocal of an integer, such as `1.0 / 3.0`, gives exactly that integer.
    /// The column must not be frozen.
    #[inline]
    pub fn increment(&self) -> f64 {
        match self.scale.recip() {
            size if size.fract() == 0.0 && size.recip() == self.scale => size,
            _ => quotient(1.0, self.scale).down(),
        }
    }

    /// The size of a change between two values of an integer column, rounded down.
    pub fn integer_change_size(&self, from: f64, to: f64) -> f64 {
        product(difference(from.max(to), from.min(to)).down(), self.increment()).down()
    }

    pub fn is_frozen(&self) -> bool {
        self.unit_change(true) == 0.0 && self.unit_change(false) == 0.0
    }

    /// Whether a switch may set this one-hot column to 1.
    pub fn may_turn_on(&self) -> bool {
        self.unit_change(true) > 0.0 && self.is_in_range(1.0)
    }

    /// Whether a switch may set this one-hot column to 0.
    pub fn may_turn_off(&self) -> bool {
        self.unit_change(false) > 0.0 && self.is_in_range(0.0)
    }

    /// Whether the column is frozen or may change in only one direction.
    pub(super) fn is_restricted(&self) -> bool {
        self.unit_change(true) == 0.0 || self.unit_change(false) == 0.0
    }

    pub(super) fn has_range(&self) -> bool {
        self.low != Self::UNCONSTRAINED.low || self.high != Self::UNCONSTRAINED.high
    }

    #[inline]
    pub fn is_in_range(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}
