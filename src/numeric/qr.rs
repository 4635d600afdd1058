//! Ridge regression of each column on those before it, by modified Gram–Schmidt.
//!
//! It factors `AᵀA + D = RᵀR`, for a diagonal `D`, without forming `AᵀA`. So it resolves columns
//! that agree to twelve digits, where a Cholesky factorisation stops at seven.

use super::simd;
use super::triangular::{solve_lower, solve_lower_transposed};
use super::vector::{add_scaled, dot, inlined, scale};

/// The QR factorisation of `A` stacked on `√D`, to which columns are added one at a time.
#[derive(Default)]
pub(crate) struct GrowingQr {
    basis: Vec<StackedColumn>,
    /// The columns of `R`. Column `j` has `j + 1` entries.
    triangle: Vec<Vec<f64>>,
}

struct StackedColumn {
    data: Vec<f64>,
    ridge: Vec<f64>,
}

/// The two parts of a regression's squared residual.
pub(crate) struct Residual {
    pub data: f64,
    pub ridge: f64,
}

impl GrowingQr {
    /// Adds a column of `A`, no shorter than any before it, with its entry of `D`.
    pub fn push(&mut self, mut data: Vec<f64>, diagonal: f64) -> Residual {
        let mut ridge = vec![0.0; self.basis.len()];
        ridge.push(diagonal.sqrt());
        let mut coordinates = Vec::with_capacity(ridge.len());
        simd::vectorised(
            #[inline(always)]
            || {
                for earlier in &self.basis {
                    let coordinate =
                        inlined::dot(&earlier.data, &data) + inlined::dot(&earlier.ridge, &ridge);
                    inlined::add_scaled(&mut data, -coordinate, &earlier.data);
                    inlined::add_scaled(&mut ridge, -coordinate, &earlier.ridge);
                    coordinates.push(coordinate);
                }
            },
        );
        let residual = Residual { data: dot(&data, &data), ridge: dot(&ridge, &ridge) };
        let length = (residual.data + residual.ridge).max(f64::MIN_POSITIVE).sqrt();
        scale(&mut data, length.recip());
        scale(&mut ridge, length.recip());
        coordinates.push(length);
        self.basis.push(StackedColumn { data, ridge });
        self.triangle.push(coordinates);
        residual
    }

    /// `(AᵀA + D)⁻¹·v`
    pub fn solve(&self, v: &[f64]) -> Vec<f64> {
        solve_lower_transposed(&self.triangle, &solve_lower(&self.triangle, v))
    }

    /// The combination of the columns that is the last one's residual. Its last coefficient is 1.
    pub fn last_residual_coefficients(&self) -> Vec<f64> {
        let mut target = vec![0.0; self.triangle.len()];
        if let Some((last, column)) = target.last_mut().zip(self.triangle.last()) {
            *last = column[column.len() - 1];
        }
        solve_lower_transposed(&self.triangle, &target)
    }

    /// The last column's residual in each row of `A`, up to a common factor.
    pub fn last_residuals(&self) -> &[f64] {
        self.basis.last().map_or(&[], |column| &column.data)
    }

    /// The columns of `R`, less their trailing zeros.
    pub fn into_triangle(self) -> Vec<Vec<f64>> {
        self.triangle
    }
}

/// `AᵀA·v`, given the columns of `A`, less trailing zeros, by increasing length.
pub(crate) fn gram_product(columns: &[impl AsRef<[f64]>], v: &[f64]) -> Vec<f64> {
    let mut image = vec![0.0; columns.last().map_or(0, |column| column.as_ref().len())];
    for (column, &factor) in columns.iter().zip(v) {
        add_scaled(&mut image, factor, column.as_ref());
    }
    columns.iter().map(|column| dot(column.as_ref(), &image)).collect()
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn it_solves_the_ridge_normal_equations() {
        let mut qr = GrowingQr::default();
        qr.push(vec![1.0, 2.0], 1.0);
        qr.push(vec![3.0, 0.0, 1.0], 2.0);
        // The matrix is [[6, 3], [3, 12]].
        assert_relative_eq!(*qr.solve(&[0.0, -21.0]), [1.0, -2.0], max_relative = 1e-14);
    }

    #[test]
    fn it_resolves_columns_that_agree_to_twelve_digits() {
        let gap = 2_f64.powi(-40);
        let mut qr = GrowingQr::default();
        qr.push(vec![1.0, 1.0], 0.0);
        let residual = qr.push(vec![1.0 + gap, 1.0 - gap], 0.0);
        assert_relative_eq!(residual.data, 2.0 * gap * gap, max_relative = 1e-3, epsilon = 0.0);
        assert_relative_eq!(*qr.last_residual_coefficients(), [-1.0, 1.0], max_relative = 1e-14);
    }
}
