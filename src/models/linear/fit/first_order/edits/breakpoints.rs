//! What the attacker of the row of zeros spends and gains, as a function of the Lagrange multiplier
//! of its budget.
//!
//! This is the breakpoint search for a continuous quadratic knapsack. An item's share of the budget
//! is linear in the multiplier between two *breakpoints*, where it starts and where it is full. So
//! with all of them sorted, running sums give the totals at any multiplier.

use std::ops::{Add, AddAssign};

use crate::numeric::order::{nth_least, sort_by_key};

/// A move that may take up to `room` of the budget.
#[derive(Clone, Copy)]
pub(super) struct Item {
    /// Where its derivative is kept.
    pub site: usize,
    pub rate: f64,
    pub room: f64,
}

/// What some moves come to at one multiplier.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    /// The share of the budget that they take.
    pub spent: f64,
    /// How many take a part of their room. Divided by the softness, it is how fast `spent` falls
    /// with the multiplier.
    pub n_partial: f64,
    /// What they gain beyond the multiplier, less their quadratic cost.
    pub surplus: f64,
}

impl Item {
    #[inline]
    pub fn share(self, multiplier: f64, softness: f64) -> f64 {
        ((self.rate - multiplier) * softness.recip()).max(0.0).min(self.room)
    }

    /// Its totals, times `sign`.
    #[inline]
    pub fn at(self, multiplier: f64, softness: f64, sign: f64) -> Totals {
        let share = self.share(multiplier, softness);
        Totals {
            spent: sign * share,
            n_partial: if share > 0.0 && share < self.room { sign } else { 0.0 },
            surplus: sign * share * (self.rate - multiplier - 0.5 * softness * share),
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
struct Breakpoint {
    multiplier: f64,
    site: u32,
    /// 1 where a move starts, and −1 where it is full.
    sign: f32,
}

#[derive(Default)]
pub(super) struct Breakpoints {
    softness: f64,
    /// No row's multiplier is below this, so the breakpoints end here.
    pub floor: f64,
    /// By falling multiplier.
    falling: Vec<Breakpoint>,
    /// The totals at the multiplier of each breakpoint, with the count of those that are partial
    /// just below it.
    totals: Vec<Totals>,
}

/// The sum of the slopes of some rows, and of each slope times its row's multiplier.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    pub slope: f64,
    pub slope_times_multiplier: f64,
}

impl AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.slope += other.slope;
        self.slope_times_multiplier += other.slope_times_multiplier;
    }
}

impl Breakpoints {
    /// Rows lack at most `most_lacking` of the `items`, and the budget fills about `n_edits` of
    /// them.
    pub fn new(items: &[Item], softness: f64, most_lacking: usize, n_edits: f64) -> Self {
        let full_at = |item: &Item| item.rate - softness * item.room;
        let n_spare = n_edits.ceil() as usize + 1;
        let mut floor = 0.0;
        if most_lacking + n_spare < items.len() {
            let mut full_multipliers: Vec<f64> = items.iter().map(full_at).collect();
            let next = nth_least(&mut full_multipliers, items.len() - 1 - most_lacking - n_spare)
                .unwrap_or(0.0);
            if items.iter().all(|item| full_at(item) < next || n_spare as f64 * item.room > 1.0) {
                floor = next.max(0.0);
            }
        }
        let breakpoints_of = |item: &Item| {
            [(item.rate, 1.0), (full_at(item), -1.0)].map(|(multiplier, sign)| Breakpoint {
                multiplier,
                site: item.site as u32,
                sign,
            })
        };
        let in_play = items.iter().filter(|item| item.rate > floor);
        let mut falling: Vec<Breakpoint> = in_play
            .flat_map(breakpoints_of)
            .filter(|breakpoint| breakpoint.multiplier > floor)
            .collect();
        sort_by_key(&mut falling, |breakpoint| -breakpoint.multiplier);

        let mut breakpoints =
            Self { softness, floor, totals: Vec::with_capacity(falling.len()), falling };
        for segment in 0..breakpoints.falling.len() {
            let Breakpoint { multiplier, sign, .. } = breakpoints.falling[segment];
            let above = breakpoints.below(segment, multiplier);
            breakpoints
                .totals
                .push(Totals { n_partial: above.n_partial + f64::from(sign), ..above });
        }
        breakpoints
    }

    /// The multiplier above which nothing moves.
    pub fn top(&self) -> f64 {
        self.falling.first().map_or(0.0, |breakpoint| breakpoint.multiplier)
    }

    /// The number of breakpoints above `multiplier`.
    #[inline]
    pub fn segment(&self, multiplier: f64) -> usize {
        self.falling.partition_point(|breakpoint| breakpoint.multiplier > multiplier)
    }

    #[inline]
    pub fn at(&self, multiplier: f64) -> Totals {
        self.below(self.segment(multiplier), multiplier)
    }

    /// The totals at a `multiplier` in this `segment`.
    #[inline]
    fn below(&self, segment: usize, multiplier: f64) -> Totals {
        let Some(last) = segment.checked_sub(1) else { return Totals::default() };
        let (above, drop) = (self.totals[last], self.falling[last].multiplier - multiplier);
        let spent = above.spent + above.n_partial * drop / self.softness;
        Totals {
            spent,
            n_partial: above.n_partial,
            surplus: above.surplus + 0.5 * (above.spent + spent) * drop,
        }
    }

    /// Adds each move's share in each row, times that row's slope. The rows are summed
    /// `by_segment`.
    pub fn add_gradient(&self, by_segment: &[Moments], by_rate: &mut [f64]) {
        let mut below = Moments::default();
        for (breakpoint, &rows) in self.falling.iter().zip(by_segment.iter().skip(1)).rev() {
            below += rows;
            let shares = (breakpoint.multiplier * below.slope - below.slope_times_multiplier)
                / self.softness;
            by_rate[breakpoint.site as usize] += f64::from(breakpoint.sign) * shares;
        }
    }
}
