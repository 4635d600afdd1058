//! Judging positions by the true count of errors, which no descent can minimise.

use super::progress::Monitor;
use crate::classifier::Convergence;
use crate::data::Targets;
use crate::solver::Descent;

/// Keeps rounding error in the sums of weights from deciding a tie.
const TIE_TOLERANCE: f64 = 1e-12;

/// Whether a row with this margin under attack is not robust. A NaN comes from overflow.
#[inline(always)]
pub(crate) fn is_error(margin: f64) -> bool {
    margin <= 0.0 || margin.is_nan()
}

/// The weight of the rows that are not robust.
pub(crate) fn error_of(margins: &[f64], targets: &Targets) -> f64 {
    targets.share(|row| is_error(margins[row]))
}

pub(crate) fn is_less_error(error: f64, other: f64) -> bool {
    error * (1.0 + TIE_TOLERANCE) < other
}

/// A solver's variables, with how they were found.
#[derive(Clone)]
pub(crate) struct Minimiser {
    pub position: Vec<f64>,
    pub convergence: Convergence,
}

impl Minimiser {
    /// `bandwidth` is the one to report, in the units of ε.
    pub fn new<D>(descent: Descent<D>, bandwidth: Option<f64>) -> Self {
        let Descent { point, iterations, stop } = descent;
        let convergence = Convergence { bandwidth, objective: point.value, iterations, stop };
        Self { position: point.position, convergence }
    }
}

/// A minimiser with the margins and the error of the training rows.
pub(crate) struct Candidate {
    pub minimiser: Minimiser,
    pub margins: Vec<f64>,
    pub error: f64,
}

/// The one with the least `error` among `first` and the `proposals`, or the earliest of several.
///
/// No more proposals are drawn once the error is low `enough`, or the fit is interrupted. So they
/// should be lazy.
pub(crate) fn keep_best<T>(
    first: T,
    proposals: impl IntoIterator<Item = T>,
    error: impl Fn(&T) -> f64,
    enough: f64,
    monitor: &Monitor,
) -> T {
    let mut proposals = proposals.into_iter();
    let (mut least_error, mut best) = (error(&first), first);
    while least_error > enough
        && !monitor.is_interrupted()
        && let Some(proposal) = proposals.next()
    {
        let own_error = error(&proposal);
        if own_error < least_error {
            (least_error, best) = (own_error, proposal);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earliest_best_is_kept_and_nothing_is_drawn_after_enough() {
        let best = |errors: &[f64], enough: f64| {
            let mut places = 1..errors.len();
            let monitor = Monitor::new(None);
            (keep_best(0, &mut places, |&place| errors[place], enough, &monitor), places.len())
        };
        assert_eq!(best(&[0.3, 0.4, 0.2, f64::NAN, 0.2], 0.0), (2, 0));
        assert_eq!(best(&[0.3, 0.2, 0.1], 0.2), (1, 1));
        assert_eq!(best(&[0.0, 0.2], 0.0), (0, 1));
    }
}
