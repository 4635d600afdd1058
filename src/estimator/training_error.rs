//! Comparing fitted parameters by their robust error on the training rows.
//!
//! Solvers minimise smooth surrogate losses, because the 0-1 loss has no useful gradient. When a
//! fit has several results to choose from, it compares their actual 0-1 loss with the helpers here.

use super::progress::Monitor;
use crate::classifier::Convergence;
use crate::data::Targets;
use crate::solver::SolverResult;

/// The relative difference below which two errors are tied, so that rounding in sums of sample
/// weights cannot decide between them.
const TIE_TOLERANCE: f64 = 1e-12;

/// Whether a row counts as a robust error, given its `margin` under attack. A NaN, which comes from
/// overflow, counts as an error.
#[inline(always)]
pub(crate) fn is_error(margin: f64) -> bool {
    margin <= 0.0 || margin.is_nan()
}

/// Returns the weighted fraction of rows that are not robust, given their `margins` under attack.
pub(crate) fn error_from_margins(margins: &[f64], targets: &Targets) -> f64 {
    targets.weighted_fraction(|row| is_error(margins[row]))
}

/// Whether `error` is lower than `other` by more than rounding error.
pub(crate) fn is_lower_error(error: f64, other: f64) -> bool {
    error * (1.0 + TIE_TOLERANCE) < other
}

/// The parameters that a solver found, with its convergence diagnostics.
#[derive(Clone)]
pub(crate) struct FittedParameters {
    pub parameters: Vec<f64>,
    pub convergence: Convergence,
}

impl FittedParameters {
    /// Wraps a solver's result. `bandwidth` is the width of the smoothed 0-1 loss, in the units of
    /// the attack radius ε, or `None` for another loss. It is used only in the fit report.
    pub fn new<D>(result: SolverResult<D>, bandwidth: Option<f64>) -> Self {
        let SolverResult { point, iterations, stop } = result;
        let convergence = Convergence { bandwidth, objective: point.value, iterations, stop };
        Self { parameters: point.parameters, convergence }
    }
}

/// Fitted parameters, with the training rows' margins under attack and the resulting error.
pub(crate) struct EvaluatedFit {
    pub fitted: FittedParameters,
    pub margins: Vec<f64>,
    pub error: f64,
}

/// Returns the item with the lowest `error` among `first` and the `proposals`. Ties go to the
/// earliest.
///
/// Stops consuming `proposals` once the error is at most `target_error` or the fit is interrupted,
/// so pass a lazy iterator to avoid needless training.
pub(crate) fn keep_best<T>(
    first: T,
    proposals: impl IntoIterator<Item = T>,
    error: impl Fn(&T) -> f64,
    target_error: f64,
    monitor: &Monitor,
) -> T {
    let mut proposals = proposals.into_iter();
    let (mut best_error, mut best) = (error(&first), first);
    while best_error > target_error
        && !monitor.is_interrupted()
        && let Some(proposal) = proposals.next()
    {
        let proposal_error = error(&proposal);
        if proposal_error < best_error {
            (best_error, best) = (proposal_error, proposal);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keep_best_prefers_the_earliest_and_stops_at_the_target_error() {
        // Returns the index of the best item, and the number of proposals that were not consumed.
        let best = |errors: &[f64], target_error: f64| {
            let mut indices = 1..errors.len();
            let monitor = Monitor::new(None);
            (
                keep_best(0, &mut indices, |&index| errors[index], target_error, &monitor),
                indices.len(),
            )
        };
        assert_eq!(best(&[0.3, 0.4, 0.2, f64::NAN, 0.2], 0.0), (2, 0));
        assert_eq!(best(&[0.3, 0.2, 0.1], 0.2), (1, 1));
        assert_eq!(best(&[0.0, 0.2], 0.0), (0, 1));
    }
}
