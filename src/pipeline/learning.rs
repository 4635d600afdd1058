//! Telling numbers from categories, and both from what a model cannot use.

use std::collections::BTreeSet;
use std::ops::Range;

use ndarray::Array1;

use super::column::{Column, Form, Value};
use super::one_hot::{self, Flag};
use super::records::Records;
use super::schema::{Schema, faulty_cell};
use super::spelling::Spelling;
use super::word::{Lookup, Word, number, unquoted};
use crate::error::{Error, Result, check};
use crate::numeric::order::{sort_by_key, sort_values};

/// A column is taken for identifiers or free text if it has more categories than the first, or more
/// than the second and nearly one for each row.
const MOST_CATEGORIES: usize = 1000;
const FEW_CATEGORIES: usize = 10;
/// More whole numbers than this, of which none repeats, may be identifiers.
const FEW_SERIAL_NUMBERS: usize = 50;
/// Whole numbers of one length may be codes if each has this many rows, and so many unused numbers
/// lie between them.
const SPARSE_CODES: f64 = 10.0;

impl Schema {
    /// Learns a column for each of the `names` but the `label`, from `records` of as many cells.
    ///
    /// A column in which most different cells are numbers holds numbers, with its median as the
    /// stand-in. Any other holds categories. Either gets a [mark](Column::with_missing) if it has
    /// missing cells, and one with no values is left out. Neighbours that already encode a category
    /// as 0 and 1 are attacked as one. See the result's [`warnings`](Self::warnings).
    ///
    /// # Errors
    /// - [`Error::Column`] if the label is not among the names, if a name comes twice, or if a
    ///   column looks like free text or identifiers.
    /// - [`Error::RecordLength`] for a record with more or fewer cells.
    /// - [`Error::Cell`] for a word, `$1,200` or the wrong decimal mark among numbers.
    pub fn learn(
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
        label: &str,
    ) -> Result<Self> {
        Self::builder().learn(names, records, label)
    }

    /// The options of that, at their defaults.
    pub fn builder() -> SchemaBuilder {
        SchemaBuilder::default()
    }
}

/// The options of [`Schema::learn`]. Setters cannot fail; [`learn`](Self::learn) checks everything.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SchemaBuilder {
    spelling: Spelling,
    /// A later role for a name replaces an earlier one.
    roles: Vec<(String, Role)>,
}

#[derive(Clone, Debug)]
enum Role {
    Unknown,
    Ignored,
    Label,
    Category,
    /// One of the 0/1 columns of a category.
    Level,
    Declared(Box<Column>),
}

impl SchemaBuilder {
    /// How cells are written.
    pub fn spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// Leaves these columns out, as identifiers and free text must be.
    pub fn ignore(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.roles.extend(names.into_iter().map(|name| (name.into(), Role::Ignored)));
        self
    }

    /// These hold categories, although they look like numbers or identifiers.
    pub fn categories(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.roles.extend(names.into_iter().map(|name| (name.into(), Role::Category)));
        self
    }

    /// Takes these columns as they are, in their places among the names.
    pub fn declare(mut self, columns: impl IntoIterator<Item = Column>) -> Self {
        let role = |column: Column| (column.name.clone(), Role::Declared(column.into()));
        self.roles.extend(columns.into_iter().map(role));
        self
    }

    /// Learns the other columns from these `records`.
    ///
    /// # Errors
    /// As [`Schema::learn`], and if an option names a column that is not among the `names`.
    pub fn learn(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
        label: &str,
    ) -> Result<Schema> {
        let records = &Records::new(names, records)?;
        let roles = self.roles_of(&records.names, label)?;
        Learner { records, spelling: &self.spelling, roles, warnings: Vec::new() }.schema(label)
    }

    fn roles_of(&self, names: &[String], label: &str) -> Result<Vec<Role>> {
        let lookup = Lookup::new(names.iter().map(String::as_str));
        let mut roles = vec![Role::Unknown; names.len()];
        for (name, role) in self.roles.iter().chain([&(label.into(), Role::Label)]) {
            let place = lookup.exact(name.trim()).or_else(|| lookup.alike(&name.trim().into()));
            let problem = "is not among the records' names".into();
            let place = place.ok_or(Error::Column { column: name.clone(), problem })?;
            roles[place] = role.clone();
        }
        Ok(roles)
    }
}

