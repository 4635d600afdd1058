//! An ℓ2 attacker without ranges, who takes the same margin from every row of a class.

use crate::data::class_sign;
use crate::threat::Attacker;

/// The penalty has a kink at zero weights, which is smoothed over this many logits.
const BALL_KINK_SMOOTHING: f64 = 0.01;

pub(crate) struct Ball {
    pub attacker: Attacker,
    pub class: usize,
    pub size: f64,
}

impl Ball {
    /// How far the whole budget moves a column that has this `weight`.
    #[inline]
    fn reach(&self, column: usize, weight: f64) -> f64 {
        self.size * self.attacker.column(column).unit_move(class_sign(self.class) * weight < 0.0)
    }

    pub fn penalty(&self, weights: &[f64], sharpness: f64) -> f64 {
        let square =
            |(column, &weight): (usize, &f64)| (self.reach(column, weight) * weight).powi(2);
        weights
            .iter()
            .enumerate()
            .map(square)
            .sum::<f64>()
            .sqrt()
            .hypot(BALL_KINK_SMOOTHING / sharpness)
    }

    /// Adds `slope` times the gradient of the `penalty` at these `weights`.
    pub fn add_gradient(&self, weights: &[f64], penalty: f64, slope: f64, by_weight: &mut [f64]) {
        let factor = slope / penalty;
        for (column, (by_weight, &weight)) in by_weight.iter_mut().zip(weights).enumerate() {
            *by_weight += factor * self.reach(column, weight).powi(2) * weight;
        }
    }
}
