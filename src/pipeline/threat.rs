//! `NamedThreat`: builds a threat model from constraints on named columns, and converts it into a
//! `Threat` on the encoded columns.

use super::allowed_changes::{AllowedChanges, MAX_UNLIMITED_VALUE};
use super::column::ColumnKind;
use super::description::describe;
use super::markers::MissingValueMarkers;
use super::one_hot::BinaryColumnGroup;
use super::schema::Schema;
use crate::data::Features;
use crate::error::{Result, check};
use crate::norm::Lp;
use crate::threat::{Attacker, Threat};

const FROZEN_BUT_CONSTRAINED: &str = "has a scale, switch cost or direction, or is unlimited, but is frozen or not listed as movable; remove one of the two settings";
const UNLIMITED_BUT_PRICED: &str =
    "is unlimited, so it can have no scale or switch cost; remove one of the two settings";

/// A threat model defined by the names of a [`Schema`]'s columns. Convert it to a [`Threat`] with
/// `into`.
///
/// By default the attacker can change every number, flip every 0/1 column, and *switch* every
/// categorical column to another category. It never blanks a number or fills in a missing one.
/// Under ℓ∞ it can make all these changes at once, so freeze the columns that cannot be faked.
///
/// Flipping a 0/1 column costs the same as a switch. The column is treated as an ordinary number
/// instead if it is given a [`scale`](Self::scale) or a wider [`range`](Self::range).
///
/// The schema may have detected that some 0/1 columns form a one-hot group. They are attacked
/// separately if one gets a scale, range, direction or integer constraint, or their settings
/// differ.
///
/// ```
/// use robust_linear::{Lp, pipeline::{NamedThreat, Schema}};
///
/// let (names, records) = (["age", "hours", "job", "paid"], [["31", "40", "cook", "no"], ["52", "20", "clerk", "yes"]]);
/// let schema = Schema::learn(names, records, "paid")?;
/// let x = schema.encode(names, records)?.x;
/// let threat = NamedThreat::new(&schema, &x, Lp::ONE, 2.0)?.freeze(["age"])?.only_rise(["hours"])?.scale(["hours"], 5.0)?;
/// assert!(threat.describe(2.0).contains("raise hours by up to 10"));
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Errors
/// Every setter rejects a name that is not in the schema, and setters for numeric columns reject a
/// categorical column. Contradictory settings are rejected too, such as a scale or a direction for
/// a column that [`movable`](Self::movable) leaves out.
#[derive(Clone, Debug)]
#[must_use]
pub struct NamedThreat<'a> {
    schema: &'a Schema,
    norm: Lp,
    /// The allowed changes for each of the schema's columns.
    changes: Vec<AllowedChanges>,
}

impl<'a> NamedThreat<'a> {
    /// Creates a threat model in which every column can change.
    ///
    /// `x` has rows encoded by `schema`, from which the columns' standard deviations are computed.
    /// A switch costs 1, or `eps` if that is smaller and not 0, so that one switch always fits the
    /// budget.
    ///
    /// # Errors
    /// If the number of columns of `x` does not match the schema, or `eps` is negative or not
    /// finite.
    pub fn new(
        schema: &'a Schema,
        x: &(impl Features<f64> + ?Sized),
        norm: Lp,
        eps: f64,
    ) -> Result<Self> {
        let rows = schema.table(x)?;
        check::non_negative("eps", eps)?;
        let columns =
            schema.read_columns(&*rows, |column, row| row.value(schema.span(column).start));
        let changes = columns.iter().map(|values| AllowedChanges::unconstrained(values, eps));
        Ok(Self { schema, norm, changes: changes.collect() })
    }

    /// Measures the change in each numeric column in standard deviations of that column. A constant
    /// column keeps its current scale.
    pub fn standardise(mut self) -> Self {
        self.changes
            .iter_mut()
            .filter(|allowed| allowed.standard_deviation > 0.0)
            .for_each(|allowed| allowed.scale = allowed.standard_deviation);
        self
    }

    /// Prevents the attacker from changing these columns.
    pub fn freeze(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set(names, Schema::find, |allowed| {
            (allowed.may_rise, allowed.may_fall) = (false, false)
        })
    }

