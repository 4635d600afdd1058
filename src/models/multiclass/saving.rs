//! The saved form of a multiclass head.

use serde::{Deserialize, Serialize};

use super::model::RobustMulticlass;
use crate::classifier::saving::{
    Header, Kind, SavedLabel, SavedReport, SavedThreat, load_floats, load_matrix, malformed,
    saving_methods,
};
use crate::data::Label;
use crate::error::Result;
use crate::numeric::float::{Float, widen_all};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct MulticlassFile<L> {
    format: String,
    version: u64,
    model: String,
    float: String,
    classes: Vec<SavedLabel<L>>,
    columns: usize,
    weights: Vec<Vec<f64>>,
    intercepts: Vec<f64>,
    threat: SavedThreat,
    report: Option<SavedReport>,
}

saving_methods!(RobustMulticlass, Kind::Multiclass);

impl<F: Float, L: Label> RobustMulticlass<F, L> {
    fn save(&self) -> Result<MulticlassFile<&L>> {
        let threat = SavedThreat::new(self.threat())?;
        let Header { format, version, model, float } =
            Header::new::<F>(Kind::Multiclass, threat.version());
        Ok(MulticlassFile {
            format,
            version,
            model,
            float,
            classes: self.classes().iter().map(SavedLabel).collect(),
            columns: self.weights().ncols(),
            weights: self.weights().outer_iter().map(widen_all).collect(),
            intercepts: widen_all(self.intercepts()),
            threat,
            report: self.report().map(SavedReport::new),
        })
    }

    fn load(file: MulticlassFile<L>) -> Result<Self> {
        let MulticlassFile { format, version, model, float, columns, .. } = file;
        Header { format, version, model, float }
            .check::<F>(Kind::Multiclass, file.threat.version())?;
        let weights = load_matrix(file.weights, columns)?;
        let classes = file.classes.into_iter().map(|SavedLabel(label)| label).collect();
        let mut model = Self::new(
            weights,
            load_floats(file.intercepts)?.into(),
            classes,
            file.threat.load::<F>(columns)?,
        )
        .map_err(malformed)?;
        model.report = file.report.map(|report| report.load(model.is_constant())).transpose()?;
        Ok(model)
    }
}
