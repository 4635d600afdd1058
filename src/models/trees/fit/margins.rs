//! The margins and gradients of the training rows during boosting, and the passes over all
//! rows that update them.
//!
//! A row's *gradient* here is the absolute derivative of its weighted loss with respect to its
//! margin. A rule *covers* the rows that meet all its conditions. That set of rows is not stored,
//! because recomputing it from the binned columns (one byte per value) is about as fast as reading
//! a bit set. Threads process fixed chunks of rows, and the chunks' sums are added in order, so
//! results do not depend on the number of threads.

use std::ops::Range;

use super::binned_rule::{BinnedEnsemble, BinnedRule, CHUNK_ROWS, row_chunks};
use super::loss::RampLoss;
use crate::data::{SampledRows, Targets, class_sign};
use crate::estimator::Monitor;
use crate::estimator::binning::{DesignMatrix, regularisation_unit};
use crate::numeric::{parallel, simd};

/// The time to evaluate one row's loss, in multiply-adds.
const LOSS_WORK: usize = 32;
/// A row's probability of being sampled is at most `MAX_PROBABILITY`, and at most
/// `MAX_DRAWS_PER_GRADIENT` times its gradient. So even a small table is subsampled, and different
/// samples give different rules.
const MAX_PROBABILITY: f64 = 0.7;
const MAX_DRAWS_PER_GRADIENT: f64 = 8.0;

/// The state of a range of consecutive rows, all of one class.
struct MarginChunk {
    class: usize,
    rows: Range<usize>,
    /// The sample weights, scaled so that a typical row has a weight of about 1.
    weights: Vec<f32>,
    margins: Vec<f32>,
    /// Each row's gradient, which is never negative.
    gradients: Vec<f32>,
    /// The change in each row's score under the step that has been proposed but not yet applied.
    score_changes: Vec<f32>,
    total_gradient: f64,
}

/// Sums over the rows that one rule covers.
#[derive(Clone, Copy, Default)]
pub(super) struct CoverageSums {
    /// The sum of the gradients of each class.
    pub gradients: [f64; 2],
    /// The number of rows.
    pub count: usize,
}

/// Each binned training row's margin under attack, for the current rules.
pub(super) struct BoosterMargins<'a> {
    pub design: &'a DesignMatrix<'a>,
    chunks: Vec<MarginChunk>,
    monitor: Monitor,
}

impl<'a> BoosterMargins<'a> {
    /// Starts with the margins of `ensemble`. `targets` must be in the row order of `design`.
    pub fn new(
        design: &'a DesignMatrix<'a>,
        targets: &Targets,
        ensemble: &BinnedEnsemble,
        loss: RampLoss,
        monitor: Monitor,
    ) -> Self {
        let (scores, unit_weight) =
            (ensemble.scores(design, &monitor), regularisation_unit(targets));
        let new_chunk = |(class, rows): (usize, Range<usize>)| {
            let weight =
                |row| (loss.class_weight(class) * targets.weight(row) / unit_weight) as f32;
            let mut chunk = MarginChunk {
                class,
                weights: rows.clone().map(weight).collect(),
                margins: rows.clone().map(|row| (class_sign(class) * scores[row]) as f32).collect(),
                gradients: vec![0.0; rows.len()],
                score_changes: vec![0.0; rows.len()],
                total_gradient: 0.0,
                rows,
            };
            chunk.update_gradients(loss.after_rounds(ensemble.rounds));
            chunk
        };
        Self { design, chunks: row_chunks(design).map(new_chunk).collect(), monitor }
    }

    /// Every row's margin, in the row order of the design.
    pub fn iter(&self) -> impl Iterator<Item = f32> {
        self.chunks.iter().flat_map(|chunk| &chunk.margins).copied()
    }

    /// Every row's gradient, in the row order of the design.
    pub fn gradients(&self) -> impl Iterator<Item = f32> {
        self.chunks.iter().flat_map(|chunk| &chunk.gradients).copied()
    }

    /// The weighted mean of the rows' losses.
    pub fn mean_loss(&self, loss: RampLoss) -> f64 {
        let (mut total, mut total_weight) = (0.0, 0.0);
        for chunk in &self.chunks {
            for (value, &weight) in loss.values(&chunk.margins).iter().zip(&chunk.weights) {
                total += value * f64::from(weight);
                total_weight += f64::from(weight);
            }
        }
        total / total_weight
    }

    pub fn total_gradient(&self) -> f64 {
        self.chunks.iter().map(|chunk| chunk.total_gradient).sum()
    }

