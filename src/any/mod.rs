//! The one type that holds a model of any kind. A new kind gets a variant in `model`, and a line in
//! each list of `saving`.

mod model;
#[cfg(feature = "serde")]
mod saving;
#[cfg(test)]
mod tests;

pub use model::AnyModel;
