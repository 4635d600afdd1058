//! The two stages: the logistic loss with a ridge, and the smoothed count on the ℓ2 sphere.

use std::sync::Arc;

use super::objective::{FirstOrderObjective, Preconditioner, Regularisation};
use super::opponent::Opponent;
use crate::data::{Drawn, NEGATIVE, POSITIVE, Sample, Standardiser, Targets, draw_rows};
use crate::error::Result;
use crate::estimator::bandwidth::{BandwidthRule, rule_of_thumb};
use crate::estimator::two_stage::{self, Finish, TwoStageFit, errs_more_than_chance_mends};
use crate::estimator::{
    Candidate, Minimiser, Monitor, Task, error_of, keep_best, threshold_and_misses,
};
use crate::models::linear::fit::settings::Settings;
use crate::models::linear::fit::solution::Solution;
use crate::numeric::parallel;
use crate::numeric::vector::{dot, scale};
use crate::smoothing::Loss;
use crate::solver::{Stopping, lbfgs};

/// In rows.
const LOGISTIC_RIDGE: f64 = 2.0;
/// About the curvature of a row's loss.
const ROW_CURVATURE: f64 = 0.1;
const FIRST_ORDER_TOLERANCE: f64 = 2e-2;
/// Beside a search, which has seen every row, the descents get this many for each column, or this
/// many in all.
const SAMPLE_ROWS_PER_COLUMN: usize = 100;
const FEWEST_SAMPLE_ROWS: usize = 1 << 15;

struct Stages<'a> {
    task: &'a Task<'a>,
    settings: &'a Settings,
    rule: BandwidthRule,
    bandwidth_factor: f64,
    /// The convex objective on all rows.
    objective: FirstOrderObjective<'a>,
    /// The rows of the finish, and the same with outliers weighted down for the convex fit.
    sample: &'a Sample<'a>,
    tame: &'a Sample<'a>,
    searched: Option<Minimiser>,
}

/// A solution that the search has found for the same task is a second start.
pub(crate) fn fit(
    task: &Task<'_>,
    settings: &Settings,
    rule: BandwidthRule,
    opponents: &[Opponent<'_>; 2],
    searched: Option<&Solution>,
) -> Result<Solution> {
    let is_binary = task.rows.is_binary();
    let standardiser = &Arc::new(match is_binary {
        true => Standardiser::identity(task.rows.n_columns()),
        false => task.standardiser(),
    });
    let all_rows = &task.all_rows(standardiser);
    let sample = &if searched.is_some() {
        subsample(all_rows, task.options.seed())
    } else {
        all_rows.clone()
    };
    let tame = &if is_binary { sample.clone() } else { sample.with_outliers_down_weighted() };
    let n_rows = (0..task.targets.n_rows()).filter(|&row| task.targets.weight(row) > 0.0).count();
    let ridge = LOGISTIC_RIDGE / n_rows as f64;
    let objective = FirstOrderObjective {
        sample: all_rows,
        opponents,
        loss: Loss::Logistic,
        regularisation: Regularisation::Ridge(ridge),
        monotone: &task.monotone,
        preconditioner: &preconditioner(tame, ridge, task.options.has_intercept),
    };
    let stages = Stages {
        task,
        settings,
        rule,
        bandwidth_factor: settings.bandwidth_factor()?,
        objective,
        sample,
        tame,
        searched: searched.map(|solution| solution.to_minimiser(standardiser)),
    };
    let best = parallel::within_pool(task.rows.work(), || two_stage::fit(&stages, Finish::Blended));
    Ok(Solution::new(best.minimiser, standardiser))
}

impl TwoStageFit for Stages<'_> {
    fn monitor(&self) -> &Monitor {
        &self.task.monitor
    }

    fn targets(&self) -> &Targets {
        &self.task.targets
    }

    fn margins(&self, position: &[f64]) -> Vec<f64> {
        self.objective.margins(position)
    }

    fn optimism(&self, position: &[f64]) -> f64 {
        position.len() as f64 / self.sample.targets.effective_size
    }

    /// It starts from the best constant classifier.
    fn fit_convex(&self) -> Minimiser {
        let shares = &self.task.targets.class_shares;
        let log_odds = (shares[POSITIVE] / shares[NEGATIVE]).ln();
        let mut start = vec![0.0; self.sample.n_columns()];
        start.push(if self.task.options.has_intercept { log_odds } else { 0.0 });
        self.descend(FirstOrderObjective { sample: self.tame, ..self.objective }, start)
    }

    fn best_start(&self, convex: Candidate) -> Candidate {
        let searched = self.searched.iter().map(|start| self.judge(start.clone()));
        keep_best(convex, searched, |start| start.error, 0.0, self.monitor())
    }

    fn error(&self, margins: &[f64]) -> f64 {
        match self.task.rate {
            Some(rate) => threshold_and_misses(margins, self.targets(), rate).1,
            None => error_of(margins, self.targets()),
        }
    }

    /// A chosen bandwidth asks for a finish. A false-positive rate has no use for its count.
    fn is_worth_finishing(&self, start: &Candidate) -> bool {
        let position = &start.minimiser.position;
        let optimism = if self.rule == BandwidthRule::Auto { self.optimism(position) } else { 0.0 };
        self.task.rate.is_none()
            && errs_more_than_chance_mends(start.error, optimism)
            && norm(position).is_normal()
    }

    fn fit_count(&self, start: &Candidate) -> Candidate {
        let position = &start.minimiser.position;
        let automatic = self.bandwidth_factor
            * rule_of_thumb(&start.margins, self.targets(), self.optimism(position));
        let length = norm(position);
        let count = FirstOrderObjective {
            sample: self.sample,
            loss: Loss::Count(&*self.settings.smoothing),
            regularisation: Regularisation::Sphere(length / self.rule.apply(automatic, 1.0)),
            ..self.objective
        };
        let mut finished = self.descend(count, position.clone());
        let growth = norm(&finished.position) / length;
        scale(&mut finished.position, growth.recip());
        self.judge(finished)
    }
}

