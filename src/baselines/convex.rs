//! Baseline: adversarial training of a linear model with the hinge or logistic loss.

use std::sync::Arc;

use crate::data::{Label, label_pair};
use crate::error::{Result, check};
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::{Fallback, FitOptions, FittedParameters, Stage, Task, builder};
use crate::models::linear::RobustLinear;
use crate::models::linear::fit::LinearSolution;
use crate::models::linear::risk::{NewtonAccuracy, NewtonObjective, Regularisation};
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::order::median;
use crate::smoothing::Loss;
use crate::solver::{Problem, SolverResult, StopReason, Stopping};

/// The kinks of the loss and of the dual norm are smoothed over a decreasing sequence of widths, in
/// units of the margin. Each solution is the warm start for the next width (continuation).
const FIRST_KINK_SMOOTHING: f64 = 0.3;
const LATER_KINK_SMOOTHINGS: [f64; 6] = [3e-2, 3e-3, 3e-4, 3e-5, 3e-6, 3e-7];
/// A width small enough to have no effect on the objective.
const NO_KINK_SMOOTHING: f64 = 1e-100;
/// The tolerance of each solve, as a multiple of its smoothing width.
const TOLERANCE_FACTOR: f64 = 1e-3;
const MAX_ITERATIONS: usize = 200;
/// A cap on the L2 coefficient. A larger value would not change the result, and could overflow.
const MAX_L2: f64 = 1e100;
/// The fitted weights are kept only if their objective is lower than that of all-zero weights by
/// this fraction.
const MIN_RELATIVE_GAIN: f64 = 1e-7;

builder! {
    /// Exact adversarial training with a convex loss: it minimises
    /// `mean loss(y·(w·x + b) − ε‖w‖*) + ridge·‖w‖₂² / 2`, where `‖w‖*` is the dual norm.
    ///
    /// No convex loss is statistically consistent for the robust error, and a single outlier can
    /// change the fit substantially. The fit report's objective is the formula above. The result is
    /// within about 10⁻⁶ of that objective's minimum, or within a relative 10⁻³ under a
    /// user-defined norm that is not smooth.
    pub struct ConvexTraining {
        model: RobustLinear,
        settings: ConvexSettings,
        setters: [intercept],
        max_classes: 2,
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ConvexSettings {
    loss: ConvexLoss,
    l2: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
enum ConvexLoss {
    Hinge,
    Logistic,
}

impl<F: Float, L: Label> ConvexTraining<F, L> {
    /// Trains with the hinge loss, `max(0, 1 − t)` for a margin `t`.
    #[doc(alias = "SVM")]
    pub fn hinge() -> Self {
        Self::new(ConvexLoss::Hinge)
    }

    /// Trains with the logistic loss, `ln(1 + e⁻ᵗ)` for a margin `t`. With `eps = 0` this is plain
    /// logistic regression.
    #[doc(alias = "LogisticRegression")]
    pub fn logistic() -> Self {
        Self::new(ConvexLoss::Logistic)
    }

    fn new(loss: ConvexLoss) -> Self {
        Self { shared: FitOptions::new(Lp::TWO), settings: ConvexSettings { loss, l2: None } }
    }

    /// The coefficient of L2 regularisation, which must be finite and at least 0. The default is
    /// `s² / n` for `n` rows, so that the fit does not depend on the data's unit. Here `s` is a
    /// typical column scale: the median over the columns of their median non-zero absolute
    /// deviation.
    #[doc(alias("l2", "alpha", "regularization"))]
    pub fn ridge(mut self, ridge: f64) -> Self {
        self.settings.l2 = Some(ridge);
        self
    }

    fn train_model(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustLinear<F, L>> {
        check::non_negative("the L2 regularisation (`ridge`)", self.settings.l2.unwrap_or(0.0))?;
        task.rows.check_finite()?;
        task.refuse_false_positive_rate("a false-positive rate for convex training")?;
        let task = &task.begin(Stage::Descent);
        let solution = LinearSolution::fit_on_non_empty_columns(task, |task, _| {
            Ok(self.settings.minimise(task))
        })?;
        Ok(solution.into_model(task, label_pair(labels), Fallback::KeepModel)?.model)
    }
}

impl ConvexSettings {
    fn minimise(self, task: &Task<'_>) -> LinearSolution {
        let Task { ref targets, eps, options, ref monitor, .. } = *task;
        // L2 regularisation applies to the original weights, so all columns must share one scale.
        let mut standardiser = task.standardiser();
        let common_scale = median(&mut standardiser.scale).unwrap_or(1.0);
        standardiser.scale.fill(common_scale);
        let standardiser = Arc::new(standardiser);
        let penalty = MarginPenalty::new(&task.attacker.relaxed(eps), &standardiser, eps);
        // The standardised weights are `θ = common_scale·w`, so `l2·‖w‖²` is
        // `(l2 / common_scale²)·‖θ‖²`.
        let l2 = match self.l2 {
            Some(l2) => (l2 / common_scale / common_scale).min(MAX_L2),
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
            regularisation: Regularisation::L2(l2),
            monotone: &task.monotone,
            has_intercept: options.has_intercept,
            kink_smoothing,
            accuracy: NewtonAccuracy::High,
        };
        let descend = |kink_smoothing: f64, start: Vec<f64>, previous_iterations: usize| {
            let objective = objective(kink_smoothing);
            let stopping = Stopping::new(TOLERANCE_FACTOR * kink_smoothing, MAX_ITERATIONS);
            let start = objective.evaluate(start);
            let descent = objective.minimise(None, start, stopping, &|iteration, value| {
                monitor.report_iteration(
                    previous_iterations + iteration,
                    sample.targets.n_rows(),
                    value,
                )
            });
            SolverResult { iterations: previous_iterations + descent.iterations, ..descent }
        };

        let mut descent = descend(FIRST_KINK_SMOOTHING, vec![0.0; sample.n_columns() + 1], 0);
        for kink_smoothing in LATER_KINK_SMOOTHINGS {
            if descent.stop == StopReason::Interrupted {
                break;
            }
            descent = descend(kink_smoothing, descent.point.parameters, descent.iterations);
        }

        // If the true minimum is at the kink w = 0, smoothing leaves tiny non-zero weights. So
        // compare with exactly zero weights.
        let exact = objective(NO_KINK_SMOOTHING);
        let mut intercept_only = descent.point.parameters.clone();
        intercept_only[..sample.n_columns()].fill(0.0);
        let constant = exact.evaluate(intercept_only);
        let fitted = exact.evaluate(descent.point.parameters);
        descent.point = if fitted.value < constant.value * (1.0 - MIN_RELATIVE_GAIN) {
            fitted
        } else {
            constant
        };
        LinearSolution::new(FittedParameters::new(descent, None), &standardiser)
    }
}
