//! Sampling of mini-batches for training a nearest-prototype classifier. Rows are drawn in
//! proportion to their weights, and noise is added to them.
//!
//! The noise has the covariance of the row's own k-means cluster, up to a factor. This is a
//! smoothed bootstrap: the loss is taken over a kernel density estimate of each class. A model with
//! many prototypes overfits that estimate less than it would overfit the rows themselves.
//!
//! The covariance of the whole class would blur clusters that are much tighter than their class.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::weighted::WeightedAliasIndex;

use super::gradient::MiniBatch;
use super::points::F32Rows;
use crate::data::Targets;
use crate::numeric::simd;

/// The noise added to a row is `NOISE_SCALE·n^(−1/5)` times the difference of two random rows of
/// its cluster. `n` is the effective number of rows, and the exponent is from Silverman's rule.
const NOISE_SCALE: f64 = 1.4;

pub(super) struct BatchSampler<'a> {
    points: &'a F32Rows,
    targets: &'a Targets,
    /// The rows with non-zero weight.
    rows: Vec<usize>,
    /// Draws an index into `rows`, in proportion to the row's weight. `None` if the weights are
    /// invalid, in which case the first row is always drawn.
    row_distribution: Option<WeightedAliasIndex<f64>>,
    cluster_of_row: &'a [usize],
    rows_by_cluster: Vec<Vec<usize>>,
    noise_factor: f32,
}

impl<'a> BatchSampler<'a> {
    pub fn new(points: &'a F32Rows, targets: &'a Targets, cluster_of_row: &'a [usize]) -> Self {
        let rows = targets.rows_by_class().concat();
        let row_distribution =
            WeightedAliasIndex::new(rows.iter().map(|&row| targets.weight(row)).collect());
        let mut rows_by_cluster =
            vec![Vec::new(); cluster_of_row.iter().max().map_or(0, |last| last + 1)];
        rows.iter().for_each(|&row| rows_by_cluster[cluster_of_row[row]].push(row));
        let noise_factor = (NOISE_SCALE * libm::pow(targets.effective_size, -0.2)) as f32;
        Self {
            points,
            targets,
            rows,
            row_distribution: row_distribution.ok(),
            cluster_of_row,
            rows_by_cluster,
            noise_factor,
        }
    }

    /// Replaces the rows of `batch` with newly drawn noisy rows.
    pub fn fill(&self, batch: &mut MiniBatch, rng: &mut Xoshiro256PlusPlus) {
        batch.points.clear();
        simd::vectorised(
            #[inline(always)]
            || {
                for class in &mut batch.classes {
                    let row = self.rows
                        [self.row_distribution.as_ref().map_or(0, |dist| rng.sample(dist))];
                    let cluster = &self.rows_by_cluster[self.cluster_of_row[row]];
                    let mut random_member = || cluster[rng.random_range(0..cluster.len())];
                    let terms = [
                        (random_member(), self.noise_factor),
                        (random_member(), -self.noise_factor),
                        (row, 1.0),
                    ];
                    batch.points.push_sum(self.points, &terms);
                    *class = self.targets.class(row);
                }
            },
        );
    }
}
