//! The public entry to a fit of rules, and its options.

use std::marker::PhantomData;

use ndarray::AsArray;

use super::booster::Settings;
use super::trainer::{train, train_pairs};
use crate::classifier::TwoClass;
use crate::data::{ClassOptions, Features, Label, TrainingSet};
use crate::error::{Result, check};
use crate::estimator::{FitOptions, Task, shared_setters};
use crate::models::additive::fit::check_task;
use crate::models::pairwise::{self, Pairwise};
use crate::models::trees::model::RobustTrees;
use crate::norm::Lp;
use crate::numeric::float::Float;

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Trains for an attacker who may change every value of a row by up to `eps`, with the defaults
    /// of [`TreesBuilder`].
    ///
    /// `x` has one example in each row, with NaN for a missing value, and `y` has one of two labels
    /// for each. The thresholds are placed for this `eps`, so the robust error may rise sharply
    /// just past it.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`](crate::RobustLinear::fit), but for a NaN in `x`.
    pub fn fit<'y>(x: &(impl Features<F> + ?Sized), y: impl AsArray<'y, L>, eps: F) -> Result<Self>
    where
        L: 'y,
    {
        Self::builder().fit(x, y, eps)
    }

    /// The fit's options, at their defaults.
    pub fn builder() -> TreesBuilder<F, L> {
        TreesBuilder::default()
    }
}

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
#[derive(Clone, Debug)]
#[must_use]
pub struct TreesBuilder<F, L> {
    options: FitOptions,
    class_options: ClassOptions<L>,
    settings: Settings,
    float: PhantomData<F>,
}

impl<F, L> Default for TreesBuilder<F, L> {
    fn default() -> Self {
        Self {
            options: FitOptions { threat: Lp::INFINITY.into(), ..FitOptions::default() },
            class_options: ClassOptions::default(),
            settings: Settings::default(),
            float: PhantomData,
        }
    }
}

impl<F: Float, L: Label> TreesBuilder<F, L> {
    shared_setters!(false_positive_rate, monotone, groups, seed);

    /// The most tests in a rule. A column that is bounded on both sides takes two. The default is
    /// 16, and most rules stop far short of that.
    pub fn max_depth(mut self, tests: usize) -> Self {
        self.settings.max_depth = tests;
        self
    }

    /// The most rules in the model, or in each pair's. The fit grows more, and keeps the most
    /// important. By default there is no limit, and a large table gets a few thousand.
    pub fn max_rules(mut self, rules: usize) -> Self {
        self.settings.max_rules = rules;
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`RobustTrees::fit`], and if a limit is 0, or a weight or the threat model is faulty or
    /// does not suit the table.
    pub fn fit<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<RobustTrees<F, L>>
    where
        L: 'y,
    {
        let data = TrainingSet::two_class_with_unread_values(x, y.into(), &self.class_options)?;
        let model = train(&self.task(&data, eps)?, self.settings)?.model;
        Ok(RobustTrees::labelled(model, data.label_pair()))
    }

    /// Trains a model with these options for each pair of classes, on that pair's rows.
    ///
    /// The progress callback hears how many pairs are done. If it breaks, the others get constant
    /// models.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), but for up to 256 classes.
    pub fn fit_pairwise<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Pairwise<RobustTrees<F, L>>>
    where
        L: 'y,
    {
        let data = pairwise::training_set_with_unread_values(x, y.into(), &self.class_options)?;
        train_pairs(&self.task(&data, eps)?, self.settings, &data.labels)
    }

    fn task<'a>(&'a self, data: &TrainingSet<'a, L>, eps: F) -> Result<Task<'a>> {
        check::count("the most tests in a rule", self.settings.max_depth)?;
        check::count("the most rules", self.settings.max_rules)?;
        data.rows.check_not_infinite()?;
        let task = Task::new(data, eps, &self.options)?;
        check_task(&task).map(|()| task)
    }
}
