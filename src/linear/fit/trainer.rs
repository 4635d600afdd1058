//! A fit from top to bottom.

use std::sync::Arc;

use super::context::Context;
use super::finish::finish;
use super::settings::{Initialisation, Settings};
use super::solution::Solution;
use super::starts;
use crate::data::{Sample, Standardiser, Table, Targets};
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::search::{self, Finalists};
use crate::estimator::{FitOptions, Monitor, Samples, race, subsample_sizes};
use crate::linear::risk::MarginPenalty;
use crate::numeric::vector::zip;
use crate::smoothing::steepness;
use crate::threat::Attacker;

/// The least default tolerance of a fit.
const TOLERANCE: f64 = 1e-5;
/// The same for a fit between two others, whose start is often that close already.
const INTERPOLATED_TOLERANCE: f64 = 1e-3;
/// A single descent gains from a sample only if the table is this many times larger.
const WORTH_A_SAMPLE: usize = 8;
/// About how many passes over the rows a fit costs.
const PASSES_PER_FIT: usize = 10;

/// Fits one table, at any number of radii.
pub(super) struct Trainer<'a> {
    options: &'a FitOptions,
    settings: &'a Settings,
    attacker: &'a Attacker,
    standardiser: Arc<Standardiser>,
    samples: Samples<'a>,
    rule: BandwidthRule,
    steepness: f64,
}

impl<'a> Trainer<'a> {
    pub fn new(
        options: &'a FitOptions,
        settings: &'a Settings,
        attacker: &'a Attacker,
        rows: Table<'a>,
        targets: Targets,
    ) -> Result<Self> {
        let rule = settings.bandwidth.resolve(targets.effective_size, rows.n_columns())?;
        let steepness = steepness(&*settings.smoothing)?;
        let mut sizes = subsample_sizes(&*rows);
        match settings.initialisation {
            Initialisation::Search { .. } => {}
            Initialisation::Mean => sizes.retain(|size| WORTH_A_SAMPLE * size <= rows.n_rows()),
            Initialisation::Warm { .. } => sizes.clear(),
        }
        let standardiser = Arc::new(Standardiser::new(&*rows, &targets, options.has_intercept));
        let all_rows = Sample { rows, targets, standardiser: Some(standardiser.clone()) };
        let samples = Samples::draw(all_rows, &sizes, options.seed);
        Ok(Self { options, settings, attacker, standardiser, samples, rule, steepness })
    }

    pub fn fit(&self, eps: f64) -> Result<Solution> {
        let context = self.context(eps);
        let starts = starts::find(&context)?;
        let finalists = self.search(&context, starts);
        Ok(finish(&context, finalists, self.rule, TOLERANCE))
    }

    fn search(&self, context: &Context<'_>, starts: Vec<Vec<f64>>) -> Finalists {
        let unit = context.penalty.margin_unit;
        let has_one_start = !matches!(self.settings.initialisation, Initialisation::Search { .. });
        if let BandwidthRule::Absolute(h) = self.rule
            && has_one_start
        {
            return search::race(context, starts, h / unit);
        }
        let automatic = context.automatic_bandwidth(&starts[0]);
        match self.rule {
            BandwidthRule::Auto => search::race_and_halve(context, starts, automatic),
            BandwidthRule::Relative(factor) => {
                search::race_with_continuation(context, starts, automatic, factor * automatic)
            }
            BandwidthRule::Absolute(h) => {
                search::race_with_continuation(context, starts, automatic, h / unit)
            }
        }
    }

    /// Fits at an `eps` that lies a `share` of the way from the radius of `below` to that of
    /// `above`, starting from those two and from their interpolation.
    pub fn fit_between(
        &self,
        eps: f64,
        below: &Solution,
        above: &Solution,
        share: f64,
    ) -> Solution {
        let context = self.context(eps);
        let unit = context.penalty.margin_unit;
        let interpolate = |below: f64, above: f64| below + share * (above - below);
        let bandwidth_of = |end: &Solution| end.convergence.bandwidth.unwrap_or(unit);
        let bandwidth = interpolate(bandwidth_of(below), bandwidth_of(above)) / unit;
        let [below, above] =
            [below, above].map(|end| context.position(&end.weights, end.score_at_centre));
        let between = zip(&below, &above, interpolate);
        let ends = [below, above];

        // The interpolation has all but converged, unless the two ends lie in different basins.
        let pilot = context.objective(self.samples.pilot(), bandwidth);
        let positions = if race::is_competitive(&pilot, &between, &ends) {
            vec![between]
        } else {
            search::race(&context, [between].into_iter().chain(ends).collect(), bandwidth).positions
        };
        finish(&context, Finalists { positions, bandwidth }, self.rule, INTERPOLATED_TOLERANCE)
    }

    /// A rough cost of one fit, in multiply-adds.
    pub fn work(&self) -> usize {
        PASSES_PER_FIT * self.samples.all_rows.rows.work()
    }

    fn context(&self, eps: f64) -> Context<'_> {
        Context {
            options: self.options,
            settings: self.settings,
            attacker: self.attacker,
            standardiser: &self.standardiser,
            samples: &self.samples,
            steepness: self.steepness,
            eps,
            penalty: MarginPenalty::new(self.attacker, &self.standardiser, eps),
            monitor: Monitor::new(self.options.progress.as_ref()),
        }
    }
}
