//! The cheapest evasions of some test rows, in the table's own words.

use std::collections::BTreeMap;

use robust_linear::pipeline::{Change, Word};

use super::report::rounded;
use super::sample::Sample;
use crate::tabular::Result;

const MOST_CHANGES: usize = 8;
/// A longer number is worth shortening.
const SHORT_NUMBER: usize = 9;
/// Shortening a number makes its move at most this many times as long.
const MOST_GROWTH: f64 = 1.002;

impl Sample<'_> {
    /// Those of rows that an attack breaks, from each class in turn. If there are too few, robust
    /// rows show what a larger attack would do.
    pub fn evasions(&self, count: usize) -> Result<String> {
        let mut ranked = Vec::new();
        for (class, rows) in self.classes.iter().enumerate() {
            let mut seen = [0, 0];
            for &row in rows {
                let Some(radius) = self.radii[row].filter(|own| own.is_finite()) else { continue };
                let is_robust = radius > self.pipeline.eps();
                seen[usize::from(is_robust)] += 1;
                ranked.push((is_robust, seen[usize::from(is_robust)], usize::MAX - class, row));
            }
        }
        ranked.sort_unstable();

        let mut lines = Vec::new();
        for (is_robust, _, _, row) in ranked.into_iter().take(count) {
            let Some((other, changes)) = self.evasion(row)? else { continue };
            let (line, label) = (self.part.row(row).line, &self.part.y[row]);
            let radius = rounded(self.radii[row].unwrap_or_default());
            let beyond = if is_robust { ", which is beyond this attacker" } else { "" };
            lines.push(format!(
                "Line {line}, {label:?}, passes for {other:?} (radius {radius}{beyond}):"
            ));
            lines.extend(changes.iter().take(MOST_CHANGES).map(|change| format!("  {change}")));
            let rest = changes.len().saturating_sub(MOST_CHANGES);
            lines.extend((rest > 0).then(|| format!("  (further changes: {rest})")));
        }
        Ok(if lines.is_empty() { "No evasion was found.".into() } else { lines.join("\n") })
    }

    /// A `row`'s new label and the changes that give it. Numbers are short, if that works.
    fn evasion(&self, row: usize) -> Result<Option<(Word, Vec<Change>)>> {
        let (fields, cells) = (&self.part.fields, self.part.row(row));
        let decide = |changes: &[Change]| {
            let mut record = BTreeMap::from_iter(fields.names.iter().zip(fields.cells(cells)));
            record.extend(changes.iter().map(|change| (&change.column, &*change.to)));
            self.pipeline.decide(record)
        };
        let Some(exact) = decide(&[])?.certificate.and_then(|own| own.evasion) else {
            return Ok(None);
        };
        // A longer move must not take an evasion beyond ε.
        let (radius, eps) = (self.radii[row].unwrap_or_default(), self.pipeline.eps());
        let has_room = radius > eps || radius * MOST_GROWTH <= eps;
        let short = has_room.then(|| exact.iter().map(|change| self.shortened(change)).collect());
        for changes in short.into_iter().chain([exact]) {
            let decision = decide(&changes)?;
            if decision.label != self.part.y[row] && decision.certificate.is_some() {
                return Ok(Some((decision.label, changes)));
            }
        }
        Ok(None)
    }

    /// A change ends a hair past the boundary. This goes on to the fourth digit of the move, and if
    /// that is enough, also past the boundary as an `f32`.
    fn shortened(&self, change: &Change) -> Change {
        let (spelling, mut change) = (self.pipeline.schema().spelling(), change.clone());
        if let (Some(from), Some(to)) = (spelling.number(&change.from), spelling.number(&change.to))
            && change.to.len() > SHORT_NUMBER
            && to.fract() != 0.0
        {
            let exponent = (to - from).abs().log10().floor() - 3.0;
            let unit = 10_f64.powf(exponent);
            let to = to + (to.abs() * f64::from(f32::EPSILON)).min(unit).copysign(to - from);
            let further = if to > from { (to / unit).ceil() } else { (to / unit).floor() } * unit;
            let digits = (further.abs().log10().floor() - exponent).clamp(0.0, 16.0) as usize;
            let short: f64 = format!("{further:.digits$e}").parse().unwrap_or(to);
            let mark = if spelling.number("0,5").is_some() { "," } else { "." };
            change.to = format!("{short:?}").trim_end_matches(".0").replace('.', mark);
        }
        change
    }
}
