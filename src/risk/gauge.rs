//! Sizes of the weights, in standard coordinates, with their derivatives.

use std::sync::Arc;

use crate::norm::Norm;
use crate::numeric::vector::{dot, largest_magnitude, power, power_norm, zip};

/// For q < 2 the curvature at a zero weight is infinite, so derivatives are taken no closer to zero
/// than this share of the largest weight.
const NEAR_ZERO: f64 = 1e-5;

/// A convex function of `θ` that grows in proportion to it: a dual norm, or a one-sided kin of one.
#[derive(Clone)]
pub(super) struct Gauge {
    pub shape: Shape,
    /// What `|θⱼ|` is multiplied by first, where `θⱼ` is negative and where it is positive.
    pub gains: [Arc<[f64]>; 2],
}

#[derive(Clone)]
pub(super) enum Shape {
    /// The ℓq norm.
    Power(f64),
    /// The dual of another norm, with that of each unit vector.
    Dual(Arc<dyn Norm>, Arc<[f64]>),
}

impl Gauge {
    #[inline]
    pub fn gain(&self, column: usize, side: f64) -> f64 {
        self.gains[usize::from(side > 0.0)][column]
    }

    /// The gauge of a unit vector.
    pub fn axis_length(&self, column: usize, side: f64) -> f64 {
        self.gain(column, side)
            * if let Shape::Dual(_, axes) = &self.shape { axes[column] } else { 1.0 }
    }

    /// The exponent of an ℓq shape. Other shapes are smooth, as ℓ2 is.
    pub fn exponent(&self) -> f64 {
        if let Shape::Power(q) = self.shape { q } else { 2.0 }
    }

    /// Whether the gauge fails to be twice differentiable where this column's weight is zero.
    pub fn bends_at_zero(&self, column: usize) -> bool {
        self.exponent() < 2.0 || self.gains[0][column] != self.gains[1][column]
    }

    fn parts(&self, theta: &[f64]) -> Vec<f64> {
        let gains = self.gains[0].iter().zip(&*self.gains[1]);
        theta
            .iter()
            .zip(gains)
            .map(|(&theta, (below, above))| theta * if theta > 0.0 { above } else { below })
            .collect()
    }

    fn measure(&self, parts: &[f64]) -> f64 {
        match &self.shape {
            Shape::Power(q) => power_norm(parts, *q),
            Shape::Dual(norm, _) if parts.iter().all(|part| part.is_finite()) => norm.dual(parts),
            Shape::Dual(..) => f64::NAN,
        }
    }

    pub fn value(&self, theta: &[f64]) -> f64 {
        self.measure(&self.parts(theta))
    }

    pub fn expand(&self, theta: &[f64]) -> Expansion {
        let parts = self.parts(theta);
        let value = self.measure(&parts);
        let mut normal = Vec::new();
        if let Shape::Dual(norm, _) = &self.shape {
            normal = if value > 0.0 { norm.worst_direction(&parts) } else { normal };
            normal.resize(parts.len(), 0.0);
        }
        let least = if self.exponent() < 2.0 { NEAR_ZERO * largest_magnitude(&parts) } else { 0.0 };
        Expansion { gauge: self.clone(), parts, value, least, normal }
    }
}

/// A gauge near one `θ`.
pub(super) struct Expansion {
    pub gauge: Gauge,
    /// `θ` times the gains.
    pub parts: Vec<f64>,
    pub value: f64,
    least: f64,
    /// The gradient in `parts`, for a [`Shape::Dual`].
    normal: Vec<f64>,
}

impl Expansion {
    fn share(&self, column: usize) -> f64 {
        self.parts[column].abs().max(self.least) / self.value
    }

    /// The derivative in one weight, from the given `side` if that weight is zero. On a cube it
    /// depends on the face and is not known here.
    #[inline]
    pub fn slope(&self, column: usize, side: f64) -> f64 {
        self.gauge.gain(column, side)
            * match self.gauge.shape {
                Shape::Power(1.0) => side,
                Shape::Power(q) if self.value == 0.0 || q.is_infinite() => 0.0,
                Shape::Power(q) => side * power(self.share(column), q - 1.0),
                Shape::Dual(..) => self.normal[column],
            }
    }

    /// Whether the Hessian is zero on every face.
    pub fn is_flat(&self) -> bool {
        self.gauge.exponent() == 1.0 || self.gauge.exponent().is_infinite()
    }

    /// The diagonal part of `value` times the Hessian, or a guess at it for a [`Shape::Dual`].
    pub fn diagonal(&self, column: usize, side: f64) -> f64 {
        let q = self.gauge.exponent();
        let bend =
            if self.value == 0.0 { 1.0 } else { (q - 1.0) * power(self.share(column), q - 2.0) };
        bend * self.gauge.axis_length(column, side).powi(2)
    }

    /// `value` times the Hessian, times `v`, given the `slopes` and `diagonal` of the moving
    /// columns.
    pub fn bend(&self, slopes: &[f64], diagonal: &[f64], v: &[f64]) -> Vec<f64> {
        match &self.gauge.shape {
            Shape::Dual(norm, _) if self.value > 0.0 && v.iter().all(|v| v.is_finite()) => {
                let gains = &self.gauge.gains[0];
                let bend = norm.dual_curvature(&self.parts, &zip(v, gains, |v, gain| v * gain));
                zip(&bend, gains, |bend, gain| self.value * bend * gain)
            }
            _ => {
                let along = (self.gauge.exponent() - 1.0) * dot(slopes, v);
                diagonal
                    .iter()
                    .zip(v)
                    .zip(slopes)
                    .map(|((diagonal, v), slope)| diagonal * v - along * slope)
                    .collect()
            }
        }
    }
}
