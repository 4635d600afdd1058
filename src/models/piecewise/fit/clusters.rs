//! K-means within each class, which is where prototypes start.

use ndarray::{Array2, Axis};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use super::points::Points;
use super::prototypes::{Prototypes, nearest};
use super::space::Space;
use crate::estimator::Task;
use crate::numeric::order::keep_least;
use crate::numeric::parallel;
use crate::numeric::simd::single::{row_mut, rows};

/// Lloyd's algorithm runs so many rounds, on so many rows for each centre but no fewer than the
/// last.
const LLOYD_ROUNDS: usize = 3;
const ROWS_PER_CENTRE: usize = 32;
const LEAST_ROWS: usize = 512;
/// Each round of seeding adds a centre, and one more for so many that there are.
const SEEDING_PACE: usize = 8;

/// A descent's start, and what it takes from the clusters.
#[derive(Clone)]
pub(super) struct Start {
    pub prototypes: Prototypes,
    /// For each row of the table, whatever its weight, the nearest of its class's first centres.
    pub cluster_of_row: Vec<usize>,
    /// The unit of a descent's bandwidth and steps, once one has measured it.
    pub spread: Option<f32>,
}

impl Start {
    /// Up to `count` centres for each class.
    pub fn k_means(task: &Task<'_>, space: &Space, count: usize) -> Self {
        let Task { targets, options, monitor, .. } = task;
        let classes = targets.rows_by_class().into_iter().enumerate();
        let work = space.points.work().saturating_mul(count);
        let by_class = parallel::map(classes, work, |(class, mut sample)| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(options.seed() ^ class as u64);
            sample.shuffle(&mut rng);
            sample.truncate(LEAST_ROWS.max(ROWS_PER_CENTRE.saturating_mul(count)));
            let weights = sample.iter().map(|&row| targets.weight(row)).collect();
            let centres =
                Class { task, points: &space.points, sample, weights }.centres(count, &mut rng);
            let members: Vec<usize> = targets.rows_of(class).collect();
            let found = nearest(&centres, &space.points, &members, monitor);
            (centres, members.into_iter().zip(found))
        });

        let (mut all, mut owners) = (Vec::new(), Vec::new());
        let mut cluster_of_row = vec![0; targets.n_rows()];
        for (class, (centres, members)) in by_class.into_iter().enumerate() {
            members.for_each(|(row, (cluster, _))| cluster_of_row[row] = owners.len() + cluster);
            owners.resize(owners.len() + centres.nrows(), class);
            rows(&centres).for_each(|centre| all.extend_from_slice(centre));
        }
        let centres = Array2::from_shape_vec((owners.len(), space.n_columns()), all);
        let prototypes = Prototypes::new(centres.unwrap_or_default(), owners);
        Self { prototypes, cluster_of_row, spread: None }
    }
}

/// Some rows of one class.
struct Class<'a> {
    task: &'a Task<'a>,
    points: &'a Points,
    sample: Vec<usize>,
    weights: Vec<f64>,
}

impl Class<'_> {
    fn centres(&self, count: usize, rng: &mut Xoshiro256PlusPlus) -> Array2<f32> {
        let mut centres = self.means(&self.seed(count, rng));
        for _ in (0..LLOYD_ROUNDS).take_while(|_| !self.task.monitor.is_interrupted()) {
            centres = self.means(&self.nearest(&centres));
        }
        centres
    }

    /// K-means++, with several seeds in a round so that a matrix product finds their distances.
    /// Returns each row's nearest seed, and half the square of its distance.
    fn seed(&self, count: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<(usize, f32)> {
        let mut found = vec![(0, f32::MAX); self.sample.len()];
        let (count, mut n_seeds) = (count.min(found.len()), 0);
        while n_seeds < count && !self.task.monitor.is_interrupted() {
            // The first to ring of some exponential clocks are a draw without replacement.
            let clock = |place: usize| {
                let rate = self.weights[place] * f64::from(found[place].1);
                (rng.sample::<f64, _>(Exp1) / rate, self.sample[place])
            };
            let mut drawn: Vec<_> = (0..found.len()).map(clock).collect();
            keep_least(&mut drawn, (1 + n_seeds / SEEDING_PACE).min(count - n_seeds), |clock| {
                clock.0
            });
            let mut seeds = Array2::zeros((drawn.len(), self.points.n_columns()));
            for (seed, &(_, row)) in drawn.iter().enumerate() {
                self.points.add_to(row_mut(&mut seeds, seed), 1.0, row);
            }
            for (old, (seed, square)) in found.iter_mut().zip(self.nearest(&seeds)) {
                *old = if square < old.1 { (n_seeds + seed, square) } else { *old };
            }
            n_seeds += drawn.len();
        }
        found
    }

    fn nearest(&self, centres: &Array2<f32>) -> Vec<(usize, f32)> {
        nearest(centres, self.points, &self.sample, &self.task.monitor)
    }

    /// The weighted mean of each cluster that has a row.
    fn means(&self, clusters: &[(usize, f32)]) -> Array2<f32> {
        let n_clusters = clusters.iter().fold(0, |count, &(cluster, _)| count.max(cluster + 1));
        let mut totals = vec![0.0; n_clusters];
        clusters
            .iter()
            .zip(&self.weights)
            .for_each(|(&(cluster, _), weight)| totals[cluster] += weight);
        let mut means = Array2::zeros((n_clusters, self.points.n_columns()));
        for ((&(cluster, _), weight), &row) in clusters.iter().zip(&self.weights).zip(&self.sample)
        {
            self.points.add_to(
                row_mut(&mut means, cluster),
                (weight / totals[cluster]) as f32,
                row,
            );
        }
        means.select(Axis(0), &Vec::from_iter((0..n_clusters).filter(|&k| totals[k] > 0.0)))
    }
}
