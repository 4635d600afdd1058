//! What a kind of model has besides its arithmetic.

use super::report::FitReport;
use super::scoring::Scoring;
use crate::data::Label;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// The part of [`Classifier`](crate::Classifier) that depends on the user's types. It is no part of
/// the public API.
#[doc(hidden)]
pub trait Model: Scoring + Sized {
    type Float: Float;
    type Label: Label;

    fn labels(&self) -> &[Self::Label];

    fn fit_report(&self) -> Option<&FitReport>;

    /// Whether its very form gives every row the same label.
    fn is_flat(&self) -> bool;

    /// The same classifier, with no report, under an `attacker` that was made for its columns.
    fn with_attacker(&self, attacker: Attacker) -> Result<Self>;
}
