//! Moving a model's intercept to meet a false-positive rate.

use ndarray::AsArray;

use super::model::RobustLinear;
use super::scores::Hyperplane;
use crate::classifier::FalsePositiveRate;
use crate::data::{Features, Label};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> RobustLinear<F, L> {
    /// The same weights, with the intercept that flags the most rows while predicting the positive
    /// class for at most a share `rate` of the negative rows given here.
    ///
    /// Use rows that the model was not trained on. The result has no [`report`](Self::report).
    ///
    /// # Errors
    /// If `rate` is not at least 0 and below 1, if no row is negative, and [as usual](Self#errors).
    pub fn with_false_positive_rate<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        rate: f64,
    ) -> Result<Self>
    where
        L: 'y,
    {
        let rate = FalsePositiveRate::new(rate)?;
        let data = self.labelled_rows(x, y.into())?;
        let upper_bounds = Hyperplane { intercept: 0.0, ..self.certifier.hyperplane() }
            .map_scores(&*data.rows, |_, score, _| (score.value + score.error).next_up())?;
        let intercept = rate.intercept(&upper_bounds, &data.classes)?;
        Self::new(
            self.weights().to_vec(),
            intercept,
            self.classes().clone(),
            self.certifier.attacker.clone(),
        )
    }
}
