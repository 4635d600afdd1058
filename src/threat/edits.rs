//! From a planned attack to changes that the float type holds and that keep to the budget exactly.

use std::collections::{BTreeMap, BTreeSet};

use super::attacker::Attacker;
use super::item::{Item, Level, Offer, Site};
use crate::norm::Lp;
use crate::numeric::directed::{difference, product, quotient, sum};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;

/// A change to one value of a row. Switching a category takes two, unless it starts or ends at all
/// zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Edit<F> {
    /// The column, counted from 0.
    pub column: usize,
    /// Its value in the row, which is 0 if a sparse row does not store it.
    pub from: F,
    /// Its value after the change.
    pub to: F,
}

/// The changes that an attack makes to one row, by increasing column.
pub(crate) type Edits = Vec<Edit<f64>>;

impl Edit<f64> {
    pub(crate) fn of_switch(from: Level, to: Level) -> impl Iterator<Item = Self> {
        let off = from.map(|column| Self { column, from: 1.0, to: 0.0 });
        off.into_iter().chain(to.map(|column| Self { column, from: 0.0, to: 1.0 }))
    }

    /// Both values are values of `F`.
    pub(crate) fn narrow<F: Float>(self) -> Edit<F> {
        Edit { column: self.column, from: F::nearest(self.from), to: F::nearest(self.to) }
    }
}

/// One part of a planned attack.
#[derive(Clone, Copy)]
pub(super) enum Change {
    /// A move by a signed `size`, in the units of the norm.
    Shift {
        column: usize,
        value: f64,
        size: f64,
    },
    /// A move that must reach `to` or pass it.
    Jump {
        column: usize,
        value: f64,
        to: f64,
    },
    Switch {
        from: Level,
        to: Level,
    },
}

impl Change {
    /// The move of this `size` at an item, if there is one.
    pub fn of(item: &Item, size: f64) -> Option<Self> {
        match (item.site, &item.offer) {
            (Site::Column { column, value }, Offer::Jumps(jumps)) => {
                let jump = jumps.iter().rfind(|jump| jump.size <= size).filter(|_| size > 0.0)?;
                Some(Self::Jump { column, value, to: jump.to })
            }
            (
                Site::Column { column, value },
                Offer::Fractional { rising, .. } | Offer::Bounded { rising, .. },
            ) => (size > 0.0).then_some(Self::Shift {
                column,
                value,
                size: if *rising { size } else { -size },
            }),
            (Site::Switch { from, to }, _) => {
                (size > 0.0 && from != to).then_some(Self::Switch { from, to })
            }
        }
    }
}

/// How far a column or a group has moved.
#[derive(Clone, Copy)]
struct Part {
    column: usize,
    distance: f64,
    unit: Unit,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// The distance that has size 1.
    Scale(f64),
    /// The size of a whole move by 1.
    Increment(f64),
}

impl Unit {
    /// A continuous move is rounded up. Whole ones are rounded down as a certificate rounds them,
    /// so that the two agree on what a budget buys.
    fn size_of(self, distance: f64) -> f64 {
        match self {
            Self::Scale(scale) => quotient(distance, scale).away_from_zero(),
            Self::Increment(increment) => {
                product(distance.abs(), increment).down().max(0.0).copysign(distance)
            }
        }
    }
}

impl Attacker {
    /// The edits, by increasing column, of the attack that `plan` gives for `size`.
    ///
    /// Rounding may leave them just outside the ball. Then `plan` is asked for a little less, so
    /// that moves which end on a whole number or at the end of a range still do.
    pub(super) fn edits<F: Float>(
        &self,
        size: f64,
        plan: impl Fn(f64) -> Vec<Change>,
    ) -> Vec<Edit<f64>> {
        let mut shrinkage = 0.0;
        while shrinkage < 1.0 && size > 0.0 {
            let (mut edits, mut parts) = (Vec::new(), Vec::new());
            for change in plan(size * (1.0 - shrinkage)) {
                parts.extend(self.make::<F>(change, size, &mut edits));
            }
            let rounding_error = self.rounding_error(parts.len());
            if self.fit(parts, size) {
                sort_by_key(&mut edits, |edit| edit.column as f64);
                return edits;
            }
            shrinkage = 2.0 * rounding_error.max(shrinkage);
        }
        Vec::new()
    }

    /// The mean of some attacks of at most `size` on one row, each with its share. Whole moves are
    /// rounded, and switches left out.
    pub fn blend<'a, F: Float>(
        &self,
        attacks: impl Iterator<Item = (f64, &'a [Edit<f64>])>,
        size: f64,
    ) -> Vec<Edit<f64>> {
        let mut moves = BTreeMap::new();
        for (share, edits) in attacks.filter(|&(share, _)| share > 0.0) {
            let is_alone = |edit: &&Edit<f64>| self.column(edit.column).group().is_none();
            for &Edit { column, from, to } in edits.iter().filter(is_alone) {
                moves.entry(column).or_insert((from, 0.0)).1 += share * (to - from);
            }
        }
        self.edits::<F>(size, |allowed| {
            let shift = |(&column, &(value, distance)): (&usize, &(f64, f64))| Change::Shift {
                column,
                value,
                size: distance / self.column(column).scale * (allowed / size),
            };
            moves.iter().map(shift).collect()
        })
    }

