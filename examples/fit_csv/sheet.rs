//! A CSV file as a header and rows of text.

use std::collections::BTreeMap;

use csv::StringRecord;

use crate::{Options, Result};

/// In order of preference. A comma comes last because it also turns up inside numbers and names.
const DELIMITERS: [u8; 4] = *b"\t;|,";

pub struct Row {
    /// Counted from 1, as editors do.
    pub line: usize,
    cells: StringRecord,
}

impl Row {
    /// A cell without its padding, even that outside its quotes. Cells past the row's end are
    /// empty.
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default().trim();
        cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell).trim()
    }

    fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| !self.cell(column).is_empty())
    }

    fn numbers(&self) -> usize {
        self.filled()
            .filter(|&column| self.cell(column).replace(',', ".").parse::<f64>().is_ok())
            .count()
    }
}

pub struct Sheet {
    /// Empty for a column with no name.
    pub names: Vec<String>,
    pub rows: Vec<Row>,
}

pub fn parse_delimiter(text: &str) -> std::result::Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one character, or `tab`"),
    }
}

/// The rows that are not empty.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = csv::Result<Row>> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let line_starts: Vec<usize> = text.match_indices('\n').map(|(byte, _)| byte).collect();
    let locate = move |cells: StringRecord| {
        // The reader's own line count stops before the blank lines that it skips.
        let after_last = cells.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[after_last..].trim_start_matches(['\r', '\n']).len();
        Row { line: 1 + line_starts.partition_point(|&byte| byte < start), cells }
    };
    reader
        .into_records()
        .map(move |cells| cells.map(&locate))
        .filter(|row| !row.as_ref().is_ok_and(|row| row.filled().count() == 0))
}

/// How often the commonest value occurs, and that value.
fn commonest(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().map(|(value, count)| (count, value)).max().unwrap_or((0, 0))
}

fn find_delimiter(text: &str) -> Result<u8> {
    let splits_most_rows = |&delimiter: &u8| {
        let widths: Vec<usize> =
            rows(text, delimiter).take(50).flatten().map(|row| row.filled().count()).collect();
        2 * widths.iter().filter(|&&width| width > 1).count() > widths.len()
    };
    Ok(DELIMITERS
        .into_iter()
        .find(splits_most_rows)
        .ok_or("found no rows with two or more columns; name the separator with --delimiter")?)
}

/// The index of the first row that is about as full as the data, past any titles.
fn find_header(rows: &[Row]) -> Result<usize> {
    let (_, width) = commonest(rows.iter().map(|row| row.filled().count()));
    // A data frame's index column has no name.
    let is_full = |row: &Row| row.filled().count() + usize::from(row.cell(0).is_empty()) >= width;
    let header = rows.iter().position(is_full).ok_or("the file has no rows")?;
    if 2 * rows[header].numbers() >= width.max(2) - 1 {
        let line = rows[header].line;
        return Err(format!("line {line} looks like data, not column names; pass --header 0 if there is no header, or --header LINE with its line").into());
    }
    Ok(header)
}

impl Sheet {
    pub fn read(options: &Options) -> Result<Self> {
        let text = std::fs::read_to_string(&options.file).map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidData => {
                "the file is not UTF-8 text; save it as \"CSV UTF-8\"".to_owned()
            }
            _ => error.to_string(),
        })?;
        Self::parse(&text, options)
    }

    pub fn parse(text: &str, options: &Options) -> Result<Self> {
        let delimiter = options.delimiter.map_or_else(|| find_delimiter(text), Ok)?;
        let mut rows = rows(text, delimiter).collect::<csv::Result<Vec<Row>>>()?;
        let header = match options.header {
            None => Some(find_header(&rows)?),
            Some(0) => None,
            Some(line) => Some(
                rows.iter()
                    .position(|row| row.line == line)
                    .ok_or(format!("--header: line {line} is empty"))?,
            ),
        };
        if let Some(header @ 1..) = header {
            eprintln!(
                "note: took line {} as the header and skipped what is above it; --header changes that",
                rows[header].line
            );
        }
        let header = header.and_then(|header| rows.drain(..=header).next_back());
        let extent = |row: &Row| row.filled().last().map_or(0, |last| last + 1);
        let width = extent(header.as_ref().or(rows.first()).ok_or("the file has no rows")?);
        if let Some(row) = rows.iter().find(|row| extent(row) > width) {
            let (line, cells) = (row.line, extent(row));
            return Err(format!("line {line} has {cells} cells, but there are {width} columns; check --delimiter and --header, and quote cells that hold the separator").into());
        }
        // Names are printed and drawn, where control characters would act or break the SVG.
        let name = |column: usize| {
            header.as_ref().map_or(format!("column {}", column + 1), |header| {
                header.cell(column).replace(char::is_control, " ")
            })
        };
        Ok(Self { names: (0..width).map(name).collect(), rows })
    }

    /// The column that the value of `flag` names.
    pub fn column(&self, flag: &str, wanted: &str) -> Result<usize> {
        let (wanted, columns) = (wanted.trim(), 0..self.names.len());
        let exact: Vec<usize> =
            columns.clone().filter(|&column| self.names[column] == wanted).collect();
        let loose: Vec<usize> = columns
            .filter(|&column| self.names[column].to_lowercase() == wanted.to_lowercase())
            .collect();
        match (&*exact, &*loose, wanted.parse::<usize>()) {
            (&[column], ..) | (_, &[column], _) => Ok(column),
            (_, [], Ok(number)) if (1..=self.names.len()).contains(&number) => Ok(number - 1),
            (_, [], _) => {
                Err(format!("{flag}: no column is called {wanted:?}; there are {:?}", self.names)
                    .into())
            }
            _ => {
                Err(format!("{flag}: several columns are called {wanted:?}; give one's number")
                    .into())
            }
        }
    }
}
