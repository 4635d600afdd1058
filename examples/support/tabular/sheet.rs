//! A CSV file as a table of text with named columns, and messages that point to its cells.
//!
//! A `Schema` is the model's description of its input columns and of how they are encoded. A `Word`
//! is a label or category as text, compared without regard to letter case.

use std::collections::{BTreeMap, BTreeSet};

use robust_linear::Error;
use robust_linear::pipeline::{Schema, Word};

use super::{Result, Row, fold_case, header_key, is_number, print_stderr, unquoted};

/// The warning for a row with too few cells. It is printed after the name of the last column.
const SHORT_ROW: &str = "is absent, so the row's other cells may have shifted";

/// The column names and data rows of a CSV file, still as text.
pub struct Sheet {
    /// The column names. An unnamed column has an empty string.
    pub names: Vec<String>,
    /// The data rows. None has a non-empty cell beyond the last column.
    pub rows: Vec<Row>,
}

/// A subset of a sheet's columns, such as the ones that a model uses.
#[derive(Clone)]
pub struct SelectedColumns {
    /// The name of each column in the schema, which may differ from its name in the sheet.
    pub names: Vec<String>,
    /// The index of each column in the sheet.
    pub indices: Vec<usize>,
}

/// Collects warnings so that a problem in many rows is reported once. Maps each kind of problem to
/// the message for its first occurrence and the number of occurrences.
#[derive(Default)]
pub struct WarningCounts(BTreeMap<String, (String, usize)>);

impl SelectedColumns {
    pub fn from_schema(schema: &Schema, indices: Vec<usize>) -> Self {
        Self {
            names: schema.columns().iter().map(|column| column.name().into()).collect(),
            indices,
        }
    }

    /// Returns the selected cells of `row`. They are not trimmed, because the schema decides
    /// whether surrounding spaces matter.
    pub fn cells<'a>(&self, row: &'a Row) -> impl Iterator<Item = &'a str> {
        self.indices.iter().map(|&index| row.untrimmed_cell(index))
    }

    /// Returns the sheet index of the column with this schema `name`, or 0 if there is none.
    pub fn index_of(&self, name: &str) -> usize {
        self.names
            .iter()
            .position(|selected| selected == name)
            .map_or(0, |position| self.indices[position])
    }
}

impl WarningCounts {
    /// Counts one occurrence of `problem`. `message` is called only for the first occurrence.
    pub fn add(&mut self, problem: String, message: impl FnOnce() -> String) {
        self.0.entry(problem).or_insert_with(|| (message(), 0)).1 += 1;
    }

    /// Counts a `problem` with the cell of `row` in column `index`. Each column is counted
    /// separately.
    pub fn add_cell(&mut self, sheet: &Sheet, row: &Row, index: usize, problem: &str) {
        // The index is padded so that the keys, and hence the messages, sort by column.
        self.add(format!("{index:9} {problem}"), || sheet.cell_message(row, index, problem));
    }

    /// If `row` has fewer cells than the sheet has columns, counts a warning and returns a note for
    /// that row. The row may have been truncated, or have lost a cell in the middle.
    pub fn add_if_short(&mut self, sheet: &Sheet, row: &Row) -> Option<String> {
        let last = sheet.names.len() - 1;
        (row.cells.len() <= last && row.used_width() > 0).then(|| {
            self.add_cell(sheet, row, last, SHORT_ROW);
            format!("{} {SHORT_ROW}", sheet.names[last])
        })
    }

    /// Prints each message after a `prefix` such as "note".
    pub fn print(self, prefix: &str) {
        self.into_messages().for_each(|message| print_stderr(format!("{prefix}: {message}")));
    }

    pub fn into_messages(self) -> impl Iterator<Item = String> {
        self.0.into_values().map(|(message, count)| match count {
            1 => message,
            _ => format!("{message} (the first of {count} such rows)"),
        })
    }
}

impl Sheet {
    pub fn new(names: Vec<String>, rows: Vec<Row>) -> Result<Self> {
        let mut sheet = Self { names, rows: Vec::new() };
        sheet.set_rows(rows)?;
        if sheet.rows.is_empty() {
            return Err("there are no rows below the header".into());
        }
        Ok(sheet)
    }

    /// Replaces the data rows, as with the next batch of the same file.
    pub fn set_rows(&mut self, rows: Vec<Row>) -> Result<()> {
        self.rows = without_repeated_headers(&self.names, rows)?;
        self.check_widths(|row| row.used_width() <= self.names.len())
    }

    /// Builds a sheet whose column names are `rows[header]`, and whose data is the rows below that.
    pub fn with_header_row(header: usize, mut rows: Vec<Row>) -> Result<Self> {
        let row = &rows[header];
        if header > 0 {
            print_stderr(format!(
                "note: took line {} as the header and skipped what is above it",
                row.line
            ));
        }
        // Control characters in a name would be interpreted by a terminal, or make an SVG invalid.
        let names = row
            .cells
            .iter()
            .take(row.used_width())
            .map(|name| name.trim().replace(char::is_control, " "));
        Self::new(names.collect(), rows.split_off(header + 1))
    }

    /// Returns the number of columns of a file that has no header: the width of its widest row, not
    /// counting empty cells at the end. This is capped by the median row length, so that a stray
    /// extra cell does not change it.
    pub fn infer_width(rows: &[Row]) -> usize {
        let mut lengths: Vec<usize> =
            rows.iter().filter(|row| row.used_width() > 0).map(|row| row.cells.len()).collect();
        lengths.sort_unstable();
        rows.iter().map(Row::used_width).max().unwrap_or(0).min(lengths[lengths.len() / 2])
    }

