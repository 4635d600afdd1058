//! The [`Scoring`] and [`Threshold`] traits for a tree ensemble. They give the shared classifier
//! code the scores that it needs for probabilities, ROC curves, explanations and decision
//! thresholds.

use ndarray::Array2;

use super::forest::Forest;
use super::model::RobustTrees;
use super::tree::Tree;
use crate::classifier::{
    Attribution, Background, Interval, Scoring, Threshold, ThresholdSelector, intercept_for,
    two_class_scores,
};
use crate::data::{Label, Rows, class_sign};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> Scoring for RobustTrees<F, L> {
    /// For each split, the fraction of the `rows` reaching it that go to its high child.
    fn background(&self, rows: &dyn Rows) -> Result<Background> {
        Ok(Background::from_splits(
            self.forest().high_fractions(rows)?,
            self.forest().columns.len(),
        ))
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        Ok(two_class_scores(&self.raw_scores(rows)?))
    }

    fn class_score_ranges(&self, rows: &dyn Rows, size: f64) -> Result<Array2<Interval>> {
        Ok(two_class_scores(&self.forest().score_ranges(rows, size)?))
    }

    /// A lower bound on each row's score after any attack of at most this `size`.
    fn attacked_score_lower_bounds(&self, rows: &dyn Rows, size: f64) -> Result<Vec<Interval>> {
        self.verifier.attacked_score_lower_bounds::<F>(rows, size)
    }

    fn is_monotone(&self, column: usize, sign: f64) -> Result<bool> {
        self.forest().is_monotone(column, sign)
    }

    fn attribute(
        &self,
        class: usize,
        _other_class: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>> {
        let (forest, high_fractions) =
            (self.forest(), background.high_fractions.as_deref().unwrap_or_default());
        rows.try_map_costly_rows(forest.work_per_row(), |_, row| {
            Ok(forest.attribute(row, class_sign(class), high_fractions))
        })
    }
}

impl<F: Float, L: Label> Threshold for RobustTrees<F, L> {
    fn with_threshold(&self, rows: &dyn Rows, select: ThresholdSelector<'_>) -> Result<Self> {
        // `select` chooses a threshold for the scores without the intercept. The new intercept is
        // minus that threshold.
        let without_intercept = self.with_intercept(F::zero())?;
        let mut upper_bounds = without_intercept.forest().scores(rows)?;
        // The scores are rounded, so raise each to just above its exact value.
        upper_bounds
            .iter_mut()
            .for_each(|score| *score = without_intercept.forest().score_scale().just_above(*score));
        self.with_intercept(intercept_for(select(&upper_bounds)?)?)
    }

    fn with_classes_swapped(&self) -> Result<Self> {
        let Forest { trees, metadata, .. } = self.forest();
        let (trees, intercept) =
            (trees.iter().map(Tree::negated).collect(), self.forest().intercept());
        let attacker = self.forest().attacker().with_classes_swapped();
        // `0.0 - intercept` keeps an intercept of 0 from becoming −0.
        let mut swapped =
            self.with_forest(Forest::new(trees, 0.0 - intercept, attacker, metadata.clone())?);
        swapped.classes.reverse();
        Ok(swapped)
    }
}
