//! Selects the knapsack items that matter for a sparse row, so that certifying or attacking the row
//! takes time proportional to its stored entries, not to the number of columns.
//!
//! An *item* is a column or one-hot group that the attacker can change. A change has a *size*, and
//! a *gain* by which it reduces the margin; *efficiency* is gain per unit of size. The ℓp norm of
//! an attack's sizes is limited by its budget, and `q` is the dual exponent of `p`. Items are
//! either *fractional* (continuous) or *discrete* (integer changes, one-hot switches and threshold
//! crossings).
//!
//! An unstored column is 0 in every sparse row, so its item is the same for all of them. The items
//! of the all-zeros row are therefore sorted once, best first. A row's best attack uses only the
//! items of its stored columns and a prefix of that ranking, which together form the row's
//! *shortlist*. The prefix is doubled in length until it provably suffices. To certify a row, the
//! fractional items outside the shortlist are *pooled* into one item that is at least as strong.

use std::sync::OnceLock;

use super::item::{Item, ItemChange, ItemOptions, ItemTarget, JumpOption};
use super::item_source::ItemSource;
use super::knapsack::{KnapsackSolver, saturation_rank};
use crate::data::Row;
use crate::norm::{Lp, Norm};
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::power;

/// The number of items that a shortlist first takes from each ranked list.
const INITIAL_LENGTH: usize = 8;
/// The maximum number of lists of discrete items. Every list adds items to every row's shortlist.
const MAX_LISTS: usize = 12;
/// A row's stored columns are removed from the pool by subtracting their `efficiency^q`. If less
/// than this fraction of the pool's total remains, cancellation makes the remainder too imprecise
/// to use.
const MIN_POOL_FRACTION: f64 = 1e-3;

/// The items of the all-zeros row, best first. An item's id is its column index, or
/// `n_columns + group` for a one-hot group.
#[derive(Clone, Debug)]
pub(crate) struct ItemRanking {
    /// The ids of the fractional items, in the order in which a growing budget takes them to the
    /// ends of their ranges.
    fractional: Vec<u32>,
    /// Entry `i` is an upper bound on the dual norm of the efficiencies of `fractional[i..]`.
    pooled_efficiencies: Vec<f64>,
    /// The discrete items, in one list per minimum change size, so that a row never has to scan
    /// many items that its budget cannot afford.
    discrete: Vec<DiscreteItemList>,
}

/// One ranked list of discrete items.
#[derive(Clone, Debug)]
struct DiscreteItemList {
    /// The item ids, sorted by [`discrete_rank`].
    ids: Vec<u32>,
    /// Entry `i` is the size of the smallest change to any item in `ids[i..]`.
    min_sizes: Vec<f64>,
}

/// An item's id with its sort keys. A lower `rank` is better for the attacker.
struct RankedItem {
    id: u32,
    rank: f64,
    /// The tie-breaker: a fractional item's efficiency, or the gain of a discrete item's
    /// best-ranked change.
    strength: f64,
    min_size: f64,
}

