//! Encodes text records as dense or sparse rows with a `Schema`, and decodes such rows.

use ndarray::Array2;

use super::column::CellValue;
use super::note::Note;
use super::records::Records;
use super::schema::{Schema, cell_error};
use super::variants::DistinctValues;
use super::word::Word;
use crate::data::{Features, Row, Rows, SparseRows, Table};
use crate::error::{Error, Result, check};

/// The maximum number of values in dense rows, which then take 4 GB.
const MAX_DENSE_VALUES: u64 = 1 << 29;
const DENSE_VALUES: &str = "values for dense rows, which `Schema::encode_sparse` avoids";

/// Records encoded by a [`Schema`], ready for a model. `X` is a dense array, or [`SparseRows`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Encoded<X = Array2<f64>> {
    /// The encoded rows, one for each record.
    pub x: X,
    /// Each record's label. Empty if the records have no label field.
    pub y: Vec<Word>,
    /// Notes on the cells that are unlike the training data, each with its row index.
    pub notes: Vec<(usize, Note)>,
}

impl Schema {
    /// Encodes `records`, whose header is `names`, as a dense array. It has a column for every
    /// category, so use [`encode_sparse`](Self::encode_sparse) if there are many.
    ///
    /// # Errors
    /// The same as for [`encode_sparse`](Self::encode_sparse), and an error if the array would
    /// have more than 2²⁹ values, or does not fit in memory.
    pub fn encode(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> Result<Encoded> {
        let Encoded { x, y, notes } = self.encode_sparse(names, records)?;
        Ok(Encoded { x: to_dense(&x)?, y, notes })
    }

    /// Encodes `records`, whose header is `names`, as sparse rows. A cell takes at most two stored
    /// values, however many categories its column has.
    ///
    /// ```
    /// use robust_linear::pipeline::{Column, Schema};
    ///
    /// let merchants = Column::categories("merchant", (0..5000).map(|id| format!("m{id}")));
    /// let schema = Schema::new([Column::number("amount", 0.0), merchants], "fraud")?;
    /// let x = schema.encode_sparse(["amount", "merchant"], [["25", "m4000"]])?.x;
    /// assert_eq!((x.n_columns(), Vec::from_iter(x.row(0))), (5001, vec![(0, 25.0), (4001, 1.0)]));
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`Error::Column`] if one of the schema's columns is not among the names, or appears twice.
    /// - [`Error::RecordLength`] if a record has the wrong number of cells.
    /// - [`Error::Cell`] if a cell in a numeric column is not a number, or if a label is missing,
    ///   such as `NA`.
    /// - [`Error::Ambiguous`] if a label has two common spellings.
    /// - [`Error::TooLarge`] if the records have more than 2²⁹ cells.
    pub fn encode_sparse(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
        records: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> Result<Encoded<SparseRows>> {
        self.encode_records(&Records::new(names, records)?)
    }

    fn encode_records(&self, records: &Records) -> Result<Encoded<SparseRows>> {
        let (field_indices, label_field) =
            self.match_header(records.names.iter().map(String::as_str))?;
        let (mut x, mut notes) = (SparseRows::empty(self.width()), Vec::new());
        for row in 0..records.n_rows {
            let cells = field_indices.iter().map(|&field| records.cell(row, field));
            let row_notes = self.encode_row(cells, Some(row), &mut x)?;
            notes.extend(row_notes.into_iter().map(|note| (row, note)));
        }
        let y = label_field.map_or(Ok(Vec::new()), |field| self.labels(records.column(field)))?;
        Ok(Encoded { x, y, notes })
    }

    /// Parses the `cells` as labels, each normalised to that label's most common spelling.
    fn labels<'a>(&self, cells: impl Iterator<Item = &'a str> + Clone) -> Result<Vec<Word>> {
        let Self { spelling, label: name, .. } = self;
        let distinct_labels =
            DistinctValues::from_cells(name, cells.clone(), spelling, self.merge_spellings)?.words;
        let label = |(row, cell): (usize, &str)| {
            // A number such as −1 may be listed as missing for the sake of other columns. If it is
            // one of only two labels, it is taken to be a real label.
            let is_numeric_label = distinct_labels.len() <= 2 && spelling.number(cell).is_some();
            if cell.is_empty() || (spelling.is_missing(cell) && !is_numeric_label) {
                let problem =
                    "is a missing label; drop the record, or list the cell as not missing";
                return Err(cell_error(Some(row), name, cell, problem));
            }
            let word = self.label_of(cell);
            Ok(distinct_labels
                .binary_search(&word)
                .map_or(word, |index| distinct_labels[index].clone()))
        };
        cells.enumerate().map(label).collect()
    }

