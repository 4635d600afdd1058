//! Saving and loading a [`RobustLinear`] model with serde.

use serde::{Deserialize, Serialize};

use super::model::RobustLinear;
use crate::classifier::ModelKind;
use crate::classifier::saving::{
    SavedLabel, SavedReport, linear_model_name, load_float, load_floats, malformed, model_file,
    saving_methods,
};
use crate::data::Label;
use crate::error::Result;
use crate::models::pairwise::SavedPair;
use crate::numeric::float::{Float, widen_all};
use crate::threat::Attacker;

// The fields of a saved file, in order. `...classes` and `...threat` stand for fields that all
// models share, which the macro writes out. Other kinds of model save their kind as `model`. A
// linear model's file omits it, hence the `skip`.
model_file! {
    #[serde(rename = "Version1")]
    struct LinearFile<L> {
        #[serde(skip, default = "linear_model_name")] model,
        ...classes: [SavedLabel<L>; 2],
        weights: Vec<f64>,
        intercept: f64,
        ...threat,
        report: Option<SavedReport>,
    }
}

/// The saved parameters and fit report of a linear model, without its labels and threat model. A
/// one-vs-one model saves one `LinearBody` for each pair of classes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_debug_implementations, reason = "public only to seal a trait")]
pub struct LinearBody {
    weights: Vec<f64>,
    intercept: f64,
    report: Option<SavedReport>,
}

impl<F: Float, L: Label> SavedPair for RobustLinear<F, L> {
    type Body = LinearBody;

    fn body(&self) -> LinearBody {
        LinearBody {
            weights: widen_all(self.weights()),
            intercept: self.intercept().widen(),
            report: SavedReport::from_model(self),
        }
    }

    fn from_body(body: LinearBody, classes: [L; 2], attacker: Attacker) -> Result<Self> {
        check_weights(&body.weights, attacker.n_columns)?;
        let weights = load_floats(body.weights)?;
        let model = Self::new(weights, load_float(body.intercept)?, classes, attacker)
            .map_err(malformed)?;
        SavedReport::attach(body.report, model)
    }
}

fn check_weights(weights: &[f64], columns: usize) -> Result<()> {
    match weights.len() {
        found if found == columns => Ok(()),
        found => Err(malformed(format!("it has {found} weights for {columns} columns"))),
    }
}

saving_methods!(RobustLinear<F, L>, ModelKind::Linear);

impl<F: Float, L: Label> RobustLinear<F, L> {
    fn to_saved(&self) -> Result<LinearFile<&L>> {
        let LinearBody { weights, intercept, report } = self.body();
        LinearFile::new(self, self.classes().each_ref().map(SavedLabel), weights, intercept, report)
    }

    fn from_saved(file: LinearFile<L>) -> Result<Self> {
        // Check this first, or a corrupt count of columns could make `open` allocate a huge threat
        // model.
        check_weights(&file.weights, file.columns)?;
        let (classes, attacker, weights, intercept, report) = file.open::<F>(ModelKind::Linear)?;
        Self::from_body(
            LinearBody { weights, intercept, report },
            classes.map(|saved| saved.0),
            attacker,
        )
    }
}
