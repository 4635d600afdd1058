//! The two-class additive model, `f(x) = b + Σ gⱼ(xⱼ)`, in which each `gⱼ` is a step function.
//!
//! This is a generalised additive model (GAM), equivalent to an ensemble of decision stumps.
//!
//! | File | Contents |
//! | --- | --- |
//! | `model`, `function` | The public types |
//! | `score` | The score in fixed-point arithmetic, where sums are exact |
//! | `reachable` | The intervals of a step function that the attacker can move one value into |
//! | `attack_surface` | The changes to columns and one-hot groups, as input to the knapsack solver |
//! | `certificate`, `attack` | The certified radius of a row, and the worst-case attack on it |
//! | `scoring` | Support for probabilities, explanations and decision thresholds |
//! | `importance` | Feature importance |
//! | `saving` | The JSON format |
//! | `fit` | Training |

mod attack;
mod attack_surface;
mod certificate;
pub(crate) mod fit;
mod function;
mod importance;
mod model;
mod reachable;
#[cfg(feature = "serde")]
mod saving;
mod score;
mod scoring;

pub use fit::AdditiveBuilder;
pub use function::StepFunction;
pub use model::RobustAdditive;

// A tree ensemble reuses these to certify its single-column trees, which are step functions.
pub(crate) use attack::worst_case_edits;
pub(crate) use certificate::AdditiveCertifier;
pub(crate) use score::{AdditiveTerm, FixedPointPrediction, FixedPointScorer, ScoreScale};
