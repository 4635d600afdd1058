//! Poisson sampling of weighted rows, with Horvitz–Thompson weights.

use super::targets::Targets;

/// 2⁶⁴ over the golden ratio. Its multiples spread evenly along any arithmetic run of rows, so a
/// table that is sorted, or that repeats a pattern, is sampled fairly.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
/// A class gets at least this share of a sample, or all its rows.
const LEAST_CLASS_SHARE: f64 = 0.25;

/// Keeps a row with probability `|weight| / threshold`, and returns the weight that it then
/// carries, which leaves every weighted sum unbiased. A lower threshold keeps a superset of the
/// rows.
#[inline]
pub(crate) fn poisson_draw(row: usize, weight: f64, threshold: f64, seed: u64) -> Option<f64> {
    let bits = GOLDEN.wrapping_mul(row as u64).wrapping_add(seed) >> 32;
    let uniform = bits as f64 / 2_f64.powi(32);
    (weight.abs() > uniform * threshold).then(|| weight.abs().max(threshold).copysign(weight))
}

/// About `count` rows, and their new weights.
pub(super) fn draw_rows(targets: &Targets, count: usize, seed: u64) -> (Vec<usize>, Vec<f64>) {
    let threshold = |&share: &f64| match count >= targets.n_rows() {
        true => 0.0,
        false => (share / LEAST_CLASS_SHARE).min(1.0) / count as f64,
    };
    let thresholds: Vec<f64> = targets.class_shares.iter().map(threshold).collect();
    let draw = |row: usize| {
        let weight = poisson_draw(row, targets.weight(row), thresholds[targets.class(row)], seed)?;
        Some((row, weight))
    };
    (0..targets.n_rows()).filter_map(draw).unzip()
}
