//! The public side of saving, which is the same for every kind of model.

use crate::classifier::model::Model;
use crate::error::Result;

/// A model as a part of another's file. It is no part of the public API.
#[doc(hidden)]
pub trait SavedModel: Model {
    fn load_json(json: &str) -> Result<Self>;
}

/// Gives a `$model` in `F`, `L` and any further `$parameters` its
/// JSON methods and serde's traits. It must have `to_saved`, which returns
/// its file, and `from_saved`, which takes one.
macro_rules! saving_methods {
    ($model:ty, $kind:expr $(, $($parameters:tt)*)?) => {
        impl<F: $crate::Float, L: $crate::Label, $($($parameters)*)?> $model {
            /// The model as JSON, with its labels, threat model and report. Needs the `serde`
            /// feature.
            ///
            /// The model also implements `Serialize` and `Deserialize`, with the same fields and
            /// checks.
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
            /// [`Error::Unsupported`](crate::Error::Unsupported) for a norm of your own, which has
            /// no saved form, and [`Error::Format`](crate::Error::Format) for labels that JSON
            /// cannot hold.
            #[doc(alias("save"))]
            pub fn to_json(&self) -> $crate::Result<String>
            where
                L: serde::Serialize,
            {
                $crate::classifier::saving::to_json(&self.to_saved()?)
            }

            /// Loads what [`to_json`](Self::to_json) wrote, with the same bits. Needs the `serde`
            /// feature.
            ///
            /// # Errors
            /// [`Error::Format`](crate::Error::Format) if the text is cut off or inconsistent, is
            /// from a newer release, or was saved with another kind of model, float type or label
            /// type.
            #[doc(alias("load"))]
            pub fn from_json(json: &str) -> $crate::Result<Self>
            where
                L: serde::de::DeserializeOwned,
            {
                Self::from_saved($crate::classifier::saving::from_json(json, $crate::classifier::saving::Kind::Model($kind))?)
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
