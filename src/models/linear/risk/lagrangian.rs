//! The first derivatives of `L(θ, β) = objective + λ·‖θ‖`.
//!
//! On a sphere, the multiplier `λ` makes the gradient orthogonal to the position, and the Hessian
//! of `L` on the tangent space is the Riemannian one. With a ridge, `λ` is 0.
//!
//! `L` depends on `θ` directly, through the rows' scores and the ridge, and indirectly, through
//! the values of the gauges.

use super::objective::NewtonObjective;
use super::pass::Derivatives;
use crate::data::{NEGATIVE, POSITIVE};
use crate::estimator::margin_penalty::{Expansion, GaugeDerivatives, SPHERE};
use crate::solver::Point;

pub(super) struct Lagrangian<'a> {
    pub theta: &'a [f64],
    /// The derivatives of the mean loss.
    pub of_loss: &'a Derivatives,
    ridge_gradient: Option<Vec<f64>>,

    /// One for each of the margin penalty's gauges.
    pub gauges: Vec<GaugeTerm>,
    pub classes: [ClassTerm; 2],
}

pub(super) struct GaugeTerm {
    pub expansion: Expansion,
    /// Those of `L`, in this gauge's value.
    pub derivatives: GaugeDerivatives,
}

/// How one class's margin penalty depends on its gauge.
#[derive(Clone, Copy)]
pub(super) struct ClassTerm {
    pub gauge: usize,
    pub slope: f64,
}

impl<'a> Lagrangian<'a> {
    pub fn at(objective: &NewtonObjective<'a>, point: &'a Point<Derivatives>) -> Self {
        let theta = objective.weights(&point.position);
        let of_loss = &point.derivatives;
        let expand = |index: usize| GaugeTerm {
            expansion: objective.gauge(index).expand_at(theta),
            derivatives: GaugeDerivatives::default(),
        };
        let mut gauges: Vec<GaugeTerm> = (0..objective.penalty.gauges.len()).map(expand).collect();

        // The chain rule, from the loss through each class's penalty to its gauge.
        let classes = [NEGATIVE, POSITIVE].map(|class| {
            let gauge = objective.penalty.classes[class].gauge;
            let GaugeTerm { expansion, derivatives } = &mut gauges[gauge];
            let (_, of_penalty) = objective.class_penalty(class, expansion.value);
            derivatives.first += of_loss.in_penalties[class] * of_penalty.first;
            derivatives.first_over_value +=
                of_loss.in_penalties[class] * of_penalty.first_over_value;
            derivatives.second += of_loss.in_penalties[class] * of_penalty.second;
            ClassTerm { gauge, slope: of_penalty.first }
        });

        let mut lagrangian = Self {
            theta,
            of_loss,
            ridge_gradient: objective.ridge_product(theta, Some),

            gauges,
            classes,
        };
        if objective.is_on_sphere() {
            lagrangian.add_multiplier(point.position[theta.len()]);
        }
        lagrangian
    }

    /// The derivative in one weight, which has or is about to take the given `sign`.
    pub fn derivative(&self, column: usize, sign: f64) -> f64 {
        let through =
            |term: &GaugeTerm| term.derivatives.first * term.expansion.derivative(column, sign);
        self.direct_derivative(column, sign) + self.gauges.iter().map(through).sum::<f64>()
    }

    /// The same, with the gauges' values held fixed.
    pub fn direct_derivative(&self, column: usize, sign: f64) -> f64 {
        let range_correction = match self.of_loss.range_corrections.get(column) {
            Some(correction) if sign > 0.0 => correction.positive,
            Some(correction) => correction.negative,
            None => 0.0,
        };
        let of_ridge = self.ridge_gradient.as_ref().map_or(0.0, |gradient| gradient[column]);
        self.of_loss.in_weights[column] + of_ridge + range_correction
    }

    /// By Euler's theorem, a gauge's gradient times `θ` is its value. So `λ` is minus the
    /// objective's derivative along the position, over `‖θ‖`.
    fn add_multiplier(&mut self, intercept: f64) {
        let direct =
            |(column, &weight): (usize, &f64)| weight * self.direct_derivative(column, weight);
        let through = |term: &GaugeTerm| term.derivatives.first * term.expansion.value;
        let radial_derivative = self.theta.iter().enumerate().map(direct).sum::<f64>()
            + self.gauges.iter().map(through).sum::<f64>()
            + intercept * self.of_loss.in_intercept();

        let GaugeTerm { expansion, derivatives } = &mut self.gauges[SPHERE];
        derivatives.first -= radial_derivative / expansion.value;
        derivatives.first_over_value = derivatives.first / expansion.value;
    }
}
