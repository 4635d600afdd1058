//! The macro that gives every kind of model its public `to_json` and `from_json` methods and its
//! serde implementations.

use crate::classifier::model::Model;
use crate::error::Result;

/// A model that can be loaded from JSON nested in another model's file. Not part of the public API.
#[doc(hidden)]
pub trait SavedModel: Model {
    fn load_json(json: &str) -> Result<Self>;
}

/// Defines the JSON methods and serde implementations of `$model`, which is generic over `F`, `L`
/// and any further `$parameters`. `$kind` is its `ModelKind`. The model must have a method
/// `to_saved`, which returns its serde struct, and a function `from_saved`, which loads it from
/// that struct.
macro_rules! saving_methods {
    ($model:ty, $kind:expr $(, $($parameters:tt)*)?) => {
        impl<F: $crate::Float, L: $crate::Label, $($($parameters)*)?> $model {
            /// Serialises the model to JSON, with its labels, threat model and report. Needs the
            /// `serde` feature.
            ///
            /// The model also implements `Serialize` and `Deserialize`, with the same fields and
            /// checks. Every kind of model is saved and loaded as in this example:
            ///
            /// ```
            /// use robust_linear::{RobustLinear, ndarray::array};
            ///
            /// let (x, y) = (array![[1.0], [2.0], [-1.0], [-2.0]], ["spam", "spam", "ham", "ham"]);
            /// let model = RobustLinear::fit(&x, &y, 0.5)?;
            /// let loaded = RobustLinear::<f64, String>::from_json(&model.to_json()?)?;
            /// assert_eq!(loaded.certified_radius(&x)?, model.certified_radius(&x)?);
            /// # Ok::<(), robust_linear::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Unsupported`](crate::Error::Unsupported) for a custom norm, which cannot be
            /// saved, and [`Error::Format`](crate::Error::Format) for labels that JSON cannot
            /// represent.
            #[doc(alias("save"))]
            pub fn to_json(&self) -> $crate::Result<String>
            where
                L: serde::Serialize,
            {
                $crate::classifier::saving::to_json(&self.to_saved()?)
            }

            /// Loads a model that [`to_json`](Self::to_json) wrote. The parameters are restored bit
            /// for bit. Needs the `serde` feature.
            ///
            /// # Errors
            /// [`Error::Format`](crate::Error::Format) if the text is truncated or inconsistent, is
            /// from a newer release, or was saved with a different kind of model, float type or
            /// label type.
            #[doc(alias("load"))]
            pub fn from_json(json: &str) -> $crate::Result<Self>
            where
                L: serde::de::DeserializeOwned,
            {
                Self::from_saved($crate::classifier::saving::from_json(json, $crate::classifier::saving::FileKind::Model($kind))?)
            }
        }

        impl<F: $crate::Float, L: $crate::Label + serde::Serialize, $($($parameters)*)?> serde::Serialize for $model {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serde::Serialize::serialize(&self.to_saved().map_err(serde::ser::Error::custom)?, serializer)
            }
        }

        impl<F, L, $($($parameters)*)?> $crate::classifier::saving::SavedModel for $model
        where
            F: $crate::Float,
            L: $crate::Label + serde::de::DeserializeOwned,
        {
            fn load_json(json: &str) -> $crate::Result<Self> {
                Self::from_json(json)
            }
        }

        impl<'de, F, L, $($($parameters)*)?> serde::Deserialize<'de> for $model
        where
            F: $crate::Float,
            L: $crate::Label + serde::Deserialize<'de>,
        {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::from_saved(serde::Deserialize::deserialize(deserializer)?)
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use saving_methods;
