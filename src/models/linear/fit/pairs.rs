//! A linear model for each pair of classes.

use super::builder::{Builder, train};
use super::settings::Initialisation;
use crate::data::Label;
use crate::error::{Result, check};
use crate::estimator::{Task, Train, bandwidth_selection};
use crate::models::linear::model::RobustLinear;
use crate::models::pairwise::{
    PAIR_LABELS, Pairwise, PairwiseBuilder, TrainPairs, fit_pairwise_method,
};
use crate::numeric::float::Float;

impl<F: Float, L: Label> Builder<F, L> {
    fit_pairwise_method!(RobustLinear);

    bandwidth_selection! {
        /// As [`cross_validate`](Self::cross_validate), for a pairwise model. All pairs share the
        /// winner.
        ///
        /// # Errors
        /// As that method and [`fit_pairwise`](Self::fit_pairwise).
        pub fn cross_validate_pairwise -> Pairwise<RobustLinear<F, L>>, by PairwiseBuilder::new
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
