//! One two-class model for each pair of classes. It works with any kind that is `TwoClass`.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `saving` | The public type, and its file |
//! | `pairs` | How the pairs are numbered |
//! | `tournament` | Finding each row's winner in few contests, its radius and its attacks |
//! | `scoring` | What probabilities and explanations need |
//! | `builder`, `fit` | Training the pairs side by side |

mod builder;
mod fit;
mod model;
mod pairs;
#[cfg(feature = "serde")]
mod saving;
mod scoring;
mod tournament;

pub use builder::PairwiseBuilder;
pub use model::Pairwise;

pub(crate) use builder::{TrainPairs, fit_pairwise_method};
pub(crate) use fit::{PAIR_LABELS, check_size, error_floor};
#[cfg(feature = "serde")]
pub(crate) use saving::SavedPair;
