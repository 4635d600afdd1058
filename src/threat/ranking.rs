//! Attacking a sparse row at the cost of its own entries.
//!
//! The openings of the row of zeros are sorted once, best first. A row's best attack uses its own
//! openings and the head of that list, less the columns that it stores.

use super::exposure::Exposure;
use super::offer::{Jump, Move, Offer, Opening, Site};
use super::spending::{Tariff, filling_rank};
use crate::data::Row;
use crate::norm::{Lp, Norm};
use crate::numeric::vector::power;

/// A pool that has lost all but this share of itself to a row's own columns is too imprecise to use.
const LEAST_POOL_SHARE: f64 = 1e-3;

/// The openings of the row of zeros. Each is named by its column, or by the table's width plus its group.
#[derive(Clone, Debug)]
pub(crate) struct Ranking {
    /// In the order in which they fill.
    slopes: Vec<u32>,
    /// For each of those, at least the dual norm of its rate and all later ones.
    pooled_rates: Vec<f64>,
    /// The whole moves, by what their best move costs for its gain. Under ℓ∞ the smallest come first.
    wholes: Vec<u32>,
}

impl Ranking {
    fn new(exposure: &impl Exposure) -> Self {
        let lp = exposure.tariff().lp;
        let attacker = exposure.attacker();
        let (mut slopes, mut wholes) = (Vec::new(), Vec::new());
        for name in exposure.columns().chain((attacker.n_columns..).take(attacker.groups.len())) {
            match opening_of_zeros(exposure, name).map(|opening| opening.offer) {
                Some(Offer::Slope { rate, room, .. }) => {
                    slopes.push((filling_rank(lp, rate, room), rate, name as u32))
                }
                Some(offer) => {
                    let lead = lead_move(&offer, lp);
                    wholes.push((whole_rank(lead, lp), lead.gain, name as u32));
                }
                None => {}
            }
        }
        for list in [&mut slopes, &mut wholes] {
            list.sort_unstable_by(|a, b| {
                a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(&b.2))
            });
        }
        let pool = |pooled: &mut f64, &(_, rate, _): &(f64, f64, u32)| {
            *pooled = (lp.dual(&[rate, *pooled]) * (1.0 + 8.0 * f64::EPSILON)).next_up();
            Some(*pooled)
        };
        let mut pooled_rates: Vec<f64> = slopes.iter().rev().scan(0.0, pool).collect();
        pooled_rates.reverse();
        let names = |list: Vec<(f64, f64, u32)>| list.iter().map(|&(_, _, name)| name).collect();
        Self { slopes: names(slopes), pooled_rates, wholes: names(wholes) }
    }
}

fn opening_of_zeros(exposure: &impl Exposure, name: usize) -> Option<Opening> {
    match name.checked_sub(exposure.attacker().n_columns) {
        Some(group) => exposure.switch(group, None),
        None => exposure.column_opening(name, 0.0),
    }
}

fn whole_rank(taken: Move, lp: Lp) -> f64 {
    if lp == Lp::INFINITY { taken.size } else { taken.size.ln() - taken.gain.ln() / lp.p() }
}

/// The move by which an offer of whole moves is ranked.
fn lead_move(offer: &Offer, lp: Lp) -> Move {
    let Offer::Jumps(jumps) = offer else { return offer.steps(1.0) };
    let moves = jumps.iter().map(Jump::as_move);
    moves.min_by(|&a, &b| whole_rank(a, lp).total_cmp(&whole_rank(b, lp))).unwrap_or_default()
}

/// The openings of a sparse row: its own, and the first unstored ones of the ranking.
pub(super) struct Shortlist<'a, E> {
    exposure: &'a E,
    tariff: Tariff,
    ranking: &'a Ranking,
    /// The names of the row's own columns and groups, in rising order.
    own: Vec<u32>,
    openings: Vec<Opening>,
    slopes: Walk<'a>,
    wholes: Walk<'a>,
}

/// How far one list of the ranking has been read.
struct Walk<'a> {
    unread: &'a [u32],
    /// The row's own names that were passed over.
    skipped: Vec<u32>,
    n_listed: usize,
    /// The size of an attack that uses every listed opening. A smaller attack leaves one of them unused, and
    /// would do no better with a later one.
    covered: f64,
}

impl<'a> Walk<'a> {
    fn new(unread: &'a [u32]) -> Self {
        Self { unread, skipped: Vec::new(), n_listed: 0, covered: 0.0 }
    }

    /// The next name that is not the row's `own`.
    fn peek(&mut self, own: &[u32]) -> Option<u32> {
        while let [name, rest @ ..] = self.unread {
            if own.binary_search(name).is_err() {
                return Some(*name);
            }
            self.skipped.push(*name);
            self.unread = rest;
        }
        self.covered = f64::INFINITY;
        None
    }
}

