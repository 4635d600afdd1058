//! Reads a CSV file, either whole or in batches of rows, and detects its delimiter.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use super::rows::{Row, RowSplitter};
use super::{Result, is_number, print_stderr, progress};

/// A batch has at least this many bytes and this many lines, unless the file ends first.
const MIN_BATCH_BYTES: usize = 1 << 18;
const MIN_BATCH_LINES: usize = 256;
/// The maximum length of a row, in bytes.
const MAX_ROW_BYTES: usize = 1 << 28;
/// The maximum number of cells in a file that is read whole.
const MAX_CELLS: usize = 1 << 28;
/// Roughly the memory that a whole run takes for each row, each cell and each byte of its table.
const MEMORY_PER_ROW: usize = 600;
const MEMORY_PER_CELL: usize = 60;
const MEMORY_PER_BYTE: usize = 2;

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

impl Dialect {
    /// Opens the file at `path`, to read it in batches.
    pub fn open(&self, path: &Path) -> Result<RowBatches<BufReader<File>>> {
        Ok(self.batches(BufReader::new(File::open(path)?)))
    }

    /// Reads all rows of the file at `path` that have a non-empty cell.
    pub fn read(&self, path: &Path) -> Result<ParsedCsv> {
        progress::step(format!("reading {}", path.display()));
        self.open(path)?.read_all()
    }

    /// Like [`read`](Self::read), for the `text` of a file.
    #[cfg(test)]
    pub fn parse(&self, text: &str) -> Result<ParsedCsv> {
        self.batches(text.as_bytes()).read_all()
    }

    fn batches<R>(&self, input: R) -> RowBatches<R> {
        let is_point_settled = self.decimal_comma || self.decimal_point;
        RowBatches {
            input,
            delimiter: self.delimiter,
            unparsed: String::new(),
            line: 1,
            empty_rows: Vec::new(),
            point: if is_point_settled { Point::Settled } else { Point::NotSeen },
            has_multiline_cell: false,
            has_rows: false,
            is_finished: false,
        }
    }
}

/// A whole file, without its empty rows.
pub struct ParsedCsv {
    pub rows: Vec<Row>,
    #[allow(dead_code, reason = "only `audit_csv` writes such a table again")]
    pub delimiter: char,
}

/// What the numbers so far show about the meaning of a point.
#[derive(Debug, PartialEq)]
enum Point {
    NotSeen,
    /// Every point could be a thousands separator, as in `77.516`. This is the first such number.
    Ambiguous {
        line: usize,
        cell: String,
    },
    Settled,
}

/// The rows of a file, in batches. Blank lines, and rows of empty cells at the end, are left out.
pub struct RowBatches<R> {
    input: R,
    /// `None` until it is detected, and for a file with a single column.
    delimiter: Option<char>,
    /// Text that was read, but does not yet hold a whole row.
    unparsed: String,
    /// The number of the line on which `unparsed` starts.
    line: usize,
    /// The line and the number of cells of each empty row since the last row with content.
    empty_rows: Vec<(usize, usize)>,
    point: Point,
    has_multiline_cell: bool,
    has_rows: bool,
    is_finished: bool,
}

impl<R: BufRead> RowBatches<R> {
    /// The delimiter, which is known after the first batch.
    pub fn delimiter(&self) -> char {
        self.delimiter.unwrap_or(',')
    }

    /// Returns the next rows, or an empty list at the end of the file. A file with no rows at all is
    /// an error.
    pub fn next_batch(&mut self) -> Result<Vec<Row>> {
        let mut batch = Vec::new();
        while batch.is_empty() && !self.is_finished {
            self.read_text()?;
            for row in self.split_text()? {
                if row.used_width() == 0 {
                    self.empty_rows.push((row.line, row.cells.len()));
                    continue;
                }
                self.inspect(&row);
                let empty_row = |(line, width)| Row { line, cells: vec![""; width].into() };
                batch.extend(self.empty_rows.drain(..).map(empty_row).chain([row]));
            }
        }
        self.has_rows |= !batch.is_empty();
        match &self.point {
            Point::Ambiguous { line, cell } if self.is_finished => Err(format!(
                "line {line}: the point in {cell:?} may be decimal or separate thousands; pass --decimal-point, or else remove the points"
            )
            .into()),
            _ if !self.has_rows => Err("the file has no rows".into()),
            _ => Ok(batch),
        }
    }

