//! From an attacker's rules by name to a threat model.

use ndarray::ArrayRef2;

use super::column::Form;
use super::description::describe;
use super::markers::Markers;
use super::moves::Moves;
use super::one_hot::Group;
use super::schema::Schema;
use crate::error::{Result, check};
use crate::norm::Lp;
use crate::threat::{Attacker, Threat};

const FROZEN_WITH_RULE: &str =
    "has a rule for how it moves, but is frozen or not listed as movable; drop one of the two";

/// A threat model in the names of a [`Schema`]'s columns. `into` makes it a [`Threat`].
///
/// At first the attacker can move every number, flip every 0/1 column and switch every category. It
/// never empties a number or fills one in. Under ℓ∞ it can do all of that at once, so freeze the
/// columns that cannot be faked.
///
/// A flip costs as much as a switch. A 0/1 column moves as a number instead if it is given a
/// [`scale`](Self::scale) or a wider [`range`](Self::range). One-hot columns that the schema found
/// for itself become separate flags if any of them gets a rule of its own.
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
/// A setter refuses a name that the schema lacks, and a rule for numbers refuses a category. Rules
/// that contradict each other are refused too, such as a scale or a direction for a column that
/// [`movable`](Self::movable) leaves out.
#[derive(Clone, Debug)]
#[must_use]
pub struct NamedThreat<'a> {
    schema: &'a Schema,
    norm: Lp,
    /// One for each of the schema's columns.
    moves: Vec<Moves>,
}

impl<'a> NamedThreat<'a> {
    /// `x` has rows that the `schema` has encoded, which give the columns' spreads. A switch costs
    /// 1, or `eps` if that is less, so that the attacker can always afford one.
    ///
    /// # Errors
    /// If `x` has another number of columns, or `eps` is negative or not finite.
    pub fn new(schema: &'a Schema, x: &ArrayRef2<f64>, norm: Lp, eps: f64) -> Result<Self> {
        check::size("columns, as the schema gives", schema.width(), x.ncols())?;
        check::non_negative("eps", eps)?;
        let free = |column| Moves::free(x.column(schema.span(column).start), eps);
        Ok(Self { schema, norm, moves: (0..schema.columns.len()).map(free).collect() })
    }

    /// Measures each number's change in its standard deviations. One that is constant keeps its
    /// unit.
    pub fn standardise(mut self) -> Self {
        self.moves
            .iter_mut()
            .filter(|own| own.deviation > 0.0)
            .for_each(|own| own.scale = own.deviation);
        self
    }

    /// These columns cannot change.
    pub fn freeze(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set(names, Schema::find, |own| (own.may_rise, own.may_fall) = (false, false))
    }

    /// No columns but these can change.
    pub fn movable(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let mut is_named = vec![false; self.moves.len()];
        for name in names {
            is_named[self.schema.find(name.as_ref())?] = true;
        }
        for (column, own) in self.moves.iter_mut().enumerate().filter(|(own, _)| !is_named[*own]) {
            if own.is_meant_to_move() {
                return Err(self.schema.columns[column].error(FROZEN_WITH_RULE));
            }
            (own.may_rise, own.may_fall) = (false, false);
        }
        Ok(self)
    }

    /// These numbers cannot fall. For a category of yes and no, a yes stays.
    pub fn only_rise(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set_direction(names, true)
    }

    /// These numbers cannot rise. For a category of yes and no, a no stays.
    pub fn only_fall(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set_direction(names, false)
    }

    /// These numbers are whole, before and after an attack.
    pub fn whole(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set(names, find_ordered, |own| own.is_whole = true)
    }

    /// In these numbers, a change by this positive `unit` has size 1.
    pub fn scale(self, names: impl IntoIterator<Item: AsRef<str>>, unit: f64) -> Result<Self> {
        check::positive("a column's unit", unit)?;
        let find = |schema: &Schema, name: &str| {
            let column = schema.find_number(name)?;
            match schema.group_of(column) {
                Some(Group { columns, is_declared: true }) if columns.len() > 1 => Err(schema
                    .columns[column]
                    .error("is one-hot, so it takes a switch cost and no scale")),
                _ => Ok(column),
            }
        };
        self.set_movable(names, find, |own| (own.scale, own.has_own_scale) = (unit, true))
    }

