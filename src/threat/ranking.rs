//! Attacking a sparse row at the cost of its own entries.
//!
//! The items of the row of zeros are sorted once, best first. A row's best attack uses its own
//! items and the head of that list, less the columns that it stores.

use std::sync::OnceLock;

use super::item::{Item, Jump, Move, Offer, Site};
use super::knapsack::{Knapsack, filling_rank};
use super::offers::Offers;
use crate::data::Row;
use crate::norm::{Lp, Norm};
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::power;

/// The unstored items of each kind that are listed at first. Their number then doubles.
const FIRST_LENGTH: usize = 8;
/// The most lists of whole moves. Each adds its head to every row's shortlist.
const MAX_LISTS: usize = 12;
/// A pool that has lost all but this share of itself to a row's own columns is too imprecise to
/// use.
const LEAST_POOL_SHARE: f64 = 1e-3;

/// The items of the row of zeros. Each is named by its column, or by the table's width plus its
/// group.
#[derive(Clone, Debug)]
pub(crate) struct Ranking {
    /// In the order in which they fill.
    fractions: Vec<u32>,
    /// For each of those, at least the dual norm of its rate and all later ones.
    pooled_rates: Vec<f64>,
    /// One list for each size of move, so that no row walks past many that it cannot afford.
    wholes: Vec<WholeMoves>,
}

#[derive(Clone, Debug)]
struct WholeMoves {
    /// By what their best move costs for its gain. Under ℓ∞ the smallest come first.
    names: Vec<u32>,
    /// For each of those, the size of the smallest move from there on.
    smallest_moves: Vec<f64>,
}

/// An item while it is ranked.
struct Entry {
    name: u32,
    rank: f64,
    /// A fractional item's rate, or the gain of the move by which it is ranked. It breaks ties.
    strength: f64,
    smallest_move: f64,
}

impl Ranking {
    fn new(model: &impl Offers) -> Self {
        let lp = model.knapsack().lp;
        let attacker = model.attacker();
        let (mut fractions, mut wholes) = (Vec::new(), Vec::new());
        for name in model.columns().chain((attacker.n_columns..).take(attacker.groups.len())) {
            let Some(Item { offer, .. }) = item_of_zeros(model, name) else { continue };
            let name = name as u32;
            if let Offer::Fractional { rate, room, .. } = offer {
                fractions.push(Entry {
                    name,
                    rank: filling_rank(lp, rate, room),
                    strength: rate,
                    smallest_move: 0.0,
                });
            } else {
                let (lead, smallest_move) =
                    (lead_move(&offer, lp), lead_move(&offer, Lp::INFINITY).size);
                wholes.push(Entry {
                    name,
                    rank: whole_rank(lead, lp),
                    strength: lead.gain,
                    smallest_move,
                });
            }
        }
        for list in [&mut fractions, &mut wholes] {
            sort_by_key(list, |entry| -entry.strength);
            sort_by_key(list, |entry| entry.rank);
        }
        let pool = |later: f64, entry: &Entry| {
            (lp.dual(&[entry.strength, later]) * (1.0 + 8.0 * f64::EPSILON)).next_up()
        };
        let names = |list: &[Entry]| list.iter().map(|entry| entry.name).collect();
        Self {
            fractions: names(&fractions),
            pooled_rates: fold_suffixes(&fractions, 0.0, pool),
            wholes: by_size(wholes)
                .iter()
                .map(|list| WholeMoves {
                    names: names(list),
                    smallest_moves: fold_suffixes(list, f64::INFINITY, |later, entry| {
                        later.min(entry.smallest_move)
                    }),
                })
                .collect(),
        }
    }
}

/// Splits `entries` by their smallest move, and keeps their order. The last list takes whatever is
/// left.
fn by_size(entries: Vec<Entry>) -> Vec<Vec<Entry>> {
    let mut lists: Vec<Vec<Entry>> = Vec::new();
    for entry in entries {
        let same_size = lists.iter().position(|list| list[0].smallest_move == entry.smallest_move);
        match lists.get_mut(same_size.unwrap_or(MAX_LISTS - 1)) {
            Some(list) => list.push(entry),
            None => lists.push(vec![entry]),
        }
    }
    lists
}

