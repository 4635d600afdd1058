//! The smooth piece of the feasible set on which one update is taken.

use super::preconditioner::{FreeInverse, Preconditioner};
use crate::numeric::vector::{add_scaled, dot, scale, zip};

/// The coordinates that may move, and what confines them. Its vectors cover those coordinates only.
pub(crate) struct Face {
    /// Their indices in a full position.
    pub coordinates: Vec<usize>,
    /// Their values before the update.
    pub origin: Vec<f64>,
    /// The sphere's normal, if there is a sphere. Updates are orthogonal to it.
    pub normal: Option<Vec<f64>>,
    pub bounds: Bounds,
}

/// Where a face ends, because the objective or the sphere has a kink there.
pub(crate) enum Bounds {
    /// Each coordinate keeps its sign, or stops at zero. The faces of an ℓ1 sphere are like this.
    Orthant {
        /// ±1, or 0 for a coordinate that may cross zero.
        signs: Vec<f64>,
    },
    /// No `factor·|coordinate|` may pass that of the tied coordinates, which move as one. The faces
    /// of an ℓ∞ sphere are like this.
    Cube {
        /// 0 for a coordinate that the cube does not confine.
        factors: Vec<f64>,
        /// The sign of each tied coordinate, and 0 for the others. At least one is tied.
        ties: Vec<f64>,
    },
}

/// The bounds that an update is held against.
pub(super) struct ActiveSet {
    /// The sign of each coordinate whose bound is active, and 0 for a free one.
    signs: Vec<f64>,
}

impl Face {
    /// Adds a coordinate that neither the sphere nor any bound confines.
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

    /// The full `position` after an update on this face.
    pub fn moved(&self, position: &[f64], change: &[f64]) -> Vec<f64> {
        let mut moved = position.to_vec();
        for (&coordinate, change) in self.coordinates.iter().zip(change) {
            moved[coordinate] += change;
        }
        moved
    }

    pub(super) fn initial_active_set(&self) -> ActiveSet {
        match &self.bounds {
            Bounds::Orthant { signs } => ActiveSet { signs: vec![0.0; signs.len()] },
            Bounds::Cube { ties, .. } => ActiveSet { signs: ties.clone() },
        }
    }

    /// Shortens the move from the feasible update `from` to `change`, so that it ends where the
    /// first of the coordinates at `places` meets its bound, and makes that bound active. Returns
    /// whether any does.
    pub(super) fn stop_at_first_bound(
        &self,
        places: &[usize],
        from: &[f64],
        change: &mut [f64],
        active: &mut ActiveSet,
    ) -> bool {
        let tied = active.signs.iter().position(|&sign| sign != 0.0).unwrap_or(0);
        let value = |j: usize, update: &[f64]| self.origin[j] + update[j];
        // The side on which coordinate `j` may meet a bound, and its distance from that after
        // `update`.
        let slack = |j: usize, update: &[f64]| match &self.bounds {
            Bounds::Orthant { signs } => (signs[j], signs[j] * value(j, update)),
            Bounds::Cube { factors, .. } if factors[j] == 0.0 => (0.0, 0.0),
            Bounds::Cube { factors, .. } => {
                let sign = value(j, change).signum();
                (
                    sign,
                    active.signs[tied] * factors[tied] * value(tied, update)
                        - sign * factors[j] * value(j, update),
                )
            }
        };
        let crossing = |&j: &usize| {
            let ((sign, before), (_, after)) = (slack(j, from), slack(j, change));
            let before = before.max(0.0);
            (active.signs[j] == 0.0 && after < 0.0).then(|| (j, sign, before / (before - after)))
        };
        let crossings: Vec<(usize, f64, f64)> = places.iter().filter_map(crossing).collect();
        let Some(first) = crossings.iter().map(|&(.., share)| share).reduce(f64::min) else {
            return false;
        };

        change
            .iter_mut()
            .zip(from)
            .for_each(|(change, from)| *change = from + first * (*change - from));
        for (j, sign, _) in crossings.into_iter().filter(|&(.., share)| share == first) {
            active.signs[j] = sign;
            if let Bounds::Orthant { .. } = self.bounds {
                change[j] = -self.origin[j];
            }
        }
        true
    }

