//! Trains an additive model in two stages: a convex fit on a smoothed hinge loss, then fine-tuning
//! on the smoothed 0-1 loss.
//!
//! `estimator::two_stage` runs the stages and interpolates between their results. The parameters
//! are one non-negative coefficient for each candidate step (decision stump), followed by the
//! intercept.
//!
//! Training is *against edits* if changes to all columns are paid from one budget, as under ℓ1. The
//! attacker then chooses which columns to change by solving a knapsack problem.

use super::loss::{AdditiveLoss, ScoreDerivatives};
use super::objective::AdditiveObjective;
use super::regulariser::StepRegulariser;
use super::solution::AdditiveSolution;
use super::training_set::{BinnedTrainingSet, bin_training_set};
use crate::data::{Targets, class_sign};
use crate::estimator::binning::{RowOrder, ScaledLoss};
use crate::estimator::two_stage::{self, FineTuning, TwoStageFit};
use crate::estimator::{EvaluatedFit, FittedParameters, Monitor, Task, is_error};
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::solver::{Point, Problem, Stopping, minimise};

/// The solver's stopping tolerance. A more accurate solution would only fit noise.
const TOLERANCE: f64 = 2e-3;
/// Before each optimisation, `scale_up_while_improving` multiplies the parameters by this factor,
/// up to `MAX_SCALINGS` times.
const SCALE_FACTOR: f64 = 1.5;
const MAX_SCALINGS: usize = 12;
/// Against edits, the attacker's choice is softened to make the objective differentiable: it splits
/// its budget among changes whose reductions of the margin differ by less than this value.
const KNAPSACK_SMOOTHING: f64 = 0.1;
/// The heavier smoothing of a warm-up optimisation against edits. From all-zero coefficients, no
/// single step helps, because the attacker simply edits that step's column. Only many steps
/// together help, and heavier smoothing lets them start to grow.
const INITIAL_KNAPSACK_SMOOTHING: f64 = 1.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct AdditiveSettings {
    pub fine_tuning: FineTuning,
    pub max_iterations: usize,
    /// The number of classes in the whole task, minus 1. It exceeds 1 only when this two-class
    /// model is one pair of a one-vs-one model.
    pub n_other_classes: usize,
    /// Whether the fit may approximate the linear model. Model selection turns that off, because it
    /// tries the linear model itself.
    pub may_discretise: bool,
}

impl AdditiveSettings {
    /// The settings of a candidate for model selection.
    pub fn for_model_selection() -> Self {
        Self { may_discretise: false, ..Self::default() }
    }
}

impl Default for AdditiveSettings {
    fn default() -> Self {
        Self {
            fine_tuning: FineTuning::Interpolated,
            max_iterations: 200,
            n_other_classes: 1,
            may_discretise: true,
        }
    }
}

/// The additive model's implementation of the two training stages.
struct AdditiveStages<'a> {
    task: &'a Task<'a>,
    settings: AdditiveSettings,
    data: &'a BinnedTrainingSet<'a>,
}

/// Bins the rows and runs both stages, against attacks of this `radius`, which may be less than ε.
/// The solution's thresholds are representable in `F`.
pub(super) fn solve<F: Float>(
    task: &Task<'_>,
    radius: f64,
    settings: AdditiveSettings,
) -> AdditiveSolution {
    let is_full_radius = radius == task.eps;
    let task = &Task { eps: radius, ..task.clone() };
    let order = RowOrder::new(&task.targets);
    // A target false-positive rate needs a good ranking of the rows. Fine-tuning minimises the
    // error count instead, which harms the ranking when one class is rare. Class weights, a
    // narrower hinge, other penalties and averaging several fits do not improve the recall beyond
    // noise.
    let fine_tuning =
        if task.false_positive_rate.is_some() { FineTuning::Never } else { settings.fine_tuning };
    parallel::within_pool(task.rows.work(), || {
        let data = &bin_training_set::<F>(task, &order);
        let fitted = two_stage::fit(&AdditiveStages { task, settings, data }, fine_tuning);
        let mut solution = AdditiveSolution::new(data, &order, fitted);
        // Margins at a smaller radius prove nothing at ε.
        solution.uncertified_rows.take_if(|_| !is_full_radius);
        solution
    })
}

