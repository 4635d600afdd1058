//! Label encoding: converts each row's label to a class index.
//!
//! This file encodes against a known list of labels, and also discovers the labels of a two-class
//! problem. The module `label_order` discovers the labels when there may be more than two.

use std::cmp::Ordering;
use std::collections::HashSet;

use ndarray::{Array1, ArrayView1};

use super::classes::{ClassIndex, Label, check_label, unknown_label_error};
use super::label_order::SortedLabels;
use crate::error::{Error, Result};

/// The placeholder class index of a row whose label has not been found.
const UNKNOWN: ClassIndex = ClassIndex::MAX;

/// The index in `labels` of each label in `y`. Returns an error for the first unknown label.
pub(super) fn encode<L: Label>(y: ArrayView1<'_, L>, labels: &[L]) -> Result<Vec<ClassIndex>> {
    if labels.len() > 2 {
        let sorted_labels = SortedLabels::new(labels)?;
        let class = |(row, label)| {
            sorted_labels.class(label).ok_or_else(|| unknown_label_error(label, Some(row), labels))
        };
        return y.iter().enumerate().map(class).collect();
    }
    // With only two labels, one branch-free pass over the rows per label is faster than a search
    // for each row, whose branches the processor would often mispredict.
    let mut classes = Array1::from_elem(y.len(), UNKNOWN);
    for (class, label) in (0..).zip(labels) {
        classes.zip_mut_with(&y, |slot, row_label| {
            *slot = if row_label == label { class } else { *slot }
        });
    }
    let (classes, _) = classes.into_raw_vec_and_offset();
    if !classes.contains(&UNKNOWN) {
        return Ok(classes);
    }
    let row = classes.iter().take_while(|&&class| class != UNKNOWN).count();
    Err(unknown_label_error(&y[row], Some(row), labels))
}

/// Finds the two distinct labels in `y`, and returns them in ascending order with each row's class
/// index. `y` must not be empty. Returns an error unless there are exactly two labels.
pub(super) fn encode_two_classes<L: Label>(
    y: ArrayView1<'_, L>,
) -> Result<([L; 2], Vec<ClassIndex>)> {
    let first_differing_row = y.iter().position(|label| *label != y[0]).unwrap_or(0);
    check_label(&y[0], Some(0))?;
    check_label(&y[first_differing_row], Some(first_differing_row))?;
    let mut labels = [y[0].clone(), y[first_differing_row].clone()];
    let order = labels[0].partial_cmp(&labels[1]);
    if order == Some(Ordering::Greater) {
        labels.reverse();
    }
    let Ok(classes) = encode(y, &labels) else {
        y.iter().enumerate().try_for_each(|(row, label)| check_label(label, Some(row)))?;
        // Count the distinct `Debug` strings, because sorting by a partial order may panic.
        let distinct: HashSet<String> = y.iter().map(|label| format!("{label:?}")).collect();
        return Err(Error::Classes { found: distinct.len() });
    };
    match order {
        Some(Ordering::Less | Ordering::Greater) => Ok((labels, classes)),
        Some(Ordering::Equal) => Err(Error::Classes { found: 1 }),
        None => Err(Error::Unsupported { what: "labels that cannot be compared with each other" }),
    }
}
