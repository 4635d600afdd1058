//! [`MulticlassBuilder`], the public entry point and options for training a multiclass linear
//! model.

use super::stages::MulticlassSettings;
use super::trainer::solve;
use crate::data::Label;
use crate::error::{Result, check};
use crate::estimator::two_stage::FineTuning;
use crate::estimator::{Bandwidth, Stage, Task, bandwidth_selection, builder};
use crate::models::linear_scores::{MAX_MODEL_WEIGHTS, MAX_PIECES};
use crate::models::multiclass::model::RobustMulticlass;
use crate::norm::Lp;
use crate::numeric::float::Float;

builder! {
    /// The options for training a multiclass linear model. Setters cannot fail; [`fit`](Self::fit)
    /// checks everything.
    ///
    /// Training uses the threat model's norm, scales and frozen columns. It ignores ranges and
    /// one-way (increase-only or decrease-only) columns, and so trains against a stronger attacker.
    /// Certificates and attacks use the whole threat model.
    ///
    /// ```
    /// use robust_linear::{Lp, RobustMulticlass, ndarray::array};
    ///
    /// let x = array![[0.0_f32], [1.0], [4.0], [5.0], [6.0], [9.0]];
    /// let grade = [2, 2, 5, 5, 5, 10];
    /// let model = RobustMulticlass::builder().norm(Lp::INFINITY).balanced(true).fit(&x, &grade, 0.5)?;
    /// assert_eq!(model.classes(), [2, 5, 10]);
    /// assert_eq!(model.robust_error(&x, &grade, 0.5)?, 0.0);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    pub struct MulticlassBuilder {
        model: RobustMulticlass,
        settings: MulticlassSettings,
        setters: [intercept],
        max_classes: MAX_PIECES, // Each class has one linear score, or "piece".
        default_norm: Lp::TWO,
    }

    /// Trains for an attacker who may move each row by up to `eps` in the ℓ2 norm, with the
    /// defaults of [`MulticlassBuilder`].
    ///
    /// `x` has one example in each row, and `y` has a label for each. The fit minimises the
    /// cross-entropy against the worst-case score of each other class, and then fine-tunes on a
    /// smoothed 0-1 loss that approximates the robust error.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`](crate::RobustLinear::fit), except that `y` may have from 2 to 4,096
    /// distinct labels. More labels give an [`Error::TooLarge`](crate::Error::TooLarge), and labels
    /// that look like continuous values give an
    /// [`Error::ContinuousTargets`](crate::Error::ContinuousTargets).
    #[doc(alias("softmax"))]
    pub fn fit;
}

impl<F: Float, L: Label> MulticlassBuilder<F, L> {
    /// Sets the rule for the bandwidth of the smoothed 0-1 loss. For this model, the default
    /// [`Bandwidth::Auto`] is `0.4·s·(k/n)^(1/5)`. Here `s` is the standard deviation of the convex
    /// fit's margins with outliers clipped, `n` is the number of rows, and `k` is the number of
    /// parameters, capped at `n`.
    pub fn bandwidth(mut self, bandwidth: Bandwidth) -> Self {
        self.settings.bandwidth = bandwidth;
        self
    }

    /// Sets whether the convex fit is fine-tuned on the smoothed 0-1 loss. With `false`, the fit is
    /// convex adversarial training, or plain softmax regression at `eps = 0`. The clean error is
    /// then usually lower, and the robust error higher. With `true`, the fully fine-tuned model is
    /// returned.
    ///
    /// If this is not called, the fit interpolates between the convex and the fine-tuned model. The
    /// weight of the fine-tuned model depends on how much it lowers the training error, compared
    /// with what overfitting alone would achieve.
    pub fn smoothed_finish(mut self, fine_tune: bool) -> Self {
        self.settings.fine_tuning = FineTuning::from_flag(fine_tune);
        self
    }

    /// Sets the maximum number of iterations of each L-BFGS run. The default is 200.
    #[doc(alias("max_iter", "epochs"))]
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.settings.max_iterations = iterations;
        self
    }

    bandwidth_selection! {
        /// Selects the best of `candidates` by stratified cross-validation, and trains with it.
        ///
        /// # Errors
        /// As [`fit`](Self::fit) and [`Builder::cross_validate`](crate::Builder::cross_validate).
        pub fn cross_validate -> RobustMulticlass<F, L>, by std::convert::identity
    }

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustMulticlass<F, L>> {
        task.rows.check_finite()?;
        task.refuse_false_positive_rate("a false-positive rate for a multiclass linear model")?;
        task.refuse_monotone("a monotone constraint on a multiclass linear model")?;
        check::limit("weights", &[labels.len(), task.rows.n_columns()], MAX_MODEL_WEIGHTS)?;
        let task = &task.begin(Stage::Search);
        solve(task, &self.settings)?.into_model(task, labels)
    }
}
