//! [`Builder`], the public options and entry point for training a [`RobustLinear`] model. The
//! optimisation itself starts in `strategy`.

use std::sync::Arc;

use super::settings::{Initialisation, LinearSettings};
use super::solution::LinearSolution;
use super::strategy::solve;
use crate::data::{Label, NEGATIVE, POSITIVE, class_of, label_pair};
use crate::error::Result;
use crate::estimator::{Bandwidth, Fallback, Stage, Task, Trained, builder};
use crate::models::linear::model::RobustLinear;
use crate::norm::Lp;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::parallel;
use crate::smoothing::{Gaussian, Smoothing};

/// The approximate number of passes over the rows in one fit, used to decide whether several fits
/// are worth running in parallel.
const PASSES_PER_FIT: usize = 10;

builder! {
    /// The options for training a [`RobustLinear`] model. Setters cannot fail; [`fit`](Self::fit)
    /// validates all options.
    ///
    /// ```
    /// use robust_linear::{Bandwidth, Lp, RobustLinear, Sigmoid, ndarray::array};
    ///
    /// let x = array![[1.0_f32, 0.3], [2.0, -0.2], [-1.0, 0.1], [-2.0, -0.4]];
    /// let model = RobustLinear::builder()
    ///     .norm(Lp::INFINITY)
    ///     .smoothing(Sigmoid)
    ///     .bandwidth(Bandwidth::Fixed(0.25))
    ///     .fit(&x, &[1, 1, 0, 0], 0.5)?;
    /// assert_eq!(model.weights()[1], 0.0);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    pub struct Builder {
        model: RobustLinear,
        settings: LinearBuilderSettings<L>,
        setters: [false_positive_rate, monotone, intercept],
        max_classes: 2,
        train_each: train_in_parallel,
        default_norm: Lp::TWO,
    }

    /// Trains for an attacker who may move each row by up to `eps` in the ℓ2 norm, with the
    /// defaults of [`Builder`].
    ///
    /// `x` has one example in each row, and `y` has one of two labels for each. The fit minimises
    /// the smoothed 0-1 loss `mean Q((y·(w·x + b) − ε) / h)` subject to `‖w‖* = 1`, where `Q` is
    /// the smoothing function, `h` is the bandwidth and `‖w‖*` is the dual norm.
    ///
    /// Two final checks can change that minimiser. First, a constant classifier replaces it if the
    /// constant's error is no higher. Second, the weight of a nearly constant column, such as a
    /// flag that is seldom set, is adjusted if this clearly reduces the training error. The
    /// smoothed loss gives such a column too small a weight.
    ///
    /// With more than four rows for each column, the robust training error is never clearly worse
    /// than that of [convex training](crate::baselines::ConvexTraining). With fewer rows,
    /// minimising the training error mostly fits noise, so `h` is chosen on a validation set. If
    /// the number of non-empty columns exceeds both 10,000 and the number of rows, the fit instead
    /// stays close to an L2-regularised logistic regression.
    ///
    /// # Errors
    /// - [`Error::Empty`](crate::Error::Empty) or [`Error::Shape`](crate::Error::Shape) if `x` is
    ///   empty or `y` has another length.
    /// - [`Error::NotFinite`](crate::Error::NotFinite) for a NaN or an infinity in `x` or `y`.
    /// - [`Error::Classes`](crate::Error::Classes) unless `y` has exactly two distinct labels.
    /// - [`Error::Parameter`](crate::Error::Parameter) if `eps` is negative or not finite.
    /// - [`Error::Overflow`](crate::Error::Overflow) if the values are so extreme that the model's
    ///   parameters overflow the float type.
    pub fn fit;
}

/// The builder's options that are specific to the linear model.
#[derive(Clone, Debug)]
pub(super) struct LinearBuilderSettings<L> {
    pub trainer: LinearSettings,
    /// The labels of the warm-start model, or empty if none was given.
    warm_start_labels: Vec<L>,
}

