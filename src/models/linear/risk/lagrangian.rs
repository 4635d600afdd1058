//! The gradient of a linear fit's Lagrangian, `L(θ, β) = objective + λ·‖θ‖`, where `θ` is the
//! weight vector and `β` is the intercept.
//!
//! When `θ` is constrained to a sphere, the multiplier `λ` is chosen to make the gradient
//! orthogonal to `(θ, β)`. The Hessian of `L`, restricted to the sphere's tangent space, then
//! accounts for the sphere's curvature (it is the Riemannian Hessian).
//! With L2 regularisation there is no constraint, and `λ` is 0.
//!
//! `L` depends on `θ` directly, through the rows' scores and the L2 term. It also depends on `θ`
//! through the *gauges*: norm-like functions of `θ` that define the sphere and each class's margin
//! penalty (the worst-case reduction of the margin, `ε‖w‖*` for a plain ball).

use super::fused_pass::MeanLossDerivatives;
use super::objective::NewtonObjective;
use crate::data::{NEGATIVE, POSITIVE};
use crate::estimator::margin_penalty::{GaugeDerivatives, GaugeExpansion, SPHERE_GAUGE};
use crate::solver::Point;

/// The terms of the Lagrangian's gradient at one point.
pub(super) struct Lagrangian<'a> {
    pub theta: &'a [f64],
    /// The derivatives of the mean loss.
    pub loss_derivatives: &'a MeanLossDerivatives,
    /// The gradient of the L2 term, or `None` without L2 regularisation.
    l2_gradient: Option<Vec<f64>>,

    /// One term for each gauge: first the norm that defines the sphere, and then any that are
    /// specific to a class.
    pub gauges: Vec<GaugeTerm>,
    pub classes: [ClassPenaltyTerm; 2],
}

/// One gauge's contribution to the Lagrangian.
pub(super) struct GaugeTerm {
    /// The gauge's value and derivatives at `θ`.
    pub expansion: GaugeExpansion,
    /// The derivatives of `L` with respect to the gauge's value.
    pub derivatives: GaugeDerivatives,
}

/// How one class's margin penalty depends on its gauge.
#[derive(Clone, Copy)]
pub(super) struct ClassPenaltyTerm {
    /// The index of the class's gauge.
    pub gauge: usize,
    /// The derivative of the class's margin penalty with respect to the gauge's value.
    pub penalty_derivative: f64,
}

impl<'a> Lagrangian<'a> {
    pub fn at(objective: &NewtonObjective<'a>, point: &'a Point<MeanLossDerivatives>) -> Self {
        let theta = objective.weights(&point.parameters);
        let loss_derivatives = &point.derivatives;
        let expand = |index: usize| GaugeTerm {
            expansion: objective.gauge(index).expand_at(theta),
            derivatives: GaugeDerivatives::default(),
        };
        let mut gauges: Vec<GaugeTerm> = (0..objective.penalty.gauges.len()).map(expand).collect();

        // The chain rule, from the loss through each class's penalty to its gauge.
        let classes = [NEGATIVE, POSITIVE].map(|class| {
            let gauge = objective.penalty.classes[class].gauge;
            let GaugeTerm { expansion, derivatives } = &mut gauges[gauge];
            let (_, penalty_derivatives) = objective.class_penalty(class, expansion.value);
            derivatives.first +=
                loss_derivatives.penalty_gradient[class] * penalty_derivatives.first;
            derivatives.first_over_value +=
                loss_derivatives.penalty_gradient[class] * penalty_derivatives.first_over_value;
            derivatives.second +=
                loss_derivatives.penalty_gradient[class] * penalty_derivatives.second;
            ClassPenaltyTerm { gauge, penalty_derivative: penalty_derivatives.first }
        });

        let mut lagrangian = Self {
            theta,
            loss_derivatives,
            // The L2 term is quadratic, so its gradient is its Hessian times `θ`. The last argument
            // maps a column to its index in `θ`, so `Some` is the identity map.
            l2_gradient: objective.l2_hessian_product(theta, Some),

            gauges,
            classes,
        };
        if objective.is_on_sphere() {
            lagrangian.add_multiplier(point.parameters[theta.len()]);
        }
        lagrangian
    }

    /// Returns the derivative of `L` with respect to the weight of `column`. `sign` is the sign
    /// that the weight has or is about to take, and selects the one-sided derivative at a kink.
    pub fn derivative(&self, column: usize, sign: f64) -> f64 {
        let via_gauge =
            |term: &GaugeTerm| term.derivatives.first * term.expansion.derivative(column, sign);
        self.derivative_at_fixed_gauges(column, sign)
            + self.gauges.iter().map(via_gauge).sum::<f64>()
    }

    /// Like [`derivative`](Self::derivative), but with the values of the gauges held fixed. It
    /// includes the part of the margin penalty that is due to limits on the column's range.
    pub fn derivative_at_fixed_gauges(&self, column: usize, sign: f64) -> f64 {
        let range_correction = match self.loss_derivatives.range_corrections.get(column) {
            Some(correction) if sign > 0.0 => correction.positive,
            Some(correction) => correction.negative,
            None => 0.0,
        };
        let l2_term = self.l2_gradient.as_ref().map_or(0.0, |gradient| gradient[column]);
        self.loss_derivatives.weight_gradient[column] + l2_term + range_correction
    }

    /// Adds the constraint term `λ·‖θ‖`, where `‖θ‖` is the gauge at index [`SPHERE_GAUGE`].
    ///
    /// Any gauge `g` is positively homogeneous, so `∇g·θ = g(θ)` by Euler's theorem. Hence
    /// `∇L·(θ, β) = ∇objective·(θ, β) + λ·‖θ‖`. Setting this to 0 gives
    /// `λ = −radial_derivative / ‖θ‖`, where `radial_derivative` is `∇objective·(θ, β)`.
    fn add_multiplier(&mut self, intercept: f64) {
        let direct = |(column, &weight): (usize, &f64)| {
            weight * self.derivative_at_fixed_gauges(column, weight)
        };
        let via_gauge = |term: &GaugeTerm| term.derivatives.first * term.expansion.value;
        let radial_derivative = self.theta.iter().enumerate().map(direct).sum::<f64>()
            + self.gauges.iter().map(via_gauge).sum::<f64>()
            + intercept * self.loss_derivatives.intercept_derivative();

        let GaugeTerm { expansion, derivatives } = &mut self.gauges[SPHERE_GAUGE];
        derivatives.first -= radial_derivative / expansion.value;
        derivatives.first_over_value = derivatives.first / expansion.value;
    }
}
