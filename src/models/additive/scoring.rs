//! Implements `Scoring` and `Threshold` for the additive model. The shared code for calibrated
//! probabilities, explanations and decision thresholds is built on these two traits.

use ndarray::Array2;

use super::function::StepFunction;
use super::model::RobustAdditive;
use super::score::{AdditiveTerm, FixedPointScorer};
use crate::classifier::{
    Attribution, Background, BackgroundColumn, ColumnSum, Interval, Scoring, Threshold,
    ThresholdSelector, intercept_for, two_class_scores,
};
use crate::data::{Label, Rows, class_sign};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> Scoring for RobustAdditive<F, L> {
    fn background(&self, rows: &dyn Rows) -> Result<Background> {
        Background::from_values(rows)
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        Ok(two_class_scores(&self.raw_scores(rows)?))
    }

    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>> {
        let (certifier, scorer) = (&self.certifier, self.scorer());
        certifier.attacker.check_rows(rows)?;
        let ranges = scorer.map_predictions(rows, |_, row, prediction| {
            scorer.scale.score_range(prediction.score, |class| {
                certifier.max_margin_reduction(class, row, size)
            })
        })?;
        Ok(two_class_scores(&ranges))
    }

    fn is_monotone(&self, column: usize, sign: f64) -> Result<bool> {
        let values = self.scorer().term(column).map_or(&[][..], |term| &term.values);
        Ok(values.is_sorted_by(|before, after| sign * before <= sign * after))
    }

    fn attribute(
        &self,
        class: usize,
        _: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>> {
        let (sign, scorer) = (class_sign(class), self.scorer());
        let term = &|column: usize, value: f64| {
            let score_change = |function: &AdditiveTerm| {
                function.values[function.interval(value)] - function.values[function.interval(0.0)]
            };
            sign * scorer.term(column).map_or(0.0, score_change)
        };
        let at_zero = sign * scorer.zero_row_score();
        let mean_term = &|column: usize, summary: &BackgroundColumn| {
            let Some(AdditiveTerm { thresholds, .. }) = scorer.term(column) else { return 0.0 };
            let intervals = summary.interval_fractions(thresholds);
            intervals.map(|(value, fraction)| fraction * term(column, value)).sum()
        };
        Ok(background.shapley_values(ColumnSum { at_zero, term, mean_term }, rows))
    }
}

impl<F: Float, L: Label> Threshold for RobustAdditive<F, L> {
    fn with_threshold(
        &self,
        rows: &dyn Rows,
        select_threshold: ThresholdSelector<'_>,
    ) -> Result<Self> {
        // The new intercept is derived from the threshold, so score the rows without the old one.
        // `select_threshold` takes a strict upper bound on each score, to allow for rounding.
        let scorer = FixedPointScorer::new(self.steps(), F::zero());
        let upper_bounds = scorer
            .map_predictions(rows, |_, _, prediction| scorer.scale.just_above(prediction.score))?;
        Self::new(
            self.steps().to_vec(),
            intercept_for(select_threshold(&upper_bounds)?)?,
            self.classes().clone(),
            self.certifier.attacker.clone(),
        )
    }

    fn with_classes_swapped(&self) -> Result<Self> {
        let steps = self.steps().iter().map(StepFunction::negated).collect();
        let [negative, positive] = self.classes().clone();
        let attacker = self.certifier.attacker.with_classes_swapped();
        Self::new(steps, F::zero() - self.intercept(), [positive, negative], attacker)
    }
}
