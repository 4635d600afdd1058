//! The trust-region subproblem: minimise a quadratic model of the objective, within the trust
//! region and within the bounds of the current [`Face`] (the smooth part of the feasible set on
//! which the step stays).
//!
//! The method is the truncated conjugate gradients (CG) of Steihaug (1983), with an active set for
//! the bounds.

use super::face::{ActiveSet, Face, Projector};
use super::preconditioner::BlockPreconditioner;
use crate::numeric::vector::{add_scaled, dot, zip};

/// The maximum number of times that one step is clipped at bounds. The subproblem is solved again
/// after every clip but the last. A dense block of `k` coordinates in the preconditioner allows
/// `min(k, MAX_CLIPS)` more clips.
const MAX_CLIPS: usize = 8;
/// CG iterations allowed for each coordinate. Exact arithmetic would need one, but rounding error
/// calls for more.
const CG_ITERATIONS_PER_COORDINATE: usize = 3;
/// The hard limit on the iterations of one CG run.
const MAX_CG_ITERATIONS: usize = 500;

/// Multiplies a vector by a matrix that is never formed.
pub(crate) type LinearOperator<'a> = Box<dyn Fn(&[f64]) -> Vec<f64> + 'a>;

/// The model `m(s) = gradient·s + s·hessian(s) / 2` of the change in the objective, for a step `s`
/// over the coordinates of a face.
pub(crate) struct QuadraticModel<'a> {
    pub face: Face,
    pub gradient: Vec<f64>,
    pub hessian: LinearOperator<'a>,
    pub preconditioner: BlockPreconditioner,
    /// CG stops when the squared norm of the residual falls to this fraction of the squared norm of
    /// the gradient.
    pub cg_tolerance: f64,
    /// CG stops after this many iterations, provided that the step so far gives a non-negligible
    /// reduction.
    pub max_cg_iterations: usize,
}

/// A solution of the subproblem, which the outer loop may accept or reject.
pub(super) struct ProposedStep {
    pub step: Vec<f64>,
    /// The step's length before it was clipped at any bound, in the preconditioner's norm.
    pub length: f64,
    /// The reduction of the objective that the model predicts, `−m(step)`.
    pub predicted_reduction: f64,
    /// The predicted reduction of the Newton step, ignoring the bounds. It is `None` unless CG
    /// found the Newton step inside the trust region.
    pub newton_reduction: Option<f64>,
}

impl ProposedStep {
    /// Whether the step is too short to change the objective's `value` by more than rounding error.
    /// The preconditioner approximates the Hessian, so the squared `length` estimates that change.
    pub fn is_lost_in_rounding(&self, value: f64) -> bool {
        self.length.is_nan() || self.length.powi(2) <= f64::EPSILON * value
    }
}

/// The current iterate of CG.
struct Iterate {
    step: Vec<f64>,
    /// The model's gradient at `step`.
    residual: Vec<f64>,
}

/// Why CG stopped.
#[derive(PartialEq)]
enum Termination {
    /// CG found the Newton step, to within the tolerance.
    Solved,
    /// The step is inside the trust region but short of the Newton step, which may gain far more.
    OutOfIterations,
    /// The step reached the trust region's boundary, because it was too long or the curvature was
    /// negative.
    Boundary,
}

