//! The objective that Newton's method minimises in a linear fit.
//!
//! The objective is the weighted mean of `loss(y(θ·z + β) − penalty(θ))` over standardised rows `z`
//! with labels `y = ±1`, with either a norm constraint or L2 regularisation on the weights `θ`.
//! `penalty(θ)` is the margin penalty: the worst-case reduction of the margin. A parameter vector
//! holds `θ` followed by the intercept `β`.

use super::fused_pass::MarginEvaluator;
use crate::data::{NEGATIVE, POSITIVE, Sample};
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::{Gauge, GaugeDerivatives, MarginPenalty};
use crate::estimator::{Monotone, error_from_margins};
use crate::numeric::vector::scale;
use crate::smoothing::Loss;

/// How the size of the weights is controlled.
#[derive(Clone, Copy)]
pub(crate) enum Regularisation {
    /// The constraint `‖θ‖ = weight_norm`, in the dual of the attack's norm. Setting
    /// `weight_norm = 1 / bandwidth` divides every margin by the bandwidth of the smoothed loss.
    Sphere { weight_norm: f64 },
    /// L2 regularisation: adds this coefficient times `‖θ‖₂² / 2`.
    L2(f64),
    /// L2 regularisation with this coefficient, except that nearly collinear columns are penalised
    /// by `θᵀΣθ` in place of `‖θ‖₂²`, where `Σ` is their covariance. Using the small difference
    /// between such columns takes large weights, which plain L2 would suppress.
    WhitenedL2(f64),
}

/// How accurately each Newton step is computed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NewtonAccuracy {
    /// A few conjugate-gradient iterations, with the Hessian estimated from a small `f32` sample.
    Low,
    /// Many conjugate-gradient iterations, with a larger `f64` sample. Needed when the loss is
    /// barely smoothed.
    High,
}

/// A robust training objective for a linear model on one sample of rows.
#[derive(Clone, Copy)]
pub(crate) struct NewtonObjective<'a> {
    pub sample: &'a Sample<'a>,
    pub penalty: &'a MarginPenalty,
    /// The nearly collinear columns, if there are any.
    pub collinearity: Option<&'a Collinearity>,
    pub loss: Loss<'a>,
    pub regularisation: Regularisation,
    /// The monotone constraints, which fix the signs of some weights.
    pub monotone: &'a Monotone,
    /// Whether the intercept is fitted. If not, it keeps its initial value.
    pub has_intercept: bool,
    /// The width, in units of the margin, over which kinks in the margin penalty are smoothed.
    /// Kinks that the solver's active set handles exactly are not smoothed.
    pub kink_smoothing: f64,
    pub accuracy: NewtonAccuracy,
}

impl NewtonObjective<'_> {
    /// Returns the weights `θ`, without the intercept.
    pub fn weights<'p>(&self, parameters: &'p [f64]) -> &'p [f64] {
        &parameters[..self.sample.n_columns()]
    }

    /// Maps `parameters` to the feasible set: zeroes the weights that violate a monotone
    /// constraint, then rescales to satisfy the norm constraint, if there is one.
    pub fn retract(&self, mut parameters: Vec<f64>) -> Vec<f64> {
        self.monotone.project(&mut parameters);
        if let Regularisation::Sphere { weight_norm } = self.regularisation {
            let norm = self.penalty.norm(self.weights(&parameters));
            scale(&mut parameters, weight_norm / norm);
        }
        parameters
    }

    /// Each row's margin under attack.
    pub fn margins(&self, parameters: &[f64]) -> Vec<f64> {
        self.margin_evaluator(parameters).to_vec()
    }

    /// Returns the robust error: the weighted fraction of rows whose margin is not positive.
    pub fn error(&self, parameters: &[f64]) -> f64 {
        error_from_margins(&self.margins(&self.retract(parameters.to_vec())), &self.sample.targets)
    }

    /// Returns the effective number of parameters near `parameters`, which is normally the number
    /// of columns. An ℓ1 norm on the weights makes most of them zero, so in that case only the
    /// non-zero weights count, plus one for the intercept or the next weight to become non-zero.
    pub fn degrees_of_freedom(&self, parameters: &[f64]) -> f64 {
        let theta = self.weights(parameters);
        let count = match self.penalty.induces_sparsity() {
            true => 1 + theta.iter().filter(|&&weight| weight != 0.0).count(),
            false => theta.len(),
        };
        count as f64
    }

    pub(super) fn is_on_sphere(&self) -> bool {
        matches!(self.regularisation, Regularisation::Sphere { .. })
    }

    pub(super) fn l2(&self) -> f64 {
        match self.regularisation {
            Regularisation::Sphere { .. } => 0.0,
            Regularisation::L2(l2) | Regularisation::WhitenedL2(l2) => l2,
        }
    }

    /// Returns the nearly collinear columns, if there are any and the regularisation is
    /// `WhitenedL2`.
    pub(super) fn whitened_columns(&self) -> Option<&Collinearity> {
        self.collinearity.filter(|_| matches!(self.regularisation, Regularisation::WhitenedL2(_)))
    }

    /// Returns the Hessian of the L2 term times `v`, or `None` if there is no L2 term. For `v = θ`
    /// the product is the term's gradient. `index_of` maps a column to its index in `v`, if any.
    pub(super) fn l2_hessian_product(
        &self,
        v: &[f64],
        index_of: impl Fn(usize) -> Option<usize>,
    ) -> Option<Vec<f64>> {
        (self.l2() > 0.0).then(|| {
            let mut product = v.to_vec();
            if let Some(collinearity) = self.whitened_columns() {
                collinearity.apply_covariance(&mut product, index_of);
            }
            scale(&mut product, self.l2());
            product
        })
    }

    /// Returns `penalty.gauges[index]`, a norm-like function of `θ`, with its kinks smoothed.
    pub(super) fn gauge(&self, index: usize) -> Gauge {
        self.penalty.smoothed_gauge(index, self.kink_smoothing)
    }

    /// Returns the margin penalty of `class` when its gauge equals `value`, and the penalty's
    /// derivatives with respect to `value`.
    pub(super) fn class_penalty(&self, class: usize, value: f64) -> (f64, GaugeDerivatives) {
        self.penalty.class_penalty(class, value, self.kink_smoothing, self.is_on_sphere())
    }

    pub(super) fn margin_evaluator<'p>(&'p self, parameters: &'p [f64]) -> MarginEvaluator<'p> {
        // The classes often share a gauge, which is then evaluated once.
        let mut gauge_values = vec![None; self.penalty.gauges.len()];
        let penalties = [NEGATIVE, POSITIVE].map(|class| {
            let gauge = self.penalty.classes[class].gauge;
            let evaluate = || self.gauge(gauge).value(self.weights(parameters));
            let (penalty, _) =
                self.class_penalty(class, *gauge_values[gauge].get_or_insert_with(evaluate));
            penalty
        });
        MarginEvaluator::new(self.sample, parameters, penalties, self.penalty.ranges.as_ref())
    }
}
