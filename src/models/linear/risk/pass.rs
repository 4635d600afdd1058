//! The fused pass: margins, losses, the gradient and each row's curvature from one reading of the
//! rows.

use std::ops::Range;

use crate::data::{BLOCK, Drawn, NEGATIVE, POSITIVE, RowBuffers, Sample};
use crate::estimator::is_error;
use crate::estimator::margin_penalty::{BySign, RangeCorrection};
use crate::numeric::vector::{add_scaled, sum_pairs};
use crate::numeric::{parallel, simd};
use crate::smoothing::Loss;

/// Margins are held within this, so that losses stay finite. A NaN from overflow counts as the
/// worst.
const MAX_MARGIN: f64 = 1e100;
/// Smaller derivatives count as zero. Subnormal ones would slow the sums down.
const LEAST_DERIVATIVE: f64 = 1e-25;

/// The margins of a sample's rows at one position.
pub(super) struct Margins<'a> {
    sample: &'a Sample<'a>,
    theta: &'a [f64],
    stored_weights: Vec<f64>,
    /// What each class adds to `y` times a stored row's score.
    class_offsets: [f64; 2],
    ranges: Option<&'a RangeCorrection>,
}

/// The mean loss and its partial derivatives, with each class's margin penalty taken as a variable
/// of its own.
#[derive(Default)]
pub(crate) struct Derivatives {
    pub loss: f64,
    /// The weight of the rows whose margin is not positive.
    pub error: f64,
    /// In each class's penalty.
    pub(super) in_penalties: [f64; 2],
    /// In `θ`.
    pub(super) in_weights: Vec<f64>,
    /// What ranges add to `in_weights`. Empty without ranges.
    pub(super) range_corrections: Vec<BySign>,
    /// See [`curvatures`](Self::curvatures).
    chunks_of_curvatures: Vec<Vec<f32>>,
    /// The sum of the curvatures' magnitudes.
    pub(super) total_curvature: f64,
}

impl Derivatives {
    /// In `β`.
    pub(super) fn in_intercept(&self) -> f64 {
        self.in_penalties[NEGATIVE] - self.in_penalties[POSITIVE]
    }

    /// The weighted mean of the loss's slope, in magnitude, at the rows' margins.
    pub fn mean_slope(&self) -> f64 {
        self.in_penalties[NEGATIVE].abs() + self.in_penalties[POSITIVE].abs()
    }

    /// Each row's weight times the second derivative of the loss at its margin.
    pub(super) fn curvatures(&self) -> impl Iterator<Item = f64> {
        self.chunks_of_curvatures.iter().flatten().map(|&curvature| f64::from(curvature))
    }

    /// About `count` rows, drawn in proportion to their curvatures, with those reweighted.
    pub(super) fn draw_by_curvature(&self, count: f64, seed: u64) -> Drawn {
        let rate = count / self.total_curvature;
        let mut n_rows = 0;
        let with_first_row = |chunk: &'_ Vec<f32>| {
            n_rows += chunk.len();
            n_rows - chunk.len()
        };
        let first_rows: Vec<usize> = self.chunks_of_curvatures.iter().map(with_first_row).collect();
        let chunks = first_rows.into_iter().zip(&self.chunks_of_curvatures);
        Drawn::concatenate(parallel::map(chunks, 4 * n_rows, |(first_row, chunk)| {
            Drawn::stratified(
                first_row,
                chunk.iter().map(|&curvature| (curvature.into(), rate)),
                seed,
            )
        }))
    }

    fn add_chunk(&mut self, chunk: Chunk) {
        let Chunk { totals, curvatures, .. } = chunk;
        self.loss += totals.loss;
        self.error += totals.error;
        add_scaled(&mut self.in_penalties, 1.0, &totals.in_penalties);
        self.total_curvature += totals.total_curvature;
        self.chunks_of_curvatures.push(curvatures);
        self.range_corrections.resize(totals.range_corrections.len(), BySign::default());
        for (sum, part) in self.range_corrections.iter_mut().zip(totals.range_corrections) {
            sum.negative += part.negative;
            sum.positive += part.positive;
        }
    }
}

/// One thread's totals over a chunk of rows, and its working space.
struct Chunk {
    totals: Derivatives,
    curvatures: Vec<f32>,
    block_buffers: [[f64; BLOCK]; 5],
    row_buffers: RowBuffers,
}

impl Default for Chunk {
    fn default() -> Self {
        Self {
            totals: Derivatives::default(),
            curvatures: Vec::new(),
            block_buffers: [[0.0; BLOCK]; 5],
            row_buffers: RowBuffers::default(),
        }
    }
}

impl<'a> Margins<'a> {
    /// `penalties` is what each class loses to the attacker.
    pub fn new(
        sample: &'a Sample<'a>,
        position: &'a [f64],
        penalties: [f64; 2],
        ranges: Option<&'a RangeCorrection>,
    ) -> Self {
        let theta = &position[..sample.n_columns()];
        let (stored_weights, shift) = sample.stored_weights(theta);
        let intercept = position[theta.len()] + shift;
        let class_offsets = [-intercept - penalties[NEGATIVE], intercept - penalties[POSITIVE]];
        Self { sample, theta, stored_weights, class_offsets, ranges }
    }

    pub fn to_vec(&self) -> Vec<f64> {
        let mut margins = self.sample.rows.scores(&self.stored_weights);
        self.scores_to_margins(0..margins.len(), &mut margins, &mut RowBuffers::default());
        margins
    }

