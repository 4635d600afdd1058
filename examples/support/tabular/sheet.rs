//! Rows of text under their columns' names.

use std::collections::{BTreeMap, BTreeSet};

use robust_linear::Error;
use robust_linear::pipeline::{Schema, Word};

use super::{Result, Row, folded, header_key, is_number, tell, unquoted};

const SHORT_ROW: &str = "is absent, so the row's other cells may have shifted";

pub struct Sheet {
    /// Empty for a column with no name.
    pub names: Vec<String>,
    /// There is at least one, and none is wider than the names.
    pub rows: Vec<Row>,
}

/// Some of a sheet's columns, under the names that a schema has for them.
#[derive(Clone)]
pub struct Fields {
    pub names: Vec<String>,
    pub places: Vec<usize>,
}

/// Problems that many rows may share, each with its first message and its count.
#[derive(Default)]
pub struct Tally(BTreeMap<String, (String, usize)>);

impl Fields {
    pub fn of_schema(schema: &Schema, places: Vec<usize>) -> Self {
        Self { names: schema.columns().iter().map(|own| own.name().into()).collect(), places }
    }

    /// The schema decides whether the spaces around a cell count.
    pub fn cells<'a>(&self, row: &'a Row) -> impl Iterator<Item = &'a str> {
        self.places.iter().map(|&place| row.untrimmed_cell(place))
    }

    /// The name of the sheet's column at this `place`, if it is one of these.
    #[allow(dead_code, reason = "`score_csv` has no flags that name columns")]
    pub fn name_of(&self, place: usize) -> Option<&String> {
        Some(&self.names[self.places.iter().position(|&own| own == place)?])
    }

    pub fn place_of(&self, name: &str) -> usize {
        self.names.iter().position(|own| own == name).map_or(0, |index| self.places[index])
    }
}

impl Tally {
    pub fn add(&mut self, problem: String, message: impl FnOnce() -> String) {
        self.0.entry(problem).or_insert_with(|| (message(), 0)).1 += 1;
    }

    pub fn add_cell(&mut self, sheet: &Sheet, row: &Row, place: usize, problem: &str) {
        self.add(format!("{place:9} {problem}"), || sheet.complain(row, place, problem));
    }

    /// A note on a `row` that lacks its last cells. It may have been cut off, or have lost an
    /// earlier one.
    pub fn add_if_short(&mut self, sheet: &Sheet, row: &Row) -> Option<String> {
        let last = sheet.names.len() - 1;
        (row.cells.len() <= last && row.extent() > 0).then(|| {
            self.add_cell(sheet, row, last, SHORT_ROW);
            format!("{} {SHORT_ROW}", sheet.names[last])
        })
    }

    pub fn warnings(self) -> impl Iterator<Item = String> {
        self.0.into_values().map(|(message, count)| match count {
            1 => message,
            _ => format!("{message} (the first of {count} such rows)"),
        })
    }
}

impl Sheet {
    pub fn new(names: Vec<String>, rows: Vec<Row>) -> Result<Self> {
        let rows = without_repeated_headers(&names, rows)?;
        if rows.is_empty() {
            return Err("there are no rows below the header".into());
        }
        let sheet = Self { names, rows };
        sheet.check_widths(|row| row.extent() <= sheet.names.len())?;
        Ok(sheet)
    }

    /// The rows below the one at `header`, which names the columns.
    pub fn below(header: usize, mut rows: Vec<Row>) -> Result<Self> {
        let row = &rows[header];
        if header > 0 {
            tell(format!(
                "note: took line {} as the header and skipped what is above it",
                row.line
            ));
        }
        // Names are printed and drawn, where control characters would act or break the SVG.
        let names = row
            .cells
            .iter()
            .take(row.extent())
            .map(|name| name.trim().replace(char::is_control, " "));
        Self::new(names.collect(), rows.split_off(header + 1))
    }

    /// The number of columns in `rows` that have no header. One stray cell does not change it.
    pub fn width_of(rows: &[Row]) -> usize {
        let mut lengths: Vec<usize> =
            rows.iter().filter(|row| row.extent() > 0).map(|row| row.cells.len()).collect();
        lengths.sort_unstable();
        rows.iter().map(Row::extent).max().unwrap_or(0).min(lengths[lengths.len() / 2])
    }

    /// Refuses a row that ends before `column`. It may have been cut off, or have lost an earlier
    /// cell.
    #[allow(dead_code, reason = "`score_csv` notes such a row, and goes on")]
    pub fn check_reaches(&self, column: usize) -> Result<()> {
        self.check_widths(|row| column < row.cells.len())
    }

