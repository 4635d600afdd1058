//! Writes CSV files in which no cell of a user's table can run as a spreadsheet formula.

use std::io::{Error, Result, Write};

use csv::{QuoteStyle, WriterBuilder};

use super::{fold_case, is_number};

/// Characters at which a spreadsheet may split a line, whatever the file's delimiter and quoting.
const SPREADSHEET_SEPARATORS: [char; 4] = [',', ';', '\t', '\n'];
/// Longer text is not tested for being a number, which keeps escaping linear in the cell's length.
const MAX_NUMBER_LENGTH: usize = 400;

pub struct CsvWriter<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    delimiter: char,
}

impl<'a> CsvWriter<'a> {
    /// Writes to `file` with the input's `delimiter` (if that is ASCII), so that the spreadsheet
    /// that produced the input can open the output.
    pub fn new(file: &'a mut dyn Write, delimiter: char) -> Self {
        let delimiter = if delimiter.is_ascii() { delimiter } else { ',' };
        let mut builder = WriterBuilder::new();
        builder.delimiter(delimiter as u8).quote_style(QuoteStyle::NonNumeric);
        Self { writer: builder.from_writer(file), delimiter }
    }

    pub fn write_row(&mut self, cells: &[String]) -> Result<()> {
        let escaped = cells.iter().map(|cell| escape_formulas(cell, self.delimiter));
        self.writer.write_record(escaped).map_err(io_error)
    }

    /// Whether `cell` is written with an added apostrophe.
    pub fn escapes(&self, cell: &str) -> bool {
        escape_formulas(cell, self.delimiter) != cell
    }

    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush()
    }
}

/// Converts a CSV error and keeps its I/O error kind, so that the caller can detect a closed pipe.
/// The `csv` crate's own conversion loses the kind.
fn io_error(error: csv::Error) -> Error {
    match error.kind() {
        csv::ErrorKind::Io(inner) => Error::new(inner.kind(), error),
        _ => error.into(),
    }
}

/// Prevents CSV formula injection: puts an apostrophe before each part of `cell` that a spreadsheet
/// could run as a formula. Quoting protects only against splits at the file's own `delimiter`, so
/// the text after any other separator is checked too.
fn escape_formulas(cell: &str, delimiter: char) -> String {
    // A lone dash, which often stands for "none", and a signed infinity are not formulas.
    if ["-", "+"].contains(&cell.trim()) || cell.trim().parse::<f64>().is_ok() {
        return cell.into();
    }
    let is_separator =
        |character: char| SPREADSHEET_SEPARATORS.contains(&character) && character != delimiter;
    let mut rest = cell;
    let escape_part = |part: &str| {
        let is_padding = |character: char| {
            character.is_whitespace() || character.is_control() || character == '"'
        };
        // A signed number needs no apostrophe. The spreadsheet might not split after this part, so
        // test `rest`, which runs from this part to the end of the cell.
        let is_plain_number = rest.len() <= MAX_NUMBER_LENGTH && is_number(rest.trim_start());
        rest = &rest[part.len()..];
        let trimmed = fold_case(part.trim_start_matches(is_padding));
        if trimmed.starts_with(['=', '+', '-', '@']) && !is_plain_number {
            format!("'{part}")
        } else {
            part.into()
        }
    };
    cell.split_inclusive(is_separator).map(escape_part).collect()
}

/// Formats `value` truncated towards zero to six significant digits, so that a radius is never
/// overstated and a score keeps its sign.
pub fn truncated(value: f64) -> String {
    let scientific = format!("{:e}", value.abs());
    // `digits` is text such as `1.23456789`, and `.7` keeps its first seven characters.
    let shortened = scientific
        .split_once('e')
        .and_then(|(digits, exponent)| format!("{digits:.7}e{exponent}").parse().ok());
    match shortened.map_or(value, |magnitude: f64| magnitude.copysign(value)) {
        number if (1e-4..1e15).contains(&number.abs()) || number == 0.0 => number.to_string(),
        number => format!("{number:e}"),
    }
}
