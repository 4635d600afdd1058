//! The arithmetic of linear scores `fₘ(x) = wₘ·x + bₘ`, of which the largest wins.
//!
//! Each score is a *piece*, and belongs to a class. A multiclass head has one for each class, and a
//! piecewise model has several. A class keeps a row for as long as every *rival* piece trails some
//! piece of its own. The lead of one piece over another, or *gap*, is a two-class linear model with
//! the weights `w_o − w_r`, so the attacker's best response to it is known.
//!
//! | File | Job |
//! | --- | --- |
//! | `pieces` | The weights, and whose they are |
//! | `scores` | All of a row's scores with error bounds, and exact comparisons between them |
//! | `rivals` | How far an attack moves each gap |
//! | `certificate`, `attack` | The nearest rival, and the one to which an attack loses most |
//! | `duel` | The attack that takes a rival past all the pieces of a class at once |
//! | `scoring` | What probabilities and explanations need |
//! | `model` | The methods and traits of both public types |

mod attack;
mod certificate;
mod duel;
mod model;
mod pieces;
mod rivals;
mod scores;
mod scoring;

pub(crate) use model::head_model;
pub(crate) use pieces::{Head, MAX_MODEL_WEIGHTS, MAX_PIECES, class_starts};
pub(crate) use rivals::Rivals;
