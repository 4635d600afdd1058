//! Scores the rows of a CSV file with a saved pipeline (a model with its column encoding), such as
//! one from `fit_csv`. With `--export`, it writes that pipeline for LightGBM, XGBoost or ONNX instead.
//!
//! ```text
//! cargo run --release --features serde --example score_csv -- examples/data/wdbc.csv --out scored.csv
//! ```

#[path = "../support/export/mod.rs"]
#[allow(dead_code, reason = "the model is already trained, so its kind needs no early check")]
mod export;
mod output;
mod scoring;
#[path = "../support/tabular/mod.rs"]
mod tabular;

use std::fs::read_to_string;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use export::{CheckRows, ExportFile};
use robust_linear::pipeline::Pipeline;
use tabular::{
    ColumnPosition, Dialect, Layout, Result, StagedFiles, exit_code, with_path_in_error,
};

/// Scores a CSV file with a model from fit_csv. Copies each row, and adds its prediction,
/// probability, certified radius (the ε below which no attack changes the prediction), top feature
/// contributions and score.
#[derive(Parser)]
struct ScoreArgs {
    /// A UTF-8 file with the model's columns, in any order. It needs no labels.
    #[arg(required_unless_present = "export")]
    file: Option<PathBuf>,
    /// The folder that fit_csv wrote, or a pipeline.json file.
    #[arg(long, value_name = "PATH", default_value = "target/fit_csv")]
    model: PathBuf,
    /// The file to write [default: standard output].
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Add a column with each row's evasion: the smallest change found that alters its prediction.
    #[arg(long)]
    evasions: bool,
    /// Instead of scoring, write the model with its column encoding to this file: .txt for
    /// LightGBM, .json for XGBoost, or .onnx. If a CSV file is given, the export is checked on it.
    #[arg(long, value_name = "FILE", value_parser = ExportFile::parse, conflicts_with_all = ["out", "evasions"])]
    export: Option<ExportFile>,
    #[command(flatten)]
    dialect: Dialect,
}

fn run(options: &ScoreArgs) -> Result<()> {
    let (pipeline, layout) = load(&options.model)?;
    let spelling =
        pipeline.schema().spelling().clone().decimal_comma(options.dialect.decimal_comma);
    let pipeline = pipeline.with_spelling(spelling).with_evasions(options.evasions);
    if let Some(target) = &options.export {
        return export(options, target, &pipeline, &layout);
    }
    let file = options.file.as_ref().ok_or("name the file to score")?;
    let csv = with_path_in_error(file, || options.dialect.read(file))?;
    let sheet = with_path_in_error(file, || layout.build_sheet(csv.rows))?;
    let scored = with_path_in_error(file, || scoring::score(&pipeline, &layout, &sheet))?;
    let labels = pipeline.model().classes();
    let write = |file: &mut dyn Write| {
        output::write(file, csv.delimiter, labels, &sheet, &scored, options.evasions)
    };
    let Some(path) = &options.out else {
        return match write(&mut std::io::stdout().lock()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        };
    };
    let mut file = StagedFiles::default();
    with_path_in_error(path, || Ok(file.write_with(path, write).and_then(|()| file.commit())?))
}

/// Writes `pipeline` to the `target` file, after checking it on the CSV file, if one is given.
fn export(
    options: &ScoreArgs,
    target: &ExportFile,
    pipeline: &Pipeline,
    layout: &Layout,
) -> Result<()> {
    let model = options.model.as_path();
    let inputs = Vec::from_iter([model].into_iter().chain(options.file.as_deref()));
    // A pipeline file may have been copied out of its `fit_csv` folder, which has `columns.json`.
    let folder = if model.is_file() { model.parent() } else { Some(model) };
    let folder = folder.filter(|folder| folder.join("columns.json").exists());
    target.check_replaces_nothing(folder, &inputs)?;
    let Some(file) = &options.file else { return target.write(pipeline, None) };
    let (sheet, columns) = with_path_in_error(file, || {
        let sheet = layout.build_sheet(options.dialect.read(file)?.non_empty_rows())?;
        let columns = layout.locate_schema_columns(&sheet, pipeline.schema())?;
        sheet.check_rows_have_columns(&columns.indices)?;
        Ok((sheet, columns))
    })?;
    let rows = sheet.rows.iter().collect();
    target.write(pipeline, Some(CheckRows { sheet: &sheet, columns: &columns, rows }))
}

/// Loads the pipeline and the `Layout` (the training file's column names and positions) from a
/// `fit_csv` folder. If `path` is a pipeline file, the layout is derived from its schema. A folder
/// from version 0.2 of this crate has no `pipeline.json`, so its other files are read instead.
fn load(path: &Path) -> Result<(Pipeline, Layout)> {
    let read = |path: &Path| {
        read_to_string(path).map_err(|error| {
            format!("{}: {error}; --model names the folder that fit_csv wrote", path.display())
        })
    };
    let parse =
        |path: &Path| with_path_in_error(path, || Ok(Pipeline::from_json(&read_to_string(path)?)?));
    if path.is_file() {
        let pipeline = parse(path)?;
        let schema_columns = pipeline.schema().columns().iter().enumerate();
        let columns =
            Vec::from_iter(schema_columns.map(|(index, column)| ColumnPosition {
                name: column.name().into(),
                place: index,
            }));
        let names = columns
            .iter()
            .map(|column| column.name.clone())
            .chain([pipeline.schema().label().into()]);
        let layout = Layout {
            names: names.collect(),
            has_header: true,
            label: columns.len(),
            columns,
            group: None,
            has_pipeline: true,
        };
        return Ok((pipeline, layout));
    }
    let layout_json = read(&path.join("columns.json"))?;
    let layout: Layout =
        with_path_in_error(&path.join("columns.json"), || Ok(serde_json::from_str(&layout_json)?))?;
    if !layout.has_pipeline {
        return Ok((
            Pipeline::from_folder(&layout_json, &read(&path.join("calibrated.json"))?)?,
            layout,
        ));
    }
    Ok((parse(&path.join("pipeline.json"))?, layout))
}

fn main() -> ExitCode {
    exit_code(run(&ScoreArgs::parse()))
}

#[cfg(test)]
mod tests;
