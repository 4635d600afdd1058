//! `Schema`: the columns of text records, and their places in the numeric rows that a model takes.
//!
//! Three kinds of index appear here. A `field` indexes the cells of an input record, and a `column`
//! indexes the schema's columns. A `position` indexes the *encoded columns* (the model's inputs),
//! of which a schema column may produce several.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use super::column::{Column, ColumnKind};
use super::lookup::TextIndex;
use super::note::NoteKind;
use super::one_hot::BinaryColumnGroup;
use super::spelling::Spelling;
use super::word::{Word, format_exact, format_rounded, unquoted};
use crate::error::{Error, Result, check};

/// The maximum number of encoded columns. Each needs its own name, constraints and parameters.
const MAX_WIDTH: u64 = 1 << 20;

/// Describes how text records are encoded as a model's rows, and which field holds the label.
///
/// Infer a schema from records with [`learn`](Self::learn), or declare one with [`new`](Self::new).
/// Fields are matched by name, in any order, and extra fields are ignored. A name or a category
/// with no exact match is compared as a [`Word`]: text whose comparisons ignore trivial differences
/// such as letter case. A schema prints as a summary of its columns.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(super) columns: Vec<Column>,
    /// The position at which each column's encoding starts, followed by the length of a row.
    starts: Vec<usize>,
    /// Finds a column by name. The label's name has the index `columns.len()`.
    lookup: TextIndex,
    pub(super) label: String,
    pub(super) spelling: Spelling,
    /// The one-hot groups and single binary columns among `columns`, in order.
    pub(super) binary_groups: Vec<BinaryColumnGroup>,
    /// The builder's `merge_spellings` option, which also applies to the labels of records encoded
    /// later.
    pub(super) merge_spellings: Option<bool>,
    pub(super) warnings: Vec<String>,
}

impl Schema {
    /// Declares a schema with these `columns`, in the order in which the model takes them. `label`
    /// is the name of the label field.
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
    /// If there are no columns, if a name or a category appears twice, if a column's definition is
    /// invalid, or if there would be more than 2²⁰ encoded columns.
    pub fn new(columns: impl Into<Vec<Column>>, label: impl Into<String>) -> Result<Self> {
        let (columns, label): (Vec<Column>, String) = (columns.into(), label.into());
        check::count("the number of columns besides the label", columns.len())?;
        columns.iter().try_for_each(Column::check)?;
        let names = columns.iter().map(Column::name).chain([&*label]);
        let lookup = TextIndex::for_column_names(names);
        if let Some(name) = &lookup.repeated {
            return Err(duplicate_name_error(name));
        }
        let mut starts = vec![0];
        columns.iter().for_each(|column| starts.push(starts[starts.len() - 1] + column.width()));
        check::limit("numeric columns and categories", &[starts[columns.len()]], MAX_WIDTH)?;
        let (spelling, binary_groups, merge_spellings, warnings) = Default::default();
        Ok(Self {
            columns,
            starts,
            lookup,
            label,
            spelling,
            binary_groups,
            merge_spellings,
            warnings,
        })
    }

    /// The same schema, for records that write numbers and missing values as `spelling` says.
    #[must_use]
    pub fn with_spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// How the schema expects numbers and missing values to be written.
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

    /// Parses a `cell` as a label. If the schema was learned with
    /// [`merge_spellings(false)`](super::SchemaBuilder::merge_spellings), the label [equals only
    /// the same spelling](Word::exact).
    pub fn label_of(&self, cell: &str) -> Word {
        let word = self.spelling.word(cell);
        if self.merge_spellings == Some(false) { Word::exact(word) } else { word }
    }

    /// Warnings about doubtful cases in the records that the schema was inferred from. They are not
    /// saved.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// A name for each encoded column, such as `job = "cook"`.
    pub fn feature_names(&self) -> Vec<String> {
        self.columns.iter().flat_map(Column::feature_names).collect()
    }

