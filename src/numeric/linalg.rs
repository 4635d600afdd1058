//! Matrix products, and symmetric factorisations, from LAPACK under the `lapack` feature and from
//! nalgebra without it.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayRef2, ArrayView2, Axis};

use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::numeric::vector::{add_scaled, dot};

/// The widest matrix that is factored, a cubic job.
pub(crate) const MAX_ORDER: u64 = 4096;
/// The rows of a matrix product that a thread takes at a time.
const BAND_ROWS: usize = 96;
/// About how many multiply-adds a matrix product does in the time that a pass over rows does one.
const PRODUCT_SPEED: usize = 4;

#[cfg(feature = "lapack")]
mod backend {
    use ndarray::Array2;
    use ndarray_linalg::{Cholesky, EigValsh, UPLO};

    pub fn cholesky(matrix: &Array2<f64>) -> Option<Array2<f64>> {
        matrix.cholesky(UPLO::Lower).ok()
    }

    pub fn eigenvalues(matrix: &Array2<f64>) -> Option<Vec<f64>> {
        matrix.eigvalsh(UPLO::Lower).ok().map(|values| values.to_vec())
    }
}

#[cfg(not(feature = "lapack"))]
mod backend {
    use nalgebra::DMatrix;
    use ndarray::Array2;

    fn convert(matrix: &Array2<f64>) -> DMatrix<f64> {
        DMatrix::from_row_iterator(matrix.nrows(), matrix.ncols(), matrix.iter().copied())
    }

    pub fn cholesky(matrix: &Array2<f64>) -> Option<Array2<f64>> {
        let lower = convert(matrix).cholesky()?.unpack();
        Some(Array2::from_shape_fn(matrix.dim(), |index| lower[index]))
    }

    pub fn eigenvalues(matrix: &Array2<f64>) -> Option<Vec<f64>> {
        Some(convert(matrix).symmetric_eigenvalues().as_slice().to_vec())
    }
}

/// The least and the greatest eigenvalue of a symmetric matrix, if it is finite.
pub(crate) fn eigenvalue_range(matrix: &Array2<f64>) -> Option<(f64, f64)> {
    let size = matrix.iter().fold(f64::MIN_POSITIVE, |size, value| size.max(value.abs()));
    // On a matrix of low rank, nalgebra reduces what is left until it underflows, and returns NaN.
    // Adding the identity gives it full rank, and keeps every pivot away from zero.
    let shifted = matrix / size + Array2::<f64>::eye(matrix.nrows());
    let is_finite = |value: &f64| value.is_finite();
    let values = shifted.iter().all(is_finite).then(|| backend::eigenvalues(&shifted))??;
    let least = values.iter().copied().reduce(f64::min)?;
    let greatest = values.iter().copied().reduce(f64::max)?;
    values.iter().all(is_finite).then_some(((least - 1.0) * size, (greatest - 1.0) * size))
}

/// The rows of a symmetric matrix's Cholesky factor, of which row `i` has `i + 1` entries.
pub(crate) fn cholesky_rows(matrix: &Array2<f64>) -> Option<Vec<Vec<f64>>> {
    let lower =
        matrix.iter().all(|value| value.is_finite()).then(|| backend::cholesky(matrix))??;
    Some((0..lower.nrows()).map(|i| (0..=i).map(|j| lower[(i, j)]).collect()).collect())
}

/// `a·b` in standard layout, with the rows of `a` shared among threads.
pub(crate) fn product(a: ArrayView2<'_, f64>, b: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut product = Array2::zeros((a.nrows(), b.ncols()));
    let bands = a
        .axis_chunks_iter(Axis(0), BAND_ROWS)
        .zip(product.axis_chunks_iter_mut(Axis(0), BAND_ROWS));
    parallel::map(bands, a.len() * b.ncols() / PRODUCT_SPEED, |(a, mut product)| {
        general_mat_mul(1.0, &a, &b, 0.0, &mut product);
    });
    product
}

/// The lower triangular `L` of a positive definite matrix `L·Lᵀ`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cholesky {
    /// Row `i` has `i + 1` entries.
    rows: Vec<Vec<f64>>,
    /// A bound on the relative error of the length of a product with, or a solve by, the factor.
    pub rounding_error: f64,
}

impl Cholesky {
    /// Checks and factors a user's matrix.
    pub fn new<F: Float>(matrix: &ArrayRef2<F>) -> Result<Self> {
        let epsilon = F::epsilon().widen();
        Self::check_shape(matrix.dim())?;
        Self::of_square(&matrix.mapv(F::widen), epsilon.sqrt(), 4.0 * epsilon)
    }

    /// Accepts whatever [`new`](Self::new) does from `f32` or from `f64`.
    #[cfg(feature = "serde")]
    pub fn of_either_precision(matrix: &Array2<f64>) -> Result<Self> {
        Self::check_shape(matrix.dim())?;
        Self::of_square(matrix, f64::from(f32::EPSILON).sqrt(), 4.0 * f64::EPSILON)
    }

    fn check_shape((order, columns): (usize, usize)) -> Result<()> {
        if order == 0 || columns == 0 {
            return Err(Error::Empty { rows: order, columns });
        }
        check::size("columns in a square matrix", order, columns)?;
        check::limit("rows in the matrix", &[order], MAX_ORDER)
    }

