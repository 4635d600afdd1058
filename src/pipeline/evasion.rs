//! The cheapest evasion, as changes to a record's cells.

use ndarray::{Axis, aview1};

use super::column::{Form, Value};
use super::decision::Change;
use super::schema::Schema;
use crate::any::AnyModel;
use crate::classifier::{Certify, Verdict, flips};
use crate::data::{Label, table_with_columns};
use crate::error::Result;
use crate::norm::{Lp, as_lp};
use crate::threat::Edit;

/// Trying to do without an edit costs a prediction, so a longer list stays as it is.
const MOST_TO_PRUNE: usize = 128;

/// The record has these `cells`, which give that `row` and that `verdict`.
pub(super) fn cheapest_evasion<L: Label>(
    schema: &Schema,
    model: &AnyModel<f64, L>,
    row: &[f64],
    cells: &[&str],
    verdict: Verdict,
) -> Result<Option<Vec<Change>>> {
    let x = aview1(row).insert_axis(Axis(0));
    let rows = &*table_with_columns(&x, row.len())?;
    let mut evasion = model.evasion(rows, verdict)?;
    // The model lets the attacker move a marked number's stand-in, which no record can do.
    let is_stand_in = |&position: &usize| {
        let column = schema.column_at(position);
        schema.columns[column].form == Form::Number && schema.decode(column, row) == Value::Missing
    };
    if evasion.iter().flat_map(|own| &own.edits).any(|edit| is_stand_in(&edit.column)) {
        let stand_ins = Vec::from_iter((0..row.len()).filter(is_stand_in));
        let model = model.with_threat(model.threat().clone().freeze(stand_ins))?;
        evasion = model.evasion(rows, model.verdicts(rows)?[0])?;
    }
    let Some(mut edits) = evasion.map(|own| own.edits) else { return Ok(None) };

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

fn changes(schema: &Schema, row: &[f64], cells: &[&str], edits: &[Edit<f64>]) -> Vec<Change> {
    let mut evaded = row.to_vec();
    edits.iter().for_each(|edit| evaded[edit.column] = edit.to);
    let mut changed = Vec::from_iter(edits.iter().map(|edit| schema.column_at(edit.column)));
    changed.dedup();
    let change = |index: usize| {
        let column = &schema.columns[index];
        let to = column.write(schema.decode(index, &evaded), &schema.spelling);
        Change { column: column.name.clone(), from: cells[index].into(), to }
    };
    changed.into_iter().map(change).collect()
}