    /// Freezes every column except these.
    pub fn movable(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let mut is_named = vec![false; self.changes.len()];
        for name in names {
            is_named[self.schema.find(name.as_ref())?] = true;
        }
        for (column, allowed) in
            self.changes.iter_mut().enumerate().filter(|(column, _)| !is_named[*column])
        {
            if allowed.conflicts_with_freezing() {
                return Err(self.schema.columns[column].error(FROZEN_BUT_CONSTRAINED));
            }
            (allowed.may_rise, allowed.may_fall) = (false, false);
        }
        Ok(self)
    }

    /// Gives the attacker full control of these columns. At any ε above 0, it can set them to any
    /// value that their direction and range allow, and spends none of its budget on that.
    ///
    /// The resulting [`Threat`] has a scale of 10⁶⁰ for such a column, so a row that depends on it
    /// has a tiny certified radius instead of 0. Its values must be at most 10³⁹ in magnitude.
    pub fn unlimited(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set_unless_frozen(names, Schema::find, |allowed| allowed.is_unlimited = true)
    }

    /// Allows these numeric columns only to increase. A yes/no column can change only from no to
    /// yes.
    pub fn only_rise(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set_direction(names, true)
    }

    /// Allows these numeric columns only to decrease. A yes/no column can change only from yes to
    /// no.
    pub fn only_fall(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set_direction(names, false)
    }

    /// Restricts these numeric columns to integers, both before and after an attack.
    pub fn whole(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set(names, find_ordered, |allowed| allowed.is_whole = true)
    }

    /// Sets the scale of these numeric columns: a change of `unit`, which must be positive, has
    /// size 1.
    pub fn scale(self, names: impl IntoIterator<Item: AsRef<str>>, unit: f64) -> Result<Self> {
        check::positive("a column's unit", unit)?;
        let find = |schema: &Schema, name: &str| {
            let column = schema.find_numeric_column(name)?;
            match schema.group_of(column) {
                Some(BinaryColumnGroup { columns, is_declared: true }) if columns.len() > 1 => Err(schema
                    .columns[column]
                    .error("is in a one-hot group, so it cannot have a scale; give it a switch cost instead")),
                _ => Ok(column),
            }
        };
        self.set_unless_frozen(names, find, |allowed| {
            (allowed.scale, allowed.has_explicit_scale) = (unit, true)
        })
    }

    /// Keeps these numeric columns between `low` and `high`, inclusive. An infinite limit leaves
    /// that side unbounded.
    pub fn range(
        self,
        names: impl IntoIterator<Item: AsRef<str>>,
        low: f64,
        high: f64,
    ) -> Result<Self> {
        check::that(low <= high, "the lower end of a range", "at most the upper one", low)?;
        self.set(names, Schema::find_numeric_column, |allowed| allowed.range = [low, high])
    }

    /// Sets the size of a switch in these categorical or binary columns. `cost` must be positive. A
    /// declared one-hot group uses the smallest cost among its columns.
    pub fn switch_cost(
        self,
        names: impl IntoIterator<Item: AsRef<str>>,
        cost: f64,
    ) -> Result<Self> {
        check::positive("the cost of a switch", cost)?;
        let find =
            |schema: &Schema, name: &str| {
                let index = schema.find(name)?;
                let column = &schema.columns[index];
                match column.kind != ColumnKind::Number || column.is_binary {
                    true => Ok(index),
                    false => Err(column
                        .error("holds numbers; give it a scale, or list it among the categories")),
                }
            };
        self.set_unless_frozen(names, find, |allowed| {
            (allowed.switch_cost, allowed.has_explicit_cost) = (cost, true)
        })
    }

    /// Sets the [switch cost](Self::switch_cost) of every categorical or binary column.
    pub fn all_switch_costs(mut self, cost: f64) -> Result<Self> {
        check::positive("the cost of a switch", cost)?;
        self.changes.iter_mut().for_each(|allowed| allowed.switch_cost = cost);
        Ok(self)
    }

    /// Describes in plain English what an attack of this `size` can do, and points out signs that a
    /// constraint is missing. `size` is ε, multiplied by the attacked class's budget factor if you
    /// set one.
    pub fn describe(&self, size: f64) -> String {
        let (schema, changes) = self.resolve();
        describe(&schema, self.norm, &changes, size)
    }

