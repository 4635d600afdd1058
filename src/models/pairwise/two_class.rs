//! What a pairwise model needs of its two-class models.

use crate::classifier::{Cast, Model};
use crate::data::ClassIndex;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// A model of two classes whose class scores are its one score and the negative of that, as
/// `two_class_scores` makes them. It is no part of the public API.
#[doc(hidden)]
pub trait TwoClass: Model {
    /// The same model with class indices for labels, which unlike a user's can pass between
    /// threads.
    type Indexed: Send;

    type As<G: Float>: TwoClass<Float = G, Label = Self::Label>;

    fn labelled(model: Self::Indexed, classes: [Self::Label; 2]) -> Self;

    /// The same classifier in the float type `G`, for which the `attacker` was made.
    fn cast_with_attacker<G: Float>(&self, attacker: Attacker) -> Result<Self::As<G>>;
}

impl<M: TwoClass> Cast for M {
    type To<G: Float> = M::As<G>;

    fn cast_to<G: Float>(&self) -> Result<Self::To<G>> {
        self.cast_with_attacker(self.attacker().with_threat::<G>(&self.attacker().threat)?)
    }
}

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
