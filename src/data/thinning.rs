//! Unbiased subsamples of weighted rows.

/// 2⁶⁴ over the golden ratio. Its multiples spread evenly along any arithmetic run of rows, so a
/// table that is sorted, or that repeats a pattern, is sampled fairly.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// Keeps a row with probability `|weight| / threshold`, and returns the weight that it then
/// carries, which leaves every weighted sum unbiased. A lower threshold keeps a superset of the
/// rows.
#[inline]
pub(crate) fn thin(row: usize, weight: f64, threshold: f64, seed: u64) -> Option<f64> {
    let draw = (GOLDEN.wrapping_mul(row as u64).wrapping_add(seed) >> 32) as f64 / 2_f64.powi(32);
    (weight.abs() > draw * threshold).then(|| weight.abs().max(threshold).copysign(weight))
}

impl super::Targets {
    /// About `count` rows with their new weights. A rare class gets a quarter of the draws, or all
    /// its rows.
    pub fn draw(&self, count: usize, seed: u64) -> (Vec<usize>, Vec<f64>) {
        let thresholds = self.shares.map(|share| {
            if count >= self.len() { 0.0 } else { (4.0 * share).min(1.0) / count as f64 }
        });
        let keep = |(row, &positive): (usize, &bool)| {
            Some((row, thin(row, self.weight(row), thresholds[usize::from(positive)], seed)?))
        };
        self.positive.iter().enumerate().filter_map(keep).unzip()
    }
}
