//! Whether the default positive class, which is the greater label, can be trusted.
//!
//! A false-positive rate, a monotone constraint, an ROC curve and a class budget that is given by
//! position all mean the opposite if the classes are swapped. Of "fraud" and "legit" the greater
//! label is "legit", so those calls need the class to be named, unless it is evident.

use super::classes::{ClassIndex, Label, NEGATIVE, POSITIVE, rows_of};
use crate::error::Error;

/// A class is clearly the rarer one if the other has at least this many times its rows.
const RARER_BY: usize = 2;

/// Whether the second of two `labels` is `true`, the greater number, or clearly the rarer class.
pub(crate) fn is_positive_class_evident(labels: &[impl Label], classes: &[ClassIndex]) -> bool {
    // A label of any type can show its value only by how it prints.
    let [negative, positive] = [NEGATIVE, POSITIVE]
        .map(|class| format!("{:?}", labels[class]).trim_matches(['"', '\'']).to_owned());
    let numbers = negative.parse::<f64>().ok().zip(positive.parse::<f64>().ok());
    let count = |class| rows_of(class, classes).count();
    positive.eq_ignore_ascii_case("true")
        || numbers.is_some_and(|(negative, positive)| negative < positive)
        || RARER_BY * count(POSITIVE) <= count(NEGATIVE)
}

/// The error for a `request` that needs the positive class, which the `option` would name.
pub(crate) fn unnamed_positive_class(
    request: &str,
    labels: &[impl Label],
    option: &'static str,
) -> Error {
    let (negative, positive) = (&labels[NEGATIVE], &labels[POSITIVE]);
    let problem = format!(
        "{request} depends on which of {negative:?} and {positive:?} is the positive class, the one to catch"
    );
    Error::Ambiguous { problem, option }
}
