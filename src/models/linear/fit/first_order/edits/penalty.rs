//! The margin that the attacker takes from each row of one class, and its derivatives.
//!
//! A row has the moves of the row of zeros, corrected for the entries that it stores. A *site* is a
//! column, or after the columns, a one-hot group that is all zeros. A level's own column stands for
//! the switch out of it.

use std::ops::Range;

use super::breakpoints::{Breakpoints, Item, Moments, Totals};
use super::costs::Costs;
use crate::data::{Row, class_sign};
use crate::numeric::vector::add_scaled;

/// The span of logits over which a group's best level gives way to the next.
const LEVEL_SOFTNESS: f64 = 0.03;
/// A multiplier is found once the moves add up to within this of the budget. The penalty is at its
/// minimum there, so its error is the square.
const SPENDING_TOLERANCE: f64 = 1e-3;
const MAX_NEWTON_ITERATIONS: usize = 60;
/// With this many times the budget, the row of zeros has a multiplier that few rows fall below.
const USUAL_DEPTH: f64 = 3.0;

/// The attacker of one class at given weights.
pub(crate) struct EditPenalty<'a> {
    costs: &'a Costs<'a>,
    weights: &'a [f64],
    softness: f64,
    /// Each site's rate.
    rates: Vec<f64>,
    /// The same for each column, but never below the rate of its group.
    relevance: Vec<f64>,
    /// For each group, a soft maximum of what its levels take.
    best_gains: Vec<f64>,
    breakpoints: Breakpoints,
    /// The multiplier of the row of zeros, which most rows are near.
    usual_multiplier: f64,
    /// A multiplier that few rows fall below.
    usual_floor: f64,
}

/// The own moves of some rows, less those of the row of zeros that they lack.
#[derive(Default)]
pub(crate) struct Corrections {
    /// Each has its sign.
    items: Vec<(Item, f64)>,
    /// The places in a row that matter.
    relevant: Vec<u32>,
}

impl Corrections {
    pub fn clear(&mut self) {
        self.items.clear();
    }
}

/// The attack on one row.
#[derive(Clone, Default)]
pub(crate) struct Attack {
    /// The margin that it takes.
    pub penalty: f64,
    multiplier: f64,
    /// The row's part of the corrections.
    items: Range<usize>,
}

impl Attack {
    /// One that is the same for every row.
    pub fn taking(penalty: f64) -> Self {
        Self { penalty, ..Self::default() }
    }
}

/// Sums over rows, from which the derivatives follow.
#[derive(Default)]
pub(crate) struct Tally {
    pub slope: f64,
    by_rate: Vec<f64>,
    by_segment: Vec<Moments>,
}

impl Tally {
    pub fn merge(&mut self, other: Self) {
        self.slope += other.slope;
        self.by_rate.resize(self.by_rate.len().max(other.by_rate.len()), 0.0);
        add_scaled(&mut self.by_rate, 1.0, &other.by_rate);
        self.by_segment
            .resize(self.by_segment.len().max(other.by_segment.len()), Moments::default());
        self.by_segment.iter_mut().zip(other.by_segment).for_each(|(own, other)| *own += other);
    }
}

