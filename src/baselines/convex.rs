//! Convex adversarial training.

use std::sync::Arc;

use crate::data::{Label, label_pair};
use crate::error::{Result, check};
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::{Fallback, FitOptions, Minimiser, Stage, Task, builder};
use crate::models::linear::RobustLinear;
use crate::models::linear::fit::Solution;
use crate::models::linear::risk::{NewtonAccuracy, NewtonObjective, Regularisation};
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::order::median;
use crate::smoothing::Loss;
use crate::solver::{Descent, Problem, StopReason, Stopping};

/// Continuation: kinks are smoothed over these spans of margins in turn, and each solution starts
/// the next descent.
const FIRST_KINK_SMOOTHING: f64 = 0.3;
const LATER_KINK_SMOOTHINGS: [f64; 6] = [3e-2, 3e-3, 3e-4, 3e-5, 3e-6, 3e-7];
/// A span that leaves no trace in the objective.
const NO_KINK_SMOOTHING: f64 = 1e-100;
/// Each descent's tolerance, as a share of its span.
const TOLERANCE_SHARE: f64 = 1e-3;
const MAX_ITERATIONS: usize = 200;
/// A greater ridge changes nothing, and could overflow.
const MAX_RIDGE: f64 = 1e100;
/// Weights must beat zero weights by this share of the objective to be kept.
const LEAST_GAIN: f64 = 1e-7;

builder! {
    /// Exact adversarial training with a convex loss: it minimises
    /// `mean loss(y·(w·x + b) − ε‖w‖*) + ridge·‖w‖₂² / 2`.
    ///
    /// No convex loss is consistent for the robust error, and one outlier can sway it. The report's
    /// objective is the formula above, which is solved to about 10⁻⁶, or 10⁻³ of its value under a
    /// norm of your own that has corners.
    pub struct ConvexTraining {
        model: RobustLinear,
        settings: Surrogate,
        setters: [intercept],
        max_classes: 2,
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Surrogate {
    loss: ConvexLoss,
    ridge: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
enum ConvexLoss {
    Hinge,
    Logistic,
}

impl<F: Float, L: Label> ConvexTraining<F, L> {
    /// The loss `max(0, 1 − t)`.
    #[doc(alias = "SVM")]
    pub fn hinge() -> Self {
        Self::new(ConvexLoss::Hinge)
    }

    /// The loss `ln(1 + e⁻ᵗ)`. With `eps = 0` this is plain logistic regression.
    #[doc(alias = "LogisticRegression")]
    pub fn logistic() -> Self {
        Self::new(ConvexLoss::Logistic)
    }

    fn new(loss: ConvexLoss) -> Self {
        Self { shared: FitOptions::new(Lp::TWO), settings: Surrogate { loss, ridge: None } }
    }

    /// The penalty's factor, finite and at least 0. The default is `s² / n`, where `s` is the
    /// spread of the median column, so that the data's unit does not matter.
    #[doc(alias("l2", "alpha", "regularization"))]
    pub fn ridge(mut self, ridge: f64) -> Self {
        self.settings.ridge = Some(ridge);
        self
    }

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustLinear<F, L>> {
        check::non_negative("the ridge", self.settings.ridge.unwrap_or(0.0))?;
        task.rows.check_finite()?;
        task.refuse_rate("a false-positive rate for convex training")?;
        let task = &task.begin(Stage::Descent);
        let solution =
            Solution::on_stored_columns(task, |task, _| Ok(self.settings.minimise(task)))?;
        Ok(solution.into_model(task, label_pair(labels), Fallback::Nothing)?.model)
    }
}

impl Surrogate {
    fn minimise(self, task: &Task<'_>) -> Solution {
        let Task { ref targets, eps, options, ref monitor, .. } = *task;
        // The ridge treats all columns alike, so they share one scale.
        let mut standardiser = task.standardiser();
        let spread = median(&mut standardiser.scale).unwrap_or(1.0);
        standardiser.scale.fill(spread);
        let standardiser = Arc::new(standardiser);
        let penalty = MarginPenalty::new(&task.attacker.relaxed(eps), &standardiser, eps);
        let ridge = match self.ridge {
            Some(ridge) => (ridge / spread / spread).min(MAX_RIDGE),
            None => targets.effective_size.recip(),
        };
        let sample = task.all_rows(&standardiser);
        let collinearity =
            Collinearity::find(&sample, &standardiser, &penalty, options.has_intercept, monitor);
        let objective = |kink_smoothing: f64| NewtonObjective {
            sample: &sample,
            penalty: &penalty,
            collinearity: collinearity.as_ref(),
            loss: match self.loss {
                ConvexLoss::Hinge => Loss::Hinge { kink_smoothing },
                ConvexLoss::Logistic => Loss::Logistic,
            },
            regularisation: Regularisation::Ridge(ridge),
            monotone: &task.monotone,
            has_intercept: options.has_intercept,
            kink_smoothing,
            accuracy: NewtonAccuracy::Close,
        };
        let descend = |kink_smoothing: f64, start: Vec<f64>, so_far: usize| {
            let objective = objective(kink_smoothing);
            let stopping = Stopping::new(TOLERANCE_SHARE * kink_smoothing, MAX_ITERATIONS);
            let start = objective.evaluate(start);
            let descent = objective.minimise(None, start, stopping, &|iteration, value| {
                monitor.descended(so_far + iteration, sample.targets.n_rows(), value)
            });
            Descent { iterations: so_far + descent.iterations, ..descent }
        };

        let mut descent = descend(FIRST_KINK_SMOOTHING, vec![0.0; sample.n_columns() + 1], 0);
        for kink_smoothing in LATER_KINK_SMOOTHINGS {
            if descent.stop == StopReason::Interrupted {
                break;
            }
            descent = descend(kink_smoothing, descent.point.position, descent.iterations);
        }

        // Where the true minimum is at the kink w = 0, smoothing leaves weights that are merely
        // tiny.
        let exact = objective(NO_KINK_SMOOTHING);
        let mut constant = descent.point.position.clone();
        constant[..sample.n_columns()].fill(0.0);
        let constant = exact.evaluate(constant);
        let found = exact.evaluate(descent.point.position);
        descent.point =
            if found.value < constant.value * (1.0 - LEAST_GAIN) { found } else { constant };
        Solution::new(Minimiser::new(descent, None), &standardiser)
    }
}