    /// These numbers stay from `low` to `high`. An infinite end leaves that side open.
    pub fn range(
        self,
        names: impl IntoIterator<Item: AsRef<str>>,
        low: f64,
        high: f64,
    ) -> Result<Self> {
        check::that(low <= high, "the lower end of a range", "at most the upper one", low)?;
        self.set(names, Schema::find_number, |own| own.range = [low, high])
    }

    /// A switch of these categories has this positive size. A declared one-hot group
    /// costs the least of its columns' costs.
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
                match column.form != Form::Number || column.is_flag {
                    true => Ok(index),
                    false => Err(column
                        .error("holds numbers; give it a scale, or list it among the categories")),
                }
            };
        self.set_movable(names, find, |own| (own.switch_cost, own.has_own_cost) = (cost, true))
    }

    /// The same for every category.
    pub fn all_switch_costs(mut self, cost: f64) -> Result<Self> {
        check::positive("the cost of a switch", cost)?;
        self.moves.iter_mut().for_each(|own| own.switch_cost = cost);
        Ok(self)
    }

    /// What an attack of this `size` can do, in plain words, with any sign that a rule is missing.
    /// The size is ε, times any class budget.
    pub fn describe(&self, size: f64) -> String {
        let (schema, moves) = self.resolve();
        describe(&schema, self.norm, &moves, size)
    }

    /// Signs that the rules may not be the ones that were meant.
    pub fn warnings(&self) -> Vec<String> {
        let split = self.schema.one_hot.iter().filter(|group| self.splits(group));
        let mut warnings = Vec::from_iter(split.map(|Group { columns, .. }| {
            let [first, last] = [columns.start, columns.end - 1].map(|own| &self.schema.columns[own].name);
            format!(
                "every row has exactly one 1 among the columns {first:?} to {last:?}. Some have rules of their own, so they are attacked as separate flags; if they hold one category, declare it with `one_hot`"
            )
        }));
        let idle = self.schema.columns.iter().zip(&self.moves);
        let idle = idle.filter(|(_, own)| !own.is_open() && (own.is_whole || own.has_range()));
        let names = Vec::from_iter(idle.map(|(column, _)| column.name()));
        warnings.extend((!names.is_empty()).then(|| {
            format!("these are whole or have a range, but cannot move at all: {}", names.join(", "))
        }));
        warnings
    }

    /// Checks that no attack of this `size` can turn a number in `x` into one that stands for a
    /// missing value, such as −1. A model's certificates would not cover that jump.
    ///
    /// # Errors
    /// [`Error::Cell`](crate::Error::Cell) for the first such number, or if `x` has another number
    /// of columns.
    pub fn check_markers(&self, x: &ArrayRef2<f64>, size: f64) -> Result<()> {
        check::size("columns, as the schema gives", self.schema.width(), x.ncols())?;
        let attacker = Attacker::new::<f64>(&self.clone().into(), x.ncols())?;
        Markers::new(self.schema, &attacker).check(x, size)
    }

    /// Whether the rules turn a `group` into separate flags.
    fn splits(&self, Group { columns, is_declared }: &Group) -> bool {
        columns.len() > 1 && !is_declared && Moves::have_own_rules(&self.moves[columns.clone()])
    }

    /// The schema with the groups that these rules leave, and each column's moves in it.
    fn resolve(&self) -> (Schema, Vec<Moves>) {
        let mut schema = self.schema.clone();
        schema.split_groups(|_, group| self.splits(group));
        let resolved = |(column, own): (usize, &Moves)| {
            let is_flag = match schema.group_of(column) {
                Some(group) => group.columns.len() == 1,
                None => own.has_own_cost && schema.columns[column].form == Form::Number,
            };
            if is_flag { own.of_flag() } else { own.clone() }
        };
        let moves = self.moves.iter().enumerate().map(resolved).collect();
        (schema, moves)
    }

    fn set_direction(
        mut self,
        names: impl IntoIterator<Item: AsRef<str>>,
        rises: bool,
    ) -> Result<Self> {
        for name in names {
            self = self.set_movable([&name], find_ordered, |own| {
                (own.may_rise, own.may_fall) = (own.may_rise && rises, own.may_fall && !rises);
            })?;
            let column = self.schema.find(name.as_ref())?;
            if !self.moves[column].is_open() {
                return Err(self.schema.columns[column].error("may both only rise and only fall"));
            }
        }
        Ok(self)
    }

    /// As [`set`](Self::set), for a rule that makes no sense for a frozen column.
    fn set_movable(
        self,
        names: impl IntoIterator<Item: AsRef<str>>,
        find: fn(&Schema, &str) -> Result<usize>,
        change: impl Fn(&mut Moves),
    ) -> Result<Self> {
        let names = Vec::from_iter(names);
        for name in &names {
            let column = find(self.schema, name.as_ref())?;
            if !self.moves[column].is_open() {
                return Err(self.schema.columns[column].error(FROZEN_WITH_RULE));
            }
        }
        self.set(names, find, change)
    }

    fn set(
        mut self,
        names: impl IntoIterator<Item: AsRef<str>>,
        find: fn(&Schema, &str) -> Result<usize>,
        change: impl Fn(&mut Moves),
    ) -> Result<Self> {
        for name in names {
            change(&mut self.moves[find(self.schema, name.as_ref())?]);
        }
        Ok(self)
    }
}

