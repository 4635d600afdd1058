//! The choice of how to train an additive model when the columns share one budget for continuous
//! changes, as under ℓ1 or ℓ2. Training cannot attack such a model exactly, so a few approximations
//! are compared on validation rows, by their robust error under the true threat model.

use super::discretised::discretised_linear_fit;
use super::edits::edit_norm_exponent;
use super::solution::AdditiveSolution;
use super::trainer::{AdditiveSettings, solve};
use crate::classifier::Scoring;
use crate::error::{Error, Result};
use crate::estimator::two_stage::FineTuning;
use crate::estimator::{Stage, Task, ValidationSplit, is_clearly_better};
use crate::numeric::float::Float;

/// Builds a model to validate from a solution. A tree ensemble has its own way, because it must
/// also score rows with missing values.
type ToScoring = fn(&AdditiveSolution, &Task<'_>) -> Result<Box<dyn Scoring>>;

#[derive(Clone, Copy)]
pub(crate) enum AdditiveStrategy {
    /// Train against attacks of this radius, which is at most ε.
    AtRadius(f64),
    /// Approximate the robust linear model by many small steps.
    DiscretisedLinear,
}

impl AdditiveStrategy {
    /// Training at ε itself, if that attacks the model exactly. Otherwise, the strategy that does
    /// best on the given `splits`, or else on the task's own.
    pub fn choose<F: Float>(
        task: &Task<'_>,
        splits: Option<&[ValidationSplit]>,
        settings: AdditiveSettings,
        to_scoring: ToScoring,
    ) -> Result<Self> {
        if task.is_attack_a_box() || edit_norm_exponent(task).is_some() {
            return Ok(Self::AtRadius(task.eps));
        }
        let task = &task.begin(Stage::Search);
        let splits = &splits.map_or_else(|| task.validation_splits(), <[_]>::to_vec);
        let settings = AdditiveSettings { fine_tuning: FineTuning::Never, ..settings };
        let fit = |strategy: Self, fold: &Task<'_>| {
            to_scoring(&strategy.solve::<F>(fold, settings)?, fold)
        };
        let (radius, errors_at_radius) =
            task.choose_training_radius(splits, &|fold| fit(Self::AtRadius(fold.eps), fold))?;
        // The linear model does not support missing values.
        if !settings.may_discretise
            || task.rows.check_finite().is_err()
            || task.monitor.is_interrupted()
        {
            return Ok(Self::AtRadius(radius));
        }
        let splits = &task.with_fewer_validation_rows(splits);
        let linear_errors =
            task.errors_on_splits(splits, &|fold| fit(Self::DiscretisedLinear, fold));
        let is_linear_better = match linear_errors {
            Err(Error::TooLarge { .. } | Error::Overflow { .. } | Error::Unsupported { .. }) => {
                false
            }
            linear_errors => is_clearly_better(
                &linear_errors?,
                &errors_at_radius,
                &task.validation_weights(splits),
            ),
        };
        Ok(if is_linear_better { Self::DiscretisedLinear } else { Self::AtRadius(radius) })
    }

    /// Trains a model. Its thresholds are representable in `F`.
    pub fn solve<F: Float>(
        self,
        task: &Task<'_>,
        settings: AdditiveSettings,
    ) -> Result<AdditiveSolution> {
        match self {
            Self::AtRadius(radius) => Ok(solve::<F>(task, radius, settings)),
            Self::DiscretisedLinear => discretised_linear_fit::<F>(task),
        }
    }
}
