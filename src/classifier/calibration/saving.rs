//! The saved form of a calibrated model: the parameters of its map from scores to probabilities
//! (`Link`), with the wrapped model's own saved form nested in the `classifier` field.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::link::Link;
use super::model::Calibrated;
use crate::classifier::saving::{
    FORMAT, FileKind, SavedModel, VERSION, from_json, malformed, to_json,
};
use crate::error::{Error, Result, check};

/// The fields of a calibrated model's file. The wrapped model is in `classifier`, while `model`
/// only holds the name of `FileKind::Calibrated`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CalibratedFile<Wrapped> {
    format: String,
    version: u64,
    model: String,
    knots: Vec<f64>,
    slopes: Vec<f64>,
    offsets: Vec<f64>,
    classifier: Wrapped,
}

impl<M> Calibrated<M> {
    /// Serialises the calibration and the wrapped model to JSON. Needs the `serde` feature.
    ///
    /// `Calibrated` also implements `Serialize` and `Deserialize`, with the same fields and checks.
    ///
    /// # Errors
    /// [`Error::Format`] if the model cannot be saved.
    pub fn to_json(&self) -> Result<String>
    where
        M: Serialize,
    {
        to_json(self)
    }

    /// Loads a model that [`to_json`](Self::to_json) wrote, as in
    /// `Calibrated::<RobustLinear<f64, String>>::from_json(&json)`. The parameters are restored bit
    /// for bit. Needs the `serde` feature.
    ///
    /// # Errors
    /// The same as for the wrapped model's `from_json`.
    pub fn from_json(json: &str) -> Result<Self>
    where
        M: SavedModel,
    {
        // The wrapped model parses its own JSON, so that a wrong kind or float type gets a specific
        // error.
        let file: CalibratedFile<Box<RawValue>> = from_json(json, FileKind::Calibrated)?;
        let add_context = |error| match error {
            Error::Format { problem } => malformed(format!("within its `classifier`: {problem}")),
            error => error,
        };
        file.load(|classifier| M::load_json(classifier.get()).map_err(add_context))
    }
}

impl<M: SavedModel> SavedModel for Calibrated<M> {
    fn load_json(json: &str) -> Result<Self> {
        Self::from_json(json)
    }
}

impl<Wrapped> CalibratedFile<Wrapped> {
    /// Validates the file, and uses `load_model` to load the wrapped model.
    fn load<M: SavedModel>(
        self,
        load_model: impl FnOnce(Wrapped) -> Result<M>,
    ) -> Result<Calibrated<M>> {
        let Self { format, version, model: kind_name, knots, slopes, offsets, classifier } = self;
        FileKind::Calibrated.check(&format, version, &kind_name)?;
        let model = load_model(classifier)?;
        check::size("slopes, one more than the knots", knots.len() + 1, slopes.len())
            .map_err(malformed)?;
        check::size("offsets, one for each class", model.labels().len(), offsets.len())
            .map_err(malformed)?;
        let is_non_decreasing = knots.is_sorted() && slopes.iter().all(|&slope| slope >= 0.0);
        if !is_non_decreasing
            || ![&knots, &slopes, &offsets].into_iter().flatten().all(|number| number.is_finite())
        {
            return Err(malformed("its calibration is not a finite, rising function"));
        }
        Ok(Calibrated { model, link: Link { knots, slopes, offsets } })
    }
}

impl<M: Serialize> Serialize for Calibrated<M> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (format, version, model) = (FORMAT.into(), VERSION, FileKind::Calibrated.name());
        let Link { knots, slopes, offsets } = self.link.clone();
        CalibratedFile { format, version, model, knots, slopes, offsets, classifier: &self.model }
            .serialize(serializer)
    }
}

impl<'de, M: SavedModel + Deserialize<'de>> Deserialize<'de> for Calibrated<M> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        CalibratedFile::deserialize(deserializer)?.load(Ok).map_err(D::Error::custom)
    }
}
