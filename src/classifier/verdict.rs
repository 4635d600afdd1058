//! What a model proves about one row.

use crate::data::ClassIndex;

/// A predicted class, and a radius within which no attack changes it.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub class: ClassIndex,
    /// The class whose contest with that one sets the radius.
    pub rival: ClassIndex,
    pub radius: f64,
}

/// How a row fares at one ε, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Misclassified,
    /// Right, but with a radius of ε or less.
    Uncertified,
    /// Right, but a search found neither an attack nor a proof.
    Undecided,
    Robust,
}

impl Verdict {
    #[inline]
    pub fn of_two_classes(class: ClassIndex, radius: f64) -> Self {
        Self { class, rival: class ^ 1, radius }
    }

    /// For a method that has no radius, and can only test a row at a given `eps`.
    pub fn tested_at(eps: f64, class: ClassIndex, is_robust: bool) -> Self {
        Self::of_two_classes(class, if is_robust { eps.next_up() } else { 0.0 })
    }

    /// A row of `true_class` is robust at every ε below this.
    pub fn robust_radius(self, true_class: ClassIndex) -> f64 {
        if self.class == true_class { self.radius } else { 0.0 }
    }

    #[inline]
    pub fn outcome(self, true_class: ClassIndex, eps: f64) -> Outcome {
        let if_right = if self.radius > eps { Outcome::Robust } else { Outcome::Uncertified };
        if self.class == true_class { if_right } else { Outcome::Misclassified }
    }
}
