//! The public methods that write a model in LightGBM's or XGBoost's format.

use super::inputs::ExportInputs;
use super::rule_sum::RuleSum;
use super::{lightgbm, xgboost};
use crate::data::Label;
use crate::error::{Error, Result};
use crate::models::additive::RobustAdditive;
use crate::models::any::AnyModel;
use crate::models::trees::RobustTrees;
use crate::numeric::float::Float;

#[derive(Clone, Copy)]
pub(crate) enum TreeFormat {
    LightGbm,
    XgBoost,
}

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Writes the model in LightGBM's text format, for `lightgbm.Booster(model_file=…)`. Needs the
    /// `serde` feature.
    ///
    /// LightGBM's raw score is this model's [score](Self::scores), and its class 1 is the positive
    /// class. Every `f64` value and NaN takes the same branches as here, except that LightGBM reads
    /// a value within 10⁻³⁵ of 0 as 0. The scores differ only by the rounding of their sum, which is
    /// about 10⁻¹⁴. For certificates that allow for this rounding, read the file back with
    /// [`from_lightgbm`](Self::from_lightgbm). LightGBM's probability is the sigmoid of the score,
    /// and is not calibrated.
    ///
    /// The file has the model's [column names](Self::with_column_names), with `_` in place of any
    /// character that LightGBM forbids. It also has the named [categories](Self::with_categories).
    /// In such a column, a code that has no name counts as missing.
    ///
    /// ```
    /// use robust_linear::{RobustTrees, ndarray::array};
    ///
    /// let (x, y) = (array![[0.0], [1.0], [4.0], [5.0]], ["ham", "ham", "spam", "spam"]);
    /// let model = RobustTrees::fit(&x, &y, 0.5)?.with_column_names(["links"])?;
    /// let file = model.to_lightgbm()?; // save it with `std::fs::write("model.txt", file)`
    ///
    /// let served = RobustTrees::from_lightgbm(file, ["ham", "spam"])?;
    /// assert_eq!(served.robust_error(&x, &y, 0.5)?, 0.0);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`Error::Column`] if two columns would get the same name.
    /// - [`Error::TooLarge`] above 2²² columns, 2²¹ comparisons in the rules, or 2²⁴ nodes.
    /// - [`Error::Overflow`] or [`Error::Unsupported`] if the scores are too large or too small for
    ///   the library's float type.
    #[doc(alias("export"))]
    pub fn to_lightgbm(&self) -> Result<String> {
        export_trees(&self.clone().into(), None, TreeFormat::LightGbm)
    }

    /// Writes the model in XGBoost's JSON format, for `xgboost.Booster(model_file=…)` or
    /// `XGBClassifier.load_model`. Needs the `serde` feature.
    ///
    /// XGBoost's margin is this model's [score](Self::scores), and its class 1 is the positive
    /// class. **XGBoost rounds every row to `f32`,** and the rounded row takes the same branches as
    /// it would here. XGBoost also adds in `f32`, so the scores differ by about 10⁻⁵. For
    /// certificates that allow for both roundings, read the file back with
    /// [`from_xgboost`](Self::from_xgboost). XGBoost's probability is the sigmoid of the score, and
    /// is not calibrated.
    ///
    /// The file has the model's [column names](Self::with_column_names) and named
    /// [categories](Self::with_categories). In such a column, a code that has no name counts as
    /// missing. XGBoost matches the categories of a data frame by name from version 3.1 on.
    ///
    /// # Errors
    /// The same as for [`to_lightgbm`](Self::to_lightgbm). Also [`Error::Column`] for a control
    /// character in a name, or for a category that is not ASCII, which XGBoost would mistake for
    /// another.
    #[doc(alias("export"))]
    pub fn to_xgboost(&self) -> Result<String> {
        export_trees(&self.clone().into(), None, TreeFormat::XgBoost)
    }
}

impl<F: Float, L: Label> RobustAdditive<F, L> {
    /// Writes the model in LightGBM's text format, with one tree for each column in use. Needs the
    /// `serde` feature.
    ///
    /// [`RobustTrees::to_lightgbm`] says how the file behaves. This model rejects NaN, but LightGBM
    /// cannot reject a row, so the file scores NaN as it scores 0. An additive model has no column
    /// names. To export names, categories and imputation, use a
    /// [`Pipeline`](crate::pipeline::Pipeline).
    ///
    /// # Errors
    /// The same as for [`RobustTrees::to_lightgbm`].
    #[doc(alias("export"))]
    pub fn to_lightgbm(&self) -> Result<String> {
        export_trees(&self.clone().into(), None, TreeFormat::LightGbm)
    }

