//! Moving a model's intercept to meet a false-positive rate.

use super::model::RobustLinear;
use super::scores::Hyperplane;
use crate::classifier::{FalsePositiveRate, threshold_methods};
use crate::data::{Label, LabelledRows};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> RobustLinear<F, L> {
    threshold_methods!();

    fn with_threshold(&self, data: &LabelledRows<'_>, rate: FalsePositiveRate) -> Result<Self> {
        let upper_bounds = Hyperplane { intercept: 0.0, ..self.certifier.hyperplane() }
            .map_scores(&*data.rows, |_, score, _| (score.value + score.error).next_up())?;
        Self::new(
            self.weights().to_vec(),
            rate.intercept(&upper_bounds, &data.classes)?,
            self.classes().clone(),
            self.certifier.attacker.clone(),
        )
    }
}
