//! The items of the attacker's knapsack problem. Each column or one-hot group of a row is one item.
//!
//! The attacker divides a limited budget among the items so as to reduce the model's margin as far
//! as possible. A change to an item has a *size*, which is its distance divided by the column's
//! scale, and a *gain*, which is the amount by which it reduces the margin. Its *efficiency* is its
//! gain per unit of size. Every rounding favours the attacker, so that certificates stay sound.

use crate::numeric::directed::{product, quotient};

/// The level of a one-hot group: the index of the column that is 1, or `None` if all are 0.
pub(crate) type Level = Option<usize>;

/// A column or one-hot group of a row, with the changes that the attacker can make to it.
pub(crate) struct Item {
    pub target: ItemTarget,
    pub options: ItemOptions,
}

/// The part of a row that an item changes.
#[derive(Clone, Copy)]
pub(crate) enum ItemTarget {
    /// A single column, with its current value.
    Column { column: usize, value: f64 },
    /// A one-hot group, with its current level and the level that is best for the attacker.
    Switch { from: Level, to: Level },
}

/// The changes that an item allows, as in the fractional, bounded and multiple-choice knapsack
/// problems. `efficiency` is the gain per unit of size, and `rising` is whether the value
/// increases.
#[derive(Clone)]
pub(crate) enum ItemOptions {
    /// A continuous change of any size up to `max_size`.
    Fractional { efficiency: f64, max_size: f64, rising: bool },
    /// Up to `count` steps. Each step changes the value by 1, and has the size `increment`.
    Bounded { efficiency: f64, increment: f64, count: f64, rising: bool },
    /// At most one of these options, which are sorted by increasing size and gain.
    MultipleChoice(Vec<JumpOption>),
}

/// The size and gain of a change to one item. The default is no change.
#[derive(Clone, Copy, Default)]
pub(crate) struct ItemChange {
    pub size: f64,
    pub gain: f64,
}

/// One option of a multiple-choice item: moving the column to the value `to`, such as just across a
/// threshold of a step function.
#[derive(Clone, Copy)]
pub(crate) struct JumpOption {
    pub size: f64,
    pub gain: f64,
    pub to: f64,
}

impl JumpOption {
    pub(super) fn as_change(&self) -> ItemChange {
        ItemChange { size: self.size, gain: self.gain }
    }
}

impl ItemOptions {
    pub fn is_fractional(&self) -> bool {
        matches!(self, Self::Fractional { .. })
    }

    /// The change with the largest gain among those of at most `size`.
    #[inline]
    pub fn best_within(&self, size: f64) -> ItemChange {
        match *self {
            Self::Fractional { efficiency, max_size, .. } => {
                linear_change(efficiency, size.min(max_size))
            }
            Self::Bounded { increment, .. } => {
                self.increments(quotient(size, increment).up().floor())
            }
            Self::MultipleChoice(ref jumps) => {
                last_change(&jumps[..jumps.partition_point(|jump| jump.size <= size)])
            }
        }
    }

    /// An upper bound on the gain of any change that is strictly smaller than `size`.
    #[inline]
    pub(super) fn gain_below(&self, size: f64) -> f64 {
        match *self {
            Self::Fractional { .. } => self.best_within(size),
            Self::Bounded { increment, .. } => {
                self.increments(quotient(size, increment).up().ceil() - 1.0)
            }
            Self::MultipleChoice(ref jumps) => {
                last_change(&jumps[..jumps.partition_point(|jump| jump.size < size)])
            }
        }
        .gain
    }

    /// The change that moves a bounded item by `wanted` steps of 1, or by as many as the item
    /// allows. Other kinds of item give no change.
    #[inline]
    pub(super) fn increments(&self, wanted: f64) -> ItemChange {
        let &Self::Bounded { efficiency, increment, count, .. } = self else {
            return ItemChange::default();
        };
        let n_steps = wanted.min(count).max(0.0);
        // Round the size down, but if there is any step, not below the size of one step.
        linear_change(
            efficiency,
            product(n_steps, increment).down().max(n_steps.min(1.0) * increment),
        )
    }
}

#[inline]
fn linear_change(efficiency: f64, size: f64) -> ItemChange {
    // A tiny change can have an infinite efficiency, and `∞ · 0` would be NaN.
    ItemChange { size, gain: if size > 0.0 { efficiency * size } else { 0.0 } }
}

fn last_change(jumps: &[JumpOption]) -> ItemChange {
    jumps.last().map(JumpOption::as_change).unwrap_or_default()
}

/// An upper bound on the exact sum of `gains`, each of which may have been rounded a few times.
pub(super) fn total_gain(gains: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = gains.fold((0_u64, 0.0), |(count, sum), gain| (count + 1, sum + gain));
    // The sum has a relative error of at most `EPSILON` per term, and a further `32·EPSILON` covers
    // the rounding within the gains. For gains that underflowed, add 4 times the smallest subnormal
    // number per term.
    let underflow = f64::from_bits(4 * count);
    sum * (1.0 + (count + 32) as f64 * f64::EPSILON) + underflow
}