    pub fn complain_of_width(&self, row: &Row) -> String {
        let (line, cells, width) = (row.line, row.cells.len(), self.names.len());
        format!(
            "line {line} has {cells} cells, but there are {width} columns; mend or delete it, check --delimiter, and put double quotes around cells that hold the separator"
        )
    }

    fn check_widths(&self, fits: impl Fn(&Row) -> bool) -> Result<()> {
        self.rows
            .iter()
            .find(|row| !fits(row))
            .map_or(Ok(()), |row| Err(self.complain_of_width(row).into()))
    }

    /// The column of this name, in any letter case if none has it exactly.
    pub fn find(&self, wanted: &str) -> Result<Option<usize>> {
        let having = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|&column| is_wanted(&self.names[column])).collect()
        };
        let mut found = having(&|name| name == wanted);
        if found.is_empty() {
            found = having(&|name| folded(unquoted(name)) == folded(unquoted(wanted)));
        }
        match *found {
            [] | [_] => Ok(found.first().copied()),
            _ => Err(format!("several columns are called {wanted:?}; rename one").into()),
        }
    }

    /// Each row's label as it is spelled among the `known` ones, if it is one. Every other spelling
    /// gets a note.
    pub fn labels(&self, column: usize, known: &[Word], schema: &Schema) -> Vec<Option<Word>> {
        let (known, mut respelled) = (BTreeSet::from_iter(known), Tally::default());
        let mut label = |row: &Row| {
            let word = schema.label_of(row.cell(column));
            let &label = known.get(&word)?;
            if word.as_str() != label.as_str() {
                let remark = || self.complain(row, column, &format!("is read as {label:?}"));
                respelled.add(word.into(), remark);
            }
            Some(label.clone())
        };
        let labels = self.rows.iter().map(&mut label).collect();
        respelled.warnings().for_each(|remark| tell(format!("note: {remark}")));
        labels
    }

    /// A library's `error` about the `fields` of one `row`, in the file's own terms.
    pub fn restate(&self, error: Error, fields: &Fields, row: &Row) -> String {
        match error {
            Error::Cell { column, problem, .. } => {
                let advice = match &problem {
                    own if own.contains("decimal mark") => "; see --decimal-comma",
                    own if own.contains("rules do not cover") => {
                        "; mend it, or see --missing, --range and --whole. A column with only 0 and 1 in training is a flag, unless --range or --scale makes it a number"
                    }
                    _ => "",
                };
                self.complain(row, fields.place_of(&column), &(problem + advice))
            }
            Error::Overflow { row: Some(_), .. } => {
                format!("line {} has a number that is too large for the model", row.line)
            }
            error => error.to_string(),
        }
    }

    /// A message about one cell.
    pub fn complain(&self, row: &Row, column: usize, problem: &str) -> String {
        let (line, name, cell) = (row.line, &self.names[column], row.cell(column));
        format!("line {line}, column {} ({name}): {cell:?} {problem}", column + 1)
    }
}

/// Whether the `keys` of a row's cells are the `names` of a header, in any order.
pub fn has_same_names(keys: impl Iterator<Item = String>, names: &BTreeSet<String>) -> bool {
    // This stops at the first other cell, so a row of data costs little.
    let found: Option<BTreeSet<_>> = keys.map(|key| names.get(&key)).collect();
    found.is_some_and(|found| found.len() == names.len())
}

/// Joining two files leaves the second one's header among the `rows`.
fn without_repeated_headers(names: &[String], mut rows: Vec<Row>) -> Result<Vec<Row>> {
    if names.iter().all(|name| name.is_empty() || is_number(name)) {
        return Ok(rows);
    }
    let names = Vec::from_iter(names.iter().map(|name| header_key(name)));
    let known = BTreeSet::from_iter(names.iter().cloned());
    let mut lines = Vec::new();
    for row in &rows {
        let cells = || (0..names.len()).map(|column| header_key(row.cell(column)));
        if cells().eq(names.iter().cloned()) {
            tell(format!("note: line {} repeats the header, and is skipped", row.line));
            lines.push(row.line);
        } else if has_same_names(cells(), &known) {
            let line = row.line;
            return Err(format!("line {line} is a header with the columns in another order; join the files by their columns' names").into());
        }
    }
    rows.retain(|row| lines.binary_search(&row.line).is_err());
    Ok(rows)
}
