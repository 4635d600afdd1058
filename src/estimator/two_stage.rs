//! Two-stage training: minimise a convex loss, fine-tune on the smoothed 0-1 loss, and interpolate
//! between the two results.
//!
//! Fine-tuning lowers the training error in two ways: it gives up on rows that cannot be made
//! robust, and it fits noise. Only the first lowers the test error. So by default the parameters
//! move only part of the way to the fine-tuned result, as in a shrinkage estimator. If scores are
//! linear in the parameters, a row that is robust under both results is also robust in between.

use super::progress::Monitor;
use super::training_error::{EvaluatedFit, FittedParameters, error_from_margins};
use crate::data::Targets;
use crate::numeric::vector::zip;

/// Overfitting alone lets fine-tuning lower the training error rate by about
/// `OVERFITTING_GAIN · min(error rate, free parameters per row)`.
const OVERFITTING_GAIN: f64 = 0.1;

/// How much of the fine-tuning on the smoothed 0-1 loss a fit uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FineTuning {
    /// Keep the convex fit.
    Never,
    /// Interpolate between the parameters before and after fine-tuning. The larger the drop in
    /// training error, relative to what overfitting alone would give, the more weight the
    /// fine-tuned parameters get.
    Interpolated,
    /// Use the fine-tuned parameters as they are.
    Full,
}

impl FineTuning {
    /// Converts the argument of a builder's `smoothed_finish` setter, which forces fine-tuning on
    /// or off.
    pub fn from_flag(enabled: bool) -> Self {
        if enabled { Self::Full } else { Self::Never }
    }
}

/// What a model type implements in order to be trained in two stages.
pub(crate) trait TwoStageFit {
    fn monitor(&self) -> &Monitor;

    fn targets(&self) -> &Targets;

    /// Each row's margin under attack, in the order of the targets.
    fn margins(&self, parameters: &[f64]) -> Vec<f64>;

    /// The number of free parameters of a fit near `parameters`, divided by the effective number of
    /// rows.
    fn parameters_per_row(&self, parameters: &[f64]) -> f64;

    /// Runs the first stage, which minimises a convex loss.
    fn fit_convex(&self) -> FittedParameters;

    /// Returns the starting point for fine-tuning: the `convex` fit, or other parameters with a
    /// lower error.
    fn best_start(&self, convex: EvaluatedFit) -> EvaluatedFit {
        convex
    }

    /// Whether fine-tuning is worth running in the [`FineTuning::Interpolated`] mode.
    fn is_worth_fine_tuning(&self, start: &EvaluatedFit) -> bool {
        error_exceeds_overfitting_gain(
            start.error,
            self.parameters_per_row(&start.fitted.parameters),
        )
    }

    /// Runs the second stage, which minimises the smoothed 0-1 loss. The resulting parameters must
    /// have the same scale as `start`, so that the two can be interpolated.
    fn fine_tune(&self, start: &EvaluatedFit) -> EvaluatedFit;

    fn error(&self, margins: &[f64]) -> f64 {
        error_from_margins(margins, self.targets())
    }

    /// Computes the training rows' margins and error under the `fitted` parameters.
    fn evaluate_fit(&self, fitted: FittedParameters) -> EvaluatedFit {
        let margins = self.margins(&fitted.parameters);
        EvaluatedFit { error: self.error(&margins), fitted, margins }
    }
}

/// Whether the training `error` is larger than what overfitting alone could remove. If it is not,
/// fine-tuning could only fit noise.
pub(crate) fn error_exceeds_overfitting_gain(error: f64, parameters_per_row: f64) -> bool {
    error > OVERFITTING_GAIN * parameters_per_row.min(1.0)
}

/// Runs the convex stage and then as much fine-tuning as `fine_tuning` asks for.
pub(crate) fn fit(stages: &dyn TwoStageFit, fine_tuning: FineTuning) -> EvaluatedFit {
    let monitor = stages.monitor();
    let convex = stages.evaluate_fit(stages.fit_convex());
    if fine_tuning == FineTuning::Never {
        return convex;
    }
    let start = stages.best_start(convex);
    match fine_tuning {
        _ if monitor.is_interrupted() => start,
        FineTuning::Full => stages.fine_tune(&start),
        _ if stages.is_worth_fine_tuning(&start) => {
            interpolate(stages, stages.fine_tune(&start), start)
        }
        _ => start,
    }
}

/// Moves from `start` towards `fine_tuned` by the fraction `gain / (gain + overfitting_gain)`.
/// `gain` is the decrease in training error, and `overfitting_gain` is the decrease expected from
/// overfitting alone. If there is no gain, keeps the parameters of `start`.
fn interpolate(
    stages: &dyn TwoStageFit,
    fine_tuned: EvaluatedFit,
    start: EvaluatedFit,
) -> EvaluatedFit {
    let FittedParameters { parameters: tuned_parameters, convergence } = fine_tuned.fitted;
    let gain = start.error - fine_tuned.error;
    if gain <= 0.0 {
        return EvaluatedFit { fitted: FittedParameters { convergence, ..start.fitted }, ..start };
    }
    let overfitting_gain =
        OVERFITTING_GAIN * start.error.min(stages.parameters_per_row(&tuned_parameters));
    let fraction = gain / (gain + overfitting_gain);
    let parameters =
        zip(&start.fitted.parameters, &tuned_parameters, |from, to| from + fraction * (to - from));
    stages.evaluate_fit(FittedParameters { parameters, convergence })
}
