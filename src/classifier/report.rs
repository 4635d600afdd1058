//! How a fit went.

use super::verdict::Outcome;
use crate::data::Targets;
use crate::error::{Result, check};
use crate::solver::StopReason;

/// Keeps rounding error in the sums of weights from deciding a tie.
const TIE_TOLERANCE: f64 = 1e-12;

/// How a fit went. Its errors are the final model's, on the training rows with their weights.
///
/// For a default additive fit, "the last descent" is the convex one, before the finish. For a
/// multiclass head it is the finish, although the model is a blend of both.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FitReport {
    /// The radius that the model was trained for.
    pub eps: f64,
    /// The bandwidth `h`, in the units of ε. `None` for convex training, which has none, and where
    /// margins are not distances: in an additive fit, and in a linear one against edits or on a
    /// very wide table.
    pub bandwidth: Option<f64>,
    /// The objective where the last descent ended, even if a constant classifier then replaced that
    /// point.
    pub objective: f64,
    /// The model's error without an attacker.
    pub clean_error: f64,
    /// The model's certified error at `eps`.
    pub robust_error: f64,
    /// The iterations of the last descent, which uses all rows.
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
        errors: TrainingErrors,
        constant: bool,
    ) -> Self {
        let Convergence { bandwidth, objective, iterations, stop } = convergence;
        let TrainingErrors { clean: clean_error, robust: robust_error } = errors;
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
    pub fn check_finite(&self) -> Result<()> {
        let figures = [self.objective, self.bandwidth.unwrap_or(0.0)];
        check::no_overflow("the objective or the bandwidth", &figures)
    }
}

/// The weight of the training rows on which a model errs.
#[derive(Clone, Copy)]
pub(crate) struct TrainingErrors {
    pub clean: f64,
    pub robust: f64,
}

impl TrainingErrors {
    pub fn of(outcomes: &[Outcome], targets: &Targets) -> Self {
        Self {
            clean: targets.share(|row| outcomes[row] == Outcome::Misclassified),
            robust: targets.share(|row| outcomes[row] != Outcome::Robust),
        }
    }

    /// The errors of always predicting the majority class, if those are no more than these.
    pub fn matched_by_constant(self, targets: &Targets) -> Option<Self> {
        let majority = targets.majority();
        let others = (0..targets.n_classes()).filter(|&class| class != majority);
        let error: f64 = others.map(|class| targets.class_shares[class]).sum();
        (error <= self.robust * (1.0 + TIE_TOLERANCE))
            .then_some(Self { clean: error, robust: error })
    }
}
