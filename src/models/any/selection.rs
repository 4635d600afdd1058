//! Trying the kinds of model in turn, on the same held-out rows.
//!
//! A fit of rules or of pieces asks held-out rows anyway. Here that is its trial too, and only the
//! winner goes on to all rows. So the choice costs little more than the winner's own fit.

use std::time::{Duration, Instant};

use super::choice::{Choice, Trial};
use super::lineup::{Entry, Lineup};
use super::model::AnyModel;
use crate::classifier::{FitReport, Model, ModelKind, Scoring};
use crate::data::{Label, POSITIVE, filled_rows};
use crate::error::{Error, Result};
use crate::estimator::{Audition, Split, Task, is_clearly_better, is_very_clearly_better};
use crate::norm::{Lp, as_lp};
use crate::numeric::float::Float;
use crate::numeric::vector::dot;
use crate::solver::StopReason;

const NOTHING_TO_GAIN: &str = "too few rows or errors are left to show a gain";
/// The most validation error that missing values may cost, by ruling out all kinds but trees.
const COST_OF_MISSING_VALUES: f64 = 0.02;

/// A trial's clean and certified error, or else why it has none.
type Figures = std::result::Result<[f64; 2], String>;

struct Selection<'a, F: Float, L: Label> {
    task: &'a Task<'a>,
    lineup: Lineup<'a, L>,
    splits: Vec<Split>,
    /// Those of the held-out rows.
    weights: Vec<f64>,
    trials: Vec<Trial>,
    leader: Option<Leader<'a, AnyModel<F, L>>>,
    /// The kind with the least error so far, however slightly, and that error.
    lowest: Option<(ModelKind, f64)>,
}

/// The kind that a richer one has to beat clearly.
struct Leader<'a, M> {
    place: usize,
    /// How far each held-out row is an error.
    errors: Vec<f64>,
    train: Box<dyn FnOnce() -> Result<M> + 'a>,
}

pub(super) fn choose<F: Float, L: Label>(task: &Task<'_>, labels: &[L]) -> Result<Choice<F, L>> {
    task.rows.check_not_infinite()?;
    let mut selection = Selection::new(task, labels)?;
    let fallback = selection.fallback()?;
    for entry @ (kind, _) in selection.lineup.entries() {
        let (errors, time) = timed(|| match selection.objection(entry) {
            Some(objection) => Ok(Err(objection)),
            None => selection.try_kind(kind),
        });
        selection.trials.push(Trial { model_kind: kind, kind: kind.name(), errors: errors?, time });
    }

    selection.check_cost_of_missing_values(labels)?;

    let Selection { mut trials, leader, weights, .. } = selection;
    let Leader { place, train, .. } = leader.ok_or(Error::Interrupted)?;
    let (winner, (model, time)) = match fallback {
        Some((model, time)) if task.monitor.is_interrupted() => (0, (Ok(interrupted(model)), time)),
        Some((model, time)) if place == 0 => (0, (Ok(model), time)),
        _ => (place, timed(train)),
    };
    trials[winner].time += time;
    Ok(Choice { model: model?, trials, winner, n_held_out: weights.len(), rate: task.rate })
}

impl<'a, F: Float, L: Label> Selection<'a, F, L> {
    fn new(task: &'a Task<'a>, labels: &'a [L]) -> Result<Self> {
        Self::on_splits(task, labels, task.splits())
    }

    fn on_splits(task: &'a Task<'a>, labels: &'a [L], splits: Vec<Split>) -> Result<Self> {
        let (lineup, weights) = (Lineup::new(task, labels)?, task.held_out_weights(&splits));
        Ok(Self { task, lineup, splits, weights, trials: Vec::new(), leader: None, lowest: None })
    }

    /// The simplest kind on all rows, so that a fit which may be interrupted has a model.
    fn fallback(&self) -> Result<Option<(AnyModel<F, L>, Duration)>> {
        let simplest = self.lineup.simplest();
        if self.task.options.progress.is_none() || self.lineup.objection(simplest).is_some() {
            return Ok(None);
        }
        let (model, time) = timed(self.lineup.audition(simplest, &[])?.train);
        Ok(Some((model?, time)))
    }

