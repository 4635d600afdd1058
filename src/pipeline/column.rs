//! Between the cells of one column and the values that a model takes.

use serde::{Deserialize, Serialize};

use super::lookup::{Lookup, Matching};
use super::note::NoteKind;
use super::spelling::Spelling;
use super::word::Word;
use crate::error::{Error, Result};

/// What an evasion writes for a category that the model does not know.
const ANY_OTHER: &str = "(any other)";

/// One field of a record, and how it becomes one or more of a model's columns.
#[derive(Clone, Debug)]
#[must_use]
pub struct Column {
    pub(super) name: String,
    pub(super) form: Form,
    pub(super) levels: Vec<Word>,
    lookup: Lookup,
    pub(super) stand_in: f64,
    /// Whether a mark of missing cells follows its values.
    pub(super) has_missing: bool,
    /// Whether a missing cell is usual, although it has no mark.
    pub(super) expects_missing: bool,
    /// Whether it holds yes or no, which any cell may spell as `1`, `True` or `y`.
    pub(super) is_flag: bool,
    /// The least and the greatest number that it was learned from.
    pub(super) seen: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Form {
    Number,
    Categories,
    Codes,
}

/// What a cell means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    Missing,
    Number(f64),
    Level(usize),
    Unknown,
}

impl Column {
    /// A number. A missing one counts as the `stand_in`, with a [note](NoteKind::UnseenMissing).
    ///
    /// Trees take a stand-in of NaN, which needs no note. Such a column also takes `inf` and `-inf`,
    /// which lie beyond every threshold, as they do for LightGBM and XGBoost.
    pub fn number(name: impl Into<String>, stand_in: f64) -> Self {
        Self { stand_in, ..Self::new(name.into(), Form::Number, Vec::new(), Matching::Loose) }
    }

    /// A category, which becomes a 0/1 column for each of its `levels`. Any other is all zeros,
    /// with a [note](NoteKind::UnseenCategory).
    pub fn categories(
        name: impl Into<String>,
        levels: impl IntoIterator<Item: Into<Word>>,
    ) -> Self {
        let levels = levels.into_iter().map(Into::into).collect();
        Self::new(name.into(), Form::Categories, levels, Matching::Loose)
    }

    /// A [native category](crate::RobustTrees::with_categories) of another library's trees. It
    /// becomes its place among the `levels`, or NaN if it is missing or unknown. With no levels,
    /// the cells are the codes.
    ///
    /// A cell must match its level exactly, spaces included, as it must for that library. Only
    /// `1.0` matches `1`, and `True` matches `true`.
    pub fn codes(name: impl Into<String>, levels: impl IntoIterator<Item: Into<Word>>) -> Self {
        let levels = levels.into_iter().map(Into::into).collect();
        Self::new(name.into(), Form::Codes, levels, Matching::Exact)
    }

    /// The same, with one more 0/1 column that marks a missing cell, which then needs no note.
    pub fn with_missing(self) -> Self {
        Self { has_missing: true, ..self }
    }

    /// Its name in a record.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its categories, or `None` if it is a number.
    pub fn levels(&self) -> Option<&[Word]> {
        (self.form != Form::Number).then_some(&self.levels)
    }

    pub(super) fn new(name: String, form: Form, levels: Vec<Word>, matching: Matching) -> Self {
        let texts = levels.iter().map(|level| level_text(level.as_str(), form, matching));
        let lookup = Lookup::new(texts, matching);
        let (has_missing, expects_missing, is_flag, seen) = Default::default();
        let stand_in = f64::NAN;
        Self { name, form, levels, lookup, stand_in, has_missing, expects_missing, is_flag, seen }
    }

    pub(super) fn matching(&self) -> Matching {
        self.lookup.matching
    }

