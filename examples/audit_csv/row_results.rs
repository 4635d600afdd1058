//! The audit's result for each test row, and the file `rows.csv` that lists them with the attacked
//! rows.
//!
//! `Word` is the type of class labels that are read as text.

use std::collections::BTreeMap;
use std::io::Write;

use ndarray::Array1;
use robust_linear::pipeline::{SparseRows, Word};
use robust_linear::{Edit, Finding};

use crate::AuditJob;
use crate::labelled::Dataset;
use crate::review::{RadiusSample, Report, list_changes, reported_radius, rounded};
use crate::tabular::{CsvWriter, Result, progress, truncated};

/// The columns that `rows.csv` has before those of the test file.
const AUDIT_COLUMNS: [&str; 6] = [
    "audit_line",
    "audit_verdict",
    "audit_radius",
    "audit_prediction",
    "audit_attacked_prediction",
    "audit_changed_columns",
];
/// Radii are computed for this many rows at a time, between reports of progress.
const BATCH_ROWS: usize = 512;

pub struct RowResults<'a> {
    job: &'a AuditJob<'a>,
    pub findings: Vec<Finding<f64>>,
    /// Each row's predicted label before its attack, and after it.
    predictions: [Array1<Word>; 2],
    /// Each row's certified radius, or `None` if it is wrong without an attack or is not attacked.
    radii: Vec<Option<f64>>,
    /// For each of the model's columns, a cell of the test file for each value that it writes as text.
    text_cells: Vec<BTreeMap<u64, &'a str>>,
}

impl<'a> RowResults<'a> {
    /// Completes the `findings` of the job's audit with predictions and radii.
    pub fn new(job: &'a AuditJob<'a>, findings: Vec<Finding<f64>>) -> Result<Self> {
        let Dataset { x, y, .. } = &job.test.dataset;
        let attacked_row = |row: usize| {
            let edits = edits_of(&findings[row]);
            x.row(row).map(move |(column, value)| {
                (
                    column,
                    edits.iter().find(|edit| edit.column == column).map_or(value, |edit| edit.to),
                )
            })
        };
        let attacked = SparseRows::new(x.n_columns(), (0..y.len()).map(attacked_row));
        let predictions = [job.model.predict(x)?, job.model.predict(&attacked)?];
        let needs_radius = |&row: &usize| match &job.target {
            None => predictions[0][row] == y[row],
            Some(target) => predictions[0][row] != *target && y[row] != *target,
        };
        let radii = job.radii(&Vec::from_iter((0..y.len()).filter(needs_radius)), &findings)?;
        Ok(Self { job, findings, predictions, radii, text_cells: job.text_cells() })
    }

