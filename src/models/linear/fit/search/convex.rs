//! Rough convex fits, which give the search its starts and the safeguard its reference.

use super::context::SEARCH_KINK_SMOOTHING;
use crate::estimator::Monitor;
use crate::models::linear::risk::{Derivatives, NewtonObjective, Regularisation};
use crate::numeric::order::median;
use crate::numeric::vector::{largest_magnitude, scale};
use crate::smoothing::Loss;
use crate::solver::{Point, Problem, Stopping};

/// A well smoothed hinge gives a rough solution in few iterations.
pub(super) const HINGE: Loss<'_> = Loss::Hinge { kink_smoothing: 0.5 };
/// A warm start tries this many scales, each half the last.
const SCALES_TRIED: i32 = 10;
/// The median margin at the first of them.
const LARGEST_MEDIAN_MARGIN: f64 = 16.0;

/// Adversarial training on the sample and against the attacker of `objective`.
pub(super) fn convex_fit(
    objective: &NewtonObjective<'_>,
    loss: Loss<'_>,
    ridge: f64,
    start: &[f64],
    stopping: Stopping,
    monitor: &Monitor,
) -> Point<Derivatives> {
    let convex = NewtonObjective {
        loss,
        regularisation: Regularisation::WhitenedRidge(ridge),
        kink_smoothing: SEARCH_KINK_SMOOTHING,
        ..*objective
    };
    convex.minimise(None, convex.evaluate(start.to_vec()), stopping, &|_, _| monitor.flow()).point
}

/// The multiple of `position` with the least hinge loss, which may be zero. Margins scale with the
/// position, so one pass serves every multiple.
pub(super) fn warm_start(objective: &NewtonObjective<'_>, position: &[f64]) -> Vec<f64> {
    let margins = objective.margins(position);
    let mut sizes: Vec<f64> = margins.iter().map(|margin| margin.abs()).collect();
    let largest = LARGEST_MEDIAN_MARGIN / median(&mut sizes).unwrap_or(1.0);
    let loss_at = |factor: f64| {
        let losses =
            HINGE.values(&margins.iter().map(|margin| factor * margin).collect::<Vec<_>>());
        objective.sample.targets.mean(|row| losses[row])
    };
    let factors = (0..SCALES_TRIED).map(|halvings| largest / 2_f64.powi(halvings));
    let (mut best, mut least_loss) = (0.0, loss_at(0.0));
    for factor in factors.filter(|factor| (factor * largest_magnitude(position)).is_finite()) {
        let loss = loss_at(factor);
        if loss < least_loss {
            (best, least_loss) = (factor, loss);
        }
    }
    let mut start = position.to_vec();
    scale(&mut start, best);
    start
}
