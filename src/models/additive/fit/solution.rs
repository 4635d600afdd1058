//! Converts the fitted coefficients of an additive model into decision stumps, and the stumps into
//! a `RobustAdditive`.

use super::training_set::BinnedTrainingSet;
use crate::classifier::{Certify, Convergence, Scoring};
use crate::data::{Label, class_sign};
use crate::error::Result;
use crate::estimator::binning::RowOrder;
use crate::estimator::{EvaluatedFit, Fallback, FittedParameters, Task, Trainable, Trained};
use crate::models::additive::function::StepFunction;
use crate::models::additive::model::RobustAdditive;
use crate::models::pairwise::PAIR_LABELS;
use crate::numeric::float::Float;
use crate::numeric::vector::dot;

/// A decision stump that training gave a non-zero coefficient, shifted so that an input of 0 scores
/// 0.
pub(crate) struct Stump {
    pub column: usize,
    pub threshold: f64,
    /// The score below the threshold, and the score at or above it.
    pub values: [f64; 2],
    /// The variance, over the attacked training rows, of the indicator that a row passes the
    /// threshold.
    pub variance: f64,
    /// Whether the column has missing values. A missing value counts as below every threshold.
    pub has_missing_values: bool,
}

impl Stump {
    /// The stump for a column without missing values whose score changes by `score_change` at
    /// `threshold`. Also returns what the shift took from its scores, to be added to the intercept.
    pub(super) fn new(
        column: usize,
        threshold: f64,
        score_change: f64,
        variance: f64,
    ) -> (Self, f64) {
        let score_at_zero = if threshold <= 0.0 { score_change } else { 0.0 };
        let values = [0.0 - score_at_zero, score_change - score_at_zero];
        (Self { column, threshold, values, variance, has_missing_values: false }, score_at_zero)
    }
}

/// The result of training an additive model, before it is rounded to the user's float type.
pub(crate) struct AdditiveSolution {
    pub stumps: Vec<Stump>,
    pub intercept: f64,
    /// The indices of the training rows that still need certifying, because training did not prove
    /// them robust. `None` means all rows. That is the case if training used a smoothed attack or a
    /// radius below ε, because its margins then prove nothing.
    pub uncertified_rows: Option<Vec<usize>>,
    pub convergence: Convergence,
}

impl AdditiveSolution {
    pub(super) fn new(data: &BinnedTrainingSet<'_>, order: &RowOrder, best: EvaluatedFit) -> Self {
        let FittedParameters { parameters, convergence } = best.fitted;
        let (coefficients, centred_intercept) = parameters.split_at(data.n_steps());
        let mut intercept = centred_intercept[0] - dot(&data.centres, coefficients);
        let mut stumps = Vec::new();
        for (column, step_range) in data.design.step_ranges() {
            for (step, step_index) in column.steps.iter().zip(step_range) {
                let score_change = step.sign() * coefficients[step_index];
                if score_change == 0.0 {
                    continue;
                }
                let (stump, score_at_zero) = Stump::new(
                    column.index,
                    step.threshold,
                    score_change,
                    data.variance(step_index),
                );
                intercept += score_at_zero;
                stumps.push(Stump { has_missing_values: column.has_missing_values(), ..stump });
            }
        }

        // A training margin is a lower bound on the true worst-case margin, except for the error
        // from rounding the model to `f32` or `f64`. The factor 4 allows for a coefficient being
        // rounded more than once: in its stump, in its column's sum and in the intercept.
        let l1_norm: f64 = parameters.iter().map(|value| value.abs()).sum();
        let rounding_error = 4.0 * f64::from(f32::EPSILON) * l1_norm;

        let rows = order.rows.iter().zip(&best.margins);
        let uncertified =
            rows.filter(|&(_, &margin)| margin <= rounding_error).map(|(&row, _)| row);
        let uncertified_rows = data.edit_attacker.is_none().then(|| uncertified.collect());
        Self { stumps, intercept, uncertified_rows, convergence }
    }

    /// Rounds the model to `F`, and passes it to [`Task::finalise`], which certifies the training
    /// rows and writes the fit report.
    pub(super) fn into_trained<F: Float, L: Label>(
        self,
        task: &Task<'_>,
        labels: [L; 2],
    ) -> Result<Trained<RobustAdditive<F, L>>> {
        let (model, uncertified) = (self.to_model(task, labels)?, self.uncertified_rows.as_deref());
        task.finalise(model, self.convergence, uncertified, Fallback::MajorityClass)
    }

    /// The model in `F`, with no fit report, for evaluation on a validation set.
    pub(super) fn to_scoring<F: Float>(&self, task: &Task<'_>) -> Result<Box<dyn Scoring>> {
        Ok(Box::new(self.to_model::<F, _>(task, PAIR_LABELS)?))
    }

    fn to_model<F: Float, L: Label>(
        &self,
        task: &Task<'_>,
        labels: [L; 2],
    ) -> Result<RobustAdditive<F, L>> {
        let to_function = |stump: &Stump| {
            StepFunction::new(
                stump.column,
                [F::nearest(stump.threshold)],
                stump.values.map(F::nearest),
            )
        };
        let functions = StepFunction::merge_by_column(
            self.stumps.iter().map(to_function).collect::<Result<_>>()?,
        )?;
        RobustAdditive::new(functions, F::nearest(self.intercept), labels, task.attacker.clone())
    }
}

impl<F: Float, L: Label> Trainable for RobustAdditive<F, L> {
    fn constant(&self, class: usize) -> Result<Self> {
        Self::new(
            Vec::new(),
            F::nearest(class_sign(class)),
            self.classes().clone(),
            self.attacker().clone(),
        )
    }
}
