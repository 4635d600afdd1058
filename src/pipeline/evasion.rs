//! Finds the cheapest evasion (adversarial example) for one record, and expresses it as changes to
//! the record's text cells.
//!
//! The model attacks the encoded row, and returns *edits*: changes to one encoded column each. (A
//! column of the schema may span several encoded columns.) This file restricts the edits to changes
//! that a real record can have, removes unnecessary ones, and decodes the rest.

use super::column::{CellValue, ColumnKind};
use super::decision::Change;
use super::schema::Schema;
use crate::classifier::{CertifiedPrediction, Certify, Evasion, flips};
use crate::data::{Label, Row, Rows, edited_row};
use crate::error::Result;
use crate::models::any::AnyModel;
use crate::norm::{Lp, as_lp};
use crate::numeric::order::sort_by_key;
use crate::threat::{Attacker, Edit};

/// Testing whether an edit is needed costs one prediction, so longer lists of edits are not pruned.
const MAX_EDITS_TO_PRUNE: usize = 128;

/// The smallest change found that alters the record's predicted label, or `None` if none is found.
///
/// `rows` holds only the encoding of the record's `cells`, and `prediction` is the result for it.
/// `missing_columns` lists the schema's numeric columns that the attacker can change, but that are
/// missing in this record.
pub(super) fn cheapest_evasion<L: Label>(
    schema: &Schema,
    model: &AnyModel<f64, L>,
    (rows, cells): (&dyn Rows, &[&str]),
    missing_columns: &[usize],
    prediction: CertifiedPrediction,
) -> Result<Option<Vec<Change>>> {
    let mut buffer = Vec::new();
    let row = rows.row(0, &mut buffer);
    // An attack on the encoded row can make two edits that are forbidden for a real record:
    // changing the imputed value of a missing number, and switching a one-way yes/no column (say,
    // only no → yes) to an unknown category. If the attack depends on such edits, their columns are
    // frozen and the attack is repeated.
    let (mut evasion, mut frozen_encoded_columns) = (model.evasion(rows, prediction)?, Vec::new());
    let mut edits = loop {
        let Some(Evasion { edits, .. }) = evasion else { return Ok(None) };
        let (allowed, forbidden_columns) =
            allowed_edits(schema, model.attacker(), row, missing_columns, &edits);
        if forbidden_columns.is_empty() || flips(model, rows, prediction.class, &allowed)? {
            break allowed;
        }
        frozen_encoded_columns.extend(
            forbidden_columns.iter().chain(missing_columns).flat_map(|&column| schema.span(column)),
        );
        let model =
            model.with_threat(model.threat().clone().freeze(frozen_encoded_columns.clone()))?;
        evasion = model.evasion(rows, model.certified_predictions(rows)?[0])?;
    };

    // Under ℓ∞ only the largest change counts towards the size, so an attack makes many changes
    // that it does not need. Drop them greedily.
    if as_lp(model.threat().norm()) == Some(Lp::INFINITY) && edits.len() <= MAX_EDITS_TO_PRUNE {
        // A category switch is two edits, one level off and one on, which are kept or dropped
        // together. So edits are keyed by `Ok(one-hot group)`, or else by `Err(encoded column)`.
        let key_of =
            |edit: &Edit<f64>| model.attacker().column(edit.column).group().ok_or(edit.column);
        for tried_edit in edits.clone() {
            let others = Vec::from_iter(
                edits.iter().copied().filter(|edit| key_of(edit) != key_of(&tried_edit)),
            );
            let drops_some_but_not_all = (1..edits.len()).contains(&others.len());
            if drops_some_but_not_all && flips(model, rows, prediction.class, &others)? {
                edits = others;
            }
        }
    }
    Ok(Some(cell_changes(schema, rows, cells, &edits)))
}

/// Restricts `edits` to what a real record allows. Returns the closest allowed edits, and the
/// schema's columns whose edits had to be altered or dropped.
fn allowed_edits(
    schema: &Schema,
    attacker: &Attacker,
    row: Row<'_>,
    missing_columns: &[usize],
    edits: &[Edit<f64>],
) -> (Vec<Edit<f64>>, Vec<usize>) {
    let (mut allowed, mut forbidden_columns) = (Vec::new(), Vec::new());
    for column_edits in
        edits.chunk_by(|a, b| schema.column_at(a.column) == schema.column_at(b.column))
    {
        let column = schema.column_at(column_edits[0].column);
        let start = schema.span(column).start;
        let level_positions = start..start + schema.columns[column].levels.len();
        // In a yes/no column that may change in only one direction, the only real change is to the
        // level that can be turned on but not off.
        let is_one_way_target = |&level: &usize| {
            attacker.column(level).may_turn_on() && !attacker.column(level).may_turn_off()
        };
        let is_categorical = schema.columns[column].kind == ColumnKind::Categories;
        let one_way_target =
            is_categorical.then(|| level_positions.clone().find(is_one_way_target)).flatten();
        let closest_allowed = match (one_way_target, schema.decode(column, row)) {
            _ if missing_columns.contains(&column) => Vec::new(),
            (None, _) => column_edits.to_vec(),
            (Some(to), CellValue::Level(from)) => {
                Edit::from_switch(Some(start + from), Some(to)).collect()
            }
            (Some(_), _) => Vec::new(),
        };
        if closest_allowed.len() != column_edits.len()
            || !closest_allowed.iter().all(|edit| column_edits.contains(edit))
        {
            forbidden_columns.push(column);
        }
        allowed.extend(closest_allowed);
    }
    sort_by_key(&mut allowed, |edit| edit.column as f64);
    (allowed, forbidden_columns)
}

/// Decodes `edits` of the only row of `rows` into changes to the record's `cells`.
fn cell_changes(
    schema: &Schema,
    rows: &dyn Rows,
    cells: &[&str],
    edits: &[Edit<f64>],
) -> Vec<Change> {
    let evaded = edited_row(rows, edits.iter().map(|edit| (edit.column, edit.to)).collect());
    let mut buffer = Vec::new();
    let evaded = evaded.row(0, &mut buffer);
    let mut changed = Vec::from_iter(edits.iter().map(|edit| schema.column_at(edit.column)));
    changed.dedup();
    let change = |index: usize| {
        let column = &schema.columns[index];
        let to = column.write(schema.decode(index, evaded), &schema.spelling);
        Change { column: column.name.clone(), from: cells[index].trim().into(), to }
    };
    changed.into_iter().map(change).collect()
}
