//! The options that every kind of fit has.

use std::marker::PhantomData;

use super::progress::{Callback, Monitor};
use super::setters::shared_setters;
use crate::data::{ClassOptions, Label};
use crate::numeric::float::Float;
use crate::threat::{Columns, Threat};

/// Options to set once and give to any builder, with [`Fit::options`](crate::Fit::options).
///
/// They always include a threat model. Builders differ in their default norm, so without one a
/// comparison could be against different attackers.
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
/// No option is ignored. A fit that cannot honour one returns an
/// [`Error::Unsupported`](crate::Error::Unsupported):
///
/// | Option | Refused by |
/// | --- | --- |
/// | A false-positive rate | Multiclass and pairwise fits, fits with no intercept, convex training, the perceptron and cross-validation |
/// | Monotone columns | Multiclass, pairwise and piecewise fits, and the perceptron |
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
    /// Sets only the threat model, which may be a plain norm.
    pub fn new(threat: impl Into<Threat>) -> Self {
        let options = TaskOptions { threat: threat.into(), ..TaskOptions::default() };
        Self { options, class_options: ClassOptions::default(), float: PhantomData }
    }
}

impl<F: Float, L: Label> FitOptions<F, L> {
    shared_setters!(in []);
    shared_setters!(false_positive_rate in []);
    shared_setters!(monotone in []);

    /// The result of calling here the setters that were called on the `later` options.
    pub(crate) fn merged(mut self, later: &Self) -> Self {
        let (own, TaskOptions { threat, monotone, chosen_seed, progress, .. }) =
            (&mut self.options, later.options.clone());
        own.threat = threat;
        own.monotone.extend(monotone);
        own.chosen_seed = chosen_seed.or(own.chosen_seed);
        own.progress = progress.or(own.progress.take());
        Self { class_options: self.class_options.merged(later.class_options.clone()), ..self }
    }
}

/// The options that a trainer sees: all but those whose type depends on the labels'.
#[derive(Clone, Debug)]
pub(crate) struct TaskOptions {
    pub threat: Threat,
    pub has_intercept: bool,
    /// Columns, and the sign of the score's slope in them.
    pub monotone: Vec<(Columns, i8)>,
    pub chosen_seed: Option<u64>,
    pub progress: Option<Callback>,
}

impl Default for TaskOptions {
    fn default() -> Self {
        Self {
            threat: Threat::default(),
            has_intercept: true,
            monotone: Vec::new(),
            chosen_seed: None,
            progress: None,
        }
    }
}

impl TaskOptions {
    pub fn seed(&self) -> u64 {
        self.chosen_seed.unwrap_or(0)
    }

    pub fn monitor(&self) -> Monitor {
        Monitor::new(self.progress.as_ref())
    }
}
