//! Products of a row-major block with a vector, from either side.
//!
//! A row is read in whole vectors, so the last one runs into the next row. Weights are padded with
//! zeros and sums with spare room, which makes that harmless and spares every loop a scalar tail.

use fearless_simd::{f64x8, prelude::*};

use super::dispatch;
use crate::numeric::float::Float;

/// The most lanes in any vector. Weights and sums are padded to a multiple of it, and a block has
/// this many values to spare after its last row.
pub(crate) const PADDING: usize = 16;
/// Rows handled together, so that they share each load of the weights or the sums.
const GROUP: usize = 8;

/// A float with a vector type on every instruction set.
pub(crate) trait Lane: Float + SimdFloatElement {
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
}

impl Lane for f32 {
    type Vector<S: Simd> = S::f32s;
}

impl Lane for f64 {
    type Vector<S: Simd> = S::f64s;
}

/// Each vector's sum. A round adds neighbouring lanes and packs two vectors into one, so a group
/// costs little more than its first vector would. `COUNT` is a power of two, and at least 2.
#[inline(always)]
fn sums_of_lanes<S: Simd, V: SimdBase<S>, const COUNT: usize>(
    mut vectors: [V; COUNT],
) -> [V::Element; COUNT] {
    let mut n_packed = COUNT;
    for _ in 0..const { V::N.ilog2() } {
        n_packed = n_packed.div_ceil(2);
        for place in 0..n_packed {
            let (even, odd) = vectors[2 * place].deinterleave(vectors[2 * place + 1]);
            vectors[place] = even + odd;
        }
    }
    let mut sums = [vectors[0][0]; COUNT];
    for (place, sum) in sums.iter_mut().enumerate() {
        *sum = vectors[place / V::N][place % V::N];
    }
    sums
}

/// `ROWS` rows of `block` that start `stride` values apart, each stretched to `length`.
#[inline(always)]
fn stretched_rows<T, const ROWS: usize>(block: &[T], stride: usize, length: usize) -> [&[T]; ROWS] {
    let mut rows = [&block[..length]; ROWS];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &block[index * stride..][..length];
    }
    rows
}

/// `out[i] = row i · weights`, for as many rows of `block` as `out` has room for.
pub(crate) fn scores<T: Lane>(block: &[T], n_columns: usize, weights: &[T], out: &mut [f64]) {
    // This is the reading that comes from memory. A group takes a row from each eighth of the
    // block, so the processor's prefetcher follows eight steady streams. Neighbouring rows would
    // hop about within a page, at half the speed.
    let gap = out.len() / GROUP;
    dispatch!(simd => {
        for first in 0..gap {
            let rows = &block[first * n_columns..];
            let products = products_by_lane::<_, T, GROUP>(simd, rows, gap * n_columns, n_columns, weights);
            for (place, sum) in sums_of_lanes(products).into_iter().enumerate() {
                out[first + place * gap] = sum.widen();
            }
        }
        for (row, out) in out.iter_mut().enumerate().skip(GROUP * gap) {
            let [product] = products_by_lane(simd, &block[row * n_columns..], 0, n_columns, weights);
            *out = sums_of_lanes([product; 2])[0].widen();
        }
    });
}

#[inline(always)]
fn products_by_lane<S: Simd, T: Lane, const ROWS: usize>(
    simd: S,
    block: &[T],
    stride: usize,
    n_columns: usize,
    weights: &[T],
) -> [T::Vector<S>; ROWS] {
    let (lanes, n_vectors) = (T::Vector::<S>::N, n_columns.div_ceil(T::Vector::<S>::N));
    let (rows, weights) = (
        stretched_rows::<T, ROWS>(block, stride, n_vectors * lanes),
        &weights[..n_vectors * lanes],
    );
    let mut sums = [T::Vector::splat(simd, T::zero()); ROWS];
    for span in (0..n_vectors).map(|vector| vector * lanes..(vector + 1) * lanes) {
        let weights = T::Vector::from_slice(simd, &weights[span.clone()]);
        for (row, sum) in rows.iter().zip(&mut sums) {
            *sum = T::Vector::from_slice(simd, &row[span.clone()]).mul_add(weights, *sum);
        }
    }
    sums
}

/// `sums += Σ factors[i] · row i`, with each entry squared first if `SQUARE`.
pub(crate) fn add_rows<T: Lane, const SQUARE: bool>(
    block: &[T],
    n_columns: usize,
    factors: &[f64],
    sums: &mut [T],
) {
    dispatch!(simd => {
        let (groups, rest) = factors.as_chunks::<GROUP>();
        for (group, &factors) in groups.iter().enumerate() {
            add_group::<_, T, SQUARE, GROUP>(simd, &block[group * GROUP * n_columns..], n_columns, factors, sums);
        }
        for (row, &factor) in (groups.len() * GROUP..).zip(rest) {
            add_group::<_, T, SQUARE, 1>(simd, &block[row * n_columns..], n_columns, [factor], sums);
        }
    });
}

