//! Finds groups of rows that must stay on the same side of a validation split, to prevent leakage.
//!
//! A model that is validated on a duplicate of a training row is rewarded for memorising that row.
//! However, equal rows are not always duplicates. A table whose only column is categorical has just
//! a few distinct rows, and future rows will equal them too. Grouping those rows would hide a whole
//! category from training. So equal rows count as duplicates only if they are much more frequent
//! than chance would explain.

use std::collections::HashMap;

use ndarray::AsArray;

use super::classes::{ClassIndex, Label, rows_by_class};
use super::features::Features;
use super::label_order::encode_classes;
use super::row::Row;
use super::rows::Rows;
use super::sampling::splitmix64;
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;

/// Equal rows are duplicates if their count exceeds this multiple of the count expected with
/// independent columns. The factor allows for sampling noise and for correlated columns.
const DUPLICATE_COUNT_RATIO: f64 = 4.0;
/// Equal rows are a *common row*, and not duplicates, if they make up at least this fraction of the
/// table and number at least `COMMON_ROW_MIN_COUNT`.
const COMMON_ROW_MIN_FRACTION: f64 = 1.0 / 16.0;
/// The minimum count of a common row. It keeps a few duplicates in a small table from qualifying.
const COMMON_ROW_MIN_COUNT: usize = 10;

/// Groups the rows of `x` that must stay on the same side of a train/test split. Returns, for each
/// row, the index of the first row of its group.
///
/// Duplicate rows form a group, whatever their labels. Rows that have the same number in `given`,
/// such as a customer ID, also form a group. Groups that share a row are merged. Every fit keeps
/// these groups together in its own validation splits.
///
/// Equal rows do not count as duplicates if future rows are likely to equal them too, as in a table
/// with few distinct rows. A set of equal rows is left ungrouped if either of these holds:
///
/// - It is at most four times as large as would be expected if the columns were independent.
/// - It has at least 10 rows and makes up at least 1/16 of the table.
///
/// The same test is repeated on each class of `y` alone, and the duplicates that it finds are
/// grouped too. This detects a class that was oversampled by copying rows.
///
/// ```
/// use robust_linear::{ndarray::array, row_groups};
///
/// let x = array![[1.5, 7.0, 3.0], [2.5, 8.0, 4.0], [1.5, 7.0, 3.0], [3.5, 9.0, 5.0], [4.5, 6.0, 2.0]];
/// let y = ["fine", "fine", "fine", "fraud", "fraud"];
/// assert_eq!(row_groups(&x, &y, None)?, [0, 1, 0, 3, 4]);
/// assert_eq!(row_groups(&x, &y, Some(&[10, 11, 12, 13, 12]))?, [0, 1, 0, 3, 0]);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Errors
/// If `x` is an invalid sparse matrix, if `y` or `given` does not have one entry per row, or if `y`
/// holds invalid class labels, such as NaN or continuous values.
pub fn row_groups<'y, F: Float, L: Label + 'y>(
    x: &(impl Features<F> + ?Sized),
    y: impl AsArray<'y, L>,
    given: Option<&[usize]>,
) -> Result<Vec<usize>> {
    let (rows, y) = (x.as_table()?, y.into());
    check::size("labels", rows.n_rows(), y.len())?;
    check::size("group numbers", rows.n_rows(), given.map_or(rows.n_rows(), <[_]>::len))?;
    let classes = match encode_classes(y, usize::from(ClassIndex::MAX) - 1) {
        // Having a single class is not an error here.
        Err(Error::Classes { .. }) => vec![0; y.len()],
        encoded => encoded?.1,
    };
    Ok(group_rows(&*rows, &classes, given))
}

/// [`row_groups`], for input that has been checked.
pub(crate) fn group_rows(
    rows: &dyn Rows,
    classes: &[ClassIndex],
    given: Option<&[usize]>,
) -> Vec<usize> {
    let mut groups = DisjointSets(Vec::from_iter(0..rows.n_rows()));
    let equal_rows = sets_of_equal_rows(rows);
    let (n_sets, mut duplicates) = (equal_rows.len(), keep_duplicates(rows, equal_rows));
    if duplicates.len() < n_sets {
        // Some equal rows are not duplicates in the whole table, so test each class separately.
        let n_classes = classes.iter().max().map_or(0, |&last| usize::from(last) + 1);
        for class_rows in
            rows_by_class(n_classes, classes).into_iter().filter(|rows| !rows.is_empty())
        {
            let table = &*rows.select_rows(&class_rows);
            let sets = keep_duplicates(table, sets_of_equal_rows(table));
            duplicates.extend(
                sets.iter().map(|set| set.iter().map(|&index| class_rows[index]).collect()),
            );
        }
    }
    for set in duplicates {
        set.iter().for_each(|&row| groups.union(set[0], row));
    }
    let mut first_rows = HashMap::new();
    for (row, number) in given.unwrap_or_default().iter().enumerate() {
        groups.union(*first_rows.entry(number).or_insert(row), row);
    }
    (0..rows.n_rows()).map(|row| groups.find(row)).collect()
}

