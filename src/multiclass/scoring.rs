//! A head's scores, as probabilities and explanations need them.
//!
//! Each is measured from that of the row's predicted class, so what all classes share drops out.
//! With two classes it is measured from the negative one's, as a linear model's is.

use ndarray::Array2;

use super::model::RobustMulticlass;
use super::rivals::Rivals;
use super::scores::{Head, Scores};
use crate::classifier::{Attribution, Background, ColumnSum, Interval, Scoring};
use crate::data::{Label, NEGATIVE, Row, Rows};
use crate::error::Result;
use crate::numeric::directed::product;
use crate::numeric::float::Float;
use crate::threat::AttackSet;

impl<F: Float, L: Label> Scoring for RobustMulticlass<F, L> {
    fn has_relative_scores(&self) -> bool {
        self.classes().len() > 2
    }

    fn is_linear(&self) -> bool {
        true
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        self.rivals.map_rivals(rows, |scores, origin, rival| Ok(scores.gap(rival, origin)?.value))
    }

    fn class_score_ranges(&self, rows: &dyn Rows, eps: f64) -> Result<Array2<Interval>> {
        let rivals = &*self.rivals;
        rivals.attacker.check_rows(rows)?;
        let size = rivals.attacker.largest_size(eps);
        rivals.map_rivals(rows, |scores, origin, rival| {
            let fall = rivals.greatest_loss(rival, origin, scores.row, size)?;
            let rise = rivals.greatest_loss(origin, rival, scores.row, size)?;
            Ok(Interval::around(scores.gap(rival, origin)?.value, fall, rise))
        })
    }

    fn attribute(
        &self,
        class: usize,
        rival: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Vec<Attribution> {
        let Head { weights, intercepts, .. } = &self.rivals.head;
        let term = &|column: usize, value: f64| {
            (weights[(class, column)].widen() - weights[(rival, column)].widen()) * value
        };
        let at_zero = intercepts[class].widen() - intercepts[rival].widen();
        background.split(
            ColumnSum { at_zero, term, mean_term: &|column, summary| term(column, summary.mean) },
            rows,
        )
    }
}

impl<F: Float> Rivals<F> {
    /// For each row, what `judge` makes of its scores, the class at the origin and each other one.
    /// The origin's own entry is zero.
    fn map_rivals<T: Copy + Default + Send>(
        &self,
        rows: &dyn Rows,
        judge: impl Fn(&Scores<'_, F>, usize, usize) -> Result<T> + Sync,
    ) -> Result<Array2<T>> {
        let n_classes = self.head.n_classes();
        let entries: Vec<Vec<T>> = self.head.map_scores(rows, |scores| {
            let origin = if n_classes == 2 { NEGATIVE } else { scores.winner()? };
            let entry = |class| {
                if class == origin { Ok(T::default()) } else { judge(scores, origin, class) }
            };
            (0..n_classes).map(entry).collect()
        })?;
        Ok(Array2::from_shape_fn((entries.len(), n_classes), |(row, class)| entries[row][class]))
    }

    /// An upper bound on what an attack of at most `size` takes from the lead of `class`.
    fn greatest_loss(&self, class: usize, rival: usize, row: Row<'_>, size: f64) -> Result<f64> {
        match self.attacker.set {
            AttackSet::Ranged(_) => {
                self.respond(class, rival, row, |response| response.greatest_loss(row, size))
            }
            AttackSet::Ball | AttackSet::Restricted(_) => {
                Ok(product(size, self.distance(class, rival)?).up())
            }
        }
    }
}
