//! The two training stages of a multiclass linear model: a convex fit of the L2-regularised
//! worst-case cross-entropy, and fine-tuning on the smoothed 0-1 loss.

use std::iter::once_with;

use super::badly_scaled;
use super::centroids::nearest_centroid;
use super::loss::RowLoss;
use super::objective::MulticlassObjective;
use crate::data::{Sample, Targets};
use crate::estimator::bandwidth::{BandwidthRule, rule_of_thumb};
use crate::estimator::two_stage::{FineTuning, TwoStageFit};
use crate::estimator::{
    Bandwidth, Coordinates, EvaluatedFit, FittedParameters, Monitor, Task, keep_best,
};
use crate::numeric::vector::dot;
use crate::solver::{Stopping, lbfgs};

/// The continuation schedule. If the norm has kinks, the convex fit is solved with each of these
/// smoothing widths in turn, and then with the objective's own width. Starting at the final width
/// can stall at a kink, and cost a point of error.
const WIDE_KINK_SMOOTHINGS: [f64; 3] = [0.3, 0.1, 0.03];
/// The L-BFGS stopping tolerance if the norm is smooth.
const SMOOTH_TOLERANCE: f64 = 3e-3;
/// The stopping tolerance if the norm has kinks. It is tighter because, near a kink, progress
/// becomes slow long before convergence.
const KINKED_TOLERANCE: f64 = 5e-4;
/// The automatic bandwidth is `BANDWIDTH_FACTOR·s·(k/n)^(1/5)`, for margins of standard deviation
/// `s`, `n` rows and `k` parameters, with `k` capped at `n`. The factor is below the linear fit's
/// 0.6, which gave a higher robust test error here.
const BANDWIDTH_FACTOR: f64 = 0.4;

#[derive(Clone, Debug)]
pub(super) struct MulticlassSettings {
    pub bandwidth: Bandwidth,
    pub fine_tuning: FineTuning,
    pub max_iterations: usize,
}

impl Default for MulticlassSettings {
    fn default() -> Self {
        Self {
            bandwidth: Bandwidth::Auto,
            fine_tuning: FineTuning::Interpolated,
            max_iterations: 200,
        }
    }
}

pub(super) struct MulticlassStages<'a> {
    pub task: &'a Task<'a>,
    pub settings: &'a MulticlassSettings,
    pub bandwidth_rule: BandwidthRule,
    pub coordinates: &'a Coordinates,
    /// The objective of the convex stage. It uses the rows of `sample`, with outliers
    /// down-weighted.
    pub convex: MulticlassObjective<'a>,
    pub sample: &'a Sample<'a>,
}

