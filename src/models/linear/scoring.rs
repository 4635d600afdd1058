//! Implements [`Scoring`] and [`Threshold`] for the linear model. Calibration, ROC curves, feature
//! contributions and decision thresholds are built on these two traits.

use ndarray::Array2;

use super::model::RobustLinear;
use super::scores::Hyperplane;
use crate::classifier::{
    Attribution, Background, ColumnSum, Interval, Scoring, Threshold, ThresholdSelector,
    intercept_for, two_class_scores,
};
use crate::data::{Label, NEGATIVE, POSITIVE, Rows, class_sign};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> Scoring for RobustLinear<F, L> {
    fn background(&self, rows: &dyn Rows) -> Result<Background> {
        Background::from_means(rows)
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        Ok(two_class_scores(&self.raw_scores(rows)?))
    }

    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>> {
        let responses = self.certifier.best_responses(rows)?;
        let ranges = self.certifier.hyperplane().map_scores(rows, |index, score, buffer| {
            let row = rows.row(index, buffer);
            // `responses[class]` is the optimal attack on a row of that class. It lowers the score
            // of a positive row, and raises the score of a negative row.
            let max_margin_reduction =
                |class: usize| responses[class].max_margin_reduction(row, size);
            Interval::around(
                score.value,
                max_margin_reduction(POSITIVE),
                max_margin_reduction(NEGATIVE),
            )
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
        let (sign, hyperplane) = (class_sign(class), self.certifier.hyperplane());
        let term = &|column: usize, value: f64| sign * hyperplane.weights[column] * value;
        let class_score = ColumnSum {
            at_zero: sign * hyperplane.intercept,
            term,
            mean_term: &|column, summary| term(column, summary.mean),
        };
        Ok(background.shapley_values(class_score, rows))
    }
}

impl<F: Float, L: Label> Threshold for RobustLinear<F, L> {
    fn with_threshold(
        &self,
        rows: &dyn Rows,
        select_threshold: ThresholdSelector<'_>,
    ) -> Result<Self> {
        // The threshold is chosen on `w·x` alone, rounded up to cover its rounding error. The new
        // intercept is minus the threshold.
        let upper_bounds = Hyperplane { intercept: 0.0, ..self.certifier.hyperplane() }
            .map_scores(rows, |_, score, _| (score.value + score.error).next_up())?;
        Self::new(
            self.weights().to_vec(),
            intercept_for(select_threshold(&upper_bounds)?)?,
            self.classes().clone(),
            self.certifier.attacker.clone(),
        )
    }

    fn with_classes_swapped(&self) -> Result<Self> {
        let weights = self.weights().iter().map(|&weight| F::zero() - weight).collect();
        let [negative, positive] = self.classes().clone();
        let attacker = self.certifier.attacker.with_classes_swapped();
        Self::new(weights, F::zero() - self.intercept(), [positive, negative], attacker)
    }
}