struct Learner<'a> {
    records: &'a Records,
    spelling: &'a Spelling,
    /// One for each of the records' names.
    roles: Vec<Role>,
    warnings: Vec<String>,
}

impl<'a> Learner<'a> {
    fn schema(mut self, label: &str) -> Result<Schema> {
        check::count("the number of records", self.records.n_rows)?;
        let mut places = Vec::from_iter(0..self.roles.len());
        places.retain(|&place| self.is_kept(place));
        let mut flags = Vec::from_iter(places.iter().map(|&place| self.flag(place)));
        if let Some(index) = places.iter().position(|&own| matches!(self.roles[own], Role::Label)) {
            if one_hot::runs(&flags).iter().any(|run| run.contains(&index)) {
                self.warnings.push(format!(
                    "the label {label:?} looks like one level of a category, which its neighbours give away"
                ));
            }
            places.remove(index);
            flags.remove(index);
        }

        let one_hot = self.one_hot_runs(&places, &flags);
        let is_flag = Vec::from_iter(flags.iter().map(Option::is_some));
        for &place in one_hot.iter().flat_map(|run| &places[run.clone()]) {
            if matches!(self.roles[place], Role::Unknown) {
                self.roles[place] = Role::Level;
            }
        }
        let columns = places.into_iter().zip(is_flag).map(|(place, flag)| self.column(place, flag));
        let mut schema = Schema::new(columns.collect::<Result<Vec<_>>>()?, label)?;
        (schema.one_hot, schema.warnings) = (one_hot, self.warnings);
        Ok(schema.with_spelling(self.spelling.clone()))
    }

    /// A declared number that is written as words has no values between its two, so it is a run of
    /// its own.
    fn one_hot_runs(&self, places: &[usize], flags: &[Option<Flag<'_>>]) -> Vec<Range<usize>> {
        let mut runs = one_hot::runs(flags);
        let is_lone_word = |&index: &usize| {
            matches!(self.roles[places[index]], Role::Declared(_))
                && flags[index].as_ref().is_some_and(|flag| flag.may_join)
                && self
                    .records
                    .column(places[index])
                    .all(|cell| self.spelling.number(cell).is_none())
                && !runs.iter().any(|run| run.contains(&index))
        };
        let lone = Vec::from_iter((0..places.len()).filter(is_lone_word));
        runs.extend(lone.into_iter().map(|index| index..index + 1));
        sort_by_key(&mut runs, |run| run.start as f64);
        runs
    }

    fn is_kept(&mut self, place: usize) -> bool {
        match self.roles[place] {
            Role::Ignored => false,
            Role::Label | Role::Declared(_) => true,
            _ if self.records.column(place).any(|cell| !self.spelling.is_missing(cell)) => true,
            _ => {
                self.warn(place, "has no values, and is left out");
                false
            }
        }
    }

    fn warn(&mut self, place: usize, problem: &str) {
        self.warnings.push(format!("the column {:?} {problem}", self.records.names[place]));
    }

    /// The column at `place`, if it may be a number that is always 0 or 1.
    fn flag(&self, place: usize) -> Option<Flag<'a>> {
        let declared = match &self.roles[place] {
            Role::Category => return None,
            Role::Declared(column) if !column.levels.is_empty() => return None,
            Role::Declared(column) => Some(column),
            _ => None,
        };
        let value = |cell| match self.spelling.is_missing(cell) {
            true => Some(f64::NAN),
            false => self.spelling.flag(cell),
        };
        let values: Array1<f64> = self.records.column(place).map(value).collect::<Option<_>>()?;
        // In a group, a missing cell has to read as 0 and nothing else.
        let may_join = declared.is_none_or(|own| {
            let has_gaps = values.iter().any(|value| value.is_nan());
            own.form == Form::Number && !own.has_missing && (own.stand_in == 0.0 || !has_gaps)
        });
        Some(Flag { name: &self.records.names[place], values, may_join })
    }

