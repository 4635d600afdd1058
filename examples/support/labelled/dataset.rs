//! Encodes a labelled sheet (the column names and rows of a CSV file, as text) as a numeric
//! dataset, and learns the schema (the column types and categories) that defines the encoding.
//!
//! `Word` is the type of class labels that are read as text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ndarray::{Array1, Array2, Axis};
use robust_linear::Error;
use robust_linear::pipeline::{Note, Schema, SchemaBuilder, SparseRows, Word};

use crate::tabular::{Result, Row, SelectedColumns, Sheet, WarningCounts, progress};

/// A training, calibration or test set: encoded rows and labels. It keeps the text of its source
/// file, so that messages can point to a line and column.
pub struct Dataset {
    pub path: PathBuf,
    pub sheet: Rc<Sheet>,
    /// The sheet's columns that the schema uses.
    pub columns: SelectedColumns,
    /// The index in the sheet of the `--group` column.
    pub group: Option<usize>,
    /// For each row of `x`, its index in `sheet.rows`.
    rows: Vec<usize>,
    pub x: SparseRows,
    pub y: Array1<Word>,
    /// Warnings about the cells of the whole file. A subset made by `select` has none.
    pub warnings: Vec<String>,
}

/// Selects the columns at `indices`. A schema needs distinct names, so a repeated name gets a
/// number: `a`, `a (2)` and so on.
pub fn select_columns(sheet: &Sheet, indices: Vec<usize>) -> SelectedColumns {
    let mut name_counts = BTreeMap::new();
    let name = |&index: &usize| {
        let name = sheet.names[index].trim();
        match *name_counts.entry(name).and_modify(|count| *count += 1).or_insert(1) {
            1 => name.to_owned(),
            count => format!("{name} ({count})"),
        }
    };
    SelectedColumns { names: indices.iter().map(name).collect(), indices }
}

/// Learns a schema from the selected `columns`, which include the label column at sheet index
/// `label`. Returns the schema and its feature columns.
pub fn learn_schema(
    builder: SchemaBuilder,
    sheet: &Sheet,
    columns: &SelectedColumns,
    label: usize,
) -> Result<(Schema, SelectedColumns)> {
    progress::step("inferring the columns' types");
    sheet.check_rows_have_columns(&columns.indices)?;
    let label_name =
        &columns.names[columns.indices.iter().position(|&index| index == label).unwrap_or(0)];
    let records = sheet.rows.iter().map(|row| columns.cells(row));
    let schema = builder.learn(&columns.names, records, label_name).map_err(|error| match error {
        Error::Cell { row: Some(row), .. } => format!(
            "{}; fix the cell, list it under --missing, or list the column under --categories or --ignore",
            sheet.describe_error(error, columns, &sheet.rows[row])
        ),
        Error::Column { column, problem, .. } if problem.contains("ignore") => {
            let number = columns.index_of(&column) + 1;
            format!("column {number} ({column}) {problem}, with --ignore {number} or --categories {number}, or its name in place of {number}")
        }
        error => error.to_string(),
    })?;
    let index_by_name =
        BTreeMap::from_iter(columns.names.iter().map(String::as_str).zip(&columns.indices));
    let indices = schema.columns().iter().map(|column| *index_by_name[column.name()]).collect();
    let used = SelectedColumns::from_schema(&schema, indices);
    Ok((schema, used))
}

impl Dataset {
    /// Encodes all rows of `sheet`, whose labels are `y`. Returns the dataset, and the encoder's
    /// notes on unusual cells, each with its row index.
    pub fn new(
        path: &Path,
        sheet: Rc<Sheet>,
        columns: SelectedColumns,
        schema: &Schema,
        y: Array1<Word>,
    ) -> Result<(Self, Vec<(usize, Note)>)> {
        progress::step(format!("encoding {}", path.display()));
        sheet.check_rows_have_columns(&columns.indices)?;
        let records = sheet.rows.iter().map(|row| columns.cells(row));
        let encoded =
            schema.encode_sparse(&columns.names, records).map_err(|error| match error {
                Error::Cell { row: Some(row), .. } => {
                    sheet.describe_error(error, &columns, &sheet.rows[row])
                }
                error => error.to_string(),
            })?;
        let mut warnings = WarningCounts::default();
        for row in &sheet.rows {
            warnings.add_if_short(&sheet, row);
        }
        for (row, Note { column, kind, .. }) in &encoded.notes {
            warnings.add_cell(
                &sheet,
                &sheet.rows[*row],
                columns.index_of(column),
                &kind.to_string(),
            );
        }
        let warnings = warnings
            .into_messages()
            .map(|warning| format!("{}: {warning}", path.display()))
            .collect();
        let rows = (0..y.len()).collect();
        Ok((
            Self {
                path: path.into(),
                sheet,
                columns,
                group: None,
                rows,
                x: encoded.x,
                y,
                warnings,
            },
            encoded.notes,
        ))
    }

    /// Returns the subset with these `rows`.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            path: self.path.clone(),
            sheet: self.sheet.clone(),
            columns: self.columns.clone(),
            group: self.group,
            rows: rows.iter().map(|&row| self.rows[row]).collect(),
            x: SparseRows::new(self.x.n_columns(), rows.iter().map(|&row| self.x.row(row))),
            y: self.y.select(Axis(0), rows),
            warnings: Vec::new(),
        }
    }

    /// Returns `x` as a dense array, which is large if a one-hot column has many categories.
    #[allow(dead_code, reason = "`fit_csv` needs it only in tests")]
    pub fn dense_x(&self) -> Array2<f64> {
        let mut dense = Array2::zeros((self.x.n_rows(), self.x.n_columns()));
        for (row, mut values) in dense.outer_iter_mut().enumerate() {
            self.x.row(row).for_each(|(column, value)| values[column] = value);
        }
        dense
    }

    /// Returns the source text of a row.
    pub fn row(&self, row: usize) -> &Row {
        &self.sheet.rows[self.rows[row]]
    }

    /// Calls `job` with the features and labels. An error from the library is rewritten to name the
    /// file, line and column.
    pub fn apply<T>(
        &self,
        schema: &Schema,
        job: impl FnOnce(&SparseRows, &Array1<Word>) -> robust_linear::Result<T>,
    ) -> Result<T> {
        job(&self.x, &self.y).map_err(|error| {
            let message = match schema.name_error(error) {
                error @ (Error::Cell { row: Some(row), .. }
                | Error::Overflow { row: Some(row), .. }) => {
                    self.sheet.describe_error(error, &self.columns, self.row(row))
                }
                error => error.to_string(),
            };
            format!("{}: {message}", self.path.display()).into()
        })
    }
}