    fn read_all(mut self) -> Result<ParsedCsv> {
        let (mut rows, mut n_cells, mut n_bytes) = (Vec::new(), 0, 0);
        while let batch = self.next_batch()?
            && !batch.is_empty()
        {
            for row in batch.into_iter().filter(|row| row.used_width() > 0) {
                n_cells += row.cells.len();
                n_bytes += row.cells.as_slice().len();
                rows.push(row);
            }
            check_size(rows.len(), n_cells, n_bytes)?;
        }
        Ok(ParsedCsv { rows, delimiter: self.delimiter() })
    }

    /// Appends the lines of one batch to `unparsed`. If a quote is still open, the text is at least
    /// doubled, so that the total work stays linear.
    fn read_text(&mut self) -> Result<()> {
        let (mut text, mut n_lines) = (String::new(), 0);
        let min_bytes = MIN_BATCH_BYTES.max(self.unparsed.len());
        while !self.is_finished && (text.len() < min_bytes || n_lines < MIN_BATCH_LINES) {
            let read = self.input.by_ref().take(MAX_ROW_BYTES as u64).read_line(&mut text);
            let length = read.map_err(|error| match error.kind() {
                ErrorKind::InvalidData => {
                    "the file is not UTF-8 text; save it as \"CSV UTF-8\"".into()
                }
                _ => error.to_string(),
            })?;
            if length == MAX_ROW_BYTES {
                return Err(format!("a line is longer than {MAX_ROW_BYTES} bytes").into());
            }
            (self.is_finished, n_lines) = (length == 0, n_lines + 1);
        }
        let is_start = self.line == 1 && self.unparsed.is_empty();
        let text = if is_start { text.trim_start_matches('\u{feff}') } else { &text };
        self.unparsed += &text.replace("\r\n", "\n").replace('\r', "\n");
        Ok(())
    }

    /// Removes the complete rows from `unparsed`.
    fn split_text(&mut self) -> Result<Vec<Row>> {
        if !self.has_rows {
            self.delimiter = self.delimiter.or_else(|| detect_delimiter(&self.unparsed));
        }
        // A file with no delimiter has one column. Split it at tabs, so that its commas stay in
        // their cells.
        let delimiter = self.delimiter.unwrap_or(DELIMITERS[0]);
        let mut splitter = RowSplitter { text: &self.unparsed, line: self.line, delimiter };
        let rows = Vec::from_iter(&mut splitter);
        (self.line, self.unparsed) = (splitter.line, splitter.text.into());
        if self.unparsed.len() > if self.is_finished { 0 } else { MAX_ROW_BYTES } {
            let line = self.line;
            return Err(format!(
                "line {line} opens a quote (\") that is not closed at the end of a cell"
            )
            .into());
        }
        Ok(rows)
    }

    /// Prints a note on the first cell that spans lines, and updates what is known about points.
    fn inspect(&mut self, row: &Row) {
        if !self.has_multiline_cell && row.cells.as_slice().contains('\n') {
            self.has_multiline_cell = true;
            print_stderr(format!("note: a quoted cell on line {} spans several lines", row.line));
        }
        // Locales that use a point as the thousands separator do not use a comma as the delimiter.
        if self.point == Point::Settled || self.delimiter == Some(',') {
            return;
        }
        let cells = row.cells.iter().map(str::trim);
        for cell in cells.filter(|cell| cell.contains('.') && is_number(cell)) {
            if !may_separate_thousands(cell) {
                self.point = Point::Settled;
            } else if self.point == Point::NotSeen {
                self.point = Point::Ambiguous { line: row.line, cell: cell.into() };
            }
        }
    }
}

