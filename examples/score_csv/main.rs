//! Scores a CSV file with a pipeline, such as one that `fit_csv` has saved.
//!
//! ```text
//! cargo run --release --features serde --example score_csv -- examples/data/wdbc.csv --out scored.csv
//! ```

mod output;
mod scoring;
#[path = "../support/tabular/mod.rs"]
mod tabular;

use std::fs::read_to_string;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use robust_linear::pipeline::Pipeline;
use tabular::{Dialect, Layout, PlacedColumn, Replacement, Result, exit_code, in_file};

/// Copies each row of a CSV file, and adds its prediction, probability, radii, reasons and score.
#[derive(Parser)]
struct Options {
    /// A UTF-8 file with the model's columns, in any order. It needs no labels.
    file: PathBuf,
    /// The folder that fit_csv wrote, or a pipeline's own file.
    #[arg(long, value_name = "PATH", default_value = "target/fit_csv")]
    model: PathBuf,
    /// The file to write [default: standard output].
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also give each row's cheapest evasion.
    #[arg(long)]
    evasions: bool,
    #[command(flatten)]
    dialect: Dialect,
}

fn run(options: &Options) -> Result<()> {
    let (pipeline, layout) = load(&options.model)?;
    let spelling =
        pipeline.schema().spelling().clone().decimal_comma(options.dialect.decimal_comma);
    let pipeline = pipeline.with_spelling(spelling).with_evasions(options.evasions);
    let text = in_file(&options.file, || options.dialect.read(&options.file))?;
    let sheet = in_file(&options.file, || layout.sheet(text.rows))?;
    let scored = in_file(&options.file, || scoring::score(&pipeline, &layout, &sheet))?;
    let labels = pipeline.model().classes();
    let write = |file: &mut dyn Write| {
        output::write(file, text.delimiter, labels, &sheet, &scored, options.evasions)
    };
    let Some(path) = &options.out else {
        return match write(&mut std::io::stdout().lock()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        };
    };
    let mut file = Replacement::default();
    in_file(path, || Ok(file.write_with(path, write).and_then(|()| file.finish())?))
}

/// A folder also says how the training file was laid out. One from version 0.2 has no pipeline.
fn load(path: &Path) -> Result<(Pipeline, Layout)> {
    let read = |path: &Path| {
        read_to_string(path).map_err(|error| {
            format!("{}: {error}; --model names the folder that fit_csv wrote", path.display())
        })
    };
    let parse = |path: &Path| in_file(path, || Ok(Pipeline::from_json(&read_to_string(path)?)?));
    if path.is_file() {
        let pipeline = parse(path)?;
        let used = pipeline.schema().columns().iter().enumerate();
        let columns = Vec::from_iter(
            used.map(|(place, own)| PlacedColumn { name: own.name().into(), place }),
        );
        let names =
            columns.iter().map(|own| own.name.clone()).chain([pipeline.schema().label().into()]);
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
    let columns = read(&path.join("columns.json"))?;
    let layout: Layout =
        in_file(&path.join("columns.json"), || Ok(serde_json::from_str(&columns)?))?;
    if !layout.has_pipeline {
        return Ok((
            Pipeline::from_folder(&columns, &read(&path.join("calibrated.json"))?)?,
            layout,
        ));
    }
    Ok((parse(&path.join("pipeline.json"))?, layout))
}

fn main() -> ExitCode {
    exit_code(run(&Options::parse()))
}

#[cfg(test)]
mod tests;
