//! The Cholesky factor and the extreme eigenvalues of a symmetric matrix. Both are computed from
//! the lower triangle.
//!
//! With the `lapack` feature, LAPACK computes them. Otherwise they are implemented here, and the
//! eigenvalues come from Householder tridiagonalisation and Sturm-sequence bisection. No Rust
//! library is used because nalgebra would lengthen a user's first build by a quarter, and
//! linfa-linalg is four to ten times slower for a large Cholesky factor.

use ndarray::Array2;

/// The rows of the lower triangular Cholesky factor, where row `i` has `i + 1` entries. Returns
/// `None` if the matrix is not finite and positive definite.
pub(crate) fn cholesky_rows(matrix: &Array2<f64>) -> Option<Vec<Vec<f64>>> {
    matrix.iter().all(|value| value.is_finite()).then(|| backend::cholesky(matrix))?
}

/// The smallest and the largest eigenvalue, or `None` if the matrix is not finite.
pub(crate) fn eigenvalue_range(matrix: &Array2<f64>) -> Option<(f64, f64)> {
    // The back end divides by the largest magnitude, to avoid overflow and underflow.
    let max_magnitude = matrix
        .iter()
        .fold(f64::MIN_POSITIVE, |max_magnitude, value| max_magnitude.max(value.abs()));
    let is_finite = matrix.iter().all(|value| value.is_finite());
    let (smallest, largest) =
        is_finite.then(|| backend::eigenvalue_range(matrix, max_magnitude))??;
    Some((smallest * max_magnitude, largest * max_magnitude))
}

/// The rows of the lower triangle, with every entry divided by `divisor`.
fn lower_rows(matrix: &Array2<f64>, divisor: f64) -> Vec<Vec<f64>> {
    (0..matrix.nrows()).map(|i| (0..i + 1).map(|j| matrix[(i, j)] / divisor).collect()).collect()
}

#[cfg(feature = "lapack")]
mod backend {
    use ndarray::Array2;
    use ndarray_linalg::{Cholesky, EigValsh, UPLO};

    pub fn cholesky(matrix: &Array2<f64>) -> Option<Vec<Vec<f64>>> {
        matrix.cholesky(UPLO::Lower).ok().map(|lower| super::lower_rows(&lower, 1.0))
    }

    /// The smallest and the largest eigenvalue of `matrix / divisor`.
    pub fn eigenvalue_range(matrix: &Array2<f64>, divisor: f64) -> Option<(f64, f64)> {
        let ascending = (matrix / divisor).eigvalsh(UPLO::Lower).ok()?;
        Some((*ascending.first()?, *ascending.last()?))
    }
}

#[cfg(not(feature = "lapack"))]
mod backend {
    use ndarray::Array2;

    use super::lower_rows;
    use crate::numeric::triangular::solve_lower;
    use crate::numeric::vector::{add_scaled, dot, lp_norm, scale};

    /// Computes each row of the factor by forward substitution with the rows above it.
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

    /// The smallest and the largest eigenvalue of `matrix / divisor`. No entry of `matrix` may
    /// exceed `divisor` in magnitude. Bisection takes a fixed number of steps, so it always
    /// terminates.
    pub fn eigenvalue_range(matrix: &Array2<f64>, divisor: f64) -> Option<(f64, f64)> {
        let last = matrix.nrows().checked_sub(1)?;
        let tridiagonal = tridiagonalise(lower_rows(matrix, divisor));
        let eigenvalue = |rank: usize| {
            // Every entry is at most 1 in magnitude, so by Gershgorin's theorem the eigenvalues lie
            // in this interval.
            let (mut low, mut high) = (-(tridiagonal.len() as f64), tridiagonal.len() as f64);
            for _ in 0..2 * f64::MANTISSA_DIGITS {
                let middle = low.midpoint(high);
                if count_below(&tridiagonal, middle) > rank { high = middle } else { low = middle }
            }
            low
        };
        Some((eigenvalue(0), eigenvalue(last)))
    }

