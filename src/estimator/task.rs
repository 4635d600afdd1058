//! What a fit is asked to do.

use std::sync::Arc;

use super::monotone::Monotone;
use super::options::TaskOptions;
use super::progress::{Monitor, Stage};
use crate::data::{
    Label, NEGATIVE, POSITIVE, Sample, Standardiser, Table, Targets, TrainingSet,
    check_two_classes, is_positive_class_evident, unnamed_positive_class,
};
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// A checked problem. It is free of the caller's types, so a trainer is compiled once. Cloning it
/// copies no rows.
#[derive(Clone)]
pub(crate) struct Task<'a> {
    pub rows: Table<'a>,
    pub targets: Targets,
    pub attacker: Attacker,
    pub eps: f64,
    /// The false-positive rate to train for. The attacker then spares the negative rows.
    pub rate: Option<f64>,
    pub monotone: Monotone,
    pub options: &'a TaskOptions,
    pub monitor: Monitor,
}

impl<'a> Task<'a> {
    /// Checks `eps`, and that the threat model suits the `data`.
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
        attacker.guesses_positive_class = data.labels.len() == 2
            && !data.names_positive_class
            && !is_positive_class_evident(&data.labels, &data.targets.classes);
        if attacker.guesses_positive_class {
            let [negative_budget, positive_budget] = options.threat.budgets;
            let requests = [
                (rate.is_some(), "a false-positive rate"),
                (!monotone.is_free(), "a monotone constraint"),
                (negative_budget != positive_budget, "`negative_budget` or `positive_budget`"),
            ];
            if let Some((_, request)) = requests.into_iter().find(|&(is_made, _)| is_made) {
                return Err(unnamed_positive_class(request, &data.labels, "positive_class"));
            }
        }
        if let Some(rate) = rate {
            check::fraction("the false-positive rate", rate)?;
            check_two_classes("a false-positive rate with more than two classes", &data.labels)?;
            check::supported(options.has_intercept, "a false-positive rate with no intercept")?;
            check::supported(
                attacker.budgets[POSITIVE] > 0.0 || attacker.budgets[NEGATIVE] == 0.0,
                "a false-positive rate where only the negative class attacks; name the class to catch with `positive_class`",
            )?;
            attacker.budgets[NEGATIVE] = 0.0;
        }
        let (rows, targets) = (data.rows.clone(), data.targets.clone());
        Ok(Self {
            rows,
            targets,
            attacker,
            eps,
            rate,
            monotone,
            options,
            monitor: options.monitor(),
        })
    }

    /// The same task at another radius, with its own progress.
    pub fn at_radius(&self, eps: f64) -> Self {
        Self { eps, monitor: self.options.monitor(), ..self.clone() }
    }

    /// Refuses a false-positive rate, as `what` is not supported.
    pub fn refuse_rate(&self, what: &'static str) -> Result<()> {
        check::supported(self.rate.is_none(), what)
    }

    /// Refuses monotone columns, as `what` is not supported.
    pub fn refuse_monotone(&self, what: &'static str) -> Result<()> {
        check::supported(self.monotone.is_free(), what)
    }

    /// Begins at this `stage`. Work on the rows of the result keeps the progress callback informed.
    pub fn begin(&self, stage: Stage) -> Self {
        Self { rows: self.monitor.begin(stage, &self.rows), ..self.clone() }
    }

    pub fn standardiser(&self) -> Standardiser {
        Standardiser::new(&*self.rows, &self.targets, self.options.has_intercept)
    }

    /// All rows, as the `standardiser` sees them.
    pub fn all_rows(&self, standardiser: &Arc<Standardiser>) -> Sample<'a> {
        let (rows, targets) = (self.rows.clone(), self.targets.clone());
        Sample { rows, targets, standardiser: Some(standardiser.clone()) }
    }
}