    /// Writes the model in XGBoost's JSON format. Needs the `serde` feature.
    ///
    /// [`RobustTrees::to_xgboost`] says how the file behaves. It scores NaN as it scores 0.
    ///
    /// # Errors
    /// The same as for [`RobustTrees::to_xgboost`].
    #[doc(alias("export"))]
    pub fn to_xgboost(&self) -> Result<String> {
        export_trees(&self.clone().into(), None, TreeFormat::XgBoost)
    }
}

impl<F: Float, L: Label> AnyModel<F, L> {
    /// Writes an additive model or a tree ensemble for two classes in LightGBM's text format. Needs
    /// the `serde` feature. A calibrated model is written without its calibration.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for any other kind of model, which only ONNX can hold. Otherwise the
    /// same as for [`RobustTrees::to_lightgbm`].
    #[doc(alias("export"))]
    pub fn to_lightgbm(&self) -> Result<String> {
        export_trees(self, None, TreeFormat::LightGbm)
    }

    /// Writes an additive model or a tree ensemble for two classes in XGBoost's JSON format. Needs
    /// the `serde` feature. A calibrated model is written without its calibration.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for any other kind of model, which only ONNX can hold. Otherwise the
    /// same as for [`RobustTrees::to_xgboost`].
    #[doc(alias("export"))]
    pub fn to_xgboost(&self) -> Result<String> {
        export_trees(self, None, TreeFormat::XgBoost)
    }
}

/// Writes `model` in `format`. The file takes the given `inputs`, or else the model's own columns.
pub(crate) fn export_trees<F: Float, L: Label>(
    model: &AnyModel<F, L>,
    inputs: Option<ExportInputs>,
    format: TreeFormat,
) -> Result<String> {
    let additive = |model: &RobustAdditive<F, L>| {
        (RuleSum::from_additive(model), ExportInputs::numeric(model.n_columns(), 0.0))
    };
    let trees = |model: &RobustTrees<F, L>| (RuleSum::from_trees(model), inputs_of(model));
    let has_two_classes = model.classes().len() == 2;
    let (rules, own_inputs) = match model {
        AnyModel::Calibrated(calibrated) => {
            return export_trees(calibrated.model(), inputs, format);
        }
        AnyModel::Additive(model) => additive(model),
        AnyModel::Trees(model) => trees(model),
        AnyModel::PairwiseAdditive(model) if has_two_classes => additive(&model.pairs()[0]),
        AnyModel::PairwiseTrees(model) if has_two_classes => trees(&model.pairs()[0]),
        AnyModel::PairwiseAdditive(_) | AnyModel::PairwiseTrees(_) => {
            let what = "a one-vs-one model in LightGBM's or XGBoost's format, because those libraries cannot vote among pairs of classes; export it as ONNX";
            return Err(Error::Unsupported { what });
        }
        _ => {
            let what = "a model of linear scores in LightGBM's or XGBoost's format, because it is not a sum of trees; export it as ONNX, or train an additive model or a tree ensemble";
            return Err(Error::Unsupported { what });
        }
    };
    let inputs = inputs.map_or(own_inputs, Ok)?;
    match format {
        TreeFormat::LightGbm => lightgbm::write(&rules, &inputs),
        TreeFormat::XgBoost => xgboost::write(&rules, &inputs),
    }
}

/// The columns of a tree ensemble, with their names and levels. A categorical column whose codes
/// have no names is exported as a numeric one, which scores every code as the model does.
fn inputs_of(model: &RobustTrees<impl Float, impl Label>) -> Result<ExportInputs> {
    let mut inputs = ExportInputs::numeric(model.n_columns(), f64::NAN)?;
    for (index, column) in inputs.columns.iter_mut().enumerate() {
        column.name = model.column_names().map(|names| names[index].clone());
        column.levels = model.categories(index).unwrap_or_default().to_vec();
    }
    Ok(inputs)
}
