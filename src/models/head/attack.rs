//! The worst attack: the best response to the rival that can be brought furthest ahead.

use super::rivals::{Ranked, Rivals, least};
use super::scores::Scores;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::{AttackSet, Edit};

/// Once an attack works, only so many more rivals are tried for a worse one. At a large ε no bound
/// rules them out.
const SPARE_DUELS: usize = 8;

impl<F: Float> Rivals<F> {
    /// The change within `eps` after which `class` leads by least.
    pub(super) fn attack(
        &self,
        scores: &Scores<'_, F>,
        class: usize,
        eps: f64,
    ) -> Result<Vec<Edit<f64>>> {
        let size = (eps * self.attacker.budget(class)).min(f64::MAX);
        let best = scores.best_of(class)?;
        let least_gap_left = |piece: usize, rival: usize, distance: f64| {
            let gap = scores.quick_gap(piece, rival);
            (gap.value - gap.error - size * distance).max(f64::NEG_INFINITY)
        };
        let bound =
            |(rival, distance)| Ranked { value: least_gap_left(best, rival, distance), rival };
        let mut bounds: Vec<Ranked> = self.bounds(best).map(bound).collect();
        // A tie goes to the later class.
        let with_tie = |rival: usize, lead: f64| if rival > best { lead.next_down() } else { lead };

        if self.head.pieces_of(class).len() == 1 {
            let lead =
                |rival, _| Ok(with_tie(rival, self.gap_left(scores, best, rival, eps, size)?));
            return self.edits_against(scores, best, least(&bounds, lead)?.rival, eps);
        }
        let defenders = scores.defenders(best);
        sort_by_key(&mut bounds, |bound| bound.value);
        let (mut edits, mut least_lead, mut n_spare) = (Vec::new(), f64::INFINITY, SPARE_DUELS);
        'rivals: for Ranked { value, rival } in bounds {
            if value > least_lead || n_spare == 0 {
                break;
            }
            for &piece in &defenders {
                if least_gap_left(piece, rival, self.distance(piece, rival)?) > least_lead {
                    continue 'rivals;
                }
            }
            n_spare -= usize::from(least_lead < 0.0);
            let found = self.duel(scores, class, rival, eps, least_lead)?;
            let lead = with_tie(rival, found.lead());
            if lead < least_lead {
                (edits, least_lead) = (found.edits, lead);
            }
        }
        Ok(edits)
    }

    fn edits_against(
        &self,
        scores: &Scores<'_, F>,
        piece: usize,
        rival: usize,
        eps: f64,
    ) -> Result<Vec<Edit<f64>>> {
        self.respond(piece, rival, scores.row, |response| response.attack::<F>(scores.row, eps))?
    }

    /// The lead of `piece` after the worst attack within `eps`, which allows this `size`.
    fn gap_left(
        &self,
        scores: &Scores<'_, F>,
        piece: usize,
        rival: usize,
        eps: f64,
        size: f64,
    ) -> Result<f64> {
        let loss = match self.attacker.set {
            AttackSet::Ranged(_) => {
                self.gap_lost(piece, rival, &self.edits_against(scores, piece, rival, eps)?)
            }
            AttackSet::Ball | AttackSet::Restricted(_) => size * self.distance(piece, rival)?,
        };
        Ok(scores.gap(piece, rival)?.value - loss)
    }

    fn gap_lost(&self, piece: usize, rival: usize, edits: &[Edit<f64>]) -> f64 {
        let weight =
            |piece: usize, edit: &Edit<f64>| self.head.weights[(piece, edit.column)].widen();
        edits
            .iter()
            .map(|edit| (weight(rival, edit) - weight(piece, edit)) * (edit.to - edit.from))
            .sum()
    }
}
