//! The scored file.

use std::io::Write;

use csv::{QuoteStyle, WriterBuilder};

use crate::decision::{Certificate, Decision, N_REASONS};
use crate::tabular::{Result, Schema, Sheet, number};

const FIGURES: [&str; 6] = [
    "prediction",
    "probability",
    "probability_low",
    "probability_high",
    "radius",
    "reverse_radius",
];

pub fn write(
    file: impl Write,
    schema: &Schema,
    sheet: &Sheet,
    decisions: &[Decision],
) -> Result<()> {
    // Quotes keep a cell whole in a spreadsheet that also splits at semicolons or tabs.
    let mut writer = WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(file);
    let mut header = [sheet.names.clone(), FIGURES.map(String::from).into()].concat();
    header.extend((1..=N_REASONS).map(|rank| format!("reason_{rank}")).chain(["notes".into()]));
    writer.write_record(header.into_iter().map(as_text))?;

    let places = schema.places(sheet)?;
    for (row, decision) in sheet.rows.iter().zip(decisions) {
        let mut cells: Vec<String> =
            (0..sheet.names.len()).map(|column| row.cell(column).into()).collect();
        cells.extend([decision.prediction.text.clone(), format!("{:.4}", decision.probability)]);
        cells.extend(decision.certificate.as_ref().map(certified_figures).unwrap_or_default());
        let reason = |&(column, part): &(usize, f64)| {
            format!(
                "{} = {} ({:.0}%)",
                schema.columns[column].name,
                row.cell(places[column]),
                100.0 * part
            )
        };
        cells.extend(
            (0..N_REASONS).map(|rank| decision.reasons.get(rank).map(reason).unwrap_or_default()),
        );
        cells.push(decision.notes.join("; "));
        writer.write_record(cells.into_iter().map(as_text))?;
    }
    Ok(writer.flush()?)
}

/// Each is rounded to its safe side.
fn certified_figures(certificate: &Certificate) -> [String; 4] {
    let [low, high] = certificate.probability_range;
    [
        format!("{:.4}", (low * 1e4).floor() / 1e4),
        format!("{:.4}", (high * 1e4).ceil() / 1e4),
        rounded_down(certificate.radius),
        rounded_down(certificate.reverse_radius),
    ]
}

/// Puts an apostrophe before a cell that a spreadsheet would run as a formula.
fn as_text(cell: String) -> String {
    let is_number = number(&cell, false).or(number(&cell, true)).is_some();
    if cell.starts_with(['=', '+', '-', '@']) && !is_number { format!("'{cell}") } else { cell }
}

/// The first six digits, so that a radius is never overstated.
fn rounded_down(radius: f64) -> String {
    let exact = format!("{radius:e}");
    let cut = exact
        .split_once('e')
        .and_then(|(digits, exponent)| format!("{digits:.7}e{exponent}").parse().ok());
    match cut.unwrap_or(radius) {
        cut if (1e-4..1e15).contains(&cut) || cut == 0.0 => cut.to_string(),
        cut => format!("{cut:e}"),
    }
}
