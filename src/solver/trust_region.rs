//! The outer loop of a trust-region method, with a Hessian that is refined on demand.

use std::cell::LazyCell;

use super::problem::{Point, Problem};
use super::stopping::{Observer, StopReason, Stopping};
use super::subproblem::Update;

/// Below this ratio of actual to predicted reduction, the region shrinks.
const POOR_RATIO: f64 = 0.25;
/// Above this ratio, the region may grow.
const GOOD_RATIO: f64 = 0.7;
/// The region's new `max_length` in those two cases, as a multiple of the update's length.
const SHRINK_FACTOR: f64 = 0.3;
const GROW_FACTOR: f64 = 2.5;
/// Each good update makes a length that failed count as this much longer.
const FORGETTING_FACTOR: f64 = 1.5;
/// An update is short if it is predicted to reduce the value by less than this share.
const SHORT_UPDATE: f64 = 0.01;
/// How far from 1 the reduction ratio of a short update may be before the Hessian is refined.
const RATIO_TOLERANCE: f64 = 0.4;

/// Where a descent ended.
pub(crate) struct Descent<D> {
    pub point: Point<D>,
    pub iterations: usize,
    pub stop: StopReason,
}

/// Descends from `start`.
pub(crate) fn minimise<P: Problem>(
    problem: &P,
    start: Point<P::Derivatives>,
    stopping: Stopping,
    observe: Observer<'_>,
) -> Descent<P::Derivatives> {
    let mut point = start;
    let mut region = TrustRegion::for_gain(stopping.expected_gain * point.value);
    // The value before each iteration, and now.
    let mut values = vec![point.value];
    let stop = 'descent: loop {
        // A rejected update leaves the model as it was, unless its Hessian is to be refined.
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
            let update = model.solve(region.max_length, negligible);
            if update.newton_reduction.is_some_and(|reduction| reduction <= negligible) {
                break 'descent StopReason::Converged;
            }
            // While Newton updates fit the trust region, convergence is near, however little they
            // gain.
            let is_creeping =
                update.newton_reduction.is_none() && stopping.progress_is_slow(&values, refinement);
            if is_creeping || update.is_lost_in_rounding(point.value) {
                break 'descent StopReason::Stalled;
            }
            if iterations == stopping.max_iterations {
                break 'descent StopReason::IterationLimit;
            }

            let accepted = (update.predicted_reduction > 0.0)
                .then(|| problem.evaluate(model.face.moved(&point.position, &update.change)))
                .filter(|trial| trial.value < point.value);
            let value = accepted.as_ref().map_or(point.value, |trial| trial.value);
            let reduction_ratio = if accepted.is_some() {
                (point.value - value) / update.predicted_reduction
            } else {
                0.0
            };
            region.learn(&update, reduction_ratio, point.value);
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
    max_length: f64,
    /// About the length of the last poor update.
    too_long: f64,
    hessian_refinement: u32,
}

impl TrustRegion {
    fn for_gain(gain: f64) -> Self {
        Self { max_length: gain.sqrt(), too_long: f64::INFINITY, hessian_refinement: 0 }
    }

    fn learn(&mut self, update: &Update, reduction_ratio: f64, value: f64) {
        if reduction_ratio < POOR_RATIO {
            self.max_length = SHRINK_FACTOR * update.length;
            self.too_long = update.length;
        } else if reduction_ratio > GOOD_RATIO {
            // Growing straight back to a length that has just failed would waste every other
            // update.
            let cautious = (update.length * self.too_long).sqrt();
            self.max_length = self.max_length.max(cautious.min(GROW_FACTOR * update.length));
            self.too_long *= FORGETTING_FACTOR;
        }
        // Over a short update the function is quadratic, so a miss there is the Hessian's fault.
        let is_short = update.predicted_reduction < SHORT_UPDATE * value;
        if is_short && (reduction_ratio - 1.0).abs() > RATIO_TOLERANCE {
            self.hessian_refinement += 1;
        }
    }
}
