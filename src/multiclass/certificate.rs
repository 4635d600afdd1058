//! Each row's prediction, with the rival that the smallest attack reaches.

use super::rivals::{Ranked, Rivals, least};
use super::scores::Scores;
use crate::classifier::Verdict;
use crate::data::{ClassIndex, Rows};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::{AttackSet, radius_without_ranges};

impl<F: Float> Rivals<F> {
    /// Maps each row's index and verdict by `keep`. Radii are rounded down to `F`.
    pub fn certify<T: Send>(
        &self,
        rows: &dyn Rows,
        keep: impl Fn(usize, Verdict) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.attacker.check_rows(rows)?;
        self.head.map_scores(rows, |scores| {
            let class = scores.winner()?;
            let budget = self.attacker.budget(class);
            let bound = |(rival, distance)| Ranked {
                value: radius_without_ranges(scores.least_gap(class, rival), distance, budget),
                rival,
            };
            let bounds: Vec<Ranked> = self.bounds(class).map(bound).collect();
            let nearest = least(&bounds, |rival| self.radius(scores, class, rival))?;
            let verdict = Verdict {
                class: class as ClassIndex,
                rival: nearest.rival as ClassIndex,
                radius: F::at_most(nearest.value).widen(),
            };
            Ok(keep(scores.index, verdict))
        })
    }

    /// The radius within which `class` leads `rival`. It is never below the bound that ranked them,
    /// so the result does not depend on which distances happen to be known.
    fn radius(&self, scores: &Scores<'_, F>, class: usize, rival: usize) -> Result<f64> {
        let gap = scores.gap(class, rival)?;
        let (distance, budget) = (self.distance(class, rival)?, self.attacker.budget(class));
        // The gap's sign is exact, however small it is.
        if gap.value > 0.0 && (distance == 0.0 || budget == 0.0) {
            return Ok(f64::INFINITY);
        }
        let least_gap = (gap.value - gap.error).next_down().max(scores.least_gap(class, rival));
        let radius = radius_without_ranges(least_gap, distance, budget);
        match self.attacker.set {
            AttackSet::Ranged(_) => self.respond(class, rival, scores.row, |response| {
                radius.max(response.radius(least_gap, || scores.row))
            }),
            AttackSet::Ball | AttackSet::Restricted(_) => Ok(radius),
        }
    }
}
