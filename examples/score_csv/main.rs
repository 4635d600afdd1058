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
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use decision::{Decision, Outcome, Scorer};
use ndarray::Axis;
use robust_linear::Calibrated;
use tabular::{Cell, Dialect, ERRORS_LEGEND, Result, Schema, Sheet, Word, in_file, warn};

const UNKNOWN_LABEL: &str = "is a label that training never saw";
const EMPTY_ROW: &str = "every cell of the row is empty";

/// Copies each row of a CSV file, and adds its prediction, probability, radii, reasons and score.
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
    let text = in_file(&options.file, || options.dialect.read(&options.file))?;
    let sheet = in_file(&options.file, || schema.sheet(text.rows))?;

    let scorer = Scorer::new(&schema, Calibrated::from_json(&calibrated)?)?;
    let outcomes =
        in_file(&options.file, || decide(&scorer, &sheet, options.dialect.decimal_comma))?;
    let write =
        |file: &mut dyn Write| output::write(file, text.delimiter, &scorer, &sheet, &outcomes);
    match &options.out {
        Some(path) => in_file(path, || write(&mut File::create(path)?)),
        None => write(&mut std::io::stdout().lock()),
    }
}

fn decide(scorer: &Scorer<'_>, sheet: &Sheet, decimal_comma: bool) -> Result<Vec<Outcome>> {
    let (schema, model) = (scorer.schema, scorer.model());
    let (x, readings) = schema.encode(sheet, decimal_comma)?;
    let lines: Vec<usize> = sheet.rows.iter().map(|row| row.line).collect();
    let decided = scorer.decide(x.view(), &lines).into_iter().zip(&readings);
    let mut outcomes: Vec<Outcome> =
        decided.map(|(outcome, reading)| reading.clone().and(outcome)).collect();
    warn_of_gaps(&outcomes)?;
    for ((outcome, reading), row) in outcomes.iter_mut().zip(readings).zip(&sheet.rows) {
        if let (Ok(Decision { notes, .. }), Ok(surprises)) = (outcome, reading) {
            notes
                .extend((row.extent() == 0).then(|| EMPTY_ROW.into()).into_iter().chain(surprises));
        }
    }
    let mut empty_rows = sheet.rows.iter().filter(|row| row.extent() == 0);
    if let Some(first) = empty_rows.next() {
        warn(&format!("line {}: {EMPTY_ROW}", first.line), 1 + empty_rows.count());
    }

    let Some(place) = schema.locate(sheet, schema.label)? else { return Ok(outcomes) };
    let labels = sheet.labels(place, model.classes(), decimal_comma);
    note_unknown_labels(sheet, schema, place, &labels, &mut outcomes);
    let labelled = labels.into_iter().enumerate().filter_map(|(row, label)| Some((row, label?)));
    let (rows, y): (Vec<_>, Vec<_>) = labelled
        .filter(|&(row, _)| {
            outcomes[row].as_ref().is_ok_and(|decision| decision.certificate.is_some())
        })
        .unzip();
    if !rows.is_empty() {
        let evaluation = model.evaluate(&x.select(Axis(0), &rows), &y, schema.eps)?;
        eprintln!("Errors on the rows that have a known label and a radius:\n\n{evaluation}\n");
        eprintln!("{ERRORS_LEGEND}\nRows that the model was trained on make them look too good.");
    }
    Ok(outcomes)
}

/// Warns of the rows that get no decision or no radius. It is an error if none gets a decision.
fn warn_of_gaps(outcomes: &[Outcome]) -> Result<()> {
    let problems: Vec<&String> =
        outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    match problems.first() {
        Some(first) if problems.len() == outcomes.len() => {
            return Err(format!("no row can be scored: {first}").into());
        }
        Some(first) => warn(&format!("{first}, so the row is not scored"), problems.len()),
        None => {}
    }
    let mut uncertified =
        outcomes.iter().flatten().filter(|decision| decision.certificate.is_none());
    if let Some(first) = uncertified.next() {
        warn(&format!("{} and it gets no radius", first.notes.concat()), 1 + uncertified.count());
    }
    Ok(())
}

/// `labels` has those of the column at `place` that the model knows.
fn note_unknown_labels(
    sheet: &Sheet,
    schema: &Schema,
    place: usize,
    labels: &[Option<Word>],
    outcomes: &mut [Outcome],
) {
    let text = |row: usize| sheet.rows[row].cell(place);
    let is_unknown =
        |&row: &usize| labels[row].is_none() && !Cell::is_missing(text(row), &schema.missing);
    let unknown: Vec<usize> = (0..labels.len()).filter(is_unknown).collect();
    for &row in &unknown {
        if let Ok(Decision { notes, .. }) = &mut outcomes[row] {
            notes.push(format!("{} {:?} {UNKNOWN_LABEL}", sheet.names[place], text(row)));
        }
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
