//! The public entry to a linear fit, and its options.

use std::sync::Arc;

use super::settings::{Initialisation, Settings};
use super::solution::Solution;
use super::strategy::solve;
use crate::data::{Label, NEGATIVE, POSITIVE, class_of, label_pair};
use crate::error::Result;
use crate::estimator::{Bandwidth, Fallback, Stage, Task, Trained, builder};
use crate::models::linear::model::RobustLinear;
use crate::norm::Lp;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::parallel;
use crate::smoothing::{Gaussian, Smoothing};

/// About how many passes over the rows a fit costs.
const PASSES_PER_FIT: usize = 10;

builder! {
    /// The estimator's options. Setters cannot fail; [`fit`](Self::fit) checks everything.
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
        settings: LinearSettings<L>,
        setters: [false_positive_rate, monotone, intercept],
        max_classes: 2,
        train_each: train_side_by_side,
        default_norm: Lp::TWO,
    }

    /// Trains for an attacker who may move each row by up to `eps` in the ℓ2 norm, with the
    /// defaults of [`Builder`].
    ///
    /// `x` has one example in each row, and `y` has one of two labels for each. The result
    /// minimises `mean Q((y·(w·x + b) − ε) / h)` over `‖w‖* = 1`, unless a constant classifier does
    /// as well, or other weights for some rare columns make clearly fewer errors.
    ///
    /// With more than four rows for each column, it is never clearly worse on its training rows than
    /// [convex training](crate::baselines::ConvexTraining). With fewer, the least training error is
    /// mostly noise. Held-out rows then choose how wide `h` is, or past 10,000 columns in use, the
    /// fit stays near a convex one with a ridge.
    ///
    /// # Errors
    /// - [`Error::Empty`](crate::Error::Empty) or [`Error::Shape`](crate::Error::Shape) if `x` is
    ///   empty or `y` has another length.
    /// - [`Error::NotFinite`](crate::Error::NotFinite) for a NaN or an infinity in `x` or `y`.
    /// - [`Error::Classes`](crate::Error::Classes) unless `y` has exactly two distinct labels.
    /// - [`Error::Parameter`](crate::Error::Parameter) if `eps` is negative or not finite.
    /// - [`Error::Overflow`](crate::Error::Overflow) if values lie so near the ends of the float
    ///   type's range that the model does not fit it.
    pub fn fit;
}

/// The trainer's settings, and the labels of the model that it starts from, if any.
#[derive(Clone, Debug)]
pub(super) struct LinearSettings<L> {
    pub trainer: Settings,
    warm_start_labels: Vec<L>,
}

impl<L> Default for LinearSettings<L> {
    fn default() -> Self {
        Self { trainer: Settings::default(), warm_start_labels: Vec::new() }
    }
}

impl<F: Float, L: Label> Builder<F, L> {
    /// Dohmatob's estimator as printed: the Gaussian smoothing, no intercept, [`Bandwidth::Paper`],
    /// and one descent from the mean of `y·x`, to a tolerance of 5·10⁻⁸. Later setters can change
    /// any of these.
    #[doc(alias = "Dohmatob")]
    pub fn paper(mut self) -> Self {
        self.settings.trainer.initialisation = Initialisation::Mean;
        self.smoothing(Gaussian).intercept(false).bandwidth(Bandwidth::Paper).tolerance(5e-8)
    }

    /// The function `Q` that smooths the error count. The default is [`Gaussian`].
    pub fn smoothing(mut self, smoothing: impl Smoothing) -> Self {
        self.settings.trainer.smoothing = Arc::new(smoothing);
        self
    }

    /// The rule for the bandwidth. The default is [`Bandwidth::Auto`].
    pub fn bandwidth(mut self, bandwidth: Bandwidth) -> Self {
        self.settings.trainer.bandwidth = bandwidth;
        self
    }

    /// Race up to `count` distinct starts, the best of a few dozen candidates. This replaces a warm
    /// start. The default is 3.
    pub fn starts(mut self, count: usize) -> Self {
        self.settings.trainer.initialisation = Initialisation::Search { n_starts: Some(count) };
        self
    }

