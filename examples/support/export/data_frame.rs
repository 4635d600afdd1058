//! How the rows of a CSV file reach LightGBM, XGBoost or ONNX Runtime from a pandas data frame.

use std::collections::BTreeMap;

use ndarray::Array2;
use robust_linear::RobustTrees;
use robust_linear::pipeline::{Column, Schema, Spelling, Word};

use super::format::ExportFormat;
use crate::tabular::Row;

/// The common texts that `pandas.read_csv` reads as NaN by default.
pub const NAN_IN_PANDAS: [&str; 13] =
    ["", "#N/A", "#NA", "-nan", "<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"];

/// Rows as a runtime gets them.
pub struct DataFrame {
    /// Numbers, the codes of categories, and NaN for anything else.
    pub values: Array2<f64>,
    /// For each row, whether it has a category that is a level only after it is trimmed.
    pub has_padding: Vec<bool>,
    /// For each row, whether it has a category that the file does not list.
    pub has_unmatched: Vec<bool>,
}

impl DataFrame {
    /// Reads the cells of `rows` at `indices`, which hold the columns of `schema`. The levels are
    /// those of the exported file, if it was `read_back`, and otherwise those of the schema.
    pub fn new(
        (rows, indices): (&[&Row], &[usize]),
        schema: &Schema,
        format: ExportFormat,
        read_back: Option<&RobustTrees<f64, bool>>,
    ) -> Self {
        let spelling = schema.spelling();
        let mut frame = Self {
            values: Array2::from_elem((rows.len(), indices.len()), f64::NAN),
            has_padding: vec![false; rows.len()],
            has_unmatched: vec![false; rows.len()],
        };
        // XGBoost cannot score a text that its file does not list, even one that means "missing".
        let is_read_as_missing = |cell: &str| {
            let becomes_nan = NAN_IN_PANDAS.contains(&cell.trim());
            spelling.is_missing(cell) && (becomes_nan || format != ExportFormat::XgBoost)
        };
        for (position, (column, &index)) in schema.columns().iter().zip(indices).enumerate() {
            let levels = match read_back.and_then(|model| model.categories(position)) {
                Some(levels) => levels.iter().map(String::as_str).collect(),
                None => categories(column),
            };
            let codes = BTreeMap::from_iter(levels.into_iter().map(Word::exact).zip(0_u32..));
            for (row, cell) in rows.iter().map(|row| row.untrimmed_cell(index)).enumerate() {
                if codes.is_empty() {
                    frame.values[(row, position)] = number(cell.trim(), spelling);
                    continue;
                }
                let code_as_written = codes.get(&Word::exact(cell));
                match code_as_written.or_else(|| codes.get(&Word::exact(spelling.word(cell)))) {
                    Some(&code) => {
                        frame.values[(row, position)] = code.into();
                        frame.has_padding[row] |= code_as_written.is_none() && cell != cell.trim();
                    }
                    None => frame.has_unmatched[row] |= !is_read_as_missing(cell),
                }
            }
        }
        frame
    }
}

/// The levels of `column` in an exported file. There are none if the file takes the column as
/// numbers, as it does `True` and `False`.
pub fn categories(column: &Column) -> Vec<&str> {
    let levels = Vec::from_iter(column.levels().into_iter().flatten().map(Word::as_str));
    let is_boolean = |level: &&str| level.to_ascii_lowercase().parse::<bool>().is_ok();
    if levels.iter().all(is_boolean) { Vec::new() } else { levels }
}

/// A cell of a numeric or boolean column as a number, or NaN if it is missing.
fn number(cell: &str, spelling: &Spelling) -> f64 {
    let boolean = || Word::from(cell).truth().map(f64::from);
    let infinity = || cell.parse().ok().map(|value: f64| value.clamp(f64::MIN, f64::MAX));
    let value = spelling.number(cell).or_else(boolean).or_else(infinity);
    value.filter(|_| !spelling.is_missing(cell)).unwrap_or(f64::NAN)
}
