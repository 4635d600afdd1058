//! A loss, a sample and an attacker, put together as a problem for the solver.

use super::loss::Loss;
use super::pass::{Derivatives, Margins};
use super::reach::Reach;
use crate::data::Sample;
use crate::numeric::vector::{dot, scale};
use crate::solver::{Point, Problem, QuadraticModel};

/// With less slope than this many rows at the boundary would give, a smoothed count is flat.
const FLAT_ROWS: f64 = 1e-9;

/// What keeps the weights from growing without end.
#[derive(Clone, Copy)]
pub(crate) enum Scale {
    /// Their size is held at this radius, the reciprocal of the bandwidth.
    Sphere(f64),
    /// They pay `ridge·‖θ‖² / 2`.
    Ridge(f64),
}

#[derive(Clone, Copy)]
pub(crate) struct Objective<'a> {
    pub sample: &'a Sample<'a>,
    pub reach: &'a Reach,
    pub loss: Loss<'a>,
    pub scale: Scale,
    pub intercept: bool,
    /// The margin over which creases in the reach are rounded, where the solver cannot follow them.
    pub rounding: f64,
    /// Solve for Newton steps closely, with a larger sample of the Hessian in `f64`.
    pub precise: bool,
}

impl Objective<'_> {
    pub(super) fn on_sphere(&self) -> bool {
        matches!(self.scale, Scale::Sphere(_))
    }

    pub(super) fn ridge(&self) -> f64 {
        if let Scale::Ridge(ridge) = self.scale { ridge } else { 0.0 }
    }

    fn at<'p>(&'p self, position: &'p [f64]) -> Margins<'p> {
        let theta = &position[..self.sample.n_columns()];
        let mut values = vec![None; self.reach.gauges.len()];
        let reach = [0, 1].map(|class| {
            let index = self.reach.classes[class].0;
            let value = *values[index]
                .get_or_insert_with(|| self.reach.gauge(index, self.rounding).value(theta));
            self.reach.loses(class, value, self.rounding, self.on_sphere()).value
        });
        Margins::new(self.sample, position, reach, self.reach.limits.as_ref())
    }

    /// Scales `position` onto the sphere, if there is one. Its hyperplane stays the same.
    pub fn retract(&self, mut position: Vec<f64>) -> Vec<f64> {
        if let Scale::Sphere(radius) = self.scale {
            let size = self.reach.size(&position[..self.sample.n_columns()]);
            scale(&mut position, radius / size);
        }
        position
    }

    /// The weights that a fit near `position` is free to set: under ℓ1, those in use and the
    /// intercept.
    pub fn free_weights(&self, position: &[f64]) -> f64 {
        let theta = &position[..self.sample.n_columns()];
        (if self.reach.is_sparse() {
            1 + theta.iter().filter(|&&weight| weight != 0.0).count()
        } else {
            theta.len()
        }) as f64
    }

    /// Free weights over rows, up to 1: roughly the share of the objective that a fit gains by
    /// fitting noise.
    pub fn weights_per_row(&self, position: &[f64]) -> f64 {
        (self.free_weights(position) / self.sample.targets.size).min(1.0)
    }

    /// The weight of the rows that are not robust.
    pub fn error(&self, position: &[f64]) -> f64 {
        let margins = self.margins(&self.retract(position.to_vec()));
        self.sample.targets.share(|row| margins[row] <= 0.0)
    }

    /// Each row's margin under attack.
    pub fn margins(&self, position: &[f64]) -> Vec<f64> {
        self.at(position).all()
    }
}

impl Problem for Objective<'_> {
    type Derivatives = Derivatives;

    fn evaluate(&self, position: Vec<f64>) -> Point<Derivatives> {
        let position = self.retract(position);
        let (slopes, theta) =
            (self.at(&position).sweep(self.loss), &position[..self.sample.n_columns()]);
        let value = slopes.loss
            + if self.ridge() > 0.0 { 0.5 * self.ridge() * dot(theta, theta) } else { 0.0 };
        Point { position, value, derivatives: slopes }
    }

    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<Derivatives>,
        effort: u32,
    ) -> Option<QuadraticModel<'a>> {
        let pull = point.derivatives.pulls[0].abs() + point.derivatives.pulls[1].abs();
        let flat = self.on_sphere() && pull * self.sample.targets.size < FLAT_ROWS * point.value;
        (!flat).then(|| super::quadratic::build(self, point, effort))
    }
}
