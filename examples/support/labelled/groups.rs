//! Finds groups of rows that are not independent: duplicates, and rows with the same `--group`
//! value. A group that spans the training and test sets leaks information and makes the test error
//! optimistic.
//!
//! A `Spelling` says how the file writes numbers and missing values.

use std::collections::HashSet;

use robust_linear::pipeline::{SparseRows, Spelling};
use robust_linear::row_groups;

use super::dataset::Dataset;
use crate::tabular::{Result, group_numbers};

/// Returns a group number for each row of the concatenated `datasets`, from the `--group` column
/// alone. A row with no value in that column forms a group by itself.
pub fn from_group_column(datasets: &[&Dataset], spelling: &Spelling) -> Vec<usize> {
    let cells = datasets.iter().flat_map(|dataset| {
        (0..dataset.y.len())
            .map(|row| dataset.group.map_or("", |column| dataset.row(row).cell(column)))
    });
    group_numbers(cells, spelling)
}

/// Returns a group number for each row of the concatenated `datasets`: the index of the group's
/// first row. Rows are grouped if they are duplicates or have the same `--group` value.
pub fn including_duplicates(datasets: &[&Dataset], spelling: &Spelling) -> Result<Vec<usize>> {
    let rows = datasets.iter().flat_map(|dataset| encoded_rows(dataset));
    let x = SparseRows::new(datasets[0].x.n_columns(), rows);
    let y = Vec::from_iter(datasets.iter().flat_map(|dataset| &dataset.y).cloned());
    Ok(row_groups(&x, &y, Some(&from_group_column(datasets, spelling)))?)
}

fn encoded_rows(dataset: &Dataset) -> impl Iterator<Item: Iterator<Item = (usize, f64)>> {
    (0..dataset.y.len()).map(|row| dataset.x.row(row))
}

/// A row in a form that can be hashed: the columns and bit patterns of its non-zero values.
fn bits(row: impl Iterator<Item = (usize, f64)>) -> Vec<(usize, u64)> {
    let non_zeros = row.filter(|&(_, value)| value != 0.0);
    non_zeros.map(|(column, value)| (column, value.to_bits())).collect()
}

/// How a test or calibration set overlaps the data that the model was fitted on.
pub struct TrainingOverlap {
    /// The indices of the rows that share no group with any row that the model was fitted on.
    pub unseen_rows: Vec<usize>,
    /// A warning about the overlap, or `None` if there is no overlap.
    pub warning: Option<String>,
}

impl TrainingOverlap {
    /// Compares `dataset` with the datasets that the model was `fitted_on`.
    pub fn new(dataset: &Dataset, fitted_on: &[&Dataset], spelling: &Spelling) -> Result<Self> {
        let groups = including_duplicates(&[fitted_on, &[dataset]].concat(), spelling)?;
        let (n_rows, n_fitted) = (dataset.y.len(), groups.len() - dataset.y.len());
        // A group's number is the index of its first row, and the fitted rows come first. So a
        // group has no fitted row exactly if its number is at least `n_fitted`.
        let unseen_rows =
            Vec::from_iter((0..n_rows).filter(|row| groups[n_fitted + row] >= n_fitted));

        let mut not_in_training = HashSet::<_>::from_iter(encoded_rows(dataset).map(bits));
        for row in fitted_on.iter().flat_map(|fitted| encoded_rows(fitted)) {
            not_in_training.remove(&bits(row));
        }
        let n_repeated =
            encoded_rows(dataset).map(bits).filter(|row| !not_in_training.contains(row)).count();

        let (path, n_sharing_group) = (dataset.path.display(), n_rows - unseen_rows.len());
        let repeats = format!("{path}: {n_repeated} of its {n_rows} rows repeat a training row");
        // The two counts can differ: `--group` joins unequal rows, and equal rows are not grouped
        // if chance explains them, as in a table of a few binary columns.
        let warning = match (n_repeated, n_sharing_group) {
            (0, 0) => None,
            (_, 0) => {
                Some(format!("{repeats}, which is expected in data with so few distinct rows"))
            }
            _ if n_repeated == n_sharing_group => {
                Some(format!("{repeats}, which may make the results optimistic"))
            }
            _ if dataset.group.is_some() => Some(format!(
                "{repeats}. Counting the rows that share a --group with a training row, {n_sharing_group} are not new, which may make the results optimistic"
            )),
            _ => Some(format!(
                "{repeats}. For {n_sharing_group} of them, chance does not explain it, which may make the results optimistic"
            )),
        };
        Ok(Self { unseen_rows, warning })
    }
}
