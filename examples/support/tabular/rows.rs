//! Parses a CSV file into rows of text, and detects its delimiter.
//!
//! The `csv` crate's reader is not used, because it ignores an opening quote after a space, and
//! reads the whole rest of the file as one cell after an unclosed quote.

use std::borrow::Cow;
use std::path::Path;

use csv::StringRecord;

use super::{Result, is_number, print_stderr};

/// The delimiters to try, in order. The comma is last because it also occurs in numbers and names.
const DELIMITERS: [char; 4] = ['\t', ';', '|', ','];

/// Command-line options for the file's delimiter and decimal mark.
#[derive(clap::Args, Default)]
pub struct Dialect {
    /// The cell separator: one character, or `tab` [default: detected among tab ; | and ,].
    #[arg(long, value_parser = parse_delimiter, help_heading = "File")]
    delimiter: Option<char>,
    /// Numbers use a decimal comma: 0,5 instead of 0.5.
    #[arg(long, help_heading = "File")]
    pub decimal_comma: bool,
    /// The point in a number such as 77.516 is a decimal point, not a thousands separator.
    #[arg(long, conflicts_with = "decimal_comma", help_heading = "File")]
    decimal_point: bool,
}

/// One row of a CSV file.
pub struct Row {
    /// The line on which the row starts, counted from 1.
    pub line: usize,
    /// The cells, without their quotes but with any surrounding spaces.
    pub cells: StringRecord,
}

/// A parsed file. Blank lines and trailing rows of empty cells are left out.
pub struct ParsedCsv {
    pub rows: Vec<Row>,
    #[allow(dead_code, reason = "only `score_csv` writes a table")]
    pub delimiter: char,
}

impl ParsedCsv {
    /// Returns the rows that have at least one non-empty cell.
    #[allow(dead_code, reason = "`score_csv` keeps the empty rows too")]
    pub fn non_empty_rows(mut self) -> Vec<Row> {
        self.rows.retain(|row| row.used_width() > 0);
        self.rows
    }
}

impl Row {
    /// Returns a cell without its surrounding spaces, or `""` if the row ends before `column`.
    pub fn cell(&self, column: usize) -> &str {
        self.untrimmed_cell(column).trim()
    }

    pub fn untrimmed_cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    pub fn non_empty_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| !self.cell(column).is_empty())
    }

    /// Returns the number of cells, not counting empty ones at the end.
    pub fn used_width(&self) -> usize {
        self.non_empty_columns().last().map_or(0, |last| last + 1)
    }
}

impl Dialect {
    /// Reads and parses the file at `path`.
    pub fn read(&self, path: &Path) -> Result<ParsedCsv> {
        let text = std::fs::read_to_string(path).map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidData => {
                "the file is not UTF-8 text; save it as \"CSV UTF-8\"".to_owned()
            }
            _ => error.to_string(),
        })?;
        self.parse(&text)
    }

    /// Parses the text of a file. Without `--delimiter`, the delimiter is the first of `DELIMITERS`
    /// that splits most of the first 50 non-empty rows into several cells.
    pub fn parse(&self, text: &str) -> Result<ParsedCsv> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let splits_most_rows = |&delimiter: &char| {
            let first_rows = split(&text, delimiter).map_while(Result::ok);
            // A comma-separated row such as `1,"a;b"` would be split at `;` into `1,"a` and `b"`.
            // Such a split inside quotes does not count.
            let is_cut_in_quotes = |row: &Row| {
                let first = row.cell(0);
                first.contains(",\"") && first.matches('"').count() % 2 == 1
            };
            let width = |row: Row| if is_cut_in_quotes(&row) { 1 } else { row.used_width() };
            let widths = first_rows.map(width).filter(|&width| width > 0);
            let widths: Vec<usize> = widths.take(50).collect();
            2 * widths.iter().filter(|&&width| width > 1).count() > widths.len()
        };
        let delimiter = self.delimiter.or_else(|| DELIMITERS.into_iter().find(splits_most_rows));
        // A file with no delimiter has one column. Split it at tabs, so that its commas stay in
        // their cells.
        let mut rows: Vec<Row> =
            split(&text, delimiter.unwrap_or(DELIMITERS[0])).collect::<Result<_>>()?;
        if let Some(row) = rows.iter().find(|row| row.cells.as_slice().contains('\n')) {
            print_stderr(format!("note: a quoted cell on line {} spans several lines", row.line));
        }
        // Locales that use a point as the thousands separator do not use a comma as the delimiter,
        // so a comma-separated file needs no check.
        if delimiter != Some(',')
            && !self.decimal_comma
            && !self.decimal_point
            && let Some((line, cell)) = ambiguous_point(&rows)
        {
            return Err(format!(
                "line {line}: the point in {cell:?} may be decimal or separate thousands; pass --decimal-point, or else remove the points"
            )
            .into());
        }
        let last =
            rows.iter().rposition(|row| row.used_width() > 0).ok_or("the file has no rows")?;
        rows.truncate(last + 1);
        Ok(ParsedCsv { rows, delimiter: delimiter.unwrap_or(',') })
    }
}

