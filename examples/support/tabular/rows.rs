//! Splits the text of a CSV file into rows and cells.
//!
//! The `csv` crate's reader is not used, because it ignores an opening quote after a space, and
//! reads the whole rest of the file as one cell after an unclosed quote.

use std::borrow::Cow;

use csv::StringRecord;

/// One row of a CSV file.
pub struct Row {
    /// The line on which the row starts, counted from 1.
    pub line: usize,
    /// The cells, without their quotes but with any surrounding spaces.
    pub cells: StringRecord,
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

/// Splits text into rows, and skips blank lines. Lines must end in `\n`.
pub struct RowSplitter<'a> {
    /// The text that is not split yet. Once the rows have run out, any text that is left starts
    /// with a row that has an unclosed quote.
    pub text: &'a str,
    /// The number of the line on which `text` starts.
    pub line: usize,
    pub delimiter: char,
}

impl Iterator for RowSplitter<'_> {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        while !self.text.is_empty() {
            let first_line = self.text.split('\n').next().unwrap_or_default();
            let is_blank = first_line.trim().is_empty() && !first_line.contains(self.delimiter);
            let row = self.take_row(first_line.len())?;
            if !is_blank {
                return Some(row);
            }
        }
        None
    }
}

impl RowSplitter<'_> {
    /// Removes the first row from the text, unless it has an unclosed quote. `length` is an
    /// estimate of its bytes.
    fn take_row(&mut self, length: usize) -> Option<Row> {
        let (mut text, mut cells) = (self.text, StringRecord::with_capacity(length, 0));
        loop {
            let (cell, rest) = first_cell(text, self.delimiter)?;
            cells.push_field(&cell);
            let mut after = rest.chars();
            let ends_row = after.next() != Some(self.delimiter);
            text = after.as_str();
            if ends_row {
                let line = self.line;
                (self.text, self.line) = (text, line + 1 + cells.as_slice().matches('\n').count());
                return Some(Row { line, cells });
            }
        }
    }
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