    /// Warnings about settings that may not have the intended effect.
    pub fn warnings(&self) -> Vec<String> {
        let split_groups =
            self.schema.binary_groups.iter().filter(|group| self.splits_group(group));
        let mut warnings = Vec::from_iter(split_groups.map(|BinaryColumnGroup { columns, .. }| {
            let [first, last] = [columns.start, columns.end - 1].map(|column| &self.schema.columns[column].name);
            format!(
                "every row has exactly one 1 among the columns {first:?} to {last:?}, but some of them have separate constraints, so they are attacked as separate binary columns; if they are one-hot encoded, declare the group with `one_hot`"
            )
        }));
        let frozen = self.schema.columns.iter().zip(&self.changes);
        let frozen = frozen.filter(|(_, allowed)| {
            !allowed.is_movable() && (allowed.is_whole || allowed.has_range())
        });
        let names = Vec::from_iter(frozen.map(|(column, _)| column.name()));
        warnings.extend((!names.is_empty()).then(|| {
            format!("these columns are declared whole or have a range, but the attacker cannot change them at all: {}", names.join(", "))
        }));
        warnings
    }

    /// Checks that no attack of this `size` can turn a number in `x` into a missing-value marker,
    /// such as −1. The schema would read the marker as a missing cell, which a model's certificates
    /// do not cover.
    ///
    /// # Errors
    /// [`Error::Cell`](crate::Error::Cell) for the first such number. Also an error if the number
    /// of columns of `x` does not match the schema.
    pub fn check_markers(&self, x: &(impl Features<f64> + ?Sized), size: f64) -> Result<()> {
        let rows = self.schema.table(x)?;
        let attacker = Attacker::new::<f64>(&self.clone().into(), rows.n_columns())?;
        MissingValueMarkers::new(self.schema, &attacker).check(&*rows, size)
    }

    /// Whether the constraints split a detected one-hot group into separate binary columns.
    fn splits_group(&self, BinaryColumnGroup { columns, is_declared }: &BinaryColumnGroup) -> bool {
        columns.len() > 1
            && !is_declared
            && AllowedChanges::have_individual_constraints(&self.changes[columns.clone()])
    }

    /// The final form of the settings: the schema with its one-hot groups split where necessary,
    /// and each column's allowed changes. A binary column's changes become a flip between 0 and 1
    /// at the switch cost.
    fn resolve(&self) -> (Schema, Vec<AllowedChanges>) {
        let mut schema = self.schema.clone();
        schema.split_groups(|_, group| self.splits_group(group));
        let resolved = |(column, allowed): (usize, &AllowedChanges)| {
            let is_binary = match schema.group_of(column) {
                Some(group) => group.columns.len() == 1,
                None => {
                    allowed.has_explicit_cost && schema.columns[column].kind == ColumnKind::Number
                }
            };
            if is_binary { allowed.for_binary_column() } else { allowed.clone() }
        };
        let changes = self.changes.iter().enumerate().map(resolved).collect();
        (schema, changes)
    }

    fn set_direction(
        mut self,
        names: impl IntoIterator<Item: AsRef<str>>,
        rises: bool,
    ) -> Result<Self> {
        for name in names {
            self = self.set_unless_frozen([&name], find_ordered, |allowed| {
                (allowed.may_rise, allowed.may_fall) =
                    (allowed.may_rise && rises, allowed.may_fall && !rises);
            })?;
            let column = self.schema.find(name.as_ref())?;
            if !self.changes[column].is_movable() {
                return Err(self.schema.columns[column]
                    .error("is set both to only rise and to only fall; choose one, or freeze it"));
            }
        }
        Ok(self)
    }

    /// Like [`set`](Self::set), but rejects frozen columns, for which the setting would make no
    /// sense.
    fn set_unless_frozen(
        self,
        names: impl IntoIterator<Item: AsRef<str>>,
        find: fn(&Schema, &str) -> Result<usize>,
        change: impl Fn(&mut AllowedChanges),
    ) -> Result<Self> {
        let names = Vec::from_iter(names);
        for name in &names {
            let column = find(self.schema, name.as_ref())?;
            if !self.changes[column].is_movable() {
                return Err(self.schema.columns[column].error(FROZEN_BUT_CONSTRAINED));
            }
        }
        self.set(names, find, change)
    }