    /// Refuses a table whose missing values leave only trees, if another kind does far better once
    /// they are filled in. Under ℓ1 or ℓ2, one NaN could otherwise end in a constant model.
    fn check_cost_of_missing_values(&self, labels: &[L]) -> Result<()> {
        let (Err(Error::NotFinite { row: Some(row), column: Some(column), .. }), Some(trees)) =
            (self.task.rows.check_finite(), &self.leader)
        else {
            return Ok(());
        };
        let error_of_trees = self.mean(&trees.errors);
        if error_of_trees <= COST_OF_MISSING_VALUES || self.task.monitor.is_interrupted() {
            return Ok(());
        }
        let filled = &Task { rows: filled_rows(&*self.task.rows), ..self.task.clone() };
        let mut others = Selection::<F, L>::on_splits(filled, labels, self.splits.clone())?;
        // Trees include the additive model, and only they and the linear model suit ℓ∞.
        let tries_piecewise = as_lp(&*filled.attacker.norm) != Some(Lp::INFINITY);
        for kind in [self.lineup.simplest()]
            .into_iter()
            .chain(tries_piecewise.then_some(ModelKind::Piecewise))
        {
            if others.objection((kind, None)).is_none() {
                // A kind that cannot take the table is no better.
                _ = others.try_kind(kind);
            }
            if let Some(Leader { errors, .. }) = &others.leader
                && self.mean(errors) + COST_OF_MISSING_VALUES < error_of_trees
                && is_very_clearly_better(errors, &trees.errors, &self.weights)
            {
                return Err(Error::MissingValue { row, column, better: kind.name() });
            }
        }
        Ok(())
    }

    /// Why a kind is not worth trying.
    fn objection(&self, (kind, builds_on): Entry) -> Option<String> {
        if let Some(objection) = self.lineup.objection(kind) {
            return Some(objection.into());
        }
        let (to_beat, perfect) = (&self.leader.as_ref()?.errors, vec![0.0; self.weights.len()]);
        if self.task.monitor.is_interrupted() {
            return Some("the fit was interrupted".into());
        }
        if !is_clearly_better(&perfect, to_beat, &self.weights) {
            return Some(NOTHING_TO_GAIN.into());
        }
        let (best, least_error) = self.lowest?;
        if let Some(behind) = builds_on.filter(|&own| own != best) {
            return Some(format!("it builds on {behind}, which is behind"));
        }
        let floor = self.lineup.error_floor::<F>(kind);
        (floor > least_error).then(|| format!("a few pairs alone err on {:.0}%", 100.0 * floor))
    }

    fn try_kind(&mut self, kind: ModelKind) -> Result<Figures> {
        let tried = self.lineup.audition(kind, &self.splits);
        let tried = tried.and_then(|audition| Ok((self.judge(&audition.models)?, audition)));
        let ([clean, errors], Audition { is_eligible, train, .. }) = match tried {
            // A simpler kind has taken the table, which is too large or too wild for this one.
            Err(
                error @ (Error::TooLarge { .. }
                | Error::Overflow { .. }
                | Error::Unsupported { .. }),
            ) if self.leader.is_some() => return Ok(Err(error.to_string())),
            tried => tried?,
        };
        let figures = match errors.is_empty() {
            true => Err(NOTHING_TO_GAIN.into()),
            false => Ok([self.mean(&clean), self.mean(&errors)]),
        };
        if let (Ok([_, error]), true) = (&figures, is_eligible)
            && self.lowest.is_none_or(|(_, lowest)| *error < lowest)
        {
            self.lowest = Some((kind, *error));
        }
        let is_beaten = |leader: &Leader<'_, _>| {
            is_eligible && is_clearly_better(&errors, &leader.errors, &self.weights)
        };
        if self.leader.as_ref().is_none_or(is_beaten) {
            self.leader = Some(Leader { place: self.trials.len(), errors, train });
        }
        Ok(figures)
    }

    /// How far each held-out row is an error of its split's model, without attack and with it.
    fn judge(&self, models: &[Box<dyn Scoring + Send>]) -> Result<[Vec<f64>; 2]> {
        let [mut clean, mut certified] = [Vec::new(), Vec::new()];
        for (split, model) in self.splits.iter().zip(models) {
            clean.extend(self.task.held_out_clean_errors(split, &**model)?);
            certified.extend(self.task.held_out_errors(split, &**model)?);
        }
        Ok([clean, certified])
    }

    /// Over the held-out rows that could be errors. For a rate, those are the positive ones.
    fn mean(&self, errors: &[f64]) -> f64 {
        let Task { targets, rate, .. } = self.task;
        let rows = self.splits.iter().flat_map(|split| &split.held_out);
        let counted = rows.filter(|&&row| rate.is_none() || targets.class(row) == POSITIVE);
        let total: f64 = counted.map(|&row| targets.weight(row)).sum();
        dot(errors, &self.weights) / total.max(f64::MIN_POSITIVE)
    }
}

fn interrupted<F: Float, L: Label>(model: AnyModel<F, L>) -> AnyModel<F, L> {
    let stop = StopReason::Interrupted;
    let report = model.report().map(|report| FitReport { stop, ..report.clone() });
    model.with_report(report)
}

fn timed<T>(job: impl FnOnce() -> T) -> (T, Duration) {
    // There `Instant::now` panics.
    let began = (!cfg!(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now);
    (job(), began.map(|began| began.elapsed()).unwrap_or_default())
}
