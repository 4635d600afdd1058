//! Detects columns that are already one-hot encoded in the input records, for schema inference.
//!
//! An attack can never set two columns of a one-hot group to 1. Grouping binary columns that merely
//! happen never to co-occur would therefore understate what an attacker can do. So a group is
//! detected only if every row has exactly one 1.

use std::ops::Range;

/// It can be mere chance that no row has a 1 in two columns. A partial run (see [`ExclusiveRuns`])
/// is reported only if independent columns would be expected to co-occur at least this many times.
const MIN_EXPECTED_CO_OCCURRENCES: f64 = 3.0;

/// Adjacent 0/1 columns that the attacker changes as a unit: a one-hot group, or a single binary
/// column.
#[derive(Clone, Debug)]
pub(super) struct BinaryColumnGroup {
    pub columns: Range<usize>,
    /// Whether the caller declared the group. A group that was only detected is split up if the
    /// threat model constrains one of its columns differently from the others.
    pub is_declared: bool,
}

/// A column of 0 and 1, in any spelling such as `yes` or `True`.
#[derive(Default)]
pub(super) struct BinaryColumn {
    /// The rows that hold a 1.
    pub ones: Vec<usize>,
    /// The rows whose cell is missing.
    pub missing: Vec<usize>,
}

/// Runs of adjacent binary columns in which no row has more than one 1, as ranges of column
/// indices.
#[derive(Default)]
pub(super) struct ExclusiveRuns {
    /// Runs in which every row has exactly one 1, unless the row's cells are missing.
    pub complete: Vec<Range<usize>>,
    /// Runs in which some rows have no 1, as in a one-hot encoding with a dropped level.
    pub partial: Vec<Range<usize>>,
}

/// Scans `columns` from left to right for exclusive runs. An entry is `None` for a column that
/// cannot be part of a one-hot group.
pub(super) fn find_exclusive_runs(
    columns: &[Option<&BinaryColumn>],
    n_rows: usize,
) -> ExclusiveRuns {
    let (mut runs, mut start) = (ExclusiveRuns::default(), 0);
    while start < columns.len() {
        let (length, n_covered, expected_co_occurrences) =
            exclusive_prefix(&columns[start..], n_rows);
        let is_past_last_partial_run = runs.partial.last().is_none_or(|last| last.end <= start);
        if length > 1 && n_covered == n_rows {
            runs.partial.retain(|run| run.end <= start);
            runs.complete.push(start..start + length);
            start += length - 1;
        } else if is_past_last_partial_run && expected_co_occurrences >= MIN_EXPECTED_CO_OCCURRENCES
        {
            runs.partial.push(start..start + length);
        }
        start += 1;
    }
    runs
}

/// Finds the longest prefix of `columns` in which no row has more than one 1. An all-zero column
/// can neither start nor end the prefix.
///
/// Returns `(length, n_covered, expected_co_occurrences)`. A row is covered if it has a 1 in the
/// prefix, or a missing cell in the first column. The expectation assumes independent columns.
fn exclusive_prefix(columns: &[Option<&BinaryColumn>], n_rows: usize) -> (usize, usize, f64) {
    let Some(first) = columns[0].filter(|first| !first.ones.is_empty()) else { return (0, 0, 0.0) };
    let mut is_covered = vec![false; n_rows];
    first.missing.iter().for_each(|&row| is_covered[row] = true);
    let (mut length, mut n_ones, mut expected_co_occurrences) = (0, 0, 0.0);
    for (count, BinaryColumn { ones, .. }) in (1..).zip(columns.iter().map_while(|&column| column))
    {
        if ones.iter().any(|&row| std::mem::replace(&mut is_covered[row], true)) {
            break;
        }
        expected_co_occurrences += n_ones as f64 * ones.len() as f64 / n_rows as f64;
        n_ones += ones.len();
        length = if ones.is_empty() { length } else { count };
    }
    (length, n_ones + first.missing.len(), expected_co_occurrences)
}
