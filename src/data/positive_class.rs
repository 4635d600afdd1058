//! Decides whether it is safe to use the default positive class, which is the larger label.
//!
//! Some requests change meaning if the two classes are swapped: a false-positive rate, a monotone
//! constraint, an ROC curve, and an attack radius that differs between the negative and the
//! positive class. The default can be wrong: with the labels "fraud" and "legit", it makes "legit"
//! positive. So these requests require the caller to name the positive class, unless the default is
//! evidently right.

use super::classes::{ClassIndex, Label, NEGATIVE, POSITIVE, rows_of_class};
use crate::error::Error;

/// A class is clearly the minority if the other class has at least this many times as many rows.
const MIN_IMBALANCE_RATIO: usize = 2;

/// Whether the second of two `labels` is evidently the positive class: it is `true`, or it is the
/// larger of two numbers, or it is clearly the minority class. `classes` holds each row's class.
pub(crate) fn is_positive_class_evident(labels: &[impl Label], classes: &[ClassIndex]) -> bool {
    // The label type is generic, so a label's value is only available from its `Debug` output.
    let [negative, positive] = [NEGATIVE, POSITIVE]
        .map(|class| format!("{:?}", labels[class]).trim_matches(['"', '\'']).to_owned());
    let numbers = negative.parse::<f64>().ok().zip(positive.parse::<f64>().ok());
    let count = |class| rows_of_class(class, classes).count();
    positive.eq_ignore_ascii_case("true")
        || numbers.is_some_and(|(negative, positive)| negative < positive)
        || MIN_IMBALANCE_RATIO * count(POSITIVE) <= count(NEGATIVE)
}

/// The error for a request that depends on an ambiguous positive class. `request` describes what
/// was asked for, and `option` is the name of the method that sets the positive class.
pub(crate) fn ambiguous_positive_class_error(
    request: &str,
    labels: &[impl Label],
    option: &'static str,
) -> Error {
    let (negative, positive) = (&labels[NEGATIVE], &labels[POSITIVE]);
    let problem = format!(
        "{request} depends on which of {negative:?} and {positive:?} is the positive class (the class to detect)"
    );
    Error::Ambiguous { problem, option }
}
