//! [`RobustCurve`]: the robust error at every ε, computed from the rows' certified radii.

use super::certified_prediction::CertifiedPrediction;
use crate::data::ClassIndex;
use crate::error::{Result, check};
use crate::numeric::order::sort_values;

/// The robust error as a function of ε: a step function that rises at each row's certified radius.
#[derive(Clone, Debug, PartialEq)]
pub struct RobustCurve {
    /// For each row, the smallest ε at which it counts as an error (0 if it is misclassified),
    /// sorted.
    radii: Vec<f64>,
}

impl RobustCurve {
    pub(super) fn new(predictions: &[CertifiedPrediction], classes: &[ClassIndex]) -> Self {
        let mut radii: Vec<f64> = predictions
            .iter()
            .zip(classes)
            .map(|(prediction, &class)| prediction.robust_radius(class))
            .collect();
        sort_values(&mut radii);
        Self { radii }
    }

    /// The robust error at `eps`.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) if `eps` is negative or not finite.
    pub fn at(&self, eps: f64) -> Result<f64> {
        check::non_negative("eps", eps).map(|eps| self.error_at(eps))
    }

    /// The steps as `(ε, robust error)` pairs, starting at ε = 0. Each error holds until the next
    /// pair's ε.
    pub fn steps(&self) -> Vec<(f64, f64)> {
        let mut breakpoints: Vec<f64> = [0.0]
            .into_iter()
            .chain(self.radii.iter().copied().filter(|eps| eps.is_finite()))
            .collect();
        breakpoints.dedup();
        breakpoints.into_iter().map(|eps| (eps, self.error_at(eps))).collect()
    }

    fn error_at(&self, eps: f64) -> f64 {
        self.radii.partition_point(|&radius| radius <= eps) as f64 / self.radii.len() as f64
    }
}
