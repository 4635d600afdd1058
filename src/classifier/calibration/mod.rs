//! Probabilities for any kind of model, fitted on held-out rows.
//!
//! They are the softmax of `g(uₖ) + bₖ`, where `uₖ` is the model's score for class `k`, `g` is a
//! rising *link* and `bₖ` is an offset. Because `g` rises, bounds on the scores under attack give
//! bounds on the probabilities.
//!
//! | File | Job |
//! | --- | --- |
//! | `model`, `saving` | The public type, and its file |
//! | `link` | From class scores to logits, and from logits to probabilities |
//! | `fit` | Choosing the link and the offsets |
//! | `wild` | Whether to do that without the rows whose scores say nothing |

mod fit;
mod link;
mod model;
#[cfg(feature = "serde")]
mod saving;
mod wild;

pub use model::Calibrated;
