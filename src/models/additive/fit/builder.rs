//! `AdditiveBuilder`, the public entry point for training an additive model, and its input checks.

use super::solution::AdditiveSolution;
use super::strategy::AdditiveStrategy;
use super::trainer::AdditiveSettings;
use crate::data::{ClassIndex, Label, label_pair};
use crate::error::{Result, check};
use crate::estimator::two_stage::FineTuning;
use crate::estimator::{PendingFit, Stage, Task, Trained, ValidationSplit, builder};
use crate::models::additive::certificate::supported_norm;
use crate::models::additive::model::RobustAdditive;
use crate::models::pairwise::{PAIR_LABELS, Pairwise, TrainPairs, fit_pairwise_method};
use crate::norm::Lp;
use crate::numeric::float::Float;

builder! {
    /// The options for training a [`RobustAdditive`]. Setters cannot fail; [`fit`](Self::fit)
    /// validates all options.
    ///
    /// The norm must be an [`Lp`]. Under ℓ1 with integer or categorical columns, the model is
    /// trained against the worst combination of changes that fits each row's budget. With
    /// continuous columns under ℓ1 or ℓ2, a validation set chooses between training against smaller
    /// ℓ∞ attacks, and approximating the robust linear model by many small steps.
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
    pub struct AdditiveBuilder {
        model: RobustAdditive,
        settings: AdditiveSettings,
        setters: [false_positive_rate, monotone, headroom],
        max_classes: 2,
        default_norm: Lp::INFINITY,
    }

    /// Trains for an attacker who may change every value of a row by up to `eps`, with the defaults
    /// of [`AdditiveBuilder`].
    ///
    /// `x` has one example in each row, and `y` has one of two labels for each row. The thresholds
    /// are optimised for this `eps`, with some [headroom](AdditiveBuilder::headroom) above it.
    ///
    /// # Errors
    /// The same as for [`RobustLinear::fit`](crate::RobustLinear::fit).
    #[doc(alias("GAM"))]
    pub fn fit;
}

impl<F: Float, L: Label> AdditiveBuilder<F, L> {
    /// Whether to fine-tune the convex (hinge loss) fit fully on Dohmatob's smoothed 0-1 loss
    /// (`true`), or not at all (`false`). Full fine-tuning helps on large training sets with many
    /// errors, but overfits small ones.
    ///
    /// By default, the fit interpolates between the convex model and a cautiously fine-tuned one,
    /// which is penalised for giving up rows that were already robust. The fine-tuned model's
    /// weight depends on how much it lowers the training error, compared with what overfitting
    /// alone would achieve. The fit report then describes the convex optimisation.
    ///
    /// A fit for a target false-positive rate is never fine-tuned.
    pub fn smoothed_finish(mut self, fine_tune: bool) -> Self {
        self.settings.fine_tuning = FineTuning::from_flag(fine_tune);
        self
    }

    /// The maximum number of solver iterations in each stage of training. The default is 200.
    #[doc(alias("max_iter", "epochs"))]
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.settings.max_iterations = iterations;
        self
    }

    fit_pairwise_method!(RobustAdditive);

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustAdditive<F, L>> {
        task.rows.check_finite()?;
        check_task(task)?;
        let strategy = AdditiveStrategy::choose::<F>(
            task,
            None,
            self.settings,
            AdditiveSolution::to_scoring::<F>,
        )?;
        train_with_threshold(task, strategy, self.settings, label_pair(labels))
    }
}

impl<F: Float, L: Label> TrainPairs<F, L, RobustAdditive<F, L>> for AdditiveBuilder<F, L> {
    fn train_pairs(&self, task: &Task<'_>, labels: &[L]) -> Result<Pairwise<RobustAdditive<F, L>>> {
        task.rows.check_finite()?;
        check_task(task)?;
        let settings = AdditiveSettings { n_other_classes: labels.len() - 1, ..self.settings };
        Pairwise::fit(task, labels, &|pair| train(pair, settings, PAIR_LABELS))
    }
}

