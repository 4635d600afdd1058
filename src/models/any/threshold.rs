//! The decision threshold and positive class of an [`AnyModel`], forwarded to the model inside.

use super::model::AnyModel;
use crate::classifier::{Threshold, ThresholdSelector, threshold_methods};
use crate::data::{Label, Rows};
use crate::error::{Error, Result};
use crate::numeric::float::Float;

/// These methods need a two-class linear, additive, piecewise-linear or tree model. Any other
/// model, including a calibrated one, gives an [`Error::Unsupported`].
impl<F: Float, L: Label> AnyModel<F, L> {
    threshold_methods!();
}

/// Applies the fallible `$change` to the `$model` inside `$any`, or fails if that kind of model has
/// no threshold.
macro_rules! map_two_class {
    ($any:expr, $model:ident => $change:expr) => {
        match $any {
            AnyModel::Linear($model) => $change.map(AnyModel::Linear),
            AnyModel::Additive($model) => $change.map(AnyModel::Additive),
            AnyModel::Piecewise($model) => $change.map(AnyModel::Piecewise),
            AnyModel::Trees($model) => $change.map(AnyModel::Trees),
            _ => Err(Error::Unsupported {
                what: "a threshold or a positive class for a multiclass linear, one-vs-one or \
                       calibrated model",
            }),
        }
    };
}

impl<F: Float, L: Label> Threshold for AnyModel<F, L> {
    fn with_threshold(&self, rows: &dyn Rows, select: ThresholdSelector<'_>) -> Result<Self> {
        map_two_class!(self, model => model.with_threshold(rows, select))
    }

    /// Records that the user has confirmed which class is positive. Kinds of model that have no
    /// threshold are returned unchanged.
    fn with_classes_confirmed(&self) -> Result<Self> {
        match self {
            Self::Linear(_) | Self::Additive(_) | Self::Piecewise(_) | Self::Trees(_) => {
                map_two_class!(self, model => model.with_classes_confirmed())
            }
            _ => Ok(self.clone()),
        }
    }

    fn with_classes_swapped(&self) -> Result<Self> {
        map_two_class!(self, model => model.with_classes_swapped())
    }
}
