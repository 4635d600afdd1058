//! A decision for each row of a file, and all that is to be noted about it.

use rayon::prelude::*;
use robust_linear::pipeline::{Decision, Note, NoteKind, Pipeline};

use crate::tabular::{
    ERRORS_LEGEND, Fields, Layout, Result, Row, Sheet, Tally, design_effect, group_numbers, tell,
};

const UNKNOWN_LABEL: &str = "is a label that training never saw";
pub const EMPTY_ROW: &str = "every cell of the row is empty";

pub struct Scored {
    /// If there is none, the notes say why.
    pub decision: Option<Decision<String>>,
    pub notes: Vec<String>,
}

/// It warns of the notes, and prints the errors of any labelled rows.
pub fn score(pipeline: &Pipeline, layout: &Layout, sheet: &Sheet) -> Result<Vec<Scored>> {
    let (schema, model) = (pipeline.schema(), pipeline.model());
    let fields = &layout.fields(sheet, schema)?;
    let decide = |row: &Row| {
        if row.extent() > 0 && fields.places.iter().any(|&place| place >= row.cells.len()) {
            return Err(sheet.complain_of_width(row));
        }
        let decision = pipeline.decide(fields.names.iter().zip(fields.cells(row)));
        decision.map_err(|error| sheet.restate(error, fields, row))
    };
    let outcomes: Vec<_> = sheet.rows.par_iter().map(decide).collect();
    if let (Some(Err(first)), true) = (outcomes.first(), outcomes.iter().all(|own| own.is_err())) {
        return Err(format!("no row can be scored: {first}").into());
    }

    let mut tally = Tally::default();
    let scored = outcomes.into_iter().zip(&sheet.rows).map(|(outcome, row)| match outcome {
        Ok(decision) => Scored {
            notes: notes(&decision, sheet, fields, row, &mut tally),
            decision: Some(decision),
        },
        Err(problem) => {
            tally.add("unscored".into(), || format!("{problem}, so the row is not scored"));
            Scored { decision: None, notes: vec![problem] }
        }
    });
    let mut scored = Vec::from_iter(scored);

    let (mut records, mut y) = (Vec::new(), Vec::new());
    if let Some(place) = layout.locate(sheet, layout.label)? {
        let known = Vec::from_iter(model.classes().iter().map(|label| schema.label_of(label)));
        let labels = sheet.labels(place, &known, schema);
        for ((row, label), Scored { decision, notes }) in
            sheet.rows.iter().zip(labels).zip(&mut scored)
        {
            match (label, decision) {
                (Some(label), Some(Decision { certificate: Some(_), .. })) => {
                    records.push(row);
                    y.extend(
                        known
                            .iter()
                            .position(|own| *own == label)
                            .map(|own| model.classes()[own].clone()),
                    );
                }
                (None, Some(_)) if !schema.spelling().is_missing(row.cell(place)) => {
                    notes.push(format!(
                        "{} {:?} {UNKNOWN_LABEL}",
                        sheet.names[place],
                        row.cell(place)
                    ));
                    tally.add_cell(sheet, row, place, UNKNOWN_LABEL);
                }
                _ => {}
            }
        }
    }
    tally.warnings().for_each(|warning| tell(format!("warning: {warning}")));
    let mut notes = scored.iter().flat_map(|own| &own.decision).flat_map(|own| &own.notes);
    if !y.is_empty() && notes.any(|note| matches!(note.kind, NoteKind::NearMarker { .. })) {
        tell("warning: no errors are given, because they would leave out moves to a missing value");
    } else if !y.is_empty() {
        let x = schema.encode(&fields.names, records.iter().map(|row| fields.cells(row)))?.x;
        let mut evaluation = model.evaluate(&x, &y, pipeline.eps())?;
        match layout.group.map(|place| layout.locate(sheet, place)).transpose()? {
            Some(Some(place)) => {
                let groups =
                    group_numbers(records.iter().map(|row| row.cell(place)), schema.spelling());
                evaluation = evaluation.with_design_effect(design_effect(&groups))?;
            }
            // With no groups to go by, all rows may be one.
            Some(None) => {
                tell("warning: the bounds need the column that --group named in training");
                evaluation = evaluation.with_design_effect(f64::INFINITY)?;
            }
            None => {}
        }
        tell(format!("Errors on the rows that have a known label and a radius:\n\n{evaluation}\n"));
        tell(format!(
            "{ERRORS_LEGEND}\nIf the model was trained on any of these rows, they look too good."
        ));
    }
    Ok(scored)
}

fn notes(
    decision: &Decision<String>,
    sheet: &Sheet,
    fields: &Fields,
    row: &Row,
    tally: &mut Tally,
) -> Vec<String> {
    let mut notes = Vec::new();
    if row.extent() == 0 {
        notes.push(EMPTY_ROW.into());
        tally.add(EMPTY_ROW.into(), || format!("line {}: {EMPTY_ROW}", row.line));
    }
    for note @ Note { column, cell, kind, .. } in &decision.notes {
        let problem = match kind {
            NoteKind::OutOfRange { .. } | NoteKind::NotWhole | NoteKind::SecondLevel => {
                notes.insert(0, format!("line {} ({column}): {cell} {kind}", row.line));
                format!("{kind} and it gets no radius")
            }
            _ => {
                notes.push(note.to_string());
                kind.to_string()
            }
        };
        tally.add_cell(sheet, row, fields.place_of(column), &problem);
    }
    notes.extend(tally.add_if_short(sheet, row));
    notes
}
