//! What a model proves about one row.

use crate::data::ClassIndex;

/// A predicted class, and a radius within which no attack changes it.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub class: ClassIndex,
    pub radius: f64,
}

impl Verdict {
    /// For a method that has no radius, and can only test a row at a given `eps`.
    pub fn tested_at(eps: f64, class: ClassIndex, is_robust: bool) -> Self {
        Self { class, radius: if is_robust { eps.next_up() } else { 0.0 } }
    }

    /// A row of `true_class` is robust at every ε below this.
    pub fn robust_radius(self, true_class: ClassIndex) -> f64 {
        if self.class == true_class { self.radius } else { 0.0 }
    }

    /// A row whose radius is exactly `eps` is an error.
    pub fn is_robust_error(self, true_class: ClassIndex, eps: f64) -> bool {
        self.robust_radius(true_class) <= eps
    }
}
