//! Saving and loading an [`AnyModel`]. It is saved in the format of the model inside, and loads
//! from the file of any kind of model.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::model::{AnyModel, with_inner};
use crate::classifier::saving::{FileKind, SavedModel, kind_of, to_json};
use crate::classifier::{Calibrated, ModelKind};
use crate::data::Label;
use crate::error::Result;
use crate::models::additive::RobustAdditive;
use crate::models::linear::RobustLinear;
use crate::models::multiclass::RobustMulticlass;
use crate::models::pairwise::Pairwise;
use crate::models::piecewise::RobustPiecewise;
use crate::models::trees::RobustTrees;
use crate::numeric::float::Float;

impl<F: Float, L: Label> AnyModel<F, L> {
    /// Returns the JSON of the model inside. Needs the `serde` feature.
    ///
    /// `AnyModel` also implements `Serialize` and `Deserialize`. In a text format, its fields are
    /// those of the model inside. In a binary format, a tag for the kind of model comes first,
    /// because such a format may not be readable without knowing the type in advance.
    ///
    /// # Errors
    /// As [`RobustLinear::to_json`].
    #[doc(alias("save"))]
    pub fn to_json(&self) -> Result<String>
    where
        L: Serialize,
    {
        to_json(self)
    }

    /// Loads the output of any model's `to_json`, bit for bit. Needs the `serde` feature.
    ///
    /// ```
    /// use robust_linear::{AnyModel, RobustAdditive, ndarray::array};
    ///
    /// let (x, y) = (array![[1.0], [2.0], [-1.0], [-2.0]], ["spam", "spam", "ham", "ham"]);
    /// let json = RobustAdditive::fit(&x, &y, 0.5)?.to_json()?;
    /// assert_eq!(AnyModel::<f64, String>::from_json(&json)?.predict(&x)?[0], "spam");
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Format`](crate::Error::Format) if the text is cut off or inconsistent, is from a
    /// newer release, or was saved with another float type or label type.
    #[doc(alias("load"))]
    pub fn from_json(json: &str) -> Result<Self>
    where
        L: DeserializeOwned,
    {
        let kind = match kind_of(json)? {
            FileKind::Model(kind) => kind,
            FileKind::Calibrated => return Calibrated::<Self>::from_json(json).map(Self::from),
            FileKind::Pipeline => return Err(FileKind::Pipeline.wrong_type_error()),
        };
        match kind {
            ModelKind::Linear => RobustLinear::from_json(json).map(Self::Linear),
            ModelKind::Additive => RobustAdditive::from_json(json).map(Self::Additive),
            ModelKind::Trees => RobustTrees::from_json(json).map(Self::Trees),
            ModelKind::Multiclass => RobustMulticlass::from_json(json).map(Self::Multiclass),
            ModelKind::Piecewise => RobustPiecewise::from_json(json).map(Self::Piecewise),
            ModelKind::PairwiseLinear => Pairwise::from_json(json).map(Self::PairwiseLinear),
            ModelKind::PairwiseAdditive => Pairwise::from_json(json).map(Self::PairwiseAdditive),
            ModelKind::PairwiseTrees => Pairwise::from_json(json).map(Self::PairwiseTrees),
        }
    }
}

impl<F: Float, L: Label + DeserializeOwned> SavedModel for AnyModel<F, L> {
    fn load_json(json: &str) -> Result<Self> {
        Self::from_json(json)
    }
}

/// The representation in binary formats. Those formats identify a variant by its index, so a new
/// variant must go last.
#[derive(Serialize, Deserialize)]
#[serde(remote = "AnyModel")]
#[serde(bound(serialize = "L: Serialize", deserialize = "L: DeserializeOwned"))]
enum Tagged<F: Float, L: Label> {
    Linear(RobustLinear<F, L>),
    Additive(RobustAdditive<F, L>),
    Multiclass(RobustMulticlass<F, L>),
    PairwiseLinear(Pairwise<RobustLinear<F, L>>),
    PairwiseAdditive(Pairwise<RobustAdditive<F, L>>),
    Calibrated(Box<Calibrated<AnyModel<F, L>>>),
    Piecewise(RobustPiecewise<F, L>),
    Trees(RobustTrees<F, L>),
    PairwiseTrees(Pairwise<RobustTrees<F, L>>),
}

impl<F: Float, L: Label + Serialize> Serialize for AnyModel<F, L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => with_inner!(self, model => model.serialize(serializer)),
            false => Tagged::serialize(self, serializer),
        }
    }
}

impl<'de, F: Float, L: Label + DeserializeOwned> Deserialize<'de> for AnyModel<F, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Tagged::deserialize(deserializer);
        }
        // Buffer the whole value, because the field that names the kind of model may come after the
        // fields that depend on it.
        let json = serde_json::Value::deserialize(deserializer)?;
        Self::from_json(&json.to_string()).map_err(D::Error::custom)
    }
}
