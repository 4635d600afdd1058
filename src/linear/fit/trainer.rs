//! A fit from top to bottom.

use super::context::{Context, Samples};
use super::finish::finish;
use super::search::{self, Finalists};
use super::settings::Settings;
use super::solution::Solution;
use super::starts;
use crate::data::{Table, Targets};
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::{FitOptions, Monitor, race};
use crate::linear::risk::MarginPenalty;
use crate::numeric::vector::zip;
use crate::smoothing::steepness;
use crate::threat::Attacker;

/// The least default tolerance of a fit.
const TOLERANCE: f64 = 1e-5;
/// The same for a fit between two others, whose start is often that close already.
const INTERPOLATED_TOLERANCE: f64 = 1e-3;
/// About how many passes over the rows a fit costs.
const PASSES_PER_FIT: usize = 10;

/// Fits one table, at any number of radii.
pub(super) struct Trainer<'a> {
    options: &'a FitOptions,
    settings: &'a Settings,
    attacker: &'a Attacker,
    samples: Samples<'a>,
    rule: BandwidthRule,
    /// How much steeper than the Gaussian's the step is, which widens the automatic bandwidth.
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
        let samples = Samples::new(rows, targets, options, settings);
        Ok(Self { options, settings, attacker, samples, rule, steepness })
    }

    pub fn fit(&self, eps: f64) -> Result<Solution> {
        let context = self.context(eps);
        let starts = starts::find(&context)?;
        let finalists = search::run(&context, starts, self.rule, self.steepness);
        Ok(finish(&context, finalists, self.rule, TOLERANCE))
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
            [below, above].map(|end| self.samples.position(&end.weights, end.score_at_centre));
        let between = zip(&below, &above, interpolate);
        let ends = [below, above];

        // The interpolation has all but converged, unless the two ends lie in different basins.
        let pilot = context.objective(self.samples.pilot(), bandwidth);
        let positions = if race::is_competitive(&pilot, &between, &ends) {
            vec![between]
        } else {
            search::race(&context, [between].into_iter().chain(ends).collect(), bandwidth)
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
            samples: &self.samples,
            eps,
            penalty: MarginPenalty::new(self.attacker, &self.samples.standardiser, eps),
            monitor: Monitor::new(self.options.progress.as_ref()),
        }
    }
}
