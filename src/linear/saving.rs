//! The saved form of a linear model.

use ndarray::Array1;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::model::RobustLinear;
use crate::classifier::saving::{
    self, Header, SavedLabel, SavedReport, SavedThreat, Version, load_float, malformed,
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

impl<F: Float, L: Label> RobustLinear<F, L> {
    /// The model as JSON, with its labels, threat model and report. Needs the `serde` feature.
    ///
    /// The model also implements `Serialize` and `Deserialize`, with the same fields and checks.
    ///
    /// ```
    /// use robust_linear::RobustLinear;
    ///
    /// let model = RobustLinear::from_weights(&[0.1, -0.7], 0.3, ["ham", "spam"])?;
    /// let loaded = RobustLinear::<f64, String>::from_json(&model.to_json()?)?;
    /// assert_eq!(loaded.weights(), model.weights());
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) for a norm of your own, which has no saved
    /// form, and [`Error::Format`](crate::Error::Format) for labels that JSON cannot hold.
    pub fn to_json(&self) -> Result<String>
    where
        L: Serialize,
    {
        saving::to_json(&self.save()?)
    }

    /// Loads what [`to_json`](Self::to_json) wrote, with the same bits. Needs the `serde` feature.
    ///
    /// # Errors
    /// [`Error::Format`](crate::Error::Format) if the text is cut off or inconsistent, is from a
    /// newer release, or was saved with another float type or label type.
    pub fn from_json(json: &str) -> Result<Self>
    where
        L: DeserializeOwned,
    {
        Self::load(saving::from_json(json)?)
    }

    fn save(&self) -> Result<LinearFile<&L>> {
        let threat = SavedThreat::new(self.threat())?;
        let Header { format, version, float } = Header::new::<F>(Version::V1, threat.version());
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
        Header { format: file.format, version: file.version, float: file.float }.check::<F>()?;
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

impl<F: Float, L: Label + Serialize> Serialize for RobustLinear<F, L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.save().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de, F: Float, L: Label + Deserialize<'de>> Deserialize<'de> for RobustLinear<F, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::load(LinearFile::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
