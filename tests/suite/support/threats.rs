//! Random threat models, and the points that they let a row reach.

use std::f64::consts::TAU;

use ndarray::Array2;
use rand::RngExt;
use robust_linear::{Lp, Mahalanobis, Norm, Threat};

use crate::support::{Rng, correlated, dot, lp, normal};

/// A threat model spelled out for one row, apart from the crate's own bookkeeping.
pub struct Mix {
    pub threat: Threat,
    pub scales: Vec<f64>,
    /// The least and the greatest value that each column may take.
    pub bounds: Vec<(f64, f64)>,
    pub budgets: [f64; 2],
}

impl Mix {
    /// `round` brings a limit to the row's float type.
    pub fn random(rng: &mut Rng, base: Threat, x: &[f64], round: impl Fn(f64) -> f64) -> Self {
        let scales: Vec<f64> =
            x.iter().map(|_| [1.0, rng.random_range(0.2..5.0)][rng.random_range(0..2)]).collect();
        let budgets = [(); 2].map(|()| [1.0, 1.0, 1.0, 0.3, 2.7, 0.0][rng.random_range(0..6)]);
        let (mut threat, has_ranges) = (
            base.scales(scales.clone()).negative_budget(budgets[0]).positive_budget(budgets[1]),
            rng.random_bool(0.7),
        );
        let mut bounds = Vec::new();
        for (column, &value) in x.iter().enumerate() {
            let mut room = || {
                if has_ranges {
                    [f64::INFINITY, 0.0, rng.random(), rng.random()][rng.random_range(0..4)]
                } else {
                    f64::INFINITY
                }
            };
            let (low, high) = (round(value - room()), round(value + room()));
            let ranged = threat.range(column, low, high);
            let (restricted, ends) = match rng.random_range(0..8) {
                0 => (ranged.freeze(column), (value, value)),
                1 => (ranged.only_rise(column), (value, high)),
                2 => (ranged.only_fall(column), (low, value)),
                _ => (ranged, (low, high)),
            };
            threat = restricted;
            bounds.push(ends);
        }
        Self { threat, scales, bounds, budgets }
    }

    pub fn size(&self, norm: Lp, x: &[f64], point: &[f64]) -> f64 {
        norm.norm(&(0..x.len()).map(|j| (point[j] - x[j]) / self.scales[j]).collect::<Vec<_>>())
    }

    /// The lowest `w·point` that random moves find, each brought back into the allowed set.
    pub fn search(&self, rng: &mut Rng, norm: Lp, x: &[f64], w: &[f64], budget: f64) -> f64 {
        let mut best = x.to_vec();
        for round in 0..1500 {
            let stride = budget * 0.995_f64.powi(round);
            let trial: Vec<f64> = (0..x.len())
                .map(|j| {
                    (best[j] + stride * self.scales[j] * normal(rng))
                        .clamp(self.bounds[j].0, self.bounds[j].1)
                })
                .collect();
            let shrink = (budget / self.size(norm, x, &trial)).min(1.0);
            let trial: Vec<f64> = (0..x.len()).map(|j| x[j] + shrink * (trial[j] - x[j])).collect();
            if dot(w, &trial) < dot(w, &best) {
                best = trial;
            }
        }
        dot(w, &best)
    }
}

/// Points all round the edge of a ball in the plane, each drawn back into `bounds`.
pub fn edge(norm: &dyn Norm, x: &[f64], mix: &Mix, eps: f64) -> Array2<f64> {
    const POINTS: usize = 4000;
    Array2::from_shape_fn((POINTS, 2), |(point, column)| {
        let (sine, cosine) = (TAU * point as f64 / POINTS as f64).sin_cos();
        let step = eps * mix.scales[column] * [cosine, sine][column] / norm.norm(&[cosine, sine]);
        (x[column] + step).clamp(mix.bounds[column].0, mix.bounds[column].1)
    })
}

/// A random threat for a row in the plane, with equal budgets, and its norm.
pub fn planar_threat(rng: &mut Rng, x: &[f64], p: f64) -> (Box<dyn Norm>, Mix) {
    let mut mix = Mix::random(rng, Threat::new(lp(p.max(1.0))), x, |limit| limit);
    mix.threat = mix.threat.negative_budget(1.0).positive_budget(1.0);
    if p > 0.0 {
        return (Box::new(lp(p)), mix);
    }
    let norm = Mahalanobis::from_covariance(&correlated(2)).unwrap();
    mix.threat = Threat::new(norm.clone()).scales(mix.scales.clone());
    mix.bounds.fill((f64::NEG_INFINITY, f64::INFINITY));
    (Box::new(norm), mix)
}
