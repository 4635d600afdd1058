//! From each row's label to its class.

use std::cmp::Ordering;
use std::collections::HashSet;

use ndarray::{Array1, ArrayView1};

use super::classes::{ClassIndex, Label, check_label, unknown_label};
use super::label_order::LabelOrder;
use crate::error::{Error, Result};

/// Marks a label that is not in the list.
const UNKNOWN: ClassIndex = ClassIndex::MAX;

/// Each row's class.
pub(super) fn encode<L: Label>(y: ArrayView1<'_, L>, labels: &[L]) -> Result<Vec<ClassIndex>> {
    if labels.len() > 2 {
        let order = LabelOrder::of(labels)?;
        let class = |(row, label)| {
            order.class(label).ok_or_else(|| unknown_label(label, Some(row), labels))
        };
        return y.iter().enumerate().map(class).collect();
    }
    // A sweep for each label has no branches, where a search for each row would mispredict them.
    let mut classes = Array1::from_elem(y.len(), UNKNOWN);
    for (class, label) in (0..).zip(labels) {
        classes.zip_mut_with(&y, |slot, own| *slot = if own == label { class } else { *slot });
    }
    let (classes, _) = classes.into_raw_vec_and_offset();
    if !classes.contains(&UNKNOWN) {
        return Ok(classes);
    }
    let row = classes.iter().take_while(|&&class| class != UNKNOWN).count();
    Err(unknown_label(&y[row], Some(row), labels))
}

/// The lesser and the greater of the two distinct labels in `y`, which is not empty, and each row's
/// class.
pub(super) fn encode_two_classes<L: Label>(
    y: ArrayView1<'_, L>,
) -> Result<([L; 2], Vec<ClassIndex>)> {
    let second_row = y.iter().position(|label| *label != y[0]).unwrap_or(0);
    check_label(&y[0], Some(0))?;
    check_label(&y[second_row], Some(second_row))?;
    let mut labels = [y[0].clone(), y[second_row].clone()];
    let order = labels[0].partial_cmp(&labels[1]);
    if order == Some(Ordering::Greater) {
        labels.reverse();
    }
    let Ok(classes) = encode(y, &labels) else {
        y.iter().enumerate().try_for_each(|(row, label)| check_label(label, Some(row)))?;
        // Counted as printed, because sorting by a partial order may panic.
        let distinct: HashSet<String> = y.iter().map(|label| format!("{label:?}")).collect();
        return Err(Error::Classes { found: distinct.len() });
    };
    match order {
        Some(Ordering::Less | Ordering::Greater) => Ok((labels, classes)),
        Some(Ordering::Equal) => Err(Error::Classes { found: 1 }),
        None => Err(Error::Unsupported { what: "two labels of which neither is the greater" }),
    }
}
