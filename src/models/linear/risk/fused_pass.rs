//! Computes a linear objective's margins, loss, gradient and per-row curvatures in a single pass
//! over the rows.
//!
//! Rows are processed in blocks, and each block is scored and added to the gradient while it is in
//! cache. Each thread takes a *chunk* of consecutive blocks.
//!
//! A row's margin is `y(θ·z + β) − penalty`, where `θ` is the weight vector, `β` is the intercept,
//! `z` is the standardised row and `y = ±1` is its label. `penalty` is the *margin penalty* of the
//! row's class: the most that an attack can reduce the margin. A row's *curvature* is its sample
//! weight times the second derivative of the loss at its margin.

use std::ops::Range;

use crate::data::{BLOCK, NEGATIVE, POSITIVE, RowBuffers, Sample, SampledRows};
use crate::estimator::is_error;
use crate::estimator::margin_penalty::{BySign, RangeCorrection};
use crate::numeric::vector::{add_scaled, sum_pairs};
use crate::numeric::{parallel, simd};
use crate::smoothing::Loss;

/// Margins are clamped to this magnitude, so that losses stay finite. A NaN from overflow becomes
/// `−MAX_MARGIN`.
const MAX_MARGIN: f64 = 1e100;
/// Smaller derivatives are flushed to zero, because subnormal numbers would slow down the sums.
const MIN_DERIVATIVE: f64 = 1e-25;

/// Evaluates the margins of a sample's rows, and their losses, at fixed parameters.
pub(super) struct MarginEvaluator<'a> {
    sample: &'a Sample<'a>,
    theta: &'a [f64],
    /// `theta` converted to apply directly to the rows as stored, which may not be standardised.
    stored_weights: Vec<f64>,
    /// For each class, the constant term of the margin: `y·intercept − penalty`.
    class_offsets: [f64; 2],
    /// The per-row adjustment of the margin penalty, if the threat model limits columns to ranges.
    ranges: Option<&'a RangeCorrection>,
}

/// The mean loss and its partial derivatives. Each class's margin penalty is treated as an
/// independent variable, and the caller applies the chain rule through it.
#[derive(Default)]
pub(crate) struct MeanLossDerivatives {
    pub loss: f64,
    /// The robust error: the weighted fraction of rows whose margin is not positive.
    pub error: f64,
    /// The derivative with respect to each class's margin penalty.
    pub(super) penalty_gradient: [f64; 2],
    /// The gradient with respect to the weights `θ`.
    pub(super) weight_gradient: Vec<f64>,
    /// For each column, the term that range constraints add to `weight_gradient` if its weight is
    /// negative, and if it is positive. Empty if there are no ranges.
    pub(super) range_corrections: Vec<BySign>,
    /// The rows' curvatures, in row order, with one vector for each chunk of rows.
    curvature_chunks: Vec<Vec<f32>>,
    /// The sum of the absolute curvatures.
    pub(super) total_curvature: f64,
}

impl MeanLossDerivatives {
    /// Returns the derivative with respect to the intercept `β`. Raising `β` has the same effect as
    /// raising the negative class's margin penalty and lowering the positive class's.
    pub(super) fn intercept_derivative(&self) -> f64 {
        self.penalty_gradient[NEGATIVE] - self.penalty_gradient[POSITIVE]
    }

    /// Returns the weighted mean, over rows, of the absolute derivative of the loss. The loss is
    /// monotone, so no terms cancel within a class's `penalty_gradient`.
    pub fn mean_abs_derivative(&self) -> f64 {
        self.penalty_gradient[NEGATIVE].abs() + self.penalty_gradient[POSITIVE].abs()
    }

    /// Each row's weight times the second derivative of the loss at its margin.
    pub(super) fn curvatures(&self) -> impl Iterator<Item = f64> {
        self.curvature_chunks.iter().flatten().map(|&curvature| f64::from(curvature))
    }

