//! Rough convex fits, which give the search its starts and the safeguard its reference.

use super::context::SEARCH_KINK_SMOOTHING;
use crate::estimator::Monitor;
use crate::linear::risk::{Derivatives, NewtonObjective, Regularisation};
use crate::smoothing::Loss;
use crate::solver::{Point, Problem, Stopping, minimise};

/// A well smoothed hinge gives a rough solution in few iterations.
const LOSS: Loss<'_> = Loss::Hinge { kink_smoothing: 0.5 };

/// Adversarial training with the hinge, on the sample and against the attacker of `objective`.
pub(super) fn hinge_fit(
    objective: &NewtonObjective<'_>,
    ridge: f64,
    start: &[f64],
    stopping: Stopping,
    monitor: &Monitor,
) -> Point<Derivatives> {
    let convex = NewtonObjective {
        loss: LOSS,
        regularisation: Regularisation::WhitenedRidge(ridge),
        kink_smoothing: SEARCH_KINK_SMOOTHING,
        ..*objective
    };
    minimise(&convex, convex.evaluate(start.to_vec()), stopping, &|_, _| monitor.flow()).point
}
