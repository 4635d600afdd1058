//! How a model's margin is open to attack. Every kind of model certifies and attacks through this.

use std::convert::Infallible;
use std::sync::OnceLock;

use super::attacker::Attacker;
use super::edits::{Change, Edit};
use super::offer::{Level, Offer, Opening, Site};
use super::ranking::{Ranking, Shortlist};
use super::spending::Tariff;
use crate::data::Row;
use crate::numeric::bisection::least_from;
use crate::numeric::directed::quotient;
use crate::numeric::float::Float;

/// What an attacker can take from the margin of one class, column by column.
pub(crate) trait Exposure: Sized {
    fn attacker(&self) -> &Attacker;

    fn tariff(&self) -> Tariff;

    /// The columns on which the margin depends.
    fn columns(&self) -> impl Iterator<Item = usize>;

    /// What moving a column that is in no group gains, if anything.
    fn offer(&self, column: usize, value: f64) -> Option<Offer>;

    /// The level of a group at which the margin is least, of those that a switch may reach.
    fn best_level(&self, group: usize) -> Level;

    /// At least the margin that a switch takes.
    fn switch_gain(&self, from: Level, to: Level) -> f64;

    /// Where the model keeps this class's ranking.
    fn ranking_slot(&self) -> &OnceLock<Ranking>;

    /// A lower bound on the size of any attack that takes a positive `margin` from `row`.
    fn least_size(&self, row: Row<'_>, margin: f64) -> f64 {
        match row.columns {
            Some(_) => Shortlist::new(self, row).least_size(margin),
            None => self.tariff().least_size(&self.openings(row, f64::INFINITY), margin),
        }
    }

    /// An upper bound on the margin that any attack of at most `size` takes from `row`.
    ///
    /// It is the least margin that [`least_size`](Self::least_size) puts out of reach, so it is as
    /// safe and as tight as a certificate. The best attack that is found tells where to look.
    fn greatest_gain(&self, row: Row<'_>, size: f64) -> f64 {
        let openings = self.openings(row, size);
        if size == 0.0 || openings.is_empty() {
            return 0.0;
        }
        let moves = openings.iter().zip(self.tariff().best_moves(&openings, size));
        let found: f64 = moves.map(|(opening, size)| opening.offer.within(size).gain).sum();
        let is_out_of_reach = |gain| Ok::<_, Infallible>(self.least_size(row, gain) > size);
        let Ok(bound) = least_from(found.clamp(f64::MIN_POSITIVE, f64::MAX), is_out_of_reach);
        bound.unwrap_or(f64::INFINITY)
    }

    /// The most gainful attack on `row` of at most `size`, as far as the tariff lets it be found.
    fn best_edits<F: Float>(&self, row: Row<'_>, size: f64) -> Vec<Edit<f64>> {
        let openings = self.openings(row, size);
        self.attacker().edits::<F>(size, |size| {
            let moves = openings.iter().zip(self.tariff().best_moves(&openings, size));
            moves.flat_map(|(opening, size)| Change::of(opening, size)).collect()
        })
    }

    /// The openings of `row`, but for unstored ones that the best attack of `size` has no use for.
    fn openings(&self, row: Row<'_>, size: f64) -> Vec<Opening> {
        if row.columns.is_some() {
            return Shortlist::new(self, row).for_attack(size);
        }
        let mut levels = vec![None; self.attacker().groups.len()];
        self.attacker()
            .levels(row)
            .into_iter()
            .for_each(|(group, column)| levels[group] = Some(column));
        let columns =
            self.columns().filter_map(|column| self.column_opening(column, row.values[column]));
        let switches =
            levels.into_iter().enumerate().filter_map(|(group, from)| self.switch(group, from));
        columns.chain(switches).collect()
    }

    #[inline]
    fn column_opening(&self, column: usize, value: f64) -> Option<Opening> {
        if self.attacker().column(column).group().is_some() {
            return None;
        }
        Some(Opening { site: Site::Column { column, value }, offer: self.offer(column, value)? })
    }

    /// The best switch of a group, if it may be made and gains anything.
    fn switch(&self, group: usize, from: Level) -> Option<Opening> {
        let attacker = self.attacker();
        let to = self.best_level(group);
        let gain = self.switch_gain(from, to);
        let step = attacker.groups[group].cost;
        let offer =
            Offer::Steps { rate: quotient(gain, step).up(), step, count: 1.0, rising: true };
        let may_leave = from.is_none_or(|column| attacker.column(column).may_leave());
        (may_leave && gain > 0.0).then_some(Opening { site: Site::Switch { from, to }, offer })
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
