//! Limited-memory BFGS, for smooth problems with so many variables that a Newton update costs too
//! much.

use std::collections::VecDeque;

use super::problem::Point;
use super::stopping::{Observer, StopReason, Stopping};
use super::trust_region::Descent;
use crate::numeric::vector::{add_scaled, dot, scale, zip};

/// The number of past updates that shape the next.
const MEMORY: usize = 6;
/// A descent has converged once this many iterations together gain less than the tolerance.
const PATIENCE: usize = 4;
/// Armijo's condition: an update must gain this share of what its slope predicts.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MAX_BACKTRACKS: usize = 30;
/// Each backtrack keeps between these shares of the update.
const LEAST_KEPT: f64 = 0.1;
const MOST_KEPT: f64 = 0.5;
/// The factor by which updates grow while the function curves downwards.
const GROW_FACTOR: f64 = 2.0;

/// A non-negative function with a gradient.
pub(crate) trait SmoothProblem {
    /// The point's derivatives are its gradient.
    fn evaluate(&self, position: Vec<f64>) -> Point<Vec<f64>>;

    /// Multiplies by an estimate of the inverse Hessian, on any scale.
    fn precondition(&self, gradient: &[f64]) -> Vec<f64>;

    /// Keeps a move against `ascent` from leaving any bounds on which the `point` lies.
    fn confine(&self, _point: &Point<Vec<f64>>, _ascent: &mut [f64]) {}
}

/// Descends from `start`.
pub(crate) fn lbfgs(
    problem: &dyn SmoothProblem,
    start: Vec<f64>,
    stopping: Stopping,
    observe: Observer<'_>,
) -> Descent<Vec<f64>> {
    let mut point = problem.evaluate(start);
    let mut inverse_hessian =
        InverseHessian::for_gain(problem, &point, stopping.expected_gain * point.value);
    // The value before each iteration, and now.
    let mut values = vec![point.value];
    let stop = loop {
        let iterations = values.len() - 1;
        if observe(iterations, point.value).is_break() {
            break StopReason::Interrupted;
        }
        let negligible = stopping.negligible_reduction(point.value);
        let recent_gain =
            iterations.checked_sub(PATIENCE).map(|earlier| values[earlier] - point.value);
        if recent_gain.is_some_and(|gain| gain <= negligible) {
            break StopReason::Converged;
        }
        if iterations == stopping.max_iterations {
            break StopReason::IterationLimit;
        }
        let mut ascent = inverse_hessian.product(problem, &point.derivatives);
        problem.confine(&point, &mut ascent);
        let Some(next) = line_search(problem, &point, &ascent) else {
            break if point.value <= negligible {
                StopReason::Converged
            } else {
                StopReason::Stalled
            };
        };
        inverse_hessian.learn(problem, &point, &next);
        values.push(next.value);
        point = next;
    };
    Descent { point, iterations: values.len() - 1, stop }
}

/// Moves against `ascent`, and backtracks by quadratic interpolation.
fn line_search(
    problem: &dyn SmoothProblem,
    from: &Point<Vec<f64>>,
    ascent: &[f64],
) -> Option<Point<Vec<f64>>> {
    let slope = dot(&from.derivatives, ascent);
    let mut length = 1.0;
    for _ in 0..MAX_BACKTRACKS {
        let predicted = length * slope;
        if !predicted.is_finite() || predicted <= f64::EPSILON * from.value {
            break;
        }
        let trial =
            problem.evaluate(zip(&from.position, ascent, |from, ascent| from - length * ascent));
        let actual = from.value - trial.value;
        if actual >= SUFFICIENT_DECREASE * predicted {
            return Some(trial);
        }
        let at_minimum = 0.5 * predicted / (predicted - actual);
        length *=
            if at_minimum.is_nan() { LEAST_KEPT } else { at_minimum.clamp(LEAST_KEPT, MOST_KEPT) };
    }
    None
}

/// The preconditioner times `scale`, corrected to agree with the last few updates.
struct InverseHessian {
    scale: f64,
    secants: VecDeque<Secant>,
}

/// An update, with the change that it made to the gradient and the product of the two.
struct Secant {
    update: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

impl InverseHessian {
    /// The estimate whose first update has a slope of `gain`.
    fn for_gain(problem: &dyn SmoothProblem, point: &Point<Vec<f64>>, gain: f64) -> Self {
        let slope = dot(&point.derivatives, &problem.precondition(&point.derivatives));
        Self { scale: gain / slope, secants: VecDeque::new() }
    }

    /// Nocedal's two-loop recursion.
    fn product(&self, problem: &dyn SmoothProblem, gradient: &[f64]) -> Vec<f64> {
        let mut residual = gradient.to_vec();
        let mut shares = Vec::new();
        for Secant { update, change, curvature } in self.secants.iter().rev() {
            let share = dot(update, &residual) / curvature;
            add_scaled(&mut residual, -share, change);
            shares.push(share);
        }
        let mut product = problem.precondition(&residual);
        scale(&mut product, self.scale);
        for (Secant { update, change, curvature }, share) in
            self.secants.iter().zip(shares.iter().rev())
        {
            let correction = share - dot(change, &product) / curvature;
            add_scaled(&mut product, correction, update);
        }
        product
    }

    fn learn(&mut self, problem: &dyn SmoothProblem, from: &Point<Vec<f64>>, to: &Point<Vec<f64>>) {
        let update = zip(&to.position, &from.position, |to, from| to - from);
        let change = zip(&to.derivatives, &from.derivatives, |to, from| to - from);
        let curvature = dot(&update, &change);
        if curvature > 0.0 {
            self.scale = curvature / dot(&change, &problem.precondition(&change));
            if self.secants.len() == MEMORY {
                self.secants.pop_front();
            }
            self.secants.push_back(Secant { update, change, curvature });
        } else {
            // The stored history would keep proposing the same short update.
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
        fn evaluate(&self, position: Vec<f64>) -> Point<Vec<f64>> {
            let (x, off_parabola) = (position[0], position[1] - position[0].powi(2));
            let value = (1.0 - x).powi(2) + 100.0 * off_parabola.powi(2);
            let derivatives =
                vec![2.0 * (x - 1.0) - 400.0 * x * off_parabola, 200.0 * off_parabola];
            Point { position, value, derivatives }
        }

        fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
            gradient.to_vec()
        }
    }

    #[test]
    fn it_follows_a_curved_valley_to_its_minimum() {
        let go_on = |_, _| ControlFlow::Continue(());
        let descent = lbfgs(&Rosenbrock, vec![-1.2, 1.0], Stopping::new(1e-12, 100), &go_on);
        assert_eq!(descent.stop, StopReason::Converged);
        approx::assert_abs_diff_eq!(descent.point.position[..], [1.0, 1.0], epsilon = 1e-6);
    }
}
