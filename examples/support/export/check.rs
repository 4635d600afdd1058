//! Compares an exported file with its pipeline on rows of a CSV file, and finds the rows on which
//! the target runtime cannot follow the pipeline.

use ndarray::Array1;
use robust_linear::pipeline::{NoteKind, Pipeline, Schema, SparseRows};
use robust_linear::{Label, RobustTrees};

use super::data_frame::DataFrame;
use super::format::ExportFormat;
use crate::tabular::{Result, Row, SelectedColumns, Sheet};

/// An export is refused if the runtime's rounding of its input changes the label of more than this
/// fraction of the rows, and of more than one row. A few values always lie right on a threshold.
const MAX_ROUNDED_FRACTION: f64 = 0.01;
/// How far an exported score may be from the pipeline's, relative to the largest score, if the
/// library adds in `f32` and if it adds in `f64`.
const F32_TOLERANCE: f64 = 1e-4;
const F64_TOLERANCE: f64 = 1e-10;
/// LightGBM reads a value of at most this magnitude as 0.
const NEARLY_ZERO: f64 = 1e-35_f32 as f64;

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
        let (schema, model, n_rows) = (pipeline.schema(), pipeline.model(), self.rows.len());
        let records = self.rows.iter().map(|row| self.columns.cells(row));
        let encoded =
            schema.encode_sparse(&self.columns.names, records).map_err(|error| match error {
                robust_linear::Error::Cell { row: Some(row), .. } => {
                    let problem = self.sheet.describe_error(error, self.columns, self.rows[row]);
                    format!("cannot check it on the CSV file: {problem}")
                }
                error => error.to_string(),
            })?;
        let rounded_x = self.round_as_runtime(schema, &encoded.x, format)?;
        let (labels, rounded_labels) = (model.predict(&encoded.x)?, model.predict(&rounded_x)?);
        let changed_by_rounding = self.select(|row| labels[row] != rounded_labels[row]);
        self.check_rounding(&changed_by_rounding, format)?;

        let mut frame =
            DataFrame::new((&self.rows, &self.columns.indices), schema, format, read_back);
        for (row, note) in &encoded.notes {
            frame.has_unmatched[*row] |= note.kind == NoteKind::UnseenCategory;
        }
        let Some(read_back) = read_back else {
            let summary =
                format!("Checked how {n_rows} rows would be read. The file itself was not run.");
            return Ok([
                vec![summary],
                self.warnings(format, &frame, changed_by_rounding, Vec::new()),
            ]
            .concat());
        };
        let expected = model.scores(&rounded_x)?.column(1).to_owned();
        let found = read_back.scores(&frame.values)?;
        self.check_scores(&expected, &found, &frame.has_unmatched, format)?;
        let mut different =
            self.select(|row| (found[row] > 0.0) != (labels[row] == model.classes()[1]));
        let summary = format!(
            "Read back by this crate, it gives the pipeline's label on {} of {n_rows} rows.",
            n_rows - different.len()
        );
        different.retain(|&row| !frame.has_unmatched[row] && labels[row] == rounded_labels[row]);
        Ok([vec![summary], self.warnings(format, &frame, changed_by_rounding, different)].concat())
    }

    /// A line for each reason why the runtime treats some rows differently from the pipeline. The
    /// two lists hold the rows whose label changes by the rounding of the input, and of the score.
    fn warnings(
        &self,
        format: ExportFormat,
        frame: &DataFrame,
        changed_by_input: Vec<usize>,
        changed_by_score: Vec<usize>,
    ) -> Vec<String> {
        let unmatched = match format {
            ExportFormat::LightGbm => "LightGBM treats it as missing",
            ExportFormat::XgBoost => {
                "XGBoost fails on it or mistakes it for another, so replace it by NaN"
            }
            #[cfg(feature = "onnx")]
            ExportFormat::Onnx => "the file treats it as unknown",
        };
        let unmatched =
            format!("a category is unknown, or is not spelled exactly as in training; {unmatched}");
        let padded = "a category has spaces around it, so the file would not recognise it; strip them, as read_csv(skipinitialspace=True) does";
        let rounded = format!("{}, which changes the label", describe_rounding(format));
        let problems = [
            (changed_by_input, &*rounded),
            (changed_by_score, "the score is within rounding error of 0, so the label differs"),
            (self.select(|row| frame.has_unmatched[row]), &unmatched),
            (self.select(|row| frame.has_padding[row]), padded),
        ];
        let found = problems.iter().filter(|(rows, _)| !rows.is_empty());
        found
            .map(|(rows, problem)| format!("warning: in {}, {problem}", self.describe(rows)))
            .collect()
    }

    /// Fails if the runtime's rounding of its input has `changed` the labels of too many rows.
    fn check_rounding(&self, changed: &[usize], format: ExportFormat) -> Result<()> {
        if changed.len() as f64 <= (MAX_ROUNDED_FRACTION * self.rows.len() as f64).max(1.0) {
            return Ok(());
        }
        let alternative = match format {
            ExportFormat::LightGbm => "",
            _ => ", or export trees to LightGBM, which takes float64",
        };
        Err(format!(
            "{}, which changes the label of {}; centre and rescale columns with extreme values, such as timestamps, and train again{alternative}",
            describe_rounding(format),
            self.describe(changed)
        )
        .into())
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

    /// Rounds the numbers in the encoded rows `x` as the runtime does. Imputed values are not part
    /// of its input, so they stay as they are.
    fn round_as_runtime(
        &self,
        schema: &Schema,
        x: &SparseRows,
        format: ExportFormat,
    ) -> Result<SparseRows> {
        let round = |value: f64| match format {
            ExportFormat::LightGbm if value.abs() <= NEARLY_ZERO => 0.0,
            ExportFormat::LightGbm => value,
            _ => (value as f32).clamp(f32::MIN, f32::MAX).into(),
        };
        // For each encoded column that holds a number, the index of its cells in the sheet.
        let mut sheet_indices = vec![None; x.n_columns()];
        let columns = schema.columns().iter().zip(&self.columns.indices);
        for (column, &index) in columns.filter(|(column, _)| column.levels().is_none()) {
            sheet_indices[schema.position(column.name())?] = Some(index);
        }
        let sheet_indices = &sheet_indices;
        let rounded_row = |row: usize| {
            x.row(row).map(move |(column, value)| {
                let cell = sheet_indices[column].map(|index| self.rows[row].cell(index));
                let is_input = cell.is_some_and(|cell| !schema.spelling().is_missing(cell));
                (column, if is_input { round(value) } else { value })
            })
        };
        Ok(SparseRows::new(x.n_columns(), (0..x.n_rows()).map(rounded_row)))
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

fn describe_rounding(format: ExportFormat) -> String {
    match format {
        ExportFormat::LightGbm => "LightGBM reads values within 1e-35 of 0 as 0".into(),
        _ => format!("{} rounds its input to float32", format.name()),
    }
}

#[cfg(test)]
mod tests {
    use robust_linear::pipeline::{Column, NamedThreat};
    use robust_linear::{Calibrated, Condition, Lp, Rule};

    use super::*;
    use crate::tabular::Dialect;

    /// Checks a pipeline that flags an amount of at least 0.7 from a missing job, against a file
    /// that is exported from it. `shift` is added to the file's scores.
    fn check(text: &str, format: ExportFormat, shift: f64) -> Result<String> {
        let columns =
            [Column::number("amount", 0.0), Column::categories("job", ["cook"]).with_missing()];
        let schema = Schema::new(columns, "label")?;
        let x = schema.encode(["amount", "job"], [["0", "cook"], ["1", ""]])?.x;
        let rule = Rule::new([Condition::at_least(0, 0.7), Condition::at_least(2, 0.5)], 2.0);
        let model = RobustTrees::from_rules(3, [rule], -1.0, [0, 1])?
            .with_threat(NamedThreat::new(&schema, &x, Lp::INFINITY, 0.0)?)?;
        let pipeline = Pipeline::new(schema, Calibrated::fit(model, &x, &[0, 1])?, 0.0, &x)?;
        let read_back = match format {
            ExportFormat::LightGbm => {
                RobustTrees::from_lightgbm(pipeline.to_lightgbm()?, [false, true])?
            }
            _ => RobustTrees::from_xgboost(pipeline.to_xgboost()?, [false, true])?,
        };
        let sheet = Sheet::with_header_row(0, Dialect::default().parse(text)?.rows)?;
        let columns = SelectedColumns::from_schema(pipeline.schema(), vec![0, 1]);
        let rows =
            CheckRows { sheet: &sheet, columns: &columns, rows: sheet.rows.iter().collect() };
        Ok(rows.check(&pipeline, format, Some(&read_back.with_intercept(shift)?))?.join("\n"))
    }

    #[test]
    fn each_row_that_a_runtime_reads_differently_is_reported_with_its_cause() {
        let text = "amount,job\n1,?\n1,Cook\n1, cook\n0.7,\n1,nurse\n";
        let lightgbm = check(text, ExportFormat::LightGbm, 0.0).unwrap();
        assert!(lightgbm.contains("label on 3 of 5 rows") && !lightgbm.contains("float32"));
        assert!(lightgbm.contains("2 of 5 rows (first on line 3), a category is unknown"));
        assert!(lightgbm.contains("1 of 5 rows (first on line 4), a category has spaces"));
        let xgboost = check(text, ExportFormat::XgBoost, 0.0).unwrap();
        assert!(xgboost.contains("label on 2 of 5 rows"));
        assert!(xgboost.contains("1 of 5 rows (first on line 5), XGBoost rounds its input"));
    }

    #[test]
    fn a_file_with_wrong_scores_fails_even_if_its_labels_are_right() {
        let error = check("amount,job\n1,cook\n", ExportFormat::XgBoost, 0.01).unwrap_err();
        assert!(error.to_string().contains("wrong score for 1 of 1 rows"), "{error}");
    }
}
