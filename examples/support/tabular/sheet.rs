//! Rows of text under their columns' names.

use std::collections::BTreeSet;

use super::{Result, Row, Word, folded, unquoted};

pub struct Sheet {
    /// Empty for a column with no name.
    pub names: Vec<String>,
    /// There is at least one, and none is wider than the names.
    pub rows: Vec<Row>,
}

impl Sheet {
    pub fn new(names: Vec<String>, rows: Vec<Row>) -> Result<Self> {
        if rows.is_empty() {
            return Err("there are no rows below the header".into());
        }
        let sheet = Self { names, rows };
        sheet.check_widths(|row| row.extent() <= sheet.names.len())?;
        Ok(sheet)
    }

    /// The rows below the one at `header`, which names the columns.
    pub fn below(header: usize, mut rows: Vec<Row>) -> Result<Self> {
        let row = &rows[header];
        if header > 0 {
            eprintln!("note: took line {} as the header and skipped what is above it", row.line);
        }
        // Names are printed and drawn, where control characters would act or break the SVG.
        let names =
            row.cells.iter().take(row.extent()).map(|name| name.replace(char::is_control, " "));
        Self::new(names.collect(), rows.split_off(header + 1))
    }

    /// The number of columns in `rows` that have no header. One stray cell does not change it.
    pub fn width_of(rows: &[Row]) -> usize {
        let mut lengths: Vec<usize> =
            rows.iter().filter(|row| row.extent() > 0).map(|row| row.cells.len()).collect();
        lengths.sort_unstable();
        rows.iter().map(Row::extent).max().unwrap_or(0).min(lengths[lengths.len() / 2])
    }

    /// Refuses a row that ends before `column`. It may have been cut off, or have lost an earlier
    /// cell.
    #[allow(dead_code, reason = "`score_csv` notes such a row, and goes on")]
    pub fn check_reaches(&self, column: usize) -> Result<()> {
        self.check_widths(|row| column < row.cells.len())
    }

    pub fn complain_of_width(&self, row: &Row) -> String {
        let (line, cells, width) = (row.line, row.cells.len(), self.names.len());
        format!(
            "line {line} has {cells} cells, but there are {width} columns; mend or delete it, check --delimiter, and put double quotes around cells that hold the separator"
        )
    }

    fn check_widths(&self, fits: impl Fn(&Row) -> bool) -> Result<()> {
        self.rows
            .iter()
            .find(|row| !fits(row))
            .map_or(Ok(()), |row| Err(self.complain_of_width(row).into()))
    }

    /// The column of this name, in any letter case if none has it exactly.
    pub fn find(&self, wanted: &str) -> Result<Option<usize>> {
        let having = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|&column| is_wanted(&self.names[column])).collect()
        };
        let mut found = having(&|name| name == wanted);
        if found.is_empty() {
            found = having(&|name| folded(unquoted(name)) == folded(unquoted(wanted)));
        }
        match *found {
            [] | [_] => Ok(found.first().copied()),
            _ => Err(format!("several columns are called {wanted:?}; rename one").into()),
        }
    }

    /// Each row's label as it is spelled among the `known` ones, if it is one.
    pub fn labels(&self, column: usize, known: &[Word], decimal_comma: bool) -> Vec<Option<Word>> {
        let known = BTreeSet::from_iter(known);
        let label = |row: &Row| {
            known.get(&Word::new(row.cell(column), decimal_comma)).map(|&own| own.clone())
        };
        let labels: Vec<_> = self.rows.iter().map(label).collect();
        let mut pairs =
            self.rows.iter().zip(&labels).filter_map(|(row, label)| Some((row, label.as_ref()?)));
        if let Some((row, label)) =
            pairs.find(|(row, label)| row.cell(column).ends_with('.') != label.text.ends_with('.'))
        {
            let remark = format!(
                "is read as {label:?}; a full stop at the end of a label makes no difference"
            );
            eprintln!("note: {}", self.complain(row, column, &remark));
        }
        labels
    }

    /// A message about one cell.
    pub fn complain(&self, row: &Row, column: usize, problem: &str) -> String {
        let (line, name, cell) = (row.line, &self.names[column], row.cell(column));
        format!("line {line}, column {} ({name}): {cell:?} {problem}", column + 1)
    }
}
