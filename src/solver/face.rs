//! The piece of a sphere on which one step is taken.

use crate::numeric::vector::{add_scaled, dot, zip};

/// The coordinates that may move, and what confines them. Its vectors cover those coordinates only.
pub(crate) struct Face {
    pub coordinates: Vec<usize>,
    pub origin: Vec<f64>,
    /// Steps are orthogonal to this: the sphere's normal, if there is a sphere.
    pub normal: Option<Vec<f64>>,
    pub walls: Walls,
}

/// Where the objective or the sphere has a crease.
pub(crate) enum Walls {
    /// Each coordinate keeps the sign given here, or stops at zero. A sign of 0 leaves it free.
    Orthant(Vec<f64>),
    /// No `gain·|coordinate|` may pass the level of the tied ones, which move as one.
    Cube {
        gains: Vec<f64>,
        /// The sign of each tied coordinate, and 0 for the others. At least one is tied.
        ties: Vec<f64>,
    },
}

impl Face {
    /// The full `position` after a step on this face.
    pub fn moved(&self, position: &[f64], change: &[f64]) -> Vec<f64> {
        let mut moved = position.to_vec();
        self.coordinates
            .iter()
            .zip(change)
            .for_each(|(&coordinate, change)| moved[coordinate] += change);
        moved
    }

    /// The side on which each coordinate is held against a wall before any step, or 0.
    pub(super) fn pins(&self) -> Vec<f64> {
        match &self.walls {
            Walls::Orthant(sides) => vec![0.0; sides.len()],
            Walls::Cube { ties, .. } => ties.clone(),
        }
    }

    /// Cuts `change` back at every wall that it crosses and pins it there. Returns whether it
    /// crossed any.
    pub(super) fn clip(&self, change: &mut [f64], pins: &mut [f64]) -> bool {
        let mut crossed = false;
        let target = zip(&self.origin, change, |origin, change| origin + change);
        match &self.walls {
            Walls::Orthant(sides) => {
                for j in (0..sides.len()).filter(|&j| target[j] * sides[j] < 0.0) {
                    (change[j], pins[j], crossed) = (-self.origin[j], sides[j], true);
                }
            }
            Walls::Cube { gains, .. } => {
                let tied = pins.iter().position(|&pin| pin != 0.0).unwrap_or(0);
                let level = pins[tied] * gains[tied] * target[tied];
                crossed = level < 0.0;
                for j in (0..gains.len()).filter(|&j| gains[j] > 0.0) {
                    if pins[j] == 0.0 && gains[j] * target[j].abs() > level {
                        (pins[j], crossed) = (target[j].signum(), true);
                    }
                    if pins[j] != 0.0 {
                        change[j] = pins[j] * level.max(0.0) / gains[j] - self.origin[j];
                    }
                }
            }
        }
        crossed
    }
}

/// The inverse of a diagonal metric, restricted to the directions that a face and its pins allow.
pub(super) struct Projector<'a> {
    /// Zero for pinned coordinates.
    inverse: Vec<f64>,
    /// The direction in which tied coordinates move together, of unit length in the metric.
    together: Option<Vec<f64>>,
    /// The normal, and the shortest allowed step whose product with it is 1.
    normal: Option<(&'a [f64], Vec<f64>)>,
}

impl<'a> Projector<'a> {
    pub fn new(face: &'a Face, metric: &[f64], pins: &[f64]) -> Self {
        let inverse =
            zip(metric, pins, |metric, pin| if pin == 0.0 { metric.recip() } else { 0.0 });
        let mut projector = Self { inverse, together: None, normal: None };
        if let Walls::Cube { gains, .. } = &face.walls {
            let mut together =
                zip(pins, gains, |pin, gain| if pin == 0.0 { 0.0 } else { pin / gain });
            let length = crate::numeric::vector::sum_pairs(&together, metric, |value, metric| {
                metric * value * value
            })
            .sqrt();
            crate::numeric::vector::scale(&mut together, length.recip());
            projector.together = Some(together);
        }
        if let Some(normal) = &face.normal {
            let mut across = projector.apply(normal);
            let height = dot(normal, &across);
            crate::numeric::vector::scale(
                &mut across,
                if height > 0.0 { height.recip() } else { 0.0 },
            );
            projector.normal = Some((normal, across));
        }
        projector
    }

    /// The allowed direction of steepest ascent for `gradient`.
    pub fn apply(&self, gradient: &[f64]) -> Vec<f64> {
        let mut direction = zip(gradient, &self.inverse, |gradient, inverse| gradient * inverse);
        if let Some(together) = &self.together {
            add_scaled(&mut direction, dot(together, gradient), together);
        }
        self.make_tangent(&mut direction);
        direction
    }

    pub fn make_tangent(&self, change: &mut [f64]) {
        if let Some((normal, across)) = &self.normal {
            add_scaled(change, -dot(normal, change), across);
        }
    }
}
