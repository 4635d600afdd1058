//! A fit from top to bottom.

use std::sync::Arc;

use super::context::Context;
use super::finish::finish;
use super::first_order::FirstOrderTrainer;
use super::rare_columns::refit_rare_columns;
use super::safeguard::ensure_no_worse_than_convex;
use super::settings::{Initialisation, Settings};
use super::solution::Solution;
use super::starts;
use crate::data::{Precision, Rows, Sample, Standardiser, Table, Targets};
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::search::{self, Finalists};
use crate::estimator::{FitOptions, Monitor, Samples, subsample_sizes};
use crate::linear::risk::{Collinearity, MarginPenalty};
use crate::smoothing::steepness;
use crate::solver::StopReason;
use crate::threat::Attacker;

/// A single descent gains from a sample only if the table is this many times larger.
const WORTH_A_SAMPLE: usize = 8;

/// A builder's checked options, free of the caller's types.
pub(super) struct Trainer<'a> {
    pub options: &'a FitOptions,
    pub settings: &'a Settings,
    pub attacker: &'a Attacker,
}

impl Trainer<'_> {
    pub fn fit(
        &self,
        rows: &Table<'_>,
        targets: &Targets,
        eps: f64,
        monitor: &Monitor,
    ) -> Result<Solution> {
        let rule = self.settings.bandwidth.resolve(targets.effective_size, rows.n_columns())?;
        Solution::on_stored_columns(rows, self.attacker, |rows, attacker, columns| {
            let settings = &columns.map_or_else(
                || self.settings.clone(),
                |columns| self.settings.for_columns(columns),
            );
            let trainer = Trainer { options: self.options, settings, attacker };
            match FirstOrderTrainer::new(&trainer, &**rows, eps, rule, monitor) {
                Some(first_order) => first_order.fit(rows, targets),
                None => trainer.search(rows, targets, eps, rule, monitor),
            }
        })
    }

    /// The search for the global minimum of the smoothed count, against an attacker without whole
    /// moves.
    pub fn search(
        &self,
        rows: &Table<'_>,
        targets: &Targets,
        eps: f64,
        rule: BandwidthRule,
        monitor: &Monitor,
    ) -> Result<Solution> {
        let Self { options, settings, .. } = *self;
        let attacker = &self.attacker.relaxed(eps);
        let steepness = steepness(&*settings.smoothing)?;

        let standardiser = Arc::new(Standardiser::new(&**rows, targets, options.has_intercept));
        let all_rows = Sample {
            rows: rows.clone(),
            targets: targets.clone(),
            standardiser: Some(standardiser.clone()),
        };
        let penalty = MarginPenalty::new(attacker, &standardiser, eps);
        let collinearity =
            Collinearity::find(&all_rows, &standardiser, &penalty, options.has_intercept, monitor);
        let precision = if collinearity.is_some() { Precision::Double } else { Precision::Single };
        let samples =
            Samples::draw(all_rows, &self.subsample_sizes(&**rows), precision, options.seed);
        let context = Context {
            options,
            settings,
            attacker,
            eps,
            rule,
            steepness,
            standardiser: &standardiser,
            samples: &samples,
            penalty,
            collinearity,
            monitor,
        };

        let starts = starts::find(&context)?;
        let finalists = self.race(&context, starts);
        let mut fit = finish(&context, finalists);
        // A chosen bandwidth or start asks for that problem's minimum, whatever its error.
        if rule == BandwidthRule::Auto && self.searches() {
            fit = ensure_no_worse_than_convex(&context, fit);

            fit = refit_rare_columns(&context, fit);
            if monitor.is_interrupted() {
                fit.descent.stop = StopReason::Interrupted;
            }
        }
        Ok(fit.into_solution(&context))
    }

    fn searches(&self) -> bool {
        matches!(self.settings.initialisation, Initialisation::Search { .. })
    }

    fn subsample_sizes(&self, rows: &dyn Rows) -> Vec<usize> {
        let mut sizes = subsample_sizes(rows);
        match self.settings.initialisation {
            Initialisation::Search { .. } => {}
            Initialisation::Mean => sizes.retain(|size| WORTH_A_SAMPLE * size <= rows.n_rows()),
            Initialisation::Warm { .. } => sizes.clear(),
        }
        sizes
    }

    fn race(&self, context: &Context<'_>, starts: Vec<Vec<f64>>) -> Finalists {
        let unit = context.penalty.margin_unit;
        if let BandwidthRule::Absolute(h) = context.rule
            && !self.searches()
        {
            return search::race(context, starts, h / unit);
        }
        let automatic = context.automatic_bandwidth(&starts[0]);
        match context.rule {
            BandwidthRule::Auto => search::race_and_halve(context, starts, automatic),
            BandwidthRule::Relative(factor) => {
                search::race_with_continuation(context, starts, automatic, factor * automatic)
            }
            BandwidthRule::Absolute(h) => {
                search::race_with_continuation(context, starts, automatic, h / unit)
            }
        }
    }
}
