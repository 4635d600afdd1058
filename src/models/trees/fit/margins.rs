//! The margins, losses and gradients of the training rows during boosting, and the passes over all
//! rows that update them.
//!
//! A row's *gradient* here is the absolute derivative of its weighted loss with respect to its
//! margin. A rule *covers* the rows that meet all its conditions. That set of rows is not stored,
//! because recomputing it from the binned columns (one byte per value) is about as fast as reading
//! a bit set. Threads process fixed chunks of rows, and the chunks' sums are added in order, so
//! results do not depend on the number of threads.

use std::ops::Range;

use super::binned_rule::BinnedRule;
use crate::data::{NEGATIVE, POSITIVE, SampledRows, Targets, class_sign};
use crate::estimator::Monitor;
use crate::estimator::binning::{DesignMatrix, ScaledLoss, regularisation_unit};
use crate::numeric::{parallel, simd};

/// The number of rows in a chunk, chosen so that a chunk stays in the L1 cache while a batch of
/// rules is applied to it.
const CHUNK_ROWS: usize = 2048;
/// The time to evaluate one row's loss, in multiply-adds.
const LOSS_WORK: usize = 64;
/// Smaller gradients are set to 0, because arithmetic on subnormal numbers is slow.
const MIN_GRADIENT: f64 = 1e-20;

/// The state of a range of consecutive rows, all of one class.
struct MarginChunk {
    class: usize,
    rows: Range<usize>,
    /// The sample weights, scaled so that a typical row has a weight of about 1.
    weights: Vec<f32>,
    margins: Vec<f64>,
    /// Each row's gradient, which is never negative.
    gradients: Vec<f32>,
    /// The change in each row's score under the step that has been proposed but not yet applied.
    score_changes: Vec<f32>,
    total_gradient: f64,
    total_loss: f64,
}

/// Sums over the rows that one rule covers.
#[derive(Clone, Copy, Default)]
pub(super) struct CoverageSums {
    /// The sum of the gradients of each class.
    pub gradients: [f64; 2],
    /// The number of rows.
    pub count: usize,
}

/// The binned training rows, with each row's margin under attack for the current rules.
pub(super) struct BoosterMargins {
    pub design: DesignMatrix<'static>,
    chunks: Vec<MarginChunk>,
    monitor: Monitor,
}

impl BoosterMargins {
    /// Starts with all margins at 0. `targets` must be in the row order of `design`.
    pub fn new(design: DesignMatrix<'static>, targets: &Targets, monitor: Monitor) -> Self {
        let mut chunks = Vec::new();
        for (class, rows) in
            [(NEGATIVE, 0..design.n_negative), (POSITIVE, design.n_negative..design.n_rows)]
        {
            for start in rows.clone().step_by(CHUNK_ROWS) {
                let rows = start..rows.end.min(start + CHUNK_ROWS);
                let [weights, gradients, score_changes] =
                    std::array::from_fn(|_| vec![0.0; rows.len()]);
                let margins = vec![0.0; rows.len()];
                chunks.push(MarginChunk {
                    class,
                    rows,
                    weights,
                    margins,
                    gradients,
                    score_changes,
                    total_gradient: 0.0,
                    total_loss: 0.0,
                });
            }
        }
        let mut margins = Self { design, chunks, monitor };
        margins.set_weights(targets);
        margins
    }

    pub fn set_weights(&mut self, targets: &Targets) {
        let unit_weight = regularisation_unit(targets);
        self.map_chunks(LOSS_WORK, |chunk, _| {
            chunk.weights =
                chunk.rows.clone().map(|row| (targets.weight(row) / unit_weight) as f32).collect();
            chunk.update_losses();
        });
    }

    /// Every row's margin, in the row order of the design.
    pub fn iter(&self) -> impl Iterator<Item = f64> {
        self.chunks.iter().flat_map(|chunk| &chunk.margins).copied()
    }

    /// The weighted sum of the rows' losses, in which a typical row has a weight of about 1.
    pub fn total_loss(&self) -> f64 {
        self.chunks.iter().map(|chunk| chunk.total_loss).sum()
    }

    /// Draws at most about `count` rows with probabilities proportional to their gradients. The
    /// sample's weights give unbiased estimates of gradient sums.
    ///
    /// A row's probability is also capped at its gradient, which is usually well below 1. So even a
    /// table with fewer than `count` rows is subsampled, and different seeds give different rules.
    pub fn sample_rows(&self, count: f64, seed: u64) -> SampledRows {
        let total: f64 = self.chunks.iter().map(|chunk| chunk.total_gradient).sum();
        let draws_per_gradient = (count / total).min(1.0);
        let draw = |chunk: &MarginChunk| {
            SampledRows::stratified(
                chunk.rows.start,
                chunk.gradients.iter().map(|&gradient| (gradient.into(), draws_per_gradient)),
                seed,
            )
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
    /// `rules`, and updates the losses and gradients.
    pub fn apply_step(&mut self, step_size: f64, rules: &[BinnedRule], extra_changes: &[f64]) {
        self.map_chunks(LOSS_WORK, |chunk, design| {
            chunk.score_changes.iter_mut().for_each(|change| *change *= step_size as f32);
            chunk.add_score_changes(design, rules, extra_changes);
            let sign = class_sign(chunk.class);
            for (margin, &change) in chunk.margins.iter_mut().zip(&chunk.score_changes) {
                *margin += sign * f64::from(change);
            }
            chunk.update_losses();
        });
    }

    /// Runs `job` on every chunk in parallel, and returns the results in order.
    fn map_chunks<T: Send>(
        &mut self,
        work_per_row: usize,
        job: impl Fn(&mut MarginChunk, &DesignMatrix<'_>) -> T + Sync,
    ) -> Vec<T> {
        let (design, work) = (&self.design, work_per_row * self.design.n_rows);
        self.monitor.report_work(work);
        parallel::map(&mut self.chunks, work, |chunk| job(chunk, design))
    }
}

impl MarginChunk {
    fn update_losses(&mut self) {
        let [losses, derivatives] = ScaledLoss::HINGE.losses_and_derivatives(&self.margins);
        (self.total_gradient, self.total_loss) = (0.0, 0.0);
        for (row, (gradient, &weight)) in self.gradients.iter_mut().zip(&self.weights).enumerate() {
            let unrounded = -f64::from(weight) * derivatives[row];
            *gradient = if unrounded > MIN_GRADIENT { unrounded as f32 } else { 0.0 };
            self.total_gradient += unrounded;
            self.total_loss += f64::from(weight) * losses[row];
        }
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
