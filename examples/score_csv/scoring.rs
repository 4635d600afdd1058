//! Runs the pipeline on each row of the file for `score_csv`, collects notes about unusual cells,
//! and samples the labelled rows on which the model is evaluated.

use rayon::prelude::*;
use robust_linear::pipeline::{Decision, Note, NoteKind, Pipeline, Word};

use crate::labelled_sample::{LabelledRow, LabelledSample};
use crate::tabular::{
    Layout, Result, Row, SelectedColumns, Sheet, WarningCounts, print_stderr, progress,
};

const UNKNOWN_LABEL: &str = "is a label that training never saw";
pub const EMPTY_ROW: &str = "every cell of the row is empty";

pub struct ScoredRow {
    /// The model's decision, or `None` if the row could not be scored. `notes` then says why.
    pub decision: Option<Decision<String>>,
    pub notes: Vec<String>,
}

/// Scores the batches of one file, and gathers what the summary at the end needs.
pub struct Scorer<'a> {
    pipeline: &'a Pipeline,
    /// Where the file has the model's columns, the label and the `--group` column of training.
    columns: SelectedColumns,
    label: Option<usize>,
    group: Option<usize>,
    /// Whether training used a `--group` column that this file lacks.
    lacks_group: bool,
    /// The model's classes, in the form in which they are compared with cells.
    known_labels: Vec<Word>,
    warnings: WarningCounts,
    respelled_labels: WarningCounts,
    sample: LabelledSample,
    has_scored_any: bool,
    /// Why the first row that could not be scored failed.
    first_failure: Option<String>,
    /// Whether an attack on some row could write a missing-value marker.
    is_near_marker: bool,
}

impl<'a> Scorer<'a> {
    /// Finds the columns in `sheet`. `layout` says where the training file had each.
    pub fn new(pipeline: &'a Pipeline, layout: &Layout, sheet: &Sheet) -> Result<Self> {
        let (schema, classes) = (pipeline.schema(), pipeline.model().classes());
        let group = layout.group.map(|index| layout.locate(sheet, index)).transpose()?;
        Ok(Self {
            pipeline,
            columns: layout.locate_schema_columns(sheet, schema)?,
            label: layout.locate(sheet, layout.label)?,
            group: group.flatten(),
            lacks_group: group == Some(None),
            known_labels: classes.iter().map(|label| schema.label_of(label)).collect(),
            warnings: WarningCounts::default(),
            respelled_labels: WarningCounts::default(),
            sample: LabelledSample::new(schema),
            has_scored_any: false,
            first_failure: None,
            is_near_marker: false,
        })
    }

    /// Scores every row of `sheet`, which holds one batch.
    pub fn score(&mut self, sheet: &Sheet) -> Result<Vec<ScoredRow>> {
        let (pipeline, columns) = (self.pipeline, &self.columns);
        let decide = |row: &Row| {
            if row.used_width() > 0 && columns.indices.iter().any(|&index| index >= row.cells.len())
            {
                return Err(sheet.width_message(row));
            }
            let decision = pipeline.decide(columns.names.iter().zip(columns.cells(row)));
            decision.map_err(|error| sheet.describe_error(error, columns, row))
        };
        let outcomes: Vec<_> = sheet.rows.par_iter().map(decide).collect();
        let mut scored = Vec::new();
        for (outcome, row) in outcomes.into_iter().zip(&sheet.rows) {
            scored.push(match outcome {
                Ok(decision) => {
                    let is_near_marker =
                        |note: &Note| matches!(note.kind, NoteKind::NearMarker { .. });
                    self.is_near_marker |= decision.notes.iter().any(is_near_marker);
                    self.has_scored_any = true;
                    let notes = notes(&decision, sheet, columns, row, &mut self.warnings);
                    ScoredRow { decision: Some(decision), notes }
                }
                Err(problem) => {
                    self.warnings
                        .add("unscored".into(), || format!("{problem}, so the row is not scored"));
                    self.first_failure.get_or_insert_with(|| problem.clone());
                    ScoredRow { decision: None, notes: vec![problem] }
                }
            });
        }
        self.read_labels(sheet, &mut scored)?;
        Ok(scored)
    }