    /// Descend from this model alone, with no search. It must have the table's two labels, in
    /// either order. A constant model has no direction, so the search runs after all. A pairwise fit
    /// refuses a warm start.
    pub fn warm_start(mut self, model: &RobustLinear<F, L>) -> Self {
        self.settings.trainer.initialisation = match model.is_constant() {
            true => Initialisation::Search { n_starts: None },
            false => Initialisation::Warm {
                weights: widen_all(model.weights()),
                intercept: model.intercept().widen(),
            },
        };
        self.settings.warm_start_labels = model.classes().to_vec();
        self
    }

    /// Stop when a Newton update would lower the objective by less than this share of it, or of
    /// 0.01 if that is more. The default is 10⁻⁵. With an automatic bandwidth it rises to a
    /// hundredth of the ratio of weights to rows, up to 10⁻³, because finer differences are noise.
    /// That default also ends a descent which only creeps through such noise.
    #[doc(alias = "tol")]
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.trainer.tolerance = Some(tolerance);
        self
    }

    /// The most iterations of the last descent, which uses all rows. The search before it and
    /// the checks after it have fixed caps of their own. The default is 200.
    ///
    /// Against edits or on a very wide table, this and the [`tolerance`](Self::tolerance) hold for
    /// each of two descents by L-BFGS, whose default tolerance is at most 0.02.
    /// Under a norm of your own that has corners, they hold for each of four.
    #[doc(alias("max_iter", "epochs"))]
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.settings.trainer.max_iterations = iterations;
        self
    }

    /// The trainer's settings, checked, for a task with these `labels`.
    fn settings_for(&self, task: &Task<'_>, labels: &[L]) -> Result<Settings> {
        let LinearSettings { mut trainer, warm_start_labels } = self.settings.clone();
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
        // A fit ends by certifying every row, which fails on a value that is not finite. That saves
        // a pass over the table, if any other failure is first traced back to such a value.
        solve(task, settings)
            .and_then(|solution| conclude(task, settings, solution, label_pair(labels)))
            .or_else(|error| task.rows.check_finite().and(Err(error)))
    }

    fn train_side_by_side(
        &self,
        tasks: &[Task<'_>],
        labels: &[L],
    ) -> Result<Vec<RobustLinear<F, L>>> {
        let Some(first) = tasks.first() else { return Ok(Vec::new()) };
        first.rows.check_finite()?;
        let settings = &self.settings_for(first, labels)?;
        // Labels may not be shared between threads, so the models are put together here.
        let model_of = |(solution, task): (Result<Solution>, Task<'_>)| {
            conclude(&task, settings, solution?, label_pair(labels))
        };
        solve_each(tasks, settings).into_iter().map(model_of).collect()
    }
}

/// The solutions of several `tasks` on the same rows, found side by side.
fn solve_each<'a>(tasks: &[Task<'a>], settings: &Settings) -> Vec<(Result<Solution>, Task<'a>)> {
    let work = PASSES_PER_FIT * tasks.iter().map(|task| task.rows.work()).sum::<usize>();
    parallel::map(tasks, work, |task| {
        let task = task.begin(Stage::Search);
        (solve(&task, settings), task)
    })
}

/// The fit with no options but the `task`'s, as a part of another model. That one sets any
/// threshold.
pub(crate) fn train_by_default<F: Float>(task: &Task<'_>) -> Result<RobustLinear<F, bool>> {
    train(task, &Settings::default(), [false, true]).map(|trained| trained.model)
}

pub(super) fn train<F: Float, L: Label>(
    task: &Task<'_>,
    settings: &Settings,
    labels: [L; 2],
) -> Result<Trained<RobustLinear<F, L>>> {
    let task = &task.begin(Stage::Search);
    solve(task, settings)?.into_model(task, labels, Fallback::MajorityClass)
}

/// The model of a `solution`, with the threshold for any false-positive rate.
fn conclude<F: Float, L: Label>(
    task: &Task<'_>,
    settings: &Settings,
    solution: Solution,
    labels: [L; 2],
) -> Result<RobustLinear<F, L>> {
    let model = solution.into_model(task, labels, Fallback::MajorityClass)?.model;
    task.keep_to_rate(model, &|fold| {
        Ok(Box::new(train::<F, _>(fold, settings, [false, true])?.model))
    })
}
