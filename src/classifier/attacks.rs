//! Implements the attack methods of `Classifier`. A model supplies each attack as a list of
//! *edits*, each of which changes one value of a row. These functions convert the lists to the
//! public result types, within limits on memory.

use ndarray::Array2;

use super::certify::Certify;
use crate::data::{LabelledRows, Rows};
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::threat::Edit;

/// The maximum number of edits that one call returns. An ℓ2 attack edits every column that has a
/// non-zero weight, so the lists can be very long.
const MAX_EDITS: u64 = 1 << 26;
/// The maximum number of values in the dense result, unless the input already stores more.
const MAX_DENSE_VALUES: u64 = 1 << 28;

/// A dense copy of the rows, after the worst-case attack within `eps`.
pub(super) fn attacked_rows<F: Float>(
    model: &dyn Certify,
    data: &LabelledRows<'_>,
    eps: f64,
) -> Result<Array2<F>> {
    let (rows, mut buffer) = (&data.rows, Vec::new());
    let shape = [rows.n_rows(), rows.n_columns()];
    check::limit("values in dense rows", &shape, MAX_DENSE_VALUES.max(rows.n_entries() as u64))?;
    let mut attacked = Array2::zeros(shape);
    for_each_attack(model, data, eps, |row, edits| {
        for (column, value) in rows.row(row, &mut buffer).entries() {
            attacked[(row, column)] = F::nearest(value);
        }
        edits.iter().for_each(|edit| attacked[(row, edit.column)] = F::nearest(edit.to));
        Ok(())
    })?;
    Ok(attacked)
}

/// For each row, the edits of the worst-case attack within `eps`.
pub(super) fn attack_edits<F: Float>(
    model: &dyn Certify,
    data: &LabelledRows<'_>,
    eps: f64,
) -> Result<Vec<Vec<Edit<F>>>> {
    let (mut edits_by_row, mut n_edits) = (Vec::new(), 0);
    for_each_attack(model, data, eps, |_, edits| {
        edits_by_row.push(count_and_cast(edits, &mut n_edits)?);
        Ok(())
    })?;
    Ok(edits_by_row)
}

/// For each row, the edits of the smallest attack found that changes its prediction, if any.
pub(super) fn cheapest_evasions<F: Float>(
    model: &dyn Certify,
    rows: &dyn Rows,
) -> Result<Vec<Option<Vec<Edit<F>>>>> {
    let mut n_edits = 0;
    let evade = |(row, prediction)| {
        let evasion = model
            .evasion(&*rows.select_rows(&[row]), prediction)
            .map_err(|error| error.with_original_rows(&[row]))?;
        evasion.map(|evasion| count_and_cast(evasion.edits, &mut n_edits)).transpose()
    };
    model.certified_predictions(rows)?.into_iter().enumerate().map(evade).collect()
}

/// Converts `edits` to `F` and adds their number to the running `n_edits`, which must stay within
/// `MAX_EDITS`.
fn count_and_cast<F: Float>(edits: Vec<Edit<f64>>, n_edits: &mut usize) -> Result<Vec<Edit<F>>> {
    *n_edits += edits.len();
    check::limit("edits in the rows so far", &[*n_edits], MAX_EDITS)?;
    Ok(edits.into_iter().map(Edit::narrow).collect())
}

/// Attacks the rows in batches, and calls `visit` with each row's index and edits.
fn for_each_attack(
    model: &dyn Certify,
    data: &LabelledRows<'_>,
    eps: f64,
    mut visit: impl FnMut(usize, Vec<Edit<f64>>) -> Result<()>,
) -> Result<()> {
    let eps = check::non_negative("eps", eps)?;
    let max_edits_per_row = model.attacker().n_columns;
    data.rows.try_for_each_batch(max_edits_per_row, &mut |rows, batch_range| {
        let attacks = model.attacks(rows, &data.classes[batch_range.clone()], eps)?;
        batch_range.zip(attacks).try_for_each(|(row, edits)| visit(row, edits))
    })
}
