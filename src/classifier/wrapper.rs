//! Blanket implementations of `Certify` and `Scoring` for models that delegate to an inner model,
//! such as `Calibrated` and `AnyModel`.

use ndarray::Array2;

use super::attribution::{Attribution, Background};
use super::certified_prediction::{CertifiedPrediction, Outcome};
use super::certify::{Certify, Evasion};
use super::scoring::{Interval, Scoring};
use crate::data::{ClassIndex, Rows};
use crate::error::Result;
use crate::forward::forward;
use crate::threat::{Attacker, Edits};

/// A model that delegates certification and scoring to an inner model. Not part of the public API.
#[doc(hidden)]
pub trait Wrapper {
    fn inner(&self) -> &dyn Scoring;
}

impl<W: Wrapper> Certify for W {
    forward! { |wrapper| wrapper.inner();
        fn attacker() -> &Attacker;
        fn predict_classes(rows: &dyn Rows) -> Result<Vec<ClassIndex>>;
        fn certified_predictions(rows: &dyn Rows) -> Result<Vec<CertifiedPrediction>>;
        fn outcomes(rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>>;
        fn is_exact() -> bool;
        fn attacks(rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>>;
        fn evasion(row: &dyn Rows, prediction: CertifiedPrediction) -> Result<Option<Evasion>>;
    }
}

impl<W: Wrapper> Scoring for W {
    forward! { |wrapper| wrapper.inner();
        fn has_relative_scores() -> bool;
        fn background(rows: &dyn Rows) -> Result<Background>;
        fn class_scores(rows: &dyn Rows) -> Result<Array2<f64>>;
        fn class_score_ranges(rows: &dyn Rows, size: f64) -> Result<Array2<Interval>>;
        fn attacked_score_lower_bounds(rows: &dyn Rows, size: f64) -> Result<Vec<Interval>>;
        fn is_monotone(column: usize, sign: f64) -> Result<bool>;
        fn attribute(class: usize, other_class: usize, rows: &dyn Rows, background: &Background) -> Result<Vec<Attribution>>;
    }
}
