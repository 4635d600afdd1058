//! Positions as the true attacker finds them.

use super::objective::{Objective, rescaled};
use crate::classifier::Convergence;
use crate::data::Standardiser;
use crate::linear::fit::solution::Solution;
use crate::numeric::vector::zip;
use crate::solver::Descent;

/// A position, with how it was found and its margins.
pub(super) struct Candidate {
    pub position: Vec<f64>,
    pub convergence: Convergence,
    pub margins: Vec<f64>,
    pub error: f64,
}

impl Candidate {
    pub fn of(objective: &Objective<'_>, descent: Descent<Vec<f64>>) -> Self {
        let Descent { point, iterations, stop } = descent;
        Self::new(
            objective,
            point.position,
            Convergence { bandwidth: None, objective: point.value, iterations, stop },
        )
    }

    fn new(objective: &Objective<'_>, position: Vec<f64>, convergence: Convergence) -> Self {
        let margins = objective.margins(&position);
        let error =
            objective.sample.targets.share(|row| margins[row].is_nan() || margins[row] <= 0.0);
        Self { position, convergence, margins, error }
    }

    /// The `searched` solution if it makes no more errors, with margins on the scale of logits.
    pub fn or_if_better(
        self,
        objective: &Objective<'_>,
        standardiser: &Standardiser,
        searched: Solution,
    ) -> Self {
        let mut position =
            zip(&searched.weights, &standardiser.scale, |weight, scale| weight * scale);
        position.push(searched.score_at_centre);
        let factor = searched.convergence.bandwidth.map_or(1.0, f64::recip);
        let other = Self::new(objective, rescaled(position, factor), searched.convergence);
        if other.error <= self.error { other } else { self }
    }
}
