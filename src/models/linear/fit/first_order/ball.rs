//! The smoothed ℓ2 attacker for L-BFGS training of a linear model.
//!
//! Range constraints are ignored, so the margin penalty (the worst-case reduction of the margin) is
//! the same for all rows of a class: `radius·‖w‖₂`, adjusted for column scales and for columns that
//! the attacker can change in only one direction.

use crate::data::class_sign;
use crate::threat::Attacker;

/// The width, in units of the score, over which the penalty's kink at `w = 0` is smoothed.
const BALL_KINK_SMOOTHING: f64 = 0.01;

/// An attacker that moves the rows of `class` within an ℓ2 ball.
pub(crate) struct L2BallAttacker {
    pub attacker: Attacker,
    pub class: usize,
    pub radius: f64,
}

impl L2BallAttacker {
    /// Returns how far an attack on `column` alone can move it in the direction that lowers the
    /// margin, given the column's `weight`.
    #[inline]
    fn max_change(&self, column: usize, weight: f64) -> f64 {
        let rise_lowers_margin = class_sign(self.class) * weight < 0.0;
        self.radius * self.attacker.column(column).unit_change(rise_lowers_margin)
    }

    /// Returns the margin penalty `p`, smoothed to `√(p² + s²)` with
    /// `s = BALL_KINK_SMOOTHING / sharpness`. `sharpness` is 1 in training, and a larger value is
    /// closer to the exact penalty.
    pub fn penalty(&self, weights: &[f64], sharpness: f64) -> f64 {
        let square =
            |(column, &weight): (usize, &f64)| (self.max_change(column, weight) * weight).powi(2);
        weights
            .iter()
            .enumerate()
            .map(square)
            .sum::<f64>()
            .sqrt()
            .hypot(BALL_KINK_SMOOTHING / sharpness)
    }

    /// Adds `penalty_derivative` times the gradient of the margin penalty to `gradient`. `penalty`
    /// is the value of the margin penalty at `weights`.
    pub fn add_gradient(
        &self,
        weights: &[f64],
        penalty: f64,
        penalty_derivative: f64,
        gradient: &mut [f64],
    ) {
        let factor = penalty_derivative / penalty;
        for (column, (gradient, &weight)) in gradient.iter_mut().zip(weights).enumerate() {
            *gradient += factor * self.max_change(column, weight).powi(2) * weight;
        }
    }
}
