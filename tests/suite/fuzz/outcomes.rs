//! Checks the result of each call in the fuzz test, and counts how many calls succeed.

use std::cell::RefCell;
use std::collections::BTreeMap;

use robust_linear::{Float, Result};

/// For each entry point, by name, whether each call to it succeeded.
#[derive(Default)]
pub struct Outcomes(RefCell<BTreeMap<&'static str, Vec<bool>>>);

impl Outcomes {
    /// Records whether the call succeeded, and returns its value if it did.
    pub fn record<T>(&self, call: &'static str, result: Result<T>) -> Option<T> {
        self.0.borrow_mut().entry(call).or_default().push(result.is_ok());
        result.ok()
    }

    /// Records the call and, if it succeeded, asserts that all of its values are finite.
    #[track_caller]
    pub fn assert_finite<F: Float>(
        &self,
        call: &'static str,
        values: Result<impl IntoIterator<Item = F>>,
    ) {
        assert!(self.record(call, values).into_iter().flatten().all(F::is_finite), "{call}");
    }

    /// Records the call and, if it succeeded, asserts that its value is in [0, 1], up to rounding.
    #[track_caller]
    pub fn assert_fraction(&self, call: &'static str, result: Result<f64>) {
        let is_fraction = |value: f64| (0.0..=1.0 + 1e-12).contains(&value);
        assert!(self.record(call, result).is_none_or(is_fraction), "{call}");
    }

    /// Asserts that at least a minimum fraction of the calls to each entry point succeeded.
    pub fn assert_success_rates(&self) {
        for (&call, outcomes) in self.0.borrow().iter() {
            let success_rate =
                outcomes.iter().filter(|&&ok| ok).count() as f64 / outcomes.len() as f64;
            // These two need linearly separable classes, which random labels seldom give.
            let minimum = if ["hard_margin", "separation"].contains(&call) { 0.02 } else { 0.2 };
            assert!(
                success_rate >= minimum,
                "only {success_rate:.2} of the calls of {call} succeeded"
            );
        }
    }
}
