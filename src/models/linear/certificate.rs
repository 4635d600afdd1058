//! Certified radii and worst-case attacks for the two-class linear model.
//!
//! For a plain norm ball, the certified radius of a row `x` is `|w·x + b| / ‖w‖*`, where `‖w‖*` is
//! the dual norm. For threat models with constraints, [`BestResponse`] (the attacker's optimal
//! strategy against one class) generalises this formula.

use std::sync::OnceLock;

use ndarray::Array1;

use super::scores::{Hyperplane, predicted_class};
use crate::classifier::{CertifiedPrediction, Outcome};
use crate::data::{BoundedScore, ClassIndex, Rows};
use crate::error::Result;
use crate::numeric::float::{Either, Float, widen_all};
use crate::threat::{Attacker, BestResponse, BestResponseCache, Edits};

/// The weights, intercept and attacker of a linear model, with cached data for certification.
pub(super) struct LinearCertifier<F> {
    pub weights: Array1<F>,
    pub intercept: F,
    pub attacker: Attacker,
    /// The weights converted to `f64`. Empty if `F` is already `f64`.
    weights_f64: Vec<f64>,
    /// Row-independent attack data, such as the dual norm, for each class. Computed on first use.
    response_caches: OnceLock<Result<[BestResponseCache; 2]>>,
}

impl<F: Float> LinearCertifier<F> {
    pub fn new(weights: Vec<F>, intercept: F, attacker: Attacker) -> Self {
        let weights_f64 = match F::either_slice(&weights) {
            Either::Single(weights) => widen_all(weights),
            Either::Double(_) => Vec::new(),
        };
        Self {
            weights: weights.into(),
            intercept,
            attacker,
            weights_f64,
            response_caches: OnceLock::new(),
        }
    }

    pub fn hyperplane(&self) -> Hyperplane<'_> {
        let weights = match F::either_slice(self.weights.as_slice().unwrap_or_default()) {
            Either::Single(_) => &self.weights_f64,
            Either::Double(weights) => weights,
        };
        Hyperplane { weights, intercept: self.intercept.widen() }
    }

    /// Returns each row's predicted class and certified radius, which is rounded down to `F`.
    pub fn certified_predictions(&self, rows: &dyn Rows) -> Result<Vec<CertifiedPrediction>> {
        let responses = self.best_responses(rows)?;
        self.hyperplane().map_scores(rows, |row, score, buffer| {
            certify_score::<F>(&responses, score, |response, margin| {
                response.radius(margin, || rows.row(row, buffer))
            })
        })
    }

    /// Returns whether each row is misclassified, correct but not certified, or robust at `eps`.
    ///
    /// The result agrees with `certified_predictions` but is cheaper: a row's values are read a
    /// second time only if they could change its outcome.
    pub fn outcomes(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Outcome>> {
        let responses = self.best_responses(rows)?;
        // A row is robust if its radius exceeds `eps` even after rounding down to `F`.
        let robust_radius = F::at_least(eps.next_up()).widen();
        self.hyperplane().map_scores(rows, |row, score, buffer| {
            // A radius is not refined beyond `required_radius`. A misclassified row needs none.
            let required_radius =
                if predicted_class(score) == classes[row] { robust_radius } else { 0.0 };
            certify_score::<F>(&responses, score, |response, margin| {
                response.radius_up_to(required_radius, margin, || rows.row(row, buffer))
            })
            .outcome(classes[row], eps)
        })
    }

    /// Returns the worst-case perturbation within `eps` for each row, given its true class.
    pub fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        let responses = self.best_responses(rows)?;
        rows.try_map_rows(|index, row| {
            row.check_finite(index)?;
            responses[usize::from(classes[index])].attack::<F>(row, eps)
        })
    }

    /// Returns the attacker's best response against each class, after checking that `rows` satisfy
    /// the threat model's constraints.
    pub fn best_responses(&self, rows: &dyn Rows) -> Result<[BestResponse<'_, &[f64]>; 2]> {
        let weights = self.hyperplane().weights;
        let caches = self
            .response_caches
            .get_or_init(|| BestResponseCache::for_both_classes(&self.attacker, weights));
        let caches = caches.as_ref().map_err(Clone::clone)?;
        self.attacker.check_rows(rows)?;
        Ok(caches.each_ref().map(|cache| cache.response(&self.attacker, weights)))
    }
}

/// Turns a score into a certified prediction. `responses` holds the best response against each
/// class. `radius(response, margin)` must return the certified radius, given the response against
/// the predicted class and a lower bound on `|score|`.
#[inline]
fn certify_score<'a, F: Float>(
    responses: &[BestResponse<'a, &'a [f64]>; 2],
    score: BoundedScore,
    radius: impl FnOnce(&BestResponse<'a, &'a [f64]>, f64) -> f64,
) -> CertifiedPrediction {
    let class = predicted_class(score);
    let response = &responses[usize::from(class)];
    // If no attack can reduce the margin, only the sign of the score matters. That sign is exact,
    // so there is no rounding error to allow for.
    if response.cannot_reduce_margin() && score.value != 0.0 {
        return CertifiedPrediction::binary(class, f64::INFINITY);
    }
    let margin_lower_bound = (score.value.abs() - score.error).next_down();
    CertifiedPrediction::binary(class, F::at_most(radius(response, margin_lower_bound)).widen())
}
