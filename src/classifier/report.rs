//! How a fit went.

use super::verdict::Outcome;
use crate::data::Targets;
use crate::solver::StopReason;

/// How a fit went. Its errors are the final model's, on the training rows with their weights.
///
/// For a default additive fit, "the last descent" is the convex one, before the finish. For a
/// multiclass head it is the finish, although the model is a blend of both. For rules it is the
/// rounds on all rows. A pairwise model has its pairs' mean objective, the iterations of the
/// slowest, and the stop of any that did not converge.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FitReport {
    /// The radius that the model was trained for.
    pub eps: f64,
    /// The bandwidth `h`, in the units of ε. `None` for convex training, which has none, and where
    /// margins are not distances: in a fit of steps, rules or several pieces, and in a linear one
    /// against edits or on a very wide table, unless the result is the search's. Each pair of a
    /// pairwise model has its own.
    pub bandwidth: Option<f64>,
    /// The objective where the last descent ended, even if a constant classifier then replaced that
    /// point.
    pub objective: f64,
    /// The model's error without an attacker.
    pub clean_error: f64,
    /// The model's certified error at `eps`.
    pub robust_error: f64,
    /// The iterations of the last descent.
    pub iterations: usize,
    /// Why that descent ended.
    pub stop: StopReason,
    /// Whether the model gives every row the same label, because nothing better was found.
    pub constant: bool,
}

impl FitReport {
    pub(crate) fn new(
        eps: f64,
        convergence: Convergence,
        outcomes: &[Outcome],
        targets: &Targets,
        constant: bool,
    ) -> Self {
        let Convergence { bandwidth, objective, iterations, stop } = convergence;
        let clean_error = targets.share(|row| outcomes[row] == Outcome::Misclassified);
        let robust_error = targets.share(|row| outcomes[row] != Outcome::Robust);
        Self { eps, bandwidth, objective, clean_error, robust_error, iterations, stop, constant }
    }
}

/// The optimiser's part of a [`FitReport`].
#[derive(Clone, Copy)]
pub(crate) struct Convergence {
    pub bandwidth: Option<f64>,
    pub objective: f64,
    pub iterations: usize,
    pub stop: StopReason,
}

impl Convergence {
    pub fn of(&FitReport { bandwidth, objective, iterations, stop, .. }: &FitReport) -> Self {
        Self { bandwidth, objective, iterations, stop }
    }
}