    /// The radii of all attacked rows, for the curve of robust error against ε.
    pub fn radius_sample(&self) -> RadiusSample<'a> {
        let AuditJob { test, attacker, target, .. } = self.job;
        let is_attacked = |&row: &usize| Some(&test.dataset.y[row]) != target.as_ref();
        let rows = Vec::from_iter((0..self.radii.len()).filter(is_attacked));
        let radii = rows.iter().map(|&row| self.radii[row]).collect();
        RadiusSample::from_radii(
            attacker,
            (&test.schema, &test.labels),
            test.dataset.select(&rows),
            radii,
        )
    }

    /// Describes up to `count` of the attacks that the audit found, alternating between classes.
    pub fn evasions(&self, count: usize) -> String {
        let dataset = &self.job.test.dataset;
        let (mut counts, mut ranked) = (BTreeMap::new(), Vec::new());
        for row in (0..self.radii.len()).filter(|&row| !edits_of(&self.findings[row]).is_empty()) {
            ranked.push((
                *counts.entry(&dataset.y[row]).and_modify(|count| *count += 1).or_insert(0),
                row,
            ));
        }
        ranked.sort_unstable();
        if ranked.is_empty() {
            return "No evasion was found within ε.".into();
        }
        let mut lines = vec![format!(
            "Attacks within ε on some rows of {}. Line numbers include any header.",
            dataset.path.display()
        )];
        for &(_, row) in ranked.iter().take(count) {
            let (source, label, predicted) =
                (dataset.row(row), &dataset.y[row], &self.predictions[1][row]);
            lines.push(format!(
                "Line {} ({label:?}) is misclassified as {predicted:?} after these changes (certified radius {}):",
                source.line,
                rounded(self.radii[row].unwrap_or_default())
            ));
            let change = |edit: &Edit<f64>| {
                let (name, index) =
                    (&dataset.columns.names[edit.column], dataset.columns.indices[edit.column]);
                format!("{name}: {:?} → {:?}", source.cell(index), self.cell(edit))
            };
            lines.extend(list_changes(&Vec::from_iter(
                edits_of(&self.findings[row]).iter().map(change),
            )));
        }
        lines.join("\n")
    }

    /// Writes `rows.csv`: for each test row its results, and then its cells after any attack.
    pub fn write_csv(&self, file: &mut dyn Write, report: &mut Report) -> std::io::Result<()> {
        let Dataset { sheet, columns, y, .. } = &self.job.test.dataset;
        let writer = &mut CsvWriter::new(file, self.job.test.delimiter);
        // If the test file is an earlier `rows.csv`, its results are replaced.
        let is_copied = |index: &usize| {
            !AUDIT_COLUMNS.contains(&&*sheet.names[*index]) || columns.indices.contains(index)
        };
        let copied = Vec::from_iter((0..sheet.names.len()).filter(is_copied));
        let header = AUDIT_COLUMNS
            .map(String::from)
            .into_iter()
            .chain(copied.iter().map(|&index| sheet.names[index].clone()));
        writer.write_row(&Vec::from_iter(header))?;

        let mut first_escaped = None;
        for (row, finding) in self.findings.iter().enumerate() {
            let (source, edits) = (self.job.test.dataset.row(row), edits_of(finding));
            let mut cells = Vec::from_iter(
                (0..sheet.names.len()).map(|index| source.untrimmed_cell(index).to_owned()),
            );
            edits.iter().for_each(|edit| cells[columns.indices[edit.column]] = self.cell(edit));
            if first_escaped.is_none() {
                let escaped = columns.indices.iter().find(|&&index| writer.escapes(&cells[index]));
                first_escaped = escaped.map(|&index| (cells[index].clone(), &sheet.names[index]));
            }
            let radius = truncated(self.radii[row].unwrap_or(0.0));
            let (verdict, radius) = match finding {
                _ if self.job.target.as_ref() == Some(&y[row]) => ("not_attacked", String::new()),
                Finding::Robust => ("robust", radius),
                Finding::Broken(_) => ("broken", radius),
                Finding::Undecided => ("undecided", radius),
            };
            let [before, after] = self.predictions.each_ref().map(|labels| labels[row].to_string());
            let changed =
                Vec::from_iter(edits.iter().map(|edit| &*columns.names[edit.column])).join(" | ");
            let results = [source.line.to_string(), verdict.into(), radius, before, after, changed];
            let cells = copied.iter().map(|&index| std::mem::take(&mut cells[index]));
            writer.write_row(&Vec::from_iter(results.into_iter().chain(cells)))?;
        }
        if let Some((cell, name)) = first_escaped {
            report.warn(&format!(
                "a spreadsheet would run {cell:?} in the column {name} as a formula, so rows.csv has an apostrophe before such cells; remove it before you score the file"
            ));
        }
        writer.flush()
    }

    /// The cell that the model reads as the new value of `edit`.
    fn cell(&self, &Edit { column, to, .. }: &Edit<f64>) -> String {
        let levels = self.job.test.schema.columns()[column].levels().unwrap_or_default();
        let cells = &self.text_cells[column];
        if to.is_nan() {
            let is_level = |marker: &&str| levels.iter().any(|level| level.as_str() == *marker);
            return ["", "NaN", "null"]
                .into_iter()
                .find(|marker| !is_level(marker))
                .unwrap_or("?")
                .into();
        }
        match (cells.get(&(to + 0.0).to_bits()), levels.get(to as usize)) {
            (Some(cell), _) => (*cell).into(),
            (None, Some(level)) => level.to_string(),
            // The file writes this 0/1 column in words, but has only the other value.
            (None, None) if !cells.is_empty() && [0.0, 1.0].contains(&to) => {
                if to == 1.0 { "True" } else { "False" }.into()
            }
            (None, None) => {
                let decimal_mark = if self.job.options.dialect.decimal_comma { "," } else { "." };
                format!("{to:?}").trim_end_matches(".0").replace('.', decimal_mark)
            }
        }
    }
}

