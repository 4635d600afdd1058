//! `AdditiveBuilder`, the public entry point for training an additive model, and its input checks.

use super::trainer::{AdditiveSettings, solve};
use crate::data::{Label, label_pair};
use crate::error::{Result, check};
use crate::estimator::two_stage::FineTuning;
use crate::estimator::{Stage, Task, Trained, builder};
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
    /// continuous columns only, it is trained against the stronger ℓ∞ attacker with the same ε.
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
        setters: [false_positive_rate, monotone],
        max_classes: 2,
        default_norm: Lp::INFINITY,
    }

    /// Trains for an attacker who may change every value of a row by up to `eps`, with the defaults
    /// of [`AdditiveBuilder`].
    ///
    /// `x` has one example in each row, and `y` has one of two labels for each row. The thresholds
    /// are optimised for this `eps`, so the robust error may rise sharply just above it.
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
        let settings = self.settings;
        // The closure refits the model on each fold of the cross-validation that sets the
        // threshold.
        task.tune_threshold(train(task, settings, label_pair(labels))?.model, &|fold| {
            Ok(Box::new(train::<F, _>(fold, settings, PAIR_LABELS)?.model))
        })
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

/// Rejects a task that neither additive models nor tree ensembles can train on: too many rows, or a
/// norm other than ℓp.
pub(crate) fn check_task(task: &Task<'_>) -> Result<()> {
    check::limit("rows", &[task.rows.n_rows()], u32::MAX.into())?;
    supported_norm(&task.attacker).map(drop)
}

/// Trains a two-class model, without adjusting its threshold to a target false-positive rate.
pub(crate) fn train<F: Float, L: Label>(
    task: &Task<'_>,
    settings: AdditiveSettings,
    labels: [L; 2],
) -> Result<Trained<RobustAdditive<F, L>>> {
    let task = &task.begin(Stage::Search);
    solve::<F>(task, settings).into_model(task, labels)
}
