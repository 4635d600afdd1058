//! An attack on a class that has several linear scores (*pieces*). It raises one piece of another
//! class, the *competitor*, as far as possible above all of them.
//!
//! Overtaking one of the class's pieces may leave another on top, so this is a zero-sum game: the
//! attacker picks a perturbation, and the class then picks its piece with the largest margin over
//! the competitor. The game is solved by column generation, a one-sided form of the double oracle
//! algorithm (McMahan, Gordon and Blum, 2003). A mixture of the class's pieces is itself a linear
//! score, so the attacker's best response to it is known. Each round adds that response to a list
//! of attacks, and solves the game restricted to the list to get the next mixture.

use super::distances::LinearScoresCertifier;
use super::scores::RowScores;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::numeric::vector::dot;
use crate::solver::{Equilibrium, solve_game};
use crate::threat::{BestResponseCache, Edit};

const MAX_ROUNDS: usize = 24;
/// The game counts as solved once the gap between the upper and lower bounds on the class's margin
/// is at most this fraction of how much an attack could reduce that margin.
const GAME_TOLERANCE: f64 = 1e-4;

/// An attack, with the margins that remain after it.
pub(super) struct EvaluatedAttack {
    pub edits: Vec<Edit<f64>>,
    /// The margin of each of the class's pieces over the competitor, after the edits.
    margins: Vec<f64>,
}

impl EvaluatedAttack {
    /// The margin of the class over the competitor, which is the largest margin of its pieces.
    pub fn class_margin(&self) -> f64 {
        self.margins.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }
}

impl<F: Float> LinearScoresCertifier<F> {
    /// Returns the attack within `eps` that leaves `class` with the smallest margin found over
    /// `competitor`. The iteration stops early once it proves that the margin stays above `cutoff`.
    pub(super) fn attack_all_pieces(
        &self,
        scores: &RowScores<'_, F>,
        class: usize,
        competitor: usize,
        eps: f64,
        cutoff: f64,
    ) -> Result<EvaluatedAttack> {
        let own_pieces = self.linear_scores.pieces_of(class);
        let margins = own_pieces.clone().map(|piece| Ok(scores.margin(piece, competitor)?.value));
        let no_attack =
            EvaluatedAttack { edits: Vec::new(), margins: margins.collect::<Result<_>>()? };
        let evaluate = |edits: Vec<Edit<f64>>| {
            let mut margins = no_attack.margins.clone();
            for Edit { column, from, to } in &edits {
                let weights = self
                    .linear_scores
                    .weights_by_column
                    .row(*column)
                    .to_slice()
                    .unwrap_or_default();
                for (margin, weight) in margins.iter_mut().zip(&weights[own_pieces.clone()]) {
                    *margin += (weight - weights[competitor]) * (to - from);
                }
            }
            EvaluatedAttack { edits, margins }
        };

        // In each equilibrium, `defence` holds the weights of the mixture of pieces. `value` is the
        // margin against the attacks listed so far, an upper bound on the full game's value.
        let mut attacks = vec![evaluate(Vec::new())];
        let solve = |attacks: &[EvaluatedAttack]| {
            solve_game(&Vec::from_iter(attacks.iter().map(|attack| &attack.margins[..])))
        };
        let mut game = solve(&attacks);
        while attacks.len() <= MAX_ROUNDS
            && let Some(Equilibrium { defence, value, .. }) = &game
        {
            let response = evaluate(self.respond_to_mixture(
                scores,
                own_pieces.start,
                defence,
                competitor,
                eps,
            )?);
            // The class's margin is at least the mixture's, and no attack lowers the mixture's
            // margin further than `response` does.
            let lower_bound = dot(defence, &response.margins);
            let reduction = no_attack.class_margin() - lower_bound;
            let is_solved =
                value - lower_bound <= GAME_TOLERANCE * reduction || lower_bound > cutoff;
            attacks.push(response);
            game = solve(&attacks);
            if is_solved {
                break;
            }
        }

        // A weighted mean of allowed attacks is also allowed, once its changes to integer columns
        // are rounded.
        if let Some(Equilibrium { attack: attack_weights, .. }) = game {
            let mixture =
                attack_weights.into_iter().zip(attacks.iter().map(|listed| &listed.edits[..]));
            let size = self.attacker.allowed_size(class, eps);
            attacks.push(evaluate(self.attacker.average_attacks::<F>(mixture, size)));
        }
        // Among attacks with equal margins, take the first, which is the simplest. Skip the empty
        // attack at index 0, so that a real attack wins a tie with it.
        let best = attacks
            .into_iter()
            .skip(1)
            .min_by(|a, b| a.class_margin().total_cmp(&b.class_margin()));
        Ok(best.filter(|best| best.class_margin() <= no_attack.class_margin()).unwrap_or(no_attack))
    }

    /// Returns the worst attack on the margin of a mixture of pieces over `competitor`. Piece
    /// `first_piece + i` has the weight `mixture[i]`.
    fn respond_to_mixture(
        &self,
        scores: &RowScores<'_, F>,
        first_piece: usize,
        mixture: &[f64],
        competitor: usize,
        eps: f64,
    ) -> Result<Vec<Edit<f64>>> {
        // `weights` is a two-class linear model, in which the class with the higher index is
        // positive. Both classes' weights are halved so that their difference cannot overflow,
        // which does not change the best response.
        let is_own_class_positive = first_piece > competitor;
        let signed_half = if is_own_class_positive { 0.5 } else { -0.5 };
        let mut weights = vec![0.0; self.attacker.n_columns];
        for (piece, &fraction) in
            (first_piece..).zip(mixture).filter(|(_, fraction)| **fraction > 0.0)
        {
            let pairs = self
                .linear_scores
                .weights
                .row(piece)
                .into_iter()
                .zip(self.linear_scores.weights.row(competitor));
            for (weight, (own, other)) in weights.iter_mut().zip(pairs) {
                *weight += fraction * (signed_half * own.widen() - signed_half * other.widen());
            }
        }
        let cache =
            BestResponseCache::new(&self.attacker, &weights[..], is_own_class_positive.into())?;
        cache.response(&self.attacker, &weights[..]).attack::<F>(scores.row, eps)
    }
}
