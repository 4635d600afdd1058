//! The kinds of model, as values.

use std::fmt;

/// A kind of model, as a value to match on or to [train by](crate::AnyBuilder::of_kind).
///
/// ```
/// use robust_linear::{AnyModel, ModelKind, ndarray::array};
///
/// let (x, y) = (array![[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]);
/// match AnyModel::choose(&x, &y, 0.5)?.model.kind() {
///     ModelKind::Linear => println!("one hyperplane is enough"),
///     other => println!("selected model: {other}"),
/// }
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModelKind {
    /// [`RobustLinear`](crate::RobustLinear)
    Linear,
    /// [`RobustAdditive`](crate::RobustAdditive)
    Additive,
    /// [`RobustTrees`](crate::RobustTrees)
    Trees,
    /// [`RobustMulticlass`](crate::RobustMulticlass)
    Multiclass,
    /// [`RobustPiecewise`](crate::RobustPiecewise)
    Piecewise,
    /// A [`Pairwise`](crate::Pairwise) of linear models.
    PairwiseLinear,
    /// A [`Pairwise`](crate::Pairwise) of additive models.
    PairwiseAdditive,
    /// A [`Pairwise`](crate::Pairwise) of trees.
    PairwiseTrees,
}

impl ModelKind {
    /// What tables and messages call it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Additive => "additive",
            Self::Trees => "trees",
            Self::Multiclass => "head",
            Self::Piecewise => "piecewise",
            Self::PairwiseLinear => "linear pairs",
            Self::PairwiseAdditive => "additive pairs",
            Self::PairwiseTrees => "tree pairs",
        }
    }
}

impl fmt::Display for ModelKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