impl ItemRanking {
    fn new(model: &impl ItemSource) -> Self {
        let lp = model.knapsack_solver().lp;
        let attacker = model.attacker();
        let (mut fractional, mut discrete) = (Vec::new(), Vec::new());
        for id in model.columns().chain((attacker.n_columns..).take(attacker.groups.len())) {
            let Some(Item { options, .. }) = zero_row_item(model, id) else { continue };
            let id = id as u32;
            if let ItemOptions::Fractional { efficiency, max_size, .. } = options {
                fractional.push(RankedItem {
                    id,
                    rank: saturation_rank(lp, efficiency, max_size),
                    strength: efficiency,
                    min_size: 0.0,
                });
            } else {
                // Under ℓ∞ changes are ranked by size alone, so the best-ranked change is the
                // smallest.
                let (best, min_size) = (
                    best_ranked_change(&options, lp),
                    best_ranked_change(&options, Lp::INFINITY).size,
                );
                discrete.push(RankedItem {
                    id,
                    rank: discrete_rank(best, lp),
                    strength: best.gain,
                    min_size,
                });
            }
        }
        // The sorts are stable, so this orders by rank, and then by decreasing strength.
        for list in [&mut fractional, &mut discrete] {
            sort_by_key(list, |item| -item.strength);
            sort_by_key(list, |item| item.rank);
        }
        // Adds one item to the pool of the `later` items. The factor covers the norm's rounding
        // error.
        let add_to_pool = |later: f64, item: &RankedItem| {
            (lp.dual(&[item.strength, later]) * (1.0 + 8.0 * f64::EPSILON)).next_up()
        };
        let ids = |list: &[RankedItem]| list.iter().map(|item| item.id).collect();
        Self {
            fractional: ids(&fractional),
            pooled_efficiencies: fold_suffixes(&fractional, 0.0, add_to_pool),
            discrete: group_by_min_size(discrete)
                .iter()
                .map(|list| DiscreteItemList {
                    ids: ids(list),
                    min_sizes: fold_suffixes(list, f64::INFINITY, |later, item| {
                        later.min(item.min_size)
                    }),
                })
                .collect(),
        }
    }
}

/// Splits `items` into lists that each share a `min_size`, preserving their order. Once there are
/// `MAX_LISTS` lists, the last one also takes all further sizes.
fn group_by_min_size(items: Vec<RankedItem>) -> Vec<Vec<RankedItem>> {
    let mut lists: Vec<Vec<RankedItem>> = Vec::new();
    for item in items {
        let same_size = lists.iter().position(|list| list[0].min_size == item.min_size);
        match lists.get_mut(same_size.unwrap_or(MAX_LISTS - 1)) {
            Some(list) => list.push(item),
            None => lists.push(vec![item]),
        }
    }
    lists
}

/// For each `i`, the result of folding `items[i..]` from the back, starting from `last`.
fn fold_suffixes(
    items: &[RankedItem],
    last: f64,
    fold: impl Fn(f64, &RankedItem) -> f64,
) -> Vec<f64> {
    let include = |later: &mut f64, item: &RankedItem| {
        *later = fold(*later, item);
        Some(*later)
    };
    let mut folds: Vec<f64> = items.iter().rev().scan(last, include).collect();
    folds.reverse();
    folds
}

/// The item with this `id` in the all-zeros row. `None` if no change to it reduces the margin.
fn zero_row_item(model: &impl ItemSource, id: usize) -> Option<Item> {
    match id.checked_sub(model.attacker().n_columns) {
        Some(group) => model.switch_item(group, None),
        None => model.column_item(id, 0.0),
    }
}

/// The sort key of a discrete change, lowest first. It orders changes by cost per unit of gain, as
/// `ln(sizeᵖ / gain) / p`, or under ℓ∞ by size.
fn discrete_rank(change: ItemChange, lp: Lp) -> f64 {
    if lp == Lp::INFINITY { change.size } else { change.size.ln() - change.gain.ln() / lp.p() }
}

/// The change with the lowest [`discrete_rank`] among a discrete item's options.
fn best_ranked_change(options: &ItemOptions, lp: Lp) -> ItemChange {
    let ItemOptions::MultipleChoice(jumps) = options else { return options.increments(1.0) };
    let changes = jumps.iter().map(JumpOption::as_change);
    changes
        .min_by(|&a, &b| discrete_rank(a, lp).total_cmp(&discrete_rank(b, lp)))
        .unwrap_or_default()
}

/// The items to consider for one sparse row: the items of its stored columns, and the best-ranked
/// items of its unstored columns.
pub(super) struct Shortlist<'a, E> {
    model: &'a E,
    knapsack: KnapsackSolver,
    ranking: &'a ItemRanking,
    /// The sorted ids of the columns that the row stores, and of its one-hot groups that are not
    /// all zeros.
    stored_ids: Vec<u32>,
    items: Vec<Item>,
    fractional: RankingCursor<'a>,
    discrete: Vec<RankingCursor<'a>>,
}

