//! SIMD kernels for binned columns, in which each value is replaced by a one-byte bin index.
//! Additive models and tree ensembles use them in training.
//!
//! A *mask* has one `i8` per row: −1 (all bits set) if the row is selected, and 0 if it is not.

use fearless_simd::prelude::*;

use super::dispatch;
use super::special::load;
use super::vectorised;

/// The number of independent accumulators in a sum: enough to fill several of the widest SIMD
/// vectors.
const ACCUMULATORS: usize = 32;
/// The number of vectors of values that fit in the registers together with their counts.
const VECTORS_IN_REGISTERS: usize = 6;
/// The number of histogram copies that are updated in rotation. With a single copy, consecutive
/// values in the same bin would each wait for the previous addition.
const HISTOGRAM_COPIES: usize = 4;

/// The maximum number of bins, because a bin index is one byte.
pub(crate) const BINS: usize = 256;

/// Bins the `values`: `bins[i]` becomes `bin_offset` plus the number of `cuts` (bin edges) that are
/// at most `values[i]`. For a few dozen edges, counting is faster than binary search.
pub(crate) fn write_bins(values: &[f64], cuts: &[f64], bin_offset: u8, bins: &mut [u8]) {
    dispatch!(simd => {
        let length = VECTORS_IN_REGISTERS * vector_length(simd);
        for (values, bins) in values.chunks(length).zip(bins.chunks_mut(length)) {
            count_cuts(simd, values, cuts, bin_offset, bins);
        }
    });
}

#[inline(always)]
fn vector_length<S: Simd>(_: S) -> usize {
    S::f64s::N
}

#[inline(always)]
fn count_cuts<S: Simd>(simd: S, values: &[f64], cuts: &[f64], bin_offset: u8, bins: &mut [u8]) {
    let mut vectors = [S::f64s::splat(simd, 0.0); VECTORS_IN_REGISTERS];
    for (vector, values) in vectors.iter_mut().zip(values.chunks(S::f64s::N)) {
        *vector = load(simd, values);
    }
    // From 2⁵² on, consecutive floats differ by 1. So a count that starts there can be read
    // directly from the float's low bits.
    let mut counts =
        [S::f64s::splat(simd, 2_f64.powi(52) + f64::from(bin_offset)); VECTORS_IN_REGISTERS];
    for &cut in cuts {
        for (count, vector) in counts.iter_mut().zip(vectors) {
            *count = vector.simd_ge(cut).select(*count + 1.0, *count);
        }
    }
    for (bins, counts) in bins.chunks_mut(S::f64s::N).zip(counts) {
        bins.iter_mut()
            .zip(counts.as_slice())
            .for_each(|(bin, count)| *bin = count.to_bits() as u8);
    }
}

/// Adds `coefficient` to `scores[i]` for each row `i` with `bins[i] >= first_bin`.
pub(crate) fn add_from_bin(scores: &mut [f64], bins: &[u8], first_bin: u8, coefficient: f64) {
    vectorised(
        #[inline(always)]
        move || {
            for (score, &bin) in scores.iter_mut().zip(bins) {
                // The mask is all ones or all zeros. An `if` would compile to a gather instruction,
                // which is several times slower.
                let mask = u64::from(bin >= first_bin).wrapping_neg();
                *score += f64::from_bits(coefficient.to_bits() & mask);
            }
        },
    );
}

/// The sum of `factors[i]` over the rows `i` with `bins[i] >= first_bin`.
pub(crate) fn sum_from_bin(factors: &[f64], bins: &[u8], first_bin: u8) -> f64 {
    let (bins, tail_bins) = bins[..factors.len()].as_chunks::<ACCUMULATORS>();
    let (factors, tail_factors) = factors.as_chunks::<ACCUMULATORS>();
    let term = move |factor: f64, bin: u8| if bin >= first_bin { factor } else { 0.0 };
    let lanes = vectorised(
        #[inline(always)]
        || {
            let mut lanes = [0.0; ACCUMULATORS];
            for (factors, bins) in factors.iter().zip(bins) {
                for lane in 0..ACCUMULATORS {
                    lanes[lane] += term(factors[lane], bins[lane]);
                }
            }
            lanes
        },
    );
    let rest = tail_factors.iter().zip(tail_bins).map(|(&factor, &bin)| term(factor, bin));
    lanes.into_iter().chain(rest).sum()
}

/// Restricts `mask` to the rows for which the test `bin >= first_bin` has the outcome `passes`.
#[inline(always)]
pub(crate) fn intersect_mask(mask: &mut [i8], bins: &[u8], first_bin: u8, passes: bool) {
    for (flag, &bin) in mask.iter_mut().zip(bins) {
        *flag &= -i8::from((bin >= first_bin) == passes);
    }
}

/// `value` if the mask byte `flag` is −1, and 0 if it is 0.
#[inline(always)]
fn masked(value: f32, flag: i8) -> f32 {
    f32::from_bits(value.to_bits() & i32::from(flag) as u32)
}

#[inline(always)]
pub(crate) fn add_masked(sums: &mut [f32], mask: &[i8], value: f32) {
    sums.iter_mut().zip(mask).for_each(|(sum, &flag)| *sum += masked(value, flag));
}

#[inline(always)]
pub(crate) fn add_masked_f64(sums: &mut [f64], mask: &[i8], value: f64) {
    for (sum, &flag) in sums.iter_mut().zip(mask) {
        *sum += f64::from_bits(value.to_bits() & i64::from(flag) as u64);
    }
}

