//! The trait by which a model describes its margin to the attacker's knapsack solvers.
//!
//! The attacker divides a limited budget among *items*, one for each column or one-hot group of a
//! row. The *gain* of a change to an item is the amount by which it reduces the margin. The
//! [`Level`] of a one-hot group is the index of its column that is 1, or `None` if all are 0.

use super::attacker::Attacker;
use super::item::{Item, ItemOptions, ItemTarget, Level};
use super::knapsack::KnapsackSolver;
use crate::numeric::directed::quotient;

/// Supplies the knapsack items for the margin of one class, which must be a sum over columns.
pub(crate) trait ItemSource: Sized {
    fn attacker(&self) -> &Attacker;

    /// The norm, and a common divisor of the sizes of all discrete changes if there is one.
    /// Together they determine which knapsack solver to use.
    fn knapsack_solver(&self) -> KnapsackSolver;

    /// The columns on which the margin depends.
    fn columns(&self) -> impl Iterator<Item = usize>;

    /// The changes that reduce the margin in a `column` that now has this `value` and is in no
    /// one-hot group. `None` if there are none.
    fn column_options(&self, column: usize, value: f64) -> Option<ItemOptions>;

    /// The level of a one-hot `group` that minimises the margin, among the levels that the attacker
    /// may switch to.
    fn best_level(&self, group: usize) -> Level;

    /// An upper bound on the gain of switching a one-hot group between these levels.
    fn switch_gain(&self, from: Level, to: Level) -> f64;

    /// The item for a `column` with this `value`. `None` if the column is in a one-hot group, or no
    /// change to it reduces the margin.
    #[inline]
    fn column_item(&self, column: usize, value: f64) -> Option<Item> {
        if self.attacker().column(column).group().is_some() {
            return None;
        }
        Some(Item {
            target: ItemTarget::Column { column, value },
            options: self.column_options(column, value)?,
        })
    }

    /// The item that switches a one-hot `group` from the level `from` to its best level. `None` if
    /// that switch is forbidden or does not reduce the margin.
    fn switch_item(&self, group: usize, from: Level) -> Option<Item> {
        let attacker = self.attacker();
        let to = self.best_level(group);
        let gain = self.switch_gain(from, to);
        let increment = attacker.groups[group].cost;
        // A switch is all or nothing: a single step whose size is the group's cost.
        let options = ItemOptions::Bounded {
            efficiency: quotient(gain, increment).up(),
            increment,
            count: 1.0,
            rising: true,
        };
        let may_turn_off = from.is_none_or(|column| attacker.column(column).may_turn_off());
        (may_turn_off && gain > 0.0)
            .then_some(Item { target: ItemTarget::Switch { from, to }, options })
    }
}

impl Attacker {
    /// For each one-hot group, the level with the largest `gain(column)` among the levels that the
    /// attacker may switch to. The all-zeros level has a gain of 0.
    pub fn best_levels<T: PartialOrd + Default>(&self, gain: impl Fn(usize) -> T) -> Vec<Level> {
        let best_of = |columns: &[usize]| {
            let allowed = columns.iter().filter(|&&column| self.column(column).may_turn_on());
            let levels = allowed.map(|&column| (Some(column), gain(column)));
            let all_zeros = (None, T::default());
            let (best_level, _) =
                levels.fold(all_zeros, |best, level| if level.1 > best.1 { level } else { best });
            best_level
        };
        self.groups.iter().map(|group| best_of(&group.columns)).collect()
    }
}
