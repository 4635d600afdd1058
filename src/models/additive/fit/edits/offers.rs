//! The moves that are open to the rows of one class.
//!
//! An *item* is a column or a one-hot group. Those of the row of zeros are listed once, best first.
//! Any other row replaces the ones that it stores, so it costs its entries and the top of that list.

use std::ops::Range;

use super::cells::{CellColumn, Cells, NO_LEVEL};
use super::knapsack::{Move, Prices, clear};
use crate::data::{Row, class_sign};
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::power;
use crate::threat::{Attacker, NEARLY};

/// A value on a threshold can fall at next to no cost.
const LEAST_COST: f64 = 1e-9;

/// The attacker of one class.
#[derive(Clone, Copy)]
pub(super) struct Budget<'a> {
    pub attacker: &'a Attacker,
    pub class: usize,
    pub size: f64,
    /// Sizes add up after they are raised to this power.
    pub p: f64,
}

impl Budget<'_> {
    /// The share that a move of this size takes, unless it is out of reach.
    #[inline]
    fn cost(&self, size: f64) -> Option<f64> {
        let share = size / self.size;
        (share <= NEARLY).then(|| power(share, self.p).clamp(LEAST_COST, 1.0))
    }
}

/// Items that have some move with a gain.
#[derive(Default)]
pub(super) struct Items {
    moves: Vec<Move>,
    items: Vec<Item>,
}

struct Item {
    /// The place of its column among the cells' columns, or of its group after those.
    site: usize,
    moves: Range<usize>,
    /// The most that a move gains for its cost.
    best_rate: f64,
}

impl Items {
    /// Makes an item of the moves from `start` on.
    fn close(&mut self, site: usize, start: usize) {
        let rates = self.moves[start..].iter().map(|option| option.gain / option.cost);
        if let Some(best_rate) = rates.reduce(f64::max) {
            self.items.push(Item { site, moves: start..self.moves.len(), best_rate });
        }
    }
}

/// What one row has in place of the row of zeros.
#[derive(Default)]
pub(super) struct OwnItems {
    items: Items,
    sites: Vec<usize>,
    /// For every site.
    is_replaced: Vec<bool>,
}

pub(super) struct Offers<'a> {
    budget: Budget<'a>,
    cells: &'a Cells,
    scores: &'a [f64],
    /// Whether each column has a step in use.
    are_in_use: Vec<bool>,
    /// For each group, the cells of the levels that are about the best to switch to.
    best_levels: Vec<Vec<usize>>,
    of_zeros: Items,
    /// Those at which the row of zeros spends its budget.
    prices: Prices,
}

impl<'a> Offers<'a> {
    pub fn new(budget: Budget<'a>, cells: &'a Cells, scores: &'a [f64], softness: f64) -> Self {
        let is_in_use =
            |column: &CellColumn| scores[column.cells()].iter().any(|&score| score != 0.0);
        let mut offers = Self {
            budget,
            cells,
            scores,
            are_in_use: cells.columns.iter().map(is_in_use).collect(),
            best_levels: Vec::new(),
            of_zeros: Items::default(),
            prices: Prices { multiplier: 0.0, softness },
        };
        let groups = &budget.attacker.groups;
        offers.best_levels = groups.iter().map(|group| offers.best_of(&group.columns)).collect();

        let mut of_zeros = Items::default();
        (0..cells.columns.len()).for_each(|place| offers.add_column(&mut of_zeros, place, 0.0));
        (0..groups.len()).for_each(|group| offers.add_group(&mut of_zeros, group, NO_LEVEL));
        sort_by_key(&mut of_zeros.items, |item| -item.best_rate);
        offers.of_zeros = of_zeros;
        let mut nothing = OwnItems::default();
        offers.read(Row { columns: None, values: &[] }, &mut nothing);
        (offers.prices, _) = offers.clear(&nothing);
        offers
    }

    /// The prices at which a row spends its budget, and the margin that it loses.
    pub fn clear(&self, own: &OwnItems) -> (Prices, f64) {
        clear(self.prices, |purchase, prices| {
            self.for_each_item(own, prices, |item| purchase.add(item, prices))
        })
    }

