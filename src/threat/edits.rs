//! Turns an attack that was planned in real arithmetic into concrete [`Edit`]s of a row.
//!
//! The new values must be representable in the user's float type, and rounding them must not take
//! the attack over its *budget*, the largest size that is allowed. The *size* of a change is its
//! distance divided by the column's scale, and the size of an attack is the norm of its changes'
//! sizes. An *increment* is the size of a change by 1 in an integer column, or of a *switch*, which
//! moves a one-hot group to another level. A [`Level`] is the index of the group's column that is
//! 1, or `None` if all are 0.

use std::collections::{BTreeMap, BTreeSet};

use super::attacker::Attacker;
use super::item::{Item, ItemOptions, ItemTarget, Level};
use crate::norm::Lp;
use crate::numeric::directed::{difference, product, quotient, sum};
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;

/// A change to one value of a row.
///
/// Switching a one-hot group to another level takes two edits, or one if the group is all zeros
/// before or after the switch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Edit<F> {
    /// The zero-based index of the column.
    pub column: usize,
    /// The value before the change, which is 0 if a sparse row does not store the column.
    pub from: F,
    /// The value after the change.
    pub to: F,
}

/// The changes that an attack makes to one row, sorted by column.
pub(crate) type Edits = Vec<Edit<f64>>;

impl Edit<f64> {
    /// The edits that switch a one-hot group from `old_level` to `new_level`.
    pub(crate) fn from_switch(old_level: Level, new_level: Level) -> impl Iterator<Item = Self> {
        let turn_off = old_level.map(|column| Self { column, from: 1.0, to: 0.0 });
        turn_off.into_iter().chain(new_level.map(|column| Self { column, from: 0.0, to: 1.0 }))
    }

    /// Converts to `F`. This is exact, because both values were already rounded to `F`.
    pub(crate) fn narrow<F: Float>(self) -> Edit<F> {
        Edit { column: self.column, from: F::nearest(self.from), to: F::nearest(self.to) }
    }
}

/// A planned change to one column or one-hot group, before rounding. `value` is the column's
/// current value.
#[derive(Clone, Copy)]
pub(super) enum PlannedChange {
    /// A change by a signed `size`.
    Shift { column: usize, value: f64, size: f64 },
    /// A change that must reach or pass the value `to`.
    Jump { column: usize, value: f64, to: f64 },
    /// A switch of a one-hot group to another level.
    Switch { old_level: Level, new_level: Level },
}

impl PlannedChange {
    /// The change of at most this `size` to the column or one-hot group that `item` describes.
    /// `None` if that leaves the item unchanged.
    pub fn from_item(item: &Item, size: f64) -> Option<Self> {
        match (item.target, &item.options) {
            (ItemTarget::Column { column, value }, ItemOptions::MultipleChoice(jumps)) => {
                let jump = jumps.iter().rfind(|jump| jump.size <= size).filter(|_| size > 0.0)?;
                Some(Self::Jump { column, value, to: jump.to })
            }
            (
                ItemTarget::Column { column, value },
                ItemOptions::Fractional { rising, .. } | ItemOptions::Bounded { rising, .. },
            ) => (size > 0.0).then_some(Self::Shift {
                column,
                value,
                size: if *rising { size } else { -size },
            }),
            (ItemTarget::Switch { from: old_level, to: new_level }, _) => (size > 0.0
                && old_level != new_level)
                .then_some(Self::Switch { old_level, new_level }),
        }
    }
}

/// The signed distance by which a column has moved, with the unit that converts it to a size. A
/// switch of a one-hot group has a distance of 1.
#[derive(Clone, Copy)]
struct Displacement {
    column: usize,
    distance: f64,
    unit: SizeUnit,
}

/// How a distance in one column converts to a size.
#[derive(Clone, Copy, PartialEq)]
enum SizeUnit {
    /// For a continuous column: the distance that has size 1.
    Scale(f64),
    /// For an integer column or one-hot group: the size of a change by 1.
    Increment(f64),
}

