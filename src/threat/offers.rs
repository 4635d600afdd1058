//! What each column and one-hot group of a model offers the attacker.

use super::attacker::Attacker;
use super::item::{Item, Level, Offer, Site};
use super::knapsack::Knapsack;
use crate::numeric::directed::quotient;

/// What an attacker can take from the margin of one class, column by column.
pub(crate) trait Offers: Sized {
    fn attacker(&self) -> &Attacker;

    fn knapsack(&self) -> Knapsack;

    /// The columns on which the margin depends.
    fn columns(&self) -> impl Iterator<Item = usize>;

    /// What moving a column that is in no group gains, if anything.
    fn offer(&self, column: usize, value: f64) -> Option<Offer>;

    /// The level of a group at which the margin is least, of those that a switch may reach.
    fn best_level(&self, group: usize) -> Level;

    /// At least the margin that a switch takes.
    fn switch_gain(&self, from: Level, to: Level) -> f64;

    #[inline]
    fn column_item(&self, column: usize, value: f64) -> Option<Item> {
        if self.attacker().column(column).group().is_some() {
            return None;
        }
        Some(Item { site: Site::Column { column, value }, offer: self.offer(column, value)? })
    }

    /// The best switch of a group, if it may be made and gains anything.
    fn switch(&self, group: usize, from: Level) -> Option<Item> {
        let attacker = self.attacker();
        let to = self.best_level(group);
        let gain = self.switch_gain(from, to);
        let increment = attacker.groups[group].cost;
        let offer = Offer::Bounded {
            rate: quotient(gain, increment).up(),
            increment,
            count: 1.0,
            rising: true,
        };
        let may_leave = from.is_none_or(|column| attacker.column(column).may_leave());
        (may_leave && gain > 0.0).then_some(Item { site: Site::Switch { from, to }, offer })
    }
}

impl Attacker {
    /// For each group, the level with the greatest `gain` that a switch may reach. All zeros gain
    /// 0.
    pub fn best_levels<T: PartialOrd + Default>(&self, gain: impl Fn(usize) -> T) -> Vec<Level> {
        let best_of = |columns: &[usize]| {
            let open = columns.iter().filter(|&&column| self.column(column).may_enter());
            let levels = open.map(|&column| (Some(column), gain(column)));
            levels
                .fold(
                    (None, T::default()),
                    |best, level| if level.1 > best.1 { level } else { best },
                )
                .0
        };
        self.groups.iter().map(|group| best_of(&group.columns)).collect()
    }
}