    /// Fails if any row ends before one of the `columns`. Such a row may have been truncated, or
    /// have lost a cell in the middle.
    pub fn check_rows_have_columns(&self, columns: &[usize]) -> Result<()> {
        let last = columns.iter().copied().max().unwrap_or(0);
        self.check_widths(|row| last < row.cells.len())
    }

    /// Returns the error message for a row with the wrong number of cells.
    pub fn width_message(&self, row: &Row) -> String {
        let (line, cells, width) = (row.line, row.cells.len(), self.names.len());
        format!(
            "line {line} has {cells} cells, but there are {width} columns; fix or delete the line, check --delimiter, and put double quotes around cells that hold the separator"
        )
    }

    fn check_widths(&self, has_valid_width: impl Fn(&Row) -> bool) -> Result<()> {
        self.rows
            .iter()
            .find(|row| !has_valid_width(row))
            .map_or(Ok(()), |row| Err(self.width_message(row).into()))
    }

    /// Returns the index of the column named `wanted`. If no name matches exactly, letter case and
    /// single quotes are ignored. Several matches are an error.
    pub fn find(&self, wanted: &str) -> Result<Option<usize>> {
        let columns_where = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|&column| is_wanted(&self.names[column])).collect()
        };
        let mut found = columns_where(&|name| name == wanted);
        if found.is_empty() {
            found = columns_where(&|name| fold_case(unquoted(name)) == fold_case(unquoted(wanted)));
        }
        match *found {
            [] | [_] => Ok(found.first().copied()),
            _ => Err(format!("several columns are called {wanted:?}; rename one").into()),
        }
    }

    /// Returns each row's label from `column`, spelled as in `known`, or `None` for an unknown
    /// label. Counts a note in `respelled` for each variant spelling of a known label.
    pub fn labels(
        &self,
        column: usize,
        (known, schema): (&[Word], &Schema),
        respelled: &mut WarningCounts,
    ) -> Vec<Option<Word>> {
        let known = BTreeSet::from_iter(known);
        let mut label = |row: &Row| {
            let word = schema.label_of(row.cell(column));
            let &label = known.get(&word)?;
            if word.as_str() != label.as_str() {
                let note = || self.cell_message(row, column, &format!("is read as {label:?}"));
                respelled.add(word.into(), note);
            }
            Some(label.clone())
        };
        self.rows.iter().map(&mut label).collect()
    }

    /// Rewrites a library `error` about `row` as a message with the file's line and column, and
    /// with the flags that may fix it.
    pub fn describe_error(&self, error: Error, columns: &SelectedColumns, row: &Row) -> String {
        match error {
            Error::Cell { column, problem, .. } => {
                let advice = match &problem {
                    text if text.contains("decimal mark") => "; see --decimal-comma",
                    text if text.contains("threat model does not cover") => {
                        "; fix the cell, or see --missing, --range and --whole. A column with only 0 and 1 in training is treated as binary, unless --range or --scale makes it numeric"
                    }
                    _ => "",
                };
                self.cell_message(row, columns.index_of(&column), &(problem + advice))
            }
            Error::Overflow { row: Some(_), .. } => {
                format!("line {} has a number that is too large for the model", row.line)
            }
            error => error.to_string(),
        }
    }

    /// Returns a message that gives a cell's line, column and content, followed by `problem`.
    pub fn cell_message(&self, row: &Row, column: usize, problem: &str) -> String {
        let (line, name, cell) = (row.line, &self.names[column], row.cell(column));
        format!("line {line}, column {} ({name}): {cell:?} {problem}", column + 1)
    }
}

/// Returns whether a row's `keys` are exactly the header's `names`, in any order. Both are
/// normalised by `header_key`.
pub fn has_same_names(keys: impl Iterator<Item = String>, names: &BTreeSet<String>) -> bool {
    // Collecting stops at the first cell that is not a name, so a data row is rejected quickly.
    let found: Option<BTreeSet<_>> = keys.map(|key| names.get(&key)).collect();
    found.is_some_and(|found| found.len() == names.len())
}

/// Removes rows that repeat the header, which are left over when files are concatenated. A repeated
/// header with the columns in another order is an error.
fn without_repeated_headers(names: &[String], mut rows: Vec<Row>) -> Result<Vec<Row>> {
    // If the names are all numbers or empty, a data row could equal them by chance.
    if names.iter().all(|name| name.is_empty() || is_number(name)) {
        return Ok(rows);
    }
    let names = Vec::from_iter(names.iter().map(|name| header_key(name)));
    let name_set = BTreeSet::from_iter(names.iter().cloned());
    let mut header_lines = Vec::new();
    for row in &rows {
        let cells = || (0..names.len()).map(|column| header_key(row.cell(column)));
        if cells().eq(names.iter().cloned()) {
            print_stderr(format!("note: line {} repeats the header, and is skipped", row.line));
            header_lines.push(row.line);
        } else if has_same_names(cells(), &name_set) {
            let line = row.line;
            return Err(format!("line {line} is a header with the columns in another order; join the files by their columns' names").into());
        }
    }
    rows.retain(|row| header_lines.binary_search(&row.line).is_err());
    Ok(rows)
}