    fn rounding_error(&self, n_parts: usize) -> f64 {
        let length = if self.built_in_lp().is_some() { n_parts } else { self.n_columns };
        self.norm.rounding_bound(length).max(f64::EPSILON)
    }

    /// Adds the edits of one `change` in an attack of at most `allowed_size`.
    fn make<F: Float>(
        &self,
        change: Change,
        allowed_size: f64,
        edits: &mut Vec<Edit<f64>>,
    ) -> Option<Part> {
        let (column, from, to) = match change {
            Change::Shift { column, value, size } => {
                (column, value, self.shifted::<F>(column, value, size, allowed_size))
            }
            Change::Jump { column, value, to } => {
                (column, value, if to > value { F::at_least(to) } else { F::at_most(to) }.widen())
            }
            Change::Switch { from, to } => {
                edits.extend(Edit::of_switch(from, to));
                return Some(self.part(Edit { column: from.or(to)?, from: 0.0, to: 1.0 }));
            }
        };
        if to == from || to.is_infinite() {
            return None;
        }
        edits.push(Edit { column, from, to });
        Some(self.part(Edit { column, from, to }))
    }

    fn part(&self, Edit { column, from, to }: Edit<f64>) -> Part {
        let unit =
            self.increment(column).map_or(Unit::Scale(self.column(column).scale), Unit::Increment);
        Part { column, distance: difference(to, from).away_from_zero(), unit }
    }

    /// Whether some `edits`, each of which keeps to its column's rules, have at most `size`. Those
    /// of one group are one switch, and any change to a column that `has_codes` is one increment.
    pub fn affords(
        &self,
        edits: &[Edit<f64>],
        size: f64,
        has_codes: impl Fn(usize) -> bool,
    ) -> bool {
        let part = |edit @ &Edit { column, .. }: &Edit<f64>| match self.column(column) {
            rules if rules.group().is_none() && has_codes(column) => {
                Part { column, distance: 1.0, unit: Unit::Increment(rules.increment()) }
            }
            _ => self.part(*edit),
        };
        let mut switched = BTreeSet::new();
        let is_first = |edit: &&Edit<f64>| {
            self.column(edit.column).group().is_none_or(|group| switched.insert(group))
        };
        self.fit(edits.iter().filter(is_first).map(part).collect(), size)
    }

    /// `value` moved by `size` units of the norm, kept in range, and rounded back towards `value`.
    fn shifted<F: Float>(&self, column: usize, value: f64, size: f64, allowed_size: f64) -> f64 {
        let rules = self.column(column);
        let mut distance = product(size.abs(), rules.scale).down().max(0.0);
        if let Some(increment) = self.increment(column) {
            distance = (size.abs() / increment).round();
            distance -= f64::from(Unit::Increment(increment).size_of(distance) > allowed_size);
        }
        match size > 0.0 {
            true => F::at_most(sum(value, distance).down().min(rules.high)),
            false => F::at_least(difference(value, distance).up().max(rules.low)),
        }
        .widen()
    }

    /// Whether `parts` have at most `size` in exact arithmetic. A false "no" is rare, and costs
    /// only a rounding error of the budget.
    fn fit(&self, mut parts: Vec<Part>, size: f64) -> bool {
        let size_of = |part: &Part| part.unit.size_of(part.distance);
        let total = |terms: &mut dyn Iterator<Item = f64>| {
            terms.fold(0.0, |total, term| sum(total, term).up())
        };
        match self.built_in_lp() {
            Some(lp) if lp == Lp::INFINITY || (self.has_whole_moves && parts.len() == 1) => {
                parts.iter().all(|part| size_of(part).abs() <= size)
            }
            Some(Lp::ONE) => {
                // Ten tenths are 1 only if they are added before they are scaled.
                sort_by_key(&mut parts, |part| match part.unit {
                    Unit::Scale(scale) => -scale,
                    Unit::Increment(increment) => increment,
                });
                let size_of_run = |run: &[Part]| {
                    run[0].unit.size_of(total(&mut run.iter().map(|part| part.distance.abs())))
                };
                total(&mut parts.chunk_by(|a, b| a.unit == b.unit).map(size_of_run)) <= size
            }
            lp => {
                let sizes = self.vector(parts.iter().map(|part| (part.column, size_of(part))));
                let squares = || total(&mut sizes.iter().map(|&size| product(size, size).up()));
                let norm = || {
                    (self.norm.norm(&sizes) * (1.0 + self.rounding_error(parts.len()))).next_up()
                };
                sizes.iter().all(|size| size.is_finite())
                    && (norm() <= size
                        || (lp == Some(Lp::TWO) && squares() <= product(size, size).down()))
            }
        }
    }
}
