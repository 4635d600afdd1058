//! SIMD matrix-vector products for a row-major block `X` of dense rows: the scores `X·w`, and the
//! weighted sum of rows `Xᵀ·f`. `w` has one weight per column, and `f` has one factor per row.
//!
//! A row is read in whole SIMD vectors, so the last vector of a row overlaps the next row. The
//! overlap is harmless because the weights are padded with zeros and the sums have unused slots at
//! the end. No loop therefore needs a scalar tail.

use fearless_simd::{f64x8, prelude::*};

use super::dispatch;
use crate::numeric::float::Float;

/// The maximum number of lanes in a vector. Weights and sums must be padded to a multiple of this
/// length, and a block must have this many extra values after its last row.
pub(crate) const PADDING: usize = 16;
/// The number of rows that share each load of the weights or the sums. It is also the number of
/// sequential streams in which `scores` and `bounded_scores` read a block.
const GROUP_ROWS: usize = 8;

/// A float type that can be a SIMD lane, with its vector type for each instruction set.
pub(crate) trait Lane: Float + SimdFloatElement {
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
}

impl Lane for f32 {
    type Vector<S: Simd> = S::f32s;
}

impl Lane for f64 {
    type Vector<S: Simd> = S::f64s;
}

/// The horizontal sum of each vector. Each round adds neighbouring lanes and packs two vectors into
/// one, so summing `COUNT` vectors costs little more than summing one. `COUNT` must be a power of
/// two, and at least 2.
#[inline(always)]
fn sums_of_lanes<S: Simd, V: SimdBase<S>, const COUNT: usize>(
    mut vectors: [V; COUNT],
) -> [V::Element; COUNT] {
    let mut n_packed = COUNT;
    for _ in 0..const { V::N.ilog2() } {
        n_packed = n_packed.div_ceil(2);
        for index in 0..n_packed {
            let (even, odd) = vectors[2 * index].deinterleave(vectors[2 * index + 1]);
            vectors[index] = even + odd;
        }
    }
    let mut sums = [vectors[0][0]; COUNT];
    for (index, sum) in sums.iter_mut().enumerate() {
        *sum = vectors[index / V::N][index % V::N];
    }
    sums
}

/// `ROWS` slices of `block` that start `stride` values apart. Each has `length` values, and so may
/// extend past the end of its row.
#[inline(always)]
fn padded_rows<T, const ROWS: usize>(block: &[T], stride: usize, length: usize) -> [&[T]; ROWS] {
    let mut rows = [&block[..length]; ROWS];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &block[index * stride..][..length];
    }
    rows
}

/// `out[i] = row i · weights`, for as many rows of `block` as `out` has room for.
pub(crate) fn scores<T: Lane>(block: &[T], n_columns: usize, weights: &[T], out: &mut [f64]) {
    // This kernel is the first to read the block, so the data comes from main memory. A group takes
    // one row from each eighth of the block, which gives the prefetcher eight sequential streams.
    // Grouping adjacent rows would jump around within a page, and runs at half the speed.
    let stream_rows = out.len() / GROUP_ROWS;
    dispatch!(simd => {
        for first in 0..stream_rows {
            let rows = &block[first * n_columns..];
            let products =
                products_by_lane::<_, T, GROUP_ROWS>(simd, rows, stream_rows * n_columns, n_columns, weights);
            for (index, sum) in sums_of_lanes(products).into_iter().enumerate() {
                out[first + index * stream_rows] = sum.widen();
            }
        }
        for (row, out) in out.iter_mut().enumerate().skip(GROUP_ROWS * stream_rows) {
            let [product] = products_by_lane(simd, &block[row * n_columns..], 0, n_columns, weights);
            *out = sums_of_lanes([product; 2])[0].widen();
        }
    });
}

/// For each of `ROWS` rows that start `stride` values apart, a vector whose lanes sum to the row's
/// dot product with `weights`.
#[inline(always)]
fn products_by_lane<S: Simd, T: Lane, const ROWS: usize>(
    simd: S,
    block: &[T],
    stride: usize,
    n_columns: usize,
    weights: &[T],
) -> [T::Vector<S>; ROWS] {
    let (lanes, n_vectors) = (T::Vector::<S>::N, n_columns.div_ceil(T::Vector::<S>::N));
    let (rows, weights) =
        (padded_rows::<T, ROWS>(block, stride, n_vectors * lanes), &weights[..n_vectors * lanes]);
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
        let (groups, rest) = factors.as_chunks::<GROUP_ROWS>();
        for (group, &factors) in groups.iter().enumerate() {
            add_group::<_, T, SQUARE, GROUP_ROWS>(simd, &block[group * GROUP_ROWS * n_columns..], n_columns, factors, sums);
        }
        for (row, &factor) in (groups.len() * GROUP_ROWS..).zip(rest) {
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
        padded_rows::<T, ROWS>(block, n_columns, n_vectors * lanes),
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

/// Writes `(Σ wⱼ·xⱼ, Σ |wⱼ·xⱼ|)` for each row, computed in `f64`. The second sum gives a bound on
/// the rounding error of the first. Each term is rounded once when it is multiplied, at most
/// `n_columns / 8 + 1` times in its lane, and at most 7 times when the 8 lanes are added up.
pub(crate) fn bounded_scores<T: Lane>(
    block: &[T],
    n_columns: usize,
    weights: &[f64],
    out: &mut [(f64, f64)],
) {
    // Rows are read in eight interleaved streams, as in `scores`, to help the prefetcher.
    let (n_rows, stream_rows) = (out.len(), out.len().div_ceil(GROUP_ROWS));
    dispatch!(simd => {
        let weights = &weights.as_chunks::<8>().0[..n_columns.div_ceil(8)];
        for row in (0..GROUP_ROWS * stream_rows)
            .map(|step| step / GROUP_ROWS + step % GROUP_ROWS * stream_rows)
            .filter(|&row| row < n_rows)
        {
            let (mut sum, mut magnitudes) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
            for (values, weights) in block[row * n_columns..][..8 * weights.len()].as_chunks::<8>().0.iter().zip(weights) {
                let mut wide = [0.0; 8];
                for (wide, value) in wide.iter_mut().zip(values) {
                    *wide = value.widen();
                }
                let terms = f64x8::load_array(simd, wide) * f64x8::load_array_ref(simd, weights);
                sum += terms;
                magnitudes += terms.abs();
            }
            out[row] = sums_of_lanes([sum, magnitudes]).into();
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::simd::with_each_instruction_set;

    /// Small integers make every sum exact, so any order of summation must give equal results.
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
            let lane_weights: Vec<T> = weights.iter().map(|&weight| T::nearest(weight)).collect();

            let (mut products, mut bounded) = (vec![0.0; n_rows], vec![(0.0, 0.0); n_rows]);
            scores(&block, n_columns, &lane_weights, &mut products);
            bounded_scores(&block, n_columns, &weights, &mut bounded);
            for row in 0..n_rows {
                let terms = (0..n_columns).map(|column| entry(row, column) * weights[column]);
                assert_eq!(products[row], terms.clone().sum::<f64>());
                assert_eq!(bounded[row], (products[row], terms.map(f64::abs).sum()));
            }

            let factors: Vec<f64> = (0..n_rows).map(|row| entry(row, 77)).collect();
            let (mut sums, mut squares) =
                (vec![T::zero(); lane_weights.len()], vec![T::zero(); lane_weights.len()]);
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
