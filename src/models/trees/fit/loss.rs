//! The loss that boosting minimises, as a function of a row's margin `m` under attack.
//!
//! It is a smoothed ramp loss (Collobert and others, 2006):
//!
//! ```text
//! softplus(TARGET_MARGIN − m) − softplus(give_up_margin − m)
//! ```
//!
//! The first term is a smoothed hinge loss. The second makes the loss flat for a row that is far on
//! the wrong side, so that rows which cannot be made robust stop affecting the model. Without it
//! the loss is convex.

use crate::data::NEGATIVE;
use crate::estimator::Task;
use crate::numeric::simd;
use crate::numeric::vector::zip;
use crate::smoothing::Loss;

/// The margin below which the hinge loss rises. It is a power of two, so that dividing the final
/// scores by it is exact.
pub(super) const TARGET_MARGIN: f64 = 2.0;
/// After `r` rounds, the loss flattens below `GIVE_UP_MARGIN − GIVE_UP_DELAY / r`. So it starts out
/// convex, and a row is given up only after many rules have failed to correct it.
const GIVE_UP_MARGIN: f64 = -1.5;
const GIVE_UP_DELAY: f64 = 128.0;
/// The weight of a negative row for a false-positive rate. It moves the decision boundary towards
/// the low rates at which such a model is used.
const RANKING_NEGATIVE_WEIGHT: f64 = 3.0;
/// Margins are clamped to within this distance of the target. That keeps exponentials finite, and
/// gradients clear of the subnormal numbers, on which arithmetic is slow.
const MAX_EXPONENT: f64 = 30.0;

#[derive(Clone, Copy)]
pub(super) struct RampLoss {
    /// −∞ for a convex loss.
    give_up_margin: f64,
    negative_weight: f64,
}

impl RampLoss {
    /// The loss for `task`, in the limit of many rounds. For a false-positive rate it is convex,
    /// because the negative rows that score highest are the ones that set the threshold.
    pub fn new(task: &Task<'_>) -> Self {
        match task.false_positive_rate {
            None => Self { give_up_margin: GIVE_UP_MARGIN, negative_weight: 1.0 },
            Some(_) => {
                Self { give_up_margin: f64::NEG_INFINITY, negative_weight: RANKING_NEGATIVE_WEIGHT }
            }
        }
    }

    /// The loss to train on after this many `rounds`.
    pub fn after_rounds(self, rounds: usize) -> Self {
        Self { give_up_margin: self.give_up_margin - GIVE_UP_DELAY / rounds as f64, ..self }
    }

    pub fn convex(self) -> Self {
        Self { give_up_margin: f64::NEG_INFINITY, ..self }
    }

    pub fn class_weight(self, class: usize) -> f64 {
        if class == NEGATIVE { self.negative_weight } else { 1.0 }
    }

    /// The loss at each of the `margins`, without the class weights.
    pub fn values(self, margins: &[f32]) -> Vec<f64> {
        let softplus_below = |bend: f64| {
            let arguments = Vec::from_iter(
                margins.iter().map(|&margin| (f64::from(margin) - bend).min(MAX_EXPONENT)),
            );
            let [mut values, mut first, mut second] =
                std::array::from_fn(|_| vec![0.0; margins.len()]);
            Loss::Logistic.evaluate(&arguments, [&mut values, &mut first, &mut second]);
            values
        };
        zip(
            &softplus_below(TARGET_MARGIN),
            &softplus_below(self.give_up_margin),
            |hinge, excess| hinge - excess,
        )
    }

    /// Writes the absolute derivative of the loss at each of the `margins`, times its weight.
    pub fn write_gradients(self, margins: &[f32], weights: &[f32], gradients: &mut [f32]) {
        // `exponentiate` needs arguments of at most 0, so they are lowered by `MAX_EXPONENT`.
        let exponent = |&margin: &f32| {
            (f64::from(margin) - TARGET_MARGIN - MAX_EXPONENT).clamp(-2.0 * MAX_EXPONENT, 0.0)
        };
        let mut exponentials: Vec<f64> = margins.iter().map(exponent).collect();
        simd::exponentiate(&mut exponentials);
        let (scale, a) =
            (libm::exp(MAX_EXPONENT), libm::exp(self.give_up_margin - TARGET_MARGIN) as f32);
        for ((gradient, weight), exponential) in gradients.iter_mut().zip(weights).zip(exponentials)
        {
            // With `z = exp(m − TARGET_MARGIN)`, the derivatives of the two terms are `1/(1 + z)`
            // and `a/(a + z)`.
            let z = (scale * exponential) as f32;
            *gradient = weight * (z * (1.0 - a) / ((1.0 + z) * (a + z)));
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn values_match_the_formula_and_gradients_match_finite_differences() {
        let softplus = |x: f64| x.exp().ln_1p();
        let margins = Vec::from_iter((-50..50).map(|step| step as f32 / 2.0));
        for give_up_margin in [-1.5, f64::NEG_INFINITY] {
            let loss = RampLoss { give_up_margin, negative_weight: 1.0 };
            let formula =
                |margin: f64| softplus(TARGET_MARGIN - margin) - softplus(give_up_margin - margin);
            let mut gradients = vec![0.0; margins.len()];
            loss.write_gradients(&margins, &vec![2.0; margins.len()], &mut gradients);
            for ((&margin, value), gradient) in
                margins.iter().zip(loss.values(&margins)).zip(gradients)
            {
                let margin = f64::from(margin);
                assert_abs_diff_eq!(value, formula(margin), epsilon = 1e-9);
                let slope = (formula(margin - 1e-4) - formula(margin + 1e-4)) / 2e-4;
                assert_abs_diff_eq!(f64::from(gradient), 2.0 * slope, epsilon = 1e-5);
            }
        }
    }
}
