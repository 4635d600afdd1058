//! Random numbers, sizes and threat models for the fuzz test.

use ndarray::{Array1, Array2};
use rand::RngExt;
use robust_linear::{Float, Lp, Mahalanobis, Threat};

use crate::support::{Rng, normal, rng};

/// A seeded generator of inputs. Most are valid, so that most cases get past input validation.
pub struct Source {
    rng: Rng,
    /// The probability that a number is extreme: huge, tiny, exactly 0 or 1, or not finite.
    extreme_probability: f64,
    /// A factor on every signed value, drawn once so that a whole case can be very large or small.
    scale: f64,
}

impl Source {
    pub fn new<F: Float>(seed: u64, extreme_probability: f64) -> Self {
        let mut source = Self { rng: rng(seed), extreme_probability, scale: 1.0 };
        source.scale = source.value::<F>().to_f64().unwrap().abs();
        source
    }

    /// A number for a parameter that should be non-negative: half-normal unless it is extreme. It
    /// is negated 1% of the time, to test validation.
    pub fn value<F: Float>(&mut self) -> F {
        let (largest, tiny) = (F::max_value(), F::min_positive_value());
        let extremes =
            [F::zero(), F::one(), largest, largest.sqrt(), tiny, tiny.sqrt(), tiny * F::epsilon()];
        // This quotient is below 1, and uniform there, with probability `extreme_probability`.
        let value = match self.rng.random::<f64>() / self.extreme_probability {
            ..0.01 => [F::nan(), F::infinity()][self.index_below(2)],
            ..0.5 => extremes[self.index_below(extremes.len())],
            ..1.0 => largest.powf(F::from(self.rng.random_range(-1.0..1.0)).unwrap()),
            _ => F::from(normal(&mut self.rng).abs()).unwrap(),
        };
        if self.rng.random_bool(0.01) { -value } else { value }
    }

    /// A `value` with a random sign, multiplied by `scale`.
    pub fn signed_value<F: Float>(&mut self) -> F {
        self.value::<F>()
            * F::from(if self.rng.random() { self.scale } else { -self.scale }).unwrap()
    }

    /// A uniform integer in `0..count`.
    pub fn index_below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    /// Returns `size` 98% of the time, and otherwise a number below 4, to provoke shape errors.
    pub fn mostly_valid_size(&mut self, size: usize) -> usize {
        if self.rng.random_bool(0.02) { self.index_below(4) } else { size }
    }

    /// A vector of signed values, whose length is usually `size`.
    pub fn vector<F: Float>(&mut self, size: usize) -> Array1<F> {
        (0..self.mostly_valid_size(size)).map(|_| self.signed_value()).collect()
    }

    pub fn lp(&mut self) -> Lp {
        Lp::new([1.0, 2.0, f64::INFINITY, 1.0 + self.value::<f64>()][self.index_below(4)])
            .unwrap_or_default()
    }

    /// A matrix that is usually `columns × columns` and positive definite: a diagonal matrix, with
    /// one constant added to every entry.
    pub fn matrix(&mut self, columns: usize) -> Array2<f64> {
        Array2::from_diag(&self.vector::<f64>(columns).abs()) + self.value::<f64>()
    }

    /// An ℓp or sometimes Mahalanobis threat model, with up to three random modifications.
    pub fn threat(&mut self, columns: usize) -> Threat {
        let mut threat = Mahalanobis::from_precision(&self.matrix(columns))
            .ok()
            .filter(|_| self.index_below(5) == 0)
            .map_or(Threat::new(self.lp()), Threat::new);
        for _ in 0..self.index_below(4) {
            // A valid column, or 0 if there are none.
            let column = self.index_below(columns + 1).saturating_sub(1);
            threat = match self.index_below(6) {
                0 => threat.scales(self.vector::<f64>(columns).abs().to_vec()),
                1 => threat.freeze(column),
                2 => threat.only_rise(..),
                3 => threat.range(
                    column..,
                    -9.0 * self.scale * self.value::<f64>(),
                    9.0 * self.scale,
                ),
                4 => threat.positive_budget(self.value()),
                _ => threat.negative_budget(self.value()),
            };
        }
        threat
    }
}
