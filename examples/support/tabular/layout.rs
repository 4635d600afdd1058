//! Where the training file had its columns, by which another file's are found.

use std::collections::HashSet;

use robust_linear::pipeline::{Column, Schema};
use serde::{Deserialize, Serialize};

use super::{Fields, Result, Row, Sheet, folded, tell, unquoted};

/// The contents of `columns.json`.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    /// Every column of the training file, in order.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The label's place among those.
    pub label: usize,
    /// One for each of the schema's.
    pub columns: Vec<PlacedColumn>,
    /// The place of the column that --group named.
    #[serde(default)]
    pub group: Option<usize>,
    /// Version 0.2 leaves it out, and leaves any older `pipeline.json` where it is.
    #[serde(default)]
    pub has_pipeline: bool,
}

#[derive(Serialize, Deserialize)]
pub struct PlacedColumn {
    pub name: String,
    pub place: usize,
}

impl Layout {
    /// Another file's `rows` under their names. It may go without a header if the training file
    /// did.
    pub fn sheet(&self, rows: Vec<Row>) -> Result<Sheet> {
        let wanted: HashSet<String> =
            self.columns.iter().map(|column| folded(unquoted(&column.name))).collect();
        let names_most = |row: &Row| {
            2 * row
                .cells
                .iter()
                .filter(|cell| wanted.contains(&folded(unquoted(cell.trim()))))
                .count()
                >= wanted.len()
        };
        if let Some(header) = rows.iter().position(names_most) {
            return Sheet::below(header, rows);
        }
        let (mut names, width) = (self.names.clone(), Sheet::width_of(&rows));
        if width + 1 == names.len() && self.label < names.len() {
            names.remove(self.label);
        }
        if self.has_header || width != names.len() {
            let names = &self.names;
            return Err(format!("no line names the columns, and its rows have {width} cells; check --delimiter, or add a header like {names:?}").into());
        }
        tell(
            "note: no line names the columns, so they are taken in the order of the training file",
        );
        Sheet::new(names, rows)
    }

    /// Where `sheet` has the column that was at `place` in training.
    pub fn locate(&self, sheet: &Sheet, place: usize) -> Result<Option<usize>> {
        match self.names.get(place) {
            Some(_) if sheet.names == self.names => Ok(Some(place)),
            Some(name) => sheet.find(name),
            None => Err("columns.json is damaged".into()),
        }
    }

    /// Where `sheet` has each of the `schema`'s columns.
    pub fn fields(&self, sheet: &Sheet, schema: &Schema) -> Result<Fields> {
        let place = |(index, column): (usize, &Column)| {
            let name = column.name();
            // The place in training tells apart columns that share a name, such as `a` and `a (2)`.
            let is_same = |placed: &&PlacedColumn| {
                let base = placed.name.trim();
                name == base
                    || (2..=self.names.len()).any(|copy| name == format!("{base} ({copy})"))
            };
            let found = match self.columns.get(index).filter(is_same) {
                Some(placed) => self.locate(sheet, placed.place)?,
                None => sheet.find(name)?,
            };
            Ok(found
                .ok_or_else(|| format!("no column is called {name:?}, which the model needs"))?)
        };
        let places = schema.columns().iter().enumerate().map(place);
        Ok(Fields::of_schema(schema, places.collect::<Result<_>>()?))
    }
}
