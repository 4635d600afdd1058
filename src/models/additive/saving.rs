//! The saved form of an additive model.

use serde::{Deserialize, Serialize};

use super::function::StepFunction;
use super::model::RobustAdditive;
use crate::classifier::saving::{
    Header, Kind, SavedLabel, SavedReport, SavedThreat, load_float, load_floats, malformed,
    saving_methods,
};
use crate::data::Label;
use crate::error::Result;
use crate::models::pairwise::SavedPair;
use crate::numeric::float::{Float, widen_all};
use crate::threat::Attacker;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct AdditiveFile<L> {
    format: String,
    version: u64,
    model: String,
    float: String,
    classes: [SavedLabel<L>; 2],
    columns: usize,
    steps: Vec<SavedFunction>,
    intercept: f64,
    threat: SavedThreat,
    report: Option<SavedReport>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedFunction {
    column: usize,
    thresholds: Vec<f64>,
    values: Vec<f64>,
}

impl SavedFunction {
    fn new<F: Float>(function: &StepFunction<F>) -> Self {
        Self {
            column: function.column(),
            thresholds: widen_all(function.thresholds()),
            values: widen_all(function.values()),
        }
    }

    fn load<F: Float>(self) -> Result<StepFunction<F>> {
        StepFunction::new(self.column, load_floats(self.thresholds)?, load_floats(self.values)?)
            .map_err(malformed)
    }
}

/// What tells one additive model from another with the same labels and threat.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct AdditiveBody {
    steps: Vec<SavedFunction>,
    intercept: f64,
    report: Option<SavedReport>,
}

impl<F: Float, L: Label> SavedPair for RobustAdditive<F, L> {
    const PAIRS: Kind = Kind::PairwiseAdditive;
    type Body = AdditiveBody;

    fn body(&self) -> AdditiveBody {
        AdditiveBody {
            steps: self.steps().iter().map(SavedFunction::new).collect(),
            intercept: self.intercept().widen(),
            report: self.report().map(SavedReport::new),
        }
    }

    fn from_body(body: AdditiveBody, classes: [L; 2], attacker: Attacker) -> Result<Self> {
        if !body.steps.is_sorted_by(|a, b| a.column < b.column) {
            return Err(malformed("its steps are not by increasing column"));
        }
        let steps = body.steps.into_iter().map(SavedFunction::load).collect::<Result<_>>()?;
        let mut model =
            Self::new(steps, load_float(body.intercept)?, classes, attacker).map_err(malformed)?;
        model.report = body.report.map(|report| report.load(model.is_constant())).transpose()?;
        Ok(model)
    }
}

saving_methods!(RobustAdditive, Kind::Additive);

impl<F: Float, L: Label> RobustAdditive<F, L> {
    fn save(&self) -> Result<AdditiveFile<&L>> {
        let threat = SavedThreat::new(self.threat())?;
        let Header { format, version, model, float } =
            Header::new::<F>(Kind::Additive, threat.version());
        let AdditiveBody { steps, intercept, report } = self.body();
        let classes = self.classes().each_ref().map(SavedLabel);
        let columns = self.n_columns();
        Ok(AdditiveFile {
            format,
            version,
            model,
            float,
            classes,
            columns,
            steps,
            intercept,
            threat,
            report,
        })
    }

    fn load(file: AdditiveFile<L>) -> Result<Self> {
        let AdditiveFile {
            format,
            version,
            model,
            float,
            classes,
            columns,
            steps,
            intercept,
            threat,
            report,
        } = file;
        Header { format, version, model, float }.check::<F>(Kind::Additive, threat.version())?;
        Self::from_body(
            AdditiveBody { steps, intercept, report },
            classes.map(|SavedLabel(label)| label),
            threat.load::<F>(columns)?,
        )
    }
}
