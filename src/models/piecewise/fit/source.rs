//! Drawing rows by their weights, and blurring them.
//!
//! The noise has the shape of the row's own cluster. It makes the count that of a kernel estimate
//! of each class's density, which many prototypes cannot fit by chance as they could the rows.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::weighted::WeightedAliasIndex;

use super::contests::Batch;
use super::points::Points;
use crate::data::Targets;
use crate::numeric::simd;

/// A row's noise is the difference of two others of its cluster, times this and `n^(−1/5)`.
const NOISE: f64 = 1.4;

pub(super) struct Source<'a> {
    points: &'a Points,
    targets: &'a Targets,
    /// Those that have any weight, and a draw among their places.
    rows: Vec<usize>,
    by_weight: Option<WeightedAliasIndex<f64>>,
    cluster_of_row: &'a [usize],
    by_cluster: Vec<Vec<usize>>,
    noise: f32,
}

impl<'a> Source<'a> {
    pub fn new(points: &'a Points, targets: &'a Targets, cluster_of_row: &'a [usize]) -> Self {
        let rows = targets.rows_by_class().concat();
        let by_weight =
            WeightedAliasIndex::new(rows.iter().map(|&row| targets.weight(row)).collect());
        let mut by_cluster =
            vec![Vec::new(); cluster_of_row.iter().max().map_or(0, |last| last + 1)];
        rows.iter().for_each(|&row| by_cluster[cluster_of_row[row]].push(row));
        let noise = (NOISE * libm::pow(targets.effective_size, -0.2)) as f32;
        Self { points, targets, rows, by_weight: by_weight.ok(), cluster_of_row, by_cluster, noise }
    }

    /// Replaces the rows of a `batch`.
    pub fn fill(&self, batch: &mut Batch, rng: &mut Xoshiro256PlusPlus) {
        batch.points.clear();
        simd::vectorised(
            #[inline(always)]
            || {
                for class in &mut batch.classes {
                    let row = self.rows[self.by_weight.as_ref().map_or(0, |draw| rng.sample(draw))];
                    let others = &self.by_cluster[self.cluster_of_row[row]];
                    let mut other = || others[rng.random_range(0..others.len())];
                    let terms = [(other(), self.noise), (other(), -self.noise), (row, 1.0)];
                    batch.points.push_sum(self.points, &terms);
                    *class = self.targets.class(row);
                }
            },
        );
    }
}
