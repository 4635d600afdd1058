//! Rows that must stay on one side of a validation split.
//!
//! A model that is tested on a copy of a training row is rewarded for memorising it. Equal rows are
//! not always copies, though. A table with one categorical column has only a few distinct rows, and
//! new rows will equal them too. Holding out all rows of a category would hide it from training.

use std::collections::{BTreeMap, HashMap};

use ndarray::AsArray;

use super::classes::{ClassIndex, Label};
use super::features::Features;
use super::label_order::encode_classes;
use super::row::Row;
use super::rows::Rows;
use super::sampling::hash as mix;
use crate::error::{Error, Result, check};
use crate::numeric::float::Float;

/// Equal rows are copies if there are this many times more of them than independent columns would
/// give. The factor leaves room for chance, and for columns that depend on each other.
const BEYOND_CHANCE: f64 = 4.0;
/// A row that makes up at least this share of a table is a common value, and not a copy.
const COMMON_SHARE: f64 = 1.0 / 16.0;
/// A row that occurs less often than this is no common value, however small the table.
const COMMON_COUNT: usize = 10;

/// Finds the rows of `x` that must stay on one side of a split into training and test rows. Each
/// row gets the index of the first row of its group.
///
/// Copies of a row form a group, whatever their labels. So do rows that have the same number in
/// `given`, such as those of one customer, and groups that share a row are merged. Every fit keeps
/// these groups together in its own validation splits.
///
/// Equal rows are not taken for copies where the table has so few distinct rows that new ones will
/// repeat them too. That is so if independent columns would give at least a quarter as many equal
/// rows, or if there are ten or more and they make up a sixteenth of the table. Each class
/// of `y` is also judged on its own, which finds an oversampled one.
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
/// If `x` is a faulty sparse matrix, `y` or `given` has another length, or the labels are no classes.
pub fn row_groups<'y, F: Float, L: Label + 'y>(
    x: &(impl Features<F> + ?Sized),
    y: impl AsArray<'y, L>,
    given: Option<&[usize]>,
) -> Result<Vec<usize>> {
    let (rows, y) = (x.as_table()?, y.into());
    check::size("labels", rows.n_rows(), y.len())?;
    check::size("group numbers", rows.n_rows(), given.map_or(rows.n_rows(), <[_]>::len))?;
    let classes = match encode_classes(y, usize::from(ClassIndex::MAX) - 1) {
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
    let (n_sets, mut copies) = (equal_rows.len(), beyond_chance(rows, equal_rows));
    if copies.len() < n_sets {
        let mut rows_by_class = BTreeMap::<_, Vec<usize>>::new();
        (0..classes.len()).for_each(|row| rows_by_class.entry(classes[row]).or_default().push(row));
        for own in rows_by_class.into_values() {
            let table = &*rows.pick(&own);
            let sets = beyond_chance(table, sets_of_equal_rows(table));
            copies.extend(sets.iter().map(|set| set.iter().map(|&place| own[place]).collect()));
        }
    }
    for set in copies {
        set.iter().for_each(|&row| groups.join(set[0], row));
    }
    let mut first_rows = BTreeMap::new();
    for (row, number) in given.unwrap_or_default().iter().enumerate() {
        groups.join(*first_rows.entry(number).or_insert(row), row);
    }
    (0..rows.n_rows()).map(|row| groups.first_of(row)).collect()
}

/// Those of the `sets` of equal `rows` that are copies.
fn beyond_chance(rows: &dyn Rows, mut sets: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let n_rows = rows.n_rows() as f64;
    sets.retain(|set| set.len() < COMMON_COUNT || (set.len() as f64) < COMMON_SHARE * n_rows);
    if sets.is_empty() {
        return sets;
    }
    let chances = chances_of_rows(rows, &Vec::from_iter(sets.iter().map(|set| set[0])));
    sets.into_iter()
        .zip(chances)
        .filter(|(set, chance)| set.len() as f64 > BEYOND_CHANCE * n_rows * chance)
        .map(|(set, _)| set)
        .collect()
}

/// The sets of two or more rows that have the same 64-bit hash. A collision of different rows is
/// very rare, and only keeps them together.
fn sets_of_equal_rows(rows: &dyn Rows) -> Vec<Vec<usize>> {
    let hash = |row: Row<'_>| {
        non_zeros(row).fold(0_u64, |sum, (column, bits)| {
            sum.wrapping_add(mix(mix(bits).wrapping_add(column as u64)))
        })
    };
    let mut hashes = rows.try_map_rows(|index, row| Ok((hash(row), index))).unwrap_or_default();
    hashes.sort_unstable();
    let sets = hashes.chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() > 1);
    sets.map(|set| set.iter().map(|&(_, row)| row).collect()).collect()
}

/// For each of the `chosen` rows, the product over the columns of its value's share of that column.
fn chances_of_rows(rows: &dyn Rows, chosen: &[usize]) -> Vec<f64> {
    let (mut buffer, n_rows) = (Vec::new(), rows.n_rows() as f64);
    let mut counts = HashMap::new();
    for &row in chosen {
        counts.extend(non_zeros(rows.row(row, &mut buffer)).map(|entry| (entry, 0.0)));
    }
    let mut n_zeros = vec![n_rows; rows.n_columns()];
    for row in 0..rows.n_rows() {
        for entry @ (column, _) in non_zeros(rows.row(row, &mut buffer)) {
            n_zeros[column] -= 1.0;
            counts.entry(entry).and_modify(|count| *count += 1.0);
        }
    }
    // Start from a row of zeros, and replace one factor for each other value. A column that has no
    // zeros is replaced in every row, so any finite factor will do for it.
    let log_share = |count: f64| libm::log(count.max(1.0) / n_rows);
    let of_zeros: f64 = n_zeros.iter().map(|&count| log_share(count)).sum();
    let chance = |&row: &usize| {
        let changes = non_zeros(rows.row(row, &mut buffer))
            .map(|entry| log_share(counts[&entry]) - log_share(n_zeros[entry.0]));
        libm::exp(of_zeros + changes.sum::<f64>())
    };
    chosen.iter().map(chance).collect()
}

/// The columns and the bits of a row's values but 0, so that dense and sparse rows agree.
fn non_zeros(row: Row<'_>) -> impl Iterator<Item = (usize, u64)> {
    let bits = |value: f64| if value.is_nan() { f64::NAN } else { value }.to_bits();
    row.entries().filter(|&(_, value)| value != 0.0).map(move |(column, own)| (column, bits(own)))
}

/// A union-find structure. Each row points to an earlier row of its set, and the first to itself.
struct DisjointSets(Vec<usize>);

impl DisjointSets {
    fn first_of(&mut self, mut row: usize) -> usize {
        while self.0[row] != row {
            self.0[row] = self.0[self.0[row]];
            row = self.0[row];
        }
        row
    }

    fn join(&mut self, row: usize, other: usize) {
        let (first, second) = (self.first_of(row), self.first_of(other));
        self.0[first.max(second)] = first.min(second);
    }
}