#[inline(always)]
fn add_group<S: Simd, T: Lane, const SQUARE: bool, const ROWS: usize>(
    simd: S,
    block: &[T],
    n_columns: usize,
    factors: [f64; ROWS],
    sums: &mut [T],
) {
    let (lanes, n_vectors) = (T::Vector::<S>::N, n_columns.div_ceil(T::Vector::<S>::N));
    let (rows, sums) = (
        stretched_rows::<T, ROWS>(block, n_columns, n_vectors * lanes),
        &mut sums[..n_vectors * lanes],
    );
    let mut splats = [T::Vector::splat(simd, T::zero()); ROWS];
    for (splat, factor) in splats.iter_mut().zip(factors) {
        *splat = T::Vector::splat(simd, T::nearest(factor));
    }
    for span in (0..n_vectors).map(|vector| vector * lanes..(vector + 1) * lanes) {
        let mut sum = T::Vector::splat(simd, T::zero());
        for (row, &factor) in rows.iter().zip(&splats) {
            let values = T::Vector::from_slice(simd, &row[span.clone()]);
            sum = values.mul_add(if SQUARE { values * factor } else { factor }, sum);
        }
        (sum + T::Vector::from_slice(simd, &sums[span.clone()])).store_slice(&mut sums[span]);
    }
}

/// Each row's `Σ w·x` and `Σ |w·x|`, in `f64`. A term passes through `n_columns / 8 + 9` roundings
/// at most.
pub(crate) fn bounded_scores<T: Lane>(
    block: &[T],
    n_columns: usize,
    weights: &[f64],
    out: &mut [(f64, f64)],
) {
    // Rows are read in about the order of `scores`, for the prefetcher.
    let (n_rows, gap) = (out.len(), out.len().div_ceil(GROUP));
    dispatch!(simd => {
        let weights = &weights.as_chunks::<8>().0[..n_columns.div_ceil(8)];
        for row in (0..GROUP * gap).map(|turn| turn / GROUP + turn % GROUP * gap).filter(|&row| row < n_rows) {
            let (mut sum, mut size) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
            for (values, weights) in block[row * n_columns..][..8 * weights.len()].as_chunks::<8>().0.iter().zip(weights) {
                let mut wide = [0.0; 8];
                for (wide, value) in wide.iter_mut().zip(values) {
                    *wide = value.widen();
                }
                let terms = f64x8::load_array(simd, wide) * f64x8::load_array_ref(simd, weights);
                sum += terms;
                size += terms.abs();
            }
            out[row] = sums_of_lanes([sum, size]).into();
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::simd::with_each_instruction_set;

    /// Small whole numbers make every sum exact, so any order of summation must give equal results.
    fn match_scalar_loops<T: Lane>() {
        for (n_rows, n_columns) in
            (1..19).flat_map(|n_rows| (1_usize..70).map(move |n_columns| (n_rows, n_columns)))
        {
            let entry = |row: usize, column: usize| ((row * 31 + column * 17) % 13) as f64 - 6.0;
            let block: Vec<T> = (0..n_rows * n_columns + PADDING)
                .map(|k| T::nearest(entry(k / n_columns, k % n_columns)))
                .collect();
            let mut weights: Vec<f64> = (0..n_columns).map(|column| entry(99, column)).collect();
            weights.resize(n_columns.next_multiple_of(PADDING), 0.0);
            let narrow: Vec<T> = weights.iter().map(|&weight| T::nearest(weight)).collect();

            let (mut products, mut bounded) = (vec![0.0; n_rows], vec![(0.0, 0.0); n_rows]);
            scores(&block, n_columns, &narrow, &mut products);
            bounded_scores(&block, n_columns, &weights, &mut bounded);
            for row in 0..n_rows {
                let terms = (0..n_columns).map(|column| entry(row, column) * weights[column]);
                assert_eq!(products[row], terms.clone().sum::<f64>());
                assert_eq!(bounded[row], (products[row], terms.map(f64::abs).sum()));
            }

            let factors: Vec<f64> = (0..n_rows).map(|row| entry(row, 77)).collect();
            let (mut sums, mut squares) =
                (vec![T::zero(); narrow.len()], vec![T::zero(); narrow.len()]);
            add_rows::<T, false>(&block, n_columns, &factors, &mut sums);
            add_rows::<T, true>(&block, n_columns, &factors, &mut squares);
            for column in 0..n_columns {
                let sum = |power| {
                    (0..n_rows).map(|row| factors[row] * entry(row, column).powi(power)).sum()
                };
                assert_eq!((sums[column].widen(), squares[column].widen()), (sum(1), sum(2)));
            }
        }
    }

    #[test]
    fn kernels_match_scalar_loops_at_every_row_length() {
        with_each_instruction_set(match_scalar_loops::<f32>);
        with_each_instruction_set(match_scalar_loops::<f64>);
    }
}