/// Prepares a one-vs-one model with the default options as a candidate for model selection.
pub(crate) fn fit_pairs_on_splits<'a, F: Float, L: Label>(
    task: &'a Task<'_>,
    splits: &[ValidationSplit],
    labels: &'a [L],
) -> Result<PendingFit<'a, Pairwise<RobustAdditive<F, L>>>> {
    let n_classes = labels.len();
    let fit_pair = move |pair: &Task<'_>| train_candidate_pair::<F>(pair, n_classes);
    let fit_fold = |fold: &Task<'_>| {
        Pairwise::<RobustAdditive<F, _>>::fit(fold, &fold.targets.class_indices(), &fit_pair)
    };
    task.fit_on_splits(splits, fit_fold, move || Pairwise::fit(task, labels, &fit_pair))
}

/// Trains one pair of a one-vs-one candidate for model selection, on a task with `n_classes`.
pub(crate) fn train_candidate_pair<F: Float>(
    pair: &Task<'_>,
    n_classes: usize,
) -> Result<Trained<RobustAdditive<F, ClassIndex>>> {
    let settings = AdditiveSettings {
        n_other_classes: n_classes - 1,
        ..AdditiveSettings::for_model_selection()
    };
    train(pair, settings, PAIR_LABELS)
}

/// Rejects a task that neither additive models nor tree ensembles can train on: too many rows, or a
/// norm other than ℓp.
pub(crate) fn check_task(task: &Task<'_>) -> Result<()> {
    check::limit("rows", &[task.rows.n_rows()], u32::MAX.into())?;
    supported_norm(&task.attacker).map(drop)
}

/// Trains a two-class model, without adjusting its threshold to a target false-positive rate.
fn train<F: Float, L: Label>(
    task: &Task<'_>,
    settings: AdditiveSettings,
    labels: [L; 2],
) -> Result<Trained<RobustAdditive<F, L>>> {
    train_by_strategy(
        task,
        AdditiveStrategy::choose::<F>(task, None, settings, AdditiveSolution::to_scoring::<F>)?,
        settings,
        labels,
    )
}

/// Prepares a two-class model with the default options as a candidate for model selection.
pub(crate) fn fit_on_splits<'a, F: Float, L: Label + 'a>(
    task: &'a Task<'_>,
    splits: &[ValidationSplit],
    labels: [L; 2],
) -> Result<PendingFit<'a, RobustAdditive<F, L>>> {
    let settings = AdditiveSettings::for_model_selection();
    let strategy = AdditiveStrategy::choose::<F>(
        task,
        Some(splits),
        settings,
        AdditiveSolution::to_scoring::<F>,
    )?;
    task.fit_on_splits(
        splits,
        |fold| Ok(train_by_strategy::<F, _>(fold, strategy, settings, PAIR_LABELS)?.model),
        move || train_with_threshold(task, strategy, settings, labels),
    )
}

fn train_by_strategy<F: Float, L: Label>(
    task: &Task<'_>,
    strategy: AdditiveStrategy,
    settings: AdditiveSettings,
    labels: [L; 2],
) -> Result<Trained<RobustAdditive<F, L>>> {
    let task = &task.begin(Stage::Search);
    strategy.solve::<F>(task, settings)?.into_trained(task, labels)
}

/// Trains a two-class model, and sets its threshold if the task has a target false-positive rate.
fn train_with_threshold<F: Float, L: Label>(
    task: &Task<'_>,
    strategy: AdditiveStrategy,
    settings: AdditiveSettings,
    labels: [L; 2],
) -> Result<RobustAdditive<F, L>> {
    let model = train_by_strategy(task, strategy, settings, labels)?.model;
    task.tune_threshold(model, &|fold| strategy.solve::<F>(fold, settings)?.to_scoring::<F>(fold))
}
