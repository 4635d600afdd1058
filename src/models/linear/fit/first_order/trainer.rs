//! Two-stage L-BFGS training of a linear model.
//!
//! The first stage is adversarial logistic regression with L2 regularisation. The second stage
//! fine-tunes on the smoothed 0-1 loss with the ℓ2 norm of the weights fixed. To limit overfitting,
//! the final model interpolates between the parameters before and after fine-tuning.

use std::sync::Arc;

use super::attacker::SmoothedAttacker;
use super::objective::{CentredPreconditioner, FirstOrderObjective, FirstOrderRegularisation};
use crate::data::{NEGATIVE, POSITIVE, Sample, SampledRows, Standardiser, Targets, draw_rows};
use crate::error::Result;
use crate::estimator::bandwidth::{BandwidthRule, rule_of_thumb};
use crate::estimator::two_stage::{self, FineTuning, TwoStageFit, error_exceeds_overfitting_gain};
use crate::estimator::{
    EvaluatedFit, FittedParameters, Monitor, Task, error_from_margins, keep_best,
    threshold_and_false_negative_rate,
};
use crate::models::linear::fit::settings::LinearSettings;
use crate::models::linear::fit::solution::LinearSolution;
use crate::numeric::parallel;
use crate::numeric::vector::{dot, scale};
use crate::smoothing::Loss;
use crate::solver::{Stopping, lbfgs};

/// The L2 coefficient of the logistic stage, times the number of rows.
const LOGISTIC_L2: f64 = 2.0;
/// A typical second derivative of a row's loss, for the preconditioner.
const ROW_CURVATURE: f64 = 0.1;
/// The upper limit of the default relative tolerance.
const MAX_DEFAULT_TOLERANCE: f64 = 2e-2;
/// After a multi-start fit, which has already used every row, L-BFGS runs on a subsample with this
/// many rows for each column, but at least `MIN_SAMPLE_ROWS`. On a tall table, using all rows would
/// take about four times as long.
const SAMPLE_ROWS_PER_COLUMN: usize = 100;
const MIN_SAMPLE_ROWS: usize = 1 << 15;

/// The linear model's implementation of [`TwoStageFit`].
struct FirstOrderStages<'a> {
    task: &'a Task<'a>,
    settings: &'a LinearSettings,
    bandwidth_rule: BandwidthRule,
    bandwidth_factor: f64,
    /// The convex objective on all rows.
    objective: FirstOrderObjective<'a>,
    /// The rows used for fine-tuning.
    sample: &'a Sample<'a>,
    /// `sample` with outliers down-weighted, for the convex stage.
    down_weighted: &'a Sample<'a>,
    multi_start_result: Option<FittedParameters>,
}

