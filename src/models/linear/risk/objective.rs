//! A loss, a sample and an attacker, put together as a function of the position.

use super::pass::Margins;
use crate::data::{NEGATIVE, POSITIVE, Sample};
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::{Gauge, GaugeDerivatives, MarginPenalty};
use crate::estimator::{Monotone, error_of};
use crate::numeric::vector::scale;
use crate::smoothing::Loss;

/// What keeps the weights from growing without end.
#[derive(Clone, Copy)]
pub(crate) enum Regularisation {
    /// Their norm is held fixed. One over the bandwidth gives margins in bandwidths.
    Sphere { weight_norm: f64 },
    /// They pay this factor times `‖θ‖₂² / 2`.
    Ridge(f64),
    /// The same, but nearly dependent columns pay for the variance of their joint score instead, so
    /// that a small difference of them is as cheap as any other feature.
    WhitenedRidge(f64),
}

/// How closely each Newton update is solved for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NewtonAccuracy {
    /// A few conjugate gradients on a small `f32` sample of the Hessian.
    Rough,
    /// Many, on a larger sample in `f64`, for a loss that is nearly kinked.
    Close,
}

#[derive(Clone, Copy)]
pub(crate) struct NewtonObjective<'a> {
    pub sample: &'a Sample<'a>,
    pub penalty: &'a MarginPenalty,
    pub collinearity: Option<&'a Collinearity>,
    pub loss: Loss<'a>,
    pub regularisation: Regularisation,
    pub monotone: &'a Monotone,
    /// Whether the intercept may move.
    pub has_intercept: bool,
    /// The span of margins over which the penalty's kinks are smoothed, where the solver's faces do
    /// not follow them.
    pub kink_smoothing: f64,
    pub accuracy: NewtonAccuracy,
}

impl NewtonObjective<'_> {
    /// The `θ` of a position.
    pub fn weights<'p>(&self, position: &'p [f64]) -> &'p [f64] {
        &position[..self.sample.n_columns()]
    }

    /// Drops any weight that has a forbidden sign, and scales `position` onto the sphere if there
    /// is one.
    pub fn retract(&self, mut position: Vec<f64>) -> Vec<f64> {
        self.monotone.project(&mut position);
        if let Regularisation::Sphere { weight_norm } = self.regularisation {
            let norm = self.penalty.norm(self.weights(&position));
            scale(&mut position, weight_norm / norm);
        }
        position
    }

    /// Each row's margin under attack.
    pub fn margins(&self, position: &[f64]) -> Vec<f64> {
        self.margins_at(position).to_vec()
    }

    /// The weight of the rows that are not robust.
    pub fn error(&self, position: &[f64]) -> f64 {
        error_of(&self.margins(&self.retract(position.to_vec())), &self.sample.targets)
    }

    /// How many parameters a fit near `position` is free to set. On the ℓ1 sphere they are the
    /// weights in use, and one more for the intercept or for the next weight to enter.
    pub fn degrees_of_freedom(&self, position: &[f64]) -> f64 {
        let theta = self.weights(position);
        let count = match self.penalty.induces_sparsity() {
            true => 1 + theta.iter().filter(|&&weight| weight != 0.0).count(),
            false => theta.len(),
        };
        count as f64
    }

    pub(super) fn is_on_sphere(&self) -> bool {
        matches!(self.regularisation, Regularisation::Sphere { .. })
    }

    pub(super) fn ridge(&self) -> f64 {
        match self.regularisation {
            Regularisation::Sphere { .. } => 0.0,
            Regularisation::Ridge(ridge) | Regularisation::WhitenedRidge(ridge) => ridge,
        }
    }

    /// The columns that the ridge treats together, if any.
    pub(super) fn whitened_columns(&self) -> Option<&Collinearity> {
        self.collinearity
            .filter(|_| matches!(self.regularisation, Regularisation::WhitenedRidge(_)))
    }

    /// The ridge's Hessian times `v`, which for `v = θ` is its gradient. `place_of` gives a
    /// column's place in `v`, if it has one.
    pub(super) fn ridge_product(
        &self,
        v: &[f64],
        place_of: impl Fn(usize) -> Option<usize>,
    ) -> Option<Vec<f64>> {
        (self.ridge() > 0.0).then(|| {
            let mut product = v.to_vec();
            if let Some(collinearity) = self.whitened_columns() {
                collinearity.apply_covariance(&mut product, place_of);
            }
            scale(&mut product, self.ridge());
            product
        })
    }

    pub(super) fn gauge(&self, index: usize) -> Gauge {
        self.penalty.smoothed_gauge(index, self.kink_smoothing)
    }

    /// What `class` loses when its gauge has `value`, with the derivatives of that.
    pub(super) fn class_penalty(&self, class: usize, value: f64) -> (f64, GaugeDerivatives) {
        self.penalty.of_class(class, value, self.kink_smoothing, self.is_on_sphere())
    }

    pub(super) fn margins_at<'p>(&'p self, position: &'p [f64]) -> Margins<'p> {
        // The classes often share a gauge, which is then evaluated once.
        let mut gauge_values = vec![None; self.penalty.gauges.len()];
        let penalties = [NEGATIVE, POSITIVE].map(|class| {
            let gauge = self.penalty.classes[class].gauge;
            let evaluate = || self.gauge(gauge).value(self.weights(position));
            let (penalty, _) =
                self.class_penalty(class, *gauge_values[gauge].get_or_insert_with(evaluate));
            penalty
        });
        Margins::new(self.sample, position, penalties, self.penalty.ranges.as_ref())
    }
}
