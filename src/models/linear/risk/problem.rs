//! Implements two traits for [`NewtonObjective`]: [`Problem`], which the trust-region solver needs,
//! and [`EmpiricalRisk`], which multi-start optimisation needs to compare candidates.

use super::fused_pass::MeanLossDerivatives;
use super::objective::NewtonObjective;
use super::quadratic::quadratic_model;
use crate::data::Targets;
use crate::estimator::Monitor;
use crate::estimator::successive_elimination::EmpiricalRisk;
use crate::numeric::vector::dot;
use crate::solver::{Point, Problem, QuadraticModel, Stopping};

/// The smoothed 0-1 loss counts as flat, and no Newton step is taken, if the absolute derivatives
/// of the rows' losses sum to less than this multiple of the objective. For comparison, one row on
/// the decision boundary contributes about 0.4, the peak of the Gaussian density.
const FLATNESS_THRESHOLD: f64 = 1e-9;

impl Problem for NewtonObjective<'_> {
    type Derivatives = MeanLossDerivatives;

    fn evaluate(&self, parameters: Vec<f64>) -> Point<MeanLossDerivatives> {
        let parameters = self.retract(parameters);
        let derivatives = self.margin_evaluator(&parameters).differentiate(self.loss, None);
        let value = derivatives.loss + self.regulariser(&parameters);
        Point { parameters, value, derivatives }
    }

    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<MeanLossDerivatives>,
        refinement: u32,
    ) -> Option<QuadraticModel<'a>> {
        let sum_abs_derivatives =
            point.derivatives.mean_abs_derivative() * self.sample.targets.effective_size;
        // `is_on_sphere` holds only for the smoothed 0-1 loss, so a convex loss never counts as
        // flat.
        let is_flat = self.is_on_sphere() && sum_abs_derivatives < FLATNESS_THRESHOLD * point.value;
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

    fn row_losses(&self, parameters: &mut Vec<f64>) -> Vec<f64> {
        *parameters = self.retract(std::mem::take(parameters));
        self.loss.values(&self.margins(parameters))
    }

    fn regulariser(&self, parameters: &[f64]) -> f64 {
        let theta = self.weights(parameters);
        // The L2 term is `θ·Hθ / 2`, where `H` is its Hessian.
        // `theta` has every column, so a column is its own index.
        let index_in_theta = Some;
        self.l2_hessian_product(theta, index_in_theta)
            .map_or(0.0, |gradient| 0.5 * dot(theta, &gradient))
    }

    fn optimise(&self, parameters: Vec<f64>, stopping: Stopping, monitor: &Monitor) -> Vec<f64> {
        self.minimise(None, self.evaluate(parameters), stopping, &|_, _| monitor.control_flow())
            .point
            .parameters
    }

    fn degrees_of_freedom(&self, parameters: &[f64]) -> f64 {
        NewtonObjective::degrees_of_freedom(self, parameters)
    }
}
