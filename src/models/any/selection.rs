//! Automatic model selection. The kinds of model are tried from simple to complex on the same
//! validation sets. A kind replaces the best so far only if it is *clearly better*, which is
//! decided by a paired test on the validation rows' errors.
//!
//! Tree ensembles and piecewise-linear models already choose their size on validation sets. Those
//! fits are reused here, and only the selected kind is trained on all rows. Selection therefore
//! costs little more than fitting the selected kind directly.

use std::time::{Duration, Instant};

use super::candidates::{CandidateKinds, KindWithBase};
use super::choice::{Choice, Trial};
use super::model::AnyModel;
use crate::classifier::{FitReport, Model, ModelKind, Scoring};
use crate::data::{Label, POSITIVE, impute_medians};
use crate::error::{Error, Result};
use crate::estimator::{
    PendingFit, Task, ValidationSplit, is_clearly_better, is_very_clearly_better,
};
use crate::norm::{Lp, as_lp};
use crate::numeric::float::Float;
use crate::numeric::vector::dot;
use crate::solver::StopReason;

const NOTHING_TO_GAIN: &str = "too few validation rows or remaining errors to show an improvement";
/// Missing values rule out every kind but tree ensembles. Selection returns an error if, with those
/// values imputed, another kind has a validation error that is lower by more than this amount.
const MAX_COST_OF_MISSING_VALUES: f64 = 0.02;

/// A candidate's validation error with no attack, at ε and a little above ε, or the reason why it
/// was skipped.
type ValidationErrors = std::result::Result<[f64; 3], String>;

struct ModelSelection<'a, F: Float, L: Label> {
    task: &'a Task<'a>,
    candidates: CandidateKinds<'a, L>,
    splits: Vec<ValidationSplit>,
    /// The weights of the validation rows, split by split.
    weights: Vec<f64>,
    trials: Vec<Trial>,
    best: Option<BestCandidate<'a, AnyModel<F, L>>>,
    /// The kind with the lowest validation error so far, and that error. Unlike `best`, it need not
    /// be clearly better than the kinds before it.
    lowest_error: Option<(ModelKind, f64)>,
}

/// The best candidate so far, which a more complex candidate must beat clearly.
struct BestCandidate<'a, M> {
    trial_index: usize,
    /// The robust error of each validation row, from 0 to 1.
    errors: Vec<f64>,
    /// Trains this candidate on all rows.
    train: Box<dyn FnOnce() -> Result<M> + 'a>,
}

pub(super) fn choose<F: Float, L: Label>(task: &Task<'_>, labels: &[L]) -> Result<Choice<F, L>> {
    task.rows.check_not_infinite()?;
    let mut selection = ModelSelection::new(task, labels)?;
    let fallback = selection.fallback()?;
    for candidate @ (kind, _) in selection.candidates.in_order() {
        let (errors, time) = timed(|| match selection.reason_to_skip(candidate) {
            Some(reason) => Ok(Err(reason)),
            None => selection.try_kind(kind),
        });
        let errors = errors?;
        let error_above_eps = errors.as_ref().ok().map(|&[.., above_eps]| above_eps);
        let errors = errors.map(|[clean, robust, _]| [clean, robust]);
        selection.trials.push(Trial {
            model_kind: kind,
            kind: kind.name(),
            errors,
            error_above_eps,
            time,
        });
    }

    selection.check_cost_of_missing_values(labels)?;

    let ModelSelection { mut trials, best, weights, .. } = selection;
    let BestCandidate { trial_index, train, .. } = best.ok_or(Error::Interrupted)?;
    // Trial 0 is the simplest kind, which `fallback` has already trained on all rows.
    let (winner, (model, time)) = match fallback {
        Some((model, time)) if task.monitor.is_interrupted() => {
            (0, (Ok(mark_interrupted(model)), time))
        }
        Some((model, time)) if trial_index == 0 => (0, (Ok(model), time)),
        _ => (trial_index, timed(train)),
    };
    trials[winner].time += time;
    Ok(Choice {
        model: model?,
        trials,
        winner,
        n_validation_rows: weights.len(),
        false_positive_rate: task.false_positive_rate,
    })
}

