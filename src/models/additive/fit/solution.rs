//! From the steps' heights to a model.

use super::sample::BinnedSample;
use crate::classifier::{Certify, Convergence};
use crate::data::{Label, class_sign};
use crate::error::Result;
use crate::estimator::binning::Order;
use crate::estimator::{Candidate, Fallback, Minimiser, Task, Trainable, Trained};
use crate::models::additive::function::StepFunction;
use crate::models::additive::model::RobustAdditive;
use crate::numeric::float::Float;
use crate::numeric::vector::dot;

/// A step in use. It scores 0 on the side of its threshold where 0 is.
pub(crate) struct Stump {
    pub column: usize,
    pub threshold: f64,
    pub values: [f64; 2],
    /// That of whether an attacked row passes it.
    pub variance: f64,
    /// Whether its column has any. They pass no threshold.
    pub has_missing_values: bool,
}

pub(crate) struct Solution {
    pub stumps: Vec<Stump>,
    pub intercept: f64,
    /// The table's rows that training could not show to be robust. An editor proves nothing.
    pub doubtful_rows: Option<Vec<usize>>,
    pub convergence: Convergence,
}

impl Solution {
    pub(super) fn new(sample: &BinnedSample<'_>, order: &Order, best: Candidate) -> Self {
        let Minimiser { position, convergence } = best.minimiser;
        let (heights, intercept) = position.split_at(sample.n_steps());
        let mut intercept = intercept[0] - dot(&sample.centres, heights);
        let mut stumps = Vec::new();
        for (column, span) in sample.design.spans() {
            for (step, place) in column.steps.iter().zip(span) {
                let rise = step.sign() * heights[place];
                if rise == 0.0 {
                    continue;
                }
                let at_zero = if step.threshold <= 0.0 { rise } else { 0.0 };
                intercept += at_zero;
                stumps.push(Stump {
                    column: column.index,
                    threshold: step.threshold,
                    values: [0.0 - at_zero, rise - at_zero],
                    variance: sample.variance(place),
                    has_missing_values: column.has_missing_values(),
                });
            }
        }

        // A margin in training is a lower bound, but for rounding the model to either float type.
        let size: f64 = position.iter().map(|value| value.abs()).sum();
        let rounding_error = 4.0 * f64::from(f32::EPSILON) * size;

        let rows = order.rows.iter().zip(&best.margins);
        let doubtful = rows.filter(|&(_, &margin)| margin <= rounding_error).map(|(&row, _)| row);
        let doubtful_rows = sample.editor.is_none().then(|| doubtful.collect());
        Self { stumps, intercept, doubtful_rows, convergence }
    }

    /// Rounds to `F`, and concludes the `task`.
    pub(super) fn into_model<F: Float, L: Label>(
        self,
        task: &Task<'_>,
        labels: [L; 2],
    ) -> Result<Trained<RobustAdditive<F, L>>> {
        let function = |stump: &Stump| {
            StepFunction::new(
                stump.column,
                [F::nearest(stump.threshold)],
                stump.values.map(F::nearest),
            )
        };
        let steps = StepFunction::merge(self.stumps.iter().map(function).collect::<Result<_>>()?)?;
        let model =
            RobustAdditive::new(steps, F::nearest(self.intercept), labels, task.attacker.clone())?;
        task.conclude(
            model,
            self.convergence,
            self.doubtful_rows.as_deref(),
            Fallback::MajorityClass,
        )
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
