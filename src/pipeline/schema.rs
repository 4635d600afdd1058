//! How a record's fields become a model's row.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use ndarray::Array2;

use super::column::{Column, Form, Value};
use super::lookup::Lookup;
use super::note::{Note, NoteKind};
use super::one_hot::Group;
use super::records::Records;
use super::spelling::Spelling;
use super::variants::Values;
use super::word::{Word, in_full, rounded, unquoted};
use crate::error::{Error, Result, check};

/// Rows are held densely, and this many values take 4 GB.
const MAX_VALUES: u64 = 1 << 29;

/// The columns that a model reads from records of text, and the name of the label beside them.
///
/// [`learn`](Self::learn) it from records, or declare it with [`new`](Self::new). Fields are found
/// by name, in any order, and others are skipped. A name or a category that has no exact match
/// compares as a [`Word`]. It prints as a summary of its columns.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(super) columns: Vec<Column>,
    /// Where each column's part of a row starts, and then the row's length.
    starts: Vec<usize>,
    /// The columns' names, and then the label's.
    lookup: Lookup,
    label: String,
    pub(super) spelling: Spelling,
    /// The flags and the one-hot groups among the `columns`, in order.
    pub(super) one_hot: Vec<Group>,
    /// The builder's option, which holds for the labels of any records.
    pub(super) merge_spellings: Option<bool>,
    pub(super) warnings: Vec<String>,
}

/// Records as a model's rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Encoded {
    /// A row for each record.
    pub x: Array2<f64>,
    /// Each record's label. It is empty if they have no such field.
    pub y: Vec<Word>,
    /// The cells of a kind that training never saw, each with its row.
    pub notes: Vec<(usize, Note)>,
}

impl Schema {
    /// Declares these `columns`, in the order in which the model takes them.
    ///
    /// ```
    /// use robust_linear::{ndarray::array, pipeline::{Column, Schema}};
    ///
    /// let columns = [Column::number("age", 40.0).with_missing(), Column::categories("job", ["cook", "clerk"])];
    /// let rows = Schema::new(columns, "approved")?.encode(["job", "age"], [["Clerk", "31"], ["cook", "?"]])?;
    /// assert_eq!(rows.x, array![[31.0, 0.0, 0.0, 1.0], [40.0, 1.0, 1.0, 0.0]]);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are none, if a name or a category comes twice, or if a column is faulty.
    pub fn new(columns: impl Into<Vec<Column>>, label: impl Into<String>) -> Result<Self> {
        let (columns, label): (Vec<Column>, String) = (columns.into(), label.into());
        check::count("the number of columns besides the label", columns.len())?;
        columns.iter().try_for_each(Column::check)?;
        let names = columns.iter().map(Column::name).chain([&*label]);
        let lookup = Lookup::of_names(names);
        if let Some(name) = &lookup.repeated {
            return Err(given_twice(name));
        }
        let mut starts = vec![0];
        columns.iter().for_each(|column| starts.push(starts[starts.len() - 1] + column.width()));
        let (spelling, one_hot, merge_spellings, warnings) = Default::default();
        Ok(Self { columns, starts, lookup, label, spelling, one_hot, merge_spellings, warnings })
    }

    /// The same schema, for cells that are written in another way.
    #[must_use]
    pub fn with_spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// How it takes cells to be written.
    pub fn spelling(&self) -> &Spelling {
        &self.spelling
    }

    /// The columns that the model uses.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The name of the field that holds the label.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The label that a `cell` stands for. It is [exact](Word::exact) if the schema was learned
    /// without [merging spellings](super::SchemaBuilder::merge_spellings).
    pub fn label_of(&self, cell: &str) -> Word {
        let word = self.spelling.word(cell);
        if self.merge_spellings == Some(false) { Word::exact(word) } else { word }
    }

    /// What was doubtful in the records that it was learned from. These are not saved.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// A name for each of the model's columns, such as `job = "cook"`.
    pub fn feature_names(&self) -> Vec<String> {
        self.columns.iter().flat_map(Column::feature_names).collect()
    }

