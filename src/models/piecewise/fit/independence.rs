//! Finds the columns on which the class depends, by Pearson's χ² test on quantile bins.
//!
//! Each column is tested on its own first. A column that shows no dependence is tested again
//! conditional on each other column, and then on each pair of them. The conditional tests find
//! interactions such as XOR or a checkerboard, in which no single column says anything about the
//! class.

use ndarray::{Array2, ArrayView1};

use crate::estimator::Monitor;
use crate::numeric::order::sort_by_key;
use crate::numeric::parallel;

/// A test conditions on at most this many other columns.
const MAX_CONDITIONS: usize = 2;
/// A round of tests is skipped if it has more than this many. That allows one condition in any
/// table of up to 362 columns, and two in any table of up to 64.
const MAX_TESTS: usize = 1 << 17;
/// Columns get as many bins as leave this many rows in the average cell of a contingency table, up
/// to `MAX_BINS`.
const MIN_ROWS_PER_CELL: usize = 5;
const MAX_BINS: usize = 8;

/// Returns, for each column of `values`, whether some test rejects that it is independent of the
/// rows' `classes`.
pub(super) fn dependent_columns(
    values: &Array2<f32>,
    classes: &[usize],
    n_classes: usize,
    monitor: &Monitor,
) -> Vec<bool> {
    let (n_rows, n_columns) = values.dim();
    let quantiles = parallel::map(values.columns(), 16 * values.len(), mid_quantiles);
    let mut is_dependent = vec![false; n_columns];
    for n_conditions in 0..=MAX_CONDITIONS {
        let undecided = Vec::from_iter((0..n_columns).filter(|&column| !is_dependent[column]));
        let n_sets = (0..n_conditions).fold(1, |n, k| n * n_columns.saturating_sub(k) / (k + 1));
        let n_tests = n_sets.saturating_mul(undecided.len());
        let n_cells = |n_bins: usize| n_classes * n_bins.pow(n_conditions as u32 + 1);
        let n_bins = (2..=MAX_BINS).rfind(|&n_bins| n_cells(n_bins) * MIN_ROWS_PER_CELL <= n_rows);
        let (Some(n_bins), 1..=MAX_TESTS) = (n_bins, n_tests) else { break };

        let to_bin = |&quantile: &f32| (quantile * n_bins as f32) as u8;
        let bins: Vec<Vec<u8>> =
            quantiles.iter().map(|column| column.iter().map(to_bin).collect()).collect();
        // Bonferroni's correction. The bound on the p-value is loose by a factor of about ten, so
        // about one round in ten reports an independent column.
        let max_log_p_value = -libm::log(n_tests as f64);
        let found = parallel::map(subsets(n_columns, n_conditions), n_tests * n_rows, |set| {
            if monitor.is_interrupted() {
                return Vec::new();
            }
            monitor.report_work(undecided.len() * n_rows);
            let conditions = Vec::from_iter(set.iter().map(|&column| &bins[column][..]));
            let mut table = ContingencyTable::new(&conditions, classes, n_classes, n_bins);
            let mut found = undecided.clone();
            found.retain(|&column| table.log_p_value(&bins[column]) < max_log_p_value);
            found
        });
        found.into_iter().flatten().for_each(|column| is_dependent[column] = true);
    }
    is_dependent
}

/// Returns each value's quantile in `column`, strictly between 0 and 1. Equal values share the
/// middle of their range of quantiles, so the two values of a binary column never share a bin.
fn mid_quantiles(column: ArrayView1<'_, f32>) -> Vec<f32> {
    let mut sorted: Vec<(usize, f32)> = column.iter().copied().enumerate().collect();
    sort_by_key(&mut sorted, |&(_, value)| value.into());
    let (mut quantiles, mut n_below) = (vec![0.0; column.len()], 0);
    for ties in sorted.chunk_by(|a, b| a.1 == b.1) {
        let quantile = (n_below as f32 + ties.len() as f32 / 2.0) / column.len() as f32;
        ties.iter().for_each(|&(row, _)| quantiles[row] = quantile);
        n_below += ties.len();
    }
    quantiles
}

/// Returns every subset of `0..n` with this `size`.
fn subsets(n: usize, size: usize) -> Vec<Vec<usize>> {
    if size == 0 {
        return vec![Vec::new()];
    }
    let ending_in =
        |last| subsets(last, size - 1).into_iter().map(move |rest| [rest, vec![last]].concat());
    (0..n).flat_map(ending_in).collect()
}

