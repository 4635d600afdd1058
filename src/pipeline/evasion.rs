//! The cheapest evasion, as changes to a record's cells.

use super::column::{Form, Value};
use super::decision::Change;
use super::schema::Schema;
use crate::classifier::{Certify, Evasion, Verdict, flips};
use crate::data::{Label, table_with_columns};
use crate::error::Result;
use crate::models::any::AnyModel;
use crate::norm::{Lp, as_lp};
use crate::numeric::order::sort_by_key;
use crate::threat::{Attacker, Edit};

/// Trying to do without an edit costs a prediction, so a longer list stays as it is.
const MOST_TO_PRUNE: usize = 128;

/// The record has these `cells`, which give that `row` and that `verdict`. Its movable numbers in
/// the columns `blanks` are missing.
pub(super) fn cheapest_evasion<L: Label>(
    schema: &Schema,
    model: &AnyModel<f64, L>,
    (row, cells): (&[f64], &[&str]),
    blanks: &[usize],
    verdict: Verdict,
) -> Result<Option<Vec<Change>>> {
    let rows = &*table_with_columns(row, row.len())?;
    // The model's attacker can do two things that a record's cannot: move the stand-in of a missing
    // number, and leave a one-way yes/no column for an unknown category. Each column in which it
    // does so is frozen, and the search runs again.
    let (mut evasion, mut frozen) = (model.evasion(rows, verdict)?, Vec::new());
    let mut edits = loop {
        let Some(Evasion { edits, .. }) = evasion else { return Ok(None) };
        let (allowed, forbidden) = allowed_edits(schema, model.attacker(), row, blanks, &edits);
        if forbidden.is_empty() || flips(model, rows, verdict.class, &allowed)? {
            break allowed;
        }
        frozen.extend(forbidden.iter().chain(blanks).flat_map(|&column| schema.span(column)));
        let model = model.with_threat(model.threat().clone().freeze(frozen.clone()))?;
        evasion = model.evasion(rows, model.verdicts(rows)?[0])?;
    };

    // Under ℓ∞ all but the largest change are free, so an attack makes many that it does not need.
    if as_lp(model.threat().norm()) == Some(Lp::INFINITY) && edits.len() <= MOST_TO_PRUNE {
        // The two halves of a switch stand or fall together.
        let site =
            |edit: &Edit<f64>| model.attacker().column(edit.column).group().ok_or(edit.column);
        for tried in edits.clone() {
            let others =
                Vec::from_iter(edits.iter().copied().filter(|own| site(own) != site(&tried)));
            if (1..edits.len()).contains(&others.len())
                && flips(model, rows, verdict.class, &others)?
            {
                edits = others;
            }
        }
    }
    Ok(Some(changes(schema, row, cells, &edits)))
}

/// The nearest thing to some `edits` that a record allows, and the columns in which it differs.
fn allowed_edits(
    schema: &Schema,
    attacker: &Attacker,
    row: &[f64],
    blanks: &[usize],
    edits: &[Edit<f64>],
) -> (Vec<Edit<f64>>, Vec<usize>) {
    let (mut allowed, mut forbidden) = (Vec::new(), Vec::new());
    for own in edits.chunk_by(|a, b| schema.column_at(a.column) == schema.column_at(b.column)) {
        let column = schema.column_at(own[0].column);
        let start = schema.span(column).start;
        let levels = start..start + schema.columns[column].levels.len();
        let is_final = |&level: &usize| {
            attacker.column(level).may_enter() && !attacker.column(level).may_leave()
        };
        let is_category = schema.columns[column].form == Form::Categories;
        let permitted = match (
            is_category.then(|| levels.clone().find(is_final)).flatten(),
            schema.decode(column, row),
        ) {
            _ if blanks.contains(&column) => Vec::new(),
            (None, _) => own.to_vec(),
            (Some(to), Value::Level(from)) => {
                Edit::of_switch(Some(start + from), Some(to)).collect()
            }
            (Some(_), _) => Vec::new(),
        };
        if permitted.len() != own.len() || !permitted.iter().all(|edit| own.contains(edit)) {
            forbidden.push(column);
        }
        allowed.extend(permitted);
    }
    sort_by_key(&mut allowed, |edit| edit.column as f64);
    (allowed, forbidden)
}

fn changes(schema: &Schema, row: &[f64], cells: &[&str], edits: &[Edit<f64>]) -> Vec<Change> {
    let mut evaded = row.to_vec();
    edits.iter().for_each(|edit| evaded[edit.column] = edit.to);
    let mut changed = Vec::from_iter(edits.iter().map(|edit| schema.column_at(edit.column)));
    changed.dedup();
    let change = |index: usize| {
        let column = &schema.columns[index];
        let to = column.write(schema.decode(index, &evaded), &schema.spelling);
        Change { column: column.name.clone(), from: cells[index].trim().into(), to }
    };
    changed.into_iter().map(change).collect()
}