/// A number, or a category of yes and no.
fn find_ordered(schema: &Schema, name: &str) -> Result<usize> {
    match schema.find(name)? {
        index
            if schema.columns[index].is_flag && schema.columns[index].form == Form::Categories =>
        {
            Ok(index)
        }
        _ => schema.find_number(name),
    }
}

impl From<NamedThreat<'_>> for Threat {
    fn from(named: NamedThreat<'_>) -> Self {
        let (schema, moves) = named.resolve();
        let (mut threat, mut scales) = (Self::new(named.norm), Vec::new());
        for (index, (column, own)) in schema.columns.iter().zip(&moves).enumerate() {
            let span = schema.span(index);
            // A switch of a native category costs what a change by 1 would.
            let (scale, [low, high]) = match (column.form, column.levels.len()) {
                (Form::Number, _) => (own.scale, own.range),
                (Form::Categories, _) => (1.0, own.range),
                (Form::Codes, 0) => (own.switch_cost.recip(), own.range),
                (Form::Codes, count) => (own.switch_cost.recip(), [0.0, count as f64 - 1.0]),
            };
            scales.resize(span.end, scale);
            if column.form == Form::Categories && own.may_rise != own.may_fall {
                // One answer cannot be left. The other cannot be entered, nor can a missing cell.
                for (position, level) in span.clone().zip(&column.levels) {
                    threat = match level.truth() == Some(own.may_rise) {
                        true => threat.only_rise(position),
                        false => threat.only_fall(position),
                    };
                }
                if column.has_missing {
                    threat = threat.only_fall(span.end - 1);
                }
            } else {
                if !own.may_rise {
                    threat = threat.only_fall(span.clone());
                }
                if !own.may_fall {
                    threat = threat.only_rise(span.clone());
                }
            }
            if own.is_whole {
                threat = threat.whole(span.start);
            }
            if low > f64::NEG_INFINITY || high < f64::INFINITY {
                threat = threat.range(span.start, low, high);
            }
            match column.form {
                Form::Number if column.has_missing => threat = threat.freeze(span.end - 1),
                Form::Categories => threat = threat.one_hot(span, own.switch_cost),
                _ => {}
            }
        }
        for run in schema.runs().filter(|run| run.len() > 1) {
            let levels = Vec::from_iter(run.clone().map(|column| schema.span(column).start));
            threat = threat.one_hot(levels, Moves::least_switch_cost(&moves[run.clone()]));
        }
        if scales.iter().all(|&scale| scale == 1.0) { threat } else { threat.scales(scales) }
    }
}
