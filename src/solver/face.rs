//! The active-set part of the trust-region solver.
//!
//! The feasible set, usually the unit sphere of a norm, can have kinks, as the ℓ1 and ℓ∞ spheres
//! do. Each step is therefore restricted to one smooth part of it, a *face*. This module keeps a
//! step within the face's bounds, and projects search directions onto the face.

use super::preconditioner::{BlockPreconditioner, FreeInverse};
use crate::numeric::vector::{add_scaled, dot, scale, zip};

/// The coordinates that one step may change, and the constraints on them. Every vector has one
/// entry for each of `coordinates`.
pub(crate) struct Face {
    /// The coordinates' indices in the full parameter vector.
    pub coordinates: Vec<usize>,
    /// The coordinates' values before the step.
    pub origin: Vec<f64>,
    /// The normal vector of the sphere, or `None` if there is no sphere. Steps are orthogonal to
    /// it.
    pub normal: Option<Vec<f64>>,
    pub bounds: Bounds,
}

/// The boundary of a face, at which the objective or the sphere has a kink.
pub(crate) enum Bounds {
    /// Each coordinate keeps its sign or stops at zero, as on a face of an ℓ1 sphere.
    Orthant {
        /// ±1, or 0 for a coordinate that may cross zero.
        signs: Vec<f64>,
    },
    /// The *tied* coordinates share the largest value of `factor·|coordinate|` and move together,
    /// and no other coordinate may exceed that value. This describes a face of an ℓ∞ sphere.
    Cube {
        /// Each coordinate's factor, or 0 for an unbounded coordinate.
        factors: Vec<f64>,
        /// The sign of each tied coordinate, and 0 for the others. At least one is tied.
        ties: Vec<f64>,
    },
}

/// The bounds that hold with equality for the current step.
pub(super) struct ActiveSet {
    /// The sign of each coordinate whose bound is active, and 0 for a free one.
    signs: Vec<f64>,
}

impl Face {
    /// Adds a coordinate, such as an intercept, that is constrained by neither the sphere nor a
    /// bound.
    pub fn add_free_coordinate(&mut self, coordinate: usize, value: f64) {
        self.coordinates.push(coordinate);
        self.origin.push(value);
        if let Some(normal) = &mut self.normal {
            normal.push(0.0);
        }
        match &mut self.bounds {
            Bounds::Orthant { signs } => signs.push(0.0),
            Bounds::Cube { factors, ties } => {
                factors.push(0.0);
                ties.push(0.0);
            }
        }
    }

    /// Returns the full `parameters` after adding `step` to this face's coordinates.
    pub fn apply_step(&self, parameters: &[f64], step: &[f64]) -> Vec<f64> {
        let mut result = parameters.to_vec();
        for (&coordinate, step) in self.coordinates.iter().zip(step) {
            result[coordinate] += step;
        }
        result
    }

    pub(super) fn initial_active_set(&self) -> ActiveSet {
        match &self.bounds {
            Bounds::Orthant { signs } => ActiveSet { signs: vec![0.0; signs.len()] },
            Bounds::Cube { ties, .. } => ActiveSet { signs: ties.clone() },
        }
    }

    /// The ratio test of an active-set method. Moves along the line from `feasible_step` to `step`,
    /// until the first coordinate in `indices` reaches its bound. Overwrites `step` with that
    /// point, and activates that bound. Returns `false`, changing nothing, if none of those
    /// coordinates crosses a bound.
    pub(super) fn stop_at_first_bound(
        &self,
        indices: &[usize],
        feasible_step: &[f64],
        step: &mut [f64],
        active: &mut ActiveSet,
    ) -> bool {
        // On a cube, any one tied coordinate gives the value that the others may not exceed.
        let tied = active.signs.iter().position(|&sign| sign != 0.0).unwrap_or(0);
        let value = |j: usize, trial_step: &[f64]| self.origin[j] + trial_step[j];
        // Returns the sign of the bound that coordinate `j` may reach, and the distance to that
        // bound after `trial_step`.
        let slack = |j: usize, trial_step: &[f64]| match &self.bounds {
            Bounds::Orthant { signs } => (signs[j], signs[j] * value(j, trial_step)),
            Bounds::Cube { factors, .. } if factors[j] == 0.0 => (0.0, 0.0),
            Bounds::Cube { factors, .. } => {
                let sign = value(j, step).signum();
                (
                    sign,
                    active.signs[tied] * factors[tied] * value(tied, trial_step)
                        - sign * factors[j] * value(j, trial_step),
                )
            }
        };
        // If coordinate `j` crosses its bound, returns `j`, the bound's sign, and the fraction of
        // the line at which it crosses.
        let crossing = |&j: &usize| {
            let ((sign, before), (_, after)) = (slack(j, feasible_step), slack(j, step));
            let before = before.max(0.0);
            (active.signs[j] == 0.0 && after < 0.0).then(|| (j, sign, before / (before - after)))
        };
        let crossings: Vec<(usize, f64, f64)> = indices.iter().filter_map(crossing).collect();
        let Some(min_fraction) = crossings.iter().map(|&(.., fraction)| fraction).reduce(f64::min)
        else {
            return false;
        };

        step.iter_mut()
            .zip(feasible_step)
            .for_each(|(step, from)| *step = from + min_fraction * (*step - from));
        for (j, sign, _) in crossings.into_iter().filter(|&(.., fraction)| fraction == min_fraction)
        {
            active.signs[j] = sign;
            if let Bounds::Orthant { .. } = self.bounds {
                step[j] = -self.origin[j];
            }
        }
        true
    }

