//! The public entry to a linear fit, and its options.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::{ArrayView1, AsArray};

use super::settings::{Initialisation, Settings};
use super::solution::Solution;
use super::strategy::solve;
use crate::data::{ClassOptions, Features, Label, NEGATIVE, POSITIVE, TrainingSet, class_of};
use crate::error::Result;
use crate::estimator::{Bandwidth, Fallback, FitOptions, Stage, Task, Trained, shared_setters};
use crate::models::linear::model::RobustLinear;
use crate::numeric::float::{Float, widen_all};
use crate::smoothing::{Gaussian, Smoothing};

impl<F: Float, L: Label> RobustLinear<F, L> {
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
    pub fn fit<'y>(x: &(impl Features<F> + ?Sized), y: impl AsArray<'y, L>, eps: F) -> Result<Self>
    where
        L: 'y,
    {
        Self::builder().fit(x, y, eps)
    }

    /// The estimator's options, at their defaults.
    pub fn builder() -> Builder<F, L> {
        Builder::default()
    }
}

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
#[derive(Clone)]
#[must_use]
pub struct Builder<F, L> {
    pub(super) options: FitOptions,
    pub(super) class_options: ClassOptions<L>,
    pub(super) settings: Settings,
    warm_start_labels: Vec<L>,
    float: PhantomData<F>,
}

impl<F, L> Default for Builder<F, L> {
    fn default() -> Self {
        Self {
            options: FitOptions::default(),
            class_options: ClassOptions::default(),
            settings: Settings::default(),
            warm_start_labels: Vec::new(),
            float: PhantomData,
        }
    }
}

impl<F: Float, L: Label> Builder<F, L> {
    /// Dohmatob's estimator as printed: the Gaussian smoothing, no intercept, [`Bandwidth::Paper`],
    /// and one descent from the mean of `y·x`, to a tolerance of 5·10⁻⁸. Later setters can change
    /// any of these.
    pub fn paper(mut self) -> Self {
        self.settings.initialisation = Initialisation::Mean;
        self.smoothing(Gaussian).intercept(false).bandwidth(Bandwidth::Paper).tolerance(5e-8)
    }

    shared_setters!(false_positive_rate, monotone, intercept, groups, seed);

    /// The function `Q` that smooths the error count. The default is [`Gaussian`].
    pub fn smoothing(mut self, smoothing: impl Smoothing) -> Self {
        self.settings.smoothing = Arc::new(smoothing);
        self
    }

    /// The rule for the bandwidth. The default is [`Bandwidth::Auto`].
    pub fn bandwidth(mut self, bandwidth: Bandwidth) -> Self {
        self.settings.bandwidth = bandwidth;
        self
    }

    /// Race up to `count` distinct starts, the best of a few dozen candidates. This replaces a warm
    /// start. The default is 3.
    pub fn starts(mut self, count: usize) -> Self {
        self.settings.initialisation = Initialisation::Search { n_starts: Some(count) };
        self
    }

    /// Descend from this model alone, with no search. It must have the table's two labels, in
    /// either order. A constant model has no direction, so the search runs after all.
    pub fn warm_start(mut self, model: &RobustLinear<F, L>) -> Self {
        self.settings.initialisation = match model.is_constant() {
            true => Initialisation::Search { n_starts: None },
            false => Initialisation::Warm {
                weights: widen_all(model.weights()),
                intercept: model.intercept().widen(),
            },
        };
        self.warm_start_labels = model.classes().to_vec();
        self
    }

    /// Stop when a Newton update would lower the objective by less than this share of it, or of
    /// 0.01 if that is more. The default is 10⁻⁵. With an automatic bandwidth it rises to a
    /// hundredth of the ratio of weights to rows, up to 10⁻³, because finer differences are noise.
    /// That default also ends a descent which only creeps through such noise.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = Some(tolerance);
        self
    }

    /// The most iterations of the last descent, which uses all rows. The search before it and
    /// the checks after it have fixed caps of their own. The default is 200.
    ///
    /// Against edits or on a very wide table, this and the [`tolerance`](Self::tolerance) hold for
    /// each of two descents by L-BFGS, whose default tolerance is at most 0.02.
    /// Under a norm of your own that has corners, they hold for each of four.
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.settings.max_iterations = iterations;
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`], and if an option, a weight or the threat model is faulty or does
    /// not suit the table.
    pub fn fit<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<RobustLinear<F, L>>
    where
        L: 'y,
    {
        let (data, settings) = self.check(x, y.into())?;
        let task = &Task::new(&data, eps, &self.options)?.begin(Stage::Search);
        // A fit ends by certifying every row, which fails on a value that is not finite. That saves
        // a pass over the table, if any other failure is first traced back to such a value.
        solve(task, &settings)
            .and_then(|solution| conclude(task, &settings, solution, data.label_pair()))
            .or_else(|error| data.rows.check_finite().and(Err(error)))
    }

    /// The table and the settings for it. Both are checked, but not that its values are finite.
    pub(super) fn check<'x>(
        &self,
        x: &'x (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
    ) -> Result<(TrainingSet<'x, L>, Settings)> {
        let data = TrainingSet::two_class_with_unread_values(x, y, &self.class_options)?;
        self.settings.check(data.rows.n_columns())?;
        let mut settings = self.settings.clone();
        if let Initialisation::Warm { weights, intercept } = &mut settings.initialisation {
            let classes = self.warm_start_labels.iter().map(|label| class_of(label, &data.labels));
            if classes.collect::<Result<Vec<_>>>()? == [POSITIVE, NEGATIVE] {
                weights.iter_mut().chain([intercept]).for_each(|value| *value = -*value);
            }
        }
        Ok((data, settings))
    }
}

/// The fit with no options but the `task`'s, as a part of another model. That one sets any
/// threshold.
pub(crate) fn train_by_default<F: Float>(task: &Task<'_>) -> Result<RobustLinear<F, bool>> {
    train(task, &Settings::default(), [false, true]).map(|trained| trained.model)
}

/// The same as a model of its own.
pub(crate) fn fit_by_default<F: Float, L: Label>(
    task: &Task<'_>,
    labels: [L; 2],
) -> Result<RobustLinear<F, L>> {
    let (task, settings) = (&task.begin(Stage::Search), &Settings::default());
    conclude(task, settings, solve(task, settings)?, labels)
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
pub(super) fn conclude<F: Float, L: Label>(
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

impl<F, L: fmt::Debug> fmt::Debug for Builder<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Builder")
            .field("options", &self.options)
            .field("class_options", &self.class_options)
            .field("settings", &self.settings)
            .finish()
    }
}