    /// Encodes one record, appends it to `x`, and returns its notes. `cells` has one cell for each
    /// of the schema's columns. `row` is used only in error messages.
    pub(super) fn encode_row<'a>(
        &self,
        cells: impl Iterator<Item = &'a str>,
        row: Option<usize>,
        x: &mut SparseRows,
    ) -> Result<Vec<Note>> {
        let (mut values, mut notes) = (Vec::with_capacity(self.columns.len()), Vec::new());
        for (column, cell) in self.columns.iter().zip(cells) {
            let value = column.read(cell, &self.spelling);
            let value =
                value.map_err(|problem| cell_error(row, &column.name, cell.trim(), problem))?;
            values.push(value);
            let note = |kind| Note { column: column.name.clone(), cell: cell.trim().into(), kind };
            notes.extend(column.note_for(value).map(note));
        }
        x.push_row(self.encode_values(values));
        Ok(notes)
    }

    /// The stored entries of the row that has these `values`, one for each of the schema's columns.
    pub(super) fn encode_values(
        &self,
        values: impl IntoIterator<Item = CellValue>,
    ) -> impl Iterator<Item = (usize, f64)> {
        let encode = |(column, value): (usize, CellValue)| {
            self.columns[column].encode(value, self.span(column).start)
        };
        values.into_iter().enumerate().flat_map(encode)
    }

    /// Decodes the value of one `column` from an encoded `row`.
    pub(super) fn decode(&self, column: usize, row: Row<'_>) -> CellValue {
        self.columns[column].decode(row, self.span(column).start)
    }

    /// Converts encoded rows to a table, and checks that its width is the schema's.
    pub(super) fn table<'x>(&self, x: &'x (impl Features<f64> + ?Sized)) -> Result<Table<'x>> {
        let rows = x.as_table()?;
        check::size("columns to match the schema", self.width(), rows.n_columns()).map(|()| rows)
    }

    /// For each of the schema's columns, `read(column, row)` on every one of the encoded `rows`.
    pub(super) fn read_columns<T>(
        &self,
        rows: &dyn Rows,
        read: impl Fn(usize, Row<'_>) -> T,
    ) -> Vec<Vec<T>> {
        let mut columns =
            Vec::from_iter(self.columns.iter().map(|_| Vec::with_capacity(rows.n_rows())));
        let mut buffer = Vec::new();
        for index in 0..rows.n_rows() {
            let row = rows.row(index, &mut buffer);
            columns.iter_mut().enumerate().for_each(|(column, all)| all.push(read(column, row)));
        }
        columns
    }
}

fn to_dense(x: &SparseRows) -> Result<Array2<f64>> {
    let shape @ (n_rows, n_columns) = (x.n_rows(), x.n_columns());
    check::limit(DENSE_VALUES, &[n_rows, n_columns], MAX_DENSE_VALUES)?;
    let (mut values, size) = (Vec::new(), n_rows * n_columns);
    // A small file can ask for gigabytes here, and a failed allocation would abort the program.
    values.try_reserve_exact(size).map_err(|_| Error::Unsupported {
        what: "dense rows that do not fit in memory; use `Schema::encode_sparse`",
    })?;
    values.resize(size, 0.0);
    for (row, dense_row) in values.chunks_mut(n_columns).enumerate() {
        x.row(row).for_each(|(column, value)| dense_row[column] = value);
    }
    Ok(Array2::from_shape_vec(shape, values).unwrap_or_default())
}
