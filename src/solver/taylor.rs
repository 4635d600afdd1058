//! A Taylor remainder test of a problem's gradient and Hessian, for use in unit tests.
//!
//! For a step of length `t` on a [`Face`] (a smooth part of the feasible set), the error of the
//! first-order model must be `O(t²)`, and that of the second-order model `O(t³)`. A wrong
//! derivative lowers the exponent by one.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Bounds, Face, Problem};
use crate::numeric::order::median;
use crate::numeric::vector::{add_scaled, dot};

/// Returns the exponents of `t` (the log-log slopes) in the errors of the first-order and the
/// second-order model. Each is the median over several directions, because a term of the series may
/// vanish along one. `refinement` is passed to [`Problem::quadratic_model`]. The Hessian is first
/// multiplied by `distortion`, so that a test can check that a wrong Hessian is detected.
pub(crate) fn taylor_slopes(
    problem: &impl Problem,
    parameters: &[f64],
    refinement: u32,
    distortion: f64,
) -> [f64; 2] {
    let point = problem.evaluate(parameters.to_vec());
    let model = problem.quadratic_model(&point, refinement).unwrap();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let slopes_along = |direction: Vec<f64>| {
        let derivative = dot(&model.gradient, &direction);
        let curvature = distortion * dot(&direction, &(model.hessian)(&direction));
        let remainders = |t: f64| {
            let step: Vec<f64> = direction.iter().map(|component| t * component).collect();
            let value = problem.evaluate(model.face.apply_step(&point.parameters, &step)).value;
            let linear_error = value - point.value - t * derivative;
            [linear_error, linear_error - 0.5 * t * t * curvature]
        };
        // Halving `t` divides an error of order `tᵏ` by `2ᵏ`.
        let [long, short] = [0.004, 0.002].map(remainders);
        [0, 1].map(|order| (long[order] / short[order]).abs().log2())
    };
    let slopes: Vec<[f64; 2]> =
        (0..7).map(|_| direction_on(&model.face, &mut rng)).map(slopes_along).collect();
    [0, 1].map(|order| {
        let mut order_slopes: Vec<f64> = slopes.iter().map(|slopes| slopes[order]).collect();
        median(&mut order_slopes).unwrap()
    })
}

/// Returns a random direction from the current point, `face.origin`, that stays on `face`, and on
/// its sphere to first order.
fn direction_on(face: &Face, rng: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let component = |(j, &origin): (usize, &f64)| {
        let size: f64 = rng.random_range(0.3..1.0);
        // `signs[j]` is the sign that coordinate `j` must keep, if any. `ties[j]` is non-zero if
        // the coordinate is *tied*: one of those that share the largest scaled magnitude.
        match &face.bounds {
            Bounds::Orthant { signs } if origin == 0.0 && signs[j] != 0.0 => size * signs[j],
            Bounds::Cube { ties, .. } if ties[j] != 0.0 => 0.0,
            // Move towards 0, because even an untied coordinate may be at the cube's bound.
            Bounds::Cube { .. } => -size * origin.signum(),
            Bounds::Orthant { .. } => {
                if rng.random() {
                    size
                } else {
                    -size
                }
            }
        }
    };
    let mut direction: Vec<f64> = face.origin.iter().enumerate().map(component).collect();
    // Add a multiple of the current point. On a sphere, that makes the direction tangent. Otherwise
    // the multiple is arbitrary, and lets tied coordinates move too.
    let multiple = match &face.normal {
        Some(normal) => -dot(normal, &direction) / dot(normal, &face.origin),
        None => 0.3,
    };
    add_scaled(&mut direction, multiple, &face.origin);
    direction
}
