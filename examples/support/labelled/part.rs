//! From a labelled sheet to a schema and a model's rows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ndarray::{Array1, Array2, Axis};
use robust_linear::Error;
use robust_linear::pipeline::{Note, Schema, SchemaBuilder, Word};

use crate::tabular::{Fields, Result, Row, Sheet, Tally};

/// Labelled rows, with the file that they are from.
pub struct Part {
    pub path: PathBuf,
    pub sheet: Rc<Sheet>,
    /// The schema's columns.
    pub fields: Fields,
    /// The place of the column that --group names.
    pub group: Option<usize>,
    /// Among the sheet's.
    rows: Vec<usize>,
    pub x: Array2<f64>,
    pub y: Array1<Word>,
    /// About the cells of the whole file.
    pub warnings: Vec<String>,
}

/// The columns at these `places`. A schema needs distinct names, so a repeated one is numbered.
pub fn distinct_fields(sheet: &Sheet, places: Vec<usize>) -> Fields {
    let mut uses = BTreeMap::new();
    let name = |&place: &usize| {
        let name = sheet.names[place].trim();
        match *uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
            1 => name.to_owned(),
            count => format!("{name} ({count})"),
        }
    };
    Fields { names: places.iter().map(name).collect(), places }
}

/// The schema of some `fields`, among which is the `label`, and those of them that it uses.
pub fn learn(
    builder: SchemaBuilder,
    sheet: &Sheet,
    fields: &Fields,
    label: usize,
) -> Result<(Schema, Fields)> {
    sheet.check_reaches(fields.places.iter().copied().max().unwrap_or(0))?;
    let label = &fields.names[fields.places.iter().position(|&own| own == label).unwrap_or(0)];
    let records = sheet.rows.iter().map(|row| fields.cells(row));
    let schema = builder.learn(&fields.names, records, label).map_err(|error| match error {
        Error::Cell { row: Some(row), .. } => format!(
            "{}; mend it, list it under --missing, or list the column under --categories or --ignore",
            sheet.restate(error, fields, &sheet.rows[row])
        ),
        Error::Column { column, problem, .. } if problem.contains("ignore") => {
            let number = fields.place_of(&column) + 1;
            format!("column {number} ({column}) {problem}, with --ignore {number} or --categories {number}, or its name in place of {number}")
        }
        error => error.to_string(),
    })?;
    let places = BTreeMap::from_iter(fields.names.iter().map(String::as_str).zip(&fields.places));
    let places = schema.columns().iter().map(|column| *places[column.name()]).collect();
    let used = Fields::of_schema(&schema, places);
    Ok((schema, used))
}

impl Part {
    /// All rows of a `sheet`, whose labels are `y`, and the notes on them.
    pub fn new(
        path: &Path,
        sheet: Rc<Sheet>,
        fields: Fields,
        schema: &Schema,
        y: Array1<Word>,
    ) -> Result<(Self, Vec<(usize, Note)>)> {
        sheet.check_reaches(fields.places.iter().copied().max().unwrap_or(0))?;
        let records = sheet.rows.iter().map(|row| fields.cells(row));
        let encoded = schema.encode(&fields.names, records).map_err(|error| match error {
            Error::Cell { row: Some(row), .. } => sheet.restate(error, &fields, &sheet.rows[row]),
            error => error.to_string(),
        })?;
        let mut tally = Tally::default();
        sheet.rows.iter().for_each(|row| drop(tally.add_if_short(&sheet, row)));
        for (row, Note { column, kind, .. }) in &encoded.notes {
            tally.add_cell(&sheet, &sheet.rows[*row], fields.place_of(column), &kind.to_string());
        }
        let warnings = tally.warnings().map(|own| format!("{}: {own}", path.display())).collect();
        let rows = (0..y.len()).collect();
        Ok((
            Self { path: path.into(), sheet, fields, group: None, rows, x: encoded.x, y, warnings },
            encoded.notes,
        ))
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            path: self.path.clone(),
            sheet: self.sheet.clone(),
            fields: self.fields.clone(),
            group: self.group,
            rows: rows.iter().map(|&row| self.rows[row]).collect(),
            x: self.x.select(Axis(0), rows),
            y: self.y.select(Axis(0), rows),
            warnings: Vec::new(),
        }
    }

    pub fn row(&self, row: usize) -> &Row {
        &self.sheet.rows[self.rows[row]]
    }

    /// The result of a library's `job` on these rows, with any error in the file's own terms.
    pub fn run<T>(
        &self,
        schema: &Schema,
        job: impl FnOnce(&Array2<f64>, &Array1<Word>) -> robust_linear::Result<T>,
    ) -> Result<T> {
        job(&self.x, &self.y).map_err(|error| {
            let message = match schema.name_error(error) {
                error @ (Error::Cell { row: Some(row), .. }
                | Error::Overflow { row: Some(row), .. }) => {
                    self.sheet.restate(error, &self.fields, self.row(row))
                }
                error => error.to_string(),
            };
            format!("{}: {message}", self.path.display()).into()
        })
    }
}
