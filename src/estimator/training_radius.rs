//! The choice of the ℓ∞ radius at which an additive model or a tree ensemble is trained, when the
//! attacker's norm is another ℓp norm.
//!
//! These models train as if every column moved by the whole radius at once. Under ℓ1 or ℓ2 the
//! columns share one budget, so training at ε itself is far too pessimistic, and often gives a
//! constant model. Smaller radii are therefore tried, and compared on validation rows by the robust
//! error under the true threat model.

use std::iter::successors;

use super::task::Task;
use super::validation::{CandidateErrors, CandidateOrder, Refit, ValidationSplit};
use crate::error::Result;
use crate::norm::{Lp, as_lp};

/// Each candidate radius is this fraction of the previous one.
const RADIUS_RATIO: f64 = 0.5;
/// From this many validation rows to twice as many are certified for each candidate, because
/// certifying a row under ℓ1 or ℓ2 can take much longer than training on it.
const VALIDATION_ROWS: usize = 600;

impl Task<'_> {
    /// Whether the attacker can make every column's largest change at once, as training assumes.
    pub fn is_attack_a_box(&self) -> bool {
        self.candidate_radii().len() == 1
    }

    /// Returns the radius to train at. `fit` trains the candidates on the `splits`.
    ///
    /// Also returns that radius's errors on the [thinned](Self::with_fewer_validation_rows)
    /// validation rows. They are empty if no candidate was trained.
    pub fn choose_training_radius(
        &self,
        splits: &[ValidationSplit],
        fit: Refit<'_>,
    ) -> Result<(f64, Vec<f64>)> {
        let radii = &self.candidate_radii();
        if radii.len() == 1 || splits.is_empty() {
            return Ok((self.eps, Vec::new()));
        }
        let splits = self.with_fewer_validation_rows(splits);
        let errors_by_radius = splits.iter().map(|split| -> CandidateErrors<'_> {
            Box::new(radii.iter().map(|&eps| {
                self.validation_errors(split, &*fit(&Task { eps, ..self.for_split(split) })?)
            }))
        });
        let chosen = self.select_candidate(
            &splits,
            errors_by_radius.collect(),
            CandidateOrder::DecreasingRadius,
        )?;
        Ok((radii[chosen.index], chosen.errors))
    }

    /// Thins the validation sets of the `splits` to about [`VALIDATION_ROWS`] rows in all. Each
    /// class keeps its fraction of the rows, except for a false-positive rate, whose threshold needs
    /// all negative rows. Those are not attacked, so they are cheap to evaluate.
    pub fn with_fewer_validation_rows(&self, splits: &[ValidationSplit]) -> Vec<ValidationSplit> {
        let is_attacked = |row: usize| self.attacker.budget(self.targets.class(row)) > 0.0;
        let all_rows = splits.iter().flat_map(|split| &split.validation_rows);
        let is_thinned = |row: usize| self.false_positive_rate.is_none() || is_attacked(row);
        let stride = (all_rows.filter(|&&row| is_thinned(row)).count() / VALIDATION_ROWS).max(1);
        let thin = |split: &ValidationSplit| {
            let (mut split, mut counts) = (split.clone(), vec![0; self.targets.n_classes()]);
            split.validation_rows.retain(|&row| {
                let count = &mut counts[self.targets.class(row)];
                *count += 1;
                !is_thinned(row) || (*count - 1) % stride == 0
            });
            split
        };
        splits.iter().map(thin).collect()
    }

    /// The radii to try, from ε down to about the radius of the largest cube inside the ℓp ball.
    fn candidate_radii(&self) -> Vec<f64> {
        let Self { attacker, eps, .. } = self;
        let p = as_lp(&*attacker.norm).unwrap_or(Lp::INFINITY).p();
        if p.is_infinite() || *eps == 0.0 {
            return vec![*eps];
        }
        let n_movable =
            (0..attacker.n_columns).filter(|&column| !attacker.column(column).is_frozen()).count();
        let cube_fraction = libm::pow(n_movable.max(1) as f64, -p.recip());
        let fractions = successors(Some(1.0), |&fraction| {
            (fraction > cube_fraction).then_some(RADIUS_RATIO * fraction)
        });
        fractions.map(|fraction| fraction * eps).collect()
    }
}
