//! Each row's prediction, with the radius within which it cannot change, and its worst attack.

use std::sync::OnceLock;

use ndarray::Array1;

use super::scores::{Hyperplane, predicted_class};
use crate::classifier::{Outcome, Verdict};
use crate::data::{ClassIndex, Rows, Score};
use crate::error::Result;
use crate::numeric::float::{Either, Float, widen_all};
use crate::threat::{Attacker, BestResponse, Edits, Preparation};

/// A hyperplane under an attacker, with all that depends on those two alone.
pub(super) struct Certifier<F> {
    pub weights: Array1<F>,
    pub intercept: F,
    pub attacker: Attacker,
    /// The weights as `f64`, unless they are that already.
    widened: Vec<f64>,
    prepared: OnceLock<Result<[Preparation; 2]>>,
}

impl<F: Float> Certifier<F> {
    pub fn new(weights: Vec<F>, intercept: F, attacker: Attacker) -> Self {
        let widened = match F::either_slice(&weights) {
            Either::Single(weights) => widen_all(weights),
            Either::Double(_) => Vec::new(),
        };
        Self { weights: weights.into(), intercept, attacker, widened, prepared: OnceLock::new() }
    }

    pub fn hyperplane(&self) -> Hyperplane<'_> {
        let weights = match F::either_slice(self.weights.as_slice().unwrap_or_default()) {
            Either::Single(_) => &self.widened,
            Either::Double(weights) => weights,
        };
        Hyperplane { weights, intercept: self.intercept.widen() }
    }

    /// Radii are rounded down to `F`.
    pub fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        let responses = self.responses(rows)?;
        self.hyperplane().map_scores(rows, |row, score, buffer| {
            verdict::<F>(&responses, score, |response, margin| {
                response.radius(margin, || rows.row(row, buffer))
            })
        })
    }

    /// What the verdicts give at `eps`. A row is read again only if its own values could decide
    /// that.
    pub fn outcomes(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Outcome>> {
        let responses = self.responses(rows)?;
        let robust_radius = F::at_least(eps.next_up()).widen();
        self.hyperplane().map_scores(rows, |row, score, buffer| {
            let enough = if predicted_class(score) == classes[row] { robust_radius } else { 0.0 };
            verdict::<F>(&responses, score, |response, margin| {
                response.radius_up_to(enough, margin, || rows.row(row, buffer))
            })
            .outcome(classes[row], eps)
        })
    }

    pub fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        let responses = self.responses(rows)?;
        rows.try_map_rows(|index, row| {
            row.check_finite(index)?;
            responses[usize::from(classes[index])].attack::<F>(row, eps)
        })
    }

    /// The response for each class, to `rows` that keep to the attacker's rules.
    pub fn responses(&self, rows: &dyn Rows) -> Result<[BestResponse<'_, &[f64]>; 2]> {
        let weights = self.hyperplane().weights;
        let prepared =
            self.prepared.get_or_init(|| Preparation::of_both_classes(&self.attacker, weights));
        let prepared = prepared.as_ref().map_err(Clone::clone)?;
        self.attacker.check_rows(rows)?;
        Ok(prepared.each_ref().map(|prepared| prepared.response(&self.attacker, weights)))
    }
}

#[inline]
fn verdict<'a, F: Float>(
    responses: &[BestResponse<'a, &'a [f64]>; 2],
    score: Score,
    radius: impl FnOnce(&BestResponse<'a, &'a [f64]>, f64) -> f64,
) -> Verdict {
    let class = predicted_class(score);
    let response = &responses[usize::from(class)];
    // The score's sign is exact, however small it is.
    if response.is_powerless() && score.value != 0.0 {
        return Verdict::of_two_classes(class, f64::INFINITY);
    }
    let least_margin = (score.value.abs() - score.error).next_down();
    Verdict::of_two_classes(class, F::at_most(radius(response, least_margin)).widen())
}
