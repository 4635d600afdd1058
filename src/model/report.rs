use crate::solver::StopReason;

/// How a fit went. Its errors are on the training rows, with their weights.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FitReport {
    /// The radius that the model was trained for.
    pub eps: f64,
    /// The bandwidth `h`, in the units of ε. `None` for convex training, which has none.
    pub bandwidth: Option<f64>,
    /// The objective where the last descent ended, even if a constant classifier then replaced that
    /// point.
    pub objective: f64,
    /// The model's error without an attacker.
    pub clean_error: f64,
    /// The model's certified error at `eps`.
    pub robust_error: f64,
    /// The trust-region iterations of the last descent, which uses all rows.
    pub iterations: usize,
    /// Why that descent ended.
    pub stop: StopReason,
    /// Whether the model gives every row the same label, because nothing better was found.
    pub constant: bool,
}
