//! Incremental QR factorisation by modified Gram–Schmidt, with L2 regularisation. Adding a column
//! regresses it on the earlier columns, which reveals collinearity.
//!
//! For a matrix `A` and a diagonal matrix `D` of L2 penalties, it computes the upper triangular `R`
//! with `AᵀA + D = RᵀR`. It never forms `AᵀA`, which would square the condition number. So it can
//! distinguish columns that agree to twelve digits, whereas Cholesky factorisation fails at seven.

use super::simd;
use super::triangular::{solve_lower, solve_lower_transposed};
use super::vector::{add_scaled, dot, inlined, scale};

/// The QR factorisation of `A` stacked on `√D`, to which columns are added one at a time.
#[derive(Default)]
pub(crate) struct IncrementalQr {
    /// The orthonormal columns of `Q`.
    basis: Vec<StackedColumn>,
    /// The columns of `R`. Column `j` has `j + 1` entries.
    r_columns: Vec<Vec<f64>>,
}

/// A column of the stacked matrix, in two parts.
struct StackedColumn {
    /// The entries in the rows of `A`.
    data: Vec<f64>,
    /// The entries in the rows of `√D`.
    l2: Vec<f64>,
}

/// The squared norm of the residual after a column is regressed on the earlier columns, in two
/// parts.
pub(crate) struct SquaredResidual {
    /// The part from the rows of `A`: the sum of squared errors.
    pub data: f64,
    /// The part from the rows of `√D`: the L2 penalty.
    pub l2: f64,
}

impl IncrementalQr {
    /// Appends the column `data` to `A` and its L2 `penalty` to `D`, and returns the new
    /// column's squared residual. `data` must be at least as long as every earlier column. Shorter
    /// columns are treated as padded with zeros.
    pub fn push(&mut self, mut data: Vec<f64>, penalty: f64) -> SquaredResidual {
        let mut l2 = vec![0.0; self.basis.len()];
        l2.push(penalty.sqrt());
        let mut coordinates = Vec::with_capacity(l2.len());
        simd::vectorised(
            #[inline(always)]
            || {
                for earlier in &self.basis {
                    let coordinate =
                        inlined::dot(&earlier.data, &data) + inlined::dot(&earlier.l2, &l2);
                    inlined::add_scaled(&mut data, -coordinate, &earlier.data);
                    inlined::add_scaled(&mut l2, -coordinate, &earlier.l2);
                    coordinates.push(coordinate);
                }
            },
        );
        let residual = SquaredResidual { data: dot(&data, &data), l2: dot(&l2, &l2) };
        let length = (residual.data + residual.l2).max(f64::MIN_POSITIVE).sqrt();
        scale(&mut data, length.recip());
        scale(&mut l2, length.recip());
        coordinates.push(length);
        self.basis.push(StackedColumn { data, l2 });
        self.r_columns.push(coordinates);
        residual
    }

    /// `(AᵀA + D)⁻¹·v`
    pub fn solve(&self, v: &[f64]) -> Vec<f64> {
        // The columns of `R` are the rows of the lower triangular `Rᵀ`.
        solve_lower_transposed(&self.r_columns, &solve_lower(&self.r_columns, v))
    }

    /// The coefficients `c` such that `A·c` is the residual of the last column. The last
    /// coefficient is 1.
    pub fn last_residual_coefficients(&self) -> Vec<f64> {
        // Solve `R·c = (0, …, 0, r)`, where `r` is the last diagonal entry of `R`.
        let mut target = vec![0.0; self.r_columns.len()];
        if let Some((last, column)) = target.last_mut().zip(self.r_columns.last()) {
            *last = column[column.len() - 1];
        }
        solve_lower_transposed(&self.r_columns, &target)
    }

    /// The last column's residual in each row of `A`, up to a common factor.
    pub fn last_residuals(&self) -> &[f64] {
        self.basis.last().map_or(&[], |column| &column.data)
    }

    /// The columns of `R`, without their trailing zeros.
    pub fn into_r_columns(self) -> Vec<Vec<f64>> {
        self.r_columns
    }
}

/// `AᵀA·v`, given the `columns` of `A`. Trailing zeros may be omitted from a column, provided that
/// the lengths do not decrease.
pub(crate) fn gram_product(columns: &[impl AsRef<[f64]>], v: &[f64]) -> Vec<f64> {
    let mut a_times_v = vec![0.0; columns.last().map_or(0, |column| column.as_ref().len())];
    for (column, &factor) in columns.iter().zip(v) {
        add_scaled(&mut a_times_v, factor, column.as_ref());
    }
    columns.iter().map(|column| dot(column.as_ref(), &a_times_v)).collect()
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn it_solves_the_regularised_normal_equations() {
        let mut qr = IncrementalQr::default();
        qr.push(vec![1.0, 2.0], 1.0);
        qr.push(vec![3.0, 0.0, 1.0], 2.0);
        // The matrix is [[6, 3], [3, 12]].
        assert_relative_eq!(*qr.solve(&[0.0, -21.0]), [1.0, -2.0], max_relative = 1e-14);
    }

    #[test]
    fn it_resolves_columns_that_agree_to_twelve_digits() {
        let gap = 2_f64.powi(-40);
        let mut qr = IncrementalQr::default();
        qr.push(vec![1.0, 1.0], 0.0);
        let residual = qr.push(vec![1.0 + gap, 1.0 - gap], 0.0);
        assert_relative_eq!(residual.data, 2.0 * gap * gap, max_relative = 1e-3, epsilon = 0.0);
        assert_relative_eq!(*qr.last_residual_coefficients(), [-1.0, 1.0], max_relative = 1e-14);
    }
}