    /// Cuts `change` back at every bound that it crosses, and makes those bounds active. Returns
    /// whether it crossed any.
    pub(super) fn project_onto_bounds(&self, change: &mut [f64], active: &mut ActiveSet) -> bool {
        let target = zip(&self.origin, change, |origin, change| origin + change);
        let active = &mut active.signs;
        match &self.bounds {
            Bounds::Orthant { signs } => {
                let mut crossed = false;
                for j in (0..signs.len()).filter(|&j| target[j] * signs[j] < 0.0) {
                    change[j] = -self.origin[j];
                    active[j] = signs[j];
                    crossed = true;
                }
                crossed
            }
            Bounds::Cube { factors, .. } => {
                let tied = active.iter().position(|&sign| sign != 0.0).unwrap_or(0);
                let half_side = active[tied] * factors[tied] * target[tied];
                let mut crossed = half_side < 0.0;
                for j in (0..factors.len()).filter(|&j| factors[j] > 0.0) {
                    if active[j] == 0.0 && factors[j] * target[j].abs() > half_side {
                        active[j] = target[j].signum();
                        crossed = true;
                    }
                    if active[j] != 0.0 {
                        change[j] = active[j] * half_side.max(0.0) / factors[j] - self.origin[j];
                    }
                }
                crossed
            }
        }
    }
}

/// The inverse of a preconditioner, restricted to the directions that a face and its
/// active set allow. Conjugate gradients that precondition with it stay on the face.
pub(super) struct Projector<'a> {
    free_inverse: FreeInverse,
    /// The direction in which tied coordinates move together, of unit length.
    tied_direction: Option<Vec<f64>>,
    tangent_space: Option<TangentSpace<'a>>,
}

struct TangentSpace<'a> {
    normal: &'a [f64],
    /// The shortest allowed update whose product with the normal is 1.
    unit_crossing: Vec<f64>,
}

impl<'a> Projector<'a> {
    pub fn new(face: &'a Face, preconditioner: &Preconditioner, active: &ActiveSet) -> Self {
        let mut projector = Self {
            free_inverse: preconditioner.inverse_on(|place| active.signs[place] == 0.0),
            tied_direction: None,
            tangent_space: None,
        };
        if let Bounds::Cube { factors, .. } = &face.bounds {
            let rate = |sign: f64, factor: f64| if sign == 0.0 { 0.0 } else { sign / factor };
            let mut direction = zip(&active.signs, factors, rate);
            if preconditioner.block.is_some() {
                // Free coordinates that depend on the tied ones follow them.
                let following = projector.free_inverse.product(&preconditioner.product(&direction));
                add_scaled(&mut direction, -1.0, &following);
            }
            let square = preconditioner.inner_product(&direction, &direction);
            scale(&mut direction, square.sqrt().recip());
            projector.tied_direction = Some(direction);
        }
        if let Some(normal) = &face.normal {
            let mut unit_crossing = projector.precondition(normal);
            let product = dot(normal, &unit_crossing);
            scale(&mut unit_crossing, if product > 0.0 { product.recip() } else { 0.0 });
            projector.tangent_space = Some(TangentSpace { normal, unit_crossing });
        }
        projector
    }

    /// The allowed direction of steepest ascent for `gradient`, in the preconditioner's norm.
    pub fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let mut ascent = self.free_inverse.product(gradient);
        if let Some(direction) = &self.tied_direction {
            add_scaled(&mut ascent, dot(direction, gradient), direction);
        }
        self.make_tangent(&mut ascent);
        ascent
    }

    /// Projects `change` onto the sphere's tangent space, if there is a sphere.
    pub fn make_tangent(&self, change: &mut [f64]) {
        if let Some(TangentSpace { normal, unit_crossing }) = &self.tangent_space {
            add_scaled(change, -dot(normal, change), unit_crossing);
        }
    }
}
