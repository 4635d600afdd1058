//! Kernels for the adversarial kernel perceptron.

use crate::error::{Result, check};
use crate::numeric::vector::{add_scaled, dot, sum_pairs};

/// A positive definite kernel, `K(x, z) = φ(x)·φ(z)`, that is differentiable in `z`.
pub trait Kernel: std::fmt::Debug + Send + Sync + 'static {
    /// `K(x, z)`
    fn value(&self, x: &[f64], z: &[f64]) -> f64;

    /// Adds `factor` times the gradient of `K(x, z)` in `z` to `sum`.
    fn add_gradient(&self, x: &[f64], z: &[f64], factor: f64, sum: &mut [f64]);

    /// An upper bound on `‖φ(x) − φ(z)‖` over all `x` and `z` within a Euclidean `distance` of each
    /// other. Implement it only for a kernel with `K(x, x) ≤ 1`. The default is `None`, which means
    /// that models with this kernel cannot be certified.
    fn feature_distance(&self, distance: f64) -> Option<f64> {
        _ = distance;
        None
    }
}

/// The linear kernel, `K(x, z) = x·z`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear;

impl Kernel for Linear {
    fn value(&self, x: &[f64], z: &[f64]) -> f64 {
        dot(x, z)
    }

    fn add_gradient(&self, x: &[f64], _: &[f64], factor: f64, sum: &mut [f64]) {
        add_scaled(sum, factor, x);
    }
}

/// The polynomial kernel, `K(x, z) = (x·z + offset)^degree`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Polynomial {
    degree: i32,
    offset: f64,
}

impl Polynomial {
    /// Creates a polynomial kernel.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) if `degree` is 0, or `offset` is negative or
    /// not finite.
    pub fn new(degree: u8, offset: f64) -> Result<Self> {
        check::count("the degree", degree.into())?;
        Ok(Self { degree: degree.into(), offset: check::non_negative("the offset", offset)? })
    }
}

impl Kernel for Polynomial {
    fn value(&self, x: &[f64], z: &[f64]) -> f64 {
        (dot(x, z) + self.offset).powi(self.degree)
    }

    fn add_gradient(&self, x: &[f64], z: &[f64], factor: f64, sum: &mut [f64]) {
        add_scaled(
            sum,
            factor * f64::from(self.degree) * (dot(x, z) + self.offset).powi(self.degree - 1),
            x,
        );
    }
}

/// The radial basis function (Gaussian) kernel, `K(x, z) = exp(−γ‖x − z‖₂²)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rbf {
    sqrt_gamma: f64,
}

impl Rbf {
    /// Creates a radial basis function kernel.
    ///
    /// # Errors
    /// [`Error::Parameter`](crate::Error::Parameter) unless `gamma` is finite and positive.
    pub fn new(gamma: f64) -> Result<Self> {
        check::positive("gamma", gamma).map(|gamma| Self { sqrt_gamma: gamma.sqrt() })
    }
}

impl Kernel for Rbf {
    fn value(&self, x: &[f64], z: &[f64]) -> f64 {
        (-sum_pairs(x, z, |x, z| (self.sqrt_gamma * (x - z)).powi(2))).exp()
    }

    fn add_gradient(&self, x: &[f64], z: &[f64], factor: f64, sum: &mut [f64]) {
        let coefficient = 2.0 * factor * self.value(x, z) * self.sqrt_gamma.powi(2);
        sum.iter_mut().zip(x.iter().zip(z)).for_each(|(sum, (x, z))| *sum += coefficient * (x - z));
    }

    /// `√(2 − 2·exp(−γ·distance²))`
    fn feature_distance(&self, distance: f64) -> Option<f64> {
        Some((-2.0 * (-(self.sqrt_gamma * distance).powi(2)).exp_m1()).sqrt())
    }
}
