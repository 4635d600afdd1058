//! The two-class additive model, `f(x) = b + Σ gⱼ(xⱼ)`, in which each `gⱼ` is a step function.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `function` | The public types |
//! | `score` | The same sum in fixed point, where it has no rounding error |
//! | `reach`, `exposure` | What the attacker can do to one column, and to a group |
//! | `certificate`, `attack` | What that comes to over all columns |
//! | `scoring` | What probabilities, explanations and thresholds need |
//! | `importance` | How much each column matters |
//! | `fit` | Training |

mod attack;
mod certificate;
mod exposure;
pub(crate) mod fit;
mod function;
mod importance;
mod model;
mod reach;
#[cfg(feature = "serde")]
mod saving;
mod score;
mod scoring;

pub use fit::AdditiveBuilder;
pub use function::StepFunction;
pub use model::RobustAdditive;

// The trees of a sum that test one column are certified as steps.
pub(crate) use attack::worst_edits;
pub(crate) use certificate::Certifier;
pub(crate) use score::{Prediction, Scorer, Term, Units};
