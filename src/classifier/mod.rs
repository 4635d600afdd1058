//! What every kind of certified classifier shares.
//!
//! A model implements three private traits, and so gets all of [`Classifier`]. None of them assumes
//! how its score is built.
//!
//! | Trait | The model supplies | Written over it |
//! | --- | --- | --- |
//! | [`Certify`] | Each row's [`Verdict`], and its worst attack | `evaluation`, `robust_curve`, `attacks` |
//! | [`Scoring`] | Class scores, their ranges under attack, and the columns' shares | `explanation`, `explainer`, `roc`, and calibration |
//! | [`Model`] | Its `kind`, labels, report and score table, and itself under another attacker | `interface`, `inherent` |
//!
//! `cast`, `threshold` and `saving/` hold the parts of those jobs that models have in common.
//! `two_class` is the shell of the models that have one score, and `calibration/` gives any model probabilities.

mod attacks;
mod attribution;
mod calibration;
mod cast;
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
mod verdict;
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

pub(crate) use attribution::{Attribution, Background, ColumnSum, Summary};
pub(crate) use cast::{Cast, cast_method, cast_number, cast_numbers};
pub(crate) use certify::{Certify, Evasion, flips, smallest_flip};
pub(crate) use inherent::forwarding_methods;
pub(crate) use interface::{classifier_methods, labelled_rows};
pub(crate) use model::{Model, model_accessors};
pub(crate) use report::Convergence;
pub(crate) use roc::scores_under_attack;
pub(crate) use scores::{by_batches, narrow_score, narrow_scores, opposite_scores, table_of_zeros};
pub(crate) use scoring::{Interval, Scoring, two_class_scores};
pub(crate) use threshold::{
    Cut, FalsePositiveRate, Threshold, clear_of_ties, intercept_for, threshold_methods,
};
pub(crate) use two_class::{TwoClass, two_class_model};
pub(crate) use verdict::{Outcome, Verdict};
pub(crate) use wrapper::Wrapper;
