//! Builds the attacker's knapsack problem for each row, when training an additive model against an
//! attacker whose columns share one budget.
//!
//! An *item* is a column or a one-hot group. Its *options* are the changes that reduce the row's
//! margin, each with a gain (the reduction) and a cost (a fraction of the budget). A change moves a
//! value from one *interval* between its column's thresholds to another. A *level* of a one-hot
//! group is one of its columns, and is represented by the interval in which that column's 1 lies.
//!
//! The items of the all-zero row are built once per class, and sorted by efficiency (gain per unit
//! cost). Any other row replaces only the items of its non-zero columns. The work per row is
//! therefore proportional to its non-zero entries, plus a short prefix of the sorted list.

use std::ops::Range;

use super::intervals::{ALL_ZEROS_INTERVAL, ColumnIntervals, IntervalTable};
use super::knapsack::{EditOption, SmoothedLagrangian, solve_multiplier};
use super::switches::SwitchTargets;
use crate::data::{Row, class_sign};
use crate::numeric::order::sort_by_key;
use crate::numeric::vector::power;
use crate::threat::{Attacker, BUDGET_SLACK_FACTOR};

/// The minimum cost of an option. A value exactly on a threshold can drop below it at almost no
/// cost, but efficiencies must stay finite.
const MIN_COST: f64 = 1e-9;

/// The budget for attacking the rows of one class.
#[derive(Clone, Copy)]
pub(super) struct EditBudget<'a> {
    pub attacker: &'a Attacker,
    pub class: usize,
    /// The largest allowed norm of a perturbation.
    pub max_size: f64,
    /// The exponent of the ℓp norm: a change of size `s` uses `(s/max_size)ᵖ` of the budget.
    pub p: f64,
}

impl EditBudget<'_> {
    /// The fraction of the budget that a change of this `size` uses, or `None` if it is too large.
    #[inline]
    fn cost(&self, size: f64) -> Option<f64> {
        let fraction = size / self.max_size;
        (fraction <= BUDGET_SLACK_FACTOR).then(|| power(fraction, self.p).clamp(MIN_COST, 1.0))
    }
}

/// A list of items, with all their options in one buffer. Only options with a positive gain are
/// kept.
#[derive(Default)]
pub(super) struct EditItemList {
    options: Vec<EditOption>,
    items: Vec<AdditiveEditItem>,
}

struct AdditiveEditItem {
    /// For a column, its index in `IntervalTable::columns`. One-hot groups are numbered after the
    /// columns.
    id: usize,
    /// The item's range in `EditItemList::options`.
    options: Range<usize>,
    /// The largest gain per unit cost among the item's options.
    best_efficiency: f64,
}

impl EditItemList {
    /// Groups the options from index `start` onwards into a new item, unless there are none.
    fn finish_item(&mut self, id: usize, start: usize) {
        let efficiencies = self.options[start..].iter().map(|option| option.gain / option.cost);
        if let Some(best_efficiency) = efficiencies.reduce(f64::max) {
            self.items.push(AdditiveEditItem {
                id,
                options: start..self.options.len(),
                best_efficiency,
            });
        }
    }
}

/// The items in which one row differs from the all-zero row. The buffers are reused between rows.
#[derive(Default)]
pub(super) struct RowEditItems {
    list: EditItemList,
    /// The ids of the all-zero row's items that do not apply to this row.
    replaced_ids: Vec<usize>,
    /// Whether each item id is in `replaced_ids`.
    is_replaced: Vec<bool>,
}

/// The knapsack data that all rows of one class share, at the current coefficients.
pub(super) struct ClassEditItems<'a> {
    budget: EditBudget<'a>,
    intervals: &'a IntervalTable,
    /// The score of each interval.
    scores: &'a [f64],
    /// Whether each column's step function is non-zero anywhere.
    are_columns_in_use: Vec<bool>,
    targets: &'a SwitchTargets,
    /// The items of the all-zero row, by decreasing efficiency.
    zero_row_items: EditItemList,
    /// The optimal multiplier for the all-zero row, which is the warm start for every other row.
    zero_row_lagrangian: SmoothedLagrangian,
}

impl<'a> ClassEditItems<'a> {
    pub fn new(
        budget: EditBudget<'a>,
        intervals: &'a IntervalTable,
        (scores, targets): (&'a [f64], &'a SwitchTargets),
        smoothing: f64,
    ) -> Self {
        let is_in_use =
            |column: &ColumnIntervals| scores[column.intervals()].iter().any(|&score| score != 0.0);
        let mut class_items = Self {
            budget,
            intervals,
            scores,
            are_columns_in_use: intervals.columns.iter().map(is_in_use).collect(),
            targets,
            zero_row_items: EditItemList::default(),
            zero_row_lagrangian: SmoothedLagrangian { multiplier: 0.0, smoothing },
        };
        let groups = &budget.attacker.groups;

        let mut zero_row_items = EditItemList::default();
        (0..intervals.columns.len()).for_each(|column_index| {
            class_items.add_column(&mut zero_row_items, column_index, 0.0)
        });
        (0..groups.len()).for_each(|group| {
            class_items.add_group(&mut zero_row_items, group, ALL_ZEROS_INTERVAL)
        });
        sort_by_key(&mut zero_row_items.items, |item| -item.best_efficiency);
        class_items.zero_row_items = zero_row_items;
        let mut empty_row = RowEditItems::default();
        class_items.load_row(Row { columns: None, values: &[] }, &mut empty_row);
        (class_items.zero_row_lagrangian, _) = class_items.solve(&empty_row);
        class_items
    }

