//! Operations on the edits of an attack that a search has found.

use super::variable::round_directed;
use crate::data::Row;
use crate::models::trees::forest::Forest;
use crate::threat::Edit;

/// The function that gives each column's value in `row` after `edits`, which must be sorted by
/// column.
pub(in crate::models::trees) fn edited_values(
    row: Row<'_>,
    edits: &[Edit<f64>],
) -> impl Fn(usize) -> f64 + Copy {
    move |column| match edits.binary_search_by_key(&column, |edit| edit.column) {
        Ok(index) => edits[index].to,
        Err(_) => row.value(column),
    }
}

/// Moves each edited value further from the original, to the nearest value that `f32` can
/// represent. The `edits` are left as they are if the resulting attack breaks a constraint, exceeds
/// `max_size`, or does not satisfy `succeeds`.
///
/// Without this, rounding the attacked row to `f32` could undo an edit that only just crosses an
/// `f64` threshold.
pub(in crate::models::trees) fn extend_to_f32_values(
    forest: &Forest,
    edits: &mut Vec<Edit<f64>>,
    max_size: f64,
    succeeds: impl Fn(&[Edit<f64>]) -> bool,
) {
    let extend = |&edit: &Edit<f64>| {
        let Edit { column, from, to } = edit;
        if to.is_nan() {
            return Some(edit);
        }
        let to = round_directed::<f32>(to, to > from);
        (to.is_finite() && forest.attacker().column(column).is_in_range(to))
            .then_some(Edit { to, ..edit })
    };
    let is_categorical = |column| forest.is_categorical(column);
    if let Some(extended) = edits.iter().map(extend).collect::<Option<Vec<_>>>()
        && succeeds(&extended)
        && forest.attacker().is_within_budget(&extended, max_size, is_categorical)
    {
        *edits = extended;
    }
}