    /// Applies `change` to each named column. `find` resolves a name, and rejects unsuitable
    /// columns.
    fn set(
        mut self,
        names: impl IntoIterator<Item: AsRef<str>>,
        find: fn(&Schema, &str) -> Result<usize>,
        change: impl Fn(&mut AllowedChanges),
    ) -> Result<Self> {
        for name in names {
            let index = find(self.schema, name.as_ref())?;
            let (column, allowed) = (&self.schema.columns[index], &mut self.changes[index]);
            change(allowed);
            if allowed.is_unlimited && (allowed.has_explicit_scale || allowed.has_explicit_cost) {
                return Err(column.error(UNLIMITED_BUT_PRICED));
            }
            if allowed.is_unlimited && allowed.max_magnitude > MAX_UNLIMITED_VALUE {
                return Err(column.error(
                    "is unlimited, so its values must be at most 1e39 in magnitude; replace infinite cells by a large number",
                ));
            }
        }
        Ok(self)
    }
}

/// Finds a column whose values are ordered: a numeric column, or a categorical yes/no column.
fn find_ordered(schema: &Schema, name: &str) -> Result<usize> {
    let index = schema.find(name)?;
    let column = &schema.columns[index];
    let is_yes_no = match column.kind {
        ColumnKind::Codes => column.code_of_yes().is_some(),
        kind => kind == ColumnKind::Categories && column.is_binary,
    };
    if is_yes_no { Ok(index) } else { schema.find_numeric_column(name) }
}

impl From<NamedThreat<'_>> for Threat {
    fn from(named: NamedThreat<'_>) -> Self {
        let (schema, mut changes) = named.resolve();
        AllowedChanges::price_unlimited(&mut changes, named.norm != Lp::INFINITY);
        let (mut threat, mut scales) = (Self::new(named.norm), Vec::new());
        for (index, (column, allowed)) in schema.columns.iter().zip(&changes).enumerate() {
            let span = schema.span(index);
            // A column of integer category codes has no one-hot group to carry its switch cost. A
            // switch there counts as a change of 1, so a scale of `1 / switch cost` gives it the
            // right size.
            let (scale, [low, high]) = match (column.kind, column.levels.len()) {
                (ColumnKind::Number, _) => (allowed.scale, allowed.range),
                (ColumnKind::Categories, _) => (1.0, allowed.range),
                (ColumnKind::Codes, 0) => (allowed.switch_cost.recip(), allowed.range),
                (ColumnKind::Codes, count) => {
                    (allowed.switch_cost.recip(), [0.0, count as f64 - 1.0])
                }
            };
            scales.resize(span.end, scale);
            if column.kind == ColumnKind::Categories && allowed.may_rise != allowed.may_fall {
                // A yes/no column that may change in only one direction. The indicator of the
                // allowed destination (yes, if `may_rise`) can only be turned on. The other level's
                // indicator and the missing indicator can only be turned off.
                for (position, level) in span.clone().zip(&column.levels) {
                    threat = match level.truth() == Some(allowed.may_rise) {
                        true => threat.only_rise(position),
                        false => threat.only_fall(position),
                    };
                }
                if column.has_missing_indicator {
                    threat = threat.only_fall(span.end - 1);
                }
            } else {
                let (may_rise, may_fall) = match column.code_of_yes() {
                    Some(0) => (allowed.may_fall, allowed.may_rise),
                    _ => (allowed.may_rise, allowed.may_fall),
                };
                // Applying both restrictions freezes the column.
                if !may_rise {
                    threat = threat.only_fall(span.clone());
                }
                if !may_fall {
                    threat = threat.only_rise(span.clone());
                }
            }
            if allowed.is_whole {
                threat = threat.whole(span.start);
            }
            if low > f64::NEG_INFINITY || high < f64::INFINITY {
                threat = threat.range(span.start, low, high);
            }
            match column.kind {
                ColumnKind::Number if column.has_missing_indicator => {
                    threat = threat.freeze(span.end - 1)
                }
                ColumnKind::Categories => threat = threat.one_hot(span, allowed.switch_cost),
                _ => {}
            }
        }
        // Add the groups of columns that were already one-hot encoded in the records.
        for group in schema.attack_units().filter(|columns| columns.len() > 1) {
            let levels = Vec::from_iter(group.clone().map(|column| schema.span(column).start));
            threat =
                threat.one_hot(levels, AllowedChanges::min_switch_cost(&changes[group.clone()]));
        }
        if scales.iter().all(|&scale| scale == 1.0) { threat } else { threat.scales(scales) }
    }
}
