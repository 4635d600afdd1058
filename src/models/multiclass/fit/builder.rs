//! The public entry to a head's fit, and its options.

use super::stages::Settings;
use super::trainer::solve;
use crate::data::Label;
use crate::error::{Result, check};
use crate::estimator::two_stage::Finish;
use crate::estimator::{Bandwidth, Stage, Task, bandwidth_selection, builder};
use crate::models::head::{MAX_MODEL_WEIGHTS, MAX_PIECES};
use crate::models::multiclass::model::RobustMulticlass;
use crate::norm::Lp;
use crate::numeric::float::Float;

builder! {
    /// The options of a head's fit. Setters cannot fail; [`fit`](Self::fit) checks everything.
    ///
    /// Training uses the threat model's norm, scales and frozen columns. It ignores ranges and one-way
    /// columns, and so prepares for a stronger attacker. Certificates and attacks use them all.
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
        settings: Settings,
        setters: [intercept],
        max_classes: MAX_PIECES,
        default_norm: Lp::TWO,
    }

    /// Trains for an attacker who may move each row by up to `eps` in the ℓ2 norm, with the
    /// defaults of [`MulticlassBuilder`].
    ///
    /// `x` has one example in each row, and `y` has a label for each. The fit minimises the
    /// cross-entropy against each rival's worst case, and then a smoothed count of the rows that
    /// are not robust.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`](crate::RobustLinear::fit), except that `y` may have from 2 to 4,096
    /// distinct labels. More are an [`Error::TooLarge`](crate::Error::TooLarge), and labels that
    /// look like measurements are an [`Error::ContinuousTargets`](crate::Error::ContinuousTargets).
    #[doc(alias("softmax"))]
    pub fn fit;
}

impl<F: Float, L: Label> MulticlassBuilder<F, L> {
    /// The rule for the bandwidth of the smoothed count. For a head, the default
    /// [`Bandwidth::Auto`] is `0.4·s·(k/n)^(1/5)`, where `s` is the spread of the convex fit's
    /// margins and `k` counts the weights, up to `n`.
    pub fn bandwidth(mut self, bandwidth: Bandwidth) -> Self {
        self.settings.bandwidth = bandwidth;
        self
    }

    /// Whether to follow the convex fit with a descent on the smoothed count. Without it the fit is
    /// convex adversarial training, or at `eps = 0` plain softmax regression. Its clean error is
    /// then usually lower, and its robust error higher.
    ///
    /// By default the model moves towards that descent's result as far as the rows that it puts
    /// right outnumber those that chance would. With `true` it goes all the way.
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

    bandwidth_selection! {
        /// Picks among `candidates` by stratified cross-validation, and trains with the winner.
        ///
        /// # Errors
        /// As [`fit`](Self::fit) and [`Builder::cross_validate`](crate::Builder::cross_validate).
        pub fn cross_validate -> RobustMulticlass<F, L>, by std::convert::identity
    }

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustMulticlass<F, L>> {
        task.rows.check_finite()?;
        task.refuse_rate("a false-positive rate for a multiclass linear model")?;
        task.refuse_monotone("a monotone constraint on a multiclass linear model")?;
        check::limit("weights", &[labels.len(), task.rows.n_columns()], MAX_MODEL_WEIGHTS)?;
        let task = &task.begin(Stage::Search);
        solve(task, &self.settings)?.into_model(task, labels)
    }
}
