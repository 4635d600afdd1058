//! The flag `--export` of `fit_csv` and `score_csv`: writes a pipeline in the format of LightGBM,
//! XGBoost or ONNX, after checking the result on test rows.

mod check;
mod data_frame;
mod format;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use check::CheckRows;
use data_frame::{NAN_IN_PANDAS, categories};
pub use format::ExportFile;
use format::ExportFormat;
use robust_linear::pipeline::{Column, Pipeline, Schema};
use robust_linear::{Label, RobustTrees};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::tabular::{
    Result, StagedFiles, is_same_file, print_stderr, progress, with_path_in_error,
};

/// The files of a `fit_csv` folder that have the extension of an exported file.
const FOLDER_FILES: [&str; 6] =
    ["calibrated.json", "columns.json", "metrics.json", "model.json", "pipeline.json", "rules.txt"];

impl ExportFile {
    /// Fails if exporting would replace one of the `inputs`, or a file of the `fit_csv` `folder`.
    pub fn check_replaces_nothing(&self, folder: Option<&Path>, inputs: &[&Path]) -> Result<()> {
        let in_folder = folder.map(|folder| FOLDER_FILES.map(|name| folder.join(name)));
        let mut needed =
            in_folder.iter().flatten().map(PathBuf::as_path).chain(inputs.iter().copied());
        match needed.find(|path| is_same_file(path, &self.path)) {
            Some(path) => Err(format!(
                "--export would replace {}, which these tools need; choose another name",
                path.display()
            )
            .into()),
            None => Ok(()),
        }
    }

    /// Exports `pipeline`, and prints what input the file takes. Nothing is written if the file
    /// fails its check on the `rows`.
    pub fn write<L: Label + Display + Serialize>(
        &self,
        pipeline: &Pipeline<L>,
        rows: Option<CheckRows<'_>>,
    ) -> Result<()> {
        progress::step("exporting");
        with_path_in_error(&self.path, || {
            let content: Vec<u8> = match self.format {
                ExportFormat::LightGbm => pipeline.to_lightgbm()?.into(),
                ExportFormat::XgBoost => pipeline.to_xgboost()?.into(),
                #[cfg(feature = "onnx")]
                ExportFormat::Onnx => pipeline.to_onnx()?,
            };
            let read_back = match self.format {
                ExportFormat::LightGbm => {
                    Some(RobustTrees::from_lightgbm(&content, [false, true])?)
                }
                ExportFormat::XgBoost => Some(RobustTrees::from_xgboost(&content, [false, true])?),
                #[cfg(feature = "onnx")]
                ExportFormat::Onnx => None,
            };
            let mut findings = category_notes(pipeline.schema(), self.format, &content)?;
            if let Some(rows) = rows {
                findings.extend(rows.check(pipeline, self.format, read_back.as_ref())?);
            }

            std::fs::create_dir_all(self.path.parent().unwrap_or(Path::new("")))?;
            let mut staged = StagedFiles::default();
            staged.write(&self.path, content)?;
            staged.commit()?;
            print_stderr(format!(
                "\nExported {} in {}'s format.",
                self.path.display(),
                self.format.name()
            ));
            print_stderr(describe_input(pipeline, self.format));
            findings.iter().for_each(print_stderr);
            Ok(())
        })
    }
}

/// Says which columns the exported file takes, and what its classes are.
fn describe_input<L: Label + Display>(pipeline: &Pipeline<L>, format: ExportFormat) -> String {
    let names = |is_listed: fn(&Column) -> bool| {
        let columns = pipeline.schema().columns().iter().filter(|column| is_listed(column));
        Vec::from_iter(columns.map(Column::name)).join(", ")
    };
    let is_categorical = |column: &Column| !categories(column).is_empty();
    let is_numeric = |column: &Column| categories(column).is_empty();
    let classes = Vec::from_iter(pipeline.model().classes().iter().map(L::to_string));
    let lines = match format.holds_only_trees() {
        true => [
            ("It takes these columns, in this order", names(|_| true)),
            ("These need the pandas category dtype", names(is_categorical)),
            ("Its classes 0 and 1 are", classes.join(", ")),
        ],
        false => [
            ("Its input x takes these columns as float32", names(is_numeric)),
            ("Its input categories takes these columns as text", names(is_categorical)),
            ("Its classes are", classes.join(", ")),
        ],
    };
    let lines = lines.iter().filter(|(_, list)| !list.is_empty());
    Vec::from_iter(lines.map(|(title, list)| format!("{title}: {list}"))).join("\n")
}

/// Notes on categories that pandas would read in a form that the exported `content` does not take.
fn category_notes(schema: &Schema, format: ExportFormat, content: &[u8]) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let xgboost_levels = match format {
        ExportFormat::XgBoost => xgboost_levels(content)?,
        _ => Value::Null,
    };
    for (index, column) in schema.columns().iter().enumerate() {
        let (name, levels) = (column.name(), categories(column));
        if let Some(level) = levels.iter().find(|level| NAN_IN_PANDAS.contains(level)) {
            notes.push(format!(
                "warning: {name} has the category {level:?}, which pandas.read_csv turns into NaN by default. If your data frame has NaN there, train again with --missing {level}"
            ));
        }
        let are_numbers =
            !levels.is_empty() && levels.iter().all(|level| level.parse::<f64>().is_ok());
        if are_numbers && format == ExportFormat::XgBoost {
            // Only levels that are text have `offsets`.
            let dtype =
                if xgboost_levels[index].get("offsets").is_some() { "text" } else { "int64" };
            notes.push(format!("The categories of {name} must be {dtype}."));
        }
    }
    Ok(notes)
}

/// The list of each column's levels in an XGBoost file. The trees are skipped, and not stored.
fn xgboost_levels(content: &[u8]) -> Result<Value> {
    let mut json: &RawValue = serde_json::from_slice(content)?;
    for key in ["learner", "gradient_booster", "model", "cats", "enc"] {
        let fields: BTreeMap<&str, &RawValue> = serde_json::from_str(json.get())?;
        json = fields.get(key).ok_or_else(|| format!("it has no field `{key}`"))?;
    }
    Ok(serde_json::from_str(json.get())?)
}
