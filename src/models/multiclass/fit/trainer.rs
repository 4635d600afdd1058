//! The top level of training a multiclass linear model. It standardises the rows, sets the L2
//! regularisation, builds the preconditioner and runs the two training stages.

use std::sync::Arc;

use super::distances::ClassDistances;
use super::loss::RowLoss;
use super::objective::MulticlassObjective;
use super::preconditioner::{ColumnMoments, covariance_sample_size};
use super::solution::MulticlassSolution;
use super::stages::{MulticlassSettings, MulticlassStages};
use crate::data::{Precision, Sample, SampledRows, draw_rows};
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::{Coordinates, Task, two_stage};
use crate::numeric::parallel;
use crate::numeric::vector::sum;

/// The L2 strength is this factor times the total variance of the columns, divided by the effective
/// number of rows.
const L2_FACTOR: f64 = 0.05;
/// The typical second derivative of a row's loss, summed over the classes. If `h` is this value
/// divided by the number of classes, the Hessian is about `h·covariance + l2·I`. The preconditioner
/// therefore uses `covariance + (l2 / h)·I`.
const TYPICAL_SECOND_DERIVATIVE: f64 = 0.1;
/// The width over which the kinks of the dual norm are smoothed, in the units of the scores.
const KINK_SMOOTHING: f64 = 0.01;

struct MulticlassTrainer<'a> {
    /// The task, with its attacker's integer constraints relaxed.
    task: &'a Task<'a>,
    settings: &'a MulticlassSettings,
    bandwidth_rule: BandwidthRule,
    /// The indices of the rows with non-zero weight, sorted by class.
    rows: Vec<usize>,
}

pub(super) fn solve(task: &Task<'_>, settings: &MulticlassSettings) -> Result<MulticlassSolution> {
    let task = &Task { attacker: task.attacker.relaxed(task.eps), ..task.clone() };
    let bandwidth_rule =
        settings.bandwidth.resolve(task.targets.effective_size, task.rows.n_columns())?;
    let trainer = MulticlassTrainer {
        task,
        settings,
        bandwidth_rule,
        rows: task.targets.rows_by_class().concat(),
    };
    let coordinates = Coordinates::new(task)?;
    Ok(parallel::within_pool(task.rows.work() * task.targets.n_classes(), || {
        trainer.fit(coordinates)
    }))
}

impl MulticlassTrainer<'_> {
    fn fit(&self, coordinates: Coordinates) -> MulticlassSolution {
        let Self { task, settings, bandwidth_rule, ref rows } = *self;
        let Task { targets, attacker, monitor, .. } = task;
        let copy_rows =
            |precision| coordinates.sample(&*task.rows, rows, targets.subset(rows), precision);
        let mut sample = copy_rows(Precision::Single);
        let down_weighted_targets = sample.with_outliers_down_weighted().targets;

        let distances = ClassDistances::new(
            &attacker.norm,
            coordinates.unit_attack_changes(),
            targets.n_classes(),
        );
        // Training measures attack sizes in units of `margin_unit`, which is roughly the median of
        // the columns' scales.
        let size = |class: usize| task.eps * attacker.budget(class) / coordinates.margin_unit;
        let attack_sizes: Vec<f64> = (0..targets.n_classes()).map(size).collect();
        let moments = self.moments(
            &coordinates,
            &Sample { targets: down_weighted_targets.clone(), ..sample.clone() },
        );
        let mut l2 = L2_FACTOR * sum(&moments.variances) / down_weighted_targets.effective_size;
        if moments.has_covariance()
            && let Some(collinearity) = self.collinearity()
        {
            // The signal may be a small difference between nearly collinear columns. Scale the L2
            // strength by the variance of that difference, so as not to suppress the signal. Copy
            // the rows again as `f64`, so as not to lose the signal to rounding.
            l2 *= collinearity.min_residual_variance();
            drop(sample);
            sample = copy_rows(Precision::Double);
        }
        let max_squared_size = attack_sizes.iter().copied().fold(0.0, f64::max).powi(2);
        let second_derivative = TYPICAL_SECOND_DERIVATIVE / attack_sizes.len() as f64;
        let preconditioner = moments.preconditioner(
            &distances.quadratic_approximation(),
            max_squared_size,
            l2 / second_derivative,
            monitor,
        );

        let convex = MulticlassObjective {
            sample: &Sample { targets: down_weighted_targets, ..sample.clone() },
            distances: &distances,
            attack_sizes: &attack_sizes,
            loss: RowLoss::CrossEntropy,
            l2,
            kink_smoothing: KINK_SMOOTHING,
            preconditioner: &preconditioner,
            monitor,
        };
        let stages = MulticlassStages {
            task,
            settings,
            bandwidth_rule,
            coordinates: &coordinates,
            convex,
            sample: &sample,
        };
        MulticlassSolution {
            fitted: two_stage::fit(&stages, settings.fine_tuning).fitted,
            coordinates,
        }
    }

    /// Finds nearly collinear columns whose difference could help to separate two classes.
    fn collinearity(&self) -> Option<Collinearity> {
        let Task { attacker, eps, options, monitor, .. } = self.task;
        let standardiser = &Arc::new(self.task.standardiser());
        let penalty = MarginPenalty::new(attacker, standardiser, *eps);
        let all_rows = self.task.all_rows(standardiser);
        Collinearity::find(&all_rows, standardiser, &penalty, options.has_intercept, monitor)
    }

    /// Computes the columns' means and variances, and estimates their covariance from a subsample
    /// if that is affordable.
    fn moments(&self, coordinates: &Coordinates, sample: &Sample<'_>) -> ColumnMoments {
        let Task { rows: table, options, monitor, .. } = self.task;
        let subsample = covariance_sample_size(sample).map(|count| {
            let SampledRows { rows: indices, weights } =
                draw_rows(&sample.targets, count, options.seed());
            let rows: Vec<usize> = indices.iter().map(|&index| self.rows[index]).collect();
            let targets = sample.targets.select(&indices, Some(weights));
            coordinates.sample(&**table, &rows, targets, Precision::Double)
        });
        ColumnMoments::new(sample, subsample.as_ref(), options.has_intercept, monitor)
    }
}
