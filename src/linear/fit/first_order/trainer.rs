//! The stages of the fit: a convex descent, and if many errors are left, a finish on the smoothed
//! count.

use std::sync::Arc;

use super::candidate::Candidate;
use super::objective::{Objective, Preconditioner, Regularisation};
use super::opponent::Opponent;

use crate::data::{
    Drawn, NEGATIVE, POSITIVE, Rows, Sample, Standardiser, Table, Targets, draw_rows,
};
use crate::error::Result;
use crate::estimator::Monitor;
use crate::estimator::bandwidth::{BandwidthRule, RATE, robust_spread};
use crate::estimator::blend::{CHANCE_GAIN, share_of_finish};
use crate::linear::fit::settings::Initialisation;
use crate::linear::fit::solution::Solution;
use crate::linear::fit::trainer::Trainer;
use crate::numeric::parallel;
use crate::numeric::vector::{dot, scale, zip};
use crate::smoothing::{Loss, steepness};
use crate::solver::{Descent, StopReason, Stopping, lbfgs};

/// In rows.
const RIDGE: f64 = 2.0;
/// About the curvature of a row's loss.
const ROW_CURVATURE: f64 = 0.1;
const TOLERANCE: f64 = 2e-2;
/// The automatic bandwidth, in spreads of the margins, if there were as many weights as rows.
const BANDWIDTH: f64 = 0.6;
/// Beside a search, which has seen every row, the descents get this many for each column, or this
/// many in all.
const SAMPLE_ROWS_PER_COLUMN: usize = 100;
const FEWEST_SAMPLE_ROWS: usize = 1 << 15;

pub(crate) struct FirstOrderTrainer<'a> {
    trainer: &'a Trainer<'a>,
    opponents: [Opponent<'a>; 2],
    eps: f64,
    rule: BandwidthRule,
    monitor: &'a Monitor,
}

impl<'a> FirstOrderTrainer<'a> {
    /// `None` if the search suits the problem, or a chosen bandwidth or start asks for the paper's
    /// problem.
    pub fn new(
        trainer: &'a Trainer<'a>,
        rows: &dyn Rows,
        eps: f64,
        rule: BandwidthRule,
        monitor: &'a Monitor,
    ) -> Option<Self> {
        let searches = matches!(trainer.settings.initialisation, Initialisation::Search { .. });
        if !searches || matches!(rule, BandwidthRule::Absolute(_)) {
            return None;
        }
        Some(Self {
            trainer,
            opponents: Opponent::of_both_classes(trainer.attacker, rows, eps)?,
            eps,
            rule,
            monitor,
        })
    }

    /// Against edits of anything but zeros and ones, the search gives a second start. It faces a
    /// stronger attacker, but copes with outliers, nearly dependent columns, and a whole budget
    /// spent on one count.
    pub fn fit(&self, rows: &Table<'_>, targets: &Targets) -> Result<Solution> {
        let options = self.trainer.options;
        let is_binary = rows.is_binary();
        let standardiser = Arc::new(match is_binary {
            true => Standardiser::identity(rows.n_columns()),
            false => Standardiser::new(&**rows, targets, options.has_intercept),
        });
        let all_rows = Sample {
            rows: rows.clone(),
            targets: targets.clone(),
            standardiser: Some(standardiser.clone()),
        };
        let counts_edits =
            self.opponents.iter().any(|opponent| matches!(opponent, Opponent::Edits(_)));
        let searched = (counts_edits && !is_binary)
            .then(|| self.trainer.search(rows, targets, self.eps, self.rule, self.monitor))
            .transpose()?;

        let sample = if searched.is_some() { self.subsample(&all_rows) } else { all_rows.clone() };
        let tame = if is_binary { sample.clone() } else { sample.with_outliers_down_weighted() };
        let n_rows = (0..targets.n_rows()).filter(|&row| targets.weight(row) > 0.0).count();
        let ridge = RIDGE / n_rows as f64;
        let objective = Objective {
            sample: &all_rows,
            opponents: &self.opponents,
            loss: Loss::Logistic,
            regularisation: Regularisation::Ridge(ridge),
            preconditioner: &self.preconditioner(&tame, ridge),
        };
        let steepness = steepness(&*self.trainer.settings.smoothing)?;

        let best = parallel::within_pool(rows.work(), || {
            let convex =
                self.descend(&Objective { sample: &tame, ..objective }, self.start(&all_rows));
            let mut best = Candidate::of(&objective, convex);
            if let Some(searched) = searched {
                best = best.or_if_better(&objective, &standardiser, searched);
            }
            self.finish(&objective, &sample, best, steepness)
        });
        let Candidate { position, mut convergence, .. } = best;
        if self.monitor.is_interrupted() {
            convergence.stop = StopReason::Interrupted;
        }
        Ok(Solution::in_table_units(&position, &standardiser, 1.0, convergence))
    }

