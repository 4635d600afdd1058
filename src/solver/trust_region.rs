//! The outer loop of the trust-region Newton method (Nocedal and Wright, *Numerical Optimization*,
//! chapter 4).
//!
//! It differs from the textbook method in two ways. The Hessian may be an estimate, which is
//! refined when it predicts short steps badly. And the trust region regrows cautiously after a poor
//! step.

use std::cell::LazyCell;

use super::problem::{Point, Problem};
use super::stopping::{Observer, StopReason, Stopping};
use super::subproblem::ProposedStep;

/// The trust region shrinks if the ratio of actual to predicted reduction is below this.
const POOR_RATIO: f64 = 0.25;
/// The trust region may grow if the ratio of actual to predicted reduction is above this.
const GOOD_RATIO: f64 = 0.7;
/// The new radius after a poor step, as a multiple of the step's length.
const SHRINK_FACTOR: f64 = 0.3;
/// The largest new radius after a good step, as a multiple of the step's length.
const GROW_FACTOR: f64 = 2.5;
/// The length of the last poor step limits the trust region's growth. Each good step multiplies
/// that remembered length by this factor, so the limit fades.
const FORGETTING_FACTOR: f64 = 1.5;
/// A step is short if it is predicted to reduce the objective by less than this fraction.
const SHORT_STEP_REDUCTION: f64 = 0.01;
/// The Hessian is refined if a short step's reduction ratio differs from 1 by more than this.
const RATIO_TOLERANCE: f64 = 0.4;

/// The final point of a solver, with the number of iterations and the reason for stopping.
pub(crate) struct SolverResult<D> {
    pub point: Point<D>,
    pub iterations: usize,
    pub stop: StopReason,
}

/// Minimises `problem` from `start`. `observe` is called before each iteration, and can interrupt
/// the solver.
pub(crate) fn minimise<P: Problem>(
    problem: &P,
    start: Point<P::Derivatives>,
    stopping: Stopping,
    observe: Observer<'_>,
) -> SolverResult<P::Derivatives> {
    let mut point = start;
    let mut region = TrustRegion::for_gain(stopping.expected_gain * point.value);
    // The initial value, followed by the value after each iteration.
    let mut history = vec![point.value];
    let stop = 'outer: loop {
        // The quadratic model is reused after a rejected step, unless its Hessian is to be refined.
        let refinement = region.hessian_refinement;
        let model = LazyCell::new(|| problem.quadratic_model(&point, refinement));
        let accepted = loop {
            let iterations = history.len() - 1;
            if observe(iterations, point.value).is_break() {
                break 'outer StopReason::Interrupted;
            }
            let negligible = stopping.negligible_reduction(point.value);
            if point.value <= negligible.max(stopping.target) {
                break 'outer StopReason::Converged;
            }
            // There is no model if the objective is flat at this point.
            let Some(model) = &*model else { break 'outer StopReason::Saturated };
            let proposal = model.solve(region.radius, negligible);
            if proposal.newton_reduction.is_some_and(|reduction| reduction <= negligible) {
                break 'outer StopReason::Converged;
            }
            // Give up on slow progress only while the Newton step is not within the trust region.
            // Once it is, convergence is near.
            let found_newton_step = proposal.newton_reduction.is_some();
            let is_slow = !found_newton_step && stopping.progress_is_slow(&history, refinement);
            if is_slow || proposal.is_lost_in_rounding(point.value) {
                break 'outer StopReason::Stalled;
            }
            if iterations == stopping.max_iterations {
                break 'outer StopReason::IterationLimit;
            }

            let accepted = (proposal.predicted_reduction > 0.0)
                .then(|| problem.evaluate(model.face.apply_step(&point.parameters, &proposal.step)))
                .filter(|trial| trial.value < point.value);
            let value = accepted.as_ref().map_or(point.value, |trial| trial.value);
            let reduction_ratio = if accepted.is_some() {
                (point.value - value) / proposal.predicted_reduction
            } else {
                0.0
            };
            region.update(&proposal, reduction_ratio, point.value);
            history.push(value);
            if accepted.is_some() || region.hessian_refinement != refinement {
                break accepted;
            }
        };
        drop(model);
        point = accepted.unwrap_or(point);
    };
    let iterations = history.len() - 1;
    SolverResult { point, iterations, stop }
}

/// How far the quadratic model is trusted, and how much work goes into its Hessian.
struct TrustRegion {
    /// The radius in the preconditioner's norm, in which a squared length has the units of the
    /// objective.
    radius: f64,
    /// The length of the last poor step, increased after each good step.
    failed_length: f64,
    /// The number of times that the work spent on estimating the Hessian has been doubled.
    hessian_refinement: u32,
}

impl TrustRegion {
    /// Returns an initial trust region in which a step can reduce the objective by about `gain`.
    fn for_gain(gain: f64) -> Self {
        Self { radius: gain.sqrt(), failed_length: f64::INFINITY, hessian_refinement: 0 }
    }

    /// Adjusts the radius and the Hessian's refinement after a step. `reduction_ratio` is the
    /// actual reduction divided by the predicted one, and `value` is the objective before the step.
    fn update(&mut self, proposal: &ProposedStep, reduction_ratio: f64, value: f64) {
        if reduction_ratio < POOR_RATIO {
            self.radius = SHRINK_FACTOR * proposal.length;
            self.failed_length = proposal.length;
        } else if reduction_ratio > GOOD_RATIO {
            // Growing straight back to a length that has just failed would waste every other step.
            // So grow at most to the geometric mean of this length and the failed one.
            let cautious = (proposal.length * self.failed_length).sqrt();
            self.radius = self.radius.max(cautious.min(GROW_FACTOR * proposal.length));
            self.failed_length *= FORGETTING_FACTOR;
        }
        // Over a short step the function is nearly quadratic, so a poor prediction means that the
        // Hessian is inaccurate.
        let is_short = proposal.predicted_reduction < SHORT_STEP_REDUCTION * value;
        if is_short && (reduction_ratio - 1.0).abs() > RATIO_TOLERANCE {
            self.hessian_refinement += 1;
        }
    }
}
