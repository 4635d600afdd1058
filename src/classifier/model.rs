//! What a kind of model has besides its arithmetic.

use ndarray::Array2;

use super::kind::ModelKind;
use super::report::FitReport;
use super::scoring::Scoring;
use crate::data::{Label, Rows};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// The part of [`Classifier`](crate::Classifier) that depends on the user's types. It is no part of
/// the public API.
#[doc(hidden)]
pub trait Model: Scoring + Sized {
    type Float: Float;
    type Label: Label;

    fn model_kind(&self) -> ModelKind;

    fn labels(&self) -> &[Self::Label];

    fn fit_report(&self) -> Option<&FitReport>;

    fn with_report(self, report: Option<FitReport>) -> Self;

    /// What [`Classifier::scores`](crate::Classifier::scores) returns.
    fn score_table(&self, rows: &dyn Rows) -> Result<Array2<Self::Float>>;

    /// Whether its very form gives every row the same label.
    fn is_flat(&self) -> bool;

    /// The same classifier, with no report, under an `attacker` that was made for its columns.
    fn with_attacker(&self, attacker: Attacker) -> Result<Self>;
}

/// Defines those methods of [`Model`] that only use the fields `classes` and `report`, and the
/// method `is_constant`.
macro_rules! model_accessors {
    () => {
        fn labels(&self) -> &[Self::Label] {
            &self.classes
        }

        fn fit_report(&self) -> Option<&$crate::FitReport> {
            self.report.as_ref()
        }

        fn with_report(self, report: Option<$crate::FitReport>) -> Self {
            Self { report, ..self }
        }

        fn is_flat(&self) -> bool {
            self.is_constant()
        }
    };
}
pub(crate) use model_accessors;
