//! Compares an exported file with its pipeline on rows of a CSV file, and finds the rows on which
//! the target runtime cannot follow the pipeline.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2};
use robust_linear::pipeline::{NoteKind, Pipeline, Schema, Spelling, Word};
use robust_linear::{Label, RobustTrees};

use super::format::ExportFormat;
use super::is_categorical;
use crate::tabular::{Result, Row, SelectedColumns, Sheet};

/// An export is refused if rounding the input to `f32` changes the label of more than this
/// fraction of the rows, and of more than one row. A few values always lie right on a threshold.
const MAX_ROUNDED_FRACTION: f64 = 0.01;
/// How far an exported score may be from the pipeline's, relative to the largest score, if the
/// library adds in `f32` and if it adds in `f64`.
const F32_TOLERANCE: f64 = 1e-4;
const F64_TOLERANCE: f64 = 1e-10;

/// The rows on which an export is checked.
pub struct CheckRows<'a> {
    pub sheet: &'a Sheet,
    /// The sheet's columns that the pipeline takes.
    pub columns: &'a SelectedColumns,
    pub rows: Vec<&'a Row>,
}

impl CheckRows<'_> {
    /// Returns the lines to print about the check, or an error if the file must not be used.
    /// `read_back` is the exported file as our importer reads it, for the formats that have one.
    pub fn check<L: Label>(
        &self,
        pipeline: &Pipeline<L>,
        format: ExportFormat,
        read_back: Option<&RobustTrees<f64, bool>>,
    ) -> Result<Vec<String>> {
        let (schema, model, library) = (pipeline.schema(), pipeline.model(), format.name());
        let records = self.rows.iter().map(|row| self.columns.cells(row));
        let encoded = schema.encode(&self.columns.names, records).map_err(|error| match error {
            robust_linear::Error::Cell { row: Some(row), .. } => {
                self.sheet.describe_error(error, self.columns, self.rows[row])
            }
            error => error.to_string(),
        })?;
        let x_in_runtime = match format {
            ExportFormat::LightGbm => encoded.x.clone(),
            _ => self.round_to_f32(schema, encoded.x.clone())?,
        };
        let (labels, labels_in_runtime) =
            (model.predict(&encoded.x)?, model.predict(&x_in_runtime)?);
        let rounded = self.select(|row| labels[row] != labels_in_runtime[row]);
        if rounded.len() as f64 > (MAX_ROUNDED_FRACTION * self.rows.len() as f64).max(1.0) {
            return Err(format!(
                "{library} rounds its input to float32, which changes the label of {}; subtract the offset from columns such as timestamps and train again, or export trees to LightGBM, which takes float64",
                self.describe(&rounded)
            )
            .into());
        }

        let mut lines = Vec::new();
        let (frame, inexact) = self.data_frame(schema, read_back);
        let mut has_unmatched = inexact.has_unmatched;
        for (row, note) in &encoded.notes {
            has_unmatched[*row] |= note.kind == NoteKind::UnseenCategory;
        }
        let mut near_boundary = Vec::new();
        if let Some(read_back) = read_back {
            let expected = model.scores(&x_in_runtime)?.column(1).to_owned();
            let found = read_back.scores(&frame)?;
            self.check_scores(&expected, &found, &has_unmatched, format)?;
            let differs = |row: usize| (found[row] > 0.0) != (labels[row] == model.classes()[1]);
            let (n_rows, n_different) = (self.rows.len(), self.select(differs).len());
            lines.push(format!(
                "Read back, it gives the pipeline's label on {} of {n_rows} rows.",
                n_rows - n_different
            ));
            near_boundary = self.select(|row| {
                differs(row) && !has_unmatched[row] && labels[row] == labels_in_runtime[row]
            });
        }
        let unmatched_effect = match format {
            ExportFormat::LightGbm => "LightGBM treats it as missing",
            ExportFormat::XgBoost => {
                "XGBoost fails on it or mistakes it for another, so replace it by NaN"
            }
            #[cfg(feature = "onnx")]
            ExportFormat::Onnx => "the file treats it as unknown",
        };
        let problems = [
            (rounded, format!("{library} rounds its input to float32, which changes the label")),
            (
                near_boundary,
                format!(
                    "the score is within {library}'s rounding error of 0, so the label differs"
                ),
            ),
            (
                self.select(|row| has_unmatched[row]),
                format!(
                    "a category is unknown, or is not spelled exactly as in training; {unmatched_effect}"
                ),
            ),
            (
                self.select(|row| inexact.has_padding[row]),
                format!(
                    "a category has spaces around it. {library} would not recognise it, so strip them, as read_csv(skipinitialspace=True) does"
                ),
            ),
        ];
        for (rows, problem) in problems.iter().filter(|(rows, _)| !rows.is_empty()) {
            lines.push(format!("warning: in {}, {problem}", self.describe(rows)));
        }
        Ok(lines)
    }

    /// Fails if the `found` score of a row is not the `expected` one, unless the row `is_exempt`.
    fn check_scores(
        &self,
        expected: &Array1<f64>,
        found: &Array1<f64>,
        is_exempt: &[bool],
        format: ExportFormat,
    ) -> Result<()> {
        let tolerance = if format == ExportFormat::XgBoost { F32_TOLERANCE } else { F64_TOLERANCE };
        let tolerance = tolerance * expected.fold(1.0, |largest, score| score.abs().max(largest));
        let wrong =
            self.select(|row| !is_exempt[row] && (found[row] - expected[row]).abs() > tolerance);
        let Some(&first) = wrong.first() else { return Ok(()) };
        Err(format!(
            "it was not written, because it gives the wrong score for {}: {} instead of {}",
            self.describe(&wrong),
            found[first],
            expected[first]
        )
        .into())
    }

    /// Rounds the numbers in the encoded rows `x` to `f32`. Imputed values are not part of the
    /// runtime's input, so they stay as they are.
    fn round_to_f32(&self, schema: &Schema, mut x: Array2<f64>) -> Result<Array2<f64>> {
        let columns = schema.columns().iter().zip(&self.columns.indices);
        for (column, &index) in columns.filter(|(column, _)| column.levels().is_none()) {
            for (value, row) in
                x.column_mut(schema.position(column.name())?).iter_mut().zip(&self.rows)
            {
                if !schema.spelling().is_missing(row.cell(index)) {
                    *value = (*value as f32).clamp(f32::MIN, f32::MAX).into();
                }
            }
        }
        Ok(x)
    }

    /// The rows as a library gets them from a data frame: numbers, the codes of the levels in the
    /// file that was `read_back`, and NaN for anything else. Also returns the rows whose categories
    /// are not spelled exactly.
    fn data_frame(
        &self,
        schema: &Schema,
        read_back: Option<&RobustTrees<f64, bool>>,
    ) -> (Array2<f64>, InexactRows) {
        let (n_rows, spelling) = (self.rows.len(), schema.spelling());
        let mut frame = Array2::from_elem((n_rows, schema.columns().len()), f64::NAN);
        let mut inexact =
            InexactRows { has_padding: vec![false; n_rows], has_unmatched: vec![false; n_rows] };
        for (position, (column, &index)) in
            schema.columns().iter().zip(&self.columns.indices).enumerate()
        {
            let levels = match read_back {
                Some(model) => model
                    .categories(position)
                    .map(|levels| Vec::from_iter(levels.iter().map(Word::exact))),
                None => column
                    .levels()
                    .filter(|_| is_categorical(column))
                    .map(|levels| levels.iter().map(|level| Word::exact(level.as_str())).collect()),
            };
            let codes = levels.map(|levels| BTreeMap::from_iter(levels.into_iter().zip(0_u32..)));
            for (row, cell) in self.rows.iter().map(|row| row.untrimmed_cell(index)).enumerate() {
                let Some(codes) = &codes else {
                    frame[(row, position)] = number(cell.trim(), spelling);
                    continue;
                };
                let code_as_written = codes.get(&Word::exact(cell));
                let code = code_as_written.or_else(|| codes.get(&Word::exact(spelling.word(cell))));
                frame[(row, position)] = code.map_or(f64::NAN, |&code| code.into());
                inexact.has_padding[row] |=
                    code.is_some() && code_as_written.is_none() && cell != cell.trim();
                inexact.has_unmatched[row] |= code.is_none() && !spelling.is_missing(cell);
            }
        }
        (frame, inexact)
    }

    /// The indices of the rows that pass `test`.
    fn select(&self, test: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.rows.len()).filter(|&row| test(row)).collect()
    }

    /// A phrase such as "3 of 200 rows (first on line 7)". `selected` must not be empty.
    fn describe(&self, selected: &[usize]) -> String {
        let first_line = selected.iter().map(|&row| self.rows[row].line).min().unwrap_or(0);
        format!("{} of {} rows (first on line {first_line})", selected.len(), self.rows.len())
    }
}

/// For each row, whether it has a category that the exported file does not match as it is written.
struct InexactRows {
    /// A category matches a level only after it is trimmed.
    has_padding: Vec<bool>,
    /// A category matches no level.
    has_unmatched: Vec<bool>,
}

/// A cell of a numeric or boolean column as a number, or NaN if it is missing.
fn number(cell: &str, spelling: &Spelling) -> f64 {
    let boolean = || Word::from(cell).truth().map(f64::from);
    let infinity = || cell.parse().ok().map(|value: f64| value.clamp(f64::MIN, f64::MAX));
    let value = spelling.number(cell).or_else(boolean).or_else(infinity);
    value.filter(|_| !spelling.is_missing(cell)).unwrap_or(f64::NAN)
}
