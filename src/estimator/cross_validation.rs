//! Stratified cross-validation of any kind of model.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::progress::Monitor;
use crate::classifier::{Certify, Outcome};
use crate::data::{Label, Targets, TrainingSet};
use crate::error::{Error, Result, check};

/// The fold of a row with no weight.
const NO_FOLD: usize = usize::MAX;

/// Each training row's fold.
pub(crate) struct Folds {
    count: usize,
    of_row: Vec<usize>,
}

/// The candidates' certified errors on held-out rows, and the winner trained on all rows.
pub(crate) struct Selection<M> {
    pub robust_errors: Vec<f64>,
    pub best: usize,
    pub model: M,
}

impl Folds {
    /// Shuffles each class and spreads it evenly over the folds.
    pub fn stratified(targets: &Targets, count: usize, seed: u64) -> Result<Self> {
        let mut of_row = vec![NO_FOLD; targets.n_rows()];
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        for mut rows in targets.rows_by_class() {
            let requirement = "from 2 to the number of rows in the smallest class";
            check::that(
                (2..=rows.len()).contains(&count),
                "the number of folds",
                requirement,
                count as f64,
            )?;
            rows.shuffle(&mut rng);
            for (place, row) in rows.into_iter().enumerate() {
                of_row[row] = place % count;
            }
        }
        Ok(Self { count, of_row })
    }

    /// Picks among `candidates`. A fold is held out by giving its
    /// rows no weight, so no rows are copied.
    pub fn select<C, L: Label, M: Certify>(
        &self,
        data: &TrainingSet<'_, L>,
        eps: f64,
        candidates: &[C],
        monitor: &Monitor,
        fit: impl Fn(&C, &TrainingSet<'_, L>) -> Result<M>,
    ) -> Result<Selection<M>> {
        check::count("the number of candidates", candidates.len())?;
        let targets = &data.targets;
        let mut robust_errors = vec![0.0; candidates.len()];
        for fold in 0..self.count {
            let is_held_out = |row: usize| self.of_row[row] == fold;
            let rest = targets.reweighted(|row| f64::from(!is_held_out(row)));
            let training = TrainingSet { targets: rest, ..data.clone() };
            for (candidate, error) in candidates.iter().zip(&mut robust_errors) {
                let model = fit(candidate, &training)?;
                // A fit that was cut short would lose unfairly.
                if monitor.is_interrupted() {
                    return Err(Error::Interrupted);
                }
                let outcomes = model.outcomes(&*data.rows, &targets.classes, eps)?;
                *error += targets.share(|row| is_held_out(row) && outcomes[row] != Outcome::Robust);
            }
        }
        let by_error = |&a: &usize, &b: &usize| robust_errors[a].total_cmp(&robust_errors[b]);
        let best = (0..candidates.len()).min_by(by_error).unwrap_or(0);
        Ok(Selection { model: fit(&candidates[best], data)?, robust_errors, best })
    }
}