impl<'a, E: Exposure> Shortlist<'a, E> {
    pub fn new(exposure: &'a E, row: Row<'_>) -> Self {
        let attacker = exposure.attacker();
        let ranking = exposure.ranking_slot().get_or_init(|| Ranking::new(exposure));
        let levels = attacker.levels(row);
        let columns =
            row.entries().filter_map(|(column, value)| exposure.column_opening(column, value));
        let switches =
            levels.iter().filter_map(|&(group, from)| exposure.switch(group, Some(from)));
        let groups = levels.iter().map(|&(group, _)| attacker.n_columns + group);
        Self {
            exposure,
            tariff: exposure.tariff(),
            ranking,
            own: row
                .entries()
                .map(|(column, _)| column)
                .chain(groups)
                .map(|name| name as u32)
                .collect(),
            openings: columns.chain(switches).collect(),
            slopes: Walk::new(&ranking.slopes),
            wholes: Walk::new(&ranking.wholes),
        }
    }

    /// Lists this many unstored openings of each kind, if there are so many.
    pub fn lengthen_to(&mut self, length: usize) {
        for of_slopes in [true, false] {
            self.list(of_slopes, f64::INFINITY, |walk| walk.n_listed >= length);
        }
    }

    /// Every opening that the best attack of `size` may use.
    pub fn for_attack(mut self, size: f64) -> Vec<Opening> {
        // Under any other norm it moves every slope, however little.
        let spreads = self.tariff.lp != Lp::ONE;
        self.list(true, size, |walk| !spreads && walk.covered > size);
        self.list(false, size, |walk| walk.covered > size);
        self.openings
    }

    /// The least size of an attack that gains `margin`, and whether it holds for the whole row.
    pub fn least_size(&mut self, margin: f64) -> (f64, bool) {
        let n_listed = self.openings.len();
        let Some(pool) = self.pooled_rate() else { return (0.0, false) };
        if pool > 0.0 {
            let offer = Offer::Slope { rate: pool, room: f64::INFINITY, rising: true };
            self.openings.push(Opening { site: Site::Switch { from: None, to: None }, offer });
        }
        let size = self.tariff.least_size(&self.openings, margin);
        self.openings.truncate(n_listed);
        (size, size <= self.slopes.covered.min(self.wholes.covered))
    }

    /// Lists openings until the walk `is_done`, for an attack of at most `size`.
    fn list(&mut self, of_slopes: bool, size: f64, is_done: impl Fn(&Walk<'_>) -> bool) {
        let walk = if of_slopes { &mut self.slopes } else { &mut self.wholes };
        while let Some(name) = walk.peek(&self.own).filter(|_| !is_done(walk)) {
            walk.unread = &walk.unread[1..];
            walk.n_listed += 1;
            if let Some(opening) = opening_of_zeros(self.exposure, name as usize) {
                walk.covered =
                    self.tariff.lp.norm(&[walk.covered, cover(&opening.offer, self.tariff, size)]);
                self.openings.push(opening);
            }
        }
    }

    /// Slopes that an attack does not fill act as one, whose rate is the dual norm of theirs. This is at least
    /// that rate for the unlisted ones, unless too little of it is left to be precise.
    fn pooled_rate(&mut self) -> Option<f64> {
        let Ranking { slopes, pooled_rates, .. } = self.ranking;
        let Some(&pooled) = pooled_rates.get(slopes.len() - self.slopes.unread.len()) else {
            return Some(0.0);
        };
        let q = self.tariff.lp.conjugate().p();
        if q.is_infinite() || pooled.is_infinite() {
            return Some(pooled);
        }
        self.slopes.skipped.sort_unstable();
        let in_the_pool =
            self.own.iter().filter(|name| self.slopes.skipped.binary_search(name).is_err());
        let share = |&name: &u32| match opening_of_zeros(self.exposure, name as usize) {
            Some(Opening { offer: Offer::Slope { rate, .. }, .. }) => power(rate / pooled, q),
            _ => 0.0,
        };
        let slack = (self.own.len() as f64 + q + 16.0) * f64::EPSILON;
        let left = 1.0 - in_the_pool.map(share).sum::<f64>() + slack;
        (left >= LEAST_POOL_SHARE)
            .then(|| (pooled * power(left, q.recip()) * (1.0 + 8.0 * f64::EPSILON)).next_up())
    }
}

/// The part of an attack of at most `size` that an offer can take over from any later one of its list.
fn cover(offer: &Offer, tariff: Tariff, size: f64) -> f64 {
    let lead = match offer {
        Offer::Slope { room, .. } => return *room,
        wholes => lead_move(wholes, tariff.lp).size,
    };
    match (offer, tariff.edit_size()) {
        // A jump of several steps need not fit the place of another.
        (Offer::Jumps(_), Some(step)) if lead > 1.5 * step => 0.0,
        (_, None) if lead > size && tariff.lp != Lp::INFINITY => 0.0,
        (Offer::Steps { .. }, _) if tariff.lp == Lp::ONE => offer.within(f64::INFINITY).size,
        _ => lead,
    }
}
