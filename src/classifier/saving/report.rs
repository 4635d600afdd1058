//! The saved form of a fit's report.

use serde::{Deserialize, Serialize};

use super::header::malformed;
use crate::classifier::model::Model;
use crate::classifier::report::FitReport;
use crate::error::Result;
use crate::solver::StopReason;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedReport {
    eps: f64,
    bandwidth: Option<f64>,
    objective: f64,
    clean_error: f64,
    robust_error: f64,
    iterations: usize,
    stop: SavedStopReason,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedStopReason {
    Converged,
    IterationLimit,
    Interrupted,
    Stalled,
    Saturated,
    Completed,
}

impl SavedReport {
    pub fn of(model: &impl Model) -> Option<Self> {
        model.fit_report().map(Self::new)
    }

    /// The `model` with the `saved` report, if there is one.
    pub fn attach<M: Model>(saved: Option<Self>, model: M) -> Result<M> {
        let report = saved.map(|saved| saved.load(model.is_flat())).transpose()?;
        Ok(model.with_report(report))
    }

    fn new(report: &FitReport) -> Self {
        Self {
            eps: report.eps,
            bandwidth: report.bandwidth,
            objective: report.objective,
            clean_error: report.clean_error,
            robust_error: report.robust_error,
            iterations: report.iterations,
            stop: match report.stop {
                StopReason::Converged => SavedStopReason::Converged,
                StopReason::IterationLimit => SavedStopReason::IterationLimit,
                StopReason::Interrupted => SavedStopReason::Interrupted,
                StopReason::Stalled => SavedStopReason::Stalled,
                StopReason::Saturated => SavedStopReason::Saturated,
                StopReason::Completed => SavedStopReason::Completed,
            },
        }
    }

    /// Whether the model `is_constant` is not saved, because its body shows that.
    fn load(self, is_constant: bool) -> Result<FitReport> {
        let report = FitReport {
            eps: self.eps,
            clean_error: self.clean_error,
            robust_error: self.robust_error,
            constant: is_constant,
            bandwidth: self.bandwidth,
            objective: self.objective,
            iterations: self.iterations,
            stop: match self.stop {
                SavedStopReason::Converged => StopReason::Converged,
                SavedStopReason::IterationLimit => StopReason::IterationLimit,
                SavedStopReason::Interrupted => StopReason::Interrupted,
                SavedStopReason::Stalled => StopReason::Stalled,
                SavedStopReason::Saturated => StopReason::Saturated,
                SavedStopReason::Completed => StopReason::Completed,
            },
        };
        let is_possible = self.objective.is_finite()
            && self.bandwidth.is_none_or(f64::is_finite)
            && (0.0..f64::INFINITY).contains(&self.eps)
            && [0.0, self.clean_error, self.robust_error, 1.0].is_sorted();
        if is_possible { Ok(report) } else { Err(malformed("its report has impossible figures")) }
    }
}
