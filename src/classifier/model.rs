//! The [`Model`] trait: a model's float and label types, class labels, kind and fit report.

use ndarray::Array2;

use super::kind::ModelKind;
use super::report::FitReport;
use super::scoring::Scoring;
use crate::data::{Label, Rows};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// The methods behind [`Classifier`](crate::Classifier) that depend on the user's float and label
/// types. Not part of the public API.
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

    /// Whether the parameters alone show that every row gets the same label, as when all weights
    /// are 0.
    fn has_constant_prediction(&self) -> bool;

    /// The same classifier under another `attacker` (a validated threat model), which must have the
    /// model's number of columns. The result has no report.
    fn with_attacker(&self, attacker: Attacker) -> Result<Self>;
}

/// Implements the accessors of [`Model`] for a struct that has the fields `classes` and `report`,
/// and a method `is_constant`.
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

        fn has_constant_prediction(&self) -> bool {
            self.is_constant()
        }
    };
}
pub(crate) use model_accessors;
