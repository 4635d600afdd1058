//! The attack that takes one rival piece furthest past all the pieces of a class.
//!
//! Moving past one own piece may land on another, so this is a zero-sum game: the attacker picks a
//! change, and the class picks the piece that then leads by most. A mixture of own pieces is one
//! more linear score, whose best response is known. Each round adds that response to the attacker's
//! list, and solves the game on the list for the next mixture.

use super::rivals::Rivals;
use super::scores::Scores;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::numeric::vector::dot;
use crate::solver::{Equilibrium, solve_game};
use crate::threat::{Edit, Preparation};

const MAX_ROUNDS: usize = 24;
/// The game is solved once the class's lead is known to this share of what the attack takes.
const DUEL_TOLERANCE: f64 = 1e-4;

/// An attack, and the lead over the rival that it leaves each own piece.
pub(super) struct Move {
    pub edits: Vec<Edit<f64>>,
    gaps: Vec<f64>,
}

impl Move {
    pub fn lead(&self) -> f64 {
        self.gaps.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }
}

impl<F: Float> Rivals<F> {
    /// The best attack found within `eps`. The search ends early once it shows that `class` keeps a
    /// lead above `to_beat`.
    pub(super) fn duel(
        &self,
        scores: &Scores<'_, F>,
        class: usize,
        rival: usize,
        eps: f64,
        to_beat: f64,
    ) -> Result<Move> {
        let own = self.head.pieces_of(class);
        let gaps = own.clone().map(|piece| Ok(scores.gap(piece, rival)?.value));
        let stay = Move { edits: Vec::new(), gaps: gaps.collect::<Result<_>>()? };
        let make = |edits: Vec<Edit<f64>>| {
            let mut gaps = stay.gaps.clone();
            for Edit { column, from, to } in &edits {
                let weights = self.head.by_column.row(*column).to_slice().unwrap_or_default();
                for (gap, weight) in gaps.iter_mut().zip(&weights[own.clone()]) {
                    *gap += (weight - weights[rival]) * (to - from);
                }
            }
            Move { edits, gaps }
        };

        let mut moves = vec![make(Vec::new())];
        let solve = |moves: &[Move]| solve_game(&Vec::from_iter(moves.iter().map(|m| &m.gaps[..])));
        let mut game = solve(&moves);
        while moves.len() <= MAX_ROUNDS
            && let Some(Equilibrium { defence, value, .. }) = &game
        {
            let response = make(self.respond_to_mixture(scores, own.start, defence, rival, eps)?);
            let assured = dot(defence, &response.gaps);
            let taken = stay.lead() - assured;
            let is_solved = value - assured <= DUEL_TOLERANCE * taken || assured > to_beat;
            moves.push(response);
            game = solve(&moves);
            if is_solved {
                break;
            }
        }

        // A mixture of attacks is an attack too, once its whole moves are rounded.
        if let Some(Equilibrium { attack, .. }) = game {
            let shares = attack.into_iter().zip(moves.iter().map(|own| &own.edits[..]));
            let size = self.attacker.allowed_size(class, eps);
            moves.push(make(self.attacker.blend::<F>(shares, size)));
        }
        // Of equal moves the first is the simplest, but any is better than none.
        let best = moves.into_iter().skip(1).min_by(|a, b| a.lead().total_cmp(&b.lead()));
        Ok(best.filter(|best| best.lead() <= stay.lead()).unwrap_or(stay))
    }

    /// The worst attack on the gap between `rival` and the pieces from `first` on, in these
    /// `shares`.
    fn respond_to_mixture(
        &self,
        scores: &Scores<'_, F>,
        first: usize,
        shares: &[f64],
        rival: usize,
        eps: f64,
    ) -> Result<Vec<Edit<f64>>> {
        // The later class is the positive one. Halves cannot overflow, and have the same response.
        let is_later = first > rival;
        let half = if is_later { 0.5 } else { -0.5 };
        let mut weights = vec![0.0; self.attacker.n_columns];
        for (piece, &share) in (first..).zip(shares).filter(|(_, share)| **share > 0.0) {
            let pairs = self.head.weights.row(piece).into_iter().zip(self.head.weights.row(rival));
            for (weight, (own, other)) in weights.iter_mut().zip(pairs) {
                *weight += share * (half * own.widen() - half * other.widen());
            }
        }
        let prepared = Preparation::new(&self.attacker, &weights[..], is_later.into())?;
        prepared.response(&self.attacker, &weights[..]).attack::<F>(scores.row, eps)
    }
}
