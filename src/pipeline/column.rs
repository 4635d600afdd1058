//! `Column`: how one field of a text record is parsed and encoded as numbers, and decoded again.
//!
//! A cell's text is first read as a `CellValue`. That value is then encoded as one or more *encoded
//! columns*, which are the model's inputs.

use serde::{Deserialize, Serialize};

use super::lookup::{TextIndex, TextMatching};
use super::note::NoteKind;
use super::spelling::Spelling;
use super::word::Word;
use crate::data::Row;
use crate::error::{Error, Result};

/// The text written for a category that is not among the column's levels, as in an adversarial
/// example.
const UNKNOWN_LEVEL_TEXT: &str = "(any other)";

/// One field of a record, and how it is encoded as one or more of a model's input columns.
#[derive(Clone, Debug)]
#[must_use]
pub struct Column {
    pub(super) name: String,
    pub(super) kind: ColumnKind,
    /// The known categories. Empty for a numeric column, and for codes that have no names. A
    /// [`Word`] is text that is compared ignoring trivial differences such as letter case.
    pub(super) levels: Vec<Word>,
    /// Finds a cell's index in `levels`.
    lookup: TextIndex,
    /// The number that is imputed for a missing cell. NaN passes the missing value on to the model.
    pub(super) fill_value: f64,
    /// Whether the encoding ends with a 0/1 column that is 1 for a missing cell.
    pub(super) has_missing_indicator: bool,
    /// Whether missing cells were seen in training but given no indicator. If so, a missing cell
    /// gets no note (a warning that a cell is unlike the training data).
    pub(super) expects_missing: bool,
    /// Whether the column holds yes/no values, which a cell may spell as `1`, `True`, `y` and so
    /// on.
    pub(super) is_binary: bool,
    /// The minimum and maximum in the training records, for an inferred numeric column.
    pub(super) training_range: Option<[f64; 2]>,
}

/// How a column is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ColumnKind {
    /// A number, passed through unchanged.
    Number,
    /// A categorical column, one-hot encoded.
    Categories,
    /// A categorical column, encoded as the integer index of its level.
    Codes,
}

/// A parsed cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CellValue {
    Missing,
    Number(f64),
    /// An index into the column's levels.
    Level(usize),
    /// A category that is not among the column's levels.
    Unknown,
}

impl Column {
    /// A numeric column. A missing cell is imputed with `fill_value`, and is reported in a
    /// [note](NoteKind::UnseenMissing), a warning that is returned with the encoded record.
    ///
    /// For a tree ensemble, `fill_value` may be NaN, which passes missing values on to the model
    /// without a note. The column then also accepts `inf` and `-inf`, as LightGBM and XGBoost do.
    /// They are encoded as `±f64::MAX`, which is beyond every threshold.
    pub fn number(name: impl Into<String>, fill_value: f64) -> Self {
        Self {
            fill_value,
            ..Self::new(name.into(), ColumnKind::Number, Vec::new(), TextMatching::Loose)
        }
    }

    /// A categorical column, one-hot encoded with a 0/1 column for each of its `levels`. An unknown
    /// category is encoded as all zeros, and gets a [note](NoteKind::UnseenCategory).
    pub fn categories(
        name: impl Into<String>,
        levels: impl IntoIterator<Item: Into<Word>>,
    ) -> Self {
        let levels = levels.into_iter().map(Into::into).collect();
        Self::new(name.into(), ColumnKind::Categories, levels, TextMatching::Loose)
    }

    /// A [native categorical column](crate::RobustTrees::with_categories) of another library's
    /// trees. A cell is encoded as its index in `levels`, or as NaN if it is missing or unknown. If
    /// `levels` is empty, the cells must be the integer codes themselves.
    ///
    /// As in those libraries, a cell must match its level exactly, including spaces. The only
    /// exceptions are that `1.0` matches `1`, and `True` matches `true`.
    pub fn codes(name: impl Into<String>, levels: impl IntoIterator<Item: Into<Word>>) -> Self {
        let levels = levels.into_iter().map(Into::into).collect();
        Self::new(name.into(), ColumnKind::Codes, levels, TextMatching::Exact)
    }

    /// Adds a missing indicator: an extra 0/1 column that is 1 if the cell is missing. Missing
    /// cells then get no note.
    pub fn with_missing(self) -> Self {
        Self { has_missing_indicator: true, ..self }
    }

