//! What the attacker can make of one site: a value for each case that some splits tell apart.

use crate::data::Row;
use crate::models::trees::forest::Forest;
use crate::models::trees::tree::Split;
use crate::numeric::directed::{difference, quotient};
use crate::numeric::float::Float;
use crate::numeric::order::sort_values;
use crate::threat::{ColumnRules, Edit, Group};

/// Rounds to the nearest value of the rows' float type that is no less, if `up`, or else no more.
pub(super) type Rounding = fn(f64, up: bool) -> f64;

pub(super) fn round<F: Float>(value: f64, up: bool) -> f64 {
    if up { F::at_least(value) } else { F::at_most(value) }.widen()
}

#[derive(Clone, Copy)]
pub(super) struct Move {
    /// A value. In a one-hot group, it is the column that is 1, or NaN if none is.
    pub to: f64,
    /// In the units of the norm, rounded down.
    pub size: f64,
}

/// A site of one row.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    forest: &'a Forest,
    column: usize,
    kind: Kind<'a>,
    /// As a move's `to`.
    value: f64,
}

#[derive(Clone, Copy)]
enum Kind<'a> {
    Number,
    Category,
    OneHot(&'a Group),
}

impl<'a> Site<'a> {
    /// The one that holds this `column`.
    pub fn new(forest: &'a Forest, row: Row<'_>, column: usize) -> Self {
        let attacker = forest.attacker();
        let (kind, value) = match attacker.column(column).group() {
            Some(group) => {
                let group = &attacker.groups[group];
                let level = group.columns.iter().find(|&&level| row.value(level) != 0.0);
                (Kind::OneHot(group), level.map_or(f64::NAN, |&level| level as f64))
            }
            None if forest.is_category(column) => (Kind::Category, row.value(column)),
            None => (Kind::Number, row.value(column)),
        };
        Self { forest, column, kind, value }
    }

    /// The moves of at most `limit` that the rules allow, in rising order with NaN last, and the
    /// place of the one that stays. The `splits` name places among the forest's columns.
    pub fn moves<'s>(
        self,
        splits: impl Iterator<Item = &'s Split>,
        limit: f64,
        round: Rounding,
    ) -> (Vec<Move>, usize) {
        let rules = self.forest.attacker().column(self.column);
        let mut targets: Vec<f64> = match self.kind {
            Kind::OneHot(_) => splits.map(|own| self.forest.columns[own.column()] as f64).collect(),
            _ => splits.flat_map(Split::thresholds).filter(|own| own.is_finite()).collect(),
        };
        sort_values(&mut targets);
        targets.dedup();
        let mut moves = match self.kind {
            Kind::Number => self.shifts(rules, targets, round),
            Kind::Category => self.switches_of_code(rules, targets, round),
            Kind::OneHot(group) => self.switches_of_level(group, targets),
        };
        moves.retain(|own| own.size <= limit && !self.is_unchanged(own.to));
        moves.dedup_by_key(|own| own.to);
        let stay = moves.partition_point(|own| own.to < self.value || self.value.is_nan());
        moves.insert(stay, Move { to: self.value, size: 0.0 });
        (moves, stay)
    }

    fn shifts(self, rules: &ColumnRules, thresholds: Vec<f64>, round: Rounding) -> Vec<Move> {
        let shift = |threshold: f64| {
            let rising = threshold > self.value;
            let (to, unit) =
                (round(rules.beyond(threshold, rising), rising), rules.unit_move(rising));
            let size = || match rules.is_whole {
                true => rules.size_of_increments(self.value, to),
                false => {
                    quotient(difference(to.max(self.value), to.min(self.value)).down(), unit).down()
                }
            };
            (to.is_finite() && rules.admits(to) && unit > 0.0)
                .then(|| Move { to, size: size().max(0.0) })
        };
        thresholds.into_iter().filter_map(shift).collect()
    }

    /// Codes are whole and not negative. A missing one is a level like any other, but has no place
    /// in their order, so a one-way column neither enters nor leaves it.
    fn switches_of_code(
        self,
        rules: &ColumnRules,
        thresholds: Vec<f64>,
        round: Rounding,
    ) -> Vec<Move> {
        let code = |least: f64| round(least.max(rules.low).ceil(), true).max(0.0).abs();
        let codes = [0.0].into_iter().chain(thresholds).map(code);
        let codes = codes.filter(|&to| to.is_finite() && rules.admits(to));
        let is_allowed = |&to: &f64| {
            (to < self.value || rules.unit_move(true) > 0.0)
                && (to > self.value || rules.unit_move(false) > 0.0)
        };
        codes
            .chain([f64::NAN])
            .filter(is_allowed)
            .map(|to| Move { to, size: rules.increment() })
            .collect()
    }

    /// All zeros stand for every level that is not `tested`.
    fn switches_of_level(self, group: &Group, mut tested: Vec<f64>) -> Vec<Move> {
        let rules = |level: f64| self.forest.attacker().column(level as usize);
        if !self.value.is_nan() && !rules(self.value).may_leave() {
            return Vec::new();
        }
        tested.retain(|&level| rules(level).may_enter());
        tested.into_iter().chain([f64::NAN]).map(|to| Move { to, size: group.cost }).collect()
    }

    /// The side that a `split` takes after a move `to` somewhere.
    #[inline]
    pub fn is_high(self, split: &Split, to: f64) -> bool {
        split.is_high(match self.kind {
            Kind::OneHot(_) => f64::from(to == self.forest.columns[split.column()] as f64),
            _ => to,
        })
    }

    /// The least `to` above this one at which a `split` may take another side.
    #[inline]
    pub fn next_change(self, split: &Split, to: f64) -> f64 {
        let Kind::OneHot(_) = self.kind else { return split.next_threshold(to) };
        let level = self.forest.columns[split.column()] as f64;
        [level, level + 1.0].into_iter().find(|&own| own > to).unwrap_or(f64::INFINITY)
    }

    /// Those of a move `to` another value.
    pub fn edits(self, to: f64) -> Vec<Edit<f64>> {
        let level = |column: f64| (!column.is_nan()).then_some(column as usize);
        match self.kind {
            Kind::OneHot(_) => Edit::of_switch(level(self.value), level(to)).collect(),
            _ => vec![Edit { column: self.column, from: self.value, to }],
        }
    }

    fn is_unchanged(self, to: f64) -> bool {
        to == self.value || (to.is_nan() && self.value.is_nan())
    }
}
