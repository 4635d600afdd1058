//! Writes the output of `score_csv`: each input row, followed by the model's decision on it.

use std::io::Result;

use robust_linear::pipeline::{Certificate, Decision, NoteKind};

use crate::scoring::ScoredRow;
use crate::tabular::{CsvWriter, Sheet, fold_case, truncated};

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

/// Returns the header of the scored file, given the input's column `names` and the model's `labels`.
pub fn header(names: &[String], labels: &[String], has_evasions: bool) -> Vec<String> {
    let mut header = [names, &DECISION_COLUMNS.map(String::from)].concat();
    header.extend((1..=N_REASONS).map(|rank| format!("reason_{rank}")).chain(["notes".into()]));
    if let [_, positive] = labels {
        // The input may already have a `score` column, such as a credit score.
        let has_score = names.iter().any(|name| fold_case(name) == "score");
        let score = if has_score { "model_score" } else { "score" };
        header.extend([score.into(), format!("probability_of_{positive}")]);
    }
    header.extend(has_evasions.then(|| "evasion".into()));
    header
}

/// Writes the rows of `sheet` with their decisions, as `width` cells each.
pub fn write_rows(
    writer: &mut CsvWriter<'_>,
    sheet: &Sheet,
    scored: &[ScoredRow],
    width: usize,
) -> Result<()> {
    let notes_index = sheet.names.len() + DECISION_COLUMNS.len() + N_REASONS;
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
        cells.resize(width, String::new());
        writer.write_row(&cells)?;
    }
    writer.flush()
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
