//! Stratified cross-validation of any kind of model.

use std::marker::PhantomData;

use super::task::Task;
use crate::classifier::{Certify, Outcome};
use crate::error::{Error, Result, check};

/// The result of choosing among candidates, as [`Builder::cross_validate`](crate::Builder::cross_validate)
/// does. `M` is the kind of model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation<F, L, M = crate::RobustLinear<F, L>> {
    /// Each candidate's certified error on held-out rows, in the order given.
    pub robust_errors: Vec<f64>,
    /// The index of the candidate with the least error, or of the first such one.
    pub best: usize,
    /// The model trained on all rows with that candidate.
    pub model: M,
    types: PhantomData<(F, L)>,
}

impl Task<'_> {
    /// Picks among `candidates`, which need not be in any order.
    pub fn select<F, L, C, M: Certify>(
        &self,
        candidates: &[C],
        n_folds: usize,
        fit: impl Fn(&C, &Task<'_>) -> Result<M>,
    ) -> Result<CrossValidation<F, L, M>> {
        let robust_errors = self.cross_validated_errors(candidates, n_folds, &fit)?;
        let by_error = |&a: &usize, &b: &usize| robust_errors[a].total_cmp(&robust_errors[b]);
        let best = (0..candidates.len()).min_by(by_error).unwrap_or(0);
        let model = fit(&candidates[best], self)?;
        Ok(CrossValidation { robust_errors, best, model, types: PhantomData })
    }

    /// For each candidate, the weighted share of rows that its `fit` on the other folds does not
    /// certify.
    pub fn cross_validated_errors<C, M: Certify>(
        &self,
        candidates: &[C],
        n_folds: usize,
        fit: impl Fn(&C, &Task<'_>) -> Result<M>,
    ) -> Result<Vec<f64>> {
        self.refuse_rate("cross-validation of a fit for a false-positive rate")?;
        let targets = &self.targets;
        let has_room =
            targets.rows_by_class().iter().all(|rows| (2..=rows.len()).contains(&n_folds));
        let requirement = "from 2 to the number of rows in the smallest class";
        check::that(has_room, "the number of folds", requirement, n_folds as f64)?;
        check::count("the number of candidates", candidates.len())?;
        let folds = self.folds(n_folds);
        check::supported(
            folds.covers_all_rows(),
            "cross-validation where a class has too few groups of rows; copies of a row are one group",
        )?;
        // Folds are filled from the first, so the last is the one that may be empty.
        let is_filled = !folds.rows(n_folds - 1).is_empty();
        check::that(
            is_filled,
            "the number of folds",
            "at most the number of groups in some class",
            n_folds as f64,
        )?;
        let mut errors = vec![0.0; candidates.len()];
        for fold in 0..n_folds {
            let training = Task { targets: folds.training(fold), ..self.clone() };
            let held_out = folds.rows(fold);
            for (candidate, error) in candidates.iter().zip(&mut errors) {
                let model = fit(candidate, &training)?;
                // A fit that was cut short would lose unfairly.
                if self.monitor.is_interrupted() {
                    return Err(Error::Interrupted);
                }
                let outcomes = self.certify(&model, Some(&held_out))?;
                *error += targets.share(|row| outcomes[row] != Outcome::Robust);
            }
        }
        Ok(errors)
    }
}

/// Defines a method that picks a bandwidth by cross-validation, in an `impl<F: Float, L: Label>` of
/// a builder that has `bandwidth`. `$wrap` turns that builder into the one that trains.
macro_rules! bandwidth_selection {
    ($(#[$attribute:meta])* pub fn $method:ident -> $model:ty, by $wrap:expr) => {
        $(#[$attribute])*
        pub fn $method<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            eps: F,
            candidates: &[$crate::Bandwidth],
            folds: usize,
        ) -> $crate::Result<$crate::CrossValidation<F, L, $model>>
        where
            L: 'y,
        {
            use $crate::estimator::Train;
            $wrap(self.clone()).run(x.as_table()?, y.into(), eps, |task, labels| {
                task.select(candidates, folds, |bandwidth, task| {
                    $wrap(self.clone().bandwidth(bandwidth.clone())).train(task, labels)
                })
            })
        }
    };
}
pub(crate) use bandwidth_selection;
