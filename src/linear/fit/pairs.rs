//! A linear model for each pair of classes.

use ndarray::{ArrayView1, AsArray};

use super::builder::Builder;
use super::selection::CrossValidation;
use super::settings::Initialisation;
use super::solution::Fallback;
use super::trainer::Trainer;
use crate::data::{Features, Label, TrainingSet};
use crate::error::{Error, Result, check};
use crate::estimator::cross_validation::Folds;
use crate::estimator::{Bandwidth, Monitor, Stage};
use crate::linear::model::RobustLinear;
use crate::numeric::float::Float;
use crate::pairwise::{self, PairSet, Pairwise};
use crate::threat::Attacker;

impl<F: Float, L: Label> Builder<F, L> {
    /// Trains a model with these options for each pair of classes, on that pair's rows.
    ///
    /// The progress callback hears how many pairs are done. If it breaks, the others get rough
    /// models.
    ///
    /// # Errors
    /// As [`RobustMulticlass::fit`](crate::RobustMulticlass::fit) and [`fit`](Self::fit), but for
    /// at most 256 classes. A warm start is an [`Error::Unsupported`].
    pub fn fit_pairwise<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Pairwise<RobustLinear<F, L>>>
    where
        L: 'y,
    {
        let eps = check::non_negative("eps", eps.widen())?;
        let (data, attacker) = self.check_pairs(x, y.into())?;
        self.fit_pairs(&data, &attacker, eps, &self.options.monitor())
    }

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
        let eps = check::non_negative("eps", eps.widen())?;
        let (data, attacker) = self.check_pairs(x, y.into())?;
        let folds = Folds::stratified(&data.targets, folds, self.options.seed)?;
        let monitor = self.options.monitor();
        let selection = folds.select(&data, eps, candidates, &monitor, |bandwidth, data| {
            self.clone().bandwidth(bandwidth.clone()).fit_pairs(data, &attacker, eps, &monitor)
        });
        selection.map(CrossValidation::new)
    }

    fn check_pairs<'x>(
        &self,
        x: &'x (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
    ) -> Result<(TrainingSet<'x, L>, Attacker)> {
        if let Initialisation::Warm { .. } = self.settings.initialisation {
            return Err(Error::Unsupported { what: "a warm start for a pairwise fit" });
        }
        let (data, attacker) = pairwise::training_set(x, y, &self.weighting, &self.options.threat)?;
        self.settings.check(data.rows.n_columns()).map(|()| (data, attacker))
    }

    fn fit_pairs(
        &self,
        data: &TrainingSet<'_, L>,
        attacker: &Attacker,
        eps: f64,
        monitor: &Monitor,
    ) -> Result<Pairwise<RobustLinear<F, L>>> {
        let trainer @ Trainer { options, .. } = &self.trainer(attacker);
        Pairwise::fit(data, monitor, |pair, monitor| {
            let pair = PairSet { rows: monitor.begin(Stage::Search, &pair.rows), ..pair.clone() };
            trainer.fit(&pair.rows, &pair.targets, eps, monitor)?.into_model(
                &pair,
                options,
                attacker,
                eps,
                Fallback::MajorityClass,
            )
        })
    }
}
