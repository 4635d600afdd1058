//! Initialisation of a piecewise-linear model, by k-means within each class. The model is trained
//! as a nearest-prototype classifier, and each k-means centre becomes one prototype.
//!
//! The initial centres are drawn by k-means++ (Arthur and Vassilvitskii, 2007), but several per
//! round. A few rounds of Lloyd's algorithm follow. Both run on a subsample of the class.

use ndarray::{Array2, Axis};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use super::points::F32Rows;
use super::prototypes::{Prototypes, nearest};
use super::space::TrainingSpace;
use crate::estimator::Task;
use crate::numeric::order::keep_smallest;
use crate::numeric::parallel;
use crate::numeric::simd::single::{row_mut, rows};

/// The number of rounds of Lloyd's algorithm.
const LLOYD_ROUNDS: usize = 3;
/// K-means samples this many rows of a class per centre, and at least `MIN_SAMPLE_ROWS`.
const ROWS_PER_CENTRE: usize = 32;
const MIN_SAMPLE_ROWS: usize = 512;
/// Each round of k-means++ draws `1 + n_drawn / BATCH_DIVISOR` centres, where `n_drawn` is the
/// number drawn so far.
const BATCH_DIVISOR: usize = 8;

/// The state of a prototype fit. K-means initialises it, and each run of stochastic gradient
/// descent continues from it.
#[derive(Clone)]
pub(super) struct PrototypeFit {
    pub prototypes: Prototypes,
    /// For every row of the table, including rows of zero weight, the index of the nearest k-means
    /// centre of its class.
    pub cluster_of_row: Vec<usize>,
    /// A robust standard deviation of the rows' initial distances from the decision boundary. The
    /// bandwidth of the loss and the step size are multiples of it. It is `None` until the first
    /// run of gradient descent measures it.
    pub margin_std: Option<f32>,
}

impl PrototypeFit {
    /// Initialises up to `count` prototypes for each class.
    pub fn k_means(task: &Task<'_>, space: &TrainingSpace, count: usize) -> Self {
        let Task { targets, options, monitor, .. } = task;
        let classes = targets.rows_by_class().into_iter().enumerate();
        let work = space.points.work().saturating_mul(count);
        let by_class = parallel::map(classes, work, |(class, mut sample)| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(options.seed() ^ class as u64);
            sample.shuffle(&mut rng);
            sample.truncate(MIN_SAMPLE_ROWS.max(ROWS_PER_CENTRE.saturating_mul(count)));
            let weights = sample.iter().map(|&row| targets.weight(row)).collect();
            let centres = ClassSample { task, points: &space.points, sample, weights }
                .centres(count, &mut rng);
            let members: Vec<usize> = targets.rows_of_class(class).collect();
            let assignments = nearest(&centres, &space.points, &members, monitor);
            (centres, members.into_iter().zip(assignments))
        });

        let (mut flat_centres, mut prototype_classes) = (Vec::new(), Vec::new());
        let mut cluster_of_row = vec![0; targets.n_rows()];
        for (class, (centres, members)) in by_class.into_iter().enumerate() {
            members.for_each(|(row, (cluster, _))| {
                cluster_of_row[row] = prototype_classes.len() + cluster
            });
            prototype_classes.resize(prototype_classes.len() + centres.nrows(), class);
            rows(&centres).for_each(|centre| flat_centres.extend_from_slice(centre));
        }
        let centres =
            Array2::from_shape_vec((prototype_classes.len(), space.n_columns()), flat_centres);
        let prototypes = Prototypes::new(centres.unwrap_or_default(), prototype_classes);
        Self { prototypes, cluster_of_row, margin_std: None }
    }
}

/// A subsample of the rows of one class, with their weights.
struct ClassSample<'a> {
    task: &'a Task<'a>,
    points: &'a F32Rows,
    sample: Vec<usize>,
    weights: Vec<f64>,
}

impl ClassSample<'_> {
    /// Returns up to `count` k-means centres, one in each row.
    fn centres(&self, count: usize, rng: &mut Xoshiro256PlusPlus) -> Array2<f32> {
        let mut centres = self.means(&self.assign_to_initial_centres(count, rng));
        for _ in (0..LLOYD_ROUNDS).take_while(|_| !self.task.monitor.is_interrupted()) {
            centres = self.means(&self.nearest(&centres));
        }
        centres
    }

    /// Draws initial centres by k-means++, several per round, so that one matrix product computes
    /// their distances. Returns, for each row, its nearest centre and half its squared distance
    /// from that centre.
    fn assign_to_initial_centres(
        &self,
        count: usize,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Vec<(usize, f32)> {
        let mut assignments = vec![(0, f32::MAX); self.sample.len()];
        let (count, mut n_drawn) = (count.min(assignments.len()), 0);
        while n_drawn < count && !self.task.monitor.is_interrupted() {
            // Weighted sampling without replacement: give each row the key `Exp(1) / rate`, and
            // keep the rows with the smallest keys.
            let random_key = |index: usize| {
                let rate = self.weights[index] * f64::from(assignments[index].1);
                (rng.sample::<f64, _>(Exp1) / rate, self.sample[index])
            };
            let mut drawn: Vec<_> = (0..assignments.len()).map(random_key).collect();
            keep_smallest(
                &mut drawn,
                (1 + n_drawn / BATCH_DIVISOR).min(count - n_drawn),
                |random_key| random_key.0,
            );
            let mut centres = Array2::zeros((drawn.len(), self.points.n_columns()));
            for (centre, &(_, row)) in drawn.iter().enumerate() {
                self.points.add_to(row_mut(&mut centres, centre), 1.0, row);
            }
            for (best, (centre, distance)) in assignments.iter_mut().zip(self.nearest(&centres)) {
                *best = if distance < best.1 { (n_drawn + centre, distance) } else { *best };
            }
            n_drawn += drawn.len();
        }
        assignments
    }

    fn nearest(&self, centres: &Array2<f32>) -> Vec<(usize, f32)> {
        nearest(centres, self.points, &self.sample, &self.task.monitor)
    }

    /// Returns the weighted mean of each non-empty cluster. `assignments` holds each row's cluster,
    /// and a distance that is not used.
    fn means(&self, assignments: &[(usize, f32)]) -> Array2<f32> {
        let n_clusters = assignments.iter().fold(0, |count, &(cluster, _)| count.max(cluster + 1));
        let mut cluster_weights = vec![0.0; n_clusters];
        assignments
            .iter()
            .zip(&self.weights)
            .for_each(|(&(cluster, _), weight)| cluster_weights[cluster] += weight);
        let mut means = Array2::zeros((n_clusters, self.points.n_columns()));
        for ((&(cluster, _), weight), &row) in
            assignments.iter().zip(&self.weights).zip(&self.sample)
        {
            self.points.add_to(
                row_mut(&mut means, cluster),
                (weight / cluster_weights[cluster]) as f32,
                row,
            );
        }
        means
            .select(Axis(0), &Vec::from_iter((0..n_clusters).filter(|&k| cluster_weights[k] > 0.0)))
    }
}