/// Filters `sets` of equal rows, keeping only the sets that count as duplicates.
fn keep_duplicates(rows: &dyn Rows, mut sets: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let n_rows = rows.n_rows() as f64;
    sets.retain(|set| {
        set.len() < COMMON_ROW_MIN_COUNT || (set.len() as f64) < COMMON_ROW_MIN_FRACTION * n_rows
    });
    if sets.is_empty() {
        return sets;
    }
    let probabilities =
        probabilities_if_independent(rows, &Vec::from_iter(sets.iter().map(|set| set[0])));
    sets.into_iter()
        .zip(probabilities)
        .filter(|(set, probability)| {
            set.len() as f64 > DUPLICATE_COUNT_RATIO * n_rows * probability
        })
        .map(|(set, _)| set)
        .collect()
}

/// The sets of two or more rows that have the same 64-bit hash. A hash collision is very rare, and
/// at worst puts different rows in one group.
fn sets_of_equal_rows(rows: &dyn Rows) -> Vec<Vec<usize>> {
    let hash = |row: Row<'_>| {
        non_zeros(row).fold(0_u64, |sum, (column, bits)| {
            sum.wrapping_add(splitmix64(splitmix64(bits).wrapping_add(column as u64)))
        })
    };
    let mut hashes = rows.try_map_rows(|index, row| Ok((hash(row), index))).unwrap_or_default();
    hashes.sort_unstable();
    let sets = hashes.chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() > 1);
    sets.map(|set| set.iter().map(|&(_, row)| row).collect()).collect()
}

/// The probability of each `chosen` row if the columns were independent: the product, over the
/// columns, of the relative frequency of the row's value in that column.
fn probabilities_if_independent(rows: &dyn Rows, chosen: &[usize]) -> Vec<f64> {
    let (mut buffer, n_rows) = (Vec::new(), rows.n_rows() as f64);
    let mut counts = HashMap::new();
    for &row in chosen {
        counts.extend(non_zeros(rows.row(row, &mut buffer)).map(|cell| (cell, 0.0)));
    }
    let mut n_zeros = vec![n_rows; rows.n_columns()];
    for row in 0..rows.n_rows() {
        for cell @ (column, _) in non_zeros(rows.row(row, &mut buffer)) {
            n_zeros[column] -= 1.0;
            counts.entry(cell).and_modify(|count| *count += 1.0);
        }
    }
    // Start from the log probability of an all-zero row, and replace one term for each non-zero
    // value. A column with no zeros would add log 0, so `max(1.0)` substitutes a finite term, which
    // every row then subtracts again.
    let log_frequency = |count: f64| libm::log(count.max(1.0) / n_rows);
    let log_probability_of_zeros: f64 = n_zeros.iter().map(|&count| log_frequency(count)).sum();
    let probability = |&row: &usize| {
        let changes = non_zeros(rows.row(row, &mut buffer))
            .map(|cell| log_frequency(counts[&cell]) - log_frequency(n_zeros[cell.0]));
        libm::exp(log_probability_of_zeros + changes.sum::<f64>())
    };
    chosen.iter().map(probability).collect()
}

/// The column and the bit pattern of each non-zero value of a row. Zeros are skipped so that dense
/// and sparse rows give the same result.
fn non_zeros(row: Row<'_>) -> impl Iterator<Item = (usize, u64)> {
    let bits = |value: f64| if value.is_nan() { f64::NAN } else { value }.to_bits();
    row.entries()
        .filter(|&(_, value)| value != 0.0)
        .map(move |(column, value)| (column, bits(value)))
}

/// A union-find structure over rows. Each row's parent is an earlier row of its set. The first row
/// of a set is its root, and is its own parent.
struct DisjointSets(Vec<usize>);

impl DisjointSets {
    fn find(&mut self, mut row: usize) -> usize {
        while self.0[row] != row {
            self.0[row] = self.0[self.0[row]];
            row = self.0[row];
        }
        row
    }

    fn union(&mut self, row: usize, other: usize) {
        let (first, second) = (self.find(row), self.find(other));
        self.0[first.max(second)] = first.min(second);
    }
}
