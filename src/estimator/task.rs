//! [`Task`], the validated training problem that every trainer receives.

use std::sync::Arc;

use super::monotone::Monotone;
use super::options::TaskOptions;
use super::progress::{Monitor, Stage};
use crate::data::{
    Label, NEGATIVE, POSITIVE, Sample, Standardiser, Table, Targets, TrainingSet,
    ambiguous_positive_class_error, check_two_classes, is_positive_class_evident,
};
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// Nobody knows ε exactly, so some fits also guard against this multiple of it.
const HEADROOM_FACTOR: f64 = 1.1;

/// The rows, their classes and weights, the attacker and the shared options of one fit.
///
/// It is not generic over the caller's float and label types, so each trainer is compiled only
/// once. Cloning it copies no rows.
#[derive(Clone)]
pub(crate) struct Task<'a> {
    pub rows: Table<'a>,
    pub targets: Targets,
    pub attacker: Attacker,
    /// The attack radius ε.
    pub eps: f64,
    /// The target false-positive rate, if any. False positives are counted with no attack, so when
    /// this is set, `attacker` does not attack the negative class.
    pub false_positive_rate: Option<f64>,
    pub monotone: Monotone,
    pub options: &'a TaskOptions,
    pub monitor: Monitor,
}

impl<'a> Task<'a> {
    /// Validates `eps`, and checks that the threat model and the options suit the `data`.
    pub fn new<F: Float, L: Label>(
        data: &TrainingSet<'a, L>,
        eps: F,
        options: &'a TaskOptions,
    ) -> Result<Self> {
        let eps = check::non_negative("eps", eps.widen())?;
        let threat = options.threat.with_class_budgets(&data.budgets, &data.labels)?;
        let mut attacker = Attacker::for_rows::<F>(&threat, &*data.rows)?;
        attacker.check_n_classes(data.labels.len())?;
        let rate = data.false_positive_rate;
        let monotone = Monotone::new(&options.monotone, data.rows.n_columns())?;
        attacker.is_positive_class_unconfirmed = data.labels.len() == 2
            && !data.has_explicit_positive_class
            && !is_positive_class_evident(&data.labels, &data.targets.classes);
        // The positive class was only guessed, so refuse any option whose meaning depends on it.
        if attacker.is_positive_class_unconfirmed {
            let [negative_budget, positive_budget] = options.threat.budgets;
            let requests = [
                (rate.is_some(), "a false-positive rate"),
                (!monotone.is_unconstrained(), "a monotone constraint"),
                (negative_budget != positive_budget, "`negative_budget` or `positive_budget`"),
            ];
            if let Some((_, request)) = requests.into_iter().find(|&(is_requested, _)| is_requested)
            {
                return Err(ambiguous_positive_class_error(
                    request,
                    &data.labels,
                    "positive_class",
                ));
            }
        }
        if let Some(rate) = rate {
            check::fraction("the false-positive rate", rate)?;
            check_two_classes("a false-positive rate with more than two classes", &data.labels)?;
            check::supported(options.has_intercept, "a false-positive rate with no intercept")?;
            check::supported(
                attacker.budgets[POSITIVE] > 0.0 || attacker.budgets[NEGATIVE] == 0.0,
                "a false-positive rate where only the negative class attacks; name the class to detect with `positive_class`",
            )?;
            attacker.budgets[NEGATIVE] = 0.0;
        }
        let (rows, targets) = (data.rows.clone(), data.targets.clone());
        Ok(Self {
            rows,
            targets,
            attacker,
            eps,
            false_positive_rate: rate,
            monotone,
            options,
            monitor: options.monitor(),
        })
    }

    /// Returns this task at another radius, with a new progress monitor.
    pub fn at_radius(&self, eps: f64) -> Self {
        Self { eps, monitor: self.options.monitor(), ..self.clone() }
    }

    /// The radius slightly above ε at which the robust error should not be much higher.
    pub fn eps_with_headroom(&self) -> f64 {
        (HEADROOM_FACTOR * self.eps).min(f64::MAX)
    }

    /// Returns an error saying that `what` is unsupported, if the task has a target false-positive
    /// rate.
    pub fn refuse_false_positive_rate(&self, what: &'static str) -> Result<()> {
        check::supported(self.false_positive_rate.is_none(), what)
    }

    /// Returns an error saying that `what` is unsupported, if the task has monotone constraints.
    pub fn refuse_monotone(&self, what: &'static str) -> Result<()> {
        check::supported(self.monotone.is_unconstrained(), what)
    }

    /// Reports the start of `stage`. Returns a task in which passes over the rows also call the
    /// progress callback periodically.
    pub fn begin(&self, stage: Stage) -> Self {
        Self { rows: self.monitor.begin(stage, &self.rows), ..self.clone() }
    }

    pub fn standardiser(&self) -> Standardiser {
        Standardiser::new(&*self.rows, &self.targets, self.options.has_intercept)
    }

    /// Returns all rows as a [`Sample`] that `standardiser` standardises on the fly, with no copy.
    pub fn all_rows(&self, standardiser: &Arc<Standardiser>) -> Sample<'a> {
        let (rows, targets) = (self.rows.clone(), self.targets.clone());
        Sample { rows, targets, standardiser: Some(standardiser.clone()) }
    }
}
