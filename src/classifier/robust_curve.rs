//! Robust error against ε.

use super::verdict::Verdict;
use crate::data::ClassIndex;
use crate::error::{Result, check};
use crate::numeric::order::sort_values;

/// Robust error as a function of ε: a staircase that rises at each row's certified radius.
#[derive(Clone, Debug, PartialEq)]
pub struct RobustCurve {
    /// The ε from which each row is an error, in increasing order.
    breaks: Vec<f64>,
}

impl RobustCurve {
    pub(super) fn new(verdicts: &[Verdict], classes: &[ClassIndex]) -> Self {
        let mut breaks: Vec<f64> = verdicts
            .iter()
            .zip(classes)
            .map(|(verdict, &class)| verdict.robust_radius(class))
            .collect();
        sort_values(&mut breaks);
        Self { breaks }
    }

    /// The robust error at `eps`.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) if `eps` is negative or not finite.
    pub fn at(&self, eps: f64) -> Result<f64> {
        check::non_negative("eps", eps).map(|eps| self.error_at(eps))
    }

    /// Pairs of an ε and the error from there to the next pair, starting at ε = 0.
    pub fn steps(&self) -> Vec<(f64, f64)> {
        let mut corners: Vec<f64> = [0.0]
            .into_iter()
            .chain(self.breaks.iter().copied().filter(|eps| eps.is_finite()))
            .collect();
        corners.dedup();
        corners.into_iter().map(|eps| (eps, self.error_at(eps))).collect()
    }

    fn error_at(&self, eps: f64) -> f64 {
        self.breaks.partition_point(|&radius| radius <= eps) as f64 / self.breaks.len() as f64
    }
}