    /// Draws about `count` rows by importance sampling, with probability proportional to absolute
    /// curvature. The returned weights are the curvatures divided by those probabilities.
    pub(super) fn draw_by_curvature(&self, count: f64, seed: u64) -> SampledRows {
        let sampling_rate = count / self.total_curvature;
        let mut n_rows = 0;
        let first_row_of = |chunk: &'_ Vec<f32>| {
            n_rows += chunk.len();
            n_rows - chunk.len()
        };
        let first_rows: Vec<usize> = self.curvature_chunks.iter().map(first_row_of).collect();
        let chunks = first_rows.into_iter().zip(&self.curvature_chunks);
        let work = 4 * n_rows; // Drawing takes a few operations for each row.
        SampledRows::concatenate(parallel::map(chunks, work, |(first_row, chunk)| {
            SampledRows::stratified(
                first_row,
                chunk.iter().map(|&curvature| (curvature.into(), sampling_rate)),
                seed,
            )
        }))
    }

    fn add_chunk(&mut self, chunk: PassAccumulator) {
        let PassAccumulator { totals, curvatures, .. } = chunk;
        self.loss += totals.loss;
        self.error += totals.error;
        add_scaled(&mut self.penalty_gradient, 1.0, &totals.penalty_gradient);
        self.total_curvature += totals.total_curvature;
        self.curvature_chunks.push(curvatures);
        self.range_corrections.resize(totals.range_corrections.len(), BySign::default());
        for (sum, part) in self.range_corrections.iter_mut().zip(totals.range_corrections) {
            sum.negative += part.negative;
            sum.positive += part.positive;
        }
    }
}

/// One thread's totals over a chunk of rows, and its scratch buffers.
struct PassAccumulator {
    totals: MeanLossDerivatives,
    curvatures: Vec<f32>,
    block_buffers: [[f64; BLOCK]; 5],
    row_buffers: RowBuffers,
}

impl Default for PassAccumulator {
    fn default() -> Self {
        Self {
            totals: MeanLossDerivatives::default(),
            curvatures: Vec::new(),
            block_buffers: [[0.0; BLOCK]; 5],
            row_buffers: RowBuffers::default(),
        }
    }
}

impl<'a> MarginEvaluator<'a> {
    /// `parameters` holds `θ` followed by `β`, and `penalties` holds the margin penalty of each
    /// class.
    pub fn new(
        sample: &'a Sample<'a>,
        parameters: &'a [f64],
        penalties: [f64; 2],
        ranges: Option<&'a RangeCorrection>,
    ) -> Self {
        let theta = &parameters[..sample.n_columns()];
        let (stored_weights, shift) = sample.stored_weights(theta);
        let intercept = parameters[theta.len()] + shift;
        let class_offsets = [-intercept - penalties[NEGATIVE], intercept - penalties[POSITIVE]];
        Self { sample, theta, stored_weights, class_offsets, ranges }
    }

    /// Returns the margin of every row.
    pub fn to_vec(&self) -> Vec<f64> {
        let mut margins = self.sample.rows.scores(&self.stored_weights);
        self.scores_to_margins(0..margins.len(), &mut margins, &mut RowBuffers::default());
        margins
    }

    /// Returns the mean loss and its derivatives. If `class_factors` is given, each row's weight is
    /// multiplied by the factor of its class.
    pub fn differentiate(
        &self,
        loss: Loss<'_>,
        class_factors: Option<[f64; 2]>,
    ) -> MeanLossDerivatives {
        let (unstandardised_gradient, chunks) = self.sample.rows.fused_pass(
            &self.stored_weights,
            |chunk: &mut PassAccumulator, rows, scores| {
                simd::vectorised(
                    #[inline(always)]
                    || self.add_block(loss, class_factors, chunk, rows, scores),
                );
            },
        );
        let mut total = MeanLossDerivatives {
            weight_gradient: unstandardised_gradient,
            ..MeanLossDerivatives::default()
        };
        chunks.into_iter().for_each(|chunk| total.add_chunk(chunk));
        // The pass gave `Σ cᵢ·xᵢ` over the stored rows `xᵢ`, with coefficients
        // `cᵢ = ∂loss/∂scoreᵢ`. Standardising it needs `Σ cᵢ`, which equals the intercept's
        // derivative.
        let sum_of_coefficients = total.intercept_derivative();
        self.sample.standardise_sum(&mut total.weight_gradient, sum_of_coefficients);
        total
    }

