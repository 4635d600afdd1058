//! The items of the attacker's knapsack: the columns and one-hot groups of a row.
//!
//! Sizes are in the units of the norm. Every rounding favours the attacker.

use crate::numeric::directed::{product, quotient};

/// The column of a one-hot group that is on, or `None` if all are 0.
pub(crate) type Level = Option<usize>;

/// A place where a row can be changed, with what that would gain.
pub(crate) struct Item {
    pub site: Site,
    pub offer: Offer,
}

#[derive(Clone, Copy)]
pub(crate) enum Site {
    Column {
        column: usize,
        value: f64,
    },
    /// The best switch of a group.
    Switch {
        from: Level,
        to: Level,
    },
}

/// The moves of an item, as in the fractional, bounded and multiple-choice knapsack. A *rate* is
/// the margin gained for each unit of size.
#[derive(Clone)]
pub(crate) enum Offer {
    /// A move of any size up to `room`.
    Fractional { rate: f64, room: f64, rising: bool },
    /// Up to `count` changes by 1, each of size `increment`.
    Bounded { rate: f64, increment: f64, count: f64, rising: bool },
    /// One of these, which come by increasing size and gain.
    Jumps(Vec<Jump>),
}

/// The size of a change, and the margin that it takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Move {
    pub size: f64,
    pub gain: f64,
}

/// A move to a given value.
#[derive(Clone, Copy)]
pub(crate) struct Jump {
    pub size: f64,
    pub gain: f64,
    pub to: f64,
}

impl Jump {
    pub(super) fn as_move(&self) -> Move {
        Move { size: self.size, gain: self.gain }
    }
}

impl Offer {
    pub fn is_fractional(&self) -> bool {
        matches!(self, Self::Fractional { .. })
    }

    /// The best move of at most `size`.
    #[inline]
    pub fn within(&self, size: f64) -> Move {
        match *self {
            Self::Fractional { rate, room, .. } => at_rate(rate, size.min(room)),
            Self::Bounded { increment, .. } => {
                self.increments(quotient(size, increment).up().floor())
            }
            Self::Jumps(ref jumps) => {
                last_of(&jumps[..jumps.partition_point(|jump| jump.size <= size)])
            }
        }
    }

    /// At least the gain of any move that is smaller than `size`.
    #[inline]
    pub(super) fn gain_below(&self, size: f64) -> f64 {
        match *self {
            Self::Fractional { .. } => self.within(size),
            Self::Bounded { increment, .. } => {
                self.increments(quotient(size, increment).up().ceil() - 1.0)
            }
            Self::Jumps(ref jumps) => {
                last_of(&jumps[..jumps.partition_point(|jump| jump.size < size)])
            }
        }
        .gain
    }

    /// The move of this many increments, or of as many as there are.
    #[inline]
    pub(super) fn increments(&self, wanted: f64) -> Move {
        let &Self::Bounded { rate, increment, count, .. } = self else { return Move::default() };
        let count = wanted.min(count).max(0.0);
        at_rate(rate, product(count, increment).down().max(count.min(1.0) * increment))
    }
}

#[inline]
fn at_rate(rate: f64, size: f64) -> Move {
    // A move that costs next to nothing can have an infinite rate.
    Move { size, gain: if size > 0.0 { rate * size } else { 0.0 } }
}

fn last_of(jumps: &[Jump]) -> Move {
    jumps.last().map(Jump::as_move).unwrap_or_default()
}

/// At least the true sum of some `gains`, each of which may have been rounded a few times.
pub(super) fn total_gain(gains: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = gains.fold((0_u64, 0.0), |(count, sum), gain| (count + 1, sum + gain));
    let underflow = f64::from_bits(4 * count);
    sum * (1.0 + (count + 32) as f64 * f64::EPSILON) + underflow
}
