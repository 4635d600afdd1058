//! The score of a sum of trees, as probabilities, explanations and thresholds need it.

use ndarray::Array2;

use super::model::RobustTrees;
use crate::classifier::{
    Attribution, Background, FalsePositiveRate, Interval, Scoring, threshold_methods,
    two_class_scores,
};
use crate::data::{Label, LabelledRows, Rows, class_sign};
use crate::error::Result;
use crate::numeric::float::Float;

impl<F: Float, L: Label> Scoring for RobustTrees<F, L> {
    fn background(&self, rows: &dyn Rows) -> Result<Background> {
        Ok(Background::of_splits(self.forest().high_shares(rows)?, self.forest().columns.len()))
    }

    fn class_scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        Ok(two_class_scores(&self.forest().scores(rows)?))
    }

    fn class_score_ranges(&self, rows: &dyn Rows, eps: f64) -> Result<Array2<Interval>> {
        Ok(two_class_scores(&self.forest().score_ranges(rows, eps)?))
    }

    fn attribute(
        &self,
        class: usize,
        _: usize,
        rows: &dyn Rows,
        background: &Background,
    ) -> Result<Vec<Attribution>> {
        let (forest, high_shares) =
            (self.forest(), background.high_shares.as_deref().unwrap_or_default());
        rows.try_map_costly_rows(forest.work_per_row(), |_, row| {
            Ok(forest.attribute(row, class_sign(class), high_shares))
        })
    }
}

impl<F: Float, L: Label> RobustTrees<F, L> {
    threshold_methods!();

    fn with_threshold(&self, data: &LabelledRows<'_>, rate: FalsePositiveRate) -> Result<Self> {
        let bare = self.with_intercept(F::zero())?;
        let mut upper_bounds = bare.forest().scores(&*data.rows)?;
        upper_bounds.iter_mut().for_each(|score| *score = bare.forest().units().just_above(*score));
        self.with_intercept(rate.intercept(&upper_bounds, &data.classes)?)
    }
}
