//! From the steps' heights to a model with its report.

use super::binning::Order;
use super::sample::Sample;
use super::trainer::Minimiser;
use crate::additive::function::StepFunction;
use crate::additive::model::RobustAdditive;
use crate::classifier::{Convergence, FitReport, Outcome, TrainingErrors};
use crate::data::{Label, TrainingSet, class_sign};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::numeric::vector::dot;
use crate::threat::Attacker;

/// A step in use. It scores 0 on the side of its threshold where 0 is.
struct Stump {
    column: usize,
    threshold: f64,
    values: [f64; 2],
}

pub(super) struct Solution {
    stumps: Vec<Stump>,
    intercept: f64,
    /// The table's rows that training could not show to be robust.
    doubtful_rows: Vec<usize>,
    convergence: Convergence,
}

impl Solution {
    pub fn new(sample: &Sample, order: &Order, minimiser: Minimiser) -> Self {
        let Minimiser { position, convergence } = minimiser;
        let (heights, intercept) = position.split_at(sample.n_steps());
        let mut intercept = intercept[0] - dot(&sample.centres, heights);
        let mut stumps = Vec::new();
        for (column, span) in sample.design.spans() {
            let steps = column.steps.iter().zip(&heights[span]);
            for (step, height) in steps.filter(|(_, height)| **height > 0.0) {
                let rise = step.sign() * height;
                let at_zero = if step.threshold <= 0.0 { rise } else { 0.0 };
                intercept += at_zero;
                let values = [0.0 - at_zero, rise - at_zero];
                stumps.push(Stump { column: column.index, threshold: step.threshold, values });
            }
        }

        // A margin in training is a lower bound, but for rounding the model to either float type.
        let size: f64 = position.iter().map(|value| value.abs()).sum();
        let rounding_error = 4.0 * f64::from(f32::EPSILON) * size;
        let margins = sample.margins(&position);
        let rows = order.rows.iter().zip(&*margins);
        let doubtful_rows =
            rows.filter(|&(_, &margin)| margin <= rounding_error).map(|(&row, _)| row).collect();
        Self { stumps, intercept, doubtful_rows, convergence }
    }

    /// Rounds to `F`, certifies the result on the training rows, and attaches the report. A
    /// constant classifier replaces a result that does no better.
    pub fn into_model<F: Float, L: Label>(
        self,
        data: &TrainingSet<'_, L>,
        attacker: &Attacker,
        eps: f64,
    ) -> Result<RobustAdditive<F, L>> {
        self.convergence.check_finite()?;
        let build = |steps: Vec<StepFunction<F>>, intercept: f64| {
            RobustAdditive::new(steps, F::nearest(intercept), data.label_pair(), attacker.clone())
        };
        let function = |stump: &Stump| {
            StepFunction::new(
                stump.column,
                [F::nearest(stump.threshold)],
                stump.values.map(F::nearest),
            )
        };
        let steps = self.stumps.iter().map(function).collect::<Result<_>>()?;
        let mut model = build(StepFunction::merge(steps)?, self.intercept)?;

        let classes = &data.targets.classes;
        let checked =
            model.certifier.outcomes::<F>(&*data.rows, Some(&self.doubtful_rows), classes, eps)?;
        let mut outcomes = vec![Outcome::Robust; classes.len()];
        self.doubtful_rows.iter().zip(checked).for_each(|(&row, outcome)| outcomes[row] = outcome);
        let mut errors = TrainingErrors::of(&outcomes, &data.targets);

        if let Some(constant_errors) = errors.matched_by_constant(&data.targets) {
            model = build(Vec::new(), class_sign(data.targets.majority()))?;
            errors = constant_errors;
        }
        model.report = Some(FitReport::new(eps, self.convergence, errors, model.is_constant()));
        Ok(model)
    }
}