/// A read position in one list of an [`ItemRanking`].
struct RankingCursor<'a> {
    unread: &'a [u32],
    /// The ids that were skipped because the row stores them.
    skipped: Vec<u32>,
    /// The indices in the shortlist of the items that were taken from this list.
    listed: Vec<usize>,
}

impl<'a> RankingCursor<'a> {
    fn new(unread: &'a [u32]) -> Self {
        Self { unread, skipped: Vec::new(), listed: Vec::new() }
    }

    /// Skips any `stored_ids`, and returns the next id without consuming it.
    fn peek(&mut self, stored_ids: &[u32]) -> Option<u32> {
        while let [id, rest @ ..] = self.unread {
            if stored_ids.binary_search(id).is_err() {
                return Some(*id);
            }
            self.skipped.push(*id);
            self.unread = rest;
        }
        None
    }
}

impl<'a, E: ItemSource> Shortlist<'a, E> {
    pub fn new(model: &'a E, ranking: &'a OnceLock<ItemRanking>, row: Row<'_>) -> Self {
        let attacker = model.attacker();
        let ranking = ranking.get_or_init(|| ItemRanking::new(model));
        let levels = attacker.active_levels(row);
        let columns = row.entries().filter_map(|(column, value)| model.column_item(column, value));
        let switches =
            levels.iter().filter_map(|&(group, from)| model.switch_item(group, Some(from)));
        let groups = levels.iter().map(|&(group, _)| attacker.n_columns + group);
        Self {
            model,
            knapsack: model.knapsack_solver(),
            ranking,
            stored_ids: row
                .entries()
                .map(|(column, _)| column)
                .chain(groups)
                .map(|id| id as u32)
                .collect(),
            items: columns.chain(switches).collect(),
            fractional: RankingCursor::new(&ranking.fractional),
            discrete: ranking.discrete.iter().map(|list| RankingCursor::new(&list.ids)).collect(),
        }
    }

    /// A lower bound on the size of any attack that reduces the margin by `margin`.
    pub fn min_attack_size(mut self, margin: f64) -> f64 {
        let mut length = INITIAL_LENGTH;
        loop {
            self.lengthen_to(length, length);
            length *= 2;
            let Some(pool) = self.pooled_efficiency() else { continue };
            let n_listed = self.items.len();
            // One unbounded item stands in for all the unlisted fractional items. Its target is a
            // dummy.
            if pool > 0.0 {
                let options = ItemOptions::Fractional {
                    efficiency: pool,
                    max_size: f64::INFINITY,
                    rising: true,
                };
                self.items
                    .push(Item { target: ItemTarget::Switch { from: None, to: None }, options });
            }
            let size = self.knapsack.min_attack_size(&self.items, margin);
            self.items.truncate(n_listed);
            if self.is_complete_below(size) {
                return size;
            }
        }
    }

    /// Returns every item that the best attack of this `size` may use.
    pub fn for_attack(mut self, size: f64) -> Vec<Item> {
        // Under any norm but ℓ1, the best attack changes every fractional item, however slightly.
        let changes_all = self.knapsack.lp != Lp::ONE;
        let mut length = INITIAL_LENGTH;
        loop {
            self.lengthen_to(if changes_all { usize::MAX } else { length }, length);
            length *= 2;
            if self.is_complete_below(size.next_up()) {
                return self.items;
            }
        }
    }

    /// Extends the shortlist until it has this many items from the fractional list and from each
    /// discrete list, or the list runs out.
    fn lengthen_to(&mut self, n_fractional: usize, n_discrete: usize) {
        let discrete = self.discrete.iter_mut().map(|cursor| (cursor, n_discrete));
        for (cursor, length) in discrete.chain([(&mut self.fractional, n_fractional)]) {
            while let Some(id) =
                cursor.peek(&self.stored_ids).filter(|_| cursor.listed.len() < length)
            {
                cursor.unread = &cursor.unread[1..];
                cursor.listed.push(self.items.len());
                self.items.extend(zero_row_item(self.model, id as usize));
            }
        }
    }

