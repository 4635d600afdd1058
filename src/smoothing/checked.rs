//! Watches a user-defined smoothing for results that are not finite.
//!
//! A formula such as `−eᵗ/(1 + eᵗ)²` is right near 0, and overflows to NaN far from it. A solver
//! takes that NaN for a failed step and stops at a poor model, so the fit must be refused.

use std::sync::{Arc, OnceLock};

use super::Smoothing;
use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) struct CheckedSmoothing {
    inner: Arc<dyn Smoothing>,
    /// Describes the first result that was not finite.
    fault: OnceLock<String>,
}

impl CheckedSmoothing {
    pub fn new(inner: Arc<dyn Smoothing>) -> Self {
        Self { inner, fault: OnceLock::new() }
    }

    /// Refuses the smoothing if any result so far was not finite.
    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |problem| {
            let name = format!("{:?}", self.inner);
            Err(Error::Contract { what: "smoothing", name, problem: problem.clone() })
        })
    }

    fn watch(&self, name: &str, t: f64, result: f64) -> f64 {
        // An argument that is not finite comes from the data, and is reported as such.
        if !result.is_finite() && t.is_finite() {
            self.fault.get_or_init(|| {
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
        self.watch("value", t, self.inner.value(t))
    }

    fn derivative(&self, t: f64) -> f64 {
        self.watch("derivative", t, self.inner.derivative(t))
    }

    fn second_derivative(&self, t: f64) -> f64 {
        self.watch("second derivative", t, self.inner.second_derivative(t))
    }

    fn curvature_bound(&self) -> f64 {
        self.inner.curvature_bound()
    }

    fn evaluate(&self, t: &[f64], values: &mut [f64], first: &mut [f64], second: &mut [f64]) {
        self.inner.evaluate(t, values, first, second);
        for (name, results) in
            [("value", values), ("derivative", first), ("second derivative", second)]
        {
            // A screen with no early exit is vectorised.
            if !results.iter().fold(true, |all, result| all & result.is_finite()) {
                t.iter().zip(results).for_each(|(&t, result)| _ = self.watch(name, t, *result));
            }
        }
    }
}
