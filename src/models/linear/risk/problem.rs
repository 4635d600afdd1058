//! An objective, as the solver and the race see it.

use super::objective::NewtonObjective;
use super::pass::Derivatives;
use super::quadratic::quadratic_model;
use crate::data::Targets;
use crate::estimator::Monitor;
use crate::estimator::race::EmpiricalRisk;
use crate::numeric::vector::dot;
use crate::solver::{Point, Problem, QuadraticModel, Stopping};

/// With less slope than this many rows at the boundary would give, a smoothed count is flat.
const FLAT_ROWS: f64 = 1e-9;

impl Problem for NewtonObjective<'_> {
    type Derivatives = Derivatives;

    fn evaluate(&self, position: Vec<f64>) -> Point<Derivatives> {
        let position = self.retract(position);
        let derivatives = self.margins_at(&position).differentiate(self.loss, None);
        let value = derivatives.loss + self.regulariser(&position);
        Point { position, value, derivatives }
    }

    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<Derivatives>,
        refinement: u32,
    ) -> Option<QuadraticModel<'a>> {
        let slope_in_rows = point.derivatives.mean_slope() * self.sample.targets.effective_size;
        let is_flat = self.is_on_sphere() && slope_in_rows < FLAT_ROWS * point.value;
        (!is_flat).then(|| quadratic_model(self, point, refinement))
    }
}

impl EmpiricalRisk for NewtonObjective<'_> {
    fn targets(&self) -> &Targets {
        &self.sample.targets
    }

    fn work(&self) -> usize {
        self.sample.rows.work()
    }

    fn row_losses(&self, position: &mut Vec<f64>) -> Vec<f64> {
        *position = self.retract(std::mem::take(position));
        self.loss.values(&self.margins(position))
    }

    fn regulariser(&self, position: &[f64]) -> f64 {
        let theta = self.weights(position);
        self.ridge_product(theta, Some).map_or(0.0, |gradient| 0.5 * dot(theta, &gradient))
    }

    fn descend(&self, position: Vec<f64>, stopping: Stopping, monitor: &Monitor) -> Vec<f64> {
        self.minimise(None, self.evaluate(position), stopping, &|_, _| monitor.flow())
            .point
            .position
    }

    fn degrees_of_freedom(&self, position: &[f64]) -> f64 {
        NewtonObjective::degrees_of_freedom(self, position)
    }
}
