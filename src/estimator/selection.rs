//! Model selection: cross-validation of the bandwidth, and a path over many radii.

use ndarray::AsArray;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::bandwidth::Bandwidth;
use super::builder::Builder;
use super::outcome::{Outcome, into_model};
use super::trainer::Trainer;
use crate::data::{Features, Label, Labelled, Targets};
use crate::error::{Result, check};
use crate::model::RobustLinear;
use crate::numeric::float::Float;
use crate::numeric::parallel;

/// The result of [`Builder::cross_validate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation<F, L> {
    /// Each candidate's certified error on held-out rows, in the order given.
    pub robust_errors: Vec<f64>,
    /// The index of the candidate with the least error, or of the first such one.
    pub best: usize,
    /// The model trained on all rows with that candidate.
    pub model: RobustLinear<F, L>,
}

impl<F: Float, L: Label> Builder<F, L> {
    /// Picks among `candidates` by stratified cross-validation, and trains with the winner.
    ///
    /// Each class is shuffled by the seed and dealt into `folds` parts. No rows are copied for a
    /// fold.
    ///
    /// ```
    /// use robust_linear::{Bandwidth, RobustLinear, synthetic::GaussianPair};
    ///
    /// let (x, y) = GaussianPair::isotropic(&[1.0, 0.5])?.sample::<f64>(300, 0)?;
    /// let candidates = [0.5, 1.0, 2.0].map(Bandwidth::Scaled);
    /// let choice = RobustLinear::builder().cross_validate(&x, &y, 0.2, &candidates, 5)?;
    /// assert!(choice.robust_errors[choice.best] < 0.3);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit), if there are no candidates, and unless `folds` is from 2 to the
    /// number of rows in the smaller class.
    pub fn cross_validate<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
        candidates: &[Bandwidth],
        folds: usize,
    ) -> Result<CrossValidation<F, L>>
    where
        L: 'y,
    {
        let eps = check::non_negative("eps", eps.widen())?;
        check::count("the number of candidates", candidates.len())?;
        let (data, attacker) = self.check(x, y.into())?;
        data.rows.check_finite()?;
        let (targets, fold_of) = (&data.targets, deal(&data.targets, folds, self.settings.seed)?);
        let builders: Vec<Self> =
            candidates.iter().map(|candidate| self.clone().bandwidth(candidate.clone())).collect();

        let mut robust_errors = vec![0.0; candidates.len()];
        for fold in 0..folds {
            let kept = targets.reweighted(|row| f64::from(fold_of[row] != fold));
            let training =
                Labelled { rows: data.rows.clone(), targets: kept, classes: data.classes.clone() };
            for (builder, error) in builders.iter().zip(&mut robust_errors) {
                let verdicts =
                    builder.fit_checked(&training, &attacker, eps)?.verdicts(&data.rows)?;
                *error += targets.share(|row| {
                    fold_of[row] == fold && verdicts[row].fails_at(targets.positive[row], eps)
                });
            }
        }
        let best = (0..candidates.len())
            .min_by(|&a, &b| robust_errors[a].total_cmp(&robust_errors[b]))
            .unwrap_or(0);
        Ok(CrossValidation {
            model: builders[best].fit_checked(&data, &attacker, eps)?,
            robust_errors,
            best,
        })
    }

    /// One model for each of `radii`, in their order. Their reports show what robustness costs in
    /// clean error.
    ///
    /// Only the least and the greatest radius get the full search. Each of the others starts from
    /// the models already trained on either side of it, and has a default tolerance of 10⁻³. The
    /// progress callback may be called from several threads at once, and a break stops only the fit
    /// that called it.
    ///
    /// ```
    /// use robust_linear::{RobustLinear, synthetic::GaussianPair};
    ///
    /// let (x, y) = GaussianPair::isotropic(&[1.0, 0.5])?.sample::<f64>(300, 0)?;
    /// for model in RobustLinear::builder().path(&x, &y, &[0.0, 0.2, 0.4])? {
    ///     let report = model.report().unwrap();
    ///     println!("ε = {}: clean {:.3}, robust {:.3}", report.eps, report.clean_error, report.robust_error);
    /// }
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit), for each radius.
    pub fn path<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        radii: &[F],
    ) -> Result<Vec<RobustLinear<F, L>>>
    where
        L: 'y,
    {
        let radii = radii
            .iter()
            .map(|eps| check::non_negative("eps", eps.widen()))
            .collect::<Result<Vec<f64>>>()?;
        let (data, attacker) = self.check(x, y.into())?;
        data.rows.check_finite()?;
        let trainer = Trainer::new(&self.settings, &attacker, &data.rows, data.targets.clone())?;
        let finish = |(outcome, &eps)| {
            into_model(outcome, &data, &self.settings.threat, eps, self.settings.intercept)
        };
        follow(&trainer, &radii)?.into_iter().zip(&radii).map(finish).collect()
    }
}

/// Each row's fold. Rows of zero weight are in none.
fn deal(targets: &Targets, folds: usize, seed: u64) -> Result<Vec<usize>> {
    let (mut fold_of, mut rng) =
        (vec![usize::MAX; targets.len()], Xoshiro256PlusPlus::seed_from_u64(seed));
    for class in [false, true] {
        let mut rows: Vec<usize> = (0..targets.len())
            .filter(|&row| targets.positive[row] == class && targets.weight(row) > 0.0)
            .collect();
        let requirement = "from 2 to the number of rows in the smaller class";
        check::that(
            (2..=rows.len()).contains(&folds),
            "the number of folds",
            requirement,
            folds as f64,
        )?;
        rows.shuffle(&mut rng);
        rows.into_iter().enumerate().for_each(|(position, row)| fold_of[row] = position % folds);
    }
    Ok(fold_of)
}

/// Searches at both ends, and fills in the radii between them by bisection.
fn follow(trainer: &Trainer<'_>, radii: &[f64]) -> Result<Vec<Outcome>> {
    let mut sorted = radii.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.dedup();
    let outcomes = match *sorted {
        [] => Vec::new(),
        [only] => vec![trainer.fit(only)?],
        [least, .., greatest] => {
            let (first, last) =
                parallel::join(trainer.work(), || trainer.fit(least), || trainer.fit(greatest));
            let (first, last) = (first?, last?);
            let between = bisect(trainer, &sorted, [&first, &last]);
            [first].into_iter().chain(between).chain([last]).collect()
        }
    };
    Ok(radii
        .iter()
        .map(|&eps| outcomes[sorted.partition_point(|&other| other < eps)].clone())
        .collect())
}

/// The fits at all of `radii` but the first and the last, whose fits are `ends`.
fn bisect(trainer: &Trainer<'_>, radii: &[f64], ends: [&Outcome; 2]) -> Vec<Outcome> {
    let [least, _, .., greatest] = *radii else { return Vec::new() };
    let middle = radii.len() / 2;
    let outcome =
        trainer.fit_between(radii[middle], ends, (radii[middle] - least) / (greatest - least));
    let (below, above) = parallel::join(
        trainer.work(),
        || bisect(trainer, &radii[..=middle], [ends[0], &outcome]),
        || bisect(trainer, &radii[middle..], [&outcome, ends[1]]),
    );
    below.into_iter().chain([outcome]).chain(above).collect()
}
