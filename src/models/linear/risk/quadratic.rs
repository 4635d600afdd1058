//! Builds the local quadratic model of a [`NewtonObjective`]. The trust-region solver finds each
//! step by minimising this model with truncated conjugate gradients (CG).

use super::fused_pass::MeanLossDerivatives;
use super::hessian::LagrangianHessian;
use super::lagrangian::Lagrangian;
use super::objective::{NewtonAccuracy, NewtonObjective};
use super::sampled_hessian::SampledHessian;
use super::working_set::WorkingSet;
use crate::data::{NEGATIVE, POSITIVE};
use crate::estimator::margin_penalty::SPHERE_GAUGE;
use crate::numeric::vector::add_scaled;
use crate::solver::{Face, Point, QuadraticModel};

/// A subsampled Hessian is accurate to about one digit, so a low-accuracy solve aims no higher.
const LOW_ACCURACY_CG_TOLERANCE: f64 = 1e-2;
/// The CG iteration limit of a low-accuracy solve. It is doubled `refinement` times (see
/// [`quadratic_model`]), but at most `MAX_CG_DOUBLINGS` times.
const LOW_ACCURACY_CG_ITERATIONS: usize = 10;
const MAX_CG_DOUBLINGS: u32 = 4;
const HIGH_ACCURACY_CG_TOLERANCE: f64 = 1e-6;
const HIGH_ACCURACY_CG_ITERATIONS: usize = 200;

/// Returns the gradient, Hessian operator and preconditioner at `point`, restricted to the weights
/// that may change. A higher `refinement` gives a larger Hessian sample and more CG iterations. The
/// solver raises it after a step's gain was predicted badly.
pub(super) fn quadratic_model<'a>(
    objective: &'a NewtonObjective<'a>,
    point: &'a Point<MeanLossDerivatives>,
    refinement: u32,
) -> QuadraticModel<'a> {
    let loss_derivatives = &point.derivatives;
    let lagrangian = Lagrangian::at(objective, point);
    let working_set = WorkingSet::choose(&lagrangian, objective.monotone);

    let mut gradient =
        working_set.map(|column, sign| lagrangian.derivative_at_fixed_gauges(column, sign));
    let hessian = LagrangianHessian::new(
        objective,
        lagrangian,
        SampledHessian::new(objective, loss_derivatives, &working_set, refinement),
        &working_set,
    );
    // The attack's effect and the norm constraint depend on the weights through norm-like
    // functions, the *gauges*. `derivative_at_fixed_gauges` holds them fixed, so add their part by the chain
    // rule.
    for gauge in &hessian.gauges {
        add_scaled(&mut gradient, gauge.derivatives.first, &gauge.gradient);
    }
    let floor = preconditioner_floor(objective, loss_derivatives);
    let preconditioner = hessian.preconditioner(loss_derivatives.total_curvature, floor);

    // The face lists the coordinates that the step may change, and the constraints on them.
    let mut face = Face {
        origin: working_set.map(|column, _| point.parameters[column]),
        coordinates: working_set.columns,
        normal: objective.is_on_sphere().then(|| hessian.gauges[SPHERE_GAUGE].gradient.clone()),
        bounds: working_set.bounds,
    };
    if objective.has_intercept {
        let intercept_index = objective.sample.n_columns();
        face.add_free_coordinate(intercept_index, point.parameters[intercept_index]);
        gradient.push(loss_derivatives.intercept_derivative());
    }

    let (cg_tolerance, max_cg_iterations) = match objective.accuracy {
        NewtonAccuracy::Low => (
            LOW_ACCURACY_CG_TOLERANCE,
            LOW_ACCURACY_CG_ITERATIONS << refinement.min(MAX_CG_DOUBLINGS),
        ),
        NewtonAccuracy::High => (HIGH_ACCURACY_CG_TOLERANCE, HIGH_ACCURACY_CG_ITERATIONS),
    };
    let hessian = Box::new(move |v: &[f64]| hessian.product(v));
    QuadraticModel { face, gradient, hessian, preconditioner, cg_tolerance, max_cg_iterations }
}

/// Returns the amount added to the preconditioner's diagonal, which is about one average row's
/// contribution to the Hessian.
///
/// The floor keeps steps finite in columns that the Hessian's sample missed. It includes the loss's
/// first derivatives (`penalty_gradient`), because a loss can be steep where its second derivative
/// is zero.
fn preconditioner_floor(
    objective: &NewtonObjective<'_>,
    loss_derivatives: &MeanLossDerivatives,
) -> f64 {
    let total = loss_derivatives.total_curvature
        + loss_derivatives.penalty_gradient[NEGATIVE].abs()
        + loss_derivatives.penalty_gradient[POSITIVE].abs();
    (total / objective.sample.targets.effective_size).max(f64::MIN_POSITIVE)
}
