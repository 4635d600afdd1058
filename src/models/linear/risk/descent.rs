//! Chooses and runs the solver that minimises a [`NewtonObjective`].
//!
//! The default is the trust-region Newton method. It handles the kinks of the built-in norms with
//! an active set, but cannot do so for a user-defined norm that is not smooth. Such a norm is
//! smoothed by averaging it over random perturbations of the weights, whose size is the *width*.
//! The problem is solved at each of a decreasing sequence of widths (continuation). The smoothed
//! norm still has many slight kinks, which stall Newton's method, so L-BFGS is used instead.

use super::fpr_constraint::FprConstrainedProblem;
use super::fused_pass::MeanLossDerivatives;
use super::lagrangian::Lagrangian;
use super::objective::{NewtonAccuracy, NewtonObjective};
use crate::estimator::Monotone;
use crate::solver::{
    FreeInverse, Observer, Point, Problem, SmoothProblem, SolverResult, StopReason, Stopping,
    lbfgs, minimise,
};

/// The widths over which a low-accuracy solve smooths a user-defined norm, in order.
const NORM_SMOOTHING_WIDTHS: [f64; 4] = [0.3, 0.1, 0.03, 0.01];
/// A high-accuracy solve uses two widths. The first is the objective's `kink_smoothing`, raised to
/// at least this value, and the second is 0.3 times the first.
const MIN_NORM_SMOOTHING_WIDTH: f64 = 1e-3;

impl NewtonObjective<'_> {
    /// Evaluates the objective at `parameters`. If `target_fpr` is given, the intercept is first
    /// adjusted to achieve that false-positive rate.
    pub fn evaluate_at(
        self,
        target_fpr: Option<f64>,
        parameters: Vec<f64>,
    ) -> Point<MeanLossDerivatives> {
        match target_fpr {
            Some(target_fpr) => {
                FprConstrainedProblem { objective: self, target_fpr }.evaluate(parameters)
            }
            None => self.evaluate(parameters),
        }
    }

    /// Minimises the objective from `start`, at the false-positive rate `target_fpr` if given.
    ///
    /// If the norm has to be smoothed, the iteration limit in `stopping` applies to each width
    /// separately, and the result is the best point under the true norm.
    pub fn minimise(
        self,
        target_fpr: Option<f64>,
        start: Point<MeanLossDerivatives>,
        stopping: Stopping,
        observe: Observer<'_>,
    ) -> SolverResult<MeanLossDerivatives> {
        let first_width = self.kink_smoothing.max(MIN_NORM_SMOOTHING_WIDTH);
        // `smoothed_dual` is `Some` only for a user-defined norm that is not smooth.
        let widths: &[f64] = match (&self.penalty.smoothed_dual, target_fpr) {
            (Some(_), _) if self.accuracy == NewtonAccuracy::Low => &NORM_SMOOTHING_WIDTHS,
            (Some(_), _) => &[first_width, 0.3 * first_width],
            (None, Some(target_fpr)) => {
                return minimise(
                    &FprConstrainedProblem { objective: self, target_fpr },
                    start,
                    stopping,
                    observe,
                );
            }
            (None, None) => return minimise(&self, start, stopping, observe),
        };
        let mut parameters = start.parameters.clone();
        // If the loss is flat at `start`, no solver runs, and the stop reason stays `Saturated`.
        let mut best = SolverResult { point: start, iterations: 0, stop: StopReason::Saturated };
        for &width in widths {
            // L-BFGS uses the preconditioner of a Newton step. The monotone constraints are left
            // out, so that the preconditioner covers every weight.
            let unconstrained = NewtonObjective { monotone: &Monotone::default(), ..self };
            let point = unconstrained.evaluate(parameters.clone());
            let Some(quadratic_model) = unconstrained.quadratic_model(&point, 0) else { break };
            let preconditioner = quadratic_model.preconditioner.inverse_on(|_| true);
            let smoothed =
                SmoothedNormProblem { objective: self, target_fpr, width, preconditioner };
            let observe = |iteration, value| observe(best.iterations + iteration, value);
            let SolverResult { point, iterations, stop } =
                lbfgs(&smoothed, parameters, stopping, &observe);
            parameters = point.parameters;
            let candidate = self.evaluate_at(target_fpr, parameters.clone());
            let point = if candidate.value < best.point.value { candidate } else { best.point };
            best = SolverResult { point, iterations: best.iterations + iterations, stop };
            if stop == StopReason::Interrupted {
                break;
            }
        }
        best
    }
}

/// The problem given to L-BFGS: `objective` with its user-defined norm smoothed over `width`.
struct SmoothedNormProblem<'a> {
    objective: NewtonObjective<'a>,
    target_fpr: Option<f64>,
    width: f64,
    preconditioner: FreeInverse,
}

impl SmoothProblem for SmoothedNormProblem<'_> {
    fn evaluate(&self, mut parameters: Vec<f64>) -> Point<Vec<f64>> {
        let Self { objective, target_fpr, width, .. } = *self;
        objective.monotone.project(&mut parameters);
        // The linearised penalty has the smoothed norm's value and gradient at these weights.
        let penalty = &objective.penalty.linearised(objective.weights(&parameters), width);
        let objective = NewtonObjective { penalty, ..objective };
        let point = objective.evaluate_at(target_fpr, parameters);
        let lagrangian = Lagrangian::at(&objective, &point);
        let derivative = |(column, &weight): (usize, &f64)| {
            let derivative = lagrangian.derivative(column, weight);
            if objective.monotone.is_held_at_zero(column, weight, derivative) {
                0.0
            } else {
                derivative
            }
        };
        let weight_gradient = lagrangian.theta.iter().enumerate().map(derivative);
        let derivatives =
            weight_gradient.chain([point.derivatives.intercept_derivative()]).collect();
        Point { parameters: point.parameters, value: point.value, derivatives }
    }

    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        // The preconditioner has no entry for a fixed intercept, so pad the result with 0.
        let mut product = self.preconditioner.product(gradient);
        product.resize(gradient.len(), 0.0);
        product
    }

    fn project_direction(&self, point: &Point<Vec<f64>>, ascent: &mut [f64]) {
        self.objective.monotone.project_direction(point, ascent);
    }
}
