//! The quadratic model of an objective at a point.

use super::hessian::Hessian;
use super::lagrangian::Lagrangian;
use super::objective::{NewtonAccuracy, NewtonObjective};
use super::pass::Derivatives;
use super::sampled_hessian::SampledHessian;
use super::working_set::WorkingSet;
use crate::data::{NEGATIVE, POSITIVE};
use crate::estimator::margin_penalty::SPHERE;
use crate::numeric::vector::add_scaled;
use crate::solver::{Face, Point, QuadraticModel};

/// A sampled Hessian is good to about one digit, so a rough solve stops at one digit too.
const ROUGH_CG_TOLERANCE: f64 = 1e-2;
/// The iterations of a rough solve. Each of the first few refinements doubles them.
const ROUGH_CG_ITERATIONS: usize = 10;
const MAX_CG_DOUBLINGS: u32 = 4;
const CLOSE_CG_TOLERANCE: f64 = 1e-6;
const CLOSE_CG_ITERATIONS: usize = 200;

pub(super) fn quadratic_model<'a>(
    objective: &'a NewtonObjective<'a>,
    point: &'a Point<Derivatives>,
    refinement: u32,
) -> QuadraticModel<'a> {
    let of_loss = &point.derivatives;
    let lagrangian = Lagrangian::at(objective, point);
    let set = WorkingSet::choose(&lagrangian, objective.monotone);

    let mut gradient = set.map(|column, sign| lagrangian.direct_derivative(column, sign));
    let hessian = Hessian::new(
        objective,
        lagrangian,
        SampledHessian::new(objective, of_loss, &set, refinement),
        &set,
    );
    for gauge in &hessian.gauges {
        add_scaled(&mut gradient, gauge.derivatives.first, &gauge.gradient);
    }
    let floor = curvature_of_one_row(objective, of_loss);
    let preconditioner = hessian.preconditioner(of_loss.total_curvature, floor);

    let mut face = Face {
        origin: set.map(|column, _| point.position[column]),
        coordinates: set.columns,
        normal: objective.is_on_sphere().then(|| hessian.gauges[SPHERE].gradient.clone()),
        bounds: set.bounds,
    };
    if objective.has_intercept {
        let intercept = objective.sample.n_columns();
        face.add_free_coordinate(intercept, point.position[intercept]);
        gradient.push(of_loss.in_intercept());
    }

    let (cg_tolerance, max_cg_iterations) = match objective.accuracy {
        NewtonAccuracy::Rough => {
            (ROUGH_CG_TOLERANCE, ROUGH_CG_ITERATIONS << refinement.min(MAX_CG_DOUBLINGS))
        }
        NewtonAccuracy::Close => (CLOSE_CG_TOLERANCE, CLOSE_CG_ITERATIONS),
    };
    let hessian = Box::new(move |v: &[f64]| hessian.product(v));
    QuadraticModel { face, gradient, hessian, preconditioner, cg_tolerance, max_cg_iterations }
}

/// A floor under the preconditioner, which keeps updates finite in columns that the Hessian's
/// sample missed. Slopes count too, because a loss may be steep where it has no curvature.
fn curvature_of_one_row(objective: &NewtonObjective<'_>, of_loss: &Derivatives) -> f64 {
    let total = of_loss.total_curvature
        + of_loss.in_penalties[NEGATIVE].abs()
        + of_loss.in_penalties[POSITIVE].abs();
    (total / objective.sample.targets.effective_size).max(f64::MIN_POSITIVE)
}