    /// The two limits apply to the matrix scaled to a unit diagonal.
    fn of_square(matrix: &Array2<f64>, max_asymmetry: f64, least_eigenvalue: f64) -> Result<Self> {
        let refuse = |problem: String| Error::Matrix { problem };
        if let Some(((row, column), _)) =
            matrix.indexed_iter().find(|(_, value)| !value.is_finite())
        {
            return Err(Error::NotFinite {
                input: "the matrix",
                row: Some(row),
                column: Some(column),
            });
        }
        if let Some(row) = matrix.diag().iter().position(|&value| value < f64::MIN_POSITIVE) {
            return Err(refuse(format!("is not positive definite: see its diagonal at row {row}")));
        }
        // With a unit diagonal, the tests below do not depend on the features' units.
        let roots = matrix.diag().mapv(f64::sqrt);
        let unit =
            Array2::from_shape_fn(matrix.dim(), |(i, j)| matrix[(i, j)] / roots[i] / roots[j]);
        let skewed = |&((i, j), value): &(_, &f64)| (value - unit[(j, i)]).abs() > max_asymmetry;
        if let Some(((row, column), _)) = unit.indexed_iter().find(skewed) {
            return Err(refuse(format!("is not symmetric at row {row}, column {column}")));
        }
        let unit = (&unit + &unit.t()) / 2.0;

        // Backward errors of order d·u in each entry move a quadratic form by d²·u/λ at most.
        let least = eigenvalue_range(&unit).map_or(f64::NEG_INFINITY, |(least, _)| least);
        let rounding_error = 4.0 * (roots.len() as f64 + 2.0).powi(2) * f64::EPSILON / least;
        let lower =
            (least > least_eigenvalue && rounding_error < 0.01).then(|| backend::cholesky(&unit));
        let lower = lower.flatten().ok_or_else(|| {
            refuse(format!(
                "is singular or indefinite: scaled to a unit diagonal, its least eigenvalue is {least:.1e}"
            ))
        })?;
        let row = |i: usize| (0..=i).map(|j| roots[i] * lower[(i, j)]).collect();
        Ok(Self { rows: (0..roots.len()).map(row).collect(), rounding_error })
    }

    pub fn order(&self) -> usize {
        self.rows.len()
    }

    /// `(L·Lᵀ)⁻¹`
    pub fn inverse(&self) -> Array2<f64> {
        let root = invert_lower(&self.rows);
        product(root.t(), root.view())
    }

    /// `L·v`
    pub fn times(&self, v: &[f64]) -> Vec<f64> {
        self.rows.iter().map(|row| dot(row, v)).collect()
    }

    /// `Lᵀ·v`
    pub fn transpose_times(&self, v: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.order()];
        for (row, &factor) in self.rows.iter().zip(v) {
            add_scaled(&mut product, factor, row);
        }
        product
    }

    /// `L⁻¹·v`
    pub fn solve(&self, v: &[f64]) -> Vec<f64> {
        solve_lower(&self.rows, v)
    }

    /// `L⁻ᵀ·v`
    pub fn transpose_solve(&self, v: &[f64]) -> Vec<f64> {
        solve_lower_transposed(&self.rows, v)
    }
}

/// `L⁻¹·v`, where row `i` of `L` has `i + 1` entries.
pub(crate) fn solve_lower(rows: &[Vec<f64>], v: &[f64]) -> Vec<f64> {
    let mut solution = Vec::with_capacity(v.len());
    for (i, (row, value)) in rows.iter().zip(v).enumerate() {
        solution.push((value - dot(row, &solution)) / row[i]);
    }
    solution
}

/// `L⁻¹`, where row `i` of `L` has `i + 1` entries.
pub(crate) fn invert_lower(rows: &[Vec<f64>]) -> Array2<f64> {
    // Column `j` is zero above the diagonal, so only the entries from there on are solved for.
    let column = |j: usize| {
        let mut solution = Vec::with_capacity(rows.len() - j);
        for (i, row) in rows.iter().enumerate().skip(j) {
            solution.push((f64::from(i == j) - dot(&row[j..], &solution)) / row[i]);
        }
        solution
    };
    let columns = parallel::map(0..rows.len(), rows.len().pow(3) / 6, column);
    Array2::from_shape_fn((rows.len(), rows.len()), |(i, j)| {
        i.checked_sub(j).map_or(0.0, |below| columns[j][below])
    })
}

/// `L⁻ᵀ·v`, where row `i` of `L` has `i + 1` entries.
pub(crate) fn solve_lower_transposed(rows: &[Vec<f64>], v: &[f64]) -> Vec<f64> {
    let mut solution = v.to_vec();
    for (i, row) in rows.iter().enumerate().take(v.len()).rev() {
        solution[i] /= row[i];
        let known = solution[i];
        add_scaled(&mut solution[..i], -known, row);
    }
    solution
}

/// These hold either back end to closed forms.
#[cfg(test)]
mod tests {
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

    #[test]
    fn eigenvalues_match_those_of_the_second_difference_and_of_rank_one() {
        let order = 50;
        let entry = |(i, j): (usize, usize)| [2.0, -1.0, 0.0][i.abs_diff(j).min(2)];
        let (least, greatest) =
            eigenvalue_range(&Array2::from_shape_fn((order, order), entry)).unwrap();
        let spread = 2.0 * (std::f64::consts::PI / (order + 1) as f64).cos();
        assert_abs_diff_eq!(least, 2.0 - spread, epsilon = 1e-12);
        assert_abs_diff_eq!(greatest, 2.0 + spread, epsilon = 1e-12);

        let (least, greatest) = eigenvalue_range(&Array2::ones((order, order))).unwrap();
        assert_abs_diff_eq!(least, 0.0, epsilon = 1e-12);
        assert_abs_diff_eq!(greatest, order as f64, epsilon = 1e-12);
    }
}
