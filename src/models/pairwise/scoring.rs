//! A pairwise model's scores, as probabilities and explanations need them.
//!
//! A class scores its least lead over any rival, which is positive only if it wins every contest.

use ndarray::Array2;

use super::model::Pairwise;
use super::pairs::{all_pairs, place_of, side};
use crate::classifier::{Attribution, Background, Interval, Scoring, TwoClass};
use crate::data::{POSITIVE, Rows};
use crate::error::Result;

impl<M: TwoClass> Scoring for Pairwise<M> {
    fn background(&self, rows: &dyn Rows) -> Result<Background> {
        Background::of_pairs(self.models.iter().map(|model| model.background(rows)))
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        let as_point = |score| Interval { low: score, high: score };
        let leads = self.least_leads(rows, |model| Ok(model.class_scores(rows)?.mapv(as_point)))?;
        Ok(leads.mapv(|lead| lead.low))
    }

    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>> {
        self.least_leads(rows, |model| model.class_score_ranges(rows, size))
    }

    fn least_scores(&self, rows: &dyn Rows, size: f64) -> Result<Vec<Interval>> {
        self.models[0].least_scores(rows, size)
    }

    fn attribute(
        &self,
        class: usize,
        rival: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>> {
        let place = place_of(self.classes.len(), class, rival);
        let (model, background) = (&self.models[place], background.for_pair(place));
        model.attribute(side(class, rival).into(), side(rival, class).into(), rows, background)
    }
}

impl<M: TwoClass> Pairwise<M> {
    /// Bounds on each class's least lead, from bounds on each pair's class scores.
    fn least_leads(
        &self,
        rows: &dyn Rows,
        scores_of: impl Fn(&M) -> Result<Array2<Interval>>,
    ) -> Result<Array2<Interval>> {
        let unopposed = Interval { low: f64::INFINITY, high: f64::INFINITY };
        let mut least = Array2::from_elem((rows.n_rows(), self.classes.len()), unopposed);
        for (model, [negative, positive]) in self.models.iter().zip(all_pairs(self.classes.len())) {
            for (mut least, &lead) in least.outer_iter_mut().zip(scores_of(model)?.column(POSITIVE))
            {
                least[positive] = least[positive].min(lead);
                least[negative] = least[negative].min(lead.negated());
            }
        }
        Ok(least)
    }
}
