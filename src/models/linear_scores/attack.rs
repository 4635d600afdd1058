//! The worst-case attack on an argmax of linear scores (pieces).
//!
//! The attack minimises the margin (score difference) of the row's class over a *competitor*, which
//! is a piece of another class. Competitors are ranked by a cheap lower bound on that margin, and
//! skipped when their bound exceeds the smallest margin found so far.

use super::distances::{LinearScoresCertifier, RankedCompetitor, pruned_minimum};
use super::scores::RowScores;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::{AttackSet, Edit};

/// Once an attack flips the prediction, at most this many more competitors are tried in search of a
/// stronger attack. The limit is needed because at a large ε the bounds rule out no competitor.
const MAX_EXTRA_COMPETITORS: usize = 8;

impl<F: Float> LinearScoresCertifier<F> {
    /// Returns the attack within `eps` that leaves `class` with the smallest margin found, as a
    /// list of changes to the row's columns.
    pub(super) fn attack(
        &self,
        scores: &RowScores<'_, F>,
        class: usize,
        eps: f64,
    ) -> Result<Vec<Edit<f64>>> {
        // The class's budget is a factor on ε.
        let size = (eps * self.attacker.budget(class)).min(f64::MAX);
        let best_piece = scores.best_piece_of(class)?;
        // `distance` is the most that an attack of size 1 can reduce the margin. `max` turns a NaN
        // into −∞.
        let attacked_margin_bound = |piece: usize, competitor: usize, distance: f64| {
            let margin = scores.approximate_margin(piece, competitor);
            (margin.value - margin.error - size * distance).max(f64::NEG_INFINITY)
        };
        let bound = |(competitor, distance)| RankedCompetitor {
            value: attacked_margin_bound(best_piece, competitor, distance),
            competitor,
        };
        let mut bounds: Vec<RankedCompetitor> =
            self.distance_bounds(best_piece).map(bound).collect();
        // A tie is predicted as the later class, so it counts as a slightly negative margin against
        // a later competitor.
        let break_tie = |competitor: usize, margin: f64| {
            if competitor > best_piece { margin.next_down() } else { margin }
        };

        if self.linear_scores.pieces_of(class).len() == 1 {
            let attacked_margin = |competitor, _| {
                Ok(break_tie(
                    competitor,
                    self.margin_after_attack(scores, best_piece, competitor, eps, size)?,
                ))
            };
            let worst_competitor = pruned_minimum(&bounds, attacked_margin)?.competitor;
            return self.edits_against(scores, best_piece, worst_competitor, eps);
        }
        // With several pieces in the class, the attack must lift the competitor above all of them.
        // The class's margin is at least that of each piece, so any one piece's bound can rule a
        // competitor out. Only the bounds of the few highest-scoring pieces are tried.
        let top_pieces = scores.top_pieces_of_same_class(best_piece);
        sort_by_key(&mut bounds, |bound| bound.value);
        let (mut edits, mut min_margin, mut n_competitors_left) =
            (Vec::new(), f64::INFINITY, MAX_EXTRA_COMPETITORS);
        'competitors: for RankedCompetitor { value: margin_bound, competitor } in bounds {
            if margin_bound > min_margin || n_competitors_left == 0 {
                break;
            }
            for &piece in &top_pieces {
                if attacked_margin_bound(
                    piece,
                    competitor,
                    self.weight_distance(piece, competitor)?,
                ) > min_margin
                {
                    continue 'competitors;
                }
            }
            let has_flipped_prediction = min_margin < 0.0;
            n_competitors_left -= usize::from(has_flipped_prediction);
            let attack = self.attack_all_pieces(scores, class, competitor, eps, min_margin)?;
            let margin = break_tie(competitor, attack.class_margin());
            if margin < min_margin {
                (edits, min_margin) = (attack.edits, margin);
            }
        }
        Ok(edits)
    }

    /// Returns the edits within `eps` that minimise the margin of `piece` over `competitor`.
    fn edits_against(
        &self,
        scores: &RowScores<'_, F>,
        piece: usize,
        competitor: usize,
        eps: f64,
    ) -> Result<Vec<Edit<f64>>> {
        self.with_best_response(piece, competitor, scores.row, |response| {
            response.attack::<F>(scores.row, eps)
        })?
    }

    /// Returns the margin of `piece` over `competitor` after the worst attack within `eps`. `size`
    /// is `eps` times the budget of the piece's class.
    fn margin_after_attack(
        &self,
        scores: &RowScores<'_, F>,
        piece: usize,
        competitor: usize,
        eps: f64,
        size: f64,
    ) -> Result<f64> {
        // With ranges or integer columns, the reduction depends on the row.
        let reduction = match self.attacker.set {
            AttackSet::RowDependent(_) => self.margin_reduction(
                piece,
                competitor,
                &self.edits_against(scores, piece, competitor, eps)?,
            ),
            AttackSet::Ball | AttackSet::Restricted(_) => {
                size * self.weight_distance(piece, competitor)?
            }
        };
        Ok(scores.margin(piece, competitor)?.value - reduction)
    }

    /// Returns how much `edits` reduce the margin of `piece` over `competitor`.
    fn margin_reduction(&self, piece: usize, competitor: usize, edits: &[Edit<f64>]) -> f64 {
        let weight = |piece: usize, edit: &Edit<f64>| {
            self.linear_scores.weights[(piece, edit.column)].widen()
        };
        edits
            .iter()
            .map(|edit| (weight(competitor, edit) - weight(piece, edit)) * (edit.to - edit.from))
            .sum()
    }
}
