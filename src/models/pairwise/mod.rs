//! One-vs-one classification, with one two-class model for each pair of classes. It works with any
//! model that implements `TwoClass`.
//!
//! | File | Contents |
//! | --- | --- |
//! | `model`, `saving` | The public type, and its saved form |
//! | `pairs` | The numbering of the pairs of classes |
//! | `voting` | Predictions, certified radii and attacks, which evaluate only the pairs that they need |
//! | `scoring` | Class scores, their bounds under attack, and feature contributions |
//! | `builder`, `fit` | Training the pairs' models in parallel |

mod builder;
mod fit;
mod model;
mod pairs;
#[cfg(feature = "serde")]
mod saving;
mod scoring;
mod voting;

pub use builder::PairwiseBuilder;
pub use model::Pairwise;

pub(crate) use builder::{TrainPairs, fit_pairwise_method};
pub(crate) use fit::{PAIR_LABELS, check_size, training_error_lower_bound};
#[cfg(feature = "onnx")]
pub(crate) use pairs::pair_index;
#[cfg(feature = "serde")]
pub(crate) use saving::SavedPair;
