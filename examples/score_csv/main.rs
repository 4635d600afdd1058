//! Scores the rows of a CSV file with a saved pipeline (a model with its column encoding), such as
//! one from `fit_csv`. With `--export`, it writes that pipeline for LightGBM, XGBoost or ONNX instead.
//!
//! ```text
//! cargo run --release --features serde --example score_csv -- examples/data/wdbc.csv --out scored.csv
//! ```

#[path = "../support/export/mod.rs"]
#[allow(dead_code, reason = "the model is already trained, so its kind needs no early check")]
mod export;
mod labelled_sample;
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
use scoring::Scorer;
use tabular::{
    ColumnPosition, CsvWriter, Dialect, Layout, Result, StagedFiles, exit_code, progress,
    with_path_in_error,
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
    let write = |output: &mut dyn Write| score_file(file, options, (&pipeline, &layout), output);
    let mut staged = StagedFiles::default();
    let result = match &options.out {
        None => write(&mut std::io::stdout().lock()),
        Some(path) => staged.write_with(path, write).and_then(|()| Ok(staged.commit()?)),
    };
    // An error in reading has become text, so an `io::Error` is one in writing.
    match (result.map_err(|error| error.downcast::<std::io::Error>()), &options.out) {
        (Ok(()), _) => Ok(()),
        (Err(Ok(error)), None) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        (Err(Ok(error)), Some(path)) => Err(format!("{}: {error}", path.display()).into()),
        (Err(Ok(error)), None) => Err(error),
        (Err(Err(error)), _) => Err(error),
    }
}

/// Scores `file` one batch of rows at a time, so that memory does not grow with its length.
fn score_file(
    file: &Path,
    options: &ScoreArgs,
    (pipeline, layout): (&Pipeline, &Layout),
    output: &mut dyn Write,
) -> Result<()> {
    progress::step(format!("scoring {}", file.display()));
    let mut batches = with_path_in_error(file, || options.dialect.open(file))?;
    let mut sheet = with_path_in_error(file, || layout.build_sheet(batches.next_batch()?))?;
    let mut scorer = with_path_in_error(file, || Scorer::new(pipeline, layout, &sheet))?;
    let mut writer = CsvWriter::new(output, batches.delimiter());
    let header = output::header(&sheet.names, pipeline.model().classes(), options.evasions);
    let mut unwritten_header = Some(&header);
    loop {
        let scored = scorer.score(&sheet)?;
        // Looking ahead lets a short file fail before any output is written.
        let next_rows = with_path_in_error(file, || batches.next_batch())?;
        if next_rows.is_empty() {
            with_path_in_error(file, || scorer.check_scored_any())?;
        }
        unwritten_header.take().map_or(Ok(()), |header| writer.write_row(header))?;
        output::write_rows(&mut writer, &sheet, &scored, header.len())?;
        let Some(next) = next_rows.first() else { return scorer.print_summary() };
        progress::detail(format!("at line {}", next.line));
        with_path_in_error(file, || sheet.set_rows(next_rows))?;
    }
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
        let sheet = layout.build_sheet(options.dialect.read(file)?.rows)?;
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
