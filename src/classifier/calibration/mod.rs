//! Probability calibration for any kind of model, fitted on a calibration set.
//!
//! The probabilities are the softmax of `g(uₖ) + bₖ`, where `uₖ` is the model's score for class
//! `k`, `g` is an increasing piecewise-linear *link function*, and `bₖ` is an offset. With a linear
//! `g` this is Platt scaling, or temperature scaling with a bias per class. Because `g` is
//! increasing, bounds on the scores under attack give bounds on the probabilities.
//!
//! | File | Contents |
//! | --- | --- |
//! | `model`, `saving` | The public type, and its saved form |
//! | `link` | Mapping class scores to logits, and logits to probabilities |
//! | `fit` | Fitting the link function and the offsets |
//! | `outliers` | Deciding whether to leave rows with extreme, uninformative scores out of that fit |

mod fit;
mod link;
mod model;
mod outliers;
#[cfg(feature = "serde")]
mod saving;

pub use model::Calibrated;
