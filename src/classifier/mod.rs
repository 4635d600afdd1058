//! What every kind of certified classifier shares.
//!
//! A model supplies each row's class and radius, a [`Verdict`], by implementing [`Certify`].
//! Evaluation, curves, reports and cross-validation are written over those alone, and attacks over
//! its lists of edits. Explanations and probabilities need its [`Scoring`] too.

mod attacks;
mod cast;
mod curve;
mod evaluation;
mod explanation;
mod inherent;
mod interface;
mod report;
#[cfg(feature = "serde")]
pub(crate) mod saving;
mod scores;
mod scoring;
mod threshold;
mod verdict;

pub use curve::RobustCurve;
pub use evaluation::{ErrorCounts, Evaluation};
pub use explanation::Explanation;
pub use interface::Classifier;
pub use report::FitReport;

pub(crate) use attacks::{Evasion, smallest_flip};
pub(crate) use cast::{Cast, cast_method, cast_number, cast_numbers};
pub(crate) use inherent::{attack_methods, evaluation_methods};
pub(crate) use interface::{Certify, labelled_rows};
pub(crate) use report::{Convergence, TrainingErrors};
pub(crate) use scores::{narrow_score, narrow_scores};
pub(crate) use scoring::{Interval, Scoring, two_class_scores};
pub(crate) use threshold::{FalsePositiveRate, threshold_methods};
pub(crate) use verdict::{Outcome, Verdict};
