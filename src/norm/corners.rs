//! Smooths a user-defined dual norm `N` for training, if it has corners (points where it is not
//! differentiable), because Newton steps stall at corners.
//!
//! The method is randomised smoothing, as used in non-smooth optimisation: `N` is averaged over
//! random perturbations of `w`, which replaces each sharp corner with many slight ones. Here the
//! noise grows in proportion to `w`, so that the smoothed function is still a norm.
//!
//! The smoothed norm of `w` is the `r` that solves `r = mean N(w ± width·r·u)`. The mean is over
//! both signs and over fixed random vectors `u` with `N(u) = 1`, and `width` is the relative size
//! of the noise. `r` lies between `N(w)` and `N(w) / (1 − width)`.

use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::{Norm, as_lp, checked_direction, dual_axis_lengths, finite_dual};
use crate::error::Result;
use crate::numeric::vector::{add_scaled, dot, lp_norm, scale, zip};

/// The number of noise vectors is chosen to keep `noise vectors × columns × norms per objective`
/// near this value, which bounds the cost of one evaluation of the training objective.
const MAX_NOISE_VALUES: usize = 1 << 18;
/// The minimum and the maximum number of noise vectors.
const NOISE_VECTOR_LIMITS: [usize; 2] = [4, 64];
/// The number of line segments that are searched for a corner.
const N_SEGMENTS: usize = 8;
/// The number of times that each segment is bisected.
const N_BISECTIONS: usize = 40;
/// A corner is detected if the gradient's change over the final interval of a bisection exceeds
/// this fraction of its change over the whole segment.
const MIN_RELATIVE_JUMP: f64 = 1e-3;

/// The smoothed dual of a user-defined norm.
#[derive(Clone)]
pub(crate) struct SmoothedDualNorm {
    norm: Arc<dyn Norm>,
    /// The fixed random vectors `u`, each with a dual norm of 1.
    noise: Arc<[Vec<f64>]>,
}

impl SmoothedDualNorm {
    /// Returns `None` if smoothing is not needed: the norm is built in, or is an ℓp norm (whose
    /// corners the solvers handle exactly), or no corner is found. `n_vectors` is the number of
    /// weight vectors whose norm is computed in one evaluation of the objective.
    pub fn new(norm: &Arc<dyn Norm>, n_columns: usize, n_vectors: usize) -> Option<Self> {
        if norm.built_in().is_some() || as_lp(&**norm).is_some() || n_columns < 2 {
            return None;
        }
        let axis_lengths = dual_axis_lengths(&**norm, n_columns);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let draw = |_| {
            // Dividing by the norm of each coordinate axis adapts the noise to the columns' scales.
            let normal = |length: &f64| rng.sample::<f64, _>(StandardNormal) / length;
            let mut noise: Vec<f64> = axis_lengths.iter().map(normal).collect();
            let size = finite_dual(&**norm, &noise);
            scale(&mut noise, size.recip());
            noise
        };
        let [min_count, max_count] = NOISE_VECTOR_LIMITS;
        let count = (MAX_NOISE_VALUES / n_columns / n_vectors).clamp(min_count, max_count);
        let noise: Arc<[Vec<f64>]> = (0..count).map(draw).collect();

        // Each segment runs from a point on a coordinate axis to a noise vector. A group norm (as
        // in the group lasso) has its corners where a whole group of weights is zero, and a segment
        // between two random points would miss them.
        let has_corner = noise.iter().take(N_SEGMENTS).enumerate().any(|(segment, end)| {
            let (mut axis, column) = (vec![0.0; n_columns], segment * n_columns / N_SEGMENTS);
            axis[column] = axis_lengths[column].recip();
            gradient_jumps_between(&**norm, [axis, end.clone()]).unwrap_or(false)
        });
        has_corner.then(|| Self { norm: norm.clone(), noise })
    }

    /// The number of gradients of `N` (calls to `Norm::worst_direction`) that one smoothed gradient
    /// needs.
    pub fn n_calls(&self) -> usize {
        2 * self.noise.len()
    }

    /// The gradient of the smoothed norm at `w`. Its dot product with `w` is the smoothed norm
    /// itself. It is zero if `w` is zero, and NaN after an overflow or an invalid result from the
    /// user's norm.
    pub fn gradient(&self, w: &[f64], width: f64) -> Vec<f64> {
        // Differentiating the equation for `r` gives `∇r = Σ g / Σ (1 ∓ width·g·u)`, where `g` is
        // the gradient of `N` at `w ± width·r·u`. Using `N(w)` for the unknown `r` in these points
        // amounts to one Newton step towards `r`, with an error of about `width³`.
        let step = width * finite_dual(&*self.norm, w);
        let (mut sum, mut divisor) = (vec![0.0; w.len()], 0.0);
        for noise in &*self.noise {
            for sign in [1.0, -1.0] {
                let perturbed = zip(w, noise, |w, noise| w + sign * step * noise);
                let Ok(gradient) = checked_direction(&*self.norm, &perturbed) else {
                    return vec![f64::NAN; w.len()];
                };
                add_scaled(&mut sum, 1.0, &gradient);
                divisor += 1.0 - sign * width * dot(&gradient, noise);
            }
        }
        // Smoothing enlarges the norm by a fraction between 0 and about `width`, and so overstates
        // the attack. The factor `1 − width / 2` centres that error on zero.
        scale(&mut sum, (1.0 - 0.5 * width) / divisor);
        sum
    }
}

/// Whether `worst_direction`, the gradient of the dual norm, is discontinuous on the segment
/// between the two `ends`. Each bisection keeps the half over which the gradient changes more.
fn gradient_jumps_between(norm: &dyn Norm, mut ends: [Vec<f64>; 2]) -> Result<bool> {
    let distance = |a: &[f64], b: &[f64]| lp_norm(&zip(a, b, |a, b| a - b), 2.0);
    let mut gradients = [checked_direction(norm, &ends[0])?, checked_direction(norm, &ends[1])?];
    let initial_distance = distance(&gradients[0], &gradients[1]);
    for _ in 0..N_BISECTIONS {
        let middle = zip(&ends[0], &ends[1], f64::midpoint);
        let gradient = checked_direction(norm, &middle)?;
        let [first, second] = gradients.each_ref().map(|end| distance(end, &gradient));
        let dropped = usize::from(first >= second);
        (ends[dropped], gradients[dropped]) = (middle, gradient);
    }
    Ok(distance(&gradients[0], &gradients[1]) > MIN_RELATIVE_JUMP * initial_distance)
}
