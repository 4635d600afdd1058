//! Labels, and the class indices that stand for them.

use std::fmt::Debug;

use ndarray::Array1;

use crate::error::{Error, Result, check};

/// A class label: an integer, a float, a `bool`, a string or any other ordered type.
///
/// A fit puts the classes in the labels' own order. Of two, the greater is the positive class,
/// unless [`positive_class`](crate::Builder::positive_class) names the other.
pub trait Label: Clone + PartialOrd + Debug {}

impl<L: Clone + PartialOrd + Debug> Label for L {}

/// A class's place in its model's list of labels, as it is stored for each row.
pub type ClassIndex = u16;

/// The two classes of a two-class model.
pub(crate) const NEGATIVE: usize = 0;
pub(crate) const POSITIVE: usize = 1;

/// The `y` of a two-class model's formulas: 1 for the positive class and −1 for the negative.
#[inline(always)]
pub(crate) fn class_sign(class: impl Into<usize>) -> f64 {
    if class.into() == POSITIVE { 1.0 } else { -1.0 }
}

/// The negative label and the positive one.
pub(crate) fn label_pair<L: Label>(labels: &[L]) -> [L; 2] {
    [NEGATIVE, POSITIVE].map(|class| labels[class].clone())
}

/// The rows that are of one `class`, given each row's.
pub(crate) fn rows_of(class: usize, classes: &[ClassIndex]) -> impl Iterator<Item = usize> {
    (0..classes.len()).filter(move |&row| usize::from(classes[row]) == class)
}

/// Each row's label.
pub(crate) fn decode<L: Label>(classes: &[ClassIndex], labels: &[L]) -> Array1<L> {
    classes.iter().map(|&class| labels[usize::from(class)].clone()).collect()
}

/// The class of a label that an option names.
pub(crate) fn class_of<L: Label>(label: &L, labels: &[L]) -> Result<usize> {
    labels.iter().position(|known| known == label).ok_or_else(|| unknown_label(label, None, labels))
}

/// Whether two classes must change places, for the `positive` label to be the second.
pub(crate) fn must_swap<L: Label>(positive: &L, labels: &[L]) -> Result<bool> {
    check_two_classes("a positive class among more than two", labels)?;
    Ok(class_of(positive, labels)? == NEGATIVE)
}

/// Refuses `what` has no meaning for more than two classes.
pub(crate) fn check_two_classes<L>(what: &'static str, labels: &[L]) -> Result<()> {
    check::supported(labels.len() <= 2, what)
}

pub(super) fn unknown_label<L: Label>(label: &L, row: Option<usize>, labels: &[L]) -> Error {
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
