//! Preconditioned L-BFGS (Liu and Nocedal, 1989) with a backtracking Armijo line search, for smooth
//! problems with too many variables for Newton steps.

use std::collections::VecDeque;

use super::problem::Point;
use super::stopping::{Observer, StopReason, Stopping};
use super::trust_region::SolverResult;
use crate::numeric::vector::{add_scaled, dot, scale, zip};

/// The number of past steps that are kept for the inverse Hessian estimate.
const MEMORY: usize = 6;
/// The solver has converged once this many iterations together reduce the value by less than the
/// tolerance.
const PATIENCE: usize = 4;
/// The Armijo condition: a step must achieve this fraction of the decrease that the gradient
/// predicts.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MAX_BACKTRACKS: usize = 30;
/// Each backtrack multiplies the step length by a factor between these two limits.
const MIN_BACKTRACK_FACTOR: f64 = 0.1;
const MAX_BACKTRACK_FACTOR: f64 = 0.5;
/// The factor by which steps grow while the curvature along them is not positive.
const GROW_FACTOR: f64 = 2.0;

/// A non-negative, differentiable function to minimise.
pub(crate) trait SmoothProblem {
    /// Evaluates the function. The `derivatives` of the returned point are the gradient.
    fn evaluate(&self, parameters: Vec<f64>) -> Point<Vec<f64>>;

    /// Multiplies `gradient` by an estimate of the inverse Hessian. The estimate's overall scale
    /// does not matter.
    fn precondition(&self, gradient: &[f64]) -> Vec<f64>;

    /// Modifies `ascent` (the negated step direction) so that the step respects the bounds that are
    /// active at `point`. By default there are no bounds.
    fn project_direction(&self, _point: &Point<Vec<f64>>, _ascent: &mut [f64]) {}
}

/// Minimises `problem` from `start`. `observe` is called before each iteration, and can interrupt
/// the solver.
pub(crate) fn lbfgs(
    problem: &dyn SmoothProblem,
    start: Vec<f64>,
    stopping: Stopping,
    observe: Observer<'_>,
) -> SolverResult<Vec<f64>> {
    let mut point = problem.evaluate(start);
    let mut inverse_hessian =
        InverseHessian::initial(problem, &point, stopping.expected_gain * point.value);
    // The initial value, followed by the value after each iteration.
    let mut history = vec![point.value];
    let stop = loop {
        let iterations = history.len() - 1;
        if observe(iterations, point.value).is_break() {
            break StopReason::Interrupted;
        }
        let negligible = stopping.negligible_reduction(point.value);
        let recent_gain =
            iterations.checked_sub(PATIENCE).map(|earlier| history[earlier] - point.value);
        if recent_gain.is_some_and(|gain| gain <= negligible) {
            break StopReason::Converged;
        }
        if iterations == stopping.max_iterations {
            break StopReason::IterationLimit;
        }
        let mut ascent = inverse_hessian.product(problem, &point.derivatives);
        problem.project_direction(&point, &mut ascent);
        let Some(next) = line_search(problem, &point, &ascent) else {
            // The objective is non-negative, so a value that is itself negligible leaves nothing to
            // gain.
            break if point.value <= negligible {
                StopReason::Converged
            } else {
                StopReason::Stalled
            };
        };
        inverse_hessian.update(problem, &point, &next);
        history.push(next.value);
        point = next;
    };
    SolverResult { point, iterations: history.len() - 1, stop }
}

/// Steps in the direction `−ascent`, backtracking by quadratic interpolation until the Armijo
/// condition holds. Returns `None` if no such step is found.
fn line_search(
    problem: &dyn SmoothProblem,
    from: &Point<Vec<f64>>,
    ascent: &[f64],
) -> Option<Point<Vec<f64>>> {
    let slope = dot(&from.derivatives, ascent);
    let mut length = 1.0;
    for _ in 0..MAX_BACKTRACKS {
        let predicted_decrease = length * slope;
        if !predicted_decrease.is_finite() || predicted_decrease <= f64::EPSILON * from.value {
            break;
        }
        let trial =
            problem.evaluate(zip(&from.parameters, ascent, |from, ascent| from - length * ascent));
        let actual_decrease = from.value - trial.value;
        if actual_decrease >= SUFFICIENT_DECREASE * predicted_decrease {
            return Some(trial);
        }
        // The minimum of the parabola with the known value and slope at 0 and the trial's value, as
        // a fraction of `length`.
        let best_fraction = 0.5 * predicted_decrease / (predicted_decrease - actual_decrease);
        length *= if best_fraction.is_nan() {
            MIN_BACKTRACK_FACTOR
        } else {
            best_fraction.clamp(MIN_BACKTRACK_FACTOR, MAX_BACKTRACK_FACTOR)
        };
    }
    None
}