/// Fails if a table of this size is over the limit, or if the system refuses the memory for a run on
/// it. An allocation that failed later would abort the program.
fn check_size(n_rows: usize, n_cells: usize, n_bytes: usize) -> Result<()> {
    let memory = [(n_rows, MEMORY_PER_ROW), (n_cells, MEMORY_PER_CELL), (n_bytes, MEMORY_PER_BYTE)];
    let memory = memory
        .iter()
        .fold(0_usize, |sum, &(count, size)| sum.saturating_add(count.saturating_mul(size)));
    let mut reserved = Vec::<u8>::new();
    let problem = match std::hint::black_box(&mut reserved).try_reserve_exact(memory) {
        _ if n_cells > MAX_CELLS => format!("have more than {MAX_CELLS} cells, which is the limit"),
        Err(_) => {
            format!("need about {:.1} GB more memory, which is not available", memory as f64 / 1e9)
        }
        Ok(()) => return Ok(()),
    };
    Err(format!("the first {n_rows} rows {problem}; use a sample of the rows").into())
}

/// Returns the first of `DELIMITERS` that splits most of the first 50 non-empty rows of `text` into
/// several cells.
fn detect_delimiter(text: &str) -> Option<char> {
    // A comma-separated row such as `1,"a;b"` would be split at `;` into `1,"a` and `b"`. Such a
    // split inside quotes does not count.
    let is_cut_in_quotes = |row: &Row| {
        let first = row.cell(0);
        first.contains(",\"") && first.matches('"').count() % 2 == 1
    };
    DELIMITERS.into_iter().find(|&delimiter| {
        let width = |row: Row| if is_cut_in_quotes(&row) { 1 } else { row.used_width() };
        let widths = RowSplitter { text, line: 1, delimiter }.map(width);
        let widths = Vec::from_iter(widths.filter(|&width| width > 0).take(50));
        2 * widths.iter().filter(|&&width| width > 1).count() > widths.len()
    })
}

fn may_separate_thousands(number: &str) -> bool {
    let around_point = number.trim_start_matches(['+', '-', '−']).split_once('.');
    around_point.is_some_and(|(before, after)| {
        (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3
    })
}

fn parse_delimiter(text: &str) -> std::result::Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "give one character, or `tab`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_ambiguous_unless_some_number_shows_it_to_be_decimal() {
        let error = |last: &str| {
            let filler = "1;no\n".repeat(MIN_BATCH_BYTES / 4);
            let text = format!("pay;St. Louis\n950;yes\n-77.516;no\n{filler}{last};no");
            Dialect::default().parse(&text).err().map(|error| error.to_string())
        };
        for last in ["2.174", "12", "n.a."] {
            assert!(error(last).unwrap().starts_with("line 3: the point"), "{last}");
        }
        for last in ["2.5", "0.174", ".174", "2.1745", "2174.000"] {
            assert_eq!(error(last), None, "{last}");
        }
    }

    #[test]
    fn quoted_cells_and_empty_rows_may_span_batches() {
        let (long_cell, n_empty) =
            ("a \"\"b\"\",\r\n".repeat(MIN_BATCH_BYTES / 4), MIN_BATCH_BYTES);
        let (start, empty_rows) = ("1,x\n".repeat(50), ",\n".repeat(n_empty));
        let text = format!("{start}2,\"{long_cell}\"\n{empty_rows}3,y\n{empty_rows}");
        let (mut batches, mut rows) = (Dialect::default().batches(text.as_bytes()), Vec::new());
        while let batch = batches.next_batch().unwrap()
            && !batch.is_empty()
        {
            rows.extend(batch);
        }
        assert_eq!(rows[50].untrimmed_cell(1), "a \"b\",\n".repeat(MIN_BATCH_BYTES / 4));
        assert_eq!(rows.len(), 52 + n_empty);
        let last = &rows[rows.len() - 1];
        assert_eq!((last.line, last.cell(1)), (52 + MIN_BATCH_BYTES / 4 + n_empty, "y"));
    }
}