impl SizeUnit {
    /// The signed size of a change by `distance`. Its magnitude is rounded up for a continuous
    /// column. For an integer column it is rounded down, as in certificates, so that attacks and
    /// certificates agree on how many changes fit a budget.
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
    /// Rounds the attack that `plan(size)` returns to edits in `F`, sorted by column.
    ///
    /// If rounding leaves the edits just over `size`, `plan` is called again with a slightly
    /// smaller size. The shrinkage doubles until the edits fit, and if they never do, the result is
    /// empty. Planning again, instead of scaling the edits down, keeps values that land on an
    /// integer or on the end of a range exactly there.
    pub(super) fn edits_from_plan<F: Float>(
        &self,
        size: f64,
        plan: impl Fn(f64) -> Vec<PlannedChange>,
    ) -> Vec<Edit<f64>> {
        let mut shrinkage = 0.0;
        while shrinkage < 1.0 && size > 0.0 {
            let (mut edits, mut displacements) = (Vec::new(), Vec::new());
            for change in plan(size * (1.0 - shrinkage)) {
                displacements.extend(self.push_edits::<F>(change, size, &mut edits));
            }
            let rounding_error = self.rounding_error(displacements.len());
            if self.has_size_at_most(displacements, size) {
                sort_by_key(&mut edits, |edit| edit.column as f64);
                return edits;
            }
            shrinkage = 2.0 * rounding_error.max(shrinkage);
        }
        Vec::new()
    }

    /// The weighted average of `(weight, edits)` attacks on one row, each of at most `size`.
    /// Changes to integer columns are rounded, and one-hot switches are dropped.
    pub fn average_attacks<'a, F: Float>(
        &self,
        attacks: impl Iterator<Item = (f64, &'a [Edit<f64>])>,
        size: f64,
    ) -> Vec<Edit<f64>> {
        // Maps each column to `(original value, weighted mean of its changes)`.
        let mut mean_changes = BTreeMap::new();
        for (weight, edits) in attacks.filter(|&(weight, _)| weight > 0.0) {
            let is_ungrouped = |edit: &&Edit<f64>| self.column(edit.column).group().is_none();
            for &Edit { column, from, to } in edits.iter().filter(is_ungrouped) {
                mean_changes.entry(column).or_insert((from, 0.0)).1 += weight * (to - from);
            }
        }
        self.edits_from_plan::<F>(size, |planned_size| {
            let shift =
                |(&column, &(value, distance)): (&usize, &(f64, f64))| PlannedChange::Shift {
                    column,
                    value,
                    size: distance / self.column(column).scale * (planned_size / size),
                };
            mean_changes.iter().map(shift).collect()
        })
    }

    /// A bound on the norm's relative rounding error for an attack with this many displacements.
    fn rounding_error(&self, n_displacements: usize) -> f64 {
        let length = if self.built_in_lp().is_some() { n_displacements } else { self.n_columns };
        self.norm.rounding_bound(length).max(f64::EPSILON)
    }

    /// Appends to `edits` the edits for one `change` in an attack of at most `allowed_size`, and
    /// returns its displacement. `None` if the change rounds to nothing or overflows.
    fn push_edits<F: Float>(
        &self,
        change: PlannedChange,
        allowed_size: f64,
        edits: &mut Vec<Edit<f64>>,
    ) -> Option<Displacement> {
        let (column, from, to) = match change {
            PlannedChange::Shift { column, value, size } => {
                (column, value, self.shifted::<F>(column, value, size, allowed_size))
            }
            PlannedChange::Jump { column, value, to } => {
                (column, value, if to > value { F::at_least(to) } else { F::at_most(to) }.widen())
            }
            PlannedChange::Switch { old_level, new_level } => {
                edits.extend(Edit::from_switch(old_level, new_level));
                // A switch counts as a single change by 1, in either of its columns.
                let column = old_level.or(new_level)?;
                return Some(self.displacement(Edit { column, from: 0.0, to: 1.0 }));
            }
        };
        if to == from || to.is_infinite() {
            return None;
        }
        edits.push(Edit { column, from, to });
        Some(self.displacement(Edit { column, from, to }))
    }

    fn displacement(&self, Edit { column, from, to }: Edit<f64>) -> Displacement {
        let unit = self
            .increment(column)
            .map_or(SizeUnit::Scale(self.column(column).scale), SizeUnit::Increment);
        Displacement { column, distance: difference(to, from).away_from_zero(), unit }
    }