    /// The name of the field in a record.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The known categories, or `None` for a numeric column.
    pub fn levels(&self) -> Option<&[Word]> {
        (self.kind != ColumnKind::Number).then_some(&self.levels)
    }

    pub(super) fn new(
        name: String,
        kind: ColumnKind,
        levels: Vec<Word>,
        matching: TextMatching,
    ) -> Self {
        let texts = levels.iter().map(|level| level_text(level.as_str(), kind, matching));
        let lookup = TextIndex::new(texts, matching);
        let (has_missing_indicator, expects_missing, is_binary, training_range) =
            Default::default();
        let fill_value = f64::NAN;
        Self {
            name,
            kind,
            levels,
            lookup,
            fill_value,
            has_missing_indicator,
            expects_missing,
            is_binary,
            training_range,
        }
    }

    pub(super) fn matching(&self) -> TextMatching {
        self.lookup.matching
    }

    /// Checks that the column's definition is consistent.
    pub(super) fn check(&self) -> Result<()> {
        let problem = match &self.lookup.repeated {
            Some(level) => format!("has the category {level:?} twice"),
            None if self.kind == ColumnKind::Categories && self.levels.is_empty() => {
                "has no categories".into()
            }
            None if self.kind == ColumnKind::Codes && self.has_missing_indicator => {
                "holds category codes, which cannot have a missing indicator".into()
            }
            None if self.fill_value.is_infinite() => {
                "has an infinite fill value for missing cells".into()
            }
            None => return Ok(()),
        };
        Err(self.error(problem))
    }

    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        Error::Column { column: self.name.clone(), problem: problem.into() }
    }

    /// If this is a column of codes whose two levels mean yes and no, the code of yes.
    pub(super) fn code_of_yes(&self) -> Option<usize> {
        match (self.kind, &self.levels[..]) {
            (ColumnKind::Codes, [first, second]) if first.truth()? != second.truth()? => {
                second.truth().map(usize::from)
            }
            _ => None,
        }
    }

    /// The number of encoded columns that this column produces.
    pub(super) fn width(&self) -> usize {
        let n_value_columns =
            if self.kind == ColumnKind::Categories { self.levels.len() } else { 1 };
        n_value_columns + usize::from(self.has_missing_indicator)
    }

    /// Parses a `cell`. An error is a phrase that says what is wrong with the cell.
    pub(super) fn read(&self, cell: &str, spelling: &Spelling) -> Result<CellValue, &'static str> {
        if !self.levels.is_empty() {
            return Ok(self.read_level(level_text(cell, self.kind, self.matching()), spelling));
        }
        let cell = cell.trim();
        let binary_value = || self.is_binary.then(|| spelling.binary_value(cell))?;
        let infinity = || {
            let value = cell.parse().ok().filter(|value: &f64| value.is_infinite())?;
            (self.kind == ColumnKind::Number && self.fill_value.is_nan())
                .then(|| f64::MAX.copysign(value))
        };
        match spelling.number(cell).or_else(binary_value).or_else(infinity) {
            _ if spelling.is_missing_number(cell) => Ok(CellValue::Missing),
            Some(number) => Ok(CellValue::Number(number)),
            None if self.kind == ColumnKind::Codes => Err(
                "is not an integer code, and the model has no names for this column's categories; write their codes",
            ),
            None => Err(spelling.why_not_a_number(cell)),
        }
    }

    /// Parses a categorical cell. An exact match with a level is tried first, because a level may
    /// be spelled like a missing value, such as `NA`.
    fn read_level(&self, cell: &str, spelling: &Spelling) -> CellValue {
        let same_boolean = || match self.matching() {
            // A LightGBM or XGBoost file stores a data frame's booleans in lower case, as JSON
            // does.
            TextMatching::Exact => (self.kind == ColumnKind::Codes && self.levels.len() <= 2)
                .then(|| self.lookup.exact(&cell.to_ascii_lowercase()))?
                .filter(|&level| ["false", "true"].contains(&self.levels[level].as_str())),
            TextMatching::Loose | TextMatching::ByValue => {
                let boolean = spelling.binary_value(cell).filter(|_| self.is_binary)?;
                self.levels.iter().position(|level| level.truth().map(f64::from) == Some(boolean))
            }
        };
        match self.lookup.exact(cell) {
            Some(level) => CellValue::Level(level),
            None if spelling.is_missing_category(cell.trim()) => CellValue::Missing,
            // Only a `Codes` column leaves its cells untrimmed, and the spaces must match exactly.
            None if cell != cell.trim() => CellValue::Unknown,
            None => self
                .lookup
                .equivalent(spelling.word(cell).as_str())
                .or_else(same_boolean)
                .map_or(CellValue::Unknown, CellValue::Level),
        }
    }

    /// The encoding of `value`, as `(encoded column, number)` pairs. `start` is this column's first
    /// encoded column. Indicators that are 0 are left out, but a number that is 0 is not.
    pub(super) fn encode(
        &self,
        value: CellValue,
        start: usize,
    ) -> impl Iterator<Item = (usize, f64)> + use<> {
        let entry = match (self.kind, value) {
            (ColumnKind::Categories, CellValue::Level(level)) => Some((start + level, 1.0)),
            (ColumnKind::Categories, _) => None,
            (_, CellValue::Number(number)) => Some((start, number)),
            (_, CellValue::Level(code)) => Some((start, code as f64)),
            (_, CellValue::Missing | CellValue::Unknown) => Some((start, self.fill_value)),
        };
        let is_marked_missing = self.has_missing_indicator && value == CellValue::Missing;
        entry.into_iter().chain(is_marked_missing.then_some((start + self.width() - 1, 1.0)))
    }

    /// The inverse of [`encode`](Self::encode).
    pub(super) fn decode(&self, row: Row<'_>, start: usize) -> CellValue {
        let (first, end) = (row.value(start), start + self.width());
        let level = match self.kind {
            _ if first.is_nan() || (self.has_missing_indicator && row.value(end - 1) == 1.0) => {
                return CellValue::Missing;
            }
            _ if self.levels.is_empty() => return CellValue::Number(first),
            ColumnKind::Categories => row.first_one(start..end).map(|position| position - start),
            _ => (0.0..self.levels.len() as f64).contains(&first).then_some(first as usize),
        };
        level.map_or(CellValue::Unknown, CellValue::Level)
    }

    /// Formats `value` as a cell that [`read`](Self::read) parses back to the same value.
    pub(super) fn write(&self, value: CellValue, spelling: &Spelling) -> String {
        let round_trips = |cell: &String| self.read(cell, spelling) == Ok(value);
        let found = match value {
            CellValue::Number(number) => Some(spelling.write(number)),
            CellValue::Level(level) => {
                Some(level_text(self.levels[level].as_str(), self.kind, self.matching()).into())
            }
            CellValue::Missing => spelling.missing.iter().find(|&text| round_trips(text)).cloned(),
            // A real level may have the same text, so repeat the text until it matches no level.
            CellValue::Unknown => (1..=self.levels.len() + 1)
                .map(|count| UNKNOWN_LEVEL_TEXT.repeat(count))
                .find(round_trips),
        };
        found.unwrap_or_default()
    }

    /// The note for a `value` that is unlike the training data, or `None` if it is
    /// ordinary.
    pub(super) fn note_for(&self, value: CellValue) -> Option<NoteKind> {
        let passes_nan_through = self.kind != ColumnKind::Categories && self.fill_value.is_nan();
        match (value, self.training_range) {
            (CellValue::Unknown, _) => Some(NoteKind::UnseenCategory),
            (CellValue::Missing, _)
                if !(self.has_missing_indicator || self.expects_missing || passes_nan_through) =>
            {
                Some(NoteKind::UnseenMissing)
            }
            (CellValue::Number(number), Some([low, high])) => {
                let is_far = (low - number).max(number - high) > high - low;
                is_far.then_some(NoteKind::FarNumber)
            }
            _ => None,
        }
    }

    /// A name for each encoded column that this column produces.
    pub(super) fn feature_names(&self) -> impl Iterator<Item = String> {
        let Self { name, kind, levels, has_missing_indicator, .. } = self;
        let names = match kind {
            ColumnKind::Categories => {
                levels.iter().map(|level| format!("{name} = {level:?}")).collect()
            }
            ColumnKind::Number | ColumnKind::Codes => vec![name.clone()],
        };
        names.into_iter().chain(has_missing_indicator.then(|| format!("{name} is missing")))
    }
}

/// Trims a category's text, except for the codes of another library's model, where spaces matter.
fn level_text(text: &str, kind: ColumnKind, matching: TextMatching) -> &str {
    if (kind, matching) == (ColumnKind::Codes, TextMatching::Exact) { text } else { text.trim() }
}