    /// Clips `step` at every bound that it crosses, and activates those bounds. Returns whether it
    /// crossed any.
    pub(super) fn project_onto_bounds(&self, step: &mut [f64], active: &mut ActiveSet) -> bool {
        let target = zip(&self.origin, step, |origin, step| origin + step);
        let active = &mut active.signs;
        match &self.bounds {
            Bounds::Orthant { signs } => {
                let mut crossed = false;
                for j in (0..signs.len()).filter(|&j| target[j] * signs[j] < 0.0) {
                    step[j] = -self.origin[j];
                    active[j] = signs[j];
                    crossed = true;
                }
                crossed
            }
            Bounds::Cube { factors, .. } => {
                let tied = active.iter().position(|&sign| sign != 0.0).unwrap_or(0);
                // The tied coordinates' common value of `factor·|coordinate|` after the step. It is
                // negative if the step takes them through zero.
                let tied_value = active[tied] * factors[tied] * target[tied];
                let mut crossed = tied_value < 0.0;
                for j in (0..factors.len()).filter(|&j| factors[j] > 0.0) {
                    if active[j] == 0.0 && factors[j] * target[j].abs() > tied_value {
                        active[j] = target[j].signum();
                        crossed = true;
                    }
                    if active[j] != 0.0 {
                        step[j] = active[j] * tied_value.max(0.0) / factors[j] - self.origin[j];
                    }
                }
                crossed
            }
        }
    }
}

/// The inverse of a preconditioner, restricted to the directions that a face and its active set
/// allow. Conjugate gradients preconditioned with it stay on the face (the projected CG method).
pub(super) struct Projector<'a> {
    free_inverse: FreeInverse,
    /// The direction in which tied coordinates move together, with length 1 in the preconditioner's
    /// norm.
    tied_direction: Option<Vec<f64>>,
    tangent_space: Option<TangentSpace<'a>>,
}

/// The hyperplane of steps that are orthogonal to the sphere's `normal`.
struct TangentSpace<'a> {
    normal: &'a [f64],
    /// The shortest allowed step whose dot product with `normal` is 1.
    normal_step: Vec<f64>,
}

impl<'a> Projector<'a> {
    pub fn new(face: &'a Face, preconditioner: &BlockPreconditioner, active: &ActiveSet) -> Self {
        let mut projector = Self {
            free_inverse: preconditioner.inverse_on(|index| active.signs[index] == 0.0),
            tied_direction: None,
            tangent_space: None,
        };
        if let Bounds::Cube { factors, .. } = &face.bounds {
            // Tied coordinates stay tied if each moves in inverse proportion to its factor.
            let rate = |sign: f64, factor: f64| if sign == 0.0 { 0.0 } else { sign / factor };
            let mut direction = zip(&active.signs, factors, rate);
            if preconditioner.block.is_some() {
                // The preconditioner's dense block couples nearly collinear coordinates. A free
                // coordinate that is coupled to a tied coordinate moves along with it.
                let coupled_change =
                    projector.free_inverse.product(&preconditioner.product(&direction));
                add_scaled(&mut direction, -1.0, &coupled_change);
            }
            let square = preconditioner.inner_product(&direction, &direction);
            scale(&mut direction, square.sqrt().recip());
            projector.tied_direction = Some(direction);
        }
        if let Some(normal) = &face.normal {
            let mut normal_step = projector.precondition(normal);
            let product = dot(normal, &normal_step);
            scale(&mut normal_step, if product > 0.0 { product.recip() } else { 0.0 });
            projector.tangent_space = Some(TangentSpace { normal, normal_step });
        }
        projector
    }

    /// Returns the allowed direction of steepest ascent for `gradient`, in the preconditioner's
    /// norm.
    pub fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let mut ascent = self.free_inverse.product(gradient);
        if let Some(direction) = &self.tied_direction {
            add_scaled(&mut ascent, dot(direction, gradient), direction);
        }
        self.make_tangent(&mut ascent);
        ascent
    }

    /// Projects `step` onto the sphere's tangent space, if there is a sphere.
    pub fn make_tangent(&self, step: &mut [f64]) {
        if let Some(TangentSpace { normal, normal_step }) = &self.tangent_space {
            add_scaled(step, -dot(normal, step), normal_step);
        }
    }
}
