//! The fused pass: margins, losses, the gradient and each row's curvature from one reading of the
//! rows.

use std::ops::Range;

use super::limits::Limits;
use super::loss::Loss;
use crate::data::{BLOCK, Sample, class_sign};
use crate::numeric::simd;
use crate::numeric::vector::{add_scaled, sum_pairs};

/// Margins are held within this, so that losses stay finite. A NaN from overflow counts as the
/// worst.
const FAR: f64 = 1e100;
/// Smaller slopes count as zero. Subnormal ones would slow the sums down.
const FAINT: f64 = 1e-25;

/// The margins of a sample's rows at one position.
pub(super) struct Margins<'a> {
    sample: &'a Sample<'a>,
    theta: &'a [f64],
    stored_weights: Vec<f64>,
    /// What each class adds to `y` times a stored row's score.
    offsets: [f64; 2],
    limits: Option<&'a Limits>,
}

/// What a pass learns, with the attacker's reach held fixed.
#[derive(Default)]
pub(crate) struct Derivatives {
    /// The mean loss.
    pub loss: f64,
    /// The weight of the rows whose margin is not positive.
    pub errors: f64,
    /// The derivative of the loss in each class's reach.
    pub(super) pulls: [f64; 2],
    /// The derivative in `θ`.
    pub(super) gradient: Vec<f64>,
    /// What ranges add to the derivative, for a negative and a positive weight. Empty without
    /// ranges.
    pub(super) corrections: Vec<[f64; 2]>,
    /// Each row's weight times the loss's second derivative, in chunks.
    pub(super) curvatures: Vec<Vec<f32>>,
    /// The sum of the magnitudes of `curvatures`.
    pub(super) total_curvature: f64,
}

impl Derivatives {
    /// The derivative in `β`.
    pub(super) fn intercept(&self) -> f64 {
        self.pulls[0] - self.pulls[1]
    }

    pub(super) fn curvatures(&self) -> impl Iterator<Item = f64> {
        self.curvatures.iter().flatten().map(|&curvature| f64::from(curvature))
    }
}

/// One chunk's totals and working space.
struct Tally {
    slopes: Derivatives,
    curvatures: Vec<f32>,
    /// Signs, weights, and the loss with its two derivatives.
    block: [[f64; BLOCK]; 5],
    buffers: [Vec<f64>; 2],
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            slopes: Derivatives::default(),
            curvatures: Vec::new(),
            block: [[0.0; BLOCK]; 5],
            buffers: Default::default(),
        }
    }
}

impl<'a> Margins<'a> {
    /// `reach` is what each class loses to the attacker.
    pub fn new(
        sample: &'a Sample<'a>,
        position: &'a [f64],
        reach: [f64; 2],
        limits: Option<&'a Limits>,
    ) -> Self {
        let (theta, intercept) = position.split_at(sample.n_columns());
        let (stored_weights, shift) = sample.stored_weights(theta);
        let intercept = intercept[0] + shift;
        Self {
            sample,
            theta,
            stored_weights,
            offsets: [-intercept - reach[0], intercept - reach[1]],
            limits,
        }
    }

    pub fn all(&self) -> Vec<f64> {
        let mut margins = self.sample.rows.scores(&self.stored_weights);
        self.convert(0..margins.len(), &mut margins, &mut Default::default());
        margins
    }

    /// Turns scores into margins.
    #[inline(always)]
    fn convert(&self, rows: Range<usize>, scores: &mut [f64], buffers: &mut [Vec<f64>; 2]) {
        let (classes, [negative_offset, positive_offset]) =
            (&self.sample.targets.positive[rows.clone()], self.offsets);
        if let Some(limits) = self.limits {
            for ((score, &positive), row) in scores.iter_mut().zip(classes).zip(rows) {
                *score -= class_sign(positive)
                    * limits.extra_loss(
                        positive,
                        self.theta,
                        self.sample.standard_row(row, buffers),
                    );
            }
        }
        for (score, &positive) in scores.iter_mut().zip(classes) {
            let margin = if positive { positive_offset + *score } else { negative_offset - *score };
            *score = if margin > -FAR { margin.min(FAR) } else { -FAR };
        }
    }

    pub fn sweep(&self, loss: Loss<'_>) -> Derivatives {
        let (gradient, tallies) =
            self.sample.rows.sweep(&self.stored_weights, |tally: &mut Tally, rows, scores| {
                simd::vectorised(
                    #[inline(always)]
                    || self.respond(loss, tally, rows, scores),
                );
            });
        let mut total = Derivatives { gradient, ..Derivatives::default() };
        for Tally { slopes, curvatures, .. } in tallies {
            total.loss += slopes.loss;
            total.errors += slopes.errors;
            total.pulls = [0, 1].map(|class| total.pulls[class] + slopes.pulls[class]);
            total.total_curvature += slopes.total_curvature;
            total.curvatures.push(curvatures);
            total.corrections.resize(slopes.corrections.len(), [0.0; 2]);
            add_scaled(
                total.corrections.as_flattened_mut(),
                1.0,
                slopes.corrections.as_flattened(),
            );
        }
        let intercept = total.intercept();
        self.sample.standardise_sum(&mut total.gradient, intercept);
        total
    }

    /// Tallies one block, and leaves each row's factor in the gradient in place of its score.
    #[inline(always)]
    fn respond(&self, loss: Loss<'_>, tally: &mut Tally, rows: Range<usize>, scores: &mut [f64]) {
        let (targets, totals) = (&self.sample.targets, &mut tally.slopes);
        let [signs, weights, values, first, second] =
            tally.block.each_mut().map(|buffer| &mut buffer[..rows.len()]);
        match &targets.weights {
            Some(all) => weights.copy_from_slice(&all[rows.clone()]),
            None => weights.fill(targets.weight(0)),
        }
        signs
            .iter_mut()
            .zip(&targets.positive[rows.clone()])
            .for_each(|(sign, &positive)| *sign = class_sign(positive));

        self.convert(rows.clone(), scores, &mut tally.buffers);
        loss.evaluate(scores, [values, first, second]);
        totals.loss += sum_pairs(weights, values, |weight, value| weight * value);
        totals.errors +=
            sum_pairs(weights, scores, |weight, margin| if margin > 0.0 { 0.0 } else { weight });

        for ((first, second), weight) in first.iter_mut().zip(second.iter_mut()).zip(&*weights) {
            *first = if (*first * weight).abs() < FAINT { 0.0 } else { *first * weight };
            *second = if (*second * weight).abs() < FAINT { 0.0 } else { *second * weight };
        }
        add_scaled(&mut totals.pulls, -1.0, &class_sums(first, signs));
        totals.total_curvature += sum_pairs(second, second, |curvature, _| curvature.abs());
        tally.curvatures.extend(second.iter().map(|&curvature| curvature as f32));
        scores
            .iter_mut()
            .zip(first.iter().zip(&*signs))
            .for_each(|(factor, (slope, sign))| *factor = slope * sign);

        if let Some(limits) = self.limits {
            totals.corrections.resize(self.theta.len(), [0.0; 2]);
            for (row, &slope) in rows.zip(&*first).filter(|(_, slope)| **slope != 0.0) {
                let values = self.sample.standard_row(row, &mut tally.buffers);
                limits.add_slopes(targets.positive[row], slope, values, &mut totals.corrections);
            }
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
