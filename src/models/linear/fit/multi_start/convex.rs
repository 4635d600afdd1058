//! Low-accuracy convex adversarial training. These fits are starting points for multi-start
//! optimisation, and the baseline that the `safeguard` module compares the final model with.

use super::context::COARSE_KINK_SMOOTHING;
use crate::estimator::Monitor;
use crate::models::linear::risk::{MeanLossDerivatives, NewtonObjective, Regularisation};
use crate::numeric::order::median;
use crate::numeric::vector::{largest_magnitude, scale};
use crate::smoothing::Loss;
use crate::solver::{Point, Problem, Stopping};

/// A heavily smoothed hinge loss, which gives an approximate solution in few iterations.
pub(super) const HINGE: Loss<'_> = Loss::Hinge { kink_smoothing: 0.5 };
/// The number of scale factors that `best_rescaling` tries, each half the previous one.
const SCALES_TRIED: i32 = 10;
/// The largest scale factor is the one that makes the median absolute margin equal to this value.
const LARGEST_MEDIAN_MARGIN: f64 = 16.0;

/// Minimises a convex `loss` with L2 regularisation, on the sample and against the attacker of
/// `objective`.
pub(super) fn convex_fit(
    objective: &NewtonObjective<'_>,
    loss: Loss<'_>,
    l2: f64,
    start: &[f64],
    stopping: Stopping,
    monitor: &Monitor,
) -> Point<MeanLossDerivatives> {
    let convex = NewtonObjective {
        loss,
        regularisation: Regularisation::WhitenedL2(l2),
        kink_smoothing: COARSE_KINK_SMOOTHING,
        ..*objective
    };
    let target_fpr = None;
    convex
        .minimise(target_fpr, convex.evaluate(start.to_vec()), stopping, &|_, _| {
            monitor.control_flow()
        })
        .point
}

/// Returns the multiple of `parameters`, possibly zero, with the lowest hinge loss, as a warm start
/// for [`convex_fit`]. Margins are proportional to the parameters, so one pass over the rows is
/// enough for all multiples.
pub(super) fn best_rescaling(objective: &NewtonObjective<'_>, parameters: &[f64]) -> Vec<f64> {
    let margins = objective.margins(parameters);
    let mut magnitudes: Vec<f64> = margins.iter().map(|margin| margin.abs()).collect();
    let largest_factor = LARGEST_MEDIAN_MARGIN / median(&mut magnitudes).unwrap_or(1.0);
    let loss_at = |factor: f64| {
        let losses =
            HINGE.values(&margins.iter().map(|margin| factor * margin).collect::<Vec<_>>());
        objective.sample.targets.mean(|row| losses[row])
    };
    let factors = (0..SCALES_TRIED).map(|halvings| largest_factor / 2_f64.powi(halvings));
    let (mut best_factor, mut min_loss) = (0.0, loss_at(0.0));
    for factor in factors.filter(|factor| (factor * largest_magnitude(parameters)).is_finite()) {
        let loss = loss_at(factor);
        if loss < min_loss {
            (best_factor, min_loss) = (factor, loss);
        }
    }
    let mut start = parameters.to_vec();
    scale(&mut start, best_factor);
    start
}