impl TwoStageFit for AdditiveStages<'_> {
    fn monitor(&self) -> &Monitor {
        &self.task.monitor
    }

    fn targets(&self) -> &Targets {
        &self.data.targets
    }

    fn margins(&self, parameters: &[f64]) -> Vec<f64> {
        self.data.margins(parameters).to_vec()
    }

    /// Each step in use counts as two parameters: a threshold and a coefficient.
    fn parameters_per_row(&self, parameters: &[f64]) -> f64 {
        let coefficients = &parameters[..self.data.n_steps()];
        let in_use = coefficients.iter().filter(|&&coefficient| coefficient > 0.0).count();
        2.0 * in_use as f64 / self.targets().effective_size
    }

    /// Starts with all coefficients at 0, and with an intercept at which the two classes' hinge
    /// gradients roughly cancel. That is the best constant model, and it leads to a lower test
    /// error than an intercept of 0.
    fn fit_convex(&self) -> FittedParameters {
        let ScaledLoss { centre, sharpness, .. } = ScaledLoss::HINGE;
        // Let `f` be the minority's fraction of the rows, and `margin` the margin of every majority
        // row. The hinge derivative has a magnitude of about 1 on a minority row, and of
        // `sigmoid(sharpness·(centre − margin))` on a majority row. The two classes cancel if
        // `(1 − f)·sigmoid(…) = f`, which gives `margin = centre + ln(1/f − 2) / sharpness`.
        let majority_odds_minus_one =
            self.targets().smallest_class_fraction().max(f64::EPSILON).recip() - 2.0;
        let margin = (centre + majority_odds_minus_one.ln() / sharpness).max(0.0);
        let mut start = vec![0.0; self.data.n_steps()];
        start.push(class_sign(self.targets().majority_class()) * margin);
        if self.data.edit_attacker.is_some() {
            start =
                self.optimise(ScaledLoss::HINGE, &[], INITIAL_KNAPSACK_SMOOTHING, start).parameters;
        }
        self.optimise(ScaledLoss::HINGE, &[], KNAPSACK_SMOOTHING, start)
    }

    /// Fine-tunes on the smoothed 0-1 loss. Unless fine-tuning is `Full`, the result will be
    /// interpolated with `start`, and keeps `start`'s convergence report. The rows that are robust
    /// at `start` are then *protected*: their loss grows without limit as the margin falls, whereas
    /// the smoothed 0-1 loss saturates.
    fn fine_tune(&self, start: &EvaluatedFit) -> EvaluatedFit {
        let parameters = start.fitted.parameters.clone();
        if self.settings.fine_tuning == FineTuning::Full {
            return self.evaluate_fit(self.optimise(
                ScaledLoss::SMOOTHED_ZERO_ONE,
                &[],
                KNAPSACK_SMOOTHING,
                parameters,
            ));
        }
        let is_protected: Vec<bool> =
            start.margins.iter().map(|&margin| !is_error(margin)).collect();
        let parameters = self
            .optimise(ScaledLoss::SMOOTHED_ZERO_ONE, &is_protected, KNAPSACK_SMOOTHING, parameters)
            .parameters;
        self.evaluate_fit(FittedParameters { parameters, ..start.fitted })
    }
}

impl AdditiveStages<'_> {
    /// Minimises the regularised `surrogate` loss from `start`. `is_protected` is empty, or marks
    /// the rows whose loss must not saturate (see [`AdditiveLoss`]). `smoothing` is
    /// [`KNAPSACK_SMOOTHING`] or [`INITIAL_KNAPSACK_SMOOTHING`].
    fn optimise(
        &self,
        surrogate: ScaledLoss,
        is_protected: &[bool],
        smoothing: f64,
        start: Vec<f64>,
    ) -> FittedParameters {
        let (data, monitor) = (self.data, self.monitor());
        let loss = AdditiveLoss { data, surrogate, smoothing, is_protected };
        let regulariser = StepRegulariser::new(
            data,
            surrogate.l2,
            loss.rms_derivative(&start),
            self.settings.n_other_classes,
        );
        let objective =
            AdditiveObjective { data, loss, regulariser, seed: self.task.options.seed(), monitor };
        let stopping = Stopping::new(TOLERANCE, self.settings.max_iterations);
        let observe =
            |iteration, value| monitor.report_iteration(iteration, data.design.n_rows, value);
        FittedParameters::new(
            minimise(&objective, scale_up_while_improving(&objective, start), stopping, &observe),
            None,
        )
    }
}

/// Scales all `parameters` up for as long as the objective decreases. Scaling changes no
/// prediction. Without it, the solver would first grow the coefficients of steps that affect many
/// rows, and those of steps that affect few rows would lag behind.
fn scale_up_while_improving<'a>(
    objective: &AdditiveObjective<'a>,
    parameters: Vec<f64>,
) -> Point<ScoreDerivatives<'a>> {
    let mut best = objective.evaluate(parameters);
    for _ in 0..MAX_SCALINGS {
        let larger =
            objective.evaluate(best.parameters.iter().map(|value| SCALE_FACTOR * value).collect());
        if larger.value >= best.value {
            break;
        }
        best = larger;
    }
    best
}
