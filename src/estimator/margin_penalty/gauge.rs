//! Gauges of a linear model's standardised weights `θ`, with their first and second derivatives.
//!
//! In convex analysis, a gauge is like a norm but may differ between `θ` and `−θ`. An attack
//! reduces a linear model's margin by a multiple of a gauge. That gauge is the dual of the attack's
//! norm, made asymmetric if some columns can change in only one direction.

use std::sync::Arc;

use crate::norm::{Norm, finite_dual};
use crate::numeric::vector::{dot, largest_magnitude, lp_norm, power, select, zip};

/// For q < 2, the ℓq norm's second derivative is infinite at a zero weight. So derivatives treat
/// each weight as at least this fraction of the largest weight.
const NEAR_ZERO: f64 = 1e-5;

/// A convex, positively homogeneous function of the weights `θ`: the norm of `θ` after each `θⱼ` is
/// multiplied by a factor that may depend on its sign.
#[derive(Clone)]
pub(crate) struct Gauge {
    pub norm: GaugeNorm,
    pub negative_weight_factors: Arc<[f64]>,
    pub positive_weight_factors: Arc<[f64]>,
}

/// The norm that a [`Gauge`] applies to the scaled weights.
#[derive(Clone)]
pub(crate) enum GaugeNorm {
    /// The ℓq norm with this exponent.
    Lq(f64),
    /// The dual of a norm that is not ℓp. With this norm, the gauge's factors do not depend on
    /// signs.
    DualOf {
        norm: Arc<dyn Norm>,
        /// The dual norm of each standard basis vector.
        axis_lengths: Arc<[f64]>,
        /// If set, the dual norm is replaced by the linear function with this gradient, which
        /// approximates it near one `θ`.
        tangent: Option<Vec<f64>>,
    },
}

impl Gauge {
    pub fn symmetric(norm: GaugeNorm, factors: Arc<[f64]>) -> Self {
        Self { norm, negative_weight_factors: factors.clone(), positive_weight_factors: factors }
    }

    /// The factor for the weight of `column`, when that weight has this `sign`.
    #[inline]
    pub fn factor(&self, column: usize, sign: f64) -> f64 {
        if sign > 0.0 {
            self.positive_weight_factors[column]
        } else {
            self.negative_weight_factors[column]
        }
    }

    /// The gauge's value when the weight of `column` is `sign` (±1) and all other weights are 0.
    pub fn axis_length(&self, column: usize, sign: f64) -> f64 {
        match &self.norm {
            GaugeNorm::Lq(_) => self.factor(column, sign),
            GaugeNorm::DualOf { axis_lengths, .. } => {
                self.factor(column, sign) * axis_lengths[column]
            }
        }
    }

    /// The `q` of an ℓq norm, or 2 for any other norm, which is treated as smooth like ℓ2.
    pub fn exponent(&self) -> f64 {
        if let GaugeNorm::Lq(q) = self.norm { q } else { 2.0 }
    }

    /// Whether the gauge is piecewise linear, as the ℓ1 and ℓ∞ norms are.
    pub fn is_polyhedral(&self) -> bool {
        self.exponent() == 1.0 || self.exponent().is_infinite()
    }

    /// Whether the gauge is not twice differentiable where this column's weight is zero.
    pub fn has_kink_at_zero(&self, column: usize) -> bool {
        self.exponent() < 2.0
            || self.negative_weight_factors[column] != self.positive_weight_factors[column]
    }

    pub fn value(&self, theta: &[f64]) -> f64 {
        self.norm_of(&self.scaled(theta))
    }

    /// Evaluates the gauge at `theta`, and keeps what is needed for its derivatives there.
    pub fn expand_at(&self, theta: &[f64]) -> GaugeExpansion {
        let scaled = self.scaled(theta);
        let value = self.norm_of(&scaled);
        let mut norm_gradient = Vec::new();
        if let GaugeNorm::DualOf { norm, tangent, .. } = &self.norm {
            if value > 0.0 {
                norm_gradient = tangent.clone().unwrap_or_else(|| norm.worst_direction(&scaled));
            }
            norm_gradient.resize(scaled.len(), 0.0);
        }
        let min_magnitude =
            if self.exponent() < 2.0 { NEAR_ZERO * largest_magnitude(&scaled) } else { 0.0 };
        GaugeExpansion { gauge: self.clone(), scaled, value, min_magnitude, norm_gradient }
    }

