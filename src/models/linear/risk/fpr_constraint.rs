//! The linear objective at a fixed false-positive rate (Neyman–Pearson classification): minimise
//! the smoothed false-negative rate (FNR), subject to the smoothed false-positive rate (FPR) being
//! equal to a target.
//!
//! The constraint determines the intercept, so every evaluation solves for the intercept given the
//! weights. The gradient is then the gradient of the Lagrangian `FNR + λ·FPR`, which is a smoothed
//! 0-1 loss with class weights. The multiplier `λ` is the density of the positive class at the
//! decision boundary divided by the density of the negative class.

use super::fused_pass::MeanLossDerivatives;
use super::objective::NewtonObjective;
use crate::data::{NEGATIVE, POSITIVE, class_sign};
use crate::numeric::vector::{add_scaled, dot, select};
use crate::solver::{Point, Problem, QuadraticModel};

/// The relative tolerance on the smoothed FPR when solving for the intercept.
const FPR_TOLERANCE: f64 = 1e-10;
const MAX_ROOT_ITERATIONS: usize = 100;
/// A cap on `λ`, which would be unbounded when no negative row is near the decision boundary.
const MAX_MULTIPLIER: f64 = 1e9;

/// Minimises the smoothed FNR with the smoothed FPR held at `target_fpr`.
pub(super) struct FprConstrainedProblem<'a> {
    /// The unconstrained objective. It must have an intercept and must not attack negative rows.
    pub objective: NewtonObjective<'a>,
    pub target_fpr: f64,
}

/// The smoothed error rate of one class: the FPR for the negative class, or the FNR for the
/// positive class.
struct SmoothedClassError {
    value: f64,
    /// For each row, minus the derivative of `value` with respect to the row's margin. Rows of the
    /// other class get 0.
    row_densities: Vec<f64>,
    /// The sum of `row_densities`: a kernel estimate of the class's density at the boundary.
    density: f64,
}

impl FprConstrainedProblem<'_> {
    /// Returns the smoothed error rate of `class` after adding `shift` to the intercept at which
    /// `margins` were computed.
    fn class_error(&self, class: usize, margins: &[f64], shift: f64) -> SmoothedClassError {
        let NewtonObjective { sample, loss, .. } = self.objective;
        let (targets, sign) = (&sample.targets, class_sign(class));
        let shifted: Vec<f64> =
            targets.rows_of_class(class).map(|row| margins[row] + sign * shift).collect();
        let [mut values, mut derivatives, mut unused] =
            std::array::from_fn(|_| vec![0.0; shifted.len()]);
        loss.evaluate(&shifted, [&mut values, &mut derivatives, &mut unused]);
        let mut error = SmoothedClassError {
            value: 0.0,
            row_densities: vec![0.0; margins.len()],
            density: 0.0,
        };
        for ((row, value), derivative) in targets.rows_of_class(class).zip(values).zip(derivatives)
        {
            let weight_in_class = targets.weight(row) / targets.class_fractions[class];
            error.value += weight_in_class * value;
            error.row_densities[row] = -weight_in_class * derivative;
            error.density -= weight_in_class * derivative;
        }
        error
    }

    /// Returns the shift of the intercept that achieves the target FPR, and the smoothed FPR there.
    ///
    /// This is a safeguarded Newton iteration on `ln(FPR)`, which is nearly linear in the shift
    /// when the FPR is small. A Newton step is accepted if it stays within the bracket
    /// `[low, high]` and is shorter than `max_step`. Otherwise the iteration bisects the bracket,
    /// or moves by `max_step` if one end of the bracket is still infinite.
    fn solve_for_intercept(&self, margins: &[f64]) -> (f64, SmoothedClassError) {
        let (mut low, mut high, mut shift) = (f64::NEG_INFINITY, f64::INFINITY, 0.0_f64);
        let mut error = self.class_error(NEGATIVE, margins, shift);
        for _ in 0..MAX_ROOT_ITERATIONS {
            let log_ratio = (error.value / self.target_fpr).ln();
            if log_ratio.abs() <= FPR_TOLERANCE {
                break;
            }
            *(if log_ratio > 0.0 { &mut high } else { &mut low }) = shift;
            let max_step = 1.0 + shift.abs();
            let (min_shift, max_shift) = (low.max(shift - max_step), high.min(shift + max_step));
            shift = match shift - log_ratio * error.value / error.density {
                newton if min_shift < newton && newton < max_shift => newton,
                _ if (high - low).is_finite() => low.midpoint(high),
                _ => shift - max_step.copysign(log_ratio),
            };
            error = self.class_error(NEGATIVE, margins, shift);
        }
        (shift, error)
    }
}

impl Problem for FprConstrainedProblem<'_> {
    type Derivatives = MeanLossDerivatives;

    fn evaluate(&self, parameters: Vec<f64>) -> Point<MeanLossDerivatives> {
        let Self { objective, .. } = self;
        let mut parameters = objective.retract(parameters);
        let margins = objective.margins(&parameters);
        let (shift, fpr) = self.solve_for_intercept(&margins);
        let fnr = self.class_error(POSITIVE, &margins, shift);
        parameters[objective.sample.n_columns()] += shift;

        let multiplier = (fnr.density / fpr.density).min(MAX_MULTIPLIER);
        // These factors on the rows' weights turn the mean loss into `FNR + λ·FPR`.
        let class_fractions = &objective.sample.targets.class_fractions;
        let class_factors =
            [multiplier / class_fractions[NEGATIVE], class_fractions[POSITIVE].recip()];
        let derivatives = objective
            .margin_evaluator(&parameters)
            .differentiate(objective.loss, Some(class_factors));
        Point { parameters, value: fnr.value, derivatives }
    }

    /// Returns the quadratic model of the Lagrangian, with the intercept eliminated.
    ///
    /// Let `negative_mean` be the mean of the negative rows, weighted by their `row_densities`. To
    /// first order, the FPR stays constant if the score of `negative_mean` does. So a change `v` in
    /// the weights must change the intercept by `−negative_mean·v`.
    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<MeanLossDerivatives>,
        refinement: u32,
    ) -> Option<QuadraticModel<'a>> {
        let Self { objective, .. } = self;
        let model = objective.quadratic_model(point, refinement)?;
        let SmoothedClassError { row_densities, density, .. } =
            self.class_error(NEGATIVE, &objective.margins(&point.parameters), 0.0);
        let negative_mean = objective
            .sample
            .weighted_sum(|row| row_densities[row] / density.max(f64::MIN_POSITIVE));
        // The quadratic model has only the parameters that this step may change, intercept last.
        let free_parameters = &model.face.coordinates;
        let intercept_index = free_parameters.len() - 1;
        let negative_mean = select(&negative_mean, &free_parameters[..intercept_index]);
        let unconstrained_hessian = model.hessian;
        // Substitute the intercept's change into the direction, multiply by the Hessian, and fold
        // the product's intercept entry back into the weights by the chain rule.
        let hessian = Box::new(move |direction: &[f64]| {
            let mut direction = direction.to_vec();
            direction[intercept_index] = -dot(&negative_mean, &direction[..intercept_index]);
            let mut product = unconstrained_hessian(&direction);
            let intercept_component = std::mem::take(&mut product[intercept_index]);
            add_scaled(&mut product, -intercept_component, &negative_mean);
            product
        });
        Some(QuadraticModel { hessian, ..model })
    }
}
