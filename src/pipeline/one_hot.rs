//! Finding a category that a table has already spread over 0/1 columns.
//!
//! An attacker of such a group can never set two of its columns. That would be too weak an attacker
//! for flags that only happen not to occur together, so a group needs exactly one 1 in every row.

use std::ops::Range;

/// Flags that never co-occur are worth a warning if independent ones would in this many rows.
const EXPECTED_CO_OCCURRENCES: f64 = 3.0;

/// Neighbouring 0/1 columns that an attacker switches as one. One column on its own is a flag.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub columns: Range<usize>,
    /// Whether the caller named it. Any other group gives way to a rule for one of its columns.
    pub is_declared: bool,
}

/// A column of 0 and 1, however those are spelled.
#[derive(Default)]
pub(super) struct Flag {
    /// The rows that hold a 1.
    pub ones: Vec<usize>,
    /// The rows whose cell is missing.
    pub gaps: Vec<usize>,
}

/// Runs of neighbouring flags of which no row has two.
#[derive(Default)]
pub(super) struct Runs {
    /// Every row has one, unless its cells are missing.
    pub complete: Vec<Range<usize>>,
    /// Some rows have none, as when a level was dropped.
    pub likely: Vec<Range<usize>>,
}

pub(super) fn runs(flags: &[Option<&Flag>], n_rows: usize) -> Runs {
    let (mut runs, mut start) = (Runs::default(), 0);
    while start < flags.len() {
        let (length, n_covered, co_occurrences) = disjoint_flags(&flags[start..], n_rows);
        let is_new = runs.likely.last().is_none_or(|last| last.end <= start);
        if length > 1 && n_covered == n_rows {
            runs.likely.retain(|run| run.end <= start);
            runs.complete.push(start..start + length);
            start += length - 1;
        } else if is_new && co_occurrences >= EXPECTED_CO_OCCURRENCES {
            runs.likely.push(start..start + length);
        }
        start += 1;
    }
    runs
}

/// How many of the first `flags` share no row, how many rows they cover, and in how many they would
/// have co-occurred if they were independent. A column of zeros neither starts nor ends such a run.
fn disjoint_flags(flags: &[Option<&Flag>], n_rows: usize) -> (usize, usize, f64) {
    let Some(first) = flags[0].filter(|first| !first.ones.is_empty()) else { return (0, 0, 0.0) };
    let mut is_covered = vec![false; n_rows];
    first.gaps.iter().for_each(|&row| is_covered[row] = true);
    let (mut length, mut n_ones, mut co_occurrences) = (0, 0, 0.0);
    for (count, Flag { ones, .. }) in (1..).zip(flags.iter().map_while(|&flag| flag)) {
        if ones.iter().any(|&row| std::mem::replace(&mut is_covered[row], true)) {
            break;
        }
        co_occurrences += n_ones as f64 * ones.len() as f64 / n_rows as f64;
        n_ones += ones.len();
        length = if ones.is_empty() { length } else { count };
    }
    (length, n_ones + first.gaps.len(), co_occurrences)
}