    /// Multiplies each weight by the factor for its sign.
    pub(super) fn scaled(&self, theta: &[f64]) -> Vec<f64> {
        let factors = self.negative_weight_factors.iter().zip(&*self.positive_weight_factors);
        let scale = |(&theta, (negative, positive)): (&f64, (&f64, &f64))| {
            theta * if theta > 0.0 { positive } else { negative }
        };
        theta.iter().zip(factors).map(scale).collect()
    }

    fn norm_of(&self, scaled: &[f64]) -> f64 {
        match &self.norm {
            GaugeNorm::Lq(q) => lp_norm(scaled, *q),
            GaugeNorm::DualOf { tangent: Some(gradient), .. } => dot(gradient, scaled),
            GaugeNorm::DualOf { norm, .. } => finite_dual(&**norm, scaled),
        }
    }
}

/// The second-order Taylor expansion of a gauge at one `θ`.
///
/// A gauge's Hessian is proportional to `1 / value`. So the `scaled_hessian_*` methods use `value`
/// times the Hessian, the *scaled Hessian*, which stays finite at `θ = 0`.
pub(crate) struct GaugeExpansion {
    pub gauge: Gauge,
    /// Each `θⱼ` times the factor for its sign.
    pub scaled: Vec<f64>,
    pub value: f64,
    /// The floor on the magnitudes of `scaled` in derivatives. See [`NEAR_ZERO`].
    min_magnitude: f64,
    /// For a [`GaugeNorm::DualOf`], the norm's gradient with respect to `scaled`. Otherwise it is
    /// empty.
    norm_gradient: Vec<f64>,
}

impl GaugeExpansion {
    /// The partial derivative with respect to the weight of `column`, which has the given `sign` or
    /// is about to leave zero with that sign. For ℓ∞ this returns 0: the derivative depends on
    /// which weights tie for the maximum, so the caller, which tracks those ties, must supply it.
    #[inline]
    pub fn derivative(&self, column: usize, sign: f64) -> f64 {
        let norm_term = match self.gauge.norm {
            GaugeNorm::Lq(1.0) => sign,
            GaugeNorm::Lq(q) if self.value == 0.0 || q.is_infinite() => 0.0,
            GaugeNorm::Lq(q) => sign * power(self.relative_magnitude(column), q - 1.0),
            GaugeNorm::DualOf { .. } => self.norm_gradient[column],
        };
        self.gauge.factor(column, sign) * norm_term
    }

    /// An ℓq norm's scaled Hessian is `diag(D) − (q − 1)·g·gᵀ`, where `g` is the gradient. This
    /// returns `D[column]`. For other norms it returns an estimate of the diagonal.
    pub fn scaled_hessian_diagonal(&self, column: usize, sign: f64) -> f64 {
        let q = self.gauge.exponent();
        let norm_term = match self.value {
            0.0 => 1.0,
            _ => (q - 1.0) * power(self.relative_magnitude(column), q - 2.0),
        };
        norm_term * self.gauge.axis_length(column, sign).powi(2)
    }

    /// Multiplies the scaled Hessian by `v`. `gradient` holds the values of
    /// [`derivative`](Self::derivative), and `diagonal` those of
    /// [`scaled_hessian_diagonal`](Self::scaled_hessian_diagonal). Both, like `v` and the result,
    /// have one entry for each of `columns`.
    pub fn scaled_hessian_product(
        &self,
        columns: &[usize],
        gradient: &[f64],
        diagonal: &[f64],
        v: &[f64],
    ) -> Vec<f64> {
        match &self.gauge.norm {
            GaugeNorm::DualOf { norm, .. } if self.value > 0.0 && is_finite(v) => {
                // With this norm, the factors are the same for both signs.
                let factors = &self.gauge.positive_weight_factors;
                let mut v_times_factors = vec![0.0; factors.len()];
                columns
                    .iter()
                    .zip(v)
                    .for_each(|(&column, v)| v_times_factors[column] = v * factors[column]);
                let product = norm.dual_curvature(&self.scaled, &v_times_factors);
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
        self.scaled[column].abs().max(self.min_magnitude) / self.value
    }
}

/// Whether all `values` are finite. A user-defined norm must never be called with other input.
fn is_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}
