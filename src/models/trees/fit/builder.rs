//! The public entry to a fit of rules, and its options.

use super::booster::Settings;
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
    /// The options of a fit of rules. Setters cannot fail; [`fit`](Self::fit) checks everything.
    ///
    /// The fit starts with an additive model, whose steps are rules of one test. Held-out rows decide
    /// whether longer rules do better, and how many are grown. The norm must be an [`Lp`], and under
    /// any but ℓ∞ the longer rules prepare for the stronger ℓ∞ attacker with the same ε.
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
        settings: Settings,
        setters: [false_positive_rate, monotone],
        max_classes: 2,
        default_norm: Lp::INFINITY,
    }

    /// Trains for an attacker who may change every value of a row by up to `eps`, with the defaults
    /// of [`TreesBuilder`].
    ///
    /// `x` has one example in each row, with NaN for a missing value, and `y` has one of two labels
    /// for each. The thresholds are placed for this `eps`, so the robust error may rise sharply
    /// just past it.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`](crate::RobustLinear::fit), but for a NaN in `x`.
    #[doc(alias("GBDT", "RandomForest", "boosting"))]
    pub fn fit;
}

impl<F: Float, L: Label> TreesBuilder<F, L> {
    /// The most tests in a rule. A column that is bounded on both sides takes two. The default is
    /// 16, and most rules stop far short of that.
    #[doc(alias = "num_leaves")]
    pub fn max_depth(mut self, tests: usize) -> Self {
        self.settings.max_depth = tests;
        self
    }

    /// The most rules in the model, or in each pair's. The fit grows more, and keeps the most
    /// important. By default there is no limit, and a large table gets a few thousand.
    /// There is no learning rate, because the rules' values are refitted together.
    #[doc(alias("n_estimators", "num_boost_round", "learning_rate"))]
    pub fn max_rules(mut self, rules: usize) -> Self {
        self.settings.max_rules = rules;
        self
    }

    fit_pairwise_method!(RobustTrees);

    fn check(&self, task: &Task<'_>) -> Result<()> {
        check::count("the most tests in a rule", self.settings.max_depth)?;
        check::count("the most rules", self.settings.max_rules)?;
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
