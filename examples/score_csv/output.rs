//! Writes the output of `score_csv`: each input row, followed by the model's decision on it.

use std::io::{Error, Result, Write};

use csv::{QuoteStyle, WriterBuilder};
use robust_linear::pipeline::{Certificate, Decision, NoteKind};

use crate::scoring::ScoredRow;
use crate::tabular::{Sheet, fold_case, is_number};

/// The number of `reason_*` columns, which hold the largest feature contributions.
const N_REASONS: usize = 3;
/// The first columns that are added to each row. `probability_low` and `probability_high` bound the
/// probability under attack. No attack smaller than `radius` can change the prediction. No attack
/// smaller than `reverse_radius` can have produced this row from one with a different prediction.
const DECISION_COLUMNS: [&str; 6] = [
    "prediction",
    "probability",
    "probability_low",
    "probability_high",
    "radius",
    "reverse_radius",
];

/// Characters at which a spreadsheet may split a line, whatever the file's delimiter and quoting.
const SPREADSHEET_SEPARATORS: [char; 4] = [',', ';', '\t', '\n'];
/// Longer text is not tested for being a number, which keeps escaping linear in the cell's length.
const MAX_NUMBER_LENGTH: usize = 400;

/// Writes the scored CSV file. It uses the input's `delimiter` (if that is ASCII), so that the
/// spreadsheet that produced the input can open the output.
pub fn write(
    file: &mut dyn Write,
    delimiter: char,
    labels: &[String],
    sheet: &Sheet,
    scored: &[ScoredRow],
    has_evasions: bool,
) -> Result<()> {
    let delimiter = if delimiter.is_ascii() { delimiter } else { ',' };
    let mut writer = WriterBuilder::new()
        .delimiter(delimiter as u8)
        .quote_style(QuoteStyle::NonNumeric)
        .from_writer(file);
    let mut header = [sheet.names.clone(), DECISION_COLUMNS.map(String::from).into()].concat();
    header.extend((1..=N_REASONS).map(|rank| format!("reason_{rank}")).chain(["notes".into()]));
    let notes_index = header.len() - 1;
    if let [_, positive] = labels {
        // The input may already have a `score` column, such as a credit score.
        let has_score = sheet.names.iter().any(|name| fold_case(name) == "score");
        let score = if has_score { "model_score" } else { "score" };
        header.extend([score.into(), format!("probability_of_{positive}")]);
    }
    header.extend(has_evasions.then(|| "evasion".into()));
    writer
        .write_record(header.iter().map(|cell| escape_formulas(cell, delimiter)))
        .map_err(io_error)?;

    for (row, ScoredRow { decision, notes }) in sheet.rows.iter().zip(scored) {
        let mut cells: Vec<String> =
            (0..sheet.names.len()).map(|column| row.cell(column).into()).collect();
        if let Some(decision) = decision {
            cells.extend([decision.label.to_string(), format!("{:.4}", decision.probability)]);
            cells.extend(certificate_cells(decision).unwrap_or_default());
            cells.extend(decision.reasons.iter().take(N_REASONS).map(ToString::to_string));
        }
        cells.resize(notes_index, String::new());
        cells.push(notes.join("; "));
        if let Some(decision) = decision {
            if let [_, probability] = decision.probabilities[..] {
                cells.extend([truncated(decision.score), format!("{probability:.6}")]);
            }
            let changes =
                decision.certificate.iter().flat_map(|certificate| &certificate.evasion).flatten();
            cells.push(Vec::from_iter(changes.map(ToString::to_string)).join("; "));
        }
        cells.resize(header.len(), String::new());
        writer
            .write_record(cells.iter().map(|cell| escape_formulas(cell, delimiter)))
            .map_err(io_error)?;
    }
    writer.flush()
}

/// Converts a CSV error and keeps its I/O error kind, so that the caller can detect a closed pipe.
/// The `csv` crate's own conversion loses the kind.
fn io_error(error: csv::Error) -> Error {
    match error.kind() {
        csv::ErrorKind::Io(inner) => Error::new(inner.kind(), error),
        _ => error.into(),
    }
}

/// Formats `probability_low`, `probability_high`, `radius` and `reverse_radius`, each rounded in
/// the conservative direction. Returns `None` if the row has no certificate.
fn certificate_cells(decision: &Decision<String>) -> Option<[String; 4]> {
    let &Certificate { probability_range: [low, high], radius, reverse_radius, .. } =
        decision.certificate.as_ref()?;
    // A row with a missing number gets a reverse radius of 0, because an attacker may have blanked
    // the cell. The true radius is then unknown, so write an empty cell.
    let marks_missing = |kind| matches!(kind, NoteKind::MaybeBlanked | NoteKind::UnseenMissing);
    let is_unknown =
        reverse_radius == 0.0 && decision.notes.iter().any(|note| marks_missing(note.kind));
    Some([
        format!("{:.4}", (low * 1e4).floor() / 1e4),
        format!("{:.4}", (high * 1e4).ceil() / 1e4),
        truncated(radius),
        if is_unknown { String::new() } else { truncated(reverse_radius) },
    ])
}

/// Prevents CSV formula injection: puts an apostrophe before each part of `cell` that a spreadsheet
/// could run as a formula. Quoting protects only against splits at the file's own `delimiter`, so
/// the text after any other separator is checked too.
fn escape_formulas(cell: &str, delimiter: char) -> String {
    let is_separator =
        |character: char| SPREADSHEET_SEPARATORS.contains(&character) && character != delimiter;
    let mut rest = cell;
    let escape_part = |part: &str| {
        let is_padding = |character: char| {
            character.is_whitespace() || character.is_control() || character == '"'
        };
        // A signed number needs no apostrophe. The spreadsheet might not split after this part, so
        // test `rest`, which runs from this part to the end of the cell.
        let is_plain_number = rest.len() <= MAX_NUMBER_LENGTH && is_number(rest.trim_start());
        rest = &rest[part.len()..];
        let trimmed = fold_case(part.trim_start_matches(is_padding));
        if trimmed.starts_with(['=', '+', '-', '@']) && !is_plain_number {
            format!("'{part}")
        } else {
            part.into()
        }
    };
    cell.split_inclusive(is_separator).map(escape_part).collect()
}

/// Formats `value` truncated towards zero to six significant digits, so that a radius is never
/// overstated and a score keeps its sign.
fn truncated(value: f64) -> String {
    let scientific = format!("{:e}", value.abs());
    // `digits` is text such as `1.23456789`, and `.7` keeps its first seven characters.
    let shortened = scientific
        .split_once('e')
        .and_then(|(digits, exponent)| format!("{digits:.7}e{exponent}").parse().ok());
    match shortened.map_or(value, |magnitude: f64| magnitude.copysign(value)) {
        number if (1e-4..1e15).contains(&number.abs()) || number == 0.0 => number.to_string(),
        number => format!("{number:e}"),
    }
}
