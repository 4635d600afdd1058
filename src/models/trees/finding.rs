//! The result of verifying one row of a tree ensemble, as `RobustTrees::audit` returns it.

use crate::classifier::Outcome;
use crate::numeric::float::Float;
use crate::threat::Edit;

/// Whether a labelled row is classified correctly under every attack of a given size.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding<F> {
    /// The row is proved to be classified correctly under every such attack.
    Robust,
    /// An adversarial example exists. After these edits, which the threat model allows, the score
    /// is 0 or favours the wrong class. The list is empty if the unperturbed row already has such a
    /// score. For a [multiclass model](crate::MulticlassTrees), the prediction after the edits is
    /// another class, or the target of a targeted audit.
    Broken(Vec<Edit<F>>),
    /// Neither a proof nor an attack was found, because the [search
    /// budget](crate::RobustTrees::with_search_budget) ran out or the answer depends on rounding
    /// errors. The row counts towards the robust error.
    Undecided,
}

impl Finding<f64> {
    /// Converts the finding to an [`Outcome`]. `is_correct` says whether the unperturbed row is
    /// classified correctly.
    pub(super) fn outcome(&self, is_correct: bool) -> Outcome {
        match self {
            _ if !is_correct => Outcome::Misclassified,
            Self::Robust => Outcome::Robust,
            Self::Broken(_) => Outcome::Uncertified,
            Self::Undecided => Outcome::Undecided,
        }
    }

    /// Converts the edits to the float type `F`, which must represent their values exactly.
    pub(super) fn narrow<F: Float>(self) -> Finding<F> {
        match self {
            Self::Robust => Finding::Robust,
            Self::Broken(edits) => Finding::Broken(edits.into_iter().map(Edit::narrow).collect()),
            Self::Undecided => Finding::Undecided,
        }
    }
}
