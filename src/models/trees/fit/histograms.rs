//! Gradient histograms of several binned columns at once, from which a rule's next condition is
//! chosen.
//!
//! The histograms of [`LANES`] columns are interleaved. Each row is then read once for all of them,
//! the additions do not wait for each other, and the cumulative sums are vectorised. Most
//! histograms have few rows, so those sums would otherwise take most of the time.

use crate::estimator::binning::{BinnedColumn, DesignMatrix};
use crate::numeric::simd::BINS;

/// The number of columns that are processed together.
pub(super) const LANES: usize = 8;

pub(super) struct GradientHistograms {
    /// `sums[bin][lane]` is the gradient sum of the rows in `bin` or a higher one. A column's bins
    /// for the negative class come before those for the positive class.
    sums: [[f32; LANES]; BINS + 1],
    /// Scratch space for the bins of sparse columns.
    gathered: [Vec<u8>; LANES],
}

impl GradientHistograms {
    pub fn new() -> Self {
        Self { sums: [[0.0; LANES]; BINS + 1], gathered: Default::default() }
    }

    /// Computes the histograms of 1 to [`LANES`] `columns` of `design`, over the increasing `rows`
    /// with these `gradients`.
    pub fn fill(
        &mut self,
        design: &DesignMatrix<'_>,
        columns: &[usize],
        rows: &[u32],
        gradients: &[f32],
    ) {
        // Spare lanes repeat a column.
        let columns: [&BinnedColumn<'_>; LANES] =
            std::array::from_fn(|lane| &design.columns[columns[lane % columns.len()]]);
        let n_bins = columns.iter().fold(0, |n_bins, column| n_bins.max(2 * column.bins_per_class));
        let Self { sums, gathered } = self;
        sums[..=n_bins].fill([0.0; LANES]);
        if columns.iter().all(|column| column.sparsity.is_none()) {
            let bins = columns.map(|column| &*column.bins);
            add_rows(sums, bins, rows.iter().map(|&row| row as usize), gradients);
        } else {
            for (column, bins) in columns.iter().zip(&mut *gathered) {
                column.gather_bins(rows, design.n_negative, bins);
            }
            add_rows(sums, gathered.each_ref().map(Vec::as_slice), 0..rows.len(), gradients);
        }
        let mut total = [0.0; LANES];
        for sums in sums[..n_bins].iter_mut().rev() {
            total = std::array::from_fn(|lane| total[lane] + sums[lane]);
            *sums = total;
        }
    }

    /// The gradient sums of the negative and of the positive rows that are above `step` of `column`
    /// if `is_high`, and otherwise below it. `lane` is the column's position in the call to `fill`.
    #[inline(always)]
    pub fn class_sums(
        &self,
        lane: usize,
        column: &BinnedColumn<'_>,
        step: usize,
        is_high: bool,
    ) -> [f32; 2] {
        let from = |bin: usize| self.sums[bin][lane];
        let [negative, positive] = column.steps[step].first_bins.map(|bin| from(bin.into()));
        let all_positive = from(column.bins_per_class);
        if is_high {
            [negative - all_positive, positive]
        } else {
            [from(0) - negative, all_positive - positive]
        }
    }
}

/// Adds each of the `gradients` to its bin in every lane. `positions` has its index in the `bins`.
#[inline(never)]
fn add_rows(
    sums: &mut [[f32; LANES]; BINS + 1],
    bins: [&[u8]; LANES],
    positions: impl Iterator<Item = usize>,
    gradients: &[f32],
) {
    // With equal lengths, one bounds check serves all lanes.
    let bins: [&[u8]; LANES] = std::array::from_fn(|lane| &bins[lane][..bins[0].len()]);
    for (position, gradient) in positions.zip(gradients) {
        for lane in 0..LANES {
            sums[usize::from(bins[lane][position])][lane] += gradient;
        }
    }
}
