//! The few rows that break a dependence, as one with a placeholder for a missing time does.

use crate::data::Targets;
use crate::numeric::order::{median, nth_least};
use crate::numeric::vector::dot;

/// Rows with a standardised value past this are left out, while this share of the rows remains.
const EXTREME_VALUE: f64 = 6.0;
const LEAST_SHARE_KEPT: f64 = 0.8;
/// Some rows hide a dependence if the typical residual is under this share of the typical
/// deviation, while theirs are this many times larger and hold this share of the variance.
const HIDDEN_DEVIATION: f64 = 0.3;
const EXCEPTIONAL_RESIDUAL: f64 = 5.0;
const EXCEPTIONAL_VARIANCE: f64 = 0.75;

/// A placeholder far outside a continuous column's range would bend every regression on it.
pub(super) fn without_extreme_rows(
    rows: &[Vec<f64>],
    is_continuous: &[bool],
    targets: &Targets,
) -> Targets {
    let largest = |row: &Vec<f64>| {
        row.iter()
            .zip(is_continuous)
            .filter(|&(_, &is)| is)
            .map(|(z, _)| z.abs())
            .fold(0.0, f64::max)
    };
    let sizes: Vec<f64> = rows.iter().map(largest).collect();
    let kept_anyway =
        nth_least(&mut sizes.clone(), (LEAST_SHARE_KEPT * sizes.len() as f64) as usize);
    let limit = kept_anyway.map_or(EXTREME_VALUE, |size| size.max(EXTREME_VALUE));
    targets.reweighted(|row| f64::from(sizes[row] <= limit))
}

/// The rows, if any, without which a regression would be nearly exact. Both slices are multiplied
/// by the roots of the rows' weights.
pub(super) fn hiding_rows(residuals: &[f64], deviations: &[f64], targets: &Targets) -> Vec<usize> {
    let rows = (0..residuals.len()).filter(|&row| targets.weight(row) > 0.0);
    let size = |values: &[f64], row: usize| values[row].abs() / targets.weight(row).sqrt();
    let typical = |values: &[f64]| {
        median(&mut rows.clone().map(|row| size(values, row)).collect::<Vec<_>>()).unwrap_or(0.0)
    };
    let typical_residual = typical(residuals);
    if typical_residual >= HIDDEN_DEVIATION * typical(deviations) {
        return Vec::new();
    }
    let found: Vec<usize> = rows
        .clone()
        .filter(|&row| size(residuals, row) > EXCEPTIONAL_RESIDUAL * typical_residual)
        .collect();
    let variance: f64 = found.iter().map(|&row| residuals[row].powi(2)).sum();
    if variance > EXCEPTIONAL_VARIANCE * dot(residuals, residuals) { found } else { Vec::new() }
}
