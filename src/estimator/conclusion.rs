//! How every fit ends: it certifies its model, falls back on a constant, and reports.

use super::candidate::is_less_error;
use super::task::Task;
use crate::classifier::{Certify, Convergence, FitReport, Model, Outcome};
use crate::data::{ClassIndex, POSITIVE};
use crate::error::{Result, check};
use crate::solver::StopReason;

/// A kind of model that a fit can end with.
pub(crate) trait Trainable: Model {
    /// The model with the same labels and attacker that always predicts `class`.
    fn constant(&self, class: usize) -> Result<Self>;
}

/// What replaces a model that does no better than a constant classifier, given an intercept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fallback {
    MajorityClass,
    Nothing,
}

/// A model with its report, and how each training row fares.
pub(crate) struct Trained<M> {
    pub model: M,
    pub outcomes: Vec<Outcome>,
}

impl Task<'_> {
    /// A trainer that has proved most rows robust can name the `doubtful` ones, and only those are
    /// certified.
    pub fn conclude<M: Trainable>(
        &self,
        mut model: M,
        mut convergence: Convergence,
        doubtful: Option<&[usize]>,
        fallback: Fallback,
    ) -> Result<Trained<M>> {
        let figures = [convergence.objective, convergence.bandwidth.unwrap_or(0.0)];
        check::no_overflow("the objective or the bandwidth", &figures)?;
        if self.monitor.is_interrupted() {
            convergence.stop = StopReason::Interrupted;
        }
        let mut outcomes = self.certify(&model, doubtful)?;
        if self.options.has_intercept
            && self.rate.is_none()
            && fallback == Fallback::MajorityClass
            && self.yields_to_constant(&mut outcomes)
        {
            model = model.constant(self.targets.majority())?;
        }
        // The smoothed count is level all around a boundary that has every row on one side.
        if convergence.stop == StopReason::Converged
            && convergence.bandwidth.is_some()
            && self.rate.is_none()
            && !model.is_flat()
            && self.is_one_label_for_all(&outcomes)
        {
            convergence.stop = StopReason::Saturated;
        }
        let report =
            FitReport::new(self.eps, convergence, &outcomes, &self.targets, model.is_flat());
        Ok(Trained { model: model.with_report(Some(report)), outcomes })
    }

    /// How each row fares under the `model`. If some are named as `doubtful`, the others are
    /// robust.
    pub(super) fn certify(
        &self,
        model: &impl Certify,
        doubtful: Option<&[usize]>,
    ) -> Result<Vec<Outcome>> {
        let classes = &self.targets.classes;
        let Some(doubtful) = doubtful else {
            return model.outcomes(&*self.rows, classes, self.eps);
        };
        let own_classes: Vec<ClassIndex> = doubtful.iter().map(|&row| classes[row]).collect();
        let found = model.outcomes(&*self.rows.pick(doubtful), &own_classes, self.eps);
        let mut outcomes = vec![Outcome::Robust; classes.len()];
        for (&row, outcome) in
            doubtful.iter().zip(found.map_err(|error| error.renumbered(doubtful))?)
        {
            outcomes[row] = outcome;
        }
        Ok(outcomes)
    }

    /// Whether these are the `outcomes` of giving every row of two classes the same label.
    fn is_one_label_for_all(&self, outcomes: &[Outcome]) -> bool {
        let is_positive = |row: usize| {
            (self.targets.class(row) == POSITIVE) == (outcomes[row] != Outcome::Misclassified)
        };
        self.targets.n_classes() == 2
            && (1..outcomes.len()).all(|row| is_positive(row) == is_positive(0))
    }

    /// Whether always predicting the majority class does as well. If so, its outcomes replace
    /// these.
    fn yields_to_constant(&self, outcomes: &mut [Outcome]) -> bool {
        let targets = &self.targets;
        let majority = targets.majority();
        let error = targets.share(|row| outcomes[row] != Outcome::Robust);
        let others = (0..targets.n_classes()).filter(|&class| class != majority);
        let constant_error: f64 = others.map(|class| targets.class_shares[class]).sum();
        let is_matched = !is_less_error(error, constant_error);
        if is_matched {
            for (row, outcome) in outcomes.iter_mut().enumerate() {
                let is_right = targets.class(row) == majority;
                *outcome = if is_right { Outcome::Robust } else { Outcome::Misclassified };
            }
        }
        is_matched
    }
}
