//! Moving a model's intercept to meet a false-positive rate.

use ndarray::AsArray;

use super::model::RobustLinear;
use super::scores::Hyperplane;
use crate::data::{Features, Label, NEGATIVE};
use crate::error::{Result, check};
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
        let is_rate = (0.0..1.0).contains(&rate);
        check::that(is_rate, "the false-positive rate", "at least 0 and below 1", rate)?;
        let data = self.labelled_rows(x, y.into())?;
        let upper_bounds = Hyperplane { intercept: 0.0, ..self.hyperplane() }
            .map_scores(&*data.rows, |_, score, _| score.value + score.error)?;
        let is_negative = |&row: &usize| usize::from(data.classes[row]) == NEGATIVE;
        let mut negatives: Vec<f64> =
            (0..upper_bounds.len()).filter(is_negative).map(|row| upper_bounds[row]).collect();
        let count = check::count("the number of negative rows", negatives.len())?;
        let allowed =
            (1..count).take_while(|&flagged| flagged as f64 / count as f64 <= rate).count();
        let (_, threshold, _) = negatives.select_nth_unstable_by(allowed, |a, b| b.total_cmp(a));
        let intercept = F::at_most(-threshold.next_up());
        check::no_overflow("the intercept", &[intercept.widen()])?;
        Self::new(
            self.weights().to_owned(),
            intercept,
            self.classes().clone(),
            self.threat().clone(),
        )
    }
}
