//! A linear model for each pair of classes.

use ndarray::AsArray;

use super::builder::{Builder, train};
use super::settings::Initialisation;
use crate::data::{Features, Label};
use crate::error::{Result, check};
use crate::estimator::{Bandwidth, CrossValidation, Task, Train};
use crate::models::linear::model::RobustLinear;
use crate::models::pairwise::{
    PAIR_LABELS, Pairwise, PairwiseBuilder, TrainPairs, fit_pairwise_method,
};
use crate::numeric::float::Float;

impl<F: Float, L: Label> Builder<F, L> {
    fit_pairwise_method!(RobustLinear);

    /// As [`cross_validate`](Self::cross_validate), for a pairwise model. All pairs share the
    /// winner.
    ///
    /// # Errors
    /// As that method and [`fit_pairwise`](Self::fit_pairwise).
    #[expect(
        clippy::type_complexity,
        reason = "an alias would hide the model's type from the docs"
    )]
    pub fn cross_validate_pairwise<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
        candidates: &[Bandwidth],
        folds: usize,
    ) -> Result<CrossValidation<F, L, Pairwise<RobustLinear<F, L>>>>
    where
        L: 'y,
    {
        PairwiseBuilder::new(self.clone()).run(x.as_table()?, y.into(), eps, |task, labels| {
            task.select(candidates, folds, |bandwidth, task| {
                PairwiseBuilder::new(self.clone().bandwidth(bandwidth.clone())).train(task, labels)
            })
        })
    }
}

impl<F: Float, L: Label> TrainPairs<F, L, RobustLinear<F, L>> for Builder<F, L> {
    fn train_pairs(&self, task: &Task<'_>, labels: &[L]) -> Result<Pairwise<RobustLinear<F, L>>> {
        let settings = &self.settings.trainer;
        let is_warm = matches!(settings.initialisation, Initialisation::Warm { .. });
        check::supported(!is_warm, "a warm start for a pairwise fit")?;
        task.rows.check_finite()?;
        settings.check(task.rows.n_columns())?;
        Pairwise::fit(task, labels, &|pair| train(pair, settings, PAIR_LABELS))
    }
}
