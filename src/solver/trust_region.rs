//! The outer loop of a trust-region method, with a Hessian that is refined on demand.

use std::cell::LazyCell;
use std::ops::ControlFlow;

use super::problem::{Point, Problem};
use super::stopping::{StopReason, Stopping};
use super::subproblem::Step;

/// Below this ratio of actual to predicted reduction, the radius shrinks.
const POOR_RATIO: f64 = 0.25;
/// Above this ratio, the radius may grow.
const GOOD_RATIO: f64 = 0.7;
/// The new radius in those two cases, in lengths of the step.
const SHRINK_FACTOR: f64 = 0.3;
const GROW_FACTOR: f64 = 2.5;
/// Each good step makes a length that failed count as this much longer.
const FORGETTING_FACTOR: f64 = 1.5;
/// A step is short if it is predicted to reduce the value by less than this share.
const SHORT_STEP: f64 = 0.01;
/// How far from 1 the reduction ratio of a short step may be before the Hessian is refined.
const RATIO_TOLERANCE: f64 = 0.4;

/// Where a descent ended.
pub(crate) struct Descent<D> {
    pub point: Point<D>,
    pub iterations: usize,
    pub stop: StopReason,
}

/// Descends from `start`. Before each iteration, `observe` sees how many are done, and the value.
pub(crate) fn minimise<P: Problem>(
    problem: &P,
    start: Point<P::Derivatives>,
    stopping: Stopping,
    mut observe: impl FnMut(usize, f64) -> ControlFlow<()>,
) -> Descent<P::Derivatives> {
    let mut point = start;
    let mut region = TrustRegion::for_gain(stopping.expected_gain * point.value);
    // The value before each iteration, and now.
    let mut values = vec![point.value];
    let stop = 'descent: loop {
        // A rejected step leaves the model as it was, unless its Hessian is to be refined.
        let refinement = region.hessian_refinement;
        let model = LazyCell::new(|| problem.quadratic_model(&point, refinement));
        let accepted = loop {
            let iterations = values.len() - 1;
            if observe(iterations, point.value).is_break() {
                break 'descent StopReason::Interrupted;
            }
            let negligible = stopping.negligible_reduction(point.value);
            if point.value <= negligible.max(stopping.target) {
                break 'descent StopReason::Converged;
            }
            let Some(model) = &*model else { break 'descent StopReason::Saturated };
            let step = model.solve(region.radius, negligible);
            if step.newton_reduction.is_some_and(|reduction| reduction <= negligible) {
                break 'descent StopReason::Converged;
            }
            // While Newton steps fit the trust region, convergence is near, however little they
            // gain.
            let is_creeping =
                step.newton_reduction.is_none() && stopping.progress_is_slow(&values, refinement);
            if is_creeping || step.is_lost_in_rounding(point.value) {
                break 'descent StopReason::Stalled;
            }
            if iterations == stopping.max_iterations {
                break 'descent StopReason::IterationLimit;
            }

            let accepted = (step.predicted_reduction > 0.0)
                .then(|| problem.evaluate(model.face.moved(&point.position, &step.change)))
                .filter(|trial| trial.value < point.value);
            let value = accepted.as_ref().map_or(point.value, |trial| trial.value);
            let reduction_ratio = if accepted.is_some() {
                (point.value - value) / step.predicted_reduction
            } else {
                0.0
            };
            region.update(&step, reduction_ratio, point.value);
            values.push(value);
            if accepted.is_some() || region.hessian_refinement != refinement {
                break accepted;
            }
        };
        drop(model);
        point = accepted.unwrap_or(point);
    };
    let iterations = values.len() - 1;
    Descent { point, iterations, stop }
}

/// How far the quadratic model is trusted, and how much work goes into its Hessian.
struct TrustRegion {
    /// In the preconditioner's norm, where a squared length has the units of the value.
    radius: f64,
    /// About the length of the last poor step.
    too_long: f64,
    hessian_refinement: u32,
}

impl TrustRegion {
    fn for_gain(gain: f64) -> Self {
        Self { radius: gain.sqrt(), too_long: f64::INFINITY, hessian_refinement: 0 }
    }

    fn update(&mut self, step: &Step, reduction_ratio: f64, value: f64) {
        if reduction_ratio < POOR_RATIO {
            self.radius = SHRINK_FACTOR * step.length;
            self.too_long = step.length;
        } else if reduction_ratio > GOOD_RATIO {
            // Growing straight back to a length that has just failed would waste every other step.
            let cautious = (step.length * self.too_long).sqrt();
            self.radius = self.radius.max(cautious.min(GROW_FACTOR * step.length));
            self.too_long *= FORGETTING_FACTOR;
        }
        // Over a short step the function is quadratic, so a miss there is the Hessian's fault.
        let is_short = step.predicted_reduction < SHORT_STEP * value;
        if is_short && (reduction_ratio - 1.0).abs() > RATIO_TOLERANCE {
            self.hessian_refinement += 1;
        }
    }
}
