//! What an audit says of one row.

use crate::classifier::Outcome;
use crate::numeric::float::Float;
use crate::threat::Edit;

/// How a labelled row fares against every attack of some size.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding<F> {
    /// It is classified rightly, whatever the attacker does.
    Robust,
    /// After these edits, which the threat model allows, its score is 0 or speaks for the other
    /// class. There are none if it is so already.
    Broken(Vec<Edit<F>>),
    /// The search ran out of work, or only rounding could tell. It counts as an error.
    Undecided,
}

impl Finding<f64> {
    /// That of a row whose prediction `is_right`, or else is not.
    pub(super) fn outcome(&self, is_right: bool) -> Outcome {
        match self {
            _ if !is_right => Outcome::Misclassified,
            Self::Robust => Outcome::Robust,
            Self::Broken(_) => Outcome::Uncertified,
            Self::Undecided => Outcome::Undecided,
        }
    }

    /// Its edits hold values of `F`.
    pub(super) fn narrow<F: Float>(self) -> Finding<F> {
        match self {
            Self::Robust => Finding::Robust,
            Self::Broken(edits) => Finding::Broken(edits.into_iter().map(Edit::narrow).collect()),
            Self::Undecided => Finding::Undecided,
        }
    }
}
