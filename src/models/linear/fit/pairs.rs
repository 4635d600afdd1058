//! A linear model for each pair of classes.

use ndarray::{ArrayView1, AsArray};

use super::builder::{Builder, train};
use super::selection::CrossValidation;
use super::settings::{Initialisation, Settings};
use crate::data::{Features, Label, TrainingSet};
use crate::error::{Error, Result};
use crate::estimator::{Bandwidth, Task};
use crate::models::linear::model::RobustLinear;
use crate::models::pairwise::{self, PAIR_LABELS, Pairwise};
use crate::numeric::float::Float;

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
        let data = self.check_pairs(x, y.into())?;
        train_pairs(&Task::new(&data, eps, &self.options)?, &self.settings, &data.labels)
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
        let data = self.check_pairs(x, y.into())?;
        let task = Task::new(&data, eps, &self.options)?;
        let selection = task.cross_validate(candidates, folds, |bandwidth, task| {
            let settings = Settings { bandwidth: bandwidth.clone(), ..self.settings.clone() };
            train_pairs(task, &settings, &data.labels)
        });
        selection.map(CrossValidation::new)
    }

    fn check_pairs<'x>(
        &self,
        x: &'x (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
    ) -> Result<TrainingSet<'x, L>> {
        if let Initialisation::Warm { .. } = self.settings.initialisation {
            return Err(Error::Unsupported { what: "a warm start for a pairwise fit" });
        }
        let data = pairwise::training_set(x, y, &self.class_options)?;
        self.settings.check(data.rows.n_columns()).map(|()| data)
    }
}

pub(crate) fn fit_pairs_by_default<F: Float, L: Label>(
    task: &Task<'_>,
    labels: &[L],
) -> Result<Pairwise<RobustLinear<F, L>>> {
    train_pairs(task, &Settings::default(), labels)
}

fn train_pairs<F: Float, L: Label>(
    task: &Task<'_>,
    settings: &Settings,
    labels: &[L],
) -> Result<Pairwise<RobustLinear<F, L>>> {
    Pairwise::fit(task, labels, &|pair| train(pair, settings, PAIR_LABELS))
}