    /// Draws at most about `count` rows with probabilities proportional to their gradients. The
    /// sample's weights give unbiased estimates of gradient sums.
    pub fn sample_rows(&self, count: f64, seed: u64) -> SampledRows {
        let draws_per_gradient = (count / self.total_gradient()).min(MAX_DRAWS_PER_GRADIENT);
        let with_rate = |&gradient: &f32| {
            (gradient.into(), draws_per_gradient.min(MAX_PROBABILITY / f64::from(gradient)))
        };
        let draw = |chunk: &MarginChunk| {
            SampledRows::stratified(chunk.rows.start, chunk.gradients.iter().map(with_rate), seed)
        };
        SampledRows::concatenate(self.chunks.iter().map(draw).collect())
    }

    /// For each of `rules`, the sums over the rows that it covers.
    pub fn coverage_sums(&mut self, rules: &[BinnedRule]) -> Vec<CoverageSums> {
        let mut sums = vec![CoverageSums::default(); rules.len()];
        let parts = self.map_chunks(rules.len(), |chunk, design| {
            (chunk.class, chunk.coverage_sums(design, rules))
        });
        for (class, part) in parts {
            for (sums, (gradient, count)) in sums.iter_mut().zip(part) {
                sums.gradients[class] += f64::from(gradient);
                sums.count += count as usize;
            }
        }
        sums
    }

    /// Computes and stores how `changes` to the coefficients of `rules` would change each row's
    /// score. Returns `Σ gradient · (score change)²` over the rows, from which the caller estimates
    /// the second derivative along the step.
    pub fn propose_step(&mut self, rules: &[BinnedRule], changes: &[f64]) -> f64 {
        let parts = self.map_chunks(rules.len(), |chunk, design| {
            chunk.score_changes.fill(0.0);
            chunk.add_score_changes(design, rules, changes);
            let squares: Vec<f32> =
                chunk.score_changes.iter().map(|change| change * change).collect();
            f64::from(simd::single::dot(&squares, &chunk.gradients))
        });
        parts.iter().sum()
    }

    /// Applies `step_size` times the proposed step, plus `extra_changes` to the coefficients of
    /// `rules`, and updates the gradients of `loss`.
    pub fn apply_step(
        &mut self,
        step_size: f64,
        rules: &[BinnedRule],
        extra_changes: &[f64],
        loss: RampLoss,
    ) {
        self.map_chunks(LOSS_WORK, |chunk, design| {
            chunk.score_changes.iter_mut().for_each(|change| *change *= step_size as f32);
            chunk.add_score_changes(design, rules, extra_changes);
            let sign = class_sign(chunk.class) as f32;
            for (margin, &change) in chunk.margins.iter_mut().zip(&chunk.score_changes) {
                *margin += sign * change;
            }
            chunk.update_gradients(loss);
        });
    }

    /// Runs `job` on every chunk in parallel, and returns the results in order.
    fn map_chunks<T: Send>(
        &mut self,
        work_per_row: usize,
        job: impl Fn(&mut MarginChunk, &DesignMatrix<'_>) -> T + Sync,
    ) -> Vec<T> {
        let (design, work) = (self.design, work_per_row * self.design.n_rows);
        self.monitor.report_work(work);
        parallel::map(&mut self.chunks, work, |chunk| job(chunk, design))
    }
}

impl MarginChunk {
    fn update_gradients(&mut self, loss: RampLoss) {
        loss.write_gradients(&self.margins, &self.weights, &mut self.gradients);
        self.total_gradient = simd::sum_masked(&self.gradients, &[-1; CHUNK_ROWS]).into();
    }

    /// For each rule, the gradient sum and the number of the rows that it covers in this chunk.
    fn coverage_sums(&self, design: &DesignMatrix<'_>, rules: &[BinnedRule]) -> Vec<(f32, u16)> {
        let (mut sums, mut mask) = (vec![(0.0, 0); rules.len()], vec![0; self.rows.len()]);
        simd::vectorised(
            #[inline(always)]
            || {
                for (sums, rule) in sums.iter_mut().zip(rules) {
                    rule.write_mask(design, self.class, &self.rows, &mut mask);
                    // The mask is −1 for a covered row and otherwise 0, so subtracting it counts
                    // the rows.
                    let count =
                        mask.iter().fold(0_u16, |count, &flag| count.wrapping_sub(flag as u16));
                    *sums = (simd::sum_masked(&self.gradients, &mask), count);
                }
            },
        );
        sums
    }

    /// Adds to `score_changes` the effect of changing each rule's coefficient by its entry in
    /// `changes`.
    fn add_score_changes(
        &mut self,
        design: &DesignMatrix<'_>,
        rules: &[BinnedRule],
        changes: &[f64],
    ) {
        let mut mask = vec![0; self.rows.len()];
        simd::vectorised(
            #[inline(always)]
            || {
                for (rule, &change) in rules.iter().zip(changes) {
                    if change != 0.0 {
                        rule.write_mask(design, self.class, &self.rows, &mut mask);
                        simd::add_masked(
                            &mut self.score_changes,
                            &mask,
                            (rule.sign * change) as f32,
                        );
                    }
                }
            },
        );
    }
}