/// The changes of a row's attack. There are none unless it was broken by one.
pub fn edits_of(finding: &Finding<f64>) -> &[Edit<f64>] {
    if let Finding::Broken(edits) = finding { edits } else { &[] }
}

impl AuditJob<'_> {
    /// Returns the certified radius of each of the test `rows`, and `None` for the other rows.
    fn radii(&self, rows: &[usize], findings: &[Finding<f64>]) -> Result<Vec<Option<f64>>> {
        progress::step("computing certified radii");
        let (eps, limit) = (self.attacker.eps, self.marker_free_radius()?);
        let mut radii = vec![None; findings.len()];
        for (number, batch) in rows.chunks(BATCH_ROWS).enumerate() {
            progress::detail(format!("{} of {} rows", number * BATCH_ROWS, rows.len()));
            let x = self.test.dataset.select(batch).x;
            for (&row, radius) in
                batch.iter().zip(self.model.certified_radius(&x, self.target.as_ref())?)
            {
                // The search for a radius may run out of budget below an ε that the audit proved.
                let proven = if findings[row] == Finding::Robust { eps } else { 0.0 };
                radii[row] = Some(reported_radius(radius.min(limit), eps).max(proven));
            }
        }
        Ok(radii)
    }

    /// An ε up to which no attack on a test row can write a number that `--missing` lists. The model
    /// would read that cell as missing, which its radii do not cover.
    fn marker_free_radius(&self) -> Result<f64> {
        let (schema, dataset, attacker) = (&self.test.schema, &self.test.dataset, &self.attacker);
        let threat = attacker.spec.threat(schema, &dataset.x, &dataset.sheet.names)?;
        let max_budget = attacker.budgets.values().copied().fold(1.0, f64::max);
        let is_free = |size: f64| threat.check_markers(&dataset.x, size).is_ok();
        if is_free(f64::MAX) {
            return Ok(f64::INFINITY);
        }
        // Bisect on the bit patterns, which are in the same order as the non-negative numbers.
        let (mut low, mut high) = (0, f64::MAX.to_bits());
        for _ in 0..24 {
            let middle = u64::midpoint(low, high);
            *if is_free(f64::from_bits(middle)) { &mut low } else { &mut high } = middle;
        }
        Ok(f64::from_bits(low) / max_budget)
    }

    /// For each of the model's columns, maps the bits of a value to the first cell that writes it as
    /// text. An attacked row then spells a category, or `True`, as the rest of the file does.
    fn text_cells(&self) -> Vec<BTreeMap<u64, &str>> {
        let (dataset, spelling) = (&self.test.dataset, self.test.schema.spelling());
        let mut cells = vec![BTreeMap::new(); dataset.x.n_columns()];
        for row in 0..dataset.y.len() {
            for (column, value) in dataset.x.row(row).filter(|(_, value)| value.abs() < f64::MAX) {
                let cell = dataset.row(row).untrimmed_cell(dataset.columns.indices[column]);
                if spelling.number(cell.trim()).is_none() {
                    cells[column].entry(value.to_bits()).or_insert(cell);
                }
            }
        }
        cells
    }
}
