//! [`ModelKind`]: an enum that identifies each kind of model at run time.

use std::fmt;

/// A kind of model. Match on it to inspect a model, or pass it to
/// [`AnyBuilder::of_kind`](crate::AnyBuilder::of_kind) to train one.
///
/// ```
/// use robust_linear::{AnyModel, ModelKind, ndarray::array};
///
/// let (x, y) = (array![[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]);
/// match AnyModel::choose(&x, &y, 0.5)?.model.kind() {
///     ModelKind::Linear => println!("one hyperplane is enough"),
///     other => println!("selected model: {other}"),
/// }
/// assert_eq!(ModelKind::Trees.to_string(), "tree ensemble");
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
    /// A one-vs-one ([`Pairwise`](crate::Pairwise)) model made of linear models.
    PairwiseLinear,
    /// A one-vs-one ([`Pairwise`](crate::Pairwise)) model made of additive models.
    PairwiseAdditive,
    /// A one-vs-one ([`Pairwise`](crate::Pairwise)) model made of tree ensembles.
    PairwiseTrees,
}

impl ModelKind {
    /// The value of the public [`Trial::kind`](crate::Trial::kind). Users' programs compare these
    /// strings, so even "head" (for a multiclass linear model) must not change. For messages and
    /// tables, use `Display` instead.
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

    /// The name in messages and tables, which `Display` prints.
    pub(crate) fn display_name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Additive => "additive",
            Self::Trees => "tree ensemble",
            Self::Multiclass => "multiclass linear",
            Self::Piecewise => "piecewise-linear",
            Self::PairwiseLinear => "one-vs-one linear",
            Self::PairwiseAdditive => "one-vs-one additive",
            Self::PairwiseTrees => "one-vs-one trees",
        }
    }
}

impl fmt::Display for ModelKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.display_name())
    }
}
