//! Judging a model on labelled rows, and moving its intercept by them.

use ndarray::AsArray;

use super::scores::Hyperplane;
use super::{Evaluation, RobustCurve, RobustLinear};
use crate::data::{Features, Label};
use crate::error::{Result, check};
use crate::numeric::float::Float;

impl<F: Float, L: Label> RobustLinear<F, L> {
    /// The share of rows that are misclassified.
    ///
    /// # Errors
    /// If there are no rows, and [as usual](Self#errors).
    pub fn clean_error<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
    ) -> Result<f64>
    where
        L: 'y,
    {
        let (rows, positive) = self.labelled(x, y.into())?;
        rows.check_not_empty()?;
        let scores = self.hyperplane().values(&*rows)?;
        let wrong =
            scores.iter().zip(positive).filter(|&(&score, positive)| (score >= 0.0) != positive);
        Ok(wrong.count() as f64 / scores.len() as f64)
    }

    /// The share of rows that are misclassified, or whose certified radius is not above `eps`.
    ///
    /// # Errors
    /// As [`evaluate`](Self::evaluate).
    pub fn robust_error<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<f64>
    where
        L: 'y,
    {
        Ok(self.evaluate(x, y, eps)?.overall().robust_error())
    }

    /// Clean and robust errors at `eps`, overall and for each class. The result prints as a table.
    ///
    /// # Errors
    /// If there are no rows, if `eps` is negative or not finite, and as
    /// [`certified_radius`](Self::certified_radius).
    pub fn evaluate<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Evaluation>
    where
        L: 'y,
    {
        check::non_negative("eps", eps.widen())?;
        let (rows, positive) = self.labelled(x, y.into())?;
        rows.check_not_empty()?;
        let names = self.classes.each_ref().map(|label| format!("{label:?}"));
        Ok(Evaluation::new(&self.verdicts(&rows)?, &positive, eps, names))
    }

    /// The robust error at every ε, from one sort of the certified radii.
    ///
    /// # Errors
    /// If there are no rows, and as [`certified_radius`](Self::certified_radius).
    pub fn robust_curve<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
    ) -> Result<RobustCurve>
    where
        L: 'y,
    {
        let (rows, positive) = self.labelled(x, y.into())?;
        rows.check_not_empty()?;
        Ok(RobustCurve::new(&self.verdicts(&rows)?, &positive))
    }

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
        check::that(
            (0.0..1.0).contains(&rate),
            "the false-positive rate",
            "at least 0 and below 1",
            rate,
        )?;
        let (rows, positive) = self.labelled(x, y.into())?;
        let ceilings = Hyperplane { intercept: 0.0, ..self.hyperplane() }
            .map(&*rows, |_, score, _| score.value + score.error)?;
        let mut negatives: Vec<f64> =
            ceilings.into_iter().zip(positive).filter(|row| !row.1).map(|row| row.0).collect();
        let count = check::count("the number of negative rows", negatives.len())?;
        let allowed =
            (1..count).take_while(|&flagged| flagged as f64 / count as f64 <= rate).count();
        let (_, threshold, _) = negatives.select_nth_unstable_by(allowed, |a, b| b.total_cmp(a));
        let intercept = F::at_most(-threshold.next_up());
        check::no_overflow("the intercept", &[intercept.widen()])?;
        Ok(Self { intercept, report: None, ..self.clone() })
    }
}
