//! The data term of the additive training objective: the weighted mean of a surrogate loss of the
//! rows' margins under attack, with its derivatives.

use super::training_set::BinnedTrainingSet;
use crate::data::BLOCK;
use crate::estimator::binning::ScaledLoss;
use crate::numeric::parallel;
use crate::numeric::pool::PooledBuffer;
use crate::numeric::vector::{add_scaled, dot, zip};

/// The number of rows in each chunk of parallel work.
const CHUNK_ROWS: usize = 8 * BLOCK;
/// The approximate cost of evaluating one row's loss, in multiply-adds.
const LOSS_WORK: usize = 32;

/// The weighted mean of a surrogate loss over the training rows.
pub(super) struct AdditiveLoss<'a> {
    pub data: &'a BinnedTrainingSet<'a>,
    pub surrogate: ScaledLoss,
    /// If the columns share one attack budget, the attacker splits it among changes whose effects
    /// on the score differ by less than this value. Softening its choice makes the loss
    /// differentiable.
    pub smoothing: f64,
    /// Whether each row is *protected*, or empty if no row is. At margins below `surrogate.centre`,
    /// a protected row's loss continues along its tangent, so its gradient never vanishes.
    ///
    /// The smoothed 0-1 loss is flat at very negative margins. Without protection, a few rows that
    /// depend on one slowly growing coefficient could become misclassified and never be corrected.
    pub is_protected: &'a [bool],
}

/// The derivatives of each row's weighted loss with respect to its score. Negative second
/// derivatives are clipped to 0, which avoids many rejected solver iterations during fine-tuning.
pub(super) struct ScoreDerivatives<'a> {
    pub first: PooledBuffer<'a>,
    pub second: PooledBuffer<'a>,
}

impl<'s> AdditiveLoss<'s> {
    /// The root mean square over the rows of the loss's first derivative.
    pub fn rms_derivative(&self, parameters: &[f64]) -> f64 {
        let (_, ScoreDerivatives { first, .. }) = self.evaluate(parameters);
        // Each entry of `first` includes the row's weight, about `1/n`, so the sum of squares is
        // multiplied by `n` to give a mean.
        (self.data.targets.effective_size * dot(&first, &first)).sqrt()
    }

    /// The mean loss at `parameters`, and each row's derivatives.
    pub fn evaluate(&self, parameters: &[f64]) -> (f64, ScoreDerivatives<'s>) {
        let mut scores = self.data.scores(parameters, self.smoothing);
        let mut second = self.data.row_buffer();
        let work = LOSS_WORK * scores.len();
        let chunks = scores.chunks_mut(CHUNK_ROWS).zip(second.chunks_mut(CHUNK_ROWS));
        let sums = parallel::map(
            (0..).step_by(CHUNK_ROWS).zip(chunks),
            work,
            |(start, (first, second))| self.chunk_loss(start, first, second),
        );
        (sums.iter().sum(), ScoreDerivatives { first: scores, second })
    }

    /// The weighted loss of the chunk of rows that begins at row `start`. On entry, `first` has the
    /// rows' scores. On return, `first` and `second` have their derivatives.
    fn chunk_loss(&self, start: usize, first: &mut [f64], second: &mut [f64]) -> f64 {
        // A row's loss is `amplitude·shape(sharpness·(margin − centre))`.
        let ScaledLoss { shape, amplitude, sharpness, centre, .. } = self.surrogate;
        let rows = start..start + first.len();
        let [mut signs, mut weights, mut losses] = std::array::from_fn(|_| vec![0.0; rows.len()]);
        self.data.targets.signs().write(rows.clone(), &mut signs);
        self.data.targets.write_weights(rows, &mut weights);
        let mut arguments = zip(first, &signs, |score, sign| sharpness * (sign * score - centre));
        // For a protected row, `shape` at an argument `t < 0` is replaced by its tangent at 0,
        // `shape(0) + shape′(0)·t`. So the argument becomes 0, and `t` is kept as the
        // `linear_part`.
        let mut linear_parts = vec![0.0; arguments.len()];
        for ((argument, linear_part), &is_protected) in
            arguments.iter_mut().zip(&mut linear_parts).zip(self.is_protected.iter().skip(start))
        {
            *linear_part = if is_protected { argument.min(0.0) } else { 0.0 };
            *argument -= *linear_part;
        }
        shape.evaluate(&arguments, [&mut losses, first, second]);
        add_scaled(
            &mut losses,
            1.0,
            &zip(first, &linear_parts, |derivative, linear_part| derivative * linear_part),
        );
        for ((first, second), (sign, weight)) in
            first.iter_mut().zip(second).zip(signs.iter().zip(&weights))
        {
            *first *= weight * amplitude * sharpness * sign;
            *second = second.max(0.0) * weight * amplitude * sharpness * sharpness;
        }
        amplitude * dot(&losses, &weights)
    }
}
