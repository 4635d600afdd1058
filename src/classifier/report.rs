//! [`FitReport`]: the training errors and convergence information of a fitted model.

use super::certified_prediction::Outcome;
use crate::data::Targets;
use crate::solver::StopReason;

/// A summary of a fit. The errors are those of the final model on the training rows, with their
/// sample weights.
///
/// A fit may run several optimisations. This table says which of them `objective`, `iterations` and
/// `stop` describe.
///
/// | Model | The reported optimisation |
/// | --- | --- |
/// | Linear, piecewise-linear | The last one |
/// | Additive, by default | The convex fit, before fine-tuning on the smoothed 0-1 loss |
/// | Multiclass linear | The fine-tuning (the final weights interpolate between the convex and the fine-tuned weights) |
/// | Tree ensemble | The boosting rounds on all the training rows |
/// | One-vs-one | Over the binary models: the mean objective, the largest number of iterations, and the stop reason of any that did not converge |
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FitReport {
    /// The radius that the model was trained for.
    pub eps: f64,
    /// The bandwidth `h` of the smoothed 0-1 loss, in the units of ε.
    ///
    /// It is `None` in these cases:
    ///
    /// - Training was convex, and so had no bandwidth.
    /// - The model is additive, piecewise-linear or a tree ensemble, so its margins are not
    ///   distances from the decision boundary.
    /// - A linear model got its weights from L-BFGS, which is run on very wide tables and against
    ///   an attacker that can change only a few columns.
    /// - The model is one-vs-one, so each of its binary models has its own bandwidth.
    pub bandwidth: Option<f64>,
    /// The final value of the objective, even if a constant classifier then replaced the solution.
    pub objective: f64,
    /// The model's error without an attacker.
    pub clean_error: f64,
    /// The model's robust error (a certified upper bound) at `eps`.
    pub robust_error: f64,
    /// The number of iterations of the optimiser.
    pub iterations: usize,
    /// Why the optimiser stopped.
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
        let clean_error = targets.weighted_fraction(|row| outcomes[row] == Outcome::Misclassified);
        let robust_error = targets.weighted_fraction(|row| outcomes[row] != Outcome::Robust);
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
    pub fn from_report(
        &FitReport { bandwidth, objective, iterations, stop, .. }: &FitReport,
    ) -> Self {
        Self { bandwidth, objective, iterations, stop }
    }
}
