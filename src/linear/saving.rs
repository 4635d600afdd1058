//! The saved form of a linear model.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::model::RobustLinear;
use crate::classifier::saving::{
    Header, Kind, SavedLabel, SavedReport, SavedThreat, load_float, malformed, saving_methods,
};
use crate::data::Label;
use crate::error::Result;
use crate::numeric::float::{Float, widen_all};

/// The header's three fields, the body's four, the threat model and the report. They are listed
/// here because serde cannot flatten a struct and still refuse unknown fields.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Version1", deny_unknown_fields)]
struct LinearFile<L> {
    format: String,
    version: u64,
    float: String,
    classes: [SavedLabel<L>; 2],
    columns: usize,
    weights: Vec<f64>,
    intercept: f64,
    threat: SavedThreat,
    report: Option<SavedReport>,
}

saving_methods!(RobustLinear, LinearFile, Kind::Linear);

impl<F: Float, L: Label> RobustLinear<F, L> {
    fn save(&self) -> Result<LinearFile<&L>> {
        let threat = SavedThreat::new(self.threat())?;
        let Header { format, version, float, .. } =
            Header::new::<F>(Kind::Linear, threat.version());
        Ok(LinearFile {
            format,
            version,
            float,
            classes: self.classes().each_ref().map(SavedLabel),
            columns: self.weights().len(),
            weights: widen_all(self.weights()),
            intercept: self.intercept().widen(),
            threat,
            report: self.report().map(SavedReport::new),
        })
    }

    fn load(file: LinearFile<L>) -> Result<Self> {
        let LinearFile { format, version, float, .. } = file;
        Header { format, version, model: Kind::Linear.name().into(), float }
            .check::<F>(Kind::Linear)?;
        if file.columns != file.weights.len() {
            return Err(malformed(format!(
                "it has {} weights for {} columns",
                file.weights.len(),
                file.columns
            )));
        }
        let weights = file.weights.into_iter().map(load_float).collect::<Result<Array1<F>>>()?;
        let intercept = load_float(file.intercept)?;
        let mut model = Self::new(
            weights,
            intercept,
            file.classes.map(|SavedLabel(label)| label),
            file.threat.load()?,
        )
        .map_err(malformed)?;
        model.report = file.report.map(|report| report.load(model.is_constant())).transpose()?;
        Ok(model)
    }
}
