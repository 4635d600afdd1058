//! Exports a pipeline to LightGBM, XGBoost or ONNX. This file describes the schema's columns as a
//! data frame holds them, and `interop::export` folds their encoding into the model.

use super::column::{CellValue, Column, ColumnKind};
use super::model::Pipeline;
use super::spelling::Spelling;
use crate::data::Label;
use crate::error::Result;
use crate::interop::export::{EncodedColumn, ExportInputs, InputColumn, TreeFormat, export_trees};
use crate::interop::pandas::{as_booleans, category_order};

impl<L: Label> Pipeline<L> {
    /// Writes the pipeline in LightGBM's text format. Its model must be an additive model or a tree
    /// ensemble for two classes.
    ///
    /// The file takes a data frame of the [schema's columns](super::Schema::columns), in their
    /// order. Imputation, missing indicators and one-hot encoding are folded into its splits.
    ///
    /// | Column | In the data frame |
    /// | --- | --- |
    /// | Numeric | Numbers, with NaN or a marker such as −999 for a missing value |
    /// | Categorical | The `category` dtype, with NaN for a missing value. Categories must be spelled exactly as the schema's [levels](Column::levels), and any other counts as missing. |
    /// | `True` and `False` | Booleans, or 1 and 0 |
    ///
    /// The library's class 1 is the positive class, and its raw score is the
    /// [decision's](super::Decision::score), up to the rounding that
    /// [`RobustTrees::to_lightgbm`](crate::RobustTrees::to_lightgbm) describes. Calibrated
    /// probabilities, radii, reasons and notes are not exported.
    ///
    /// # Errors
    /// The same as for [`AnyModel::to_lightgbm`](crate::AnyModel::to_lightgbm).
    #[doc(alias("export"))]
    pub fn to_lightgbm(&self) -> Result<String> {
        export_trees(self.model().model(), Some(self.export_inputs()), TreeFormat::LightGbm)
    }

    /// Writes the pipeline in XGBoost's JSON format. The file takes the same data frame as that of
    /// [`to_lightgbm`](Self::to_lightgbm), and rounds it as
    /// [`RobustTrees::to_xgboost`](crate::RobustTrees::to_xgboost) describes.
    ///
    /// XGBoost matches categories by name from version 3.1 on. It cannot score an unknown category,
    /// so replace any by NaN.
    ///
    /// # Errors
    /// The same as for [`AnyModel::to_xgboost`](crate::AnyModel::to_xgboost).
    #[doc(alias("export"))]
    pub fn to_xgboost(&self) -> Result<String> {
        export_trees(self.model().model(), Some(self.export_inputs()), TreeFormat::XgBoost)
    }

    /// Writes the pipeline, with any kind of model, as an ONNX file. Needs the `onnx` feature.
    ///
    /// The graph imputes and encodes its input. It has the outputs of
    /// [`AnyModel::to_onnx`](crate::AnyModel::to_onnx), and up to two inputs:
    ///
    /// - `x` holds the numeric columns as `f32`, with NaN for a missing value. A column of `True`
    ///   and `False` is among them, as 1 and 0.
    /// - `categories` holds the categorical columns as text, with `""` for a missing value. They
    ///   must be spelled exactly as the schema's [levels](Column::levels), except that a number may
    ///   also be written as Python prints it, such as `1.0` for `01`.
    ///
    /// Each input has its columns in the schema's order. The file's metadata lists their names, as
    /// JSON, under the input's name.
    ///
    /// # Errors
    /// The same as for [`AnyModel::to_onnx`](crate::AnyModel::to_onnx).
    #[cfg(feature = "onnx")]
    #[doc(alias("export"))]
    pub fn to_onnx(&self) -> Result<Vec<u8>>
    where
        L: serde::Serialize,
    {
        crate::interop::export::export_onnx(self.model().model(), Some(self.export_inputs()))
    }

    fn export_inputs(&self) -> ExportInputs {
        let mut inputs = ExportInputs { columns: Vec::new(), encoded: Vec::new() };
        for column in &self.schema.columns {
            add_column(&mut inputs, column, &self.schema.spelling);
        }
        inputs
    }
}

/// Adds `column` to `inputs`, with the encoded columns that [`Column::encode`] gives it.
fn add_column(inputs: &mut ExportInputs, column: &Column, spelling: &Spelling) {
    let input = inputs.columns.len();
    let mut encode_as =
        |ones, if_missing| inputs.encoded.push(EncodedColumn { input, ones, if_missing });
    let level_text = |level| column.write(CellValue::Level(level), spelling);
    let mut levels = Vec::from_iter((0..column.levels.len()).map(level_text));
    if column.kind != ColumnKind::Categories {
        encode_as(None, column.fill_value);
    } else if let Some(booleans @ ([_] | [false, true] | [true, false])) =
        as_booleans(&levels).as_deref()
    {
        for &is_true in booleans {
            encode_as(Some(if is_true { 0.5..f64::INFINITY } else { f64::NEG_INFINITY..0.5 }), 0.0);
        }
        levels.clear();
    } else {
        let order = category_order(&levels);
        let mut codes = vec![0.0; levels.len()];
        order.iter().enumerate().for_each(|(code, &level)| codes[level] = code as f64);
        codes.into_iter().for_each(|code| encode_as(Some(code..code + 1.0), 0.0));
        levels = order.into_iter().map(level_text).collect();
    }
    if column.has_missing_indicator {
        let no_value = 0.0..0.0;
        encode_as(Some(no_value), 1.0);
    }

    let is_missing = |text: &&String| column.read(text, spelling) == Ok(CellValue::Missing);
    let missing_texts = match levels.is_empty() {
        true => Vec::new(),
        false => spelling.missing.iter().filter(is_missing).cloned().collect(),
    };
    let mut missing_numbers =
        Vec::from_iter(spelling.markers().filter(|_| column.levels.is_empty()));
    missing_numbers.dedup();
    inputs.columns.push(InputColumn {
        name: Some(column.name.clone()),
        levels,
        missing_texts,
        missing_numbers,
        expects_missing: column.has_missing_indicator,
    });
}
