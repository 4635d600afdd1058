//! The flag `--export` of `fit_csv` and `score_csv`: writes a pipeline in the format of LightGBM,
//! XGBoost or ONNX, after checking the result on test rows.

mod check;
mod format;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use check::CheckRows;
pub use format::ExportFile;
use format::ExportFormat;
use robust_linear::pipeline::{Column, Pipeline};
use robust_linear::{Label, RobustTrees};
use serde::Serialize;

use crate::tabular::{Result, StagedFiles, print_stderr, with_path_in_error};

/// The files of a `fit_csv` folder that have the extension of an exported file.
const FOLDER_FILES: [&str; 5] =
    ["calibrated.json", "columns.json", "model.json", "pipeline.json", "rules.txt"];

impl ExportFile {
    /// Fails if exporting would replace one of the `inputs`, or a file of the `fit_csv` `folder`.
    pub fn check_replaces_nothing(&self, folder: &Path, inputs: &[&Path]) -> Result<()> {
        let resolve = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let in_folder = FOLDER_FILES.map(|name| folder.join(name));
        let mut needed = in_folder.iter().map(PathBuf::as_path).chain(inputs.iter().copied());
        match needed.find(|path| resolve(path) == resolve(&self.path)) {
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
            let findings = match rows {
                Some(rows) => rows.check(pipeline, self.format, read_back.as_ref())?,
                None => Vec::new(),
            };

            std::fs::create_dir_all(self.path.parent().unwrap_or(Path::new("")))?;
            let mut staged = StagedFiles::default();
            staged.write(&self.path, content)?;
            staged.commit()?;
            print_stderr(format!("\nExported {} for {}.", self.path.display(), self.format.name()));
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
    let classes = Vec::from_iter(pipeline.model().classes().iter().map(L::to_string));
    let lines = match format.holds_only_trees() {
        true => [
            ("It takes these columns, in this order", names(|_| true)),
            ("These need the pandas category dtype", names(is_categorical)),
            ("Its classes 0 and 1 are", classes.join(", ")),
        ],
        false => [
            ("Its input x takes these columns as float32", names(|column| !is_categorical(column))),
            ("Its input categories takes these columns as text", names(is_categorical)),
            ("Its classes are", classes.join(", ")),
        ],
    };
    let lines = lines.iter().filter(|(_, list)| !list.is_empty());
    Vec::from_iter(lines.map(|(title, list)| format!("{title}: {list}"))).join("\n")
}

/// Whether an exported file takes `column` as categories. It takes `True` and `False` as numbers.
fn is_categorical(column: &Column) -> bool {
    let is_boolean = |level: &str| level.to_ascii_lowercase().parse::<bool>().is_ok();
    column.levels().is_some_and(|levels| !levels.iter().all(|level| is_boolean(level.as_str())))
}
