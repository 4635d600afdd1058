//! Single-precision (`f32`) vector routines. Call the `#[inline(always)]` functions inside
//! [`vectorised`](super::vectorised), so that they compile to SIMD instructions.

use fearless_simd::{f32x8, prelude::*};
use ndarray::Array2;

use super::dispatch;

const LANES: usize = 8;

/// One row of a matrix, which must be row-major.
#[inline(always)]
pub(crate) fn row(matrix: &Array2<f32>, row: usize) -> &[f32] {
    &matrix.as_slice().unwrap_or_default()[row * matrix.ncols()..][..matrix.ncols()]
}

#[inline(always)]
pub(crate) fn row_mut(matrix: &mut Array2<f32>, row: usize) -> &mut [f32] {
    let width = matrix.ncols();
    &mut matrix.as_slice_mut().unwrap_or_default()[row * width..][..width]
}

pub(crate) fn rows(matrix: &Array2<f32>) -> impl Iterator<Item = &[f32]> {
    matrix.as_slice().unwrap_or_default().chunks(matrix.ncols())
}

#[inline(always)]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_lanes, a_rest), (b_lanes, b_rest)) =
        (a.as_chunks::<{ 2 * LANES }>(), b[..a.len()].as_chunks::<{ 2 * LANES }>());
    let mut sums = [0.0; 2 * LANES];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        for lane in 0..2 * LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    // Add the upper half of the sums onto the lower half, until two sums remain.
    for half in [LANES, LANES / 2, LANES / 4] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    a_rest.iter().zip(b_rest).fold(sums[0] + sums[1], |sum, (a, b)| sum + a * b)
}

/// `target += factor * source`
#[inline(always)]
pub(crate) fn add_scaled(target: &mut [f32], factor: f32, source: &[f32]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

/// The maximum over `i` of `(values[i] + offsets[i] − origin)·factors[i]`, and the index `i` that
/// attains it. NaN is skipped. Returns `(−∞, 0)` if the slices are empty or every result is NaN.
pub(crate) fn max_and_argmax(
    values: &[f32],
    offsets: &[f32],
    origin: f32,
    factors: &[f32],
) -> (f32, usize) {
    let length = values.len();
    let [values, offsets, factors] = [values, &offsets[..length], &factors[..length]];
    let mut best = (f32::NEG_INFINITY, 0);
    let mut update_best = |value: f32, index: usize| {
        best = std::hint::select_unpredictable(value > best.0, (value, index), best);
    };
    if length >= LANES {
        // Each lane tracks its maximum, and the start index of the vector in which it occurred. The
        // index is held as a float, so that the mask that updates `maxima` also fits `starts`.
        let (maxima, starts) = dispatch!(simd => {
            let mut maxima = f32x8::splat(simd, f32::NEG_INFINITY);
            let (mut starts, mut start) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 0.0));
            let pairs = values.as_chunks().0.iter().zip(offsets.as_chunks().0);
            for ((values, offsets), factors) in pairs.zip(factors.as_chunks().0) {
                let sums = f32x8::load_array_ref(simd, values) + f32x8::load_array_ref(simd, offsets);
                let results = (sums - origin) * f32x8::load_array_ref(simd, factors);
                let is_greater = results.simd_gt(maxima);
                (maxima, starts) = (is_greater.select(results, maxima), is_greater.select(start, starts));
                start += LANES as f32;
            }
            (<[f32; LANES]>::from(maxima), <[f32; LANES]>::from(starts))
        });
        (0..LANES).for_each(|lane| update_best(maxima[lane], starts[lane] as u32 as usize + lane));
    }
    for index in length - length % LANES..length {
        update_best((values[index] + offsets[index] - origin) * factors[index], index);
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::simd::with_each_instruction_set;

    #[test]
    fn loops_match_plain_ones_at_every_length() {
        for length in 1..70 {
            let mut values: Vec<f32> = (0..length).map(|k| (k * 17 % 23) as f32 - 30.0).collect();
            assert_eq!(
                dot(&values, &values),
                values.iter().map(|value| value * value).sum::<f32>()
            );
            let (offsets, mut factors) = (vec![2.0; length], vec![1.0; length]);
            values[0] = f32::NAN;
            for index in 1..length {
                factors[index] = -1.0;
                let expected = (1.0 - values[index], index);
                with_each_instruction_set(|| {
                    assert_eq!(max_and_argmax(&values, &offsets, 3.0, &factors), expected)
                });
                factors[index] = 1.0;
            }
        }
        assert_eq!(max_and_argmax(&[], &[], 0.0, &[]), (f32::NEG_INFINITY, 0));
    }
}
