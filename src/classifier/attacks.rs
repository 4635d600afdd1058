//! Attacks in the forms that users ask for, all from a model's lists of edits.

use ndarray::Array2;

use super::certify::Certify;
use crate::data::{LabelledRows, Rows};
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::threat::Edit;

/// The most edits that one call returns. An attack under ℓ2 edits every column that has a weight.
const MAX_EDITS: u64 = 1 << 26;
/// The most values in the dense copy of a sparse table.
const MAX_DENSE_VALUES: u64 = 1 << 28;

pub(super) fn attacked_rows<F: Float>(
    model: &dyn Certify,
    data: &LabelledRows<'_>,
    eps: f64,
) -> Result<Array2<F>> {
    let (rows, mut buffer) = (&data.rows, Vec::new());
    let shape = [rows.n_rows(), rows.n_columns()];
    check::limit("values in dense rows", &shape, MAX_DENSE_VALUES.max(rows.entries() as u64))?;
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

pub(super) fn attack_edits<F: Float>(
    model: &dyn Certify,
    data: &LabelledRows<'_>,
    eps: f64,
) -> Result<Vec<Vec<Edit<F>>>> {
    let (mut all, mut count) = (Vec::new(), 0);
    for_each_attack(model, data, eps, |_, edits| {
        all.push(counted(edits, &mut count)?);
        Ok(())
    })?;
    Ok(all)
}

pub(super) fn cheapest_evasions<F: Float>(
    model: &dyn Certify,
    rows: &dyn Rows,
) -> Result<Vec<Option<Vec<Edit<F>>>>> {
    let mut count = 0;
    let evade = |(row, verdict)| {
        let evasion = model
            .evasion(&*rows.pick(&[row]), verdict)
            .map_err(|error| error.renumbered(&[row]))?;
        evasion.map(|evasion| counted(evasion.edits, &mut count)).transpose()
    };
    model.verdicts(rows)?.into_iter().enumerate().map(evade).collect()
}

fn counted<F: Float>(edits: Vec<Edit<f64>>, count: &mut usize) -> Result<Vec<Edit<F>>> {
    *count += edits.len();
    check::limit("edits in the rows so far", &[*count], MAX_EDITS)?;
    Ok(edits.into_iter().map(Edit::narrow).collect())
}

fn for_each_attack(
    model: &dyn Certify,
    data: &LabelledRows<'_>,
    eps: f64,
    mut take: impl FnMut(usize, Vec<Edit<f64>>) -> Result<()>,
) -> Result<()> {
    let eps = check::non_negative("eps", eps)?;
    data.rows.try_batches(model.attacker().n_columns, &mut |rows, places| {
        let attacks = model.attacks(rows, &data.classes[places.clone()], eps)?;
        places.zip(attacks).try_for_each(|(row, edits)| take(row, edits))
    })
}
