//! The saved form of a linear model.

use serde::{Deserialize, Serialize};

use super::model::RobustLinear;
use crate::classifier::saving::{
    Header, Kind, SavedLabel, SavedReport, SavedThreat, load_float, load_floats, malformed,
    saving_methods,
};
use crate::data::Label;
use crate::error::Result;
use crate::models::pairwise::SavedPair;
use crate::numeric::float::{Float, widen_all};
use crate::threat::Attacker;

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

/// What tells one linear model from another with the same labels and threat.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct LinearBody {
    weights: Vec<f64>,
    intercept: f64,
    report: Option<SavedReport>,
}

impl<F: Float, L: Label> SavedPair for RobustLinear<F, L> {
    const PAIRS: Kind = Kind::PairwiseLinear;
    type Body = LinearBody;

    fn body(&self) -> LinearBody {
        LinearBody {
            weights: widen_all(self.weights()),
            intercept: self.intercept().widen(),
            report: self.report().map(SavedReport::new),
        }
    }

    fn from_body(body: LinearBody, classes: [L; 2], attacker: Attacker) -> Result<Self> {
        check_weights(&body.weights, attacker.n_columns)?;
        let weights = load_floats(body.weights)?;
        let mut model = Self::new(weights, load_float(body.intercept)?, classes, attacker)
            .map_err(malformed)?;
        model.report = body.report.map(|report| report.load(model.is_constant())).transpose()?;
        Ok(model)
    }
}

fn check_weights(weights: &[f64], columns: usize) -> Result<()> {
    match weights.len() {
        found if found == columns => Ok(()),
        found => Err(malformed(format!("it has {found} weights for {columns} columns"))),
    }
}

saving_methods!(RobustLinear, Kind::Linear);

impl<F: Float, L: Label> RobustLinear<F, L> {
    fn save(&self) -> Result<LinearFile<&L>> {
        let threat = SavedThreat::new(self.threat())?;
        let Header { format, version, float, .. } =
            Header::new::<F>(Kind::Linear, threat.version());
        let LinearBody { weights, intercept, report } = self.body();
        let classes = self.classes().each_ref().map(SavedLabel);
        Ok(LinearFile {
            format,
            version,
            float,
            classes,
            columns: weights.len(),
            weights,
            intercept,
            threat,
            report,
        })
    }

    fn load(file: LinearFile<L>) -> Result<Self> {
        let LinearFile {
            format,
            version,
            float,
            classes,
            columns,
            weights,
            intercept,
            threat,
            report,
        } = file;
        Header { format, version, model: Kind::Linear.name().into(), float }
            .check::<F>(Kind::Linear, threat.version())?;
        check_weights(&weights, columns)?;
        Self::from_body(
            LinearBody { weights, intercept, report },
            classes.map(|SavedLabel(label)| label),
            threat.load_unlimited::<F>(columns)?,
        )
    }
}
