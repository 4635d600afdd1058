//! The groups that a column such as a customer's id makes of the rows.

use std::collections::BTreeMap;

use robust_linear::pipeline::{Spelling, Word};

/// For each of the `cells`, the first row that has its value. A missing one is a group of its own.
pub fn group_numbers<'a>(cells: impl Iterator<Item = &'a str>, spelling: &Spelling) -> Vec<usize> {
    let mut first_rows = BTreeMap::<Word, usize>::new();
    let number = |(row, cell): (usize, &str)| match cell.is_empty() || spelling.is_missing(cell) {
        true => row,
        false => *first_rows.entry(cell.into()).or_insert(row),
    };
    cells.enumerate().map(number).collect()
}

/// The mean size of a row's group, given the [`group_numbers`] of some rows.
pub fn design_effect(groups: &[usize]) -> f64 {
    let mut sizes = vec![0.0; groups.len()];
    groups.iter().for_each(|&group| sizes[group] += 1.0);
    sizes.iter().map(|size| size * size).sum::<f64>() / groups.len() as f64
}
