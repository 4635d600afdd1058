//! The numbering of the pairs of classes in a one-vs-one model.

use crate::data::ClassIndex;

/// Yields each pair of classes as `[negative, positive]`, in the order in which a one-vs-one model
/// stores them. The class with the lower index is the negative one.
pub(super) fn all_pairs(n_classes: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..n_classes).flat_map(move |negative| {
        (negative + 1..n_classes).map(move |positive| [negative, positive])
    })
}

/// Returns the index in [`all_pairs`] of the pair of two distinct classes, given in either order.
pub(crate) fn pair_index(n_classes: usize, a: usize, b: usize) -> usize {
    let (negative, positive) = (a.min(b), a.max(b));
    negative * (2 * n_classes - negative - 1) / 2 + (positive - negative - 1)
}

/// Returns the index of `class` in the two-class model that compares it with `other_class`: 0 if it
/// is the negative class, and 1 if it is the positive class.
pub(super) fn class_in_pair(class: usize, other_class: usize) -> ClassIndex {
    ClassIndex::from(class > other_class)
}
