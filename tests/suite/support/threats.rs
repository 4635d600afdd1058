//! Random threat models, and brute-force ways to explore the perturbations that they allow.

use std::f64::consts::TAU;

use ndarray::Array2;
use rand::RngExt;
use robust_linear::{Lp, Mahalanobis, Norm, Threat};

use crate::support::{Rng, correlated_covariance, dot, lp, normal};

/// A `Threat`, with the limits that it sets on one row's changes. The limits are computed
/// independently of the crate.
pub struct ThreatSpec {
    pub threat: Threat,
    /// Each column's scale. A change to the column is divided by its scale before the norm is
    /// taken.
    pub scales: Vec<f64>,
    /// The minimum and maximum value that the attacker may give each column.
    pub bounds: Vec<(f64, f64)>,
    /// The multiples of ε that apply to the negative and the positive class.
    pub budgets: [f64; 2],
}

impl ThreatSpec {
    /// Adds random scales, class budgets, ranges and direction constraints to `base`. The row `x`
    /// is within the ranges. `round` rounds the end of a range to the row's float type.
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
            // How far the range extends on one side of the value.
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

    /// Returns the scaled norm of the perturbation from `x` to `point`.
    pub fn perturbation_size(&self, norm: Lp, x: &[f64], point: &[f64]) -> f64 {
        norm.norm(&(0..x.len()).map(|j| (point[j] - x[j]) / self.scales[j]).collect::<Vec<_>>())
    }

    /// Returns the lowest `w·point` that a random local search finds among allowed points within
    /// distance `radius` of `x`. Each proposal is clamped to the bounds and then shrunk into the
    /// ball.
    pub fn random_search_minimum(
        &self,
        rng: &mut Rng,
        norm: Lp,
        x: &[f64],
        w: &[f64],
        radius: f64,
    ) -> f64 {
        let mut best = x.to_vec();
        for iteration in 0..1500 {
            let step_size = radius * 0.995_f64.powi(iteration);
            let proposal: Vec<f64> = (0..x.len())
                .map(|j| {
                    (best[j] + step_size * self.scales[j] * normal(rng))
                        .clamp(self.bounds[j].0, self.bounds[j].1)
                })
                .collect();
            let shrink = (radius / self.perturbation_size(norm, x, &proposal)).min(1.0);
            let proposal: Vec<f64> =
                (0..x.len()).map(|j| x[j] + shrink * (proposal[j] - x[j])).collect();
            if dot(w, &proposal) < dot(w, &best) {
                best = proposal;
            }
        }
        dot(w, &best)
    }
}

/// Returns 4,000 points on the boundary of the scaled two-dimensional ball of radius `eps` around
/// `x`, each clamped to the bounds in `spec`.
pub fn ball_boundary_points(
    norm: &dyn Norm,
    x: &[f64],
    spec: &ThreatSpec,
    eps: f64,
) -> Array2<f64> {
    const POINTS: usize = 4000;
    Array2::from_shape_fn((POINTS, 2), |(point, column)| {
        let (sine, cosine) = (TAU * point as f64 / POINTS as f64).sin_cos();
        let step = eps * spec.scales[column] * [cosine, sine][column] / norm.norm(&[cosine, sine]);
        (x[column] + step).clamp(spec.bounds[column].0, spec.bounds[column].1)
    })
}

/// Returns a norm and a random threat model that attacks both classes with the full ε, for a row
/// `x` of two columns. The norm is ℓp, except that `p = 0` selects a Mahalanobis norm, under which
/// the columns are unconstrained.
pub fn planar_threat(rng: &mut Rng, x: &[f64], p: f64) -> (Box<dyn Norm>, ThreatSpec) {
    let mut spec = ThreatSpec::random(rng, Threat::new(lp(p.max(1.0))), x, |limit| limit);
    spec.threat = spec.threat.negative_budget(1.0).positive_budget(1.0);
    if p > 0.0 {
        return (Box::new(lp(p)), spec);
    }
    let norm = Mahalanobis::from_covariance(&correlated_covariance(2)).unwrap();
    spec.threat = Threat::new(norm.clone()).scales(spec.scales.clone());
    spec.bounds.fill((f64::NEG_INFINITY, f64::INFINITY));
    (Box::new(norm), spec)
}
