//! The saved form of a multiclass linear model.

use super::model::RobustMulticlass;
use crate::classifier::ModelKind;
use crate::classifier::saving::{
    SavedLabel, SavedReport, load_floats, load_matrix, malformed, model_file, saving_methods,
};
use crate::data::Label;
use crate::error::Result;
use crate::numeric::float::{Float, widen_all};

// `...` marks the fields that every model's file has.
model_file! {
    struct MulticlassFile<L> {
        ...classes: Vec<SavedLabel<L>>,
        weights: Vec<Vec<f64>>,
        intercepts: Vec<f64>,
        ...threat,
        report: Option<SavedReport>,
    }
}

saving_methods!(RobustMulticlass<F, L>, ModelKind::Multiclass);

impl<F: Float, L: Label> RobustMulticlass<F, L> {
    fn to_saved(&self) -> Result<MulticlassFile<&L>> {
        let classes = self.classes().iter().map(SavedLabel).collect();
        let weights = self.weights().outer_iter().map(widen_all).collect();
        MulticlassFile::new(
            self,
            classes,
            weights,
            widen_all(self.intercepts()),
            SavedReport::from_model(self),
        )
    }

    fn from_saved(file: MulticlassFile<L>) -> Result<Self> {
        let (classes, attacker, weights, intercepts, report) =
            file.open::<F>(ModelKind::Multiclass)?;
        let weights = load_matrix(weights, attacker.n_columns)?;
        let classes = classes.into_iter().map(|saved| saved.0).collect();
        let model = Self::new(weights, load_floats(intercepts)?.into(), classes, attacker);
        SavedReport::attach(report, model.map_err(malformed)?)
    }
}
