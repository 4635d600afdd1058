//! The trait that every builder implements.

use std::fmt::Debug;

use ndarray::{ArrayView1, AsArray};

use super::options::FitOptions;
use super::task::Task;
use crate::classifier::Classifier;
use crate::data::{Features, Label, Table, TrainingSet};
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// A way to train a [`Classifier`]: a kind of model with its options. Sealed.
///
/// Fitting takes rows, their labels and the attack's radius ε, and returns a model that carries
/// its threat model. A model's builder also has its own `fit` and `options`. Import the trait
/// to cross-validate, to train at several radii, or to write code that takes any builder:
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
/// To keep builders of several kinds in one list, or to pick one at run time, see
/// [`AnyBuilder`](crate::AnyBuilder).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a builder for `{F}` rows and `{L}` labels",
    note = "get one from a model's `builder()`, such as `RobustLinear::builder()`"
)]
#[expect(private_bounds, reason = "the private supertrait seals this one")]
pub trait Fit<F: Float, L: Label>: Train<F, L, Self::Model> + Clone {
    /// The type of the trained model.
    type Model: Classifier<F, L>;

    /// Replaces the whole threat model with that of these shared `options`, and takes each other
    /// option that was set on them, as if its setter were called here.
    #[doc(alias("with_options", "set_params"))]
    #[must_use]
    fn options(
        self,
        options: &FitOptions<F, L>,
    ) -> impl Fit<F, L, Model = Self::Model> + use<Self, F, L> {
        Adapter { options: self.shared_options().merged(options), builder: self }
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As the builder's own `fit`.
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

    /// The robust error at `eps` by stratified cross-validation: the share of rows, with their
    /// weights, that a model trained on the other `folds` does not certify.
    ///
    /// The seed shuffles the rows, so builders with the same seed, weights and groups get the same
    /// folds. Copies of a row, and the rows of a group, stay in one fold.
    ///
    /// # Errors
    /// As [`fit`](Self::fit). `folds` must be from 2 to the rows of the smallest class, and some
    /// class must have that many groups. A false-positive rate is not supported. A break by the
    /// progress callback is an [`Error::Interrupted`](crate::Error::Interrupted).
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

    /// One model for each of `radii`, in their order. Each is the model that [`fit`](Self::fit)
    /// gives at that radius, so together they show what robustness costs in clean error.
    ///
    /// If the progress callback breaks, only the fit that called it stops.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), for each radius.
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

/// What a builder supplies to get [`Fit`]. `M` is its model.
pub(crate) trait Train<F: Float, L: Label, M>: Debug {
    fn shared_options(&self) -> FitOptions<F, L>;

    fn max_classes(&self) -> usize;

    /// Checks the builder's own options, the values in the rows, and that it can honour the whole
    /// `task`, and then trains.
    fn train(&self, task: &Task<'_>, labels: &[L]) -> Result<M>;

    /// The same for several `tasks`, which a builder may run side by side.
    fn train_each(&self, tasks: &[Task<'_>], labels: &[L]) -> Result<Vec<M>> {
        tasks.iter().map(|task| self.train(task, labels)).collect()
    }

    /// Checks the input, and gives `job` the task and each class's label.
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

/// A builder with other shared options than its own, which trains any type that its model converts into.
#[derive(Clone, Debug)]
pub(crate) struct Adapter<B, F, L> {
    pub options: FitOptions<F, L>,
    pub builder: B,
}

impl<F: Float, L: Label, B: Fit<F, L>> Fit<F, L> for Adapter<B, F, L> {
    type Model = B::Model;
}

impl<F: Float, L: Label, B: Fit<F, L, Model: Into<M>>, M> Train<F, L, M> for Adapter<B, F, L> {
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