    /// The index in an encoded row of the numeric column `name`. Use it with options that take
    /// column indices, such as [`increasing`](crate::Chooser::increasing).
    ///
    /// # Errors
    /// If there is no such column, or if the column is categorical.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.find_numeric_column(name).map(|column| self.starts[column])
    }

    /// The groups of encoded columns that an attacker changes together, each as a name and a range.
    /// A group encodes either one of the schema's columns, or several 0/1 columns that were already
    /// one-hot encoded in the records.
    pub fn groups(&self) -> Vec<(String, Range<usize>)> {
        let group = |unit: Range<usize>| {
            (self.name_of(unit.clone()), self.starts[unit.start]..self.starts[unit.end])
        };
        self.attack_units().map(group).collect()
    }

    /// Converts an `error` about a value that violates the threat model's constraints into an
    /// [`Error::Cell`] that names the column. Any other error is returned unchanged.
    pub fn name_error(&self, error: Error) -> Error {
        let Some((row, column, value, kind)) = self.violated_constraint(&error) else {
            return error;
        };
        let column = self.columns[column].name.clone();
        Error::Cell { row: Some(row), column, cell: format_exact(value), problem: kind.to_string() }
    }

    /// Matches a header to the schema. Returns the field index of each column, and of the label if
    /// it is present. An exact name takes precedence over an equivalent spelling.
    pub(super) fn match_header<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<(Vec<usize>, Option<usize>)> {
        // For each column and then the label: (whether the best match so far is exact, or `None` if
        // there is no match; its field index; whether another field matches equally well).
        let mut best = vec![(None, 0, false); self.columns.len() + 1];
        for (field, name) in names.enumerate() {
            let Some((column, is_exact)) = self.match_name(name) else { continue };
            match Some(is_exact).cmp(&best[column].0) {
                Ordering::Greater => best[column] = (Some(is_exact), field, false),
                Ordering::Equal => best[column].2 = true,
                Ordering::Less => {}
            }
        }
        let field_of = |column: usize, name: &str| match best[column] {
            (_, _, true) => Err(duplicate_name_error(name)),
            (found, field, _) => Ok(found.map(|_| field)),
        };
        let required_field = |(index, column): (usize, &Column)| {
            field_of(index, &column.name)?
                .ok_or_else(|| column.error("is absent, and the model needs each of its columns; give an empty cell for a missing value"))
        };
        let field_indices =
            self.columns.iter().enumerate().map(required_field).collect::<Result<_>>()?;
        Ok((field_indices, field_of(self.columns.len(), &self.label)?))
    }

    /// The column that `name` refers to (`columns.len()` for the label), and whether the spelling
    /// is exact.
    fn match_name(&self, name: &str) -> Option<(usize, bool)> {
        let equivalent = || Some((self.lookup.equivalent(unquoted(name.trim()))?, false));
        self.lookup.exact(name.trim()).map(|column| (column, true)).or_else(equivalent)
    }

    /// The index of the column called `name`, or an error if there is none. The label is not a
    /// column.
    pub(super) fn find(&self, name: &str) -> Result<usize> {
        let found = self.match_name(name).filter(|&(column, _)| column < self.columns.len());
        let problem = || "is not one of the columns that the model uses".into();
        Ok(found.ok_or_else(|| Error::Column { column: name.into(), problem: problem() })?.0)
    }

    pub(super) fn find_numeric_column(&self, name: &str) -> Result<usize> {
        let column = self.find(name)?;
        match self.columns[column].kind {
            ColumnKind::Number => Ok(column),
            _ => Err(self.columns[column].error("holds categories, which have no order or unit")),
        }
    }

    /// The number of encoded columns.
    pub(super) fn width(&self) -> usize {
        self.starts[self.columns.len()]
    }

    /// The positions of the encoded columns that `column` produces.
    pub(super) fn span(&self, column: usize) -> Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    /// The schema's column that produces the encoded column at `position`.
    pub(super) fn column_at(&self, position: usize) -> usize {
        self.starts.partition_point(|&start| start <= position) - 1
    }

    /// The one-hot group that contains `column`. A single binary column is a group of length 1.
    pub(super) fn group_of(&self, column: usize) -> Option<&BinaryColumnGroup> {
        let index = self.binary_groups.partition_point(|group| group.columns.end <= column);
        self.binary_groups.get(index).filter(|group| group.columns.contains(&column))
    }

    /// Partitions the schema's columns into the ranges that an attacker changes as a unit: each
    /// one-hot group, and each other column alone.
    pub(super) fn attack_units(&self) -> impl Iterator<Item = Range<usize>> {
        let unit_from = |start: usize| {
            let unit = self.group_of(start).map_or(start..start + 1, |group| group.columns.clone());
            (start < self.columns.len()).then_some(unit)
        };
        std::iter::successors(unit_from(0), move |unit| unit_from(unit.end))
    }

    /// Splits each one-hot group for which `is_split` is true into separate binary columns.
    pub(super) fn split_groups(&mut self, is_split: impl Fn(&Self, &BinaryColumnGroup) -> bool) {
        let singleton =
            |column: usize| BinaryColumnGroup { columns: column..column + 1, is_declared: false };
        let parts =
            |group: &BinaryColumnGroup| match group.columns.len() > 1 && is_split(self, group) {
                true => group.columns.clone().map(singleton).collect(),
                false => vec![group.clone()],
            };
        self.binary_groups = self.binary_groups.iter().flat_map(parts).collect();
    }

    /// The name to show users for a single column or a one-hot group.
    pub(super) fn name_of(&self, unit: Range<usize>) -> String {
        match &self.columns[unit.clone()] {
            [first, .., last] => format!("the one-hot columns {} to {}", first.name, last.name),
            _ => self.columns[unit.start].name.clone(),
        }
    }

    /// If `error` reports a value that violates the threat model's constraints, returns
    /// `(row, schema column, value, kind of violation)`.
    pub(super) fn violated_constraint(
        &self,
        error: &Error,
    ) -> Option<(usize, usize, f64, NoteKind)> {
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
        let mut add_line = |title: &str, describe: &dyn Fn(&Column) -> Option<String>| {
            let descriptions = Vec::from_iter(self.columns.iter().filter_map(describe)).join(", ");
            lines.extend((!descriptions.is_empty()).then(|| format!("{title}: {descriptions}")));
        };
        add_line("Numeric columns", &|column| {
            (column.kind == ColumnKind::Number).then(|| column.name.clone())
        });
        add_line("Categorical columns (number of categories)", &|column| {
            (!column.levels.is_empty())
                .then(|| format!("{} ({})", column.name, column.levels.len()))
        });
        add_line("Categorical columns given as the model's integer codes", &|column| {
            column.levels().filter(|levels| levels.is_empty()).map(|_| column.name.clone())
        });
        add_line("Missing is treated as a separate category in", &|column| {
            (column.has_missing_indicator && column.kind == ColumnKind::Categories)
                .then(|| column.name.clone())
        });
        add_line("Missing numbers are imputed, with a missing indicator, in", &|column| {
            (column.has_missing_indicator && column.kind == ColumnKind::Number)
                .then(|| format!("{} (as {})", column.name, format_rounded(column.fill_value)))
        });
        let Spelling { missing, not_missing, .. } = &self.spelling;
        lines.push(format!("These cells count as missing: {missing:?}"));
        lines.extend(
            (!not_missing.is_empty()).then(|| {
                format!("These cells count as categories, not as missing: {not_missing:?}")
            }),
        );
        formatter.write_str(&lines.join("\n"))
    }
}

pub(super) fn cell_error(row: Option<usize>, column: &str, cell: &str, problem: &str) -> Error {
    Error::Cell { row, column: column.into(), cell: cell.into(), problem: problem.into() }
}

fn duplicate_name_error(name: &str) -> Error {
    Error::Column { column: name.into(), problem: "is given twice".into() }
}
