//! The data, options and objectives shared by all stages of a multi-start linear fit.

use crate::data::{Sample, Standardiser};
use crate::estimator::bandwidth::{BandwidthRule, rule_of_thumb};
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::multi_start::MultiStartFit;
use crate::estimator::successive_elimination::EmpiricalRisk;
use crate::estimator::{Monitor, Monotone, Samples, TaskOptions, is_lower_error};
use crate::models::linear::fit::settings::LinearSettings;
use crate::models::linear::risk::{NewtonAccuracy, NewtonObjective, Regularisation};
use crate::numeric::vector::zip;
use crate::smoothing::Loss;
use crate::threat::Attacker;

/// The margin penalty (the most that an attack can reduce a margin) has kinks, which are smoothed
/// over this many bandwidths. The final optimisation smooths them less.
pub(super) const COARSE_KINK_SMOOTHING: f64 = 0.1;
/// The automatic bandwidth for `d` columns is multiplied by `d / (d + HALF_BANDWIDTH_COLUMNS)`, so
/// it is halved at this many columns. With many columns the margins are nearly Gaussian, and
/// smoothing adds little bias. With few columns, smoothing shifts the minimum more.
const HALF_BANDWIDTH_COLUMNS: f64 = 4.0;
/// Widens the automatic bandwidth when the weights have a fixed ℓ1 norm, which makes them sparse. A
/// sparse fit also selects its columns, so its number of non-zero weights understates its degrees
/// of freedom. A wider bandwidth also converges faster.
const SPARSE_BANDWIDTH_FACTOR: f64 = 4.0 / 3.0;

/// The shared inputs of a multi-start fit at one attack radius.
///
/// Parameters are in standardised coordinates. Bandwidths are multiples of `penalty.margin_unit`,
/// which is how far a typical column's values lie from their centre, in the units of ε.
pub(super) struct MultiStartContext<'a> {
    pub options: &'a TaskOptions,
    pub settings: &'a LinearSettings,
    pub attacker: &'a Attacker,
    pub monotone: &'a Monotone,
    pub standardiser: &'a Standardiser,
    pub samples: &'a Samples<'a>,
    /// The factor by which the rule of thumb for the bandwidth is multiplied.
    pub bandwidth_factor: f64,
    pub bandwidth_rule: BandwidthRule,
    pub eps: f64,
    pub penalty: &'a MarginPenalty,
    pub collinearity: Option<&'a Collinearity>,
    pub monitor: &'a Monitor,
}

impl MultiStartContext<'_> {
    /// Returns the smoothed robust 0-1 loss on `sample`. Instead of dividing the margins by the
    /// `bandwidth`, it gives the weights a norm of `1 / bandwidth`.
    pub fn objective<'o>(&'o self, sample: &'o Sample<'o>, bandwidth: f64) -> NewtonObjective<'o> {
        NewtonObjective {
            sample,
            penalty: self.penalty,
            collinearity: self.collinearity,
            loss: Loss::SmoothedZeroOne(&*self.settings.smoothing),
            regularisation: Regularisation::Sphere { weight_norm: bandwidth.recip() },
            monotone: self.monotone,
            has_intercept: self.options.has_intercept,
            kink_smoothing: COARSE_KINK_SMOOTHING,
            accuracy: NewtonAccuracy::Low,
        }
    }

    /// Returns the objective with unit-norm weights and no kink smoothing, for computing exact
    /// margins and errors.
    pub fn unit_norm_objective<'o>(&'o self, sample: &'o Sample<'o>) -> NewtonObjective<'o> {
        NewtonObjective { kink_smoothing: 0.0, ..self.objective(sample, 1.0) }
    }

    /// Returns `sample` with outliers down-weighted, for convex fits, which are sensitive to them.
    ///
    /// An outlier is a row that has a large norm, or that violates a near-linear relation between
    /// columns. Large norms are looked for only if `sample` is a subsample, whose rows are stored
    /// standardised. Finding them in the original table would take a slow extra pass.
    pub fn with_outliers_down_weighted<'s>(&self, sample: &Sample<'s>) -> Sample<'s> {
        let is_standardised_copy = sample.standardiser.is_none();
        self.down_weight_collinearity_outliers(if is_standardised_copy {
            sample.with_outliers_down_weighted()
        } else {
            sample.clone()
        })
    }

    /// Down-weights the rows that violate a near-linear relation between columns.
    pub fn down_weight_collinearity_outliers<'s>(&self, mut sample: Sample<'s>) -> Sample<'s> {
        if let Some(collinearity) = self.collinearity {
            collinearity.down_weight_outliers(&mut sample);
        }
        sample
    }

    /// Evaluates the formula of [`Bandwidth::Auto`](crate::Bandwidth::Auto) at a unit-norm `start`.
    pub fn automatic_bandwidth(&self, start: &[f64]) -> f64 {
        // The pilot sample is the smallest subsample.
        let pilot = self.unit_norm_objective(self.samples.pilot());
        let parameters_per_row =
            pilot.degrees_of_freedom(start) / self.samples.all_rows.targets.effective_size;
        let d = pilot.sample.n_columns() as f64;
        let widening = if self.penalty.induces_sparsity() { SPARSE_BANDWIDTH_FACTOR } else { 1.0 };
        let factor = self.bandwidth_factor * widening * d / (d + HALF_BANDWIDTH_COLUMNS);
        factor * rule_of_thumb(&pilot.margins(start), &pilot.sample.targets, parameters_per_row)
    }

    /// Returns the error of the majority-class classifier, which replaces any fit that does no
    /// better. Without an intercept there is no such classifier, and the result is infinite.
    pub fn constant_error(&self) -> f64 {
        let targets = &self.samples.all_rows.targets;
        if self.options.has_intercept { targets.smallest_class_fraction() } else { f64::INFINITY }
    }

    pub fn beats_constant(&self, error: f64) -> bool {
        is_lower_error(error, self.constant_error())
    }

    /// Returns the weight, ±1, to give the first column when the data suggest no direction at all.
    /// The sign respects any monotone constraint.
    pub fn fallback_weight(&self) -> f64 {
        if self.monotone.allows(0, 1.0) { 1.0 } else { -1.0 }
    }

    /// Scales `parameters` to unit-norm weights. Returns the first coordinate axis if that is
    /// impossible, as when all weights are zero.
    pub fn on_unit_sphere(&self, parameters: Vec<f64>) -> Vec<f64> {
        let objective = self.unit_norm_objective(self.samples.pilot());
        let mut parameters = objective.retract(parameters);
        if parameters.iter().any(|value| !value.is_finite()) {
            parameters.fill(0.0);
            parameters[0] = self.fallback_weight();
            parameters = objective.retract(parameters);
        }
        parameters
    }

    /// Returns standardised parameters, given `weights` in the data's original units and the score
    /// at the standardiser's centre.
    pub fn standardised_parameters(&self, weights: &[f64], score_at_centre: f64) -> Vec<f64> {
        let mut parameters = zip(weights, &self.standardiser.scale, |weight, scale| weight * scale);
        parameters.push(score_at_centre);
        parameters
    }
}

impl MultiStartFit for MultiStartContext<'_> {
    fn samples(&self) -> &Samples<'_> {
        self.samples
    }

    fn monitor(&self) -> &Monitor {
        self.monitor
    }

    fn risk<'a>(&'a self, sample: &'a Sample<'a>, bandwidth: f64) -> impl EmpiricalRisk {
        self.objective(sample, bandwidth)
    }

    fn error(&self, sample: &Sample<'_>, parameters: &[f64]) -> f64 {
        self.unit_norm_objective(sample).error(parameters)
    }
}