impl TwoStageFit for MulticlassStages<'_> {
    fn monitor(&self) -> &Monitor {
        &self.task.monitor
    }

    fn targets(&self) -> &Targets {
        &self.sample.targets
    }

    fn margins(&self, parameters: &[f64]) -> Vec<f64> {
        self.convex.margins(parameters)
    }

    fn parameters_per_row(&self, parameters: &[f64]) -> f64 {
        parameters.len() as f64 / self.targets().effective_size
    }

    /// Starts from the best constant classifier: zero weights, and the log class frequencies as
    /// intercepts.
    fn fit_convex(&self) -> FittedParameters {
        let objective = self.convex;
        let n_classes = objective.attack_sizes.len();
        let mut parameters = vec![0.0; self.sample.n_columns() * n_classes];
        parameters.extend(objective.sample.targets.class_fractions.iter().map(|fraction| {
            if self.task.options.has_intercept { fraction.max(f64::EPSILON).ln() } else { 0.0 }
        }));
        for kink_smoothing in WIDE_KINK_SMOOTHINGS {
            if objective.distances.has_kinks() && !self.monitor().is_interrupted() {
                parameters = self
                    .minimise(MulticlassObjective { kink_smoothing, ..objective }, parameters)
                    .parameters;
            }
        }
        self.minimise(objective, parameters)
    }

    /// Returns the start for fine-tuning with the lowest training error: the convex fit, a refit of
    /// its badly scaled columns, or the nearest-centroid classifier. The last two need intercepts.
    fn best_start(&self, convex: EvaluatedFit) -> EvaluatedFit {
        if !self.task.options.has_intercept {
            return convex;
        }
        let convergence = convex.fitted.convergence;
        let objective = MulticlassObjective { sample: self.sample, ..self.convex };
        let refits =
            badly_scaled::refits(objective, &convex, &self.coordinates.unit_attack_changes());
        let others = refits.into_iter().chain(once_with(|| nearest_centroid(self.sample)));
        let others = others
            .map(|parameters| self.evaluate_fit(FittedParameters { parameters, convergence }));
        keep_best(convex, others, |start| start.error, 0.0, self.monitor())
    }

    /// Always true, because L2 regularisation can leave errors on a small separable table, and
    /// fine-tuning corrects them.
    fn is_worth_fine_tuning(&self, _start: &EvaluatedFit) -> bool {
        true
    }

    fn fine_tune(&self, start: &EvaluatedFit) -> EvaluatedFit {
        let start_parameters = &start.fitted.parameters;
        let automatic = BANDWIDTH_FACTOR
            * rule_of_thumb(
                &start.margins,
                self.targets(),
                self.parameters_per_row(start_parameters),
            );
        // Training divides margins and the bandwidth by `margin_unit`. Options and reports use the
        // units of ε.
        let margin_unit = self.coordinates.margin_unit;
        let bandwidth = self.bandwidth_rule.apply(automatic, margin_unit);
        let loss = RowLoss::SmoothedZeroOne { bandwidth };
        let smoothed = MulticlassObjective { sample: self.sample, loss, l2: 0.0, ..self.convex };
        let mut fine_tuned = self.minimise(smoothed, start_parameters.clone());
        fine_tuned.convergence.bandwidth = Some(bandwidth * margin_unit);
        // `Full` asks for the fine-tuned parameters as they are.
        if self.settings.fine_tuning == FineTuning::Full {
            return self.evaluate_fit(fine_tuned);
        }

        // Fine-tuning tends to drop the weights of nearly constant columns, so also try restoring
        // them.
        let restored = once_with(|| {
            let parameters = restore_rare_weights(
                start_parameters,
                &fine_tuned.parameters,
                &self.coordinates.are_rare,
            )?;
            Some(self.evaluate_fit(FittedParameters { parameters, ..fine_tuned }))
        });
        keep_best(
            self.evaluate_fit(fine_tuned.clone()),
            restored.flatten(),
            |fit| fit.error,
            0.0,
            self.monitor(),
        )
    }
}

impl MulticlassStages<'_> {
    fn minimise(&self, objective: MulticlassObjective<'_>, start: Vec<f64>) -> FittedParameters {
        let tolerance =
            if objective.distances.has_kinks() { KINKED_TOLERANCE } else { SMOOTH_TOLERANCE };
        let stopping = Stopping::first_order(
            tolerance,
            self.parameters_per_row(&start),
            self.settings.max_iterations,
        );
        let observe = |iteration, value| {
            self.monitor().report_iteration(iteration, self.targets().n_rows(), value)
        };
        FittedParameters::new(lbfgs(&objective, start, stopping, &observe), None)
    }
}

/// Returns the `fine_tuned` parameters with the weights of *rare* columns, which have the same
/// value in nearly all rows, restored from `convex`. The restored weights are multiplied by the
/// factor by which the norm of the other weights grew. Returns `None` if no column is rare, or if
/// that factor is not finite.
///
/// A large weight on a rare column increases the dual norm and so shrinks every row's margin. The
/// smoothed 0-1 loss therefore tends to drop that weight, and to misclassify the few rows that need
/// it.
fn restore_rare_weights(convex: &[f64], fine_tuned: &[f64], are_rare: &[bool]) -> Option<Vec<f64>> {
    let n_classes = convex.len() / (are_rare.len() + 1);
    let common_squared_norm = |parameters: &[f64]| -> f64 {
        let columns = parameters.chunks(n_classes).zip(are_rare);
        columns.filter(|(_, is_rare)| !**is_rare).map(|(weights, _)| dot(weights, weights)).sum()
    };
    let growth = (common_squared_norm(fine_tuned) / common_squared_norm(convex)).sqrt();
    let is_rare = |index: usize| are_rare.get(index / n_classes) == Some(&true);
    let weight =
        |index: usize| if is_rare(index) { growth * convex[index] } else { fine_tuned[index] };
    (growth.is_finite() && are_rare.contains(&true))
        .then(|| (0..convex.len()).map(weight).collect())
}
