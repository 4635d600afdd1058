//! The two-class sum of trees. A rule is the simplest tree: a chain of splits to one leaf that is
//! not 0.
//!
//! The trees that test one column add up to a step function, which `additive/` certifies exactly.
//! Each of the others, a *joint* tree, is taken to give the attacker its worst leaf within reach.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `rule` | The public types |
//! | `tree` | One tree, and the walks over it |
//! | `forest` | Their sum in fixed point, where it has no rounding error |
//! | `certificate` | What the attacker can take from that, tree by tree |
//! | `attack` | The search for the worst row within reach |
//! | `scoring`, `reasons` | What probabilities and explanations need |
//! | `listing` | The rules as text |
//! | `fit` | Training |

mod attack;
mod certificate;
mod fit;
mod forest;
mod listing;
mod model;
mod reasons;
mod rule;
#[cfg(feature = "serde")]
mod saving;
mod scoring;
mod tree;

pub use fit::TreesBuilder;
pub use model::RobustTrees;
pub use rule::{Condition, Rule};
