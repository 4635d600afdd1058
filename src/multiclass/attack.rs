//! The worst attack: the best response to the rival that can be brought furthest ahead.

use super::rivals::{Ranked, Rivals, least};
use super::scores::Scores;
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::AttackSet;

impl<F: Float> Rivals<F> {
    /// The point within `eps` of a dense row at which `class` leads by least.
    pub fn attack(&self, scores: &Scores<'_, F>, class: usize, eps: f64) -> Result<Vec<F>> {
        let size = (eps * self.attacker.budget(class)).min(f64::MAX);
        let bound = |(rival, distance): (usize, f64)| {
            let gap = scores.quick_gap(class, rival);
            Ranked {
                value: (gap.value - gap.error - size * distance).max(f64::NEG_INFINITY),
                rival,
            }
        };
        let bounds: Vec<Ranked> = self.bounds(class).map(bound).collect();
        let point_against = |rival: usize| {
            let response = self.response(class, rival)?;
            Ok(response.attack::<F>(scores.row.values, &response.direction()?, eps))
        };
        let gap_left = |rival: usize| {
            let loss = match self.attacker.set {
                AttackSet::Ranged(_) => {
                    self.gap_lost(class, rival, scores.row.values, &point_against(rival)?)
                }
                AttackSet::Ball | AttackSet::Restricted(_) => size * self.distance(class, rival)?,
            };
            Ok(scores.gap(class, rival)?.value - loss)
        };
        point_against(least(&bounds, gap_left)?.rival)
    }

    fn gap_lost(&self, class: usize, rival: usize, row: &[f64], point: &[F]) -> f64 {
        let weights = self.head.weights.row(class).into_iter().zip(self.head.weights.row(rival));
        let changes = point.iter().zip(row).map(|(after, before)| after.widen() - before);
        weights
            .zip(changes)
            .map(|((own, other), change)| (other.widen() - own.widen()) * change)
            .sum()
    }
}