#[inline(always)]
pub(crate) fn sum_masked(values: &[f32], mask: &[i8]) -> f32 {
    let (mask, tail_flags) = mask[..values.len()].as_chunks::<ACCUMULATORS>();
    let (values, tail_values) = values.as_chunks::<ACCUMULATORS>();
    let mut lanes = [0.0; ACCUMULATORS];
    for (values, mask) in values.iter().zip(mask) {
        for lane in 0..ACCUMULATORS {
            lanes[lane] += masked(values[lane], mask[lane]);
        }
    }
    let rest = tail_values.iter().zip(tail_flags).map(|(&value, &flag)| masked(value, flag));
    lanes.into_iter().chain(rest).sum()
}

/// The indices of the values with `low < value < high` for one of the `[low, high]` pairs in
/// `intervals`. An index appears once for each such pair, and the indices need not be sorted. The
/// function is optimised for the case where few values qualify.
pub(crate) fn indices_within(values: &[f64], intervals: &[[f64; 2]]) -> Vec<usize> {
    let is_inside = |value: f64, &[low, high]: &[f64; 2]| (low < value) & (value < high);
    let mut indices = Vec::new();
    vectorised(
        #[inline(always)]
        || {
            for (start, batch) in
                (0..).step_by(2 * ACCUMULATORS).zip(values.chunks(2 * ACCUMULATORS))
            {
                for interval in intervals {
                    if batch.iter().fold(false, |any, &value| any | is_inside(value, interval)) {
                        let inside =
                            (start..).zip(batch).filter(|&(_, &value)| is_inside(value, interval));
                        indices.extend(inside.map(|(index, _)| index));
                    }
                }
            }
        },
    );
    indices
}

/// A weighted histogram: each entry adds a number to the sum of its bin. Reading it with `drain`
/// resets it, so it can be reused for many columns.
pub(crate) struct Histogram([[f64; BINS]; HISTOGRAM_COPIES]);

impl Histogram {
    pub fn new() -> Self {
        Self([[0.0; BINS]; HISTOGRAM_COPIES])
    }

    /// Adds `factor(&entries[i])` to bin `bins[i]`, for each `i`.
    #[inline(always)]
    pub fn add<T>(&mut self, bins: &[u8], entries: &[T], factor: impl Fn(&T) -> f64) {
        let mut add_to_copies = |bins: &[u8], entries: &[T]| {
            for ((sums, &bin), entry) in self.0.iter_mut().zip(bins).zip(entries) {
                sums[usize::from(bin)] += factor(entry);
            }
        };
        let (bins, tail_bins) = bins.as_chunks::<HISTOGRAM_COPIES>();
        let (entries, tail_entries) = entries.as_chunks::<HISTOGRAM_COPIES>();
        bins.iter().zip(entries).for_each(|(bins, entries)| add_to_copies(bins, entries));
        add_to_copies(tail_bins, tail_entries);
    }

    /// Passes the sums of the first `n_bins` bins to `read`, and then resets them to zero. No
    /// higher bin may have been used.
    pub fn drain(&mut self, n_bins: usize, read: impl FnOnce(&mut [f64])) {
        let [sums, others @ ..] = &mut self.0;
        let sums = &mut sums[..n_bins];
        for other in others {
            sums.iter_mut().zip(other).for_each(|(sum, part)| *sum += std::mem::take(part));
        }
        read(sums);
        sums.fill(0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::simd::with_each_instruction_set;

    #[test]
    fn kernels_match_scalar_loops_at_every_length() {
        let cuts = [-4.0, 0.0, 0.5, 5.0];
        with_each_instruction_set(|| {
            for length in 0..150 {
                let values: Vec<f64> = (0..length).map(|k| (k * 17 % 13) as f64 - 6.0).collect();
                let mut bins = vec![0; length];
                write_bins(&values, &cuts, 200, &mut bins);
                let bin = |value: &f64| 200 + cuts.iter().filter(|&cut| cut <= value).count() as u8;
                assert!(bins.iter().copied().eq(values.iter().map(bin)));

                let mut scores = values.clone();
                add_from_bin(&mut scores, &bins, 202, 0.5);
                let raised = |&value: &f64| if value >= 0.0 { value + 0.5 } else { value };
                assert!(scores.into_iter().eq(values.iter().map(raised)));

                let sum: f64 = values.iter().filter(|&&value| value >= 0.5).sum();
                assert_eq!(sum_from_bin(&values, &bins, 203), sum);
                let mut mask = vec![-1; length];
                intersect_mask(&mut mask, &bins, 203, true);
                let mut values_f32: Vec<f32> = values.iter().map(|&value| value as f32).collect();
                assert_eq!(f64::from(sum_masked(&values_f32, &mask)), sum);
                intersect_mask(&mut mask, &bins, 204, false);
                add_masked(&mut values_f32, &mask, 8.0);
                let raised = |&value: &f64| value + 8.0 * f64::from((0.5..5.0).contains(&value));
                assert!(values_f32.into_iter().map(f64::from).eq(values.iter().map(raised)));

                let inside = (0..length).filter(|&index| [2.0, 3.0].contains(&values[index]));
                assert!(indices_within(&values, &[[1.0, 4.0]]).into_iter().eq(inside));
            }
        });
    }
}
