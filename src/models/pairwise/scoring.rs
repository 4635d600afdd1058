//! Class scores, their bounds under attack and feature contributions, for a one-vs-one model.
//! Calibration and explanations use them.
//!
//! A class's *margin* over another class is its score in the model of that pair. A class's overall
//! score is its smallest margin, so it is positive only if the class wins all its pairwise
//! comparisons.

use ndarray::Array2;

use super::model::Pairwise;
use super::pairs::{all_pairs, class_in_pair, pair_index};
use crate::classifier::{Attribution, Background, Interval, Scoring, TwoClass};
use crate::data::{POSITIVE, Rows};
use crate::error::Result;

impl<M: TwoClass> Scoring for Pairwise<M> {
    fn background(&self, rows: &dyn Rows) -> Result<Background> {
        Background::from_pairs(self.models.iter().map(|model| model.background(rows)))
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        let as_point = |score| Interval { low: score, high: score };
        let margins =
            self.min_margins(rows, |model| Ok(model.class_scores(rows)?.mapv(as_point)))?;
        Ok(margins.mapv(|margin| margin.low))
    }

    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>> {
        self.min_margins(rows, |model| model.class_score_ranges(rows, size))
    }

    /// This is only called with two classes, which have a single pair.
    fn attacked_score_lower_bounds(&self, rows: &dyn Rows, size: f64) -> Result<Vec<Interval>> {
        self.models[0].attacked_score_lower_bounds(rows, size)
    }

    fn attribute(
        &self,
        class: usize,
        other_class: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>> {
        let index = pair_index(self.classes.len(), class, other_class);
        let (model, background) = (&self.models[index], background.for_pair(index));
        model.attribute(
            class_in_pair(class, other_class).into(),
            class_in_pair(other_class, class).into(),
            rows,
            background,
        )
    }
}

impl<M: TwoClass> Pairwise<M> {
    /// Returns bounds on each class's smallest pairwise margin, of shape `(n_rows, n_classes)`.
    /// `scores_of` gives bounds on the class scores of one pair's model.
    fn min_margins(
        &self,
        rows: &dyn Rows,
        scores_of: impl Fn(&M) -> Result<Array2<Interval>>,
    ) -> Result<Array2<Interval>> {
        let infinite = Interval { low: f64::INFINITY, high: f64::INFINITY };
        let mut minima = Array2::from_elem((rows.n_rows(), self.classes.len()), infinite);
        for (model, [negative, positive]) in self.models.iter().zip(all_pairs(self.classes.len())) {
            for (mut minima, &margin) in
                minima.outer_iter_mut().zip(scores_of(model)?.column(POSITIVE))
            {
                minima[positive] = minima[positive].min(margin);
                minima[negative] = minima[negative].min(margin.negated());
            }
        }
        Ok(minima)
    }
}
