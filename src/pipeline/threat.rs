//! From an attacker's rules by name to a threat model.

use ndarray::ArrayRef2;

use super::column::Form;
use super::description::describe;
use super::moves::Moves;
use super::schema::Schema;
use crate::error::{Result, check};
use crate::norm::Lp;
use crate::threat::Threat;

/// A threat model in the names of a [`Schema`]'s columns. `into` makes it a [`Threat`].
///
/// At first the attacker can move every number and switch every category. It never empties a number
/// or fills one in. **Under ℓ∞ it can switch all categories at once,** so freeze those that cannot
/// be faked.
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
/// A setter refuses a name that the schema lacks, and a rule for numbers refuses a category.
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
        for (own, _) in self.moves.iter_mut().zip(is_named).filter(|(_, is_named)| !is_named) {
            (own.may_rise, own.may_fall) = (false, false);
        }
        Ok(self)
    }

    /// These numbers cannot fall. For a category of yes and no, a yes stays.
    pub fn only_rise(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set(names, find_ordered, |own| own.may_fall = false)
    }

    /// These numbers cannot rise. For a category of yes and no, a no stays.
    pub fn only_fall(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set(names, find_ordered, |own| own.may_rise = false)
    }

    /// These numbers are whole, before and after an attack.
    pub fn whole(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.set(names, find_ordered, |own| own.is_whole = true)
    }

    /// In these numbers, a change by this positive `unit` has size 1.
    pub fn scale(self, names: impl IntoIterator<Item: AsRef<str>>, unit: f64) -> Result<Self> {
        check::positive("a column's unit", unit)?;
        self.set(names, Schema::find_number, |own| own.scale = unit)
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

    /// A switch of these categories has this positive size. One that is spread over 0/1 columns
    /// costs the least of theirs.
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
        self.set(names, find, |own| own.switch_cost = cost)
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
        describe(self.schema, self.norm, &self.moves, size)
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
    fn from(NamedThreat { schema, norm, moves }: NamedThreat<'_>) -> Self {
        let (mut threat, mut scales) = (Self::new(norm), Vec::new());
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
                // One answer cannot be left, and the other cannot be entered.
                for (position, level) in span.clone().zip(&column.levels) {
                    threat = match level.truth() == Some(own.may_rise) {
                        true => threat.only_rise(position),
                        false => threat.only_fall(position),
                    };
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
        for run in &schema.one_hot {
            let levels = Vec::from_iter(run.clone().map(|column| schema.span(column).start));
            threat = threat.one_hot(levels, Moves::least_switch_cost(&moves[run.clone()]));
        }
        if scales.iter().all(|&scale| scale == 1.0) { threat } else { threat.scales(scales) }
    }
}