    /// Solves a row's knapsack. Returns the Lagrangian at the optimal multiplier, and the reduction
    /// of the row's margin.
    pub fn solve(&self, row_items: &RowEditItems) -> (SmoothedLagrangian, f64) {
        solve_multiplier(self.zero_row_lagrangian, |totals, lagrangian| {
            self.for_each_item(row_items, lagrangian, |item| totals.add(item, lagrangian))
        })
    }

    /// Calls `visit` with the options of each of the row's items whose best efficiency exceeds the
    /// Lagrange multiplier of the budget constraint. Any other item costs more than it gains at
    /// that multiplier, so it is never selected.
    #[inline]
    pub fn for_each_item(
        &self,
        row_items: &RowEditItems,
        lagrangian: SmoothedLagrangian,
        mut visit: impl FnMut(&[EditOption]),
    ) {
        let is_worthwhile = |item: &&AdditiveEditItem| item.best_efficiency > lagrangian.multiplier;
        for item in row_items.list.items.iter().filter(is_worthwhile) {
            visit(&row_items.list.options[item.options.clone()]);
        }
        for item in self.zero_row_items.items.iter().take_while(is_worthwhile) {
            if !row_items.is_replaced[item.id] {
                visit(&self.zero_row_items.options[item.options.clone()]);
            }
        }
    }

    /// Overwrites `row_items` with the items of `row`'s non-zero columns, and records which items
    /// of the all-zero row they replace.
    pub fn load_row(&self, row: Row<'_>, row_items: &mut RowEditItems) {
        let n_columns = self.intervals.columns.len();
        row_items.is_replaced.resize(n_columns + self.budget.attacker.groups.len(), false);
        row_items.replaced_ids.drain(..).for_each(|id| row_items.is_replaced[id] = false);
        row_items.list.options.clear();
        row_items.list.items.clear();
        for (column, value) in row.entries().filter(|&(_, value)| value != 0.0) {
            let constraints = self.budget.attacker.column(column);
            if let Some(group) = constraints.group() {
                row_items.replaced_ids.push(n_columns + group);
                if constraints.may_turn_off() {
                    self.add_group(
                        &mut row_items.list,
                        group,
                        self.intervals.level_interval(column),
                    );
                }
            } else if let Some(column_index) = self.intervals.find_column(column) {
                row_items.replaced_ids.push(column_index);
                self.add_column(&mut row_items.list, column_index, value);
            }
        }
        row_items.replaced_ids.iter().for_each(|&id| row_items.is_replaced[id] = true);
    }

    /// The reduction of the margin when a value moves from interval `from` to interval `to`.
    #[inline]
    fn gain(&self, from: usize, to: usize) -> f64 {
        class_sign(self.budget.class) * (self.scores[from] - self.scores[to])
    }

    #[inline]
    fn add_option(&self, items: &mut EditItemList, from: usize, to: usize, cost: f64) {
        let gain = self.gain(from, to);
        items.options.extend((gain > 0.0).then_some(EditOption { from, to, gain, cost }));
    }

    /// Adds the item for a numeric column that currently holds `value`. `column_index` indexes
    /// `IntervalTable::columns`.
    fn add_column(&self, items: &mut EditItemList, column_index: usize, value: f64) {
        let column = &self.intervals.columns[column_index];
        let constraints = self.budget.attacker.column(column.index);
        if !self.are_columns_in_use[column_index] || constraints.group().is_some() {
            return;
        }
        let (start, n_below) = (items.options.len(), column.local_interval(value));
        let from = column.first_interval + n_below;
        let cost_to = |point: f64, rising: bool| {
            let size = (point - value).abs() / constraints.unit_change(rising);
            self.budget.cost(size).filter(|_| constraints.is_in_range(point))
        };
        let (below, above) = column.thresholds.split_at(n_below);
        for (to, cost) in
            (from + 1..).zip(above.iter().map_while(|&threshold| cost_to(threshold, true)))
        {
            self.add_option(items, from, to, cost);
        }
        let just_below = |threshold: f64| {
            if constraints.is_integer { threshold - 1.0 } else { threshold.next_down() }
        };
        let costs =
            below.iter().rev().map_while(|&threshold| cost_to(just_below(threshold), false));
        for (to, cost) in (0..from).rev().zip(costs) {
            self.add_option(items, from, to, cost);
        }
        items.finish_item(column_index, start);
    }

    /// Adds the item for a one-hot group whose current level has the interval `from`.
    fn add_group(&self, items: &mut EditItemList, group: usize, from: usize) {
        let Some(cost) = self.budget.cost(self.budget.attacker.groups[group].cost) else { return };
        let start = items.options.len();
        self.add_option(items, from, self.targets.interval(group, self.budget.class), cost);
        items.finish_item(self.intervals.columns.len() + group, start);
    }
}