impl Stages<'_> {
    fn descend(&self, objective: FirstOrderObjective<'_>, start: Vec<f64>) -> Minimiser {
        let Settings { tolerance, max_iterations, .. } = *self.settings;
        let targets = &objective.sample.targets;
        let optimism = start.len() as f64 / targets.effective_size;
        let usual = Stopping::first_order(FIRST_ORDER_TOLERANCE, optimism, max_iterations);
        let stopping = Stopping { tolerance: tolerance.unwrap_or(usual.tolerance), ..usual };
        let observe =
            |iteration, value| self.monitor().descended(iteration, targets.n_rows(), value);
        Minimiser::new(lbfgs(&objective, start, stopping, &observe), None)
    }
}

fn subsample<'s>(all_rows: &'s Sample<'s>, seed: u64) -> Sample<'s> {
    let Sample { rows, targets, .. } = all_rows;
    let count = (SAMPLE_ROWS_PER_COLUMN * rows.n_columns()).max(FEWEST_SAMPLE_ROWS);
    if count >= rows.n_rows() {
        return all_rows.clone();
    }
    let Drawn { rows: drawn, weights } = draw_rows(targets, count, seed);
    Sample {
        rows: rows.pick(&drawn),
        targets: targets.select(&drawn, Some(weights)),
        ..all_rows.clone()
    }
}

/// The root of the inverse of the Hessian's diagonal does better than that inverse, because the
/// attacker adds a curvature that rare columns share with common ones.
fn preconditioner(sample: &Sample<'_>, ridge: f64, has_intercept: bool) -> Preconditioner {
    let means =
        sample.weighted_sum(|row| if has_intercept { sample.targets.weight(row) } else { 0.0 });
    let factor = |(square, mean): (f64, &f64)| {
        (ROW_CURVATURE * (square - mean * mean).max(0.0) + ridge).sqrt().recip()
    };
    let of_intercept = if has_intercept { ROW_CURVATURE.sqrt().recip() } else { 0.0 };
    let diagonal = sample.mean_squares().into_iter().zip(&means).map(factor).chain([of_intercept]);
    Preconditioner { diagonal: diagonal.collect(), means }
}

/// `‖θ‖₂`
fn norm(position: &[f64]) -> f64 {
    let theta = &position[..position.len() - 1];
    dot(theta, theta).sqrt()
}
