//! The worst attack: the best response to the rival that can be brought furthest ahead.

use super::rivals::{Ranked, Rivals, least};
use super::scores::Scores;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::{AttackSet, Edit};

impl<F: Float> Rivals<F> {
    /// The change within `eps` after which `class` leads by least.
    pub fn attack(&self, scores: &Scores<'_, F>, class: usize, eps: f64) -> Result<Vec<Edit<f64>>> {
        let size = (eps * self.attacker.budget(class)).min(f64::MAX);
        let bound = |(rival, distance): (usize, f64)| {
            let gap = scores.quick_gap(class, rival);
            Ranked {
                value: (gap.value - gap.error - size * distance).max(f64::NEG_INFINITY),
                rival,
            }
        };
        let bounds: Vec<Ranked> = self.bounds(class).map(bound).collect();
        let edits_against = |rival: usize| {
            self.respond(class, rival, scores.row, |response| {
                response.attack::<F>(scores.row, eps)
            })?
        };
        let gap_left = |rival: usize| {
            let loss = match self.attacker.set {
                AttackSet::Ranged(_) => self.gap_lost(class, rival, &edits_against(rival)?),
                AttackSet::Ball | AttackSet::Restricted(_) => size * self.distance(class, rival)?,
            };
            let left = scores.gap(class, rival)?.value - loss;
            // A tie goes to the later class.
            Ok(if rival > class { left.next_down() } else { left })
        };
        edits_against(least(&bounds, gap_left)?.rival)
    }

    fn gap_lost(&self, class: usize, rival: usize, edits: &[Edit<f64>]) -> f64 {
        let weight =
            |class: usize, edit: &Edit<f64>| self.head.weights[(class, edit.column)].widen();
        edits
            .iter()
            .map(|edit| (weight(rival, edit) - weight(class, edit)) * (edit.to - edit.from))
            .sum()
    }
}
