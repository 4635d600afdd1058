//! How a file's columns become a model's. `fit_csv` saves this as `columns.json`.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use ndarray::Array2;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::index;
use robust_linear::Error;
use serde::{Deserialize, Serialize};

use super::{Result, Row, Sheet, Word, flag, folded, number, unquoted, warn};

/// Rows are held densely, and this many take 4 GB.
const MAX_CELLS: usize = 1 << 29;
const SHORT_ROW: &str = "is absent, so the row's other cells may have shifted";

/// A row's cells of a kind that training never saw, or else why it cannot be read. Its values are
/// then all 0.
pub type Reading = std::result::Result<Vec<String>, String>;

#[derive(Serialize, Deserialize)]
pub struct Schema {
    pub model: Kind,
    /// The radius that the model was trained for.
    pub eps: f64,
    /// Every column of the training file, in order.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The label's place among those.
    pub label: usize,
    /// The cells that mean "missing", in any letter case.
    pub missing: Vec<String>,
    pub columns: Vec<Column>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Linear,
    Additive,
    Multiclass,
    PairwiseLinear,
    PairwiseAdditive,
    Piecewise,
    Trees,
    PairwiseTrees,
}

/// A column that the model uses. It becomes one number or a 0/1 column for each category, and then
/// a 0/1 column for "missing" if it `has_missing` cells.
#[derive(Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// Among the schema's `names`.
    pub place: usize,
    /// In rising order. Empty for a column of numbers.
    pub categories: Vec<Word>,
    /// Stands in for a missing number.
    pub median: f64,
    pub has_missing: bool,
    /// Whether it is a number that may be spelled `True` or `False` too.
    #[serde(default)]
    pub is_flag: bool,
    /// The cells that are categories here, although they mean "missing" elsewhere.
    #[serde(default)]
    pub not_missing: Vec<String>,
    /// Evenly spaced cells of the sorted column. Reasons compare a row with these.
    pub quantiles: Vec<Cell>,
}

#[derive(Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Cell {
    Missing,
    Number(f64),
    Category(Word),
}

impl Cell {
    pub fn is_missing(text: &str, missing: &[String]) -> bool {
        missing.iter().any(|mark| mark.eq_ignore_ascii_case(text))
    }
}

/// The cells that mean "missing", and those of them that do not where they could be a category.
pub struct Marks<'a> {
    pub missing: &'a [String],
    pub not_missing: &'a [String],
}

impl Marks<'_> {
    pub fn is_missing(&self, text: &str) -> bool {
        Cell::is_missing(text, self.missing) && !Cell::is_missing(text, self.not_missing)
    }
}

impl Column {
    pub fn width(&self) -> usize {
        self.categories.len().max(1) + usize::from(self.has_missing)
    }

    /// The cell with this `text`, which `is_category` unless it is missing.
    pub fn read(
        &self,
        text: &str,
        is_category: bool,
        missing: &[String],
        decimal_comma: bool,
    ) -> std::result::Result<Cell, &'static str> {
        let marks = Marks { missing, not_missing: &self.not_missing };
        let text = if is_category { text } else { unquoted(text) };
        match number(text, decimal_comma)
            .or_else(|| flag(text, decimal_comma).filter(|_| self.is_flag))
        {
            _ if marks.is_missing(text) => Ok(Cell::Missing),
            _ if is_category => Ok(Cell::Category(Word::new(text, decimal_comma))),
            Some(value) => Ok(Cell::Number(value)),
            None if text.starts_with('\'') => {
                Err("starts with a single quote, which no number does")
            }
            None if number(text, !decimal_comma).is_none() => Err("is not a plain finite number"),
            None if decimal_comma => Err("has a point, although --decimal-comma is set"),
            None => Err("has a comma, which needs --decimal-comma if it is the decimal mark"),
        }
    }

    /// Appends the `cell`'s values. Returns what is new about it, if anything.
    pub fn encode(&self, cell: &Cell, values: &mut Vec<f64>) -> Option<&'static str> {
        let mut surprise = None;
        match cell {
            Cell::Number(value) => values.push(*value),
            Cell::Missing if self.categories.is_empty() => values.push(self.median),
            Cell::Missing => values.extend(self.categories.iter().map(|_| 0.0)),
            Cell::Category(word) => {
                let level = self.categories.binary_search(word).ok();
                values.extend((0..self.categories.len()).map(|own| f64::from(level == Some(own))));
                surprise = level.is_none().then_some("is a category that training never saw");
            }
        }
        match (self.has_missing, *cell == Cell::Missing) {
            (true, is_missing) => values.push(is_missing.into()),
            (false, true) => {
                surprise = Some("is a missing cell, and training had none in this column")
            }
            (false, false) => {}
        }
        surprise
    }
}

impl Schema {
    /// Each column with its span among the model's.
    pub fn spans(&self) -> impl Iterator<Item = (&Column, Range<usize>)> {
        self.columns.iter().scan(0, |end, column| {
            *end += column.width();
            Some((column, *end - column.width()..*end))
        })
    }

    pub fn width(&self) -> usize {
        self.columns.iter().map(Column::width).sum()
    }

    /// The sum of each column's `contributions`, which are those of the model's columns.
    pub fn by_column(&self, contributions: &[(usize, f64)]) -> Vec<f64> {
        let mut all = vec![0.0; self.width()];
        contributions.iter().for_each(|&(column, share)| all[column] = share);
        self.spans().map(|(_, span)| all[span].iter().sum()).collect()
    }

