//! Unbiased samples of weighted rows.

use super::targets::Targets;
use crate::numeric::parallel;

/// A class gets at least this part of an equal share of a sample, or all its rows.
const LEAST_PART: f64 = 0.5;

/// The rows that a thread samples at a time.
const CHUNK_ROWS: usize = 1 << 13;

/// Some rows, with Horvitz–Thompson weights, which leave every weighted sum unbiased.
#[derive(Default)]
pub(crate) struct Drawn {
    pub rows: Vec<usize>,
    pub weights: Vec<f64>,
}

impl Drawn {
    /// Stratified sampling. `offers` gives a weight and a rate for each row from `first_row` on,
    /// and the row is drawn with probability `|weight|·rate`, or for certain if that is 1 or more.
    ///
    /// The probabilities are laid end to end, and one random point falls in each unit interval.
    /// So every stretch of the table gets its share, whatever the rows' order, and randomness costs
    /// time only for the rows that are drawn.
    #[inline(always)]
    pub fn stratified(
        first_row: usize,
        offers: impl Iterator<Item = (f64, f64)>,
        seed: u64,
    ) -> Self {
        let stream = hash(hash(seed).wrapping_add(first_row as u64));
        let point_in = |interval: u64| interval as f64 + uniform(stream.wrapping_add(interval));
        let mut drawn = Self::default();
        let mut interval = 0;
        let mut point = point_in(interval);
        let mut covered = 0.0;
        let mut offers = (first_row..).zip(offers);
        while let Some((row, weight, probability)) = next_drawn(&mut offers, &mut covered, point) {
            if probability >= 1.0 {
                drawn.push(row, weight);
                continue;
            }
            // A row that straddles two intervals may hold the points of both, and counts twice.
            let mut hits = 0.0;
            while covered > point {
                hits += 1.0;
                interval += 1;
                point = point_in(interval);
            }
            drawn.push(row, hits * weight / probability);
        }
        drawn
    }

    pub fn concatenate(chunks: Vec<Self>) -> Self {
        let rows = chunks.iter().flat_map(|chunk| &chunk.rows).copied().collect();
        Self { rows, weights: chunks.into_iter().flat_map(|chunk| chunk.weights).collect() }
    }

    fn push(&mut self, row: usize, weight: f64) {
        self.rows.push(row);
        self.weights.push(weight);
    }
}

/// The next row that is certain or takes `covered` past the `point`, with its weight and
/// probability. Beside the caller's calls, the running sum would not stay in a register.
#[inline(never)]
fn next_drawn(
    offers: &mut impl Iterator<Item = (usize, (f64, f64))>,
    covered: &mut f64,
    point: f64,
) -> Option<(usize, f64, f64)> {
    offers.find_map(|(row, (weight, rate))| {
        let probability = (weight.abs() * rate).max(0.0);
        let is_certain = probability >= 1.0;
        *covered += if is_certain { 0.0 } else { probability };
        (is_certain || *covered > point).then_some((row, weight, probability))
    })
}

fn uniform(key: u64) -> f64 {
    (hash(key) >> 11) as f64 / 2_f64.powi(53)
}

/// One output of Steele, Lea and Flood's SplitMix64, for the state `key` places from 0.
pub(super) fn hash(key: u64) -> u64 {
    let state = key.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

/// About `count` rows.
pub(crate) fn draw_rows(targets: &Targets, count: usize, seed: u64) -> Drawn {
    let least_share = LEAST_PART / targets.n_classes() as f64;
    let rate = |&share: &f64| match count >= targets.n_rows() {
        true => f64::INFINITY,
        false => count as f64 / (share / least_share).min(1.0),
    };
    let rates: Vec<f64> = targets.class_shares.iter().map(rate).collect();
    let n_rows = targets.n_rows();
    let chunks = parallel::map((0..n_rows).step_by(CHUNK_ROWS), 2 * n_rows, |first_row| {
        let rows = first_row..n_rows.min(first_row + CHUNK_ROWS);
        let mut weights = vec![0.0; rows.len()];
        targets.write_weights(rows.clone(), &mut weights);
        let rates = targets.classes[rows].iter().map(|&class| rates[usize::from(class)]);
        Drawn::stratified(first_row, weights.into_iter().zip(rates), seed)
    });
    Drawn::concatenate(chunks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_give_independent_samples() {
        let targets = Targets::unweighted((0..100_000).map(|row| (row % 2) as u16).collect(), 2);
        let samples = [0, 1, 2, 42].map(|seed| draw_rows(&targets, 10_000, seed).rows);
        for (index, sample) in samples.iter().enumerate() {
            assert!(sample.len().abs_diff(10_000) <= 10);
            for other in &samples[..index] {
                // The count is binomial, and the range spans four deviations on either side.
                let common = sample.iter().filter(|row| other.binary_search(row).is_ok()).count();
                assert!((880..1_120).contains(&common), "{common}");
            }
        }
        assert!(samples.iter().any(|sample| sample[0] != 0));
    }

    #[test]
    fn each_row_keeps_its_weight_on_average() {
        let weights = [0.1, -0.7, 0.0, 0.9, 3.0, 0.35, -0.6, 0.05];
        let mut means = [0.0; 8];
        for seed in 0..40_000 {
            let drawn = Drawn::stratified(0, weights.into_iter().map(|weight| (weight, 1.0)), seed);
            for (row, weight) in drawn.rows.into_iter().zip(drawn.weights) {
                means[row] += weight / 40_000.0;
            }
        }
        approx::assert_abs_diff_eq!(means[..], weights[..], epsilon = 0.01);
    }
}
