//! A head's fit from top to bottom.

use std::sync::Arc;

use super::distances::Distances;
use super::loss::RowLoss;
use super::objective::HeadObjective;
use super::solution::Solution;
use super::stages::{Settings, Stages};
use super::whitening::{Moments, covariance_rows};
use crate::data::{Drawn, Precision, Sample, draw_rows};
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::{Coordinates, Task, two_stage};
use crate::numeric::parallel;
use crate::numeric::vector::sum;

/// The ridge in rows, as a share of the rows' total variance.
const HEAD_RIDGE: f64 = 0.05;
/// A row's loss has about this much curvature, shared among the classes.
const ROW_CURVATURE: f64 = 0.1;
/// The span of margins over which the kinks of the norm are smoothed.
const HEAD_KINK_SMOOTHING: f64 = 0.01;

struct Trainer<'a> {
    /// Its attacker has no whole moves.
    task: &'a Task<'a>,
    settings: &'a Settings,
    rule: BandwidthRule,
    /// The rows with any weight, class by class.
    rows: Vec<usize>,
}

pub(super) fn solve(task: &Task<'_>, settings: &Settings) -> Result<Solution> {
    let task = &Task { attacker: task.attacker.relaxed(task.eps), ..task.clone() };
    let rule = settings.bandwidth.resolve(task.targets.effective_size, task.rows.n_columns())?;
    let trainer = Trainer { task, settings, rule, rows: task.targets.rows_by_class().concat() };
    let coordinates = Coordinates::new(task)?;
    Ok(parallel::within_pool(task.rows.work() * task.targets.n_classes(), || {
        trainer.fit(coordinates)
    }))
}

impl Trainer<'_> {
    fn fit(&self, coordinates: Coordinates) -> Solution {
        let Self { task, settings, rule, ref rows } = *self;
        let Task { targets, attacker, monitor, .. } = task;
        let copy =
            |precision| coordinates.sample(&*task.rows, rows, targets.subset(rows), precision);
        let mut sample = copy(Precision::Single);
        let tame = sample.with_outliers_down_weighted().targets;

        let distances = Distances::new(&attacker.norm, coordinates.reach(), targets.n_classes());
        let size = |class: usize| task.eps * attacker.budget(class) / coordinates.margin_unit;
        let sizes: Vec<f64> = (0..targets.n_classes()).map(size).collect();
        let moments =
            self.moments(&coordinates, &Sample { targets: tame.clone(), ..sample.clone() });
        let mut ridge = HEAD_RIDGE * sum(&moments.variances) / tame.effective_size;
        if moments.has_covariance()
            && let Some(collinearity) = self.collinearity()
        {
            // The usual ridge would hide a small difference of large columns, and `f32` blur it.
            ridge *= collinearity.least_variance();
            drop(sample);
            sample = copy(Precision::Double);
        }
        let attack = sizes.iter().copied().fold(0.0, f64::max).powi(2);
        let curvature = ROW_CURVATURE / sizes.len() as f64;
        let whitening =
            moments.whitening(&distances.approximate_metric(), attack, ridge / curvature, monitor);

        let convex = HeadObjective {
            sample: &Sample { targets: tame, ..sample.clone() },
            distances: &distances,
            sizes: &sizes,
            loss: RowLoss::CrossEntropy,
            ridge,
            kink_smoothing: HEAD_KINK_SMOOTHING,
            whitening: &whitening,
            monitor,
        };
        let stages =
            Stages { task, settings, rule, coordinates: &coordinates, convex, sample: &sample };
        Solution { minimiser: two_stage::fit(&stages, settings.finish).minimiser, coordinates }
    }

    /// The nearly dependent columns that a contest between two classes could use.
    fn collinearity(&self) -> Option<Collinearity> {
        let Task { attacker, eps, options, monitor, .. } = self.task;
        let standardiser = &Arc::new(self.task.standardiser());
        let penalty = MarginPenalty::new(attacker, standardiser, *eps);
        let all_rows = self.task.all_rows(standardiser);
        Collinearity::find(&all_rows, standardiser, &penalty, options.has_intercept, monitor)
    }

    fn moments(&self, coordinates: &Coordinates, sample: &Sample<'_>) -> Moments {
        let Task { rows: table, options, monitor, .. } = self.task;
        let drawn = covariance_rows(sample).map(|count| {
            let Drawn { rows: places, weights } = draw_rows(&sample.targets, count, options.seed());
            let rows: Vec<usize> = places.iter().map(|&place| self.rows[place]).collect();
            let targets = sample.targets.select(&places, Some(weights));
            coordinates.sample(&**table, &rows, targets, Precision::Double)
        });
        Moments::new(sample, drawn.as_ref(), options.has_intercept, monitor)
    }
}
