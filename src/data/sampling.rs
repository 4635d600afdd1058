//! Subsampling of weighted rows, with probability proportional to weight.
//!
//! The method is stratified sampling along the cumulative inclusion probabilities, as in the
//! stratified resampling of particle filters. Sampled rows get Horvitz–Thompson (inverse
//! probability) weights, so weighted sums over the sample are unbiased.

use super::targets::Targets;
use crate::numeric::parallel;

/// Rare classes are oversampled. Each of `k` classes gets at least `MIN_FRACTION_OF_BALANCED / k`
/// of the sample, or all its rows if it has too few.
const MIN_FRACTION_OF_BALANCED: f64 = 0.5;

/// The number of rows that a thread samples from at a time.
const CHUNK_ROWS: usize = 1 << 13;

/// The indices of sampled rows, with weights that make weighted sums over them unbiased.
#[derive(Default)]
pub(crate) struct SampledRows {
    pub rows: Vec<usize>,
    pub weights: Vec<f64>,
}

impl SampledRows {
    /// Draws a stratified sample. `candidates` yields `(weight, rate)` for consecutive rows
    /// starting at `first_row`, where `rate` is the number of draws per unit of weight. So a row's
    /// inclusion probability is `min(|weight|·rate, 1)`.
    ///
    /// Rows with probability 1 are always included. The other rows are laid end to end on a line,
    /// each as a segment whose length is its probability. One random point is placed in each unit
    /// interval of the line, and a row is drawn if its segment contains a point. So every part of
    /// the table is represented proportionally, whatever the row order, and only one random number
    /// is needed per drawn row.
    #[inline(always)]
    pub fn stratified(
        first_row: usize,
        candidates: impl Iterator<Item = (f64, f64)>,
        seed: u64,
    ) -> Self {
        let chunk_seed = splitmix64(splitmix64(seed).wrapping_add(first_row as u64));
        let point_in = |interval: u64| interval as f64 + uniform(chunk_seed.wrapping_add(interval));
        let mut drawn = Self::default();
        let mut interval = 0;
        let mut point = point_in(interval);
        let mut cumulative = 0.0;
        let mut candidates = (first_row..).zip(candidates);
        while let Some((row, weight, probability)) =
            next_sampled(&mut candidates, &mut cumulative, point)
        {
            if probability >= 1.0 {
                drawn.push(row, weight);
                continue;
            }
            // A segment that straddles two intervals may contain the point of each. Its row then
            // counts twice.
            let mut n_points = 0.0;
            while cumulative > point {
                n_points += 1.0;
                interval += 1;
                point = point_in(interval);
            }
            drawn.push(row, n_points * weight / probability);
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

/// Advances to the next row that has probability at least 1 or raises the `cumulative` probability
/// above `point`, and returns `(row, weight, probability)`.
///
/// This loop is a separate function so that the running sum stays in a register, which the function
/// calls in the caller's loop would prevent.
#[inline(never)]
fn next_sampled(
    candidates: &mut impl Iterator<Item = (usize, (f64, f64))>,
    cumulative: &mut f64,
    point: f64,
) -> Option<(usize, f64, f64)> {
    candidates.find_map(|(row, (weight, rate))| {
        // A zero weight times an infinite rate is NaN, which `max` turns into 0.
        let probability = (weight.abs() * rate).max(0.0);
        let is_certain = probability >= 1.0;
        *cumulative += if is_certain { 0.0 } else { probability };
        (is_certain || *cumulative > point).then_some((row, weight, probability))
    })
}

/// A pseudo-random number in `[0, 1)`, determined by `key`.
fn uniform(key: u64) -> f64 {
    // The top 53 bits fill the mantissa of an `f64`.
    (splitmix64(key) >> 11) as f64 / 2_f64.powi(53)
}

/// Output number `key` of the SplitMix64 generator (Steele, Lea and Flood) with seed 0. It also
/// serves as a 64-bit hash of `key`.
pub(super) fn splitmix64(key: u64) -> u64 {
    let state = key.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

/// Samples about `count` rows with probability proportional to their weight, oversampling rare
/// classes. If `count` is at least the number of rows, every row of positive weight is returned.
pub(crate) fn draw_rows(targets: &Targets, count: usize, seed: u64) -> SampledRows {
    let min_fraction = MIN_FRACTION_OF_BALANCED / targets.n_classes() as f64;
    // The weights sum to 1, so `count` draws per unit of weight give about `count` rows. The rate
    // is raised for a class whose `fraction` of the weight is below `min_fraction`.
    let rate = |&fraction: &f64| match count >= targets.n_rows() {
        true => f64::INFINITY,
        false => count as f64 / (fraction / min_fraction).min(1.0),
    };
    let rates: Vec<f64> = targets.class_fractions.iter().map(rate).collect();
    let n_rows = targets.n_rows();
    let chunks = parallel::map((0..n_rows).step_by(CHUNK_ROWS), 2 * n_rows, |first_row| {
        let rows = first_row..n_rows.min(first_row + CHUNK_ROWS);
        let mut weights = vec![0.0; rows.len()];
        targets.write_weights(rows.clone(), &mut weights);
        let rates = targets.classes[rows].iter().map(|&class| rates[usize::from(class)]);
        SampledRows::stratified(first_row, weights.into_iter().zip(rates), seed)
    });
    SampledRows::concatenate(chunks)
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
                // Two independent 10% samples share about 1,000 rows, with a standard deviation
                // of 30. The range allows four standard deviations.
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
            let drawn =
                SampledRows::stratified(0, weights.into_iter().map(|weight| (weight, 1.0)), seed);
            for (row, weight) in drawn.rows.into_iter().zip(drawn.weights) {
                means[row] += weight / 40_000.0;
            }
        }
        approx::assert_abs_diff_eq!(means[..], weights[..], epsilon = 0.01);
    }
}
