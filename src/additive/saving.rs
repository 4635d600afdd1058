//! The saved form of an additive model.

use serde::{Deserialize, Serialize};

use super::function::StepFunction;
use super::model::RobustAdditive;
use crate::classifier::saving::{
    Header, Kind, SavedLabel, SavedReport, SavedThreat, load_float, malformed, saving_methods,
};
use crate::data::Label;
use crate::error::Result;
use crate::numeric::float::{Float, widen_all};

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
        let load =
            |numbers: Vec<f64>| numbers.into_iter().map(load_float).collect::<Result<Vec<F>>>();
        StepFunction::new(self.column, load(self.thresholds)?, load(self.values)?)
            .map_err(malformed)
    }
}

saving_methods!(RobustAdditive, AdditiveFile, Kind::Additive);

impl<F: Float, L: Label> RobustAdditive<F, L> {
    fn save(&self) -> Result<AdditiveFile<&L>> {
        let threat = SavedThreat::new(self.threat())?;
        let Header { format, version, model, float } =
            Header::new::<F>(Kind::Additive, threat.version());
        Ok(AdditiveFile {
            format,
            version,
            model,
            float,
            classes: self.classes().each_ref().map(SavedLabel),
            columns: self.n_columns(),
            steps: self.steps().iter().map(SavedFunction::new).collect(),
            intercept: self.intercept().widen(),
            threat,
            report: self.report().map(SavedReport::new),
        })
    }

    fn load(file: AdditiveFile<L>) -> Result<Self> {
        let AdditiveFile { format, version, model, float, .. } = file;
        Header { format, version, model, float }.check::<F>(Kind::Additive)?;
        if !file.steps.is_sorted_by(|a, b| a.column < b.column) {
            return Err(malformed("its steps are not by increasing column"));
        }
        let steps = file.steps.into_iter().map(SavedFunction::load).collect::<Result<_>>()?;
        let intercept = load_float(file.intercept)?;
        let classes = file.classes.map(|SavedLabel(label)| label);
        let mut model = Self::new(file.columns, steps, intercept, classes, file.threat.load()?)
            .map_err(malformed)?;
        model.report = file.report.map(|report| report.load(model.is_constant())).transpose()?;
        Ok(model)
    }
}