impl<'a, F: Float, L: Label> ModelSelection<'a, F, L> {
    fn new(task: &'a Task<'a>, labels: &'a [L]) -> Result<Self> {
        Self::on_splits(task, labels, task.validation_splits())
    }

    fn on_splits(
        task: &'a Task<'a>,
        labels: &'a [L],
        splits: Vec<ValidationSplit>,
    ) -> Result<Self> {
        let (candidates, weights) =
            (CandidateKinds::new(task, labels)?, task.validation_weights(&splits));
        Ok(Self {
            task,
            candidates,
            splits,
            weights,
            trials: Vec::new(),
            best: None,
            lowest_error: None,
        })
    }

    /// Trains the simplest kind on all rows, so that an interrupted fit has a model to return.
    /// Returns `None` if there is no progress callback to interrupt the fit, or if that kind is
    /// ruled out.
    fn fallback(&self) -> Result<Option<(AnyModel<F, L>, Duration)>> {
        let simplest = self.candidates.simplest();
        if self.task.options.progress.is_none()
            || self.candidates.reason_to_skip(simplest).is_some()
        {
            return Ok(None);
        }
        // Passing no validation splits leaves only `train`, the fit on all rows.
        let (model, time) = timed(self.candidates.fit_on_splits(simplest, &[])?.train);
        Ok(Some((model?, time)))
    }

    /// Returns an error if missing values leave only tree ensembles, and another kind does much
    /// better once the values are imputed. Tree ensembles can be no better than a constant model
    /// under ℓ1 or ℓ2, so a single NaN could otherwise ruin the result unnoticed.
    fn check_cost_of_missing_values(&self, labels: &[L]) -> Result<()> {
        let (Err(Error::NotFinite { row: Some(row), column: Some(column), .. }), Some(trees)) =
            (self.task.rows.check_finite(), &self.best)
        else {
            return Ok(());
        };
        let error_of_trees = self.mean_error(&trees.errors);
        if error_of_trees <= MAX_COST_OF_MISSING_VALUES || self.task.monitor.is_interrupted() {
            return Ok(());
        }
        let imputed = &Task { rows: impute_medians(&*self.task.rows), ..self.task.clone() };
        let mut imputed_selection =
            ModelSelection::<F, L>::on_splits(imputed, labels, self.splits.clone())?;
        // The additive model is not tried, because a tree ensemble can represent it. The
        // piecewise-linear model is not tried under ℓ∞, which it does not suit.
        let tries_piecewise = as_lp(&*imputed.attacker.norm) != Some(Lp::INFINITY);
        for kind in [self.candidates.simplest()]
            .into_iter()
            .chain(tries_piecewise.then_some(ModelKind::Piecewise))
        {
            if imputed_selection.reason_to_skip((kind, None)).is_none() {
                // Ignore errors: a kind that cannot be trained on the table is not a better choice.
                _ = imputed_selection.try_kind(kind);
            }
            if let Some(BestCandidate { errors, .. }) = &imputed_selection.best
                && self.mean_error(errors) + MAX_COST_OF_MISSING_VALUES < error_of_trees
                && is_very_clearly_better(errors, &trees.errors, &self.weights)
            {
                return Err(Error::MissingValue { row, column, better: kind.display_name() });
            }
        }
        Ok(())
    }

    /// Returns the reason why `kind` is not worth trying, given the results so far. `base` is the
    /// simpler kind that it extends, if any.
    fn reason_to_skip(&self, (kind, base): KindWithBase) -> Option<String> {
        if let Some(reason) = self.candidates.reason_to_skip(kind) {
            return Some(reason.into());
        }
        let (to_beat, perfect) = (&self.best.as_ref()?.errors, vec![0.0; self.weights.len()]);
        if self.task.monitor.is_interrupted() {
            return Some("the fit was interrupted".into());
        }
        // Skip the candidate if even a model without errors would not be clearly better.
        if !is_clearly_better(&perfect, to_beat, &self.weights) {
            return Some(NOTHING_TO_GAIN.into());
        }
        let (lowest_kind, lowest_error) = self.lowest_error?;
        if let Some(base) = base.filter(|&base| base != lowest_kind) {
            return Some(format!("the {base} model it extends was not the best so far"));
        }
        let lower_bound = self.candidates.error_lower_bound::<F>(kind);
        (lower_bound > lowest_error).then(|| {
            let percent = 100.0 * lower_bound;
            format!("a few pairs of classes alone give a robust training error of {percent:.0}%")
        })
    }

