//! The public entry to an additive fit, and its options.

use std::marker::PhantomData;

use ndarray::AsArray;

use super::trainer::{Settings, solve};
use crate::data::{ClassOptions, Features, Label, TrainingSet};
use crate::error::{Result, check};
use crate::estimator::two_stage::Finish;
use crate::estimator::{FitOptions, Stage, Task, Trained, shared_setters};
use crate::models::additive::certificate::supported_norm;
use crate::models::additive::model::RobustAdditive;
use crate::models::pairwise::{self, PAIR_LABELS, Pairwise};
use crate::norm::Lp;
use crate::numeric::float::Float;

impl<F: Float, L: Label> RobustAdditive<F, L> {
    /// Trains for an attacker who may change every value of a row by up to `eps`, with the defaults
    /// of [`AdditiveBuilder`].
    ///
    /// `x` has one example in each row, and `y` has one of two labels for each. The steps are
    /// placed for this `eps`, so the robust error may rise sharply just past it.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`](crate::RobustLinear::fit).
    pub fn fit<'y>(x: &(impl Features<F> + ?Sized), y: impl AsArray<'y, L>, eps: F) -> Result<Self>
    where
        L: 'y,
    {
        Self::builder().fit(x, y, eps)
    }

    /// The fit's options, at their defaults.
    pub fn builder() -> AdditiveBuilder<F, L> {
        AdditiveBuilder::default()
    }
}

/// The options of an additive fit. Setters cannot fail; [`fit`](Self::fit) checks everything.
///
/// The norm must be an [`Lp`]. Under ℓ1 with whole moves or categories, the fit faces each row's
/// best edits. If moves are continuous, it prepares for the stronger ℓ∞ attacker with the same ε.
///
/// ```
/// use robust_linear::{Lp, RobustAdditive, Threat, ndarray::array};
///
/// // Spam can add links, but not remove them.
/// let links = array![[0.0_f32], [1.0], [2.0], [7.0]];
/// let y = ["ham", "ham", "spam", "spam"];
/// let builder = RobustAdditive::builder().threat(Threat::new(Lp::INFINITY).only_rise(0));
/// let model = builder.class_budget("ham", 0.0).fit(&links, &y, 5.0)?;
/// assert_eq!(model.certified_radius(&links)?[2], f32::INFINITY);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct AdditiveBuilder<F, L> {
    options: FitOptions,
    class_options: ClassOptions<L>,
    settings: Settings,
    float: PhantomData<F>,
}

impl<F, L> Default for AdditiveBuilder<F, L> {
    fn default() -> Self {
        Self {
            options: FitOptions { threat: Lp::INFINITY.into(), ..FitOptions::default() },
            class_options: ClassOptions::default(),
            settings: Settings::default(),
            float: PhantomData,
        }
    }
}

impl<F: Float, L: Label> AdditiveBuilder<F, L> {
    shared_setters!(false_positive_rate, monotone, groups, seed);

    /// Whether to follow the convex fit with a full descent on Dohmatob's smoothed count of errors.
    /// That helps where errors are many and rows plenty, and harms small tables.
    ///
    /// By default a descent that gives up no robust row is tried, and the model moves towards its
    /// result as far as the rows that it puts right outnumber those that chance would. The report
    /// is then the convex descent's. A fit for a false-positive rate has no finish.
    pub fn smoothed_finish(mut self, finish: bool) -> Self {
        self.settings.finish = Finish::chosen(finish);
        self
    }

    /// The most iterations of each descent. The default is 200.
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.settings.max_iterations = iterations;
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`RobustAdditive::fit`], and if an option, a weight or the threat model is faulty or does
    /// not suit the table.
    pub fn fit<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<RobustAdditive<F, L>>
    where
        L: 'y,
    {
        let data = TrainingSet::two_class(x, y.into(), &self.class_options)?;
        fit(&self.task(&data, eps)?, self.settings, data.label_pair())
    }

    /// Trains a model with these options for each pair of classes, on that pair's rows.
    ///
    /// The progress callback hears how many pairs are done. If it breaks, the others get constant
    /// models.
    ///
    /// # Errors
    /// As [`RobustMulticlass::fit`](crate::RobustMulticlass::fit) and [`fit`](Self::fit), but for
    /// at most 256 classes.
    pub fn fit_pairwise<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Pairwise<RobustAdditive<F, L>>>
    where
        L: 'y,
    {
        let data = pairwise::training_set(x, y.into(), &self.class_options)?;
        fit_pairs(&self.task(&data, eps)?, self.settings, &data.labels)
    }

    fn task<'a>(&'a self, data: &TrainingSet<'a, L>, eps: F) -> Result<Task<'a>> {
        let task = Task::new(data, eps, &self.options)?;
        check_task(&task).map(|()| task)
    }
}

/// Refuses what neither steps nor rules can be trained for.
pub(crate) fn check_task(task: &Task<'_>) -> Result<()> {
    check::limit("rows", &[task.rows.n_rows()], u32::MAX.into())?;
    supported_norm(&task.attacker).map(drop)
}

pub(crate) fn fit<F: Float, L: Label>(
    task: &Task<'_>,
    settings: Settings,
    labels: [L; 2],
) -> Result<RobustAdditive<F, L>> {
    task.keep_to_rate(train(task, settings, labels)?.model, &|fold| {
        Ok(Box::new(train::<F, _>(fold, settings, PAIR_LABELS)?.model))
    })
}

pub(crate) fn fit_pairs<F: Float, L: Label>(
    task: &Task<'_>,
    settings: Settings,
    labels: &[L],
) -> Result<Pairwise<RobustAdditive<F, L>>> {
    let settings = Settings { n_rivals: labels.len() - 1, ..settings };
    Pairwise::fit(task, labels, &|pair| train(pair, settings, PAIR_LABELS))
}

/// The model before any threshold.
pub(crate) fn train<F: Float, L: Label>(
    task: &Task<'_>,
    settings: Settings,
    labels: [L; 2],
) -> Result<Trained<RobustAdditive<F, L>>> {
    let task = &task.begin(Stage::Search);
    solve::<F>(task, settings).into_model(task, labels)
}
