//! What the attacker of the row of zeros spends and gains, as a function of the level.
//!
//! A move's share of the budget is linear in the level between two *knots*, where it starts and
//! where it is full. So with all knots sorted, running sums give the totals at any level.

use std::ops::{Add, AddAssign};

use crate::numeric::order::{nth_least, sort_by_key};

/// A move that may take up to `room` of the budget.
#[derive(Clone, Copy)]
pub(super) struct Bid {
    /// Where its derivative is kept.
    pub site: usize,
    pub rate: f64,
    pub room: f64,
}

/// What some moves come to at one level.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    /// The share of the budget that they take.
    pub spent: f64,
    /// How many take a part of their room. Over the softness, it is how fast `spent` falls with the
    /// level.
    pub n_partial: f64,
    /// What they gain beyond the level, less their quadratic cost.
    pub surplus: f64,
}

impl Bid {
    #[inline]
    pub fn share(self, level: f64, softness: f64) -> f64 {
        ((self.rate - level) * softness.recip()).max(0.0).min(self.room)
    }

    /// Its totals, times `sign`.
    #[inline]
    pub fn at(self, level: f64, softness: f64, sign: f64) -> Totals {
        let share = self.share(level, softness);
        Totals {
            spent: sign * share,
            n_partial: if share > 0.0 && share < self.room { sign } else { 0.0 },
            surplus: sign * share * (self.rate - level - 0.5 * softness * share),
        }
    }
}

impl Add for Totals {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            spent: self.spent + other.spent,
            n_partial: self.n_partial + other.n_partial,
            surplus: self.surplus + other.surplus,
        }
    }
}

#[derive(Clone, Copy)]
struct Knot {
    level: f64,
    site: u32,
    /// 1 where a move starts, and −1 where it is full.
    sign: f32,
}

#[derive(Default)]
pub(super) struct Ladder {
    softness: f64,
    /// No row's level is below this, so the knots end here.
    pub floor: f64,
    /// By falling level.
    knots: Vec<Knot>,
    /// The totals at the level of each knot, with the count of those that are partial just below
    /// it.
    totals: Vec<Totals>,
}

/// The sum of the slopes of some rows, and of each slope times its row's level.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    pub slope: f64,
    pub slope_times_level: f64,
}

impl AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.slope += other.slope;
        self.slope_times_level += other.slope_times_level;
    }
}

impl Ladder {
    /// Rows lack at most `most_lacking` of the `bids`, and the budget fills about `n_edits` of
    /// them.
    pub fn new(bids: &[Bid], softness: f64, most_lacking: usize, n_edits: f64) -> Self {
        let full_at = |bid: &Bid| bid.rate - softness * bid.room;
        let n_spare = n_edits.ceil() as usize + 1;
        let mut floor = 0.0;
        if most_lacking + n_spare < bids.len() {
            let mut full_levels: Vec<f64> = bids.iter().map(full_at).collect();
            let next =
                nth_least(&mut full_levels, bids.len() - 1 - most_lacking - n_spare).unwrap_or(0.0);
            if bids.iter().all(|bid| full_at(bid) < next || n_spare as f64 * bid.room > 1.0) {
                floor = next.max(0.0);
            }
        }
        let knots_of = |bid: &Bid| {
            [(bid.rate, 1.0), (full_at(bid), -1.0)].map(|(level, sign)| Knot {
                level,
                site: bid.site as u32,
                sign,
            })
        };
        let in_play = bids.iter().filter(|bid| bid.rate > floor);
        let mut knots: Vec<Knot> =
            in_play.flat_map(knots_of).filter(|knot| knot.level > floor).collect();
        sort_by_key(&mut knots, |knot| -knot.level);

        let mut ladder = Self { softness, floor, totals: Vec::with_capacity(knots.len()), knots };
        for rung in 0..ladder.knots.len() {
            let Knot { level, sign, .. } = ladder.knots[rung];
            let above = ladder.below(rung, level);
            ladder.totals.push(Totals { n_partial: above.n_partial + f64::from(sign), ..above });
        }
        ladder
    }

    /// The level above which nothing moves.
    pub fn top(&self) -> f64 {
        self.knots.first().map_or(0.0, |knot| knot.level)
    }

    /// The number of knots above `level`.
    #[inline]
    pub fn rung(&self, level: f64) -> usize {
        self.knots.partition_point(|knot| knot.level > level)
    }

    #[inline]
    pub fn at(&self, level: f64) -> Totals {
        self.below(self.rung(level), level)
    }

    /// The totals at a `level` that has `rung` knots above it.
    #[inline]
    fn below(&self, rung: usize, level: f64) -> Totals {
        let Some(last) = rung.checked_sub(1) else { return Totals::default() };
        let (above, drop) = (self.totals[last], self.knots[last].level - level);
        let spent = above.spent + above.n_partial * drop / self.softness;
        Totals {
            spent,
            n_partial: above.n_partial,
            surplus: above.surplus + 0.5 * (above.spent + spent) * drop,
        }
    }

    /// Adds each move's share in each row, times that row's slope. The rows are summed `by_rung`.
    pub fn add_gradient(&self, by_rung: &[Moments], by_rate: &mut [f64]) {
        let mut below = Moments::default();
        for (knot, &rows) in self.knots.iter().zip(by_rung.iter().skip(1)).rev() {
            below += rows;
            let shares = (knot.level * below.slope - below.slope_times_level) / self.softness;
            by_rate[knot.site as usize] += f64::from(knot.sign) * shares;
        }
    }
}
