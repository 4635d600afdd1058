//! Arbitrary numbers, shapes and threat models.

use ndarray::{Array1, Array2};
use rand::RngExt;
use robust_linear::{Float, Lp, Mahalanobis, Threat};

use crate::support::{Rng, normal, rng};

/// Draws inputs that are mostly valid, so that most cases get past the checks at the door.
pub struct Source {
    rng: Rng,
    /// The chance that a value is extreme.
    wildness: f64,
    /// The size of an ordinary signed value.
    unit: f64,
}

impl Source {
    pub fn new<F: Float>(seed: u64, wildness: f64) -> Self {
        let mut source = Self { rng: rng(seed), wildness, unit: 1.0 };
        source.unit = source.value::<F>().to_f64().unwrap().abs();
        source
    }

    pub fn value<F: Float>(&mut self) -> F {
        let (largest, tiny) = (F::max_value(), F::min_positive_value());
        let extremes =
            [F::zero(), F::one(), largest, largest.sqrt(), tiny, tiny.sqrt(), tiny * F::epsilon()];
        let value = match self.rng.random::<f64>() / self.wildness {
            ..0.01 => [F::nan(), F::infinity()][self.below(2)],
            ..0.5 => extremes[self.below(extremes.len())],
            ..1.0 => largest.powf(F::from(self.rng.random_range(-1.0..1.0)).unwrap()),
            _ => F::from(normal(&mut self.rng).abs()).unwrap(),
        };
        if self.rng.random_bool(0.01) { -value } else { value }
    }

    pub fn signed<F: Float>(&mut self) -> F {
        self.value::<F>() * F::from(if self.rng.random() { self.unit } else { -self.unit }).unwrap()
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    /// Usually `size`.
    pub fn about(&mut self, size: usize) -> usize {
        if self.rng.random_bool(0.02) { self.below(4) } else { size }
    }

    pub fn vector<F: Float>(&mut self, size: usize) -> Array1<F> {
        (0..self.about(size)).map(|_| self.signed()).collect()
    }

    pub fn lp(&mut self) -> Lp {
        Lp::new([1.0, 2.0, f64::INFINITY, 1.0 + self.value::<f64>()][self.below(4)])
            .unwrap_or_default()
    }

    pub fn matrix(&mut self, columns: usize) -> Array2<f64> {
        Array2::from_diag(&self.vector::<f64>(columns).abs()) + self.value::<f64>()
    }

    pub fn threat(&mut self, columns: usize) -> Threat {
        let mut threat = Mahalanobis::from_precision(&self.matrix(columns))
            .ok()
            .filter(|_| self.below(5) == 0)
            .map_or(Threat::new(self.lp()), Threat::new);
        for _ in 0..self.below(4) {
            let column = self.below(columns + 1).saturating_sub(1);
            threat = match self.below(6) {
                0 => threat.scales(self.vector::<f64>(columns).abs().to_vec()),
                1 => threat.freeze(column),
                2 => threat.only_rise(..),
                3 => {
                    threat.range(column.., -9.0 * self.unit * self.value::<f64>(), 9.0 * self.unit)
                }
                4 => threat.positive_budget(self.value()),
                _ => threat.negative_budget(self.value()),
            };
        }
        threat
    }
}
