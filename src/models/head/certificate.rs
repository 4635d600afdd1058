//! Each row's prediction, with the rival that the smallest attack reaches.
//!
//! A rival is held off for as long as any one piece of the predicted class leads it. With several
//! pieces that is only a bound, since they may hold it off between them for longer.

use super::rivals::{Ranked, Rivals, least};
use super::scores::Scores;
use crate::classifier::{Certify, Outcome, Verdict};
use crate::data::{ClassIndex, Rows};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::threat::{AttackSet, Attacker, Edits, radius_without_ranges};

/// Far more than the rounding error of a few operations.
const ROUGHLY: f64 = 1.001;

impl<F: Float> Certify for Rivals<F> {
    fn attacker(&self) -> &Attacker {
        &self.attacker
    }

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.head.map_scores(rows, |scores| Ok(self.head.owners[scores.winner()?] as ClassIndex))
    }

    fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        self.attacker.check_rows(rows)?;
        self.head.map_scores(rows, |scores| self.verdict(scores, f64::INFINITY))
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        self.attacker.check_rows(rows)?;
        // No radius above this is rounded down to ε.
        let enough = F::at_least(eps.next_up()).widen();
        self.head.map_scores(rows, |scores| {
            Ok(self.verdict(scores, enough)?.outcome(classes[scores.index], eps))
        })
    }

    fn is_exact(&self) -> bool {
        self.head.n_pieces() == self.head.n_classes()
            && self.attacker.is_exact_for(self.head.columns_in_use.iter().copied())
    }

    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        self.attacker.check_rows(rows)?;
        self.head.map_scores(rows, |scores| self.attack(scores, classes[scores.index].into(), eps))
    }
}

impl<F: Float> Rivals<F> {
    /// The radius is rounded down to `F`. One that is `enough` may be understated, down to that.
    fn verdict(&self, scores: &Scores<'_, F>, enough: f64) -> Result<Verdict> {
        let winner = scores.winner()?;
        let class = self.head.owners[winner];
        let budget = self.attacker.budget(class);
        let defenders = scores.defenders(winner);
        let held_off = |rival: usize, least_so_far: f64| {
            let mut radius = 0.0_f64;
            for &defender in &defenders {
                radius = radius.max(self.radius(scores, defender, rival)?);
                if radius > least_so_far || radius >= enough {
                    break;
                }
            }
            Ok(radius.min(enough))
        };

        // A rough test beside the runner-up spares most rivals the careful bound.
        let runner_up = scores.likeliest(self.head.rivals_of(class));
        let ceiling = held_off(runner_up, f64::INFINITY)?;
        let size = (ROUGHLY * ceiling * budget).next_up();
        let lead = scores.values[winner] - scores.slack;
        let is_far = |rival: usize, distance: f64| lead - scores.values[rival] > size * distance;
        let near =
            self.bounds(winner).filter(|&(r, distance)| r == runner_up || !is_far(r, distance));
        let bound = |(rival, distance)| {
            let radius = radius_without_ranges(scores.least_gap(winner, rival), distance, budget);
            Ranked { value: radius.min(enough), rival }
        };
        let nearest = least(&near.map(bound).collect::<Vec<_>>(), |rival, least_so_far| {
            if rival == runner_up { Ok(ceiling) } else { held_off(rival, least_so_far) }
        })?;
        Ok(Verdict {
            class: class as ClassIndex,
            rival: self.head.owners[nearest.rival] as ClassIndex,
            radius: F::at_most(nearest.value).widen(),
        })
    }

    /// The radius within which `piece` leads `rival`. It is never below the bound that ranked them,
    /// so the result does not depend on which distances happen to be known.
    fn radius(&self, scores: &Scores<'_, F>, piece: usize, rival: usize) -> Result<f64> {
        let gap = scores.gap(piece, rival)?;
        let distance = self.distance(piece, rival)?;
        let budget = self.attacker.budget(self.head.owners[piece]);
        // The gap's sign is exact, however small it is.
        if gap.value > 0.0 && (distance == 0.0 || budget == 0.0) {
            return Ok(f64::INFINITY);
        }
        let least_gap = (gap.value - gap.error).next_down().max(scores.least_gap(piece, rival));
        let radius = radius_without_ranges(least_gap, distance, budget);
        match self.attacker.set {
            AttackSet::Ranged(_) => self.respond(piece, rival, scores.row, |response| {
                radius.max(response.radius(least_gap, || scores.row))
            }),
            AttackSet::Ball | AttackSet::Restricted(_) => Ok(radius),
        }
    }
}
