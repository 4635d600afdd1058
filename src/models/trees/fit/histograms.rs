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
}

impl GradientHistograms {
    pub fn new() -> Self {
        Self { sums: [[0.0; LANES]; BINS + 1] }
    }

    /// Computes the histograms of 1 to [`LANES`] `columns` of `design`, over the increasing `rows`
    /// with these `gradients`, whose sums by class are `class_sums`. The columns must be all dense
    /// or all sparse.
    pub fn fill(
        &mut self,
        design: &DesignMatrix<'_>,
        columns: &[usize],
        (rows, gradients): (&[u32], &[f32]),
        class_sums: [f32; 2],
    ) {
        let n_lanes = columns.len();
        // Spare lanes repeat a column.
        let columns: [&BinnedColumn<'_>; LANES] =
            std::array::from_fn(|lane| &design.columns[columns[lane % columns.len()]]);
        let n_bins = columns.iter().fold(0, |n_bins, column| n_bins.max(2 * column.bins_per_class));
        let sums = &mut self.sums;
        sums[..=n_bins].fill([0.0; LANES]);
        if columns[0].sparsity.is_none() {
            add_rows(sums, columns.map(|column| &*column.bins), rows, gradients);
        }
        for (lane, column) in columns[..n_lanes].iter().enumerate() {
            let Some(sparsity) = &column.sparsity else { continue };
            // Whatever the stored values leave of a class's sum belongs to its zeros.
            let mut zero_sums = class_sums;
            column.for_each_stored(sparsity, rows, |position, bin| {
                sums[usize::from(bin)][lane] += gradients[position];
                zero_sums[usize::from(usize::from(bin) >= column.bins_per_class)] -=
                    gradients[position];
            });
            for (class, sum) in zero_sums.into_iter().enumerate() {
                sums[usize::from(column.bin_of_zero(sparsity, class))][lane] += sum.max(0.0);
            }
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

/// Adds each of the `gradients` to its bin in every lane. `rows` has its index in the `bins`.
#[inline(never)]
fn add_rows(
    sums: &mut [[f32; LANES]; BINS + 1],
    bins: [&[u8]; LANES],
    rows: &[u32],
    gradients: &[f32],
) {
    // With equal lengths, one bounds check serves all lanes.
    let bins: [&[u8]; LANES] = std::array::from_fn(|lane| &bins[lane][..bins[0].len()]);
    for (&row, gradient) in rows.iter().zip(gradients) {
        for lane in 0..LANES {
            sums[usize::from(bins[lane][row as usize])][lane] += gradient;
        }
    }
}