    fn column(&mut self, place: usize, is_flag: bool) -> Result<Column> {
        let Self { records, spelling, .. } = *self;
        let cells = BTreeSet::from_iter(records.column(place));
        let (gaps, filled): (Vec<&str>, Vec<&str>) =
            cells.into_iter().partition(|cell| spelling.is_missing_number(cell));
        let is_category = match &self.roles[place] {
            Role::Declared(column) => {
                let mut column = Column::clone(column);
                column.is_flag = is_flag;
                return Ok(column);
            }
            Role::Category => true,
            Role::Level => false,
            _ => {
                let n_numbers = filled.iter().filter(|cell| looks_like_a_number(cell)).count();
                2 * n_numbers < filled.len() || filled.is_empty()
            }
        };
        let is_gap = |cell: &&str| !is_category || spelling.is_missing_category(cell);
        let gaps = Vec::from_iter(gaps.into_iter().filter(is_gap));
        if gaps.iter().any(|cell| !cell.eq_ignore_ascii_case(gaps[0])) {
            self.warn(
                place,
                &format!("has several kinds of missing cell, {gaps:?}, which count as one"),
            );
        }
        let is_abbreviation =
            |cell: &&str| cell.len() == 2 && cell.bytes().all(|own| own.is_ascii_uppercase());
        if is_category && gaps == ["NA"] && filled.iter().any(is_abbreviation) {
            self.warn(
                place,
                "has \"NA\" as missing; if that is a category, list it as not missing",
            );
        }
        let mut column =
            if is_category { self.categories(place) } else { self.numbers(place, is_flag) }?;
        column.is_flag = is_flag;
        // A switch cannot clear a mark, so a model could lean on that of a level.
        match self.roles[place] {
            Role::Level => column.expects_missing = !gaps.is_empty(),
            _ => column.has_missing = !gaps.is_empty(),
        }
        Ok(column)
    }

    /// Each category is spelled as it first was.
    fn categories(&self, place: usize) -> Result<Column> {
        let Self { records, spelling, .. } = *self;
        let cells = records.column(place).filter(|cell| !spelling.is_missing_category(cell));
        let (mut spellings, mut levels) = (BTreeSet::new(), BTreeSet::<Word>::new());
        for cell in cells.clone().filter(|&cell| spellings.insert(cell)) {
            levels.insert(spelling.word(cell));
        }
        let column = Column::categories(&records.names[place], levels);
        let count = column.levels.len();
        if count > (cells.count() / 2).clamp(FEW_CATEGORIES, MOST_CATEGORIES)
            && !matches!(self.roles[place], Role::Category)
        {
            return Err(column.error(format!(
                "looks like free text or identifiers, with {count} different values; ignore it, or list it among the categories"
            )));
        }
        Ok(column)
    }

    fn numbers(&mut self, place: usize, is_flag: bool) -> Result<Column> {
        let mut column = Column::number(&self.records.names[place], 0.0);
        column.is_flag = is_flag;
        let mut numbers = Vec::new();
        for (row, cell) in self.records.column(place).enumerate() {
            match column.read(cell, self.spelling) {
                Ok(Value::Number(number)) => numbers.push(number),
                Ok(_) => {}
                Err(problem) => return Err(faulty_cell(Some(row), &column.name, cell, problem)),
            }
        }
        sort_values(&mut numbers);
        // A missing level reads as 0, so that no row gets two.
        if !matches!(self.roles[place], Role::Level) {
            column.stand_in = numbers.get(numbers.len() / 2).copied().unwrap_or(0.0);
        }
        column.seen = numbers.first().zip(numbers.last()).map(|(&low, &high)| [low, high]);
        if numbers.len() > FEW_SERIAL_NUMBERS
            && numbers.iter().all(|number| number.fract() == 0.0)
            && numbers.is_sorted_by(|a, b| a < b)
        {
            self.warn(place, "looks like identifiers, with another whole number in each row");
        } else if look_like_codes(&numbers) {
            self.warn(place, "is read as numbers; if they are codes, list it among the categories");
        }
        Ok(column)
    }
}

/// As those of merchants or postal districts do. The numbers are sorted.
fn look_like_codes(numbers: &[f64]) -> bool {
    let [low, .., high] = *numbers else { return false };
    let count = numbers.chunk_by(|a, b| a == b).count() as f64;
    low >= 100.0
        && low.log10().floor() == high.log10().floor()
        && numbers.iter().all(|number| number.fract() == 0.0)
        && (high - low).min(numbers.len() as f64) > SPARSE_CODES * count
}

/// Also true of `$1,200` and `5%`, which must be refused and not become categories.
fn looks_like_a_number(cell: &str) -> bool {
    let is_ornament = |letter: char| letter.is_whitespace() || ".,'’%()$€£¥".contains(letter);
    number(&cell.replace(is_ornament, ""), false).or(number(unquoted(cell), false)).is_some()
}
