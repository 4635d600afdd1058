//! One step: a quadratic model minimised within a trust region and the walls of a face.

use super::face::{Face, Projector};
use crate::numeric::vector::{add_scaled, dot, sum_pairs, zip};

/// How often a step is solved again after running into walls.
const MAX_ROUNDS: usize = 8;

pub(crate) type Operator<'a> = Box<dyn Fn(&[f64]) -> Vec<f64> + 'a>;

/// The model `gradient·s + s·hessian(s) / 2` on a face.
pub(crate) struct Quadratic<'a> {
    pub face: Face,
    pub gradient: Vec<f64>,
    pub hessian: Operator<'a>,
    /// A positive stand-in for the Hessian's diagonal. It preconditions, and measures steps.
    pub metric: Vec<f64>,
    /// The share of the squared gradient that may remain when conjugate gradients stop.
    pub leftover: f64,
    /// The most products with the Hessian in one solve.
    pub products: usize,
}

pub(super) struct Step {
    pub change: Vec<f64>,
    pub length: f64,
    /// What the model says that `change` gains.
    pub decrease: f64,
    /// What the Newton step gains with the walls ignored, if it fits the trust region.
    pub promise: Option<f64>,
}

impl Quadratic<'_> {
    /// Solves, pins the coordinates that cross a wall, and solves again for the others. It returns
    /// early if the promise is `negligible`.
    pub(super) fn step(&self, radius: f64, negligible: f64) -> Step {
        let mut pins = self.face.pins();
        let (mut change, mut slope) = (vec![0.0; pins.len()], self.gradient.clone());
        let mut projector = Projector::new(&self.face, &self.metric, &pins);
        let inside = self.conjugate_gradients(&projector, radius, &mut change, &mut slope);
        let promise = inside.then(|| self.decrease(&change, &slope));
        let length = self.inner(&change, &change).sqrt();

        for round in 1..=MAX_ROUNDS {
            if promise.is_some_and(|promise| promise <= negligible)
                || !self.face.clip(&mut change, &mut pins)
            {
                break;
            }
            if round < MAX_ROUNDS {
                projector = Projector::new(&self.face, &self.metric, &pins);
                projector.make_tangent(&mut change);
            }
            slope = zip(&self.gradient, &(self.hessian)(&change), |gradient, bend| gradient + bend);
            if round < MAX_ROUNDS {
                self.conjugate_gradients(&projector, radius, &mut change, &mut slope);
            }
        }
        Step { decrease: self.decrease(&change, &slope), change, length, promise }
    }

    /// Steihaug's truncated method. It improves `change`, keeps the model's `slope` there up to
    /// date, and returns whether it ended inside the trust region.
    fn conjugate_gradients(
        &self,
        projector: &Projector<'_>,
        radius: f64,
        change: &mut [f64],
        slope: &mut [f64],
    ) -> bool {
        let target = self.leftover * dot(&self.gradient, &projector.apply(&self.gradient)).max(0.0);
        let (mut direction, mut previous) = (vec![0.0; change.len()], f64::INFINITY);
        for _ in 0..self.products.min(3 * change.len()) {
            let ascent = projector.apply(slope);
            let residual = self.inner(&ascent, &ascent);
            if residual <= target.max(f64::MIN_POSITIVE) {
                break;
            }
            for (direction, ascent) in direction.iter_mut().zip(ascent) {
                *direction = residual / previous * *direction - ascent;
            }
            previous = residual;

            let bend = (self.hessian)(&direction);
            let (curvature, to_edge) =
                (dot(&direction, &bend), self.distance_to_edge(change, &direction, radius));
            let inside = curvature > 0.0 && residual / curvature < to_edge;
            let stride = if inside { residual / curvature } else { to_edge };
            add_scaled(change, stride, &direction);
            add_scaled(slope, stride, &bend);
            if !inside {
                return false;
            }
        }
        true
    }

    fn decrease(&self, change: &[f64], slope: &[f64]) -> f64 {
        -0.5 * (dot(&self.gradient, change) + dot(slope, change))
    }

    fn inner(&self, a: &[f64], b: &[f64]) -> f64 {
        sum_pairs(&zip(a, b, |a, b| a * b), &self.metric, |product, metric| product * metric)
    }

    /// The multiple of `direction` that takes `change` to the edge of the trust region.
    fn distance_to_edge(&self, change: &[f64], direction: &[f64], radius: f64) -> f64 {
        let (square, cross) = (self.inner(direction, direction), self.inner(change, direction));
        let spare = (radius * radius - self.inner(change, change)).max(0.0);
        ((cross * cross + square * spare).sqrt() - cross) / square
    }
}
