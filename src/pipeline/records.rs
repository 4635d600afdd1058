//! A caller's records, free of the caller's types.

use crate::error::{Error, Result};

/// Cells under their names, in one buffer.
pub(super) struct Records {
    pub names: Vec<String>,
    text: String,
    /// Where each cell starts, and then where the last ends.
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
            let before = starts.len();
            for cell in record {
                text += cell.as_ref();
                starts.push(text.len());
            }
            let (expected, found) = (names.len(), starts.len() - before);
            if found != expected {
                return Err(Error::RecordLength { row: n_rows, expected, found });
            }
            n_rows += 1;
        }
        Ok(Self { names, text, starts, n_rows })
    }

    /// With any spaces around it.
    pub fn cell(&self, row: usize, place: usize) -> &str {
        let index = row * self.names.len() + place;
        &self.text[self.starts[index]..self.starts[index + 1]]
    }

    /// Its cells, trimmed.
    pub fn column(&self, place: usize) -> impl Iterator<Item = &str> + Clone {
        (0..self.n_rows).map(move |row| self.cell(row, place).trim())
    }
}
