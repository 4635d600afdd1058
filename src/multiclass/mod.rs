//! The multiclass head: a score `fₖ(x) = wₖ·x + bₖ` for each class, of which the largest wins.
//!
//! A class keeps a row for as long as it leads every *rival*. Each lead, or *gap*, is a two-class
//! linear model with the weights `w_y − wₖ`, so the attacker's best response to it is known.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `saving` | The public type, and its file |
//! | `scores` | All of a row's scores with error bounds, and exact comparisons between them |
//! | `rivals` | How far an attack moves each gap |
//! | `certificate`, `attack` | The nearest rival, and the one to which an attack loses most |
//! | `scoring` | What probabilities and explanations need |
//! | `fit` | Training |

mod attack;
mod certificate;
mod fit;
mod model;
mod rivals;
#[cfg(feature = "serde")]
mod saving;
mod scores;
mod scoring;

pub use fit::MulticlassBuilder;
pub use model::RobustMulticlass;
