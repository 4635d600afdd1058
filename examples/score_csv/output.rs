//! The scored file.

use std::io::{Error, Result, Write};

use csv::{QuoteStyle, WriterBuilder};
use robust_linear::pipeline::{Certificate, Decision, NoteKind};

use crate::scoring::Scored;
use crate::tabular::{Sheet, folded, is_number};

const N_REASONS: usize = 3;
const FIGURES: [&str; 6] = [
    "prediction",
    "probability",
    "probability_low",
    "probability_high",
    "radius",
    "reverse_radius",
];

/// A spreadsheet may split a line at any of these, whatever the file's own separator and quotes.
const BREAKS: [char; 4] = [',', ';', '\t', '\n'];
const LONGEST_NUMBER: usize = 400;

/// It keeps the input's `delimiter`, at which the spreadsheet that wrote it will split.
pub fn write(
    file: &mut dyn Write,
    delimiter: char,
    labels: &[String],
    sheet: &Sheet,
    scored: &[Scored],
    has_evasions: bool,
) -> Result<()> {
    let delimiter = if delimiter.is_ascii() { delimiter } else { ',' };
    let mut writer = WriterBuilder::new()
        .delimiter(delimiter as u8)
        .quote_style(QuoteStyle::NonNumeric)
        .from_writer(file);
    let mut header = [sheet.names.clone(), FIGURES.map(String::from).into()].concat();
    header.extend((1..=N_REASONS).map(|rank| format!("reason_{rank}")).chain(["notes".into()]));
    let place_of_notes = header.len() - 1;
    if let [_, positive] = labels {
        // A table of credit applicants may well have a score of its own.
        let has_score = sheet.names.iter().any(|name| folded(name) == "score");
        let score = if has_score { "model_score" } else { "score" };
        header.extend([score.into(), format!("probability_of_{positive}")]);
    }
    header.extend(has_evasions.then(|| "evasion".into()));
    writer.write_record(header.iter().map(|cell| as_text(cell, delimiter))).map_err(io_error)?;

    for (row, Scored { decision, notes }) in sheet.rows.iter().zip(scored) {
        let mut cells: Vec<String> =
            (0..sheet.names.len()).map(|column| row.cell(column).into()).collect();
        if let Some(decision) = decision {
            cells.extend([decision.label.to_string(), format!("{:.4}", decision.probability)]);
            cells.extend(certified_figures(decision).unwrap_or_default());
            cells.extend(decision.reasons.iter().take(N_REASONS).map(ToString::to_string));
        }
        cells.resize(place_of_notes, String::new());
        cells.push(notes.join("; "));
        if let Some(decision) = decision {
            if let [_, probability] = decision.probabilities[..] {
                cells.extend([truncated(decision.score), format!("{probability:.6}")]);
            }
            let changes = decision.certificate.iter().flat_map(|own| &own.evasion).flatten();
            cells.push(Vec::from_iter(changes.map(ToString::to_string)).join("; "));
        }
        cells.resize(header.len(), String::new());
        writer.write_record(cells.iter().map(|cell| as_text(cell, delimiter))).map_err(io_error)?;
    }
    writer.flush()
}

/// The `csv` crate's own conversion hides the kind of error, which tells a closed pipe.
fn io_error(error: csv::Error) -> Error {
    match error.kind() {
        csv::ErrorKind::Io(inner) => Error::new(inner.kind(), error),
        _ => error.into(),
    }
}

/// Each is rounded to its safe side.
fn certified_figures(decision: &Decision<String>) -> Option<[String; 4]> {
    let &Certificate { probability_range: [low, high], radius, reverse_radius, .. } =
        decision.certificate.as_ref()?;
    let is_blank = |kind| matches!(kind, NoteKind::MaybeBlanked | NoteKind::UnseenMissing);
    let is_unknown = reverse_radius == 0.0 && decision.notes.iter().any(|note| is_blank(note.kind));
    Some([
        format!("{:.4}", (low * 1e4).floor() / 1e4),
        format!("{:.4}", (high * 1e4).ceil() / 1e4),
        truncated(radius),
        if is_unknown { String::new() } else { truncated(reverse_radius) },
    ])
}

/// Puts an apostrophe before each part of a cell that a spreadsheet could run as a formula. Quotes
/// protect only the file's own `delimiter`.
fn as_text(cell: &str, delimiter: char) -> String {
    let is_break = |letter: char| BREAKS.contains(&letter) && letter != delimiter;
    let mut rest = cell;
    let guarded = |part: &str| {
        let is_padding =
            |letter: char| letter.is_whitespace() || letter.is_control() || letter == '"';
        // The spreadsheet may not split where this part ends, so all the rest must be the number.
        let is_number = rest.len() <= LONGEST_NUMBER && is_number(rest.trim_start());
        rest = &rest[part.len()..];
        let start = folded(part.trim_start_matches(is_padding));
        if start.starts_with(['=', '+', '-', '@']) && !is_number {
            format!("'{part}")
        } else {
            part.into()
        }
    };
    cell.split_inclusive(is_break).map(guarded).collect()
}

/// The first six digits, so that a radius is never overstated and a score keeps its sign.
fn truncated(value: f64) -> String {
    let exact = format!("{:e}", value.abs());
    let cut = exact
        .split_once('e')
        .and_then(|(digits, exponent)| format!("{digits:.7}e{exponent}").parse().ok());
    match cut.map_or(value, |cut: f64| cut.copysign(value)) {
        cut if (1e-4..1e15).contains(&cut.abs()) || cut == 0.0 => cut.to_string(),
        cut => format!("{cut:e}"),
    }
}
