//! The training options that all model types share.

use std::marker::PhantomData;

use super::progress::{Callback, Monitor};
use super::setters::shared_setters;
use crate::data::{ClassOptions, Label};
use crate::numeric::float::Float;
use crate::threat::{Columns, Threat};

/// Training options that can be set once and passed to any builder, with
/// [`Fit::options`](crate::Fit::options).
///
/// The options always include a threat model. Otherwise each builder would use its own default
/// norm, and models that are meant to be compared could be trained against different attackers.
///
/// ```
/// use robust_linear::{FitOptions, Lp, RobustLinear, RobustTrees, ndarray::array};
///
/// let (x, y) = (array![[0.0], [1.0], [4.0], [5.0]], ["ham", "ham", "spam", "spam"]);
/// let options = FitOptions::new(Lp::INFINITY).positive_class("spam").balanced(true).seed(7);
/// let linear = RobustLinear::builder().options(&options).fit(&x, &y, 0.5)?;
/// let trees = RobustTrees::builder().options(&options).max_rules(9).fit(&x, &y, 0.5)?;
/// assert_eq!(linear.predict(&x)?, trees.predict(&x)?);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// No option is silently ignored. A fit that does not support an option returns an
/// [`Error::Unsupported`](crate::Error::Unsupported):
///
/// | Option | Not supported by |
/// | --- | --- |
/// | A target false-positive rate | Multiclass and one-vs-one fits, fits with no intercept, convex training, the perceptron and cross-validation |
/// | Monotone constraints | Multiclass, one-vs-one and piecewise-linear fits, and the perceptron |
/// | A threat model with scales or constraints on columns | The perceptron |
/// | A norm other than [`Lp`](crate::Lp) | Additive models and trees |
#[derive(Clone, Debug)]
#[must_use]
pub struct FitOptions<F, L> {
    pub(crate) options: TaskOptions,
    pub(crate) class_options: ClassOptions<L>,
    float: PhantomData<F>,
}

impl<F, L> FitOptions<F, L> {
    /// Creates options with only the threat model set. A plain norm can be passed as the threat
    /// model.
    pub fn new(threat: impl Into<Threat>) -> Self {
        let options = TaskOptions { threat: threat.into(), ..TaskOptions::default() };
        Self { options, class_options: ClassOptions::default(), float: PhantomData }
    }
}

impl<F: Float, L: Label> FitOptions<F, L> {
    // `in [field]` tells the macro where to find the `FitOptions`, and `in []` means `self`.
    shared_setters!(in []);
    shared_setters!(false_positive_rate in []);
    shared_setters!(monotone in []);
    shared_setters!(headroom in []);

    /// Returns these options, overridden by every option that was set on `overrides`. Monotone
    /// constraints are appended to the existing ones.
    pub(crate) fn merged(mut self, overrides: &Self) -> Self {
        let (options, TaskOptions { threat, monotone, chosen_seed, chosen_headroom, progress, .. }) =
            (&mut self.options, overrides.options.clone());
        options.threat = threat;
        options.monotone.extend(monotone);
        options.chosen_seed = chosen_seed.or(options.chosen_seed);
        options.chosen_headroom = chosen_headroom.or(options.chosen_headroom);
        options.progress = progress.or(options.progress.take());
        Self { class_options: self.class_options.merged(overrides.class_options.clone()), ..self }
    }
}

/// The options that a trainer receives: all shared options except those that depend on the label
/// type.
#[derive(Clone, Debug)]
pub(crate) struct TaskOptions {
    pub threat: Threat,
    pub has_intercept: bool,
    /// Monotone constraints as `(columns, sign)`, with +1 for increasing and −1 for decreasing.
    pub monotone: Vec<(Columns, i8)>,
    /// `None` if the user has not set a seed.
    pub chosen_seed: Option<u64>,
    /// `None` if the user has not turned headroom on or off.
    pub chosen_headroom: Option<bool>,
    pub progress: Option<Callback>,
}

impl Default for TaskOptions {
    fn default() -> Self {
        Self {
            threat: Threat::default(),
            has_intercept: true,
            monotone: Vec::new(),
            chosen_seed: None,
            chosen_headroom: None,
            progress: None,
        }
    }
}

impl TaskOptions {
    pub fn seed(&self) -> u64 {
        self.chosen_seed.unwrap_or(0)
    }

    pub fn keeps_headroom(&self) -> bool {
        self.chosen_headroom.unwrap_or(true)
    }

    /// Creates a new progress monitor, for one fit.
    pub fn monitor(&self) -> Monitor {
        Monitor::new(self.progress.as_ref())
    }
}
