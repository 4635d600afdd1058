//! The outer loop of a trust-region method, with a Hessian that is refined on demand.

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
    let mut region = TrustRegion::around(point.value);
    let mut iterations = 0;
    let stop = loop {
        if observe(iterations, point.value).is_break() {
            break StopReason::Interrupted;
        }
        let negligible = stopping.negligible_reduction(point.value);
        if point.value <= negligible {
            break StopReason::Converged;
        }
        let Some(model) = problem.quadratic_model(&point, region.hessian_refinement) else {
            break StopReason::Saturated;
        };
        let step = model.solve(region.radius, negligible);
        if step.newton_reduction.is_some_and(|reduction| reduction <= negligible) {
            break StopReason::Converged;
        }
        if step.is_lost_in_rounding(point.value) {
            break StopReason::Stalled;
        }
        if iterations == stopping.max_iterations {
            break StopReason::IterationLimit;
        }
        iterations += 1;

        let position = model.face.moved(&point.position, &step.change);
        drop(model);
        let accepted = (step.predicted_reduction > 0.0)
            .then(|| problem.evaluate(position))
            .filter(|trial| trial.value < point.value);
        let reduction_ratio = match &accepted {
            Some(trial) => (point.value - trial.value) / step.predicted_reduction,
            None => 0.0,
        };
        region.update(&step, reduction_ratio, point.value);
        point = accepted.unwrap_or(point);
    };
    Descent { point, iterations, stop }
}

/// How far the quadratic model is trusted, and how much work goes into its Hessian.
struct TrustRegion {
    /// In the preconditioner's norm, where a squared length has the units of the value.
    radius: f64,
    hessian_refinement: u32,
}

impl TrustRegion {
    /// The function is not negative, so no step can gain more than `value`.
    fn around(value: f64) -> Self {
        Self { radius: value.sqrt(), hessian_refinement: 0 }
    }

    fn update(&mut self, step: &Step, reduction_ratio: f64, value: f64) {
        if reduction_ratio < POOR_RATIO {
            self.radius = SHRINK_FACTOR * step.length;
        } else if reduction_ratio > GOOD_RATIO {
            self.radius = self.radius.max(GROW_FACTOR * step.length);
        }
        // Over a short step the function is quadratic, so a miss there is the Hessian's fault.
        let is_short = step.predicted_reduction < SHORT_STEP * value;
        if is_short && (reduction_ratio - 1.0).abs() > RATIO_TOLERANCE {
            self.hessian_refinement += 1;
        }
    }
}
