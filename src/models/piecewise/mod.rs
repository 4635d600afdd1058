//! Several hyperplanes for each class, of which the largest score wins.
//!
//! [`model`] is the public type, and [`fit`] trains it. Its arithmetic is in [`crate::models::head`].

pub(crate) mod fit;
mod import;
mod model;
#[cfg(feature = "serde")]
mod saving;
mod threshold;

pub use fit::PiecewiseBuilder;
pub use model::RobustPiecewise;
