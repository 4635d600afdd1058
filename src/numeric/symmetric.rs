//! The two factorisations of a symmetric matrix that the crate needs, of which only the lower
//! triangle is read. Under the `lapack` feature they are LAPACK's.
//!
//! Without it they are written out here. nalgebra would add a quarter to a user's first build, and
//! linfa-linalg takes four to ten times as long as these loops for a large Cholesky factor.

use ndarray::Array2;

/// The rows of the Cholesky factor, of which row `i` has `i + 1` entries, if there is one.
pub(crate) fn cholesky_rows(matrix: &Array2<f64>) -> Option<Vec<Vec<f64>>> {
    matrix.iter().all(|value| value.is_finite()).then(|| backend::cholesky(matrix))?
}

/// The least and the greatest eigenvalue, if the matrix is finite.
pub(crate) fn eigenvalue_range(matrix: &Array2<f64>) -> Option<(f64, f64)> {
    let size = matrix.iter().fold(f64::MIN_POSITIVE, |size, value| size.max(value.abs()));
    let is_finite = matrix.iter().all(|value| value.is_finite());
    let (least, greatest) = is_finite.then(|| backend::eigenvalue_range(matrix, size))??;
    Some((least * size, greatest * size))
}

/// The rows of the lower triangle, over `unit`.
fn lower_rows(matrix: &Array2<f64>, unit: f64) -> Vec<Vec<f64>> {
    (0..matrix.nrows()).map(|i| (0..i + 1).map(|j| matrix[(i, j)] / unit).collect()).collect()
}

#[cfg(feature = "lapack")]
mod backend {
    use ndarray::Array2;
    use ndarray_linalg::{Cholesky, EigValsh, UPLO};

    pub fn cholesky(matrix: &Array2<f64>) -> Option<Vec<Vec<f64>>> {
        matrix.cholesky(UPLO::Lower).ok().map(|lower| super::lower_rows(&lower, 1.0))
    }

    /// In multiples of `unit`.
    pub fn eigenvalue_range(matrix: &Array2<f64>, unit: f64) -> Option<(f64, f64)> {
        let rising = (matrix / unit).eigvalsh(UPLO::Lower).ok()?;
        Some((*rising.first()?, *rising.last()?))
    }
}

#[cfg(not(feature = "lapack"))]
mod backend {
    use ndarray::Array2;

    use super::lower_rows;
    use crate::numeric::triangular::solve_lower;
    use crate::numeric::vector::{add_scaled, dot, power_norm, scale};

    /// Each row of the factor is a triangular solve by the rows above it.
    pub fn cholesky(matrix: &Array2<f64>) -> Option<Vec<Vec<f64>>> {
        let mut factor = Vec::new();
        for (i, entries) in lower_rows(matrix, 1.0).into_iter().enumerate() {
            let mut row = solve_lower(&factor, &entries);
            let pivot = Some(entries[i] - dot(&row, &row)).filter(|&pivot| pivot > 0.0)?;
            row.push(pivot.sqrt());
            factor.push(row);
        }
        Some(factor)
    }

    /// In multiples of `unit`, which no entry exceeds. It is found by bisection, so it always ends.
    pub fn eigenvalue_range(matrix: &Array2<f64>, unit: f64) -> Option<(f64, f64)> {
        let last = matrix.nrows().checked_sub(1)?;
        let bands = tridiagonalise(lower_rows(matrix, unit));
        let eigenvalue = |rank: usize| {
            // Gershgorin's discs lie within these.
            let (mut low, mut high) = (-(bands.len() as f64), bands.len() as f64);
            for _ in 0..2 * f64::MANTISSA_DIGITS {
                let middle = low.midpoint(high);
                if count_below(&bands, middle) > rank { high = middle } else { low = middle }
            }
            low
        };
        Some((eigenvalue(0), eigenvalue(last)))
    }