    fn subsample<'s>(&self, all_rows: &'s Sample<'s>) -> Sample<'s> {
        let Sample { rows, targets, .. } = all_rows;
        let count = (SAMPLE_ROWS_PER_COLUMN * rows.n_columns()).max(FEWEST_SAMPLE_ROWS);
        if count >= rows.n_rows() {
            return all_rows.clone();
        }
        let Drawn { rows: drawn, weights } = draw_rows(targets, count, self.trainer.options.seed);
        Sample {
            rows: rows.pick(&drawn),
            targets: targets.select(&drawn, Some(weights)),
            ..all_rows.clone()
        }
    }

    /// The best constant classifier.
    fn start(&self, sample: &Sample<'_>) -> Vec<f64> {
        let shares = &sample.targets.class_shares;
        let mut position = vec![0.0; sample.n_columns()];
        position.push(if self.trainer.options.has_intercept {
            (shares[POSITIVE] / shares[NEGATIVE]).ln()
        } else {
            0.0
        });
        position
    }

    /// The root of the inverse of the Hessian's diagonal does better than that inverse, because the
    /// attacker adds a curvature that rare columns share with common ones.
    fn preconditioner(&self, sample: &Sample<'_>, ridge: f64) -> Preconditioner {
        let has_intercept = self.trainer.options.has_intercept;
        let rows: Vec<usize> = (0..sample.targets.n_rows()).collect();
        let weights: Vec<f64> = rows.iter().map(|&row| sample.targets.weight(row)).collect();
        let means = sample.weighted_sum(|row| if has_intercept { weights[row] } else { 0.0 });
        let squares = sample.column_squares_of(&rows, &weights);
        let factor = |column: usize| {
            let variance = (squares[column] - means[column].powi(2)).max(0.0);
            (ROW_CURVATURE * variance + ridge).sqrt().recip()
        };
        let of_intercept = if has_intercept { ROW_CURVATURE.sqrt().recip() } else { 0.0 };
        Preconditioner {
            diagonal: (0..means.len()).map(factor).chain([of_intercept]).collect(),
            means,
        }
    }

    fn descend(&self, objective: &Objective<'_>, start: Vec<f64>) -> Descent<Vec<f64>> {
        let (settings, targets) = (self.trainer.settings, &objective.sample.targets);
        let optimism = start.len() as f64 / targets.effective_size;
        let usual = Stopping::first_order(TOLERANCE, optimism, settings.max_iterations);
        let stopping =
            Stopping { tolerance: settings.tolerance.unwrap_or(usual.tolerance), ..usual };
        lbfgs(objective, start, stopping, |iteration, value| {
            self.monitor.descended(iteration, targets.n_rows(), value)
        })
    }

    /// Descends on the smoothed count of a `sample`, and [blends](crate::estimator::blend) the
    /// result with the `start`. Few errors beside many weights are not worth a descent, which would
    /// only fit noise.
    fn finish(
        &self,
        objective: &Objective<'_>,
        sample: &Sample<'_>,
        start: Candidate,
        steepness: f64,
    ) -> Candidate {
        let optimism = start.position.len() as f64 / sample.targets.effective_size;
        let (factor, least_error) = match self.rule {
            BandwidthRule::Relative(factor) => (factor, 0.0),
            _ => (1.0, CHANCE_GAIN * optimism.min(1.0)),
        };
        let length = norm(&start.position);
        if start.error <= least_error || !length.is_normal() || self.monitor.is_interrupted() {
            return start;
        }
        let spread = robust_spread(&start.margins, &objective.sample.targets);
        let bandwidth = factor * steepness * BANDWIDTH * spread * optimism.min(1.0).powf(RATE);
        let count = Objective {
            sample,
            loss: Loss::Count(&*self.trainer.settings.smoothing),
            regularisation: Regularisation::Sphere(length / bandwidth),
            ..*objective
        };
        let mut descent = self.descend(&count, start.position.clone());
        let growth = norm(&descent.point.position) / length;
        scale(&mut descent.point.position, growth.recip());
        let finished = Candidate::of(objective, descent);
        let share = share_of_finish(start.error, finished.error, optimism);
        if share == 0.0 {
            return start;
        }
        Candidate {
            position: zip(&start.position, &finished.position, |from, to| {
                from + share * (to - from)
            }),
            ..finished
        }
    }
}

/// `‖θ‖₂`
fn norm(position: &[f64]) -> f64 {
    let theta = &position[..position.len() - 1];
    dot(theta, theta).sqrt()
}
