//! Saving and loading an additive model as JSON.

use serde::{Deserialize, Serialize};

use super::function::StepFunction;
use super::model::RobustAdditive;
use crate::classifier::ModelKind;
use crate::classifier::saving::{
    SavedLabel, SavedReport, load_float, load_floats, malformed, model_file, saving_methods,
};
use crate::data::Label;
use crate::error::Result;
use crate::models::pairwise::SavedPair;
use crate::numeric::float::{Float, widen_all};
use crate::threat::Attacker;

// `...classes` and `...threat` mark where the macro puts the fields that every saved model has.
model_file! {
    struct AdditiveFile<L> {
        ...classes: [SavedLabel<L>; 2],
        steps: Vec<SavedFunction>,
        intercept: f64,
        ...threat,
        report: Option<SavedReport>,
    }
}

/// A [`StepFunction`] as it is saved. Numbers are stored as `f64`, whatever the model's float type.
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

/// The saved fields of an additive model other than its labels and threat model. A one-vs-one model
/// saves one body for each pair of classes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct AdditiveBody {
    steps: Vec<SavedFunction>,
    intercept: f64,
    report: Option<SavedReport>,
}

impl<F: Float, L: Label> SavedPair for RobustAdditive<F, L> {
    type Body = AdditiveBody;

    fn body(&self) -> AdditiveBody {
        AdditiveBody {
            steps: self.steps().iter().map(SavedFunction::new).collect(),
            intercept: self.intercept().widen(),
            report: SavedReport::from_model(self),
        }
    }

    fn from_body(body: AdditiveBody, classes: [L; 2], attacker: Attacker) -> Result<Self> {
        if !body.steps.is_sorted_by(|a, b| a.column < b.column) {
            return Err(malformed("its step functions are not sorted by increasing column"));
        }
        let steps = body.steps.into_iter().map(SavedFunction::load).collect::<Result<_>>()?;
        let model =
            Self::new(steps, load_float(body.intercept)?, classes, attacker).map_err(malformed)?;
        SavedReport::attach(body.report, model)
    }
}

saving_methods!(RobustAdditive<F, L>, ModelKind::Additive);

impl<F: Float, L: Label> RobustAdditive<F, L> {
    fn to_saved(&self) -> Result<AdditiveFile<&L>> {
        let AdditiveBody { steps, intercept, report } = self.body();
        AdditiveFile::new(self, self.classes().each_ref().map(SavedLabel), steps, intercept, report)
    }

    fn from_saved(file: AdditiveFile<L>) -> Result<Self> {
        let (classes, attacker, steps, intercept, report) = file.open::<F>(ModelKind::Additive)?;
        Self::from_body(
            AdditiveBody { steps, intercept, report },
            classes.map(|saved| saved.0),
            attacker,
        )
    }
}
