//! Class labels and class indices.
//!
//! Users give labels of any ordered type. Internally a model stores a list of its labels, and a
//! class is an index into that list.

use std::fmt::Debug;

use ndarray::Array1;

use crate::error::{Error, Result, check};

/// A class label: an integer, a float, a `bool`, a string or any other ordered type.
///
/// A fit sorts the classes by label. With two classes, the larger label is the positive class,
/// unless [`positive_class`](crate::Builder::positive_class) selects the other label.
pub trait Label: Clone + PartialOrd + Debug {}

impl<L: Clone + PartialOrd + Debug> Label for L {}

/// The index of a class in a model's list of labels. The type is narrow to save memory, because
/// every row stores a class index.
pub type ClassIndex = u16;

/// The index of the negative class of a two-class model.
pub(crate) const NEGATIVE: usize = 0;
/// The index of the positive class of a two-class model.
pub(crate) const POSITIVE: usize = 1;

/// The sign `y` of a class in two-class formulas: 1 for the positive class and −1 for the negative.
#[inline(always)]
pub(crate) fn class_sign(class: impl Into<usize>) -> f64 {
    if class.into() == POSITIVE { 1.0 } else { -1.0 }
}

/// The labels of a two-class model, as `[negative, positive]`.
pub(crate) fn label_pair<L: Label>(labels: &[L]) -> [L; 2] {
    [NEGATIVE, POSITIVE].map(|class| labels[class].clone())
}

/// The indices of the rows that belong to `class`. `classes` holds the class index of each row.
pub(crate) fn rows_of_class(class: usize, classes: &[ClassIndex]) -> impl Iterator<Item = usize> {
    (0..classes.len()).filter(move |&row| usize::from(classes[row]) == class)
}

/// The indices of the rows of each of `n_classes` classes. `classes` holds each row's class index.
pub(crate) fn rows_by_class(n_classes: usize, classes: &[ClassIndex]) -> Vec<Vec<usize>> {
    let mut rows = vec![Vec::new(); n_classes];
    classes.iter().enumerate().for_each(|(row, &class)| rows[usize::from(class)].push(row));
    rows
}

/// Converts each row's class index to its label.
pub(crate) fn decode_labels<L: Label>(classes: &[ClassIndex], labels: &[L]) -> Array1<L> {
    classes.iter().map(|&class| labels[usize::from(class)].clone()).collect()
}

/// The class index of a `label` given in an option, or an error if it is not among the `labels`.
pub(crate) fn class_of<L: Label>(label: &L, labels: &[L]) -> Result<usize> {
    labels
        .iter()
        .position(|known| known == label)
        .ok_or_else(|| unknown_label_error(label, None, labels))
}

/// Whether two `labels` must be swapped so that `positive` comes second. Returns an error if there
/// are more than two labels or `positive` is not among them.
pub(crate) fn needs_class_swap<L: Label>(positive: &L, labels: &[L]) -> Result<bool> {
    check_two_classes("choosing a positive class when there are more than two classes", labels)?;
    Ok(class_of(positive, labels)? == NEGATIVE)
}

/// Rejects the operation that `what` describes as unsupported, if there are more than two `labels`.
pub(crate) fn check_two_classes<L>(what: &'static str, labels: &[L]) -> Result<()> {
    check::supported(labels.len() <= 2, what)
}

/// The error for a `label` that is not among the `labels`. NaN and infinity are reported as not
/// finite. `row` is the label's row in `y`, or `None` if the label came from an option.
pub(super) fn unknown_label_error<L: Label>(label: &L, row: Option<usize>, labels: &[L]) -> Error {
    let not_finite = check_label(label, row).err();
    not_finite.unwrap_or_else(|| Error::UnknownLabel {
        label: format!("{label:?}"),
        row,
        classes: labels.len(),
    })
}

/// Checks that two labels given by the caller are distinct, and are neither NaN nor infinite.
pub(crate) fn check_label_pair<L: Label>(labels: &[L; 2]) -> Result<()> {
    labels.iter().try_for_each(|label| check_label(label, None))?;
    if labels[NEGATIVE] == labels[POSITIVE] { Err(Error::Classes { found: 1 }) } else { Ok(()) }
}

/// Returns an error if `label` is NaN or infinite. The label type is generic, so NaN is detected by
/// comparing the label with itself, and infinity from its `Debug` output.
pub(super) fn check_label(label: &impl Label, row: Option<usize>) -> Result<()> {
    let is_unordered = label.partial_cmp(label).is_none();
    if is_unordered || matches!(format!("{label:?}").as_str(), "inf" | "-inf") {
        return Err(Error::NotFinite { input: "y", row, column: None });
    }
    Ok(())
}