impl QuadraticModel<'_> {
    /// Solves the subproblem in a trust region of this `radius`.
    ///
    /// It first ignores the bounds. Then, while the step crosses bounds, it clips the step,
    /// activates those bounds, and solves again for the other coordinates. The bounds are not
    /// enforced if the Newton step's reduction is at most `negligible`, because the solver has then
    /// converged.
    pub(super) fn solve(&self, radius: f64, negligible: f64) -> ProposedStep {
        let mut active = self.face.initial_active_set();
        let mut iterate =
            Iterate { step: vec![0.0; self.gradient.len()], residual: self.gradient.clone() };
        let projector = Projector::new(&self.face, &self.preconditioner, &active);
        let termination = self.conjugate_gradients(&projector, radius, negligible, &mut iterate);
        let newton_reduction =
            (termination == Termination::Solved).then(|| self.reduction(&iterate));
        let length = self.preconditioner.inner_product(&iterate.step, &iterate.step).sqrt();

        let has_converged = newton_reduction.is_some_and(|reduction| reduction <= negligible);
        if !has_converged {
            self.enforce_bounds(&mut active, radius, &mut iterate);
        }
        let predicted_reduction = self.reduction(&iterate);
        ProposedStep { step: iterate.step, length, predicted_reduction, newton_reduction }
    }

    /// Clips the step at the face's bounds and solves again, until the step is feasible.
    ///
    /// Projecting the step onto the bounds activates many of them at once, but moves each
    /// coordinate independently. That would spoil the step for nearly dependent coordinates, which
    /// must move together. Those coordinates form the preconditioner's dense block, and their
    /// bounds are activated one at a time instead.
    fn enforce_bounds(&self, active: &mut ActiveSet, radius: f64, iterate: &mut Iterate) {
        let block = self.preconditioner.block.as_ref().map_or(&[][..], |block| &block.indices);
        let max_clips = MAX_CLIPS + block.len().min(MAX_CLIPS);
        let mut feasible = vec![0.0; iterate.step.len()];
        for clips in 1..=max_clips {
            let was_stopped =
                self.face.stop_at_first_bound(block, &feasible, &mut iterate.step, active);
            let was_projected = self.face.project_onto_bounds(&mut iterate.step, active);
            if !was_stopped && !was_projected {
                return;
            }
            if clips == max_clips {
                self.update_residual(iterate);
                return;
            }
            feasible.copy_from_slice(&iterate.step);
            let projector = Projector::new(&self.face, &self.preconditioner, active);
            projector.make_tangent(&mut iterate.step);
            self.update_residual(iterate);
            self.conjugate_gradients(&projector, radius, 0.0, iterate);
        }
    }

    /// Steihaug's truncated, preconditioned conjugate gradients, continued from `iterate`.
    ///
    /// `max_cg_iterations` is ignored while the reduction is at most `negligible`, because the
    /// solver may declare convergence only if the true Newton step's reduction is negligible too.
    fn conjugate_gradients(
        &self,
        projector: &Projector<'_>,
        radius: f64,
        negligible: f64,
        iterate: &mut Iterate,
    ) -> Termination {
        let squared_gradient_norm = dot(&self.gradient, &projector.precondition(&self.gradient));
        let target = (self.cg_tolerance * squared_gradient_norm).max(f64::MIN_POSITIVE);
        let dimension = iterate.step.len();
        let mut direction = vec![0.0; dimension];
        let mut previous_squared_residual = f64::INFINITY;

        for iteration in 0..=(CG_ITERATIONS_PER_COORDINATE * dimension).min(MAX_CG_ITERATIONS) {
            let preconditioned = projector.precondition(&iterate.residual);
            let squared_residual =
                self.preconditioner.inner_product(&preconditioned, &preconditioned);
            // A dense block can overweight one direction so much that it dominates the residual.
            // The relative `target` would then be met before the other directions are explored, and
            // the solver could wrongly declare convergence. So an absolute target applies too.
            let may_be_premature =
                self.preconditioner.block.is_some() && self.reduction(iterate) <= negligible;
            let stopping_target = if may_be_premature {
                target.min(f64::EPSILON.max(negligible * self.cg_tolerance))
            } else {
                target
            };
            if squared_residual <= stopping_target {
                return Termination::Solved;
            }
            if iteration >= self.max_cg_iterations && self.reduction(iterate) > negligible {
                break;
            }
            let beta = squared_residual / previous_squared_residual;
            for (direction, preconditioned) in direction.iter_mut().zip(preconditioned) {
                *direction = beta * *direction - preconditioned;
            }
            previous_squared_residual = squared_residual;

            let hessian_product = (self.hessian)(&direction);
            let curvature = dot(&direction, &hessian_product);
            let to_minimum = squared_residual / curvature;
            let to_boundary = self.distance_to_boundary(&iterate.step, &direction, radius);
            let stays_inside = curvature > 0.0 && to_minimum < to_boundary;
            let alpha = if stays_inside { to_minimum } else { to_boundary };
            add_scaled(&mut iterate.step, alpha, &direction);
            add_scaled(&mut iterate.residual, alpha, &hessian_product);
            if !stays_inside {
                return Termination::Boundary;
            }
        }
        Termination::OutOfIterations
    }

    fn update_residual(&self, iterate: &mut Iterate) {
        let product = (self.hessian)(&iterate.step);
        iterate.residual = zip(&self.gradient, &product, |gradient, product| gradient + product);
    }

    /// Returns `−m(step)`, computed from the residual with no further Hessian product.
    fn reduction(&self, iterate: &Iterate) -> f64 {
        -0.5 * (dot(&self.gradient, &iterate.step) + dot(&iterate.residual, &iterate.step))
    }

    /// Returns the multiple of `direction` that takes `step` to the trust region's boundary.
    fn distance_to_boundary(&self, step: &[f64], direction: &[f64], radius: f64) -> f64 {
        // The positive root `t` of `‖step + t·direction‖² = radius²`, in the preconditioner's norm.
        let square = self.preconditioner.inner_product(direction, direction);
        let cross = self.preconditioner.inner_product(step, direction);
        let slack = (radius * radius - self.preconditioner.inner_product(step, step)).max(0.0);
        ((cross * cross + square * slack).sqrt() - cross) / square
    }
}