impl<L> Default for LinearBuilderSettings<L> {
    fn default() -> Self {
        Self { trainer: LinearSettings::default(), warm_start_labels: Vec::new() }
    }
}

impl<F: Float, L: Label> Builder<F, L> {
    /// Selects the estimator of Dohmatob (2024) as published: the Gaussian smoothing, no intercept,
    /// [`Bandwidth::Paper`], and one local optimisation from the mean of `y·x`, with a tolerance of
    /// 5·10⁻⁸. Later setters can override any of these options.
    #[doc(alias = "Dohmatob")]
    pub fn paper(mut self) -> Self {
        self.settings.trainer.initialisation = Initialisation::Mean;
        self.smoothing(Gaussian).intercept(false).bandwidth(Bandwidth::Paper).tolerance(5e-8)
    }

    /// The function `Q` that smooths the 0-1 loss. The default is [`Gaussian`].
    pub fn smoothing(mut self, smoothing: impl Smoothing) -> Self {
        self.settings.trainer.smoothing = Arc::new(smoothing);
        self
    }

    /// The rule for the bandwidth. The default is [`Bandwidth::Auto`].
    pub fn bandwidth(mut self, bandwidth: Bandwidth) -> Self {
        self.settings.trainer.bandwidth = bandwidth;
        self
    }

    /// The maximum number of distinct starting points for multi-start optimisation. They are the
    /// best of a few dozen candidates. Calling this method cancels a warm start. The default is 3.
    pub fn starts(mut self, count: usize) -> Self {
        self.settings.trainer.initialisation = Initialisation::MultiStart { n_starts: Some(count) };
        self
    }

    /// Optimises from `model` alone, instead of from several starting points.
    ///
    /// The model must have the same two labels as the training data, in either order. A constant
    /// model gives no starting direction, so multi-start optimisation is used in that case. A
    /// one-vs-one fit rejects a warm start.
    pub fn warm_start(mut self, model: &RobustLinear<F, L>) -> Self {
        self.settings.trainer.initialisation = match model.is_constant() {
            true => Initialisation::MultiStart { n_starts: None },
            false => Initialisation::Warm {
                weights: widen_all(model.weights()),
                intercept: model.intercept().widen(),
            },
        };
        self.settings.warm_start_labels = model.classes().to_vec();
        self
    }

