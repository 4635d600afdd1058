//! Predictions and certified radii for an argmax of linear scores (pieces).
//!
//! The prediction cannot change to a *competitor* (a piece of another class) while any one piece of
//! the predicted class scores above it. Let `r(o, c)` be the radius within which the class's own
//! piece `o` stays above the competitor `c`. The certified radius is `min_c max_o r(o, c)`, where
//! `o` ranges over the class's few highest-scoring pieces. With several pieces per class this is
//! only a lower bound: lifting `c` above all of them at once may need a larger attack than lifting
//! it above any single one.

use super::distances::{LinearScoresCertifier, RankedCompetitor, pruned_minimum};
use super::scores::RowScores;
use crate::classifier::{CertifiedPrediction, Certify, Outcome};
use crate::data::{ClassIndex, Rows};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::{AttackSet, Attacker, Edits, radius_without_ranges};

/// The safety factor of the quick test that skips distant competitors. It is far larger than the
/// rounding error of the test's few operations.
const SCREENING_FACTOR: f64 = 1.001;

impl<F: Float> Certify for LinearScoresCertifier<F> {
    fn attacker(&self) -> &Attacker {
        &self.attacker
    }

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.linear_scores.map_row_scores(rows, |scores| {
            Ok(self.linear_scores.piece_classes[scores.best_piece()?] as ClassIndex)
        })
    }

    fn certified_predictions(&self, rows: &dyn Rows) -> Result<Vec<CertifiedPrediction>> {
        self.attacker.check_rows(rows)?;
        self.linear_scores.map_row_scores(rows, |scores| self.certify_row(scores, f64::INFINITY))
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        self.attacker.check_rows(rows)?;
        // A radius of at least this cap still exceeds ε after it is rounded down to `F`.
        let radius_cap = F::at_least(eps.next_up()).widen();
        self.linear_scores.map_row_scores(rows, |scores| {
            Ok(self.certify_row(scores, radius_cap)?.outcome(classes[scores.index], eps))
        })
    }

    fn is_exact(&self) -> bool {
        self.linear_scores.n_pieces() == self.linear_scores.n_classes()
            && self.attacker.is_exact_for(self.linear_scores.columns_in_use.iter().copied())
    }

    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        self.attacker.check_rows(rows)?;
        self.linear_scores
            .map_row_scores(rows, |scores| self.attack(scores, classes[scores.index].into(), eps))
    }
}

impl<F: Float> LinearScoresCertifier<F> {
    /// Returns the row's predicted class, its nearest other class and its certified radius, which
    /// is rounded down to `F`. A radius above `radius_cap` may be reported as `radius_cap`, to save
    /// work.
    fn certify_row(
        &self,
        scores: &RowScores<'_, F>,
        radius_cap: f64,
    ) -> Result<CertifiedPrediction> {
        let best_piece = scores.best_piece()?;
        let class = self.linear_scores.piece_classes[best_piece];
        let budget = self.attacker.budget(class);
        let best_pieces = scores.top_pieces_of_same_class(best_piece);
        // The largest radius within which one of the class's highest-scoring pieces stays above
        // `competitor`. The loop stops early once this competitor cannot be the nearest.
        let radius_against = |competitor: usize, min_so_far: f64| {
            let mut radius = 0.0_f64;
            for &piece in &best_pieces {
                radius = radius.max(self.pair_radius(scores, piece, competitor)?);
                if radius > min_so_far || radius >= radius_cap {
                    break;
                }
            }
            Ok(radius.min(radius_cap))
        };

        // The radius against the highest-scoring competitor is an upper bound on the result. Most
        // competitors are clearly out of reach of an attack of that radius, and a quick test skips
        // them. `distance` bounds `‖w_best − w_competitor‖*`, the margin lost per unit of attack.
        let runner_up = scores.approximate_argmax(self.linear_scores.competitors_of(class));
        let runner_up_radius = radius_against(runner_up, f64::INFINITY)?;
        let size = (SCREENING_FACTOR * runner_up_radius * budget).next_up();
        let best_score_lower_bound = scores.values[best_piece] - scores.max_margin_error;
        let is_far = |competitor: usize, distance: f64| {
            best_score_lower_bound - scores.values[competitor] > size * distance
        };
        let near = self
            .distance_bounds(best_piece)
            .filter(|&(piece, distance)| piece == runner_up || !is_far(piece, distance));
        let radius_lower_bound = |(competitor, distance)| {
            let radius = radius_without_ranges(
                scores.margin_lower_bound(best_piece, competitor),
                distance,
                budget,
            );
            RankedCompetitor { value: radius.min(radius_cap), competitor }
        };
        let nearest = pruned_minimum(
            &near.map(radius_lower_bound).collect::<Vec<_>>(),
            |competitor, min_so_far| {
                if competitor == runner_up {
                    Ok(runner_up_radius)
                } else {
                    radius_against(competitor, min_so_far)
                }
            },
        )?;
        Ok(CertifiedPrediction {
            class: class as ClassIndex,
            nearest_class: self.linear_scores.piece_classes[nearest.competitor] as ClassIndex,
            radius: F::at_most(nearest.value).widen(),
        })
    }

    /// Returns the radius within which `piece` scores above `competitor`.
    ///
    /// The radius is never below the lower bound by which `certify_row` prunes competitors, so
    /// pruning cannot change the result. This matters because those bounds depend on which
    /// distances happen to be cached.
    fn pair_radius(
        &self,
        scores: &RowScores<'_, F>,
        piece: usize,
        competitor: usize,
    ) -> Result<f64> {
        let margin = scores.margin(piece, competitor)?;
        let distance = self.weight_distance(piece, competitor)?;
        let budget = self.attacker.budget(self.linear_scores.piece_classes[piece]);
        // The margin's sign is exact, however small the margin is.
        if margin.value > 0.0 && (distance == 0.0 || budget == 0.0) {
            return Ok(f64::INFINITY);
        }
        let margin_bound = (margin.value - margin.error)
            .next_down()
            .max(scores.margin_lower_bound(piece, competitor));
        let radius = radius_without_ranges(margin_bound, distance, budget);
        // Ranges and integer columns restrict the attacker, so they can only raise the radius.
        match self.attacker.set {
            AttackSet::RowDependent(_) => {
                self.with_best_response(piece, competitor, scores.row, |response| {
                    radius.max(response.radius(margin_bound, || scores.row))
                })
            }
            AttackSet::Ball | AttackSet::Restricted(_) => Ok(radius),
        }
    }
}
