//! Randomised smoothing of a dual norm that has corners, for training only.

use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Norm, checked_direction};
use crate::numeric::vector::{add_scaled, dot, scale, zip};

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

#[derive(Clone)]
pub(crate) struct Rounding {
    norm: Arc<dyn Norm>,
    noise: Arc<[Vec<f64>]>,
    axis: Vec<f64>,
}

impl Rounding {
    pub fn new(norm: &Arc<dyn Norm>, axis_lengths: &[f64]) -> Option<Self> {
        if super::contract::is_built_in(&**norm) { return None; }
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let tail = knob("TAIL", 0.0);
        let d = axis_lengths.len();
        let count = knob("K", 128.0).max(knob("KD", 1.0) * d as f64) as usize;
        let cyc = knob("CYC", 0.0) > 0.0;
        let mut base: Vec<f64> = Vec::new();
        let mut k = 0;
        let mut draw = || {
            if k % d == 0 || !cyc { base = (0..d).map(|_| rng.sample(rand_distr::StandardNormal)).collect(); }
            k += 1;
            base.rotate_left(1);
            let mut noise = zip(axis_lengths, &base, |length, x| x * x.abs().powf(tail) / length);
            let size = norm.dual(&noise);
            scale(&mut noise, size.recip());
            noise
        };
        let noise = (0..count).map(|_| draw()).collect();
        Some(Self { norm: norm.clone(), noise, axis: axis_lengths.to_vec() })
    }

    pub fn tangent(&self, w: &[f64], width: f64) -> (Tangent, Vec<f64>) {
        let size = width * self.norm.dual(w);
        let (mut sum, mut bend, mut square) = (vec![0.0; w.len()], 0.0, 0.0);
        let mut jumps = vec![0.0; w.len()];
        if !size.is_normal() { return (Tangent(sum), self.axis.clone()); }
        for noise in &*self.noise {
            let [ahead, behind] = [size, -size].map(|size| self.norm.worst_direction(&zip(w, noise, |w, u| w + size * u)));
            add_scaled(&mut sum, 1.0, &ahead);
            add_scaled(&mut sum, 1.0, &behind);
            bend += dot(&ahead, noise) - dot(&behind, noise);
            add_scaled(&mut jumps, 1.0, &zip(&ahead, &behind, |a, b| (a - b) * (a - b)));
        }
        let u = zip(&self.noise[0], &self.axis, |a, b| a * b);
        square += dot(&u, &u) * self.noise.len() as f64;
        scale(&mut sum, (1.0 - knob("BIAS", 0.5) * width) / (2.0 * self.noise.len() as f64 - width * bend));
        let kappa = knob("HS", 1.0) * bend / (2.0 * width * square);
        let shares = zip(&jumps, &self.axis, |j, a| j / (a * a));
        let mean = crate::numeric::vector::sum(&shares) / w.len() as f64 + 1e-300;
        let mix = knob("MIX", 1.0);
        (Tangent(sum), zip(&shares, &self.axis, |s, a| a * (kappa.max(0.0) * (mix + (1.0 - mix) * s / mean)).sqrt()))
    }
}

#[derive(Debug)]
pub(crate) struct Tangent(pub Vec<f64>);
impl Norm for Tangent {
    fn norm(&self, _: &[f64]) -> f64 { f64::NAN }
    fn dual(&self, w: &[f64]) -> f64 { dot(w, &self.0) }
    fn worst_direction(&self, _: &[f64]) -> Vec<f64> { self.0.clone() }
}
