//! Stratified k-fold cross-validation of the robust error, for any model type.

use std::marker::PhantomData;

use super::task::Task;
use crate::classifier::{Certify, Outcome};
use crate::error::{Error, Result, check};

/// The result of selecting among candidates by cross-validation, as returned by
/// [`Builder::cross_validate`](crate::Builder::cross_validate). `M` is the model type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation<F, L, M = crate::RobustLinear<F, L>> {
    /// Each candidate's cross-validated robust error, in the order in which they were given.
    pub robust_errors: Vec<f64>,
    /// The index of the candidate with the lowest error. Ties go to the first.
    pub best: usize,
    /// The best candidate's model, refitted on all rows.
    pub model: M,
    types: PhantomData<(F, L)>,
}

impl Task<'_> {
    /// Selects the candidate with the lowest cross-validated robust error, and refits it on all
    /// rows. `fit` trains a model with one candidate's settings.
    pub fn select_by_cross_validation<F, L, C, M: Certify>(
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

    /// Returns each candidate's cross-validated robust error: the weighted fraction of rows that
    /// are not certified by the model that `fit` trains on the other folds.
    pub fn cross_validated_errors<C, M: Certify>(
        &self,
        candidates: &[C],
        n_folds: usize,
        fit: impl Fn(&C, &Task<'_>) -> Result<M>,
    ) -> Result<Vec<f64>> {
        self.refuse_false_positive_rate("cross-validation of a fit for a false-positive rate")?;
        let targets = &self.targets;
        let is_valid_count =
            targets.rows_by_class().iter().all(|rows| (2..=rows.len()).contains(&n_folds));
        let requirement = "from 2 to the number of rows in the smallest class";
        check::that(is_valid_count, "the number of folds", requirement, n_folds as f64)?;
        check::count("the number of candidates", candidates.len())?;
        let folds = self.folds(n_folds);
        check::supported(
            folds.covers_all_rows(),
            "cross-validation where a class has too few groups of rows; copies of a row are one group",
        )?;
        // Groups are dealt to the folds round-robin, so if any fold is empty then the last one is.
        let has_no_empty_fold = !folds.rows(n_folds - 1).is_empty();
        check::that(
            has_no_empty_fold,
            "the number of folds",
            "at most the number of groups in some class",
            n_folds as f64,
        )?;
        let mut errors = vec![0.0; candidates.len()];
        for fold in 0..n_folds {
            let training = Task { targets: folds.training_targets(fold), ..self.clone() };
            let validation_rows = folds.rows(fold);
            for (candidate, error) in candidates.iter().zip(&mut errors) {
                let model = fit(candidate, &training)?;
                // An interrupted fit is unfinished, so comparing its error would be unfair.
                if self.monitor.is_interrupted() {
                    return Err(Error::Interrupted);
                }
                let outcomes = self.certify(&model, Some(&validation_rows))?;
                // `certify` marks the rows that it skips as robust, so this adds only the fold's
                // errors.
                *error += targets.weighted_fraction(|row| outcomes[row] != Outcome::Robust);
            }
        }
        Ok(errors)
    }
}

/// Defines a method that selects a bandwidth by cross-validation. Use it in an
/// `impl<F: Float, L: Label>` of a builder that has a `bandwidth` setter. `$wrap` is applied to the
/// builder before each fit, for example to make the fit one-vs-one.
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
                task.select_by_cross_validation(candidates, folds, |bandwidth, task| {
                    $wrap(self.clone().bandwidth(bandwidth.clone())).train(task, labels)
                })
            })
        }
    };
}
pub(crate) use bandwidth_selection;
