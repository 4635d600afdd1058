//! Finds outlying rows that would *mask* (hide) a near linear dependence between columns.
//!
//! For example, an end time is nearly equal to a start time, except in the few rows where a
//! placeholder stands for a missing time. Collinearity detection excludes such rows from its
//! regressions.

use crate::data::Targets;
use crate::numeric::order::{median, nth_smallest};
use crate::numeric::vector::dot;

/// A row is excluded if a standardised value exceeds this in magnitude.
const EXTREME_VALUE: f64 = 6.0;
/// If [`EXTREME_VALUE`] would keep less than this fraction of the rows, a higher limit is used.
const MIN_FRACTION_KEPT: f64 = 0.8;
/// Outliers are sought only if the regression fits a typical row well: the median absolute residual
/// must be below this fraction of the column's median absolute deviation from its mean.
const MAX_RESIDUAL_RATIO: f64 = 0.3;
/// A row is an outlier if its residual is more than this many times the median absolute residual.
const OUTLIER_RESIDUAL_FACTOR: f64 = 5.0;
/// Outliers mask a dependence if they account for more than this fraction of the residual variance.
const OUTLIER_VARIANCE_FRACTION: f64 = 0.75;

/// Returns `targets` with zero weight on the rows that have an extreme value in a continuous
/// column. A placeholder far outside a column's range would distort every regression on that
/// column.
pub(super) fn without_extreme_rows(
    rows: &[Vec<f64>],
    is_continuous: &[bool],
    targets: &Targets,
) -> Targets {
    let largest_magnitude = |row: &Vec<f64>| {
        row.iter()
            .zip(is_continuous)
            .filter(|&(_, &continuous)| continuous)
            .map(|(z, _)| z.abs())
            .fold(0.0, f64::max)
    };
    let magnitudes: Vec<f64> = rows.iter().map(largest_magnitude).collect();
    let quantile = nth_smallest(
        &mut magnitudes.clone(),
        (MIN_FRACTION_KEPT * magnitudes.len() as f64) as usize,
    );
    let limit = quantile.map_or(EXTREME_VALUE, |size| size.max(EXTREME_VALUE));
    targets.reweighted(|row| f64::from(magnitudes[row] <= limit))
}

/// Returns the outlying rows, if any, without which the regression of one column on others would be
/// nearly exact. For each row, `residuals` holds the regression's residual, and `deviations` holds
/// the regressed column's deviation from its mean. Both are already multiplied by the square roots
/// of the rows' weights.
pub(super) fn masking_rows(residuals: &[f64], deviations: &[f64], targets: &Targets) -> Vec<usize> {
    let rows = (0..residuals.len()).filter(|&row| targets.weight(row) > 0.0);
    let unweighted = |values: &[f64], row: usize| values[row].abs() / targets.weight(row).sqrt();
    let median_unweighted = |values: &[f64]| {
        median(&mut rows.clone().map(|row| unweighted(values, row)).collect::<Vec<_>>())
            .unwrap_or(0.0)
    };
    let median_residual = median_unweighted(residuals);
    if median_residual >= MAX_RESIDUAL_RATIO * median_unweighted(deviations) {
        return Vec::new();
    }
    let outliers: Vec<usize> = rows
        .clone()
        .filter(|&row| unweighted(residuals, row) > OUTLIER_RESIDUAL_FACTOR * median_residual)
        .collect();
    let sum_of_squares: f64 = outliers.iter().map(|&row| residuals[row].powi(2)).sum();
    if sum_of_squares > OUTLIER_VARIANCE_FRACTION * dot(residuals, residuals) {
        outliers
    } else {
        Vec::new()
    }
}