    /// Trains and validates `kind`, and makes it the best candidate if it is clearly better.
    fn try_kind(&mut self, kind: ModelKind) -> Result<ValidationErrors> {
        let tried = self.candidates.fit_on_splits(kind, &self.splits);
        let tried =
            tried.and_then(|fitted| Ok((self.validation_errors(&fitted.split_models)?, fitted)));
        let ([clean, robust, above_eps], PendingFit { is_eligible, train, .. }) = match tried {
            // A simpler kind has succeeded, so skip this one if the table is too large for it,
            // overflows, or needs something that it does not support.
            Err(
                error @ (Error::TooLarge { .. }
                | Error::Overflow { .. }
                | Error::Unsupported { .. }),
            ) if self.best.is_some() => return Ok(Err(error.to_string())),
            tried => tried?,
        };
        let mean_errors = match robust.is_empty() {
            true => Err(NOTHING_TO_GAIN.into()),
            false => Ok([&clean, &robust, &above_eps].map(|errors| self.mean_error(errors))),
        };
        // A kind is eligible unless its own validation preferred the simpler model that it extends.
        if let (Ok([_, error, _]), true) = (&mean_errors, is_eligible)
            && self.lowest_error.is_none_or(|(_, lowest)| *error < lowest)
        {
            self.lowest_error = Some((kind, *error));
        }
        let is_clearly_worse = |best: &BestCandidate<'_, _>| {
            is_eligible && is_clearly_better(&robust, &best.errors, &self.weights)
        };
        if self.best.as_ref().is_none_or(is_clearly_worse) {
            self.best =
                Some(BestCandidate { trial_index: self.trials.len(), errors: robust, train });
        }
        Ok(mean_errors)
    }

    /// Returns the error of each validation row, from 0 to 1, under the model of its split: with no
    /// attack, at ε, and a little above ε.
    fn validation_errors(&self, models: &[Box<dyn Scoring + Send>]) -> Result<[Vec<f64>; 3]> {
        let stronger = Task { eps: self.task.eps_with_headroom(), ..self.task.clone() };
        let [mut clean, mut robust, mut above_eps] = [Vec::new(), Vec::new(), Vec::new()];
        for (split, model) in self.splits.iter().zip(models) {
            clean.extend(self.task.clean_validation_errors(split, &**model)?);
            robust.extend(self.task.validation_errors(split, &**model)?);
            above_eps.extend(stronger.validation_errors(split, &**model)?);
        }
        Ok([clean, robust, above_eps])
    }

    /// Returns the weighted mean of the per-row validation `errors`. With a target false-positive
    /// rate, the mean is over the positive rows only.
    fn mean_error(&self, errors: &[f64]) -> f64 {
        let Task { targets, false_positive_rate: rate, .. } = self.task;
        let rows = self.splits.iter().flat_map(|split| &split.validation_rows);
        let counted = rows.filter(|&&row| rate.is_none() || targets.class(row) == POSITIVE);
        let total: f64 = counted.map(|&row| targets.weight(row)).sum();
        dot(errors, &self.weights) / total.max(f64::MIN_POSITIVE)
    }
}

fn mark_interrupted<F: Float, L: Label>(model: AnyModel<F, L>) -> AnyModel<F, L> {
    let stop = StopReason::Interrupted;
    let report = model.report().map(|report| FitReport { stop, ..report.clone() });
    model.with_report(report)
}

fn timed<T>(job: impl FnOnce() -> T) -> (T, Duration) {
    // `Instant::now` panics on `wasm32-unknown-unknown`.
    let began = (!cfg!(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now);
    (job(), began.map(|began| began.elapsed()).unwrap_or_default())
}
