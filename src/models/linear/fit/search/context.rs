//! What every stage of a fit works with.

use crate::data::{Sample, Standardiser};
use crate::estimator::bandwidth::{BandwidthRule, rule_of_thumb};
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::race::EmpiricalRisk;
use crate::estimator::rounds::SearchFit;
use crate::estimator::{Monitor, Monotone, Samples, TaskOptions, is_less_error};
use crate::models::linear::fit::settings::Settings;
use crate::models::linear::risk::{NewtonAccuracy, NewtonObjective, Regularisation};
use crate::numeric::vector::zip;
use crate::smoothing::Loss;
use crate::threat::Attacker;

/// The span of margins, in bandwidths, over which the search smooths the penalty's kinks.
pub(super) const SEARCH_KINK_SMOOTHING: f64 = 0.1;
/// The number of columns at which the automatic bandwidth is halved. Margins that sum many columns
/// are nearly Gaussian, where smoothing costs little. With few, it moves the minimum more.
const FEW_COLUMNS: f64 = 4.0;
/// A sparse fit also chooses its columns, which is freedom that their count does not show. So it
/// gets a wider smoothing, which is also quicker to descend.
const SPARSE_WIDENING: f64 = 4.0 / 3.0;

/// A fit at one radius.
///
/// Its positions are in standard coordinates, and its bandwidths are in the penalty's margin units.
pub(super) struct Context<'a> {
    pub options: &'a TaskOptions,
    pub settings: &'a Settings,
    pub attacker: &'a Attacker,
    pub monotone: &'a Monotone,
    pub standardiser: &'a Standardiser,
    pub samples: &'a Samples<'a>,
    /// What multiplies the rule of thumb.
    pub bandwidth_factor: f64,
    pub rule: BandwidthRule,
    pub eps: f64,
    pub penalty: &'a MarginPenalty,
    pub collinearity: Option<&'a Collinearity>,
    pub monitor: &'a Monitor,
}

impl Context<'_> {
    /// The smoothed robust error on `sample`.
    pub fn objective<'o>(&'o self, sample: &'o Sample<'o>, bandwidth: f64) -> NewtonObjective<'o> {
        NewtonObjective {
            sample,
            penalty: self.penalty,
            collinearity: self.collinearity,
            loss: Loss::Count(&*self.settings.smoothing),
            regularisation: Regularisation::Sphere { weight_norm: bandwidth.recip() },
            monotone: self.monotone,
            has_intercept: self.options.has_intercept,
            kink_smoothing: SEARCH_KINK_SMOOTHING,
            accuracy: NewtonAccuracy::Rough,
        }
    }

    /// The objective on the unit sphere with no kink smoothed, for its true margins and errors.
    pub fn unit_objective<'o>(&'o self, sample: &'o Sample<'o>) -> NewtonObjective<'o> {
        NewtonObjective { kink_smoothing: 0.0, ..self.objective(sample, 1.0) }
    }

    /// `sample` for a convex fit, which would follow outliers anywhere. Finding the rows that are
    /// long would cost the table itself a slow pass, so only its copies get that.
    pub fn with_outliers_down_weighted<'s>(&self, sample: &Sample<'s>) -> Sample<'s> {
        let is_copy = sample.standardiser.is_none();
        self.without_exceptions(if is_copy {
            sample.with_outliers_down_weighted()
        } else {
            sample.clone()
        })
    }

    /// Weights down the rows that break a near dependence of columns.
    pub fn without_exceptions<'s>(&self, mut sample: Sample<'s>) -> Sample<'s> {
        if let Some(collinearity) = self.collinearity {
            collinearity.down_weight_exceptions(&mut sample);
        }
        sample
    }

    /// The formula of [`Bandwidth::Auto`](crate::Bandwidth::Auto), from a start of norm 1.
    pub fn automatic_bandwidth(&self, start: &[f64]) -> f64 {
        let pilot = self.unit_objective(self.samples.pilot());
        let optimism =
            pilot.degrees_of_freedom(start) / self.samples.all_rows.targets.effective_size;
        let d = pilot.sample.n_columns() as f64;
        let widening = if self.penalty.induces_sparsity() { SPARSE_WIDENING } else { 1.0 };
        let factor = self.bandwidth_factor * widening * d / (d + FEW_COLUMNS);
        factor * rule_of_thumb(&pilot.margins(start), &pilot.sample.targets, optimism)
    }

    /// The error of the constant classifier that takes over from a fit which does no better.
    pub fn constant_error(&self) -> f64 {
        let targets = &self.samples.all_rows.targets;
        if self.options.has_intercept { targets.smallest_share() } else { f64::INFINITY }
    }

    pub fn beats_constant(&self, error: f64) -> bool {
        is_less_error(error, self.constant_error())
    }

    /// Flat data gives no direction at all, and a fit needs one. This is the first column's weight.
    pub fn last_resort(&self) -> f64 {
        if self.monotone.allows(0, 1.0) { 1.0 } else { -1.0 }
    }

    /// `position` scaled to norm 1, or the first axis if it has no direction.
    pub fn on_unit_sphere(&self, position: Vec<f64>) -> Vec<f64> {
        let objective = self.unit_objective(self.samples.pilot());
        let mut position = objective.retract(position);
        if position.iter().any(|value| !value.is_finite()) {
            position.fill(0.0);
            position[0] = self.last_resort();
            position = objective.retract(position);
        }
        position
    }

    /// The position with these weights, given in the data's units, and this score at the centre.
    pub fn position(&self, weights: &[f64], score_at_centre: f64) -> Vec<f64> {
        let mut position = zip(weights, &self.standardiser.scale, |weight, scale| weight * scale);
        position.push(score_at_centre);
        position
    }
}

impl SearchFit for Context<'_> {
    fn samples(&self) -> &Samples<'_> {
        self.samples
    }

    fn monitor(&self) -> &Monitor {
        self.monitor
    }

    fn risk<'a>(&'a self, sample: &'a Sample<'a>, bandwidth: f64) -> impl EmpiricalRisk {
        self.objective(sample, bandwidth)
    }

    fn error(&self, sample: &Sample<'_>, position: &[f64]) -> f64 {
        self.unit_objective(sample).error(position)
    }
}
