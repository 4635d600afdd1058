//! The column layout of the training file. `fit_csv` saves it, so that the same columns can be
//! found in a test file or a file to score, even one that has no header.
//!
//! A `Sheet` holds a CSV file's column names and rows, as text.

use std::collections::HashSet;

use robust_linear::pipeline::{Column, Schema};
use serde::{Deserialize, Serialize};

use super::{Result, Row, SelectedColumns, Sheet, fold_case, print_stderr, unquoted};

/// The contents of `columns.json`.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    /// The names of all columns of the training file, in order.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The index of the label column in `names`.
    pub label: usize,
    /// The position of each column that the model uses, in the order of the model's schema (its
    /// description of how columns are encoded).
    pub columns: Vec<ColumnPosition>,
    /// The index in `names` of the `--group` column.
    #[serde(default)]
    pub group: Option<usize>,
    /// Whether this model was saved with a `pipeline.json`. Version 0.2 of this crate wrote none,
    /// so a `pipeline.json` beside a model from 0.2 is left over from another run.
    #[serde(default)]
    pub has_pipeline: bool,
}

/// A column that the model uses, and where the training file had it.
#[derive(Serialize, Deserialize)]
pub struct ColumnPosition {
    pub name: String,
    /// The column's index in the training file, counted from 0.
    pub place: usize,
}

impl Layout {
    /// Splits another file's `rows` into column names and data rows. The header is the first row
    /// that names at least half of the model's columns.
    ///
    /// The file may lack a header if the training file lacked one too. It must then have the
    /// training file's columns in the same order, with or without the label.
    pub fn build_sheet(&self, rows: Vec<Row>) -> Result<Sheet> {
        let wanted: HashSet<String> =
            self.columns.iter().map(|column| fold_case(unquoted(&column.name))).collect();
        let is_header = |row: &Row| {
            2 * row
                .cells
                .iter()
                .filter(|cell| wanted.contains(&fold_case(unquoted(cell.trim()))))
                .count()
                >= wanted.len()
        };
        if let Some(header) = rows.iter().position(is_header) {
            return Sheet::with_header_row(header, rows);
        }
        let (mut names, width) = (self.names.clone(), Sheet::infer_width(&rows));
        if width + 1 == names.len() && self.label < names.len() {
            names.remove(self.label);
        }
        if self.has_header || width != names.len() {
            let names = &self.names;
            return Err(format!("no line names the columns, and the rows have {width} cells; check --delimiter, or add a header like {names:?}").into());
        }
        print_stderr(
            "note: no line names the columns, so they are taken in the order of the training file",
        );
        Sheet::new(names, rows)
    }

    /// Returns the index in `sheet` of the column that had this `index` in the training file, or
    /// `None` if `sheet` lacks it.
    pub fn locate(&self, sheet: &Sheet, index: usize) -> Result<Option<usize>> {
        match self.names.get(index) {
            Some(_) if sheet.names == self.names => Ok(Some(index)),
            Some(name) => sheet.find(name),
            None => Err("columns.json is damaged".into()),
        }
    }

    /// Finds each of the `schema`'s columns in `sheet`. A missing column is an error.
    pub fn locate_schema_columns(&self, sheet: &Sheet, schema: &Schema) -> Result<SelectedColumns> {
        let sheet_index = |(schema_index, column): (usize, &Column)| {
            let name = column.name();
            // The schema renames duplicate names to `a`, `a (2)` and so on. The saved position says
            // which of the duplicates is meant.
            let has_this_name = |saved: &&ColumnPosition| {
                let base = saved.name.trim();
                name == base
                    || (2..=self.names.len()).any(|copy| name == format!("{base} ({copy})"))
            };
            let found = match self.columns.get(schema_index).filter(has_this_name) {
                Some(saved) => self.locate(sheet, saved.place)?,
                None => sheet.find(name)?,
            };
            Ok(found
                .ok_or_else(|| format!("no column is called {name:?}, which the model needs"))?)
        };
        let indices = schema.columns().iter().enumerate().map(sheet_index);
        Ok(SelectedColumns::from_schema(schema, indices.collect::<Result<_>>()?))
    }
}
