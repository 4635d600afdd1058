//! Stratified cross-validation of any kind of model.

use super::task::Task;
use crate::classifier::{Certify, Outcome};
use crate::error::{Error, Result, check};

/// The candidates' certified errors on held-out rows, and the winner trained on all rows.
pub(crate) struct Selection<M> {
    pub robust_errors: Vec<f64>,
    pub best: usize,
    pub model: M,
}

impl Task<'_> {
    /// Picks among `candidates`, which need not be in any order.
    pub fn cross_validate<C, M: Certify>(
        &self,
        candidates: &[C],
        n_folds: usize,
        fit: impl Fn(&C, &Task<'_>) -> Result<M>,
    ) -> Result<Selection<M>> {
        check::supported(
            self.rate.is_none(),
            "cross-validation of a fit for a false-positive rate",
        )?;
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
        let mut robust_errors = vec![0.0; candidates.len()];
        for fold in 0..n_folds {
            let training = Task { targets: folds.training(fold), ..self.clone() };
            for (candidate, error) in candidates.iter().zip(&mut robust_errors) {
                let model = fit(candidate, &training)?;
                // A fit that was cut short would lose unfairly.
                if self.monitor.is_interrupted() {
                    return Err(Error::Interrupted);
                }
                let outcomes = model.outcomes(&*self.rows, &targets.classes, self.eps)?;
                *error += targets
                    .share(|row| folds.holds_out(fold, row) && outcomes[row] != Outcome::Robust);
            }
        }
        let by_error = |&a: &usize, &b: &usize| robust_errors[a].total_cmp(&robust_errors[b]);
        let best = (0..candidates.len()).min_by(by_error).unwrap_or(0);
        Ok(Selection { model: fit(&candidates[best], self)?, robust_errors, best })
    }
}
