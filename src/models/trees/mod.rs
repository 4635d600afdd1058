//! The two-class sum of trees. A rule is the simplest tree: a chain of splits to one leaf that is
//! not 0.
//!
//! The trees that test one number add up to a step function, which `additive/` certifies exactly.
//! The *plain bound* lets each of the others, a *joint* tree, give the attacker its worst leaf
//! within reach. A search closes the gap between that and the truth.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `rule`, `audit`, `finding` | The public types |
//! | `tree` | One tree, and the walks over it |
//! | `forest` | Their sum in fixed point, where it has no rounding error |
//! | `certificate` | The plain bound |
//! | `search` | Branch and bound over the rows within reach |
//! | `verifier` | Certificates and attacks, from those two |
//! | `scoring`, `reasons` | What probabilities and explanations need |
//! | `monotonicity` | Whether the score only rises with a column |
//! | `listing` | The rules as text |
//! | `fit` | Training |

mod audit;
mod certificate;
mod finding;
pub(crate) mod fit;
mod forest;
mod listing;
mod model;
mod monotonicity;
mod reasons;
mod rule;
#[cfg(feature = "serde")]
mod saving;
mod scoring;
mod search;
mod tree;
mod verifier;

pub use audit::Audit;
pub use finding::Finding;
pub use fit::TreesBuilder;
pub use model::RobustTrees;
pub use rule::{Condition, Rule};

// The readers of other libraries' files build a model from these.
pub(crate) use forest::{Forest, Setup};
pub(crate) use tree::{Split, Tree};
