//! A head's scores, as probabilities and explanations need them.
//!
//! Each is measured from that of the row's predicted class, so what all classes share drops out.
//! With two classes it is measured from the negative one's, as a linear model's is.

use ndarray::Array2;

use super::pieces::Head;
use super::rivals::{Ranked, Rivals};
use super::scores::Scores;
use crate::classifier::{Attribution, Background, ColumnSum, Interval, Scoring};
use crate::data::{NEGATIVE, Rows};
use crate::error::Result;
use crate::numeric::directed::product;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::AttackSet;

impl<F: Float> Scoring for Rivals<F> {
    fn has_relative_scores(&self) -> bool {
        self.head.n_classes() > 2
    }

    fn background(&self, rows: &dyn Rows) -> Result<Background> {
        Background::of_means(rows)
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        self.map_rivals(rows, |scores, origin, rival| Ok(scores.gap(rival, origin)?.value))
    }

    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>> {
        self.attacker.check_rows(rows)?;
        self.map_rivals(rows, |scores, origin, rival| {
            let low = self.least_lead(scores, rival, self.head.owners[origin], size)?;
            let high = -self.least_lead(scores, origin, self.head.owners[rival], size)?;
            Ok(Interval { low, high })
        })
    }

    /// A row's lead is the gap between the best pieces of the two classes.
    fn attribute(
        &self,
        class: usize,
        rival: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>> {
        let Head { weights, intercepts, .. } = &self.head;
        let mut pairs = self.head.map_scores(rows, |scores| {
            Ok(([scores.best_of(class)?, scores.best_of(rival)?], scores.index))
        })?;
        sort_by_key(&mut pairs, |([own, other], _)| (own * intercepts.len() + other) as f64);
        let mut attributions = vec![Attribution::default(); rows.n_rows()];
        for alike in pairs.chunk_by(|a, b| a.0 == b.0) {
            let [own, other] = alike[0].0;
            let term = &|column: usize, value: f64| {
                (weights[(own, column)].widen() - weights[(other, column)].widen()) * value
            };
            let at_zero = intercepts[own].widen() - intercepts[other].widen();
            let gap = ColumnSum {
                at_zero,
                term,
                mean_term: &|column, summary| term(column, summary.mean),
            };
            let chosen: Vec<usize> = alike.iter().map(|&(_, row)| row).collect();
            for (&row, found) in chosen.iter().zip(background.split(gap, &*rows.pick(&chosen))) {
                attributions[row] = found;
            }
        }
        Ok(attributions)
    }
}

impl<F: Float> Rivals<F> {
    /// For each row, what `judge` makes of its scores, and of the best piece of the class at the
    /// origin and of each other one. The origin's own entry is zero.
    fn map_rivals<T: Copy + Default + Send>(
        &self,
        rows: &dyn Rows,
        judge: impl Fn(&Scores<'_, F>, usize, usize) -> Result<T> + Sync,
    ) -> Result<Array2<T>> {
        let n_classes = self.head.n_classes();
        let entries: Vec<Vec<T>> = self.head.map_scores(rows, |scores| {
            let best = if n_classes == 2 { scores.best_of(NEGATIVE) } else { scores.winner() }?;
            let entry = |class| match class == self.head.owners[best] {
                true => Ok(T::default()),
                false => judge(scores, best, scores.best_of(class)?),
            };
            (0..n_classes).map(entry).collect()
        })?;
        Ok(Array2::from_shape_fn((entries.len(), n_classes), |(row, class)| entries[row][class]))
    }

    /// A lower bound on a class's lead over another after an attack of at most `size`, given its
    /// `best` piece.
    fn least_lead(
        &self,
        scores: &Scores<'_, F>,
        best: usize,
        rival_class: usize,
        size: f64,
    ) -> Result<f64> {
        let defenders = scores.defenders(best);
        let lead = |piece: usize, rival: usize, loss: f64| -> Result<f64> {
            Ok(Interval::around(scores.gap(piece, rival)?.value, loss, 0.0).low)
        };
        // A bound that ignores ranges and whole moves is cheap, and rules out most rivals.
        let mut bounds = Vec::new();
        for rival in self.head.pieces_of(rival_class) {
            let mut value = f64::NEG_INFINITY;
            for &piece in &defenders {
                let loss = product(size, self.distance(piece, rival)?).up();
                value = value.max(lead(piece, rival, loss)?);
            }
            bounds.push(Ranked { value, rival });
        }
        sort_by_key(&mut bounds, |bound| bound.value);
        let AttackSet::Ranged(_) = self.attacker.set else { return Ok(bounds[0].value) };

        let mut least = f64::INFINITY;
        for Ranked { mut value, rival } in bounds {
            for &piece in &defenders {
                // No attack adds to a lead, so a piece that trails already cannot raise the bound.
                if value < least && scores.gap(piece, rival)?.value > value {
                    let loss = self.respond(piece, rival, scores.row, |response| {
                        response.greatest_loss(scores.row, size)
                    })?;
                    value = value.max(lead(piece, rival, loss)?);
                }
            }
            least = least.min(value);
        }
        Ok(least)
    }
}