/// Fits a linear model in two stages. If `multi_start_result` is given and has a lower error than
/// the convex stage, fine-tuning starts from it instead.
pub(crate) fn fit(
    task: &Task<'_>,
    settings: &LinearSettings,
    rule: BandwidthRule,
    attackers: &[SmoothedAttacker<'_>; 2],
    multi_start_result: Option<&LinearSolution>,
) -> Result<LinearSolution> {
    let is_binary = task.rows.is_binary();
    let standardiser = &Arc::new(match is_binary {
        true => Standardiser::identity(task.rows.n_columns()),
        false => task.standardiser(),
    });
    let all_rows = &task.all_rows(standardiser);
    let sample = &if multi_start_result.is_some() {
        subsample(all_rows, task.options.seed())
    } else {
        all_rows.clone()
    };
    let down_weighted =
        &if is_binary { sample.clone() } else { sample.with_outliers_down_weighted() };
    let n_rows = (0..task.targets.n_rows()).filter(|&row| task.targets.weight(row) > 0.0).count();
    let l2 = LOGISTIC_L2 / n_rows as f64;
    let objective = FirstOrderObjective {
        sample: all_rows,
        attackers,
        loss: Loss::Logistic,
        regularisation: FirstOrderRegularisation::L2(l2),
        monotone: &task.monotone,
        preconditioner: &preconditioner(down_weighted, l2, task.options.has_intercept),
    };
    let stages = FirstOrderStages {
        task,
        settings,
        bandwidth_rule: rule,
        bandwidth_factor: settings.bandwidth_factor()?,
        objective,
        sample,
        down_weighted,
        multi_start_result: multi_start_result
            .map(|solution| solution.to_standardised(standardiser)),
    };
    let best = parallel::within_pool(task.rows.work(), || {
        two_stage::fit(&stages, FineTuning::Interpolated)
    });
    Ok(LinearSolution::new(best.fitted, standardiser))
}

impl TwoStageFit for FirstOrderStages<'_> {
    fn monitor(&self) -> &Monitor {
        &self.task.monitor
    }

    fn targets(&self) -> &Targets {
        &self.task.targets
    }

    fn margins(&self, parameters: &[f64]) -> Vec<f64> {
        self.objective.margins(parameters)
    }

    fn parameters_per_row(&self, parameters: &[f64]) -> f64 {
        parameters.len() as f64 / self.sample.targets.effective_size
    }

    /// Runs the logistic stage, starting from the best constant classifier.
    fn fit_convex(&self) -> FittedParameters {
        let class_fractions = &self.task.targets.class_fractions;
        let log_odds = (class_fractions[POSITIVE] / class_fractions[NEGATIVE]).ln();
        let mut start = vec![0.0; self.sample.n_columns()];
        start.push(if self.task.options.has_intercept { log_odds } else { 0.0 });
        self.descend(FirstOrderObjective { sample: self.down_weighted, ..self.objective }, start)
    }

    fn best_start(&self, convex: EvaluatedFit) -> EvaluatedFit {
        let multi_start_result =
            self.multi_start_result.iter().map(|start| self.evaluate_fit(start.clone()));
        let target_error = 0.0;
        keep_best(convex, multi_start_result, |start| start.error, target_error, self.monitor())
    }

    fn error(&self, margins: &[f64]) -> f64 {
        match self.task.false_positive_rate {
            Some(rate) => threshold_and_false_negative_rate(margins, self.targets(), rate).1,
            None => error_from_margins(margins, self.targets()),
        }
    }

    /// Fine-tuning is skipped for a target false-positive rate, which the smoothed 0-1 loss does
    /// not reflect. With the automatic bandwidth, it is also skipped if it could only fit noise.
    ///
    /// On text, fine-tuning changes the test error very little. It is kept because, on such 0/1
    /// tables, no other stage uses the builder's `smoothing` and `bandwidth`.
    fn is_worth_fine_tuning(&self, start: &EvaluatedFit) -> bool {
        let parameters = &start.fitted.parameters;
        let parameters_per_row = if self.bandwidth_rule == BandwidthRule::Auto {
            self.parameters_per_row(parameters)
        } else {
            0.0
        };
        self.task.false_positive_rate.is_none()
            && error_exceeds_overfitting_gain(start.error, parameters_per_row)
            && weight_norm(parameters).is_normal()
    }

    fn fine_tune(&self, start: &EvaluatedFit) -> EvaluatedFit {
        let parameters = &start.fitted.parameters;
        let automatic = self.bandwidth_factor
            * rule_of_thumb(&start.margins, self.targets(), self.parameters_per_row(parameters));
        // The margins are not rescaled, so a margin of 1 is 1 in the units of ε.
        let (start_norm, margin_unit) = (weight_norm(parameters), 1.0);
        let bandwidth = self.bandwidth_rule.apply(automatic, margin_unit);
        // Scaling the weights to a norm of `start_norm / bandwidth` turns each margin `m` into
        // `m / bandwidth`, which is the argument of the smoothed loss.
        let smoothed_zero_one = FirstOrderObjective {
            sample: self.sample,
            loss: Loss::SmoothedZeroOne(&*self.settings.smoothing),
            regularisation: FirstOrderRegularisation::Sphere(start_norm / bandwidth),
            ..self.objective
        };
        let mut fine_tuned = self.descend(smoothed_zero_one, parameters.clone());
        // Restore the start's norm, so that the two sets of parameters can be interpolated.
        let norm_ratio = weight_norm(&fine_tuned.parameters) / start_norm;
        scale(&mut fine_tuned.parameters, norm_ratio.recip());
        self.evaluate_fit(fine_tuned)
    }
}

impl FirstOrderStages<'_> {
    fn descend(&self, objective: FirstOrderObjective<'_>, start: Vec<f64>) -> FittedParameters {
        let LinearSettings { tolerance, max_iterations, .. } = *self.settings;
        let targets = &objective.sample.targets;
        let parameters_per_row = start.len() as f64 / targets.effective_size;
        let default_stopping =
            Stopping::first_order(MAX_DEFAULT_TOLERANCE, parameters_per_row, max_iterations);
        let stopping = Stopping {
            tolerance: tolerance.unwrap_or(default_stopping.tolerance),
            ..default_stopping
        };
        let observe =
            |iteration, value| self.monitor().report_iteration(iteration, targets.n_rows(), value);
        FittedParameters::new(lbfgs(&objective, start, stopping, &observe), None)
    }
}

fn subsample<'s>(all_rows: &'s Sample<'s>, seed: u64) -> Sample<'s> {
    let Sample { rows, targets, .. } = all_rows;
    let count = (SAMPLE_ROWS_PER_COLUMN * rows.n_columns()).max(MIN_SAMPLE_ROWS);
    if count >= rows.n_rows() {
        return all_rows.clone();
    }
    let SampledRows { rows: drawn, weights } = draw_rows(targets, count, seed);
    Sample {
        rows: rows.select_rows(&drawn),
        targets: targets.select(&drawn, Some(weights)),
        ..all_rows.clone()
    }
}

/// Returns the preconditioner `diag(H)^(−1/2)`, where the Hessian's diagonal is estimated from the
/// columns' variances. The usual `diag(H)⁻¹` would take too long a step in a column that is seldom
/// non-zero, because the estimate omits the curvature that the attack adds to every column.
fn preconditioner(sample: &Sample<'_>, l2: f64, has_intercept: bool) -> CentredPreconditioner {
    let means =
        sample.weighted_sum(|row| if has_intercept { sample.targets.weight(row) } else { 0.0 });
    let factor = |(square, mean): (f64, &f64)| {
        (ROW_CURVATURE * (square - mean * mean).max(0.0) + l2).sqrt().recip()
    };
    let intercept_factor = if has_intercept { ROW_CURVATURE.sqrt().recip() } else { 0.0 };
    let diagonal =
        sample.mean_squares().into_iter().zip(&means).map(factor).chain([intercept_factor]);
    CentredPreconditioner { diagonal: diagonal.collect(), means }
}

/// Returns the ℓ2 norm of the weights, excluding the intercept.
fn weight_norm(parameters: &[f64]) -> f64 {
    let theta = &parameters[..parameters.len() - 1];
    dot(theta, theta).sqrt()
}