    /// Whether the total size of `edits` is at most `size`. Each edit must already satisfy its
    /// column's constraints.
    ///
    /// All the edits in a one-hot group count as one switch. Category codes have no order, so any
    /// change to a column that `holds_category_codes` has the size of a change by 1.
    pub fn is_within_budget(
        &self,
        edits: &[Edit<f64>],
        size: f64,
        holds_category_codes: impl Fn(usize) -> bool,
    ) -> bool {
        let displacement = |edit @ &Edit { column, .. }: &Edit<f64>| match self.column(column) {
            constraints if constraints.group().is_none() && holds_category_codes(column) => {
                Displacement {
                    column,
                    distance: 1.0,
                    unit: SizeUnit::Increment(constraints.increment()),
                }
            }
            _ => self.displacement(*edit),
        };
        let mut switched_groups = BTreeSet::new();
        let is_first_of_group = |edit: &&Edit<f64>| {
            self.column(edit.column).group().is_none_or(|group| switched_groups.insert(group))
        };
        self.has_size_at_most(
            edits.iter().filter(is_first_of_group).map(displacement).collect(),
            size,
        )
    }

    /// `value` moved by the signed `size`, clamped to the column's range, and rounded to `F`
    /// towards `value`.
    ///
    /// In an integer column, the distance is first rounded to the nearest integer, and then reduced
    /// by 1 if its size exceeds `allowed_size`, the budget of the whole attack.
    fn shifted<F: Float>(&self, column: usize, value: f64, size: f64, allowed_size: f64) -> f64 {
        let constraints = self.column(column);
        let mut distance = product(size.abs(), constraints.scale).down().max(0.0);
        if let Some(increment) = self.increment(column) {
            distance = (size.abs() / increment).round();
            distance -= f64::from(SizeUnit::Increment(increment).size_of(distance) > allowed_size);
        }
        match size > 0.0 {
            true => F::at_most(sum(value, distance).down().min(constraints.high)),
            false => F::at_least(difference(value, distance).up().max(constraints.low)),
        }
        .widen()
    }

    /// Whether the norm of the sizes of the `displacements` is at most `size`.
    ///
    /// The sizes of integer changes are rounded down (see [`SizeUnit::size_of`]), so an attack with
    /// such changes may pass although it exceeds `size` by a rounding error. All other quantities
    /// are rounded up, so on rare occasions the test rejects an attack that only just fits.
    fn has_size_at_most(&self, mut displacements: Vec<Displacement>, size: f64) -> bool {
        let size_of =
            |displacement: &Displacement| displacement.unit.size_of(displacement.distance);
        let total = |terms: &mut dyn Iterator<Item = f64>| {
            terms.fold(0.0, |total, term| sum(total, term).up())
        };
        match self.built_in_lp() {
            Some(lp)
                if lp == Lp::INFINITY || (self.has_integer_columns && displacements.len() == 1) =>
            {
                displacements.iter().all(|displacement| size_of(displacement).abs() <= size)
            }
            Some(Lp::ONE) => {
                // Sum the distances that share a unit before converting them to sizes, so that ten
                // changes of size 1/10 add up to exactly 1.
                sort_by_key(&mut displacements, |displacement| match displacement.unit {
                    SizeUnit::Scale(scale) => -scale,
                    SizeUnit::Increment(increment) => increment,
                });
                let size_of_run = |run: &[Displacement]| {
                    run[0].unit.size_of(total(
                        &mut run.iter().map(|displacement| displacement.distance.abs()),
                    ))
                };
                total(&mut displacements.chunk_by(|a, b| a.unit == b.unit).map(size_of_run)) <= size
            }
            lp => {
                let sizes = self.norm_argument(
                    displacements
                        .iter()
                        .map(|displacement| (displacement.column, size_of(displacement))),
                );
                // Under ℓ2, comparing squares avoids the rounding error of the root, and so accepts
                // an attack that fits exactly.
                let sum_of_squares =
                    || total(&mut sizes.iter().map(|&size| product(size, size).up()));
                let norm = || {
                    (self.norm.norm(&sizes) * (1.0 + self.rounding_error(displacements.len())))
                        .next_up()
                };
                sizes.iter().all(|size| size.is_finite())
                    && (norm() <= size
                        || (lp == Some(Lp::TWO) && sum_of_squares() <= product(size, size).down()))
            }
        }
    }
}
