//! The public [`Fit`] trait that every builder implements, and the private [`Train`] trait behind
//! it.

use std::fmt::Debug;

use ndarray::{ArrayView1, AsArray};

use super::options::FitOptions;
use super::task::Task;
use crate::classifier::Classifier;
use crate::data::{Features, Label, Table, TrainingSet};
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// A builder that can train a [`Classifier`]. This trait is sealed.
///
/// Fitting takes rows, their labels and the attack radius ε, and returns a model that carries its
/// threat model. Each builder also has inherent `fit` and `options` methods. Import this trait to
/// cross-validate, to train at several radii, or to write code that accepts any builder:
///
/// ```
/// use robust_linear::{Fit, FitOptions, Lp, Result, RobustLinear, RobustTrees};
/// use robust_linear::synthetic::GaussianPair;
///
/// fn error_of(builder: impl Fit<f64, i8>) -> Result<f64> {
///     let (x, y) = GaussianPair::isotropic(&[2.0, 0.5])?.sample(300, 0)?;
///     builder.options(&FitOptions::new(Lp::INFINITY)).cross_validated_error(&x, &y, 0.2, 5)
/// }
///
/// assert!(error_of(RobustLinear::builder())? < 0.1);
/// assert!(error_of(RobustTrees::builder().max_depth(2))? < 0.1);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// To keep builders of different types in one list, or to pick one at run time, see
/// [`AnyBuilder`](crate::AnyBuilder).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a builder for `{F}` rows and `{L}` labels",
    note = "get one from a model's `builder()`, such as `RobustLinear::builder()`"
)]
#[expect(private_bounds, reason = "the private supertrait seals this one")]
pub trait Fit<F: Float, L: Label>: Train<F, L, Self::Model> + Clone {
    /// The type of the trained model.
    type Model: Classifier<F, L>;

    /// Applies shared `options`. The builder's threat model is always replaced. Any other option is
    /// applied only if it was set in `options`, as if by the builder's own setter.
    #[doc(alias("with_options", "set_params"))]
    #[must_use]
    fn options(
        self,
        options: &FitOptions<F, L>,
    ) -> impl Fit<F, L, Model = Self::Model> + use<Self, F, L> {
        BuilderAdapter { options: self.shared_options().merged(options), builder: self }
    }

    /// Trains a model on the rows `x` and labels `y`, to be robust to attacks of radius `eps`.
    ///
    /// # Errors
    /// Returns the same errors as the builder's inherent `fit` method.
    #[doc(alias("train", "Estimator", "Trainer", "Learner"))]
    fn fit<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Self::Model>
    where
        L: 'y,
    {
        self.run(x.as_table()?, y.into(), eps, |task, labels| self.train(task, labels))
    }

    /// Estimates the robust error at radius `eps` by stratified cross-validation with `folds`
    /// folds. The result is the weighted fraction of rows that are not certified by the model
    /// trained on the other folds.
    ///
    /// The seed determines the shuffle, so builders with the same seed, weights and groups get the
    /// same folds. Each [group of duplicate or related rows](crate::row_groups) stays in one fold.
    ///
    /// # Errors Returns the same errors as [`fit`](Self::fit). In addition, `folds` must be between
    /// 2 and the number of rows in the smallest class. Every class must span at least two groups of
    /// rows, and at least one class must span `folds` groups. Without `groups`, each distinct row
    /// is a group. A target false-positive rate is not supported. If the progress callback stops a
    /// fit, the result is [`Error::Interrupted`](crate::Error::Interrupted).
    #[doc(alias("cross_val_score", "cross_validate", "kfold"))]
    fn cross_validated_error<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
        folds: usize,
    ) -> Result<f64>
    where
        L: 'y,
    {
        self.run(x.as_table()?, y.into(), eps, |task, labels| {
            let train = |builder: &&Self, fold: &Task<'_>| builder.train(fold, labels);
            Ok(task.cross_validated_errors(&[self], folds, train)?[0])
        })
    }

    /// Trains one model for each of the `radii`, in order. Each is the model that
    /// [`fit`](Self::fit) gives at that radius, so together they show the trade-off between
    /// robustness and clean error.
    ///
    /// If the progress callback returns `Break`, only the fit that called it stops.
    ///
    /// # Errors
    /// Returns the same errors as [`fit`](Self::fit), for any of the radii.
    #[doc(alias = "sweep")]
    fn path<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        radii: &[F],
    ) -> Result<Vec<Self::Model>>
    where
        L: 'y,
    {
        let radii = radii.iter().map(|eps| check::non_negative("eps", eps.widen()));
        let radii: Vec<f64> = radii.collect::<Result<_>>()?;
        self.run(x.as_table()?, y.into(), F::zero(), |task, labels| {
            let tasks = Vec::from_iter(radii.iter().map(|&eps| task.at_radius(eps)));
            self.train_each(&tasks, labels)
        })
    }
}

/// The methods that a builder implements in order to get [`Fit`]. `M` is the model type.
pub(crate) trait Train<F: Float, L: Label, M>: Debug {
    fn shared_options(&self) -> FitOptions<F, L>;

    fn max_classes(&self) -> usize;

    /// Trains a model. It first validates the builder's own options and the values in the rows, and
    /// checks that the builder supports everything that `task` asks for.
    fn train(&self, task: &Task<'_>, labels: &[L]) -> Result<M>;

    /// Trains one model for each task. A builder may override this to train them in parallel.
    fn train_each(&self, tasks: &[Task<'_>], labels: &[L]) -> Result<Vec<M>> {
        tasks.iter().map(|task| self.train(task, labels)).collect()
    }

    /// Validates the input, builds the [`Task`], and calls `job` with the task and the list of
    /// labels, indexed by class.
    fn run<T>(
        &self,
        rows: Table<'_>,
        y: ArrayView1<'_, L>,
        eps: F,
        job: impl FnOnce(&Task<'_>, &[L]) -> Result<T>,
    ) -> Result<T>
    where
        Self: Sized,
    {
        let FitOptions { options, class_options, .. } = &self.shared_options();
        let data = TrainingSet::new(rows, y, class_options, self.max_classes())?;
        job(&Task::new(&data, eps, options)?, &data.labels)
    }
}

/// Wraps a builder to override its shared options. The adapter also implements [`Train`] for any
/// type `M` that the builder's model converts into, by training the model and then converting it.
#[derive(Clone, Debug)]
pub(crate) struct BuilderAdapter<B, F, L> {
    pub options: FitOptions<F, L>,
    pub builder: B,
}

impl<F: Float, L: Label, B: Fit<F, L>> Fit<F, L> for BuilderAdapter<B, F, L> {
    type Model = B::Model;
}

impl<F: Float, L: Label, B: Fit<F, L, Model: Into<M>>, M> Train<F, L, M>
    for BuilderAdapter<B, F, L>
{
    fn shared_options(&self) -> FitOptions<F, L> {
        self.options.clone()
    }

    fn max_classes(&self) -> usize {
        self.builder.max_classes()
    }

    fn train(&self, task: &Task<'_>, labels: &[L]) -> Result<M> {
        self.builder.train(task, labels).map(Into::into)
    }

    fn train_each(&self, tasks: &[Task<'_>], labels: &[L]) -> Result<Vec<M>> {
        Ok(self.builder.train_each(tasks, labels)?.into_iter().map(Into::into).collect())
    }
}