impl<'a> EditPenalty<'a> {
    /// `sharpness` divides every softness.
    pub fn new(costs: &'a Costs<'a>, weights: &'a [f64], sharpness: f64) -> Self {
        let attacker = costs.attacker;
        let rate = |(column, per_cost): (usize, &[f64; 2])| {
            let gain = gain(costs, weights, column);
            gain.abs() * per_cost[usize::from(gain > 0.0)]
        };
        let mut rates: Vec<f64> = costs.changes_per_budget.iter().enumerate().map(rate).collect();
        let mut relevance = rates.clone();
        let mut best_gains = Vec::new();
        for group in attacker.groups.iter() {
            let best = soft_maximum(
                open_levels(costs, &group.columns).map(|level| gain(costs, weights, level)),
                sharpness,
            );
            let cost = costs.of_switch(group);
            for &level in &group.columns {
                let may_leave = attacker.column(level).may_leave();
                rates[level] =
                    if may_leave { (best - gain(costs, weights, level)) / cost } else { 0.0 };
                relevance[level] = rates[level].max(best / cost);
            }
            rates.push(best / cost);
            best_gains.push(best);
        }

        let softness = costs.softness() / sharpness;
        let breakpoints = Breakpoints::default();
        let mut penalty = Self {
            costs,
            weights,
            softness,
            rates,
            relevance,
            best_gains,
            breakpoints,
            usual_multiplier: 0.0,
            usual_floor: 0.0,
        };
        let items: Vec<Item> =
            (0..penalty.rates.len()).filter_map(|site| penalty.item_of_zeros(site)).collect();
        penalty.breakpoints = Breakpoints::new(&items, softness, costs.longest_row, costs.n_edits);
        let floor = penalty.breakpoints.floor;
        [penalty.usual_multiplier, penalty.usual_floor] = [1.0, USUAL_DEPTH].map(|budget| {
            penalty.find_multiplier(&[], budget, floor).map_or(floor, |(multiplier, _)| multiplier)
        });
        penalty
    }

    #[inline]
    fn item_of_zeros(&self, site: usize) -> Option<Item> {
        let rate = self.rates[site];
        let rising =
            self.weights.get(site).is_none_or(|_| gain(self.costs, self.weights, site) > 0.0);
        let room = self.costs.rooms_of_zeros[site][usize::from(rising)];
        ((rate > 0.0) & (room > 0.0)).then_some(Item { site, rate, room })
    }

    #[inline]
    fn room(&self, column: usize, value: f64) -> f64 {
        self.costs.room(column, value, gain(self.costs, self.weights, column) > 0.0)
    }

    /// The attack on `row`, whose own moves are added to the `corrections`.
    #[inline]
    pub fn attack(&self, row: Row<'_>, corrections: &mut Corrections) -> Attack {
        let start = corrections.items.len();
        // Few entries matter, unless the row lacks so many moves that its multiplier falls far.
        let found = [self.usual_floor, self.breakpoints.floor].into_iter().find_map(|floor| {
            corrections.items.truncate(start);
            self.add_corrections(row, floor, corrections);
            self.find_multiplier(&corrections.items[start..], 1.0, floor)
        });
        let (multiplier, penalty) = found.map_or((0.0, f64::NAN), |(multiplier, totals)| {
            (multiplier, multiplier + totals.surplus)
        });
        Attack { penalty, multiplier, items: start..corrections.items.len() }
    }

    #[inline]
    fn add_corrections(&self, row: Row<'_>, floor: f64, corrections: &mut Corrections) {
        let Corrections { items, relevant } = corrections;
        // A branch on each entry would often be mispredicted.
        relevant.resize(relevant.len().max(row.values.len()), 0);
        let mut count = 0;
        for (place, (column, value)) in (0..).zip(row.entries()) {
            relevant[count] = place;
            count += usize::from((self.relevance[column] > floor) & (value != 0.0));
        }
        for place in relevant[..count].iter().map(|&place| place as usize) {
            let column = row.columns.map_or(place, |columns| columns[place] as usize);
            let (zeros_site, room) = match self.costs.attacker.column(column).group() {
                Some(group) => (self.weights.len() + group, self.costs.of_column[column].min(1.0)),
                None => (column, self.room(column, row.values[place])),
            };
            if room > 0.0 {
                items.push((Item { site: column, rate: self.rates[column], room }, 1.0));
            }
            if let Some(item) = self.item_of_zeros(zeros_site) {
                items.push((item, -1.0));
            }
        }
    }

