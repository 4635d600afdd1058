//! How the pairs of classes are numbered.

use crate::data::ClassIndex;

/// Each pair of classes, in the order in which a model keeps them. The lesser is the negative
/// class.
pub(super) fn all_pairs(n_classes: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..n_classes).flat_map(move |negative| {
        (negative + 1..n_classes).map(move |positive| [negative, positive])
    })
}

/// The place of two different classes among [`all_pairs`].
pub(super) fn place_of(n_classes: usize, a: usize, b: usize) -> usize {
    let (negative, positive) = (a.min(b), a.max(b));
    negative * (2 * n_classes - negative - 1) / 2 + (positive - negative - 1)
}

/// What `class` is called in its contest with `rival`.
pub(super) fn side(class: usize, rival: usize) -> ClassIndex {
    ClassIndex::from(class > rival)
}
