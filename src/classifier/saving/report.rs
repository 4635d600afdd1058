//! The saved form of a [`FitReport`].

use serde::{Deserialize, Serialize};

use super::header::malformed;
use crate::classifier::model::Model;
use crate::classifier::report::FitReport;
use crate::error::Result;
use crate::solver::StopReason;

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct SavedReport(#[serde(with = "SavedFields")] FitReport);

/// A copy of the fields of [`FitReport`], from which serde derives the code that saves and loads
/// it.
#[derive(Serialize, Deserialize)]
#[serde(remote = "FitReport", rename = "SavedReport", deny_unknown_fields)]
struct SavedFields {
    eps: f64,
    bandwidth: Option<f64>,
    objective: f64,
    clean_error: f64,
    robust_error: f64,
    iterations: usize,
    #[serde(with = "SavedStopReason")]
    stop: StopReason,
    /// Not saved, because it is recomputed from the model's parameters on loading.
    #[serde(skip)]
    constant: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StopReason", rename_all = "snake_case")]
enum SavedStopReason {
    Converged,
    IterationLimit,
    Interrupted,
    Stalled,
    Saturated,
    Completed,
}

impl SavedReport {
    pub fn from_model(model: &impl Model) -> Option<Self> {
        model.fit_report().cloned().map(Self)
    }

    /// Validates the `saved` report, if there is one, and returns the `model` with that report.
    pub fn attach<M: Model>(saved: Option<Self>, model: M) -> Result<M> {
        let Some(Self(report)) = saved else { return Ok(model) };
        let is_possible = report.objective.is_finite()
            && report.bandwidth.is_none_or(f64::is_finite)
            && (0.0..f64::INFINITY).contains(&report.eps)
            // That is, 0 ≤ clean error ≤ robust error ≤ 1.
            && [0.0, report.clean_error, report.robust_error, 1.0].is_sorted();
        if !is_possible {
            return Err(malformed("its report has impossible figures"));
        }
        let report = FitReport { constant: model.has_constant_prediction(), ..report };
        Ok(model.with_report(Some(report)))
    }
}
