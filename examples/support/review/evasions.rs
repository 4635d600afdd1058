//! The report's example evasions (adversarial examples): the smallest changes found that flip the
//! predictions of some test rows, shown as edits to the cells of the CSV file.
//!
//! `Word` is the type of class labels that are read as text.

use std::collections::BTreeMap;
use std::fmt::Display;

use robust_linear::pipeline::{Change, Pipeline, Word};

use super::report::rounded;
use super::sample::RadiusSample;
use crate::tabular::{Result, progress};

const MAX_LISTED_CHANGES: usize = 8;
/// A changed number with more characters than this is rounded for display.
const MAX_UNROUNDED_LENGTH: usize = 9;
/// An upper bound on the factor by which `round_outwards` enlarges a change. It adds at most two
/// units of the change's fourth significant digit, which is at most 0.2%.
const MAX_ROUNDING_GROWTH: f64 = 1.002;

/// Returns the first few `changes` of an evasion as the lines of a list.
pub fn list_changes(changes: &[impl Display]) -> impl Iterator<Item = String> {
    let n_unlisted = changes.len().saturating_sub(MAX_LISTED_CHANGES);
    let listed = changes.iter().take(MAX_LISTED_CHANGES).map(|change| format!("  {change}"));
    listed.chain((n_unlisted > 0).then(|| format!("  (further changes: {n_unlisted})")))
}

impl RadiusSample<'_> {
    /// Describes up to `count` evasions of correctly classified rows, alternating between classes.
    /// Rows that can be evaded within ε come first. If there are too few, robust rows show what a
    /// larger attack would do.
    pub fn evasions(&self, pipeline: &Pipeline<Word>, count: usize) -> Result<String> {
        progress::step("searching for example evasions");
        // Sorting by `(is_robust, rank within the class, class in reverse, row)` puts the rows that
        // can be evaded within ε first, and makes the classes take turns.
        let mut ranked = Vec::new();
        for (class, rows) in self.rows_by_class.iter().enumerate() {
            // The numbers of this class's non-robust and robust rows so far.
            let mut counts = [0, 0];
            for &row in rows {
                // A misclassified row has no radius, and a row with an infinite radius has no
                // evasion.
                let Some(radius) = self.radii[row].filter(|radius| radius.is_finite()) else {
                    continue;
                };
                let is_robust = radius > self.attacker.eps;
                counts[usize::from(is_robust)] += 1;
                ranked.push((is_robust, counts[usize::from(is_robust)], usize::MAX - class, row));
            }
        }
        ranked.sort_unstable();

        let mut lines = Vec::new();
        for (is_robust, _, _, row) in ranked.into_iter().take(count) {
            let Some((predicted, changes)) = self.evasion(pipeline, row)? else { continue };
            let (line, label) = (self.dataset.row(row).line, &self.dataset.y[row]);
            let radius = rounded(self.radii[row].unwrap_or_default());
            let exceeds_note = if is_robust { ", so this attack exceeds ε" } else { "" };
            lines.push(format!(
                "Line {line} ({label:?}) is misclassified as {predicted:?} after these changes (certified radius {radius}{exceeds_note}):"
            ));
            lines.extend(list_changes(&changes));
        }
        if lines.is_empty() {
            return Ok("No evasion was found.".into());
        }
        Ok(format!(
            "The smallest attacks found on some correctly classified rows of {}. A row's certified radius is the attack size ({} norm, in the same units as ε) below which no attack can change its prediction. Line numbers include any header.\n{}",
            self.dataset.path.display(),
            self.attacker.norm,
            lines.join("\n")
        ))
    }

    /// Returns the label predicted for `row` after its evasion, and the changes that make up the
    /// evasion, or `None` if no evasion is found. The new values are rounded if the rounded evasion
    /// still works.
    fn evasion(
        &self,
        pipeline: &Pipeline<Word>,
        row: usize,
    ) -> Result<Option<(Word, Vec<Change>)>> {
        let (columns, cells) = (&self.dataset.columns, self.dataset.row(row));
        let decide = |changes: &[Change]| {
            let mut record = BTreeMap::from_iter(columns.names.iter().zip(columns.cells(cells)));
            record.extend(changes.iter().map(|change| (&change.column, &*change.to)));
            pipeline.decide(record)
        };
        let Some(exact) = decide(&[])?.certificate.and_then(|certificate| certificate.evasion)
        else {
            return Ok(None);
        };
        // Rounding enlarges the changes, and must not push an evasion that is within ε beyond ε.
        let (radius, eps) = (self.radii[row].unwrap_or_default(), self.attacker.eps);
        let may_round = radius > eps || radius * MAX_ROUNDING_GROWTH <= eps;
        let rounded_changes =
            may_round.then(|| exact.iter().map(|change| self.round_outwards(change)).collect());
        for changes in rounded_changes.into_iter().chain([exact]) {
            let decision = decide(&changes)?;
            // A changed row has a certificate only if it still satisfies the threat model's
            // constraints.
            if decision.label != self.dataset.y[row] && decision.certificate.is_some() {
                return Ok(Some((decision.label, changes)));
            }
        }
        Ok(None)
    }

    /// Shortens a long, non-integer new value of `change`, by rounding it away from the old value
    /// at the fourth significant digit of their difference. Other changes are returned as they are.
    fn round_outwards(&self, change: &Change) -> Change {
        let (spelling, mut change) = (self.schema.spelling(), change.clone());
        if let (Some(from), Some(to)) = (spelling.number(&change.from), spelling.number(&change.to))
            && change.to.len() > MAX_UNROUNDED_LENGTH
            && to.fract() != 0.0
        {
            let exponent = (to - from).abs().log10().floor() - 3.0;
            let unit = 10_f64.powf(exponent);
            // An exact evasion ends only just past the decision boundary. Extend it by one `f32`
            // rounding error, but at most one `unit`, so that the value is past the boundary as an
            // `f32` too.
            let to = to + (to.abs() * f64::from(f32::EPSILON)).min(unit).copysign(to - from);
            let outward = if to > from { (to / unit).ceil() } else { (to / unit).floor() } * unit;
            // Drop the digits below `unit`, which are only floating-point noise.
            let digits = (outward.abs().log10().floor() - exponent).clamp(0.0, 16.0) as usize;
            let short: f64 = format!("{outward:.digits$e}").parse().unwrap_or(to);
            let decimal_mark = if spelling.number("0,5").is_some() { "," } else { "." };
            change.to = format!("{short:?}").trim_end_matches(".0").replace('.', decimal_mark);
        }
        change
    }
}
