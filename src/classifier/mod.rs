//! The code that all kinds of trained model share: the public [`Classifier`] trait, metrics,
//! explanations, calibration and saving.
//!
//! A model implements three private traits, and gets all the methods of [`Classifier`] from them.
//! None of the traits assumes anything about how the model computes its score.
//!
//! | Trait | The model supplies | Modules that build on it |
//! | --- | --- | --- |
//! | [`Certify`] | Each row's [`CertifiedPrediction`] and worst-case attack | `evaluation`, `robust_curve`, `attacks` |
//! | [`Scoring`] | Class scores, their ranges under attack, and feature contributions | `explanation`, `explainer`, `roc`, `calibration/` |
//! | [`Model`] | Its kind, labels, report and scores, and a copy of itself with another threat model | `interface`, `inherent` |
//!
//! `cast` converts between float types, `threshold` sets decision thresholds, and `saving/` holds
//! the common parts of the file format. `two_class` generates the boilerplate of binary models that
//! have a single score.

mod attacks;
mod attribution;
mod calibration;
mod cast;
mod certified_prediction;
mod certify;
mod evaluation;
mod explainer;
mod explanation;
mod inherent;
mod interface;
mod kind;
mod model;
mod report;
mod robust_curve;
mod roc;
#[cfg(feature = "serde")]
pub(crate) mod saving;
mod scores;
mod scoring;
mod threshold;
mod two_class;
mod wrapper;

pub use calibration::Calibrated;
pub use evaluation::{ErrorCounts, Evaluation};
pub use explainer::Explainer;
pub use explanation::Explanation;
pub use interface::Classifier;
pub use kind::ModelKind;
pub use report::FitReport;
pub use robust_curve::RobustCurve;
pub use roc::RocCurve;

pub(crate) use attribution::{Attribution, Background, BackgroundColumn, ColumnSum};
pub(crate) use cast::{Cast, cast_method, cast_number, cast_numbers};
pub(crate) use certified_prediction::{CertifiedPrediction, Outcome};
pub(crate) use certify::{Certify, Evasion, flips, smallest_flip};
pub(crate) use inherent::forwarding_methods;
pub(crate) use interface::{classifier_methods, labelled_rows};
pub(crate) use model::{Model, model_accessors};
pub(crate) use report::Convergence;
pub(crate) use roc::scores_under_attack;
pub(crate) use scores::{
    by_batches, narrow_score, narrow_scores, table_of_zeros, two_class_score_table,
};
pub(crate) use scoring::{Interval, Scoring, two_class_scores};
pub(crate) use threshold::{
    FalsePositiveRate, Threshold, ThresholdSelector, intercept_for, threshold_above_ties,
    threshold_methods,
};
pub(crate) use two_class::{TwoClass, two_class_model};
pub(crate) use wrapper::Wrapper;
