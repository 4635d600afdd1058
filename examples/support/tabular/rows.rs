//! A CSV file as rows of text.
//!
//! The `csv` crate does not see a quote after a space, and lets an unclosed one swallow the rest of
//! the file. So cells are split here.

use std::borrow::Cow;
use std::path::Path;

use csv::StringRecord;

use super::{Result, is_number, tell};

/// In order of preference. A comma comes last because it also turns up inside numbers and names.
const DELIMITERS: [char; 4] = ['\t', ';', '|', ','];

#[derive(clap::Args)]
pub struct Dialect {
    /// One character, or `tab` [default: whichever of tab ; | , splits most rows].
    #[arg(long, value_parser = parse_delimiter, help_heading = "File")]
    delimiter: Option<char>,
    /// Numbers are written 0,5 in place of 0.5.
    #[arg(long, help_heading = "File")]
    pub decimal_comma: bool,
    /// A number such as 77.516 has a decimal point, and is not 77516.
    #[arg(long, conflicts_with = "decimal_comma", help_heading = "File")]
    decimal_point: bool,
}

pub struct Row {
    /// Counted from 1, as editors do.
    pub line: usize,
    /// With any spaces around them.
    pub cells: StringRecord,
}

/// A file's rows, but for blank lines, up to the last that has a cell which is not empty.
pub struct Text {
    pub rows: Vec<Row>,
    #[allow(dead_code, reason = "only `score_csv` writes a table")]
    pub delimiter: char,
}

impl Text {
    /// The rows that are not empty.
    #[allow(dead_code, reason = "`score_csv` keeps the others too")]
    pub fn filled_rows(mut self) -> Vec<Row> {
        self.rows.retain(|row| row.extent() > 0);
        self.rows
    }
}

impl Row {
    /// Without the spaces around it. Cells past the row's end are empty.
    pub fn cell(&self, column: usize) -> &str {
        self.untrimmed_cell(column).trim()
    }

    pub fn untrimmed_cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    pub fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| !self.cell(column).is_empty())
    }

    /// The number of cells up to the last that is not empty.
    pub fn extent(&self) -> usize {
        self.filled().last().map_or(0, |last| last + 1)
    }
}

impl Dialect {
    pub fn read(&self, path: &Path) -> Result<Text> {
        let text = std::fs::read_to_string(path).map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidData => {
                "the file is not UTF-8 text; save it as \"CSV UTF-8\"".to_owned()
            }
            _ => error.to_string(),
        })?;
        self.parse(&text)
    }

    pub fn parse(&self, text: &str) -> Result<Text> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let splits_most_rows = |&delimiter: &char| {
            let first_rows = split(&text, delimiter).map_while(Result::ok);
            // Such a row has commas between its cells, and this delimiter only inside quotes.
            let is_cut_in_quotes = |row: &Row| {
                let first = row.cell(0);
                first.contains(",\"") && first.matches('"').count() % 2 == 1
            };
            let width = |row: Row| if is_cut_in_quotes(&row) { 1 } else { row.extent() };
            let widths = first_rows.map(width).filter(|&width| width > 0);
            let widths: Vec<usize> = widths.take(50).collect();
            2 * widths.iter().filter(|&&width| width > 1).count() > widths.len()
        };
        let delimiter = self.delimiter.or_else(|| DELIMITERS.into_iter().find(splits_most_rows));
        let mut rows: Vec<Row> =
            split(&text, delimiter.unwrap_or(DELIMITERS[0])).collect::<Result<_>>()?;
        if let Some(row) = rows.iter().find(|row| row.cells.as_slice().contains('\n')) {
            tell(format!("note: a quoted cell on line {} goes on over later lines", row.line));
        }
        // Where a point separates thousands, a comma does not separate cells.
        if delimiter != Some(',')
            && !self.decimal_comma
            && !self.decimal_point
            && let Some((line, cell)) = doubtful_point(&rows)
        {
            return Err(format!(
                "line {line}: the point in {cell:?} may be decimal or separate thousands; pass --decimal-point, or else remove the points"
            )
            .into());
        }
        let last = rows.iter().rposition(|row| row.extent() > 0).ok_or("the file has no rows")?;
        rows.truncate(last + 1);
        Ok(Text { rows, delimiter: delimiter.unwrap_or(',') })
    }
}

/// The first number that has a point, and its line, if every such point could separate thousands.
fn doubtful_point(rows: &[Row]) -> Option<(usize, &str)> {
    let could_be_thousands = |cell: &str| {
        let groups = cell.trim_start_matches(['+', '-', '−']).split_once('.');
        groups.is_some_and(|(high, low)| {
            (1..=3).contains(&high.len()) && !high.starts_with('0') && low.len() == 3
        })
    };
    let cells = rows.iter().flat_map(|row| row.cells.iter().map(|cell| (row.line, cell.trim())));
    let mut pointed = cells.filter(|(_, cell)| cell.contains('.') && is_number(cell)).peekable();
    let first = *pointed.peek()?;
    pointed.all(|(_, cell)| could_be_thousands(cell)).then_some(first)
}

fn parse_delimiter(text: &str) -> std::result::Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "give one character, or `tab`"),
    }
}

/// The rows, but for blank lines. Nothing after an error has a meaning.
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

/// The first cell without its quotes, and the text from its end on. `None` if it has no end.
fn first_cell(text: &str, delimiter: char) -> Option<(Cow<'_, str>, &str)> {
    let end_of = |text: &str| text.find([delimiter, '\n']).unwrap_or(text.len());
    let is_padding = |letter: char| letter.is_whitespace() && ![delimiter, '\n'].contains(&letter);
    let Some(inner) = text.trim_start_matches(is_padding).strip_prefix('"') else {
        let (cell, rest) = text.split_at(end_of(text));
        return Some((cell.into(), rest));
    };
    let mut length = inner.find('"')?;
    while inner[length + 1..].starts_with('"') {
        length += 2 + inner[length + 2..].find('"')?;
    }
    let (quoted, after) = (&inner[..length], &inner[length + 1..]);
    let (tail, rest) = after.split_at(end_of(after));
    // A quote on a later line that does not end its cell belongs to another one.
    let is_closed = tail.trim().is_empty() || !quoted.contains('\n');
    is_closed.then(|| ((quoted.replace("\"\"", "\"") + tail.trim_end()).into(), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_doubtful_unless_some_number_shows_it_to_be_decimal() {
        let doubtful_line = |last: &str| {
            let text = format!("pay;St. Louis\n950;yes\n-77.516;no\n{last};no");
            let rows: Vec<Row> = split(&text, ';').collect::<Result<_>>().unwrap();
            doubtful_point(&rows).map(|(line, _)| line)
        };
        for last in ["2.174", "12", "n.a."] {
            assert_eq!(doubtful_line(last), Some(3), "{last}");
        }
        for last in ["2.5", "0.174", ".174", "2.1745", "2174.000"] {
            assert_eq!(doubtful_line(last), None, "{last}");
        }
    }
}
