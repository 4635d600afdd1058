//! What the rows' margins cost.

use super::sample::BinnedSample;
use crate::data::BLOCK;
use crate::estimator::binning::Surrogate;
use crate::numeric::parallel;
use crate::numeric::pool::Pooled;
use crate::numeric::vector::{add_scaled, dot, zip};

/// The rows whose losses a thread works out at a time.
const CHUNK_ROWS: usize = 8 * BLOCK;
/// What a row's loss costs, in multiply-adds.
const LOSS_WORK: usize = 32;

/// The weighted mean of a surrogate over the rows.
pub(super) struct MeanLoss<'a> {
    pub sample: &'a BinnedSample<'a>,
    pub surrogate: Surrogate,
    /// That of the sample's editor, if it has one.
    pub softness: f64,
    /// The rows that may not be given up, if any. Below its centre, their loss goes on as a
    /// straight line. Otherwise nothing would pull back a rare step that fell behind the others.
    pub held: &'a [bool],
}

/// The derivatives of each row's weighted loss by its score. Negative curvature is left out, which
/// spares the finish many rejected updates.
pub(super) struct Derivatives<'a> {
    pub first: Pooled<'a>,
    pub second: Pooled<'a>,
}

impl<'s> MeanLoss<'s> {
    /// The root mean square of the loss's slope over the rows.
    pub fn slope_at(&self, position: &[f64]) -> f64 {
        let (_, Derivatives { first, .. }) = self.at(position);
        (self.sample.targets.effective_size * dot(&first, &first)).sqrt()
    }

    pub fn at(&self, position: &[f64]) -> (f64, Derivatives<'s>) {
        let mut scores = self.sample.scores(position, self.softness);
        let mut second = self.sample.row_buffer();
        let work = LOSS_WORK * scores.len();
        let chunks = scores.chunks_mut(CHUNK_ROWS).zip(second.chunks_mut(CHUNK_ROWS));
        let sums = parallel::map(
            (0..).step_by(CHUNK_ROWS).zip(chunks),
            work,
            |(start, (first, second))| self.chunk_loss(start, first, second),
        );
        (sums.iter().sum(), Derivatives { first: scores, second })
    }

    /// `first` holds the scores of the rows from `start` on, until their derivatives replace them.
    fn chunk_loss(&self, start: usize, first: &mut [f64], second: &mut [f64]) -> f64 {
        let Surrogate { shape, height, sharpness, centre, .. } = self.surrogate;
        let rows = start..start + first.len();
        let [mut signs, mut weights, mut values] = std::array::from_fn(|_| vec![0.0; rows.len()]);
        self.sample.targets.signs().write(rows.clone(), &mut signs);
        self.sample.targets.write_weights(rows, &mut weights);
        let mut arguments = zip(first, &signs, |score, sign| sharpness * (sign * score - centre));
        let mut overhangs = vec![0.0; arguments.len()];
        for ((argument, overhang), &is_held) in
            arguments.iter_mut().zip(&mut overhangs).zip(self.held.iter().skip(start))
        {
            *overhang = if is_held { argument.min(0.0) } else { 0.0 };
            *argument -= *overhang;
        }
        shape.evaluate(&arguments, [&mut values, first, second]);
        add_scaled(&mut values, 1.0, &zip(first, &overhangs, |slope, overhang| slope * overhang));
        for ((first, second), (sign, weight)) in
            first.iter_mut().zip(second).zip(signs.iter().zip(&weights))
        {
            *first *= weight * height * sharpness * sign;
            *second = second.max(0.0) * weight * height * sharpness * sharpness;
        }
        height * dot(&values, &weights)
    }
}
