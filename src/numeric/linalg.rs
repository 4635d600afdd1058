//! Matrix products, and solves with a Cholesky factor.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayRef2, ArrayView2, Axis};

use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::numeric::symmetric::{cholesky_rows, eigenvalue_range};
use crate::numeric::triangular::{invert_lower, solve_lower, solve_lower_transposed};
use crate::numeric::vector::{add_scaled, dot, scale};

/// The widest matrix that is factored, a cubic job.
pub(crate) const MAX_ORDER: u64 = 4096;
/// The rows of a matrix product that a thread takes at a time.
const BAND_ROWS: usize = 96;
/// About how many multiply-adds a matrix product does in the time that a pass over rows does one.
const PRODUCT_SPEED: usize = 4;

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

/// `target += factor·source`. Each use of ndarray's own operators compiles a loop for every layout.
pub(crate) fn add_matrix(target: &mut ArrayRef2<f64>, factor: f64, source: &ArrayRef2<f64>) {
    target.scaled_add(factor, source);
}

pub(crate) fn add_to_diagonal(matrix: &mut Array2<f64>, values: impl IntoIterator<Item = f64>) {
    values.into_iter().enumerate().for_each(|(place, value)| matrix[(place, place)] += value);
}

/// Each row of `matrix` times its factor, in standard layout.
pub(crate) fn scaled_rows(matrix: ArrayView2<'_, f64>, factors: &[f64]) -> Array2<f64> {
    let mut scaled = matrix.as_standard_layout().into_owned();
    for (row, &factor) in scaled.outer_iter_mut().zip(factors) {
        scale(row.into_slice().unwrap_or_default(), factor);
    }
    scaled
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
        check::finite_matrix("the matrix", matrix)?;
        if let Some(row) = matrix.diag().iter().position(|&value| value < f64::MIN_POSITIVE) {
            return Err(refuse(format!("is not positive definite: see its diagonal at row {row}")));
        }
        // With a unit diagonal, the tests below do not depend on the features' units.
        let roots: Vec<f64> = (0..matrix.nrows()).map(|row| matrix[(row, row)].sqrt()).collect();
        let mut unit = Array2::zeros(matrix.dim());
        for (row, column) in
            (0..roots.len()).flat_map(|row| (row..roots.len()).map(move |column| (row, column)))
        {
            let [upper, lower] = [(row, column), (column, row)]
                .map(|cell| matrix[cell] / roots[row] / roots[column]);
            if (upper - lower).abs() > max_asymmetry {
                return Err(refuse(format!("is not symmetric at row {row}, column {column}")));
            }
            unit[(row, column)] = (upper + lower) / 2.0;
            unit[(column, row)] = unit[(row, column)];
        }

        // Backward errors of order d·u in each entry move a quadratic form by d²·u/λ at most.
        let least = eigenvalue_range(&unit).map_or(f64::NEG_INFINITY, |(least, _)| least);
        let rounding_error = 4.0 * (roots.len() as f64 + 2.0).powi(2) * f64::EPSILON / least;
        let lower =
            (least > least_eigenvalue && rounding_error < 0.01).then(|| cholesky_rows(&unit));
        let mut rows = lower.flatten().ok_or_else(|| {
            refuse(format!(
                "is singular or indefinite: scaled to a unit diagonal, its least eigenvalue is {least:.1e}"
            ))
        })?;
        rows.iter_mut().zip(&roots).for_each(|(row, &root)| scale(row, root));
        Ok(Self { rows, rounding_error })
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
