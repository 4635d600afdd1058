//! Detects NaN or infinite results from a user-defined smoothing function (a smooth approximation
//! of the 0-1 loss) during a fit.
//!
//! A formula such as `−eᵗ/(1 + eᵗ)²` is correct near 0, but overflows to NaN for large `t`. A
//! solver would treat the NaN as a failed step and silently stop at a poor model, so the fit
//! returns an error instead.

use std::sync::{Arc, OnceLock};

use super::Smoothing;
use crate::error::{Error, Result};

/// Wraps a smoothing function, and records its first result that is not finite.
#[derive(Debug)]
pub(crate) struct CheckedSmoothing {
    inner: Arc<dyn Smoothing>,
    /// A description of the first result that was not finite.
    first_failure: OnceLock<String>,
}

impl CheckedSmoothing {
    pub fn new(inner: Arc<dyn Smoothing>) -> Self {
        Self { inner, first_failure: OnceLock::new() }
    }

    /// Returns an error if any result so far was not finite.
    pub fn check(&self) -> Result<()> {
        self.first_failure.get().map_or(Ok(()), |problem| {
            let name = format!("{:?}", self.inner);
            Err(Error::Contract { what: "smoothing", name, problem: problem.clone() })
        })
    }

    /// Returns `result` unchanged, after recording it if it is not finite. `name` says which
    /// quantity was evaluated at `t`.
    fn record_if_not_finite(&self, name: &str, t: f64, result: f64) -> f64 {
        // If `t` is not finite, the data is at fault, and that error is reported elsewhere.
        if !result.is_finite() && t.is_finite() {
            self.first_failure.get_or_init(|| {
                format!(
                    "returns {result} as its {name} at t = {t:.4e}; it must be finite for every t"
                )
            });
        }
        result
    }
}

impl Smoothing for CheckedSmoothing {
    fn value(&self, t: f64) -> f64 {
        self.record_if_not_finite("value", t, self.inner.value(t))
    }

    fn derivative(&self, t: f64) -> f64 {
        self.record_if_not_finite("derivative", t, self.inner.derivative(t))
    }

    fn second_derivative(&self, t: f64) -> f64 {
        self.record_if_not_finite("second derivative", t, self.inner.second_derivative(t))
    }

    fn curvature_bound(&self) -> f64 {
        self.inner.curvature_bound()
    }

    fn evaluate(&self, t: &[f64], values: &mut [f64], first: &mut [f64], second: &mut [f64]) {
        self.inner.evaluate(t, values, first, second);
        for (name, results) in
            [("value", values), ("derivative", first), ("second derivative", second)]
        {
            // `fold` is used instead of `all`, whose early exit would prevent vectorisation.
            if !results.iter().fold(true, |all, result| all & result.is_finite()) {
                t.iter()
                    .zip(results)
                    .for_each(|(&t, result)| _ = self.record_if_not_finite(name, t, *result));
            }
        }
    }
}
