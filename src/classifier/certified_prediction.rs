//! The result of certifying one row: its predicted class and certified radius, and its outcome at a
//! given ε.

use crate::data::ClassIndex;

/// A predicted class, and a radius such that no attack with a smaller ε changes the prediction.
#[derive(Clone, Copy, Debug)]
pub struct CertifiedPrediction {
    pub class: ClassIndex,
    /// The other class that an attack can reach most cheaply, which determines the radius.
    pub nearest_class: ClassIndex,
    pub radius: f64,
}

/// The outcome for a labelled row at one ε, ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Misclassified,
    /// Correctly classified, but with a certified radius of at most ε.
    Uncertified,
    /// Correctly classified, but verifying a tree ensemble found neither an attack nor a proof.
    Undecided,
    /// Correctly classified, and certified at ε.
    Robust,
}

impl CertifiedPrediction {
    /// The prediction of a binary model.
    #[inline]
    pub fn binary(class: ClassIndex, radius: f64) -> Self {
        Self { class, nearest_class: class ^ 1, radius }
    }

    /// The prediction of a binary model that can only test robustness at a given `eps`, and cannot
    /// compute a radius. The radius is set just above `eps` if the row `is_robust`, and otherwise
    /// to 0.
    pub fn tested_at(eps: f64, class: ClassIndex, is_robust: bool) -> Self {
        Self::binary(class, if is_robust { eps.next_up() } else { 0.0 })
    }

    /// The radius below which a row of `true_class` is certified to be classified correctly. It is
    /// 0 if the row is misclassified.
    pub fn robust_radius(self, true_class: ClassIndex) -> f64 {
        if self.class == true_class { self.radius } else { 0.0 }
    }

    #[inline]
    pub fn outcome(self, true_class: ClassIndex, eps: f64) -> Outcome {
        let if_correct = if self.radius > eps { Outcome::Robust } else { Outcome::Uncertified };
        if self.class == true_class { if_correct } else { Outcome::Misclassified }
    }
}
