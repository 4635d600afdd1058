//! Dual norms of the weights in standard coordinates, and their one-sided kin, with derivatives.

use std::sync::Arc;

use crate::norm::{Norm, finite_dual};
use crate::numeric::vector::{dot, largest_magnitude, power, power_norm, select, zip};

/// For q < 2 the curvature at a zero weight is infinite, so derivatives are taken no closer to zero
/// than this share of the largest weight.
const NEAR_ZERO: f64 = 1e-5;

/// A convex function of `θ` that grows in proportion to it: the norm of `θ` after each `θⱼ` is
/// multiplied by a factor, which may depend on its sign.
#[derive(Clone)]
pub(crate) struct Gauge {
    pub norm: GaugeNorm,
    pub factors_if_negative: Arc<[f64]>,
    pub factors_if_positive: Arc<[f64]>,
}

#[derive(Clone)]
pub(crate) enum GaugeNorm {
    /// The ℓq norm with this exponent.
    Lq(f64),
    /// The dual of a norm that is not ℓp. Its factors do not depend on signs.
    DualOf {
        norm: Arc<dyn Norm>,
        /// The dual norm of each unit vector.
        axis_lengths: Arc<[f64]>,
        /// The gradient of a linear function that stands in for the dual norm, near one `θ`.
        tangent: Option<Vec<f64>>,
    },
}

impl Gauge {
    pub fn symmetric(norm: GaugeNorm, factors: Arc<[f64]>) -> Self {
        Self { norm, factors_if_negative: factors.clone(), factors_if_positive: factors }
    }

    #[inline]
    pub fn factor(&self, column: usize, sign: f64) -> f64 {
        if sign > 0.0 { self.factors_if_positive[column] } else { self.factors_if_negative[column] }
    }

    /// The gauge of a unit vector, or of its negative.
    pub fn axis_length(&self, column: usize, sign: f64) -> f64 {
        match &self.norm {
            GaugeNorm::Lq(_) => self.factor(column, sign),
            GaugeNorm::DualOf { axis_lengths, .. } => {
                self.factor(column, sign) * axis_lengths[column]
            }
        }
    }

    /// The `q` of an ℓq norm. Other norms count as ℓ2.
    pub fn exponent(&self) -> f64 {
        if let GaugeNorm::Lq(q) = self.norm { q } else { 2.0 }
    }

    /// Whether it is linear on each face, as ℓ1 and ℓ∞ are.
    pub fn is_polyhedral(&self) -> bool {
        self.exponent() == 1.0 || self.exponent().is_infinite()
    }

    /// Whether it fails to be twice differentiable where this column's weight is zero.
    pub fn has_kink_at_zero(&self, column: usize) -> bool {
        self.exponent() < 2.0
            || self.factors_if_negative[column] != self.factors_if_positive[column]
    }

    pub fn value(&self, theta: &[f64]) -> f64 {
        self.norm_of(&self.scaled(theta))
    }

    pub fn expand_at(&self, theta: &[f64]) -> Expansion {
        let scaled = self.scaled(theta);
        let value = self.norm_of(&scaled);
        let mut norm_gradient = Vec::new();
        if let GaugeNorm::DualOf { norm, tangent, .. } = &self.norm {
            if value > 0.0 {
                norm_gradient = tangent.clone().unwrap_or_else(|| norm.worst_direction(&scaled));
            }
            norm_gradient.resize(scaled.len(), 0.0);
        }
        let least_magnitude =
            if self.exponent() < 2.0 { NEAR_ZERO * largest_magnitude(&scaled) } else { 0.0 };
        Expansion { gauge: self.clone(), scaled, value, least_magnitude, norm_gradient }
    }

    pub(super) fn scaled(&self, theta: &[f64]) -> Vec<f64> {
        let factors = self.factors_if_negative.iter().zip(&*self.factors_if_positive);
        let scale = |(&theta, (negative, positive)): (&f64, (&f64, &f64))| {
            theta * if theta > 0.0 { positive } else { negative }
        };
        theta.iter().zip(factors).map(scale).collect()
    }

    fn norm_of(&self, scaled: &[f64]) -> f64 {
        match &self.norm {
            GaugeNorm::Lq(q) => power_norm(scaled, *q),
            GaugeNorm::DualOf { tangent: Some(gradient), .. } => dot(gradient, scaled),
            GaugeNorm::DualOf { norm, .. } => finite_dual(&**norm, scaled),
        }
    }
}

/// A gauge to second order, near one `θ`.
///
/// A gauge's Hessian shrinks as `1 / value`. The methods here give the *scaled Hessian*, `value`
/// times the Hessian, which stays finite at `θ = 0`.
pub(crate) struct Expansion {
    pub gauge: Gauge,
    /// `θ` times the factors.
    pub scaled: Vec<f64>,
    pub value: f64,
    /// See [`NEAR_ZERO`].
    least_magnitude: f64,
    /// The gradient in `scaled` of a [`GaugeNorm::DualOf`].
    norm_gradient: Vec<f64>,
}

impl Expansion {
    /// The derivative in one weight, which has or is about to take the given `sign`. For ℓ∞ it
    /// depends on the face, and is left to the working set.
    #[inline]
    pub fn derivative(&self, column: usize, sign: f64) -> f64 {
        let of_norm = match self.gauge.norm {
            GaugeNorm::Lq(1.0) => sign,
            GaugeNorm::Lq(q) if self.value == 0.0 || q.is_infinite() => 0.0,
            GaugeNorm::Lq(q) => sign * power(self.relative_magnitude(column), q - 1.0),
            GaugeNorm::DualOf { .. } => self.norm_gradient[column],
        };
        self.gauge.factor(column, sign) * of_norm
    }

    /// An ℓq norm's scaled Hessian is `diag(D) − (q − 1)·g·gᵀ`, where `g` is the gradient. This is
    /// `D`, and for another norm a guess at the diagonal.
    pub fn scaled_hessian_diagonal(&self, column: usize, sign: f64) -> f64 {
        let q = self.gauge.exponent();
        let of_norm = match self.value {
            0.0 => 1.0,
            _ => (q - 1.0) * power(self.relative_magnitude(column), q - 2.0),
        };
        of_norm * self.gauge.axis_length(column, sign).powi(2)
    }

    /// The scaled Hessian times `v`, given the `gradient` and `diagonal` on some `columns`.
    pub fn scaled_hessian_product(
        &self,
        columns: &[usize],
        gradient: &[f64],
        diagonal: &[f64],
        v: &[f64],
    ) -> Vec<f64> {
        match &self.gauge.norm {
            GaugeNorm::DualOf { norm, .. } if self.value > 0.0 && is_finite(v) => {
                let factors = &self.gauge.factors_if_positive;
                let mut scaled_v = vec![0.0; factors.len()];
                columns
                    .iter()
                    .zip(v)
                    .for_each(|(&column, v)| scaled_v[column] = v * factors[column]);
                let product = norm.dual_curvature(&self.scaled, &scaled_v);
                select(
                    &zip(&product, factors, |product, factor| self.value * product * factor),
                    columns,
                )
            }
            _ => {
                let along_gradient = (self.gauge.exponent() - 1.0) * dot(gradient, v);
                let entries = diagonal.iter().zip(v).zip(gradient);
                entries
                    .map(|((diagonal, v), gradient)| diagonal * v - along_gradient * gradient)
                    .collect()
            }
        }
    }

    fn relative_magnitude(&self, column: usize) -> f64 {
        self.scaled[column].abs().max(self.least_magnitude) / self.value
    }
}

/// A user's norm is promised finite input.
fn is_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}
