//! Groups of related rows, defined by the `--group` column (for example a customer id). Rows in one
//! group are not independent, which widens the confidence bounds.
//!
//! A `Spelling` says how the file writes numbers and missing values. A `Word` is a label or
//! category as text, compared without regard to letter case.

use std::collections::BTreeMap;

use robust_linear::pipeline::{Spelling, Word};

/// Returns a group number for each cell of the group column: the index of the first row with the
/// same value. A row whose value is missing forms a group by itself.
pub fn group_numbers<'a>(cells: impl Iterator<Item = &'a str>, spelling: &Spelling) -> Vec<usize> {
    let mut first_rows = BTreeMap::<Word, usize>::new();
    let number = |(row, cell): (usize, &str)| match cell.is_empty() || spelling.is_missing(cell) {
        true => row,
        false => *first_rows.entry(cell.into()).or_insert(row),
    };
    cells.enumerate().map(number).collect()
}

/// Returns Kish's design effect for rows that are perfectly correlated within their
/// [`group_numbers`]: `Σ size² / n` over the groups. The effective sample size is `n` divided by
/// it.
pub fn design_effect(groups: &[usize]) -> f64 {
    let mut sizes = vec![0.0; groups.len()];
    groups.iter().for_each(|&group| sizes[group] += 1.0);
    sizes.iter().map(|size| size * size).sum::<f64>() / groups.len() as f64
}