    /// The model's column that holds the number with this `name`, for a builder's
    /// [`increasing`](crate::Chooser::increasing).
    ///
    /// # Errors
    /// If it has no such column, or that holds categories.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.find_number(name).map(|column| self.starts[column])
    }

    /// What an attacker changes as one, each with a name and its span of the model's columns. That
    /// is a column, or a run of 0/1 columns that already encode a category.
    pub fn groups(&self) -> Vec<(String, Range<usize>)> {
        let group = |run: Range<usize>| {
            (self.name_of(run.clone()), self.starts[run.start]..self.starts[run.end])
        };
        self.runs().map(group).collect()
    }

    /// The model's rows for some `records`, whose cells have these `names`.
    ///
    /// # Errors
    /// - [`Error::Column`] if one of its columns is not among the names, or is there twice.
    /// - [`Error::RecordLength`] for a record with more or fewer cells.
    /// - [`Error::Cell`] for a word among numbers, or a missing label such as `NA`.
    /// - [`Error::Ambiguous`] if a label has two common spellings.
    /// - [`Error::TooLarge`] past 2²⁹ values.
    pub fn encode(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> Result<Encoded> {
        self.encode_records(&Records::new(names, records)?)
    }

    /// An `error` about one value of an encoded row, as an [`Error::Cell`] with its column's name.
    /// Any other stays as it is.
    pub fn name_error(&self, error: Error) -> Error {
        let Some((row, column, value, kind)) = self.broken_rule(&error) else { return error };
        let column = self.columns[column].name.clone();
        Error::Cell { row: Some(row), column, cell: in_full(value), problem: kind.to_string() }
    }

    fn encode_records(&self, records: &Records) -> Result<Encoded> {
        let (places, label) = self.locate(records.names.iter().map(String::as_str))?;
        let shape = (records.n_rows, self.width());
        check::limit("values, rows times encoded columns", &[shape.0, shape.1], MAX_VALUES)?;
        let (mut values, mut notes) = (Vec::with_capacity(shape.0 * shape.1), Vec::new());
        for row in 0..records.n_rows {
            let cells = places.iter().map(|&place| records.cell(row, place));
            let own = self.encode_row(cells, Some(row), &mut values)?;
            notes.extend(own.into_iter().map(|note| (row, note)));
        }
        let y = label.map_or(Ok(Vec::new()), |place| self.labels(records.column(place)))?;
        Ok(Encoded { x: Array2::from_shape_vec(shape, values).unwrap_or_default(), y, notes })
    }

    /// Each of the `cells` as a label, in that label's commonest spelling.
    fn labels<'a>(&self, cells: impl Iterator<Item = &'a str> + Clone) -> Result<Vec<Word>> {
        let Self { spelling, label: name, .. } = self;
        let known = Values::of(name, cells.clone(), spelling, self.merge_spellings)?.words;
        let label = |(row, cell): (usize, &str)| {
            // A marker such as −1 is meant for other columns, if it is one of just two labels.
            let is_marker = known.len() <= 2 && spelling.number(cell).is_some();
            if cell.is_empty() || (spelling.is_missing(cell) && !is_marker) {
                let problem =
                    "is a missing label; drop the record, or list the cell as not missing";
                return Err(faulty_cell(Some(row), name, cell, problem));
            }
            let word = self.label_of(cell);
            Ok(known.binary_search(&word).map_or(word, |place| known[place].clone()))
        };
        cells.enumerate().map(label).collect()
    }

    /// Appends the `values` of one record, which has a cell for each column.
    pub(super) fn encode_row<'a>(
        &self,
        cells: impl Iterator<Item = &'a str>,
        row: Option<usize>,
        values: &mut Vec<f64>,
    ) -> Result<Vec<Note>> {
        let mut notes = Vec::new();
        for (column, cell) in self.columns.iter().zip(cells) {
            let value = column.read(cell, &self.spelling);
            let value =
                value.map_err(|problem| faulty_cell(row, &column.name, cell.trim(), problem))?;
            column.encode(value, values);
            let note = |kind| Note { column: column.name.clone(), cell: cell.trim().into(), kind };
            notes.extend(column.surprise(value).map(note));
        }
        Ok(notes)
    }

    /// The meaning of one `column`'s part of a `row`.
    pub(super) fn decode(&self, column: usize, row: &[f64]) -> Value {
        self.columns[column].decode(&row[self.span(column)])
    }

    /// The places among some `names` of each column, and of the label. An exact name wins.
    pub(super) fn locate<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<(Vec<usize>, Option<usize>)> {
        // For each: how well the best name matches, its place, and whether another ties with it.
        let mut best = vec![(None, 0, false); self.columns.len() + 1];
        for (place, name) in names.enumerate() {
            let Some((column, is_exact)) = self.match_name(name) else { continue };
            match Some(is_exact).cmp(&best[column].0) {
                Ordering::Greater => best[column] = (Some(is_exact), place, false),
                Ordering::Equal => best[column].2 = true,
                Ordering::Less => {}
            }
        }
        let place = |column: usize, name: &str| match best[column] {
            (_, _, true) => Err(given_twice(name)),
            (found, place, _) => Ok(found.map(|_| place)),
        };
        let needed = |(index, column): (usize, &Column)| {
            place(index, &column.name)?
                .ok_or_else(|| column.error("is absent, and the model needs each of its columns; give an empty cell for a missing value"))
        };
        let places = self.columns.iter().enumerate().map(needed).collect::<Result<_>>()?;
        Ok((places, place(self.columns.len(), &self.label)?))
    }

    fn match_name(&self, name: &str) -> Option<(usize, bool)> {
        let alike = || Some((self.lookup.alike(unquoted(name.trim()))?, false));
        self.lookup.exact(name.trim()).map(|column| (column, true)).or_else(alike)
    }

    /// The column that an option names.
    pub(super) fn find(&self, name: &str) -> Result<usize> {
        let found = self.match_name(name).filter(|&(column, _)| column < self.columns.len());
        let problem = || "is none of those that the model uses".into();
        Ok(found.ok_or_else(|| Error::Column { column: name.into(), problem: problem() })?.0)
    }

    pub(super) fn find_number(&self, name: &str) -> Result<usize> {
        let column = self.find(name)?;
        match self.columns[column].form {
            Form::Number => Ok(column),
            _ => Err(self.columns[column].error("holds categories, which have no order or unit")),
        }
    }

    pub(super) fn width(&self) -> usize {
        self.starts[self.columns.len()]
    }

    pub(super) fn span(&self, column: usize) -> Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    /// The column of which this one of the model's is a part.
    pub(super) fn column_at(&self, position: usize) -> usize {
        self.starts.partition_point(|&start| start <= position) - 1
    }

    /// The flag or the one-hot group that this column is part of.
    pub(super) fn group_of(&self, column: usize) -> Option<&Group> {
        let place = self.one_hot.partition_point(|group| group.columns.end <= column);
        self.one_hot.get(place).filter(|group| group.columns.contains(&column))
    }

    /// Each one-hot run, and each other column on its own.
    pub(super) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let run_from = |start: usize| {
            let run = self.group_of(start).map_or(start..start + 1, |own| own.columns.clone());
            (start < self.columns.len()).then_some(run)
        };
        std::iter::successors(run_from(0), move |run| run_from(run.end))
    }

    /// Turns each one-hot group that `is_split` into separate flags.
    pub(super) fn split_groups(&mut self, is_split: impl Fn(&Self, &Group) -> bool) {
        let flag = |column: usize| Group { columns: column..column + 1, is_declared: false };
        let parts = |group: &Group| match group.columns.len() > 1 && is_split(self, group) {
            true => group.columns.clone().map(flag).collect(),
            false => vec![group.clone()],
        };
        self.one_hot = self.one_hot.iter().flat_map(parts).collect();
    }

    pub(super) fn name_of(&self, run: Range<usize>) -> String {
        match &self.columns[run.clone()] {
            [first, .., last] => format!("the one-hot columns {} to {}", first.name, last.name),
            _ => self.columns[run.start].name.clone(),
        }
    }

    /// The row, the column and the value that an `error` finds outside the attacker's rules.
    pub(super) fn broken_rule(&self, error: &Error) -> Option<(usize, usize, f64, NoteKind)> {
        let (row, position, value, kind) = match *error {
            Error::OutOfRange { row, column, value, low, high } => {
                (row, column, value, NoteKind::OutOfRange { low, high })
            }
            Error::NotWhole { row, column, value } => (row, column, value, NoteKind::NotWhole),
            Error::TwoLevels { row, columns } => (row, columns[1], 1.0, NoteKind::SecondLevel),
            _ => return None,
        };
        (position < self.width()).then(|| (row, self.column_at(position), value, kind))
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        let mut add = |title: &str, entry: &dyn Fn(&Column) -> Option<String>| {
            let entries = Vec::from_iter(self.columns.iter().filter_map(entry)).join(", ");
            lines.extend((!entries.is_empty()).then(|| format!("{title}: {entries}")));
        };
        add("Numbers", &|own| (own.form == Form::Number).then(|| own.name.clone()));
        add("Categories", &|own| {
            (!own.levels.is_empty()).then(|| format!("{} ({})", own.name, own.levels.len()))
        });
        add("Categories whose cells are taken for the model's codes", &|own| {
            own.levels().filter(|levels| levels.is_empty()).map(|_| own.name.clone())
        });
        add("A missing category counts as one of its own, in", &|own| {
            (own.has_missing && own.form == Form::Categories).then(|| own.name.clone())
        });
        add("A missing number gets a stand-in and a mark of its own, in", &|own| {
            (own.has_missing && own.form == Form::Number)
                .then(|| format!("{} (as {})", own.name, rounded(own.stand_in)))
        });
        let Spelling { missing, not_missing, .. } = &self.spelling;
        lines.push(format!("These cells count as missing: {missing:?}"));
        lines.extend(
            (!not_missing.is_empty()).then(|| format!("But these are categories: {not_missing:?}")),
        );
        formatter.write_str(&lines.join("\n"))
    }
}

pub(super) fn faulty_cell(row: Option<usize>, column: &str, cell: &str, problem: &str) -> Error {
    Error::Cell { row, column: column.into(), cell: cell.into(), problem: problem.into() }
}

fn given_twice(name: &str) -> Error {
    Error::Column { column: name.into(), problem: "is given twice".into() }
}
