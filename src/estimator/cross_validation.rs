//! Stratified cross-validation of any kind of model.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::task::Task;
use crate::classifier::{Certify, Outcome};
use crate::error::{Error, Result, check};

/// The fold of a row with no weight.
const NO_FOLD: usize = usize::MAX;

/// The candidates' certified errors on held-out rows, and the winner trained on all rows.
pub(crate) struct Selection<M> {
    pub robust_errors: Vec<f64>,
    pub best: usize,
    pub model: M,
}

impl Task<'_> {
    /// Picks among `candidates`. A fold is held out by giving its rows no weight, so no rows are
    /// copied.
    pub fn cross_validate<C, M: Certify>(
        &self,
        candidates: &[C],
        n_folds: usize,
        fit: impl Fn(&C, &Task<'_>) -> Result<M>,
    ) -> Result<Selection<M>> {
        let folds = self.stratified_folds(n_folds)?;
        check::count("the number of candidates", candidates.len())?;
        let targets = &self.targets;
        let mut robust_errors = vec![0.0; candidates.len()];
        for fold in 0..n_folds {
            let rest = targets.reweighted(|row| f64::from(folds[row] != fold));
            let training = Task { targets: rest, ..self.clone() };
            for (candidate, error) in candidates.iter().zip(&mut robust_errors) {
                let model = fit(candidate, &training)?;
                // A fit that was cut short would lose unfairly.
                if self.monitor.is_interrupted() {
                    return Err(Error::Interrupted);
                }
                let outcomes = model.outcomes(&*self.rows, &targets.classes, self.eps)?;
                *error +=
                    targets.share(|row| folds[row] == fold && outcomes[row] != Outcome::Robust);
            }
        }
        let by_error = |&a: &usize, &b: &usize| robust_errors[a].total_cmp(&robust_errors[b]);
        let best = (0..candidates.len()).min_by(by_error).unwrap_or(0);
        Ok(Selection { model: fit(&candidates[best], self)?, robust_errors, best })
    }

    /// Each row's fold. Each class is shuffled and spread evenly over them.
    fn stratified_folds(&self, n_folds: usize) -> Result<Vec<usize>> {
        let mut folds = vec![NO_FOLD; self.targets.n_rows()];
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.options.seed);
        for mut rows in self.targets.rows_by_class() {
            let requirement = "from 2 to the number of rows in the smallest class";
            let has_room = (2..=rows.len()).contains(&n_folds);
            check::that(has_room, "the number of folds", requirement, n_folds as f64)?;
            rows.shuffle(&mut rng);
            for (place, row) in rows.into_iter().enumerate() {
                folds[row] = place % n_folds;
            }
        }
        Ok(folds)
    }
}
