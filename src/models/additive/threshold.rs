//! Moving a model's intercept, and swapping its classes.

use super::function::StepFunction;
use super::model::RobustAdditive;
use super::score::Scorer;
use crate::classifier::{Cut, Threshold, intercept_for};
use crate::data::{Label, Rows};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> Threshold for RobustAdditive<F, L> {
    fn with_threshold(&self, rows: &dyn Rows, cut: Cut<'_>) -> Result<Self> {
        let scorer = Scorer::new(self.steps(), F::zero());
        let upper_bounds = scorer
            .map_predictions(rows, |_, _, prediction| scorer.units.just_above(prediction.score))?;
        Self::new(
            self.steps().to_vec(),
            intercept_for(cut(&upper_bounds)?)?,
            self.classes().clone(),
            self.certifier.attacker.clone(),
        )
    }

    fn with_classes_swapped(&self) -> Result<Self> {
        let steps = self.steps().iter().map(StepFunction::negated).collect();
        let [negative, positive] = self.classes().clone();
        let attacker = self.certifier.attacker.with_classes_swapped();
        Self::new(steps, F::zero() - self.intercept(), [positive, negative], attacker)
    }
}
