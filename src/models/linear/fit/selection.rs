//! Model selection: cross-validation of the bandwidth, and a path over many radii.

use std::marker::PhantomData;

use ndarray::AsArray;

use super::builder::{Builder, conclude, train};
use super::settings::Settings;
use super::solution::Solution;
use super::strategy::solve;
use crate::data::{Features, Label};
use crate::error::{Result, check};
use crate::estimator::{Bandwidth, Selection, Stage, Task};
use crate::models::linear::model::RobustLinear;
use crate::numeric::float::Float;
use crate::numeric::parallel;

/// About how many passes over the rows a fit costs.
const PASSES_PER_FIT: usize = 10;

/// The result of a cross-validation, such as [`Builder::cross_validate`]. `M` is the kind of model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation<F, L, M = RobustLinear<F, L>> {
    /// Each candidate's certified error on held-out rows, in the order given.
    pub robust_errors: Vec<f64>,
    /// The index of the candidate with the least error, or of the first such one.
    pub best: usize,
    /// The model trained on all rows with that candidate.
    pub model: M,
    types: PhantomData<(F, L)>,
}

impl<F, L, M> CrossValidation<F, L, M> {
    pub(crate) fn new(Selection { robust_errors, best, model }: Selection<M>) -> Self {
        Self { robust_errors, best, model, types: PhantomData }
    }
}

impl<F: Float, L: Label> Builder<F, L> {
    /// Picks among `candidates` by stratified cross-validation, and trains with the winner.
    ///
    /// Each class is shuffled by the seed and split evenly into `folds` parts. No rows are copied
    /// for a fold.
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
    /// number of rows in the smallest class. If the progress callback breaks before the winner is
    /// known, no more fits start and the result is
    /// [`Error::Interrupted`](crate::Error::Interrupted).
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
        let (data, settings) = self.check(x, y.into())?;
        data.rows.check_finite()?;
        let task = Task::new(&data, eps, &self.options)?;
        let selection = task.cross_validate(candidates, folds, |bandwidth, task| {
            let settings = Settings { bandwidth: bandwidth.clone(), ..settings.clone() };
            Ok(train(task, &settings, data.label_pair())?.model)
        });
        selection.map(CrossValidation::new)
    }

    /// One model for each of `radii`, in their order. Their reports show what robustness costs in
    /// clean error.
    ///
    /// Each is the model that [`fit`](Self::fit) gives at that radius, bit for bit. The fits run
    /// side by side, so the progress callback may be called from several threads at once, and a
    /// break stops only the fit that called it.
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
        let (data, settings) = self.check(x, y.into())?;
        data.rows.check_finite()?;
        let fits = solve_each(&Task::new(&data, F::zero(), &self.options)?, &settings, &radii);
        // Labels may not be shared between threads, so the models are put together here.
        let model_of = |(solution, task): (Result<Solution>, Task<'_>)| {
            conclude(&task, &settings, solution?, data.label_pair())
        };
        fits.into_iter().map(model_of).collect()
    }
}

/// The solution at each of `radii`, with its own task.
fn solve_each<'a>(
    task: &Task<'a>,
    settings: &Settings,
    radii: &[f64],
) -> Vec<(Result<Solution>, Task<'a>)> {
    parallel::map(radii, PASSES_PER_FIT * radii.len() * task.rows.work(), |&eps| {
        let task =
            Task { eps, monitor: task.options.monitor(), ..task.clone() }.begin(Stage::Search);
        (solve(&task, settings), task)
    })
}
