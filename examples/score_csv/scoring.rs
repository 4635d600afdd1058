//! Runs the pipeline on each row of the file for `score_csv`, collects notes about unusual cells,
//! and evaluates the model if the file has labels.

use rayon::prelude::*;
use robust_linear::pipeline::{Decision, Note, NoteKind, Pipeline};

use crate::tabular::{
    ERRORS_LEGEND, Layout, Result, Row, SelectedColumns, Sheet, WarningCounts, design_effect,
    group_numbers, print_stderr,
};

const UNKNOWN_LABEL: &str = "is a label that training never saw";
pub const EMPTY_ROW: &str = "every cell of the row is empty";

pub struct ScoredRow {
    /// The model's decision, or `None` if the row could not be scored. `notes` then says why.
    pub decision: Option<Decision<String>>,
    pub notes: Vec<String>,
}

/// Scores every row of `sheet`, the parsed file. `layout` says where the training file had each
/// column. Prints a warning for each kind of note, and the clean and robust errors of any labelled
/// rows. Fails if no row can be scored.
pub fn score(pipeline: &Pipeline, layout: &Layout, sheet: &Sheet) -> Result<Vec<ScoredRow>> {
    let (schema, model) = (pipeline.schema(), pipeline.model());
    let columns = &layout.locate_schema_columns(sheet, schema)?;
    let decide = |row: &Row| {
        if row.used_width() > 0 && columns.indices.iter().any(|&index| index >= row.cells.len()) {
            return Err(sheet.width_message(row));
        }
        let decision = pipeline.decide(columns.names.iter().zip(columns.cells(row)));
        decision.map_err(|error| sheet.describe_error(error, columns, row))
    };
    let outcomes: Vec<_> = sheet.rows.par_iter().map(decide).collect();
    if let (Some(Err(first)), true) =
        (outcomes.first(), outcomes.iter().all(|outcome| outcome.is_err()))
    {
        return Err(format!("no row can be scored: {first}").into());
    }

    let mut warnings = WarningCounts::default();
    let scored = outcomes.into_iter().zip(&sheet.rows).map(|(outcome, row)| match outcome {
        Ok(decision) => ScoredRow {
            notes: notes(&decision, sheet, columns, row, &mut warnings),
            decision: Some(decision),
        },
        Err(problem) => {
            warnings.add("unscored".into(), || format!("{problem}, so the row is not scored"));
            ScoredRow { decision: None, notes: vec![problem] }
        }
    });
    let mut scored = Vec::from_iter(scored);

    // Collect the rows that can be evaluated: those with a known label and a certificate.
    let (mut labelled_rows, mut y) = (Vec::new(), Vec::new());
    if let Some(index) = layout.locate(sheet, layout.label)? {
        let known = Vec::from_iter(model.classes().iter().map(|label| schema.label_of(label)));
        let labels = sheet.labels(index, &known, schema);
        for ((row, label), ScoredRow { decision, notes }) in
            sheet.rows.iter().zip(labels).zip(&mut scored)
        {
            match (label, decision) {
                (Some(label), Some(Decision { certificate: Some(_), .. })) => {
                    labelled_rows.push(row);
                    y.extend(
                        known
                            .iter()
                            .position(|candidate| *candidate == label)
                            .map(|class| model.classes()[class].clone()),
                    );
                }
                (None, Some(_)) if !schema.spelling().is_missing(row.cell(index)) => {
                    notes.push(format!(
                        "{} {:?} {UNKNOWN_LABEL}",
                        sheet.names[index],
                        row.cell(index)
                    ));
                    warnings.add_cell(sheet, row, index, UNKNOWN_LABEL);
                }
                _ => {}
            }
        }
    }
    warnings.into_messages().for_each(|warning| print_stderr(format!("warning: {warning}")));
    let mut cell_notes =
        scored.iter().flat_map(|row| &row.decision).flat_map(|decision| &decision.notes);
    if !y.is_empty() && cell_notes.any(|note| matches!(note.kind, NoteKind::NearMarker { .. })) {
        print_stderr(
            "warning: error rates are not reported, because they would not cover attacks that turn a number into a missing-value marker",
        );
    } else if !y.is_empty() {
        let x = schema
            .encode_sparse(&columns.names, labelled_rows.iter().map(|row| columns.cells(row)))?
            .x;
        let mut evaluation = model.evaluate(&x, &y, pipeline.eps())?;
        // Rows that share a `--group` value are correlated. The design effect, which is the number
        // of rows that count as one independent sample, widens the confidence bounds to allow for
        // that.
        match layout.group.map(|index| layout.locate(sheet, index)).transpose()? {
            Some(Some(index)) => {
                let groups = group_numbers(
                    labelled_rows.iter().map(|row| row.cell(index)),
                    schema.spelling(),
                );
                evaluation = evaluation.with_design_effect(design_effect(&groups))?;
            }
            // Training used a group column that this file lacks. Assume the worst: that all rows
            // form one group.
            Some(None) => {
                print_stderr("warning: the bounds need the column that --group named in training");
                evaluation = evaluation.with_design_effect(f64::INFINITY)?;
            }
            None => {}
        }
        print_stderr(format!(
            "Errors on the rows that have a known label and a certificate:\n\n{evaluation}\n"
        ));
        print_stderr(format!(
            "{ERRORS_LEGEND}\nThese errors are optimistic if the model was trained on any of the rows."
        ));
    }
    Ok(scored)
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