    /// The relative tolerance: optimisation stops when a Newton step would lower the objective by
    /// less than `tolerance × max(objective, 0.01)`.
    ///
    /// With a bandwidth that is estimated from the data ([`Bandwidth::Auto`] or
    /// [`Bandwidth::Scaled`]), the default is `0.01·d / n`, clamped between 10⁻⁵ and 10⁻³. Here `d`
    /// is the number of weights in use and `n` is the number of rows. Smaller gains than that are
    /// sampling noise. With any other bandwidth, the default is 10⁻⁵.
    ///
    /// With an estimated bandwidth, optimisation also stops early if several consecutive iterations
    /// make almost no progress. Setting a tolerance turns off this early stopping.
    #[doc(alias = "tol")]
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.trainer.tolerance = Some(tolerance);
        self
    }

    /// The maximum number of iterations of the final optimisation, which uses all rows. The
    /// multi-start phase before it and the checks after it have their own fixed limits. The default
    /// is 200.
    ///
    /// Some fits use L-BFGS in several stages, and then this limit and the
    /// [`tolerance`](Self::tolerance) apply to each stage:
    ///
    /// - There are two stages, logistic regression and then fine-tuning, if the attacker makes a
    ///   limited number of edits (such as adding `k` words to a message). The same holds under ℓ2
    ///   if the number of columns exceeds both 10,000 and the number of rows. The default tolerance
    ///   is then at most 0.02.
    /// - There are four stages under a user-defined norm that is not smooth. Each stage smooths the
    ///   norm less than the one before.
    #[doc(alias("max_iter", "epochs"))]
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.settings.trainer.max_iterations = iterations;
        self
    }

    /// Returns the validated settings for `task`. A warm start whose labels are in the opposite
    /// order to `labels` is negated.
    fn settings_for(&self, task: &Task<'_>, labels: &[L]) -> Result<LinearSettings> {
        let LinearBuilderSettings { mut trainer, warm_start_labels } = self.settings.clone();
        trainer.check(task.rows.n_columns())?;
        if let Initialisation::Warm { weights, intercept } = &mut trainer.initialisation {
            let classes = warm_start_labels.iter().map(|label| class_of(label, labels));
            if classes.collect::<Result<Vec<_>>>()? == [POSITIVE, NEGATIVE] {
                weights.iter_mut().chain([intercept]).for_each(|value| *value = -*value);
            }
        }
        Ok(trainer)
    }

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustLinear<F, L>> {
        let (settings, task) = (&self.settings_for(task, labels)?, &task.begin(Stage::Search));
        // To save a pass over the table, there is no check for non-finite values in advance. A
        // successful fit ends by certifying every row, which detects them. If the fit fails,
        // `check_finite` runs afterwards, so that a non-finite value is reported as the cause.
        solve(task, settings)
            .and_then(|solution| build_model(task, settings, solution, label_pair(labels)))
            .or_else(|error| task.rows.check_finite().and(Err(error)))
    }

    fn train_in_parallel(
        &self,
        tasks: &[Task<'_>],
        labels: &[L],
    ) -> Result<Vec<RobustLinear<F, L>>> {
        let Some(first) = tasks.first() else { return Ok(Vec::new()) };
        first.rows.check_finite()?;
        let settings = &self.settings_for(first, labels)?;
        // The label type need not be `Sync`, so the models are assembled on this thread.
        let model_of = |(solution, task): (Result<LinearSolution>, Task<'_>)| {
            build_model(&task, settings, solution?, label_pair(labels))
        };
        solve_each(tasks, settings).into_iter().map(model_of).collect()
    }
}

/// Solves several `tasks` on the same rows in parallel.
fn solve_each<'a>(
    tasks: &[Task<'a>],
    settings: &LinearSettings,
) -> Vec<(Result<LinearSolution>, Task<'a>)> {
    let work = PASSES_PER_FIT * tasks.iter().map(|task| task.rows.work()).sum::<usize>();
    parallel::map(tasks, work, |task| {
        let task = task.begin(Stage::Search);
        (solve(&task, settings), task)
    })
}

/// Trains a linear model with default settings, for use inside another model. If the task has a
/// target false-positive rate, it is left to the caller to set the decision threshold.
pub(crate) fn train_with_defaults<F: Float>(task: &Task<'_>) -> Result<RobustLinear<F, bool>> {
    train(task, &LinearSettings::default(), [false, true]).map(|trained| trained.model)
}

pub(super) fn train<F: Float, L: Label>(
    task: &Task<'_>,
    settings: &LinearSettings,
    labels: [L; 2],
) -> Result<Trained<RobustLinear<F, L>>> {
    let task = &task.begin(Stage::Search);
    // The majority-class classifier replaces a model that does no better than it.
    solve(task, settings)?.into_model(task, labels, Fallback::MajorityClass)
}

/// Converts a `solution` into a model. If the task has a target false-positive rate, also sets the
/// decision threshold.
fn build_model<F: Float, L: Label>(
    task: &Task<'_>,
    settings: &LinearSettings,
    solution: LinearSolution,
    labels: [L; 2],
) -> Result<RobustLinear<F, L>> {
    let model = solution.into_model(task, labels, Fallback::MajorityClass)?.model;
    // The closure refits on one cross-validation fold, for which any two labels will do.
    task.tune_threshold(model, &|fold| {
        Ok(Box::new(train::<F, _>(fold, settings, [false, true])?.model))
    })
}