/// If every point in the file's numbers could be a thousands separator (as in `77.516`), returns
/// the line and the text of the first number with a point.
fn ambiguous_point(rows: &[Row]) -> Option<(usize, &str)> {
    let could_be_thousands = |cell: &str| {
        let around_point = cell.trim_start_matches(['+', '-', '−']).split_once('.');
        around_point.is_some_and(|(before, after)| {
            (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3
        })
    };
    let cells = rows.iter().flat_map(|row| row.cells.iter().map(|cell| (row.line, cell.trim())));
    let mut with_point = cells.filter(|(_, cell)| cell.contains('.') && is_number(cell)).peekable();
    let first = *with_point.peek()?;
    with_point.all(|(_, cell)| could_be_thousands(cell)).then_some(first)
}

fn parse_delimiter(text: &str) -> std::result::Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "give one character, or `tab`"),
    }
}

/// Splits `text` into rows, skipping blank lines. The caller must stop at the first error.
fn split(mut text: &str, delimiter: char) -> impl Iterator<Item = Result<Row>> {
    let mut line = 1;
    let mut next_row = move |text: &mut &str| {
        let mut row = Row { line, cells: StringRecord::new() };
        loop {
            let Some((cell, rest)) = first_cell(text, delimiter) else {
                return Err(format!(
                    "line {line} opens a quote (\") that is not closed at the end of a cell"
                )
                .into());
            };
            row.cells.push_field(&cell);
            line += cell.matches('\n').count();
            let mut after = rest.chars();
            let ends_row = after.next() != Some(delimiter);
            *text = after.as_str();
            if ends_row {
                line += 1;
                return Ok(row);
            }
        }
    };
    std::iter::from_fn(move || {
        while !text.is_empty() {
            let first_line = text.split('\n').next().unwrap_or_default();
            let is_blank = first_line.trim().is_empty() && !first_line.contains(delimiter);
            let row = next_row(&mut text);
            if !is_blank {
                return Some(row);
            }
        }
        None
    })
}

/// Returns the first cell of `text` without its quotes, and the remaining text, which starts with
/// the delimiter or line break. Returns `None` if the cell's quote is never closed.
fn first_cell(text: &str, delimiter: char) -> Option<(Cow<'_, str>, &str)> {
    let end_of = |text: &str| text.find([delimiter, '\n']).unwrap_or(text.len());
    let is_padding =
        |character: char| character.is_whitespace() && ![delimiter, '\n'].contains(&character);
    let Some(inner) = text.trim_start_matches(is_padding).strip_prefix('"') else {
        let (cell, rest) = text.split_at(end_of(text));
        return Some((cell.into(), rest));
    };
    // Find the closing quote. A doubled quote stands for a literal one, and is skipped.
    let mut length = inner.find('"')?;
    while inner[length + 1..].starts_with('"') {
        length += 2 + inner[length + 2..].find('"')?;
    }
    let (quoted, after) = (&inner[..length], &inner[length + 1..]);
    let (tail, rest) = after.split_at(end_of(after));
    // A quote on a later line with more text after it is taken to open another cell, which leaves
    // the first cell's quote unclosed.
    let is_closed = tail.trim().is_empty() || !quoted.contains('\n');
    is_closed.then(|| ((quoted.replace("\"\"", "\"") + tail.trim_end()).into(), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_ambiguous_unless_some_number_shows_it_to_be_decimal() {
        let ambiguous_line = |last: &str| {
            let text = format!("pay;St. Louis\n950;yes\n-77.516;no\n{last};no");
            let rows: Vec<Row> = split(&text, ';').collect::<Result<_>>().unwrap();
            ambiguous_point(&rows).map(|(line, _)| line)
        };
        for last in ["2.174", "12", "n.a."] {
            assert_eq!(ambiguous_line(last), Some(3), "{last}");
        }
        for last in ["2.5", "0.174", ".174", "2.1745", "2174.000"] {
            assert_eq!(ambiguous_line(last), None, "{last}");
        }
    }
}
