//! The multiclass head: a score `fₖ(x) = wₖ·x + bₖ` for each class, of which the largest wins.
//!
//! [`model`] is the public type, and [`fit`] trains it. Its arithmetic is in [`crate::models::head`].

pub(crate) mod fit;
mod model;
#[cfg(feature = "serde")]
mod saving;

pub use fit::MulticlassBuilder;
pub use model::RobustMulticlass;