/// Counts of rows by stratum, class and bin of the tested column. A *stratum* is a combination of
/// bins of the columns on which the test conditions.
struct ContingencyTable {
    n_classes: usize,
    n_bins: usize,
    /// Row-major, with shape `(n_strata, n_classes, n_bins)`.
    counts: Vec<u32>,
    /// For each row, the index in `counts` of the first bin of its stratum and class.
    offsets: Vec<usize>,
}

impl ContingencyTable {
    /// `conditions` holds each row's bin, for each column on which the test conditions.
    fn new(conditions: &[&[u8]], classes: &[usize], n_classes: usize, n_bins: usize) -> Self {
        let offset = |(row, class): (usize, &usize)| {
            let stratum = conditions.iter().fold(0, |s, bins| s * n_bins + usize::from(bins[row]));
            (stratum * n_classes + class) * n_bins
        };
        let counts = vec![0; n_bins.pow(conditions.len() as u32) * n_classes * n_bins];
        Self {
            n_classes,
            n_bins,
            counts,
            offsets: classes.iter().enumerate().map(offset).collect(),
        }
    }

    /// Tests whether a column with these `bins` is independent of the class within every stratum.
    /// Returns Chernoff's upper bound on the logarithm of the p-value.
    fn log_p_value(&mut self, bins: &[u8]) -> f64 {
        self.counts.fill(0);
        for (offset, &bin) in self.offsets.iter().zip(bins) {
            self.counts[offset + usize::from(bin)] += 1;
        }
        let strata = self.counts.chunks(self.n_classes * self.n_bins);
        let (statistic, degrees) = strata
            .map(|counts| chi_squared(counts, self.n_bins))
            .fold((0.0, 0.0), |sum, term| (sum.0 + term.0, sum.1 + term.1));
        if degrees == 0.0 || statistic <= degrees {
            return 0.0;
        }
        (degrees - statistic + degrees * libm::log(statistic / degrees)) / 2.0
    }
}

/// Returns Pearson's χ² statistic and its degrees of freedom, for `counts` of shape
/// `(n_classes, n_bins)`. Empty classes and bins are left out.
///
/// The statistic is multiplied by `(n − 1) / n` for `n` rows. Its mean under independence then
/// equals the degrees of freedom however few the rows are, so small strata can be summed.
fn chi_squared(counts: &[u32], n_bins: usize) -> (f64, f64) {
    let (mut bin_totals, mut squares, mut n_classes) = ([0; MAX_BINS], [0.0; MAX_BINS], 0.0);
    for of_class in counts.chunks(n_bins) {
        let class_total: u32 = of_class.iter().sum();
        if class_total > 0 {
            n_classes += 1.0;
            let inverse_total = f64::from(class_total).recip();
            for ((total, square), &count) in bin_totals.iter_mut().zip(&mut squares).zip(of_class) {
                *total += count;
                *square += f64::from(count).powi(2) * inverse_total;
            }
        }
    }
    let (mut n_rows, mut sum, mut n_used_bins) = (0.0, 0.0, 0.0);
    for (total, square) in bin_totals.into_iter().zip(squares).filter(|&(total, _)| total > 0) {
        n_rows += f64::from(total);
        sum += square / f64::from(total);
        n_used_bins += 1.0;
    }
    if n_rows == 0.0 {
        return (0.0, 0.0);
    }
    ((n_rows - 1.0) * (sum - 1.0), (n_classes - 1.0) * (n_used_bins - 1.0))
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn chi_squared_matches_the_textbook_formula_and_ignores_empty_classes_and_bins() {
        // For a 2 × 2 table, χ² is `n·(ad − bc)²` over the product of the four marginal totals.
        let pearson = 100.0 * (10.0 * 40.0 - 20.0 * 30.0_f64).powi(2) / (30.0 * 70.0 * 40.0 * 60.0);
        let (statistic, degrees) = chi_squared(&[10, 0, 20, 0, 0, 0, 30, 0, 40], 3);
        assert_relative_eq!(statistic, pearson * 99.0 / 100.0, max_relative = 1e-12);
        assert_eq!(degrees, 1.0);
        assert_eq!(chi_squared(&[0; 4], 2), (0.0, 0.0));
    }
}