    /// Any `class_factors` multiply the rows' weights.
    pub fn differentiate(&self, loss: Loss<'_>, class_factors: Option<[f64; 2]>) -> Derivatives {
        let (stored_sum, chunks) =
            self.sample.rows.sweep(&self.stored_weights, |chunk: &mut Chunk, rows, scores| {
                simd::vectorised(
                    #[inline(always)]
                    || self.add_block(loss, class_factors, chunk, rows, scores),
                );
            });
        let mut total = Derivatives { in_weights: stored_sum, ..Derivatives::default() };
        chunks.into_iter().for_each(|chunk| total.add_chunk(chunk));
        let sum_of_factors = total.in_intercept();
        self.sample.standardise_sum(&mut total.in_weights, sum_of_factors);
        total
    }

    #[inline(always)]
    fn scores_to_margins(&self, rows: Range<usize>, scores: &mut [f64], buffers: &mut RowBuffers) {
        let targets = &self.sample.targets;
        if let Some(ranges) = self.ranges {
            self.correct_scores(ranges, rows.clone(), scores, buffers);
        }
        let [negative_offset, positive_offset] = self.class_offsets;
        for (score, is_positive) in scores.iter_mut().zip(targets.signs().are_positive(rows)) {
            let margin =
                if is_positive { positive_offset + *score } else { negative_offset - *score };
            *score = if margin > -MAX_MARGIN { margin.min(MAX_MARGIN) } else { -MAX_MARGIN };
        }
    }

    /// Adds a block of rows to its chunk's totals, and leaves each row's factor in the gradient in
    /// place of its score.
    #[inline(always)]
    fn add_block(
        &self,
        loss: Loss<'_>,
        class_factors: Option<[f64; 2]>,
        chunk: &mut Chunk,
        rows: Range<usize>,
        scores: &mut [f64],
    ) {
        let targets = &self.sample.targets;
        let totals = &mut chunk.totals;
        let [signs, weights, losses, first, second] =
            chunk.block_buffers.each_mut().map(|buffer| &mut buffer[..rows.len()]);
        targets.write_weights(rows.clone(), weights);
        targets.signs().write(rows.clone(), signs);
        if let Some([negative, positive]) = class_factors {
            for (weight, &sign) in weights.iter_mut().zip(&*signs) {
                *weight *= if sign > 0.0 { positive } else { negative };
            }
        }

        self.scores_to_margins(rows.clone(), scores, &mut chunk.row_buffers);
        let margins = &*scores;
        loss.evaluate(margins, [losses, first, second]);
        totals.loss += sum_pairs(weights, losses, |weight, loss| weight * loss);
        totals.error += sum_pairs(
            weights,
            margins,
            |weight, margin| if is_error(margin) { weight } else { 0.0 },
        );

        let flush = |value: f64| if value.abs() < LEAST_DERIVATIVE { 0.0 } else { value };
        for ((first, second), weight) in first.iter_mut().zip(second.iter_mut()).zip(&*weights) {
            *first = flush(*first * weight);
            *second = flush(*second * weight);
        }
        add_scaled(&mut totals.in_penalties, -1.0, &class_sums(first, signs));
        totals.total_curvature += sum_pairs(second, second, |curvature, _| curvature.abs());
        chunk.curvatures.extend(second.iter().map(|&curvature| curvature as f32));
        for (factor, (slope, sign)) in scores.iter_mut().zip(first.iter().zip(&*signs)) {
            *factor = slope * sign;
        }

        if let Some(ranges) = self.ranges {
            self.correct_gradient(
                ranges,
                rows,
                first,
                &mut totals.range_corrections,
                &mut chunk.row_buffers,
            );
        }
    }

    /// This and the next gain nothing from wider instructions, so they stay out of the callers that
    /// are compiled for each.
    #[inline(never)]
    fn correct_scores(
        &self,
        ranges: &RangeCorrection,
        rows: Range<usize>,
        scores: &mut [f64],
        buffers: &mut RowBuffers,
    ) {
        let targets = &self.sample.targets;
        for (score, row) in scores.iter_mut().zip(rows) {
            let z = self.sample.standard_row(row, buffers);
            *score -=
                targets.signs().of(row) * ranges.extra_penalty(targets.class(row), self.theta, z);
        }
    }

    #[inline(never)]
    fn correct_gradient(
        &self,
        ranges: &RangeCorrection,
        rows: Range<usize>,
        slopes: &[f64],
        corrections: &mut Vec<BySign>,
        buffers: &mut RowBuffers,
    ) {
        corrections.resize(self.theta.len(), BySign::default());
        for (row, &slope) in rows.zip(slopes).filter(|(_, slope)| **slope != 0.0) {
            let z = self.sample.standard_row(row, buffers);
            ranges.add_gradient(self.sample.targets.class(row), slope, z, corrections);
        }
    }
}

/// The sum of `values` over the negative rows, and over the positive ones.
#[inline(always)]
pub(super) fn class_sums(values: &[f64], signs: &[f64]) -> [f64; 2] {
    [
        sum_pairs(values, signs, |value, sign| if sign < 0.0 { value } else { 0.0 }),
        sum_pairs(values, signs, |value, sign| if sign > 0.0 { value } else { 0.0 }),
    ]
}
