//! Checks a problem's gradient and Hessian by Taylor slopes.
//!
//! Along a direction on the face, the first-order model must miss by `O(t²)` and the second-order
//! model by `O(t³)`. A wrong derivative lowers that power by one.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Bounds, Face, Problem};
use crate::numeric::order::median;
use crate::numeric::vector::{add_scaled, dot};

/// The powers of `t` by which the first-order and the second-order model miss, each the median over
/// a few directions, since a term of the series may vanish along one. The Hessian is first
/// multiplied by `distortion`.
pub(crate) fn taylor_slopes(
    problem: &impl Problem,
    position: &[f64],
    refinement: u32,
    distortion: f64,
) -> [f64; 2] {
    let point = problem.evaluate(position.to_vec());
    let model = problem.quadratic_model(&point, refinement).unwrap();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let slopes_along = |direction: Vec<f64>| {
        let slope = dot(&model.gradient, &direction);
        let curvature = distortion * dot(&direction, &(model.hessian)(&direction));
        let misses = |t: f64| {
            let change: Vec<f64> = direction.iter().map(|component| t * component).collect();
            let value = problem.evaluate(model.face.moved(&point.position, &change)).value;
            let first = value - point.value - t * slope;
            [first, first - 0.5 * t * t * curvature]
        };
        let [long, short] = [0.004, 0.002].map(misses);
        [0, 1].map(|order| (long[order] / short[order]).abs().log2())
    };
    let slopes: Vec<[f64; 2]> =
        (0..7).map(|_| direction_on(&model.face, &mut rng)).map(slopes_along).collect();
    [0, 1].map(|order| {
        let mut of_order: Vec<f64> = slopes.iter().map(|slopes| slopes[order]).collect();
        median(&mut of_order).unwrap()
    })
}

/// A random direction that stays on `face`, and on its sphere to first order.
fn direction_on(face: &Face, rng: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let component = |(j, &origin): (usize, &f64)| {
        let size: f64 = rng.random_range(0.3..1.0);
        match &face.bounds {
            Bounds::Orthant { signs } if origin == 0.0 && signs[j] != 0.0 => size * signs[j],
            Bounds::Cube { ties, .. } if ties[j] != 0.0 => 0.0,
            // Inwards, because the coordinate may have just left the tie.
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
    let radial = match &face.normal {
        Some(normal) => -dot(normal, &direction) / dot(normal, &face.origin),
        None => 0.3,
    };
    add_scaled(&mut direction, radial, &face.origin);
    direction
}