    /// Whether the best attack smaller than `size` needs no item outside the shortlist. This holds
    /// if, for each ranked list, either every unlisted item is too large for the attack, or the
    /// listed items, which are better, are enough to use up all of `size`.
    fn is_complete_below(&self, size: f64) -> bool {
        let can_absorb_size = |cursor: &RankingCursor<'_>| {
            let absorbed =
                |&index: &usize| absorbable_size(&self.items[index].options, self.knapsack, size);
            cursor.unread.is_empty()
                || self.knapsack.lp.norm(&cursor.listed.iter().map(absorbed).collect::<Vec<_>>())
                    >= size
        };
        let is_list_complete = |(cursor, list): (&RankingCursor<'_>, &DiscreteItemList)| {
            let smallest = list.min_sizes.get(list.ids.len() - cursor.unread.len());
            smallest.is_none_or(|&smallest| smallest >= size) || can_absorb_size(cursor)
        };
        can_absorb_size(&self.fractional)
            && self.discrete.iter().zip(&self.ranking.discrete).all(is_list_complete)
    }

    /// An upper bound on the combined efficiency of the unlisted fractional items. `None` if
    /// cancellation makes the bound too imprecise.
    ///
    /// Fractional items that do not reach the ends of their ranges act as a single item, whose
    /// efficiency is the dual norm of their efficiencies. The precomputed norm includes the row's
    /// stored columns, so their part is subtracted here.
    fn pooled_efficiency(&mut self) -> Option<f64> {
        let ItemRanking { fractional, pooled_efficiencies, .. } = self.ranking;
        let Some(&pooled) =
            pooled_efficiencies.get(fractional.len() - self.fractional.unread.len())
        else {
            return Some(0.0);
        };
        let q = self.knapsack.lp.conjugate().p();
        if q.is_infinite() || pooled.is_infinite() {
            return Some(pooled);
        }
        // The skipped ids rank ahead of the pool, so only the other stored ids are in it.
        sort_by_key(&mut self.fractional.skipped, |&id| id.into());
        let stored_in_pool =
            self.stored_ids.iter().filter(|id| self.fractional.skipped.binary_search(id).is_err());
        let fraction = |&id: &u32| match zero_row_item(self.model, id as usize) {
            Some(Item { options: ItemOptions::Fractional { efficiency, .. }, .. }) => {
                power(efficiency / pooled, q)
            }
            _ => 0.0,
        };
        // `slack` and the last factor cover the rounding errors of the sum, the powers and the
        // root.
        let slack = (self.stored_ids.len() as f64 + q + 16.0) * f64::EPSILON;
        let remaining = 1.0 - stored_in_pool.map(fraction).sum::<f64>() + slack;
        (remaining >= MIN_POOL_FRACTION)
            .then(|| (pooled * power(remaining, q.recip()) * (1.0 + 8.0 * f64::EPSILON)).next_up())
    }
}

/// The part of an attack's `size` that can be spent on a listed item, while gaining at least as
/// much as it would on any worse-ranked item of the same list.
fn absorbable_size(options: &ItemOptions, knapsack: KnapsackSolver, size: f64) -> f64 {
    let best_size = match options {
        ItemOptions::Fractional { max_size, .. } => return *max_size,
        discrete => best_ranked_change(discrete, knapsack.lp).size,
    };
    match (options, knapsack.edit_size()) {
        _ if best_size >= size => 0.0,
        // In this ℓ1 attack every size is a multiple of `increment`, so the test means "at least 2
        // increments", with room for rounding. Such a jump may not fit in the budget that a
        // worse-ranked item would use.
        (ItemOptions::MultipleChoice(_), Some(increment)) if best_size > 1.5 * increment => 0.0,
        (ItemOptions::Bounded { .. }, Some(_)) => options.best_within(f64::INFINITY).size,
        _ => best_size,
    }
}
