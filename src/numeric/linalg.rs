//! Dense linear algebra: parallel matrix products, and a checked Cholesky factorisation of a user's
//! covariance or precision matrix.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayRef2, ArrayView2, Axis};

use crate::error::{Error, Result, check};
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::numeric::symmetric::{cholesky_rows, eigenvalue_range};
use crate::numeric::triangular::{invert_lower, solve_lower, solve_lower_transposed};
use crate::numeric::vector::{add_scaled, dot, scale};

/// The maximum order (number of rows) of a matrix to factorise, because the cost is cubic.
pub(crate) const MAX_ORDER: u64 = 4096;
/// The number of rows of a matrix product that a thread computes at a time.
const ROWS_PER_JOB: usize = 96;
/// A multiply-add is about this many times faster in a matrix product than in a pass over a data
/// table. `parallel` assumes the speed of such a pass, so a product's cost is divided by this.
const PRODUCT_SPEEDUP: usize = 4;
/// A matrix is rejected as nearly singular if `Cholesky::rounding_error` would reach this value.
const MAX_ROUNDING_ERROR: f64 = 0.01;

/// The matrix product `a·b` in row-major layout. The rows of `a` are divided among threads.
pub(crate) fn product(a: ArrayView2<'_, f64>, b: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut product = Array2::zeros((a.nrows(), b.ncols()));
    let row_chunks = a
        .axis_chunks_iter(Axis(0), ROWS_PER_JOB)
        .zip(product.axis_chunks_iter_mut(Axis(0), ROWS_PER_JOB));
    parallel::map(row_chunks, a.len() * b.ncols() / PRODUCT_SPEEDUP, |(a, mut product)| {
        general_mat_mul(1.0, &a, &b, 0.0, &mut product);
    });
    product
}

/// `target += factor·source`. Callers share this function because each use of ndarray's operators
/// compiles a separate loop for every memory layout.
pub(crate) fn add_matrix(target: &mut ArrayRef2<f64>, factor: f64, source: &ArrayRef2<f64>) {
    target.scaled_add(factor, source);
}

pub(crate) fn add_to_diagonal(matrix: &mut Array2<f64>, values: impl IntoIterator<Item = f64>) {
    values.into_iter().enumerate().for_each(|(index, value)| matrix[(index, index)] += value);
}

/// A row-major copy of `matrix`, with row `i` multiplied by `factors[i]`.
pub(crate) fn scaled_rows(matrix: ArrayView2<'_, f64>, factors: &[f64]) -> Array2<f64> {
    let mut scaled = matrix.as_standard_layout().into_owned();
    for (row, &factor) in scaled.outer_iter_mut().zip(factors) {
        scale(row.into_slice().unwrap_or_default(), factor);
    }
    scaled
}

/// The Cholesky factor of a positive definite matrix: the lower triangular `L` such that the matrix
/// equals `L·Lᵀ`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cholesky {
    /// The rows of `L`. Row `i` has `i + 1` entries.
    rows: Vec<Vec<f64>>,
    /// A bound on the relative error in the Euclidean norm of a vector that was computed by
    /// multiplying or solving with `L`.
    pub rounding_error: f64,
}

impl Cholesky {
    /// Checks that `matrix` is symmetric and positive definite to the precision of `F`, and
    /// factorises it.
    pub fn new<F: Float>(matrix: &ArrayRef2<F>) -> Result<Self> {
        let epsilon = F::epsilon().widen();
        Self::check_shape(matrix.dim())?;
        Self::from_square(&matrix.mapv(F::widen), epsilon.sqrt(), 4.0 * epsilon)
    }

    /// Like [`new`](Self::new), for a saved matrix whose original float type is unknown. The
    /// tolerances accept any matrix that `new` accepts as `f32` or as `f64`.
    #[cfg(feature = "serde")]
    pub fn from_unknown_float_type(matrix: &Array2<f64>) -> Result<Self> {
        Self::check_shape(matrix.dim())?;
        Self::from_square(matrix, f64::from(f32::EPSILON).sqrt(), 4.0 * f64::EPSILON)
    }

    fn check_shape((order, columns): (usize, usize)) -> Result<()> {
        if order == 0 || columns == 0 {
            return Err(Error::Empty { rows: order, columns });
        }
        check::size("columns in a square matrix", order, columns)?;
        check::limit("rows in the matrix", &[order], MAX_ORDER)
    }

    /// Checks and factorises a square matrix. After the matrix is scaled to a unit diagonal, its
    /// asymmetry must be at most `max_asymmetry`, and every eigenvalue must exceed
    /// `eigenvalue_tolerance`.
    fn from_square(
        matrix: &Array2<f64>,
        max_asymmetry: f64,
        eigenvalue_tolerance: f64,
    ) -> Result<Self> {
        let invalid = |problem: String| Error::Matrix { problem };
        check::finite_matrix("the matrix", matrix)?;
        if let Some(row) = matrix.diag().iter().position(|&value| value < f64::MIN_POSITIVE) {
            return Err(invalid(format!(
                "is not positive definite: its diagonal at row {row} is negative, zero or too small"
            )));
        }
        // With a unit diagonal, the tests below do not depend on the features' units.
        let sqrt_diagonal: Vec<f64> =
            (0..matrix.nrows()).map(|row| matrix[(row, row)].sqrt()).collect();
        let mut scaled = Array2::zeros(matrix.dim());
        for (row, column) in (0..sqrt_diagonal.len())
            .flat_map(|row| (row..sqrt_diagonal.len()).map(move |column| (row, column)))
        {
            let [upper, lower] = [(row, column), (column, row)]
                .map(|cell| matrix[cell] / sqrt_diagonal[row] / sqrt_diagonal[column]);
            if (upper - lower).abs() > max_asymmetry {
                return Err(invalid(format!("is not symmetric at row {row}, column {column}")));
            }
            scaled[(row, column)] = (upper + lower) / 2.0;
            scaled[(column, row)] = scaled[(row, column)];
        }

        // The factorisation has a backward error of order d·u per entry, where d is the order and u
        // is the unit roundoff. This changes a quadratic form by a relative amount of order d²·u/λ
        // at most, where λ is the smallest eigenvalue.
        let smallest_eigenvalue = eigenvalue_range(&scaled)
            .map_or(f64::NEG_INFINITY, |(smallest_eigenvalue, _)| smallest_eigenvalue);
        let rounding_error =
            4.0 * (sqrt_diagonal.len() as f64 + 2.0).powi(2) * f64::EPSILON / smallest_eigenvalue;
        let is_well_conditioned =
            smallest_eigenvalue > eigenvalue_tolerance && rounding_error < MAX_ROUNDING_ERROR;
        let factor = is_well_conditioned.then(|| cholesky_rows(&scaled)).flatten();
        let mut rows = factor.ok_or_else(|| {
            invalid(format!(
                "is singular or indefinite: scaled to a unit diagonal, its smallest eigenvalue is {smallest_eigenvalue:.1e}"
            ))
        })?;
        // Undo the scaling to a unit diagonal.
        rows.iter_mut().zip(&sqrt_diagonal).for_each(|(row, &root)| scale(row, root));
        Ok(Self { rows, rounding_error })
    }

    /// The number of rows of the matrix.
    pub fn order(&self) -> usize {
        self.rows.len()
    }

    /// `(L·Lᵀ)⁻¹`
    pub fn inverse(&self) -> Array2<f64> {
        let inverse_factor = invert_lower(&self.rows);
        product(inverse_factor.t(), inverse_factor.view())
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
