//! The two-class linear model, `f(x) = w·x + b`.
//!
//! [`model`] is the public type. [`scores`], [`certificate`] and [`scoring`] are its arithmetic,
//! [`risk`] holds the objectives, and [`fit`] minimises them.

mod certificate;
pub(crate) mod fit;
mod model;
pub(crate) mod risk;
#[cfg(feature = "serde")]
mod saving;
mod scores;
mod scoring;

pub use fit::Builder;
pub use model::RobustLinear;
pub use risk::SmoothedRisk;