    /// Offers each row with a known label and a certificate to the sample, and adds a note to each
    /// row with an unknown label.
    fn read_labels(&mut self, sheet: &Sheet, scored: &mut [ScoredRow]) -> Result<()> {
        let Some(index) = self.label else { return Ok(()) };
        let (schema, known) = (self.pipeline.schema(), &self.known_labels);
        let labels = sheet.labels(index, (known, schema), &mut self.respelled_labels);
        let mut labelled_rows = Vec::new();
        for ((row, label), ScoredRow { decision, notes }) in
            sheet.rows.iter().zip(labels).zip(scored)
        {
            let class = label.and_then(|label| known.iter().position(|other| *other == label));
            match (class, decision) {
                (Some(class), Some(Decision { certificate: Some(_), .. })) => {
                    labelled_rows.push((row, class))
                }
                (None, Some(_)) if !schema.spelling().is_missing(row.cell(index)) => {
                    notes.push(format!(
                        "{} {:?} {UNKNOWN_LABEL}",
                        sheet.names[index],
                        row.cell(index)
                    ));
                    self.warnings.add_cell(sheet, row, index, UNKNOWN_LABEL);
                }
                _ => {}
            }
        }
        let records = labelled_rows.iter().map(|(row, _)| self.columns.cells(row));
        let x = schema.encode_sparse(&self.columns.names, records)?.x;
        for (position, (row, class)) in labelled_rows.into_iter().enumerate() {
            let group = self.group.map_or("", |index| row.cell(index)).into();
            self.sample.offer(LabelledRow { values: x.row(position).collect(), class, group });
        }
        Ok(())
    }

    /// Fails if no row so far could be scored.
    pub fn check_scored_any(&self) -> Result<()> {
        match &self.first_failure {
            Some(first) if !self.has_scored_any => {
                Err(format!("no row can be scored: {first}").into())
            }
            _ => Ok(()),
        }
    }

    /// Prints a warning for each kind of note, and the clean and robust errors of any labelled rows.
    pub fn print_summary(self) -> Result<()> {
        self.respelled_labels.print("note");
        self.warnings.print("warning");
        if self.sample.is_empty() {
            return Ok(());
        }
        if self.is_near_marker {
            print_stderr(
                "warning: error rates are not reported, because they would not cover attacks that turn a number into a missing-value marker",
            );
            return Ok(());
        }
        progress::step("evaluating the labelled rows");
        self.sample.print_errors(self.pipeline, self.lacks_group)
    }
}

/// Returns the notes on one scored row, for the output file, and counts each in `warnings`.
fn notes(
    decision: &Decision<String>,
    sheet: &Sheet,
    columns: &SelectedColumns,
    row: &Row,
    warnings: &mut WarningCounts,
) -> Vec<String> {
    let mut notes = Vec::new();
    if row.used_width() == 0 {
        notes.push(EMPTY_ROW.into());
        warnings.add(EMPTY_ROW.into(), || format!("line {}: {EMPTY_ROW}", row.line));
    }
    for note @ Note { column, cell, kind, .. } in &decision.notes {
        let warning = match kind {
            // The cell violates the threat model's constraints, so the row has no certificate. This
            // note goes first.
            NoteKind::OutOfRange { .. } | NoteKind::NotWhole | NoteKind::SecondLevel => {
                notes.insert(0, format!("line {} ({column}): {cell} {kind}", row.line));
                format!("{kind} and it gets no certified radius")
            }
            _ => {
                notes.push(note.to_string());
                kind.to_string()
            }
        };
        warnings.add_cell(sheet, row, columns.index_of(column), &warning);
    }
    notes.extend(warnings.add_if_short(sheet, row));
    notes
}