    /// The multiplier at which the moves take this multiple of the `budget`, or 0 if they never do.
    /// `None` if it is below a positive `floor`. Newton's method finds it, within a bracket.
    #[inline]
    fn find_multiplier(
        &self,
        corrections: &[(Item, f64)],
        budget: f64,
        floor: f64,
    ) -> Option<(f64, Totals)> {
        let totals_at = |multiplier: f64| {
            let own =
                corrections.iter().map(|&(item, sign)| item.at(multiplier, self.softness, sign));
            own.fold(self.breakpoints.at(multiplier), |sum, totals| sum + totals)
        };
        let top =
            corrections.iter().map(|(item, _)| item.rate).fold(self.breakpoints.top(), f64::max);
        let (mut low, mut high) = (None, top);
        let mut multiplier = self.usual_multiplier.max(floor);
        // Where no move is partial, each update goes further than the last.
        let mut least_partial = 2.0;
        for _ in 0..MAX_NEWTON_ITERATIONS {
            let totals = totals_at(multiplier);
            let excess = totals.spent - budget;
            if excess.abs() <= SPENDING_TOLERANCE || (excess < 0.0 && multiplier == 0.0) {
                return Some((multiplier, totals));
            } else if excess > 0.0 {
                low = Some(multiplier);
            } else if multiplier <= floor {
                return None;
            } else {
                high = multiplier;
            }
            least_partial *= 0.25;
            let newton = multiplier + excess * self.softness / totals.n_partial.max(least_partial);
            multiplier = match low {
                Some(low) if newton <= low || newton >= high => low.midpoint(high),
                _ => newton.max(floor),
            };
        }
        Some((multiplier, totals_at(multiplier)))
    }

    /// Counts a row whose loss has this `slope` in its penalty.
    #[inline]
    pub fn count(&self, slope: f64, attack: &Attack, corrections: &Corrections, tally: &mut Tally) {
        let multiplier = attack.multiplier;
        let segment = self.breakpoints.segment(multiplier);
        if tally.by_segment.len() <= segment {
            tally.by_segment.resize(segment + 1, Moments::default());
            tally.by_rate.resize(self.rates.len(), 0.0);
        }
        tally.by_segment[segment] += Moments { slope, slope_times_multiplier: slope * multiplier };
        for &(item, sign) in &corrections.items[attack.items.clone()] {
            tally.by_rate[item.site] += sign * slope * item.share(multiplier, self.softness);
        }
    }

    /// Adds the derivatives of the counted rows' losses by the weights.
    pub fn add_gradient(&self, tally: Tally, by_weight: &mut [f64]) {
        let Tally { mut by_rate, by_segment, .. } = tally;
        by_rate.resize(self.rates.len(), 0.0);
        self.breakpoints.add_gradient(&by_segment, &mut by_rate);

        let (costs, attacker) = (self.costs, self.costs.attacker);
        for (column, weight) in self.weights.iter().enumerate() {
            let rising = gain(costs, self.weights, column) > 0.0;
            by_weight[column] += by_rate[column]
                * weight.signum()
                * costs.changes_per_budget[column][usize::from(rising)];
        }
        let level_softness = LEVEL_SOFTNESS * self.softness / costs.softness();
        for (place, (group, best)) in attacker.groups.iter().zip(&self.best_gains).enumerate() {
            let by_gain = -class_sign(costs.class) / costs.of_switch(group);
            let by_best = by_rate[self.weights.len() + place]
                + group.columns.iter().map(|&level| by_rate[level]).sum::<f64>();
            group.columns.iter().for_each(|&level| by_weight[level] -= by_gain * by_rate[level]);
            for level in open_levels(costs, &group.columns) {
                let share = ((gain(costs, self.weights, level) - best) / level_softness).exp();
                by_weight[level] += by_gain * by_best * share;
            }
        }
    }
}

/// The margin lost as `column` rises by 1.
#[inline]
fn gain(costs: &Costs<'_>, weights: &[f64], column: usize) -> f64 {
    -class_sign(costs.class) * weights[column]
}

fn open_levels(costs: &Costs<'_>, levels: &[usize]) -> impl Iterator<Item = usize> + Clone {
    levels.iter().copied().filter(|&level| costs.attacker.column(level).may_enter())
}

/// Of the `gains` and of 0, which all zeros have.
fn soft_maximum(gains: impl Iterator<Item = f64> + Clone, sharpness: f64) -> f64 {
    let softness = LEVEL_SOFTNESS / sharpness;
    let greatest = gains.clone().fold(0.0, f64::max);
    let odds: f64 = gains.chain([0.0]).map(|gain| ((gain - greatest) / softness).exp()).sum();
    greatest + softness * odds.ln()
}
