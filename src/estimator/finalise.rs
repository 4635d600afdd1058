//! The last step of every fit: certify the training rows, fall back to a constant classifier if
//! that does as well, and attach the [`FitReport`] to the model.

use super::task::Task;
use super::training_error::is_lower_error;
use crate::classifier::{Certify, Convergence, FitReport, Model, Outcome};
use crate::data::{ClassIndex, POSITIVE};
use crate::error::{Result, check};
use crate::solver::StopReason;

/// A model type that [`Task::finalise`] can replace by a constant classifier.
pub(crate) trait Trainable: Model {
    /// Returns a model with the same labels and attacker that always predicts `class`.
    fn constant(&self, class: usize) -> Result<Self>;
}

/// What replaces a model that does no better than a constant classifier. A fit with no intercept or
/// with a target false-positive rate always keeps its model.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fallback {
    /// A model that always predicts the class with the largest total weight.
    MajorityClass,
    /// The model is kept.
    KeepModel,
}

/// A trained model with its report attached, and the certification outcome of each training row.
pub(crate) struct Trained<M> {
    pub model: M,
    pub outcomes: Vec<Outcome>,
}

impl Task<'_> {
    /// Certifies `model` on the training rows, applies the `fallback`, and attaches the fit report.
    ///
    /// A trainer that has already proved most rows robust can list the others in `rows_to_check`,
    /// and only those are certified. `None` certifies every row.
    pub fn finalise<M: Trainable>(
        &self,
        model: M,
        convergence: Convergence,
        rows_to_check: Option<&[usize]>,
        fallback: Fallback,
    ) -> Result<Trained<M>> {
        let reported_values = [convergence.objective, convergence.bandwidth.unwrap_or(0.0)];
        check::no_overflow("the objective or the bandwidth", &reported_values)?;
        let outcomes = self.certify(&model, rows_to_check)?;
        self.finalise_certified(Trained { model, outcomes }, convergence, fallback)
    }

    /// Like [`finalise`](Self::finalise), for a model whose training rows are already certified.
    pub fn finalise_certified<M: Trainable>(
        &self,
        Trained { mut model, mut outcomes }: Trained<M>,
        mut convergence: Convergence,
        fallback: Fallback,
    ) -> Result<Trained<M>> {
        if self.monitor.is_interrupted() {
            convergence.stop = StopReason::Interrupted;
        }
        if self.options.has_intercept
            && self.false_positive_rate.is_none()
            && fallback == Fallback::MajorityClass
            && self.replace_if_constant_is_as_good(&mut outcomes)
        {
            model = model.constant(self.targets.majority_class())?;
        }
        // If the boundary has every row on one side, the smoothed 0-1 loss (the only loss with a
        // bandwidth) is flat. A zero gradient then means a plateau, not a minimum, and is reported
        // as `Saturated`.
        if convergence.stop == StopReason::Converged
            && convergence.bandwidth.is_some()
            && self.false_positive_rate.is_none()
            && !model.has_constant_prediction()
            && self.predicts_single_class(&outcomes)
        {
            convergence.stop = StopReason::Saturated;
        }
        let report = FitReport::new(
            self.eps,
            convergence,
            &outcomes,
            &self.targets,
            model.has_constant_prediction(),
        );
        Ok(Trained { model: model.with_report(Some(report)), outcomes })
    }

    /// Returns the certification outcome of every row under `model`. If `rows_to_check` is given,
    /// all other rows are reported as robust without being checked.
    pub fn certify(
        &self,
        model: &impl Certify,
        rows_to_check: Option<&[usize]>,
    ) -> Result<Vec<Outcome>> {
        let classes = &self.targets.classes;
        let Some(rows_to_check) = rows_to_check else {
            return model.outcomes(&*self.rows, classes, self.eps);
        };
        let checked_classes: Vec<ClassIndex> =
            rows_to_check.iter().map(|&row| classes[row]).collect();
        let checked_outcomes =
            model.outcomes(&*self.rows.select_rows(rows_to_check), &checked_classes, self.eps);
        let mut outcomes = vec![Outcome::Robust; classes.len()];
        for (&row, outcome) in rows_to_check
            .iter()
            .zip(checked_outcomes.map_err(|error| error.with_original_rows(rows_to_check))?)
        {
            outcomes[row] = outcome;
        }
        Ok(outcomes)
    }

    /// Whether there are two classes and the `outcomes` imply the same predicted class for every
    /// row.
    fn predicts_single_class(&self, outcomes: &[Outcome]) -> bool {
        let is_predicted_positive = |row: usize| {
            (self.targets.class(row) == POSITIVE) == (outcomes[row] != Outcome::Misclassified)
        };
        self.targets.n_classes() == 2
            && (1..outcomes.len()).all(|row| is_predicted_positive(row) == is_predicted_positive(0))
    }

    /// Returns whether always predicting the majority class gives a robust error no higher than the
    /// one that `outcomes` records. If so, overwrites `outcomes` with those of that constant
    /// classifier.
    fn replace_if_constant_is_as_good(&self, outcomes: &mut [Outcome]) -> bool {
        let targets = &self.targets;
        let majority = targets.majority_class();
        let error = targets.weighted_fraction(|row| outcomes[row] != Outcome::Robust);
        let others = (0..targets.n_classes()).filter(|&class| class != majority);
        let constant_error: f64 = others.map(|class| targets.class_fractions[class]).sum();
        let is_constant_as_good = !is_lower_error(error, constant_error);
        if is_constant_as_good {
            for (row, outcome) in outcomes.iter_mut().enumerate() {
                let is_correct = targets.class(row) == majority;
                *outcome = if is_correct { Outcome::Robust } else { Outcome::Misclassified };
            }
        }
        is_constant_as_good
    }
}
