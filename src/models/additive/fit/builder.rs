//! The public entry to an additive fit, and its options.

use super::trainer::{Settings, solve};
use crate::data::{Label, label_pair};
use crate::error::{Result, check};
use crate::estimator::two_stage::Finish;
use crate::estimator::{Stage, Task, Trained, builder};
use crate::models::additive::certificate::supported_norm;
use crate::models::additive::model::RobustAdditive;
use crate::models::pairwise::{PAIR_LABELS, Pairwise, TrainPairs, fit_pairwise_method};
use crate::norm::Lp;
use crate::numeric::float::Float;

builder! {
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
    pub struct AdditiveBuilder {
        model: RobustAdditive,
        settings: Settings,
        setters: [false_positive_rate, monotone],
        max_classes: 2,
        default_norm: Lp::INFINITY,
    }

    /// Trains for an attacker who may change every value of a row by up to `eps`, with the defaults
    /// of [`AdditiveBuilder`].
    ///
    /// `x` has one example in each row, and `y` has one of two labels for each. The steps are
    /// placed for this `eps`, so the robust error may rise sharply just past it.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`](crate::RobustLinear::fit).
    #[doc(alias("GAM"))]
    pub fn fit;
}

impl<F: Float, L: Label> AdditiveBuilder<F, L> {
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
        task.keep_to_rate(train(task, settings, label_pair(labels))?.model, &|fold| {
            Ok(Box::new(train::<F, _>(fold, settings, PAIR_LABELS)?.model))
        })
    }
}

impl<F: Float, L: Label> TrainPairs<F, L, RobustAdditive<F, L>> for AdditiveBuilder<F, L> {
    fn train_pairs(&self, task: &Task<'_>, labels: &[L]) -> Result<Pairwise<RobustAdditive<F, L>>> {
        task.rows.check_finite()?;
        check_task(task)?;
        let settings = Settings { n_rivals: labels.len() - 1, ..self.settings };
        Pairwise::fit(task, labels, &|pair| train(pair, settings, PAIR_LABELS))
    }
}

/// Refuses what neither steps nor rules can be trained for.
pub(crate) fn check_task(task: &Task<'_>) -> Result<()> {
    check::limit("rows", &[task.rows.n_rows()], u32::MAX.into())?;
    supported_norm(&task.attacker).map(drop)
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
