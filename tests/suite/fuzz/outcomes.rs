//! Checking each call's result, and counting how many succeed.

use std::cell::RefCell;
use std::collections::BTreeMap;

use robust_linear::{Float, Result};

/// Whether each call of each entry point succeeded.
#[derive(Default)]
pub struct Outcomes(RefCell<BTreeMap<&'static str, Vec<bool>>>);

impl Outcomes {
    pub fn record<T>(&self, call: &'static str, result: Result<T>) -> Option<T> {
        self.0.borrow_mut().entry(call).or_default().push(result.is_ok());
        result.ok()
    }

    #[track_caller]
    pub fn finite<F: Float>(
        &self,
        call: &'static str,
        values: Result<impl IntoIterator<Item = F>>,
    ) {
        assert!(self.record(call, values).into_iter().flatten().all(F::is_finite), "{call}");
    }

    #[track_caller]
    pub fn share(&self, call: &'static str, result: Result<f64>) {
        let is_share = |share: f64| (0.0..=1.0 + 1e-12).contains(&share);
        assert!(self.record(call, result).is_none_or(is_share), "{call}");
    }

    pub fn assert_fair_shares(&self) {
        for (&call, outcomes) in self.0.borrow().iter() {
            let share = outcomes.iter().filter(|&&ok| ok).count() as f64 / outcomes.len() as f64;
            // Random labels are seldom separable.
            let fair = if ["hard_margin", "separation"].contains(&call) { 0.02 } else { 0.2 };
            assert!(share >= fair, "only {share:.2} of the calls of {call} succeeded");
        }
    }
}
