//! Rows that are not independent: copies of a row, and those that --group joins.

use std::collections::HashSet;

use ndarray::{ArrayView1, Axis, concatenate};
use robust_linear::pipeline::Spelling;
use robust_linear::row_groups;

use super::part::Part;
use crate::tabular::{Result, group_numbers};

/// For the rows of some `parts`, one after another, a number for each value under --group. A row
/// with no such value gets a number of its own.
pub fn given(parts: &[&Part], spelling: &Spelling) -> Vec<usize> {
    let cells = parts.iter().flat_map(|part| {
        (0..part.y.len()).map(|row| part.group.map_or("", |place| part.row(row).cell(place)))
    });
    group_numbers(cells, spelling)
}

/// For the rows of some `parts`, one after another, the first row of each one's group.
pub fn of(parts: &[&Part], spelling: &Spelling) -> Result<Vec<usize>> {
    let x = concatenate(Axis(0), &Vec::from_iter(parts.iter().map(|part| part.x.view())))?;
    let y = Vec::from_iter(parts.iter().flat_map(|part| &part.y).cloned());
    Ok(row_groups(&x, &y, Some(&given(parts, spelling)))?)
}

/// How some rows overlap with those that a model has learned from.
pub struct Overlap {
    /// The rows that are in no group with any of those.
    pub new_rows: Vec<usize>,
    pub warning: Option<String>,
}

impl Overlap {
    pub fn new(part: &Part, learned_from: &[&Part], spelling: &Spelling) -> Result<Self> {
        let groups = of(&[learned_from, &[part]].concat(), spelling)?;
        let (n_rows, n_earlier) = (part.y.len(), groups.len() - part.y.len());
        let new_rows =
            Vec::from_iter((0..n_rows).filter(|row| groups[n_earlier + row] >= n_earlier));

        // Adding 0 makes −0 the same as 0.
        let bits =
            |row: ArrayView1<'_, f64>| Vec::from_iter(row.iter().map(|own| (own + 0.0).to_bits()));
        let mut unmatched = HashSet::<_>::from_iter(part.x.outer_iter().map(bits));
        for row in learned_from.iter().flat_map(|earlier| earlier.x.outer_iter()) {
            unmatched.remove(&bits(row));
        }
        let n_equal = part.x.outer_iter().filter(|&row| !unmatched.contains(&bits(row))).count();

        let (path, n_seen) = (part.path.display(), n_rows - new_rows.len());
        let repeats = format!("{path}: {n_equal} of its {n_rows} rows repeat a training row");
        let warning = match (n_equal, n_seen) {
            (0, 0) => None,
            (_, 0) => {
                Some(format!("{repeats}, as new rows will in a table with so few distinct ones"))
            }
            _ if n_equal == n_seen => Some(format!("{repeats}, which may flatter the model")),
            _ if part.group.is_some() => Some(format!(
                "{repeats}, and {n_seen} are a copy of one or share its --group, which may flatter the model"
            )),
            _ => Some(format!(
                "{repeats}. For {n_seen} of them that is beyond chance, which may flatter the model"
            )),
        };
        Ok(Self { new_rows, warning })
    }
}
