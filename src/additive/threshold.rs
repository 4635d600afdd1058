//! Moving a model's intercept to meet a false-positive rate.

use super::model::RobustAdditive;
use super::score::Scorer;
use crate::classifier::{FalsePositiveRate, threshold_methods};
use crate::data::{Label, LabelledRows};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> RobustAdditive<F, L> {
    threshold_methods!();

    fn with_threshold(&self, data: &LabelledRows<'_>, rate: FalsePositiveRate) -> Result<Self> {
        let scorer = Scorer::new(self.steps(), F::zero());
        let upper_bounds = scorer.map_predictions(&*data.rows, |_, _, prediction| {
            scorer.units.just_above(prediction.score)
        })?;
        Self::new(
            self.steps().to_vec(),
            rate.intercept(&upper_bounds, &data.classes)?,
            self.classes().clone(),
            self.certifier.attacker.clone(),
        )
    }
}
