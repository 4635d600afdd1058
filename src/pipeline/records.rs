//! An owned copy of the caller's text records, so that the rest of the pipeline need not be generic
//! over the caller's iterator and string types.

use crate::error::{Error, Result, check};

/// The maximum number of cells in one call.
const MAX_CELLS: u64 = 1 << 29;

/// A table of text cells with a header. All cells are stored in one string, row by row.
pub(super) struct Records {
    pub names: Vec<String>,
    text: String,
    /// The byte offset in `text` at which each cell starts, followed by the end of the last cell.
    starts: Vec<usize>,
    pub n_rows: usize,
}

impl Records {
    pub fn new(
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> Result<Self> {
        let names = Vec::from_iter(names.into_iter().map(|name| name.as_ref().trim().to_owned()));
        let (mut text, mut starts, mut n_rows) = (String::new(), vec![0], 0);
        for record in records {
            let n_earlier_starts = starts.len();
            for cell in record {
                text += cell.as_ref();
                starts.push(text.len());
            }
            let (expected, found) = (names.len(), starts.len() - n_earlier_starts);
            if found != expected {
                return Err(Error::RecordLength { row: n_rows, expected, found });
            }
            n_rows += 1;
            check::limit("cells in the records", &[n_rows, expected], MAX_CELLS)?;
        }
        Ok(Self { names, text, starts, n_rows })
    }

    /// The untrimmed cell in the given row and column. `column` is an index into `names`.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let index = row * self.names.len() + column;
        &self.text[self.starts[index]..self.starts[index + 1]]
    }

    /// The trimmed cells of one column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        (0..self.n_rows).map(move |row| self.cell(row, column).trim())
    }
}
