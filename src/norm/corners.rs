//! Randomised smoothing, which rounds the corners of a user's dual norm `N` during training.
//!
//! The rounded norm of `w` is the `r` for which `r = mean N(w ± width·r·u)`, over fixed random
//! vectors with `N(u) = 1`. It lies between `N(w)` and `N(w) / (1 − width)`, and has many slight
//! kinks in place of each sharp one.

use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::{Norm, as_lp, checked_direction, dual_axis_lengths, finite_dual};
use crate::error::Result;
use crate::numeric::vector::{add_scaled, dot, power_norm, scale, zip};

/// The random vectors number as many as fit into so many values, within the two limits.
const NOISE_VALUES: usize = 1 << 18;
const NOISE_LIMITS: [usize; 2] = [4, 64];
/// The search for a corner halves so many segments, each so many times.
const SEGMENTS: usize = 8;
const BISECTIONS: usize = 40;
/// A worst direction that still moves this far over the last half has jumped.
const JUMP: f64 = 1e-3;

#[derive(Clone)]
pub(crate) struct RoundedDual {
    norm: Arc<dyn Norm>,
    noise: Arc<[Vec<f64>]>,
}

impl RoundedDual {
    /// `None` for an ℓp norm, whose corners the solvers know, and for one in which none is found.
    /// One evaluation of the objective takes the norm of `n_vectors` vectors.
    pub fn new(norm: &Arc<dyn Norm>, n_columns: usize, n_vectors: usize) -> Option<Self> {
        if norm.built_in().is_some() || as_lp(&**norm).is_some() || n_columns < 2 {
            return None;
        }
        let axis_lengths = dual_axis_lengths(&**norm, n_columns);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let draw = |_| {
            let normal = |length: &f64| rng.sample::<f64, _>(StandardNormal) / length;
            let mut noise: Vec<f64> = axis_lengths.iter().map(normal).collect();
            let size = finite_dual(&**norm, &noise);
            scale(&mut noise, size.recip());
            noise
        };
        let [fewest, most] = NOISE_LIMITS;
        let count = (NOISE_VALUES / n_columns / n_vectors).clamp(fewest, most);
        let noise: Arc<[Vec<f64>]> = (0..count).map(draw).collect();

        // Segments begin on axes, since a segment in general position misses a group's zero.
        let has_corner = noise.iter().take(SEGMENTS).enumerate().any(|(place, end)| {
            let (mut axis, column) = (vec![0.0; n_columns], place * n_columns / SEGMENTS);
            axis[column] = axis_lengths[column].recip();
            jumps_between(&**norm, [axis, end.clone()]).unwrap_or(false)
        });
        has_corner.then(|| Self { norm: norm.clone(), noise })
    }

    /// How many worst directions a gradient takes.
    pub fn n_calls(&self) -> usize {
        2 * self.noise.len()
    }

    /// The rounded norm's gradient, whose product with `w` is that norm. It is zero at zero, and
    /// NaN after an overflow or a fault in the user's norm.
    pub fn gradient(&self, w: &[f64], width: f64) -> Vec<f64> {
        // One Newton update from `r = N(w)` solves for `r`, to about the cube of the width.
        let step = width * finite_dual(&*self.norm, w);
        let (mut sum, mut divisor) = (vec![0.0; w.len()], 0.0);
        for noise in &*self.noise {
            for sign in [1.0, -1.0] {
                let moved = zip(w, noise, |w, noise| w + sign * step * noise);
                let Ok(direction) = checked_direction(&*self.norm, &moved) else {
                    return vec![f64::NAN; w.len()];
                };
                add_scaled(&mut sum, 1.0, &direction);
                divisor += 1.0 - sign * width * dot(&direction, noise);
            }
        }
        // Rounding only enlarges the norm, and so the attack. This centres its error on zero.
        scale(&mut sum, (1.0 - 0.5 * width) / divisor);
        sum
    }
}

/// Whether the worst direction jumps between two `ends`. Bisection keeps the half over which it
/// moves more.
fn jumps_between(norm: &dyn Norm, mut ends: [Vec<f64>; 2]) -> Result<bool> {
    let distance = |a: &[f64], b: &[f64]| power_norm(&zip(a, b, |a, b| a - b), 2.0);
    let mut directions = [checked_direction(norm, &ends[0])?, checked_direction(norm, &ends[1])?];
    let at_first = distance(&directions[0], &directions[1]);
    for _ in 0..BISECTIONS {
        let middle = zip(&ends[0], &ends[1], f64::midpoint);
        let direction = checked_direction(norm, &middle)?;
        let [first, second] = directions.each_ref().map(|end| distance(end, &direction));
        let dropped = usize::from(first >= second);
        (ends[dropped], directions[dropped]) = (middle, direction);
    }
    Ok(distance(&directions[0], &directions[1]) > JUMP * at_first)
}
