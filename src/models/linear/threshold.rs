//! Moving a model's intercept, and swapping its classes.

use super::model::RobustLinear;
use super::scores::Hyperplane;
use crate::classifier::{Cut, Threshold, intercept_for};
use crate::data::{Label, Rows};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> Threshold for RobustLinear<F, L> {
    fn with_threshold(&self, rows: &dyn Rows, cut: Cut<'_>) -> Result<Self> {
        let upper_bounds = Hyperplane { intercept: 0.0, ..self.certifier.hyperplane() }
            .map_scores(rows, |_, score, _| (score.value + score.error).next_up())?;
        Self::new(
            self.weights().to_vec(),
            intercept_for(cut(&upper_bounds)?)?,
            self.classes().clone(),
            self.certifier.attacker.clone(),
        )
    }

    fn with_classes_swapped(&self) -> Result<Self> {
        let weights = self.weights().iter().map(|&weight| F::zero() - weight).collect();
        let [negative, positive] = self.classes().clone();
        let attacker = self.certifier.attacker.with_classes_swapped();
        Self::new(weights, F::zero() - self.intercept(), [positive, negative], attacker)
    }
}
