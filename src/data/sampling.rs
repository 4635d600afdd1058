//! Poisson sampling of weighted rows, with Horvitz–Thompson weights.

use super::targets::Targets;

/// A class gets at least this share of a sample, or all its rows.
const LEAST_CLASS_SHARE: f64 = 0.25;

/// Keeps a row with probability `|weight| / threshold`, and returns the weight that it then
/// carries, which leaves every weighted sum unbiased. A lower threshold keeps a superset of the
/// rows.
#[inline]
pub(crate) fn poisson_draw(row: usize, weight: f64, threshold: f64, seed: u64) -> Option<f64> {
    let uniform = (hash(hash(seed).wrapping_add(row as u64)) >> 32) as f64 / 2_f64.powi(32);
    (weight.abs() > uniform * threshold).then(|| weight.abs().max(threshold).copysign(weight))
}

/// One output of Steele, Lea and Flood's SplitMix64, for the state `key` steps from 0. No pattern
/// in the rows' order survives it.
#[inline]
fn hash(key: u64) -> u64 {
    let state = key.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_give_independent_samples() {
        let targets = Targets::unweighted((0..100_000).map(|row| (row % 2) as u16).collect(), 2);
        let samples = [0, 1, 2, 42].map(|seed| draw_rows(&targets, 10_000, seed).0);
        for (index, sample) in samples.iter().enumerate() {
            // The counts are binomial, and each range spans four deviations on either side.
            assert!((9_620..10_380).contains(&sample.len()));
            for other in &samples[..index] {
                let common = sample.iter().filter(|row| other.binary_search(row).is_ok()).count();
                assert!((874..1_126).contains(&common), "{common}");
            }
        }
        assert!(samples.iter().any(|sample| sample[0] != 0));
    }
}