/// For each entry, the fold of it and all later ones, from the back.
fn fold_suffixes(entries: &[Entry], last: f64, fold: impl Fn(f64, &Entry) -> f64) -> Vec<f64> {
    let include = |later: &mut f64, entry: &Entry| {
        *later = fold(*later, entry);
        Some(*later)
    };
    let mut folds: Vec<f64> = entries.iter().rev().scan(last, include).collect();
    folds.reverse();
    folds
}

fn item_of_zeros(model: &impl Offers, name: usize) -> Option<Item> {
    match name.checked_sub(model.attacker().n_columns) {
        Some(group) => model.switch(group, None),
        None => model.column_item(name, 0.0),
    }
}

fn whole_rank(taken: Move, lp: Lp) -> f64 {
    if lp == Lp::INFINITY { taken.size } else { taken.size.ln() - taken.gain.ln() / lp.p() }
}

/// The move by which an offer of whole moves is ranked.
fn lead_move(offer: &Offer, lp: Lp) -> Move {
    let Offer::Jumps(jumps) = offer else { return offer.increments(1.0) };
    let moves = jumps.iter().map(Jump::as_move);
    moves.min_by(|&a, &b| whole_rank(a, lp).total_cmp(&whole_rank(b, lp))).unwrap_or_default()
}

/// The items of a sparse row: its own, and the first unstored ones of the ranking.
pub(super) struct Shortlist<'a, E> {
    model: &'a E,
    knapsack: Knapsack,
    ranking: &'a Ranking,
    /// The names of the row's own columns and groups, in rising order.
    own: Vec<u32>,
    items: Vec<Item>,
    fractions: Walk<'a>,
    wholes: Vec<Walk<'a>>,
}

/// How far one list of the ranking has been read.
struct Walk<'a> {
    unread: &'a [u32],
    /// The row's own names that were passed over.
    skipped: Vec<u32>,
    /// The places of the listed items in the shortlist.
    listed: Vec<usize>,
}

impl<'a> Walk<'a> {
    fn new(unread: &'a [u32]) -> Self {
        Self { unread, skipped: Vec::new(), listed: Vec::new() }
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
        None
    }
}

impl<'a, E: Offers> Shortlist<'a, E> {
    pub fn new(model: &'a E, ranking: &'a OnceLock<Ranking>, row: Row<'_>) -> Self {
        let attacker = model.attacker();
        let ranking = ranking.get_or_init(|| Ranking::new(model));
        let levels = attacker.levels(row);
        let columns = row.entries().filter_map(|(column, value)| model.column_item(column, value));
        let switches = levels.iter().filter_map(|&(group, from)| model.switch(group, Some(from)));
        let groups = levels.iter().map(|&(group, _)| attacker.n_columns + group);
        Self {
            model,
            knapsack: model.knapsack(),
            ranking,
            own: row
                .entries()
                .map(|(column, _)| column)
                .chain(groups)
                .map(|name| name as u32)
                .collect(),
            items: columns.chain(switches).collect(),
            fractions: Walk::new(&ranking.fractions),
            wholes: ranking.wholes.iter().map(|list| Walk::new(&list.names)).collect(),
        }
    }

    /// A lower bound on the size of any attack that gains `margin`.
    pub fn least_size(mut self, margin: f64) -> f64 {
        let mut length = FIRST_LENGTH;
        loop {
            self.lengthen_to(length, length);
            length *= 2;
            let Some(pool) = self.pooled_rate() else { continue };
            let n_listed = self.items.len();
            if pool > 0.0 {
                let offer = Offer::Fractional { rate: pool, room: f64::INFINITY, rising: true };
                self.items.push(Item { site: Site::Switch { from: None, to: None }, offer });
            }
            let size = self.knapsack.least_size(&self.items, margin);
            self.items.truncate(n_listed);
            if self.is_enough_below(size) {
                return size;
            }
        }
    }