/// The inverse Hessian estimate: the problem's preconditioner times `scale`, with a BFGS correction
/// for each recent step.
struct InverseHessian {
    scale: f64,
    secants: VecDeque<Secant>,
}

/// A correction pair: a step `s`, the resulting change `y` in the gradient, and the curvature
/// `s·y`.
struct Secant {
    step: Vec<f64>,
    gradient_change: Vec<f64>,
    curvature: f64,
}

impl InverseHessian {
    /// Returns the initial estimate, scaled so that the gradient predicts a decrease of `gain` for
    /// the first step.
    fn initial(problem: &dyn SmoothProblem, point: &Point<Vec<f64>>, gain: f64) -> Self {
        let slope = dot(&point.derivatives, &problem.precondition(&point.derivatives));
        Self { scale: gain / slope, secants: VecDeque::new() }
    }

    /// Multiplies `gradient` by the estimate, using the two-loop recursion.
    fn product(&self, problem: &dyn SmoothProblem, gradient: &[f64]) -> Vec<f64> {
        let mut residual = gradient.to_vec();
        let mut alphas = Vec::new();
        for Secant { step, gradient_change, curvature } in self.secants.iter().rev() {
            let alpha = dot(step, &residual) / curvature;
            add_scaled(&mut residual, -alpha, gradient_change);
            alphas.push(alpha);
        }
        let mut product = problem.precondition(&residual);
        scale(&mut product, self.scale);
        for (Secant { step, gradient_change, curvature }, alpha) in
            self.secants.iter().zip(alphas.iter().rev())
        {
            let correction = alpha - dot(gradient_change, &product) / curvature;
            add_scaled(&mut product, correction, step);
        }
        product
    }

    /// Updates the estimate after a step between two points.
    fn update(
        &mut self,
        problem: &dyn SmoothProblem,
        from: &Point<Vec<f64>>,
        to: &Point<Vec<f64>>,
    ) {
        let step = zip(&to.parameters, &from.parameters, |to, from| to - from);
        let gradient_change = zip(&to.derivatives, &from.derivatives, |to, from| to - from);
        let curvature = dot(&step, &gradient_change);
        if curvature > 0.0 {
            self.scale = curvature / dot(&gradient_change, &problem.precondition(&gradient_change));
            if self.secants.len() == MEMORY {
                self.secants.pop_front();
            }
            self.secants.push_back(Secant { step, gradient_change, curvature });
        } else {
            // BFGS cannot use a step whose curvature is not positive. With no update, the stored
            // pairs would keep proposing the same short step, so drop them and take longer steps.
            self.secants.clear();
            self.scale *= GROW_FACTOR;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;

    struct Rosenbrock;

    impl SmoothProblem for Rosenbrock {
        fn evaluate(&self, parameters: Vec<f64>) -> Point<Vec<f64>> {
            let (x, off_parabola) = (parameters[0], parameters[1] - parameters[0].powi(2));
            let value = (1.0 - x).powi(2) + 100.0 * off_parabola.powi(2);
            let derivatives =
                vec![2.0 * (x - 1.0) - 400.0 * x * off_parabola, 200.0 * off_parabola];
            Point { parameters, value, derivatives }
        }

        fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
            gradient.to_vec()
        }
    }

    #[test]
    fn minimises_the_rosenbrock_function() {
        let never_stop = |_, _| ControlFlow::Continue(());
        let result = lbfgs(&Rosenbrock, vec![-1.2, 1.0], Stopping::new(1e-12, 100), &never_stop);
        assert_eq!(result.stop, StopReason::Converged);
        approx::assert_abs_diff_eq!(result.point.parameters[..], [1.0, 1.0], epsilon = 1e-6);
    }
}
