//! A trust-region method for objectives on spheres and on their faces.
//!
//! On a smooth sphere it is Absil, Baker and Gallivan's Riemannian method with truncated conjugate
//! gradients. On the ℓ1 and ℓ∞ spheres, each step is taken on one face and stops at that face's
//! walls, which makes zeros and ties exact. The problem picks the next face from its gradient.

mod face;
mod nearest;
mod step;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::ControlFlow;

pub(crate) use face::{Face, Walls};
pub(crate) use nearest::separate_from_origin;
pub(crate) use step::Quadratic;

/// The tolerance is a share of the value, or of this if the value is less. On separable rows the
/// value would otherwise be chased towards 0 for ever.
const SMALL_VALUE: f64 = 0.01;

/// Why a descent ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum StopReason {
    /// A Newton step promised to lower the objective by less than the tolerance.
    Converged,
    /// The iteration cap was reached.
    IterationLimit,
    /// The progress callback asked to stop.
    Interrupted,
    /// No step helped although the tolerance was not met, as when rounding error exceeds it.
    Stalled,
    /// No row lies near enough to the boundary to give a gradient, yet some rows are errors. The
    /// model may or may not be a good one; a wider bandwidth can tell.
    Saturated,
}

impl fmt::Display for StopReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "reached the iteration cap",
            Self::Interrupted => "interrupted",
            Self::Stalled => "stalled",
            Self::Saturated => "saturated",
        })
    }
}

/// A non-negative function to minimise.
pub(crate) trait Problem {
    /// What is kept from an evaluation to build a model there.
    type Slopes;

    /// Retracts `position` onto the feasible set and evaluates it.
    fn evaluate(&self, position: Vec<f64>) -> Point<Self::Slopes>;

    /// A second-order model at `point`, or `None` if the function is flat there. Each unit of
    /// `effort` doubles the care with which the Hessian is estimated.
    fn model<'a>(&'a self, point: &'a Point<Self::Slopes>, effort: u32) -> Option<Quadratic<'a>>;
}

pub(crate) struct Point<S> {
    pub position: Vec<f64>,
    pub value: f64,
    pub slopes: S,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stopping {
    /// The promised decrease, as a share of the value, below which a point counts as a minimum.
    pub tolerance: f64,
    pub iterations: usize,
}

pub(crate) struct Descent<S> {
    pub point: Point<S>,
    pub iterations: usize,
    pub stop: StopReason,
}

/// Descends from `start`. `observe` sees the count of iterations and the value before each one.
pub(crate) fn minimise<P: Problem>(
    problem: &P,
    start: Point<P::Slopes>,
    stopping: Stopping,
    mut observe: impl FnMut(usize, f64) -> ControlFlow<()>,
) -> Descent<P::Slopes> {
    let mut point = start;
    let mut radius = point.value.sqrt();
    let (mut iterations, mut effort) = (0, 0);
    let stop = loop {
        if observe(iterations, point.value).is_break() {
            break StopReason::Interrupted;
        }
        let negligible = stopping.tolerance * point.value.max(SMALL_VALUE);
        if point.value <= negligible {
            break StopReason::Converged;
        }
        let Some(model) = problem.model(&point, effort) else { break StopReason::Saturated };
        let step = model.step(radius, negligible);
        if step.promise.is_some_and(|promise| promise <= negligible) {
            break StopReason::Converged;
        }
        if step.length.is_nan() || step.length.powi(2) <= f64::EPSILON * point.value {
            break StopReason::Stalled;
        }
        if iterations == stopping.iterations {
            break StopReason::IterationLimit;
        }
        iterations += 1;

        let position = model.face.moved(&point.position, &step.change);
        drop(model);
        let trial = (step.decrease > 0.0)
            .then(|| problem.evaluate(position))
            .filter(|trial| trial.value < point.value);
        let agreement =
            trial.as_ref().map_or(0.0, |trial| (point.value - trial.value) / step.decrease);
        if agreement < 0.25 {
            radius = 0.3 * step.length;
        } else if agreement > 0.7 {
            radius = radius.max(2.5 * step.length);
        }
        // Over a short step the function is quadratic, so a miss there is the Hessian's fault.
        if (agreement - 1.0).abs() > 0.4 && step.decrease < 0.01 * point.value {
            effort += 1;
        }
        point = trial.unwrap_or(point);
    };
    Descent { point, iterations, stop }
}

/// An observer that never interrupts.
pub(crate) fn unobserved(_: usize, _: f64) -> ControlFlow<()> {
    ControlFlow::Continue(())
}