    /// Every item that the best attack of `size` may use.
    pub fn for_attack(mut self, size: f64) -> Vec<Item> {
        // Under any other norm it moves every fractional item, however little.
        let spreads = self.knapsack.lp != Lp::ONE;
        let mut length = FIRST_LENGTH;
        loop {
            self.lengthen_to(if spreads { usize::MAX } else { length }, length);
            length *= 2;
            if self.is_enough_below(size.next_up()) {
                return self.items;
            }
        }
    }

    /// Lists so many unstored items of each kind, if there are as many.
    fn lengthen_to(&mut self, n_fractions: usize, n_wholes: usize) {
        let wholes = self.wholes.iter_mut().map(|walk| (walk, n_wholes));
        for (walk, length) in wholes.chain([(&mut self.fractions, n_fractions)]) {
            while let Some(name) = walk.peek(&self.own).filter(|_| walk.listed.len() < length) {
                walk.unread = &walk.unread[1..];
                walk.listed.push(self.items.len());
                self.items.extend(item_of_zeros(self.model, name as usize));
            }
        }
    }

    /// Whether an attack below `size` has no use for the unlisted items. That is so if it cannot
    /// afford any, or cannot use up the listed ones, which are better.
    fn is_enough_below(&self, size: f64) -> bool {
        let is_covered = |walk: &Walk<'_>| {
            let cover = |&place: &usize| cover(&self.items[place].offer, self.knapsack, size);
            walk.unread.is_empty()
                || self.knapsack.lp.norm(&walk.listed.iter().map(cover).collect::<Vec<_>>()) >= size
        };
        let is_spent = |(walk, list): (&Walk<'_>, &WholeMoves)| {
            let smallest = list.smallest_moves.get(list.names.len() - walk.unread.len());
            smallest.is_none_or(|&smallest| smallest >= size) || is_covered(walk)
        };
        is_covered(&self.fractions) && self.wholes.iter().zip(&self.ranking.wholes).all(is_spent)
    }

    /// Fractional items that an attack does not fill act as one, whose rate is the dual norm of
    /// theirs. This is at least that rate for the unlisted ones, unless too little of it is left to
    /// be precise.
    fn pooled_rate(&mut self) -> Option<f64> {
        let Ranking { fractions, pooled_rates, .. } = self.ranking;
        let Some(&pooled) = pooled_rates.get(fractions.len() - self.fractions.unread.len()) else {
            return Some(0.0);
        };
        let q = self.knapsack.lp.conjugate().p();
        if q.is_infinite() || pooled.is_infinite() {
            return Some(pooled);
        }
        sort_by_key(&mut self.fractions.skipped, |&name| name.into());
        let in_the_pool =
            self.own.iter().filter(|name| self.fractions.skipped.binary_search(name).is_err());
        let share = |&name: &u32| match item_of_zeros(self.model, name as usize) {
            Some(Item { offer: Offer::Fractional { rate, .. }, .. }) => power(rate / pooled, q),
            _ => 0.0,
        };
        let slack = (self.own.len() as f64 + q + 16.0) * f64::EPSILON;
        let left = 1.0 - in_the_pool.map(share).sum::<f64>() + slack;
        (left >= LEAST_POOL_SHARE)
            .then(|| (pooled * power(left, q.recip()) * (1.0 + 8.0 * f64::EPSILON)).next_up())
    }
}

/// The part of an attack below `size` that an offer can take over from any later one of its list.
fn cover(offer: &Offer, knapsack: Knapsack, size: f64) -> f64 {
    let lead = match offer {
        Offer::Fractional { room, .. } => return *room,
        wholes => lead_move(wholes, knapsack.lp).size,
    };
    match (offer, knapsack.edit_size()) {
        _ if lead >= size => 0.0,
        // A jump of several increments need not fit the place of another.
        (Offer::Jumps(_), Some(increment)) if lead > 1.5 * increment => 0.0,
        (Offer::Bounded { .. }, Some(_)) => offer.within(f64::INFINITY).size,
        _ => lead,
    }
}
