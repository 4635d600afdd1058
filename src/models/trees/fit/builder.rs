//! [`TreesBuilder`], the public entry point for training a tree ensemble, and its options.

use super::booster::TreesSettings;
use super::trainer::{train, train_pairs};
use crate::classifier::TwoClass;
use crate::data::{Label, label_pair};
use crate::error::{Result, check};
use crate::estimator::{Task, builder};
use crate::models::additive::fit::check_task;
use crate::models::pairwise::{Pairwise, TrainPairs, fit_pairwise_method};
use crate::models::trees::model::RobustTrees;
use crate::norm::Lp;
use crate::numeric::float::Float;

builder! {
    /// The options for training a [`RobustTrees`]. Setters never fail; [`fit`](Self::fit) validates
    /// all options.
    ///
    /// The ensemble is a sum of [rules](crate::Rule), and a validation set decides how many to grow.
    /// If they do no better there than an additive model, the result is that model, written as rules
    /// with one condition each.
    ///
    /// The norm must be an [`Lp`]. Rules are trained against an ℓ∞ attacker. Under any other norm,
    /// that attacker's radius is chosen by the robust error on the validation set.
    ///
    /// ```
    /// use robust_linear::{RobustTrees, ndarray::Array2};
    ///
    /// let x = Array2::from_shape_fn((400, 3), |(row, column)| (row / [1, 5, 25][column] % 5) as f32);
    /// let y: Vec<bool> = x.outer_iter().map(|row| row[0].min(row[1]) > 2.0 || row[2] > 3.0).collect();
    /// let model = RobustTrees::builder().max_rules(5).max_depth(2).fit(&x, &y, 0.25)?;
    /// assert!(model.rules().len() <= 5);
    /// assert_eq!(model.robust_error(&x, &y, 0.25)?, 0.0);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    pub struct TreesBuilder {
        model: RobustTrees,
        settings: TreesSettings,
        setters: [false_positive_rate, monotone, headroom],
        max_classes: 2,
        default_norm: Lp::INFINITY,
    }

    /// Trains for an attacker who may change every value of a row by up to `eps`, with the defaults
    /// of [`TreesBuilder`].
    ///
    /// `x` has one example in each row, with NaN for a missing value, and `y` has one of two labels
    /// for each row. The rules' thresholds are optimised for this `eps`, with some
    /// [headroom](TreesBuilder::headroom) above it.
    ///
    /// # Errors
    /// The same as for [`RobustLinear::fit`](crate::RobustLinear::fit), except that `x` may contain
    /// NaN.
    #[doc(alias("GBDT", "RandomForest", "boosting"))]
    pub fn fit;
}

impl<F: Float, L: Label> TreesBuilder<F, L> {
    /// The maximum number of conditions in a rule. Bounding a column on both sides counts as two.
    /// The default is 16, and most rules are much shorter.
    ///
    /// A depth of 1 gives the additive model, unless that has more steps than `max_rules`.
    #[doc(alias = "num_leaves")]
    pub fn max_depth(mut self, conditions: usize) -> Self {
        self.settings.max_depth = conditions;
        self
    }

    /// The maximum number of rules in the model, or in each classifier of a one-vs-one model.
    /// Training grows more rules, and then selects those that help most together, so it is no
    /// quicker. If the additive model is small enough and as good, that is returned. By default
    /// there is no limit, and a large table gets a few thousand rules.
    ///
    /// There is no learning rate, because the rules' values are refitted together.
    #[doc(alias("n_estimators", "num_boost_round", "learning_rate"))]
    pub fn max_rules(mut self, rules: usize) -> Self {
        self.settings.max_rules = rules;
        self
    }

    fit_pairwise_method!(RobustTrees);

    fn check(&self, task: &Task<'_>) -> Result<()> {
        check::count("max_depth", self.settings.max_depth)?;
        check::count("max_rules", self.settings.max_rules)?;
        task.rows.check_not_infinite()?;
        check_task(task)
    }

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustTrees<F, L>> {
        self.check(task)?;
        Ok(RobustTrees::labelled(train(task, self.settings)?.model, label_pair(labels)))
    }
}

impl<F: Float, L: Label> TrainPairs<F, L, RobustTrees<F, L>> for TreesBuilder<F, L> {
    fn train_pairs(&self, task: &Task<'_>, labels: &[L]) -> Result<Pairwise<RobustTrees<F, L>>> {
        self.check(task)?;
        train_pairs(task, self.settings, labels)
    }
}