    /// Householder's reduction, from the last row up. Returns each diagonal entry, with the size of
    /// the entry that couples it to the next.
    fn tridiagonalise(mut rows: Vec<Vec<f64>>) -> Vec<(f64, f64)> {
        let mut bands = Vec::new();
        while let Some(mut normal) = rows.pop() {
            let diagonal = normal.pop().unwrap_or_default();
            let length = power_norm(&normal, 2.0);
            bands.push((diagonal, length));
            // What a matrix of low rank leaves would shrink until it underflowed.
            if length < f64::EPSILON.powi(2) {
                continue;
            }
            normal[rows.len() - 1] += length.copysign(normal[rows.len() - 1]);
            let size = power_norm(&normal, 2.0);
            scale(&mut normal, size.recip());
            reflect(&mut rows, &normal);
        }
        bands
    }

    /// `A ← H·A·H`, where `H = I − 2·v·vᵀ` and `v` is the unit `normal`.
    fn reflect(rows: &mut [Vec<f64>], normal: &[f64]) {
        let mut image = vec![0.0; normal.len()];
        for (i, row) in rows.iter().enumerate() {
            image[i] = dot(row, normal);
            add_scaled(&mut image[..i], normal[i], row);
        }
        let along_normal = dot(&image, normal);
        add_scaled(&mut image, -along_normal, normal);
        for (i, row) in rows.iter_mut().enumerate() {
            add_scaled(row, -2.0 * normal[i], &image);
            add_scaled(row, -2.0 * image[i], normal);
        }
    }

    /// Sturm's count: as many eigenvalues lie below `shift` as the shifted matrix has negative
    /// pivots. A pivot of 0 makes the next infinite, which keeps the count right.
    fn count_below(bands: &[(f64, f64)], shift: f64) -> usize {
        let (mut count, mut carried) = (0, 0.0);
        for &(diagonal, coupling) in bands {
            let pivot = diagonal - shift - carried;
            count += usize::from(pivot.is_sign_negative());
            carried = coupling.powi(2).max(f64::MIN_POSITIVE) / pivot;
        }
        count
    }
}

/// These hold either back end to closed forms.
#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use approx::assert_abs_diff_eq;
    use ndarray::array;

    use super::*;

    #[test]
    fn the_factor_of_pascals_matrix_is_pascals_triangle() {
        let rows = cholesky_rows(&array![[1.0, 1.0, 1.0], [1.0, 2.0, 3.0], [1.0, 3.0, 6.0]]);
        assert_eq!(rows.unwrap(), [vec![1.0], vec![1.0, 1.0], vec![1.0, 2.0, 1.0]]);
        assert_eq!(cholesky_rows(&array![[1.0, 2.0], [2.0, 1.0]]), None);
        assert_eq!(cholesky_rows(&array![[f64::NAN]]), None);
    }

    #[track_caller]
    fn assert_range(order: usize, entry: impl Fn(usize, usize) -> f64, expected: [f64; 2]) {
        let matrix = Array2::from_shape_fn((order, order), |(i, j)| entry(i, j));
        let (least, greatest) = eigenvalue_range(&matrix).unwrap();
        let epsilon = 4.0 * order as f64 * f64::EPSILON * expected[1].max(f64::MIN_POSITIVE);
        assert_abs_diff_eq!([least, greatest][..], expected, epsilon = epsilon);
    }

    #[test]
    fn eigenvalues_match_closed_forms_at_any_rank_and_scale() {
        for order in [2, 3, 50] {
            let n = order as f64;
            let spread = 2.0 * (PI / (n + 1.0)).cos();
            let second_difference = |i: usize, j| [2.0, -1.0, 0.0][i.abs_diff(j).min(2)];
            assert_range(order, second_difference, [2.0 - spread, 2.0 + spread]);

            // The covariance of a random walk is full, and so needs every reflection.
            let of_walk = |k: f64| (2.0 * (PI * (k - 0.5) / (2.0 * n + 1.0)).sin()).powi(-2);
            assert_range(order, |i, j| (1 + i.min(j)) as f64, [of_walk(n), of_walk(1.0)]);

            for unit in [0.0, 1e-300, 1.0, 1e300] {
                assert_range(order, |_, _| unit, [0.0, n * unit]);
            }
            assert_range(order, |i, j| f64::from(i != j), [-1.0, n - 1.0]);
            assert_range(order, |i, j| f64::from(i == j) * i as f64, [0.0, n - 1.0]);
        }
        assert_range(1, |_, _| 3.0, [3.0, 3.0]);
        assert_eq!(eigenvalue_range(&array![[f64::INFINITY]]), None);
    }
}
