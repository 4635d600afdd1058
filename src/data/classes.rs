//! Between the caller's labels and class indices.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt::Debug;

use ndarray::{Array1, ArrayView1};

use super::label_order::LabelOrder;
use crate::error::{Error, Result};

/// A class label: an integer, a float, a `bool`, a string or any other ordered type.
///
/// A fit puts the classes in the labels' own order. Of two, the greater is the positive class.
pub trait Label: Clone + PartialOrd + Debug {}

impl<L: Clone + PartialOrd + Debug> Label for L {}

/// A class's place in its model's list of labels, as it is stored for each row.
pub type ClassIndex = u16;

/// The two classes of a two-class model.
pub(crate) const NEGATIVE: usize = 0;
pub(crate) const POSITIVE: usize = 1;

/// Marks a label that is not in the list.
const UNKNOWN: ClassIndex = ClassIndex::MAX;

/// The `y` of a two-class model's formulas: 1 for the positive class and −1 for the negative.
#[inline(always)]
pub(crate) fn class_sign(class: impl Into<usize>) -> f64 {
    if class.into() == POSITIVE { 1.0 } else { -1.0 }
}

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

/// Each row's label.
pub(crate) fn decode<L: Label>(classes: &[ClassIndex], labels: &[L]) -> Array1<L> {
    classes.iter().map(|&class| labels[usize::from(class)].clone()).collect()
}

/// The class of a label that an option names.
pub(crate) fn class_of<L: Label>(label: &L, labels: &[L]) -> Result<usize> {
    labels.iter().position(|known| known == label).ok_or_else(|| unknown_label(label, None, labels))
}

fn unknown_label<L: Label>(label: &L, row: Option<usize>, labels: &[L]) -> Error {
    let not_finite = check_label(label, row).err();
    not_finite.unwrap_or_else(|| Error::UnknownLabel {
        label: format!("{label:?}"),
        row,
        classes: labels.len(),
    })
}

/// Checks two labels that a caller gives as the classes.
pub(crate) fn check_label_pair<L: Label>(labels: &[L; 2]) -> Result<()> {
    labels.iter().try_for_each(|label| check_label(label, None))?;
    if labels[NEGATIVE] == labels[POSITIVE] { Err(Error::Classes { found: 1 }) } else { Ok(()) }
}

/// Refuses NaN and infinity. A label of any type can show that it is one only by how it prints.
pub(super) fn check_label(label: &impl Label, row: Option<usize>) -> Result<()> {
    let is_unordered = label.partial_cmp(label).is_none();
    if is_unordered || matches!(format!("{label:?}").as_str(), "inf" | "-inf") {
        return Err(Error::NotFinite { input: "y", row, column: None });
    }
    Ok(())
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