    pub(super) fn check(&self) -> Result<()> {
        let problem = match &self.lookup.repeated {
            Some(level) => format!("has the category {level:?} twice"),
            None if self.form == Form::Categories && self.levels.is_empty() => {
                "has no categories".into()
            }
            None if self.form == Form::Codes && self.has_missing => {
                "holds codes, which take no mark of missing cells".into()
            }
            None if self.stand_in.is_infinite() => "has an infinite stand-in".into(),
            None => return Ok(()),
        };
        Err(self.error(problem))
    }

    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        Error::Column { column: self.name.clone(), problem: problem.into() }
    }

    /// The number of the model's columns that it becomes.
    pub(super) fn width(&self) -> usize {
        let values = if self.form == Form::Categories { self.levels.len() } else { 1 };
        values + usize::from(self.has_missing)
    }

    /// The meaning of a `cell`, or else what is wrong with it.
    pub(super) fn read(&self, cell: &str, spelling: &Spelling) -> Result<Value, &'static str> {
        if !self.levels.is_empty() {
            return Ok(self.read_level(level_text(cell, self.form, self.matching()), spelling));
        }
        let cell = cell.trim();
        let flag = || self.is_flag.then(|| spelling.flag(cell))?;
        let infinity = || {
            let value = cell.parse().ok().filter(|value: &f64| value.is_infinite())?;
            (self.form == Form::Number && self.stand_in.is_nan()).then(|| f64::MAX.copysign(value))
        };
        match spelling.number(cell).or_else(flag).or_else(infinity) {
            _ if spelling.is_missing_number(cell) => Ok(Value::Missing),
            Some(number) => Ok(Value::Number(number)),
            None if self.form == Form::Codes => {
                Err("is no code, and this column's categories have no names; write their codes")
            }
            None => Err(spelling.fault(cell)),
        }
    }

    /// A category may be spelled as a missing cell is.
    fn read_level(&self, cell: &str, spelling: &Spelling) -> Value {
        let same_answer = || match self.matching() {
            // A booster's file has the booleans of a data frame as JSON writes them.
            Matching::Exact => (self.form == Form::Codes && self.levels.len() <= 2)
                .then(|| self.lookup.exact(&cell.to_ascii_lowercase()))?
                .filter(|&level| ["false", "true"].contains(&self.levels[level].as_str())),
            Matching::Loose | Matching::ByValue => {
                let answer = spelling.flag(cell).filter(|_| self.is_flag)?;
                self.levels.iter().position(|own| own.truth().map(f64::from) == Some(answer))
            }
        };
        match self.lookup.exact(cell) {
            Some(level) => Value::Level(level),
            None if spelling.is_missing_category(cell.trim()) => Value::Missing,
            None if cell != cell.trim() => Value::Unknown,
            None => self
                .lookup
                .alike(spelling.word(cell).as_str())
                .or_else(same_answer)
                .map_or(Value::Unknown, Value::Level),
        }
    }

    /// Appends a `value`'s part of a row.
    pub(super) fn encode(&self, value: Value, row: &mut Vec<f64>) {
        match (self.form, value) {
            (Form::Categories, _) => {
                row.extend((0..self.levels.len()).map(|own| f64::from(value == Value::Level(own))))
            }
            (_, Value::Number(number)) => row.push(number),
            (_, Value::Level(code)) => row.push(code as f64),
            (_, Value::Missing | Value::Unknown) => row.push(self.stand_in),
        }
        row.extend(self.has_missing.then(|| f64::from(value == Value::Missing)));
    }

    /// The value that gives this `part` of a row.
    pub(super) fn decode(&self, part: &[f64]) -> Value {
        let level = match self.form {
            _ if part[0].is_nan() || (self.has_missing && part[part.len() - 1] == 1.0) => {
                return Value::Missing;
            }
            _ if self.levels.is_empty() => return Value::Number(part[0]),
            Form::Categories => part.iter().position(|&own| own == 1.0),
            _ => (0.0..self.levels.len() as f64).contains(&part[0]).then_some(part[0] as usize),
        };
        level.map_or(Value::Unknown, Value::Level)
    }

    /// A cell that reads as this `value`.
    pub(super) fn write(&self, value: Value, spelling: &Spelling) -> String {
        let reads_so = |cell: &String| self.read(cell, spelling) == Ok(value);
        let found = match value {
            Value::Number(number) => Some(spelling.write(number)),
            Value::Level(level) => {
                Some(level_text(self.levels[level].as_str(), self.form, self.matching()).into())
            }
            Value::Missing => spelling.missing.iter().find(|&own| reads_so(own)).cloned(),
            Value::Unknown => {
                (1..=self.levels.len() + 1).map(|count| ANY_OTHER.repeat(count)).find(reads_so)
            }
        };
        found.unwrap_or_default()
    }

    /// What is new about a `value`, if anything.
    pub(super) fn surprise(&self, value: Value) -> Option<NoteKind> {
        let passes_gaps_on = self.form != Form::Categories && self.stand_in.is_nan();
        match (value, self.seen) {
            (Value::Unknown, _) => Some(NoteKind::UnseenCategory),
            (Value::Missing, _)
                if !(self.has_missing || self.expects_missing || passes_gaps_on) =>
            {
                Some(NoteKind::UnseenMissing)
            }
            (Value::Number(number), Some([low, high])) => {
                let is_far = (low - number).max(number - high) > high - low;
                is_far.then_some(NoteKind::FarNumber)
            }
            _ => None,
        }
    }

    /// A name for each of the model's columns that it becomes.
    pub(super) fn feature_names(&self) -> impl Iterator<Item = String> {
        let Self { name, form, levels, has_missing, .. } = self;
        let own = match form {
            Form::Categories => levels.iter().map(|level| format!("{name} = {level:?}")).collect(),
            Form::Number | Form::Codes => vec![name.clone()],
        };
        own.into_iter().chain(has_missing.then(|| format!("{name} is missing")))
    }
}

/// Spaces around a category count only where another library's model counts them.
fn level_text(text: &str, form: Form, matching: Matching) -> &str {
    if (form, matching) == (Form::Codes, Matching::Exact) { text } else { text.trim() }
}