    /// Overwrites the `scores` of `rows`, which exclude the intercept, with their margins.
    #[inline(always)]
    fn scores_to_margins(&self, rows: Range<usize>, scores: &mut [f64], buffers: &mut RowBuffers) {
        let targets = &self.sample.targets;
        if let Some(ranges) = self.ranges {
            self.correct_scores_for_ranges(ranges, rows.clone(), scores, buffers);
        }
        let [negative_offset, positive_offset] = self.class_offsets;
        for (score, is_positive) in scores.iter_mut().zip(targets.signs().are_positive(rows)) {
            let margin =
                if is_positive { positive_offset + *score } else { negative_offset - *score };
            *score = if margin > -MAX_MARGIN { margin.min(MAX_MARGIN) } else { -MAX_MARGIN };
        }
    }

    /// Adds a block of rows to the totals of its chunk. Overwrites each row's score with the
    /// derivative of the mean loss with respect to that score, which is the row's coefficient in
    /// the gradient.
    #[inline(always)]
    fn add_block(
        &self,
        loss: Loss<'_>,
        class_factors: Option<[f64; 2]>,
        chunk: &mut PassAccumulator,
        rows: Range<usize>,
        scores: &mut [f64],
    ) {
        let targets = &self.sample.targets;
        let totals = &mut chunk.totals;
        let [signs, row_weights, losses, first, second] =
            chunk.block_buffers.each_mut().map(|buffer| &mut buffer[..rows.len()]);
        targets.write_weights(rows.clone(), row_weights);
        targets.signs().write(rows.clone(), signs);
        if let Some([negative, positive]) = class_factors {
            for (weight, &sign) in row_weights.iter_mut().zip(&*signs) {
                *weight *= if sign > 0.0 { positive } else { negative };
            }
        }

        self.scores_to_margins(rows.clone(), scores, &mut chunk.row_buffers);
        let margins = &*scores;
        loss.evaluate(margins, [losses, first, second]);
        totals.loss += sum_pairs(row_weights, losses, |weight, loss| weight * loss);
        totals.error +=
            sum_pairs(
                row_weights,
                margins,
                |weight, margin| if is_error(margin) { weight } else { 0.0 },
            );

        let flush = |value: f64| if value.abs() < MIN_DERIVATIVE { 0.0 } else { value };
        for ((first, second), weight) in first.iter_mut().zip(second.iter_mut()).zip(&*row_weights)
        {
            *first = flush(*first * weight);
            *second = flush(*second * weight);
        }
        add_scaled(&mut totals.penalty_gradient, -1.0, &class_sums(first, signs));
        totals.total_curvature += sum_pairs(second, second, |curvature, _| curvature.abs());
        chunk.curvatures.extend(second.iter().map(|&curvature| curvature as f32));
        for (coefficient, (derivative, sign)) in scores.iter_mut().zip(first.iter().zip(&*signs)) {
            *coefficient = derivative * sign;
        }

        if let Some(ranges) = self.ranges {
            self.correct_gradient_for_ranges(
                ranges,
                rows,
                first,
                &mut totals.range_corrections,
                &mut chunk.row_buffers,
            );
        }
    }

    /// Adjusts each row's score for the effect of range constraints on its margin penalty.
    ///
    /// Not inlined, because it gains nothing from SIMD and its callers are compiled once for each
    /// instruction set.
    #[inline(never)]
    fn correct_scores_for_ranges(
        &self,
        ranges: &RangeCorrection,
        rows: Range<usize>,
        scores: &mut [f64],
        buffers: &mut RowBuffers,
    ) {
        let targets = &self.sample.targets;
        for (score, row) in scores.iter_mut().zip(rows) {
            let z = self.sample.standardised_row(row, buffers);
            *score -=
                targets.signs().get(row) * ranges.extra_penalty(targets.class(row), self.theta, z);
        }
    }

    /// Accumulates the effect of range constraints on the gradient. `derivatives` holds each row's
    /// weighted loss derivative. Not inlined, because it gains nothing from SIMD.
    #[inline(never)]
    fn correct_gradient_for_ranges(
        &self,
        ranges: &RangeCorrection,
        rows: Range<usize>,
        derivatives: &[f64],
        corrections: &mut Vec<BySign>,
        buffers: &mut RowBuffers,
    ) {
        corrections.resize(self.theta.len(), BySign::default());
        for (row, &derivative) in
            rows.zip(derivatives).filter(|(_, derivative)| **derivative != 0.0)
        {
            let z = self.sample.standardised_row(row, buffers);
            ranges.add_gradient(self.sample.targets.class(row), derivative, z, corrections);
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
