//! A linear model's score, as probabilities and explanations need it.

use ndarray::Array2;

use super::model::RobustLinear;
use crate::classifier::{Attribution, Background, ColumnSum, Interval, Scoring, two_class_scores};
use crate::data::{Label, NEGATIVE, POSITIVE, Rows, class_sign};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> Scoring for RobustLinear<F, L> {
    fn background(&self, rows: &dyn Rows) -> Result<Background> {
        Background::of_means(rows)
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        Ok(two_class_scores(&self.raw_scores(rows)?))
    }

    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>> {
        let responses = self.certifier.responses(rows)?;
        let ranges = self.certifier.hyperplane().map_scores(rows, |index, score, buffer| {
            let row = rows.row(index, buffer);
            let loss = |class: usize| responses[class].greatest_loss(row, size);
            Interval::around(score.value, loss(POSITIVE), loss(NEGATIVE))
        })?;
        Ok(two_class_scores(&ranges))
    }

    fn is_monotone(&self, column: usize, sign: f64) -> Result<bool> {
        Ok(sign * self.weights()[column].widen() >= 0.0)
    }

    fn attribute(
        &self,
        class: usize,
        _: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>> {
        let (sign, plane) = (class_sign(class), self.certifier.hyperplane());
        let term = &|column: usize, value: f64| sign * plane.weights[column] * value;
        let lead = ColumnSum {
            at_zero: sign * plane.intercept,
            term,
            mean_term: &|column, summary| term(column, summary.mean),
        };
        Ok(background.split(lead, rows))
    }
}