    /// Visits the moves of each of a row's items that is worth something at these `prices`.
    #[inline]
    pub fn for_each_item(&self, own: &OwnItems, prices: Prices, mut visit: impl FnMut(&[Move])) {
        let is_worthwhile = |item: &&Item| item.best_rate > prices.multiplier;
        for item in own.items.items.iter().filter(is_worthwhile) {
            visit(&own.items.moves[item.moves.clone()]);
        }
        for item in self.of_zeros.items.iter().take_while(is_worthwhile) {
            if !own.is_replaced[item.site] {
                visit(&self.of_zeros.moves[item.moves.clone()]);
            }
        }
    }

    /// Replaces `own` by what this `row` has.
    pub fn read(&self, row: Row<'_>, own: &mut OwnItems) {
        let n_columns = self.cells.columns.len();
        own.is_replaced.resize(n_columns + self.best_levels.len(), false);
        own.sites.drain(..).for_each(|site| own.is_replaced[site] = false);
        own.items.moves.clear();
        own.items.items.clear();
        for (column, value) in row.entries().filter(|&(_, value)| value != 0.0) {
            let rules = self.budget.attacker.column(column);
            if let Some(group) = rules.group() {
                own.sites.push(n_columns + group);
                if rules.may_leave() {
                    self.add_group(&mut own.items, group, self.level(column));
                }
            } else if let Some(place) = self.cells.place_of(column) {
                own.sites.push(place);
                self.add_column(&mut own.items, place, value);
            }
        }
        own.sites.iter().for_each(|&site| own.is_replaced[site] = true);
    }

    #[inline]
    fn gain(&self, from: usize, to: usize) -> f64 {
        class_sign(self.budget.class) * (self.scores[from] - self.scores[to])
    }

    #[inline]
    fn add_move(&self, items: &mut Items, from: usize, to: usize, cost: f64) {
        let gain = self.gain(from, to);
        items.moves.extend((gain > 0.0).then_some(Move { from, to, gain, cost }));
    }

    fn add_column(&self, items: &mut Items, place: usize, value: f64) {
        let column = &self.cells.columns[place];
        let rules = self.budget.attacker.column(column.index);
        if !self.are_in_use[place] || rules.group().is_some() {
            return;
        }
        let (start, rank) = (items.moves.len(), column.rank(value));
        let from = column.first_cell + rank;
        let cost_to = |point: f64, rising: bool| {
            let size = (point - value).abs() / rules.unit_move(rising);
            self.budget.cost(size).filter(|_| rules.admits(point))
        };
        let (below, above) = column.thresholds.split_at(rank);
        for (to, cost) in (from + 1..).zip(above.iter().map_while(|&least| cost_to(least, true))) {
            self.add_move(items, from, to, cost);
        }
        let just_below = |least: f64| if rules.is_whole { least - 1.0 } else { least.next_down() };
        let costs = below.iter().rev().map_while(|&least| cost_to(just_below(least), false));
        for (to, cost) in (0..from).rev().zip(costs) {
            self.add_move(items, from, to, cost);
        }
        items.close(place, start);
    }

    fn add_group(&self, items: &mut Items, group: usize, from: usize) {
        let Some(cost) = self.budget.cost(self.budget.attacker.groups[group].cost) else { return };
        let start = items.moves.len();
        self.best_levels[group].iter().for_each(|&to| self.add_move(items, from, to, cost));
        items.close(self.cells.columns.len() + group, start);
    }

    /// The cell of a level that is on.
    fn level(&self, column: usize) -> usize {
        let cell = |column: &CellColumn| column.first_cell + column.rank(1.0);
        self.cells.place_of(column).map_or(NO_LEVEL, |place| cell(&self.cells.columns[place]))
    }

    /// A level that trails the best by the softness never gets a share.
    fn best_of(&self, columns: &[usize]) -> Vec<usize> {
        let open =
            columns.iter().filter(|&&column| self.budget.attacker.column(column).may_enter());
        let mut levels: Vec<usize> = open.map(|&column| self.level(column)).collect();
        levels.retain(|&level| level != NO_LEVEL);
        levels.push(NO_LEVEL);
        let best = levels.iter().map(|&level| self.gain(NO_LEVEL, level)).fold(0.0, f64::max);
        levels.retain(|&level| self.gain(NO_LEVEL, level) > best - self.prices.softness);
        levels
    }
}
