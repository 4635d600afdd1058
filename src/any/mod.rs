//! The one type that holds a model of any kind. A new kind gets a line in each list of `model`
//! and `saving`.

mod model;
#[cfg(feature = "serde")]
mod saving;
#[cfg(test)]
mod tests;

pub use model::AnyModel;
