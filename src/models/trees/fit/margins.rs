//! The rows' margins, and the passes over them.
//!
//! No rule's rows are kept. Comparing a few bytes for each row finds them again about as quickly
//! as a bit set could be read. Threads share out fixed chunks of rows, whose sums are added in
//! order.

use std::ops::Range;

use super::binned_rule::BinnedRule;
use crate::data::{Drawn, NEGATIVE, POSITIVE, Targets, class_sign};
use crate::estimator::Monitor;
use crate::estimator::binning::{Design, Surrogate, row_weight};
use crate::numeric::{parallel, simd};

/// A chunk's values stay in the core's fastest cache while a batch of rules is applied to it.
const CHUNK_ROWS: usize = 2048;
/// What a row's loss costs, in multiply-adds.
const LOSS_WORK: usize = 64;
/// A lesser pull counts as 0, since sums of subnormal numbers are slow.
const LEAST_PULL: f64 = 1e-20;

/// Consecutive rows of one class.
struct Chunk {
    class: usize,
    rows: Range<usize>,
    /// In rows.
    weights: Vec<f32>,
    margins: Vec<f64>,
    /// How quickly each row's weighted loss falls as its margin grows.
    pulls: Vec<f32>,
    /// The change in the scores that is under way.
    changes: Vec<f32>,
    total_pull: f64,
    total_loss: f64,
}

/// What the rows for which a rule holds add up to.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    /// By class.
    pub pulls: [f64; 2],
    pub count: usize,
}

pub(super) struct Margins {
    pub design: Design<'static>,
    chunks: Vec<Chunk>,
    monitor: Monitor,
}

impl Margins {
    /// All are 0. The `targets` are in the order of the `design`.
    pub fn new(design: Design<'static>, targets: &Targets, monitor: Monitor) -> Self {
        let mut chunks = Vec::new();
        for (class, rows) in
            [(NEGATIVE, 0..design.n_negative), (POSITIVE, design.n_negative..design.n_rows)]
        {
            for start in rows.clone().step_by(CHUNK_ROWS) {
                let rows = start..rows.end.min(start + CHUNK_ROWS);
                let [weights, pulls, changes] = std::array::from_fn(|_| vec![0.0; rows.len()]);
                let margins = vec![0.0; rows.len()];
                chunks.push(Chunk {
                    class,
                    rows,
                    weights,
                    margins,
                    pulls,
                    changes,
                    total_pull: 0.0,
                    total_loss: 0.0,
                });
            }
        }
        let mut margins = Self { design, chunks, monitor };
        margins.set_weights(targets);
        margins
    }

    pub fn set_weights(&mut self, targets: &Targets) {
        let unit = row_weight(targets);
        self.pass(LOSS_WORK, |chunk, _| {
            chunk.weights =
                chunk.rows.clone().map(|row| (targets.weight(row) / unit) as f32).collect();
            chunk.update_losses();
        });
    }

    pub fn all(&self) -> impl Iterator<Item = f64> {
        self.chunks.iter().flat_map(|chunk| &chunk.margins).copied()
    }

    /// In rows.
    pub fn total_loss(&self) -> f64 {
        self.chunks.iter().map(|chunk| chunk.total_loss).sum()
    }

    /// At most about `count` rows, drawn by their pulls, with weights that stand for those. No row's
    /// chance is above its pull. So even a small table's samples differ, and give different rules.
    pub fn draw(&self, count: f64, seed: u64) -> Drawn {
        let total: f64 = self.chunks.iter().map(|chunk| chunk.total_pull).sum();
        let rate = (count / total).min(1.0);
        let draw = |chunk: &Chunk| {
            Drawn::stratified(
                chunk.rows.start,
                chunk.pulls.iter().map(|&pull| (pull.into(), rate)),
                seed,
            )
        };
        Drawn::concatenate(self.chunks.iter().map(draw).collect())
    }

    pub fn sums(&mut self, rules: &[BinnedRule]) -> Vec<Sums> {
        let mut sums = vec![Sums::default(); rules.len()];
        let parts =
            self.pass(rules.len(), |chunk, design| (chunk.class, chunk.sums(design, rules)));
        for (class, part) in parts {
            for (sums, (pull, count)) in sums.iter_mut().zip(part) {
                sums.pulls[class] += f64::from(pull);
                sums.count += count as usize;
            }
        }
        sums
    }

    /// Works out what some `changes` in the rules' heights do to each score, and returns the sum of
    /// its square times the row's pull.
    pub fn propose(&mut self, rules: &[BinnedRule], changes: &[f64]) -> f64 {
        let parts = self.pass(rules.len(), |chunk, design| {
            chunk.changes.fill(0.0);
            chunk.add(design, rules, changes);
            let squares: Vec<f32> = chunk.changes.iter().map(|change| change * change).collect();
            f64::from(simd::single::dot(&squares, &chunk.pulls))
        });
        parts.iter().sum()
    }

    /// Makes a `share` of the proposed change, and some `further` ones in the heights.
    pub fn accept(&mut self, share: f64, rules: &[BinnedRule], further: &[f64]) {
        self.pass(LOSS_WORK, |chunk, design| {
            chunk.changes.iter_mut().for_each(|change| *change *= share as f32);
            chunk.add(design, rules, further);
            let sign = class_sign(chunk.class);
            for (margin, &change) in chunk.margins.iter_mut().zip(&chunk.changes) {
                *margin += sign * f64::from(change);
            }
            chunk.update_losses();
        });
    }

    fn pass<T: Send>(
        &mut self,
        work_per_row: usize,
        job: impl Fn(&mut Chunk, &Design<'_>) -> T + Sync,
    ) -> Vec<T> {
        let (design, work) = (&self.design, work_per_row * self.design.n_rows);
        self.monitor.worked(work);
        parallel::map(&mut self.chunks, work, |chunk| job(chunk, design))
    }
}

impl Chunk {
    fn update_losses(&mut self) {
        let [losses, slopes] = Surrogate::HINGE.at(&self.margins);
        (self.total_pull, self.total_loss) = (0.0, 0.0);
        for (row, (pull, &weight)) in self.pulls.iter_mut().zip(&self.weights).enumerate() {
            let exact = -f64::from(weight) * slopes[row];
            *pull = if exact > LEAST_PULL { exact as f32 } else { 0.0 };
            self.total_pull += exact;
            self.total_loss += f64::from(weight) * losses[row];
        }
    }

    /// For each rule, the total pull and the number of the rows for which it holds.
    fn sums(&self, design: &Design<'_>, rules: &[BinnedRule]) -> Vec<(f32, u16)> {
        let (mut sums, mut mask) = (vec![(0.0, 0); rules.len()], vec![0; self.rows.len()]);
        simd::vectorised(
            #[inline(always)]
            || {
                for (sums, rule) in sums.iter_mut().zip(rules) {
                    rule.write_mask(design, self.class, &self.rows, &mut mask);
                    let count =
                        mask.iter().fold(0_u16, |count, &flag| count.wrapping_sub(flag as u16));
                    *sums = (simd::sum_masked(&self.pulls, &mask), count);
                }
            },
        );
        sums
    }

    fn add(&mut self, design: &Design<'_>, rules: &[BinnedRule], changes: &[f64]) {
        let mut mask = vec![0; self.rows.len()];
        simd::vectorised(
            #[inline(always)]
            || {
                for (rule, &change) in rules.iter().zip(changes) {
                    if change != 0.0 {
                        rule.write_mask(design, self.class, &self.rows, &mut mask);
                        simd::add_masked(&mut self.changes, &mask, (rule.sign * change) as f32);
                    }
                }
            },
        );
    }
}
