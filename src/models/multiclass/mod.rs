//! The multiclass linear model, which predicts the class with the largest score
//! `fₖ(x) = wₖ·x + bₖ`.
//!
//! [`model`] holds the public type, and [`fit`] trains it. Prediction, certificates and attacks are
//! in [`crate::models::linear_scores`].

pub(crate) mod fit;
mod model;
#[cfg(feature = "serde")]
mod saving;

pub use fit::MulticlassBuilder;
pub use model::RobustMulticlass;
