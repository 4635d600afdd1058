//! The piecewise-linear model. Each class has several linear scores (pieces), and the class of the
//! largest score is predicted.
//!
//! [`model`] holds the public type, and [`fit`] trains it. Prediction, certificates and attacks are
//! in [`crate::models::linear_scores`].

pub(crate) mod fit;
mod import;
mod model;
#[cfg(feature = "serde")]
mod saving;
mod threshold;

pub use fit::PiecewiseBuilder;
pub use model::RobustPiecewise;