    /// Householder reduction to tridiagonal form, given the `rows` of the lower triangle. Returns
    /// one pair per row, from the last row to the first: the row's diagonal entry, and the
    /// magnitude of the entry to the left of the diagonal.
    fn tridiagonalise(mut rows: Vec<Vec<f64>>) -> Vec<(f64, f64)> {
        let mut tridiagonal = Vec::new();
        while let Some(mut normal) = rows.pop() {
            // The row's off-diagonal part becomes the normal of the reflection that zeroes all of
            // that part except its last entry.
            let diagonal = normal.pop().unwrap_or_default();
            let length = lp_norm(&normal, 2.0);
            tridiagonal.push((diagonal, length));
            // Skip a negligible row. In a low-rank matrix, such rows would shrink until they
            // underflowed.
            if length < f64::EPSILON.powi(2) {
                continue;
            }
            normal[rows.len() - 1] += length.copysign(normal[rows.len() - 1]);
            let normal_length = lp_norm(&normal, 2.0);
            scale(&mut normal, normal_length.recip());
            reflect(&mut rows, &normal);
        }
        tridiagonal
    }

    /// `A ← H·A·H`, where `rows` is the lower triangle of `A`, `H = I − 2·v·vᵀ` and `v` is the unit
    /// `normal`.
    fn reflect(rows: &mut [Vec<f64>], normal: &[f64]) {
        // With `p = A·v − (vᵀA·v)·v`, `H·A·H = A − 2·v·pᵀ − 2·p·vᵀ`.
        let mut p = vec![0.0; normal.len()];
        for (i, row) in rows.iter().enumerate() {
            p[i] = dot(row, normal);
            add_scaled(&mut p[..i], normal[i], row);
        }
        let along_normal = dot(&p, normal);
        add_scaled(&mut p, -along_normal, normal);
        for (i, row) in rows.iter_mut().enumerate() {
            add_scaled(row, -2.0 * normal[i], &p);
            add_scaled(row, -2.0 * p[i], normal);
        }
    }

    /// The number of eigenvalues below `shift`. By the Sturm sequence property, it equals the
    /// number of negative pivots of the shifted tridiagonal matrix. A zero pivot makes the next
    /// pivot infinite, which still gives the right count.
    fn count_below(tridiagonal: &[(f64, f64)], shift: f64) -> usize {
        let (mut count, mut elimination_term) = (0, 0.0);
        for &(diagonal, off_diagonal) in tridiagonal {
            let pivot = diagonal - shift - elimination_term;
            count += usize::from(pivot.is_sign_negative());
            elimination_term = off_diagonal.powi(2).max(f64::MIN_POSITIVE) / pivot;
        }
        count
    }
}

/// These tests compare whichever back end is enabled with closed-form results.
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
        let (smallest, largest) = eigenvalue_range(&matrix).unwrap();
        let epsilon = 4.0 * order as f64 * f64::EPSILON * expected[1].max(f64::MIN_POSITIVE);
        assert_abs_diff_eq!([smallest, largest][..], expected, epsilon = epsilon);
    }

    #[test]
    fn eigenvalues_match_closed_forms_at_any_rank_and_scale() {
        for order in [2, 3, 50] {
            let n = order as f64;
            let half_width = 2.0 * (PI / (n + 1.0)).cos();
            let second_difference = |i: usize, j| [2.0, -1.0, 0.0][i.abs_diff(j).min(2)];
            assert_range(order, second_difference, [2.0 - half_width, 2.0 + half_width]);

            // The covariance matrix of a random walk is dense, so every reflection is needed.
            let random_walk_eigenvalue =
                |k: f64| (2.0 * (PI * (k - 0.5) / (2.0 * n + 1.0)).sin()).powi(-2);
            assert_range(
                order,
                |i, j| (1 + i.min(j)) as f64,
                [random_walk_eigenvalue(n), random_walk_eigenvalue(1.0)],
            );

            for entry in [0.0, 1e-300, 1.0, 1e300] {
                assert_range(order, |_, _| entry, [0.0, n * entry]);
            }
            assert_range(order, |i, j| f64::from(i != j), [-1.0, n - 1.0]);
            assert_range(order, |i, j| f64::from(i == j) * i as f64, [0.0, n - 1.0]);
        }
        assert_range(1, |_, _| 3.0, [3.0, 3.0]);
        assert_eq!(eigenvalue_range(&array![[f64::INFINITY]]), None);
    }
}
