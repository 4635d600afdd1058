//! The descent on an objective: by Newton updates, unless a user's norm has corners.
//!
//! No face of the solver follows those, so they are rounded ever more narrowly. Slight kinks
//! remain, which stall Newton updates but not L-BFGS.

use super::at_rate::AtRate;
use super::lagrangian::Lagrangian;
use super::objective::{NewtonAccuracy, NewtonObjective};
use super::pass::Derivatives;
use crate::estimator::Monotone;
use crate::solver::{
    Descent, FreeInverse, Observer, Point, Problem, SmoothProblem, StopReason, Stopping, lbfgs,
    minimise,
};

/// Continuation: a rough solve rounds corners over these widths in turn.
const WIDTHS: [f64; 4] = [0.3, 0.1, 0.03, 0.01];
/// The widths of a close solve follow its kink smoothing down to this.
const NARROW_WIDTH: f64 = 1e-3;

impl NewtonObjective<'_> {
    /// The point at `position`, with the intercept that meets any false-positive `rate`.
    pub fn evaluate_at(self, rate: Option<f64>, position: Vec<f64>) -> Point<Derivatives> {
        match rate {
            Some(rate) => AtRate { objective: self, rate }.evaluate(position),
            None => self.evaluate(position),
        }
    }

    /// Descends from `start`, at any false-positive `rate`. If corners are rounded, each width may
    /// take the most iterations, and the result is the best point under the true norm.
    pub fn minimise(
        self,
        rate: Option<f64>,
        start: Point<Derivatives>,
        stopping: Stopping,
        observe: Observer<'_>,
    ) -> Descent<Derivatives> {
        let width = self.kink_smoothing.max(NARROW_WIDTH);
        let widths: &[f64] = match (&self.penalty.rounded, rate) {
            (Some(_), _) if self.accuracy == NewtonAccuracy::Rough => &WIDTHS,
            (Some(_), _) => &[width, 0.3 * width],
            (None, Some(rate)) => {
                return minimise(&AtRate { objective: self, rate }, start, stopping, observe);
            }
            (None, None) => return minimise(&self, start, stopping, observe),
        };
        let mut position = start.position.clone();
        let mut best = Descent { point: start, iterations: 0, stop: StopReason::Saturated };
        for &width in widths {
            // Without constraints, the model's preconditioner covers every weight.
            let free = NewtonObjective { monotone: &Monotone::default(), ..self };
            let point = free.evaluate(position.clone());
            let Some(model) = free.quadratic_model(&point, 0) else { break };
            let preconditioner = model.preconditioner.inverse_on(|_| true);
            let rounded = Rounded { objective: self, rate, width, preconditioner };
            let observe = |iteration, value| observe(best.iterations + iteration, value);
            let Descent { point, iterations, stop } = lbfgs(&rounded, position, stopping, &observe);
            position = point.position;
            let found = self.evaluate_at(rate, position.clone());
            let point = if found.value < best.point.value { found } else { best.point };
            best = Descent { point, iterations: best.iterations + iterations, stop };
            if stop == StopReason::Interrupted {
                break;
            }
        }
        best
    }
}

/// An objective with its norm's corners rounded over some `width`.
struct Rounded<'a> {
    objective: NewtonObjective<'a>,
    rate: Option<f64>,
    width: f64,
    preconditioner: FreeInverse,
}

impl SmoothProblem for Rounded<'_> {
    fn evaluate(&self, mut position: Vec<f64>) -> Point<Vec<f64>> {
        let Self { objective, rate, width, .. } = *self;
        objective.monotone.project(&mut position);
        let penalty = &objective.penalty.tangent(objective.weights(&position), width);
        let objective = NewtonObjective { penalty, ..objective };
        let point = objective.evaluate_at(rate, position);
        let lagrangian = Lagrangian::at(&objective, &point);
        let derivative = |(column, &weight): (usize, &f64)| {
            let derivative = lagrangian.derivative(column, weight);
            if objective.monotone.pins(column, weight, derivative) { 0.0 } else { derivative }
        };
        let by_weight = lagrangian.theta.iter().enumerate().map(derivative);
        let derivatives = by_weight.chain([point.derivatives.in_intercept()]).collect();
        Point { position: point.position, value: point.value, derivatives }
    }

    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        // An intercept that may not move has no place in the preconditioner.
        let mut product = self.preconditioner.product(gradient);
        product.resize(gradient.len(), 0.0);
        product
    }

    fn confine(&self, point: &Point<Vec<f64>>, ascent: &mut [f64]) {
        self.objective.monotone.confine(point, ascent);
    }
}
