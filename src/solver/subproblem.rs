//! The trust-region subproblem: minimise a quadratic model within the trust region and a face's
//! bounds.

use super::face::{ActiveSet, Face, Projector};
use super::preconditioner::Preconditioner;
use crate::numeric::vector::{add_scaled, dot, zip};

/// The most times that one update is cut back at bounds. It is solved again after all but the last.
/// A dense block gets up to as many again.
const MAX_CUTS: usize = 8;
/// Exact arithmetic would need one product for each coordinate. Rounding error calls for more.
const PRODUCTS_PER_COORDINATE: usize = 3;
/// No run of conjugate gradients is longer than this.
const MAX_CG_ITERATIONS: usize = 500;

/// Multiplies a vector by a matrix that is never formed.
pub(crate) type LinearOperator<'a> = Box<dyn Fn(&[f64]) -> Vec<f64> + 'a>;

/// `m(s) = gradient·s + s·hessian(s) / 2`, over the coordinates of a face.
pub(crate) struct QuadraticModel<'a> {
    pub face: Face,
    pub gradient: Vec<f64>,
    pub hessian: LinearOperator<'a>,
    pub preconditioner: Preconditioner,
    /// Conjugate gradients stop when the squared residual falls to this share of the squared
    /// gradient.
    pub cg_tolerance: f64,
    /// The most Hessian products that an update which makes progress is worth.
    pub max_cg_iterations: usize,
}

pub(super) struct Update {
    pub change: Vec<f64>,
    /// The length before any bound cut the update back, in the preconditioner's norm.
    pub length: f64,
    /// `−m(change)`
    pub predicted_reduction: f64,
    /// What the Newton update gains with the bounds ignored, if it was found and lies inside the
    /// trust region.
    pub newton_reduction: Option<f64>,
}

impl Update {
    pub fn is_lost_in_rounding(&self, value: f64) -> bool {
        self.length.is_nan() || self.length.powi(2) <= f64::EPSILON * value
    }
}

/// An update under construction.
struct Iterate {
    change: Vec<f64>,
    /// The model's gradient at `change`.
    residual: Vec<f64>,
}

/// Where conjugate gradients ended.
#[derive(PartialEq)]
enum Termination {
    Solved,
    /// Inside the trust region, but short of the Newton update, which may gain far more.
    OutOfIterations,
    /// On the trust region's boundary, because the update was too long or the curvature negative.
    Boundary,
}

impl QuadraticModel<'_> {
    /// Solves with the bounds ignored. Then, while the update crosses bounds, it cuts the update
    /// back, makes those bounds active, and solves again for the other coordinates. It skips that
    /// if the Newton update's reduction is `negligible`.
    pub(super) fn solve(&self, max_length: f64, negligible: f64) -> Update {
        let mut active = self.face.initial_active_set();
        let mut iterate =
            Iterate { change: vec![0.0; self.gradient.len()], residual: self.gradient.clone() };
        let projector = Projector::new(&self.face, &self.preconditioner, &active);
        let termination =
            self.conjugate_gradients(&projector, max_length, negligible, &mut iterate);
        let newton_reduction =
            (termination == Termination::Solved).then(|| self.reduction(&iterate));
        let length = self.preconditioner.inner_product(&iterate.change, &iterate.change).sqrt();

        if !newton_reduction.is_some_and(|reduction| reduction <= negligible) {
            self.enforce_bounds(&mut active, max_length, &mut iterate);
        }
        let predicted_reduction = self.reduction(&iterate);
        Update { change: iterate.change, length, predicted_reduction, newton_reduction }
    }

    /// Projection settles many bounds at once, but would part a coordinate from those that nearly
    /// depend on it. So the preconditioner's block meets its bounds one at a time.
    fn enforce_bounds(&self, active: &mut ActiveSet, max_length: f64, iterate: &mut Iterate) {
        let block = self.preconditioner.block.as_ref().map_or(&[][..], |block| &block.places);
        let max_cuts = MAX_CUTS + block.len().min(MAX_CUTS);
        let mut feasible = vec![0.0; iterate.change.len()];
        for cuts in 1..=max_cuts {
            let was_stopped =
                self.face.stop_at_first_bound(block, &feasible, &mut iterate.change, active);
            let was_projected = self.face.project_onto_bounds(&mut iterate.change, active);
            if !was_stopped && !was_projected {
                return;
            }
            if cuts == max_cuts {
                self.update_residual(iterate);
                return;
            }
            feasible.copy_from_slice(&iterate.change);
            let projector = Projector::new(&self.face, &self.preconditioner, active);
            projector.make_tangent(&mut iterate.change);
            self.update_residual(iterate);
            self.conjugate_gradients(&projector, max_length, 0.0, iterate);
        }
    }

    /// Steihaug's truncated, preconditioned conjugate gradients, continued from `iterate`.
    ///
    /// The cap on iterations is lifted for as long as the reduction is `negligible`, because the
    /// descent may end only if the true Newton update's is too.
    fn conjugate_gradients(
        &self,
        projector: &Projector<'_>,
        max_length: f64,
        negligible: f64,
        iterate: &mut Iterate,
    ) -> Termination {
        let squared_gradient = dot(&self.gradient, &projector.precondition(&self.gradient));
        let target = (self.cg_tolerance * squared_gradient).max(f64::MIN_POSITIVE);
        let dimension = iterate.change.len();
        let mut direction = vec![0.0; dimension];
        let mut previous_squared_residual = f64::INFINITY;

        for iteration in 0..=(PRODUCTS_PER_COORDINATE * dimension).min(MAX_CG_ITERATIONS) {
            let preconditioned = projector.precondition(&iterate.residual);
            let squared_residual =
                self.preconditioner.inner_product(&preconditioned, &preconditioned);
            // A dense block can overrate one direction so much that the residual is nearly all in
            // it. The tolerance is then met before the other directions have been looked at.
            let is_in_doubt =
                self.preconditioner.block.is_some() && self.reduction(iterate) <= negligible;
            let absolute_target =
                if is_in_doubt { f64::EPSILON.max(negligible * self.cg_tolerance) } else { target };
            if squared_residual <= target.min(absolute_target) {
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
            let to_boundary = self.distance_to_boundary(&iterate.change, &direction, max_length);
            let stays_inside = curvature > 0.0 && to_minimum < to_boundary;
            let alpha = if stays_inside { to_minimum } else { to_boundary };
            add_scaled(&mut iterate.change, alpha, &direction);
            add_scaled(&mut iterate.residual, alpha, &hessian_product);
            if !stays_inside {
                return Termination::Boundary;
            }
        }
        Termination::OutOfIterations
    }

    fn update_residual(&self, iterate: &mut Iterate) {
        let product = (self.hessian)(&iterate.change);
        iterate.residual = zip(&self.gradient, &product, |gradient, product| gradient + product);
    }

    /// `−m(change)`, which the residual gives with no Hessian product.
    fn reduction(&self, iterate: &Iterate) -> f64 {
        -0.5 * (dot(&self.gradient, &iterate.change) + dot(&iterate.residual, &iterate.change))
    }

    /// The multiple of `direction` that takes `change` to the trust region's boundary.
    fn distance_to_boundary(&self, change: &[f64], direction: &[f64], max_length: f64) -> f64 {
        let square = self.preconditioner.inner_product(direction, direction);
        let cross = self.preconditioner.inner_product(change, direction);
        let slack =
            (max_length * max_length - self.preconditioner.inner_product(change, change)).max(0.0);
        ((cross * cross + square * slack).sqrt() - cross) / square
    }
}
