//! Forward and back substitution with a lower triangular matrix `L`. The matrix is stored as a list
//! of `rows`, where row `i` has `i + 1` entries.

use ndarray::Array2;

use super::parallel;
use super::vector::{add_scaled, dot};

/// `L⁻¹·v`
pub(crate) fn solve_lower(rows: &[Vec<f64>], v: &[f64]) -> Vec<f64> {
    let mut solution = Vec::with_capacity(v.len());
    for (i, (row, value)) in rows.iter().zip(v).enumerate() {
        solution.push((value - dot(row, &solution)) / row[i]);
    }
    solution
}

/// `L⁻¹`
pub(crate) fn invert_lower(rows: &[Vec<f64>]) -> Array2<f64> {
    // Column `j` of the inverse is zero above the diagonal, so only rows `j..` are solved for.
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

/// `L⁻ᵀ·v`
pub(crate) fn solve_lower_transposed(rows: &[Vec<f64>], v: &[f64]) -> Vec<f64> {
    let mut solution = v.to_vec();
    for (i, row) in rows.iter().enumerate().take(v.len()).rev() {
        solution[i] /= row[i];
        let known = solution[i];
        add_scaled(&mut solution[..i], -known, row);
    }
    solution
}