    /// Rows that have each column's usual values, though in no real combination.
    pub fn background(&self) -> Result<Array2<f64>> {
        let n_rows = self.columns.iter().map(|column| column.quantiles.len()).min().unwrap_or(0);
        // Left in order, all columns would rise together, which rules would take for real.
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let orders =
            Vec::from_iter(self.columns.iter().map(|_| index::sample(&mut rng, n_rows, n_rows)));
        let mut values = Vec::new();
        for row in 0..n_rows {
            for (column, order) in self.columns.iter().zip(&orders) {
                column.encode(&column.quantiles[order.index(row)], &mut values);
            }
        }
        Ok(Array2::from_shape_vec((n_rows, self.width()), values)?)
    }

    /// Another file's `rows` under their names. It may go without a header if the training file
    /// did.
    pub fn sheet(&self, rows: Vec<Row>) -> Result<Sheet> {
        let wanted: HashSet<String> =
            self.columns.iter().map(|column| folded(unquoted(&column.name))).collect();
        let names_most = |row: &Row| {
            2 * row.cells.iter().filter(|cell| wanted.contains(&folded(unquoted(cell)))).count()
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
        eprintln!(
            "note: no line names the columns, so they are taken in the order of the training file"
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

    /// Where `sheet` has each of the `columns`.
    pub fn places(&self, sheet: &Sheet) -> Result<Vec<usize>> {
        let place = |column: &Column| {
            let lacking =
                || format!("no column is called {:?}, which the model needs", column.name);
            Ok(self.locate(sheet, column.place)?.ok_or_else(lacking)?)
        };
        self.columns.iter().map(place).collect()
    }

    /// The model's rows, and what there is to say of each. It warns of the surprises.
    pub fn encode(
        &self,
        sheet: &Sheet,
        decimal_comma: bool,
    ) -> Result<(Array2<f64>, Vec<Reading>)> {
        let (places, shape) = (self.places(sheet)?, (sheet.rows.len(), self.width()));
        check_cells(shape)?;
        let (mut values, mut readings) = (Vec::new(), Vec::new());
        let mut warnings = BTreeMap::new();
        for row in &sheet.rows {
            // It may have been cut off, or have lost an earlier cell.
            let is_short = row.cells.len() < sheet.names.len() && row.extent() > 0;
            let read = |(column, &place): (&Column, &usize)| {
                if is_short && place >= row.cells.len() {
                    return Err(sheet.complain_of_width(row));
                }
                let cell = column.read(
                    row.cell(place),
                    !column.categories.is_empty(),
                    &self.missing,
                    decimal_comma,
                );
                cell.map_err(|problem| sheet.complain(row, place, problem))
            };
            let cells: std::result::Result<Vec<Cell>, String> =
                self.columns.iter().zip(&places).map(read).collect();
            let mut surprises = Vec::new();
            for ((column, &place), cell) in
                self.columns.iter().zip(&places).zip(cells.iter().flatten())
            {
                if let Some(surprise) = column.encode(cell, &mut values) {
                    surprises.push(format!("{} {:?} {surprise}", column.name, row.cell(place)));
                    warnings.entry((place, surprise)).or_insert((row, 0)).1 += 1;
                }
            }
            if is_short && cells.is_ok() {
                let last = sheet.names.len() - 1;
                surprises.push(format!("{} {SHORT_ROW}", sheet.names[last]));
                warnings.entry((last, SHORT_ROW)).or_insert((row, 0)).1 += 1;
            }
            readings.push(cells.map(|_| surprises));
            values.resize(readings.len() * shape.1, 0.0);
        }
        for ((place, surprise), (first, count)) in warnings {
            warn(&sheet.complain(first, place, surprise), count);
        }
        Ok((Array2::from_shape_vec(shape, values)?, readings))
    }

    /// A library's `error` in the file's own terms, given the line of each row.
    pub fn describe(&self, error: Error, lines: &[usize]) -> String {
        let name = |column| {
            self.spans().find(|(_, span)| span.contains(&column)).map(|(own, _)| &*own.name)
        };
        describe_error(error, lines, name)
    }
}

/// Refuses a table of this many rows and columns if it would be too large to hold.
pub fn check_cells((rows, columns): (usize, usize)) -> Result<()> {
    if rows.saturating_mul(columns) > MAX_CELLS {
        return Err(format!("{rows} rows of {columns} numbers pass the limit of {MAX_CELLS} in all; use fewer rows or categories").into());
    }
    Ok(())
}

/// A library's `error` with the line of its row, and the `name` of its column in the file.
pub fn describe_error<'a>(
    error: Error,
    lines: &[usize],
    name: impl Fn(usize) -> Option<&'a str>,
) -> String {
    let (row, column, problem) = match error {
        Error::OutOfRange { row, column, value, low, high, .. } => {
            (row, column, format!("{value} is outside its range of {low} to {high}"))
        }
        Error::NotWhole { row, column, value, .. } => {
            (row, column, format!("{value} is not a whole number"))
        }
        Error::TwoLevels { row, columns: [_, column], .. } => {
            (row, column, "is a second 1 in its category".into())
        }
        Error::Overflow { row: Some(row), .. } => {
            return format!("line {} has a number that is too large for the model", lines[row]);
        }
        error => return error.to_string(),
    };
    let name = name(column).unwrap_or_default();
    format!("line {} ({name}): {problem}, so the attacker's rules do not cover it", lines[row])
}
