//! Scores a CSV file with a model that `fit_csv` has saved.
//!
//! ```text
//! cargo run --release --features serde --example score_csv -- examples/data/wdbc.csv --out scored.csv
//! ```

mod decision;
mod output;
#[path = "../support/tabular/mod.rs"]
mod tabular;

use std::fs::{File, read_to_string};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use decision::{Decision, Scorer};
use ndarray::Axis;
use robust_linear::Calibrated;
use tabular::{Cell, Dialect, ERRORS_LEGEND, Result, Schema, Sheet, Word, in_file, warn};

const UNKNOWN_LABEL: &str = "is a label that training never saw";

/// Copies each row of a CSV file, and adds its prediction, probability, radii and leading reasons.
#[derive(Parser)]
struct Options {
    /// A UTF-8 file with the model's columns, in any order. It needs no labels.
    file: PathBuf,
    /// The folder that fit_csv wrote.
    #[arg(long, value_name = "FOLDER", default_value = "target/fit_csv")]
    model: PathBuf,
    /// The file to write [default: standard output].
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    dialect: Dialect,
}

fn run(options: &Options) -> Result<()> {
    let load = |name: &str| {
        let path = options.model.join(name);
        read_to_string(&path).map_err(|error| {
            format!("{}: {error}; --model names the folder that fit_csv wrote", path.display())
        })
    };
    let (columns, calibrated) = (load("columns.json")?, load("calibrated.json")?);
    let schema: Schema =
        in_file(&options.model.join("columns.json"), || Ok(serde_json::from_str(&columns)?))?;
    let sheet = in_file(&options.file, || schema.sheet(options.dialect.read(&options.file)?))?;

    let scorer = Scorer::new(&schema, Calibrated::from_json(&calibrated)?)?;
    let decisions =
        in_file(&options.file, || decide(&scorer, &sheet, options.dialect.decimal_comma))?;
    match &options.out {
        Some(path) => {
            in_file(path, || output::write(File::create(path)?, &schema, &sheet, &decisions))
        }
        None => output::write(std::io::stdout().lock(), &schema, &sheet, &decisions),
    }
}

fn decide(scorer: &Scorer<'_>, sheet: &Sheet, decimal_comma: bool) -> Result<Vec<Decision>> {
    let (schema, model) = (scorer.schema, &scorer.model);
    let (x, surprises) = schema.encode(sheet, decimal_comma)?;
    let lines: Vec<usize> = sheet.rows.iter().map(|row| row.line).collect();
    let mut decisions = scorer.decide(&x, &lines)?;
    let mut uncertified = decisions.iter().filter(|decision| decision.certificate.is_none());
    if let Some(first) = uncertified.next() {
        warn(&format!("{} and it gets no radius", first.notes.concat()), 1 + uncertified.count());
    }
    decisions.iter_mut().zip(surprises).for_each(|(decision, notes)| decision.notes.extend(notes));

    let Some(place) = schema.locate(sheet, schema.label)? else { return Ok(decisions) };
    let labels = sheet.labels(place, model.classes(), decimal_comma);
    note_unknown_labels(sheet, schema, place, &labels, &mut decisions);
    let labelled = labels.into_iter().enumerate().filter_map(|(row, label)| Some((row, label?)));
    let (rows, y): (Vec<_>, Vec<_>) =
        labelled.filter(|&(row, _)| decisions[row].certificate.is_some()).unzip();
    if !rows.is_empty() {
        let evaluation = model.evaluate(&x.select(Axis(0), &rows), &y, schema.eps)?;
        eprintln!("Errors on the rows that have a known label and a radius:\n\n{evaluation}\n");
        eprintln!("{ERRORS_LEGEND}\nRows that the model was trained on make them look too good.");
    }
    Ok(decisions)
}

/// `labels` has those of the column at `place` that the model knows.
fn note_unknown_labels(
    sheet: &Sheet,
    schema: &Schema,
    place: usize,
    labels: &[Option<Word>],
    decisions: &mut [Decision],
) {
    let text = |row: usize| sheet.rows[row].cell(place);
    let is_unknown =
        |&row: &usize| labels[row].is_none() && !Cell::is_missing(text(row), &schema.missing);
    let unknown: Vec<usize> = (0..labels.len()).filter(is_unknown).collect();
    for &row in &unknown {
        decisions[row].notes.push(format!(
            "{} {:?} {UNKNOWN_LABEL}",
            sheet.names[place],
            text(row)
        ));
    }
    if let Some(&first) = unknown.first() {
        warn(&sheet.complain(&sheet.rows[first], place, UNKNOWN_LABEL), unknown.len());
    }
}

fn main() -> ExitCode {
    if let Err(error) = run(&Options::parse()) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests;
